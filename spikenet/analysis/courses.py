"""A population's activity in time, and its rhythms."""

from __future__ import annotations

from dataclasses import dataclass
from math import gcd
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.errors import InputError
from ..base.quantities import HERTZ, scalar, shown
from ..recordings.catalog import Neurons
from ..recordings.recordings import Recordings
from ..recordings.records import Counts, Trace
from ..recordings.trains import Trains
from ..units import ms
from ..values.aliases import Rate, Time


@dataclass(frozen=True, eq=False)
class Course:
    """Values along an axis of time, as `psth`, `smooth_rate` and `correlogram` return them.

    Attributes
    ----------
    times : ndarray
        The bins' centres, or the lags, in ms.
    values : ndarray
        Rates in Hz, or numbers of pairs, indexed [realization, time].
    """

    times: Array
    values: Array


@dataclass(frozen=True, eq=False)
class Spectrum:
    """A power spectrum for each realization, as `spectrum` returns it.

    Attributes
    ----------
    frequencies : ndarray
        In Hz.
    power : ndarray
        The one-sided power density, indexed [realization, frequency].
    unit : str
        The unit of `power`, such as "mV²/Hz".
    """

    frequencies: Array
    power: Array
    unit: str

    @property
    def peaks(self) -> Array:
        """For each realization, the frequency above zero with the most power, in Hz; NaN if there is no power."""
        return np.where(self.power[:, 1:].any(axis=1), self.frequencies[1:][self.power[:, 1:].argmax(axis=1)], np.nan)


def _pooled(trains: Trains, width: int) -> Array:
    return np.concatenate([counts[:, 0] for counts in trains.binned(width, pooled=True)])


