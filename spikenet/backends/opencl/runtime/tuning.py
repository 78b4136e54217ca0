"""Picks the schedule and the kernel's shape, from rough costs that were measured on the tested devices."""

from dataclasses import replace
from typing import Any

from ....base.errors import DeviceError
from ...storage import StoredPlan
from ..device.limits import cores_can_meet, is_tested_for_persistence
from ..shape import Shape
from .cpu_shapes import cpu_shape
from .gpu_shapes import GpuShapes
from .work import has_calendars


def choose_shape(plan: StoredPlan, device: Any, schedule: str) -> Shape:
    import pyopencl as cl

    if schedule == "persistent" and not (is_tested_for_persistence(device) or cores_can_meet(device)):
        raise DeviceError(
            f"the persistent schedule lies outside the OpenCL standard, and is not tested on {device.name}"
        )
    return cpu_shape(plan, device, schedule) if device.type == cl.device_type.CPU else gpu_shape(plan, device, schedule)


def gpu_shape(plan: StoredPlan, device: Any, schedule: str) -> Shape:
    gpu = GpuShapes(plan, device)
    shape = gpu.with_longer_list(_scheduled(gpu, schedule))
    has_warps = bool(plan.plastic or gpu.sums) and is_tested_for_persistence(device)
    kernel = replace(shape.kernel, local_header=gpu.has_local_header, has_ptx=shape.kernel.has_ptx or has_warps)
    # PoCL miscompiles them in the launch that learns ahead, because its barriers stand under a condition.
    kernel = replace(kernel, has_calendars=has_calendars(plan) and kernel.learns_within)
    return replace(shape, kernel=replace(kernel, crews=gpu.crews(kernel.group)))


def _scheduled(gpu: GpuShapes, schedule: str) -> Shape:
    if schedule == "resident":
        return gpu.resident()
    persistent = gpu.persistent() if schedule != "stepped" and is_tested_for_persistence(gpu.device) else []
    if schedule == "persistent":
        if not persistent:
            raise DeviceError(f"this network is too large for the persistent schedule on {gpu.device.name}")
        return min(persistent, key=gpu.seconds)
    stepped = replace(gpu.one_wave() or gpu.many_waves(), is_persistent=False)
    shapes = (gpu.resident(), *persistent, stepped, gpu.many_waves())
    return stepped if schedule == "stepped" else min(shapes, key=gpu.seconds)
