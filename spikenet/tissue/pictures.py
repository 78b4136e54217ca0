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
from ..network.lattice import Lattice
from ..recordings.catalog import realization_row
from ..recordings.records import Trace
from ..values.aliases import FilePath, Times
from .measures import on_lattice, with_gaps

if TYPE_CHECKING:
    from matplotlib.animation import FuncAnimation
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_FRAMES = 150


def _plane(values: Array, lattice: Lattice, layer: int | None) -> Array:
    """Returns one layer as an image. A hexagonal cell is two pixels wide, so that odd rows can be shifted."""
    if values.ndim == 3:
        values = values[
            :, :, values.shape[2] // 2 if layer is None else whole_number(layer, "layer", 0, values.shape[2] - 1)
        ]
    rows = np.atleast_2d(values.T)
    if not lattice.hexagonal:
        return rows
    wide = np.full((len(rows), 2 * rows.shape[1] + 1), np.nan)
    wide[::2, :-1], wide[1::2, 1:] = rows[::2].repeat(2, axis=1), rows[1::2].repeat(2, axis=1)
    return wide


def _draw(ax: Axes, values: Array, lattice: Lattice, layer: int | None, **style: Any) -> Any:
    from matplotlib import colormaps

    scales, unit = (np.ones(2), "cells") if lattice.spacings is None else (lattice.spacings / 1000, "mm")
    dx, dy = np.resize(scales, 2)
    width, height = (*lattice.shape, 1)[:2]
    extra, pitch = (0.5, np.sqrt(3) / 2) if lattice.hexagonal else (0, 1)
    extent = (-0.5 * dx, (width - 0.5 + extra) * dx, -0.5 * dy * pitch, (height - 0.5) * dy * pitch)
    style["cmap"] = colormaps.get_cmap(style["cmap"]).with_extremes(bad="0.85")
    aspect: Any = "auto" if height == 1 else "equal"
    side: dict[str, Any] = {"yticks": []} if height == 1 else {"ylabel": f"y ({unit})"}
    ax.set(xlabel=f"x ({unit})", **side)
    return ax.imshow(_plane(values, lattice, layer), origin="lower", extent=extent, aspect=aspect, **style)


