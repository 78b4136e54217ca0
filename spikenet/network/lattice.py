"""Regular arrangements of cells."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from math import prod, sqrt
from typing import Any, cast

import numpy as np

from ..base.arrays import Array
from ..base.errors import InputError, OutOfRangeError
from ..base.frozen import detached
from ..base.quantities import magnitude, require_unmasked, shown, unit_named, whole_number
from ..values.aliases import FilePath, Values
from .masks import mask_of, mask_of_image
from .population import MOST_NEURONS
from .wiring import Wiring


class Lattice(Wiring):
    """A chain, sheet or block of cells, as a wiring rule that joins each to its nearest neighbours.

    Cell k is at `np.unravel_index(k, shape)`. `len` gives the number of cells, and `lattice[10:20, 5]` the indices of a
    region.

    Parameters
    ----------
    shape : int or Sequence[int]
        The number of cells along each of 1 to 3 axes.
    hexagonal : bool, default False
        Whether a sheet's cells have six neighbours. Those with an odd second index are shifted by half a cell.
    periodic : bool or Sequence[bool], default False
        Whether the edges wrap round, for all axes or for each.
    mask : ndarray or Sequence[Any], optional
        In the lattice's shape: truth values, 0 and 1, or 0 and 255. Where it is false, `Network.tissue` makes no cell,
        and `Network.couple` no junction.
    spacing : Values, optional
        The distance between neighbours, for all axes or for each.

    Attributes
    ----------
    spacings : ndarray or None
        The distance between neighbours along each axis, in µm.

    Examples
    --------
    >>> sheet = sn.Lattice((4, 3), spacing=100 * um)
    >>> len(sheet), sheet[:2, 0].tolist()
    (12, [0, 3])
    """

    _internal = "links"
    kind = "lattice"

    def __init__(
        self,
        shape: int | Sequence[int],
        *,
        hexagonal: bool = False,
        periodic: bool | Sequence[bool] = False,
        mask: Array | Sequence[Any] | None = None,
        spacing: Values | None = None,
    ) -> None:
        require_unmasked(periodic, "periodic of Lattice")
        sides = list(cast(Sequence[int], shape)) if np.ndim(shape) else [shape]
        self.shape = tuple(whole_number(side, "a side of a Lattice", 1, MOST_NEURONS) for side in sides)
        if not 1 <= len(self.shape) <= 3 or (hexagonal and len(self.shape) != 2):
            raise InputError(f"a Lattice has 1 to 3 sides, and 2 if it is hexagonal, not {shown(shape)}")
        self.size, self.hexagonal = whole_number(prod(self.shape), "the size of a Lattice", 1, 2**28), bool(hexagonal)
        if np.shape(periodic) not in ((), (len(self.shape),)):
            raise InputError(f"periodic needs one truth value or {len(self.shape)}, not {shown(periodic)}")
        self.periodic = tuple(np.broadcast_to(periodic, len(self.shape)).astype(bool).tolist())
        if hexagonal and self.periodic[1] and self.shape[1] % 2:
            raise InputError(f"a hexagonal Lattice needs an even number of rows to be periodic, not {self.shape[1]}")
        self.mask = None if mask is None else mask_of(mask, self.shape)
        self.spacings = None if spacing is None else self._spacings(spacing)
        self.directions = 3 if hexagonal else len(self.shape)

    def _spacings(self, spacing: Values) -> Array:
        lengths = magnitude(spacing, unit_named("um"), "spacing of Lattice")
        if lengths.shape not in ((), (len(self.shape),)):
            raise InputError(f"spacing of Lattice needs one length or {len(self.shape)}, not {shown(spacing)}")
        if lengths.min() <= 0:
            raise InputError(f"spacing of Lattice must be positive, not {shown(spacing)}")
        if self.hexagonal and np.ptp(lengths):
            raise InputError(f"a hexagonal Lattice has one spacing, not {shown(spacing)}")
        return lengths * np.ones(len(self.shape))

    @classmethod
    def from_image(
        cls,
        image: FilePath | Array,
        *,
        threshold: float | None = None,
        periodic: bool | Sequence[bool] = False,
        spacing: Values | None = None,
    ) -> Lattice:
        """Make a sheet with a place for each pixel of an image, masked where that is black or transparent.

        Axis 0 runs along the image's rows to the right, and axis 1 upwards from its last row. So pictures of the sheet
        look as the image does.

        Parameters
        ----------
        image : FilePath or ndarray
            A file, or pixels indexed [row, column] or [row, column, channel]: grey, RGB or RGBA, from 0 to 1 or to 255.
        threshold : float, optional
            The brightness, from 0 to 1, above which a pixel is a cell. It is needed if any is neither black nor white.
        periodic : bool or Sequence[bool], default False
            Whether the edges wrap round, for both axes or for each.
        spacing : Values, optional
            The size of a pixel, for both axes or for each.

        Returns
        -------
        Lattice
            Its shape is the image's width and height.

        Examples
        --------
        >>> sn.Lattice.from_image([[255, 0, 0], [255, 255, 255]]).mask.tolist()
        [[True, True], [True, False], [True, False]]
        """
        mask = mask_of_image(image, threshold)
        return cls(mask.shape, periodic=periodic, mask=mask, spacing=spacing)

    @property
    def spacing(self) -> float | Array | None:
        """The distance between neighbours in µm: one number, unless the axes differ."""
        return self.spacings if self.spacings is None or np.ptp(self.spacings) else float(self.spacings[0])

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, key: Any) -> Array:
        require_unmasked(key, f"an index into {self!r}")
        parts = key if isinstance(key, tuple) else (key,)
        try:
            if not any(part is Ellipsis for part in parts):
                for part, side in zip(parts, self.shape, strict=False):
                    if isinstance(part, slice) and any(abs(end or 0) > side for end in (part.start, part.stop)):
                        raise IndexError(f"{part.start}:{part.stop} reaches past a side of {side}")
            return np.ravel(np.arange(self.size).reshape(self.shape)[key])
        except (IndexError, TypeError) as error:
            raise OutOfRangeError(f"{self!r}: {error}") from None

    @property
    def border(self) -> Array:
        """The indices of the outermost cells, along the axes that are not periodic."""
        inside = np.zeros(self.shape, bool)
        inside[tuple(slice(None) if wraps else slice(1, -1) for wraps in self.periodic)] = True
        return np.flatnonzero(~inside)

    @property
    def positions(self) -> Array:
        """The cells' positions in units of the spacing, indexed ``[axis, *shape]``."""
        places = np.indices(self.shape).astype(float)
        if self.hexagonal:
            places[0] += places[1] % 2 / 2
            places[1] *= sqrt(3) / 2
        return places

    @property
    def extent(self) -> Array:
        """The length of each side, in units of the spacing."""
        return np.array(self.shape) * ([1, sqrt(3) / 2] if self.hexagonal else 1)

    def neighbours(self, direction: int) -> Array:
        """Find each cell's next neighbour in one direction.

        Parameters
        ----------
        direction : int
            The number of an axis; a hexagonal sheet has the directions 0, 1 and 2.

        Returns
        -------
        ndarray
            The neighbour's index, or -1 where there is none, indexed [cell].
        """
        places = list(np.ix_(*(np.arange(side, dtype=np.int32) for side in self.shape)))
        if self.hexagonal and direction:
            places = [places[0] + places[1] % 2 - (direction == 2), places[1] + 1]
        else:
            places[direction] = places[direction] + 1
        index: Array = np.zeros((), np.int32)
        present: Array = np.ones((), bool)
        for place, side, wraps in zip(places, self.shape, self.periodic, strict=True):
            index, present = index * np.int32(side) + place % side, present & (wraps | ((place >= 0) & (place < side)))
        index = index.ravel()
        present = present.ravel() & (index != np.arange(self.size, dtype=np.int32))
        if self.mask is not None:
            alive = self.mask.ravel().astype(bool)
            present &= alive & alive[index]
        return np.where(present, index, np.int32(-1))

    @cached_property
    def present(self) -> Array:
        """Which junctions exist, indexed [direction, cell on side 1]."""
        return detached(np.stack([self.neighbours(direction) >= 0 for direction in range(self.directions)]))

    def links(self) -> tuple[Array, Array]:
        """For each direction and cell in turn, the cell and its next neighbour that way, or -1."""
        ahead = [self.neighbours(direction) for direction in range(self.directions)]
        return np.tile(np.arange(self.size, dtype=np.int32), self.directions), np.concatenate(ahead)

    def check(self, sources: int, targets: int, what: str) -> None:
        if sources != self.size or targets != self.size:
            raise InputError(f"{what}: {self!r} has {self.size} places, but there are {max(sources, targets)} cells")

    def __repr__(self) -> str:
        return f"Lattice({self.shape}{', hexagonal' * self.hexagonal})"
