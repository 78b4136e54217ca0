"""A coupling's junctions as a population of their own, and the current that its cells gather from them.

Junctions and cells read each other as they were at the end of the last step, so neither waits for the other.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from ... import plan
from ...algebra.expr import Expr, cast, literal, select, symbol, symbols, walk, with_args
from ...algebra.linear import gather_constants
from ...base.arrays import BOOL, I32, Array
from ...equations.junction import VOLTAGES
from ...equations.symbols import Supplied
from ...network.coupling import Coupling
from ...network.lattice import Lattice
from ...network.population import Cells
from ...values.distributions import Distribution
from ..code.binder import Binder
from ..code.neighbours import Heading, Incidence, Stencil
from ..code.step import Gather
from ..context import BuildContext
from ..passes.integration.stationary import stationary
from ..values.fields import Field, evaluate_field
from ..wiring.pairs import draw_pairs

#: Reads a value of the junction at hand: a field over all junctions, or the name of one of their shared variables.
_Reader = Callable[[Field | str], Expr]


class JunctionSet(ABC):
    def __init__(self, coupling: Coupling, size: int, numbers: Mapping[str, int], context: BuildContext) -> None:
        self.coupling, self.model, self._context, self._numbers = coupling, coupling.junction, context, numbers
        self.population = coupling.declared.resized(size)
        self.every = self.model.steps_between_updates(context.clock.dt)
        self._current, parts = _split_at_voltages(self.model.current)
        moving = self.model.changing
        #: What the current needs of each junction: parts that its state decides, and parts that are constant.
        self.published = {name: part for name, part in parts.items() if _reads_more_than(part, self.population, moving)}
        self._fixed = {name: part for name, part in parts.items() if name not in self.published}

    @property
    @abstractmethod
    def count(self) -> int: ...

    @property
    @abstractmethod
    def slots(self) -> Array:
        """Where each junction lies in the population, in the order of `connections`."""

    @abstractmethod
    def ends(self) -> tuple[Array, Array]:
        """For every slot, its cells' indices in their populations. An empty slot has -1 on side 2."""

    @abstractmethod
    def voltages(self, binder: Binder) -> tuple[Expr, Expr]: ...

    @abstractmethod
    def _inflow(self, side: int, binder: Binder, current: Callable[[Expr, _Reader], Expr]) -> Expr:
        """The sum of `current`, of the other cell's voltage, over the junctions whose `side` the cell is on."""

    def _link(self, binder: Binder, side: int) -> int:
        end = self.coupling.sides[side]
        return binder.link(self._numbers[end.neurons.population.name], end.voltage)

    def _own_link(self, binder: Binder, name: str) -> int:
        return binder.link(self._numbers[self.coupling.name], name, self.every)

    def spread(self, name: str, field: Field) -> Field:
        """From the user's order to the slots."""
        if name in self.coupling.per_direction:
            return Field.fixed(np.repeat(self.coupling.per_direction[name], self.coupling.ends[0]))
        is_listed = not isinstance(self.population.values[name], Expr) and field.values.shape[2] == self.count > 1
        if not is_listed or isinstance(self.population.values[name], Distribution):
            return field
        listed = np.zeros(self.population.size, np.int64)
        listed[self.slots] = np.arange(self.count)
        return field.map(lambda values: values[:, :, listed])

    def _supplied(self) -> dict[Any, Field]:
        known = {Supplied.DT: self._context.clock.time(self.every), Supplied.SIZE: self.count, Supplied.TIME: 0}
        return {name: Field.fixed(float(value)) for name, value in known.items()}

    def at_rest(self, known: Mapping[str, Field]) -> dict[Any, Field]:
        """All names as they are at the start, but with the resting voltage across each junction."""
        fields: dict[Any, Field] = self._supplied() | dict(known) | {"v2": Field.fixed(0.0)}
        fields |= dict.fromkeys(("v1", "vj"), known["resting_vj"])
        rates = {name: self.model.equations.derivatives[name] for name in self.coupling.unknown}
        if Supplied.INDEX in symbols(*rates.values(), self.model.largest):
            fields[Supplied.INDEX] = Field.fixed(self.population.ids * 1.0)
        return fields | (stationary(rates, fields, str(self.coupling)) if rates else {})

    def gathered(self) -> dict[str, Gather]:
        """For the junctions' own code."""
        return {
            "v1": lambda binder, _: self.voltages(binder)[0],
            "v2": lambda binder, _: self.voltages(binder)[1],
            "vj": lambda binder, _: self.voltages(binder)[0] - self.voltages(binder)[1],
        }

    def inflow(self, side: int, constants: Mapping[str, Field], binder: Binder, stored: Mapping[Any, Expr]) -> Expr:
        """For the code of the cells on one side."""
        own, fields = stored[self.coupling.sides[side].voltage], self._supplied() | dict(constants)
        if Supplied.INDEX in symbols(*self._fixed.values()):
            fields[Supplied.INDEX] = Field.fixed(self.population.ids * 1.0)
        values: dict[str, Field | str] = {name: evaluate_field(part, fields) for name, part in self._fixed.items()}
        values |= {name: name for name in self.published}
        expr = gather_constants(self._current, lambda _: False)

        def current(other: Expr, read: _Reader) -> Expr:
            v1, v2 = (other, own) if side else (own, other)
            time = binder.context.clock.time(cast(plan.STEP, np.dtype(np.float64)))
            given = {"v1": v1, "v2": v2, "vj": v1 - v2, Supplied.TIME: time}
            return Binder(binder.context, "", {}).bind(
                expr, given | {name: read(each) for name, each in values.items()}
            )

        return self._inflow(side, binder, current) if side else -self._inflow(side, binder, current)


