"""Values that differ between realizations."""

from dataclasses import dataclass
from typing import Any

from ..algebra.expr import Array
from ..errors import InputError
from ..quantities import split
from ..remade import Remade


def rows_for(values: Array, realizations: Array, what: str) -> Array:
    if (highest := realizations.max()) >= len(values):
        raise InputError(f"{what} has values for {len(values)} realizations, but none for number {highest}")
    return values[realizations]


@dataclass(frozen=True, eq=False)
class ByRow:
    """In inner units, for the realizations at hand in their order: one value each, or one for each synapse."""

    values: Array


class PerRealization(Remade):
    """`values[k]` is the value in realization number k: one value, or one for each neuron or listed synapse."""

    def __init__(self, values: Any) -> None:
        self.values, self.unit = split(values, "values of PerRealization")
        self.values = self.values[:, 0] if self.values.shape[1:] == (1,) else self.values
        if self.values.ndim not in (1, 2) or not len(self.values):
            raise InputError(
                "values of PerRealization must be indexed [realization] or [realization, neuron], "
                f"but have shape {self.values.shape}"
            )

    def __len__(self) -> int:
        return len(self.values)

    def __repr__(self) -> str:
        return f"PerRealization({len(self)} values in {self.unit})"
