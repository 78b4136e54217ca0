"""The table of operations: what each means in NumPy, and how it is written in OpenCL C.

An operation belongs here only if it is exact or correctly rounded in IEEE 754, so that both give the same bits.
A new one needs no more than an entry for `node(name, type, args)` to run on every back end.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .fused import multiply_add


class Operation(NamedTuple):
    numpy: Callable[..., Any]
    #: A format, in which {0}, {1} and so on are the names of the arguments, and {type} is that of the result's type.
    c: str
    #: The format for vectors, and that for a single truth value, where they differ from `c`.
    c_for_vectors: str | None = None
    c_for_truth_value: str | None = None
    #: Its result is a truth value, whatever the type of its arguments.
    is_comparison: bool = False
    #: Its NumPy function also takes the result's `type`.
    takes_type: bool = False


OPERATIONS = {
    "add": Operation(np.add, "{0} + {1}"),
    "sub": Operation(np.subtract, "{0} - {1}"),
    "mul": Operation(np.multiply, "{0} * {1}"),
    "div": Operation(np.divide, "{0} / {1}"),
    "fma": Operation(multiply_add, "fma({0}, {1}, {2})"),  # in float32 only
    "quotient": Operation(np.floor_divide, "{0} / {1}"),
    "remainder": Operation(np.remainder, "{0} % {1}"),
    "fmod": Operation(np.fmod, "fmod({0}, {1})"),
    "neg": Operation(np.negative, "-{0}"),
    "abs": Operation(np.abs, "fabs({0})"),
    "sqrt": Operation(np.sqrt, "sqrt({0})"),
    "floor": Operation(np.floor, "floor({0})"),
    "rint": Operation(np.rint, "rint({0})"),
    "lt": Operation(np.less, "{0} < {1}", is_comparison=True),
    "le": Operation(np.less_equal, "{0} <= {1}", is_comparison=True),
    "eq": Operation(np.equal, "{0} == {1}", is_comparison=True),
    "ne": Operation(np.not_equal, "{0} != {1}", is_comparison=True),
    "and": Operation(np.bitwise_and, "{0} & {1}"),
    "or": Operation(np.bitwise_or, "{0} | {1}"),
    "xor": Operation(np.bitwise_xor, "{0} ^ {1}"),
    "not": Operation(np.invert, "~{0}", c_for_truth_value="!{0}"),
    "shl": Operation(np.left_shift, "{0} << {1}"),
    "shr": Operation(np.right_shift, "{0} >> {1}"),
    "select": Operation(np.where, "{0} ? {1} : {2}"),
    "cast": Operation(lambda x, type: x.astype(type), "({type}){0}", "convert_{type}({0})", takes_type=True),
    "bits": Operation(lambda x, type: x.view(type), "as_{type}({0})", takes_type=True),
}

COMPARISONS = frozenset(name for name, operation in OPERATIONS.items() if operation.is_comparison)
