"""What all projections share once they are lowered: their edges, and how those are listed, read and set."""

from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, Self

import numpy as np

from ...base.arrays import Array
from ...base.errors import InputError, UnknownNameError
from ...base.memory import require_memory
from ...base.quantities import MILLISECOND, Unit, magnitude, require_unit, shape_of
from ...base.streams import Stream
from ...network.connections import Connections
from ...network.declared import require_never_negative
from ...network.edge_values import SynapseValue, is_listed
from ...network.indexing import Members, ids_of, indexed
from ...network.pair_expression import PairExpression, read_of_pair
from ...network.population import Population
from ...network.projection import Projection
from ...network.spike_times import SpikeTimes
from ...values.per_realization import ByRow, PerRealization, rows_for
from ..context import Occasion
from ..passes.receivers import Inlet, inlets_for_any_delay, inlets_of
from ..wiring.connectivity import Connectivity, stream_of_delays
from ..wiring.pair_values import PairValues
from .elements import Elements
from .part import Change, Injection, Part, Present, Settings

WEIGHT, DELAY = "weight", "delay"


def present_values(present: Present, population: Population, name: str) -> Array:
    """One of a population's values as it is now, indexed [realization, neuron]. Either axis may have length 1."""
    part = present.assembly.parts[population.name]
    assert isinstance(part, Elements)
    return part.value(present, name).at(present.state.step)


@dataclass(frozen=True, eq=False, kw_only=True)
class EdgesPart(Part):
    """A `row` is a realization's place among those that are present. Values go in the order of `connections`."""

    projection: Projection
    #: That of all realizations or, where they differ, of the first.
    connectivity: Connectivity

    def connectivity_of(self, row: int) -> Connectivity:
        return self.connectivity

    def count(self, present: Present, row: int) -> int:
        return len(self.connectivity_of(row))

    def weights(self, present: Present, row: int) -> Array:
        """As they are used, in the weight's unit: one for all edges, or one for each."""
        raise NotImplementedError

    def delays(self, row: int) -> Array:
        """In steps: one for all edges, or one for each."""
        return self.connectivity_of(row).delays

    @property
    def _differs_by_row(self) -> bool:
        return False

    def connections(self, present: Present, row: int) -> Connections:
        connectivity = self.connectivity_of(row)
        values = self.weights(present, row) * 1.0, self.context.clock.time(self.delays(row) * 1.0)
        pre, post = (end.astype(np.int64) for end in (connectivity.edges.pre, connectivity.edges.post))
        weights, delays = (np.broadcast_to(each, len(connectivity)).copy() for each in values)
        return Connections(pre, post, *connectivity.ids(), weights, delays)

    def _common_count(self, present: Present) -> int:
        rows = range(len(present.context.realizations) if self._differs_by_row else 1)
        if len(counts := {self.count(present, row) for row in rows}) > 1:
            raise InputError(f"{self.projection} has another number of synapses in each realization; see connections()")
        return counts.pop()

    def _chosen(self, key: Any, count: int) -> Members:
        return range(count) if key is None else indexed(range(count), key, self.projection, "edge")

    def _get_of_edges(self, present: Present, key: Any, name: str) -> tuple[Array, Unit]:
        """The weights or the delays."""
        rows, count = len(present.context.realizations), self._common_count(present)
        require_memory(8 * rows * count, f"a {name} for each realization", "Use connections().")
        values = np.empty((rows, count))
        for row in range(rows if self._differs_by_row else 1):
            own = self.weights(present, row) if name == WEIGHT else self.context.clock.time(self.delays(row) * 1.0)
            values[row if self._differs_by_row else slice(None)] = own
        chosen = values if key is None else values[:, ids_of(self._chosen(key, count))]
        return chosen, self._unit_of(name)

    def _unit_of(self, name: str) -> Unit:
        return self.projection.unit if name == WEIGHT else MILLISECOND

    def _spread_over_edges(self, present: Present, name: str, value: Any, realizations: Array) -> tuple[str, Unit, Any]:
        """Two axes are [realization, synapse], as `get` returns them, unless only [source, target] fits."""
        what, shape, rows = f"the {name} of {self.projection}", shape_of(value), len(realizations)
        unit, ends = self._unit_of(name), self.projection.ends
        if isinstance(value, PerRealization):
            require_unit(value.unit, unit, what, value)
            return name, unit, ByRow(rows_for(value.values, realizations, what))
        if len(shape) != 2 or (
            shape == ends and (shape[0] not in (1, rows) or shape[1] != self._common_count(present))
        ):
            return name, unit, value
        if shape[0] not in (1, rows):
            raise InputError(f"{what} is indexed [realization, synapse] or [source, target], {ends}, not {shape}")
        numbers = magnitude(value, unit, what)
        if (numbers == numbers[0]).all():
            return name, unit, value[0] if shape[1] != 1 else value[0][0]
        return name, unit, ByRow(numbers[:, 0] if (numbers == numbers[:, :1]).all() else numbers)

    def _checked(self, present: Present, name: str, given: Any) -> SynapseValue | ByRow:
        projection, value = self.projection, given
        if not isinstance(given, ByRow):
            count = self._common_count(present) if is_listed(given) else None
            value = projection.checked_value(given, self._unit_of(name), count, name)
        elif given.values.ndim > 1 and (length := given.values.shape[1]) != (count := self._common_count(present)):
            raise InputError(f"{projection} has {count} synapses, but got {length} {name}s for each realization")
        if name == DELAY and not isinstance(value, PairExpression):
            numbers = value.values if isinstance(value, ByRow) else value
            require_never_negative(numbers, MILLISECOND, f"the delay of {projection}")
        return value

    def _as_of_now(
        self, present: Present, name: str, value: SynapseValue | ByRow, now: Occasion
    ) -> SynapseValue | ByRow:
        """An expression in the neurons' values becomes numbers, since those values will change."""
        if not isinstance(value, PairExpression) or not value.of_neurons:
            return value
        neurons, rows = cache(partial(present_values, present)), len(present.context.realizations)
        ends = {True: self.projection.pre.population, False: self.projection.post.population}
        read = [neurons(ends[x.is_source], x.name) for x in read_of_pair(value.expr) if x.kind == "value"]

        stream = Stream.WEIGHTS.format(occasion=now) if name == WEIGHT else stream_of_delays(now)

        def evaluated(row: int) -> Array:
            def own(population: Population, name: str) -> Array:
                return (values := neurons(population, name))[row % len(values)]

            edges = self.connectivity_of(row)
            ties = edges.declared.delays if name == WEIGHT else edges.listed_weights
            return edges.evaluated(value, stream, ties, PairValues(edges.projection, self.context, own))

        # Graded synapses may add up in another order if they are given one weight, which must not depend on the batch.
        if self.projection.carries_spikes and not self.projection.is_separate and all((x == x[0]).all() for x in read):
            return evaluated(0)
        lists = list(map(evaluated, range(rows)))
        return ByRow(np.stack([np.pad(each, (0, max(map(len, lists)) - len(each))) for each in lists]))

    def _setting(self, present: Present, name: str, given: Any) -> tuple[Self, SynapseValue | ByRow, Occasion]:
        """The part that has used up an occasion, the weights or delays as they are to be kept, and that occasion."""
        value, declared = (
            self._checked(present, name, given),
            self.projection.weight if name == WEIGHT else self.projection.delay,
        )
        now = self._occasion(name, declared, present.state.step)
        return self._noting(name, value, now), self._as_of_now(present, name, value, now), now

    def _require_all(self, key: Any, name: str) -> None:
        if key is not None:
            raise InputError(
                f"the {name}s of {self.projection} are set all together: get them, change some, and set all"
            )

    @property
    def _inlets(self) -> list[Inlet]:
        is_free = self.settings.delays or self.settings.in_flight
        return (inlets_for_any_delay if is_free else inlets_of)(self.projection)

    def injected(self, present: Present, spikes: SpikeTimes, pathway: str | None, any_at_once: bool) -> Injection:
        """`spikes` has edges, and the steps at which they arrive.

        `any_at_once` says whether any arrives now, in this division or another: all must keep the same state.
        """
        raise InputError(f"{self.projection} carries no spikes, so none can be injected")


