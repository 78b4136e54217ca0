"""Where the state of each edge is stored."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...algebra.sorting import inverse
from ...base.arrays import I32, Array
from ...network.edge_values import SynapseValue
from ...network.indexing import Members
from ..context import Occasion
from .connectivity import Connectivity


@dataclass(frozen=True, eq=False)
class Slots:
    """The edges of a projection in the order of their state."""

    connectivity: Connectivity
    #: The edge in each slot.
    order: Array | slice

    @property
    def count(self) -> int:
        return len(self.connectivity)

    def weights(self, value: SynapseValue, occasion: Occasion | None) -> Array:
        """One for all slots, or one for each, for a value that is set on some occasion or else was declared."""
        values = self.connectivity.weights(value, occasion)
        return self.in_slots(values) if values.ndim else values

    @cached_property
    def slots(self) -> Members:
        """The slot of each edge."""
        return range(self.count) if isinstance(self.order, slice) else inverse(self.order)

    def in_slots(self, values: Array) -> Array:
        """From values whose last axis is that of the edges. Even no synapses take one slot."""
        return values[..., self.order] if self.count else np.zeros((*values.shape[:-1], 1))


def distinct(keys: Array) -> tuple[Array, Array]:
    """As `np.unique` with the inverse, but with no sorting where the keys are dense."""
    if keys.max(initial=0) > 4 * len(keys):
        distinct, places = np.unique(keys, return_inverse=True)
        return distinct, places.astype(I32)
    present = np.bincount(keys) > 0
    return np.flatnonzero(present), (np.cumsum(present, dtype=I32) - 1)[keys]
