"""Delivers spikes on the host: those that a source has at the very step where a run starts."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..base.arrays import I32, Array
from ..base.state_names import SPIKE_COUNT
from ..plan import Snapshot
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


def with_spikes_sent(plan: StoredPlan, snapshot: Snapshot, sent: Mapping[int, SentSpikes]) -> Snapshot:
    """`sent` is by population. The pending input of the result is as long as the longest lag."""
    pending = {receiver: _of_length(sums, plan.longest_lag) for receiver, sums in snapshot.pending.items()}
    history, state = dict(snapshot.spike_history), list(snapshot.state)
    for source, (neurons, counts, own_rows) in sent.items():
        if SPIKE_COUNT in state[source]:
            state[source] = state[source] | {SPIKE_COUNT: state[source][SPIKE_COUNT].copy()}
            state[source][SPIKE_COUNT][slice(None) if own_rows is None else own_rows, neurons] += counts
        if source in plan.spike_history:
            shape = (len(plan.realizations), plan.spike_history[source], plan.populations[source].size)
            history[source] = np.broadcast_to(history.get(source, 0), shape).astype(I32)
            history[source][slice(None) if own_rows is None else own_rows, 0, neurons] += counts
        for fanout in (ListedFanout(x.fanout, x.fanout.synapses.listed) for x in plan.fanouts if x.source == source):
            copies = len(plan.realizations) if fanout.is_swept or own_rows is not None else 1
            rows = np.repeat(np.arange(copies), len(neurons)) if own_rows is None else own_rows
            spikes = np.tile([neurons, counts], copies if own_rows is None else 1)
            rows, targets, lags, amounts = fanout.arrivals(rows, *spikes)
            sums = np.zeros((copies, plan.longest_lag, plan.populations[fanout.receiver.population].size), np.int64)
            np.add.at(sums, (rows, lags - 1, targets), amounts)
            pending[fanout.receiver] = pending.get(fanout.receiver, 0) + sums
    return replace(snapshot, state=state, pending=pending, spike_history=history)