@dataclass(frozen=True, eq=False, kw_only=True)
class StatelessEdges(EdgesPart):
    """Edges that have nothing but a weight and a delay."""

    def _with_weights(self, weights: SynapseValue | ByRow, occasion: Occasion) -> Self:
        raise NotImplementedError

    def get(self, present: Present, key: Any, name: str) -> tuple[Array, Unit]:
        if name not in (WEIGHT, DELAY):
            raise UnknownNameError(f"{self.projection} has a 'weight' and a 'delay', but no {name!r}")
        return self._get_of_edges(present, key, name)

    def spread(self, present: Present, key: Any, name: str, value: Any, realizations: Array) -> tuple[str, Unit, Any]:
        if name not in (settable := (WEIGHT, DELAY) if self.saves_delays else (WEIGHT,)):
            names = " and ".join(map(repr, settable))
            hint = "; declare it with a delay, even of 0*ms, to set one later" * (name == DELAY)
            raise UnknownNameError(f"only the {names} of {self.projection} can be set, not {name!r}{hint}")
        self._require_all(key, name)  # All weights share one quantum, so the others would be rounded again.
        return self._spread_over_edges(present, name, value, realizations)

    def set(self, present: Present, key: Any, name: str, value: Any) -> Change:
        part, kept, now = self._setting(present, name, value)
        if name == DELAY:
            return self.restored(replace(part.settings, delays=(kept, now)))
        return self.restored(replace(part.settings, weights=(kept, now)))

    def restored(self, settings: Settings) -> Change:
        part = replace(self, settings=settings)
        if settings.weights is None:
            return Change(part)
        return Change(part._with_weights(*settings.weights), [WEIGHT], redelivers=self.projection.carries_spikes)

    @property
    def saves_weights(self) -> bool:
        return True
