"""Finds the exponentials that are whole powers of each other, as exp(v/10) is of exp((v + 3)/20), up to a factor."""

from collections import defaultdict
from collections.abc import Iterable
from math import isclose
from typing import NamedTuple

from .expr import Expr, walk
from .functions import compute

#: A larger offset is added as it was written: after scaling, rounding would take too much from the difference.
_MOST_OFFSET = 40
#: The logarithm of the largest factor. What is made from another exponential can overflow so much earlier.
_MOST_LOG_FACTOR = 16
#: A power multiplies the error of its base.
_HIGHEST_POWER = 8


class Line(NamedTuple):
    """An exponent, as slope * variable + offset."""

    slope: float = 1
    offset: float = 0


def _number(expr: Expr) -> float | None:
    """Its value, if it is plain arithmetic on literals."""
    if not expr.args:
        return expr.value if expr.op == "literal" else None
    if expr.op not in ("neg", "add", "sub", "mul", "div") or any(_number(arg) is None for arg in expr.args[::-1]):
        return None
    return float(compute(expr, {}))


def _line(expr: Expr) -> tuple[Expr, Line]:
    if expr.op == "neg":
        return _line(expr.args[0] * -1)
    if expr.op not in ("add", "sub", "mul", "div"):
        return expr, Line()
    left, right = map(_number, expr.args)
    number = left if right is None else right
    if not number or not 1e-20 < abs(number) < 1e20 or (expr.op == "div" and right is None):
        return expr, Line()
    variable, (slope, offset) = _line(expr.args[right is None])
    if expr.op in ("mul", "div"):
        factor = number if expr.op == "mul" else 1 / number
        return variable, Line(slope * factor, offset * factor)
    if expr.op == "sub" and right is None:
        return variable, Line(-slope, number - offset)
    return variable, Line(slope, offset + (number if expr.op == "add" else -number))


def as_line(exponent: Expr) -> tuple[Expr, Line]:
    """What is left when the literals that scale and shift it are taken out, and the line that those make."""
    variable, line = _line(exponent)
    return (variable, line) if abs(line.offset) <= _MOST_OFFSET else (exponent, Line())


class Power(NamedTuple):
    """An exponential as that of `base` to the power `exponent`, times e**`log_factor`."""

    base: Line
    exponent: int
    log_factor: float


def _as_power(line: Line, base: Line) -> Power | None:
    exponent = round(line.slope / base.slope)
    log_factor = line.offset - exponent * base.offset
    is_whole = 0 < exponent <= _HIGHEST_POWER and isclose(exponent * base.slope, line.slope, rel_tol=1e-15)
    return Power(base, exponent, log_factor) if is_whole and abs(log_factor) <= _MOST_LOG_FACTOR else None


def powers_among(roots: Iterable[Expr]) -> dict[Line, Power]:
    """For each exponential that need not be worked out afresh, how it follows from one that is."""
    lines, powers = defaultdict(set), dict[Line, Power]()
    for expr in walk(roots):
        if expr.op == "call" and expr.value == "exp":
            variable, line = as_line(expr.args[0])
            lines[variable].add(line)
    for own in sorted(sorted(own, key=lambda x: (abs(x.slope), abs(x.offset), x)) for own in lines.values()):
        bases = list[Line]()
        for line in own:
            if found := [power for base in bases if (power := _as_power(line, base))]:
                powers.setdefault(line, min(found, key=lambda power: power.exponent))
            elif line not in powers:
                bases.append(line)
    return powers
