"""The test of a device's rounding."""

from functools import cache

import numpy as np

from ....algebra.evaluate import Evaluator
from ....algebra.expr import Expr, cast, reinterpret, symbol, unary
from ....algebra.floats import fused
from ....base.arrays import I32, I64, Array, Type
from ..codegen.templates import fill, program
from ..codegen.writer import Writer
from ..structs import C_TYPES

_COUNT = 4096


def _expressions(real: Type) -> list[Expr]:
    a, b, c = (symbol(name, real) for name in "abc")
    subnormal = (a * float(np.finfo(real).smallest_normal)) * (b * 2.0**-12)
    whole = reinterpret(a, I32 if real.itemsize == 4 else I64)
    long = cast(whole >> 10, I64) * 0x3FF
    sums = [a * b - c, fused(a, b, -c), fused(subnormal, c, subnormal), (a + b) - a]
    # Where the reciprocal is subnormal, and where its argument is.
    ends = [1 / (a * float(np.finfo(real).max / 4)), 1 / (a * float(np.finfo(real).smallest_normal / 4))]
    return [*sums, *ends, 1 / a, a / b, unary("sqrt", a), subnormal, cast(whole, real), cast(long, real)]


@cache
def source(real: Type) -> str:
    writer = Writer({symbol(name, real): name for name in "abc"}, {})
    for k, expr in enumerate(_expressions(real)):
        writer.write(f"outputs[{k} * count + k] = {writer.value(expr)};")
    return program({"real": C_TYPES[real]}, fill("arithmetic_check", statements=writer.take()))


def cases(real: Type) -> tuple[Array, Array]:
    """Inputs whose low bits are busy, and what NumPy makes of them."""
    inputs = np.sqrt(np.arange(2, 3 * _COUNT + 2) / 1021).astype(real).reshape(_COUNT, 3).T.copy()
    return inputs, np.stack(Evaluator(_expressions(real))(dict(zip("abc", inputs, strict=True))))
