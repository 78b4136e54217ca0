"""The Plan: all that a back end knows of a network. It holds no units, no models and no decisions left to make.

Step n takes the state from t = n dt to t + dt. For each neuron, a back end

1. reads the receivers' slots for step n, converts each to the nearest float, and zeroes them;
2. stores `samples`, where they are due;
3. evaluates `advance` and `fired` on the old state, and replaces the state by `advance`;
4. where `fired` is not zero, replaces the state by `reset`, logs the spikes, and adds each synapse's amount to its
   target's slot for step n + lag;
5. after every `TIDY_EVERY`th step, replaces the state by `tidy`;
6. stops if a `checked` variable is not finite.

What a neuron reads of others, through links and totals, is their state at the end of step n - 1. Code that runs only
`every` k steps skips 3 to 5 unless n + 1 is a multiple of k, and counts only its own steps towards tidying.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .algebra.expr import I32, I64, U32, Array, Expr, Type, node, symbol, walk, with_args
from .recipes import Recipe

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


def peer(link: int, type: Type, index: Expr) -> Expr:
    return node("peer", type, (index,), link)


def near(link: int, type: Type, offset: Expr, size: Expr) -> Expr:
    """The linked state at `offset` plus the neuron's index; anything at all, if that is not from 0 to `size - 1`."""
    return node("near", type, (offset, size), link)


def total(type: Type, number: Expr) -> Expr:
    return node("total", type, (number,))


TERM = symbol("term", I32)


def captured(number: int, type: Type) -> Expr:
    return symbol(Slot("captured", number), type)


def ordered_sum(count: Expr, term: Expr) -> Expr:
    """Zero, plus `term` at TERM = 0, 1, ... `count - 1` in turn. It must be safe to evaluate at any higher TERM too.

    The node's value is the loop's body, which reads the node's other arguments as `captured`.
    """
    inside: dict[Expr, Expr] = {TERM: TERM}
    outside: dict[Expr, Expr] = {}

    def operand(each: Expr) -> Expr:
        if each in inside or each.op == "literal":
            return inside.get(each, each)
        return outside.setdefault(each, captured(len(outside), each.type))

    for each in walk([term]):
        if any(arg in inside for arg in each.args):
            inside[each] = with_args(each, map(operand, each.args))
    body = operand(term)
    return node("sum", term.type, (count, *outside), body)


def all_nodes(roots: list[Expr]) -> list[Expr]:
    """With those inside loops."""
    outer = walk(roots)
    return outer + walk(each.value for each in outer if each.op == "sum")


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
    #: The state that others read.
    shared: tuple[int, ...] = ()
    #: For each link, how often its population runs.
    links: tuple[int, ...] = ()
    every: int = 1
    #: The parts of `advance` that read other populations.
    gathered: tuple[Expr, ...] = ()

    @property
    def is_idle(self) -> bool:
        return not self.state and not self.samples and self.fired is None

    @property
    def roots(self) -> list[Expr]:
        return [*self.samples, *self.advance, *([] if self.fired is None else [self.fired]), *self.reset, *self.tidy]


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
        return 1 if self.is_coupled else min((each.shifted(each.lag_range)[0] for each in self.fanouts), default=None)

    @cached_property
    def first_fanouts(self) -> list[Fanout | DrawnFanout]:
        """Those of the first realization, which is typical of all."""
        return [each for each in self.fanouts if not each.row]

    @cached_property
    def synapses(self) -> int:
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
