"""Picks the back end and the device for a Plan."""

import sys
import traceback
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from itertools import product
from typing import Any

from ..backends.engine import Engine
from ..backends.opencl.device import devices
from ..backends.opencl.device.devices import Device
from ..backends.opencl.memory.sampler import DeviceSampler
from ..backends.opencl.runtime.engine import OpenCL
from ..backends.reference.engine import Reference
from ..base.errors import DeviceError, InputError, NoDeviceWarning, suggestion
from ..lowering.lowered import Lowered
from ..plan.recipes import Sampler
from . import trial
from .division_state import DivisionState
from .loaded_division import LoadedDivision

FindDrawer = Callable[[], Sampler | None]
#: Lowers a division, given a `BuildContext`'s `find_drawer` and `shared`.
Lower = Callable[[FindDrawer, dict[str, Any]], Lowered]

SCHEDULES = ("auto", "resident", "stepped", "persistent")
HOW_TO_GET_A_DEVICE = (
    "For a GPU, install its vendor's driver. For the CPU, reinstall spikenet with the extra, as in "
    "pip install '.[cpu]', or install PoCL (Debian: pocl-opencl-icd; conda-forge: pocl-cpu)."
)


def check_schedule(schedule: str) -> None:
    if schedule not in SCHEDULES:
        raise InputError(f"{schedule!r} is not a schedule. {suggestion(schedule, SCHEDULES)}")


@dataclass
class _Drawing:
    """The device that may draw wiring and values, and what the divisions draw only once."""

    device: Device | None
    shared: dict[str, Any] = field(default_factory=dict)
    is_used: bool = False

    def find_drawer(self) -> Sampler | None:
        if self.device is None or not self.device.can_draw():
            return None

        self.is_used = True
        return DeviceSampler(self.device)

    def moved_to(self, device: Device | None) -> "_Drawing":
        """What the host drew serves any device, and what a device drew only that one."""
        return self if device is self.device else _Drawing(device, {} if self.is_used else self.shared)


class DeviceChoice:
    """The engine of one simulation: that of the first device that is exact or, failing that, that works at all.

    Whether a device works shows only once the network's own kernel is built, so each is tried by loading the network.
    """

    def __init__(self, wanted: Any, schedule: str) -> None:
        self._wanted, self._schedule = wanted, schedule
        is_reference = isinstance(wanted, str) and wanted.lower() == "reference"
        self.engine: Engine | None = Reference() if is_reference else None
        self._drawing = _Drawing(None)

    def load(self, lower: Lower, moment: DivisionState) -> LoadedDivision:
        """Brings a division to the engine. The first division chooses it."""
        if self.engine is None:
            live = self._choose(lower, moment)
            self.engine = live.engine
            return live
        return self._brought(lower, self.engine, moment)

    def _choose(self, lower: Lower, moment: DivisionState) -> LoadedDivision:
        import pyopencl as cl

        inexact, problems = [], []
        for device, may_draw in product(devices.candidates(self._wanted), (True, False)):
            if not may_draw and not self._drawing.is_used:
                continue  # Only if it drew can the host's drawing mend anything.
            try:
                live = self._load_on(device, may_draw, lower, moment)
            except (DeviceError, cl.Error) as error:
                problems.append(str(error))
                continue
            if live.engine.bit_exact:
                return live
            live.engine.release()
            inexact.append(device)
        if inexact:
            return self._load_on(inexact[0], False, lower, moment)
        return self._without_device(lower, moment, problems)

    def _brought(self, lower: Lower, engine: Engine, moment: DivisionState) -> LoadedDivision:
        return LoadedDivision(lower(self._drawing.find_drawer, self._drawing.shared), engine, moment)

    def _load_on(self, device: Device, may_draw: bool, lower: Lower, moment: DivisionState) -> LoadedDivision:

        drawing = self._drawing = self._drawing.moved_to(device if may_draw else None)
        engine = OpenCL(
            device,
            self._schedule,
            lambda plan, shape: trial.passes_trial(device, trial.Family.of(plan, shape, drawing.is_used)),
        )
        return self._brought(lower, engine, moment)

    def _without_device(self, lower: Lower, moment: DivisionState, problems: list[str]) -> LoadedDivision:

        causes, wanted = dict.fromkeys(f"{each.splitlines()[0]}." for each in problems), self._wanted
        if isinstance(wanted, str) and wanted.lower() == "auto" and not (problems and self._schedule == "persistent"):
            self._drawing = self._drawing.moved_to(None)
            live = self._brought(lower, Reference(), moment)
            _warn_once(" ".join(causes))
            return live
        there = f"There are: {', '.join(['reference', *(each.name for each in devices.devices())])}."
        logs = [line for each in problems for line in each.splitlines()[1:]]
        message = " ".join([f"no usable OpenCL device matches {wanted!r}.", *causes, there, HOW_TO_GET_A_DEVICE])
        raise DeviceError("\n".join([message, *logs]))


def _callers_level() -> int:
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe(1)))
    return next(
        k
        for k, each in enumerate(frames, 1)
        if not each.f_globals["__name__"].startswith(("spikenet.running", "spikenet.simulation"))
    )


@cache
def _warn_once(problems: str) -> None:
    parts = ["No usable OpenCL device was found, so the slow NumPy reference runs.", problems, HOW_TO_GET_A_DEVICE]
    warnings.warn(" ".join(filter(None, parts)), NoDeviceWarning, stacklevel=_callers_level())
