"""Spikes as the back ends hand them over, at four bytes each. They are sorted and expanded only when asked for."""

from collections.abc import Sequence

import numpy as np

from ..algebra.expr import Array
from ..backends.engine import Events
from .catalog import Catalog


class SpikeStore:
    def __init__(self, catalog: Catalog, events: Sequence[Events]) -> None:
        self._catalog, self.events = catalog, [each for each in events if len(each.codes)]
        self._last: tuple[int, list[tuple[Array, Array]]] | None = None

    def of(self, population: int, row: int) -> tuple[Array, Array]:
        """Stamps and ids."""
        if self._last is None or self._last[0] != row:
            self._last = (row, self._expand(row))
        stamps, ids = self._last[1][population]
        recordings = [each for each in self._catalog.spikes if each.population == population]
        found_in, kept = np.maximum(stamps - 1, 0), np.zeros(len(ids), bool)
        for recording in recordings:
            watched = np.zeros(np.diff(self._catalog.first_ids)[population], bool)
            watched[recording.neurons] = True
            kept |= watched[ids] & (found_in >= recording.steps.start) & (found_in < recording.steps.stop)
        return stamps[kept], ids[kept]

    def _expand(self, row: int) -> list[tuple[Array, Array]]:
        first_ids = self._catalog.first_ids
        total, start = int(first_ids[-1]), min((each.first_step for each in self.events), default=0)
        keys = [
            each.codes[each.bounds[row] : each.bounds[row + 1]].astype(np.int64) + (each.first_step - start) * total
            for each in self.events
        ]
        ordered = np.sort(np.concatenate([np.empty(0, np.int64), *keys]))
        steps = ordered // total
        stamps, ids = steps + (start + 1), ordered - steps * total
        if len(first_ids) == 2:
            return [(stamps, ids)]
        owners = np.repeat(np.arange(len(first_ids) - 1, dtype=np.min_scalar_type(len(first_ids))), np.diff(first_ids))
        order = np.argsort(owners[ids], kind="stable")
        parts = np.split(order, np.searchsorted(owners[ids[order]], np.arange(1, len(first_ids) - 1)))
        return [(stamps[part], ids[part] - first) for part, first in zip(parts, first_ids, strict=False)]
