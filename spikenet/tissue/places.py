"""Puts recorded values in their places on a lattice."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pint

from ..base.arrays import Array
from ..base.errors import InputError
from ..base.quantities import MILLISECOND, magnitude, scalar, shown
from ..network.lattice import Lattice
from ..network.tissue import Tissue
from ..recordings.catalog import realization_row
from ..recordings.records import Beats, Spikes, Trace

Geometry: TypeAlias = Lattice | Tissue
Traces: TypeAlias = Trace | Sequence[Trace]


def lattice_of(geometry: Geometry) -> Lattice:
    if not isinstance(geometry, Lattice | Tissue):
        raise InputError(f"expected the Lattice or the tissue of these cells, not {shown(geometry)}")
    return geometry.lattice if isinstance(geometry, Tissue) else geometry


def millimetres(lattice: Lattice) -> Array:
    """The spacing of each axis in mm, or ones if it has none."""
    return np.ones(len(lattice.shape)) if lattice.spacings is None else lattice.spacings / 1000


def with_gaps(values: Any) -> Array:
    """Converts a map to floats, with NaN for its masked entries."""
    return np.ma.filled(np.ma.asarray(values, float), np.nan)


def time_map(values: Any) -> Array:
    """Converts a map of times to ms, in which plain numbers already are."""
    if isinstance(values, pint.Quantity):
        values = values.magnitude * scalar(1 * values.units, MILLISECOND, "an activation map")
    return with_gaps(values)


def whole_map(values: Any, lattice: Lattice) -> Array:
    """Gives one value for each place the lattice's shape, with NaN where that is masked."""
    if np.size(values) != lattice.size or np.squeeze(values).shape not in ((lattice.size,), _long_sides(lattice)):
        raise InputError(
            f"a map of {lattice!r} needs {lattice.size} values, not shape {np.shape(values)}; pick one realization"
        )
    return on_lattice(with_gaps(values).ravel(), np.arange(lattice.size), lattice)


def _long_sides(lattice: Lattice) -> tuple[int, ...]:
    return tuple(side for side in lattice.shape if side > 1)


def sites_of(recorded: Beats | Spikes | Trace, geometry: Geometry) -> Array:
    """Returns the flat indices in the lattice of its `ids`. A tissue numbers only the cells that exist."""
    if isinstance(geometry, Tissue) and recorded._population not in ("", *geometry.sites):
        raise InputError(f"expected recordings of tissue {geometry.name!r}, not of {recorded._population!r}")
    return recorded.ids if recorded._sites is None else recorded._sites[recorded.ids]


def on_lattice(values: Array, sites: Array, lattice: Lattice) -> Array:
    """Gives the last axis the lattice's shape, with NaN where a cell is masked or was not recorded."""
    if sites.max(initial=0) >= lattice.size:
        raise InputError(f"expected the Lattice of these cells, not {shown(lattice)}")
    whole = np.full((*values.shape[:-1], lattice.size), np.nan, np.result_type(values, np.float32))
    whole[..., sites] = values
    if lattice.mask is not None:
        whole[..., ~lattice.mask.ravel()] = np.nan
    return whole.reshape(*values.shape[:-1], *lattice.shape)


def listed_traces(traces: Traces) -> list[Trace]:
    listed = list(traces) if isinstance(traces, list | tuple) else [traces]
    if not listed or not all(isinstance(each, Trace) for each in listed):
        raise InputError(f"expected a trace, as from result.trace(cells, 'v'), or a list of them, not {shown(traces)}")
    return listed  # type: ignore[return-value]


class Frames:
    """One realization's samples on a lattice. A tissue of several models has a trace for each."""

    def __init__(self, traces: Traces, geometry: Geometry, realization: int | None) -> None:
        listed, self.lattice = listed_traces(traces), lattice_of(geometry)
        self.times, self.label = listed[0].times, listed[0].label
        if any(each.values.ndim != 3 for each in listed) or not len(self.times):
            raise InputError("this needs a trace with samples of each cell")
        if any(each.unit != listed[0].unit or not np.array_equal(each.times, self.times) for each in listed):
            raise InputError("the traces of one tissue must have the same times and the same unit")
        self._values = [each.values[realization_row(each.realizations, realization)] for each in listed]
        self._sites = np.concatenate([sites_of(each, geometry) for each in listed])

    @property
    def limits(self) -> tuple[float, float]:
        """The lowest and the highest of all samples."""
        lows, highs = ([extreme.reduce(each, axis=None) for each in self._values] for extreme in (np.fmin, np.fmax))
        return min(lows), max(highs)

    def __getitem__(self, sample: int) -> Array:
        return on_lattice(np.concatenate([each[sample] for each in self._values]), self._sites, self.lattice)

    def nearest(self, times: Any) -> Array:
        """Returns the number of the nearest sample for each time."""
        wanted, slack = magnitude(times, MILLISECOND, "times").ravel(), np.diff(self.times).max(initial=0)
        if not len(wanted) or wanted.min() < self.times[0] - slack or wanted.max() > self.times[-1] + slack:
            raise InputError(f"the times {wanted.tolist()} ms are not all within the trace")
        return np.searchsorted((self.times[:-1] + self.times[1:]) / 2, wanted)
