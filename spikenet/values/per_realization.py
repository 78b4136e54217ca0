"""Values that differ between realizations."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pint
from pint.compat import upcast_type_map

from ..base.arrays import Array
from ..base.errors import InputError, UnitError
from ..base.frozen import Frozen
from ..base.quantities import shown, split
from .plain_aliases import Values


def rows_for(values: Array, realizations: Array, what: str) -> Array:
    if (highest := realizations.max()) >= len(values):
        raise InputError(f"{what} has values for {len(values)} realizations, but none for number {highest}")
    return values[realizations]


@dataclass(frozen=True, eq=False)
class ByRow:
    """Values in inner units for the realizations at hand, in their order: one each, or one for each synapse."""

    values: Array


def _operators(operation: Callable[[Any, Any], Any]) -> tuple[Callable[[Any, Any], Any], Callable[[Any, Any], Any]]:
    return (lambda self, x: self._combined(operation, x, False), lambda self, x: self._combined(operation, x, True))


def _operand(value: Any) -> Any:
    if isinstance(value, PerRealization):
        numbers, unit = value.values.reshape(len(value), -1), value.unit
    else:
        numbers, unit = split(value, "what a PerRealization is combined with")
    return unit.attach(unit.from_inner(numbers))


class PerRealization(Frozen):
    """A sweep: a parameter, start value, weight, delay or rate that differs between realizations.

    Arithmetic works on the values, as in `-g * 0.1*mV`.

    Parameters
    ----------
    values : Values
        With their unit, indexed [realization number], and then optionally by neuron or listed synapse.

    Examples
    --------
    >>> net = sn.Network()
    >>> cell = net.population("cell", 1, sn.models.LIFExp(), i_ext=sn.PerRealization([0, 500, 800] * pA))
    >>> net.record_spikes(cell)
    >>> sn.Simulation(net).run(20 * ms).rates(cell)[:, 0]
    array([  0.,  50., 100.])
    """

    __array_ufunc__ = None  # NumPy then leaves its operators to this class.

    def __init__(self, values: Values) -> None:
        self.values, self.unit = split(values, "values of PerRealization")
        self.values = self.values[:, 0] if self.values.shape[1:] == (1,) else self.values
        if self.values.ndim not in (1, 2) or not len(self.values):
            raise InputError(
                "values of PerRealization must be indexed [realization] or [realization, neuron], "
                f"but have shape {self.values.shape}"
            )

    def _taken(self, places: Array) -> PerRealization:
        """Makes a sweep of the values at these indices."""
        return self._changed(values=self.values[places])

    def _combined(self, operation: Callable[[Any, Any], Any], other: Any, swapped: bool) -> PerRealization:
        if isinstance(other, PerRealization) and len(other) != len(self):
            raise InputError(f"{self} and {other} differ in length; a Grid gives every combination")
        sides = (self, other)[:: -1 if swapped else 1]
        try:
            with np.errstate(all="ignore"):
                return PerRealization(operation(*map(_operand, sides)))
        except pint.DimensionalityError as error:
            raise UnitError(f"{self} and {shown(other)} do not go together: {error}") from None
        except ValueError as error:
            raise InputError(f"{self} and {shown(other)} do not go together: {error}") from None

    __add__, __radd__ = _operators(operator.add)
    __sub__, __rsub__ = _operators(operator.sub)
    __mul__, __rmul__ = _operators(operator.mul)
    __truediv__, __rtruediv__ = _operators(operator.truediv)

    def __neg__(self) -> PerRealization:
        return self._combined(operator.mul, -1, False)

    def __len__(self) -> int:
        return len(self.values)

    def __repr__(self) -> str:
        return f"PerRealization({len(self)} values in {self.unit})"


# Pint's way to leave `quantity * sweep` to the sweep.
upcast_type_map[f"{__name__}.PerRealization"] = PerRealization  # type: ignore[index]
