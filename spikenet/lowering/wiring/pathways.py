"""The edges of clock-driven synapses by their targets, and the axons on which their spikes travel."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ...algebra.functions import compute
from ...algebra.sorting import inverse, stable_order
from ...base.arrays import I32, Array
from ...base.clock import LONGEST_DELAY, Clock
from ...base.errors import InputError
from ...base.streams import Stream
from ...equations.pathway_delays import DELAY
from ...equations.symbols import Supplied
from ...equations.synapse import event_of, pathway_name
from ...network.projection import SPIKING_END, End, Projection
from ...network.synapses import SynapseValues
from ...network.third_end import THIRD_INDEX, require_indices
from ...values.per_realization import PerRealization, rows_for
from ..context import BuildContext
from .connectivity import Connectivity
from .slots import Slots, distinct


class Arrivals(NamedTuple):
    """The axons of one pathway that have a delay. An axon is a neuron's edges that have the same one."""

    neurons: Array
    delays: Array
    #: For each slot, its axon, or -1 if it has never had a delay.
    places: Array


class Axons(NamedTuple):
    """Once delays have been set, an axon is a neuron's edges that have had the same delay at all times."""

    #: For each slot, its axon.
    places: Array
    #: For each axon, in steps; None for those that only say which edges share their state.
    delays: Array | None

    def fit(self, slots: int) -> bool:
        """Whether they are axons of so many slots."""
        if self.places.shape != (slots,) or self.places.min(initial=0) < 0:
            return False
        return self.delays is None or self.delays.shape == (self.places.max(initial=-1) + 1,)


def one_slot_of_each(places: Array) -> Array:
    """From the axon of each slot."""
    slots = np.zeros(places.max(initial=-1) + 1, np.int64)
    slots[places] = np.arange(len(places))
    return slots


def subdivided(groups: Array, delays: Array) -> tuple[Axons, Array]:
    """The slots of one group that have one delay, and the group that each such axon is part of."""
    span = int(delays.max(initial=0)) + 1
    keys, places = distinct(groups.astype(np.int64) * span + delays)
    return Axons(places, (keys % span).astype(np.uint16)), keys // span


@dataclass(frozen=True, eq=False)
class SynapsesByTarget(Slots):
    """Each target's slots lie together, in the canonical order."""

    #: For each slot, its neuron at each `End` that the projection has. A synapse without a third has -1 there.
    ends: tuple[Array, ...]
    #: The slots in the canonical order.
    canonical: Array
    #: For each pathway that may have a delay, by its label.
    arrivals: Mapping[str, Arrivals]

    def in_slot_order(self, values: Array) -> Array:
        return np.broadcast_to(values, len(self.connectivity))[self.order].astype(np.int64)

    def delays_of(self, label: str) -> Array:
        """In steps: one for each slot, or a single zero."""
        if (arrivals := self.arrivals.get(label)) is None:
            return np.zeros((), np.uint16)
        return np.append(arrivals.delays, np.uint16(0))[arrivals.places]

    def canonical_at(self, end: End) -> Array:
        """The slots that have a neuron at that end, in the canonical order."""
        return self.canonical[self.ends[end][self.canonical] >= 0] if end == End.THIRD else self.canonical

    def axons(self) -> tuple[Array, Array]:
        """One slot of each axon, and the axon of each slot."""
        span = self.connectivity.projection.pre.population.size
        _, axons = distinct(self.in_slot_order(self.connectivity.delays) * span + self.ends[0])
        return one_slot_of_each(axons), axons

    def spiking(self, label: str) -> Array:
        """For each slot, the neuron whose spikes run that pathway."""
        return self.ends[SPIKING_END[event_of(label)]]

    def split(self, label: str, delays: Array) -> tuple[Axons, Array]:
        """A pathway's axons under new delays, and for each the present axon that it is part of, or -1."""
        groups = self.spiking(label)
        span = int(groups.max(initial=0)) + 1
        if arrivals := self.arrivals.get(label):
            groups = np.where(arrivals.places < 0, groups, arrivals.places + span)
        axons, origins = subdivided(groups, delays)
        return axons, np.maximum(origins - span, -1)

    def with_axons(self, connectivity: Connectivity, axons: Mapping[str, Axons]) -> Self:
        """For the same edges with other delays. They keep their slots, and so their canonical order."""
        arrivals = dict(self.arrivals)
        for label, (places, delays) in axons.items():
            assert delays is not None
            arrivals[label] = Arrivals(self.spiking(label)[one_slot_of_each(places)], delays, places)
        return replace(self, connectivity=connectivity, arrivals=arrivals)


