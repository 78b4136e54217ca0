"""Where everything lies in the device's few flat buffers."""

from collections.abc import Iterator

import numpy as np

from ...algebra.expr import Array
from ...errors import CapacityError
from ...plan import Plan, Receiver
from . import structs
from .tuning import Shape, padded

_ALIGNMENT = 128
_CPU_TILE = 4096  # neurons


class Layout:
    def __init__(self, plan: Plan, shape: Shape) -> None:
        self.kinds = tuple(dict.fromkeys(each.code for each in plan.populations))
        self.padded = [padded(each.size, shape.padding) for each in plan.populations]
        #: For each population, the byte offset of each state array, indexed [realization, padded neuron].
        self.state_offsets: list[list[int]] = []
        self.state_bytes = 0
        for population, length in zip(plan.populations, self.padded, strict=True):
            self.state_offsets.append([])
            for type in population.code.state:
                self.state_offsets[-1].append(self.state_bytes)
                # The gap keeps equally long arrays from falling on the same cache sets.
                self.state_bytes += padded(len(plan.realizations) * length * type.itemsize, _ALIGNMENT) + 3 * _ALIGNMENT
        widths = [each.code.receivers * length for each, length in zip(plan.populations, self.padded, strict=True)]
        self._columns = np.cumsum([0, *widths])
        self.ring_slots, self.ring_width = shape.ring_slots(plan), max(sum(widths), 16)
        self.ring_size = self.ring_slots * self.ring_width
        if self.ring_size >= 2**31:
            raise CapacityError(f"{self.ring_width:,} receivers times {self.ring_slots:,} steps of delay exceed 2**31")
        self.tiles = np.array(list(self._tiles(plan, shape)), structs.TILE)
        self.populations = np.zeros(len(plan.populations), structs.POPULATION)
        arrays = [len(each.code.state) + len(each.code.tables) for each in plan.populations]
        kind_of = {code: k for k, code in enumerate(self.kinds)}
        for name, values in {
            "kind": [kind_of[each.code] for each in plan.populations],
            "size": np.diff(plan.first_ids),
            "padded": self.padded,
            "first_id": plan.first_ids[:-1],
            "column": self._columns[:-1],
            "first_place": np.cumsum([0, *arrays[:-1]]),
            "first_probe": np.cumsum([0, *(len(each.code.samples) for each in plan.populations[:-1])]),
        }.items():
            self.populations[name] = values

    @staticmethod
    def _tiles(plan: Plan, shape: Shape) -> Iterator[tuple[int, int, int]]:
        for number, population in enumerate(plan.populations):
            length = shape.padding if shape.group else population.size if shape.is_resident else _CPU_TILE
            for first in range(0, population.size, length):
                yield number, first, min(first + length, population.size)

    def column(self, receiver: Receiver) -> int:
        return int(self._columns[receiver.population]) + receiver.number * self.padded[receiver.population]


def with_padding(values: Array, length: int) -> Array:
    """Idle lanes copy the last neuron, so that whatever they look up is there."""
    out = np.empty((len(values), length), values.dtype)
    out[:, : values.shape[1]], out[:, values.shape[1] :] = values, values[:, -1:]
    return out


class Tables:
    """The contents of the table buffer, and the places of all arrays."""

    def __init__(self, plan: Plan, layout: Layout) -> None:
        self._parts: list[tuple[int, Array]] = []
        self.size = 0
        places = []
        for population, length, offsets in zip(plan.populations, layout.padded, layout.state_offsets, strict=True):
            places += [(at, length * type.itemsize) for at, type in zip(offsets, population.code.state, strict=True)]
            for table in population.tables:
                overrun = length - population.size if table.shape[1] >= population.size else 0
                rows = with_padding(table, table.shape[1] + overrun) if overrun else table
                places.append((self._add(rows), rows[0].nbytes if len(rows) > 1 else 0))
        self.places = np.array(places, structs.PLACE)
        #: For each trace, the offset of its table from neuron to column.
        self.trace_columns = []
        for trace in plan.traces:
            columns = np.full(layout.padded[trace.population], -1, np.int32)
            columns[trace.neurons] = np.arange(len(trace.neurons))
            self.trace_columns.append(self._add(columns))

    def _add(self, array: Array) -> int:
        offset = padded(self.size, _ALIGNMENT if array.nbytes >= _ALIGNMENT else 8)
        self._parts.append((offset, array))
        self.size = offset + array.nbytes
        return offset

    def contents(self) -> Array:
        whole = np.zeros(self.size, np.uint8)
        for offset, array in self._parts:
            whole[offset : offset + array.nbytes] = array.reshape(-1).view(np.uint8)
        return whole
