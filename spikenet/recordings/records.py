"""The plain arrays that a result hands out. Times are in ms."""

from dataclasses import dataclass, field

import numpy as np

from ..base.arrays import Array
from ..base.quantities import Unit


@dataclass(frozen=True, eq=False)
class Spikes:
    """The spikes of one realization, sorted by time and then by id. `len` gives their number.

    Attributes
    ----------
    times : ndarray
        Each spike's time in ms, which is the end of the step that found it.
    steps : ndarray
        The same times, in whole steps.
    ids : ndarray
        Each spike's neuron, as an index in its population.
    values : dict
        For each of the `variables` that were recorded with them, its value at each spike, before the reset. It is NaN
        for a spike that was recorded without it.
    units : dict
        The names of those values' units.
    """

    times: Array
    steps: Array
    ids: Array
    values: dict[str, Array] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    _population: str = field(default="", repr=False)
    # In a tissue, the flat index in the lattice of each cell of the population.
    _sites: Array | None = field(default=None, repr=False)

    def __len__(self) -> int:
        return len(self.ids)


@dataclass(frozen=True, eq=False)
class Trace:
    """Samples of a variable or an expression, as `Result.trace` returns them.

    Attributes
    ----------
    times : ndarray
        The samples' times in ms.
    values : ndarray
        In `unit`, indexed [realization, time, neuron], or [realization, time] for a mean. It is read-only.
    ids : ndarray
        The neurons' indices in their population, or the edges' places in `Simulation.connections`.
    realizations : ndarray
        The realizations' numbers.
    expression : str
        What was sampled.
    """

    times: Array
    values: Array
    ids: Array
    realizations: Array
    expression: str
    _unit: Unit = field(repr=False)
    # What `ids` count: neurons, or the edges of a coupling or a projection.
    _noun: str = field(default="neuron", repr=False)
    _population: str = field(default="", repr=False)
    # In a tissue, the flat index in the lattice of each cell of the population.
    _sites: Array | None = field(default=None, repr=False)

    @property
    def unit(self) -> str:
        """The name of the values' unit, or "1" if they have none."""
        return self._unit.name

    @property
    def label(self) -> str:
        """The expression with its unit, such as "v (mV)", for the axis of a plot."""
        return self.expression if self.unit == "1" else f"{self.expression} ({self.unit})"


@dataclass(frozen=True, eq=False)
class Counts:
    """Spike counts in bins of time, as `Result.counts` returns them.

    Attributes
    ----------
    edges : ndarray
        The bins' edges in ms. Bin k holds the spikes at `edges[k] < time <= edges[k + 1]`.
    values : ndarray
        Counts indexed [realization, bin, neuron], or [realization, bin] if pooled. It is read-only. If a realization
        has failed they are floats, with NaN in the bins that it did not finish.
    ids : ndarray
        The neurons' indices in their population.
    """

    edges: Array
    values: Array
    ids: Array

    @property
    def times(self) -> Array:
        """The bins' centres, in ms."""
        return (self.edges[:-1] + self.edges[1:]) / 2

    @property
    def rates(self) -> Array:
        """The counts as rates of one neuron, in Hz, indexed as `values` is."""
        seconds = np.diff(self.edges) / 1000
        with np.errstate(invalid="ignore", divide="ignore"):
            return self.values / (seconds[:, None] if self.values.ndim == 3 else seconds * len(self.ids))


@dataclass(frozen=True, eq=False)
class Beats:
    """Each cell's action potentials, as `Result.beats` returns them.

    The measures are indexed [realization, beat, neuron]. Each cell's beats are counted from its own first activation in
    the result. What did not happen, or has not happened yet, is NaN.

    Attributes
    ----------
    activation : ndarray
        When the voltage rose through the threshold, in ms.
    repolarization : ndarray
        When it last fell through `percent` of the way from the peak to the rest, in ms.
    rest : ndarray
        The lowest voltage since the beat before, in mV.
    peak : ndarray
        The highest voltage of the beat, in mV. It is known once the cell has repolarized.
    largest_slope : ndarray
        The largest dV/dt of the upstroke, in mV/ms, which is V/s.
    ids : ndarray
        The neurons' indices in their population or, for a whole tissue, the flat indices of its lattice.
    realizations : ndarray
        The realizations' numbers.
    percent : float
        The percentage of repolarization at which a beat ends.
    """

    activation: Array
    repolarization: Array
    rest: Array
    peak: Array
    largest_slope: Array
    ids: Array
    realizations: Array
    percent: float
    # The times in ms between which they were recorded.
    _span: tuple[float, float] = field(repr=False)
    # The population that `ids` count in. It is empty for a whole tissue.
    _population: str = field(default="", repr=False)
    # In a tissue, the flat index in the lattice of each cell of the population.
    _sites: Array | None = field(default=None, repr=False)
    # The catalog's `timings`, by the time in ms in place of the step.
    _timings: dict[tuple[str, str, float], Array] = field(default_factory=dict, repr=False)

    @property
    def apd(self) -> Array:
        """The action potential durations, from activation to repolarization, in ms."""
        return self.repolarization - self.activation

    @property
    def diastolic_interval(self) -> Array:
        """The time to each activation from the repolarization of the beat before, in ms."""
        intervals = np.full_like(self.activation, np.nan)
        intervals[:, 1:] = self.activation[:, 1:] - self.repolarization[:, :-1]
        return intervals
