"""Which realizations share a row, and how arrays and recordings get into that form and back."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...algebra.sorting import stable_order
from ...base.arrays import Array
from ...plan import PlanOutline, Recording, Snapshot
from ...plan.chunks import Chunk, Events, pairwise_mean


@dataclass(frozen=True)
class Bundles:
    """A bundle is `copies` realizations that share a row of the device. Element i of copy c lies at `i * copies + c`.

    So a vector has the same neuron of neighbouring realizations, and takes the same branches and edges in all lanes.
    A stand-in fills the spare places of the last row.
    """

    realizations: int
    #: A power of two, and a multiple of `ADJACENT`.
    copies: int
    #: The rows that have failed. The first that has not stands in for each, and what it records there is dropped.
    absent: tuple[int, ...] = ()

    @cached_property
    def _is_present(self) -> Array:
        """For each place in the bundles, whether it holds its own realization."""
        is_present = np.arange(self.rows * self.copies) < self.realizations
        is_present[list(self.absent)] = False
        return is_present

    @property
    def rows(self) -> int:
        return -(-self.realizations // self.copies)

    @cached_property
    def members(self) -> Array:
        """The unbundled rows, indexed [bundled row, copy]."""
        places = np.arange(self.rows * self.copies)
        return np.where(self._is_present, places, self._is_present.argmax()).reshape(self.rows, self.copies)

    def elements(self, unbundled: Array) -> Array:
        """The indices of all copies of some elements."""
        return (unbundled.astype(np.int64)[:, None] * self.copies + np.arange(self.copies)).reshape(-1)

    def bundled(self, values: Array) -> Array:
        """From an array indexed [realization, ..., element]. One row that serves all realizations stays one."""
        if len(values) == 1:
            return values.repeat(self.copies, axis=-1)
        copies_last = np.ascontiguousarray(np.moveaxis(values[self.members], 1, -1))
        return copies_last.reshape(self.rows, *values.shape[1:-1], values.shape[-1] * self.copies)

    def _by_copy(self, values: Array) -> Array:
        """A view, indexed [bundled row, copy, ..., element]."""
        return np.moveaxis(values.reshape(*values.shape[:-1], values.shape[-1] // self.copies, self.copies), -1, 1)

    def _by_realization(self, by_copy: Array) -> Array:
        return by_copy.reshape(self.rows * self.copies, *by_copy.shape[2:])[: self.realizations]

    def unbundled(self, values: Array, held: Array | None) -> Array:
        """The absent realizations get their rows of `held`."""
        values, absent = self._by_realization(self._by_copy(values)), list(self.absent)
        if held is not None:
            values[absent] = held[absent]
        return values

    def bundled_snapshot(self, plan: PlanOutline, snapshot: Snapshot) -> Snapshot:
        state = [
            {name: self.bundled(np.broadcast_to(x, (len(x), population.size))) for name, x in own.items()}
            for population, own in zip(plan.populations, snapshot.state, strict=True)
        ]
        return Snapshot(snapshot.step, state, {key: self.bundled(sums) for key, sums in snapshot.pending.items()})

    def bundled_recording(self, recording: Recording) -> Recording:
        """Pooling would mix the copies, so it is left to `unbundled_chunk`."""
        return replace(recording, neurons=self.elements(recording.neurons), pooled=False)

    def _unbundled_events(self, events: Events) -> Events:
        """A bundled code is the unbundled one times `copies`, plus the copy."""
        firsts = np.arange(self.rows, dtype=np.uint32) * self.copies
        rows = firsts.repeat(np.diff(events.bounds)) + (events.codes & self.copies - 1)
        kept = self._is_present[rows]
        codes, rows = events.codes[kept], rows[kept]
        bounds = np.zeros(self.realizations + 1, np.int64)
        np.bincount(rows, minlength=self.realizations).cumsum(out=bounds[1:])
        return Events(events.first_step, codes[stable_order(rows)] // self.copies, bounds)

    def unbundled_chunk(self, plan: PlanOutline, chunk: Chunk) -> Chunk:
        """`plan` is the unbundled one."""
        traces = [
            self._by_realization(pairwise_mean(samples) if trace.pooled else samples)
            for trace, samples in zip(plan.traces, map(self._by_copy, chunk.traces), strict=True)
        ]
        counts = [
            self._by_realization(bins.sum(axis=-1, keepdims=True, dtype=np.int64) if count.pooled else bins)
            for count, bins in zip(plan.counts, map(self._by_copy, chunk.counts), strict=True)
        ]
        for bins in counts:
            bins[list(self.absent)] = 0
        return Chunk(chunk.steps, list(map(self._unbundled_events, chunk.events)), traces, counts)
