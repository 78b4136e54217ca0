"""Lets a stop condition read a run's recordings from their file, while that is still being written."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...base.arrays import Array
from ...plan.chunks import Events
from ...recordings.bins import Bins
from ...recordings.catalog import Catalog
from ...recordings.recordings import R
from ...recordings.spike_store import SpikeStore
from ..destination import write_errors
from .container import AtomicFile
from .result_reader import ResultFile, StoredArray, StoredSpikes
from .result_writer import FileCollector, stored_bytes

_HELD_BYTES = 2**20


class _GrowingFile(ResultFile):
    """A file that belongs to its run, which alone closes it."""

    def require_open(self) -> None:
        self.is_closed |= not self._file
        super().require_open()

    def close(self) -> None:
        self.is_closed = True


class _FilledPart(StoredArray):
    """A dataset, as far along its axis of time as it has been written."""

    def __getitem__(self, key: Any) -> Array:
        rows, times, *columns = (*(() if key is ... else np.index_exp[key]), *[slice(None)] * 3)[:3]
        filled = slice(*times.indices(self.shape[1])) if isinstance(times, slice) else times
        return super().__getitem__((rows, filled, *columns))


class ReadableFileCollector(FileCollector):
    """Gathers the chunks of one run in a file, and gives a result of them at any time.

    Each test of the condition ends a block of spikes, and each block in the file takes time to read. So the latest
    spikes are held in memory, with their space on the disk reserved, until they make a large block.
    """

    def __init__(self, output: AtomicFile, catalog: Catalog, steps: range, opening: Array) -> None:
        self._written: list[tuple[Events, int, int]] = []
        super().__init__(output, catalog, steps, opening)

    def keep_events(self, events: Events) -> None:
        self._events.append(events)
        if stored_bytes(self._events) > _HELD_BYTES:
            self._write_held()

    def _write_held(self) -> None:
        self.merge_blocks()
        for block in self._events:
            starts = len(self._lists[0]), 0 if block.values is None else len(self._values)
            super().keep_events(block)
            empty = None if block.values is None else np.empty(0)
            self._written.append((replace(block, codes=np.empty(0), values=empty), *starts))
        self._events = []

    def reserve(self, size: float = 0) -> None:
        super().reserve(size + stored_bytes(self._events))

    def commit(self, device: str, bit_exact: bool, wall_seconds: float) -> None:
        with write_errors(self._output.path):
            self._write_held()
        super().commit(device, bit_exact, wall_seconds)

    def result(self, kind: type[R], device: str, bit_exact: bool, wall_seconds: float) -> R:
        """Returns the recordings so far. All realizations must have got equally far."""
        file, end = _GrowingFile(self._output.path, self._file), int(self.reached.max())

        def filled(dataset: Any, length: int) -> Any:
            rows, _, columns = dataset.shape
            return _FilledPart(file, dataset.name, (rows, length, columns), dataset.dtype)

        def stored(block: Events, first_code: int, first_value: int) -> Events:
            codes: Any = StoredSpikes(file, "spikes/codes", first_code, int(block.bounds[-1]))
            values: Any = None if block.values is None else StoredSpikes(file, "spikes/values", first_value, len(codes))
            return replace(block, codes=codes, values=values)

        catalog, (samples, bins) = self.catalog.until(end), self._lengths(end)
        spikes = SpikeStore(catalog, [*(stored(*written) for written in self._written), *self._events])
        traces = list(map(filled, self.traces, samples))
        counts = [Bins(first, filled(whole, length)) for (first, whole), length in zip(self.counts, bins, strict=True)]
        return kind(
            catalog, range(self.steps.start, end), device, bit_exact, wall_seconds, spikes, traces, counts, file
        )
