"""How fast an expression changes with one name: along its chord, or along its tangent."""

from collections.abc import Callable
from functools import partial, reduce
from operator import add
from typing import Any, NamedTuple

from .expr import Expr, call, literal, select, walk

_ONE, _ZERO = literal(1), literal(0)


class Chord(NamedTuple):
    """The two differ only where a product can be read in two ways, as x * (1 - x) can."""

    lowest: Expr
    highest: Expr

    def map(self, function: Callable[[Expr], Expr]) -> "Chord":
        return _spanning(function(self.lowest), function(self.highest))


def _spanning(*slopes: Expr) -> Chord:
    distinct = list(dict.fromkeys(slopes))
    return Chord(reduce(partial(call, "min"), distinct), reduce(partial(call, "max"), distinct))


def _chord_of(expr: Expr, parts: list[Chord | None]) -> Chord | None:
    if expr.op in ("neg", "add", "sub"):
        last = parts[-1]
        signed = Chord(-last.highest, -last.lowest) if last and expr.op != "add" else last
        first = None if expr.op == "neg" else parts[0]
        return (
            Chord(first.lowest + signed.lowest, first.highest + signed.highest) if first and signed else first or signed
        )
    if expr.op == "mul":
        return _spanning(
            *(end * other for part, other in zip(parts, expr.args[::-1], strict=True) for end in part or ())
        )
    if expr.op == "div" and parts[0]:
        return parts[0].map(lambda end: end / expr.args[1])
    if expr.op == "select" and (parts[1] or parts[2]):
        one, other = (part or Chord(_ZERO, _ZERO) for part in parts[1:])
        return Chord(*(select(expr.args[0], a, b) for a, b in zip(one, other, strict=True)))
    return None


def chord(root: Expr, name: Any) -> Chord | None:
    """What multiplies `name`, with all functions of it and all divisors taken as they stand.

    For a sum of currents g(v) * (v - e), that is the sum of the conductances. None if nothing multiplies it.
    """
    found: dict[Expr, Chord | None] = {}
    for expr in walk([root]):
        parts = [found[arg] for arg in expr.args]
        is_name = expr.op == "symbol" and expr.value == name
        found[expr] = Chord(_ONE, _ONE) if is_name else _chord_of(expr, parts) if any(parts) else None
    return found[root]


def _near_zero(x: Expr, limit: float, elsewhere: Expr) -> Expr:
    return select(call("abs", x) < 0.01, limit, elsewhere)


#: From a function's argument and its value. Those that are left out, such as `floor`, have no slope.
_TANGENTS: dict[str, Callable[[Expr, Expr], Expr]] = {
    "exp": lambda x, y: y,
    "expm1": lambda x, y: y + 1,
    "exprel": lambda x, y: _near_zero(x, 0.5, y + (1 - y) / x),
    "bernoulli": lambda x, y: _near_zero(x, -0.5, y * ((1 - y) / x - 1)),
    "log": lambda x, y: 1 / x,
    "log1p": lambda x, y: 1 / (1 + x),
    "log2": lambda x, y: 1 / (x * 0.693147),
    "log10": lambda x, y: 1 / (x * 2.302585),
    "sinh": lambda x, y: call("cosh", x),
    "cosh": lambda x, y: call("sinh", x),
    "tanh": lambda x, y: 1 - y * y,
    "sin": lambda x, y: call("cos", x),
    "cos": lambda x, y: -call("sin", x),
    "tan": lambda x, y: 1 + y * y,
    "arcsin": lambda x, y: 1 / call("sqrt", 1 - x * x),
    "arccos": lambda x, y: -1 / call("sqrt", 1 - x * x),
    "arctan": lambda x, y: 1 / (1 + x * x),
    "sqrt": lambda x, y: 0.5 / y,
    "abs": lambda x, y: call("sign", x),
}


def _through(expr: Expr, k: int, inner: Expr) -> Expr | None:
    """The part of a node's slope that comes through its argument number k, whose own slope is `inner`."""
    args, function = expr.args, expr.value if expr.op == "call" else expr.op
    match function:
        case "add" | "sub" | "neg":
            return inner if function == "add" or (function == "sub" and k == 0) else -inner
        case "mul":
            return inner * args[1 - k]
        case "div":
            return (-inner * expr if k else inner) / args[1]
        case "select" if k:
            return select(args[0], *(inner, _ZERO)[:: 1 if k == 1 else -1])
        case "min" | "max" | "clip":
            return select(expr.equals(args[k]), inner, 0)
        case "pow":
            return inner * expr * (call("log", args[0]) if k else args[1] / args[0])
    return inner * _TANGENTS[function](args[0], expr) if function in _TANGENTS else None


def tangent(root: Expr, name: Any) -> Expr | None:
    """The derivative, or None for zero. It is good to a percent beside a 0/0, which is enough to damp a step."""
    found: dict[Expr, Expr | None] = {}
    for expr in walk([root]):
        parts = (_through(expr, k, inner) for k, arg in enumerate(expr.args) if (inner := found[arg]) is not None)
        terms = [_ONE] if expr.op == "symbol" and expr.value == name else [part for part in parts if part is not None]
        found[expr] = reduce(add, terms) if terms else None
    return found[root]


def mass_action_slope(root: Expr, name: Any) -> Expr | None:
    """The derivative through sums and products alone: of binding, diffusion and ohmic currents, which can be stiff.

    Functions and divisors are taken as they stand. A quotient that saturates, as a pump's x / (x + k) does, is left
    out: its slope is small, and would cost as much as the rate itself.
    """
    found: dict[Expr, Expr | None] = {}
    for expr in walk([root]):
        slopes = [found[arg] for arg in expr.args]
        counts = expr.op in ("add", "sub", "neg", "mul", "select") or (expr.op == "div" and slopes[1] is None)
        parts = (_through(expr, k, inner) for k, inner in enumerate(slopes) if counts and inner is not None)
        terms = [_ONE] if expr.op == "symbol" and expr.value == name else [part for part in parts if part is not None]
        found[expr] = reduce(add, terms) if terms else None
    return found[root]
