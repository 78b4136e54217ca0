"""Finds the beats in voltage traces. Voltages are in mV.

A beat begins where the voltage rises through the threshold, and lasts until the cell has repolarized. A rise before
then is an afterdepolarization, and belongs to the same beat.
"""

from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.beats import MILLIVOLT, RECOVERED_SHARE, RECOVERED_VOLTAGE
from ..base.errors import InputError
from ..base.quantities import scalar, shown
from ..recordings.records import Trace


def millivolts_in(trace: Trace) -> float:
    """Returns the size of a voltage trace's unit."""
    if not isinstance(trace, Trace) or trace._unit.dimension != MILLIVOLT.dimension:
        raise InputError(f"expected a voltage trace, as from result.trace(cells, 'v'), not {shown(trace)}")
    return float(trace._unit.size)


def in_millivolts(trace: Trace) -> Array:
    """Returns a voltage trace's values in mV, indexed [realization, time, neuron]."""
    return np.atleast_3d(trace._unit.to_inner(trace.values) if millivolts_in(trace) != 1 else trace.values)


def _following(places: Array, starts: Array, end: int) -> Array:
    """Returns, for each start, the first of the sorted places from there on, or else `end`."""
    return np.append(places, end)[np.searchsorted(places, starts)]


class TraceBeats:
    """The beats in a trace. All cells' samples are laid end to end, and cut where a cell or an upstroke begins."""

    def __init__(self, trace: Trace, threshold: Any, repolarized: Any) -> None:
        values, self._threshold = in_millivolts(trace), scalar(threshold, MILLIVOLT, "the threshold")
        self._given_level = None if repolarized is None else scalar(repolarized, MILLIVOLT, "repolarized")
        self._times, (self._rows, self._length, self._neurons) = trace.times, values.shape
        self._series = series = np.ascontiguousarray(values.swapaxes(1, 2)).ravel()
        above = series > self._threshold
        is_cut = above.copy()
        is_cut[1:] &= ~above[:-1]
        is_cut[:: max(self._length, 1)] = True
        cuts = np.flatnonzero(is_cut)
        is_start = cuts % max(self._length, 1) == 0
        peaks, lows = (extreme.reduceat(series, cuts).astype(float) for extreme in (np.maximum, np.minimum))

        # Where a trace begins within a beat, or on its upstroke, the cell's lowest voltage stands in for its rest.
        lowest = np.minimum.reduceat(lows, np.flatnonzero(is_start))[np.cumsum(is_start) - 1]
        before, is_first = np.roll(lows, 1), np.roll(is_start & ~above[cuts], 1)
        is_cut_short = is_start | (is_first & (before > self._recovery_level(peaks, lowest)))
        rests = np.where(is_cut_short, lowest, before)

        is_new = np.ones(len(cuts), bool)
        in_doubt = ~is_start & ~is_first & (before > (RECOVERED_VOLTAGE if repolarized is None else self._given_level))
        for k in np.flatnonzero(in_doubt).tolist():
            if before[k] > self._recovery_level(peaks[k - 1], rests[k - 1]):
                is_new[k], rests[k], peaks[k] = False, rests[k - 1], max(peaks[k - 1], peaks[k])

        # From here on, the parts of one beat are joined.
        kept = np.flatnonzero(is_new)
        self._cuts, self._is_beat, self._is_cut_short = cuts[kept], ~is_start[kept], is_cut_short[kept]
        self._rests, self._peaks = rests[kept], np.maximum.reduceat(peaks, kept)
        self._upstrokes = self._cuts[self._is_beat]

    def _recovery_level(self, peak: Any, rest: Any) -> Any:
        if self._given_level is not None:
            return np.full_like(peak, self._given_level)
        return np.maximum(peak - RECOVERED_SHARE * (peak - rest), RECOVERED_VOLTAGE)

    def _crossing_times(self, after: Array, level: Any) -> Array:
        """Interpolates when the level was crossed, between the samples at `after` and those before them."""
        first, second = self._series[after - 1].astype(float), self._series[after]
        early, late = (self._times[sample % self._length] for sample in (after - 1, after))
        return early + (level - first) / (second - first) * (late - early)

    def starts(self) -> Array:
        return self._crossing_times(self._upstrokes, self._threshold)

    def ends(self, share: float) -> Array:
        """Returns when each whole beat last fell through this share of the way from its peak to its rest, or NaN."""
        series, lengths = self._series, np.diff(self._cuts, append=len(self._series))
        levels = self._peaks - share * (self._peaks - self._rests)
        floors = np.minimum(levels, self._recovery_level(self._peaks, self._rests))

        def falls_through(level: Array) -> Array:
            above = series > np.repeat(level, lengths)
            return np.flatnonzero(above[:-1] & ~above[1:]) + 1

        tops = _following(np.flatnonzero(series == np.repeat(self._peaks, lengths)), self._cuts, len(series))
        over = _following(falls := falls_through(floors), tops + 1, len(series))
        is_whole = self._is_beat & ~self._is_cut_short & (over < self._cuts + lengths)
        falls = falls if np.array_equal(levels, floors) else falls_through(levels)
        last, times = falls[np.searchsorted(falls, over[is_whole], "right") - 1], np.full(len(levels), np.nan)
        times[is_whole] = self._crossing_times(last, levels[is_whole])
        return times[self._is_beat]

    def table(self, numbers: Array) -> Array:
        """Lays out one number for each beat as [realization, beat, neuron]."""
        cells = self._upstrokes // max(self._length, 1)
        beats = np.arange(len(cells)) - np.searchsorted(cells, cells)
        table = np.full((self._rows, beats.max(initial=-1) + 1, self._neurons), np.nan)
        table[cells // self._neurons, beats, cells % self._neurons] = numbers
        return table
