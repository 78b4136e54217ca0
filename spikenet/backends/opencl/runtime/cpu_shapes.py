"""The shapes that a Plan can take on a CPU, and their costs."""

from dataclasses import replace
from math import gcd
from typing import Any

from ...storage import StoredPlan
from ..codegen.stages import repays_stages
from ..device.limits import cores_can_meet
from ..shape import KernelShape, Shape
from .work import Work, has_calendars, is_light, longest_window

_LONGEST_CPU_WAIT = 2e-3  # seconds


def cpu_seconds(plan: StoredPlan, shape: Shape, cores: int) -> float:
    """An estimate of the time for one step of all realizations."""
    work, groups = Work.of(plan), shape.groups
    waits = 0 if shape.kernel.is_resident else (4e-6 + 0.2e-6 * groups if shape.is_persistent else 15e-6)
    rounds = -(-len(plan.realizations) * groups // cores)
    return rounds * (work.operations / 40e9 + work.events * 1e-9) / groups + waits / shape.window


def cpu_shape(plan: StoredPlan, device: Any, schedule: str) -> Shape:
    native = min(max(device.native_vector_width_float, 4), 16)
    in_stages = any(each.size >= 64 and not each.synapses and repays_stages(each.code) for each in plan.populations)
    # Two vectors at once give a long step enough independent work to keep the arithmetic units busy.
    width = native if (is_light(plan) and not in_stages) or plan.elements < 32 else min(2 * native, 16)
    rows, cores, window = len(plan.realizations), device.max_compute_units, longest_window(plan)
    resident = KernelShape(True, width, in_stages=in_stages, has_calendars=has_calendars(plan))
    kernel, share = replace(resident, is_resident=False, owns_targets=True), max(cores // rows, 1)
    # Realizations that do not fill the last round of cores are better shared, as if they ran in turn.
    shapes = [Shape(resident)]
    shapes += [Shape(kernel, k, window) for k in (share, cores // gcd(rows, cores))]
    if cores_can_meet(device):
        counts = {share, *(share >> k for k in range(share.bit_length() - 1))}
        shapes += [Shape(replace(kernel, can_persist=True), k, window, True) for k in sorted(counts)]
    allowed = [shape for shape in shapes if schedule in ("auto", shape.schedule)]
    best = min(allowed, key=lambda shape: cpu_seconds(plan, shape, cores))
    # A core would give up waiting for so long a window, beside which a launch costs next to nothing.
    is_long = schedule == "auto" and cpu_seconds(plan, best, cores) * window > _LONGEST_CPU_WAIT
    return replace(best, is_persistent=False) if is_long else best
