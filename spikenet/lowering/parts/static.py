"""A projection of static synapses. In a sweep, each realization gets the weights that it would have alone."""

import builtins
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ... import plan
from ...base.arrays import Array
from ...base.clock import LONGEST_DELAY
from ...base.errors import MustRunApart, UnknownNameError
from ...base.quantities import Unit
from ...network.edge_values import SynapseValue, is_listed
from ...network.indexing import ids_of
from ...network.network import Network
from ...network.projection import Projection
from ...network.spike_times import SpikeTimes, sorted_spikes
from ...plan.connectivity import picked
from ...values.per_realization import ByRow, PerRealization, rows_for
from ..context import START, BuildContext, Occasion
from ..passes.receivers import Feed, inlets_of
from ..values.exact_weights import finest_for
from ..values.fixed_point import FixedPoint, quantize_each
from ..wiring.connectivity import Connectivity
from ..wiring.synapse_table import COUNTING, SynapseTable
from .edges import WEIGHT, StatelessEdges
from .injecting import one_by_one
from .part import Assembly, Change, Incoming, Injection, Present, Settings

_Synapses = plan.SynapseList | plan.Recipe
_MOST_GAINS_BY_EDGE, _FEWEST_FOR_GAINS_BY_EDGE = 64, 64  # synapses and realizations


def _table(variant: Projection, is_counting: bool, context: BuildContext) -> SynapseTable:
    weight, splits = COUNTING if is_counting else variant.weight, len(inlets_of(variant)) > 1
    return SynapseTable(Connectivity(variant, context), weight, None, splits, context)


def _gains_by_edge(weights: Array, edges: Connectivity, is_declared: bool, context: BuildContext) -> FixedPoint | None:
    """For a few synapses whose weights differ among many realizations, which then need no table each."""
    rows = len(context.realizations)
    if (
        rows < _FEWEST_FOR_GAINS_BY_EDGE
        or not 0 < edges.projection.expected_count <= _MOST_GAINS_BY_EDGE
        or not len(edges)
    ):
        return None
    pairs = np.stack([edges.edges.pre, edges.edges.post])
    if is_declared and np.unique(pairs, axis=1).shape != pairs.shape:
        return None  # The declared weights decide which of a pair's synapses gets which drawn delay.
    places = edges.by_edge(np.arange(weights[0].size).reshape(weights.shape[1:]), is_declared)
    own = np.broadcast_to(weights.reshape(len(weights), -1)[:, places], (rows, len(edges)))
    return quantize_each(own, context.real, f"the weights of {edges.projection}", edges.edges.post)


def _numbered(table: SynapseTable) -> SynapseTable:
    """With each edge's number, from 1 on, in place of its weight."""
    return table.with_weight(FixedPoint(np.arange(len(table.connectivity)) + 1, 0), START)


def _with_gains(synapses: _Synapses, gains: Array | None) -> Iterator[tuple[_Synapses, Array | None]]:
    """Where each synapse has gains of its own, it becomes a list of its own. The `synapses` are then `_numbered`."""
    if gains is None or gains.ndim == 1:
        yield synapses, gains
        return
    listed = synapses.listed
    for k, number in enumerate(listed.weights.tolist()):
        starts, delay = (listed.starts > k).astype(listed.starts.dtype), np.asarray(picked(listed.delays, np.array(k)))
        yield plan.SynapseList(starts, listed.targets[k : k + 1], COUNTING.integers, delay), gains[:, number - 1]


