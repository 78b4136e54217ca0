"""Takes the 0/0 out of rates such as x / (exp(x/k) - 1), however their factors are arranged."""

from collections import Counter
from collections.abc import Collection
from functools import reduce
from operator import and_, mul
from typing import NamedTuple

import numpy as np

from .expr import Expr, call, literal, rewrite, select, symbols, walk, with_args
from .functions import compute
from .linear import factors_of, linear_terms

_LINEAR_AT_ZERO = ("expm1", "sinh", "tanh", "sin", "tan", "log1p", "arcsin", "arctan")


def _is_call(expr: Expr, name: str) -> bool:
    return expr.op == "call" and expr.value == name


def _without_cancellation(expr: Expr) -> Expr:
    if expr.op == "sub" and (last := expr.args[1]).op == "div" and last.args[0] is expr.args[0] is literal(1):
        return -call("expm1", -last.args[1].args[0]) if _is_call(last.args[1], "exp") else expr
    if expr.op in ("add", "sub"):
        for first, (growth, one) in enumerate((expr.args[::-1], expr.args)):
            if _is_call(growth, "exp") and one.is_literal(1 if expr.op == "sub" else -1):
                small = call("expm1", *growth.args)
                return small if first or expr.op == "add" else -small
    return expr


class _Match(NamedTuple):
    """Two factors that vanish together."""

    #: Lower is surer: a ratio that reads a variable may itself divide by zero.
    doubt: tuple[int, int, str]
    ratio: Expr
    #: The condition on the other names under which they do.
    same_root: Expr


def _variables(expr: Expr, parameters: Collection[str]) -> set[str]:
    return set(symbols(expr)).difference(parameters)


def _match(factor: Expr, root: Expr, parameters: Collection[str]) -> _Match | None:
    """They must be equal, or both be linear in one name."""
    if factor is root:
        return _Match((0, 0, ""), literal(1), literal(0).equals(0))
    found = []
    for name in set(symbols(factor)) & (_variables(root, parameters) or set(symbols(root))):
        f, u = linear_terms(factor, [name]), linear_terms(root, [name])
        if f and u:
            left, right = f.get(None, literal(0)) * u[name], u.get(None, literal(0)) * f[name]
            same_root, read = call("abs", left - right) <= 1e-12 * call("abs", left), symbols(f[name], u[name])
            doubt = (sum(other not in parameters for other in read), len(read), str(name))
            if _always(same_root) or symbols(same_root):
                found.append(_Match(doubt, f[name] / u[name], same_root))
    return min(found, key=lambda match: (not _always(match.same_root), match.doubt), default=None)


def _always(condition: Expr) -> bool:
    """Tried on arbitrary values, since the parameters may yet change."""
    values = {name: np.sqrt([2.0 + k, 7.0 + 3 * k]) for k, name in enumerate(symbols(condition))}
    return bool(compute(condition, values).all())


def _product(above: list[Expr], below: list[Expr]) -> Expr:
    return reduce(mul, above, literal(1)) / reduce(mul, below, literal(1))


def _factored(expr: Expr) -> list[Expr]:
    """A sum, with the factors that all its terms share taken out."""
    if expr.op not in ("add", "sub"):
        return [expr]
    sides = [([x for factor in above for x in _factored(factor)], below) for above, below in map(factors_of, expr.args)]
    shared = Counter(sides[0][0]) & Counter(sides[1][0])
    rests = (_product(list((Counter(above) - shared).elements()), below) for above, below in sides)
    return [*shared.elements(), with_args(expr, rests)] if shared else [expr]


def _divided(
    factors: list[Expr], x: Expr, parameters: Collection[str], needs_variable: bool
) -> tuple[Expr, list[Expr]] | None:
    """The product of `factors` over x, if some of them cancel, and the conditions under which they do."""
    roots, divisors = factors_of(x)
    for spread in (factors, [piece for factor in factors for piece in _factored(factor)]):
        above, below, conditions = list(spread), list[Expr](), list[Expr]()
        for root in roots:
            matches = [(found, k) for k, piece in enumerate(above) if (found := _match(piece, root, parameters))]
            if matches and symbols(root):
                found, k = min(matches, key=lambda match: (not _always(match[0].same_root), match[0].doubt))
                above[k] = found.ratio
                conditions.append(found.same_root)
            else:
                below.append(root)
        if conditions and (not needs_variable or any(_variables(x, parameters) for x in roots if x not in below)):
            return _product(above + divisors, below), [condition for condition in conditions if not _always(condition)]
    return None


def _over_argument(small: Expr, is_divisor: bool) -> Expr:
    """f(x) / x, or for a divisor x / f(x). It is 1 at 0."""
    (x,) = small.args
    if small.value == "expm1":
        return call("bernoulli" if is_divisor else "exprel", x)
    return select(call("abs", x) < 1e-20, 1, x / small if is_divisor else small / x)


def _cancelled(expr: Expr, parameters: Collection[str], needs_variable: bool) -> Expr:
    if expr.op not in ("mul", "div"):
        return expr
    above, below = factors_of(expr)
    for own, other in ((below, above), (above, below)):
        for small in (factor for factor in own if factor.op == "call" and factor.value in _LINEAR_AT_ZERO):
            if found := _divided(other, small.args[0], parameters, needs_variable):
                own.remove(small)
                ratio = _over_argument(small, is_divisor=own is below)
                safe = _product([found[0], ratio], own) if own is below else _product([*own, ratio], [found[0]])
                if found[1]:
                    return select(reduce(and_, found[1]), safe, expr)
                return _cancelled(safe, parameters, needs_variable)
    return _without_exprel_below(expr)


def _without_exprel_below(expr: Expr) -> Expr:
    if expr.op == "div" and _is_call(expr.args[1], "exprel"):
        return expr.args[0] * call("bernoulli", *expr.args[1].args)
    return expr


def _can_vanish(root: Expr) -> bool:
    return any(x.op == "call" and x.value in _LINEAR_AT_ZERO for x in walk([root]))


def without_singularities(root: Expr, parameters: Collection[str]) -> Expr:
    """Variables cancel first. Otherwise a shared constant, such as Faraday's, could take the place of the voltage."""
    if not _can_vanish(rewrite(root, _without_cancellation)):  # That spares a search through all its products.
        return rewrite(root, _without_exprel_below)
    root = rewrite(root, lambda expr: _cancelled(_without_cancellation(expr), parameters, needs_variable=True))
    if not _can_vanish(root):
        return root
    return rewrite(root, lambda expr: _cancelled(expr, parameters, needs_variable=False))
