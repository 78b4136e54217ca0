"""Queues the launches that take every realization from its own clock to the end of a chunk."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ....base.arrays import Array
from ...storage import StoredPlan
from .. import structs
from ..codegen.source import kernels_ahead, step_source
from ..device.devices import Device
from ..device.limits import takes_register_cap
from ..memory.buffers import Buffers
from ..shape import WARP, KernelShape, Shape
from .clocks import Clocks

MAX_SPINS = 2**21  # looks at a barrier before a group gives up: about a second
_CPU_SPINS = 2**22  # looks before a core leaves the rest to the others: a millisecond or two
_MUCH_SPILLED = 256  # bytes of a work-item


def _least_spilling(device: Device, shape: KernelShape, source_of: Callable[[KernelShape], str]) -> KernelShape:
    """Adds a cap on registers to the shape, if that makes it spill less.

    When a large group spills much, NVIDIA's compiler may give up half of its registers too, so that two groups fit
    on a unit. That takes up to three times as long. Under an explicit cap it uses them all."""
    import pyopencl as cl

    def spilled(shape: KernelShape) -> int:
        kernel = device.kernel(source_of(shape), "advance", shape.build_options)
        return int(kernel.get_work_group_info(cl.kernel_work_group_info.PRIVATE_MEM_SIZE, device.handle))

    if shape.group < 512 or shape.registers or not takes_register_cap(device.handle) or spilled(shape) < _MUCH_SPILLED:
        return shape
    return min(shape, replace(shape, registers=device.handle.registers_per_block_nv // shape.group), key=spilled)


class Launcher:
    """Owns the step kernels and their control buffer."""

    def __init__(self, device: Device, plan: StoredPlan, shape: Shape, buffers: Buffers) -> None:
        self._device, self._buffers, self.shape, layout = device, buffers, shape, buffers.layout
        short_ids, counts = plan.neurons <= 2**16, (len(plan.plastic), len(plan.spike_history))

        def source_of(kernel: KernelShape) -> str:
            return step_source(layout.codes, kernel, plan.real, plan.receiver_type, buffers.storage, short_ids, *counts)

        built = _least_spilling(device, shape.kernel, source_of)
        self.source = source_of(built)
        #: The kernels that are launched ahead of each step, with their groups for each realization.
        self._ahead = {
            name: 1 if name == "add_up_totals" else shape.groups for name in kernels_ahead(layout.codes, built)
        }
        names = [*self._ahead, "advance"]
        self.kernels = [device.kernel(self.source, name, built.build_options) for name in names]
        self._bound: tuple[Any, Any, Any] = (None, None, None)
        rows = len(plan.realizations)
        parts: list[Any] = [
            ("launch", structs.LAUNCH),
            ("progress", structs.PROGRESS, (rows,)),
            ("probes", structs.PROBE, (len(plan.traces),)),
        ]
        self._control = np.zeros(1, parts)
        self._control_buffer = device.buffer(self._control.nbytes, "the realizations' clocks")
        self.launch, progress, self.probes = (self._control[name][0] for name, *_ in parts)
        self.clocks, self._fields = Clocks(progress, plan.realizations), dict[str, Any]()
        self.set(realizations=rows, log_ids=plan.log_ids, tiles=len(layout.tiles), groups=layout.groups)
        self.set(ring_width=layout.ring_width, ring_size=layout.ring_size, list_capacity=layout.list_capacity)
        self.set(ring_length=layout.ring_length)
        self.set(counters=layout.counters, sum_tiles=len(layout.sum_tiles), sum_rows=layout.sum_rows)
        self.set(totals=len(plan.totals), first_total=buffers.tables.first_total, **buffers.strides)
        #: For each period, how many groups it takes to reach the last tile that runs so often.
        self._groups_by_period: dict[int, int] = {}
        for number, population in enumerate(plan.populations):
            if not population.code.is_idle:
                every = 1 if population.code.samples else population.code.every
                tiles = np.searchsorted(layout.tiles["population"], number, "right")
                self._groups_by_period[every] = int(-(-tiles * WARP // max(shape.kernel.group, 1)))

    def set(self, **fields: Any) -> None:
        for name, value in fields.items():
            if self._fields.get(name) != value:
                self.launch[name] = self._fields[name] = value

    def bind(self, log: Any, samples: Any) -> None:
        arguments, bound = self._buffers.arguments, self._bound
        if arguments is not bound[0] or log is not bound[1] or samples is not bound[2]:
            for kernel in self.kernels:
                kernel.set_args(*arguments, log, samples, self._control_buffer)
            self._bound = arguments, log, samples

    def enqueue(self, window: int, is_persistent: bool, quantum_bits: int) -> None:
        import pyopencl as cl

        clocks, queue, kernel = self.clocks, self._device.queue, self.shape.kernel
        spins = MAX_SPINS if kernel.group else _CPU_SPINS
        self.set(window=window, is_persistent=is_persistent, max_spins=spins, quantum_bits=quantum_bits)
        self._device.write_soon(self._control_buffer, self._control)
        group, rows, (*before, advance) = max(kernel.group, 1), len(clocks.clock), self.kernels
        if kernel.is_resident:
            cl.enqueue_nd_range_kernel(queue, advance, (rows * group,), (group,))
        elif is_persistent:
            self._buffers.clear_counters()
            items, turn = self._buffers.layout.groups * group, self.shape.turn or rows
            for first in range(0, rows, turn):
                size = min(turn, rows - first) * items
                cl.enqueue_nd_range_kernel(queue, advance, (size, 1), (group, 1), (first * items, 1))
        else:
            self._buffers.clear_counters()
            # One launch more delivers the last window's spikes.
            windows = -(-int((clocks.until - clocks.clock).max()) // window) + kernel.owns_targets
            for number, groups in enumerate(self._group_counts(windows), 1):
                for ahead, parts in zip(before, self._ahead.values(), strict=True):
                    cl.enqueue_nd_range_kernel(queue, ahead, (rows * parts * group, 1), (group, 1), (0, number))
                cl.enqueue_nd_range_kernel(queue, advance, (rows * groups * group, 1), (group, 1), (0, number))
        queue.flush()

    def _group_counts(self, launches: int) -> list[int]:
        clocks = self.clocks.clock
        if self.shape.kernel.spreads_tiles or len(self._groups_by_period) < 2 or (clocks != clocks[0]).any():
            return [self._buffers.layout.groups] * launches
        ends = int(self.launch["first_step"]) + int(clocks[0]) + 1 + np.arange(launches)
        return np.max(
            [(ends % every == 0) * groups for every, groups in self._groups_by_period.items()], axis=0
        ).tolist()

    def report(self) -> Array:
        """Waits for the launches, and returns each realization's Progress."""
        self._device.read_into(self.clocks.report, self._control_buffer, structs.LAUNCH.itemsize)
        self.clocks.sum_up_report()
        return self.clocks.report
