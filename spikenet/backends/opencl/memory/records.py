"""The state of plastic synapses on a device: a record for each synapse, row and target, in the order of their owners.

A target's synapses lie far apart, so each costs a wait for memory; as records, they cost only one.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ....base.arrays import Array, Type
from ....plan.levels import Level
from .arrangement import Arrangement


class StoredField(NamedTuple):
    """Where one variable lies among the records of some realizations, in bytes."""

    type: Type
    offset: int
    stride: int
    record_size: int
    realizations: int


class Records(NamedTuple):
    """Where a projection's records of one level lie. They are indexed [realization, place]."""

    offset: int  # bytes
    type: Type
    shape: tuple[int, int]
    level: Level
    #: One for all realizations, or one for each.
    arrangements: Sequence[Arrangement]

    @property
    def fields(self) -> dict[str, int]:
        """Each field's offset within a record."""
        return {name: field[1] for name, field in (self.type.fields or {}).items()}

    @property
    def place(self) -> tuple[int, int]:
        return self.offset, self.shape[1] * self.type.itemsize

    def groups(self) -> Iterator[tuple[slice, Arrangement]]:
        """Each arrangement, with the realizations that have it."""
        size = self.shape[0] // len(self.arrangements)
        return ((slice(k * size, (k + 1) * size), each) for k, each in enumerate(self.arrangements))

    def stored(self, name: str, rows: slice) -> StoredField:
        offset = self.offset + rows.start * self.place[1] + self.fields[name]
        return StoredField(self.type[name], offset, self.place[1], self.type.itemsize, rows.stop - rows.start)

    def in_places(self, table: Array) -> Array:
        """A table that is indexed [realization, element], in the order of the records. One row can serve all."""
        placed = np.zeros((max(len(table), len(self.arrangements)), self.shape[1]), table.dtype)
        for rows, arranged in self.groups():
            own = table[rows if len(table) > 1 else slice(None), arranged.elements(self.level)]
            placed[rows, : own.shape[1]] = own
        return placed
