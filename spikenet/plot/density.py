"""Millions of points as an image, which is counted anew for each view and size."""

from collections.abc import Sequence
from functools import cache
from math import ceil, floor
from typing import Any

import numpy as np

from ..base.arrays import Array

_BLOCK = 2**16  # spikes, whose temporaries stay in cache
_FAINTEST = 0.15  # so that a lone spike still shows


def _cells(low: float, high: float, pixels: float) -> tuple[int, int, int]:
    """Divides a range of whole numbers into equal cells, since unequal ones would draw stripes.

    It returns the first number, how many go to a cell, and how many cells there are.
    """
    first, end = floor(low + 0.5), ceil(high + 0.5)
    share = max(ceil((end - first) / max(pixels, 1)), 1)
    return first, share, max(-(-(end - first) // share), 1)


@cache
def density_image_class() -> Any:
    """Defines the class at its first use, because its base class needs Matplotlib."""
    from matplotlib.axes import Axes
    from matplotlib.colors import to_rgb
    from matplotlib.image import AxesImage

    class DensityImage(AxesImage):
        __qualname__ = "DensityImage"

        def __init__(self, ax: Axes, dt: float, bands: Sequence[tuple[Array, Array, Any]], rows: range) -> None:
            """Each band has its spikes' steps, which are sorted, their heights, and a colour."""
            super().__init__(ax, origin="lower", interpolation="antialiased")
            self._dt, self._bands, self._rows, self._view = dt, bands, rows, tuple[Any, ...]()
            self._area = (0.0, 1.0, 0.0, 1.0)
            self.set_data(np.zeros((1, 1, 4)))
            self.set_in_layout(False)

        def get_extent(self) -> tuple[float, float, float, float]:
            return self._area

        def get_window_extent(self, renderer: Any = None) -> Any:
            return self.axes and self.axes.bbox

        def draw(self, renderer: Any) -> None:
            ax: Any = self.axes
            (left, right), (bottom, top) = sorted(ax.get_xlim()), sorted(ax.get_ylim())
            scale = renderer.get_image_magnification()
            low, high = max(bottom, self._rows.start - 0.5), min(top, self._rows.stop - 0.5)
            across = _cells(left / self._dt, right / self._dt, ax.bbox.width * scale)
            up = _cells(low, high, ax.bbox.height * scale * (high - low) / (top - bottom))
            if (across, up) != self._view:
                self._view = (across, up)
                self._count(across, up)
            super().draw(renderer)

        def _count(self, across: tuple[int, int, int], up: tuple[int, int, int]) -> None:
            (first, width, columns), (low, height, rows) = across, up
            counts, colours = np.zeros((rows + 2, columns)), np.zeros((rows + 2, 3))
            for steps, heights, colour in self._bands:
                begin, end = np.searchsorted(steps, [first, first + width * columns])
                for shown in (slice(k, min(k + _BLOCK, end)) for k in range(begin, end, _BLOCK)):
                    y, x = np.clip((heights[shown] - low) // height + 1, 0, rows + 1), (steps[shown] - first) // width
                    patch = counts[y.min() : y.max() + 1, x[0] : x[-1] + 1]
                    cells = (y - y.min()) * patch.shape[1] + (x - x[0])
                    patch += np.bincount(cells, minlength=patch.size).reshape(patch.shape)
                    colours[y.min() : y.max() + 1] = to_rgb(colour)
            counts, image = counts[1:-1], np.empty((rows, columns, 4))
            full = np.percentile(counts[counts > 0], 99) if counts.any() else 1
            image[..., :3] = colours[1:-1, None]
            image[..., 3] = np.where(counts > 0, np.clip(counts / full, _FAINTEST, 1), 0)
            self.set_data(image)
            times = (np.array([first, first + width * columns]) - 0.5) * self._dt
            self._area = (times[0], times[1], low - 0.5, low + height * rows - 0.5)

    return DensityImage


def __getattr__(name: str) -> Any:
    """Lets pickle find the class, so that a figure can be pickled."""
    if name == "DensityImage":
        return density_image_class()
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
