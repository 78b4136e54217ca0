"""The populations' tables on a device, and the places of all arrays."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ....base.arrays import Array
from ....plan import PopulationPlan
from ....plan.levels import Level
from ...storage import StoredPlan
from .. import structs
from ..codegen.reads import plain_reads, scalar_offsets
from ..device.devices import Device
from ..shape import padded
from .layout import ALIGNMENT, Layout, with_padding

#: In the place of a table's number, it stands for the block of a population's scalars.
_SCALARS = -1
_MOST_SPARE_BYTES = 2**20  # of one table

#: The numbers of a population and of one of its tables.
_Key = tuple[int, int]


class _Slot(NamedTuple):
    """The room for one table, in bytes, and the number of its place."""

    offset: int
    capacity: int
    place: int


def _block(scalars: list[Array]) -> Array:
    """The scalars' bytes side by side, in one row or in one for each realization."""
    rows = max(map(len, scalars), default=1)
    if rows == 1:
        joined = b"".join(map(np.ndarray.tobytes, scalars))
        return np.ndarray((1, length := padded(len(joined), 8)), np.uint8, joined.ljust(length, b"\0"))
    block, offset = np.zeros((rows, padded(sum(scalar.itemsize for scalar in scalars), 8)), np.uint8), 0
    for scalar in scalars:
        block[:, offset : offset + scalar.itemsize] = scalar.view(np.uint8)
        offset += scalar.itemsize
    return block


def _stride(rows: Array) -> int:
    return rows[0].nbytes if len(rows) > 1 else 0


class _Contents:
    """Arrays that are to lie one after another in a buffer."""

    def __init__(self) -> None:
        self._parts: list[tuple[int, Array]] = []
        self._size = 0

    def add(self, array: Array, capacity: int = 0) -> int:
        """Returns its offset."""
        capacity = max(capacity, array.nbytes)
        offset = padded(self._size, ALIGNMENT if capacity >= ALIGNMENT else 8)
        self._parts.append((offset, array))
        self._size = offset + capacity
        return offset

    def whole(self) -> Array:
        whole = np.zeros(self._size, np.uint8)
        for offset, array in self._parts:
            whole[offset : offset + array.nbytes] = array.reshape(-1).view(np.uint8)
        return whole


class Tables:
    """Owns the buffers of tables and of places. A new value costs only the writing of the tables that hold it."""

    def __init__(self, device: Device, plan: StoredPlan, layout: Layout) -> None:
        self._device, self._layout = device, layout
        self._scalars = [scalar_offsets(population.code) for population in plan.populations]
        self._lay_out(plan, {})

    def _stored(self, number: int, new: PopulationPlan, old: PopulationPlan | None) -> Iterator[tuple[_Key, Array]]:
        """Yields a population's tables as the kernels read them, but for those that it has kept from the `old` one."""
        scalars, tables = self._scalars[number], new.tables
        changed = [k for k, table in enumerate(tables) if not old or table is not old.tables[k]]
        if not old or not scalars.keys().isdisjoint(changed):
            yield (number, _SCALARS), _block([tables[k] for k in scalars])
        for k in changed:
            if k in scalars:
                continue
            table = tables[k]
            if new.code.is_event_driven and any(x.op == "own" and x.value == k for x in plain_reads(new.code)):
                table = self._layout.records[number][Level.SYNAPSE].in_places(table)
            overrun = self._layout.padded[number] - new.size if table.shape[1] >= new.size else 0
            yield (number, k), with_padding(table, table.shape[1] + overrun) if overrun else table

    def _lay_out(self, plan: StoredPlan, capacities: Mapping[_Key, int]) -> None:
        """Fills new buffers, in which some tables get more room than they need."""
        layout, contents, places, slots = self._layout, _Contents(), list[tuple[int, int]](), dict[_Key, _Slot]()

        def place(key: _Key, table: Array | None) -> None:
            if table is not None:
                capacity = max(table.nbytes, capacities.get(key, 0))
                slots[key] = _Slot(contents.add(table, capacity), capacity, len(places))
            places.append((0, 0) if table is None else (slots[key].offset, _stride(table)))

        for number, population in enumerate(plan.populations):
            stored = dict(self._stored(number, population, None))
            place((number, _SCALARS), stored[number, _SCALARS])
            places += [array.place for array in layout.arrays[number]]
            if population.code.is_event_driven:
                places += [layout.records[number][level].place for level in population.code.levels]
            for k in range(len(population.tables)):
                place((number, k), stored.get((number, k)))
            places += [layout.arrays[link.population][plan.state_number(link)].place for link in population.links]
            places += [array.place for array in layout.sums[number]]
        first_total, trace_columns = len(places), []
        for total in plan.totals:
            state = layout.arrays[total.link.population][plan.state_number(total.link)]
            places += [state.place, (contents.add(total.neurons.astype(np.int32)), len(total.neurons))]
        for trace in plan.traces:
            columns = np.full(0 if trace.population in plan.plastic else layout.padded[trace.population], -1, np.int32)
            if len(columns):
                columns[trace.neurons] = np.arange(len(trace.neurons))
            trace_columns.append(contents.add(columns))
        arrays = contents.whole(), np.array(places, structs.PLACE)
        self.buffers = [self._device.upload(array, "the parameters") for array in arrays]
        self._populations, self._slots, self._places, self.first_total = plan.populations, slots, places, first_total
        #: For each trace, the offset of its table from neuron to column.
        self.trace_columns = trace_columns

    def update(self, plan: StoredPlan) -> bool:
        """Takes up a Plan with the same code. Returns whether the buffers had to be replaced."""
        changed: dict[_Key, Array] = {}
        for number, (new, old) in enumerate(zip(plan.populations, self._populations, strict=True)):
            if new is not old:
                changed.update(self._stored(number, new, old))
        if outgrown := {key: x.nbytes for key, x in changed.items() if x.nbytes > self._slots[key].capacity}:
            # A list of spikes or of thresholds that has grown once will do so again.
            spare = {key: size + min(size, _MOST_SPARE_BYTES) for key, size in outgrown.items()}
            self._lay_out(plan, {key: slot.capacity for key, slot in self._slots.items()} | spare)
            return True
        for key, table in changed.items():
            offset, _, number = self._slots[key]
            self._device.write_soon(self.buffers[0], table, offset)
            if (place := (offset, _stride(table))) != self._places[number]:
                self._places[number], where = place, number * structs.PLACE.itemsize
                self._device.write_soon(self.buffers[1], np.array([place], structs.PLACE), where)
        self._populations = plan.populations
        return False
