"""Where the state of each edge is stored."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...base.arrays import I32, Array
from ...network.indexing import Members
from .connectivity import Connectivity


@dataclass(frozen=True, eq=False)
class Slots:
    """The edges of a projection in the order of their state."""

    connectivity: Connectivity
    #: The edge in each slot.
    order: Array | slice

    @cached_property
    def slots(self) -> Members:
        """The slot of each edge."""
        return range(len(self.connectivity)) if isinstance(self.order, slice) else np.argsort(self.order)

    def in_slots(self, values: Array) -> Array:
        """From values whose last axis is that of the edges. Even no synapses take one slot."""
        return values[..., self.order] if len(self.connectivity) else np.zeros((*values.shape[:-1], 1))


def distinct(keys: Array) -> tuple[Array, Array]:
    """As `np.unique` with the inverse, but with no sorting where the keys are dense."""
    if keys.max(initial=0) > 4 * len(keys):
        distinct, places = np.unique(keys, return_inverse=True)
        return distinct, places.astype(I32)
    present = np.bincount(keys) > 0
    return np.flatnonzero(present), (np.cumsum(present, dtype=I32) - 1)[keys]
