"""exp, log, powers and the hyperbolic functions, from exact operations alone."""

from fractions import Fraction
from functools import cache, lru_cache
from math import factorial, inf, ldexp, nan

from .expr import Expr, cast, literal, reinterpret, select
from .floats import (
    FORMATS,
    at_least,
    at_most,
    economized,
    exact_product,
    exact_sum,
    is_finite,
    is_whole,
    pieces,
    polynomial,
    with_sign_of,
)

LN2 = 2 * sum((Fraction(1, (2 * k + 1) * 3 ** (2 * k + 1)) for k in range(40)), Fraction(0))  # 2 atanh(1/3)
_LN10 = 3 * LN2 + 2 * sum(Fraction(1, (2 * k + 1) * 9 ** (2 * k + 1)) for k in range(20))  # 8 * 5/4
_ROOT_HALF = 0.7071067811865476


def _ln2_pieces(x: Expr) -> list[float]:
    return pieces(LN2, FORMATS[x.type].pick(15, 40), 2)


@cache
def _exp_series(degree: int) -> list[float]:
    """Of (e**r - 1 - r) / r**2."""
    return list(map(float, economized([Fraction(1, factorial(n)) for n in range(2, degree + 1)], LN2 / 2)))


def _exp_parts(x: Expr, tail: Expr | None = None, halvings: int = 0, top: float = 1.25) -> tuple[Expr, Expr]:
    """`fraction` and `scale`, such that e**(x + tail) / 2**halvings = scale * (1 + fraction).

    At the ends of its range, the power of two turns into zero and into infinity by itself, unless `top` is lowered.
    """
    format = FORMATS[x.type]
    x = at_most(at_least(x, float((halvings - format.bias) * LN2)), float((format.bias + top + halvings) * LN2))
    shift = format.integer_shift + (format.bias - halvings)
    shifted = x * float(1 / LN2) + shift
    k = shifted - shift
    high, low = _ln2_pieces(x)
    r = (x - k * high) - (k * low if tail is None else k * low - tail)
    series = polynomial(r, _exp_series(format.pick(7, 13)))
    return r + (r * r) * series, reinterpret(reinterpret(shifted, format.word) << format.fraction_bits, x.type)


def exp(x: Expr, tail: Expr | None = None, halvings: int = 0) -> Expr:
    fraction, scale = _exp_parts(x, tail, halvings)
    return (1 + fraction) * scale


def expm1(x: Expr) -> Expr:
    fraction, scale = _exp_parts(x)
    return select(scale < inf, fraction * scale, 0) + (scale - 1)


def exprel(x: Expr) -> Expr:
    """(e**x - 1) / x, which is 1 at 0."""
    return select(abs(x) < 1e-20, 1, expm1(x) / at_most(x, 1e30))


def bernoulli(x: Expr) -> Expr:
    """x / (e**x - 1), which is 1 at 0."""
    fraction, scale = _exp_parts(x, top=0.4)
    return select(abs(x) < 1e-20, 1, x / (fraction * scale + (scale - 1)))


def log_parts(x: Expr) -> tuple[Expr, Expr]:
    """`k` and `f`, such that x = 2**k * (1 + f) with 1 + f between the roots of 1/2 and 2."""
    format = FORMATS[x.type]
    subnormal = x < ldexp(1, 1 - format.bias)
    bits = reinterpret(select(subnormal, x * 2.0**60, x), format.word)
    one, root_half = (reinterpret(literal(number, x.type), format.word) for number in (1, _ROOT_HALF))
    moved = bits + (one - root_half)
    exponent = reinterpret(literal(format.integer_shift, x.type), format.word) + (moved >> format.fraction_bits)
    k = reinterpret(exponent, x.type) - (format.integer_shift + format.bias)
    mantissa = reinterpret((moved & ((1 << format.fraction_bits) - 1)) + root_half, x.type)
    return select(subnormal, k - 60, k), mantissa - 1


def _atanh_tail(s: Expr) -> Expr:
    """2 atanh(s) / s - 2."""
    square = s * s
    return square * polynomial(square, [2 / (2 * n + 1) for n in range(1, FORMATS[s.type].pick(6, 12))])


def with_log_limits(x: Expr, ordinary: Expr) -> Expr:
    return select(x > 0, select(x < inf, ordinary, x), select(x.equals(0), literal(-inf, x.type), nan))


@lru_cache(maxsize=64)  # Every random projection asks for the same few.
def log(x: Expr) -> Expr:
    k, f = log_parts(x)
    s, half_square = f / (2 + f), 0.5 * (f * f)
    high, low = _ln2_pieces(x)
    return with_log_limits(x, k * high + (f - (half_square - (s * (half_square + _atanh_tail(s)) + k * low))))


def _long_log(x: Expr) -> tuple[Expr, Expr]:
    """log(x) as a sum of two floats, for positive finite x."""
    k, f = log_parts(x)
    divisor, divisor_low = exact_sum(literal(2, x.type), f)
    s = f / divisor
    product, product_low = exact_product(s, divisor)
    s_low = (((f - product) - product_low) - s * divisor_low) / divisor
    high, low = _ln2_pieces(x)
    head, head_low = exact_sum(k * high, 2 * s)
    return exact_sum(head, s * _atanh_tail(s) + ((head_low + k * low) + 2 * s_low * (1 + s * s)))


def _log_in_base(x: Expr, log_of_base: Fraction) -> Expr:
    """Exact at whole powers of the base, where users floor it."""
    head, tail = _long_log(x)
    high, low = pieces(1 / log_of_base, FORMATS[x.type].fraction_bits, 2)
    product, product_low = exact_product(head, literal(high, x.type))
    return with_log_limits(x, product + (product_low + (head * low + tail * high)))


def log2(x: Expr) -> Expr:
    return _log_in_base(x, LN2)


def log10(x: Expr) -> Expr:
    return _log_in_base(x, _LN10)


def log1p(x: Expr) -> Expr:
    total, lost = exact_sum(literal(1, x.type), x)
    return log(total) + select(is_finite(x) & (total > 0), lost / total, 0)


def power(x: Expr, y: Expr) -> Expr:
    size = abs(x)
    head, tail = _long_log(size)
    bounded = at_most(at_least(y, -1e25), 1e25)  # Splitting a larger one would overflow.
    product, product_low = exact_product(with_log_limits(size, head), bounded)
    return signed_power(x, y, exp(product, select(abs(product) < 1e3, product_low + tail * bounded, 0)))


def signed_power(x: Expr, y: Expr, magnitude: Expr) -> Expr:
    """x**y, given |x|**y."""
    signed = select(is_whole(y), select(is_whole(y * 0.5), magnitude, -magnitude), nan)
    return select(y.equals(0), 1, select(x < 0, signed, magnitude))


def _half_exp(x: Expr) -> Expr:
    return exp(x, halvings=2) * 2  # Else the power of two would overflow a little before the result does.


def sinh(x: Expr) -> Expr:
    grown = expm1(abs(x))
    return with_sign_of(select(abs(x) > 20, _half_exp(abs(x)), 0.5 * (grown + grown / (grown + 1))), x)


def cosh(x: Expr) -> Expr:
    half = _half_exp(abs(x))
    return half + 0.25 / half


def tanh(x: Expr) -> Expr:
    near = abs(x) < 1
    grown = expm1(select(near, -2 * abs(x), 2 * abs(x)))
    ratio = select(near, -grown, 2) / (grown + 2)
    return with_sign_of(abs(cast(~near, x.type) - ratio), x)
