"""Where the junctions of a coupling are stored, and how they and their cells reach each other.

They read each other as they were at the end of the last step, so neither waits for the other.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from ... import plan
from ...algebra.expr import Expr, cast, literal, select
from ...algebra.sorting import inverse
from ...base.arrays import I32, Array
from ...network.junctions import sides_of
from ...network.lattice import Lattice
from ...network.projection import Projection
from ..values.fields import Field
from ..wiring.connectivity import Connectivity
from .binder import Binder
from .edge_loops import EdgeBinder, Incidence, gathered
from .neighbours import Heading, Stencil

#: Reads a value of the junction at hand: a field over all slots, or the name of one of their shared variables.
Reader = Callable[[Field | str], Expr]


class JunctionLayout(ABC):
    """Puts `count` junctions in `size` slots. `numbers` are those of the Plan's populations."""

    def __init__(self, coupling: Projection, count: int, size: int, numbers: Mapping[str, int], every: int) -> None:
        self.count, self.size, self.every = count, max(size, 1), every
        self._sides, self._numbers, self._name = sides_of(coupling), numbers, coupling.name

    @property
    @abstractmethod
    def slots(self) -> Array:
        """Where each junction lies in the population, in the order of `connections`."""

    @abstractmethod
    def ends(self) -> tuple[Array, Array]:
        """For every slot, its cells' indices in their populations. An empty slot has -1 on side 2."""

    @abstractmethod
    def voltages(self, binder: Binder) -> tuple[Expr, Expr]:
        """Those of a junction's two cells, for its own code."""

    @abstractmethod
    def inflow(self, side: int, binder: Binder, current: Callable[[Expr, Reader], Expr]) -> Expr:
        """The sum of `current`, of the other cell's voltage, over the junctions whose `side` the cell is on."""

    def _link(self, binder: Binder, side: int) -> int:
        end = self._sides[side]
        return binder.link(self._numbers[end.neurons.population.name], end.voltage)

    def _own_link(self, binder: Binder, name: str) -> int:
        return binder.link(self._numbers[self._name], name, self.every)


class ListedLayout(JunctionLayout):
    """Sorted by their cells and then by their values, so that the order in which they were listed changes no sum."""

    def __init__(self, connectivity: Connectivity, numbers: Mapping[str, int], every: int) -> None:
        coupling, (pre, post) = connectivity.projection, connectivity.ids()
        assert coupling.state is not None
        listed: list[Any] = [getattr(value, "values", value) for _, value in sorted(coupling.state.values.items())]
        ties = [each.reshape(-1, len(pre))[0] for each in listed if np.shape(each)[-1:] == pre.shape and len(pre) > 1]
        order = connectivity.summation_order(*reversed(ties))
        self._ends, self._slots = (pre[order], post[order]), inverse(order)
        super().__init__(coupling, len(pre), len(pre), numbers, every)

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

    def inflow(self, side: int, binder: Binder, current: Callable[[Expr, Reader], Expr]) -> Expr:
        incidence = Incidence.of(self._sides[side].neurons.population.size, self._ends[side], np.arange(self.count))
        edge, partners = EdgeBinder(binder, self._name, {}, incidence), self._sides[1 - side]

        def read(value: Field | str) -> Expr:
            if isinstance(value, Field):
                return edge.read(value.collapsed(), binder.real)
            return gathered(edge, plan.Link(self._numbers[self._name], value), edge.slot, self.every)

        voltage = plan.Link(self._numbers[partners.neurons.population.name], partners.voltage)
        return edge.total(current(gathered(edge, voltage, edge.read(Field.fixed(self._ends[1 - side]), I32)), read))


class LatticeLayout(JunctionLayout):
    """Slot `direction * cells + k` joins cell k to its next neighbour in that direction."""

    def __init__(self, coupling: Projection, lattice: Lattice, numbers: Mapping[str, int], every: int) -> None:
        self._lattice, self._stencil = lattice, Stencil(lattice)
        super().__init__(coupling, coupling.count or 0, lattice.directions * lattice.size, numbers, every)

    @cached_property
    def slots(self) -> Array:
        return np.flatnonzero(self._lattice.present)

    def ends(self) -> tuple[Array, Array]:
        return self._lattice.links()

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

    def inflow(self, side: int, binder: Binder, current: Callable[[Expr, Reader], Expr]) -> Expr:
        flags = binder.remembered(self, lambda: self._stencil.read_flags(binder))
        total = None
        for heading in self._stencil.headings:
            if heading.is_forward != bool(side) and heading.offsets:
                flow = self._flow(heading, flags, binder, current)
                total = flow if total is None else total + flow
        return literal(0, binder.real) if total is None else total

    def _flow(self, heading: Heading, flags: Expr, binder: Binder, current: Callable[[Expr, Reader], Expr]) -> Expr:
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
                link, size = self._own_link(binder, value), self.size
                return beside(link, size, first_slot, 0) if heading.is_forward else at_partner(link, size, first_slot)
            if value.values.shape[2] > 1:
                value = value.map(lambda values: values[:, :, first_slot : first_slot + cells]).collapsed()
            if value.values.shape[2] > 1 and not heading.is_forward:
                behind = self._stencil.partners(heading.direction, is_forward=False)
                value = value.map(lambda values: values[:, :, behind])
            return binder.read(value, binder.real)

        flow = current(at_partner(self._link(binder, int(heading.is_forward)), cells, 0), read)
        return select((flags & ((1 << heading.bits) - 1 << heading.first_bit)).differs(0), flow, 0)


def junction_layout(connectivity: Connectivity, numbers: Mapping[str, int], every: int) -> JunctionLayout:
    coupling = connectivity.projection
    if isinstance(coupling.wiring, Lattice):
        return LatticeLayout(coupling, coupling.wiring, numbers, every)
    return ListedLayout(connectivity, numbers, every)
