"""Picks the schedule and the kernel's shape, from rough costs that were measured on the tested devices."""

from dataclasses import replace
from math import gcd
from typing import Any, NamedTuple

from ....base.errors import DeviceError
from ...storage import StoredPlan
from .. import structs
from ..codegen.reads import counts_spikes, operations, plain_reads, scalar_longs
from ..device.limits import takes_register_cap
from ..shape import LONGEST_WINDOW, PLASTIC_COST, WARP, KernelShape, Shape, padded

_REGISTERS_FOR_NEURONS = 36  # of the 64 that a work-item has when 1024 run together
_LIGHT_STEP = 120  # operations
_LONG_SHARE = 6  # synapses of one spike for each group, from which on owning the targets pays
_ASSUMED_ACTIVITY = 0.002  # spikes of a neuron in a step
_BACKUP_BYTES = 2**28
_WINDOW_EVENTS = 2**25  # for one compute unit of a GPU, if every neuron spikes on every step


class Work(NamedTuple):
    """A rough count of what one realization does in one step."""

    operations: float
    events: float

    @classmethod
    def of(cls, plan: StoredPlan) -> "Work":
        neurons = [population for population in plan.populations if not population.synapses]
        total = sum(
            population.size * operations(population.code) / population.code.every + population.terms * 12
            for population in neurons
        )
        return cls(total, (plan.static_synapses + plan.plastic_synapses * PLASTIC_COST) * _ASSUMED_ACTIVITY)


def _is_light(plan: StoredPlan) -> bool:
    return all(operations(population.code) < _LIGHT_STEP for population in plan.populations)


def _window(plan: StoredPlan) -> int:
    """The steps in a window. It needs a copy of the state to fall back on, which large networks do not repay."""
    is_small = len(plan.realizations) * plan.elements * (plan.longest_lag + 8) * 4 < _BACKUP_BYTES
    return min(plan.shortest_lag or LONGEST_WINDOW, LONGEST_WINDOW) if is_small else 1


def repays_copy(steps: int, size: int, is_gpu: bool) -> bool:
    """Whether windows save more in launches than the copy of `size` bytes that they need takes."""
    return steps * 10e-6 > size / (1e12 if is_gpu else 8e9)


def choose_shape(plan: StoredPlan, device: Any, schedule: str) -> Shape:
    import pyopencl as cl

    if schedule == "persistent" and not is_tested_for_persistence(device):
        raise DeviceError(
            f"the persistent schedule lies outside the OpenCL standard, and is not tested on {device.name}"
        )
    return cpu_shape(plan, device, schedule) if device.type == cl.device_type.CPU else gpu_shape(plan, device, schedule)


def cpu_seconds(plan: StoredPlan, cores: int, window: int) -> float:
    work = Work.of(plan)
    return (work.operations / 40e9 + work.events * 1e-9) / cores + (15e-6 / window if cores > 1 else 0)


