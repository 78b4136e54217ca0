"""Takes the 0/0 out of rates such as x / (exp(x/k) - 1), however their factors are arranged."""

from functools import reduce
from operator import mul

import numpy as np

from .expr import Expr, call, literal, rewrite, select, symbols
from .functions import compute
from .linear import linear_terms


def _is_call(each: Expr, name: str) -> bool:
    return each.op == "call" and each.value == name


def _without_cancellation(each: Expr) -> Expr:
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


def _ratio(factor: Expr, exponent: Expr) -> tuple[Expr, Expr] | None:
    """If both are linear in one name: `factor / exponent`, and the condition on the others under which that holds."""
    if factor is exponent:
        return literal(1), literal(0).equals(0)
    found = []
    for name in set(symbols(factor)) & set(symbols(exponent)):
        f, u = linear_terms(factor, [name]), linear_terms(exponent, [name])
        if f and u:
            left, right = f.get(None, literal(0)) * u[name], u.get(None, literal(0)) * f[name]
            same_root = call("abs", left - right) <= 1e-12 * call("abs", left)
            found.append((len(symbols(f[name], u[name])), str(name), f[name] / u[name], same_root))
    return min(found, key=lambda each: each[:2])[2:] if found else None


def _always(condition: Expr) -> bool:
    """Tried on arbitrary values, since the parameters may yet change."""
    values = {name: np.sqrt([2.0 + k, 7.0 + 3 * k]) for k, name in enumerate(symbols(condition))}
    return bool(compute(condition, values).all())


def _cancelled(each: Expr) -> Expr:
    if each.op not in ("mul", "div"):
        return each
    above, below = _factors(each)
    for own, other, function in ((below, above, "bernoulli"), (above, below, "exprel")):
        for small in (factor for factor in own if _is_call(factor, "expm1")):
            for factor in other:
                if (found := _ratio(factor, small.args[0])) is None:
                    continue
                (ratio, same_root), certain = found, _always(found[1])
                if certain or symbols(same_root):
                    own.remove(small)
                    other[other.index(factor)] = ratio
                    safe = reduce(mul, [*above, call(function, *small.args)]) / reduce(mul, below, literal(1))
                    return safe if certain else select(same_root, safe, each)
    if each.op == "div" and _is_call(each.args[1], "exprel"):
        return each.args[0] * call("bernoulli", *each.args[1].args)
    return each


def without_singularities(root: Expr) -> Expr:
    return rewrite(root, lambda each: _cancelled(_without_cancellation(each)))
