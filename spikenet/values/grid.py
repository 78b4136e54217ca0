"""Every combination of some values, as a sweep."""

from __future__ import annotations

from math import prod

import numpy as np

from ..base.arrays import Array
from ..base.errors import InputError
from ..base.frozen import Frozen, FrozenDict
from ..base.quantities import split
from .aliases import Values
from .per_realization import PerRealization


class Grid(FrozenDict[str, PerRealization], Frozen):
    """A sweep over every combination of some values: a dict with a `PerRealization` for each keyword.

    Parameters
    ----------
    **axes : Values
        For each name, a list of values with their unit. The last keyword changes fastest.

    Attributes
    ----------
    shape : tuple of int
        The number of values of each keyword.
    realizations : int
        The number of combinations.

    Examples
    --------
    >>> grid = sn.Grid(current=[400, 600] * pA, tau=[5, 10, 20] * ms)
    >>> net = sn.Network()
    >>> cell = net.population("cell", 1, sn.models.LIFExp(), i_ext=grid["current"], tau_m=grid["tau"])
    >>> grid.arrange(sn.Simulation(net).get(cell, "tau_m")[:, 0]).tolist()
    [[5.0, 10.0, 20.0], [5.0, 10.0, 20.0]]
    """

    def __init__(self, **axes: Values) -> None:
        parts = {name: split(values, f"{name!r} of a Grid") for name, values in axes.items()}
        given = {name: numbers for name, (numbers, _) in parts.items()}
        # For each keyword, its values and the unit that they are in.
        self.axes = {name: (unit.from_inner(numbers), unit) for name, (numbers, unit) in parts.items()}
        if not given or any(axis.ndim != 1 or not axis.size for axis in given.values()):
            raise InputError("a Grid needs keywords, each with a list of values, as in Grid(w=[1, 2, 3] * nS)")
        self.shape = tuple(map(len, given.values()))
        self.realizations = prod(self.shape)
        if self.realizations > 2**24:
            raise InputError(f"a Grid of shape {self.shape} is past the limit of 2**24 realizations")
        places = np.indices(self.shape).reshape(len(given), -1)
        super().__init__(
            (name, PerRealization(values)._taken(place))
            for (name, values), place in zip(axes.items(), places, strict=True)
        )

    def arrange(self, values: Values) -> Array:
        """Lay out values of all realizations along the grid's axes.

        Parameters
        ----------
        values : Values
            Anything indexed [realization, ...].

        Returns
        -------
        ndarray
            The same values, with an axis for each keyword in place of the first.
        """
        if np.shape(values)[:1] != (self.realizations,):
            raise InputError(f"this Grid has {self.realizations} realizations, but the shape is {np.shape(values)}")
        return np.reshape(values, (*self.shape, *np.shape(values)[1:]))
