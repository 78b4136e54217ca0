"""Runs a random formula on the host, for many counters."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ..algebra.evaluate import Evaluator
from ..algebra.expr import U32, Array, Expr, literal, symbol
from ..algebra.random import Key, Words, philox
from ..values.distributions import Distribution

#: Maps four random words to values, followed by whether to accept them.
Formula = Callable[[Words], Sequence[Expr]]

_BLOCK = 2**14  # Temporaries of this length stay in cache.


class Sampler:
    """The counter is (position, row, attempt, 0): any draw can be made alone, anywhere."""

    def __init__(self, formula: Formula, key: Key) -> None:
        counter = (symbol("position", U32), symbol("row", U32), symbol("attempt", U32), literal(0, U32))
        roots = formula(philox(counter, (literal(key[0], U32), literal(key[1], U32))))
        self._types = [root.type for root in roots[:-1]]
        self._evaluate = Evaluator(roots)

    def __call__(self, row: Any, position: Any, others: Mapping[str, Array] | None = None) -> list[Array]:
        """`others` give the formula's own symbols. All arguments broadcast together."""
        given = {"row": row, "position": position, **(others or {})}
        inputs = dict(zip(given, np.broadcast_arrays(*given.values()), strict=True))
        shape = inputs["row"].shape
        results = [np.empty(shape, type) for type in self._types]
        rows_at_once = max(1, _BLOCK // max(1, int(np.prod(shape[1:]))))
        for first in range(0, shape[0], rows_at_once):
            block = slice(first, first + rows_at_once)
            self._fill(
                [result[block].reshape(-1) for result in results],
                {name: array[block].astype(U32, order="C").reshape(-1) for name, array in inputs.items()},
            )
        return results

    def _fill(self, results: list[Array], inputs: dict[str, Array]) -> None:
        places: Any = slice(None)
        for attempt in range(2**32):
            *values, accepted = self._evaluate(inputs | {"attempt": attempt})
            for result, value in zip(results, values, strict=True):
                result[places] = value
            if accepted.all():
                return
            places = np.arange(len(results[0]))[places][~accepted]
            inputs = {name: array[~accepted] for name, array in inputs.items()}


def draw(distribution: Distribution, key: Key, row: Any, position: Any) -> Array:
    return Sampler(distribution.draw, key)(row, position)[0]
