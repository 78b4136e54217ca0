"""Keeps `t_in_timesteps` an integer as far as a model only shifts it, takes remainders of it and compares it.

Such conditions are exact, and cost a few integer operations that all neurons have in common.
"""

from collections.abc import Callable, Container, Mapping

from ...algebra.expr import Expr, binary, call, literal, select, symbols, walk
from ...algebra.functions import compute, is_step_number
from ...algebra.operations import COMPARISONS
from ...base.arrays import I64
from ...base.clock import LAST_STEP

#: Beyond any of these integers.
_FAR = 2.0**62
#: More than the shifts of any expression can take away. C and NumPy differ on the remainders of negative numbers.
_OFFSET = 2**60


def step_of(time: Expr) -> Expr:
    """The number from which a step's time was worked out."""
    return next(each.args[0] for each in walk([time]) if each.op == "cast" and each.args[0].type == I64)


def _whole_number(expr: Expr) -> int | None:
    if symbols(expr):
        return None
    number = float(compute(expr, {}))
    return int(number) if number.is_integer() and abs(number) <= LAST_STEP else None


def _integer_bound(op: str, bound: Expr, is_left: bool) -> Expr:
    """A whole number that compares with every integer as `bound` does, on the left side or on the right."""
    if op in ("eq", "ne"):
        return select(call("floor", bound).equals(bound) & (call("abs", bound) < _FAR), bound, _FAR)
    rounded = call("clip", call("floor" if (op == "lt") == is_left else "ceil", bound), literal(-_FAR), literal(_FAR))
    return select(bound.equals(bound), rounded, _FAR if is_left else -_FAR)  # Nothing is below or above NaN.


def in_integers(
    expr: Expr, integers: Mapping[Expr, Expr], constant: Container[Expr], tabled: Callable[[Expr], Expr]
) -> Expr | None:
    """An operation on one of the `integers` and a constant, if it can stay in integers. `tabled` reads a constant."""
    if len(expr.args) != 2 or not any(arg in integers for arg in expr.args):
        return None
    if not all(arg in integers or arg in constant for arg in expr.args):
        return None
    if expr.op in COMPARISONS:
        sides = [
            integers[arg] if arg in integers else tabled(_integer_bound(expr.op, arg, is_left=k == 0))
            for k, arg in enumerate(expr.args)
        ]
        return binary(expr.op, *sides)
    left, right = expr.args
    if left not in integers or (number := _whole_number(right)) is None:
        return None
    if expr.op in ("add", "sub"):
        return binary(expr.op, integers[left], number)
    if expr.op == "call" and expr.value == "mod" and number > 0:
        never_negative = integers[left] if is_step_number(left) else integers[left] + -(-_OFFSET // number) * number
        return never_negative % number
    return None
