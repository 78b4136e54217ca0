"""Writes recordings to a file as they come, with a checksum on each of HDF5's chunks."""

from collections.abc import Iterable, Iterator
from itertools import chain
from math import prod
from time import perf_counter
from typing import Any

import numpy as np

from ...base.arrays import Array, Type
from ...plan.chunks import Events
from ...recordings.catalog import Catalog
from ...recordings.collector import NO_SPIKES, Collector, DivisionChunk
from ...recordings.joining import joined_catalog, joined_provenance, require_adjacent
from ...recordings.recordings import Recordings
from ...recordings.spike_values import value_columns
from ..destination import require_disk, write_errors
from ..schema.catalog import catalog_attributes, failure_entries, packed_catalog
from ..schema.packing import pack
from .container import AtomicFile, write_packed

_BLOCK = np.dtype([(name, "<i8") for name in ("first_step", "end_step", "first_row", "rows")])
_SLAB_BYTES = 2**25
_CHUNK_BYTES = 2**16
# A write usually ends within some of HDF5's chunks, which the next one writes again. They add up to at most this.
_REWRITTEN_BYTES = 2**20
_INDEX_BYTES = 32  # for each chunk: its address, size and checksum
_FAILURE_BYTES = 128  # for each failed realization, beside its message
_SPARE_BYTES = 2**16  # for the lists' last chunks, HDF5's headers, and the attributes
# When a run is told to stop, its next chunk is under way. So there should be space for two: a few tenths of a second of
# work, which is from 2 + 4 to 8 + 64 times the last one while they still grow.
_SECONDS_AHEAD, _FEWEST_AHEAD, _MOST_AHEAD = 0.4, 6, 72


