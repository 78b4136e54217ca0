"""One call of `run` or `stream`: takes every division to the same step, and hands on what they record."""

from collections.abc import Callable
from functools import partial
from time import perf_counter

from ..backends.engine import Engine, Fault
from ..base.errors import NumericalError
from ..recordings.collector import DivisionChunk
from .divisions import Divisions


class RunSegment:
    def __init__(self, end: int, interrupted: Callable[[], bool], deliver: Callable[[DivisionChunk], None]) -> None:
        self.end, self._interrupted, self._deliver, self._began = end, interrupted, deliver, perf_counter()
        #: For each device that took part, whether it is exact.
        self.devices: dict[str, bool] = {}
        #: What `deliver` raised. The run then stops at the next whole step, where it can go on.
        self.refusal: BaseException | None = None
        #: Why the state is of no more use.
        self.failure: str | None = None

    @property
    def provenance(self) -> tuple[str, bool, float]:
        return ", ".join(self.devices), all(self.devices.values()), perf_counter() - self._began

    def should_stop(self) -> bool:
        return self._interrupted() or self.refusal is not None

    def _stops_after(self, engine: Engine, first: int) -> bool:
        return engine.step > first and self.should_stop()

    def hand_on(self, piece: DivisionChunk) -> None:
        try:
            self._deliver(piece)
        except BaseException as error:
            self.refusal = self.refusal or error

    def run(self, divisions: Divisions) -> None:
        for rows, live in divisions.each(lambda _, step: step < self.end and not self.should_stop()):
            engine, first = live.engine, live.engine.step
            live.send_opening_spikes()
            self.devices[engine.device_name] = engine.bit_exact
            try:
                self.failure = "a run was broken off within a step"
                # At least one chunk, with which the opening spikes are recorded.
                for chunk in engine.run(self.end - first, partial(self._stops_after, engine, first)):
                    self.hand_on(DivisionChunk(rows, chunk))
                self.failure = None
            except Fault as fault:
                self.failure = live.describe(fault)
                raise NumericalError(self.failure) from None
