"""The state of plastic synapses on a device: a record for each synapse, row and target, in the order of their owners.

A target's synapses lie far apart, so each costs a wait for memory; as records, they cost only one.
"""

from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ....algebra.sorting import stable_order
from ....base.arrays import I32, Array, Type
from ....plan import SynapseIndex
from ....plan.levels import Level


class Ownership(NamedTuple):
    """Which part owns which of a population's neurons. Tile k belongs to part k % parts."""

    first_tile: int
    tile_length: int
    parts: int

    def of(self, neurons: Array) -> Array:
        return (self.first_tile + neurons // self.tile_length) % self.parts


@dataclass(frozen=True, eq=False)
class Arrangement:
    """The order of a plastic projection's synapses on the device, and its rows."""

    ownership: Ownership
    #: The Plan's synapse in each place; they are sorted by part and axon.
    synapses: Array | slice
    #: For each row.
    parts: Array
    axons: Array
    #: One more than there are rows.
    starts: Array

    def elements(self, level: Level) -> Array | slice:
        """The Plan's element in each place."""
        return (self.synapses, self.axons, slice(None))[level] if len(self.axons) else slice(None)


_arranged: WeakKeyDictionary[SynapseIndex, Arrangement] = WeakKeyDictionary()


def arrangement(synapses: SynapseIndex, ownership: Ownership) -> Arrangement:
    if synapses not in _arranged or _arranged[synapses].ownership != ownership:
        axons = max(len(synapses.sources), 1)
        keys = (ownership.of(np.arange(synapses.target_count)) * axons)[synapses.targets] + synapses.axons
        order = stable_order(keys)
        keys = keys[order]
        firsts = np.flatnonzero(np.diff(keys, prepend=-1))
        order = order if isinstance(order, slice) else order.astype(I32)
        parts, owners = np.divmod(keys[firsts], axons)
        _arranged[synapses] = Arrangement(ownership, order, parts, owners, np.append(firsts, len(keys)))
    return _arranged[synapses]


class Records(NamedTuple):
    """Where a projection's records of one level lie. They are indexed [realization, place]."""

    offset: int  # bytes
    type: Type
    shape: tuple[int, int]
    elements: Array | slice

    @property
    def fields(self) -> dict[str, int]:
        """Each field's offset within a record."""
        return {name: field[1] for name, field in (self.type.fields or {}).items()}

    @property
    def place(self) -> tuple[int, int]:
        return self.offset, self.shape[1] * self.type.itemsize
