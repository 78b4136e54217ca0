"""What every back end offers, and the form in which it hands over what was recorded."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from ..plan import Plan, Receiver, Recording, Snapshot


@dataclass(frozen=True, eq=False)
class Events:
    """Spikes at four bytes each: (step - first_step) * neurons + neuron. Within a realization they have no order."""

    first_step: int
    codes: Array
    #: Those of the k-th realization are `codes[bounds[k] : bounds[k + 1]]`.
    bounds: Array
    #: In a result: the row of the first of these realizations, and a step that none of the spikes reaches.
    first_row: int = 0
    end_step: int = 2**62

    def of_row(self, row: int) -> Array:
        place = row - self.first_row
        is_here = 0 <= place < len(self.bounds) - 1
        return self.codes[self.bounds[place] : self.bounds[place + 1]] if is_here else np.empty(0, np.uint32)


@dataclass(frozen=True, eq=False)
class Chunk:
    """What was recorded during some steps, in the order of the Plan's recordings."""

    steps: range
    #: They include the spikes of `Plan.spikes`, and perhaps others.
    events: list[Events]
    #: Indexed [realization, sample, column] and [realization, bin, column].
    traces: list[Array]
    counts: list[Array]


@dataclass
class Fault(Exception):
    """A variable that was not finite after `steps_done` steps."""

    steps_done: int
    row: int
    population: int
    state: int
    neuron: int
    value: float


class Normalization(NamedTuple):
    """Scales each target's weights so that they add up to its total, and clips them to their bounds.

    The sum is that of the weights times `scale`, as whole numbers. A factor that is not finite changes nothing.
    """

    #: The numbers of the weight's state and of its carry, which is zeroed where the weight changes.
    weight: int
    carry: int | None
    #: Indexed [realization, target], and the others [realization, 1].
    totals: Array
    low: Array
    high: Array
    scale: Array


def longest_chunk(plan: Plan) -> int:
    """In steps, such that an event fits in 32 bits."""
    return min(2**32 // plan.neurons, 2**24)


class Engine(ABC):
    """Holds the state of all realizations, and advances it."""

    device_name: str
    schedule: str
    #: Whether the device was seen to round as the reference does.
    bit_exact: bool
    plan: Plan
    step: int
    #: Of the generated kernel.
    source = ""

    @abstractmethod
    def load(self, plan: Plan, snapshot: Snapshot) -> None:
        """Take up another Plan and state."""

    @abstractmethod
    def release(self) -> None:
        """Free its memory, until the next `load`."""

    @abstractmethod
    def load_tables(self, plan: Plan) -> None:
        """Take up a Plan that differs only in its populations' tables and bounds on spikes."""

    @abstractmethod
    def read(self, population: int, state: int) -> Array:
        """A copy, indexed [realization, neuron]."""

    @abstractmethod
    def write(self, population: int, state: int, values: Array) -> None: ...

    @abstractmethod
    def pending(self) -> dict[Receiver, Array]: ...

    @abstractmethod
    def recent(self) -> dict[int, Array]: ...

    @abstractmethod
    def normalize(self, population: int, how: Normalization) -> None: ...

    @abstractmethod
    def run(self, steps: int, interrupted: Callable[[], bool]) -> Iterator[Chunk]:
        """Advance in chunks of a fraction of a second, and stop between two of them if `interrupted()`.

        Raises the earliest `Fault`, after the last chunk that was whole.
        """

    def details(self) -> tuple[str, dict[str, int]]:
        """How the work is laid out, and the bytes in each buffer."""
        return "one step at a time", {}

    def snapshot(self) -> Snapshot:
        state = [
            {name: self.read(number, k) for k, name in enumerate(population.state_names)}
            for number, population in enumerate(self.plan.populations)
        ]
        return Snapshot(self.step, state, self.pending(), self.recent())

    def first_fault(self, steps_done: Array, suspects: Array) -> Fault | None:
        """The earliest in time, then in realization, population, variable and neuron; both arguments are by row."""
        faults = []
        for number, population in enumerate(self.plan.populations):
            for state in population.code.checked:
                values = self.read(number, state)
                bad = ~np.isfinite(values) & suspects[:, None]
                for row in np.flatnonzero(bad.any(axis=1)).tolist():
                    neuron = int(bad[row].argmax())
                    faults.append((int(steps_done[row]), row, number, state, neuron, float(values[row, neuron])))
        return Fault(*min(faults)) if faults else None


def count_columns(first_ids: Array, counts: Recording) -> Array:
    """For every neuron of the network, the column that counts its spikes, or -1."""
    columns = np.full(max(first_ids[-1], 1), -1, np.int32)
    columns[first_ids[counts.population] + counts.neurons] = 0 if counts.pooled else np.arange(counts.columns)
    return columns


def count_spikes(
    first_ids: Array, copies: int, counts: Recording, steps: range, rows: Array, when: Array, neurons: Array
) -> Array:
    """Bins the spikes that were found during `steps`, as `Chunk.counts` holds them."""
    bins, columns = counts.bins(steps.start, steps.stop), count_columns(first_ids, counts)[neurons]
    binned = np.zeros((copies, len(bins), counts.columns), np.int64)
    counted = (columns >= 0) & (when >= counts.steps.start) & (when < counts.steps.stop)
    places = (when[counted] - counts.steps.start) // counts.steps.step - bins.start
    np.add.at(binned, (rows[counted], places, columns[counted]), 1)
    return binned
