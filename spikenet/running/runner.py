"""Runs a simulation, and sends its recordings to memory or to a callback. `io.streaming` sends them to a file."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from math import floor, isclose
from time import perf_counter
from typing import Any, Generic

import numpy as np

from ..base.arrays import Array
from ..base.clock import LAST_STEP
from ..base.errors import InputError, NumericalError
from ..base.quantities import MILLISECOND, scalar, shown
from ..recordings.catalog import Catalog
from ..recordings.collector import NO_SPIKES, Collector, DivisionChunk, UnfinishedRun
from ..recordings.joining import joined
from ..recordings.recordings import R
from .cluster import Cluster
from .divisions import Divisions
from .progress import ProgressAndInterrupt
from .run_segment import RunSegment
from .stopping import StopCondition

_Deliver = Callable[[RunSegment, DivisionChunk], None]
_End = Callable[[RunSegment], None]
#: Yields the steps that a run goes to in turn. All divisions meet at each, and the run ends with the last.
_Legs = Callable[[RunSegment], Iterable[int]]


class Runner(Generic[R]):
    """Advances all divisions of a simulation, and remembers how its last run ended."""

    def __init__(self, divisions: Divisions, cluster: Cluster | None, catalog: Catalog, result_class: type[R]) -> None:
        self.result_class = result_class
        self.divisions, self.cluster, self.catalog = divisions, cluster, catalog
        #: What a run in memory had recorded when it stopped with its divisions at different steps, or what a full disk
        #: did not take.
        self.unfinished: UnfinishedRun | None = None
        self.partial_result: R | None = None
        self.failure: str | None = None
        self.is_running = False
        #: A run waits for its stop condition, which may read the state.
        self.is_paused = False
        self.stop_times: Array | None = None
        #: By how much of a step the durations so far exceed the steps that were run, from -0.5 to 0.5.
        self.leftover = 0.0
        self._leftover_at_end = 0.0

    @property
    def step(self) -> int:
        """The step at which the next run starts."""
        return self.unfinished.start if self.unfinished else min(self.divisions.steps())

    @property
    def furthest(self) -> int:
        return max(self.divisions.steps())

    def require_unpaused(self) -> None:
        if self.is_paused:
            raise InputError("a stop condition can only read the simulation; change it once the run has returned")

    @property
    def present_catalog(self) -> Catalog:
        """The catalog, with the failures so far."""
        return replace(self.catalog, failures=failures) if (failures := self.divisions.failures()) else self.catalog

    def begin(self, duration: Any) -> range:
        """Checks the duration of a new run, forgets the last partial result, and returns the steps to run."""
        self.require_unpaused()
        if self.failure:
            raise NumericalError(f"this simulation cannot go on: {self.failure}")
        clock, now, length = self.catalog.clock, self.step, scalar(duration, MILLISECOND, "the duration")
        if abs(length) <= clock.time(now) * 1e-14:  # What rounding leaves of `end - sim.t`.
            length = 0.0
        count, self._leftover_at_end = clock.count(length, "the duration", LAST_STEP - now), self.leftover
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
        self.partial_result = self.stop_times = None
        return range(now, now + count)

    def seek(self, step: int, noise_seed: int) -> None:
        if self.failure:
            raise NumericalError(f"this simulation cannot go on: {self.failure}")
        self.divisions.seek(step, noise_seed)
        timings = {(part, name, min(when, step)): x for (part, name, when), x in self.catalog.timings.items()}
        if timings or noise_seed != self.catalog.noise_seed:
            self.catalog = replace(self.catalog, timings=timings, noise_seed=noise_seed)
        self.leftover, self.unfinished = 0.0, None

    def opening_spikes(self, steps: range) -> Array:
        """Returns the row and the neuron of each source's spike that is stamped with the start of the run."""
        if self.unfinished:
            return self.unfinished.opening
        if not (unsent := list(self.divisions.unsent()) if steps else []):
            return NO_SPIKES
        firsts = dict(zip(self.catalog.names, self.catalog.first_ids, strict=False))
        parts = [np.array([rows, firsts[name] + ids]).T.repeat(counts, 0) for name, rows, ids, counts in unsent]
        if len(parts) == 1:  # Each part is sorted by row.
            return parts[0]
        spikes = np.concatenate(parts)
        return spikes[np.argsort(spikes[:, 0], kind="stable")]

    def next_steps(self) -> Array:
        """Returns, for each row, the first step whose recording has not been delivered."""
        steps = np.concatenate([np.full(len(rows), step) for rows, step in self.divisions.spans()])
        for recorded in reversed(self.unfinished.chunks if self.unfinished else []):
            steps[recorded.rows.start : recorded.rows.stop] = recorded.chunk.steps.start
        return steps

    def _advance(
        self, steps: range, progress: bool | None, deliver: _Deliver, end: _End, legs: _Legs | None = None
    ) -> None:
        """Runs the steps, and calls `deliver` with each chunk. `end` is called however the run ends."""
        rows, earlier = len(self.catalog.realizations), self.unfinished
        done = int((self.next_steps() - steps.start).sum()) if len(self.divisions) > 1 or earlier else 0

        def delivered(recorded: DivisionChunk) -> None:
            nonlocal done
            deliver(segment, recorded)
            done += len(recorded.rows) * len(recorded.chunk.steps)
            watcher.reached(steps.start + done // rows)

        with ProgressAndInterrupt(self.catalog.clock, steps, progress) as watcher:
            segment = RunSegment(steps.stop, watcher.interrupted, delivered)
            try:
                self.is_running, self.unfinished = True, None
                segment.devices |= earlier.devices if earlier else {}
                for recorded in earlier.chunks if earlier else ():
                    segment.deliver(recorded)
                for step in legs(segment) if legs else [steps.stop]:
                    segment.end = step
                    if self.cluster:
                        self.cluster.run(segment, self.divisions)
                    else:
                        segment.run(self.divisions)
            finally:
                self.is_running, self.failure = False, segment.failure
                if not segment.devices and not self.cluster:
                    engine = self.divisions.loaded.engine
                    segment.devices[engine.device_name] = engine.bit_exact
                try:
                    end(segment)
                finally:
                    if self.step == steps.stop:  # A run that stopped short leaves the rest to be asked for again.
                        self.leftover = self._leftover_at_end
        if segment.delivery_error:
            raise segment.delivery_error
        if watcher.interrupted():
            time = self.catalog.clock.time(self.furthest)
            raise KeyboardInterrupt(
                f"stopped at {time:g} ms; what was recorded is in the run's file or callback, or else in partial_result"
            )

    def collect(
        self, steps: range, progress: bool | None, deliver: _Deliver, end: _End, legs: _Legs | None = None
    ) -> R:
        """Runs the steps, and returns the result that `end` puts in `partial_result`. It stays there after an error."""
        self._advance(steps, progress, deliver, end, legs)
        result, self.partial_result = self.partial_result, None
        assert result is not None
        return result

    def to_memory(self, duration: Any, progress: bool | None, until: StopCondition | None = None) -> R:
        steps = self.begin(duration)
        self.require_level_recordings(steps)
        collector = Collector(self.catalog, steps, self.opening_spikes(steps))

        def end(segment: RunSegment) -> None:
            collector.catalog = self.present_catalog
            self.partial_result = collector.result(self.result_class, *segment.provenance)
            if not self.failure and not collector.is_level:
                self.unfinished = collector.unfinished(segment.devices)

        legs = self.legs_until(until, collector)
        return self.collect(steps, progress, lambda _, recorded: collector.add(recorded), end, legs)

    def require_level_recordings(self, steps: range) -> None:
        if (self.next_steps().max() if self.unfinished else self.furthest) > steps.start:
            raise InputError(
                "a streamed run was stopped with its realizations at different times; stream on until they meet"
            )

    def legs_until(self, until: StopCondition | None, collector: Collector) -> _Legs | None:
        """Cuts a run where its stop condition is tested on what the collector has, and ends it there if that holds."""
        if until is None:
            return None
        steps, self.stop_times = collector.steps, until.times

        def legs(segment: RunSegment) -> Iterable[int]:
            for step in until.checks(range(max(steps.start, self.furthest - 1), steps.stop)):
                yield step
                if segment.should_stop():
                    return
                collector.merge_blocks()
                collector.catalog = self.present_catalog
                if self._is_met(until, collector.result(self.result_class, *segment.provenance)):
                    return
            yield steps.stop

        return legs

    def _is_met(self, until: StopCondition, so_far: R) -> bool:
        self.is_running, self.is_paused = False, True
        try:
            return until.is_met(so_far, self.step)
        finally:
            self.is_running, self.is_paused = True, False

    def to_callback(self, duration: Any, progress: bool | None, callback: Callable[[R], Any]) -> None:
        steps = self.begin(duration)
        opening, last = self.opening_spikes(steps), perf_counter()

        def deliver(segment: RunSegment, recorded: DivisionChunk) -> None:
            nonlocal last
            span, catalog = (
                recorded.chunk.steps,
                self.present_catalog.of_rows(slice(recorded.rows.start, recorded.rows.stop)),
            )
            own = opening[slice(*np.searchsorted(opening[:, 0], [recorded.rows.start, recorded.rows.stop]))]
            collector = Collector(
                catalog, span, own - [recorded.rows.start, 0] if span.start == steps.start else NO_SPIKES
            )
            collector.add(replace(recorded, rows=range(len(recorded.rows))))
            seconds, last = perf_counter() - last, perf_counter()
            result = collector.result(self.result_class, *segment.provenance[:2], seconds)
            if segment.delivery_error:  # What was under way when the callback failed.
                earlier = self.partial_result
                follows = earlier and earlier.steps.stop == span.start
                self.partial_result = joined([earlier, result]) if earlier and follows else result
            else:
                callback(result)

        self._advance(steps, progress, deliver, lambda _: None)
