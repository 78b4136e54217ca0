"""Traces, and the statistics of spikes."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from .. import analysis
from ..analysis.courses import rate_course
from ..analysis.intervals import gaps
from ..base.arrays import Array
from ..base.errors import InputError
from ..base.quantities import HERTZ, MILLISECOND, scalar, shown
from ..recordings.catalog import Neurons, realization_row
from ..recordings.recordings import Recordings
from ..recordings.records import Counts, Trace
from ..recordings.trains import Trains
from ..values.aliases import Rate, Time, Values
from ..values.grid import Grid
from .canvas import WIDE, axes, legend, plain, styled, with_unit

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_LINES, _MOST_POINTS = 50, 2000


def _envelope(times: Array, values: Array) -> tuple[Array, Array]:
    """Thins a long trace to the extremes of each short interval, which draws the same picture with every peak."""
    if len(times) <= 10 * _MOST_POINTS:
        return times, values
    firsts = np.arange(0, len(times), len(times) // _MOST_POINTS)
    extremes = np.stack([extreme.reduceat(values, firsts) for extreme in (np.fmin, np.fmax)], axis=1)
    return times[firsts].repeat(2), extremes.reshape(-1, values.shape[1])


def _image(ax: Axes, times: Array, values: Array, rows: Array, name: str, label: str, **style: Any) -> None:
    """Draws values indexed [row, time] as an image, and labels the rows with their own numbers."""
    from matplotlib.ticker import FuncFormatter

    half = (times[-1] - times[0]) / max(len(times) - 1, 1) / 2 or 0.5
    extent = (times[0] - half, times[-1] + half, -0.5, len(rows) - 0.5)
    style = {"aspect": "auto", "origin": "lower", "interpolation_stage": "data"} | style
    ax.figure.colorbar(ax.imshow(values, extent=extent, **style), ax=ax, label=label)
    ax.set(xlabel="Time (ms)", ylabel=name)
    ax.locator_params(axis="y", integer=True, min_n_ticks=1)
    ax.yaxis.set_major_formatter(FuncFormatter(lambda y, _: str(rows[round(y)]) if 0 <= round(y) < len(rows) else ""))


def traces(
    trace: Trace,
    *,
    realization: int | None = None,
    start: Time | None = None,
    stop: Time | None = None,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """Draw a trace against time: a line for each neuron, or an image for more than 50.

    Parameters
    ----------
    trace : Trace
        What `Result.trace` returned.
    realization : int, optional
        The number of the realization. By default it is the first, but a mean gets a line for each.
    start, stop : Time, optional
        The window to show. By default, the whole trace.
    ax : Axes, optional
        The Matplotlib axes to draw into. By default a new figure is made.
    **style : Any
        Keywords of Matplotlib's `plot`, or of `imshow` for an image.

    Returns
    -------
    Axes
        The axes that were drawn into.
    """
    if not isinstance(trace, Trace):
        raise InputError(f"expected a trace, as from result.trace(cells, 'v'), not {shown(trace)}")
    ends = [side * np.inf if x is None else scalar(x, MILLISECOND, "a time") for side, x in ((-1, start), (1, stop))]
    window = slice(*np.searchsorted(trace.times, ends))
    trace = replace(trace, times=trace.times[window], values=trace.values[:, window])
    if not trace.values.size:
        raise InputError(f"the trace of {trace.expression!r} has no samples to show")
    row = realization_row(trace.realizations, realization)
    if trace.values.ndim == 3:
        values, numbers, name = trace.values[row], trace.ids, trace._noun.capitalize()
    else:
        rows = slice(None) if realization is None else slice(row, row + 1)
        values, numbers, name = trace.values[rows].T, trace.realizations[rows], "Realization"
    ax, label = axes(ax, (WIDE[0], 3.5)), plain(trace.label)
    if len(numbers) > _MOST_LINES:
        _image(ax, trace.times, values.T, numbers, name, label, **style)
        return ax
    lines = ax.plot(*_envelope(trace.times, values), **styled({"linewidth": 1}, style))
    legend(ax, lines, list(map(str, numbers)), name)
    ax.set(xlabel="Time (ms)", ylabel=label, xmargin=0)
    if trace.times[-1] >= 1e5:  # Matplotlib leaves too little room for six digits.
        ax.locator_params(axis="x", nbins=4)
    return ax


def intervals(
    result: Recordings,
    neurons: Neurons = None,
    *,
    bin: Time | None = None,
    longest: Time | None = None,
    start: Time | None = None,
    stop: Time | None = None,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """Draw the histogram of the intervals between spikes, over all realizations.

    Parameters
    ----------
    result : Result
        A result with recorded spikes.
    neurons : Selection or str, optional
        A population, a selection from one, or its name. It can be left out if only one population was recorded.
    bin : Time, optional
        The width of a bar, a multiple of dt. By default there are up to 80 bars.
    longest : Time, optional
        The longest interval to show. By default it is the 99th percentile.
    start, stop : Time, optional
        Take only the spikes at `start < time <= stop`. By default, the time in which all the neurons were recorded.
    ax : Axes, optional
        The Matplotlib axes to draw into. By default a new figure is made.
    **style : Any
        Keywords of Matplotlib's `stairs`.

    Returns
    -------
    Axes
        The axes that were drawn into.
    """
    trains, tally = Trains(result, neurons, start, stop), np.zeros(1, np.int64)
    for _, _, lengths in gaps(trains):
        more = np.bincount(lengths, minlength=len(tally))
        tally = more + np.pad(tally, (0, len(more) - len(tally)))
    reach = int(np.searchsorted(tally.cumsum(), 0.99 * tally.sum())) + 1
    if longest is not None:
        reach = int(trains.clock.steps(scalar(longest, MILLISECOND, "longest"), "longest")) + 1
    width = -(-reach // 80) if bin is None else trains.width(bin, "bin")  # Whole steps, or the bars would alternate.
    edges = np.arange(0, reach + width, width)
    counts = np.diff(np.concatenate([[0], tally.cumsum()])[np.minimum(edges, len(tally))])
    ax = axes(ax)
    ax.stairs(counts, trains.clock.time(edges - 0.5), **styled({"fill": True}, style))
    ax.set(xlabel="Interval between spikes (ms)", ylabel="Count", xlim=(0, None))
    return ax


def spectrum(
    source: Recordings | Trace | Counts | analysis.Spectrum,
    neurons: Neurons = None,
    *,
    highest: Rate | None = None,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """Draw a power spectrum: its mean over the realizations, with their range around it.

    Parameters
    ----------
    source : Result or Trace or Counts or analysis.Spectrum
        What `analysis.spectrum` takes, or what it returned.
    neurons : Selection or str, optional
        A population, a selection from one, or its name. It can be left out if only one population was recorded.
    highest : Rate, optional
        The highest frequency to show. By default, all.
    ax : Axes, optional
        The Matplotlib axes to draw into. By default a new figure is made.
    **options : Any
        Keywords of `analysis.spectrum`.

    Returns
    -------
    Axes
        The axes that were drawn into.
    """
    found = source if isinstance(source, analysis.Spectrum) else analysis.spectrum(source, neurons, **options)
    top = np.inf if highest is None else 1000 * scalar(highest, HERTZ, "highest")
    kept = (found.frequencies > 0) & (found.frequencies <= top)
    frequencies, power, ax = found.frequencies[kept], found.power[:, kept], axes(ax)
    (line,) = ax.plot(frequencies, power.mean(axis=0), linewidth=1)
    if len(power) > 1:
        ax.fill_between(frequencies, power.min(axis=0), power.max(axis=0), color=line.get_color(), alpha=0.25, lw=0)
    scale = "log" if (power > 0).any() else "linear"
    ax.set(xlabel="Frequency (Hz)", ylabel=with_unit("Power", found.unit), yscale=scale, xmargin=0)
    return ax


def realizations(
    result: Recordings,
    neurons: Neurons = None,
    *,
    bin: Time | None = None,
    start: Time | None = None,
    stop: Time | None = None,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """Draw all realizations as an image, with a row for each whose colour is the neurons' mean rate in time.

    Parameters
    ----------
    result : Result
        A result with recorded spikes.
    neurons : Selection or str, optional
        A population, a selection from one, or its name. It can be left out if only one population was recorded.
    bin : Time, optional
        The width of a bin, a multiple of dt. By default there are up to 250 bins.
    start, stop : Time, optional
        Take only the spikes at `start < time <= stop`. By default, the time in which all the neurons were recorded.
    ax : Axes, optional
        The Matplotlib axes to draw into. By default a new figure is made.
    **style : Any
        Keywords of Matplotlib's `imshow`. Without `norm`, `vmin` or `vmax`, colours follow the rate's square root.

    Returns
    -------
    Axes
        The axes that were drawn into.
    """
    from matplotlib.colors import PowerNorm

    trains = Trains(result, neurons, start, stop)
    width = -(-len(trains.steps) // 250) if bin is None else trains.width(bin, "bin")
    course, ax = rate_course(trains, width, width), axes(ax, WIDE)
    scale: dict[str, Any] = {"cmap": "magma"}
    if not style.keys() & {"norm", "vmin", "vmax"}:  # On a linear scale, one burst would hide all else.
        scale["norm"] = PowerNorm(0.5, 0, course.values.max() or 1)
    scale |= {"interpolation": "nearest"} if len(trains.realizations) < 300 else {}
    label = plain(f"Rate of {trains.name} (Hz)")
    _image(ax, course.times, course.values, trains.realizations, "Realization", label, **styled(scale, style))
    return ax


def sweep(grid: Grid, values: Values, label: str = "", *, ax: Axes | None = None, **style: Any) -> Axes:
    """Draw a measure over a `Grid`: a heat map with its first keyword along x, or a line if it has only one.

    Parameters
    ----------
    grid : Grid
        The grid that was swept.
    values : Values
        Indexed [realization, ...], or in the grid's shape. Further axes, and keywords after the second, are averaged
        over, leaving out NaN.
    label : str, default ""
        What the values are. Their unit is added, if they have one.
    ax : Axes, optional
        The Matplotlib axes to draw into. By default a new figure is made.
    **style : Any
        Keywords of Matplotlib's `imshow`, or of `plot` for a line.

    Returns
    -------
    Axes
        The axes that were drawn into.
    """
    if not isinstance(grid, Grid):
        raise InputError(f"expected the Grid that was swept, not {shown(grid)}")
    if hasattr(values, "units"):
        label, values = with_unit(label, f"{values.units:~C}" or "1"), cast(Any, values).magnitude
    arranged = np.ma.masked_invalid(values if np.shape(values) == grid.shape else grid.arrange(values))
    means = arranged.reshape(*grid.shape[:2], -1).mean(axis=-1)
    (x, across), *others = ((with_unit(name, unit), numbers) for name, (numbers, unit) in grid.axes.items())
    ax = axes(ax)
    if not others:
        ax.plot(across, means, **styled({"marker": "o"}, style))
        ax.set(xlabel=x, ylabel=label)
        return ax
    y, up = others[0]
    ax.figure.colorbar(ax.imshow(means.T, **styled({"origin": "lower", "aspect": "auto"}, style)), ax=ax, label=label)
    for axis, name, numbers in ((ax.xaxis, x, across), (ax.yaxis, y, up)):  # The values need not be evenly spaced.
        places = range(0, len(numbers), -(-len(numbers) // 9))
        axis.set_ticks(places, [f"{numbers[k]:.3g}" for k in places])
        axis.set_label_text(name)
    return ax
