"""A compiled kernel can need so many registers, or so much local memory, that it takes less than its device offers."""

from typing import Any

from ....base.errors import DeviceError
from ..shape import WARP, KernelShape


def kernel_group_limit(kernel: Any, handle: Any) -> int:
    import pyopencl as cl

    own = kernel.get_work_group_info(cl.kernel_work_group_info.WORK_GROUP_SIZE, handle)
    return int(min(own, handle.max_work_item_sizes[0]))


def takes_register_cap(device: Any) -> bool:
    return "cl_nv_compiler_options" in device.extensions


def is_tested_for_persistence(device: Any) -> bool:
    return "cl_nv_device_attribute_query" in device.extensions and device.compute_capability_major_nv >= 7


def cores_can_meet(device: Any) -> bool:
    """Whether it is a CPU whose runtime is known to run work-items as threads, with Clang's fences."""
    import pyopencl as cl

    return device.type == cl.device_type.CPU and any(x in device.platform.name for x in ("Intel", "Portable"))


def _local_bytes(device: Any) -> int:
    """NVIDIA reports 48 KB for every card, but the generation that was tried lets a kernel have most of a unit's."""
    if "cl_nv_device_attribute_query" not in device.extensions:
        return int(device.local_mem_size)
    generation = device.compute_capability_major_nv, device.compute_capability_minor_nv
    return 200 * 1024 if generation == (9, 0) else int(device.local_mem_size)


class Limits:
    """Stands in for a PyOpenCL device while a shape is chosen, with limits that fall until the kernels fit."""

    def __init__(self, handle: Any) -> None:
        self._handle = handle
        self.max_work_group_size: int = min(handle.max_work_group_size, handle.max_work_item_sizes[0])
        self.local_mem_size = self._most_local = _local_bytes(handle)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._handle, name)

    def _group_limit(self, kernel: Any, shape: KernelShape) -> int:
        if not takes_register_cap(self._handle):
            return kernel_group_limit(kernel, self._handle)
        # NVIDIA reports 256 for every kernel. Its compiler fits the registers to the declared size, or to the cap.
        return int(self._handle.registers_per_block_nv) // shape.registers if shape.registers else shape.group

    def admit(self, kernels: list[Any], shape: KernelShape) -> bool:
        """Whether the kernels can be launched in this shape. If not, the limits fall."""
        import pyopencl as cl

        if not shape.group:
            return True
        info, handle = cl.kernel_work_group_info.LOCAL_MEM_SIZE, self._handle
        group = min(self._group_limit(kernel, shape) for kernel in kernels)
        local = max(kernel.get_work_group_info(info, handle) for kernel in kernels)
        if group >= shape.group and local <= self._most_local:
            return True
        if local > self._most_local:
            self.local_mem_size //= 2
        if group < shape.group:
            self.max_work_group_size = min(group, self.max_work_group_size - 1)
        if self.max_work_group_size < WARP or self.local_mem_size < 1024:
            raise DeviceError(
                f"{handle.name.strip()} cannot launch this network's kernel: it takes groups of {group}, and "
                f"{local:,} bytes of the {self._most_local:,} of local memory"
            )
        return False
