"""The ways in which one network can be run."""

from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any
from unittest.mock import patch

from spikenet.backends.opencl import tuning


@dataclass(frozen=True)
class Variant:
    device: Any
    schedule: str = "auto"
    gpu_kernel: bool = False

    @property
    def options(self):
        return {"device": getattr(self.device, "handle", self.device), "schedule": self.schedule}

    def in_force(self):
        return patch.object(tuning, "choose_shape", tuning.gpu_shape) if self.gpu_kernel else nullcontext()

    def __str__(self):
        if self.device == "reference":
            return "reference"
        return f"{self.device.handle.platform.name.split()[0]}-{self.schedule}{'-gpu-kernel' * self.gpu_kernel}"
