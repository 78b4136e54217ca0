"""Draws one plane of a lattice. The first of its axes runs to the right."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..base.arrays import Array
from ..base.quantities import whole_number
from ..network.lattice import Lattice
from .places import millimetres

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MASKED_COLOUR = "0.85"


class Plane:
    """A chain, a sheet, or the `layer` of a block across an `axis`."""

    def __init__(self, lattice: Lattice, layer: int | None, axis: int) -> None:
        self._lattice, self._axes = lattice, list(range(len(lattice.shape)))
        self._index: list[Any] = [slice(None)] * len(self._axes)
        if len(self._axes) == 3:
            side = lattice.shape[axis := self._axes.pop(whole_number(axis, "axis", 0, 2))]
            self._index[axis] = side // 2 if layer is None else whole_number(layer, "layer", 0, side - 1)
        self._width, self._height = (*(lattice.shape[k] for k in self._axes), 1)[:2]
        self._dx, self._dy = np.resize(millimetres(lattice)[self._axes], 2)
        self._dy *= np.sqrt(3) / 2 if lattice.hexagonal else 1

    def rows(self, values: Array) -> Array:
        """Its part of an array in the lattice's shape, indexed [row, column]."""
        return np.atleast_2d(values[tuple(self._index)].T)

    def image(self, values: Array) -> Array:
        """A hexagonal cell is two pixels wide, so that odd rows can be shifted."""
        rows = self.rows(values)
        if not self._lattice.hexagonal:
            return rows
        wide = np.full((len(rows), 2 * rows.shape[1] + 1), np.nan)
        wide[::2, :-1], wide[1::2, 1:] = rows[::2].repeat(2, axis=1), rows[1::2].repeat(2, axis=1)
        return wide

    def draw(self, ax: Axes, values: Array, gaps: Any = MASKED_COLOUR, **style: Any) -> Any:
        """Returns the image, in which NaN has the colour `gaps`."""
        from matplotlib import colormaps

        right = self._width - (0 if self._lattice.hexagonal else 0.5)
        extent = (-0.5 * self._dx, right * self._dx, -0.5 * self._dy, (self._height - 0.5) * self._dy)
        style["cmap"] = colormaps.get_cmap(style["cmap"]).with_extremes(bad=gaps)
        labels = [f"{'xyz'[k]} ({'cells' if self._lattice.spacings is None else 'mm'})" for k in self._axes]
        side: dict[str, Any] = {"yticks": []} if self._height == 1 else {"ylabel": labels[1]}
        ax.set(xlabel=labels[0], **side)
        aspect: Any = "auto" if self._height == 1 else "equal"
        return ax.imshow(self.image(values), origin="lower", extent=extent, aspect=aspect, **style)

    def draw_contours(self, ax: Axes, values: Array, levels: Array) -> None:
        rows = self.rows(values)
        y, x = np.indices(rows.shape).astype(float)
        x += y % 2 / 2 * self._lattice.hexagonal
        if self._height == 1:  # Across a chain, they are strokes.
            x, y, rows = x.repeat(2, axis=0), np.vstack([y - 0.5, y + 0.5]), rows.repeat(2, axis=0)
        if self._width > 1 and len(levels):
            ax.contour(x * self._dx, y * self._dy, rows, levels, colors="white", linewidths=0.6, linestyles="solid")

    def new_axes(self, count: int = 1) -> tuple[Figure, list[Axes]]:
        from matplotlib import pyplot

        slope = self._height * self._dy / (self._width * self._dx)
        columns = 1 if slope <= 1 / 3 else min(count, 3)
        rows, across = -(-count // columns), 7.0 if slope <= 1 / 3 else 4.5 if count == 1 else 3.0
        size = (across * columns + 1.5, rows * (np.clip(across * slope, 0.6, 6) + 0.7))
        figure, grid = pyplot.subplots(rows, columns, figsize=size, squeeze=False, layout="constrained")
        for spare in grid.flat[count:]:
            spare.remove()
        return figure, list(grid.flat[:count])