def derived_delays(connectivity: Connectivity, label: str, clock: Clock) -> Array:
    """In steps, for a pathway whose delay the model works out from the projection's."""
    name, synapse = pathway_name(label), connectivity.projection.synapse
    assert synapse is not None
    what = f"a delay of pathway {name!r} of {connectivity.projection}"
    times = compute(synapse.derived_delays[name], {DELAY: clock.time(connectivity.delays), Supplied.DT: clock.dt})
    if (times < 0).any():
        raise InputError(f"{what} is {synapse.definition['delays'][name]}, which is negative; give a longer delay")
    return np.asarray(clock.steps(times, what, LONGEST_DELAY))


def delays_in_steps(
    connectivity: Connectivity, declared: Projection, label: str, context: BuildContext
) -> Array | None:
    """In steps; None for a pathway that was declared without any."""
    projection, name = connectivity.projection, pathway_name(label)
    what = f"a delay of pathway {name!r} of {projection}"
    if (delay := projection.pathway_delays.get(name)) is None:
        if projection.synapse and name in projection.synapse.derived_delays:
            return derived_delays(connectivity, label, context.clock)
        return connectivity.delays if event_of(label) == "on_pre" and declared.may_be_delayed else None
    if isinstance(delay, PerRealization):
        delay = np.asarray(rows_for(delay.values, context.realizations, what)[0])
    stream = Stream.PATHWAY_DELAYS.format(pathway=name)
    times = connectivity.by_edge(delay) if isinstance(delay, np.ndarray) else connectivity.drawn(delay, stream)
    return np.asarray(context.clock.steps(times, what, LONGEST_DELAY))


def third_indices(connectivity: Connectivity, context: BuildContext) -> Array:
    """For each edge, the index of its third cell within the selection, or -1."""
    projection, index = connectivity.projection, connectivity.projection.third_index
    assert projection.third is not None and index is not None
    if isinstance(index, PerRealization):
        index = np.asarray(rows_for(index.values, context.realizations, f"the {THIRD_INDEX} of {projection}")[0])
    if isinstance(index, np.ndarray):
        indices = connectivity.by_edge(index)
    else:
        indices = connectivity.drawn(index, Stream.THIRD_INDEX, connectivity.listed_weights)
        require_indices(indices, projection.third, projection)
    return np.broadcast_to(np.maximum(indices, -1).astype(I32), len(connectivity))


def _arrivals(neurons: Array, delays: Array, span: int) -> Arrivals:
    keys, axons = distinct((delays * span + neurons)[delays > 0])
    places = np.full(len(neurons), -1, I32)
    places[delays > 0] = axons
    return Arrivals((keys % span).astype(I32), (keys // span).astype(np.uint16), places)


def by_target(connectivity: Connectivity, declared: Projection, context: BuildContext) -> SynapsesByTarget:
    """Which pathways have axons goes by the `declared` projection, so it is the same in all realizations."""
    values = declared.state
    assert isinstance(values, SynapseValues)
    projection, ends = connectivity.projection, [*connectivity.ids(I32)]
    if projection.third is not None:
        ends.append(np.append(projection.third.ids, -1).astype(I32)[third_indices(connectivity, context)])
    delays = {
        label: steps
        for label in values.pathways
        if (steps := delays_in_steps(connectivity, declared, label, context)) is not None
    }
    listed = (x for _, x in sorted(values.values.items()) if isinstance(x, np.ndarray) and x.size > 1)
    ties = (connectivity.delays, connectivity.listed_weights, *delays.values(), *map(connectivity.by_edge, listed))
    canonical = connectivity.summation_order(*ties, *ends[End.THIRD :])
    places = np.arange(len(canonical))[stable_order(ends[1][canonical])]
    order = canonical[places]
    slots = SynapsesByTarget(connectivity, order, tuple(each[order] for each in ends), inverse(places), {})
    sides = {"on_pre": (slots.ends[0], projection.pre), "on_post": (slots.ends[1], projection.post)}
    arrivals = {}
    for label, steps in delays.items():
        neurons, end = sides[event_of(label)]
        arrivals[label] = _arrivals(neurons, slots.in_slot_order(steps), end.population.size)
    return SynapsesByTarget(connectivity, order, slots.ends, slots.canonical, arrivals)
