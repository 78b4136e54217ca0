"""Names for NumPy arrays and for the types of their elements."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Type: TypeAlias = np.dtype[Any]

BOOL: Type = np.dtype(np.bool_)
F32: Type = np.dtype(np.float32)
F64: Type = np.dtype(np.float64)
I32: Type = np.dtype(np.int32)
I64: Type = np.dtype(np.int64)
U8: Type = np.dtype(np.uint8)
U32: Type = np.dtype(np.uint32)
U64: Type = np.dtype(np.uint64)
