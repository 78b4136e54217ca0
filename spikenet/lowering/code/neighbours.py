"""How a cell of a lattice reaches its neighbours, by fixed offsets."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...algebra.expr import Expr, cast
from ...base.arrays import I32, U8, U32, Array
from ...network.lattice import Lattice
from ..values.fields import Field
from .binder import Binder


@dataclass(frozen=True)
class Heading:
    """One way along one of a lattice's directions."""

    direction: int
    is_forward: bool
    #: The distances in the cells' numbering at which the neighbour can lie, and which holds: 1, 2..., or 0 for none.
    offsets: tuple[int, ...]
    first_bit: int

    @property
    def bits(self) -> int:
        return len(self.offsets).bit_length()


class Stencil:
    """A lattice as a few bits for each cell."""

    def __init__(self, lattice: Lattice) -> None:
        self.lattice, self.headings = lattice, list[Heading]()
        self.flags = np.zeros(lattice.size, U32)
        cells = np.arange(lattice.size, dtype=I32)
        for direction in range(lattice.directions):
            for is_forward in (True, False):
                partners = self.partners(direction, is_forward)
                distances, waiting = partners - cells, partners >= 0
                first_bit, offsets = sum(each.bits for each in self.headings), list[int]()
                while waiting.any():
                    offsets.append(int(distances[waiting.argmax()]))
                    found = waiting & (distances == offsets[-1])
                    self.flags |= found * U32.type(len(offsets) << first_bit)
                    waiting &= ~found
                self.headings.append(Heading(direction, is_forward, tuple(offsets), first_bit))

    def partners(self, direction: int, is_forward: bool) -> Array:
        ahead = self.lattice.neighbours(direction)
        if is_forward:
            return ahead
        behind = np.full_like(ahead, -1)
        behind[ahead[ahead >= 0]] = np.flatnonzero(ahead >= 0)
        return behind

    @cached_property
    def _type(self) -> np.dtype[np.generic]:
        return U8 if sum(each.bits for each in self.headings) <= 8 else I32

    def read_flags(self, binder: Binder, cell: Expr | None = None) -> Expr:
        return cast(binder.read(Field.fixed(self.flags), self._type, cell), I32)

    @staticmethod
    def cases(heading: Heading, flags: Expr) -> Iterator[tuple[Expr, int]]:
        code = flags & ((1 << heading.bits) - 1 << heading.first_bit)
        for number, offset in enumerate(heading.offsets, 1):
            yield code.equals(number << heading.first_bit), offset
