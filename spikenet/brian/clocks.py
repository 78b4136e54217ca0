"""A network's clocks on one grid of ticks."""

from collections.abc import Sequence
from fractions import Fraction
from math import lcm
from typing import Any

import numpy as np
from brian2 import Clock, CodeRunner, Group, NetworkOperation, StateMonitor, second

from ..base.arrays import Array

#: A tick is at least this share of the smallest dt, since every tick costs a step.
_FINEST = 10


def _times_of(clock: Any) -> Array:
    """Those of an `EventClock`, which ends them with infinity."""
    return clock.variables["times"].get_value()[:-1]


class Clocks:
    """Every dt, and every time of an `EventClock`, is a whole number of ticks. The clocks know the run's interval."""

    def __init__(self, objects: Sequence[Any]) -> None:
        self._clocks = list({each.clock for each in objects})
        # An inactive group still has a time that others may read.
        objects = [x for x in objects if x.active or not isinstance(x, CodeRunner | NetworkOperation)] or objects
        users = {each.clock: each.name for each in objects}
        for each in objects:
            if not isinstance(each.clock, Clock) and isinstance(each, Group) and not isinstance(each, StateMonitor):
                raise NotImplementedError(f"'{each.name}' is a group, and so needs a clock with a dt")
        regular = [clock for clock in users if isinstance(clock, Clock)]
        least, parts = min((clock.dt_ for clock in regular), default=1e-4), 1
        spans = {clock: np.array([clock.dt_]) if clock in regular else _times_of(clock) for clock in users}
        for clock, ratios in ((clock, span / least) for clock, span in spans.items()):
            parts = lcm(parts, *(Fraction(x).limit_denominator(_FINEST).denominator for x in np.unique(ratios % 1)))
            if parts > _FINEST or not np.allclose(ratios * parts, np.rint(ratios * parts), rtol=1e-9, atol=1e-9):
                raise NotImplementedError(
                    f"the clock of '{users[clock]}' does not keep to multiples of the smallest dt, which is the "
                    f"{least * 1e3:g} ms of {[users[x] for x in regular if x.dt_ == least]}"
                )
        #: In seconds.
        self.tick = least / parts
        ticks = {clock: np.rint(span / self.tick).astype(np.int64) for clock, span in spans.items()}
        self._periods = {clock.name: int(np.gcd.reduce(own)) or 1 for clock, own in ticks.items()}
        self._listed = {clock.name: own for clock, own in ticks.items() if clock not in regular}
        self.first = min(self._tick_of(clock, clock.variables["timestep"].item()) for clock in users)
        self.last = min(self._tick_of(clock, clock._i_end) for clock in users)
        if not regular:  # Nothing happens after the last listed time.
            self.last = min(self.last, max(int(own.max(initial=0)) for own in ticks.values()) + 1)

    def __contains__(self, clock: Any) -> bool:
        return clock.name in self._periods

    def period(self, clock: Any) -> int:
        """A clock is due only at multiples of this."""
        return self._periods[clock.name]

    def listed(self, clock: Any) -> Array | None:
        """The ticks of an `EventClock`."""
        return self._listed.get(clock.name)

    def _tick_of(self, clock: Any, timestep: int) -> int:
        if (listed := self.listed(clock)) is None:
            return int(timestep) * self.period(clock)
        return int(listed[timestep]) if timestep < len(listed) else 2**62

    def _timestep(self, clock: Any, tick: int) -> int:
        listed = self.listed(clock)
        return -(-tick // self.period(clock)) if listed is None else int(np.searchsorted(listed, tick))

    def next_due(self, clock: Any, tick: int) -> int:
        """Its first tick from this one on."""
        return self._tick_of(clock, self._timestep(clock, tick))

    def readings(self) -> list[Any]:
        return [clock.variables[x].item() for clock in self._clocks for x in ("t", "dt") if x in clock.variables]

    def show(self, tick: int) -> float:
        """Puts each clock at its first time from this tick on, and returns the earliest of those."""
        times = []
        for clock in self._clocks:
            if clock not in self:
                clock.set_interval(tick * self.tick * second, tick * self.tick * second)
                continue
            timestep = self._timestep(clock, tick)
            times.append(timestep * clock.dt_ if isinstance(clock, Clock) else float(clock[timestep]))
            clock.variables["timestep"].set_value(timestep)
            clock.variables["t"].set_value(times[-1])
        return min(times)
