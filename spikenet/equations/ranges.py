"""The lowest and highest values that a model allows its parameters."""

from collections.abc import Collection, Mapping
from math import inf
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.errors import InputError
from ..base.quantities import Unit, scalar, shown, split
from ..values import Varying, unit_of
from ..values.per_realization import PerRealization
from .text import normal_name


def not_negative(parameters: Mapping[str, Any], names: Collection[str]) -> dict[str, tuple[Any, Any]]:
    """`ranges` for these of the parameters."""
    return {name: (unit_of(parameters[name], name).attach(0), None) for name in names}


class Ranges:
    def __init__(self, ranges: Mapping[str, tuple[Any, Any]] | None, parameters: Mapping[str, Any]) -> None:
        if not isinstance(ranges, Mapping | None):
            raise InputError(f"ranges must be a dict of parameters and pairs, not {shown(ranges)}")
        self._ends: dict[str, tuple[float, float, Unit]] = {}
        known = {normal_name(str(name)): value for name, value in parameters.items()}
        for written, ends in (ranges or {}).items():
            name = normal_name(str(written))
            if name not in known or not isinstance(ends, tuple | list) or len(ends) != 2:
                raise InputError(
                    f"ranges needs parameters, each with a lowest and a highest value, not {name!r}: {ends}"
                )
            value, unit, what = known[name], unit_of(known[name], name), f"the range of {name}"
            low, high = (
                side * inf if x is None else scalar(x, unit, what) for side, x in zip((-1, 1), ends, strict=True)
            )
            self._ends[name] = (low, high, unit)
            if isinstance(value, PerRealization) or not isinstance(value, Varying):
                self.require(name, value.values if isinstance(value, PerRealization) else split(value, name)[0], name)

    def require(self, name: str, numbers: Array, what: str, is_drawn: bool = False) -> None:
        """`numbers` are in inner units."""
        if name not in self._ends:
            return
        low, high, unit = self._ends[name]
        if (outside := (numbers < low) | (numbers > high)).any():
            bad = numbers[outside].flat[0]
            limit, found = (f"{unit.from_inner(np.asarray(x)):g}" for x in (low if bad < low else high, bad))
            problem = f"must not be {'below' if bad < low else 'above'} {limit}, but reaches {found}{unit.suffix}"
            raise InputError(f"{what} {problem}{'. TruncatedNormal draws within bounds.' * is_drawn}")
