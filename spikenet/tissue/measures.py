"""Upstrokes, action potential durations and conduction velocities. Times are in ms; what did not happen is NaN."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pint

from ..base.arrays import Array
from ..base.errors import InputError
from ..base.quantities import MILLISECOND, NUMBER, scalar, shown
from ..network.lattice import Lattice
from ..recordings.records import Spikes, Trace
from ..units import mV
from ..values.aliases import Indices, Time, Values, Voltage
from .beats import TraceBeats

UPSTROKE = -20 * mV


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
    share = scalar(percent, NUMBER, "percent") / 100
    if not 0 < share < 1:
        raise InputError(f"percent must lie between 0 and 100, not {percent}")
    beats = TraceBeats(trace, threshold, repolarized)
    return beats.table(beats.ends(share) - beats.starts())


def with_gaps(values: Any) -> Array:
    """Converts a map to floats, with NaN for its masked entries."""
    return np.ma.filled(np.ma.asarray(values, float), np.nan)


def on_lattice(values: Array, ids: Array, lattice: Lattice) -> Array:
    """Gives the last axis the lattice's shape, with NaN where a cell is masked or was not recorded."""
    if not isinstance(lattice, Lattice) or ids.max(initial=0) >= lattice.size:
        raise InputError(f"expected the Lattice of these cells, not {shown(lattice)}")
    whole = np.full((*values.shape[:-1], lattice.size), np.nan, np.result_type(values, np.float32))
    whole[..., ids] = values
    if lattice.mask is not None:
        whole[..., lattice.mask.ravel() == 0] = np.nan
    return whole.reshape(*values.shape[:-1], *lattice.shape)


def activation_map(
    recorded: Spikes | Trace,
    lattice: Lattice,
    *,
    after: Time | None = None,
    threshold: Voltage = UPSTROKE,
    repolarized: Voltage | None = None,
) -> Array:
    """Find when each cell of a lattice was first activated.

    Parameters
    ----------
    recorded : Spikes or Trace
        A voltage trace, of which the first of `activation_times` counts; or one realization's spikes, of which any
        does.
    lattice : Lattice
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
        Times in ms, indexed ``[realization, *shape]`` from a trace and ``[*shape]`` from spikes; NaN for a cell that
        was not activated, not recorded, or masked.
    """
    earliest = -np.inf if after is None else scalar(after, MILLISECOND, "after")
    if isinstance(recorded, Spikes):
        late = recorded.times >= earliest
        ids, firsts = np.unique(recorded.ids[late], return_index=True)
        return on_lattice(recorded.times[late][firsts], ids, lattice)
    times = activation_times(recorded, threshold, repolarized=repolarized)
    first = np.where(times >= earliest, times, np.inf).min(axis=1, initial=np.inf)
    return on_lattice(np.where(np.isinf(first), np.nan, first), recorded.ids, lattice)


def conduction_velocity(activation: Values, lattice: Lattice, between: Sequence[Indices] | None = None) -> Array:
    """Compute the speed of a wave from its activation map.

    Parameters
    ----------
    activation : Values
        Times indexed ``[..., *shape]``, as from `activation_map`. Plain numbers are in ms.
    lattice : Lattice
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
    if isinstance(activation, pint.Quantity):
        activation = activation.magnitude * scalar(1 * activation.units, MILLISECOND, "an activation map")
    times, axes = with_gaps(activation), len(lattice.shape)
    if lattice.spacings is None or times.shape[-axes:] != lattice.shape:
        raise InputError(f"a velocity needs a Lattice with a spacing, and a map of its shape {lattice.shape}")
    steps = lattice.spacings / 10  # 1 µm/ms is 0.1 cm/s
    with np.errstate(divide="ignore", invalid="ignore"):
        if between is not None:
            cells: Sequence[Any] = between
            one, other = (int(lattice[cell if np.ndim(cell) == 0 else tuple(cell)].item()) for cell in cells)
            places, flat = lattice.positions.reshape(axes, -1), times.reshape(*times.shape[:-axes], -1)
            return np.linalg.norm(steps * (places[:, other] - places[:, one])) / abs(flat[..., other] - flat[..., one])
        slopes = [np.gradient(times, axis=k - axes) if side > 1 else 0 * times for k, side in enumerate(lattice.shape)]
        if lattice.hexagonal:  # At the first and last row, the difference also runs half a cell sideways.
            shift = np.gradient(lattice.positions[0], axis=1) if lattice.shape[1] > 1 else 0
            slopes[1] = (slopes[1] - shift * slopes[0]) / (np.sqrt(3) / 2)
        return np.where(
            np.isnan(times),
            np.nan,
            1 / np.sqrt(sum((slope / step) ** 2 for slope, step in zip(slopes, steps, strict=True))),
        )
