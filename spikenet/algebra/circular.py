"""The trigonometric functions and their inverses, from exact operations alone."""

from fractions import Fraction
from math import factorial

from .expr import Expr, literal, select, unary
from .floats import FORMATS, at_least, at_most, exact_sum, pieces, polynomial, with_sign_of


def _arctan_of_inverse(n: int, terms: int) -> Fraction:
    return sum((Fraction((-1) ** k, (2 * k + 1) * n ** (2 * k + 1)) for k in range(terms)), Fraction(0))


_HALF_PI = 8 * _arctan_of_inverse(5, 40) - 2 * _arctan_of_inverse(239, 12)  # Machin's formula


def _sine_and_cosine(x: Expr) -> tuple[Expr, Expr]:
    """Accurate to 1e5 in float32 and 1e8 in float64. Beyond, the error is about that of `x` itself."""
    format = FORMATS[x.type]
    quarters = unary("rint", x * float(1 / _HALF_PI))
    first, second, *rest = pieces(_HALF_PI, format.pick(8, 26), format.pick(6, 4))
    r, lost = (x - quarters * first) - quarters * second, literal(0, x.type)
    for piece in rest:
        r, error = exact_sum(r, quarters * -piece)
        lost = lost + error
    r = at_most(at_least(r + lost, -1), 1)
    square, terms = r * r, range(1, format.pick(6, 10))
    sine = r + (r * square) * polynomial(square, [(-1) ** n / factorial(2 * n + 1) for n in terms[:-1]])
    cosine = 1 + square * polynomial(square, [(-1) ** n / factorial(2 * n) for n in terms])
    quadrant = quarters - 4 * unary("floor", quarters * 0.25)
    odd = quadrant.equals(1) | quadrant.equals(3)
    sine, cosine = select(odd, cosine, sine), select(odd, -sine, cosine)
    return select(quadrant > 1.5, -sine, sine), select(quadrant > 1.5, -cosine, cosine)


def sin(x: Expr) -> Expr:
    return _sine_and_cosine(x)[0]


def cos(x: Expr) -> Expr:
    return _sine_and_cosine(x)[1]


def tan(x: Expr) -> Expr:
    sine, cosine = _sine_and_cosine(x)
    return sine / cosine


def arctan(x: Expr) -> Expr:
    format, size = FORMATS[x.type], abs(x)
    small, large = size < 0.5, size > 2
    r = select(small, size, select(large, -1, size - 1)) / select(small, 1, select(large, size, size + 1))
    eighths = select(small, 0, select(large, literal(2, x.type), 1))
    series = polynomial(r * r, [(-1) ** n / (2 * n + 1) for n in range(1, format.pick(12, 26))])
    high, low = pieces(_HALF_PI / 2, format.fraction_bits, 2)
    return with_sign_of(eighths * high + (r + ((r * (r * r)) * series + eighths * low)), x)


def arcsin(x: Expr) -> Expr:
    return arctan(x / unary("sqrt", select(abs(x) < 0.5, 1 - x * x, (1 - x) * (1 + x))))


def arccos(x: Expr) -> Expr:
    return 2 * arctan(unary("sqrt", (1 - x) / (1 + x)))
