"""A population's rate, smoothed with a window."""

from __future__ import annotations

from math import floor
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.clock import Clock
from ..base.errors import InputError, UnknownNameError, suggestion
from ..base.memory import require_memory
from ..base.quantities import MILLISECOND, NUMBER, magnitude, scalar, shown
from ..recordings.catalog import Neurons
from ..recordings.recordings import Recordings
from ..recordings.records import Counts
from ..recordings.trains import Trains
from ..values.aliases import Time, Values
from .courses import Course, rate_course

_WINDOWS = ("gaussian", "flat")


def _weights(window: Any, width: Any, interval: float) -> Array:
    """An odd number of them, which add up to 1. `interval` is the time between two, in ms."""
    if not isinstance(window, str):
        weights = magnitude(window, NUMBER, "the window")
        if width is not None or weights.ndim != 1 or len(weights) % 2 == 0 or not weights.sum():
            raise InputError("a window that is an array takes no width, and needs an odd length and a sum other than 0")
        return weights / weights.sum()
    if window not in _WINDOWS:
        raise UnknownNameError(f"there is no window {window!r}. {suggestion(window, _WINDOWS)}")
    if width is None or (samples := scalar(width, MILLISECOND, "width") / interval) <= 0:
        raise InputError(f"a {window} window needs a positive width, such as width=5*ms, not {shown(width)}")
    require_memory(100 * samples, f"a window of {shown(width)}", "Take a narrower one.")
    reach = floor(2 * samples + Clock.ROUNDING if window == "gaussian" else samples / 2 + (Clock.ROUNDING - 0.5))
    offsets = np.arange(-reach, reach + 1)
    weights = np.exp(-((offsets / samples) ** 2) / 2) if window == "gaussian" else np.ones(len(offsets))
    return weights / weights.sum()


def smooth_rate(
    source: Recordings | Counts,
    neurons: Neurons = None,
    *,
    window: str | Values = "gaussian",
    width: Time | None = None,
    start: Time | None = None,
    stop: Time | None = None,
) -> Course:
    """Compute the neurons' mean firing rate on every step, smoothed with a window that is centred on it.

    The rate counts as zero outside the time at hand, so it falls off within half a window of either end.

    Parameters
    ----------
    source : Result or Counts
        A result with recorded spikes, or what `Result.counts` returned. Counts are smoothed bin by bin.
    neurons : Selection or str, optional
        A population, a selection from one, or its name. It can be left out if only one population was recorded.
    window : str or Values, default "gaussian"
        "gaussian", "flat", or an odd number of weights, one for each step. It is scaled to add up to 1.
    width : Time, optional
        The standard deviation of a Gaussian window, which is cut off at two of them, or the length of a flat one.
    start, stop : Time, optional
        Take only the spikes at `start < time <= stop`. By default, the time in which all the neurons were recorded.

    Returns
    -------
    Course
        The `times` in ms, which are the steps' ends or the bins' centres, and `values` in Hz, indexed
        [realization, time].

    Examples
    --------
    >>> net = sn.Network(dt=1 * ms)
    >>> net.record_spikes(net.spike_source("cue", 1, ids=0, times=3 * ms))
    >>> sn.analysis.smooth_rate(sn.Simulation(net).run(5 * ms), window=[1, 2, 1]).values
    array([[  0., 250., 500., 250.,   0.]])
    """
    if isinstance(source, Counts):
        if neurons is not None or start is not None or stop is not None or len(source.edges) < 2:
            raise InputError("counts need at least one bin, and are smoothed whole; select from the result first")
        times, interval = source.times, float(np.diff(source.edges).max())
        rates = source.rates if source.values.ndim == 2 else source.rates.mean(axis=2)
    else:
        trains = Trains(source, neurons, start, stop)
        times, interval = trains.clock.time(np.array(trains.steps) + 1), trains.clock.dt
        rates = rate_course(trains, 1, 1).values
    weights = _weights(window, width, interval)
    return Course(times, np.array([np.convolve(row, weights)[len(weights) // 2 :][: len(row)] for row in rates]))
