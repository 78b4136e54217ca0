"""Bounds on an expression, from bounds on its symbols.

They are safe but not tight: each use of a symbol counts as independent, apart from squares. NaN stands for a bound that
is unknown, as it is for any function that is not listed here. Truth values are bounded by 0 and 1.

`Pairwise` draws its edges by these bounds, so making one tighter changes what a seed gives.
"""

from collections.abc import Mapping
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import BOOL, F64, Array
from .expr import Expr, call, symbol, walk
from .functions import ROUNDING_ERROR, compute

#: These never fall as an argument grows.
_RISING = ("sqrt", "floor", "ceil", "round", "int", "sign", "min", "max", "clip")
#: Nor would these, but for their last bits.
_NEARLY_RISING = ("exp", "expm1", "log", "log1p", "log2", "log10", "sinh", "tanh", "arctan")
_LAST_BITS = 2.0**-40


class Interval(NamedTuple):
    low: Array
    high: Array


_UNKNOWN = Interval(np.array(np.nan), np.array(np.nan))


def _hull(*values: Array) -> Interval:
    return Interval(reduce(np.minimum, values), reduce(np.maximum, values))


def _where(condition: Array, a: Interval, b: Interval) -> Interval:
    return Interval(np.where(condition, a.low, b.low), np.where(condition, a.high, b.high))


def _widened(x: Interval) -> Interval:
    return Interval(x.low * (1 - np.sign(x.low) * _LAST_BITS), x.high * (1 + np.sign(x.high) * _LAST_BITS))


def magnitudes(x: Interval) -> Interval:
    return Interval(np.maximum(np.maximum(x.low, -x.high), 0), np.maximum(-x.low, x.high))


def _applied(function: str, *arguments: Array) -> Array:
    return compute(call(function, *map(symbol, range(len(arguments)))), dict(enumerate(arguments)))


def _remainder(a: Interval, b: Interval) -> Interval:
    ends = Interval(_applied("mod", a.low, b.low), _applied("mod", a.high, b.low))
    is_one_turn = (b.low == b.high) & (np.floor(a.low / b.low) == np.floor(a.high / b.low))
    is_known = (b.low > 0) & np.isfinite(a.high - a.low)
    return _where(is_known, _where(is_one_turn, ends, Interval(np.zeros(()), b.high)), _UNKNOWN)


def _of_call(function: str, parts: list[Interval]) -> Interval:
    a, b = parts[0], parts[-1]
    if function == ROUNDING_ERROR:
        a = magnitudes(a)
        return Interval(_applied(function, a.low), _applied(function, a.high))
    if function in _RISING or function in _NEARLY_RISING:
        ends = Interval(*(_applied(function, *end) for end in zip(*parts, strict=True)))
        return ends if function in _RISING else _widened(ends)
    match function:
        case "abs":
            return magnitudes(a)
        case "mod":
            return _remainder(a, b)
        case "pow":
            return _where(a.low >= 0, _widened(_hull(*(_applied("pow", x, y) for x in a for y in b))), _UNKNOWN)
        case "sin" | "cos":
            return _where(np.isfinite(a.high - a.low), _widened(Interval(-np.ones(()), np.ones(()))), _UNKNOWN)
    return _UNKNOWN


def _truth(surely: Array, surely_not: Array) -> Interval:
    return Interval(surely * 1.0, 1.0 - surely_not)


def _of_operation(expr: Expr, parts: list[Interval]) -> Interval:
    a, b = parts[0], parts[-1]
    match expr.op:
        case "call":
            return _of_call(expr.value, parts)
        case "add":
            return Interval(a.low + b.low, a.high + b.high)
        case "sub":
            return Interval(a.low - b.high, a.high - b.low)
        case "neg":
            return Interval(-a.high, -a.low)
        case "mul" if expr.args[0] is expr.args[1]:
            return Interval(*(end * end for end in magnitudes(a)))
        case "mul":
            return _hull(*(x * y for x in a for y in b))
        case "div":
            return _where((b.low > 0) | (b.high < 0), _hull(*(x / y for x in a for y in b)), _UNKNOWN)
        case "lt":
            return _truth(a.high < b.low, a.low >= b.high)
        case "le":
            return _truth(a.high <= b.low, a.low > b.high)
        case "eq" | "ne":
            same, apart = (a.low == b.high) & (a.high == b.low), (a.high < b.low) | (a.low > b.high)
            return _truth(same, apart) if expr.op == "eq" else _truth(apart, same)
        case "and" | "or" if expr.type == BOOL:
            join = np.minimum if expr.op == "and" else np.maximum
            return Interval(join(a.low, b.low), join(a.high, b.high))
        case "not" if expr.type == BOOL:
            return Interval(1 - a.high, 1 - a.low)
        case "select":
            return _where(a.low == 1, parts[1], _where(a.high == 0, b, _hull(*parts[1], *b)))
    return Interval(np.zeros(()), np.ones(())) if expr.type == BOOL else _UNKNOWN


def bounds(root: Expr, given: Mapping[Any, Interval]) -> Interval:
    """The arrays of `given` broadcast together."""
    found: dict[Expr, Interval] = {}
    with np.errstate(all="ignore"):
        for expr in walk([root]):
            if expr.op == "literal":
                found[expr] = Interval(np.array(expr.value, F64), np.array(expr.value, F64))
            elif expr.op == "symbol":
                found[expr] = given[expr.value]
            else:
                low, high = _of_operation(expr, [found[arg] for arg in expr.args])
                found[expr] = _hull(low, high)  # One unknown end makes both unknown.
    return found[root]
