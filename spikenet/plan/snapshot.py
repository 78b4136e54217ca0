"""The state of a Plan's populations, in forms that every back end understands."""

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from ..base.arrays import Array, Type
from .fanout import Receiver
from .levels import Level
from .recipes import Recipe
from .whole import PopulationPlan


@dataclass
class Snapshot:
    """All that changes in a run, in a form that any back end can take up."""

    step: int
    #: For each population, arrays indexed [realization, neuron], by name. What is missing is zero.
    state: list[dict[str, Array]]
    #: int64, indexed [realization, steps from now, neuron]. What is missing, or lies beyond the end, is zero.
    pending: dict[Receiver, Array] = field(default_factory=dict)
    #: For the Plan's `spike_history`, counts of spikes, indexed [realization, steps before the last, neuron].
    spike_history: dict[int, Array] = field(default_factory=dict)


class StateReader(Protocol):
    """A view of the state that some back end holds."""

    @property
    def step(self) -> int: ...

    def types(self, population: int) -> dict[str, Type]:
        """Those of a population's state variables, by name and in their order."""

    def levels(self, population: int) -> dict[str, Level]:
        """The same for what the state of plastic synapses is stored once for."""

    def read(self, population: int, name: str) -> Array:
        """A copy of one state variable, indexed [realization, element]."""

    def evaluate(self, population: int, code: PopulationPlan) -> list[Array]:
        """The `samples` of other code for a population, before it consumes the next step's input."""

    def pending(self) -> dict[Receiver, Array]:
        """The input that is on its way."""

    def recent_spikes(self, population: int) -> Array:
        """A population's entry in the `spike_history` of a `Snapshot`."""

    def count(self, recipe: Recipe) -> int:
        """How many synapses a recipe gives."""


class Normalization(NamedTuple):
    """Scales each target's weights so that they add up to its total, and clips them to their bounds.

    The sum is that of the weights times `scale`, as whole numbers. A factor that is not finite changes nothing.
    """

    #: The numbers of the weight's state and of its compensation, which is zeroed where the weight changes.
    weight: int
    compensation: int | None
    #: Indexed [realization, target], and the others [realization, 1].
    totals: Array
    low: Array
    high: Array
    scale: Array
