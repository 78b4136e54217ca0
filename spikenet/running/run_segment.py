"""One call of `run` or `stream`: takes every division to the same step, and hands on what they record."""

from collections.abc import Callable
from functools import partial
from time import perf_counter

from ..backends.engine import Engine, Fault
from ..base.errors import NumericalError
from ..recordings.collector import DivisionChunk
from ..recordings.spike_values import with_values_at_spikes
from .divisions import Divisions
from .loaded_division import LoadedDivision
from .normalizing import normalize_if_due


class RunSegment:
    """The run up to step `end`. It passes each chunk to `deliver`, and stops early if that fails."""

    def __init__(self, end: int, interrupted: Callable[[], bool], deliver: Callable[[DivisionChunk], None]) -> None:
        self.end, self._interrupted, self._deliver, self._began = end, interrupted, deliver, perf_counter()
        #: For each device that took part, whether it is exact.
        self.devices: dict[str, bool] = {}
        #: What `deliver` raised. The run then stops at the next whole step, where it can go on.
        self.delivery_error: BaseException | None = None
        #: Why the state is of no more use.
        self.failure: str | None = None

    @property
    def provenance(self) -> tuple[str, bool, float]:
        return ", ".join(self.devices), all(self.devices.values()), perf_counter() - self._began

    def should_stop(self) -> bool:
        return self._interrupted() or self.delivery_error is not None

    def _stops_after(self, engine: Engine, first: int) -> bool:
        return engine.step > first and self.should_stop()

    def deliver(self, recorded: DivisionChunk) -> None:
        try:
            self._deliver(recorded)
        except BaseException as error:
            self.delivery_error = self.delivery_error or error

    def run(self, divisions: Divisions) -> None:
        for rows, division in divisions.each(lambda _, step: step < self.end and not self.should_stop()):
            engine, first = division.engine, division.engine.step
            while engine.step < self.end and not self._stops_after(engine, first):
                self._run_to(min(normalize_if_due(division), self.end), rows, division, divisions)

    def _run_to(self, end: int, rows: range, division: LoadedDivision, divisions: Divisions) -> None:
        engine, first, go_on = division.engine, division.engine.step, divisions.on_failure == "continue"
        division.send_opening_spikes()
        self.devices[engine.device_name] = engine.bit_exact
        try:
            self.failure = "a run was broken off within a step"
            # At least one chunk: the opening spikes are recorded with it, and no normalization may come twice.
            for chunk in division.run(end - first, partial(self._stops_after, engine, first), go_on):
                joined = with_values_at_spikes(engine.plan, division.lowered.spike_values, chunk)
                self.deliver(DivisionChunk(rows, division.lowered.as_declared(joined)))
            self.failure = None
        except Fault as fault:
            self.failure = division.describe(fault)
            advice = ' With on_failure="continue", the other realizations would go on.'
            raise NumericalError(self.failure + advice * (len(divisions.origins()) > 1)) from None
