"""Values that differ between realizations."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pint
from pint.compat import upcast_type_map

from ..base.arrays import Array
from ..base.errors import InputError, UnitError
from ..base.frozen import Frozen
from ..base.quantities import NUMBER, Unit, require_unit, shape_of, shown, split
from .plain_aliases import Values


def require_rows(length: int, realizations: Array, what: str) -> None:
    if (highest := realizations.max()) >= length:
        raise InputError(f"{what} has values for {length} realizations, but none for number {highest}")


def rows_for(values: Array, realizations: Array, what: str) -> Array:
    require_rows(len(values), realizations, what)
    return values[realizations]


@dataclass(frozen=True, eq=False)
class ByRow:
    """Values in inner units for the realizations at hand, in their order: one each, or one for each synapse."""

    values: Array


def _operators(operation: Callable[[Any, Any], Any]) -> tuple[Callable[[Any, Any], Any], Callable[[Any, Any], Any]]:
    return (lambda self, x: self._combined(operation, x, False), lambda self, x: self._combined(operation, x, True))


def _operand(value: Any, row: int | None = None) -> Any:
    """A quantity with the values of all realizations, or of one."""
    if isinstance(value, PerRealization):
        numbers, unit = value.values.reshape(len(value), -1) if row is None else value._rows[row], value.unit
    else:
        numbers, unit = split(value, "what a PerRealization is combined with")
    return unit.attach(unit.from_inner(numbers))


def _unequal_lists(given: Any, what: str) -> tuple[list[Array], Unit]:
    """Strips the unit from lists of unequal length. An empty list needs none."""
    lists, unit = list[Array](), None
    for row in given:
        numbers, own = split(row, what)
        if numbers.ndim > 1:
            raise InputError(f"{what} must be a flat list for each realization, but one has shape {numbers.shape}")
        if numbers.size:
            require_unit(own, unit := unit or own, what, row)
        lists.append(numbers)
    return lists, unit or NUMBER


class PerRealization(Frozen):
    """A sweep: a parameter, start value, weight, delay, rate or list of spikes that differs between realizations.

    Arithmetic works on the values, as in `-g * 0.1*mV`.

    Parameters
    ----------
    values : Values
        With their unit, indexed [realization number], and then optionally by neuron or listed synapse. For the
        `ids` and `times` of spikes, the realizations' lists can differ in length, and can be empty.

    Examples
    --------
    >>> net = sn.Network()
    >>> cell = net.population("cell", 1, sn.models.LIFExp(), i_ext=sn.PerRealization([0, 500, 800] * pA))
    >>> net.record_spikes(cell)
    >>> sn.Simulation(net).run(20 * ms).rates(cell)[:, 0]
    array([  0.,  50., 100.])
    """

    __array_ufunc__ = None  # NumPy then leaves its operators to this class.
    # These take the place of `values` if they differ in length.
    _lists: list[Array] | None = None

    def __init__(self, values: Values) -> None:
        holds_objects = isinstance(values, np.ndarray) and values.dtype == object and values.ndim == 1
        rows: Any = values if holds_objects or isinstance(values, list | tuple) else ()
        if len(set(map(shape_of, rows))) > 1:
            self._lists, self.unit = _unequal_lists(rows, "values of PerRealization")
            return
        self.values, self.unit = split(values, "values of PerRealization")
        self.values = self.values[:, 0] if self.values.shape[1:] == (1,) else self.values
        if self.values.ndim not in (1, 2) or not len(self.values):
            raise InputError(
                "values of PerRealization must be indexed [realization] or [realization, neuron], "
                f"but have shape {self.values.shape}"
            )

    @cached_property
    def values(self) -> Array:
        """The values in spikenet's inner units, indexed [realization] or [realization, neuron]."""
        raise InputError(
            f"{self} has rows of different lengths, which only the ids and times of spikes can have; "
            "give each realization one value, or one for each neuron or synapse"
        )

    @property
    def _rows(self) -> Any:
        """For each realization its value or its list, whatever their lengths."""
        return self._lists or self.values

    def _taken(self, places: Array) -> PerRealization:
        """Makes a sweep of the values at these indices."""
        return self._changed(values=self.values[places])

    def _combined(self, operation: Callable[[Any, Any], Any], other: Any, swapped: bool) -> PerRealization:
        if isinstance(other, PerRealization) and len(other) != len(self):
            raise InputError(f"{self} and {other} differ in length; a Grid gives every combination")
        sides = (self, other)[:: -1 if swapped else 1]
        try:
            with np.errstate(all="ignore"):
                if self._lists or getattr(other, "_lists", None):
                    rows = ([_operand(side, row) for side in sides] for row in range(len(self)))
                    return PerRealization([operation(*operands) for operands in rows])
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
        return len(self._rows)

    def __repr__(self) -> str:
        return f"PerRealization({len(self)} values in {self.unit})"


# Pint's way to leave `quantity * sweep` to the sweep.
upcast_type_map[f"{__name__}.PerRealization"] = PerRealization  # type: ignore[index]
