"""Uses of a parameter in a model's text that limit the values which it can be given later."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.errors import InputError
from ..base.frozen import FrozenDict
from ..base.quantities import split
from ..values import Varying
from ..values.sampled import Sampled


class ParameterUses:
    """The parser notes them here. Each `note` returns a problem, or None."""

    def __init__(self, parameters: Mapping[str, Any]) -> None:
        self._parameters = parameters
        #: Exponents that decide a unit, with the one value that each can have.
        self._exponents: dict[str, float] = {}
        #: Time series that are read as `name(time, column)`, with the number of their columns.
        self.columns: Mapping[str, int] = FrozenDict()
        self._read_by_neuron: set[str] = set()
        #: Once values have been given to the model, a later expression cannot limit them.
        self.is_closed = False

    def is_series(self, name: str) -> bool:
        return isinstance(self._parameters.get(name), Sampled)

    def exponent(self, name: Any) -> float | None:
        """The value of a parameter that can decide a unit, which from now on it must keep."""
        value = self._parameters.get(name)
        if not self.is_closed and not isinstance(value, Varying | None) and (given := split(value, name)[0]).size == 1:
            self._exponents[name] = given.item()
        return self._exponents.get(name)

    def note_read(self, name: str, by_column: bool) -> str | None:
        """A time series has either a column for each neuron, or columns that the model chooses among."""
        if not self.is_series(name) or (count := self._parameters[name].values.shape[2]) == 1:
            return None
        if name in (self._read_by_neuron if by_column else self.columns):
            return f"{name!r} is read both with and without a column; write {name}(t, i) for a neuron's own"
        if by_column and self.is_closed and name not in self.columns:
            return f"only the model can choose a column of {name!r}; give this expression a name in its equations"
        if by_column:
            self.columns = FrozenDict({**self.columns, name: count})
        else:
            self._read_by_neuron.add(name)
        return None

    def require(self, name: str, numbers: Array, what: str) -> None:
        """Refuses another value for an exponent that decides a unit."""
        if name in self._exponents and np.any(numbers != self._exponents[name]):
            raise InputError(
                f"{what} decides a unit, so it must stay {self._exponents[name]:g}. "
                f"To vary it, raise a plain number to it, as in (x/mM)**{name}."
            )

    def end_to_end(self, name: str, value: Any, what: str) -> Sampled:
        """A series whose columns the model chooses among, with its rows joined into one column.

        Its columns are not neurons, so nothing that orders or selects neurons may see them.
        """
        if not isinstance(value, Sampled) or value.values.shape[2] != self.columns[name]:
            raise InputError(f"{what} is read by column, so it needs a Sampled with {self.columns[name]} columns")
        return value._changed(values=value.values.swapaxes(1, 2).reshape(-1, value.values.shape[1], 1))
