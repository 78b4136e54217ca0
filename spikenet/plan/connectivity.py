"""Synapses as lists: static ones by their sources, and plastic ones by their axons and targets."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ..algebra.sorting import stable_order
from ..base.arrays import I32, Array
from .levels import Level


def single_if_equal(values: Array) -> Array:
    return np.asarray(values[0]) if values.ndim and len(values) and (values == values[0]).all() else values


def picked(values: Array, which: Array | slice) -> Array:
    """Some of the values, unless there is one for all."""
    return values[which] if values.ndim else values


@dataclass(frozen=True, eq=False)
class SynapseList:
    """Static synapses from one population to another. Those of source i are `starts[i]` to `starts[i + 1]`."""

    starts: Array
    targets: Array
    #: In quanta and in steps. Each is one number, or one for each synapse.
    weights: Array
    delays: Array

    @classmethod
    def of(cls, source_count: int, sources: Array, targets: Array, weights: Array, delays: Array) -> Self:
        """From synapses in any order."""
        order = stable_order(sources)
        if isinstance(order, slice):
            starts = np.searchsorted(sources, np.arange(source_count + 1, dtype=I32))
        else:
            starts = np.append(0, np.cumsum(np.bincount(sources, minlength=source_count)))
        return cls(starts, targets[order], picked(weights, order), picked(single_if_equal(delays), order))

    @property
    def listed(self) -> Self:
        return self

    @cached_property
    def most_repeats(self) -> int:
        """A bound on the synapses between two neurons. It is 1 if each source's targets rise."""
        falls = np.flatnonzero(self.targets[1:] <= self.targets[:-1]) + 1
        return 1 if np.isin(falls, self.starts).all() else int(np.diff(self.starts).max())

    @cached_property
    def largest_sums(self) -> tuple[float, float]:
        """The most that one target can gain and lose by a spike in every source, in quanta."""
        if not self.weights.ndim:
            total = float(self.weights) * float(np.bincount(self.targets).max(initial=0))
            return max(total, 0), max(-total, 0)
        sums = np.bincount(2 * self.targets.astype(np.intp) + (self.weights < 0), self.weights)
        return float(sums.max(initial=0)), abs(float(sums.min(initial=0)))


class Modulator(NamedTuple):
    population: int
    neurons: Array


class PostPathway(NamedTuple):
    """The way by which the targets' spikes reach the synapses. Setting a pathway's delays splits it in time."""

    #: The label of the model's statements that it runs.
    label: str
    #: In steps: one for each synapse, or one for all. Only with the latter can its block change the targets' state.
    delays: Array
    #: It carries the spikes that the steps from `first` on find, up to but without `end`.
    first: int = 0
    end: int = 2**62


class SpikesInFlight(NamedTuple):
    """The spikes that were on their way to plastic synapses when the delays were set, listed for each synapse."""

    #: The step at which that was. The synapses look up only the spikes that this step and later ones find.
    since: int
    #: Sorted. Turn 2 n is when step n runs PRE for the spikes that are not early, and turn 2 n + 1 for those that are.
    turns: Array
    rows: Array
    synapses: Array
    counts: Array
    #: What REPEAT reads for the first of each entry's spikes.
    first_repeats: Array


@dataclass(frozen=True, eq=False)
class SynapseIndex:
    """Whom the synapses of a plastic projection join. An axon is a source's synapses that have one delay."""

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
    in_flight: SpikesInFlight | None = None
    #: One for each `delayed_post`.
    post_pathways: tuple[PostPathway, ...] = ()
    #: Where the realizations differ in their edges, the index of each. This one is then a copy of the longest.
    #: Their state is padded to the longest, with zeros when an engine is asked for it.
    by_row: tuple["SynapseIndex", ...] = ()

    @property
    def variants(self) -> tuple["SynapseIndex", ...]:
        """One for all realizations, or one for each."""
        return self.by_row or (self,)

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
        return self._lengths[level]

    @cached_property
    def _lengths(self) -> list[int]:
        return np.max([(len(x.targets), len(x.sources), x.target_count) for x in self.variants], 0, initial=1).tolist()

    def owners(self, level: Level) -> Array:
        """For each synapse, its element at that level."""
        return np.arange(len(self.targets)) if level == Level.SYNAPSE else (self.axons, self.targets)[level - 1]
