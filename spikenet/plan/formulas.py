"""Random numbers as formulas of a counter, which the host or a device can evaluate for any element alone."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np

from ..algebra.evaluate import Evaluator
from ..algebra.expr import Expr, literal, symbol, walk, with_args
from ..algebra.functions import compute, expand_calls
from ..algebra.linear import constant_nodes
from ..algebra.random import Key, Words, philox
from ..base.arrays import F64, U32, Array

ROW, POSITION, ATTEMPT, AVOIDED = (symbol(name, U32) for name in ("row", "position", "attempt", "avoided"))
KEY = (symbol("key0", U32), symbol("key1", U32))
#: Any further numbers of a formula are written into its code.
MOST_NUMBERS = 16


def words_of(key: tuple[Expr, Expr]) -> Words:
    """The random words that a stream has for a row and a position in it."""
    return philox((POSITION, ROW, ATTEMPT, literal(0, U32)), key)


@dataclass(frozen=True)
class Column:
    """The name of a symbol for an entry of `PairTables`: of the row's table, or else of the partner's."""

    of_row: bool
    number: int


@dataclass(frozen=True)
class Formula:
    """Values, followed by whether to accept them or to make another attempt. Its numbers are symbols 0, 1, 2..."""

    roots: tuple[Expr, ...]
    numbers: tuple[float, ...]
    key: Key

    @classmethod
    def of(cls, make: Callable[[Words, Callable[[float], Expr]], Sequence[Expr]], key: Key) -> Self:
        """`make` gets four random words, and a function that turns a number into data, so that it needs no compiling.

        It returns the values and then whether to accept them, which is `ALWAYS` unless some are to be drawn again.
        """
        numbers: list[float] = []

        def number(value: float) -> Expr:
            if len(numbers) == MOST_NUMBERS:
                return literal(value)
            numbers.append(float(value))
            return symbol(len(numbers) - 1, F64)

        roots = tuple(make(words_of(KEY), number))
        return cls(roots, tuple(numbers), key)


def lowered_for_formula(root: Expr, meanings: Mapping[Any, Expr], number: Callable[[float], Expr]) -> Expr:
    """A user's expression with its functions expanded, its symbols replaced and its constants turned into data."""
    constant = {expr for expr in constant_nodes(root, lambda _: False) if expr.type == F64}
    new: dict[Expr, Expr] = {}
    for expr in walk([root], constant):
        if expr in constant:
            new[expr] = number(float(compute(expr, {})))
        else:
            new[expr] = (
                meanings[expr.value] if expr.op == "symbol" else with_args(expr, map(new.__getitem__, expr.args))
            )
    return expand_calls(new[root])[0]


_BLOCK = 2**14  # Temporaries of this length stay in cache.
_evaluator = lru_cache(maxsize=64)(Evaluator)


def draw(formula: Formula, row: Any, position: Any, avoided: Any = 0) -> list[Array]:
    """Evaluates a formula on the host. The arguments broadcast together."""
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


class PairTables(NamedTuple):
    """What formulas read of the two neurons of an edge. They are indexed [row, column] and [partner, column]."""

    of_rows: Array
    of_partners: Array

    def evaluate(self, formula: Formula, rows: Array, partners: Array, positions: Array | None = None) -> list[Array]:
        """Evaluates a formula on the host, for each of these edges. One that draws needs their positions."""
        results = [np.empty(len(rows), root.type) for root in formula.roots[:-1]]
        for first in range(0, len(rows), _BLOCK):
            block, inputs = slice(first, first + _BLOCK), dict[Any, Array]()
            for of_row, table, members in ((True, self.of_rows, rows), (False, self.of_partners, partners)):
                columns = table.take(members[block], axis=0).T if table.size else ()
                inputs |= {Column(of_row, k): column for k, column in enumerate(columns)}
            if positions is not None:
                inputs |= {ROW.value: rows[block].astype(U32), POSITION.value: positions[block].astype(U32)}
            _fill(formula, [result[block] for result in results], inputs)
        return results


NO_TABLES = PairTables(np.empty((0, 0)), np.empty((0, 0)))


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


def draw_values(formula: Formula, rows: Array, positions: Array) -> Array:
    """The formula's first value, indexed [row, position]."""
    return draw(formula, rows[:, None], positions)[0]
