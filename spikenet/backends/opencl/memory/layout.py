"""Where everything lies in the device's few flat buffers."""

from dataclasses import replace
from itertools import chain, product
from math import prod
from typing import Any, NamedTuple

import numpy as np

from ....base.arrays import Array, Type
from ....base.errors import CapacityError
from ....plan import Receiver
from ....plan.levels import Level
from ...storage import StoredPlan
from .. import structs
from ..codegen.reads import counts_spikes, state_runs
from ..dense import matrices_of
from ..shape import WARP, Shape, padded
from ..structs import record_type
from .arrangement import Ownership
from .calendar import Calendar, needs_calendar
from .device_arrangement import Arrange
from .records import Records
from .spike_history import SpikeHistories

ALIGNMENT = 128
_MARGIN = 32  # values
_MOST_SUM_ROWS = 16
_SHORTEST_TILE = 64  # neurons, on a CPU


class StateArray(NamedTuple):
    offset: int  # bytes
    type: Type
    #: [realization, half, padded neuron]; only state that others read has two halves, and margins.
    shape: tuple[int, int, int]
    margin: int

    @property
    def place(self) -> tuple[int, int]:
        return self.offset + self.margin * self.type.itemsize, prod(self.shape[1:]) * self.type.itemsize


class Layout:
    """The offsets of all state, receivers and tiles, for one Plan in one shape."""

    def __init__(self, plan: StoredPlan, shape: Shape, arrange: Arrange | None = None) -> None:
        """Without `arrange`, it has no places for plastic synapses."""
        self.codes = tuple(dict.fromkeys(population.code for population in plan.populations))
        self.padded = [
            padded(population.size, 1 if population.synapses else shape.kernel.padding)
            for population in plan.populations
        ]
        #: For each population, where each state array is.
        self.arrays: list[list[StateArray]] = []
        #: And where a GPU keeps each of its lane sums.
        self.sums: list[list[StateArray]] = []
        self.state_bytes, rows = 0, len(plan.realizations)
        for population, length in zip(plan.populations, self.padded, strict=True):
            code = population.code
            order = chain(*([] if population.synapses else state_runs(code)))
            arrays = {k: self._new_array(code.state[k], rows, length, k in code.shared) for k in order}
            self.arrays.append([arrays[k] for k in sorted(arrays)])
            self.sums.append([self._new_array(plan.real, rows, length) for _ in code.lane_sums if shape.kernel.group])
        self._tile_lengths = [
            shape.kernel.padding
            if shape.kernel.group
            else max(padded(-(-population.size // shape.groups), 16), _SHORTEST_TILE)
            for population in plan.populations
        ]
        self.tiles = np.concatenate([self._tiles(plan, number) for number in range(len(plan.populations))])
        kernel = shape.kernel
        is_chosen = kernel.is_resident or kernel.spreads_tiles
        #: For each realization.
        self.groups = (
            shape.groups if is_chosen else max(padded(len(self.tiles) * WARP, kernel.group) // kernel.group, 1)
        )
        self.owns_targets, self.parts = kernel.owns_targets, self.groups if kernel.owns_targets else 1
        #: Into how many pieces each source's synapses are cut: by their owners, or into instalments.
        self.pieces = self.parts * kernel.instalments
        self.kernel, self.matrices = kernel, matrices_of(plan, kernel)
        self._place_ring(plan, shape)
        #: In words, for each realization; see kernels/windows.cl.
        self.counters = (
            128 + padded(self.groups * (8 * kernel.has_boxes if kernel.group else 32), 32)
        ) * kernel.spreads_tiles
        # Work-items read a little beyond the end of the list.
        self.list_capacity = (plan.neurons * shape.window + 2 * kernel.group) * kernel.owns_targets
        self.learning_parts = shape.groups
        self.sum_tiles, self.sum_rows = self._sum_tiles(plan, shape)
        self._place_plastic(plan, shape, arrange)
        self.populations = np.zeros(len(plan.populations), structs.POPULATION)
        places = [
            1 + len(population.code.state) + len(population.code.tables) + len(population.links) + len(sums)
            for population, sums in zip(plan.populations, self.sums, strict=True)
        ]
        number_of = {code: k for k, code in enumerate(self.codes)}
        for name, values in {
            "code": [number_of[population.code] for population in plan.populations],
            "size": [population.size for population in plan.populations],
            "padded": self._strides,
            "first_id": plan.first_ids[:-1],
            "first_note": plan.first_note_ids[:-1],
            "column": self.tile_columns or self._columns[:-1],
            "plastic_column": self._plastic_columns[:-1],
            "first_place": np.cumsum([0, *places[:-1]]),
            "first_probe": np.cumsum([0, *(len(population.code.samples) for population in plan.populations[:-1])]),
            "history": [self.histories.places.get(k, 0) for k in range(len(plan.populations))],
        }.items():
            self.populations[name] = values

    def _place_ring(self, plan: StoredPlan, shape: Shape) -> None:
        """A realization has one ring or, to fit into local memory, one for each part, which holds the part's tiles."""
        kernel, receivers = shape.kernel, [len(population.code.static_receivers) for population in plan.populations]
        self.rings = self.parts if kernel.has_own_rings else 1
        self.tile_columns = max(*receivers, 1) * kernel.padding * kernel.has_own_rings
        self._strides = [kernel.padding] * len(receivers) if kernel.has_own_rings else self.padded
        self._columns = np.cumsum([0, *np.multiply(receivers, self.padded)]) * (not kernel.has_own_rings)
        width = self.tile_columns * -(-len(self.tiles) // self.parts) or int(self._columns[-1])
        self.ring_slots, self.ring_width = shape.ring_slots(plan), padded(max(width, 1), 32 if plan.plastic else 16)
        self.ring_size = self.ring_slots * self.ring_width
        # Plastic receivers need no slots. They follow the ring, and so stay in the cache.
        self._neuron_codes, in_a_long = [each.code for each in plan.populations], 8 // plan.receiver_type.itemsize
        plastic = np.multiply([len(code.plastic_receivers) for code in self._neuron_codes], self.padded)
        self._plastic_columns = self.ring_size // in_a_long + np.cumsum([0, *plastic])
        self.ring_length = padded(int(self._plastic_columns[-1]) * in_a_long, self.ring_width)
        if self.ring_length >= 2**31:
            raise CapacityError(f"{self.ring_width:,} receivers times {self.ring_slots:,} steps of delay exceed 2**31")

    def _new_array(self, type: Type, rows: int, length: int, is_shared: bool = False) -> StateArray:
        halves, margin = (2, _MARGIN) if is_shared else (1, 0)
        array = StateArray(self.state_bytes, type, (rows, halves, length + 2 * margin), margin)
        # The gap keeps equally long arrays from falling on the same cache sets.
        self.state_bytes += padded(prod(array.shape) * type.itemsize, ALIGNMENT) + 3 * ALIGNMENT
        return array

    def _sum_tiles(self, plan: StoredPlan, shape: Shape) -> tuple[Array, int]:
        """The shares of a GPU's warps in the lane sums, and the rows in one."""
        sums = [(k, each.size, n) for k, each in enumerate(plan.populations) for n in range(len(self.sums[k]))]
        warps = max(shape.groups * shape.kernel.group // WARP, 1)
        rows = min(max(sum(size for _, size, _ in sums) // warps // 4, 1), _MOST_SUM_ROWS)
        tiles = [(k, first, min(first + rows, size), n) for k, size, n in sums for first in range(0, size, rows)]
        return np.array(tiles, structs.TILE), rows

    def _place_plastic(self, plan: StoredPlan, shape: Shape, arrange: Arrange | None) -> None:
        def owners(population: int) -> Ownership:
            return Ownership(*self.ownership(population), self.learning_parts)

        rows = len(plan.realizations)
        #: For each population of plastic synapses, one for all realizations or one for each.
        self.arrangements = {
            k: [arrange(x, owners(x.target)) for x in each.variants] for k, each in plan.plastic.items() if arrange
        }
        #: For each population of plastic synapses, and each level.
        self.records: dict[int, list[Records]] = {k: [] for k in plan.plastic}
        for (number, arranged), level in product(self.arrangements.items(), Level):
            type, length = record_type(plan.populations[number].code, level), max(x.length(level) for x in arranged)
            self.records[number].append(Records(self.state_bytes, type, (rows, length), level, arranged))
            self.state_bytes += padded(rows * length * type.itemsize, ALIGNMENT)
        self.histories, self.history_offset = SpikeHistories(plan, shape.window, owners), self.state_bytes
        self.state_bytes += rows * self.histories.words * 4
        #: For the populations of plastic synapses that have them.
        self.calendars: dict[int, Calendar] = {}
        for number, arranged in self.arrangements.items():
            if shape.kernel.has_calendars and needs_calendar(synapses := plan.plastic[number]):
                entry_words = 1 + counts_spikes(plan.populations[synapses.source].code)
                self.calendars[number] = calendar = Calendar.of(synapses, arranged, entry_words, self.state_bytes)
                self.state_bytes += rows * self.learning_parts * calendar.calendar_words * 4

    def _tiles(self, plan: StoredPlan, number: int) -> Array:
        population, length = plan.populations[number], self._tile_lengths[number]
        firsts = np.arange(0, 0 if population.code.is_idle else population.size, length)
        tiles = np.zeros(len(firsts), structs.TILE)
        tiles["population"], tiles["first"], tiles["end"] = number, firsts, np.minimum(firsts + length, population.size)
        return tiles

    def ownership(self, population: int) -> tuple[int, int]:
        """A population's first tile and its tiles' length. Tile k belongs to part k % parts."""
        return int(np.searchsorted(self.tiles["population"], population)), self._tile_lengths[population]

    def column(self, receiver: Receiver) -> int:
        """Of a static receiver within a slot; of a plastic one, in longs from the start of the ring."""
        population, number = receiver
        if number in (code := self._neuron_codes[population]).plastic_receivers:
            return (
                int(self._plastic_columns[population]) + code.plastic_receivers.index(number) * self.padded[population]
            )
        return int(self._columns[population]) + code.static_receivers.index(number) * self._strides[population]

    def ring_offset(self, receiver: Receiver, lags: Any) -> Any:
        """Where a receiver starts, so many steps after the present step's slot."""
        return lags % self.ring_slots * self.ring_width + self.column(receiver)

    def owners(self, population: int, neurons: Array) -> Array:
        return Ownership(*self.ownership(population), self.parts).of(neurons)

    def ring_places(self, population: int, neurons: Array) -> tuple[Array | int, Array]:
        """Each neuron's ring, and its place there, counted from its receiver's `column`."""
        if not self.tile_columns:
            return 0, neurons
        first_tile, length = self.ownership(population)
        rounds, owners = np.divmod(first_tile + neurons // length, self.parts)
        return owners, rounds * self.tile_columns + neurons % length


def with_local_ring(plan: StoredPlan, shape: Shape) -> Shape:
    """The same shape with its receivers in local memory, whether or not they fit."""
    length = Layout(plan, replace(shape, kernel=replace(shape.kernel, local_ring=1))).ring_length
    return replace(shape, kernel=replace(shape.kernel, local_ring=padded(length, 256)))


def with_padding(values: Array, length: int) -> Array:
    """Pads each row to `length`. Idle lanes copy the last neuron, so that whatever they look up is there."""
    out = np.empty((len(values), length), values.dtype)
    out[:, : values.shape[1]], out[:, values.shape[1] :] = values, values[:, -1:]
    return out
