"""Convolutions of exponentials in time, which are divided differences of exp. They hold for equal rates too."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import count
from math import factorial

from .expr import Expr, call, literal, select

ZERO = literal(0)
_TERMS = 19  # of a series whose arguments are at most 1, for float64

#: Stands for exp(a * time) convolved with exp(b * time), and so on.
Rates = tuple[Expr, ...]


def plus(a: Expr, b: Expr) -> Expr:
    return b if a is ZERO else a if b is ZERO else a + b


def product(one: Rates, other: Rates) -> Iterator[Rates]:
    """Those that add up to the product of these two."""
    first = plus(one[0], other[0])
    if len(one) == len(other) == 1:
        yield (first,)
    for a, b in ((one[1:], other), (one, other[1:])):
        if a and b:
            yield from ((first, *rest) for rest in product(a, b))


def _series(offsets: Sequence[Expr]) -> Expr:
    """The divided difference at 0 and these, from the sums of all their products of each degree."""
    sums = [literal(1)] + [ZERO] * _TERMS
    for offset in offsets:
        for k in range(1, len(sums)):
            sums[k] = plus(sums[k], offset * sums[k - 1])
    total = ZERO
    for k in reversed(range(len(sums))):
        total = plus(total, sums[k] * (1 / factorial(k + len(offsets))))
    return total


def _divided(falling: Sequence[Expr]) -> Expr:
    top, gap = falling[0], falling[0] - falling[-1]
    if len(falling) == 2:
        return call("exp", top) * call("exprel", -gap)
    apart = (_divided(falling[:-1]) - _divided(falling[1:])) / call("max", gap, literal(1))
    return select(gap < 1, call("exp", top) * _series([rate - top for rate in falling[1:]]), apart)


def _falling(rates: Rates) -> Rates:
    falling = list(rates)
    for end in reversed(range(len(falling))):
        for k in range(end):
            falling[k : k + 2] = call("max", *falling[k : k + 2]), call("min", *falling[k : k + 2])
    return tuple(falling)


def convolved(rates: Rates, time: Expr) -> Expr:
    """For two rates or more."""
    if len(rates) == 2:
        a, b = rates
        if a is ZERO or b is ZERO:
            return time if plus(a, b) is ZERO else time * call("exprel", plus(a, b) * time)
        return time * call("exprel", -call("abs", a - b) * time) * call("exp", call("max", a, b) * time)
    value = _divided([rate * time for rate in _falling(rates)])
    for _ in rates[1:]:
        value = value * time
    return value


def _close_together(falling: Rates, time: Expr) -> Iterator[Expr]:
    """The convolutions of the lowest two rates, three and so on. Rates times `time` may differ by their number.

    Each step divides a Taylor polynomial of exp by Horner's rule. It is taken about the lowest rate, so that no term is
    negative, and its argument is scaled to at most 1, so that no coefficient underflows in float32.
    """
    *higher, lowest = falling
    reach = len(falling)
    degree = reach + next(k for k in count(1) if reach**k / factorial(k) < 1e-16)
    coefficients = [literal(reach**k / factorial(k)) for k in range(degree, 0, -1)]
    scale, unit = call("exp", lowest * time), time * (1 / reach)
    for rate in reversed(higher):
        offset, scale = (rate - lowest) * unit, scale * unit
        for k in range(1, len(coefficients)):
            coefficients[k] += offset * coefficients[k - 1]
        yield scale * coefficients.pop()


def convolved_chain(rates: Rates, time: Expr) -> Expr:
    """As `convolved`, which is shorter but loses more digits with each rate beyond the third."""
    if len(rates) <= 3:
        return convolved(rates, time)
    if len(set(rates)) == 1:
        return reduce(lambda value, k: value * time * (1 / k), range(1, len(rates)), call("exp", rates[0] * time))
    falling, of = _falling(rates), dict[tuple[int, int], Expr]()  # by the first and the last of the falling rates
    for last in range(1, len(falling)):
        _, *series = _close_together(falling[: last + 1], time)
        of[last - 1, last] = convolved(falling[last - 1 : last + 1], time)
        for first, close in zip(range(last - 2, -1, -1), series, strict=True):
            gap = (falling[first] - falling[last]) * time
            apart = (of[first, last - 1] - of[first + 1, last]) * (time / call("max", gap, literal(1)))
            of[first, last] = select(gap < last - first + 1, close, apart)
    return of[0, len(falling) - 1]
