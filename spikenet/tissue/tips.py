"""Finds the tips of spiral waves, as the points round which the cells' phase turns through a whole cycle."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.beats import MILLIVOLT
from ..base.errors import InputError
from ..base.quantities import MILLISECOND, magnitude, scalar, whole_number
from ..network.lattice import Lattice
from ..recordings.catalog import realization_row
from ..recordings.records import Beats
from ..units import ms, mV
from ..values.aliases import Time, Times, Voltage
from .beats import millivolts_in
from .places import Frames, Geometry, Traces, lattice_of, listed_traces, millimetres, on_lattice, sites_of

_LAG, _MIDDLE = 10 * ms, -40 * mV


@dataclass(frozen=True, eq=False)
class Tips:
    """The tips of spiral waves at some times, as `spiral_tips` returns them. `len` gives their number.

    Attributes
    ----------
    times : ndarray
        Each tip's time in ms, in rising order.
    positions : ndarray
        Indexed [tip, axis], in mm from the centre of the first cell, or in cells if the lattice has no spacing.
    signs : ndarray
        1 where the wave turns anticlockwise in a picture, and -1 where it turns clockwise. A hole round which two arms
        turn has 2 or -2.
    is_anchored : ndarray
        Whether the wave turns round masked cells. The position is then their centre.
    searched : ndarray
        All times that were searched, in ms.
    """

    times: Array
    positions: Array
    signs: Array
    is_anchored: Array
    searched: Array

    def __len__(self) -> int:
        return len(self.times)

    @property
    def counts(self) -> Array:
        """The number of tips at each of the `searched` times. In a block, each layer's count."""
        return np.searchsorted(self.times, self.searched, "right") - np.searchsorted(self.times, self.searched)


def _phases_of_beats(beats: Beats, geometry: Geometry, times: Array, realization: int | None) -> Iterator[Array]:
    """In cycles. Spreading a cycle from one activation to the next would give false tips where a core skips beats."""
    row = realization_row(beats.realizations, realization)
    starts, durations = beats.activation[row], beats.apd[row]
    usual = np.nanmedian(durations) if np.isfinite(durations).any() else np.inf
    sites = sites_of(beats, geometry)
    for time in times:
        ages = time - starts.max(axis=0, where=starts <= time, initial=-np.inf)
        yield on_lattice(np.where(ages < usual, ages, 0) / usual, sites, lattice_of(geometry))


class _Loops:
    """The smallest closed paths through cells, in each layer: a square of four, or the rim of a hole.

    Arrays are indexed [layer, first axis, second axis]. A sealed side gets a row of gaps, after which it wraps round as
    a periodic one does. The outside is then one more hole, which is left out.
    """

    def __init__(self, phases: Array, lattice: Lattice, axis: int) -> None:
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        self._lattice, self._order = lattice, [axis, *(k for k in range(3) if k != axis)]
        self._padding = [(0, 0), *((0, int(not lattice.periodic[k])) for k in self._order[1:])]
        gaps = np.isnan(self._layers(phases))
        squares = np.arange(gaps.size).reshape(gaps.shape)  # Each goes by its lowest corner.
        open_sides = [(gaps | np.roll(gaps, -1, along), across) for along, across in ((1, 2), (2, 1))]
        ends = np.hstack([[squares[side], np.roll(squares, 1, across)[side]] for side, across in open_sides])
        joins = coo_array((np.ones(ends.shape[1], bool), tuple(ends)), shape=(gaps.size, gaps.size))
        self._loops = connected_components(joins, directed=False)[1]
        self._sizes, self._shape = np.bincount(self._loops), gaps.shape
        self._outside = self._loops[np.isnan(self._layers(np.zeros(lattice.shape))).ravel()]

    def _layers(self, values: Array) -> Array:
        return np.pad(np.atleast_3d(values).transpose(self._order), self._padding, constant_values=np.nan)

    def tips(self, phases: Array) -> Iterator[tuple[Array, int, bool]]:
        """Yields the position, the sign, and whether it is anchored, for each loop on which the phase winds."""
        layers = self._layers(phases)
        right, up = (np.nan_to_num((np.roll(layers, -1, k) - layers + 0.5) % 1 - 0.5) for k in (1, 2))
        around = right + np.roll(up, -1, 1) - np.roll(right, -1, 2) - up
        # Ahead of a wave, cells are earlier in their cycle.
        turns = -np.rint(np.bincount(self._loops, around.ravel())).astype(int)
        turns[self._outside] = 0
        self._cancel_neighbours(turns)
        squares = np.flatnonzero(turns[self._loops])
        for loop in np.flatnonzero(turns):
            yield self._centre(squares[self._loops[squares] == loop]), turns[loop], self._sizes[loop] > 1

    def _cancel_neighbours(self, turns: Array) -> None:
        """Opposite tips in adjacent squares are only two cells that are half a cycle apart."""
        loops = self._loops.reshape(self._shape)
        free = np.where(self._sizes == 1, turns, 0)[loops]
        for axis in (1, 2):
            paired = free * np.roll(free, 1, axis) < 0
            for pair in np.transpose([loops[paired], np.roll(loops, 1, axis)[paired]]):
                if turns[pair].all():
                    turns[pair] = 0

    def _centre(self, squares: Array) -> Array:
        place, lattice = np.empty(3), self._lattice
        for axis, side, corners in zip(self._order, self._shape, np.unravel_index(squares, self._shape), strict=True):
            if axis != self._order[0] and lattice.periodic[axis]:  # A hole may lie across the seam.
                taken = np.unique(corners)
                first = taken[np.diff(taken, prepend=taken[-1] - side).argmax()]
                corners = (corners - first) % side + first
            place[axis] = (corners.mean() + (axis != self._order[0]) / 2) % side
        if lattice.hexagonal:
            place[:2] = place[0] + 0.25, place[1] * np.sqrt(3) / 2
        return place[: len(lattice.shape)] * millimetres(lattice)


