"""One call of Brian's `run`: its reports and its network operations."""

import sys
from time import perf_counter
from typing import Any

from brian2 import Network, second
from brian2.core.network import TextReport

from .session import Session

_STREAMS = {"text": "stdout", "stdout": "stdout", "stderr": "stderr"}


def reporter(report: Any) -> Any:
    if isinstance(report, str):
        if report not in _STREAMS:
            raise ValueError(f"report must be 'text', 'stdout', 'stderr' or a function, not {report!r}")
        return TextReport(getattr(sys, _STREAMS[report]))
    if report is not None and not callable(report):
        raise TypeError(f"report must be 'text', 'stdout', 'stderr' or a function, not a {type(report).__name__}")
    return report or (lambda *_: None)


class Run:
    def __init__(self, network: Any, session: Session, duration: Any, report: Any, period: float, limit: Any) -> None:
        """It reports every `period` seconds, and stops after a `limit` on its own time."""
        self._network, self._session, self._clocks = network, session, session.program.clocks
        self._start, self._duration, self._report, self._period = network.t, duration, report, period
        self._limit = float("inf") if limit is None else float(limit)
        self._began = self._reported = perf_counter()
        self.tick = self._clocks.first
        #: The seconds that each network operation took.
        self.spent = {each.runner.name: 0.0 for each in session.program.operations}

    @property
    def elapsed(self) -> float:
        return perf_counter() - self._began

    @property
    def is_stopped(self) -> bool:
        return bool(self._network._stopped or Network._globally_stopped)

    def report(self, share: float) -> None:
        self._reported = perf_counter()
        self._report(self.elapsed * second if share else 0 * second, share, self._start, self._duration)

    def _goes_on(self, tick: int) -> bool:
        self.tick, clocks = tick, self._clocks
        if perf_counter() > self._reported + self._period:
            self._network.t_ = clocks.show(tick)
            self.report((tick - clocks.first) / (clocks.last - clocks.first))
        self._network._stopped |= self.elapsed > self._limit
        return not self.is_stopped

    def to_the_end(self) -> None:
        session, operations, last = self._session, self._session.program.operations, self._clocks.last
        while self.tick < last and not self.is_stopped:
            due = min([last, *(self._clocks.next_due(each.runner.clock, self.tick) for each in operations)])
            self.tick = session.run_to(due, 0, self._goes_on) if not operations or due > self.tick else self.tick
            if self.tick < last and not self.is_stopped:
                self._tick_with_operations()
                self._goes_on(self.tick + 1)
        session.run_to(self.tick, 0, lambda _: True)

    def _tick_with_operations(self) -> None:
        for runner, slot in self._session.program.operations:
            if self._clocks.next_due(runner.clock, self.tick) == self.tick:
                self._session.run_to(self.tick, slot.phase, lambda _: True)
                self._network.t_, started = self._clocks.show(self.tick), perf_counter()
                runner.run()
                self.spent[runner.name] += perf_counter() - started
                self._session.take_changes(runner.name)
