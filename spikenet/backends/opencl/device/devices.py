"""Finds OpenCL devices, checks their arithmetic, and builds programs on them."""

import os
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from tempfile import NamedTemporaryFile
from typing import Any

import numpy as np

from ....base.arrays import F64, Array, Type
from ....base.errors import CapacityError, DeviceError
from ....base.memory import require_memory, size_text
from ....plan import all_nodes
from ...storage import StoredPlan
from ..codegen.templates import fill
from . import arithmetic, disk_cache, pocl_cache
from .limits import kernel_group_limit

_OPTIONS = ["-w", "-cl-fp32-correctly-rounded-divide-sqrt"]
_QUEUED_BYTES = 2**20  # A larger write is waited for, so that its copy on the host can go.
_process_with_opencl: int | None = None


def require_own_process() -> None:
    """An OpenCL runtime's threads do not survive a fork, and using it then hangs."""
    global _process_with_opencl
    _process_with_opencl = _process_with_opencl or os.getpid()
    if _process_with_opencl != os.getpid():
        raise DeviceError(
            "this process was forked from one that had already used OpenCL, which cannot work. "
            "Start workers with multiprocessing.get_context('spawn'), or fork before the first Simulation."
        )


class Device:
    """One OpenCL device, with its context, its queues and the programs that were built for it."""

    def __init__(self, handle: Any) -> None:
        import pyopencl as cl

        self.handle = handle
        # PyOpenCL's caches raise on a read-only or full disk, and wait on stale locks; disk_cache.py takes their place.
        # This is what PYOPENCL_NO_CACHE sets, but it also works when the user has imported PyOpenCL first.
        cl._PYOPENCL_NO_CACHE = True
        self.is_gpu = handle.type != cl.device_type.CPU and bool(handle.type & cl.device_type.GPU)
        self.name = f"{handle.name.strip()} ({handle.platform.name.strip()})"
        self._programs: dict[tuple[str, tuple[str, ...]], Any] = {}
        self._per_thread = threading.local()
        #: The events of the last writes that were not waited for. To drop one waits for it.
        self._queued: deque[Any] = deque(maxlen=8)
        self._verdicts: dict[object, bool] = {}
        #: How many programs were compiled, or fetched from the disk cache.
        self.builds = 0

    @cached_property
    def has_long_atomics(self) -> bool:
        return "cl_khr_int64_base_atomics" in self.handle.extensions.split()

    @cached_property
    def has_doubles(self) -> bool:
        return "cl_khr_fp64" in self.handle.extensions.split()

    @cached_property
    def caches_by_itself(self) -> bool:
        """NVIDIA's driver keeps machine code, whereas the binary that it hands out would be compiled again."""
        from pyopencl.characterize import nv_compute_capability

        return nv_compute_capability(self.handle) is not None

    @cached_property
    def _options(self) -> list[str]:
        switches = {
            "HAS_LONG_ATOMICS": self.has_long_atomics,
            "CONVERTS_LONGS": self.handle.native_vector_width_long >= 8,
        }
        return [*_OPTIONS, *(f"-D{name}" for name, is_on in switches.items() if is_on)]

    @cached_property
    def _identity(self) -> tuple[object, ...]:
        """All but the source that decides what a compiler makes. Processors of one name can differ in their vectors."""
        handle, forced = self.handle, os.environ.get("PYOPENCL_BUILD_OPTIONS")
        versions = (handle.platform.version, handle.version, handle.driver_version)
        return self.name, *versions, handle.native_vector_width_float, self._options, forced

    @cached_property
    def context(self) -> Any:
        import pyopencl as cl

        return vars(self).setdefault("context", cl.Context([self.handle]))  # Dask's threads all get the first.

    @cached_property
    def queue(self) -> Any:
        import pyopencl as cl

        return vars(self).setdefault("queue", cl.CommandQueue(self.context))

    @cached_property
    def copy_queue(self) -> Any:
        """A second queue, for transfers that overlap the next launch."""
        import pyopencl as cl

        return cl.CommandQueue(self.context)

    def kernel(self, source: str, name: str, options: tuple[str, ...] = (), shared: bool = False) -> Any:
        """Builds the source once. Whoever uses a `shared` kernel sets all its arguments just before each launch."""
        import pyopencl as cl

        if (source, options) not in self._programs:
            self._programs[source, options] = self._build(source, options)
            self.builds += 1
        kernels: dict[Any, Any] = vars(self._per_thread) if shared else {}
        if (source, name) not in kernels:
            kernels[source, name] = cl.Kernel(self._programs[source, options], name)
        return kernels[source, name]

    def group_size(self, kernel: Any, wanted: int) -> int:
        """The largest group up to `wanted`, for a kernel that works in groups of any size."""
        return min(wanted, kernel_group_limit(kernel, self.handle))

    def _build(self, source: str, options: tuple[str, ...]) -> Any:
        import pyopencl as cl

        if "llvmpipe" in self.handle.name:  # Its own drops subnormals.
            source = fill("emulated_fma") + source
        if self.caches_by_itself:
            return self._compiled(source, options)
        key = (self._identity, options, source)
        if binary := disk_cache.fetch(key):
            with suppress(cl.Error):
                return self._built(cl.Program(self.context, [self.handle], [binary]), options)
        program = self._compiled(source, options)
        with suppress(cl.Error):
            disk_cache.store(key, program.binaries[0])
        return program

    def _built(self, program: Any, options: tuple[str, ...]) -> Any:
        import pyopencl as cl

        with warnings.catch_warnings():
            warnings.simplefilter("ignore", cl.CompilerWarning)
            return program.build([*self._options, *options])

    def _compiled(self, source: str, options: tuple[str, ...]) -> Any:
        import pyopencl as cl

        try:
            return self._built(cl.Program(self.context, source), options)
        except cl.Error as error:
            log, where = "\n".join(str(error).splitlines()[:12]), ""
            with suppress(OSError):
                with NamedTemporaryFile("w", prefix="spikenet-", suffix=".cl", delete=False) as saved:
                    saved.write(source)
                where = f", saved as {saved.name}"
            raise DeviceError(f"{self.name} could not build a kernel{where}\n{log}") from None

    def buffer(self, size: int, what: str) -> Any:
        import pyopencl as cl

        if size > (largest := self.handle.max_mem_alloc_size):
            raise CapacityError(f"{what} needs {size_text(size)} at once, but {self.name} gives {size_text(largest)}")
        return cl.Buffer(self.context, cl.mem_flags.READ_WRITE, max(size, 64))  # An empty buffer is an error.

    def require_capacity(self, size: float, what: str) -> None:
        if not self.is_gpu:
            require_memory(size, what)
        if size > (capacity := self.handle.global_mem_size):
            raise CapacityError(f"{what} needs {size_text(size)}, but {self.name} has {size_text(capacity)}")

    def upload(self, array: Array, what: str) -> Any:
        buffer = self.buffer(array.nbytes, what)
        self.write(buffer, array)
        return buffer

    def write(self, buffer: Any, array: Array, offset: int = 0, wait: bool = True) -> None:
        import pyopencl as cl

        if array.size:
            event = cl.enqueue_copy(
                self.queue, buffer, np.ascontiguousarray(array), dst_offset=offset, is_blocking=wait
            )
            if not wait:
                self._queued.append(event)

    def write_soon(self, buffer: Any, array: Array, offset: int = 0) -> None:
        """A small array is only queued, so it must not change before something else has been waited for."""
        self.write(buffer, array, offset, wait=array.nbytes > _QUEUED_BYTES)

    def read(self, buffer: Any, shape: Any, type: Type, offset: int = 0) -> Array:
        return self.read_into(np.empty(shape, type), buffer, offset)

    def read_into(self, array: Array, buffer: Any, offset: int = 0) -> Array:
        import pyopencl as cl

        if array.size:
            cl.enqueue_copy(self.queue, array, buffer, src_offset=offset)
        return array

    def clear(self, buffer: Any, size: int, start: int = 0) -> None:
        """Zeroes the first `size` bytes, but for those ahead of `start`."""
        import pyopencl as cl

        for first in range(start, size, 2**30):  # No length then outgrows 32 bits.
            cl.enqueue_fill_buffer(self.queue, buffer, np.zeros(1, np.uint32), first, min(size - first, 2**30))

    def passes(self, subject: object, trial: Callable[[], bool]) -> bool:
        """The verdict of a trial, which is held once for this device and driver, and then remembered on disk."""
        if subject not in self._verdicts:
            key = (self._identity, subject)
            if (verdict := disk_cache.fetch(key)) is None:
                disk_cache.store(key, verdict := b"passed" if trial() else b"failed")
            self._verdicts[subject] = verdict == b"passed"
        return self._verdicts[subject]

    def rounds_exactly(self, real: Type) -> bool:
        """Whether it rounds as IEEE 754 says. Flags cannot be trusted, so it is tried."""
        source = arithmetic.source(real)
        return self.passes(source, lambda: self._passes_check(source, real))

    def _passes_check(self, source: str, real: Type) -> bool:
        inputs, expected = arithmetic.cases(real)
        outputs = self.buffer(expected.nbytes, "a check")
        self.kernel(source, "check")(self.queue, inputs.shape[1:], None, self.upload(inputs, "a check"), outputs)
        return self.read(outputs, expected.shape, real).tobytes() == expected.tobytes()

    def require_support(self, plan: StoredPlan) -> set[Type]:
        """Raises if it cannot run the Plan, and otherwise returns the Plan's types of float."""
        codes = {population.code for population in plan.populations}
        needs_doubles = plan.real == F64 or any(expr.type == F64 for code in codes for expr in all_nodes(code.roots))
        if needs_doubles and not self.has_doubles:
            raise DeviceError(f"{self.name} has no float64, which this precision or an expression in t needs")
        return {plan.real, F64} if needs_doubles else {plan.real}

    def can_draw(self) -> bool:
        return self.has_doubles and self.rounds_exactly(F64)


