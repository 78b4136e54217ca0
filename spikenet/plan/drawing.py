"""Runs a random formula on the host, for many counters."""

from functools import lru_cache
from typing import Any

import numpy as np

from ..algebra.evaluate import Evaluator
from ..base.arrays import U32, Array
from .recipes import ATTEMPT, AVOIDED, KEY, POSITION, ROW, Formula

_BLOCK = 2**14  # Temporaries of this length stay in cache.
_evaluator = lru_cache(maxsize=64)(Evaluator)


def draw(formula: Formula, row: Any, position: Any, avoided: Any = 0) -> list[Array]:
    """The arguments broadcast together."""
    inputs = dict(
        zip((ROW.value, POSITION.value, AVOIDED.value), np.broadcast_arrays(row, position, avoided), strict=True)
    )
    shape = inputs[ROW.value].shape
    results = [np.empty(shape, root.type) for root in formula.roots[:-1]]
    rows_at_once = max(1, _BLOCK // max(1, int(np.prod(shape[1:]))))
    for first in range(0, shape[0], rows_at_once):
        block = slice(first, first + rows_at_once)
        _fill(
            formula,
            [result[block].reshape(-1) for result in results],
            {name: array[block].astype(U32, order="C").reshape(-1) for name, array in inputs.items()},
        )
    return results


def _fill(formula: Formula, results: list[Array], inputs: dict[Any, Array]) -> None:
    fixed: dict[Any, Any] = {
        KEY[0].value: formula.key[0],
        KEY[1].value: formula.key[1],
        **dict(enumerate(formula.numbers)),
    }
    places: Any = slice(None)
    for attempt in range(2**32):
        *values, accepted = _evaluator(formula.roots)(fixed | inputs | {ATTEMPT.value: attempt})
        for result, value in zip(results, values, strict=True):
            result[places] = value
        if accepted.all():
            return
        places = np.arange(len(results[0]))[places][~accepted]
        inputs = {name: array[~accepted] for name, array in inputs.items()}
