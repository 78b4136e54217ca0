"""A Plan's state, tables, synapses and receivers on a device."""

from typing import Any

import numpy as np

from ...algebra.expr import Array
from ...errors import CapacityError
from ...memory import require_memory, size_text
from ...plan import Plan, Receiver, Snapshot
from .devices import Device
from .layout import Layout, Tables
from .synapse_tables import synapse_tables
from .tuning import Shape


class Buffers:
    def __init__(self, device: Device, plan: Plan, shape: Shape, earlier: "Buffers | None") -> None:
        self._device, self._plan, self._shape = device, plan, shape
        self.layout = layout = Layout(plan, shape)
        self._rows = len(plan.realizations)
        self._ring_bytes = self._rows * layout.ring_size * plan.receiver_type.itemsize
        self._require_room(layout.state_bytes + self._ring_bytes)
        self._state = device.buffer(layout.state_bytes, "the state")
        self._rings = device.buffer(self._ring_bytes, "the input that is on its way")
        self._map = [device.upload(each, "the populations") for each in (layout.populations, layout.tiles)]
        self.totals = device.buffer(self._rows * len(plan.totals) * plan.real.itemsize, "the totals")
        self._wiring_key = (plan.fanouts, plan.receiver_type, shape)
        if earlier is not None and earlier._wiring_key == self._wiring_key:
            self._wiring: list[Any] = earlier._wiring
        else:
            self._wiring = [device.upload(each, "a table of synapses") for each in synapse_tables(plan, layout)]
        self.load_tables(plan)

    def _require_room(self, size: int) -> None:
        what = f"the state and delayed input of {self._rows:,} realizations"
        if not self._device.is_gpu:
            require_memory(size, what)
        elif size > (room := self._device.handle.global_mem_size):
            raise CapacityError(f"{what} needs {size_text(size)}, but {self._device.name} has {size_text(room)}")

    def load_tables(self, plan: Plan) -> None:
        tables = Tables(plan, self.layout)
        self._tables = [self._device.upload(each, "the parameters") for each in (tables.contents(), tables.places)]
        self.trace_columns, self.first_total = tables.trace_columns, tables.first_total

    @property
    def arguments(self) -> list[Any]:
        """The first of STEP_ARGUMENTS."""
        return [self._state, *self._tables, *self._map, self._rings, *self._wiring]

    def read(self, population: int, state: int, steps_done: Array | int) -> Array:
        about, array = self._plan.populations[population], self.layout.arrays[population][state]
        whole = self._device.read(self._state, array.shape, array.type, array.offset)
        half = steps_done // about.code.every % array.shape[1]
        return whole[np.arange(self._rows), half, array.margin : array.margin + about.size]

    def write(self, population: int, state: int, values: Array) -> None:
        array = self.layout.arrays[population][state]
        whole, end = np.empty(array.shape, array.type), array.margin + values.shape[1]
        whole[:, :, array.margin : end] = values[:, None]
        whole[:, :, : array.margin] = whole[:, :, end:] = values[:, None, -1:]
        self._device.write(self._state, whole, array.offset)

    def _part(self, receiver: Receiver, step: int) -> tuple[Any, ...]:
        slots = (step + np.arange(self._plan.longest_lag)) % self.layout.ring_slots
        first = self.layout.column(receiver)
        return slice(None), slots, slice(first, first + self._plan.populations[receiver.population].size)

    @property
    def _ring_shape(self) -> tuple[int, int, int]:
        return self._rows, self.layout.ring_slots, self.layout.ring_width

    def pending(self, step: int) -> dict[Receiver, Array]:
        rings = self._device.read(self._rings, self._ring_shape, self._plan.receiver_type)
        return {each: rings[self._part(each, step)].astype(np.int64) for each in self._plan.receivers}

    def restore(self, snapshot: Snapshot) -> None:
        self._device.clear(self._state, self.layout.state_bytes)
        for number, (population, given) in enumerate(zip(self._plan.populations, snapshot.state, strict=True)):
            for k, name in enumerate(population.state_names):
                if name in given:
                    self.write(number, k, np.broadcast_to(given[name], (len(given[name]), population.size)))
        if not snapshot.pending:
            self._device.clear(self._rings, self._ring_bytes)
            return
        rings = np.zeros(self._ring_shape, self._plan.receiver_type)
        for receiver, sums in snapshot.pending.items():
            rings[self._part(receiver, snapshot.step)] = sums
        self._device.write(self._rings, rings)
