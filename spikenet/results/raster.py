"""The raster plot."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..algebra.expr import Array
from ..errors import InputError
from ..network.population import Selection

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .result import Result

FIGURE_SIZE = (9, 5)


def plot_raster(result: Result, neurons: Sequence[Selection | str], realization: int | None, ax: Axes | None) -> Axes:
    catalog = result.catalog
    shown = list(neurons) or [catalog.names[k] for k in sorted({each.population for each in catalog.spikes})]
    if not shown:
        raise InputError("no spikes were recorded; call record_spikes before making the Simulation")
    bands: list[tuple[str, Array, Array, int, int]] = []
    top = 0
    for each in shown:
        population, ids = catalog.resolve(each)
        spikes = result.spikes(each, realization)
        if ids is None:
            ids = np.concatenate([r.neurons for r in catalog.spikes if r.population == population])
        low, high = (int(ids.min()), int(ids.max()) + 1) if len(ids) else (0, 1)
        top = top if bands else low
        bands.append((str(each), spikes.times, spikes.ids - low + top, top, top + high - low))
        top += high - low
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=FIGURE_SIZE, layout="constrained")[1]
    rows, total = top - bands[0][3], sum(len(band[1]) for band in bands)
    # Few neurons get ticks; many get dots, which shrink so that a dense raster keeps its structure.
    marker, size = ("|", min(200 / rows, 14)) if rows <= 100 else ("s", np.clip(200 / np.sqrt(total + 1), 0.5, 2))
    for name, times, heights, first, end in bands:
        style: dict[str, Any] = {"marker": marker, "markersize": size, "markeredgewidth": 1 if marker == "|" else 0}
        (line,) = ax.plot(times, heights, linestyle="none", rasterized=total > 10_000, **style)
        place: dict[str, Any] = {"transform": ax.get_yaxis_transform(), "va": "center", "parse_math": False}
        ax.text(1.01, (first + end - 1) / 2, name, color=line.get_color(), **place)
    ax.set(xlabel="Time (ms)", ylabel="Neuron", ylim=(bands[0][3] - 0.5, top - 0.5))
    ax.set_xlim(result.start, max(result.stop, result.start + catalog.clock.dt))
    ax.locator_params(axis="y", integer=True, min_n_ticks=1)
    return ax
