"""Runs recipes and formulas on a device."""

from functools import lru_cache
from typing import Any

import numpy as np

from ....algebra.expr import Expr, symbol
from ....base.arrays import F64, I32, I64, U32, Array
from ....plan.formulas import ATTEMPT, AVOIDED, KEY, POSITION, ROW, Formula
from ....plan.recipes import Recipe
from ...sampling import Survey
from .. import structs
from ..codegen.templates import fill, program
from ..codegen.writer import Writer
from ..device.devices import Device

SURVEY, COUNT, STORE = range(3)
_WALKS = ("all", "gaps", "draws")
_PARAMETERS = "__global const Drawing *drawing, uint row, uint position, uint avoided, double *values"
_AT_ONCE = 2**24  # draws in one launch


def _function(name: str, roots: tuple[Expr, ...] | None) -> str:
    if roots is None:
        return f"INLINE void {name}({_PARAMETERS}) {{}}"
    names = {argument: argument.value for argument in (ROW, POSITION, ATTEMPT, AVOIDED)} | {
        argument: f"drawing->{argument.value}" for argument in KEY
    }
    writer = Writer(names | {symbol(k, F64): f"drawing->numbers[{k}]" for k in range(8)}, {})
    for k, root in enumerate(roots[:-1]):
        writer.write(f"values[{k}] = {writer.value(root)};")
    writer.write(f"if ({writer.value(roots[-1])}) return;")
    body = "".join(f"        {line}\n" for line in writer.take())
    return f"INLINE void {name}({_PARAMETERS}) {{\n    for (uint attempt = 0;; attempt++) {{\n{body}    }}\n}}"


@lru_cache(maxsize=64)
def _source(file: str, *roots: tuple[Expr, ...] | None) -> str:
    functions = [_function(name, exprs) for name, exprs in zip(("partners", "weights", "delays"), roots, strict=True)]
    return program({}, fill(file, structs=structs.declarations(structs.OF_WIRING), formulas=functions))


class DeviceSampler:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._lanes, self._group = (32, 128) if device.is_gpu else (1, 16)

    def require_capacity(self, size: float, what: str) -> None:
        self._device.require_capacity(size, what)

    def _kernel(
        self, name: str, formulas: list[Formula | None], file: str = "wiring", **fields: Any
    ) -> tuple[Any, Any]:
        job = np.zeros(1, structs.JOB)
        for slot, formula in zip(("partners", "weights", "delays"), formulas, strict=True):
            if formula is not None:
                job[slot]["numbers"][0, : len(formula.numbers)] = formula.numbers
                job[slot]["key0"], job[slot]["key1"] = formula.key
        for field, value in fields.items():
            job[field] = value
        kernel = self._device.kernel(
            _source(file, *(formula and formula.roots for formula in formulas)), name, shared=True
        )
        return kernel, self._device.upload(job, "a recipe")

    def _run(self, kernel: Any, items: int, at_once: int, *arguments: Any) -> None:
        import pyopencl as cl

        kernel.set_args(*arguments)
        group = self._device.group_size(kernel, self._group)
        at_once = -(-at_once // group) * group
        for first in range(0, items, at_once):
            size = -(-min(at_once, items - first) // group) * group
            cl.enqueue_nd_range_kernel(self._device.queue, kernel, (size,), (group,), (first,))

    def _indices(self, array: Array | None) -> Any:
        return self._device.upload(np.asarray(0 if array is None else array).astype(I32).reshape(-1), "a recipe")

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

    def wire(self, recipe: Recipe, phase: int, outputs: tuple[Any, Any, Any], **fields: Any) -> None:
        """`outputs` are the totals, the cursors and the bank; each phase needs only some."""
        wiring = recipe.wiring
        rows, pool, lanes = len(wiring.row_ids), len(wiring.partner_ids), 1 if wiring.walk == "gaps" else self._lanes
        fields |= {"phase": phase, "walk": _WALKS.index(wiring.walk), "rows_are_targets": wiring.rows_are_targets}
        fields |= {"has_weights": bool(recipe.weights), "has_delays": bool(recipe.delays)}
        kernel, job = self._kernel(
            "wire", [wiring.partners, recipe.weights, recipe.delays], rows=rows, pool=pool, lanes=lanes, **fields
        )
        lists = map(self._indices, (wiring.row_ids, wiring.partner_ids, wiring.avoided, wiring.row_lengths(self.tally)))
        rows_at_once = max(int((16 if self._device.is_gpu else 1) * _AT_ONCE / max(wiring.mean_degree, 1)), 1)
        self._run(kernel, rows * lanes, rows_at_once * lanes, job, *lists, *outputs)

    def survey(self, recipe: Recipe) -> Survey:
        wiring = recipe.wiring
        length = 2 + 2 * len(wiring.row_ids if wiring.rows_are_targets else wiring.partner_ids)
        buffer = self._device.upload(np.zeros(length, I64), "a survey")
        self.wire(recipe, SURVEY, (buffer, None, None))
        totals = self._device.read(buffer, length, I64)
        heaviest, longest = totals[1:2].view(np.float32)
        gained, lost = (float(totals[k::2].max(initial=0)) for k in (2, 3))
        return Survey(int(totals[0]), gained, lost, float(heaviest), int(min(longest, 2**31)))
