"""Time is a whole number of steps. This converts to and from milliseconds."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from .arrays import Array
from .errors import InputError
from .quantities import MILLISECOND, require_not_negative, scalar

#: No run gets this far: it is 14 years at a step of 0.1 ms. A step then fits in a long with 20 bits to spare.
LAST_STEP = 2**42
LONGEST_DELAY = 2**16 - 1  # steps

_TIE = 1e-6


@dataclass(frozen=True)
class Clock:
    dt: float  # ms
    #: Added before flooring, it rounds to the nearest step, and a tie up.
    ROUNDING: ClassVar[float] = 0.5 + _TIE

    @cached_property
    def ratio(self) -> tuple[float, float]:
        """dt as a quotient of whole numbers if it is one, so that step 3 of 0.1 ms is 0.3, not 0.30000000000000004."""
        simple = Fraction(self.dt).limit_denominator(10**6)
        if abs(simple - Fraction(self.dt)) > self.dt * 1e-15:
            return self.dt, 1.0
        return float(simple.numerator), float(simple.denominator)

    def time(self, steps: Any) -> Any:
        return steps * self.ratio[0] / self.ratio[1]

    def steps(self, times: Any, what: str, most: int = LAST_STEP) -> Array:
        """Converts times in ms to the nearest step. A tie rounds up."""
        require_not_negative(times, MILLISECOND, what)
        steps = np.floor(np.asarray(times) / self.dt + self.ROUNDING)
        if steps.size and not steps.max() <= most:
            raise InputError(f"{what} of {np.max(times):g} ms is past the limit of {most:,} steps")
        return steps.astype(np.int64)

    def count(self, time: float, what: str, most: int = LAST_STEP) -> int:
        """The same for one time, without the cost of NumPy."""
        steps = time / self.dt + self.ROUNDING
        return int(steps) if time >= 0 and steps <= most else int(self.steps(time, what, most))

    def step_at(self, time: Any, what: str) -> int:
        return self.count(scalar(time, MILLISECOND, what), what)

    def interval(self, time: float, what: str) -> int:
        """Converts a repeating interval to steps. It must be whole, since the error of rounding would add up."""
        steps = int(self.steps(time, what))
        if steps == 0 or abs(time / self.dt - steps) > _TIE * steps:
            raise InputError(f"{what} must be a positive multiple of dt = {self.dt:g} ms, not {time:g} ms")
        return steps
