"""Synapses: static ones, which fan spikes out, and plastic ones, which wait for them to arrive."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.levels import Level
from .recipes import Recipe


class Receiver(NamedTuple):
    """Integer sums of input, one for each neuron of a population and each step to come."""

    population: int
    number: int


@dataclass(frozen=True, eq=False, kw_only=True)
class _Sweepable:
    """How synapses differ between realizations. An array has one entry for each, or one for all."""

    #: The only realization that has them, by its place in the Plan.
    row: int | None = None
    #: Factors of the amounts, and additions to the lags.
    gains: Array | None = None
    shifts: Array | None = None

    @property
    def is_swept(self) -> bool:
        return self.row is not None or self.gains is not None

    def shifted(self, lags: range) -> range:
        return lags if self.shifts is None else range(lags.start + self.shifts.min(), lags.stop + self.shifts.max())


@dataclass(frozen=True, eq=False)
class Fanout(_Sweepable):
    """Synapses from one population into one receiver. Those of source i are `starts[i]` to `starts[i + 1]`."""

    source: int
    receiver: Receiver
    starts: Array
    targets: Array
    #: Each is one number, or one for each synapse. Lags are at least 1.
    lags: Array
    amounts: Array

    @property
    def count(self) -> int:
        return len(self.targets)

    @cached_property
    def rows(self) -> int:
        return int(np.count_nonzero(np.diff(self.starts)))

    @cached_property
    def lag_range(self) -> range:
        return range(int(self.lags.min()), int(self.lags.max()) + 1)

    @cached_property
    def heaviest(self) -> float:
        return float(abs(self.amounts).max())

    @property
    def is_uniform(self) -> bool:
        return not self.lags.ndim and not self.amounts.ndim

    def arrivals(self, rows: Array, sources: Array, spikes: Array) -> tuple[Array, Array, Array, Array]:
        """For each synapse of these sources in these realizations: its row, its target, its lag and all it adds."""
        lengths = (self.starts[sources + 1] - self.starts[sources]) * (self.row is None or rows == self.row)
        which = np.repeat(np.arange(len(sources)), lengths)
        synapses = np.arange(len(which)) + (self.starts[sources + 1] - np.cumsum(lengths))[which]
        lags, amounts = (each[synapses] if each.ndim else each for each in (self.lags, self.amounts))
        rows, lags, amounts = rows[which], lags.astype(np.int64), amounts * spikes[which].astype(np.int64)
        if self.gains is not None:
            amounts = amounts * self.gains[rows % len(self.gains)]
        if self.shifts is not None:
            lags = lags + self.shifts[rows % len(self.shifts)]
        return rows, self.targets[synapses], lags, amounts


@dataclass(frozen=True, eq=False)
class DrawnFanout(_Sweepable):
    """The same as a recipe. Only the back end whose drawer surveyed it is given one."""

    source: int
    receiver: Receiver
    recipe: Recipe
    count: int
    lag_range: range
    #: A synapse's lag is its delay plus this, and its amount is its weight times `factor`.
    extra_lag: int
    factor: int
    heaviest: float

    @property
    def rows(self) -> int:
        return len(self.recipe.partner_ids if self.recipe.rows_are_targets else self.recipe.row_ids)

    @property
    def is_uniform(self) -> bool:
        return self.recipe.weights is None and self.recipe.delays is None


class Modulator(NamedTuple):
    population: int
    neurons: Array


@dataclass(frozen=True, eq=False)
class SynapseIndex:
    """Whom plastic synapses join."""

    source: int
    target: int
    target_count: int
    #: For each synapse.
    axons: Array
    targets: Array
    #: For each axon; sorted by delay, then by source.
    sources: Array
    delays: Array
    #: Whether a spike with a delay of a step or more acts at the end of the step before, ahead of the threshold.
    jumps: bool
    modulator: Modulator | None

    @cached_property
    def distinct_delays(self) -> Array:
        return np.unique(self.delays)

    @cached_property
    def are_early(self) -> Array:
        return (self.delays > 0) & self.jumps

    @cached_property
    def lags(self) -> Array:
        return self.delays + 1 - self.are_early

    def length(self, level: Level) -> int:
        return max((len(self.targets), len(self.sources), self.target_count)[level], 1)

    def owners(self, level: Level) -> Array:
        """For each synapse, its element at that level."""
        return np.arange(len(self.targets)) if level == Level.SYNAPSE else (self.axons, self.targets)[level - 1]
