"""What can stand in place of a plain value: distributions, time series and sweeps."""

from typing import Any

from ..base.quantities import Unit, split
from .distributions import Distribution
from .per_realization import PerRealization
from .sampled import Sampled

#: These know their unit, and hold their numbers in inner units.
Varying = Distribution | Sampled | PerRealization


def unit_of(value: Any, what: str, checked: bool = True) -> Unit:
    return value.unit if isinstance(value, Varying) else split(value, what, checked)[1]
