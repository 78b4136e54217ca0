"""Convolutions of exponentials in time, which are divided differences of exp. They hold for equal rates too."""

from collections.abc import Iterator, Sequence
from functools import cache, reduce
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


def _close_together(falling: Rates, time: Expr) -> Expr:
    """A series about the lowest rate, so that no term is negative. Rates times `time` may differ by their number."""
    *higher, lowest = falling
    length = next(k for k in count(1) if len(falling) ** k / factorial(k) < 1e-16)
    terms, scale = [literal(1)] + [ZERO] * length, call("exp", lowest * time)
    for order, rate in enumerate(reversed(higher), 1):
        for k in range(1, len(terms)):
            earlier = ZERO if terms[k] is ZERO else terms[k] * (order / (order + k))
            terms[k] = plus(earlier, (rate - lowest) * time * terms[k - 1] * (1 / (order + k)))
        scale = scale * time * (1 / order)
    return scale * reduce(plus, reversed(terms))


def convolved_chain(rates: Rates, time: Expr) -> Expr:
    """As `convolved`, which is shorter but loses more digits with each rate beyond the third."""

    @cache
    def of(falling: Rates) -> Expr:
        if len(falling) == 2:
            return convolved(falling, time)
        gap = (falling[0] - falling[-1]) * time
        apart = (of(falling[:-1]) - of(falling[1:])) * (time / call("max", gap, literal(1)))
        return select(gap < len(falling), _close_together(falling, time), apart)

    if len(rates) <= 3:
        return convolved(rates, time)
    if len(set(rates)) == 1:
        return reduce(lambda value, k: value * time * (1 / k), range(1, len(rates)), call("exp", rates[0] * time))
    return of(_falling(rates))
