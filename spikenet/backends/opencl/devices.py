"""Finds OpenCL devices, checks their arithmetic, and builds programs on them."""

import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from hashlib import sha256
from tempfile import NamedTemporaryFile
from typing import Any

import numpy as np
import pyopencl as cl
from platformdirs import user_cache_path

from ...algebra.expr import F32, F64, I64, Array, Type
from ...errors import CapacityError, DeviceError
from ...memory import require_memory, size_text
from ...plan import Plan, all_nodes
from . import arithmetic

_OPTIONS = ["-w", "-cl-fp32-correctly-rounded-divide-sqrt"]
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
    def __init__(self, handle: Any) -> None:
        self.handle = handle
        self.is_gpu = handle.type != cl.device_type.CPU and bool(handle.type & cl.device_type.GPU)
        self.name = f"{handle.name.strip()} ({handle.platform.name.strip()})"
        self._programs: dict[tuple[str, tuple[str, ...]], Any] = {}
        self._per_thread = threading.local()
        self._exact: dict[Type, bool] = {}
        #: How many programs were compiled, or fetched from the disk cache.
        self.builds = 0

    @cached_property
    def context(self) -> Any:
        return cl.Context([self.handle])

    @cached_property
    def queue(self) -> Any:
        return cl.CommandQueue(self.context)

    @cached_property
    def copy_queue(self) -> Any:
        """For transfers that overlap the next launch."""
        return cl.CommandQueue(self.context)

    def kernel(self, source: str, name: str, options: tuple[str, ...] = (), shared: bool = False) -> Any:
        """Whoever uses a `shared` kernel sets all its arguments just before each launch."""
        if (source, options) not in self._programs:
            self._programs[source, options] = self._build(source, options)
            self.builds += 1
        kernels: dict[Any, Any] = vars(self._per_thread) if shared else {}
        if (source, name) not in kernels:
            kernels[source, name] = cl.Kernel(self._programs[source, options], name)
        return kernels[source, name]

    def _build(self, source: str, options: tuple[str, ...]) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", cl.CompilerWarning)
                return cl.Program(self.context, source).build([*_OPTIONS, *options])
        except cl.Error as error:
            with NamedTemporaryFile("w", prefix="spikenet-", suffix=".cl", delete=False) as saved:
                saved.write(source)
            log = "\n".join(str(error).splitlines()[:12])
            raise DeviceError(f"{self.name} could not build a kernel, saved as {saved.name}\n{log}") from None

    def buffer(self, size: int, what: str) -> Any:
        if size > (largest := self.handle.max_mem_alloc_size):
            raise CapacityError(f"{what} needs {size_text(size)} at once, but {self.name} gives {size_text(largest)}")
        return cl.Buffer(self.context, cl.mem_flags.READ_WRITE, max(size, 64))  # An empty buffer is an error.

    def require_room(self, size: float, what: str) -> None:
        if not self.is_gpu:
            require_memory(size, what)
        if size > (room := self.handle.global_mem_size):
            raise CapacityError(f"{what} needs {size_text(size)}, but {self.name} has {size_text(room)}")

    def upload(self, array: Array, what: str) -> Any:
        buffer = self.buffer(array.nbytes, what)
        self.write(buffer, array)
        return buffer

    def write(self, buffer: Any, array: Array, offset: int = 0, wait: bool = True) -> None:
        if array.size:
            self._writing = cl.enqueue_copy(
                self.queue, buffer, np.ascontiguousarray(array), dst_offset=offset, is_blocking=wait
            )

    def read(self, buffer: Any, shape: Any, type: Type, offset: int = 0) -> Array:
        return self.read_into(np.empty(shape, type), buffer, offset)

    def read_into(self, array: Array, buffer: Any, offset: int = 0) -> Array:
        if array.size:
            cl.enqueue_copy(self.queue, array, buffer, src_offset=offset)
        return array

    def clear(self, buffer: Any, size: int) -> None:
        for first in range(0, size, 2**30):  # No length then outgrows 32 bits.
            cl.enqueue_fill_buffer(self.queue, buffer, np.zeros(1, np.uint32), first, min(size - first, 2**30))

    def is_exact(self, real: Type) -> bool:
        """Whether it rounds as IEEE 754 says. Flags cannot be trusted, so it is tried once and remembered on disk."""
        if real not in self._exact:
            source, handle = arithmetic.source(real), self.handle
            identity = repr((self.name, handle.platform.version, handle.driver_version, _OPTIONS, source))
            proof = user_cache_path("spikenet") / f"exact-{sha256(identity.encode()).hexdigest()[:32]}"
            self._exact[real] = os.path.exists(proof) or self._passes_check(source, real)
            if self._exact[real]:
                with suppress(OSError):  # With a read-only home, it is simply checked each time.
                    proof.parent.mkdir(parents=True, exist_ok=True)
                    proof.touch()
        return self._exact[real]

    def _passes_check(self, source: str, real: Type) -> bool:
        inputs, expected = arithmetic.cases(real)
        outputs = self.buffer(expected.nbytes, "a check")
        self.kernel(source, "check")(self.queue, inputs.shape[1:], None, self.upload(inputs, "a check"), outputs)
        return self.read(outputs, expected.shape, real).tobytes() == expected.tobytes()

    def require_support(self, plan: Plan) -> bool:
        """Raises if it cannot run the Plan, and otherwise says whether it will do so exactly."""
        codes = {each.code for each in plan.populations}
        needs_doubles = plan.real == F64 or any(each.type == F64 for code in codes for each in all_nodes(code.roots))
        extensions = self.handle.extensions.split()
        if needs_doubles and "cl_khr_fp64" not in extensions:
            raise DeviceError(f"{self.name} has no float64, which this precision or an expression in t needs")
        if plan.receiver_type == I64 and "cl_khr_int64_base_atomics" not in extensions:
            raise DeviceError(f"{self.name} has no 64-bit atomics, which these weights need")
        return all([self.is_exact(plan.real), *([self.is_exact(F64)] if needs_doubles else [])])

    def can_draw(self) -> bool:
        return {"cl_khr_fp64", "cl_khr_int64_base_atomics"} <= set(self.handle.extensions.split()) and self.is_exact(
            F64
        )

    def status(self) -> str:
        try:
            return "bit-exact" if self.is_exact(F32) else "runs, but does not round as IEEE 754 says"
        except (DeviceError, cl.Error) as error:
            return f"unusable: {str(error).splitlines()[0]}"


