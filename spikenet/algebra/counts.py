"""Poisson counts for a mean that is known only as the step runs, without a loop."""

from math import nan

from .exponential import exp
from .expr import Expr, cast, select, unary
from .floats import at_least, at_most, polynomial

_LARGE_MEAN = 16
#: Up to a mean of 16, less than 10⁻¹⁰ of the probability lies beyond this count.
_MOST = 48


def _by_inversion(mean: Expr, uniform: Expr) -> Expr:
    """The tails are summed from their far end, so that rounding cannot make a rare count common."""
    chances = [exp(-mean)]
    for count in range(1, _MOST + 1):
        chances.append(chances[-1] * (mean * (1 / count)))
    tail = chances.pop()
    found = cast(uniform < tail, mean.type)
    for chance in reversed(chances[1:]):
        tail = tail + chance
        found = found + cast(uniform < tail, mean.type)
    return found


def _from_normal(mean: Expr, normal: Expr) -> Expr:
    """The expansion of the quantile about the normal one (Giles, 2016), to the term in 1/mean."""
    root, square = unary("sqrt", mean), normal * normal
    skew = polynomial(square, [1 / 3, 1 / 6]) - normal * polynomial(square, [1 / 36, 1 / 72]) / root
    whole = unary("floor", mean)
    excess = (mean - whole) + root * normal + skew + polynomial(square, [-8 / 405, 7 / 810, 1 / 270]) / mean
    return at_least(whole + unary("floor", excess), 0)


def poisson(mean: Expr, uniform: Expr, normal: Expr) -> Expr:
    """A count, from a uniform and a normal random number. A negative mean gives NaN."""
    small = _by_inversion(at_most(mean, _LARGE_MEAN), uniform)
    return select(mean < 0, nan, select(mean < _LARGE_MEAN, small, _from_normal(at_least(mean, _LARGE_MEAN), normal)))
