"""The little algebra that integrators need. It sees through sums, products and quotients, and nothing else."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from ..base.arrays import BOOL
from .expr import Expr, literal, symbols, walk, with_args
from .functions import TRANSCENDENTAL

#: Coefficients by symbol name. The part that multiplies no symbol is under None.
Terms = dict[Any, Expr]

_ONE = literal(1)


def linear_terms(root: Expr, unknowns: Collection[Any]) -> Terms | None:
    """Write `root` as a sum of unknowns times coefficients that hold no unknown, if it has that form."""
    found: dict[Expr, Terms | None] = {}
    for expr in walk([root]):
        parts = [found[arg] for arg in expr.args]
        if expr.op == "symbol" and expr.value in unknowns:
            found[expr] = {expr.value: _ONE}
        elif all(part is not None and part.keys() == {None} for part in parts):
            found[expr] = {None: expr}
        else:
            known = [part for part in parts if part is not None]
            found[expr] = _combine(expr, known) if len(known) == len(parts) else None
    return found[root]


def _combine(expr: Expr, parts: list[Terms]) -> Terms | None:
    if expr.op == "neg":
        return {name: -term for name, term in parts[0].items()}
    if expr.op in ("add", "sub"):
        total = dict(parts[0])
        for name, term in parts[1].items():
            signed = term if expr.op == "add" else -term
            total[name] = total[name] + signed if name in total else signed
        return total
    if expr.op in ("mul", "div") and parts[1].keys() == {None}:
        return {name: with_args(expr, (term, parts[1][None])) for name, term in parts[0].items()}
    if expr.op == "mul" and parts[0].keys() == {None}:
        return {name: parts[0][None] * term for name, term in parts[1].items()}
    return None


def factors_of(expr: Expr) -> tuple[list[Expr], list[Expr]]:
    """Those above and below the line."""
    if expr.op == "neg":
        above, below = factors_of(expr.args[0])
        return [literal(-1), *above], below
    if expr.op not in ("mul", "div"):
        return [expr], []
    (above, below), right = factors_of(expr.args[0]), factors_of(expr.args[1])
    more_above, more_below = right if expr.op == "mul" else right[::-1]
    return above + more_above, below + more_below


def constant_nodes(root: Expr, is_constant: Callable[[Any], bool]) -> set[Expr]:
    """The parts of `root` that read only symbols for which `is_constant` holds."""
    constant: set[Expr] = set()
    for expr in walk([root]):
        if is_constant(expr.value) if expr.op == "symbol" else all(arg in constant for arg in expr.args):
            constant.add(expr)
    return constant


def constant_slope(root: Expr, name: Any, is_constant: Callable[[Any], bool]) -> Expr | None:
    """The sum of all `c` for which `c * name` is a term of `root` and `c` is constant: a leak, say."""
    constant = constant_nodes(root, is_constant)
    found: dict[Expr, Terms] = {}
    for expr in walk([root]):
        if expr in constant:
            found[expr] = {None: expr}
        elif expr.op == "symbol":
            found[expr] = {name: _ONE} if expr.value == name else {}
        elif expr.op == "mul":
            left, right = (found[arg] for arg in expr.args)
            pairs = ((left, right), (right, left))
            slopes = [a[name] * b[None] for a, b in pairs if name in a and None in b]
            found[expr] = {name: sum(slopes[1:], slopes[0])} if slopes else {}
            if None in left and None in right:
                found[expr][None] = left[None] * right[None]
        elif expr.op in ("neg", "add", "sub") or (expr.op == "div" and expr.args[1] in constant):
            found[expr] = _combine(expr, [found[arg] for arg in expr.args]) or {}
            if expr.op == "sub" and name not in found[expr]:  # The 1 in (1 - h) * x is no leak, since h can cancel it.
                found[expr] = {}
        else:
            found[expr] = {}
    return found[root].get(name)


@dataclass(frozen=True)
class _Scaled:
    factor: Expr
    rest: Expr

    def product(self) -> Expr:
        return -self.rest if self.factor.is_literal(-1) else self.rest * self.factor


def _is_plain_choice(expr: Expr, constant: Collection[Expr]) -> bool:
    """Whether it chooses between values that can be gathered. They cannot if the condition reads parts of them, which
    would then be worked out twice, or if it may be there to avoid a division by zero: by a parameter, or by a variable
    that it tests, whose reciprocal would overflow on the way to zero."""
    if expr.op != "select" or expr.type == BOOL:
        return False
    inner = [x for x in walk(expr.args[1:], constant) if x.args and x not in constant]
    divisors = [x for y in walk(expr.args[1:]) if y.op == "div" for side in factors_of(y.args[1]) for x in side]
    tested = set(walk(expr.args[:1]))
    is_guarded = any(symbols(x) and (x in constant or x in tested) for x in divisors)
    return not is_guarded and tested.isdisjoint(inner)


def gather_constants(root: Expr, is_constant: Callable[[Any], bool]) -> Expr:
    """Collect each product's constant factors into one, so that `dt * (x / c)` costs a single multiplication.

    What is compared or rounded stays as written: `floor(t / period)` must not be moved by the last bit of `1 / period`.
    """
    constant = constant_nodes(root, is_constant)
    found: dict[Expr, _Scaled] = {}
    for expr in walk([root]):
        parts = [found[arg] for arg in expr.args]
        if expr in constant:
            found[expr] = _Scaled(expr, _ONE) if expr.type == _ONE.type else _Scaled(_ONE, expr)
        elif expr.op == "neg":
            found[expr] = _Scaled(-parts[0].factor, parts[0].rest)
        elif expr.op == "mul":
            found[expr] = _Scaled(parts[0].factor * parts[1].factor, parts[0].rest * parts[1].rest)
        elif expr.op == "div":
            above, below = (part.rest for part in parts)
            # A reciprocal is quicker than a quotient on a GPU, and often serves several.
            inverse = below.args[1] if below.op == "div" and below.args[0] is _ONE else _ONE / below
            found[expr] = _Scaled(parts[0].factor / parts[1].factor, above * inverse)
        elif expr.op in ("add", "sub") or (expr.op == "call" and expr.value in TRANSCENDENTAL):
            found[expr] = _Scaled(_ONE, with_args(expr, (part.product() for part in parts)))
        elif _is_plain_choice(expr, constant):
            found[expr] = _Scaled(_ONE, with_args(expr, (expr.args[0], *(part.product() for part in parts[1:]))))
        else:
            found[expr] = _Scaled(_ONE, expr)
    return found[root].product()
