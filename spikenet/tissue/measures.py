"""Upstrokes, action potential durations and conduction velocities. Times are in ms; what did not happen is NaN."""

from typing import Any

import numpy as np

from ..algebra.expr import Array
from ..errors import InputError
from ..network.lattice import Lattice
from ..quantities import MILLISECOND, scalar, shown, unit_named
from ..results.records import Spikes, Trace
from ..units import mV

UPSTROKE = -20 * mV


def in_millivolts(trace: Trace) -> Array:
    """Indexed [realization, time, neuron]."""
    if not isinstance(trace, Trace) or trace.unit_object.dimension != unit_named("mV").dimension:
        raise InputError(f"expected a voltage trace, as from result.trace(cells, 'v'), not {shown(trace)}")
    return np.atleast_3d(trace.unit_object.to_inner(trace.values) if trace.unit_object.size != 1 else trace.values)


def _crossing_time(trace: Trace, values: Array, before: tuple[Array, ...], level: Any) -> Array:
    """Interpolated between the samples at `before` and the next."""
    rows, samples, neurons = before
    low, high = values[rows, samples, neurons].astype(float), values[rows, samples + 1, neurons]
    return trace.times[samples] + (level - low) / (high - low) * (trace.times[samples + 1] - trace.times[samples])


def _upstrokes(trace: Trace, threshold: Any) -> tuple[Array, tuple[Array, ...], Array, Array]:
    """The voltages; and for each upstroke, the sample before it, its beat number and its time."""
    values, level = in_millivolts(trace), scalar(threshold, unit_named("mV"), "the threshold")
    above = values > level
    rows, neurons, samples = np.nonzero((above[:, 1:] & ~above[:, :-1]).swapaxes(1, 2))
    cells = rows * values.shape[2] + neurons
    beats = np.arange(len(cells)) - np.searchsorted(cells, cells)
    return values, (rows, samples, neurons), beats, _crossing_time(trace, values, (rows, samples, neurons), level)


def _by_beat(values: Array, places: tuple[Array, ...], beats: Array, numbers: Array) -> Array:
    table = np.full((len(values), beats.max(initial=-1) + 1, values.shape[2]), np.nan)
    table[places[0], beats, places[2]] = numbers
    return table


def activation_times(trace: Trace, threshold: Any = UPSTROKE) -> Array:
    """Every upward crossing, interpolated between samples, indexed [realization, beat, neuron]."""
    return _by_beat(*_upstrokes(trace, threshold))


def apd(trace: Trace, percent: float = 90, threshold: Any = UPSTROKE) -> Array:
    """From each upstroke until the voltage has fallen `percent` of the way from its peak to where the beat began.

    That is the lowest voltage since the beat before. Indexed [realization, beat, neuron].
    """
    if not 0 < percent < 100:
        raise InputError(f"percent must lie between 0 and 100, not {percent}")
    values, places, beats, starts = _upstrokes(trace, threshold)
    if not len(beats):
        return _by_beat(values, places, beats, starts)
    rows, samples, neurons = places
    length = values.shape[1]
    series = np.ascontiguousarray(values.swapaxes(1, 2)).ravel()
    # Cut the cells' series, end to end, at each one's start and just after each upstroke.
    upstrokes = (rows * values.shape[2] + neurons) * length + samples + 1
    cuts = np.sort(np.concatenate([np.arange(0, len(series), length), upstrokes]))
    own, lengths = np.searchsorted(cuts, upstrokes), np.diff(cuts, append=len(series))
    peaks, lows = np.maximum.reduceat(series, cuts), np.minimum.reduceat(series, cuts)
    levels = np.full(len(cuts), -np.inf)
    levels[own] = peaks[own] - percent / 100 * (peaks[own].astype(float) - lows[own - 1])
    above = series > np.repeat(levels, lengths)
    falls = np.append(np.flatnonzero(above[:-1] & ~above[1:]), len(series))
    tops = np.flatnonzero(series == np.repeat(peaks, lengths))
    ends = falls[np.searchsorted(falls, tops[np.searchsorted(tops, upstrokes)])]
    done, durations = ends + 1 < upstrokes + lengths[own], np.full(len(beats), np.nan)
    durations[done] = _crossing_time(trace, values, (rows[done], ends[done] % length, neurons[done]), levels[own][done])
    return _by_beat(values, places, beats, durations - starts)


def on_lattice(values: Array, ids: Array, lattice: Lattice) -> Array:
    """The last axis laid out in the lattice's shape, with NaN where a cell is masked or was not recorded."""
    if not isinstance(lattice, Lattice) or ids.max(initial=0) >= lattice.size:
        raise InputError(f"expected the Lattice of these cells, not {shown(lattice)}")
    whole = np.full((*values.shape[:-1], lattice.size), np.nan, np.result_type(values, np.float32))
    whole[..., ids] = values
    if lattice.mask is not None:
        whole[..., lattice.mask.ravel() == 0] = np.nan
    return whole.reshape(*values.shape[:-1], *lattice.shape)


def activation_map(
    recorded: Spikes | Trace, lattice: Lattice, *, after: Any = None, threshold: Any = UPSTROKE
) -> Array:
    """When each cell was first activated, from `after` on, in the lattice's shape.

    From spikes it is one realization's, to the step. From a voltage trace it is interpolated, and has a first axis for
    the realizations.
    """
    earliest = -np.inf if after is None else scalar(after, MILLISECOND, "after")
    if isinstance(recorded, Spikes):
        late = recorded.times >= earliest
        ids, firsts = np.unique(recorded.ids[late], return_index=True)
        return on_lattice(recorded.times[late][firsts], ids, lattice)
    times = activation_times(recorded, threshold)
    first = np.where(times >= earliest, times, np.inf).min(axis=1, initial=np.inf)
    return on_lattice(np.where(np.isinf(first), np.nan, first), recorded.ids, lattice)


def conduction_velocity(activation: Array, lattice: Lattice, between: tuple[Any, Any] | None = None) -> Any:
    """In cm/s, from an activation map: the wave's local speed at each cell, or its mean speed `between` two cells."""
    times, axes = np.asarray(activation, float), len(lattice.shape)
    if lattice.spacing is None or times.shape[-axes:] != lattice.shape:
        raise InputError(f"a velocity needs a Lattice with a spacing, and a map of its shape {lattice.shape}")
    step = lattice.spacing / 10  # 1 µm/ms is 0.1 cm/s
    with np.errstate(divide="ignore", invalid="ignore"):
        if between is not None:
            one, other = (int(lattice[cell if np.ndim(cell) == 0 else tuple(cell)].item()) for cell in between)
            places, flat = lattice.positions.reshape(axes, -1), times.reshape(*times.shape[:-axes], -1)
            return step * np.linalg.norm(places[:, other] - places[:, one]) / abs(flat[..., other] - flat[..., one])
        slopes = [np.gradient(times, axis=k - axes) if side > 1 else 0 * times for k, side in enumerate(lattice.shape)]
        if lattice.hexagonal:  # At the first and last row, the difference also runs half a cell sideways.
            shift = np.gradient(lattice.positions[0], axis=1) if lattice.shape[1] > 1 else 0
            slopes[1] = (slopes[1] - shift * slopes[0]) / (np.sqrt(3) / 2)
        return np.where(np.isnan(times), np.nan, step / np.sqrt(sum(slope**2 for slope in slopes)))
