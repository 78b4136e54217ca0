"""Opens a result's file, and reads its recordings only when they are asked for."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...base.arrays import Array
from ...base.errors import FileError, InputError
from ...plan.chunks import Events
from ...recordings.bins import Bins
from ...recordings.catalog import Catalog, realization_numbers
from ...recordings.recordings import R
from ...recordings.spike_store import SpikeStore
from ...recordings.spike_values import value_columns
from ..destination import named_path
from ..migrations.results import migrated
from ..schema.catalog import failures_from, unpacked_catalog
from ..schema.packing import unpack
from .container import read_errors, read_packed, reading, root_attributes


def _identity(file: Any) -> tuple[Any, ...]:
    """Returns what tells one result's file from another. That includes the wall time, in which no runs agree."""
    return root_attributes(file), file["realizations"][...].tobytes()


class ResultFile:
    """An open file. It is pickled as its name, and then opened again at the first read."""

    def __init__(self, path: Path, file: Any) -> None:
        self._path, self._file, self._identity = path, file, _identity(file)
        self._datasets: dict[str, Any] = {}
        self.is_closed = False

    def require_open(self) -> None:
        if self.is_closed:
            raise InputError(f"this result was closed; Result.load opens {self._path} again")

    def read(self, name: str, key: Any) -> Array:
        self.require_open()
        if self._file is None:
            with reading(self._path, "result") as file:
                if _identity(file) != self._identity:
                    raise FileError(f"{self._path} was replaced since this result was opened")
                self._file = file
        with read_errors(self._path):
            if name not in self._datasets:
                self._datasets[name] = self._file[name]
            return self._datasets[name][key]

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
        self._file, self._datasets, self.is_closed = None, {}, True

    def __getstate__(self) -> dict[str, Any]:
        self.require_open()
        return vars(self) | {"_file": None, "_datasets": {}}


class StoredArray:
    """A dataset, read only when it is sliced."""

    def __init__(self, file: ResultFile, name: str, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self.file, self.name, self.shape, self.dtype = file, name, shape, dtype

    def __getitem__(self, key: Any) -> Array:
        return self.file.read(self.name, key)


class StoredSpikes:
    """One block's codes or values, read only when they are sliced."""

    def __init__(self, file: ResultFile, name: str, start: int, length: int) -> None:
        self.file, self.name, self.start, self.length = file, name, start, length

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, key: slice) -> Array:
        first, end, _ = key.indices(self.length)
        return self.file.read(self.name, slice(self.start + first, self.start + end))


def _spike_blocks(file: Any, opened: ResultFile, catalog: Catalog) -> list[Events]:
    events, used, bounds = [], 0, file["spikes/bounds"][...]
    blocks, used_values = file["spikes/blocks"][...].tolist(), 0
    have_values = file["spikes/has_values"][...] if value_columns(catalog) else [False] * len(blocks)
    for (first_step, end_step, first_row, rows), has_values in zip(blocks, have_values, strict=True):
        own, bounds = bounds[: rows + 1], bounds[rows + 1 :]
        codes: Any = StoredSpikes(opened, "spikes/codes", used, int(own[-1]))
        values: Any = StoredSpikes(opened, "spikes/values", used_values, len(codes)) if has_values else None
        events.append(Events(first_step, codes, own, first_row, end_step, values))
        used, used_values = used + len(codes), used_values + len(codes) * bool(has_values)
    return events


def _whole_result(kind: type[R], path: Path, file: Any) -> R:
    attributes, packed = migrated(root_attributes(file), read_packed(file["catalog"]))
    catalog, opened = unpacked_catalog(attributes, packed), ResultFile(path, file)
    if attributes["failures"]:
        catalog = replace(catalog, failures=failures_from(unpack(read_packed(file["failures"]))["failures"]))

    def stored(name: str) -> Any:
        dataset = file[name]
        return StoredArray(opened, name, dataset.shape, dataset.dtype)

    counts = [f"counts/{k}" for k in range(len(catalog.counts))]
    return kind(
        catalog,
        range(attributes["first_step"], attributes["end_step"]),
        attributes["device"],
        attributes["bit_exact"],
        attributes["wall_seconds"],
        SpikeStore(catalog, _spike_blocks(file, opened, catalog)),
        [stored(f"traces/{k}") for k in range(len(catalog.traces))],
        [Bins(int(file[name].attrs["first_bin"]), stored(name)) for name in counts],
        opened,
    )


def load_result(kind: type[R], path: Any, realizations: Any = None, start: Any = None, stop: Any = None) -> R:
    numbers = None if realizations is None else realization_numbers(realizations)
    with reading(path, "result") as file:
        whole, began, reached = (
            _whole_result(kind, named_path(path).resolve(), file),
            file["began"][...],
            file["reached"][...],
        )
    is_even = (began == whole.steps.start).all() and (reached == whole.steps.stop).all()
    if is_even and numbers is start is stop is None:
        return whole
    with whole:
        if is_even:
            return whole.select(numbers, start, stop)
        covered = whole._covered(whole._rows_of(numbers), began, reached)
        return covered if start is stop is None else covered.select(None, start, stop)
