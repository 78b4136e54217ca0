"""Makes comparisons, quotients and remainders of times and distances give what exact decimal arithmetic would.

0.1 ms is no float, so 3 * dt / dt need not be 3. Each value that comes from a time or a length therefore has a slack:
how far from a boundary it still counts as lying on it.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from operator import add, ge, gt, le, lt
from typing import Any

from ..algebra.expr import Expr, call, literal, select, symbols
from ..algebra.functions import ROUNDING_ERROR
from ..base.quantities import DIMENSIONLESS, TIME, Dimension, unit_named
from .symbols import Draw

#: In ms or in µm.
TOLERANCE = 1e-7
_LENGTH = unit_named("um").dimension


@dataclass(frozen=True)
class Term:
    expr: Expr
    dimension: Dimension = DIMENSIONLESS
    slack: Expr | None = None

    def fits(self, dimension: Dimension) -> bool:
        return self.dimension == dimension or self.expr.is_literal(0)  # Zero is zero in any unit.

    def with_tolerance(self, tolerance: float) -> "Term":
        """Times and lengths have this slack. What has any other base unit in it, such as a voltage, has none."""
        if self.dimension in (TIME, _LENGTH):
            return replace(self, slack=literal(tolerance) if tolerance else None)
        bases = zip(self.dimension.powers, (TIME * _LENGTH).powers, strict=True)
        return (
            self if self.slack is None or all(kept or not power for power, kept in bases) else replace(self, slack=None)
        )


def summed_slack(*terms: Term) -> Expr | None:
    slacks = list(dict.fromkeys(each.slack for each in terms if each.slack is not None))
    return reduce(add, slacks) if slacks else None


def product_slack(left: Term, right: Term) -> Expr | None:
    """One factor's is enough: the tolerance is far above what rounding does to either."""
    if left.slack is None:
        return None if right.slack is None else right.slack * call("abs", left.expr)
    return left.slack * call("abs", right.expr)


def quotient_slack(left: Term, right: Term) -> Expr | None:
    if left.slack is None:
        return None if right.slack is None else literal(0)  # The rounding error of the quotient itself remains.
    return left.slack / call("abs", right.expr)


def _reach(*terms: Term) -> Expr | None:
    """How near counts as equal. What is random has no boundary to lie on."""
    slack = summed_slack(*terms)
    if slack is None or any(isinstance(name, Draw) for name in symbols(*(each.expr for each in terms))):
        return None
    return reduce(add, (call(ROUNDING_ERROR, each.expr) for each in terms), slack)


def compared(comparison: Callable[[Any, Any], Expr], left: Term, right: Term) -> Expr:
    if (reach := _reach(left, right)) is None:
        return comparison(left.expr, right.expr)
    excess = left.expr - right.expr
    if comparison in (lt, le, gt, ge):
        return comparison(excess, reach if comparison in (le, gt) else -reach)
    return (le if comparison is Expr.equals else gt)(call("abs", excess), reach)


def rounded(function: str, term: Term) -> Expr:
    """`floor`, `ceil`, `int`, `round` or `sign`, whose boundaries are all multiples of a half."""
    if (reach := _reach(term)) is None:
        return call(function, term.expr)
    boundary = literal(0) if function == "sign" else call("round", term.expr * 2) * 0.5
    return call(function, select(call("abs", term.expr - boundary) <= reach, boundary, term.expr))


def remainder(left: Term, right: Term) -> Term:
    rest, reach = call("mod", left.expr, right.expr), _reach(replace(left, slack=summed_slack(left, right)))
    if reach is None:
        return Term(rest, left.dimension)
    is_whole = (call("abs", rest) <= reach) | (call("abs", right.expr - rest) <= reach)
    return Term(select(is_whole, 0, rest), left.dimension, reach)
