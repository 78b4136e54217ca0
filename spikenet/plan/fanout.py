"""How spikes reach their targets through static synapses."""

from dataclasses import dataclass
from math import ldexp
from typing import NamedTuple

from ..base.arrays import Array
from ..base.errors import CapacityError
from .connectivity import SynapseList
from .recipes import Recipe


class Receiver(NamedTuple):
    """Integer sums of input, one for each neuron of a population and each step to come."""

    population: int
    number: int


class Scale(NamedTuple):
    """What a receiver's sums stand for."""

    #: The variable that they are added to, for messages.
    label: str
    #: One unit of a sum is worth two to this power.
    exponent: int

    def overflow(self, largest_sum: float) -> CapacityError:
        return CapacityError(
            f"the input to {self.label} can reach {ldexp(largest_sum, self.exponent):.3g} in steps of "
            f"2**{self.exponent}, which 64-bit sums cannot hold. Set the negligible weights to zero."
        )


@dataclass(frozen=True, eq=False)
class Fanout:
    """Static synapses from one population into one receiver."""

    source: int
    receiver: Receiver
    synapses: SynapseList | Recipe
    #: A spike found in step n adds the weight times `factor` to the slot of step n + lag. The lag is the delay plus
    #: `extra_lag`, and at least 1.
    factor: int
    extra_lag: int
    #: The only realization that has these synapses, by its place in the Plan.
    row: int | None = None
    #: Further factors and additions to the lags. Each has an entry for each realization, or one for all.
    gains: Array | None = None
    shifts: Array | None = None
