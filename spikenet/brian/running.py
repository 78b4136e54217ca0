"""One call of Brian's `run`: its reports and its network operations."""

import sys
from time import perf_counter
from typing import Any

from brian2 import Network, second
from brian2.core.network import TextReport

from .session import Session

_STREAMS = {"text": "stdout", "stdout": "stdout", "stderr": "stderr"}


def _no_report(*_: Any) -> None:
    pass


def reporter(report: Any) -> Any:
    if isinstance(report, str):
        if report not in _STREAMS:
            raise ValueError(f"report must be 'text', 'stdout', 'stderr' or a function, not {report!r}")
        return TextReport(getattr(sys, _STREAMS[report]))
    if report is not None and not callable(report):
        raise TypeError(f"report must be 'text', 'stdout', 'stderr' or a function, not a {type(report).__name__}")
    return report or _no_report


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

    def _report_now(self) -> None:
        clocks, self._reported = self._clocks, perf_counter()
        self._network.t_, share = clocks.show(self.tick), (self.tick - clocks.first) / (clocks.last - clocks.first)
        self._call(
            "report", self._report, self.elapsed * second if share else 0 * second, share, self._start, self._duration
        )

    def _call(self, name: str, function: Any, *arguments: Any) -> None:
        """Calls the script's own Python, and takes over what it changes."""
        shown = self._clocks.readings()
        function(*arguments)
        if self._clocks.readings() != shown:
            raise NotImplementedError(f"'{name}' changes a dt or restores the time, within a run")
        for group in (each.group for each in self._session.program.generators):
            # Brian works out their steps only before a run, and until then sends the new indices at the old times.
            if group.active and group._spikes_changed and not self.is_stopped:
                raise NotImplementedError(
                    f"'{name}' sets the spikes of '{group.name}' within a run; do so between runs"
                )
        self._session.take_changes(name)

    @property
    def _must_report(self) -> bool:
        return self._report is not _no_report and perf_counter() > self._reported + self._period

    def _goes_on(self, tick: int) -> bool:
        self.tick = tick
        self._network._stopped |= self.elapsed > self._limit
        return not self.is_stopped and not self._must_report

    def to_the_end(self) -> None:
        """An operation's change to a `TimedArray` would not reach the device, so those are locked meanwhile."""
        tables = [table for table in self._session.program.tables if table.flags.writeable]
        try:
            for table in tables:
                table.flags.writeable = False
            self._report_now()
            while self.tick < self._clocks.last and not self.is_stopped:
                self._go_on()
        finally:
            for table in tables:
                table.flags.writeable = True

    def _go_on(self) -> None:
        """As far as the end of the next tick that has operations, unless a report or a stop comes first."""
        session, clocks = self._session, self._clocks
        due = min([clocks.last, *(clocks.next_due(x.runner.clock, self.tick) for x in session.program.operations)])
        if due > self.tick:
            self.tick = session.run_to(due, 0, self._goes_on)
        if self.tick == due < clocks.last and not self.is_stopped:
            self._tick_with_operations()
            self.tick += 1
        if not self._goes_on(self.tick) or self.tick == clocks.last:
            session.run_to(self.tick, 0, lambda _: True)
            if self._must_report and self.tick < clocks.last:
                self._report_now()

    def _tick_with_operations(self) -> None:
        for runner, slot in self._session.program.operations:
            if self._clocks.next_due(runner.clock, self.tick) == self.tick:
                self._session.run_to(self.tick, slot.phase, lambda _: True)
                self._network.t_, started = self._clocks.show(self.tick), perf_counter()
                self._call(runner.name, runner.run)
                self.spent[runner.name] += perf_counter() - started
