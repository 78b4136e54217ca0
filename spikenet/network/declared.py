"""Checks a value given for a variable, parameter or rate, and strips its unit."""

from typing import Any, TypeAlias

import numpy as np

from ..algebra.expr import Expr
from ..base.arrays import Array
from ..base.clock import Clock
from ..base.errors import InputError
from ..base.quantities import MILLISECOND, Unit, magnitude, require_finite, require_not_negative, require_unit
from ..values import Varying
from ..values.distributions import Distribution
from ..values.per_realization import PerRealization
from ..values.sampled import Sampled

#: An array is in inner units, and is indexed [neuron] or not at all.
Declared: TypeAlias = Array | Varying | Expr


def declare(value: Any, unit: Unit, size: int, clock: Clock, what: str, checked: bool = True) -> Declared:
    """If `checked`, it must be finite."""
    if isinstance(value, Varying):
        require_unit(value.unit, unit, what, value)
        if isinstance(value, Sampled):
            if checked:
                require_finite(value.values, what)
            clock.interval(value.every, f"the interval of {what}")
            if value.values.shape[2] not in (1, size):
                raise InputError(f"{what} needs samples for 1 or {size} neurons, but has {value.values.shape[2]}")
        if isinstance(value, PerRealization) and value.values.shape[1:] not in ((), (1,), (size,)):
            raise InputError(f"{what} needs 1 or {size} values for each realization, but has {value.values.shape[1]}")
        return value
    numbers = magnitude(value, unit, what, checked)
    if numbers.shape not in ((), (1,), (size,)):
        raise InputError(f"{what} needs one value or {size} values, but has shape {numbers.shape}")
    return numbers


def require_never_negative(value: Declared, unit: Unit, what: str) -> None:
    if isinstance(value, Distribution):
        if value.bounds[0] < 0:
            raise InputError(f"{what} must not be negative, but {value} can be; TruncatedNormal takes a low bound")
    elif not isinstance(value, Expr):
        require_not_negative(value if isinstance(value, np.ndarray) else value.values, unit, what)


def require_one_time(value: Declared, what: str, period_of: Clock | None = None) -> None:
    """Refuses a time that is negative or differs between the elements of a part, and a period that is off the grid."""
    times = value.values.reshape(len(value), -1) if isinstance(value, PerRealization) else value
    if not isinstance(times, np.ndarray) or (times != np.atleast_1d(times)[..., :1]).any():
        raise InputError(f"{what} must be one time for all its neurons or synapses")
    require_not_negative(times, MILLISECOND, what)
    if period_of is not None:
        for period in np.unique(times):
            period_of.interval(period, what)
