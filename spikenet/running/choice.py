"""Picks the back end and the device for a Plan."""

import sys
import traceback
import warnings
from collections.abc import Callable
from functools import cache, partial
from itertools import product
from typing import Any

from ..backends.bundling.engine import Bundling
from ..backends.engine import Engine
from ..backends.opencl.device import devices
from ..backends.opencl.device.devices import Device
from ..backends.opencl.memory.edge_lister import DeviceEdgeLister
from ..backends.opencl.runtime.bundle_size import FEWEST_REALIZATIONS, choose_bundles
from ..backends.opencl.runtime.engine import OpenCL
from ..backends.reference.engine import Reference
from ..backends.sampling import Sampler, Sampling
from ..base.errors import DeviceError, InputError, NoDeviceWarning, suggestion
from ..lowering.lowered_network import LoweredNetwork
from . import trial
from .division_state import DivisionState
from .loaded_division import LoadedDivision

#: Lowers a division, given where to draw values and the `shared` of its `BuildContext`.
Lower = Callable[[Sampling, dict[str, Any]], LoweredNetwork]

SCHEDULES = ("auto", "resident", "stepped", "persistent")
HOW_TO_GET_A_DEVICE = (
    "For a GPU, install its vendor's driver. For the CPU, reinstall spikenet with the extra, as in "
    "pip install '.[cpu]', or install PoCL (Debian: pocl-opencl-icd; conda-forge: pocl-cpu)."
)


def check_schedule(schedule: str) -> None:
    if schedule not in SCHEDULES:
        raise InputError(f"{schedule!r} is not a schedule. {suggestion(schedule, SCHEDULES)}")


def _sampler_on(device: Device) -> Sampler | None:
    return DeviceEdgeLister(device) if device.can_draw() else None


class DeviceChoice:
    """The engine of one simulation: that of the first device that is exact or, failing that, that works at all.

    Whether a device works shows only once the network's own kernel is built, so each is tried by loading the network.
    """

    def __init__(self, wanted: Any, schedule: str) -> None:
        self._wanted, self._schedule = wanted, schedule
        is_reference = isinstance(wanted, str) and wanted.lower() == "reference"
        self.engine: Engine | None = Reference() if is_reference else None
        self._sampling = Sampling()
        self._shared: dict[str, Any] = {}

    def load(self, lower: Lower, state: DivisionState) -> LoadedDivision:
        """Brings a division to the engine. The first division chooses it."""
        if self.engine is None:
            division = self._choose(lower, state)
            self.engine = division.engine
            return division
        return self._load_into(lower, self.engine, state)

    def _choose(self, lower: Lower, state: DivisionState) -> LoadedDivision:
        import pyopencl as cl

        inexact, problems = [], []
        for device, may_draw in product(devices.candidates(self._wanted), (True, False)):
            if not may_draw and not self._sampling.used_device:
                continue  # Only if it drew can the host's drawing mend anything.
            try:
                division = self._load_on(device, may_draw, lower, state)
            except (DeviceError, cl.Error) as error:
                problems.append(str(error))
                continue
            if division.engine.bit_exact:
                return division
            division.engine.release()
            inexact.append(device)
        if inexact:
            return self._load_on(inexact[0], False, lower, state)
        return self._without_device(lower, state, problems)

    def _load_into(self, lower: Lower, engine: Engine, state: DivisionState) -> LoadedDivision:
        return LoadedDivision(lower(engine.sampling, self._shared), engine, state)

    def _sampling_on(self, device: Device | None) -> Sampling:
        """What the host drew serves any device, and what a device drew only that one."""
        if self._sampling.used_device:
            self._shared = {}
        self._sampling = Sampling() if device is None else Sampling(partial(_sampler_on, device))
        return self._sampling

    def _load_on(self, device: Device, may_draw: bool, lower: Lower, state: DivisionState) -> LoadedDivision:

        sampling = self._sampling_on(device if may_draw else None)
        engine: Engine = OpenCL(
            device,
            self._schedule,
            lambda plan, shape: trial.passes_trial(
                device, trial.Family.of(plan, shape, sampling.used_device, sampling.read_pairs)
            ),
            sampling,
        )
        if len(state) >= FEWEST_REALIZATIONS:
            engine = Bundling(engine, lambda plan: choose_bundles(plan, device.handle, device.is_gpu))
        return self._load_into(lower, engine, state)

    def _without_device(self, lower: Lower, state: DivisionState, problems: list[str]) -> LoadedDivision:

        causes, wanted = dict.fromkeys(f"{each.splitlines()[0]}." for each in problems), self._wanted
        if isinstance(wanted, str) and wanted.lower() == "auto" and not (problems and self._schedule == "persistent"):
            division = self._load_into(lower, Reference(self._sampling_on(None)), state)
            _warn_once(" ".join(causes))
            return division
        there = f"There are: {', '.join(['reference', *(each.name for each in devices.devices())])}."
        logs = [line for each in problems for line in each.splitlines()[1:]]
        message = " ".join([f"no usable OpenCL device matches {wanted!r}.", *causes, there, HOW_TO_GET_A_DEVICE])
        raise DeviceError("\n".join([message, *logs]))


def _callers_level() -> int:
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe(1)))
    return next(
        k
        for k, each in enumerate(frames, 1)
        if not each.f_globals["__name__"].startswith(("spikenet.running", "spikenet.simulation", "spikenet.base"))
    )


@cache
def _warn_once(problems: str) -> None:
    parts = ["No usable OpenCL device was found, so the slow NumPy reference runs.", problems, HOW_TO_GET_A_DEVICE]
    warnings.warn(" ".join(filter(None, parts)), NoDeviceWarning, stacklevel=_callers_level())
