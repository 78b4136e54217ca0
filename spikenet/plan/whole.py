"""Populations, recordings and the Plan that holds them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array, Type
from .code import Code
from .connectivity import SynapseIndex
from .fanout import Fanout, Receiver, Scale


class Link(NamedTuple):
    """A state variable that another population reads."""

    population: int
    state_name: str


TOTAL_LANES, TOTAL_COLUMNS = 256, 16


@dataclass(frozen=True, eq=False)
class Total:
    """A sum over neurons, in turn: the k-th goes to lane k % 256, lane l to column l % 16, the columns to the total."""

    link: Link
    neurons: Array


@dataclass(frozen=True, eq=False)
class PopulationPlan:
    """Elements that run the same code: neurons, spike sources, junctions or plastic synapses."""

    name: str
    size: int
    code: Code
    state_names: tuple[str, ...]
    #: Each is indexed [realization, entry]. One row serves all realizations.
    tables: tuple[Array, ...]
    #: Of one neuron in one step.
    most_spikes: int
    links: tuple[Link, ...] = ()
    #: Of all its neurons' sums together; a guide to its cost.
    terms: int = 0
    #: For plastic synapses: whom they join, and the most that one target can get from a spike in every source.
    synapses: SynapseIndex | None = None
    largest_delivery: float = 0
    #: What some tables hold, by their numbers, for the comments of generated code.
    table_names: dict[int, str] = field(default_factory=dict)

    def length(self, state: int) -> int:
        return self.synapses.length(self.code.levels[state]) if self.synapses else self.size


@dataclass(frozen=True, eq=False)
class Recording:
    """Which neurons are watched, and in which steps."""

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
        start, stop, step = self.steps.start, self.steps.stop, self.steps.step
        return range(len(range(start, min(stop, first), step)), len(range(start, min(stop, end), step)))

    def bins(self, first: int, end: int) -> range:
        """Which of its bins overlap these steps, by number."""
        first, end = max(first, self.steps.start), min(end, self.steps.stop)
        start, step = self.steps.start, self.steps.step
        return range((first - start) // step, (end - 1 - start) // step + 1) if first < end else range(0)


@dataclass(frozen=True, eq=False)
class PlanOutline:
    """All of a Plan but its static synapses, which a back end holds in a form of its own."""

    real: Type
    realizations: Array
    populations: tuple[PopulationPlan, ...]
    receivers: Mapping[Receiver, Scale]
    spikes: tuple[Recording, ...]
    counts: tuple[Recording, ...]
    #: Those of one population are in the order of its code's `samples`.
    traces: tuple[Recording, ...]
    totals: tuple[Total, ...]

    @cached_property
    def plastic(self) -> dict[int, SynapseIndex]:
        """By population."""
        return {k: each.synapses for k, each in enumerate(self.populations) if each.synapses}

    @cached_property
    def plastic_variants(self) -> list[SynapseIndex]:
        """Those of all populations and, where they differ, of all realizations."""
        return [variant for each in self.plastic.values() for variant in each.variants]

    @cached_property
    def plastic_synapses(self) -> int:
        return sum(len(each.targets) for each in self.plastic.values())

    @cached_property
    def spike_history(self) -> dict[int, int]:
        """For each population that plastic synapses listen to, for how many steps its spikes must be remembered."""
        depths: dict[int, int] = {}
        for each in self.plastic_variants:
            depths |= {
                k: depths.get(k, 1) for k in (each.target, *([each.modulator.population] if each.modulator else []))
            }
            depths[each.target] = max(
                [depths[each.target], *(int(x.delays.max(initial=0)) + 1 for x in each.post_pathways)]
            )
            depths[each.source] = max(depths.get(each.source, 1), int(each.lags.max(initial=1)))
        return depths

    def is_plastic(self, receiver: Receiver) -> bool:
        return receiver.number in self.populations[receiver.population].code.plastic_receivers

    def state_number(self, link: Link) -> int:
        return self.populations[link.population].state_names.index(link.state_name)

    @property
    def is_coupled(self) -> bool:
        return any(each.code.shared or each.code.lane_sums for each in self.populations)

    @cached_property
    def elements(self) -> int:
        """Neurons and junctions that have something to do."""
        return sum(each.size for each in self.populations if not each.code.is_idle)

    @cached_property
    def first_ids(self) -> Array:
        """Spike logs number in a row all neurons that can spike. The last entry is their total."""
        return np.cumsum([0, *(0 if each.code.fired is None else each.size for each in self.populations)])

    @cached_property
    def neurons(self) -> int:
        return max(int(self.first_ids[-1]), 1)

    @cached_property
    def first_note_ids(self) -> Array:
        """Notes are numbered on from the neurons: by population, then by note, then by neuron. The last is the end."""
        return np.cumsum([self.first_ids[-1], *(len(each.code.notes) * each.size for each in self.populations)])

    @cached_property
    def notes(self) -> int:
        """The most notes that one realization can take in a step."""
        return int(self.first_note_ids[-1] - self.first_note_ids[0])

    @cached_property
    def log_ids(self) -> int:
        """A spike or a note is logged as its step times this, plus its number."""
        return max(int(self.first_note_ids[-1]), 1)

    def watched_by(self, recordings: tuple[Recording, ...]) -> Array:
        """A mask over all neurons."""
        mask = np.zeros(self.neurons, bool)
        for each in recordings:
            mask[self.first_ids[each.population] + each.neurons] = True
        return mask


@dataclass(frozen=True, eq=False)
class Plan(PlanOutline):
    """A network as code and data. It is the same for every device."""

    fanouts: tuple[Fanout, ...]
