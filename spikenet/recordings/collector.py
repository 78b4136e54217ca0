"""Gathers a run's chunks, from any of its realizations and in any order, into a result."""

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import I64, Array, Type
from ..base.memory import require_memory
from ..plan.chunks import Chunk, Events, count_spikes, merged
from .bins import Bins
from .catalog import Catalog
from .recordings import R
from .spike_store import SpikeStore

#: No opening spikes. Each one is a row and a neuron of the network, and they are sorted by row.
NO_SPIKES = np.empty((0, 2), np.int64)
_NO_BINS = Bins(0, np.zeros((1, 0, 1), I64))
_ADVICE = "Stream it to a file with run(..., to=path), or record less."
_SPIKE_BYTES_UNCHECKED = 2**28
_UNMERGED_BLOCKS = 8


@dataclass(frozen=True)
class DivisionChunk:
    """A chunk of recordings, with the realizations of the simulation that it is from."""

    #: The realizations that the chunk is from, by their places in the simulation.
    rows: range
    chunk: Chunk


class UnfinishedRun(NamedTuple):
    """What a stopped run recorded and could not hand over, for the next run to take up."""

    start: int
    opening: Array
    chunks: list[DivisionChunk]
    devices: dict[str, bool]


def known_bytes(catalog: Catalog, steps: range) -> int:
    """Returns the size of a run's traces and counts. That of its spikes cannot be known beforehand."""
    samples = sum(len(trace.due(steps.start, steps.stop)) * trace.columns for trace in catalog.traces)
    bins = sum(len(count.bins(steps.start, steps.stop)) * count.columns for count in catalog.counts)
    return len(catalog.realizations) * (samples * np.dtype(catalog.precision).itemsize + bins * I64.itemsize)