def rate_course(trains: Trains, width: int, stride: int) -> Course:
    fine = gcd(width, stride)
    running = np.pad(_pooled(trains, fine).cumsum(axis=1), [(0, 0), (1, 0)])
    firsts = np.arange(0, running.shape[1] - width // fine, stride // fine)
    counts = running[:, firsts + width // fine] - running[:, firsts]
    times = trains.clock.time(trains.steps.start + firsts * fine + width / 2)
    return Course(times, counts * 1000 / (trains.clock.time(width) * max(len(trains.ids), 1)))


def psth(
    result: Recordings,
    neurons: Neurons = None,
    *,
    bin: Time,
    every: Time | None = None,
    start: Time | None = None,
    stop: Time | None = None,
) -> Course:
    """Compute the neurons' mean firing rate as it changes in time: the peri-stimulus time histogram.

    Parameters
    ----------
    result : Result
        A result with recorded spikes.
    neurons : Selection or str, optional
        A population, a selection from one, or its name. It can be left out if only one population was recorded.
    bin : Time
        The width of a bin, a multiple of dt. A last, short bin is left out.
    every : Time, optional
        The time from the start of one bin to that of the next. By default it is `bin`, so that they do not overlap.
    start, stop : Time, optional
        Take only the spikes at `start < time <= stop`. By default, the time in which all the neurons were recorded.

    Returns
    -------
    Course
        The bins' centres as `times` in ms, and `values` in Hz, indexed [realization, time].

    Examples
    --------
    >>> from spikenet.networks import coba
    >>> result = sn.Simulation(coba.build(size=100), realizations=2).run(20 * ms)
    >>> course = sn.analysis.psth(result, bin=10 * ms, every=5 * ms)
    >>> course.times.tolist(), course.values.shape
    ([5.0, 10.0, 15.0], (2, 3))
    """
    trains = Trains(result, neurons, start, stop)
    width = trains.width(bin, "bin")
    return rate_course(trains, width, width if every is None else trains.width(every, "every"))


def correlogram(
    result: Recordings,
    one: Neurons,
    other: Neurons,
    *,
    bin: Time,
    lag: Time,
    start: Time | None = None,
    stop: Time | None = None,
) -> Course:
    """Count the pairs of spikes, one from each of two groups of neurons, that lie each number of bins apart.

    Parameters
    ----------
    result : Result
        A result with recorded spikes.
    one, other : Selection or str
        The two groups: each a population, a selection from one, or its name.
    bin : Time
        The width of a bin, a multiple of dt. A last, short bin is left out.
    lag : Time
        The longest lag in either direction, a multiple of dt.
    start, stop : Time, optional
        Take only the spikes at `start < time <= stop`. By default, the time in which all the neurons were recorded.

    Returns
    -------
    Course
        The lags as `times` in ms, positive where `other` is later, and the counts as `values`, indexed
        [realization, lag].
    """
    from scipy.signal import fftconvolve

    first, second = (Trains(result, neurons, start, stop) for neurons in (one, other))
    if first.steps != second.steps:
        raise InputError(f"{one} and {other} were recorded at different times; give a start and a stop")
    width = first.width(bin, "bin")
    a, b = (_pooled(trains, width) * 1.0 for trains in (first, second))
    reach = min(first.width(lag, "lag") // width, a.shape[1] - 1)
    lags = np.arange(-reach, reach + 1)
    pairs = fftconvolve(b, a[:, ::-1], axes=1)[:, a.shape[1] - 1 + lags]
    return Course(first.clock.time(lags * width), np.rint(pairs).astype(np.int64))


def _signal(source: Any, neurons: Neurons, bin: Any, start: Any, stop: Any) -> tuple[Array, Array, str]:
    """Returns the times, the values indexed [realization, time, column], and their unit."""
    if not isinstance(source, Trace | Counts):
        trains = Trains(source, neurons, start, stop)
        width = max(round(1 / trains.clock.dt), 1) if bin is None else trains.width(bin, "bin")
        course = rate_course(trains, width, width)
        return course.times, course.values[:, :, None], "Hz"
    if any(option is not None for option in (neurons, bin, start, stop)):
        raise InputError("the spectrum of a trace or of counts takes only a resolution; cut them with result.select()")
    if isinstance(source, Trace):
        return source.times, np.atleast_3d(source.values), source.unit
    widths = np.diff(source.edges)
    whole = np.isclose(widths, widths.max(initial=0))  # A run's ends can cut a bin short.
    return source.times[whole], np.atleast_3d(source.rates)[:, whole].mean(axis=2, keepdims=True), "Hz"


def spectrum(
    source: Recordings | Trace | Counts,
    neurons: Neurons = None,
    *,
    bin: Time | None = None,
    resolution: Rate | None = None,
    start: Time | None = None,
    stop: Time | None = None,
) -> Spectrum:
    """Estimate the power spectrum of a population's rate, or of a trace, by Welch's method.

    Parameters
    ----------
    source : Result or Trace or Counts
        A result or counts, for the spectrum of the neurons' mean rate; or a trace, for the mean of its neurons'
        spectra. A trace or counts take no other argument than `resolution`.
    neurons : Selection or str, optional
        A population, a selection from one, or its name. It can be left out if only one population was recorded.
    bin : Time, optional
        The width of the bins in which the rate is taken, a multiple of dt. By default it is about 1 ms.
    resolution : Rate, optional
        The spacing of the frequencies. Hann windows of `1/resolution` overlap by half. By default they last half a
        second, or as long as there is.
    start, stop : Time, optional
        Take only the spikes at `start < time <= stop`. By default, the time in which all the neurons were recorded.

    Returns
    -------
    Spectrum
        Its `frequencies` in Hz, its `power` indexed [realization, frequency], and its `peaks`.
    """
    from scipy.signal import welch

    times, values, unit = _signal(source, neurons, bin, start, stop)
    if len(times) < 2:
        raise InputError("a spectrum needs at least two bins or samples")
    interval = (times[-1] - times[0]) / (len(times) - 1)
    length = min(max(round(500 / interval), 8), len(times))
    if resolution is not None:
        wanted = scalar(resolution, HERTZ, "resolution")
        if not 2 <= (length := round(1 / (wanted * interval)) if wanted > 0 else 0) <= len(times):
            there = f"{len(times)} samples, {interval * ms:~g} apart,"
            raise InputError(f"{there} cannot give a resolution of {shown(resolution)}")
    frequencies, power = welch(values.astype(float), 1000 / interval, nperseg=length, axis=1)
    squared = "1" if unit == "1" else f"{unit}²" if unit.isalpha() else f"({unit})²"
    return Spectrum(frequencies, power.mean(axis=2), f"{squared}/Hz")
