"""Writes recordings to a file piece by piece, and opens them without reading them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from ..algebra.expr import Array, Type
from ..backends.engine import Events
from ..results.bins import Bins
from ..results.catalog import Catalog
from ..results.collector import Collector, Piece
from ..results.joining import joined_provenance
from ..results.result import Result
from ..results.spike_store import SpikeStore
from .container import Draft, read_packed, reading, write_errors, write_packed
from .packing import pack, unpack

_BLOCK = np.dtype([(name, "<i8") for name in ("first_step", "end_step", "first_row", "rows")])
_SLAB_BYTES = 2**25


class FileCollector(Collector):
    def __init__(self, draft: Draft, catalog: Catalog, steps: range, opening: Array) -> None:
        self._draft, self._file = draft, draft.file
        with write_errors(draft.path):
            write_packed(self._file.create_group("catalog"), pack(catalog))
            self._file.attrs.update(seed=str(catalog.seed), dt_ms=catalog.clock.dt, precision=catalog.precision)
            self._file["realizations"] = catalog.realizations
            self._lists = [
                self._file.create_dataset(f"spikes/{name}", (0,), type, maxshape=(None,), chunks=(length,))
                for name, type, length in (("codes", "<u4", 2**12), ("bounds", "<i8", 2**8), ("blocks", _BLOCK, 2**5))
            ]
            self._file["spikes"].attrs["neurons"] = max(catalog.first_ids[-1], 1)
            super().__init__(catalog, steps, opening)
        #: For each realization, the step from which it is recorded here.
        self.began = self.reached.copy()

    def _require_room(self, size: int) -> None:
        """A full disk shows itself in the writing."""

    def _allocate(self, kind: str, number: int, shape: tuple[int, ...], type: Type) -> Any:
        dataset = self._file.create_dataset(f"{kind}/{number}", shape, type)
        if kind == "traces":
            dataset.attrs["unit"] = str(self.catalog.expressions[number][1].dimension)
        return dataset

    def begin_late(self, rows: slice, step: int) -> None:
        """What these recorded before that step, opening spikes included, went elsewhere."""
        self.began[rows] = self.reached[rows] = step
        for bins in self.counts:
            if bins.values.size:
                bins.values[rows, :1] = 0

    def keep_events(self, events: Events) -> None:
        block = np.array([(events.first_step, events.end_step, events.first_row, len(events.bounds) - 1)], _BLOCK)
        for dataset, more in zip(self._lists, (events.codes[:], events.bounds, block), strict=True):
            length = len(dataset)
            dataset.resize((length + len(more),))
            dataset[length:] = more

    def add(self, piece: Piece) -> None:
        with write_errors(self._draft.path):
            super().add(piece)
        self._draft.check()

    def commit(self, device: str, bit_exact: bool, wall_seconds: float) -> None:
        with write_errors(self._draft.path):
            self._file["began"], self._file["reached"] = self.began, self.reached
            self._file.attrs.update(
                first_step=self.steps.start, end_step=self.steps.stop, device=device, bit_exact=bit_exact
            )
            self._file.attrs["wall_seconds"] = wall_seconds
            for number, bins in enumerate(self.counts):
                self._file[f"counts/{number}"].attrs["first_bin"] = bins.first
        self._draft.commit()

    def copy(self, result: Result) -> None:
        """In slabs, since the result may itself be a file that is larger than memory."""
        for events in result.spike_store.events:
            self.keep_events(events)
            self._draft.check()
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
            self._draft.check()


def save_results(stretches: Iterator[Result], end: int, path: Any, overwrite: bool) -> None:
    """Stretches that follow one another up to step `end`, as one file. They are opened one at a time."""
    first, origins = next(stretches), []
    with Draft(path, "result", overwrite=overwrite) as draft, write_errors(path):
        collector = _Copier(draft, first, range(first.steps.start, end))
        for each in chain([first], stretches):
            collector.copy(each)
            origins.append(each.provenance)
        collector.commit(*joined_provenance(origins))


class _Copier(FileCollector):
    def __init__(self, draft: Draft, first: Result, steps: range) -> None:
        self._first = first
        super().__init__(draft, first.catalog, steps, np.empty(0, np.int64))

    def _bin_spans(self) -> list[range]:
        held = [each.span for each in self._first._counts]
        if self._first.steps == self.steps:
            return held
        return [
            range(x.start, max(own.stop, x.stop)) if x else own
            for x, own in zip(held, super()._bin_spans(), strict=True)
        ]


@dataclass(frozen=True)
class _Span:
    """A part of a dataset, read only when it is sliced."""

    dataset: Any
    start: int
    length: int

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, key: slice) -> Array:
        first, end, _ = key.indices(self.length)
        return self.dataset[self.start + first : self.start + end]


def load_result(path: Any, realizations: Any, start: Any, stop: Any) -> Result:
    with reading(path, "result") as file:
        catalog, attributes = unpack(read_packed(file["catalog"])), file.attrs
        began, reached, bounds = (file[name][...] for name in ("began", "reached", "spikes/bounds"))
        events, used, codes = [], 0, file["spikes/codes"]
        for first_step, end_step, first_row, rows in file["spikes/blocks"][...].tolist():
            own, bounds = bounds[: rows + 1], bounds[rows + 1 :]
            span: Any = _Span(codes, used, int(own[-1]))
            events.append(Events(first_step, span, own, first_row, end_step))
            used += len(span)
        counts = [file[f"counts/{k}"] for k in range(len(catalog.counts))]
        whole = Result(
            catalog,
            range(int(attributes["first_step"]), int(attributes["end_step"])),
            attributes["device"],
            bool(attributes["bit_exact"]),
            float(attributes["wall_seconds"]),
            SpikeStore(catalog, events),
            [file[f"traces/{k}"] for k in range(len(catalog.traces))],
            [Bins(int(each.attrs["first_bin"]), each) for each in counts],
        )
    if (began != whole.steps.start).any() or (reached != whole.steps.stop).any():
        whole = whole.covered(whole.rows_of(realizations), began, reached)
        realizations = None
    return whole if realizations is start is stop is None else whole.select(realizations, start, stop)