def spiral_tips(
    recorded: Beats | Traces,
    lattice: Geometry,
    times: Times | None = None,
    *,
    realization: int | None = None,
    axis: int = 2,
    lag: Time = _LAG,
    middle: Voltage = _MIDDLE,
) -> Tips:
    """Find the tips of spiral waves, or phase singularities, with their sense of rotation.

    Parameters
    ----------
    recorded : Beats or Trace or Sequence[Trace]
        With beats, a cell's phase goes through a cycle in the median APD after each activation. With a voltage trace,
        or one for each population of a tissue, it is the angle of the voltage against that `lag` earlier.
    lattice : Lattice or Tissue
        The sheet or block of these cells.
    times : Times, optional
        When to search. By default that is at each sample of a trace from `lag` on, and every 10 ms for beats.
    realization : int, optional
        The number of the realization. By default it is the first.
    axis : int, default 2
        A block is searched in each layer across this axis, which gives the points of its filaments.
    lag : Time, optional
        For a trace, by default 10 ms. It should be longer than an upstroke, and well short of an action potential.
    middle : Voltage, optional
        For a trace, the voltage round which the angle is taken. By default it is -40 mV.

    Returns
    -------
    Tips
        Their `times`, `positions` and `signs`, and their `counts` over time.
    """
    grid = lattice_of(lattice)
    if len(grid.shape) == 1:
        raise InputError(f"spiral tips need a sheet or a block, not {grid!r}")
    axis = whole_number(axis, "axis", 0 if len(grid.shape) == 3 else 2, 2)
    if isinstance(recorded, Beats):
        start, stop = recorded._span
        given = np.arange(start, stop, 10.0) if times is None else magnitude(times, MILLISECOND, "times")
        searched = np.unique(given)
        if ((searched < start) | (searched > stop)).any():
            raise InputError(f"the times must lie within the {start:g} to {stop:g} ms of these beats")
        phases = _phases_of_beats(recorded, lattice, searched, realization)
    else:
        frames = Frames(recorded, lattice, realization)
        level = scalar(middle, MILLIVOLT, "middle") / millivolts_in(listed_traces(recorded)[0])
        delay, interval = scalar(lag, MILLISECOND, "lag"), np.diff(frames.times).max(initial=0)
        if not 0 < interval <= 2 * delay:
            raise InputError(f"a lag of {delay:g} ms needs a trace with several samples, about so far apart or less")
        back = max(round(delay / interval), 1)
        samples = np.arange(back, len(frames.times)) if times is None else np.unique(frames.nearest(times))
        if (samples < back).any():
            raise InputError(f"the times must be at least the lag of {delay:g} ms after the trace's start")
        searched = frames.times[samples]
        phases = (np.arctan2(frames[k - back] - level, frames[k] - level) / (2 * np.pi) for k in samples)
    loops, found = None, list[tuple[Any, ...]]()
    for time, phase in zip(searched, phases, strict=True):
        loops = loops or _Loops(phase, grid, axis)
        found += [(time, *tip) for tip in loops.tips(phase)]
    when, places, signs, anchored = ([tip[k] for tip in found] for k in range(4))
    positions = np.reshape(places, (len(found), len(grid.shape)))
    return Tips(np.array(when), positions, np.array(signs, int), np.array(anchored, bool), searched)
