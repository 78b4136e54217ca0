"""Populations, recordings and the Plan that holds them."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array, Type
from .code import Code
from .synapses import DrawnFanout, Fanout, Receiver, SynapseIndex


class Link(NamedTuple):
    population: int
    state_name: str


TOTAL_LANES = 256


@dataclass(frozen=True, eq=False)
class Total:
    """A sum over neurons, in turn: the k-th goes to lane k % 256, lane l to column l % 16, the columns to the total."""

    link: Link
    neurons: Array


@dataclass(frozen=True, eq=False)
class PopulationPlan:
    name: str
    size: int
    code: Code
    state_names: tuple[str, ...]
    #: Each is indexed [realization, entry]. One row serves all realizations.
    tables: tuple[Array, ...]
    #: Of one neuron in one step.
    most_spikes: int
    links: tuple[Link, ...] = ()
    #: Of all its neurons' ordered sums together; a guide to its cost.
    terms: int = 0
    synapses: SynapseIndex | None = None
    #: What some tables hold, by their numbers, for the comments of generated code.
    table_names: dict[int, str] = field(default_factory=dict)

    def length(self, state: int) -> int:
        return self.synapses.length(self.code.levels[state]) if self.synapses else self.size


@dataclass(frozen=True, eq=False)
class Recording:
    population: int
    neurons: Array
    steps: range
    #: Keep only the mean of the samples, or the sum of the counts.
    pooled: bool = False

    @property
    def columns(self) -> int:
        return 1 if self.pooled else len(self.neurons)

    def due(self, first: int, end: int) -> range:
        """Which of its samples fall in these steps, by number."""
        return range(*(len(range(self.steps.start, min(self.steps.stop, at), self.steps.step)) for at in (first, end)))

    def bins(self, first: int, end: int) -> range:
        """Which of its bins overlap these steps, by number."""
        first, end = max(first, self.steps.start), min(end, self.steps.stop)
        return range(self.due(0, first + 1).stop - 1, self.due(0, end).stop) if first < end else range(0)


@dataclass(frozen=True, eq=False)
class Plan:
    real: Type
    #: Wide enough for the largest sum that any receiver can come to hold.
    receiver_type: Type
    realizations: Array
    populations: tuple[PopulationPlan, ...]
    fanouts: tuple[Fanout | DrawnFanout, ...]
    spikes: tuple[Recording, ...]
    counts: tuple[Recording, ...]
    #: Those of one population are in the order of its code's `samples`.
    traces: tuple[Recording, ...]
    totals: tuple[Total, ...] = ()

    @cached_property
    def longest_lag(self) -> int:
        return max((each.shifted(each.lag_range)[-1] for each in self.fanouts), default=1)

    @cached_property
    def shortest_lag(self) -> int | None:
        """For so many steps, no neuron needs anything from another."""
        lags = [each.shifted(each.lag_range)[0] for each in self.fanouts]
        lags += [int(each.lags.min()) for each in self.plastic.values() if len(each.lags)]
        lags += [1 for each in self.plastic.values() if each.modulator]
        return 1 if self.is_coupled else min(lags, default=None)

    @cached_property
    def plastic(self) -> dict[int, SynapseIndex]:
        """By population."""
        return {k: each.synapses for k, each in enumerate(self.populations) if each.synapses}

    @cached_property
    def plastic_synapses(self) -> int:
        return sum(len(each.targets) for each in self.plastic.values())

    @cached_property
    def spike_history(self) -> dict[int, int]:
        """For each population that plastic synapses listen to, for how many steps its spikes must be remembered."""
        depths: dict[int, int] = {}
        for each in self.plastic.values():
            depths |= {
                k: depths.get(k, 1) for k in (each.target, *([each.modulator.population] if each.modulator else []))
            }
            depths[each.source] = max(depths.get(each.source, 1), int(each.lags.max(initial=1)))
        return depths

    @cached_property
    def first_fanouts(self) -> list[Fanout | DrawnFanout]:
        """Those of the first realization, which is typical of all."""
        return [each for each in self.fanouts if not each.row]

    @cached_property
    def static_synapses(self) -> int:
        return sum(each.count for each in self.first_fanouts)

    def state_number(self, link: Link) -> int:
        return self.populations[link.population].state_names.index(link.state_name)

    @property
    def is_coupled(self) -> bool:
        return any(each.code.shared for each in self.populations)

    @cached_property
    def elements(self) -> int:
        """Neurons and junctions that have something to do."""
        return sum(each.size for each in self.populations if not each.code.is_idle)

    @cached_property
    def first_ids(self) -> Array:
        """Spike logs number in a row all neurons that can spike. The last entry is their total."""
        return np.cumsum([0, *(0 if each.code.fired is None else each.size for each in self.populations)])

    @property
    def neurons(self) -> int:
        return max(int(self.first_ids[-1]), 1)

    @property
    def receivers(self) -> list[Receiver]:
        return [Receiver(p, k) for p, each in enumerate(self.populations) for k in range(each.code.receivers)]

    def watched_by(self, recordings: tuple[Recording, ...]) -> Array:
        """A mask over all neurons."""
        mask = np.zeros(self.neurons, bool)
        for each in recordings:
            mask[self.first_ids[each.population] + each.neurons] = True
        return mask


@dataclass
class Snapshot:
    """All that changes in a run, in a form that any back end can take up."""

    step: int
    #: For each population, arrays indexed [realization, neuron], by name. What is missing is zero.
    state: list[dict[str, Array]]
    #: int64, indexed [realization, steps from now, neuron]. What is missing is zero.
    pending: dict[Receiver, Array] = field(default_factory=dict)
    #: For the Plan's `spike_history`, counts of spikes, indexed [realization, steps before the last, neuron].
    recent: dict[int, Array] = field(default_factory=dict)
