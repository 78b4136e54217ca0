"""Spikes as the back ends hand them over, at four bytes each. They are sorted and expanded only when asked for."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..algebra.expr import Array
from ..backends.engine import Events
from ..clock import LAST_STEP
from .catalog import Catalog


class SpikeStore:
    def __init__(self, catalog: Catalog, events: Sequence[Events]) -> None:
        self._catalog, self.events = catalog, [each for each in events if len(each.codes)]
        self._last: tuple[int, list[tuple[Array, Array]]] | None = None

    def of(self, population: int, row: int) -> tuple[Array, Array]:
        """Stamps and ids."""
        if self._last is None or self._last[0] != row:
            self._last = (row, self._by_population(row))
        stamps, ids = self._last[1][population]
        return stamps.copy(), ids.copy()

    @cached_property
    def totals(self) -> Array:
        """Each neuron's number of spikes, indexed [realization, neuron of the network]."""
        neurons, rows = int(self._catalog.first_ids[-1]), len(self._catalog.realizations)
        totals = np.zeros(rows * neurons, np.int64)
        for each in self.events:
            codes = each.codes[:]
            steps = codes // np.uint32(neurons)
            ids = codes - steps * np.uint32(neurons)
            places = np.repeat((each.first_row + np.arange(len(each.bounds) - 1)) * neurons, np.diff(each.bounds)) + ids
            np.add.at(totals, places[self._are_wanted(steps.astype(np.int64) + each.first_step, ids)], 1)
        return totals.reshape(rows, neurons)

    @cached_property
    def _windows(self) -> dict[range, Array]:
        """The neurons that are recorded in each window. The log may hold more, for the sake of counts."""
        catalog, windows = self._catalog, dict[range, Array]()
        for each in catalog.spikes:
            watched = windows.setdefault(each.steps, np.zeros(catalog.first_ids[-1], bool))
            watched[catalog.first_ids[each.population] + each.neurons] = True
        return windows

    def _are_wanted(self, steps: Array, ids: Array) -> Array | slice:
        if any(window == range(LAST_STEP) and watched.all() for window, watched in self._windows.items()):
            return slice(None)
        wanted, steps = np.zeros(len(ids), bool), np.maximum(steps, 0)
        for window, watched in self._windows.items():
            wanted |= watched[ids] & (steps >= window.start) & (steps < window.stop)
        return wanted

    def _by_population(self, row: int) -> list[tuple[Array, Array]]:
        first_ids = self._catalog.first_ids
        total, start = int(first_ids[-1]), min((each.first_step for each in self.events), default=0)
        keys = [each.of_row(row).astype(np.int64) + (each.first_step - start) * total for each in self.events]
        ordered = np.sort(np.concatenate([np.empty(0, np.int64), *keys]))
        steps = ordered // total
        steps, ids = steps + start, ordered - steps * total
        wanted = self._are_wanted(steps, ids)
        stamps, ids = steps[wanted] + 1, ids[wanted]
        if len(first_ids) == 2:
            return [(stamps, ids)]
        owners = np.repeat(np.arange(len(first_ids) - 1, dtype=np.min_scalar_type(len(first_ids))), np.diff(first_ids))
        order = np.argsort(owners[ids], kind="stable")
        parts = np.split(order, np.searchsorted(owners[ids[order]], np.arange(1, len(first_ids) - 1)))
        return [(stamps[part], ids[part] - first) for part, first in zip(parts, first_ids, strict=False)]
