"""A Plan's state, tables, synapses and receivers on a device."""

from functools import cached_property
from typing import Any

import numpy as np

from ....base.arrays import I64, U64, Array
from ....base.state_names import CLOCKS
from ....plan import Receiver, Snapshot
from ...sending import Arrivals
from ...storage import StoredPlan
from ..codegen.templates import fill
from ..device.devices import Device, GrowingBuffer
from ..shape import Shape
from ..structs import C_TYPES
from .device_arrangement import Arrange
from .layout import Layout
from .plastic_store import PlasticStore
from .synapse_index import SynapseIndexTables, synapse_index_bytes
from .synapse_tables import SynapseTables, table_sizes
from .tables import Tables


class Buffers:
    """Allocates them, and moves their contents. Synapses that have not changed are taken over from `earlier`."""

    def __init__(
        self,
        device: Device,
        plan: StoredPlan,
        shape: Shape,
        earlier: "Buffers | None",
        recording_bytes: int,
        arrange: Arrange,
    ) -> None:
        self._device, self._plan, self._shape = device, plan, shape
        self.layout = layout = Layout(plan, shape, arrange)
        self._rows = rows = len(plan.realizations)
        self._ring_bytes = rows * layout.rings * layout.ring_length * plan.receiver_type.itemsize
        self._counter_bytes = rows * 4 * layout.counters
        self._wiring_key = (plan.fanouts, plan.receiver_type, shape, layout.ring_slots)
        wiring = earlier._wiring if earlier is not None and earlier._wiring_key == self._wiring_key else None
        plastic_columns = layout.populations["plastic_column"].tolist()
        self._index_key: tuple[Any, ...] = (
            layout.arrangements,
            shape,
            layout.history_offset,
            layout.codes,
            plastic_columns,
        )
        index = earlier.plastic.index if earlier is not None and earlier._index_key == self._index_key else None
        keeps_copy = shape.can_be_abandoned or shape.window > 1
        #: In bytes.
        self.sizes = {
            "state": layout.state_bytes,
            "input on its way": self._ring_bytes,
            "copy of both to fall back on": (layout.state_bytes + self._ring_bytes) * keeps_copy,
            "parameters": sum(table.nbytes for population in plan.populations for table in population.tables),
            "spikes to deliver": rows * 3 * layout.list_capacity * 8,
        }
        needed = recording_bytes + sum(self.sizes.values()) + (0 if wiring else sum(table_sizes(plan, layout).values()))
        needed += 0 if index else synapse_index_bytes(plan, layout)
        device.require_capacity(needed, f"this network, in {rows:,} realization(s),")
        self.sizes |= table_sizes(plan, layout) | {"wiring of plastic synapses": synapse_index_bytes(plan, layout)}
        self._state = device.buffer(layout.state_bytes, "the state")
        self._rings = device.buffer(self._ring_bytes, "the input that is on its way")
        self._copies = [
            (device.buffer(original.size, "a copy"), original) for original in (self._state, self._rings) if keeps_copy
        ]
        tiles = np.concatenate([layout.tiles, layout.sum_tiles])
        self._map = [device.upload(array, "the populations") for array in (layout.populations, tiles)]
        totals = rows * len(plan.totals) * plan.real.itemsize * (layout.groups if shape.kernel.can_persist else 1)
        scratch = (totals, self._counter_bytes, self.sizes["spikes to deliver"])
        self._scratch = [device.buffer(size, "the spikes to deliver") for size in scratch]
        self._wiring: SynapseTables = wiring or SynapseTables(device, plan, layout)
        index = index or SynapseIndexTables(device, plan, layout, shape)
        self.plastic: PlasticStore = PlasticStore(device, plan, layout, self._state, index)
        self.storage, self.strides = self._wiring.storage, self._wiring.strides
        self.tables = Tables(device, plan, layout)
        self._arrivals = GrowingBuffer(device, "the spikes to send")

    def clear_counters(self) -> None:
        self._device.clear(self._scratch[1], self._counter_bytes)

    def keep_copy(self) -> None:
        import pyopencl as cl

        for copy, original in self._copies:
            cl.enqueue_copy(self._device.queue, copy, original)

    def go_back(self) -> None:
        import pyopencl as cl

        for copy, original in self._copies:
            cl.enqueue_copy(self._device.queue, original, copy)

    def load_tables(self, plan: StoredPlan) -> None:
        if self.tables.update(plan):
            vars(self).pop("arguments", None)

    def load_spikes_in_flight(self, plan: StoredPlan) -> None:
        self._index_key = ()  # The index no longer follows from the layout alone.
        self.plastic.index.load_spikes_in_flight(self._device, plan, self.layout)
        vars(self).pop("arguments", None)

    @cached_property
    def arguments(self) -> list[Any]:
        """The buffers with which STEP_PARAMETERS in kernels/step.cl begins. It is a new list once one is replaced."""
        return [
            self._state,
            *self.tables.buffers,
            *self._map,
            self._rings,
            *self._scratch,
            self.plastic.index.buffer,
            *self._wiring.arguments,
        ]

    def read(self, population: int, state: int, step: int, clocks: Array) -> Array:
        """Each realization has taken its clock's number of steps beyond `step`."""
        if population in self.layout.records:
            return self.plastic.read(population, state)
        about, array = self._plan.populations[population], self.layout.arrays[population][state]
        whole = self._device.read(self._state, array.shape, array.type, array.offset)
        if array.shape[1] == 1:
            return whole[:, 0, : about.size]
        half = (step + clocks.astype(I64)) // about.code.every % array.shape[1]
        return whole[np.arange(self._rows), half, array.margin : array.margin + about.size]

    def write(self, population: int, state: int, values: Array) -> None:
        if population in self.layout.records:
            self.plastic.write(population, {state: values})
            return
        array = self.layout.arrays[population][state]
        whole, end = np.empty(array.shape, array.type), array.margin + values.shape[1]
        whole[:, :, array.margin : end] = values[:, None]
        if whole.shape[2] > values.shape[1]:
            whole[:, :, : array.margin] = whole[:, :, end:] = values[:, None, -1:]
        self._device.write_soon(self._state, whole, array.offset)

    def _part(self, receiver: Receiver, step: int) -> tuple[Any, ...]:
        slots = (step + np.arange(self._plan.longest_lag)) % self.layout.ring_slots
        first, size = self.layout.column(receiver), self._plan.populations[receiver.population].size
        if not self.layout.tile_columns:
            return slice(None), slots, slice(first, first + size)
        rings, places = self.layout.ring_places(receiver.population, np.arange(size))
        return slice(None), rings * self.layout.ring_slots + slots[:, None], first + places

    @property
    def _ring_shape(self) -> tuple[int, int, int]:
        layout = self.layout
        return self._rows, layout.rings * layout.ring_length // layout.ring_width, layout.ring_width

    def pending(self, step: int) -> dict[Receiver, Array]:
        rings = self._device.read(self._rings, self._ring_shape, self._plan.receiver_type)
        plan = self._plan
        return {
            receiver: np.zeros((self._rows, plan.longest_lag, plan.populations[receiver.population].size), I64)
            if plan.is_plastic(receiver)
            else rings[self._part(receiver, step)].astype(I64)
            for receiver in plan.receivers
        }

    @cached_property
    def _sending_kernel(self) -> Any:
        source = f"#define RECEIVER {C_TYPES[self._plan.receiver_type]}\n{fill('sending')}"
        kernel = self._device.kernel(source, "add_pending")
        kernel.set_scalar_arg_dtypes([None, U64, None])
        return kernel

    def add_pending(self, arrivals: Arrivals, step: int) -> None:
        import pyopencl as cl

        receiver, layout = arrivals.receiver, self.layout
        if not len(arrivals.targets):
            return
        rings, columns = layout.ring_places(receiver.population, arrivals.targets.astype(I64))
        slots = rings * layout.ring_slots + (step + arrivals.steps.astype(I64)) % layout.ring_slots
        stride = layout.rings * layout.ring_length
        places = arrivals.rows.astype(I64) * stride + slots * layout.ring_width + layout.column(receiver) + columns
        listed = np.empty((len(places), 2), I64)
        listed[:, 0], listed[:, 1] = places, arrivals.amounts
        buffer, sizes = self._arrivals.of_size(listed.nbytes), (len(listed), self._rows // arrivals.copies)
        self._device.write_soon(buffer, listed.take(places.argsort(), axis=0))
        self._sending_kernel.set_args(self._rings, stride, buffer)
        cl.enqueue_nd_range_kernel(self._device.queue, self._sending_kernel, sizes, None)

    def _launch_seeking(self, name: str, length: int, *numbers: Any) -> None:
        import pyopencl as cl

        kernel = self._device.kernel(fill("seeking"), name, shared=True)
        kernel.set_args(self._state, *numbers)
        cl.enqueue_nd_range_kernel(self._device.queue, kernel, (length, self._rows), None)

    def seek(self, now: int, step: int) -> None:
        """Does what `Engine.seek` says, and all on the device."""
        layout = self.layout
        for population, arrays in zip(self._plan.populations, layout.arrays, strict=True):
            old, new = (each // population.code.every % 2 for each in (now, step))
            for array in (x for x in arrays if x.shape[1] == 2 and old != new):
                size = array.shape[2] * array.type.itemsize
                places = (2 * size, array.offset + old * size, array.offset + new * size)
                self._launch_seeking("copy_half", size, *map(np.uint64, places))
        for number, own in layout.records.items():
            names = self._plan.populations[number].state_names
            for records, field in ((x, k) for x in own for k in x.fields if names[int(k)] in CLOCKS and x.shape[1]):
                clock = records.stored(field, slice(0, self._rows))
                places = (clock.stride, clock.offset, clock.record_size)
                self._launch_seeking("shift_clocks", records.shape[1], *map(np.uint64, places), np.int64(step - now))
        if self._plan.plastic:  # The histories and the calendars end the buffer.
            self._device.clear(self._state, layout.state_bytes, start=layout.history_offset)
        self._device.clear(self._rings, self._ring_bytes)

    def restore(self, snapshot: Snapshot, pending_in: "Buffers | None" = None) -> None:
        """If `pending_in` is given, the input on its way is that in those buffers, which are of no use afterwards."""
        self._device.clear(self._state, self.layout.state_bytes)
        for number, (population, given) in enumerate(zip(self._plan.populations, snapshot.state, strict=True)):
            fields = {k: given[name] for k, name in enumerate(population.state_names) if name in given}
            if population.synapses:
                self.plastic.write(number, fields)
                continue
            for k, values in fields.items():
                self.write(number, k, np.broadcast_to(values, (len(values), population.size)))
        if snapshot.spike_history:
            self.plastic.write_recent(snapshot.spike_history, snapshot.step)
        if pending_in and (pending_in._shape, pending_in._ring_shape) == (self._shape, self._ring_shape):
            self._rings = pending_in._rings
            self._copies[1:] = pending_in._copies[1:]
            vars(self).pop("arguments", None)
            return
        pending = pending_in.pending(snapshot.step) if pending_in else snapshot.pending
        if not pending:
            self._device.clear(self._rings, self._ring_bytes)
            return
        rings = np.zeros(self._ring_shape, self._plan.receiver_type)
        for receiver, sums in pending.items():
            if not self._plan.is_plastic(receiver):
                rings[self._part(receiver, snapshot.step)] = sums
        self._device.write(self._rings, rings)
