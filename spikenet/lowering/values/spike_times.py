"""The spikes that a spike source has yet to send."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...base.arrays import Array
from ...base.errors import CapacityError

#: How often a source spikes in one step must fit in so many bits.
COUNT_BITS = 20


@dataclass(frozen=True, eq=False)
class SpikeTimes:
    """Spikes still to come, sorted by neuron and then by stamp, with those that coincide counted."""

    neurons: Array
    stamps: Array
    counts: Array

    @classmethod
    def of(cls, neurons: Array, stamps: Array, counts: Array | None = None) -> Self:
        order = np.lexsort((stamps, neurons))
        neurons, stamps = neurons[order], stamps[order]
        firsts = np.flatnonzero(np.diff(neurons, prepend=-1) | np.diff(stamps, prepend=-1))
        totals = np.add.reduceat(np.ones_like(order) if counts is None else counts[order], firsts)
        if len(totals) and totals.max() >= 2**COUNT_BITS:
            raise CapacityError(f"a source spikes {totals.max():,} times in one step; the limit is 2**{COUNT_BITS}")
        return cls(neurons[firsts], stamps[firsts], totals)

    def where(self, mask: Array) -> Self:
        return type(self)(self.neurons[mask], self.stamps[mask], self.counts[mask])

    def plus(self, other: Self) -> Self:
        return self.of(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))