@dataclass(frozen=True, eq=False, kw_only=True)
class StaticSynapses(StatelessEdges):
    """They have one table for all realizations, or one for each."""

    tables: Sequence[SynapseTable]
    #: Those of the declared weights, from which any others are made.
    declared_tables: Sequence[SynapseTable]
    #: For each realization, one weight or one delay for all synapses. The tables then count, or have no delay.
    #: The gains of a few synapses can also be indexed [realization, edge], and the table is then `_numbered`.
    gains: FixedPoint | None = None
    shifts: Array | None = None

    @classmethod
    def build(cls, projection: Projection, network: Network, numbers: Mapping[str, int], context: BuildContext) -> Self:
        declared, realizations = (projection.weight, projection.delay), context.realizations
        weights, delays = swept = [
            rows_for(x.values, realizations, f"the {name} of {projection}") if isinstance(x, PerRealization) else None
            for name, x in zip(("weight", "delay"), declared, strict=True)
        ]
        gains, shifts, made = None, None, dict[int, SynapseTable]()

        def shared_table() -> SynapseTable:
            weight, delay = (
                declared[0] if weights is None else np.ones(()),
                declared[1] if delays is None else np.zeros(()),
            )
            if projection.name not in context.shared:
                variant = projection.variant(weight, delay)
                context.shared[projection.name] = _table(variant, weights is not None, context)
            return context.shared[projection.name]

        has_own_edges = projection.differs_by_realization or (delays is not None and is_listed(projection.delay))
        has_own_quanta = projection.is_exact and weights is not None
        if weights is not None and weights.ndim > 1 and not has_own_edges and not has_own_quanta:
            gains = _gains_by_edge(weights, shared_table().connectivity, True, context)
        if (projection.is_separate or has_own_quanta) and gains is None:
            for row, number in enumerate(realizations.tolist()):
                if number not in made:
                    own = (
                        x if rows is None else np.asarray(rows[row]) for x, rows in zip(declared, swept, strict=True)
                    )
                    made[number] = _table(projection.variant(next(own), next(own), number), False, context)
            tables = [made[number] for number in realizations.tolist()]
        else:
            tables = [shared_table() if gains is None else _numbered(shared_table())]
            if gains is None and weights is not None:
                gains = quantize_each(weights, context.real, f"the weights of {projection}")
            shifts = None if delays is None else context.clock.steps(delays, f"a delay of {projection}", LONGEST_DELAY)
        return cls(
            name=projection.name,
            context=context,
            projection=projection,
            connectivity=tables[0].connectivity,
            tables=tables,
            declared_tables=tables,
            gains=gains,
            shifts=shifts,
        )

    def _with_weights(self, weights: SynapseValue | ByRow, occasion: Occasion) -> Self:
        declared = self.declared_tables
        if not isinstance(weights, ByRow):
            return replace(self, tables=[table.with_weight(weights, occasion) for table in declared], gains=None)
        can_share = len(declared) == 1 and not self.projection.is_exact
        if weights.values.ndim == 1 and can_share:
            gains = quantize_each(weights.values, self.context.real, f"the weights of {self.projection}")
            return replace(self, tables=[declared[0].with_weight(COUNTING, START)], gains=gains)
        if can_share and (own := _gains_by_edge(weights.values, declared[0].connectivity, False, self.context)):
            return replace(self, tables=[_numbered(declared[0])], gains=own)
        rows = enumerate(np.broadcast_to(weights.values, (len(self.context.realizations), *weights.values.shape[1:])))
        tables = [declared[row % len(declared)].with_weight(np.asarray(own), occasion) for row, own in rows]
        return replace(self, tables=tables, gains=None)

    def _with_delays(self, delays: SynapseValue | ByRow, occasion: Occasion) -> Self:
        def delayed(table: SynapseTable, delay: SynapseValue) -> SynapseTable:
            connectivity = table.connectivity.with_delays(delay, occasion)
            return table.with_connectivity(connectivity, len(inlets_of(connectivity.projection)) > 1)

        if not isinstance(delays, ByRow):
            return replace(self, tables=[delayed(table, delays) for table in self.tables], shifts=None)
        if delays.values.ndim == 1 and len(self.tables) == 1:
            shifts = self.context.clock.steps(delays.values, f"a delay of {self.projection}", LONGEST_DELAY)
            return replace(self, tables=[delayed(self.tables[0], np.zeros(()))], shifts=shifts)
        tables = list(map(self._table_of, range(len(delays.values))))
        if (gains := self.gains) is not None:  # Each realization has a table of its own now, which can hold its weight.
            by_row = np.broadcast_to(gains.integers, (len(tables), *gains.integers.shape[1:]))
            weights = (FixedPoint(np.asarray(each), gains.exponent) for each in by_row)
            tables = [table.with_weight(own, START) for table, own in zip(tables, weights, strict=True)]
        tables = [delayed(table, np.asarray(own)) for table, own in zip(tables, delays.values, strict=True)]
        return replace(self, tables=tables, gains=None, shifts=None)

    def set(self, present: Present, key: Any, name: str, value: Any) -> Change:
        """Exact weights are rounded further if larger input is on its way, which their quanta could not hold."""
        change = super().set(present, key, name, value)
        part = change.part
        assert isinstance(part, StaticSynapses)
        if not self.projection.is_exact or name != WEIGHT or part._exponent is None:
            return change
        receivers = present.assembly.receivers[self.projection.post.population.name]
        coarser = [receivers[inlet] for inlet in self._inlets if receivers[inlet][1] > part._exponent]
        pending = present.state.pending() if coarser else {}
        sums = (FixedPoint(pending[key], exponent) for key, exponent in coarser if key in pending)
        if (finest := max((finest_for(x) for x in sums if x.integers.any()), default=part._exponent)) <= part._exponent:
            return change
        if len(present.context.realizations) > 1:
            raise MustRunApart
        assert part.settings.weights is not None
        weights = np.asarray(np.ldexp(np.rint(np.ldexp(part.tables[0].weights.values, -finest)), finest))
        return self.restored(replace(part.settings, weights=(weights, part.settings.weights[1])))

    def restored(self, settings: Settings) -> Change:
        change = super().restored(settings)
        if settings.delays is None:
            return change
        assert isinstance(change.part, StaticSynapses)
        return Change(change.part._with_delays(*settings.delays), redelivers=True)

    @property
    def saves_delays(self) -> bool:
        return True

    @cached_property
    def _exponent(self) -> int | None:
        if self.gains is not None:
            return self.gains.exponent if self.gains.integers.any() else None
        return min((table.exponent for table in self.tables if not table.is_silent), default=None)

    def feeds(self) -> list[Feed]:
        scales: Collection[tuple[int | None, int | None]] = {(self._exponent, None)}
        if self.projection.is_exact:
            scales = {(None if table.is_silent else table.exponent, table.finest) for table in self.tables}
        return [Feed(self.projection.post.population.name, x, *scale) for x in self._inlets for scale in scales]

    def readers(self, constants: Collection[str]) -> builtins.set[str]:
        return set()

    def fanouts(self, assembly: Assembly) -> Iterator[plan.Fanout]:
        projection, inlets = self.projection, self._inlets
        source, receivers = (
            assembly.numbers[projection.pre.population.name],
            assembly.receivers[projection.post.population.name],
        )
        for number, table in enumerate(self.tables):
            row, own = (
                number if len(self.tables) > 1 else None,
                slice(number, number + 1) if len(self.tables) > 1 else slice(None),
            )
            exponent, gains = (
                (table.exponent, None) if self.gains is None else (self.gains.exponent, self.gains.integers)
            )
            if self.shifts is None:  # A realization with its own delay may need only one of the projection's inlets.
                for inlet, synapses in zip(inlets_of(table.connectivity.projection), table.synapses, strict=False):
                    receiver, scale = receivers[inlet]
                    factor = 1 << max(exponent - scale, 0)
                    for some, factors in _with_gains(synapses, gains):
                        yield plan.Fanout(source, receiver, some, factor, int(not inlet.jumps), row, factors)
                continue
            for inlet in inlets:  # The table has no delay, and so a lag of one step.
                steps, (receiver, scale) = self.shifts[own], receivers[inlet]
                used = (steps > 0) == inlet.jumps if len(inlets) > 1 else np.ones(len(steps), bool)
                if used.any():
                    shifts, factor = np.where(used, steps, steps[used][0]) - inlet.jumps, 1 << max(exponent - scale, 0)
                    for some, factors in _with_gains(table.synapses[0], gains):
                        masked = used.astype(np.int64) * (1 if factors is None else factors)
                        yield plan.Fanout(source, receiver, some, factor, 1, row, masked, shifts)

    def injected(self, present: Present, spikes: SpikeTimes, pathway: str | None, any_at_once: bool) -> Injection:
        if pathway not in (None, "pre"):
            raise UnknownNameError(f"{self.projection} has only the pathway 'pre', not {pathway!r}")
        cells, incoming, change = self.projection.post, list[Incoming](), Change(self)
        late, early = (self._inlets[0]._replace(jumps=jumps) for jumps in (False, True))
        if any_at_once and late not in self._inlets:  # The step in which these would have jumped is over.
            settings = replace(self.settings, in_flight=SpikeTimes(*sorted_spikes(*np.zeros((2, 0), int))))
            change = Change(replace(self, settings=settings), redelivers=True)
        rows = len(present.context.realizations) if self._differs_by_row else None
        for row, own in enumerate(one_by_one(spikes, present.state.step, rows)):
            jumps = (own.steps > 0) & (picked(self.delays(row), own.synapses) > 0) & (early in self._inlets)
            for inlet, some in ((late, own.where(~jumps)), (early, own.where(jumps))):
                targets = cells.ids[self.connectivity_of(row).edges.post[some.synapses]]
                incoming.append(some.incoming(cells.population.name, inlet, targets, self._quanta(row), inlet.jumps))
        return Injection(change, incoming)

    def _table_of(self, row: int) -> SynapseTable:
        return self.tables[row % len(self.tables)]

    @property
    def _differs_by_row(self) -> bool:
        return len(self.tables) > 1 or self.gains is not None or self.shifts is not None

    def connectivity_of(self, row: int) -> Connectivity:
        return self._table_of(row).connectivity

    def count(self, present: Present, row: int) -> int:
        """The host need not draw what a device has counted."""
        table = self._table_of(row)
        return present.state.count(table.recipe) if table.recipe else len(table.connectivity)

    def _common_count(self, present: Present) -> int:
        return self.count(present, 0) if len(self.tables) == 1 else super()._common_count(present)

    def _get_of_edges(self, present: Present, key: Any, name: str) -> tuple[Array, Unit]:
        if name != WEIGHT or self.gains is None or self.gains.integers.ndim == 1:
            return super()._get_of_edges(present, key, name)
        values = self.projection.unit.from_inner(self.gains.values)
        return values[:, ids_of(self._chosen(key, values.shape[1]))], self.projection.unit

    def _quanta(self, row: int) -> FixedPoint:
        """One weight for all edges, or one for each."""
        if (gains := self.gains) is None:
            return self._table_of(row).weights
        return replace(gains, integers=np.asarray(gains.integers[row % len(gains.integers)]))

    def weights(self, present: Present, row: int) -> Array:
        return self.projection.unit.from_inner(np.asarray(self._quanta(row).values))

    def delays(self, row: int) -> Array:
        return self._table_of(row).delays if self.shifts is None else np.asarray(self.shifts[row])
