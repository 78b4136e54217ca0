"""Estimates of the most that a statement of an event-driven synapse delivers, which decide how that is rounded.

The variables are taken to be 1. That says little of a voltage or a concentration, or of anything in an exponent, and an
estimate that is far too high would round the output to zero.
"""

from collections.abc import Collection

from ..algebra.expr import Expr, rewrite, walk
from ..algebra.linear import constant_nodes
from ..base.arrays import BOOL
from .symbols import Draw

_GENTLE_OPERATIONS, _GENTLE_FUNCTIONS = ("add", "sub", "mul", "neg", "abs", "select"), ("abs", "min", "max", "clip")


def can_be_estimated(amount: Expr, constants: Collection[object], of_known_size: Collection[object]) -> bool:
    """Whether it is made of sums and products of constants, conditions, random numbers and names of a known size."""
    settled = constant_nodes(amount, constants.__contains__) | {x for x in walk([amount]) if x.type == BOOL}
    return all(
        each in settled
        or each.op in _GENTLE_OPERATIONS
        or (each.op == "call" and each.value in _GENTLE_FUNCTIONS)
        or (each.op == "div" and each.args[1] in settled)
        or (each.op == "symbol" and (each.value in of_known_size or isinstance(each.value, Draw)))
        for each in walk([amount], settled)
    )


def without_cancelling(amount: Expr) -> Expr:
    """With the sizes of terms, and of both sides of a choice, added up. Otherwise `1 - u` would pass for zero."""
    return rewrite(amount, lambda x: abs(x.args[-2]) + abs(x.args[-1]) if x.op in ("add", "sub", "select") else x)