@cache
def _wrapped(handle: Any) -> Device:
    return Device(handle)


def _handles() -> Iterator[Any]:
    with suppress(cl.Error):  # Having no platform, or no device, is reported as an error.
        for platform in cl.get_platforms():
            with suppress(cl.Error):
                yield from platform.get_devices()


def devices() -> list[Device]:
    """The most promising first."""
    require_own_process()
    found = [_wrapped(handle) for handle in _handles()]
    return sorted(found, key=lambda each: (not each.is_gpu, "Intel" not in each.name, -each.handle.max_compute_units))


def candidates(wanted: Any) -> list[Device]:
    """For "auto", "cpu", "gpu", a part of a name or a PyOpenCL device."""
    if isinstance(wanted, cl.Device):
        require_own_process()
        return [_wrapped(wanted)]
    if not isinstance(wanted, str) or not wanted.strip():
        raise DeviceError(f"device must be 'auto', 'cpu', 'gpu', 'reference' or part of a name, not {wanted!r}")
    kinds = {"auto": (True, False), "gpu": (True,), "cpu": (False,)}
    if (key := wanted.strip().lower()) in kinds:
        return [each for each in devices() if each.is_gpu in kinds[key]]
    return [each for each in devices() if key in f"{each.name} {each.handle.platform.version}".lower()]