def _even_part(length: int, most: int) -> int:
    """Returns the size, up to `most`, of the equal parts that cover this length with the least left unused."""
    return -(-length // -(-length // max(most, 1)))


def _chunk_shape(shape: tuple[int, ...], itemsize: int, rewritten: int) -> tuple[int, int, int]:
    """Chooses the shape of HDF5's chunks. They span few rows, since realizations are read one by one."""
    rows, length, columns = shape
    samples = _even_part(length, min(rewritten // rows, _CHUNK_BYTES) // (columns * itemsize))
    return _even_part(rows, _CHUNK_BYTES // (samples * columns * itemsize)), samples, _even_part(columns, _CHUNK_BYTES)


def stored_bytes(events: Iterable[Events]) -> int:
    """Returns the space that blocks of spikes take in a file."""
    return sum(block.nbytes + block.bounds.nbytes + _BLOCK.itemsize for block in events)


class FileCollector(Collector):
    """Gathers the chunks of one run in a file."""

    def __init__(self, output: AtomicFile, catalog: Catalog, steps: range, opening: Array) -> None:
        self._output, self._file = output, output.file
        self._spare, self._last_time = _SPARE_BYTES + 20 * len(catalog.realizations), perf_counter()
        with write_errors(output.path):
            write_packed(self._file.create_group("catalog"), packed_catalog(catalog))
            self._file.create_dataset("realizations", data=catalog.realizations, fletcher32=True)
            self._lists = [
                self._file.create_dataset(
                    f"spikes/{name}", (0,), type, maxshape=(None,), chunks=(length,), fletcher32=True
                )
                for name, type, length in (("codes", "<u4", 2**12), ("bounds", "<i8", 2**8), ("blocks", _BLOCK, 2**5))
            ]
            if width := value_columns(catalog):
                layout: dict[str, Any] = {"chunks": (2**10, width), "maxshape": (None, width), "fletcher32": True}
                self._values = self._file.create_dataset("spikes/values", (0, width), catalog.precision, **layout)
                layout = {"chunks": (2**8,), "maxshape": (None,), "fletcher32": True}
                self._lists.append(self._file.create_dataset("spikes/has_values", (0,), "u1", **layout))
                self._spare += 2**13 * width
            self._file["spikes"].attrs["neurons"] = max(catalog.first_ids[-1], 1)
            super().__init__(catalog, steps, opening)
        #: For each realization, the step from which it is recorded here.
        self.began = self.reached.copy()
        self._datasets: list[Any] = [*self.traces, *(bins.values for bins in self.counts)]

    def _require_space(self, size: int) -> None:
        require_disk(self._output.path, size)

    def _allocate(self, kind: str, number: int, shape: tuple[int, ...], type: Type) -> Any:
        layout: dict[str, Any] = {"maxshape": (None,) * 3}  # An empty one too is cut short if the run stops.
        if prod(shape):
            share = _REWRITTEN_BYTES // (len(self.catalog.traces) + len(self.catalog.counts))
            chunks = _chunk_shape(shape, type.itemsize, share)
            layout = {"chunks": chunks, "fletcher32": True}
            self._spare += _INDEX_BYTES * prod(-(-whole // part) for whole, part in zip(shape, chunks, strict=True))
        dataset = self._file.create_dataset(f"{kind}/{number}", shape, type, **layout)
        if kind == "traces":
            dataset.attrs["unit"] = str(self.catalog.expressions[number][1].dimension)
        return dataset

    def begin_late(self, began: Array) -> None:
        """Starts each row at a step of its own. What it recorded before, opening spikes included, went elsewhere."""
        self.began[:] = self.reached[:] = began

    def keep_events(self, events: Events) -> None:
        block = np.array([(events.first_step, events.end_step, events.first_row, len(events.bounds) - 1)], _BLOCK)
        entries = (events.codes[:], events.bounds, block, np.array([events.values is not None], "u1"))
        values = [] if events.values is None else [(self._values, events.values[:])]
        for dataset, more in (*zip(self._lists, entries, strict=False), *values):
            length = len(dataset)
            dataset.resize(length + len(more), axis=0)
            dataset[length:] = more

    def reserve(self, size: float = 0) -> None:
        """Reserves so many bytes, and enough to finish the file, or raises `DiskFull` and changes nothing."""
        size += sum(_FAILURE_BYTES + len(ascii(failure.message)) * 2 for failure in self.catalog.failures)
        self._output.reserve(int(1.01 * size) + self._spare)

    def reserve_for(self, recorded: DivisionChunk) -> None:
        """Reserves the space that writing this chunk can take."""
        chunk = recorded.chunk
        size = stored_bytes(chunk.events)
        for dataset, part in zip(self._datasets, [*chunk.traces, *chunk.counts], strict=True):
            if part.size:  # Wherever it starts, it touches no more than this of whole chunks.
                sides = zip(part.shape, dataset.chunks, dataset.shape, strict=True)
                touched = (min((own - 2) // side + 2, -(-whole // side)) * side for own, side, whole in sides)
                size += dataset.dtype.itemsize * prod(touched)
        self.reserve(size)

    def reserve_ahead(self, last: DivisionChunk) -> None:
        """Reserves space for what may come before the run can stop, so that the file ends where the run does."""
        chunk, seconds = last.chunk, perf_counter() - self._last_time
        size = sum(block.nbytes for block in chunk.events) + sum(trace.nbytes for trace in chunk.traces)
        size += sum(8 * counts[:, 1:].size for counts in chunk.counts)
        to_come = (self.steps.stop - self.reached).sum(dtype=float) / (len(last.rows) * len(chunk.steps))
        self._last_time += seconds
        self.reserve(size * min(max(_SECONDS_AHEAD / seconds, _FEWEST_AHEAD), _MOST_AHEAD, to_come))

    def add(self, recorded: DivisionChunk) -> None:
        with write_errors(self._output.path):
            super().add(recorded)
        self._output.check()

    def commit(self, device: str, bit_exact: bool, wall_seconds: float) -> None:
        end = int(self.reached.max())
        with write_errors(self._output.path):
            if end < self.steps.stop:
                for dataset, length in zip(self._datasets, chain(*self._lengths(end)), strict=True):
                    if length < dataset.shape[1]:
                        dataset.resize(length, axis=1)
            for name, steps in (("began", self.began), ("reached", self.reached)):
                self._file.create_dataset(name, data=steps, fletcher32=True)
            self._file.attrs.update(catalog_attributes(self.catalog), first_step=self.steps.start, end_step=end)
            if failures := self.catalog.until(end).failures:
                write_packed(self._file.create_group("failures"), pack({"failures": failure_entries(failures)}))
            self._file.attrs.update(
                failures=len(failures), device=device, bit_exact=bit_exact, wall_seconds=wall_seconds
            )
            for number, bins in enumerate(self.counts):
                self._file[f"counts/{number}"].attrs["first_bin"] = bins.first
        self._output.commit()

    def copy(self, result: Recordings) -> None:
        """Appends a result in slabs, since it may itself be a file that is larger than memory."""
        for events in result._stored_spikes.events:
            self.keep_events(events)
            self._output.check()
        for recording, whole, part in zip(self.catalog.traces, self.traces, result._traces, strict=True):
            for span, slab in self._slabs(part, len(recording.due(self.steps.start, result.steps.start))):
                whole[:, span] = slab
        for (first, whole), bins in zip(self.counts, result._counts, strict=True):
            for span, slab in self._slabs(bins.values, bins.first - first):
                whole[:, span] += slab
        self.reached[:] = result.steps.stop

    def _slabs(self, values: Any, offset: int) -> Iterable[tuple[slice, Array]]:
        rows, length, columns = values.shape
        at_once = max(_SLAB_BYTES // max(8 * rows * columns, 1), 1)
        for first in range(0, length, at_once):
            end = min(first + at_once, length)
            yield slice(offset + first, offset + end), values[:, first:end]
            self._output.check()


def save_results(segments: Iterator[Recordings], end: int, path: Any, overwrite: bool) -> None:
    """Writes consecutive results, which end at step `end`, as one file. They are opened one at a time."""
    last = next(segments)
    with AtomicFile(path, "result", overwrite=overwrite) as output, write_errors(path):
        collector, origins = _Copier(output, last, range(last.steps.start, end)), [last.provenance]
        collector.copy(last)
        for segment in segments:
            require_adjacent(last, segment)
            collector.catalog, last = joined_catalog(collector.catalog, segment.catalog), segment
            collector.copy(segment)
            origins.append(segment.provenance)
        collector.commit(*joined_provenance(origins))


class _Copier(FileCollector):
    """Fills a file from finished results instead of from a run."""

    def __init__(self, output: AtomicFile, first: Recordings, steps: range) -> None:
        self._first = first
        super().__init__(output, first.catalog, steps, NO_SPIKES)

    def _bin_spans(self) -> list[range]:
        held = [bins.span for bins in self._first._counts]
        if self._first.steps == self.steps:
            return held
        return [
            range(x.start, max(own.stop, x.stop)) if x else own
            for x, own in zip(held, super()._bin_spans(), strict=True)
        ]