class Collector:
    """Gathers the chunks of one run in memory.

    `opening` has the row and neuron of each spike that is stamped with the run's start. They count to the step before.
    """

    def __init__(self, catalog: Catalog, steps: range, opening: Array) -> None:
        self.catalog, self.steps, self._events, self._spike_bytes = catalog, steps, list[Events](), 0
        rows, real = len(catalog.realizations), np.dtype(catalog.precision)
        #: For each realization, the step up to which it was recorded.
        self.reached = np.empty(rows, I64)
        self.reached.fill(steps.start)
        traces = [(rows, len(trace.due(steps.start, steps.stop)), trace.columns) for trace in catalog.traces]
        self._opening, self._earlier = opening, self._earlier_bins(opening)
        spans = self._bin_spans()
        counts = [(rows, len(span), count.columns) for count, span in zip(catalog.counts, spans, strict=True)]
        self._require_space(known_bytes(catalog, steps))
        self.traces = [self._allocate("traces", k, shape, real) for k, shape in enumerate(traces)]
        self.counts = [Bins(spans[k].start, self._allocate("counts", k, x, I64)) for k, x in enumerate(counts)]
        for (_, whole), (_, values) in zip(self.counts, self._earlier, strict=True):
            if values.size:
                whole[:, :1] = values
        if len(opening):
            codes, bounds = opening[:, 1].astype(np.uint32), opening[:, 0].searchsorted(np.arange(rows + 1))
            self.keep_events(Events(steps.start - 1, codes, bounds, 0, steps.start))

    @property
    def is_level(self) -> bool:
        """Whether all realizations were recorded up to the same step."""
        return self.reached[1:].tobytes() == self.reached[:-1].tobytes()

    def _earlier_bins(self, opening: Array) -> list[Bins]:
        """Counts the opening spikes: each recording gets the one bin that they fall in, or no bin."""
        catalog, step = self.catalog, max(self.steps.start - 1, 0)
        if not len(opening) or not catalog.counts:
            return [_NO_BINS] * len(catalog.counts)
        rows, spikes = len(catalog.realizations), (opening[:, 0], np.full(len(opening), step), opening[:, 1])
        counted = [
            count_spikes(catalog.first_ids, rows, count, range(step, step + 1), *spikes) for count in catalog.counts
        ]
        return [
            Bins(count.bins(step, step + 1).start, values if values.any() else values[:, :0])
            for count, values in zip(catalog.counts, counted, strict=True)
        ]

    def _bin_spans(self) -> list[range]:
        own = (count.bins(self.steps.start, self.steps.stop) for count in self.catalog.counts)
        return [
            range(x.first, max(span.stop, x.first + 1)) if x.span else span
            for span, x in zip(own, self._earlier, strict=True)
        ]

    def _require_space(self, size: int) -> None:
        require_memory(size, "this run's recording", _ADVICE)

    def _allocate(self, kind: str, number: int, shape: tuple[int, ...], type: Type) -> Any:
        return np.zeros(shape, type)

    def keep_events(self, events: Events) -> None:
        self._events.append(events)
        self._spike_bytes += events.nbytes

    def merge_blocks(self) -> None:
        """For a result that is read again and again while it grows, since each block of spikes takes time to read."""
        neurons, alike = max(int(self.catalog.first_ids[-1]), 1), defaultdict[Any, list[Events]](list)
        for block in self._events:
            # The steps of one era fit the codes. The opening spikes lie before the first, and so stay apart.
            first, last = ((x - self.steps.start) // (2**32 // neurons) for x in (block.first_step, block.end_step - 1))
            alike[(first, block.first_row, len(block.bounds), block.values is None) if first == last else block] += [
                block
            ]
        self._events = [
            block
            for own in alike.values()
            for block in ([merged(own, neurons)] if len(own) > _UNMERGED_BLOCKS else own)
        ]

    def add(self, recorded: DivisionChunk) -> None:
        chunk, rows = recorded.chunk, slice(recorded.rows.start, recorded.rows.stop)
        for events in chunk.events:
            if len(events.codes):
                first_row, end = rows.start + events.first_row, min(events.end_step, chunk.steps.stop)
                self.keep_events(Events(events.first_step, events.codes, events.bounds, first_row, end, events.values))
        for recording, whole, part in zip(self.catalog.traces, self.traces, chunk.traces, strict=True):
            if part.size:
                done = len(recording.due(self.steps.start, chunk.steps.start))
                whole[rows, done : done + part.shape[1]] = part
        for recording, (first, whole), part in zip(self.catalog.counts, self.counts, chunk.counts, strict=True):
            if part.size:
                bins = recording.bins(chunk.steps.start, chunk.steps.stop)
                whole[rows, bins.start - first : bins.stop - first] += part
        self.reached[rows] = chunk.steps.stop
        if self._spike_bytes > _SPIKE_BYTES_UNCHECKED:
            self._spike_bytes = 0
            require_memory(4 * _SPIKE_BYTES_UNCHECKED, "going on with this run's spikes", _ADVICE)

    def _lengths(self, end: int) -> tuple[list[int], list[int]]:
        """Returns how many samples each trace has up to that step, and how many bins each count has."""
        start = self.steps.start
        bins = [
            max(count.bins(start, end).stop - held.first, len(opened.span) * (end > start))
            for count, held, opened in zip(self.catalog.counts, self.counts, self._earlier, strict=True)
        ]
        return [len(trace.due(start, end)) for trace in self.catalog.traces], bins

    def _cut(self, rows: slice, end: int) -> tuple[list[Array], list[Bins]]:
        samples, bins = self._lengths(end)
        return (
            [whole[rows, :length] for whole, length in zip(self.traces, samples, strict=True)],
            [Bins(first, whole[rows, :length]) for (first, whole), length in zip(self.counts, bins, strict=True)],
        )

    def result(self, kind: type[R], device: str, bit_exact: bool, wall_seconds: float) -> R:
        """Returns the recordings of the realizations that got furthest."""
        is_level = self.is_level
        catalog = self.catalog.until(end := self.reached.item(0) if is_level else int(self.reached.max()))
        spikes = SpikeStore(catalog, self._events if end > self.steps.start else [])  # Else the opening is to come.
        steps = range(self.steps.start, end)
        result = kind(catalog, steps, device, bit_exact, wall_seconds, spikes, *self._cut(slice(None), end))
        return result if is_level else result.select(catalog.realizations[self.reached == end])

    def unfinished(self, devices: dict[str, bool]) -> UnfinishedRun:
        """Turns what was gathered back into chunks, for the run that will go on from here."""
        chunks, start = [], self.steps.start
        for first, end in pairwise([0, *(np.flatnonzero(np.diff(self.reached)) + 1).tolist(), len(self.reached)]):
            steps = range(start, int(self.reached[first]))
            traces, binned = self._cut(slice(first, end), steps.stop)
            counts = []
            for recording, bins, earlier in zip(self.catalog.counts, binned, self._earlier, strict=True):
                own, values = recording.bins(start, steps.stop), bins.values.copy()
                if earlier.span and steps:
                    values[:, :1] -= earlier.values[first:end]
                counts.append(values[:, own.start - bins.first :][:, : len(own)])
            mine = [block for block in self._events if first <= block.first_row < end and block.first_step >= start]
            events = [replace(block, first_row=block.first_row - first) for block in mine]
            chunks += [DivisionChunk(range(first, end), Chunk(steps, events, traces, counts))] * bool(steps)
        return UnfinishedRun(start, self._opening, chunks, devices)
