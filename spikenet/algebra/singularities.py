"""Takes the 0/0 out of rates such as x / (exp(x/k) - 1), however their factors are arranged."""

from collections import Counter
from collections.abc import Collection
from functools import reduce
from operator import and_, mul
from typing import NamedTuple

import numpy as np

from .expr import Expr, call, literal, rewrite, select, symbols, with_args
from .functions import compute
from .linear import linear_terms

_LINEAR_AT_ZERO = ("expm1", "sinh", "tanh", "sin", "tan", "log1p", "arcsin", "arctan")


def _is_call(each: Expr, name: str) -> bool:
    return each.op == "call" and each.value == name


def _without_cancellation(each: Expr) -> Expr:
    if each.op == "sub" and (last := each.args[1]).op == "div" and last.args[0] is each.args[0] is literal(1):
        return -call("expm1", -last.args[1].args[0]) if _is_call(last.args[1], "exp") else each
    if each.op in ("add", "sub"):
        for first, (growth, one) in enumerate((each.args[::-1], each.args)):
            if _is_call(growth, "exp") and one.is_literal(1 if each.op == "sub" else -1):
                small = call("expm1", *growth.args)
                return small if first or each.op == "add" else -small
    return each


def _factors(each: Expr) -> tuple[list[Expr], list[Expr]]:
    """Those above and below the line."""
    if each.op == "neg":
        above, below = _factors(each.args[0])
        return [literal(-1), *above], below
    if each.op not in ("mul", "div"):
        return [each], []
    (above, below), right = _factors(each.args[0]), _factors(each.args[1])
    more_above, more_below = right if each.op == "mul" else right[::-1]
    return above + more_above, below + more_below


class _Match(NamedTuple):
    """Two factors that vanish together."""

    #: Lower is surer: a ratio that reads a variable may itself divide by zero.
    doubt: tuple[int, int, str]
    ratio: Expr
    #: The condition on the other names under which they do.
    same_root: Expr


def _match(factor: Expr, root: Expr, parameters: Collection[str]) -> _Match | None:
    """They must be equal, or both be linear in one name."""
    if factor is root:
        return _Match((0, 0, ""), literal(1), literal(0).equals(0))
    found = []
    for name in set(symbols(factor)) & set(symbols(root)):
        f, u = linear_terms(factor, [name]), linear_terms(root, [name])
        if f and u:
            left, right = f.get(None, literal(0)) * u[name], u.get(None, literal(0)) * f[name]
            same_root, read = call("abs", left - right) <= 1e-12 * call("abs", left), symbols(f[name], u[name])
            doubt = (sum(each not in parameters for each in read), len(read), str(name))
            if _always(same_root) or symbols(same_root):
                found.append(_Match(doubt, f[name] / u[name], same_root))
    return min(found, key=lambda each: (not _always(each.same_root), each.doubt), default=None)


def _always(condition: Expr) -> bool:
    """Tried on arbitrary values, since the parameters may yet change."""
    values = {name: np.sqrt([2.0 + k, 7.0 + 3 * k]) for k, name in enumerate(symbols(condition))}
    return bool(compute(condition, values).all())


def _product(above: list[Expr], below: list[Expr]) -> Expr:
    return reduce(mul, above, literal(1)) / reduce(mul, below, literal(1))


def _factored(each: Expr) -> list[Expr]:
    """A sum, with the factors that all its terms share taken out."""
    if each.op not in ("add", "sub"):
        return [each]
    sides = [([x for factor in above for x in _factored(factor)], below) for above, below in map(_factors, each.args)]
    shared = Counter(sides[0][0]) & Counter(sides[1][0])
    rests = (_product(list((Counter(above) - shared).elements()), below) for above, below in sides)
    return [*shared.elements(), with_args(each, rests)] if shared else [each]


def _divided(factors: list[Expr], x: Expr, parameters: Collection[str]) -> tuple[Expr, list[Expr]] | None:
    """The product of `factors` over x, if some of them cancel, and the conditions under which they do."""
    roots, divisors = _factors(x)
    for spread in (factors, [each for factor in factors for each in _factored(factor)]):
        above, below, conditions = list(spread), list[Expr](), list[Expr]()
        for root in roots:
            matches = [(found, k) for k, each in enumerate(above) if (found := _match(each, root, parameters))]
            if matches and symbols(root):
                found, k = min(matches, key=lambda each: (not _always(each[0].same_root), each[0].doubt))
                above[k] = found.ratio
                conditions.append(found.same_root)
            else:
                below.append(root)
        if conditions:
            return _product(above + divisors, below), [each for each in conditions if not _always(each)]
    return None


def _over_argument(small: Expr, is_divisor: bool) -> Expr:
    """f(x) / x, or for a divisor x / f(x). It is 1 at 0."""
    (x,) = small.args
    if small.value == "expm1":
        return call("bernoulli" if is_divisor else "exprel", x)
    return select(call("abs", x) < 1e-20, 1, x / small if is_divisor else small / x)


def _cancelled(each: Expr, parameters: Collection[str]) -> Expr:
    if each.op not in ("mul", "div"):
        return each
    above, below = _factors(each)
    for own, other in ((below, above), (above, below)):
        for small in (factor for factor in own if factor.op == "call" and factor.value in _LINEAR_AT_ZERO):
            if found := _divided(other, small.args[0], parameters):
                own.remove(small)
                ratio = _over_argument(small, is_divisor=own is below)
                safe = _product([found[0], ratio], own) if own is below else _product([*own, ratio], [found[0]])
                return select(reduce(and_, found[1]), safe, each) if found[1] else _cancelled(safe, parameters)
    if each.op == "div" and _is_call(each.args[1], "exprel"):
        return each.args[0] * call("bernoulli", *each.args[1].args)
    return each


def without_singularities(root: Expr, parameters: Collection[str]) -> Expr:
    return rewrite(root, lambda each: _cancelled(_without_cancellation(each), parameters))
