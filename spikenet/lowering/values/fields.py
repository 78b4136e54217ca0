"""Values as arrays over time, realizations and neurons, with an axis of length 1 wherever they do not vary."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import gcd
from typing import Any, Self

import numpy as np

from ...algebra.expr import Expr, symbols
from ...algebra.functions import compute
from ...base.arrays import Array
from ...base.memory import require_memory


@dataclass(frozen=True, eq=False)
class Field:
    values: Array  # [time, realization, neuron]
    every: int = 1  # steps
    start: int = 0

    @classmethod
    def fixed(cls, values: Any) -> Self:
        """From one value, an array indexed [neuron], or one indexed [realization, neuron]."""
        array = np.asarray(values)
        return cls(array[(None,) * (3 - array.ndim)] if array.ndim < 3 else array)

    @property
    def is_timed(self) -> bool:
        return len(self.values) > 1

    @property
    def rows(self) -> Array:
        """As a table, in which each realization has its samples end to end."""
        return self.values.swapaxes(0, 1).reshape(self.values.shape[1], -1)

    def at(self, steps: Any) -> Array:
        return self.values[np.minimum((steps - self.start) // self.every, len(self.values) - 1)]

    def reaching_back_to(self, step: int) -> Self:
        """A series that starts later gets more samples, all equal to its first."""
        added = -((step - self.start) // self.every)
        if added <= 0 or not self.is_timed:
            return self
        require_memory(added * self.values[0].nbytes, "a series that was set later, continued back to that time")
        values = np.concatenate([self.values[:1].repeat(added, axis=0), self.values])
        return replace(self, values=values, start=self.start - added * self.every)

    def map(self, function: Callable[[Array], Array]) -> Self:
        return replace(self, values=function(self.values))

    def for_each(self, size: int) -> Self:
        """With a value for each of so many neurons."""
        return self.map(lambda values: np.broadcast_to(values, (*values.shape[:2], size)))

    def collapsed(self) -> Self:
        """Without the realization and neuron axes along which nothing changes: a kernel then loads one number."""
        values = self.values
        for axis in (1, 2):
            if values.shape[axis] > 1:
                first = values.take([0], axis)
                if (values == first).all() or ((first != first).all() and (values != values).all()):
                    values = first
        return self if values is self.values else replace(self, values=values)


def aligned(fields: Sequence[Field]) -> tuple[list[Array], Callable[[Any], Field]]:
    """The fields' values on one time grid, and a function that makes a field of any result of them."""
    timed = [each for each in fields if each.is_timed]
    start = max((each.start for each in timed), default=0)
    every = gcd(*(each.every for each in timed), *(start - each.start for each in timed)) or 1
    last_change = max((each.start + (len(each.values) - 1) * each.every for each in timed), default=0)
    grid = np.arange(start, last_change + 1, every)

    def on_grid(values: Any) -> Field:
        return Field(values, every, start) if np.ndim(values) == 3 else Field.fixed(values)

    return [each.at(grid) if each.is_timed else each.values for each in fields], on_grid


def evaluate_field(expr: Expr, fields: Mapping[Any, Field]) -> Field:
    if expr.op == "symbol":
        return fields[expr.value]
    names = symbols(expr)
    arrays, on_grid = aligned([fields[name] for name in names])
    return on_grid(compute(expr, dict(zip(names, arrays, strict=True))))


def overlay(below: Field, ids: Array, size: int, above: Field) -> Field:
    """`below`, a field over `size` neurons, with the neurons `ids` taken from `above`."""
    (old, new), on_grid = aligned([below, above])
    merged = np.empty((*np.broadcast_shapes(old.shape[:2], new.shape[:2]), size))
    merged[:] = old
    merged[:, :, ids] = new
    return on_grid(merged)
