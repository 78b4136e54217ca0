"""The Plan: all that a back end knows of a network. It holds no units, no models and no decisions left to make.

Step n takes the state from t = n dt to t + dt. For each neuron, a back end

1. reads the receivers' slots for step n, converts each to the nearest float, and zeroes them;
2. stores `samples`, where they are due;
3. evaluates `advance` and `fired` on the old state, and replaces the state by `advance`;
4. where `fired` is not zero, replaces the state by `reset`, logs the spikes, and adds each synapse's amount to its
   target's slot for step n + lag;
5. after every `TIDY_EVERY`th step, replaces the state by `tidy`;
6. stops if a `checked` variable is not finite.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .algebra.expr import I32, I64, U32, Array, Expr, Type, node, symbol

TIDY_EVERY = 16

STEP, REALIZATION, NEURON = symbol("step", I64), symbol("realization", U32), symbol("neuron", U32)


class Slot(NamedTuple):
    """The name of a symbol that stands for a state variable, or for what a receiver held."""

    kind: str
    number: int


def state(number: int, type: Type) -> Expr:
    return symbol(Slot("state", number), type)


def received(number: int, type: Type) -> Expr:
    return symbol(Slot("received", number), type)


def lookup(table: int, type: Type, index: Expr) -> Expr:
    return node("lookup", type, (index,), table)


def own_entry(table: int, type: Type, offset: Expr) -> Expr:
    """The entry at `offset` plus the neuron's index. All neurons have the same offset."""
    return node("own", type, (offset,), table)


def rank(table: int, offset: Expr, word: Expr) -> Expr:
    """How many entries from `offset` on are above `word`. The entries fall, and end in a zero."""
    return node("rank", I32, (offset, word), table)


@dataclass(frozen=True)
class Code:
    """One step of one neuron. Populations that differ only in size and values have equal code."""

    state: tuple[Type, ...]
    tables: tuple[Type, ...]
    receivers: int
    samples: tuple[Expr, ...]
    advance: tuple[Expr, ...]
    #: A truth value or, for sources, a count.
    fired: Expr | None
    reset: tuple[Expr, ...]
    tidy: tuple[Expr, ...]
    checked: tuple[int, ...]

    @property
    def roots(self) -> list[Expr]:
        return [*self.samples, *self.advance, *([] if self.fired is None else [self.fired]), *self.reset, *self.tidy]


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


class Receiver(NamedTuple):
    """Integer sums of input, one for each neuron of a population and each step to come."""

    population: int
    number: int


@dataclass(frozen=True, eq=False)
class Fanout:
    """Synapses from one population into one receiver. Those of source i are `starts[i]` to `starts[i + 1]`."""

    source: int
    receiver: Receiver
    starts: Array
    targets: Array
    #: Each is one number, or one for each synapse. Lags are at least 1.
    lags: Array
    amounts: Array

    def arrivals(self, sources: Array, spikes: Array) -> tuple[Array, Array, Array, Array]:
        """For each synapse of these sources: its source's place in the list, its target, its lag and all it adds."""
        lengths = self.starts[sources + 1] - self.starts[sources]
        which = np.repeat(np.arange(len(sources)), lengths)
        synapses = np.arange(len(which)) + (self.starts[sources + 1] - np.cumsum(lengths))[which]
        lags, amounts = (each[synapses] if each.ndim else each for each in (self.lags, self.amounts))
        return which, self.targets[synapses], lags.astype(np.int64), amounts * spikes[which].astype(np.int64)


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
    fanouts: tuple[Fanout, ...]
    longest_lag: int
    spikes: tuple[Recording, ...]
    counts: tuple[Recording, ...]
    #: Those of one population are in the order of its code's `samples`.
    traces: tuple[Recording, ...]

    @cached_property
    def first_ids(self) -> Array:
        """Spike logs number all neurons in a row. The last entry is their total."""
        return np.cumsum([0, *(each.size for each in self.populations)])

    @property
    def neurons(self) -> int:
        return int(self.first_ids[-1])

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
