"""The ways in which one network can be run."""

import os
import subprocess
import sys
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

from spikenet.backends.opencl.runtime import tuning


def python(code, *before, timeout=300, **variables):
    """Runs code in a new process, under the command `before` and with more variables in its environment."""
    variables["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    command, environment = [*before, sys.executable, "-c", code], os.environ | variables
    done = subprocess.run(command, capture_output=True, text=True, timeout=timeout, env=environment)
    assert done.returncode == 0, done.stderr
    return done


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