class GrowingBuffer:
    """A buffer that is replaced when it is too small."""

    def __init__(self, device: Device, what: str) -> None:
        self._device, self._what = device, what
        self.buffer, self._size = device.buffer(0, what), 0

    def of_size(self, size: int) -> Any:
        if size > self._size:
            self.buffer, self._size = self._device.buffer(size, self._what), size
        return self.buffer


@cache
def _wrapped(handle: Any) -> Device:
    return Device(handle)


def _handles() -> Iterator[Any]:
    import pyopencl as cl

    pocl_cache.redirect()
    with suppress(cl.Error):  # Having no platform, or no device, is reported as an error.
        for platform in cl.get_platforms():
            with suppress(cl.Error):
                yield from platform.get_devices()


def _rank(device: Device) -> tuple[int, int]:
    """Discrete GPUs, integrated ones, and then CPUs by the speed of their runtime."""
    handle = device.handle
    if device.is_gpu:  # Makers count compute units in different ways, so memory is the better guide to a GPU's class.
        return int(handle.host_unified_memory), -handle.global_mem_size
    runtime = handle.platform.name
    return 2 if "Intel" in runtime else 3 if "Portable" in runtime else 4, -handle.max_compute_units


def devices() -> list[Device]:
    """All OpenCL devices, the most promising first."""
    require_own_process()
    return sorted(map(_wrapped, _handles()), key=_rank)


def candidates(wanted: Any) -> list[Device]:
    """The devices that match "auto", "cpu", "gpu", a part of a name or a PyOpenCL device."""
    import pyopencl as cl

    if isinstance(wanted, cl.Device):
        require_own_process()
        return [_wrapped(wanted)]
    if not isinstance(wanted, str) or not wanted.strip():
        raise DeviceError(f"device must be 'auto', 'cpu', 'gpu', 'reference' or part of a name, not {wanted!r}")
    kinds = {"auto": (True, False), "gpu": (True,), "cpu": (False,)}
    if (key := wanted.strip().lower()) in kinds:
        return [device for device in devices() if device.is_gpu in kinds[key]]
    return [device for device in devices() if key in f"{device.name} {device.handle.platform.version}".lower()]
