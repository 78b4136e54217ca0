"""What becomes of a realization that has failed, so that it is the same on every back end and harms no other."""

from dataclasses import replace
from itertools import chain, repeat

import numpy as np

from ..base.arrays import Array
from ..base.errors import InputError, suggestion
from ..plan import PlanOutline, Snapshot
from ..plan.chunks import Chunk

ON_FAILURE = ("stop", "continue")


def check_on_failure(on_failure: str) -> str:
    if not isinstance(on_failure, str) or on_failure not in ON_FAILURE:
        raise InputError(f"on_failure cannot be {on_failure!r}. {suggestion(on_failure, ON_FAILURE)}")
    return on_failure


def blanked(chunk: Chunk, plan: PlanOutline, failed_at: Array) -> Chunk:
    """Puts NaN in place of the samples that were never taken. `failed_at` has each row's step, or infinity."""
    traces = [samples.copy() for samples in chunk.traces]
    for recording, samples in zip(plan.traces, traces, strict=True):
        for row in np.flatnonzero(failed_at < chunk.steps.stop):
            samples[row, len(recording.due(chunk.steps.start, int(failed_at[row]))) :] = np.nan
    return replace(chunk, traces=traces)


def parked(snapshot: Snapshot, start: Snapshot, rows: Array) -> Snapshot:
    """Gives the rows in this mask their start values and no input, which `set` and checkpoints can work with.

    Hidden populations that came with new delays are not in `start`, and get zeros.
    """

    def with_rows(values: Array, others: Array | int) -> Array:
        return np.where(rows.reshape(-1, *[1] * (values.ndim - 1)), others, values).astype(values.dtype)

    return replace(
        snapshot,
        state=[
            {name: with_rows(values, first.get(name, 0)) for name, values in own.items()}
            for own, first in zip(snapshot.state, chain(start.state, repeat({})), strict=False)
        ],
        pending={receiver: with_rows(sums, 0) for receiver, sums in snapshot.pending.items()},
        spike_history={number: with_rows(spikes, 0) for number, spikes in snapshot.spike_history.items()},
    )
