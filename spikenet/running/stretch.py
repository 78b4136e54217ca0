"""One call of `run` or `stream`: takes every division to the same step, and hands on what they record."""

from collections.abc import Callable
from time import perf_counter
from typing import Any

from ..backends.engine import Fault
from ..errors import NumericalError
from ..results.collector import Piece
from .divisions import Divisions


class Stretch:
    def __init__(self, end: int, interrupted: Callable[[], bool], deliver: Callable[[Piece], None]) -> None:
        self.end, self._interrupted, self._deliver, self._began = end, interrupted, deliver, perf_counter()
        #: For each device that took part, whether it is exact.
        self.devices: dict[str, bool] = {}
        #: What `deliver` raised. The run then stops at the next whole step, where it can go on.
        self.refusal: Exception | None = None
        #: Why the state is of no more use.
        self.failure: str | None = None

    @property
    def provenance(self) -> tuple[str, bool, float]:
        return ", ".join(self.devices), all(self.devices.values()), perf_counter() - self._began

    def should_stop(self) -> bool:
        return self._interrupted() or self.refusal is not None

    def hand_on(self, piece: Piece) -> None:
        try:
            self._deliver(piece)
        except Exception as error:
            self.refusal = self.refusal or error

    def run(self, divisions: Divisions) -> None:
        for rows, live in divisions.each(lambda _, step: step < self.end and not self.should_stop()):
            engine = live.engine
            live.send_opening_spikes()
            self.devices[engine.device_name] = engine.bit_exact
            try:
                self.failure = "a run was broken off within a step"
                for chunk in engine.run(self.end - engine.step, self.should_stop):
                    self.hand_on(Piece(rows, chunk))
                self.failure = None
            except Fault as fault:
                self.failure = live.describe(fault)
                raise NumericalError(self.failure) from None


class ClusterStretch(Stretch):
    def __init__(self, cluster: Any, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._cluster = cluster

    def run(self, divisions: Divisions) -> None:
        for devices, pieces in self._cluster.advance(divisions, self.end, self.should_stop):
            self.devices |= devices
            for piece in pieces:
                self.hand_on(piece)
