"""Where a run's recordings go: to memory, to a file or to a callback. It also keeps an unfinished run's."""

from collections.abc import Callable
from dataclasses import replace
from math import floor, isclose
from time import perf_counter
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.clock import LAST_STEP
from ..base.errors import InputError, NumericalError
from ..base.quantities import MILLISECOND, scalar, shown
from ..recordings.catalog import Catalog
from ..recordings.collector import Collector, DivisionChunk, UnfinishedRun
from ..result import Result
from .divisions import Divisions
from .progress import ProgressAndInterrupt
from .run_segment import RunSegment

_NONE = np.empty(0, np.int64)
_Deliver = Callable[[RunSegment, DivisionChunk], None]
_End = Callable[[RunSegment], None]


class Runner:
    def __init__(self, divisions: Divisions, cluster: Any, catalog: Catalog) -> None:
        self.divisions, self.cluster, self.catalog = divisions, cluster, catalog
        #: What a run in memory had recorded when it stopped with its divisions at different steps, or what a full disk
        #: did not take.
        self.unfinished: UnfinishedRun | None = None
        self.partial_result: Result | None = None
        self.failure: str | None = None
        self.is_running = False
        #: By how much of a step the durations so far exceed the steps that were run, from -0.5 to 0.5.
        self.leftover = 0.0
        self._leftover_at_end = 0.0

    @property
    def step(self) -> int:
        """Where the next run starts."""
        return self.unfinished.start if self.unfinished else min(step for _, step in self.divisions.spans())

    @property
    def furthest(self) -> int:
        return max(step for _, step in self.divisions.spans())

    def _steps(self, duration: Any) -> range:
        if self.failure:
            raise NumericalError(f"this simulation cannot go on: {self.failure}")
        clock, now, length = self.catalog.clock, self.step, scalar(duration, MILLISECOND, "the duration")
        count, self._leftover_at_end = int(clock.steps(length, "the duration", LAST_STEP - now)), self.leftover
        if length and not count:
            raise InputError(f"the duration, {shown(duration)}, is less than half a step of {clock.dt:g} ms")
        if not isclose(length / clock.dt, count, rel_tol=1e-14):
            owed = length / clock.dt + self.leftover
            count = floor(owed + clock.ROUNDING)
            self._leftover_at_end = owed - count
        if now + count < self.furthest:
            raise InputError(
                f"the last run was stopped with some realizations at {clock.time(self.furthest):g} ms, "
                f"so this one must last at least {clock.time(self.furthest - now):g} ms"
            )
        self.partial_result = None
        return range(now, now + count)

    def _opening(self, steps: range) -> Array:
        if self.unfinished:
            return self.unfinished.opening
        if not (unsent := {name: each for name, each in self.divisions.unsent().items() if len(each.stamps) and steps}):
            return _NONE
        firsts = dict(zip(self.catalog.names, self.catalog.first_ids, strict=False))
        return np.concatenate([_NONE, *(firsts[name] + np.repeat(x.neurons, x.counts) for name, x in unsent.items())])

    def _next_steps(self) -> Array:
        """For each row, the first step whose recording has not been handed over."""
        steps = np.concatenate([np.full(len(rows), step) for rows, step in self.divisions.spans()])
        for piece in reversed(self.unfinished.pieces if self.unfinished else []):
            steps[piece.rows.start : piece.rows.stop] = piece.chunk.steps.start
        return steps

    def _advance(self, steps: range, progress: bool | None, deliver: _Deliver, end: _End) -> None:
        """`end` is called however the run ends."""
        rows, earlier = len(self.catalog.realizations), self.unfinished
        done = int((self._next_steps() - steps.start).sum())

        def delivered(piece: DivisionChunk) -> None:
            nonlocal done
            deliver(stretch, piece)
            done += len(piece.rows) * len(piece.chunk.steps)
            attendance.reached(steps.start + done // rows)

        with ProgressAndInterrupt(self.catalog.clock, steps, progress) as attendance:
            stretch = RunSegment(steps.stop, attendance.interrupted, delivered)
            try:
                self.is_running, self.unfinished = True, None
                stretch.devices |= earlier.devices if earlier else {}
                for piece in earlier.pieces if earlier else ():
                    stretch.hand_on(piece)
                if self.cluster:
                    self.cluster.run(stretch, self.divisions)
                else:
                    stretch.run(self.divisions)
            finally:
                self.is_running, self.failure = False, stretch.failure
                if not stretch.devices and not self.cluster:
                    engine = self.divisions.live.engine
                    stretch.devices[engine.device_name] = engine.bit_exact
                try:
                    end(stretch)
                finally:
                    if self.step == steps.stop:  # A run that stopped short leaves the rest to be asked for again.
                        self.leftover = self._leftover_at_end
        if stretch.refusal:
            raise stretch.refusal
        if attendance.interrupted():
            time = self.catalog.clock.time(self.furthest)
            raise KeyboardInterrupt(
                f"stopped at {time:g} ms; what was recorded is in the run's file or callback, or else in partial_result"
            )

    def _collect(self, steps: range, progress: bool | None, deliver: _Deliver, end: _End) -> Result:
        """`end` leaves the result in `partial_result`, where it stays only if the run was stopped."""
        self._advance(steps, progress, deliver, end)
        result, self.partial_result = self.partial_result, None
        assert result is not None
        return result

    def to_memory(self, duration: Any, progress: bool | None) -> Result:
        steps = self._steps(duration)
        if self._next_steps().max() > steps.start:
            raise InputError(
                "a streamed run was stopped with its realizations at different times; stream on until they meet"
            )
        collector = Collector(self.catalog, steps, self._opening(steps))

        def end(stretch: RunSegment) -> None:
            self.partial_result = collector.result(*stretch.provenance)
            if not self.failure and collector.reached.min() < collector.reached.max():
                self.unfinished = collector.unfinished(stretch.devices)

        return self._collect(steps, progress, lambda _, piece: collector.add(piece), end)

    def to_file(self, duration: Any, progress: bool | None, path: Any, overwrite: bool) -> Result:
        from ..io.destination import DiskFull
        from ..io.hdf5.container import AtomicFile
        from ..io.hdf5.result_writer import FileCollector

        shown_before, unfinished, spans = self.partial_result, self.unfinished, list(self.divisions.spans())
        steps, unwritten = self._steps(duration), list[DivisionChunk]()
        self.partial_result, opening = shown_before, self._opening(steps)  # A refusal must leave it be.
        with AtomicFile(path, "result", overwrite=overwrite) as draft:
            collector = FileCollector(draft, self.catalog, steps, opening)
            collector.begin_late(self._next_steps())
            collector.reserve()
            self.partial_result = shown_before if unfinished else None  # It is not yet safe in the file.

            def deliver(stretch: RunSegment, piece: DivisionChunk) -> None:
                unwritten.append(piece)
                if len(unwritten) == 1:
                    collector.reserve_for(piece)
                    collector.add(piece)
                    collector.reserve_ahead(unwritten.pop())

            def end(stretch: RunSegment) -> None:
                self.unfinished = unfinished if spans == list(self.divisions.spans()) else None
                if (refusal := stretch.refusal) and not isinstance(refusal, DiskFull):
                    return
                if is_kept := not steps or bool((collector.reached > collector.began).any()):
                    collector.commit(*stretch.provenance)
                    self.unfinished = None
                if unwritten and not self.failure:
                    start = int(collector.reached.min())
                    still_opening = opening if start == steps.start else _NONE
                    self.unfinished = UnfinishedRun(start, still_opening, unwritten, stretch.devices)
                if isinstance(refusal, DiskFull):
                    is_through = collector.reached.min() == steps.stop
                    stretch.refusal = None if is_through else refusal.followed_by(self._kept(is_kept))
                if is_kept:
                    self.partial_result = Result.load(draft.path)

            return self._collect(steps, progress, deliver, end)

    def _kept(self, is_in_file: bool) -> str:
        """What a full disk has left."""
        now, furthest = (f"{self.catalog.clock.time(step):g} ms" for step in (self.step, self.furthest))
        kept = f"The file holds all up to {now}" if is_in_file else f"Nothing was written, and the time is still {now}"
        least = f" to {furthest} or beyond" if self.furthest > self.step else ""
        return f"{kept}; the simulation can go on from there{least}, with nothing lost."

    def to_callback(self, duration: Any, progress: bool | None, callback: Callable[[Result], Any]) -> None:
        steps = self._steps(duration)
        opening, last = self._opening(steps), perf_counter()

        def deliver(stretch: RunSegment, piece: DivisionChunk) -> None:
            nonlocal last
            span, catalog = piece.chunk.steps, self.catalog.of_rows(slice(piece.rows.start, piece.rows.stop))
            collector = Collector(catalog, span, opening if span.start == steps.start else _NONE)
            collector.add(replace(piece, rows=range(len(piece.rows))))
            seconds, last = perf_counter() - last, perf_counter()
            result = collector.result(*stretch.provenance[:2], seconds)
            if stretch.refusal:  # What was under way when the callback failed.
                earlier = self.partial_result
                follows = earlier and earlier.steps.stop == span.start
                self.partial_result = Result.concatenate(earlier, result) if earlier and follows else result
            else:
                callback(result)

        self._advance(steps, progress, deliver, lambda _: None)
