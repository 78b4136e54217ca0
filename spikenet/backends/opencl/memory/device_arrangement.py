"""Sorts plastic synapses on the device, and moves their state to and from that order, with plastic_sorting.cl."""

from collections.abc import Callable
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ....algebra.sorting import inverse
from ....base.arrays import I32, U32, Array
from ....base.errors import CapacityError
from ....plan import SynapseIndex
from ....plan.levels import Level
from ..codegen.templates import fill, program
from ..device.devices import Device
from ..shape import padded
from .arrangement import Arrangement, DeviceTable, HostArrangement, Ownership, Table
from .records import StoredField

_WHAT = "sorting plastic synapses"
_BLOCK = 256  # numbers that one work-item adds up


class DeviceArrangement(Arrangement):
    """The host fetches the order only if it needs it."""

    def __init__(self, synapses: SynapseIndex, ownership: Ownership, device: Device) -> None:
        super().__init__(synapses, ownership)
        if self.bitmap_words >= 2**31:
            raise CapacityError(f"{len(synapses.targets):,} plastic synapses need tables of over 2**32 words")
        self.device, self._axons = device, synapses.axons
        self._source, count = program({}, fill("plastic_sorting")), len(synapses.targets)
        self._bitmap = self._zeros(2 * self.bitmap_words)
        self._run("mark_rows", count, *self._wiring)
        self.row_count = self._add_up(self._bitmap, 1, self.bitmap_words)
        self._rows, self._row_axons = self._zeros(2 * self.row_count + 2), self._zeros(self.row_count)
        self._places = device.buffer(4 * count, _WHAT)
        self._run("count_rows", count, *self._wiring, self._rows, self._row_axons, self._places)
        self._add_up(self._rows, 0, self.row_count + 1)
        self._run("place_synapses", count, *self._wiring, self._rows, self._places)

    def _zeros(self, words: int) -> Any:
        self.device.clear(buffer := self.device.buffer(4 * words, _WHAT), 4 * words)
        return buffer

    def _upload(self, array: Array) -> Any:
        return self.device.upload(array.astype(I32, copy=False), _WHAT)

    def _run(self, name: str, count: int, *arguments: Any, realizations: int = 1) -> None:
        """A plain integer stands for a uint."""
        import pyopencl as cl

        kernel = self.device.kernel(self._source, name, shared=True)
        kernel.set_args(*(np.uint32(x) if isinstance(x, int) else x for x in (count, *arguments)))
        group = self.device.group_size(kernel, 128)
        cl.enqueue_nd_range_kernel(self.device.queue, kernel, (padded(count, group), realizations), (group, 1))

    @cached_property
    def _wiring(self) -> tuple[Any, ...]:
        """The kernels' WIRING."""
        bits = [self._axon_bits // 32, self._axon_bits % 32, self._sources]
        axon_bits = np.stack(bits, axis=1, dtype=I32, casting="unsafe")
        part_words = self.ownership.of(np.arange(self._target_count)) * self.words
        lists = map(self._upload, (self._axons, self._targets, axon_bits, part_words))
        return *lists, self._bitmap

    def release_lists(self) -> None:
        """Frees what only the making of tables needs."""
        vars(self).pop("_wiring", None)

    def _add_up(self, pairs: Any, half: int, length: int) -> int:
        """Replaces one half of each pair by the sum of those before it, and returns the total."""
        blocks = -(-length // _BLOCK)
        self._run("add_up", blocks, pairs, half, length, _BLOCK, buffer := self._zeros(blocks), 0)
        sums = self.device.read(buffer, blocks, I32)
        self._run("add_up", blocks, pairs, half, length, _BLOCK, self._upload(np.cumsum(sums) - sums), 1)
        return int(sums.sum())

    @cached_property
    def _order(self) -> Array:
        return inverse(self.device.read(self._places, len(self._targets), I32))

    def elements(self, level: Level) -> Array | slice:
        if level == Level.AXON:
            return self.device.read(self._row_axons, self.row_count, I32)
        return self._order if level == Level.SYNAPSE else slice(self._target_count)

    def locate(self, synapses: Array) -> tuple[Array, Array]:
        places = self.device.read(self._places, len(self._targets), I32)[synapses]
        starts = self.device.read(self._rows, (self.row_count + 1, 2), I32)[:, 0]
        return places, np.searchsorted(starts, places, "right") - 1

    def _copied(self, source: Any, words: int) -> DeviceTable:
        import pyopencl as cl

        def copy(index: Any, first: int) -> None:
            cl.enqueue_copy(self.device.queue, index, source, byte_count=4 * words, dst_offset=4 * first)

        return DeviceTable(words, copy)

    def rows(self) -> tuple[Table, Table]:
        return self._copied(self._bitmap, 2 * self.bitmap_words), self._copied(self._rows, 2 * self.row_count + 2)

    def targets(self) -> Table:
        count = len(self._targets)
        return DeviceTable(count, lambda *to: self._run("fill_targets", count, self._wiring[1], self._places, *to))

    def columns(self, owners: Array, count: int) -> tuple[Array, Table]:
        uploaded = self._wiring[1] if owners is self._targets else self._upload(owners)
        self._run("count_columns", len(owners), uploaded, counts := self._zeros(count))
        lengths = self.device.read(counts, count, I32)
        arguments = (*self._wiring, self._places, uploaded, self._upload(np.cumsum(lengths) - lengths))
        return lengths, DeviceTable(
            2 * len(owners), lambda *to: self._run("fill_columns", len(owners), *arguments, *to)
        )

    def move(self, level: Level, state: Any, field: StoredField, values: Array, reads: bool) -> None:
        """Copies a variable of synapses or axons to or from `values`, which are indexed [realization, element].

        Where they are to be written, either axis may have length 1.
        """
        device, words = self.device, field.type.itemsize // U32.itemsize
        buffer = device.buffer(values.nbytes, "the state") if reads else device.upload(values, "the state")
        order = (self._row_axons, 1) if level == Level.AXON else (self._places, 0)
        self._run(
            "move_variable",
            self.row_count if level == Level.AXON else len(self._targets),
            *order,
            state,
            *(np.uint64(field.offset // 4), np.uint64(field.stride // 4), field.record_size // 4, words),
            buffer,
            *(np.uint64(values.shape[1] * words * (len(values) > 1)), words * (values.shape[1] > 1), int(reads)),
            realizations=field.realizations,
        )
        if reads:
            device.read_into(values, buffer)


#: Gives the arrangement of a projection's synapses among these owners.
Arrange = Callable[[SynapseIndex, Ownership], Arrangement]

_arranged: WeakKeyDictionary[SynapseIndex, tuple[Device, Arrangement]] = WeakKeyDictionary()


def arrangement(
    device: Device, repays_sorting: Callable[[int], bool], synapses: SynapseIndex, ownership: Ownership
) -> Arrangement:
    """It is kept while the index lives. The device sorts it if that repays for so many synapses."""
    if not (kept := _arranged.get(synapses)) or (kept[0], kept[1].ownership) != (device, ownership):
        is_large = len(synapses.targets) and repays_sorting(len(synapses.targets))
        made = DeviceArrangement(synapses, ownership, device) if is_large else HostArrangement(synapses, ownership)
        kept = _arranged[synapses] = device, made
    return kept[1]
