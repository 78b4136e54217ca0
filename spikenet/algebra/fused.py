"""A fused multiply-add in float32, which NumPy lacks."""

from typing import Any

import numpy as np

from ..base.arrays import F32, F64, I64, Array

#: Of a float64. They are zero wherever it lies halfway between two floats of 32 bits, subnormal ones too.
_LOW_BITS = np.int64(2**28 - 1)


def _rounded_to_odd(product: Array, addend: Array, total: Array) -> Array:
    """Of the two neighbours of an inexact sum, the one whose last bit is set. That is never a tie in float32."""
    from_addend = total - product
    lost = (product - (total - from_addend)) + (addend - from_addend)
    is_inexact, is_too_large = abs(lost) > 0, lost * total < 0
    return ((total.view(I64) - is_too_large) | is_inexact).view(F64)


def multiply_add(a: Any, b: Any, c: Any) -> Array:
    """a * b + c, rounded once. The product is exact in float64, and rounding the sum twice can err only at a tie."""
    product = np.multiply(a, b, dtype=F64)
    total = product + c
    rounded, low = total.astype(F32), total.view(I64) & _LOW_BITS
    if np.count_nonzero(low) == low.size or not np.count_nonzero((rounded != total) & (low == 0)):
        return rounded
    return _rounded_to_odd(product, c, total).astype(F32)
