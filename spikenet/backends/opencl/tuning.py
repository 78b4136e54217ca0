"""How a Plan is laid onto a device. No choice made here changes a result."""

from dataclasses import dataclass, replace
from math import gcd
from typing import Any

import pyopencl as cl

from ...algebra.expr import BOOL, walk
from ...plan import Plan
from .reads import plain_reads

WARP = 32
_REGISTERS_FOR_NEURONS = 36  # of the 64 that a work-item has when 1024 run together
_LIGHT_STEP = 120  # operations; a longer step needs more registers than a cap would leave it


@dataclass(frozen=True)
class Shape:
    schedule: str
    #: How many neurons a work-item advances together: a CPU's vector, or a GPU's share of registers.
    width: int
    #: Work-items in a group; 0 picks the CPU's kernel.
    group: int = 0
    #: A resident group holds all its neurons at once.
    one_round: bool = True
    #: The receivers' length in local memory, if they are there.
    local_ring: int = 0
    #: How many work-items share one spike's synapses, and how many each loads before it delivers one.
    lanes: int = 1
    batch: int = 4
    #: A cap for each work-item, so that several groups fit on one of NVIDIA's units.
    registers: int = 0

    @property
    def build_options(self) -> tuple[str, ...]:
        return (f"-cl-nv-maxrregcount={self.registers}",) if self.registers else ()

    @property
    def is_resident(self) -> bool:
        return self.schedule == "resident"

    @property
    def padding(self) -> int:
        return self.width * WARP if self.group else 16

    def ring_slots(self, plan: Plan) -> int:
        """A group that consumes all input before it delivers any can reuse the slot at once."""
        return plan.longest_lag + (0 if self.group and self.is_resident and self.one_round else 1)


def padded(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def choose_shape(plan: Plan, device: Any, schedule: str) -> Shape:
    return cpu_shape(plan, device, schedule) if device.type == cl.device_type.CPU else gpu_shape(plan, device, schedule)


def cpu_shape(plan: Plan, device: Any, schedule: str) -> Shape:
    if schedule == "auto":
        # Sharing a realization costs a launch a step and an atomic a synapse, which only many idle cores repay.
        operations = sum(each.size * len(walk(each.code.roots)) // each.code.every for each in plan.populations)
        synapses = sum(len(each.targets) for each in plan.fanouts)
        has_idle_cores = len(plan.realizations) * 2 <= device.max_compute_units
        schedule = "stepped" if has_idle_cores and operations > max(4_000_000, 2 * synapses) else "resident"
    return Shape(schedule, min(max(device.native_vector_width_float, 4), 16))


def _most_per_item(plan: Plan) -> int:
    words = max(
        sum(type.itemsize for type in code.state)
        + sum(each.type.itemsize for each in plain_reads(code) if each.op == "own")
        for code in {each.code for each in plan.populations}
    )
    return min(max(_REGISTERS_FOR_NEURONS * 4 // max(words, 1), 1), 8)


def _tiles(plan: Plan, per_item: int) -> int:
    return sum(
        padded(each.size, per_item * WARP) // (per_item * WARP) for each in plan.populations if not each.code.is_idle
    )


def _list_bytes(plan: Plan) -> int:
    """Of the spike list, for each neuron that a group holds."""
    counts = any(each.code.fired is not None and each.code.fired.type != BOOL for each in plan.populations)
    return (2 if plan.neurons <= 2**16 else 4) + (4 if counts else 0)


def gpu_shape(plan: Plan, device: Any, schedule: str) -> Shape:
    shape = _gpu_groups(plan, device, schedule)
    return replace(shape, lanes=_lanes(plan, shape))


def _gpu_groups(plan: Plan, device: Any, schedule: str) -> Shape:
    largest = min(device.max_work_group_size, 1024) // WARP * WARP
    room = device.local_mem_size - 128 - (256 * plan.real.itemsize if plan.totals else 0)
    most = max(min(_most_per_item(plan), room // (largest * _list_bytes(plan))), 1)
    fitting = [k for k in range(1, most + 1) if _tiles(plan, k) * WARP <= largest]
    if schedule == "stepped" or (schedule == "auto" and not fitting):
        crowded = plan.elements * len(plan.realizations) > 2048 * device.max_compute_units
        return Shape("stepped", min(most, 4) if crowded else 1, min(largest, 256))
    if not fitting:
        return Shape("resident", min(most, 4), largest, one_round=False)
    if is_ensemble := len(plan.realizations) > device.max_compute_units:
        # Smaller groups share a unit, so that one computes while another waits for its synapses.
        per_item = min(fitting, key=lambda k: _tiles(plan, k) * (k + 2))
        group = max(_tiles(plan, per_item), 1) * WARP
    else:
        per_item = fitting[0]
        group = min(max(_tiles(plan, per_item) * WARP, 256), largest)
    shape = Shape("resident", per_item, min(1 << (group - 1).bit_length(), largest))
    is_light = all(len(walk(code.roots)) < _LIGHT_STEP for code in {each.code for each in plan.populations})
    if is_ensemble and is_light and "cl_nv_compiler_options" in device.extensions:
        shape = replace(shape, registers=64)
    ring = shape.ring_slots(plan) * sum(p.code.receivers * padded(p.size, shape.padding) for p in plan.populations)
    length = padded(max(ring, 1), 256)
    fits = length * plan.receiver_type.itemsize + shape.group * per_item * _list_bytes(plan) <= room
    return replace(shape, local_ring=length) if fits else shape


def _lanes(plan: Plan, shape: Shape) -> int:
    """Enough to take a typical row in one pass."""
    synapses = sum(len(each.targets) for each in plan.fanouts)
    rows = sum(int((each.starts[1:] > each.starts[:-1]).sum()) for each in plan.fanouts)
    wanted = max(synapses * 5 // (4 * shape.batch * max(rows, 1)), WARP)
    return gcd(1 << (wanted - 1).bit_length(), shape.group)
