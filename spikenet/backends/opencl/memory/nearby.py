"""Runs the search of wiring by distance on a device, a block of rows at a time."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from math import ceil, sqrt

import numpy as np

from ....algebra.expr import Expr
from ....base.arrays import I32, Array
from ....plan.nearby import NearbySearch, Partners
from .. import structs
from ..codegen.formulas import formula_function
from ..codegen.templates import fill, program
from ..device.devices import Device
from ..shape import padded

#: A block has at most about so many entries for what it finds, on a GPU and on a CPU, and so many spans.
_ENTRIES_ON_GPU, _ENTRIES_ON_CPU, _SPANS = 2**25, 2**22, 2**23
_ENTRIES_TO_SORT, _THREADS = 2**19, 8
_GROUP = 32


@lru_cache(maxsize=64)
def _source(candidate: tuple[Expr, ...], probability: tuple[Expr, ...]) -> str:
    functions = [formula_function("candidate", candidate), formula_function("probability", probability)]
    return program({}, fill("nearby", structs=structs.declarations([structs.DRAWING]), formulas=functions))


class DeviceSearch:
    """One search, with its tables on the device."""

    def __init__(self, device: Device, search: NearbySearch) -> None:
        self._device, self._search = device, search
        self._kernel = device.kernel(_source(search.candidates[0].roots, search.probability.roots), "find_nearby")
        self._tables = (
            self._upload(structs.drawings(search.candidates)),
            np.uint32(len(search.offsets)),
            self._upload(structs.drawings([search.probability])),
            *map(self._upload, search.positions),
            np.uint32(len(search.boxes)),
            *(self._upload(each.astype(I32)) for each in (search.targets, search.avoided)),
        )
        self._entries = _ENTRIES_ON_GPU if device.is_gpu else _ENTRIES_ON_CPU

    def _upload(self, table: Array) -> object:
        return self._device.upload(table, "a search by distance")

    def run(self) -> Sequence[Partners] | None:
        """None if it meets a probability that is not from 0 to 1."""
        search, blocks, first = self._search, [], 0
        capacity = _capacity_for(search.expected_candidates / len(search.rows))
        while first < len(search.rows):
            block = slice(first, first + max(min(self._entries // capacity, _SPANS // len(search.offsets)), 1))
            lengths, found = self._launch(block, capacity)
            if lengths.min() < 0:
                return None
            if (longest := int(lengths.max())) < capacity:  # Else the block is searched again, with more room.
                blocks.append(Partners(search.rows[block].astype(I32), *self._sorted(found, lengths, capacity)))
                first = block.stop
            capacity = max(_capacity_for(longest), capacity // 2)
        return blocks

    def _sorted(self, found: object, lengths: Array, capacity: int) -> tuple[Array, Array]:
        """Fetches a block, as the starts and the partners of its rows. Threads sort pieces that fit in their caches."""
        starts, rows_at_once = np.append(0, np.cumsum(lengths)), max(_ENTRIES_TO_SORT // capacity, 1)
        partners = np.empty(starts[-1], I32)

        def fetch(first: int) -> None:
            end = min(first + rows_at_once, len(lengths))
            table = self._device.read(found, (end - first, capacity), I32, 4 * first * capacity)
            table = table[:, : lengths[first:end].max()]
            table.sort(axis=1)
            partners[starts[first] : starts[end]] = table[table != np.iinfo(I32).max]

        with ThreadPoolExecutor(_THREADS) as pool:
            list(pool.map(fetch, range(0, len(lengths), rows_at_once)))
        return starts, partners

    def _launch(self, block: slice, capacity: int) -> tuple[Array, object]:
        """Returns the rows' lengths, and the buffer that holds what they found."""
        import pyopencl as cl

        search, device, kernel = self._search, self._device, self._kernel
        rows, (boxes, homes) = search.rows[block], np.unique(search.row_boxes[block], return_inverse=True)
        spans = np.stack(search.spans(boxes, search.offsets), axis=-1).swapaxes(0, 1)
        lists = [self._upload(each.astype(I32, order="C")) for each in (rows, homes, spans)]
        lengths, found = (device.buffer(4 * len(rows) * size, "a search by distance") for size in (1, capacity))
        kernel.set_args(*self._tables, np.uint32(len(rows)), *lists, np.uint32(capacity), lengths, found)
        group = device.group_size(kernel, _GROUP)
        cl.enqueue_nd_range_kernel(device.queue, kernel, (padded(len(rows), group),), (group,))
        return device.read(lengths, len(rows), I32), found


def _capacity_for(length: float) -> int:
    """Room for rows that are about so long."""
    return ceil(length + 3 * sqrt(length)) + 8
