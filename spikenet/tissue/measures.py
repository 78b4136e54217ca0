"""Upstrokes, action potential durations and conduction velocities. Times are in ms; what did not happen is NaN."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.beats import UPSTROKE, checked_percent
from ..base.errors import InputError, UnknownNameError, suggestion
from ..base.quantities import MILLISECOND, scalar, shown
from ..recordings.beats import MEASURES
from ..recordings.records import Beats, Spikes, Trace
from ..values.aliases import Indices, Time, Values, Voltage
from .beats import TraceBeats
from .places import Geometry, Traces, lattice_of, listed_traces, on_lattice, sites_of, time_map

_MAPPED = ("apd", "diastolic_interval", *MEASURES)


def activation_times(trace: Trace, threshold: Voltage = UPSTROKE, *, repolarized: Voltage | None = None) -> Array:
    """Find when each beat of each cell rose through a threshold, interpolated between samples.

    Parameters
    ----------
    trace : Trace
        A voltage trace, from `Result.trace`.
    threshold : Voltage, optional
        The voltage through which an upstroke rises. By default it is -20 mV.
    repolarized : Voltage, optional
        The voltage to which a cell must fall before it can begin a new beat. By default that is 80% of the way back
        from its peak, or -60 mV, whichever comes first.

    Returns
    -------
    ndarray
        Times in ms, indexed [realization, beat, neuron]; NaN where a cell has fewer beats.
    """
    beats = TraceBeats(trace, threshold, repolarized)
    return beats.table(beats.starts())


def apd(
    trace: Trace, percent: float = 90, threshold: Voltage = UPSTROKE, *, repolarized: Voltage | None = None
) -> Array:
    """Measure the action potential duration of each beat of each cell.

    It lasts from the upstroke until the voltage last falls `percent` of the way from its peak to its lowest value since
    the beat before.

    Parameters
    ----------
    trace : Trace
        A voltage trace, from `Result.trace`.
    percent : float, default 90
        How far the cell must have repolarized, between 0 and 100.
    threshold : Voltage, optional
        The voltage through which an upstroke rises. By default it is -20 mV.
    repolarized : Voltage, optional
        The voltage to which a cell must fall before it can begin a new beat. By default that is 80% of the way back
        from its peak, or -60 mV, whichever comes first.

    Returns
    -------
    ndarray
        Durations in ms, indexed [realization, beat, neuron]; NaN for a beat that the trace holds only in part.
    """
    share = checked_percent(percent) / 100
    beats = TraceBeats(trace, threshold, repolarized)
    return beats.table(beats.ends(share) - beats.starts())


def _earliest(after: Time | None) -> float:
    return -np.inf if after is None else scalar(after, MILLISECOND, "after")


def _of_first_beat(values: Array, activation: Array, after: Time | None) -> Array:
    """Picks each cell's first beat from then on, out of arrays indexed [realization, beat, neuron]."""
    is_late = activation >= _earliest(after)
    return np.fmax.reduce(np.where(is_late & (is_late.cumsum(axis=1) == 1), values, np.nan), axis=1, initial=np.nan)


def beat_map(beats: Beats, lattice: Geometry, measure: str, *, after: Time | None = None) -> Array:
    """Map a measure of each cell's first beat.

    Parameters
    ----------
    beats : Beats
        From `Result.beats`.
    lattice : Lattice or Tissue
        The lattice of these cells.
    measure : str
        "activation", "repolarization", "apd", "diastolic_interval", "rest", "peak" or "largest_slope".
    after : Time, optional
        Leave out the beats that began before this time.

    Returns
    -------
    ndarray
        Indexed ``[realization, *shape]``; NaN for a cell that has no such beat, was not recorded, or is masked.
    """
    if not isinstance(beats, Beats):
        raise InputError(f"expected the beats from result.beats(cells), not {shown(beats)}")
    if measure not in _MAPPED:
        raise UnknownNameError(f"beats have no measure {measure!r}. {suggestion(str(measure), _MAPPED)}")
    first = _of_first_beat(getattr(beats, measure), beats.activation, after)
    return on_lattice(first, sites_of(beats, lattice), lattice_of(lattice))


