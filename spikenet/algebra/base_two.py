"""Exponentials and the logarithm in base two, for rates. They take half the work of those in base e.

A rate's exponent nearly always has a constant factor, which takes in the change of base for nothing. Rounding that
product costs as many units of the last place as the exponent is large, so the polynomials need be no finer than that.
"""

from fractions import Fraction
from functools import cache
from math import factorial

from .exponential import LN2, log_parts, signed_power, with_log_limits
from .expr import Expr, reinterpret, select
from .floats import FORMATS, at_least, at_most, economized, fused, polynomial


@cache
def _series(terms: int) -> list[float]:
    """Of (2**r - 1) / r, for r within a half of zero."""
    series = [LN2**n / factorial(n) for n in range(1, terms + 3)]
    return list(map(float, economized(economized(series, Fraction(1, 2)), Fraction(1, 2))))


def _parts(x: Expr, top: float) -> tuple[Expr, Expr, Expr]:
    """`rest`, `slope` and `scale`, such that 2**x = scale * (1 + rest * slope). The ends are as those of `exp`."""
    format = FORMATS[x.type]
    x = at_most(at_least(x, -format.bias), format.bias + top)
    shift = format.integer_shift + format.bias
    shifted = x + shift
    rest = x - (shifted - shift)
    scale = reinterpret(reinterpret(shifted, format.word) << format.fraction_bits, x.type)
    return rest, polynomial(rest, _series(format.pick(5, 11)), fuses=True), scale


def exp2(x: Expr, addend: Expr | None = None) -> Expr:
    """2**x, perhaps plus something."""
    rest, slope, scale = _parts(x, top=1)
    mantissa = fused(slope, rest, 1)
    return mantissa * scale if addend is None else fused(mantissa, scale, addend)


def exp2m1(x: Expr) -> Expr:
    """2**x - 1. It stops at the largest floats, from which any step overflows."""
    rest, slope, scale = _parts(x, top=0.49)
    return fused(rest * slope, scale, scale - 1)


def exprel2(x: Expr) -> Expr:
    """(2**x - 1) / x."""
    return select(abs(x) < 1e-20, float(LN2), exp2m1(x) * (1 / at_most(x, FORMATS[x.type].bias + 1)))


def bernoulli2(x: Expr) -> Expr:
    """x / (2**x - 1)."""
    return select(abs(x) < 1e-20, float(1 / LN2), x * (1 / exp2m1(x)))


def positive_log2(x: Expr) -> Expr:
    """Of a finite number above zero, from the series of atanh."""
    k, f = log_parts(x)
    s = f * (1 / (2 + f))
    series = [float(2 / LN2 / (2 * n + 1)) for n in range(FORMATS[x.type].pick(5, 11))]
    return fused(s, polynomial(s * s, series, fuses=True), k)


def rough_log2(x: Expr) -> Expr:
    return with_log_limits(x, positive_log2(x))


def rough_power(x: Expr, y: Expr) -> Expr:
    return signed_power(x, y, exp2(rough_log2(abs(x)) * y))
