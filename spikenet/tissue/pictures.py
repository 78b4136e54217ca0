"""Maps, snapshots and animations. A lattice's first axis runs to the right; of a block, one layer is shown."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..base.arrays import Array
from ..base.errors import InputError
from ..base.quantities import MILLISECOND, magnitude, whole_number
from ..io.destination import atomic_path
from ..values.aliases import FilePath, Times
from .drawing import MASKED_COLOUR, Plane
from .places import Frames, Geometry, Traces, lattice_of, whole_map

if TYPE_CHECKING:
    from matplotlib.animation import FuncAnimation
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_FRAMES, _MOST_ISOCHRONES = 150, 1000
_BLOCK_COLOUR = "#d55e00"


def _isochrones(given: Times, values: Array) -> Array:
    """Returns those that lie within the values."""
    levels, finite = magnitude(given, MILLISECOND, "isochrones"), values[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if len(finite) else (0, 0)
    if not levels.ndim:
        if levels <= (high - low) / _MOST_ISOCHRONES:
            raise InputError(f"isochrones {levels:g} ms apart are too many for a map of {low:g} to {high:g} ms")
        levels = np.arange(int(low // levels), int(high // levels) + 1) * levels
    return np.unique(levels[(levels > low) & (levels < high)])


def _mark_gaps(ax: Axes, plane: Plane, masked: Array, blocked: Array) -> None:
    """Colours the cells that have no value, and explains both kinds of gap."""
    from matplotlib.colors import ListedColormap
    from matplotlib.patches import Patch
    from matplotlib.transforms import ScaledTranslation

    if plane.rows(blocked).any():
        plane.draw(ax, np.where(blocked, 0, np.nan), "none", cmap=ListedColormap([_BLOCK_COLOUR]))
    kinds = ((masked, MASKED_COLOUR, "scar (masked)"), (blocked, _BLOCK_COLOUR, "block (no value)"))
    if keys := [Patch(color=colour, label=label) for cells, colour, label in kinds if plane.rows(cells).any()]:
        below = ax.transAxes + ScaledTranslation(0, -0.4, ax.figure.dpi_scale_trans)  # inches, to clear the label
        ax.legend(
            handles=keys, loc="upper center", bbox_to_anchor=(0.5, 0), bbox_transform=below, ncols=2, frameon=False
        )


def plot_map(
    values: Array,
    lattice: Geometry,
    label: str = "Activation time (ms)",
    *,
    isochrones: Times | None = None,
    layer: int | None = None,
    axis: int = 2,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """Draw a value for each cell of a lattice, such as an activation map.

    Parameters
    ----------
    values : ndarray
        One realization's values, flat or in the lattice's shape. Masked cells are grey, and others that are NaN,
        such as those that no wave reached, are orange.
    lattice : Lattice or Tissue
        The lattice of these cells. Its first axis runs to the right.
    label : str, default "Activation time (ms)"
        The label of the colour bar.
    isochrones : Times, optional
        The time between contour lines, or a list of their times.
    layer : int, optional
        For a block, the index along `axis` that is shown. By default it is the middle one.
    axis : int, default 2
        For a block, the axis across which it is cut.
    ax : Axes, optional
        The Matplotlib axes to draw into. By default a new figure is made.
    **style : Any
        Keywords of Matplotlib's `imshow`.

    Returns
    -------
    Axes
        The axes that were drawn into.
    """
    grid = lattice_of(lattice)
    whole, plane = whole_map(values, grid), Plane(grid, layer, axis)
    levels = np.empty(0) if isochrones is None else _isochrones(isochrones, plane.rows(whole))
    ax = ax or plane.new_axes()[1][0]
    ax.figure.colorbar(plane.draw(ax, whole, **{"cmap": "viridis"} | style), ax=ax, label=label)
    masked = np.zeros(grid.shape, bool) if grid.mask is None else ~grid.mask
    _mark_gaps(ax, plane, masked, np.isnan(whole) & ~masked)
    plane.draw_contours(ax, whole, levels)
    return ax


def _colour_scale(frames: Frames) -> dict[str, Any]:
    return dict(zip(("cmap", "vmin", "vmax"), ("inferno", *frames.limits), strict=True))


def plot_snapshots(
    trace: Traces,
    lattice: Geometry,
    times: Times,
    *,
    realization: int | None = None,
    layer: int | None = None,
    axis: int = 2,
    **style: Any,
) -> Figure:
    """Draw a lattice at several times, side by side on one colour scale.

    Parameters
    ----------
    trace : Trace or Sequence[Trace]
        Samples of each cell, from `Result.trace`, or a trace for each population of a tissue.
    lattice : Lattice or Tissue
        The lattice of these cells. Its first axis runs to the right.
    times : Times
        The times to show. The nearest sample is taken for each.
    realization : int, optional
        The number of the realization. By default it is the first.
    layer : int, optional
        For a block, the index along `axis` that is shown. By default it is the middle one.
    axis : int, default 2
        For a block, the axis across which it is cut.
    **style : Any
        Keywords of Matplotlib's `imshow`.

    Returns
    -------
    Figure
        A new Matplotlib figure.
    """
    frames = Frames(trace, lattice, realization)
    samples, plane, style = frames.nearest(times), Plane(frames.lattice, layer, axis), _colour_scale(frames) | style
    figure, axes = plane.new_axes(len(samples))
    for ax, sample in zip(axes, samples, strict=True):
        image = plane.draw(ax, frames[sample], **style)
        ax.set_title(f"{frames.times[sample]:g} ms")
    figure.colorbar(image, ax=axes, label=frames.label)
    return figure


@dataclass(frozen=True)
class Movie:
    """An animation, as `animate` returns it. It plays in a notebook when it is a cell's last expression."""

    _make: Callable[[], FuncAnimation]

    @cached_property
    def animation(self) -> FuncAnimation:
        """The Matplotlib animation. It is made on demand, because Matplotlib warns of one that is dropped unplayed."""
        return self._make()

    def save(self, path: FilePath, *, overwrite: bool = False, **options: Any) -> None:
        """Write the movie to a file.

        Parameters
        ----------
        path : FilePath
            The file, whose suffix gives the format. A GIF needs nothing more; other formats need ffmpeg.
        overwrite : bool, default False
            Whether an existing file may be replaced.
        **options : Any
            Keywords of Matplotlib's `Animation.save`, such as `fps`.
        """
        defaults: dict[str, Any] = {"writer": "pillow"} if str(path).lower().endswith(".gif") else {}
        with atomic_path(path, overwrite) as temporary:
            self.animation.save(temporary, **defaults | options)

    def _repr_html_(self) -> str:
        return self.animation.to_jshtml()


