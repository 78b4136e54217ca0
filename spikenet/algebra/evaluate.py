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
        place = {each: k for k, each in enumerate(order)}
        last_reader = {arg: each for each in order for arg in each.args if arg not in roots}
        self._roots = [place[root] for root in roots]
        self._literals = [np.asarray(each.value, each.type) if each.op == "literal" else None for each in order]
        self._symbols = [(place[each], each.value, each.type) for each in order if each.op == "symbol"]
        self._program = [
            (
                place[each],
                _meaning(each, extension),
                [place[arg] for arg in each.args],
                [place[arg] for arg in each.args if last_reader.get(arg) is each],
            )
            for each in order
            if each.args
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
