"""Runs a simulation while its recordings stream to a file. If the disk fills up, the run stops with nothing lost."""

from typing import Any

from ..recordings.collector import NO_SPIKES, DivisionChunk, UnfinishedRun
from ..recordings.recordings import R
from ..running.run_segment import RunSegment
from ..running.runner import Runner
from ..running.stopping import StopCondition
from .destination import DiskFull
from .hdf5.container import AtomicFile
from .hdf5.growing_result import ReadableFileCollector
from .hdf5.result_reader import load_result
from .hdf5.result_writer import FileCollector


def run_to_file(
    runner: Runner[R], duration: Any, progress: bool | None, path: Any, overwrite: bool, until: StopCondition | None
) -> R:
    """Runs for the duration, and returns a result that reads from the file at `path`."""
    shown_before, unfinished, spans = runner.partial_result, runner.unfinished, list(runner.divisions.spans())
    steps, unwritten = runner.begin(duration), list[DivisionChunk]()
    runner.partial_result, opening = shown_before, runner.opening_spikes(steps)  # A refusal must leave it be.
    if until:
        runner.require_level_recordings(steps)
    with AtomicFile(path, "result", overwrite=overwrite) as output:
        collector = (ReadableFileCollector if until else FileCollector)(output, runner.present_catalog, steps, opening)
        collector.begin_late(runner.next_steps())
        collector.reserve()
        runner.partial_result = shown_before if unfinished else None  # It is not yet safe in the file.

        def deliver(segment: RunSegment, recorded: DivisionChunk) -> None:
            unwritten.append(recorded)
            if len(unwritten) == 1:
                collector.catalog = runner.present_catalog
                collector.reserve_for(recorded)
                collector.add(recorded)
                collector.reserve_ahead(unwritten.pop())

        def end(segment: RunSegment) -> None:
            runner.unfinished = unfinished if spans == list(runner.divisions.spans()) else None
            if (error := segment.delivery_error) and not isinstance(error, DiskFull):
                return
            if is_kept := not steps or bool((collector.reached > collector.began).any()):
                collector.commit(*segment.provenance)
                runner.unfinished = None
            if unwritten and not runner.failure:
                start = int(collector.reached.min())
                still_opening = opening if start == steps.start else NO_SPIKES
                runner.unfinished = UnfinishedRun(start, still_opening, unwritten, segment.devices)
            if isinstance(error, DiskFull):
                is_through = collector.reached.min() == steps.stop
                segment.delivery_error = None if is_through else error.followed_by(_after_full_disk(runner, is_kept))
            if is_kept:
                runner.partial_result = load_result(runner.result_class, output.path)

        return runner.collect(steps, progress, deliver, end, runner.legs_until(until, collector))


def _after_full_disk(runner: Runner[R], is_in_file: bool) -> str:
    """Tells the user what was kept, and how to go on."""
    now, furthest = (f"{runner.catalog.clock.time(step):g} ms" for step in (runner.step, runner.furthest))
    kept = f"The file holds all up to {now}" if is_in_file else f"Nothing was written, and the time is still {now}"
    least = f" to {furthest} or beyond" if runner.furthest > runner.step else ""
    return f"{kept}; the simulation can go on from there{least}, with nothing lost."
