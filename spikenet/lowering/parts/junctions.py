"""A projection of gap junctions: a population of its own, from which the cells on both sides gather their currents."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from ... import plan
from ...algebra.expr import Expr, cast, symbols
from ...algebra.linear import gather_constants
from ...base.arrays import F64, Array
from ...equations.symbols import Supplied
from ...network.junctions import JunctionValues, sides_of
from ...network.network import Network
from ...network.population import Population
from ...network.projection import Projection
from ...values.distributions import Distribution
from ..code.binder import Binder
from ..code.junction_current import SplitCurrent, split_current
from ..code.junction_layout import JunctionLayout, Reader, junction_layout
from ..code.population_io import Gather, PopulationIO
from ..context import BuildContext
from ..passes.integration.stationary import stationary
from ..passes.stability import CoupledSide, conductances_of
from ..values.fields import Field, evaluate_field
from ..wiring.connectivity import Connectivity
from .modelled import ClockDriven
from .part import Assembly, Lowered, Present
from .stateful_edges import StatefulEdges


@dataclass(frozen=True, eq=False, kw_only=True)
class Junctions(StatefulEdges, ClockDriven):
    """Those without state have no code of their own, unless they are recorded."""

    declared: JunctionValues
    layout: JunctionLayout
    split: SplitCurrent

    @classmethod
    def build(cls, projection: Projection, network: Network, numbers: Mapping[str, int], context: BuildContext) -> Self:
        values, connectivity = projection.state, Connectivity.shared(projection, context)
        assert isinstance(values, JunctionValues)
        layout = junction_layout(connectivity, numbers, values.model.steps_between_updates(context.clock.dt))
        return cls(
            name=projection.name,
            context=context,
            projection=projection,
            connectivity=connectivity,
            declared=values,
            size=layout.size,
            state_names=values.model.changing,
            layout=layout,
            split=split_current(values.model, values.units),
        ).with_declared_constants()

    @property
    def slots(self) -> Array:
        return self.layout.slots

    def count(self, present: Present, row: int) -> int:
        return self.layout.count

    def weights(self, present: Present, row: int) -> Array:
        return self.get(present, None, "g")[0][row]

    def _declared_value(self, name: str, known: Mapping[str, Field]) -> Field:
        """From the user's order to the slots."""
        if name in self.declared.per_direction:
            return Field.fixed(np.repeat(self.declared.per_direction[name], len(self.projection.pre)))
        field, count = super()._declared_value(name, known), self.layout.count
        if isinstance(self.declared.values[name], Expr | Distribution) or not field.values.shape[2] == count > 1:
            return field
        listed = np.zeros(self.size, np.int64)
        listed[self.slots] = np.arange(count)
        return field.map(lambda values: values[:, :, listed])

    def _supplied(self, *exprs: Expr) -> dict[Any, Field]:
        """What the simulator gives these expressions when the host evaluates them."""
        known: dict[Any, Any] = {Supplied.SIZE: self.layout.count, Supplied.TIME: 0}
        known |= {Supplied.DT: self.context.clock.time(self.layout.every)}
        known |= {Supplied.INDEX: np.arange(self.size)} if Supplied.INDEX in symbols(*exprs) else {}
        return {name: Field.fixed(np.asarray(value, float)) for name, value in known.items()}

    def _at_rest(self) -> dict[Any, Field]:
        """All names as they are at the start, but with the resting voltage across each junction."""
        model, known = self.declared.model, {**self.constants, **self.declared_values(self.state_names)}
        rates = {name: model.equations.derivatives[name] for name in self.declared.stationary}
        fields = self._supplied(*rates.values(), model.largest) | known | {"v2": Field.fixed(0.0)}
        fields |= dict.fromkeys(("v1", "vj"), known["resting_vj"])
        return fields | (stationary(rates, fields, str(self.projection)) if rates else {})

    def _start_values(self) -> dict[str, Field]:
        rest = self._at_rest() if self.state_names else {}
        return {name: rest[name] for name in self.state_names}

    def _io(self, assembly: Assembly) -> PopulationIO:
        voltages = self.layout.voltages
        gathered: dict[str, list[Gather]] = {
            "v1": [lambda binder, _: voltages(binder)[0]],
            "v2": [lambda binder, _: voltages(binder)[1]],
            "vj": [lambda binder, _: voltages(binder)[0] - voltages(binder)[1]],
        }
        sampled = assembly.sampled.get(self.name, ())
        return PopulationIO(gathered=gathered, sampled=sampled, published=self.split.published, every=self.layout.every)

    def lower(self, assembly: Assembly, now: int) -> Lowered:
        if self.state_names or self.split.published or self.name in assembly.sampled:
            return super().lower(assembly, now)
        return Lowered(plan.PopulationPlan(self.name, self.size, plan.Code(), (), (), 0))

    def readers(self, constants: Collection[str]) -> set[str]:
        return {self.name, self.projection.pre.population.name, self.projection.post.population.name}

    def act_on(self, population: Population, io: PopulationIO, assembly: Assembly) -> None:
        for number, side in enumerate(sides_of(self.projection)):
            if side.neurons.population is population:
                io.gathered.setdefault(side.current, []).append(partial(self._inflow, number, side.voltage))

    def _inflow(self, side: int, voltage: str, binder: Binder, stored: Mapping[Any, Expr]) -> Expr:
        """For the code of the cells on one side."""
        fixed, own = self.split.fixed, stored[voltage]
        fields = self._supplied(*fixed.values()) | dict(self.constants)
        values: dict[str, Field | str] = {name: evaluate_field(part, fields) for name, part in fixed.items()}
        values |= {name: name for name in self.split.published}
        expr = gather_constants(self.split.current, lambda _: False)

        def current(other: Expr, read: Reader) -> Expr:
            v1, v2 = (other, own) if side else (own, other)
            given = {"v1": v1, "v2": v2, "vj": v1 - v2, Supplied.TIME: self.context.clock.time(cast(plan.STEP, F64))}
            return Binder(self.context, "", {}).bind(expr, given | {name: read(x) for name, x in values.items()})

        inflow = self.layout.inflow(side, binder, current)
        return inflow if side else -inflow

    @cached_property
    def _conductances(self) -> tuple[Array, Array]:
        return conductances_of(self.declared.model.largest, self._at_rest())

    def coupled_sides(self, population: Population, constants: Mapping[str, Field]) -> Iterator[CoupledSide]:
        for number, side in enumerate(sides_of(self.projection)):
            if side.neurons.population is population and self.layout.count:
                at_rest, largest = self._conductances
                summed = self._summed(number, at_rest, population.size)
                yield CoupledSide(
                    side, summed, summed if largest is at_rest else self._summed(number, largest, population.size)
                )

    def _summed(self, side: int, conductances: Array, size: int) -> Array:
        ends = self.layout.ends()
        present = ends[1] >= 0
        weights = np.broadcast_to(conductances, (len(conductances), len(present)))[:, present]
        return np.stack([np.bincount(ends[side][present], row, size) for row in weights])

    def settled(self, present: Present) -> dict[str, Array]:
        return self._settled(present) if self.split.published else {}

    @property
    def settles_with_time(self) -> bool:
        read = symbols(*self.split.published.values())
        return Supplied.TIME in read or any(self.constants[x].is_timed for x in read if x in self.constants)

    def _place_of(self, element: int) -> str:
        return f"coupling {self.name!r}, junction {self._edge_in(element)}"