def _reads_more_than(part: Expr, junctions: Cells, moving: set[str]) -> bool:
    return any(
        not isinstance(name, Supplied) and (name in moving or name not in junctions.units) for name in symbols(part)
    )


def _split_at_voltages(current: Expr) -> tuple[Expr, dict[str, Expr]]:
    """Replaces the largest parts that depend on no voltage, nor on the time, by symbols."""
    rebuilt: dict[Expr, Expr] = {}
    parts: dict[Expr, str] = {}

    def operand(each: Expr) -> Expr:
        if each in rebuilt or not symbols(each):
            return rebuilt.get(each, each)
        part = symbol(parts.setdefault(cast(each, literal(0).type), f"part {len(parts)} of g"))
        return part.differs(0) if each.type == BOOL else part

    for each in walk([current]):
        if each.op == "symbol" and each.value in (*VOLTAGES, Supplied.TIME):
            rebuilt[each] = each
        elif any(arg in rebuilt for arg in each.args):
            rebuilt[each] = with_args(each, map(operand, each.args))
    return rebuilt[current], {name: part for part, name in parts.items()}


class ListedJunctions(JunctionSet):
    """Sorted by their cells and then by their values, so that the order in which they were listed changes no sum."""

    def __init__(self, coupling: Coupling, numbers: Mapping[str, int], context: BuildContext) -> None:
        pre, post = draw_pairs(coupling, context)
        listed: list[Any] = [getattr(value, "values", value) for _, value in sorted(coupling.declared.values.items())]
        ties = [each.reshape(-1, len(pre))[0] for each in listed if np.shape(each)[-1:] == pre.shape and len(pre) > 1]
        order = np.lexsort([*ties, post, pre])
        self._ends = (pre[order], post[order])
        self._slots = np.argsort(order)
        super().__init__(coupling, len(pre), numbers, context)

    @property
    def count(self) -> int:
        return len(self._slots)

    @property
    def slots(self) -> Array:
        return self._slots

    def ends(self) -> tuple[Array, Array]:
        return self._ends

    def voltages(self, binder: Binder) -> tuple[Expr, Expr]:
        def voltage(side: int) -> Expr:
            cells = binder.remembered(
                side, lambda: binder.read(Field.fixed(self._ends[side] if self.count else 0), I32)
            )
            return plan.peer(self._link(binder, side), binder.real, cells)

        return voltage(0), voltage(1)

    def _inflow(self, side: int, binder: Binder, current: Callable[[Expr, _Reader], Expr]) -> Expr:
        order = np.argsort(self._ends[side], kind="stable")
        incidence = Incidence(self.coupling.sides[side].neurons.population.size, self._ends[side][order], order)

        def term(by_edge: Callable[[Field, Any], Expr]) -> Expr:
            def read(value: Field | str) -> Expr:
                if isinstance(value, Field):
                    return by_edge(value.collapsed(), binder.real)
                slot = binder.remembered((self, side), lambda: by_edge(Field.fixed(np.arange(self.count)), I32))
                return plan.peer(self._own_link(binder, value), binder.real, slot)

            other = by_edge(Field.fixed(self._ends[1 - side]), I32)
            return current(plan.peer(self._link(binder, 1 - side), binder.real, other), read)

        return incidence.summed(binder, term)


