"""Variables declared `: integer` or `: boolean`. They are stored as floats, which hold only such values."""

import numpy as np

from ..algebra.expr import Expr, cast, walk
from ..algebra.functions import is_step_number
from ..base.arrays import BOOL, F64, Array
from ..base.errors import InputError
from . import tolerance
from .tolerance import Term

INTEGER, BOOLEAN = VALUE_TYPES = ("integer", "boolean")


def is_whole(root: Expr) -> bool:
    """Whether an expression must give a whole number, whatever it reads."""
    whole: set[Expr] = set()
    for each in walk([root]):
        is_exact = each.op in ("add", "sub", "mul", "neg", "select") and whole.issuperset(each.args)
        is_rounded = each.op == "call" and each.value in ("floor", "ceil", "round", "int", "sign", "poisson")
        is_whole_literal = each.op == "literal" and float(each.value).is_integer()
        if is_exact or is_rounded or is_whole_literal or is_step_number(each) or each.type == BOOL:
            whole.add(each)
    return root in whole


def converted(term: Term, value_type: str | None) -> Term:
    """As in C: an integer drops its fraction, and whatever is not zero is true."""
    if value_type == BOOLEAN and term.expr.type != BOOL:
        return Term(term.expr.differs(0))
    if value_type == INTEGER:
        return Term(cast(term.expr, F64) if is_whole(term.expr) else tolerance.rounded("int", term))
    return term


def require_type(numbers: Array, value_type: str | None, what: str) -> None:
    """Refuses given values that a variable of this type cannot hold."""
    if value_type is None:
        return
    allowed = np.isin(numbers, (0, 1)) if value_type == BOOLEAN else numbers == np.floor(numbers)
    if not allowed.all():
        needs, example = ("True or False", "rand() < 0.5") if value_type == BOOLEAN else ("whole", "int(10*rand())")
        raise InputError(f"{what} must be {needs}, not {numbers[~allowed].flat[0]:g}. To draw it, write {example!r}.")
