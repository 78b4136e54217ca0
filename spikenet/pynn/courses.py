"""Values that change in steps at known times, such as a rate that starts and stops."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.clock import Clock
from ..units import ms
from ..values.sampled import Sampled

#: PyNN's default durations are at least this many ms, and mean for ever.
FOR_EVER = 1e10
#: A step that no run reaches.
NEVER = 2**50
#: The size of a time series.
_MOST_VALUES = 2**24


def nearest_steps(times: Any, dt: float) -> Array:
    return np.where(np.less(times, FOR_EVER), np.floor(np.divide(times, dt) + Clock.ROUNDING), NEVER).astype(np.int64)


def next_steps(times: Any, dt: float) -> Array:
    """The first whole steps that are not before these times."""
    return np.ceil(np.minimum(np.divide(times, dt), NEVER) - 1e-6).astype(np.int64)


def times_of(steps: Any, dt: float) -> Array:
    """In ms, and without the last bit's error that would make three steps of 0.1 ms differ from 0.3 ms."""
    return np.round(np.multiply(steps, dt), 9)


def one_if_equal(values: Array) -> Array:
    """A single number where that will do, because it takes no memory on the device."""
    return values[0] if np.ndim(values) and len(values) and (values == values[0]).all() else values


@dataclass(frozen=True)
class Course:
    """A value for one neuron or for each, which changes only at the steps in `changes`."""

    changes: Array
    #: From a column of steps to plain values, indexed [step, neuron].
    at: Callable[[Array], Array]
    unit: Any

    def delayed(self, steps: int) -> "Course":
        return Course(self.changes + steps, lambda when: self.at(when - steps), self.unit)

    def within(self, start: Array, stop: Array) -> "Course":
        """It is zero before the step `start`, and from `stop` on."""
        changes = np.unique(np.hstack([self.changes, start, stop]))
        return Course(changes, lambda when: self.at(when) * ((start <= when) & (when < stop)), self.unit)

    def series(self, now: int, dt: float, most_times: int) -> tuple[Any, int]:
        """What spikenet takes for its values from the step `now` on, and the step up to which that is right.

        A time series has even intervals, so it may have to end early to fit in memory.
        """
        ahead = self.changes[(self.changes > now) & (self.changes < NEVER)] - now
        present = self.at(np.array([[now]]))[0]
        if not len(ahead):
            return one_if_equal(present) * self.unit, NEVER
        intervals = np.gcd.accumulate(ahead)
        count = np.count_nonzero(ahead // intervals <= np.clip(_MOST_VALUES // len(present), 1, most_times))
        every = int(intervals[count - 1])
        values = self.at(now + np.arange(0, ahead[count - 1] + 1, every)[:, None])
        values = values[:, 0] if (values == values[:, :1]).all() else values
        return Sampled(values * self.unit, every * dt * ms), now + int(ahead[count]) if count < len(ahead) else NEVER


def constant(values: Array, unit: Any) -> Course:
    row = np.atleast_1d(one_if_equal(values)).astype(float)
    return Course(np.zeros(0, np.int64), lambda when: np.broadcast_to(row, (len(when), len(row))), unit)


def staircases(steps: Sequence[Array], values: Sequence[Array], before: float, unit: Any) -> Course:
    """For each neuron, its values from each of its sorted steps on."""
    levels = [np.concatenate([[before], each]) for each in values]

    def at(when: Array) -> Array:
        return np.hstack([own[np.searchsorted(x, when, "right")] for x, own in zip(steps, levels, strict=True)])

    return Course(np.unique(np.concatenate(steps)), at, unit)


def succession(courses: Sequence[tuple[int, Course]]) -> Course:
    """Each course takes over at its step, and the first also holds before its own."""

    def at(when: Array) -> Array:
        values = courses[0][1].at(when)
        for step, course in courses[1:]:
            values = np.where(when >= step, course.at(when), values)
        return values

    changes: list[Any] = [[step for step, _ in courses], *(course.changes for _, course in courses)]
    return Course(np.unique(np.concatenate(changes)), at, courses[0][1].unit)
