"""Every combination of some values, as a sweep."""

from math import prod
from typing import Any

import numpy as np

from ..algebra.expr import Array
from ..errors import InputError
from ..frozen import Frozen, FrozenDict
from ..quantities import split
from .per_realization import PerRealization


class Grid(FrozenDict[str, PerRealization], Frozen):
    """For each keyword, a `PerRealization` that runs through its values. The last keyword changes fastest."""

    def __init__(self, **axes: Any) -> None:
        parts = {name: split(values, f"{name!r} of a Grid") for name, values in axes.items()}
        given = {name: numbers for name, (numbers, _) in parts.items()}
        #: For each keyword, its values and the unit that they are in.
        self.axes = {name: (unit.from_inner(numbers), unit) for name, (numbers, unit) in parts.items()}
        if not given or any(each.ndim != 1 or not each.size for each in given.values()):
            raise InputError("a Grid needs keywords, each with a list of values, as in Grid(w=[1, 2, 3] * nS)")
        self.shape = tuple(map(len, given.values()))
        #: How many it takes to run them all.
        self.realizations = prod(self.shape)
        if self.realizations > 2**24:
            raise InputError(f"a Grid of shape {self.shape} is past the limit of 2**24 realizations")
        places = np.indices(self.shape).reshape(len(given), -1)
        super().__init__(
            (name, PerRealization(values).taken(place))
            for (name, values), place in zip(axes.items(), places, strict=True)
        )

    def arrange(self, values: Any) -> Array:
        """Something indexed [realization, ...], with an axis for each keyword in place of the first."""
        if np.shape(values)[:1] != (self.realizations,):
            raise InputError(f"this Grid has {self.realizations} realizations, but the shape is {np.shape(values)}")
        return np.reshape(values, (*self.shape, *np.shape(values)[1:]))
