"""Spikes as the back ends hand them over, at four bytes each. They are sorted and expanded only when asked for."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.memory import require_memory
from ..plan.chunks import Events
from .catalog import Catalog

_ADVICE = "Take some of them with result.select()."
_BATCH = 2**19  # spikes, which then stay in the cache


class SpikeStore:
    """The spikes of a result, in blocks that lie in memory or in a file."""

    def __init__(self, catalog: Catalog, events: Sequence[Events]) -> None:
        self._catalog, self.events = catalog, [block for block in events if len(block.codes)]
        self._last: tuple[int, list[tuple[Array, Array]]] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickles the spikes alone, since what is cached from them is several times as large."""
        return SpikeStore, (self._catalog, self.events)

    def loaded_events(self) -> list[Events]:
        """Returns the blocks in memory, where they no longer depend on a file."""
        unread = sum(len(block.codes) for block in self.events if not isinstance(block.codes, np.ndarray))
        require_memory(4 * unread, f"reading {unread:,} spikes", _ADVICE)
        return [block.loaded() for block in self.events]

    def of(self, population: int, row: int) -> tuple[Array, Array]:
        """Returns the time stamps, in steps, and the ids of one population's spikes in one realization."""
        if self._last is None or self._last[0] != row:
            self._last = (row, self._by_population(row))
        stamps, ids = self._last[1][population]
        return stamps.copy(), ids.copy()

    def _decoded(self, rows: range, blocks: Sequence[Events]) -> tuple[Array, Array, Array]:
        """Returns, for each spike of these rows, its row's place among them, the step that found it, and its neuron."""
        spans = []
        for block in blocks:
            first, end = max(rows.start - block.first_row, 0), min(rows.stop - block.first_row, len(block.bounds) - 1)
            spans += [(block, first, block.bounds[first : end + 1])] * (first < end)
        neurons, done = np.uint32(max(self._catalog.first_ids[-1], 1)), 0
        places, steps, ids = np.empty((3, sum(int(bounds[-1] - bounds[0]) for *_, bounds in spans)), np.int64)
        for block, first, bounds in spans:
            codes = block.codes[int(bounds[0]) : int(bounds[-1])]
            span, since = slice(done, done := done + len(codes)), codes // neurons
            np.add(since, block.first_step, out=steps[span], dtype=np.int64)
            np.subtract(codes, since * neurons, out=ids[span])
            own = block.first_row + first - rows.start + np.arange(len(bounds) - 1)
            places[span] = own if len(own) == 1 else own.repeat(np.diff(bounds))
        return places, steps, ids

    def batches(self, steps: range, cells: int) -> Iterator[tuple[range, Array, Array, Array]]:
        """Yields a few rows at a time with their decoded spikes, some of which may lie outside the `steps`.

        For the size of a batch, each row counts as `cells` spikes more than it has.
        """
        blocks = [block for block in self.events if block.first_step < steps.stop and block.end_step >= steps.start]
        sizes = np.full(len(self._catalog.realizations), cells)
        for block in blocks:
            sizes[block.first_row :][: len(block.bounds) - 1] += np.diff(block.bounds)
        groups = (sizes.cumsum() - sizes) // _BATCH
        for first, end in pairwise([0, *(np.flatnonzero(np.diff(groups)) + 1).tolist(), len(sizes)]):
            yield range(first, end), *self._decoded(range(first, end), blocks)

    def everything(self) -> tuple[Array, Array, Array]:
        """Returns the row, step and neuron of all recorded spikes, sorted in that order."""
        count = sum(len(block.codes) for block in self.events)
        require_memory(64 * count, f"a table of {count:,} spikes", _ADVICE)
        parts = [
            (np.full(len(steps), row), steps, ids) for row in self._busy_rows() for steps, ids in [self._sorted(row)]
        ]
        rows, steps, ids = (np.concatenate([np.empty(0, np.int64), *(part[k] for part in parts)]) for k in range(3))
        return rows, steps, ids

    def _busy_rows(self) -> list[int]:
        rows = (block.first_row + np.flatnonzero(np.diff(block.bounds)) for block in self.events)
        return np.unique(np.concatenate([np.empty(0, int), *rows])).tolist()

    @cached_property
    def totals(self) -> Array:
        """Each neuron's number of spikes, indexed [realization, neuron of the network]."""
        neurons, rows = int(self._catalog.first_ids[-1]), len(self._catalog.realizations)
        totals = np.zeros(rows * neurons, np.int64)
        for block in self.events:  # One at a time, since a file can hold more than memory does.
            places, steps, ids = self._decoded(range(rows), [block])
            np.add.at(totals, (places * neurons + ids)[self.are_wanted(steps, ids)], 1)
        return totals.reshape(rows, neurons)

    def are_wanted(self, steps: Array, ids: Array) -> Array | slice:
        """Returns an index that keeps those of these spikes which `record_spikes` asked for."""
        if self._catalog.has_all_spikes:
            return slice(None)
        wanted, steps = np.zeros(len(ids), bool), np.maximum(steps, 0)
        for window, watched in self._catalog.spike_windows.items():
            wanted |= watched[ids] & (steps >= window.start) & (steps < window.stop)
        return wanted

    def _sorted(self, row: int) -> tuple[Array, Array]:
        total = max(int(self._catalog.first_ids[-1]), 1)
        start = min((block.first_step for block in self.events), default=0)
        keys = (np.add(block.of_row(row), (block.first_step - start) * total, dtype=np.int64) for block in self.events)
        ids = np.concatenate([np.empty(0, np.int64), *keys])
        ids.sort()  # All in place, since fresh memory costs more than the arithmetic.
        steps = ids // total
        ids -= steps * total
        steps += start
        wanted = self.are_wanted(steps, ids)
        return steps[wanted], ids[wanted]

    def _by_population(self, row: int) -> list[tuple[Array, Array]]:
        first_ids, (steps, ids) = self._catalog.first_ids, self._sorted(row)
        stamps = steps + 1
        if len(first_ids) == 2:
            return [(stamps, ids)]
        owners = np.repeat(np.arange(len(first_ids) - 1, dtype=np.min_scalar_type(len(first_ids))), np.diff(first_ids))
        order = np.argsort(owners[ids], kind="stable")
        parts = np.split(order, np.searchsorted(owners[ids[order]], np.arange(1, len(first_ids) - 1)))
        return [(stamps[part], ids[part] - first) for part, first in zip(parts, first_ids, strict=False)]
