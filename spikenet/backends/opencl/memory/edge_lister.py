"""Draws the edges of plastic synapses on a device, with kernels/edge_lists.cl."""

from typing import Any

import numpy as np

from ....base.arrays import F64, I32, U32, Array
from ....base.clock import LONGEST_DELAY
from ....plan.edge_lists import ListedAxons
from ....plan.formulas import Formula
from ....plan.recipes import Recipe
from .sampler import COUNT, STORE, WALKS, DeviceSampler

_AT_ONCE = 2**26  # edges in one launch


class DeviceEdgeLister(DeviceSampler):
    """A sampler that can also list edges in their canonical order."""

    def _over_rows(self, kernel: Any, rows: int, lanes: int, edges: float, *arguments: Any) -> None:
        self._run(kernel, rows * lanes, int(_AT_ONCE * rows / max(edges, 1) + 1) * lanes, *arguments)

    def _walk(self, recipe: Recipe, phase: int, starts: Any, *outputs: Any) -> None:
        wiring = recipe.wiring
        rows, lanes = len(wiring.row_ids), 1 if wiring.walk == "gaps" else self._lanes
        fields = {"rows": rows, "pool": len(wiring.partner_ids), "lanes": lanes, "walk": WALKS.index(wiring.walk)}
        fields |= {"phase": phase, "rows_are_targets": wiring.rows_are_targets, "has_delays": bool(recipe.delays)}
        kernel, job = self._kernel("list_edges", [wiring.partners, None, recipe.delays], "edge_lists", **fields)
        lists = map(self._indices, (wiring.row_ids, wiring.partner_ids, wiring.avoided))
        span = np.uint32(recipe.source_count)
        self._over_rows(kernel, rows, lanes, wiring.expected_count, job, *lists, starts, span, *outputs)

    def _row_lengths(self, recipe: Recipe) -> Array:
        wiring = recipe.wiring
        if wiring.walk == "all":
            return len(wiring.partner_ids) - (wiring.avoided >= 0)
        if (degrees := wiring.row_lengths(self.tally)) is not None:
            return degrees
        lengths = self._indices(np.zeros(len(wiring.row_ids)))
        self._walk(recipe, COUNT, lengths, None, None, None)
        return self._device.read(lengths, len(wiring.row_ids), U32)

    def axons(self, recipe: Recipe) -> ListedAxons | None:
        device, wiring = self._device, recipe.wiring
        if wiring.walk == "nearby":
            return None
        starts = np.append(0, np.cumsum(self._row_lengths(recipe), dtype=np.int64))
        if not 0 < (count := int(starts[-1])) < 2**31:
            return None
        keys, targets = (device.buffer(4 * count, wiring.label) for _ in range(2))
        length = 2 + int((wiring.row_ids if wiring.rows_are_targets else wiring.partner_ids).max())
        buffer = self._indices(np.zeros(length))
        self._walk(recipe, STORE, self._indices(starts), keys, targets, buffer)
        totals = device.read(buffer, length, U32)
        possible = (int(totals[0]) + 1) * recipe.source_count
        if totals[0] > LONGEST_DELAY or possible > min(4 * count, 2**31):  # Keys so far apart are better sorted.
            return None

        def over_keys(name: str, table: Array) -> Any:
            kernel = self._kernel(name, [wiring.partners, None, recipe.delays], "edge_lists")[0]
            self._run(kernel, count, _AT_ONCE, np.uint32(count), keys, uploaded := device.upload(table, wiring.label))
            return uploaded

        is_present = device.read(over_keys("count_keys", np.zeros(possible, U32)), possible, U32) > 0
        over_keys("replace_keys", np.cumsum(is_present, dtype=I32) - 1)
        lists = (device.read(each, count, I32) for each in (keys, targets))
        return ListedAxons(starts, next(lists), next(lists), np.flatnonzero(is_present), int(totals[1:].max()))

    def edge_values(self, formula: Formula, starts: Array) -> Array:
        rows, count = len(starts) - 1, int(starts[-1])
        values = self._device.buffer(8 * count, "random values")
        kernel, job = self._kernel("draw_for_edges", [None, formula, None], "edge_lists", rows=rows, lanes=self._lanes)
        self._over_rows(kernel, rows, self._lanes, count, job, self._indices(starts), values)
        return self._device.read(values, count, F64)
