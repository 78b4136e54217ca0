"""A network's clocks on one grid of ticks."""

from collections.abc import Iterable
from fractions import Fraction
from math import lcm
from typing import Any

from brian2 import Clock

#: A tick is at least this share of the smallest dt, since every tick costs a step.
_FINEST = 10


class Clocks:
    """Every clock's dt is a whole number of ticks. Make this once the clocks know the interval of the run."""

    def __init__(self, objects: Iterable[Any]) -> None:
        users = {each.clock: each.name for each in objects}
        for clock, user in users.items():
            if not isinstance(clock, Clock):
                raise NotImplementedError(f"'{user}' has an {type(clock).__name__}; spikenet runs only regular clocks")
        least = min(clock.dt_ for clock in users)
        ratios = {clock: Fraction(clock.dt_ / least).limit_denominator(_FINEST) for clock in users}
        for clock, ratio in ratios.items():
            if abs(ratio * least / clock.dt_ - 1) > 1e-9:
                raise NotImplementedError(
                    f"'{users[clock]}' has a dt of {clock.dt}, which is no multiple of the smallest, {least * 1e3:g} ms"
                )
        parts = lcm(*(ratio.denominator for ratio in ratios.values()))
        #: In seconds.
        self.tick = least / parts
        self._periods = {clock.name: int(ratio * parts) for clock, ratio in ratios.items()}
        self._clocks = list(users)
        self.first = min(int(clock.variables["timestep"].item()) * self.period(clock) for clock in users)
        self.last = min(int(clock._i_end) * self.period(clock) for clock in users)

    def __contains__(self, clock: Any) -> bool:
        return clock.name in self._periods

    def period(self, clock: Any) -> int:
        return self._periods[clock.name]

    def show(self, tick: int) -> float:
        """Puts each clock at its first time from this tick on, and returns the earliest of those."""
        times = []
        for clock in self._clocks:
            timestep = -(-tick // self.period(clock))
            times.append(timestep * clock.dt_)
            clock.variables["timestep"].set_value(timestep)
            clock.variables["t"].set_value(times[-1])
        return min(times)
