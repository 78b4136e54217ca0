"""Weights and delays as users give them."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from ..base.arrays import Array
from ..base.errors import InputError
from ..base.quantities import Unit, magnitude, require_unit
from ..values.distributions import Distribution
from ..values.per_realization import PerRealization
from .pair_expression import PairExpression

#: An array is one value, one for each synapse, or a matrix that broadcasts to [source, target].
SynapseValue: TypeAlias = Array | Distribution | PairExpression | PerRealization


def synapse_value(
    value: Any, unit: Unit, ends: tuple[int, int], count: int | None, of_neurons: Mapping[str, Unit], what: str
) -> SynapseValue:
    if isinstance(value, Distribution | PerRealization):
        require_unit(value.unit, unit, what, value)
        if isinstance(value, PerRealization) and value.values.shape[1:] not in ((), (count,)):
            listed = "" if count is None else f" or {count}"
            raise InputError(f"{what} needs 1{listed} for each realization, but has {value.values.shape[1]} values")
        return value
    if isinstance(value, str | PairExpression):
        return PairExpression(value, unit, None, what, of_neurons=of_neurons) if isinstance(value, str) else value
    numbers = magnitude(value, unit, what)
    is_matrix = numbers.ndim == 2 and all(length in (1, end) for length, end in zip(numbers.shape, ends, strict=True))
    if numbers.ndim and not is_matrix and numbers.shape != (count,):
        listed = "" if count is None else f", {count} values"
        raise InputError(
            f"{what} needs one value, a distribution{listed} or a matrix of shape {ends}, but has shape {numbers.shape}"
        )
    return numbers


def is_listed(value: Any) -> bool:
    if isinstance(value, PerRealization):
        return value.values.ndim > 1
    return isinstance(value, list | tuple) or np.ndim(getattr(value, "magnitude", value)) > 0