def activation_map(
    recorded: Beats | Spikes | Traces,
    lattice: Geometry,
    *,
    after: Time | None = None,
    threshold: Voltage = UPSTROKE,
    repolarized: Voltage | None = None,
) -> Array:
    """Find when each cell of a lattice was first activated.

    Parameters
    ----------
    recorded : Beats or Spikes or Trace or Sequence[Trace]
        Beats; a voltage trace, or one for each population of a tissue, of which the first of `activation_times` counts;
        or one realization's spikes, of which any does. `threshold` and `repolarized` are for traces only.
    lattice : Lattice or Tissue
        The lattice of these cells.
    after : Time, optional
        Leave out the activations before this time.
    threshold : Voltage, optional
        The voltage through which an upstroke rises. By default it is -20 mV.
    repolarized : Voltage, optional
        The voltage to which a cell must fall before it can begin a new beat. By default that is 80% of the way back
        from its peak, or -60 mV, whichever comes first.

    Returns
    -------
    ndarray
        Times in ms, indexed ``[realization, *shape]`` or, from spikes, ``[*shape]``; NaN for a cell that
        was not activated, not recorded, or masked.
    """
    if isinstance(recorded, Beats):
        if threshold is not UPSTROKE or repolarized is not None:
            raise InputError("these beats are already measured; give threshold and repolarized to record_beats")
        return beat_map(recorded, lattice, "activation", after=after)
    if isinstance(recorded, Spikes):
        late = recorded.times >= _earliest(after)
        sites, firsts = np.unique(sites_of(recorded, lattice)[late], return_index=True)
        return on_lattice(recorded.times[late][firsts], sites, lattice_of(lattice))
    traces = listed_traces(recorded)
    times = [activation_times(trace, threshold, repolarized=repolarized) for trace in traces]
    sites = np.concatenate([sites_of(trace, lattice) for trace in traces])
    return on_lattice(np.hstack([_of_first_beat(each, each, after) for each in times]), sites, lattice_of(lattice))


def _slope(values: Array, axis: int) -> Array:
    """The mean of the differences with those of its two neighbours along an axis that are not NaN; else NaN."""
    behind, ahead = np.diff(values, axis=axis, prepend=np.nan), np.diff(values, axis=axis, append=np.nan)
    return np.where(np.isnan(behind), ahead, np.where(np.isnan(ahead), behind, (behind + ahead) / 2))


def conduction_velocity(activation: Values, lattice: Geometry, between: Sequence[Indices] | None = None) -> Array:
    """Compute the speed of a wave from its activation map.

    Beside a mask, an edge or a cell that was not activated, the neighbour on the other side is used alone. Where a cell
    has neither neighbour along an axis, as in a thin strand, the wave is taken to run along the other axes.

    Parameters
    ----------
    activation : Values
        Times indexed ``[..., *shape]``, as from `activation_map`. Plain numbers are in ms.
    lattice : Lattice or Tissue
        The lattice of the map. It needs a spacing.
    between : tuple, optional
        Two cells, each by its index or its coordinates, for the mean speed along the straight line between them.

    Returns
    -------
    ndarray
        Speeds in cm/s: the local one at each cell, indexed as `activation` is; or with `between`, one for each map.

    Examples
    --------
    >>> cable = sn.Lattice(4, spacing=100 * um)
    >>> print(sn.tissue.conduction_velocity([0, 0.5, 1, 1.5] * ms, cable, between=(0, 3)))
    20.0
    """
    grid = lattice_of(lattice)
    times, axes = time_map(activation), len(grid.shape)
    if grid.spacings is None or times.shape[-axes:] != grid.shape:
        raise InputError(f"a velocity needs a Lattice with a spacing, and a map of its shape {grid.shape}")
    times = times if grid.mask is None else np.where(grid.mask, times, np.nan)
    steps = grid.spacings / 10  # 1 µm/ms is 0.1 cm/s
    with np.errstate(divide="ignore", invalid="ignore"):
        if between is not None:
            cells: Sequence[Any] = between
            one, other = (int(grid[cell if np.ndim(cell) == 0 else tuple(cell)].item()) for cell in cells)
            places, flat = grid.positions.reshape(axes, -1), times.reshape(*times.shape[:-axes], -1)
            return np.linalg.norm(steps * (places[:, other] - places[:, one])) / abs(flat[..., other] - flat[..., one])
        slopes = [_slope(times, k - axes) for k in range(axes)]
        if grid.hexagonal:  # A difference with one row alone also runs half a cell sideways.
            shift = _slope(grid.positions[0] + 0 * times, -1)
            slopes[1] = (slopes[1] - shift * np.nan_to_num(slopes[0])) / (np.sqrt(3) / 2)
        squares = [(slope / step) ** 2 for slope, step in zip(slopes, steps, strict=True)]
        return np.where(np.isnan(squares).all(axis=0), np.nan, 1 / np.sqrt(np.nansum(squares, axis=0)))
