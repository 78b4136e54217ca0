"""A run that writes to a file and can be killed at any moment.

Until it ends, a folder beside the file holds its lock, each finished segment, and a checkpoint written after that.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..base.errors import FileError, InputError
from ..base.quantities import MILLISECOND
from ..io.destination import DiskFull, publish, require_disk, writable, write_errors
from ..io.hdf5.result_writer import save_results
from ..io.schema.network import fingerprint
from ..network.network import Network
from ..recordings.catalog import Catalog
from ..recordings.collector import known_bytes
from ..result import Result
from ..running.cataloging import realizations_to_run
from ..simulation import Simulation
from . import earlier_jobs


def _difference(catalog: Catalog, network: Network, settings: Mapping[str, Any], is_alike: bool = False) -> str | None:
    """Names the first option in which this command differs from the one that made the catalog.

    With `is_alike`, the networks count as equal whatever their fingerprints.
    """
    is_same_network = is_alike or catalog.network_fingerprint == fingerprint(network)
    agreements = {
        "network, --set, --plot or release of spikenet": is_same_network,
        "--seed": catalog.seed == settings["seed"],
        "--noise-seed": catalog.noise_seed == settings["noise_seed"],
        "--precision": catalog.precision == settings["precision"],
        "--realizations": np.array_equal(catalog.realizations, realizations_to_run(network, settings["realizations"])),
    }
    return next((name for name, agrees in agreements.items() if not agrees), None)


class Batch:
    """One job of `spikenet run --out`, which runs in segments with a checkpoint after each."""

    def __init__(self, out: str, resume: bool, overwrite: bool) -> None:
        self._path = writable(out, overwrite or resume, "--overwrite")
        self._resume, self._overwrite = resume, overwrite
        self._folder = self._path.with_name(self._path.name + ".unfinished")
        self._checkpoint, self._joined = self._folder / "checkpoint.h5", self._folder / "joined.h5"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other jobs out. The operating system holds the lock, so it ends with the process, however that ends."""
        from filelock import FileLock, Timeout

        lock = FileLock(self._folder / "lock")
        with write_errors(self._path):
            self._folder.mkdir(exist_ok=True)
            try:
                lock.acquire(blocking=False)
            except Timeout:
                raise FileError(f"another job is writing {self._path}; wait for it, or give another --out") from None
        try:
            if self._checkpoint.exists() and not self._resume:
                raise InputError(f"{self._folder} holds an unfinished run; go on with --resume, or delete that folder")
            yield
        finally:
            with suppress(OSError):  # While it is held, or it could be the next job's.
                Path(lock.lock_file).unlink()
            lock.release()
            with suppress(OSError):  # Unless it holds something.
                self._folder.rmdir()

    def finished(self, network: Network, settings: Mapping[str, Any], duration: Any) -> Result | None:
        """Returns, with --resume, the result that this job has already written. Any other file needs --overwrite."""
        if self._resume and self._path.exists():
            with suppress(FileError):
                result = Result.load(self._path)
                is_as_long = result.steps == range(network.clock.step_at(duration, "--duration"))
                difference = _difference(result.catalog, network, settings) if is_as_long else "--duration"
                if not difference:
                    if not self._checkpoint.exists():  # It was killed while it cleared up.
                        self._clear(but=[])
                    return result
                result.close()
                if not self._overwrite:
                    advice = "choose another name, or replace it with --overwrite"
                    raise InputError(f"{self._path} already exists, from a run with another {difference}; {advice}")
        writable(self._path, self._overwrite, "--overwrite")  # Again, since a job may have ended before the lock.
        return None

    def simulation(self, network: Network, settings: Mapping[str, Any]) -> Simulation:
        if not self._checkpoint.exists():
            return Simulation(network, **settings)
        resumed = Simulation.load(
            self._checkpoint, **{name: settings[name] for name in ("device", "schedule", "on_failure")}
        )
        is_alike = False
        if self._is_from_first_release():
            is_alike = earlier_jobs.is_same_network(resumed.network, network)
            settings = {**settings, "realizations": settings["realizations"] or 1}  # A sweep did not run whole.
        if difference := _difference(resumed._idle.catalog, network, settings, is_alike):
            raise InputError(f"the run in {self._folder} was started with another {difference}")
        return resumed

    def _is_from_first_release(self) -> bool:
        """Says whether 0.1.0 began the job. The checkpoint cannot tell, since it is written again."""
        with Result.load(self._segment_path(0)) as first:
            return not first.catalog.network_fingerprint

    def run(self, simulation: Simulation, duration: Any, every: Any) -> Result:
        clock, now = simulation.network.clock, simulation._idle.step
        if not (end := clock.step_at(duration, "--duration")):
            raise InputError("--duration is less than half a step")
        if now > end:
            raise InputError(f"the run in {self._folder} is at {simulation.t:~}, which is past --duration")
        length = end if every is None else max(clock.step_at(every, "--checkpoint-every"), 1)
        segments, catalog = self._segments_until(now), simulation._idle.catalog
        self._clear(but=segments)
        to_join = known_bytes(catalog, range(now, end)) if now or length < end else 0
        require_disk(self._path, known_bytes(catalog, range(end)), beside=to_join)
        try:
            for first in range(now, end, length):
                segments.append(self._segment_path(first))
                simulation.run(MILLISECOND.attach(clock.time(min(length, end - first))), to=segments[-1]).close()
                if first + length < end:
                    simulation.save(self._checkpoint)
            if len(segments) > 1 or now:  # A segment must outlive the checkpoint that counts on it.
                require_disk(self._path, sum(segment.stat().st_size for segment in segments))
                save_results(map(Result.load, segments), end, self._joined, overwrite=False)
        except DiskFull as error:
            raise error.followed_by(self._after_full_disk(simulation)) from None
        with write_errors(self._path):
            publish(self._joined if self._joined.exists() else segments[0], self._path, self._overwrite)
        self._checkpoint.unlink(missing_ok=True)
        self._clear(but=[])
        return Result.load(self._path)

    def _after_full_disk(self, simulation: Simulation) -> str:
        """Tries to save a checkpoint, and tells how to go on. Without it, the job repeats the last segment."""
        runner = simulation._idle
        if not runner.step:
            return "Make room, and run the same command with --resume."
        if runner.furthest == runner.step:
            with suppress(FileError):
                simulation.save(self._checkpoint)
        return f"{self._folder} holds all up to {simulation.t:~}. Make room, and go on with --resume."

    def _segment_path(self, first: int) -> Path:
        return self._folder / f"from-step-{first}.h5"

    def _segments_until(self, end: int) -> list[Path]:
        paths, step = [], 0
        while step < end:
            paths.append(self._segment_path(step))
            with Result.load(paths[-1]) as segment:
                if not segment.steps.start == step < segment.steps.stop <= end:
                    raise FileError(f"{paths[-1]} does not fit {self._checkpoint}; delete that folder to start over")
                step = segment.steps.stop
        return paths

    def _clear(self, but: list[Path]) -> None:
        """Deletes the job's files, except the checkpoint and those given."""
        patterns = ("from-step-*.h5", self._joined.name, "*.partial")
        for path in {path for pattern in patterns for path in self._folder.glob(pattern)} - set(but):
            path.unlink()
