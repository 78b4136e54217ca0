"""The raster plot."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..base.arrays import Array
from ..network.population import Selection
from ..recordings.recordings import Recordings
from ..recordings.records import Spikes
from ..values.aliases import Time
from .canvas import WIDE, axes, styled
from .density import density_image_class
from .ticks import row_locator_class

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.typing import ColorType

_MOST_MARKERS = 150_000
_RATE_SHARE, _GAP = 0.2, 0.03  # of the axes' height
_RATE_BINS, _MOST_RATES, _MOST_LABELS = 500, 10, 25
_LABEL: dict[str, Any] = {"va": "center", "parse_math": False, "annotation_clip": True}


class _Band(NamedTuple):
    name: str
    population: int
    spikes: Spikes
    heights: Array
    rows: range
    ids: Array
    colour: str


def _bands(result: Recordings, neurons: list[Selection | str], realization: int | None, colour: Any) -> list[_Band]:
    bands: list[_Band] = []
    for k, selection in enumerate(neurons):
        spikes, (population, ids) = result.spikes(selection, realization), result._recorded_ids(selection)
        low, high = (int(ids.min()), int(ids.max()) + 1) if len(ids) else (0, 1)
        bottom = bands[-1].rows.stop if bands else low
        rows = range(bottom, bottom + high - low)
        bands.append(
            _Band(str(selection), population, spikes, spikes.ids + (bottom - low), rows, ids, colour or f"C{k % 10}")
        )
    return bands


def _draw_spikes(ax: Axes, bands: list[_Band], rows: range, dt: float, given: dict[str, Any]) -> None:
    if (total := sum(len(band.spikes) for band in bands)) > _MOST_MARKERS:
        ax.add_image(
            density_image_class()(ax, dt, [(band.spikes.steps, band.heights, band.colour) for band in bands], rows)
        )
        return
    # Few neurons get ticks; many get dots, which shrink so that a dense raster keeps its structure.
    is_sparse = len(rows) <= 100
    marker, size = ("|", min(200 / len(rows), 14)) if is_sparse else ("s", np.clip(200 / np.sqrt(total + 1), 0.5, 2))
    style: dict[str, Any] = {
        "marker": marker,
        "markersize": size,
        "markeredgewidth": int(is_sparse),
        "linestyle": "none",
    }
    for band in bands:
        ax.plot(
            band.spikes.times, band.heights, color=band.colour, **styled(style | {"rasterized": total > 10_000}, given)
        )


def _exposure(band: _Band, result: Recordings) -> tuple[list[int], Array]:
    """Returns some steps and, for each, the recorded steps before it, summed over the band's neurons."""
    watches = list(result.catalog.watches(band.population, result.steps))
    steps = [watches[0][0].start if watches else 0, *(span.stop for span, _ in watches)]
    return steps, np.cumsum([0, *(len(span) * np.isin(band.ids, ids).sum() for span, ids in watches)])


def _draw_rates(ax: Axes, bands: list[_Band], result: Recordings) -> None:
    """Draws the bands' rates inside the axes, so that they fit wherever those do. The bins follow the zoom."""
    clock, below = result.catalog.clock, ax.inset_axes((0, 0, 1, _RATE_SHARE), sharex=ax)
    groups = [[band] for band in bands] if len(bands) <= _MOST_RATES else [bands]
    lines = [below.plot([], [], color=x[0].colour if len(x) == 1 else "0.2", linewidth=0.8)[0] for x in groups]
    exposures = [[_exposure(band, result) for band in group] for group in groups]

    def count(_: Any) -> None:
        left, right = (round(limit / clock.dt) for limit in sorted(ax.get_xlim()))
        width = max(-(-(right - left) // _RATE_BINS), round(1 / clock.dt) if clock.time(right - left) >= 50 else 1)
        for line, group, own in zip(lines, groups, exposures, strict=True):
            first, end = max(left, min(x[0][0] for x in own)), min(right, max(x[0][-1] for x in own))
            edges = np.append(np.arange(first, end, width)[: max((end - first) // width, 1)], end)
            counts = sum(np.diff(np.searchsorted(band.spikes.steps, edges, "right")) for band in group)
            seconds = sum(np.diff(np.interp(edges, *exposure)) for exposure in own) * clock.dt / 1000
            line.set_data(clock.time((edges[1:] + edges[:-1]) / 2), counts / np.where(seconds, seconds, np.nan))
        below.set_ylim(0, 1.05 * max(np.nanmax(line.get_ydata(), initial=0) for line in lines) or 1)

    below.set_ylabel("Rate (Hz)")
    below.tick_params(labelbottom=False)
    below.locator_params(axis="y", nbins=3)
    ax.callbacks.connect("xlim_changed", count)


def raster(
    result: Recordings,
    *neurons: Selection | str,
    realization: int | None = None,
    rate: bool = True,
    start: Time | None = None,
    stop: Time | None = None,
    ax: Axes | None = None,
    color: ColorType | None = None,
    **style: Any,
) -> Axes:
    """Draw one realization's spikes, with time along x and a row for each neuron.

    Beyond 150,000 spikes, a pixel's shade shows how many it holds, counted anew at each zoom.

    Parameters
    ----------
    result : Result
        A result with recorded spikes.
    *neurons : Selection or str
        The populations or selections to show, each in a band of its own. By default, all that were recorded.
    realization : int, optional
        The number of the realization. By default it is the first.
    rate : bool, default True
        Whether to draw each band's mean rate beneath, in Hz.
    start, stop : Time, optional
        The window to show. By default, the whole result.
    ax : Axes, optional
        The Matplotlib axes to draw into. By default a new figure is made.
    color : str or tuple, optional
        A Matplotlib colour for all bands. By default each has its own.
    **style : Any
        Keywords of Matplotlib's `plot`, for the markers of up to 150,000 spikes.

    Returns
    -------
    Axes
        The axes that were drawn into.

    Examples
    --------
    >>> from spikenet.networks import coba
    >>> result = sn.Simulation(coba.build(size=100), realizations=2).run(20 * ms)
    >>> ax = sn.plot.raster(result, realization=1)
    """

    if not neurons:
        result._require_spikes()
    shown = list(neurons) or list[Selection | str](result.spiking)
    if start is not None or stop is not None:
        result = result.select(result.realizations[result.catalog.row(realization)], start, stop)
    color = (style := styled({}, style)).pop("color", color)
    bands, clock = _bands(result, shown, realization, color), result.catalog.clock
    rows, ax = range(bands[0].rows.start, bands[-1].rows.stop), axes(ax, WIDE)
    _draw_spikes(ax, bands, rows, clock.dt, style)
    for band in bands[:: -(-len(bands) // _MOST_LABELS)]:
        place = (1, (band.rows.start + band.rows.stop - 1) / 2)
        ax.annotate(band.name, place, (5, 0), ax.get_yaxis_transform(), "offset points", color=band.colour, **_LABEL)
    reserved = (_RATE_SHARE + _GAP) * bool(rate and result.steps)
    ax.set(xlabel="Time (ms)", ylim=(rows.start - 0.5 - len(rows) * reserved / (1 - reserved), rows.stop - 0.5))
    ax.set_ylabel("Neuron", y=(1 + reserved) / 2)
    ax.yaxis.set_major_locator(row_locator_class()(rows))
    if reserved:
        _draw_rates(ax, bands, result)
    ax.set_xlim(result.start, max(result.stop, result.start + clock.dt))
    return ax
