"""What every back end offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from ..plan import Plan, Receiver, Snapshot
from ..plan.chunks import Chunk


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

    @property
    def source(self) -> str:
        """The generated kernel, if there is one."""
        return ""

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