def animate(
    trace: Traces,
    lattice: Geometry,
    *,
    realization: int | None = None,
    layer: int | None = None,
    axis: int = 2,
    frames: int = _MOST_FRAMES,
    **style: Any,
) -> Movie:
    """Make a movie of a trace on a lattice.

    Parameters
    ----------
    trace : Trace or Sequence[Trace]
        Samples of each cell, from `Result.trace`, or a trace for each population of a tissue.
    lattice : Lattice or Tissue
        The lattice of these cells. Its first axis runs to the right.
    realization : int, optional
        The number of the realization. By default it is the first.
    layer : int, optional
        For a block, the index along `axis` that is shown. By default it is the middle one.
    axis : int, default 2
        For a block, the axis across which it is cut.
    frames : int, optional
        The most frames. They are evenly spaced samples, and by default at most 150.
    **style : Any
        Keywords of Matplotlib's `imshow`.

    Returns
    -------
    Movie
        It plays in a notebook, and `save` writes it to a file.
    """
    from matplotlib import pyplot
    from matplotlib.animation import FuncAnimation

    sampled, most = Frames(trace, lattice, realization), whole_number(frames, "frames", 1, 10**6)
    samples, plane = range(0, len(sampled.times), -(-len(sampled.times) // most)), Plane(sampled.lattice, layer, axis)
    figure, (ax,) = plane.new_axes()
    image, title = plane.draw(ax, sampled[0], **_colour_scale(sampled) | style), ax.set_title("0 ms")
    figure.colorbar(image, ax=ax, label=sampled.label)
    figure.draw_without_rendering()
    figure.set_layout_engine("none")  # Laying out each frame anew takes most of the time, and makes it jitter.
    pyplot.close(figure)  # Or a notebook would show a still beside the movie.

    def show(number: int) -> list[Any]:
        image.set_data(plane.image(sampled[samples[number]]))
        title.set_text(f"{sampled.times[samples[number]]:g} ms")
        return [image, title]

    return Movie(lambda: FuncAnimation(figure, show, len(samples), interval=50))
