"""Which realizations share a row, and how arrays and recordings get into that form and back."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...base.arrays import Array
from ...plan import PlanOutline, Recording, Snapshot
from ...plan.chunks import Chunk, Events, by_copy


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

    def unbundled(self, values: Array, held: Array | None) -> Array:
        """The absent realizations get their rows of `held`."""
        values, absent = by_copy(values, self.copies)[: self.realizations], list(self.absent)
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
        return replace(recording, neurons=self.elements(recording.neurons))

    def _own_events(self, events: Events) -> Events:
        if self.absent:
            events = events.where(self._is_present.repeat(np.diff(events.bounds)))
        bounds = events.bounds[: self.realizations + 1]
        values = None if events.values is None else events.values[: bounds[-1]]
        return replace(events, codes=events.codes[: bounds[-1]], bounds=bounds, values=values)

    def own_chunk(self, plan: PlanOutline, chunk: Chunk) -> Chunk:
        """Drops what the stand-ins have recorded, and pools the counts that the unbundled `plan` wants pooled."""
        counts = [
            (bins.sum(axis=2, keepdims=True, dtype=np.int64) if recording.pooled else bins)[: self.realizations]
            for recording, bins in zip(plan.counts, chunk.counts, strict=True)
        ]
        for bins in counts:
            bins[list(self.absent)] = 0
        traces = [samples[: self.realizations] for samples in chunk.traces]
        return Chunk(chunk.steps, list(map(self._own_events, chunk.events)), traces, counts)