def cpu_shape(plan: StoredPlan, device: Any, schedule: str) -> Shape:
    native = min(max(device.native_vector_width_float, 4), 16)
    # Two vectors at once give a long step enough independent work to keep the arithmetic units busy.
    width = native if _is_light(plan) or plan.elements < 32 else min(2 * native, 16)
    groups, window = max(device.max_compute_units // len(plan.realizations), 1), _window(plan)
    if schedule == "resident" or (schedule == "auto" and cpu_seconds(plan, groups, window) >= cpu_seconds(plan, 1, 1)):
        return Shape(KernelShape(True, width))
    return Shape(KernelShape(False, width, owns_targets=True), groups, window)


def is_tested_for_persistence(device: Any) -> bool:
    return "cl_nv_device_attribute_query" in device.extensions and device.compute_capability_major_nv >= 7


def _most_per_item(plan: StoredPlan) -> int:
    words = max(
        sum(max(type.itemsize, 4) for type in code.state) + sum(4 for expr in plain_reads(code) if expr.op == "own")
        for code in {population.code for population in plan.populations if not population.synapses}
    )
    return min(max(_REGISTERS_FOR_NEURONS * 4 // max(words, 1), 1), 8)


def _tiles(plan: StoredPlan, per_item: int) -> int:
    length = per_item * WARP
    return max(
        sum(
            padded(population.size, length) // length for population in plan.populations if not population.code.is_idle
        ),
        1,
    )


def _list_bytes(plan: StoredPlan) -> int:
    """The bytes of the spike list, for each neuron that a group holds."""
    counts = any(counts_spikes(population.code) for population in plan.populations)
    return (2 if plan.neurons <= 2**16 else 4) + (4 if counts else 0)


def _row_length(plan: StoredPlan) -> float:
    """The number of synapses in a typical segment."""
    merged: dict[int, int] = {}
    for fanout in plan.first_fanouts:
        merged[fanout.source] = max(merged.get(fanout.source, 0), 0 if fanout.is_uniform else fanout.rows)
    return plan.static_synapses / max(
        sum(fanout.rows for fanout in plan.first_fanouts if fanout.is_uniform) + sum(merged.values()), 1
    )


def _lanes(synapses: float, least: int, group: int) -> int:
    """Enough work-items to take so many synapses in one pass, at four for each."""
    return gcd(1 << (max(int(synapses * 5 / 16) + 1, least) - 1).bit_length(), group)


class _Gpu:
    """The shapes that a Plan can take on a GPU, and their costs."""

    def __init__(self, plan: StoredPlan, device: Any) -> None:
        self.plan, self.device, self.rows, self.units = plan, device, len(plan.realizations), device.max_compute_units
        self.largest = min(device.max_work_group_size, 1024) // WARP * WARP
        if not self.largest:
            raise DeviceError(f"{device.name.strip()} has no groups of {WARP} work-items")
        self.local_bytes = device.local_mem_size - 128 - (256 * plan.real.itemsize if plan.totals else 0)
        #: Sums over long rows take all the warps that they can get.
        self.sums = sum(each.size * len(each.code.lane_sums) for each in plan.populations)
        self.local_bytes -= self.largest * plan.real.itemsize * (self.sums and not is_tested_for_persistence(device))
        longs = max((scalar_longs(plan.populations[k].code) for k in plan.plastic), default=0)
        header = 64 + len(plan.plastic) * (
            structs.PLASTIC.itemsize + 8 * (3 + longs) + 3 * structs.SPIKE_HISTORY.itemsize
        )
        self.has_local_header = bool(plan.plastic) and header < self.local_bytes // 4
        self.local_bytes -= header * self.has_local_header
        self.most = max(min(_most_per_item(plan), self.local_bytes // (self.largest * _list_bytes(plan))), 1)
        self.is_nvidia = takes_register_cap(device)

    def fitting(self, groups: int) -> list[int]:
        """The numbers of neurons for each work-item with which so many groups hold all neurons."""
        return [k for k in range(1, self.most + 1) if _tiles(self.plan, k) * WARP <= self.largest * groups]

    def resident(self) -> Shape:
        plan, fitting = self.plan, self.fitting(1)
        if not fitting:
            lanes = _lanes(_row_length(plan), WARP, self.largest)
            return Shape(KernelShape(True, min(self.most, 4), self.largest, lanes, one_round=False))
        # In an ensemble, smaller groups share a unit, so that one computes while another waits for its synapses.
        is_ensemble = self.rows > self.units
        per_item = min(fitting, key=lambda k: _tiles(plan, k) * (k + 2)) if is_ensemble else fitting[0]
        wanted = max(
            _tiles(plan, per_item) * WARP, self.sums * WARP // (32 if is_ensemble else 1), WARP if is_ensemble else 256
        )
        group = min(1 << (wanted - 1).bit_length(), self.largest)
        registers = 64 if is_ensemble and _is_light(plan) and self.is_nvidia else 0
        kernel = KernelShape(True, per_item, group, _lanes(_row_length(plan), WARP, group), registers=registers)
        columns = sum(
            population.code.receivers * padded(population.size, kernel.padding) for population in plan.populations
        )
        length = padded(max(plan.longest_lag * columns, 1), 256)
        fits = length * plan.receiver_type.itemsize + group * per_item * _list_bytes(plan) <= self.local_bytes
        return Shape(replace(kernel, local_ring=length) if fits else kernel)

    def one_wave(self) -> Shape | None:
        """A shape with no more groups than run at once, if those can hold all neurons."""
        plan, groups = self.plan, self.units // self.rows
        if not groups or not (fitting := self.fitting(groups)):
            return None
        tiles, row = _tiles(plan, fitting[0]), _row_length(plan)
        groups = min(groups, max(tiles, self.sums // 8))
        group = (
            self.largest
            if plan.static_synapses or plan.plastic or self.sums
            else min(1 << (-(-tiles // groups) * WARP - 1).bit_length(), self.largest)
        )
        # Plastic synapses already make each step a chain of waits, so the static ones had better wait once a window.
        least = _LONG_SHARE / _window(plan) if plan.plastic else _LONG_SHARE
        owns_targets = groups > 1 and row / groups >= least
        lanes = _lanes(row / groups, 1, group) if owns_targets else _lanes(row, WARP, group)
        can_persist = is_tested_for_persistence(self.device)
        kernel = KernelShape(
            False, fitting[0], group, lanes, owns_targets=owns_targets, can_persist=can_persist, has_ptx=can_persist
        )
        return Shape(kernel, groups, self._window(kernel), can_persist)

    def many_waves(self) -> Shape:
        plan, group = self.plan, min(self.largest, 256 if self.plan.static_synapses or self.plan.plastic else 128)
        per_item = max(k for k in (1, 2, 4) if k <= self.most)
        # Left alone, the compiler spends registers on a long step until too few work-items fit to hide any wait.
        is_one_long_step = (
            not _is_light(plan) and sum(not population.code.is_idle for population in plan.populations) == 1
        )
        kernel = KernelShape(
            False,
            per_item,
            group,
            _lanes(_row_length(plan), WARP, group),
            registers=96 * (is_one_long_step and self.is_nvidia),
        )
        wanted = -(-(2048 // group if self.sums else 4) * self.units // self.rows)
        return Shape(kernel, min(wanted, max(_tiles(plan, per_item), self.sums // 8)), self._window(kernel))

    def _window(self, kernel: KernelShape) -> int:
        """A launch cannot halt within a window, so even the busiest must be short."""
        plan = self.plan
        most_events = max((plan.static_synapses + 2 * PLASTIC_COST * plan.plastic_synapses) * self.rows, 1)
        longest = max(_WINDOW_EVENTS * self.units // most_events, 1)
        return 1 if plan.plastic and not kernel.learns_within else min(_window(plan), longest)

    def seconds(self, shape: Shape) -> float:
        """An estimate of the time for one step of all realizations."""
        work, kernel = Work.of(self.plan), shape.kernel
        on_one_unit = work.operations / 200e9 + work.events / (8e9 if kernel.local_ring else 1.5e9)
        if kernel.is_resident:
            waits = (0.7e-6 if kernel.local_ring else 1.5e-6) * (
                1 if kernel.one_round else _tiles(self.plan, kernel.width) / 32
            )
            return (waits + on_one_unit) * max(self.rows / self.units, 1)
        # Each launch reads and writes all state, which the other schedules keep in registers.
        words = sum(
            population.size * (len(population.code.state) + population.code.receivers)
            for population in self.plan.populations
        )
        synchronizing = (
            2.5e-6 * (1.5 if self.sums else 1) if shape.is_persistent else 8e-6 + self.rows * words * 8 / 2.5e12
        ) / shape.window
        return (
            synchronizing
            + 0.5e-6
            + on_one_unit * self.rows / (shape.groups * self.rows if kernel.spreads_tiles else self.units)
        )


def gpu_shape(plan: StoredPlan, device: Any, schedule: str) -> Shape:
    gpu = _Gpu(plan, device)
    shape, has_warps = _scheduled(gpu, schedule), bool(plan.plastic or gpu.sums) and is_tested_for_persistence(device)
    kernel = replace(shape.kernel, local_header=gpu.has_local_header, has_ptx=shape.kernel.has_ptx or has_warps)
    return replace(shape, kernel=kernel)


def _scheduled(gpu: _Gpu, schedule: str) -> Shape:
    if schedule == "resident":
        return gpu.resident()
    shared = gpu.one_wave()
    if schedule == "persistent" and shared is None:
        raise DeviceError(f"this network is too large for the persistent schedule on {gpu.device.name}")
    shared = shared or gpu.many_waves()
    if schedule == "auto":
        return min((gpu.resident(), shared), key=gpu.seconds)
    return replace(shared, is_persistent=schedule == "persistent")
