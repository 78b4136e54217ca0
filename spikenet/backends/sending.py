"""Delivers spikes on the host: those that a source has at the very step where a run starts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..base.arrays import I32, Array
from ..base.state_names import SPIKE_COUNT
from ..plan import Receiver, Snapshot
from .fanouts import ListedFanout
from .storage import StoredPlan


class SentSpikes(NamedTuple):
    """Neurons of one population, each with its number of spikes."""

    neurons: Array
    counts: Array
    #: The row of each, or None if they are the same in all realizations.
    rows: Array | None = None


def _of_length(sums: Array, steps: int) -> Array:
    return sums[:, :steps] if sums.shape[1] >= steps else np.pad(sums, [(0, 0), (0, steps - sums.shape[1]), (0, 0)])


def with_counts(counted: Array, spikes: SentSpikes) -> Array:
    """Counts of spikes, indexed [realization, neuron], with these added."""
    counted = counted.copy()
    counted[slice(None) if spikes.rows is None else spikes.rows, spikes.neurons] += spikes.counts
    return counted


def history_with(plan: StoredPlan, history: Mapping[int, Array], sent: Mapping[int, SentSpikes]) -> dict[int, Array]:
    """The `spike_history` of a Snapshot, with these spikes in its last step."""
    history = dict(history)
    for source in sent.keys() & plan.spike_history.keys():
        shape = (len(plan.realizations), plan.spike_history[source], plan.populations[source].size)
        history[source] = np.broadcast_to(history.get(source, 0), shape).astype(I32)
        history[source][:, 0] = with_counts(history[source][:, 0], sent[source])
    return history


class Arrivals(NamedTuple):
    """What some spikes add to a receiver."""

    receiver: Receiver
    #: If this is 1, all realizations get what row 0 does.
    copies: int
    rows: Array
    targets: Array
    #: Counted from the step that comes next. For these and the amounts, one value can stand for all.
    steps: Array
    amounts: Array


def arrivals_of(plan: StoredPlan, sent: Mapping[int, SentSpikes]) -> Iterator[Arrivals]:
    for stored in (x for x in plan.fanouts if x.source in sent):
        neurons, counts, own_rows = sent[stored.source]
        fanout = (
            stored if isinstance(stored, ListedFanout) else ListedFanout(stored.fanout, stored.fanout.synapses.listed)
        )
        copies = len(plan.realizations) if fanout.is_swept or own_rows is not None else 1
        rows = np.arange(copies).repeat(len(neurons)) if own_rows is None else own_rows
        if own_rows is None and copies > 1:
            neurons, counts = np.tile([neurons, counts], copies)
        rows, targets, lags, amounts = fanout.arrivals(rows, neurons, counts)
        yield Arrivals(fanout.receiver, copies, rows, targets, lags - 1, amounts)


def with_arrivals(
    plan: StoredPlan, pending: Mapping[Receiver, Array], added: Iterable[Arrivals], lag: int
) -> dict[Receiver, Array]:
    """The pending input of a Snapshot, for so many steps, with these amounts."""
    pending = {receiver: _of_length(sums, lag) for receiver, sums in pending.items()}
    sums: dict[tuple[Receiver, int], Array] = {}
    for receiver, copies, rows, targets, steps, amounts in added:
        if (receiver, copies) not in sums:
            sums[receiver, copies] = np.zeros((copies, lag, plan.populations[receiver.population].size), np.int64)
        np.add.at(sums[receiver, copies], (rows, steps, targets), amounts)
    for (receiver, _), own in sums.items():
        pending[receiver] = pending.get(receiver, 0) + own
    return pending


def largest_additions(added: Iterable[Arrivals]) -> dict[Receiver, float]:
    """For each receiver, a bound on what any one of its sums gains or loses."""
    groups, largest = defaultdict[tuple[Receiver, int], list[Arrivals]](list), defaultdict[Receiver, float](float)
    for each in added:
        groups[each.receiver, each.copies].append(each)
    for (receiver, _), own in groups.items():
        columns = zip(*((x.rows, x.steps, x.targets, x.amounts) for x in own), strict=True)
        *where, amounts = map(np.concatenate, columns)
        places = np.ravel_multi_index(where, [int(each.max()) + 1 for each in where])
        if places.max() > 16 * len(places):
            places = np.unique(places, return_inverse=True)[1]
        largest[receiver] += np.bincount(places, abs(amounts)).max()
    return largest


def with_spikes_sent(plan: StoredPlan, snapshot: Snapshot, sent: Mapping[int, SentSpikes]) -> Snapshot:
    """`sent` is by population. The pending input of the result is as long as the longest lag."""
    pending = with_arrivals(plan, snapshot.pending, arrivals_of(plan, sent), plan.longest_lag)
    state = list(snapshot.state)
    for source, spikes in sent.items():
        if SPIKE_COUNT in state[source]:
            state[source] = state[source] | {SPIKE_COUNT: with_counts(state[source][SPIKE_COUNT], spikes)}
    return replace(
        snapshot, state=state, pending=pending, spike_history=history_with(plan, snapshot.spike_history, sent)
    )
