"""What new delays mean for plastic synapses, which look their spikes up in the sources' history when these are due.

That would move or lose the spikes in flight. So at the change these are listed for each synapse, with the step in which
they act, and the synapses look up only later ones. Injected spikes join those lists. They are `SpikeTimes` in which
"neuron" 2 k stands for the synapse in slot k, and 2 k + 1 for the same where the spike is early.
"""

from collections.abc import Iterable, Mapping

import numpy as np

from ... import plan
from ...algebra.sorting import ranks, stable_order
from ...base.arrays import I32, I64, Array
from ...base.errors import InputError
from ...base.state_names import AXON_CLOCK, SYNAPSE_CLOCK, TARGET_CLOCK, compensation_of
from ...network.edge_values import SynapseValue
from ...network.population import Cells
from ...network.projection import End, Projection
from ...network.spike_times import COUNT_BITS, SpikeList, SpikeTimes, sorted_spikes
from ...plan import Level
from ...values.per_realization import ByRow
from .plastic_state import SynapseState


def one_for_batch(projection: Projection, delays: SynapseValue | ByRow) -> SynapseValue:
    if not isinstance(delays, ByRow):
        return delays
    if (delays.values != delays.values[0]).any():
        raise InputError(
            f"the realizations of {projection} run together, so they cannot get different delays. "
            "Give connect a PerRealization as its delay, or shared=False, and they can."
        )
    return np.asarray(delays.values[0])


def require_same_reads(declared: Projection, changed: Projection) -> None:
    """Whether a synapse sees its source before the reset was settled by the declared delays."""
    cells, read = declared.pre.population, {each.name for each in declared.reads.values() if each.end == End.PRE}
    reset = {each.target for each in cells.model.reset} if isinstance(cells, Cells) else set()
    if (declared.shortest_delay == 0) != (changed.shortest_delay == 0) and (names := sorted(read & reset)):
        raise InputError(
            f"{declared} reads {names[0]}_pre, which the reset changes, so a delay of zero can neither come nor go; "
            "give these delays to connect"
        )


def recent_spikes(index: plan.SynapseIndex, history: Array, now: int) -> Iterable[SpikeList]:
    """For each realization, the spikes in the sources' history that the synapses look up."""
    for own in history[:, : now - index.in_flight.since if index.in_flight else None]:
        ago, neurons = np.nonzero(own)
        yield SpikeList(neurons, now - ago, own[ago, neurons])


def still_to_act(index: plan.SynapseIndex, sent: Iterable[SpikeList], now: int) -> SpikeTimes:
    """From each realization's spikes of the sources to the list of those that its synapses have yet to get."""
    sources = index.sources[index.axons]
    slots = np.arange(len(sources))[stable_order(sources)]
    sources = sources[slots]

    def listed(spikes: SpikeList) -> SpikeList:
        firsts, ends = (np.searchsorted(sources, spikes.neurons, side) for side in ("left", "right"))
        which = np.repeat(np.arange(len(firsts)), ends - firsts)
        synapses = slots[firsts[which] + ranks(which)]
        axons = index.axons[synapses]
        steps = spikes.stamps[which].astype(I64) - 1 + index.lags[axons]
        kept = steps >= now
        return sorted_spikes((2 * synapses + index.are_early[axons])[kept], steps[kept], spikes.counts[which[kept]])

    return SpikeTimes.by_row(map(listed, sent))


def arriving(index: plan.SynapseIndex, slots: Array, spikes: SpikeTimes, now: int) -> SpikeTimes:
    """The lists for spikes that are given by edge and step of arrival. One that arrives now can no longer be early."""

    def listed(own: SpikeList) -> SpikeList:
        synapses, steps = slots[own.neurons].astype(I64), own.stamps.astype(I64)
        are_early = index.are_early[index.axons[synapses]] & (steps > now)
        return sorted_spikes(2 * synapses + are_early, steps - are_early, own.counts)

    return SpikeTimes.by_row(map(listed, spikes.lists())) if spikes.rows else SpikeTimes(*listed(spikes.of_row(0)))


def spikes_in_flight(index: plan.SynapseIndex, lists: SpikeTimes, since: int, rows: int) -> plan.SpikesInFlight:
    """The lists as the Plan has them, for the index with the new delays."""
    owners, places, counts = lists.entries(rows)
    (synapses, are_early), steps = np.divmod(places, 2), lists.stamps.astype(I64)
    steps = steps if lists.rows else np.tile(steps, rows)
    # A spike that a later one can catch up with counts its repeats from elsewhere, to have other random numbers.
    may_meet = steps + are_early > since + index.delays[index.axons[synapses]]
    turns = 2 * steps + are_early
    order = stable_order(turns)
    columns = (turns, owners, synapses, counts, may_meet.astype(I32) << COUNT_BITS)
    return plan.SpikesInFlight(since, *(each[order] for each in columns))


def stored_at(levels: Mapping[str, Level], state: SynapseState) -> dict[str, Array]:
    """All the state, which must be up to date, once some of the variables have moved to the level of the synapse."""
    moved = {state.levels[name] for name, level in levels.items() if level != state.levels[name]}
    clocks = [clock for level, clock in ((Level.AXON, AXON_CLOCK), (Level.TARGET, TARGET_CLOCK)) if level in moved]
    moving = {*clocks, *(x for name in levels if state.levels[name] in moved for x in (name, compensation_of(name)))}
    return {
        SYNAPSE_CLOCK if name in clocks else name: (state.by_synapse if name in moving else state.stored)(name)
        for name in state.levels
    }