class LatticeJunctions(JunctionSet):
    """Slot `direction * cells + k` joins cell k to its next neighbour in that direction."""

    def __init__(self, coupling: Coupling, lattice: Lattice, numbers: Mapping[str, int], context: BuildContext) -> None:
        self._lattice, self._stencil = lattice, Stencil(lattice)
        super().__init__(coupling, lattice.directions * lattice.size, numbers, context)

    @property
    def count(self) -> int:
        return self.coupling.count or 0

    @cached_property
    def slots(self) -> Array:
        return np.flatnonzero(self._lattice.present)

    def ends(self) -> tuple[Array, Array]:
        lattice = self._lattice
        ahead = [lattice.neighbours(direction) for direction in range(lattice.directions)]
        return np.tile(np.arange(lattice.size, dtype=I32), lattice.directions), np.concatenate(ahead)

    def voltages(self, binder: Binder) -> tuple[Expr, Expr]:
        return binder.remembered("voltages", lambda: self._voltages(binder))

    def _voltages(self, binder: Binder) -> tuple[Expr, Expr]:
        size, slot = binder.number(self._lattice.size, I32), cast(plan.NEURON, I32)
        cell, direction = slot, literal(0, I32)
        for _ in range(self._lattice.directions):  # The last turn brings the lanes beyond the end back in range.
            direction, cell = direction + cast(cell >= size, I32), select(cell >= size, cell - size, cell)
        cell = select(cell < size, cell, 0)
        flags, other = self._stencil.read_flags(binder, cell), cell
        for heading in self._stencil.headings:
            for holds, offset in Stencil.cases(heading, flags) if heading.is_forward else ():
                other = select(holds & direction.equals(heading.direction), cell + binder.number(offset, I32), other)
        link = self._link(binder, 0)
        return plan.peer(link, binder.real, cell), plan.peer(self._link(binder, 1), binder.real, other)

    def _inflow(self, side: int, binder: Binder, current: Callable[[Expr, _Reader], Expr]) -> Expr:
        flags = binder.remembered(self, lambda: self._stencil.read_flags(binder))
        total = None
        for heading in self._stencil.headings:
            if heading.is_forward != bool(side) and heading.offsets:
                flow = self._flow(heading, flags, binder, current)
                total = flow if total is None else total + flow
        return literal(0, binder.real) if total is None else total

    def _flow(self, heading: Heading, flags: Expr, binder: Binder, current: Callable[[Expr, _Reader], Expr]) -> Expr:
        cells, cases = self._lattice.size, list(Stencil.cases(heading, flags))
        first_slot = heading.direction * cells

        def beside(link: int, size: int, base: int, offset: int) -> Expr:
            return plan.near(
                link,
                binder.real,
                binder.number(base + offset, I32),
                binder.remembered(size, lambda: binder.number(size, I32)),
            )

        def at_partner(link: int, size: int, base: int) -> Expr:
            value = beside(link, size, base, cases[0][1])
            for holds, offset in cases[1:]:
                value = select(holds, beside(link, size, base, offset), value)
            return value

        def read(value: Field | str) -> Expr:
            if isinstance(value, str):
                link, size = self._own_link(binder, value), self.population.size
                return beside(link, size, first_slot, 0) if heading.is_forward else at_partner(link, size, first_slot)
            if value.values.shape[2] > 1:
                value = value.map(lambda values: values[:, :, first_slot : first_slot + cells]).collapsed()
            if value.values.shape[2] > 1 and not heading.is_forward:
                behind = self._stencil.partners(heading.direction, is_forward=False)
                value = value.map(lambda values: values[:, :, behind])
            return binder.read(value, binder.real)

        flow = current(at_partner(self._link(binder, int(heading.is_forward)), cells, 0), read)
        return select((flags & ((1 << heading.bits) - 1 << heading.first_bit)).differs(0), flow, 0)


def junction_set(coupling: Coupling, numbers: Mapping[str, int], context: BuildContext) -> JunctionSet:
    if isinstance(coupling.wiring, Lattice):
        return LatticeJunctions(coupling, coupling.wiring, numbers, context)
    return ListedJunctions(coupling, numbers, context)