def _new_axes(lattice: Lattice, count: int = 1) -> tuple[Figure, list[Axes]]:
    from matplotlib import pyplot

    width, height = (*lattice.shape, 1)[:2]
    columns = 1 if width >= 3 * height else min(count, 3)
    rows, across = -(-count // columns), 7.0 if width >= 3 * height else 4.5 if count == 1 else 3.0
    size = (across * columns + 1.5, rows * (np.clip(across * height / width, 0.6, 6) + 0.7))
    figure, grid = pyplot.subplots(rows, columns, figsize=size, squeeze=False, layout="constrained")
    for spare in grid.flat[count:]:
        spare.remove()
    return figure, list(grid.flat[:count])


def plot_map(
    values: Array,
    lattice: Lattice,
    label: str = "Activation time (ms)",
    *,
    layer: int | None = None,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """Draw a value for each cell of a lattice, such as an activation map.

    Parameters
    ----------
    values : ndarray
        One realization's values, flat or in the lattice's shape. NaN and masked cells are grey.
    lattice : Lattice
        The lattice of these cells. Its first axis runs to the right.
    label : str, default "Activation time (ms)"
        The label of the colour bar.
    layer : int, optional
        For a block, the index along its third axis that is shown. By default it is the middle one.
    ax : Axes, optional
        The Matplotlib axes to draw into. By default a new figure is made.
    **style : Any
        Keywords of Matplotlib's `imshow`.

    Returns
    -------
    Axes
        The axes that were drawn into.
    """
    if np.size(values) != lattice.size:
        raise InputError(
            f"a map of {lattice!r} needs {lattice.size} values, not shape {np.shape(values)}; pick one realization"
        )
    ax = ax or _new_axes(lattice)[1][0]
    whole = on_lattice(with_gaps(values).ravel(), np.arange(lattice.size), lattice)
    ax.figure.colorbar(_draw(ax, whole, lattice, layer, **{"cmap": "viridis"} | style), ax=ax, label=label)
    return ax


def _frames(trace: Trace, lattice: Lattice, samples: Array, realization: int | None) -> tuple[Array, dict[str, Any]]:
    if trace.values.ndim != 3 or not len(trace.times):
        raise InputError("pictures need a trace with samples of each cell")
    values = trace.values[realization_row(trace.realizations, realization)]
    return on_lattice(values[samples], trace.ids, lattice), {
        "cmap": "inferno",
        "vmin": values.min(),
        "vmax": values.max(),
    }


def plot_snapshots(
    trace: Trace,
    lattice: Lattice,
    times: Times,
    *,
    realization: int | None = None,
    layer: int | None = None,
    **style: Any,
) -> Figure:
    """Draw a lattice at several times, side by side on one colour scale.

    Parameters
    ----------
    trace : Trace
        Samples of each cell, from `Result.trace`.
    lattice : Lattice
        The lattice of these cells. Its first axis runs to the right.
    times : Times
        The times to show. The nearest sample is taken for each.
    realization : int, optional
        The number of the realization. By default it is the first.
    layer : int, optional
        For a block, the index along its third axis that is shown. By default it is the middle one.
    **style : Any
        Keywords of Matplotlib's `imshow`.

    Returns
    -------
    Figure
        A new Matplotlib figure.
    """
    wanted = magnitude(times, MILLISECOND, "times").ravel()
    slack = np.diff(trace.times).max(initial=0)
    if (
        not len(wanted)
        or not len(trace.times)
        or wanted.min() < trace.times[0] - slack
        or wanted.max() > trace.times[-1] + slack
    ):
        raise InputError(f"the times {wanted.tolist()} ms are not all within the trace")
    samples = abs(trace.times - wanted[:, None]).argmin(axis=1)
    frames, scale = _frames(trace, lattice, samples, realization)
    figure, axes = _new_axes(lattice, len(samples))
    for ax, frame, time in zip(axes, frames, trace.times[samples], strict=True):
        image = _draw(ax, frame, lattice, layer, **scale | style)
        ax.set_title(f"{time:g} ms")
    figure.colorbar(image, ax=axes, label=trace.label)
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
    trace: Trace,
    lattice: Lattice,
    *,
    realization: int | None = None,
    layer: int | None = None,
    frames: int = _MOST_FRAMES,
    **style: Any,
) -> Movie:
    """Make a movie of a trace on a lattice.

    Parameters
    ----------
    trace : Trace
        Samples of each cell, from `Result.trace`.
    lattice : Lattice
        The lattice of these cells. Its first axis runs to the right.
    realization : int, optional
        The number of the realization. By default it is the first.
    layer : int, optional
        For a block, the index along its third axis that is shown. By default it is the middle one.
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

    samples = np.arange(0, len(trace.times), max(-(-len(trace.times) // whole_number(frames, "frames", 1, 10**6)), 1))
    pictures, scale = _frames(trace, lattice, samples, realization)
    figure, (ax,) = _new_axes(lattice)
    image, title = _draw(ax, pictures[0], lattice, layer, **scale | style), ax.set_title("0 ms")
    figure.colorbar(image, ax=ax, label=trace.label)
    figure.draw_without_rendering()
    figure.set_layout_engine("none")  # Laying out each frame anew takes most of the time, and makes it jitter.
    pyplot.close(figure)  # Or a notebook would show a still beside the movie.

    def show(number: int) -> list[Any]:
        image.set_data(_plane(pictures[number], lattice, layer))
        title.set_text(f"{trace.times[samples[number]]:g} ms")
        return [image, title]

    return Movie(lambda: FuncAnimation(figure, show, len(samples), interval=50))
