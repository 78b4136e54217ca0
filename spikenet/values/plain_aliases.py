"""The aliases for plain values. Distributions and sweeps take these, and `aliases` builds on both."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import pint

from ..base.arrays import Array

Quantity: TypeAlias = pint.Quantity[Any]
"""A number or an array with a unit, from `spikenet.units` or any other Pint registry."""

Time: TypeAlias = Quantity
"""One time, such as `5 * ms`."""

Rate: TypeAlias = Quantity
"""One rate or frequency, such as `40 * Hz`."""

Length: TypeAlias = Quantity
"""One length, such as `100 * um`."""

Voltage: TypeAlias = Quantity
"""One voltage, such as `-20 * mV`."""

Scalar: TypeAlias = Quantity | float
"""One value in the unit of what it is given for, or a plain number if that has no unit."""

Values: TypeAlias = Scalar | Array | Sequence[Any]
"""One value or an array of them, with their unit if they have one: `[1, 2] * nS` or `[1 * nS, 2 * nS]`."""
