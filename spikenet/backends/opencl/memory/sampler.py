"""Runs recipes and formulas on a device."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from ....algebra.expr import Expr
from ....base.arrays import I32, I64, U32, Array
from ....plan.formulas import Formula
from ....plan.nearby import NearbySearch, Partners
from ....plan.recipes import Measures, Recipe
from ...sampling import Survey
from .. import structs
from ..codegen.formulas import formula_function
from ..codegen.templates import fill, program
from ..device.devices import Device
from ..shape import padded
from .nearby import DeviceSearch

SURVEY, COUNT, STORE, MEASURE = range(4)
#: In the order of their numbers in the kernels.
WALKS = ("all", "gaps", "draws", "nearby")
_AT_ONCE = 2**24  # draws in one launch
_built = dict[tuple[Device, str, bool], list[tuple[tuple[Expr, ...] | None, ...]]]()


@lru_cache(maxsize=64)
def _source(file: str, reads_pairs: bool, *roots: tuple[Expr, ...] | None) -> str:
    functions = [
        formula_function(name, exprs) for name, exprs in zip(("partners", "weights", "delays"), roots, strict=True)
    ]
    return program(
        {"READS_PAIRS": reads_pairs}, fill(file, structs=structs.declarations(structs.OF_WIRING), formulas=functions)
    )


def _source_for(device: Device, file: str, reads_pairs: bool, formulas: Sequence[Formula | None]) -> str:
    """A program that has these formulas. One that the device has built already serves, whatever else it has."""
    wanted, built = (
        tuple(each.roots if each else None for each in formulas),
        _built.setdefault((device, file, reads_pairs), []),
    )
    for roots in built:
        if all(own in (None, other) for own, other in zip(wanted, roots, strict=True)):
            return _source(file, reads_pairs, *roots)
    built.append(wanted)
    return _source(file, reads_pairs, *wanted)


class DeviceSampler:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._lanes, self._group = (32, 128) if device.is_gpu else (1, 16)

    def require_capacity(self, size: float, what: str) -> None:
        self._device.require_capacity(size, what)

    def _kernel(
        self, name: str, formulas: list[Formula | None], file: str = "wiring", **fields: Any
    ) -> tuple[Any, Any]:
        job, reads_pairs = np.zeros(1, structs.JOB), fields.pop("reads_pairs", False)
        job["partners"], job["weights"], job["delays"] = structs.drawings(formulas)
        for field, value in fields.items():
            job[field] = value
        kernel = self._device.kernel(_source_for(self._device, file, reads_pairs, formulas), name, shared=True)
        return kernel, self._device.upload(job, "a recipe")

    def _run(self, kernel: Any, items: int, at_once: int, *arguments: Any) -> None:
        import pyopencl as cl

        kernel.set_args(*arguments)
        group = self._device.group_size(kernel, self._group)
        at_once = padded(at_once, group)
        for first in range(0, items, at_once):
            size = padded(min(at_once, items - first), group)
            cl.enqueue_nd_range_kernel(self._device.queue, kernel, (size,), (group,), (first,))

    def _indices(self, array: Array | None) -> Any:
        return self._device.upload(np.asarray(0 if array is None else array, I32).reshape(-1), "a recipe")

    def values(self, formula: Formula, rows: Array, positions: Array) -> Array:
        import pyopencl as cl

        values, at_once = np.empty((len(rows), len(positions))), max(_AT_ONCE // len(positions), 1)
        buffer, columns = self._device.buffer(values[:at_once].nbytes, "random values"), self._indices(positions)
        for first in range(0, len(rows), at_once):
            block = values[first : first + at_once]
            kernel, job = self._kernel("draw_values", [formula, None, None], rows=len(block), pool=len(positions))
            self._run(kernel, block.size, _AT_ONCE, job, self._indices(rows[first : first + at_once]), columns, buffer)
            cl.enqueue_copy(self._device.queue, block, buffer)
        return values

    def tally(self, formula: Formula, numbers: range, avoided: Array) -> Array:
        kernel, job = self._kernel("tally", [formula, None, None])
        degrees, span = self._indices(np.zeros_like(avoided)), (np.uint64(numbers.start), np.uint32(len(numbers)))
        self._run(kernel, len(numbers), _AT_ONCE, job, self._indices(avoided), *span, degrees)
        return self._device.read(degrees, len(avoided), U32)

    def find_nearby(self, search: NearbySearch) -> Sequence[Partners] | None:
        return DeviceSearch(self._device, search).run() if search.candidates else search.on_host()

    def wire(self, recipe: Recipe, phase: int, outputs: tuple[Any, Any, Any], **fields: Any) -> None:
        """`outputs` are the totals, the cursors and the bank; each phase needs only some."""
        wiring, lanes = recipe.wiring, 1 if recipe.wiring.walk == "gaps" or phase == MEASURE else self._lanes
        fields |= {"phase": phase, "walk": WALKS.index(wiring.walk), "rows_are_targets": wiring.rows_are_targets}
        fields |= {"has_weights": bool(recipe.weights), "has_delays": bool(recipe.delays)}
        fields |= {"row_columns": recipe.tables.of_rows.shape[1], "partner_columns": recipe.tables.of_partners.shape[1]}
        fields |= {"pool": len(wiring.partner_ids), "lanes": lanes, "reads_pairs": recipe.reads_pairs}
        lists = [*map(self._indices, (wiring.row_ids, wiring.partner_ids, wiring.avoided))]
        lists += [self._device.upload(table, "a recipe") for table in recipe.tables]
        rows_at_once = max(int((16 if self._device.is_gpu else 1) * _AT_ONCE / max(wiring.mean_degree, 1)), 1)
        blocks: Sequence[Any] = wiring.found or [(None, wiring.row_lengths(self.tally), None)]
        for rows, degrees, partners in blocks:
            count = len(wiring.row_ids if rows is None else rows)
            kernel, job = self._kernel("wire", [wiring.partners, recipe.weights, recipe.delays], rows=count, **fields)
            block = map(self._indices, (rows, degrees, partners))
            self._run(kernel, count * lanes, rows_at_once * lanes, job, *lists, *block, *outputs)

    def measure(self, recipe: Recipe, unit: float) -> Measures:
        count = len(recipe.wiring.row_ids)
        buffer = self._device.buffer(count * structs.MEASURES.itemsize, "a survey")
        self.wire(recipe, MEASURE, (buffer, None, None), units_in_one=1 / unit)
        rows = self._device.read(buffer, count, structs.MEASURES)
        reductions: dict[str, Any] = dict.fromkeys(("synapses", "total_size", "total_units"), np.sum)
        reductions |= dict.fromkeys(("greatest_weight", "longest_delay"), np.max)
        return Measures(*(reductions.get(name, np.min)(rows[name]).item() for name in Measures._fields))

    def survey(self, recipe: Recipe) -> Survey:
        wiring = recipe.wiring
        length = 2 + 2 * len(wiring.row_ids if wiring.rows_are_targets else wiring.partner_ids)
        buffer = self._device.upload(np.zeros(length, I64), "a survey")
        self.wire(recipe, SURVEY, (buffer, None, None))
        totals = self._device.read(buffer, length, I64)
        heaviest, longest = totals[1:2].view(np.float32)
        gained, lost = (float(totals[k::2].max(initial=0)) for k in (2, 3))
        return Survey(int(totals[0]), gained, lost, float(heaviest), int(min(longest, 2**31)))
