"""Evaluates expressions with NumPy."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from ..base.arrays import Array
from .expr import Expr, walk
from .operations import OPERATIONS

#: Gives a meaning to an operation that is not arithmetic, such as reading a table.
Extension = Callable[[Expr], Callable[..., Any]]


class Evaluator:
    """Evaluates the same expressions many times, on arrays that broadcast together."""

    def __init__(self, roots: Sequence[Expr], extension: Extension | None = None) -> None:
        order, kept = walk(roots), set(roots)
        last_reader = {arg: expr for expr in order for arg in expr.args if arg.args and arg not in kept}
        leaves = [expr for expr in order if not expr.args]
        place = {expr: k for k, expr in enumerate(leaves)}
        self._start = [np.asarray(expr.value, expr.type) if expr.op == "literal" else None for expr in leaves]
        self._symbols = [(place[expr], expr.value, expr.type) for expr in leaves if expr.op == "symbol"]
        self._program: list[tuple[int, Callable[..., Any], Callable[[list[Any]], Any]]] = []
        # A value takes the place of one that is spent, and so frees it: the same few blocks stay in cache.
        free: list[int] = []
        for expr in order:
            if expr.args:
                first, *others = (place[arg] for arg in expr.args)
                fetch = itemgetter(first, *others) if others else itemgetter(slice(first, first + 1))
                free += {place[arg] for arg in expr.args if last_reader.get(arg) is expr}
                if not free:
                    free.append(len(self._start))
                    self._start.append(None)
                place[expr] = free.pop()
                self._program.append((place[expr], _meaning(expr, extension), fetch))
        self._roots = [place[root] for root in roots]

    def __call__(self, given: Mapping[Any, Any]) -> list[Array]:
        values: list[Any] = self._start.copy()
        for target, name, type in self._symbols:
            values[target] = np.asarray(given[name], type)
        with np.errstate(all="ignore"):
            for target, operation, fetch in self._program:
                values[target] = operation(*fetch(values))
        return [np.asarray(values[root]) for root in self._roots]


def _meaning(expr: Expr, extension: Extension | None) -> Callable[..., Any]:
    if extension is not None and expr.op not in OPERATIONS:
        return extension(expr)
    operation = OPERATIONS[expr.op]
    return partial(operation.numpy, type=expr.type) if operation.takes_type else operation.numpy
