"""Which realizations share a row, and how arrays and recordings get into that form and back."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...algebra.sorting import stable_order
from ...base.arrays import Array
from ...plan import PlanOutline, Recording, Snapshot
from ...plan.chunks import Chunk, Events, pairwise_mean


@dataclass(frozen=True)
class Fold:
    """Each folded row holds `copies` realizations. Element i of copy c lies at `i * copies + c`.

    So a vector has the same neuron of neighbouring realizations, and takes the same branches and edges in all lanes.
    The last realization is repeated to fill the last row.
    """

    realizations: int
    #: A power of two, and a multiple of `ADJACENT`.
    copies: int

    @property
    def rows(self) -> int:
        return -(-self.realizations // self.copies)

    @cached_property
    def members(self) -> Array:
        """The unfolded rows, indexed [folded row, copy]."""
        return np.minimum(np.arange(self.rows * self.copies), self.realizations - 1).reshape(self.rows, self.copies)

    def elements(self, unfolded: Array) -> Array:
        """The indices of all copies of some elements."""
        return (unfolded.astype(np.int64)[:, None] * self.copies + np.arange(self.copies)).reshape(-1)

    def folded(self, values: Array) -> Array:
        """From an array indexed [realization, ..., element]. One row that serves all realizations stays one."""
        if len(values) == 1:
            return values.repeat(self.copies, axis=-1)
        copies_last = np.ascontiguousarray(np.moveaxis(values[self.members], 1, -1))
        return copies_last.reshape(self.rows, *values.shape[1:-1], values.shape[-1] * self.copies)

    def _by_copy(self, values: Array) -> Array:
        """A view, indexed [folded row, copy, ..., element]."""
        return np.moveaxis(values.reshape(*values.shape[:-1], values.shape[-1] // self.copies, self.copies), -1, 1)

    def _by_realization(self, by_copy: Array) -> Array:
        return by_copy.reshape(self.rows * self.copies, *by_copy.shape[2:])[: self.realizations]

    def unfolded(self, values: Array) -> Array:
        return self._by_realization(self._by_copy(values))

    def folded_snapshot(self, plan: PlanOutline, snapshot: Snapshot) -> Snapshot:
        state = [
            {name: self.folded(np.broadcast_to(x, (len(x), population.size))) for name, x in own.items()}
            for population, own in zip(plan.populations, snapshot.state, strict=True)
        ]
        return Snapshot(snapshot.step, state, {key: self.folded(sums) for key, sums in snapshot.pending.items()})

    def folded_recording(self, recording: Recording) -> Recording:
        """Pooling would mix the copies, so it is left to `unfolded_chunk`."""
        return replace(recording, neurons=self.elements(recording.neurons), pooled=False)

    def _unfolded_events(self, events: Events) -> Events:
        """A folded code is the unfolded one times `copies`, plus the copy."""
        firsts = np.arange(self.rows, dtype=np.uint32) * self.copies
        rows = firsts.repeat(np.diff(events.bounds)) + (events.codes & self.copies - 1)
        bounds = np.zeros(self.realizations + 1, np.int64)
        np.bincount(rows, minlength=self.realizations)[: self.realizations].cumsum(out=bounds[1:])
        return Events(events.first_step, events.codes[stable_order(rows)][: bounds[-1]] // self.copies, bounds)

    def unfolded_chunk(self, plan: PlanOutline, chunk: Chunk) -> Chunk:
        """`plan` is the unfolded one."""
        traces = [
            self._by_realization(pairwise_mean(samples) if trace.pooled else samples)
            for trace, samples in zip(plan.traces, map(self._by_copy, chunk.traces), strict=True)
        ]
        counts = [
            self._by_realization(bins.sum(axis=-1, keepdims=True, dtype=np.int64) if count.pooled else bins)
            for count, bins in zip(plan.counts, map(self._by_copy, chunk.counts), strict=True)
        ]
        return Chunk(chunk.steps, list(map(self._unfolded_events, chunk.events)), traces, counts)
