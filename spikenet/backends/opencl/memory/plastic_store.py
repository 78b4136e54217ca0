"""Moves the state of plastic synapses, and the spikes that wait for them, between the host and the state buffer."""

from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np

from ....base.arrays import U32, Array
from ....plan import Normalization
from ....plan.levels import Level
from ...storage import StoredPlan
from ..codegen.templates import fill, program
from ..device.devices import Device
from ..shape import WARP, padded
from ..structs import C_TYPES
from .device_arrangement import DeviceArrangement
from .layout import Layout
from .records import Records
from .synapse_index import SynapseIndexTables


class PlasticStore:
    """Reads, writes and normalizes the records of all plastic projections."""

    def __init__(self, device: Device, plan: StoredPlan, layout: Layout, state: Any, index: SynapseIndexTables) -> None:
        self._device, self._plan, self._layout, self._state, self.index = device, plan, layout, state, index
        self._rows = len(plan.realizations)

    def _records(self, population: int, state: int) -> Records:
        return next(records for records in self._layout.records[population] if str(state) in records.fields)

    def _fetched(self, records: Records) -> Array:
        return self._device.read(self._state, records.shape, records.type, records.offset)

    def _moves_itself(self, records: Records) -> list[tuple[slice, DeviceArrangement]]:
        """All groups of realizations, if the device knows the order of each."""
        groups = [(rows, each) for rows, each in records.groups() if isinstance(each, DeviceArrangement)]
        return groups if records.level != Level.TARGET and len(groups) == len(records.arrangements) else []

    def read(self, population: int, state: int) -> Array:
        records, name = self._records(population, state), str(state)
        values = np.zeros((self._rows, self._plan.populations[population].length(state)), records.type[name])
        if groups := self._moves_itself(records):
            for (rows, sorter), index in zip(groups, self._plan.plastic[population].variants, strict=True):
                own = values[rows, : index.length(records.level)]
                sorter.move(records.level, self._state, records.stored(name, rows), own, reads=True)
            return values
        fetched = self._fetched(records)[name]
        for rows, arranged in records.groups():
            values[rows, arranged.elements(records.level)] = fetched[rows, : arranged.length(records.level)]
        return values

    def write(self, population: int, values: Mapping[int, Array]) -> None:
        """Writes variables, given by their numbers in the state. What is left out stays."""
        for records in self._layout.records[population]:
            own = {str(k): given for k, given in values.items() if str(k) in records.fields}
            if groups := self._moves_itself(records):
                for (rows, sorter), (name, given) in product(groups, own.items()):
                    some = np.asarray(given[rows] if len(given) > 1 else given, records.type[name])
                    sorter.move(records.level, self._state, records.stored(name, rows), some, reads=False)
            elif own:
                is_partial = len(own) < len(records.fields)
                whole = self._fetched(records) if is_partial else np.zeros(records.shape, records.type)
                for name, given in own.items():
                    whole[name] = records.in_places(given) if given.shape[1] > 1 else given
                self._device.write(self._state, whole, records.offset)

    def recent(self, step: int) -> dict[int, Array]:
        histories = self._layout.histories
        words = self._device.read(self._state, (self._rows, histories.words), U32, self._layout.history_offset)
        return histories.recent(words, step)

    def write_recent(self, recent: dict[int, Array], step: int) -> None:
        """The calendars, which end the state buffer, are emptied. They then fill themselves from these spikes."""
        layout, packed = self._layout, self._layout.histories.packed(recent, step)
        self._device.write(self._state, packed, layout.history_offset)
        self._device.clear(self._state, layout.state_bytes, start=layout.history_offset + packed.nbytes)

    def normalize(self, population: int, how: Normalization) -> None:
        import pyopencl as cl

        device, records, targets = self._device, self._records(population, how.weight), how.totals.shape[1]
        source = program({"real": C_TYPES[self._plan.real]}, fill("normalize"))
        kernel = device.kernel(source, "normalize_weights", shared=True)
        weight, compensation = (records.fields.get(str(k), -1) for k in (how.weight, how.compensation))
        plastic = np.broadcast_to(self.index.plastics[:, list(self._plan.plastic).index(population)], self._rows)
        tables = device.upload(np.stack([plastic["column_starts"], plastic["columns"]], axis=1), "the columns")
        numbers = device.upload(np.hstack([how.low, how.high, how.scale, how.totals]), "the totals")
        kernel.set_args(
            self._state,
            *map(np.uint64, records.place),
            *map(np.int32, (records.type.itemsize, weight, compensation)),
            self.index.buffer,
            tables,
            np.uint32(targets),
            numbers,
        )
        group = device.group_size(kernel, WARP)
        cl.enqueue_nd_range_kernel(device.queue, kernel, (padded(targets, group), self._rows), (group, 1))
