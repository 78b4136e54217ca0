"""A run that writes to a file and can be killed at any moment.

Until it ends, a folder beside the file holds each finished stretch, and a checkpoint that is written after it.
"""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..files.destination import writable
from ..files.packing import pack_network
from ..files.result_file import save_results
from ..network.network import Network
from ..quantities import MILLISECOND
from ..results.result import Result
from ..running.simulation import Simulation


class Batch:
    def __init__(self, out: str, resume: bool) -> None:
        self._path = writable(out, True)
        self._folder = self._path.with_name(self._path.name + ".unfinished")
        self._checkpoint = self._folder / "checkpoint.h5"
        if self._checkpoint.exists() and not resume:
            raise InputError(f"{self._folder} holds an unfinished run; go on with --resume, or delete that folder")

    def simulation(self, network: Network, settings: Mapping[str, Any]) -> Simulation:
        if not self._checkpoint.exists():
            return Simulation(network, **settings)
        resumed = Simulation.load(self._checkpoint, device=settings["device"], schedule=settings["schedule"])
        old, new = pack_network(resumed.network), pack_network(network)
        agreements = {
            "network, --set or --plot": old.document == new.document
            and all(map(np.array_equal, old.arrays, new.arrays)),
            "--seed": resumed.seed == settings["seed"],
            "--precision": resumed.precision == settings["precision"],
            "--realizations": len(resumed.realizations) == settings["realizations"],
        }
        for name, agrees in agreements.items():
            if not agrees:
                raise InputError(f"the run in {self._folder} was started with another {name}")
        return resumed

    def run(self, simulation: Simulation, duration: Any, every: Any) -> Result:
        clock = simulation.network.clock
        end, now = clock.step_at(duration, "--duration"), clock.step_at(simulation.t, "the time")
        if not end:
            raise InputError("--duration is less than half a step")
        if now > end:
            raise InputError(f"the run in {self._folder} is at {simulation.t:~}, which is past --duration")
        length = end if every is None else max(clock.step_at(every, "--checkpoint-every"), 1)
        self._folder.mkdir(exist_ok=True)
        for first in range(now, end, length):
            simulation.run(
                MILLISECOND.attach(clock.time(min(length, end - first))), to=self._stretch(first), overwrite=True
            )
            if first + length < end:
                simulation.save(self._checkpoint)
        paths, step = [], 0
        while step < end:
            paths.append(self._stretch(step))
            step = Result.load(paths[-1]).steps.stop
        if len(paths) == 1 and not now:
            paths[0].replace(self._path)
        else:
            save_results(map(Result.load, paths), end, self._path, True)
        self._checkpoint.unlink(missing_ok=True)  # First, so that no checkpoint outlives its stretches.
        shutil.rmtree(self._folder)
        return Result.load(self._path)

    def _stretch(self, first: int) -> Path:
        return self._folder / f"from-step-{first}.h5"
