"""The order of a plastic projection's synapses on a device: by the part that owns them, their source and delay."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ....algebra.sorting import inverse, stable_order
from ....base.arrays import I32, I64, U32, Array
from ....plan import SynapseIndex
from ....plan.levels import Level
from ..shape import padded


class Ownership(NamedTuple):
    """Which part owns which of a population's neurons. Tile k belongs to part k % parts."""

    first_tile: int
    tile_length: int
    parts: int

    def of(self, neurons: Array) -> Array:
        return (self.first_tile + neurons // self.tile_length) % self.parts


class DeviceTable(NamedTuple):
    """A table of `size` words that the device makes itself, once it is given a buffer and the first word there."""

    size: int
    fill: Callable[[Any, int], object]


Table = Array | DeviceTable


def _padded_bits(delays: int) -> int:
    """Whole words, or a power of two that divides one."""
    return padded(delays, 32) if delays > 32 else 1 << max(delays - 1, 0).bit_length()


class Arrangement(ABC):
    """It makes the tables that kernels/learning.cl describes. A synapse's *place* is that of its record."""

    row_count: int

    def __init__(self, synapses: SynapseIndex, ownership: Ownership) -> None:
        self.ownership, self._targets, self._sources = ownership, synapses.targets, synapses.sources
        sources, self._target_count = synapses.sources, synapses.target_count
        #: The bitmap has so many bits for each source from the first on: one for each delay, and then padding.
        self.source_bits = _padded_bits(len(synapses.distinct_delays))
        self.first_source = int(sources.min()) if len(sources) else 0
        #: For each part.
        self.words = -(-(int(np.ptp(sources)) + 1) * self.source_bits // 32) if len(sources) else 0
        self.bitmap_words = ownership.parts * self.words
        delays = np.searchsorted(synapses.distinct_delays, synapses.delays)
        #: For each axon, its bit among those of one part.
        self._axon_bits = (sources - self.first_source).astype(I64) * self.source_bits + delays

    def length(self, level: Level) -> int:
        """The number of a level's records."""
        return max((len(self._targets), self.row_count, self._target_count)[level], 1)

    @abstractmethod
    def elements(self, level: Level) -> Array | slice:
        """The Plan's element in each place of a level's records."""

    @abstractmethod
    def locate(self, synapses: Array) -> tuple[Array, Array]:
        """The places and the rows of some of the Plan's synapses."""

    @abstractmethod
    def rows(self) -> tuple[Table, Table]:
        """The bitmap, and the rows."""

    @abstractmethod
    def targets(self) -> Table:
        """The target in each place."""

    @abstractmethod
    def columns(self, owners: Array, count: int) -> tuple[Array, Table]:
        """The lengths and the entries of `count` columns. `owners` has the column of each of the Plan's synapses."""


class HostArrangement(Arrangement):
    """Sorted by the host, which needs no compiling."""

    def __init__(self, synapses: SynapseIndex, ownership: Ownership) -> None:
        super().__init__(synapses, ownership)
        axons = max(len(synapses.sources), 1)
        by_source = np.arange(len(synapses.sources))[stable_order(synapses.sources)]
        keys = (ownership.of(np.arange(synapses.target_count)) * axons)[synapses.targets]
        keys += synapses.axons if self.source_bits == 1 else inverse(by_source)[synapses.axons]
        order = stable_order(keys)
        keys = keys[order]
        firsts = np.flatnonzero(np.diff(keys, prepend=-1))
        self._order = order if isinstance(order, slice) else order.astype(I32)
        self._parts, self._axons = keys[firsts] // axons, by_source[keys[firsts] % axons]
        self._starts, self.row_count = np.append(firsts, len(keys)), len(firsts)

    def elements(self, level: Level) -> Array | slice:
        order = (self._order, self._axons, slice(None))[level]
        return order if self.row_count and not isinstance(order, slice) else slice(self.length(level))

    @cached_property
    def _places(self) -> Array:
        return inverse(np.arange(len(self._targets))[self._order])

    def locate(self, synapses: Array) -> tuple[Array, Array]:
        places = self._places[synapses]
        return places, np.searchsorted(self._starts, places, "right") - 1

    def rows(self) -> tuple[Table, Table]:
        sources, bits = self._sources[self._axons], self._axon_bits[self._axons]
        words = self._parts * self.words + bits // 32
        bitmap, firsts = np.zeros((self.bitmap_words, 2), U32), np.flatnonzero(np.diff(words, prepend=-1))
        bitmap[words[firsts], 0] = np.add.reduceat(1 << bits % 32, firsts)
        bitmap[words[firsts], 1] = firsts
        return bitmap, np.stack([self._starts, np.append(sources, 0)], axis=1)

    def targets(self) -> Table:
        return self._targets[self._order]

    def columns(self, owners: Array, count: int) -> tuple[Array, Table]:
        order, entries = stable_order(owners[self._order]), np.empty((len(owners), 2), U32)
        entries[:, 0] = np.arange(len(owners))[order] if isinstance(order, slice) else order
        entries[:, 1] = np.repeat(np.arange(self.row_count, dtype=U32), np.diff(self._starts))[order]
        return np.bincount(owners, minlength=count), entries
