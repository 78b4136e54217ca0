"""Exact building blocks of the elementary functions, for either float format."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from math import floor, frexp, inf, ldexp

from ..base.arrays import F32, F64, U32, U64, Type
from .expr import Expr, Operand, literal, node, reinterpret, select, unary


@dataclass(frozen=True)
class Format:
    fraction_bits: int
    bias: int
    word: Type

    def pick(self, single: int, double: int) -> int:
        return single if self.word == U32 else double

    @property
    def integer_shift(self) -> float:
        """Adding this rounds a small float to a whole number, and leaves that number in the low bits."""
        return ldexp(1.5, self.fraction_bits)


FORMATS = {F32: Format(23, 127, U32), F64: Format(52, 1023, U64)}


def pieces(constant: Fraction, bits: int, count: int) -> list[float]:
    """Split a constant into floats of `bits` bits each and a remainder, so that small multiples are exact."""
    parts = []
    for _ in range(count - 1):
        scale = Fraction(2) ** (bits - frexp(constant)[1])
        parts.append(floor(constant * scale) / scale)
        constant -= parts[-1]
    return [float(part) for part in (*parts, constant)]


def fused(a: Expr, b: Operand, c: Operand) -> Expr:
    """a * b + c, rounded once in float32. To do that in float64 would make the reference ten times as slow."""
    if a.type != F32:
        return a * b + c
    return node("fma", F32, tuple(x if isinstance(x, Expr) else literal(x, F32) for x in (a, b, c)))


def polynomial(x: Expr, coefficients: Sequence[float], fuses: bool = False) -> Expr:
    """Horner's scheme; the constant term comes first."""
    total = literal(coefficients[-1], x.type)
    for coefficient in reversed(coefficients[:-1]):
        total = fused(total, x, coefficient) if fuses else total * x + coefficient
    return total


def economized(series: Sequence[Fraction], reach: Fraction) -> list[Fraction]:
    """One term shorter, and nearly as good within `reach` of zero: the last is traded for a Chebyshev polynomial."""
    older, chebyshev = [Fraction(1)], [Fraction(0), 1 / reach]
    while len(chebyshev) < len(series):
        terms = zip([Fraction(0), *chebyshev], [*older, Fraction(0), Fraction(0)], strict=True)
        older, chebyshev = chebyshev, [2 * a / reach - b for a, b in terms]
    return [a - b * series[-1] / chebyshev[-1] for a, b in zip(series[:-1], chebyshev, strict=False)]


def exact_sum(a: Expr, b: Expr) -> tuple[Expr, Expr]:
    """The rounded sum, and what rounding lost."""
    total = a + b
    b_part = total - a
    return total, (a - (total - b_part)) + (b - b_part)


def _halves(x: Expr) -> tuple[Expr, Expr]:
    spread = x * (2 ** FORMATS[x.type].pick(12, 27) + 1)
    high = spread - (spread - x)
    return high, x - high


def exact_product(a: Expr, b: Expr) -> tuple[Expr, Expr]:
    """The rounded product, and what rounding lost, without a fused multiply-add."""
    product = a * b
    (a_high, a_low), (b_high, b_low) = _halves(a), _halves(b)
    return product, (((a_high * b_high - product) + a_high * b_low) + a_low * b_high) + a_low * b_low


def at_most(x: Expr, bound: Operand) -> Expr:
    """Passes on a NaN in `x`."""
    return select(x > bound, bound, x)


def at_least(x: Expr, bound: Operand) -> Expr:
    """Passes on a NaN in `x`."""
    return select(x < bound, bound, x)


def is_finite(x: Expr) -> Expr:
    return abs(x) < inf


def is_whole(x: Expr) -> Expr:
    return unary("floor", x).equals(x)


def with_sign_of(magnitude: Expr, x: Expr) -> Expr:
    word = FORMATS[x.type].word
    sign = reinterpret(x, word) & (1 << (8 * word.itemsize - 1))
    return reinterpret(reinterpret(magnitude, word) ^ sign, x.type)
