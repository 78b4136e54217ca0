"""Evaluates expressions with NumPy."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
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
        order = walk(roots)
        place = {expr: k for k, expr in enumerate(order)}
        last_reader = {arg: expr for expr in order for arg in expr.args if arg not in roots}
        self._roots = [place[root] for root in roots]
        self._literals = [np.asarray(expr.value, expr.type) if expr.op == "literal" else None for expr in order]
        self._symbols = [(place[expr], expr.value, expr.type) for expr in order if expr.op == "symbol"]
        self._program = [
            (
                place[expr],
                _meaning(expr, extension),
                [place[arg] for arg in expr.args],
                [place[arg] for arg in expr.args if last_reader.get(arg) is expr],
            )
            for expr in order
            if expr.args
        ]

    def __call__(self, given: Mapping[Any, Any]) -> list[Array]:
        values: list[Any] = self._literals.copy()
        for target, name, type in self._symbols:
            values[target] = np.asarray(given[name], type)
        with np.errstate(all="ignore"):
            for target, operation, args, spent in self._program:
                values[target] = operation(*[values[arg] for arg in args])
                for arg in spent:  # Freed at once, the same few blocks stay in cache.
                    values[arg] = None
        return [np.asarray(values[root]) for root in self._roots]


def _meaning(expr: Expr, extension: Extension | None) -> Callable[..., Any]:
    if extension is not None and expr.op not in OPERATIONS:
        return extension(expr)
    operation = OPERATIONS[expr.op]
    return partial(operation.numpy, type=expr.type) if operation.takes_type else operation.numpy
