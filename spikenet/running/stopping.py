"""The condition on which a run stops early."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..base.errors import InputError
from ..base.quantities import MILLISECOND, scalar, shown
from ..recordings.catalog import Catalog

_DEFAULT_INTERVAL = 1.0  # ms


class StopCondition:
    """Tests a user's function at whole multiples of an interval, and notes when it first held in each realization."""

    def __init__(self, function: Callable[[Any], Any], every: Any, catalog: Catalog) -> None:
        if not callable(function):
            raise InputError(f"until must be a function of the result so far, not {shown(function)}")
        self._function, self._clock = function, catalog.clock
        if every is None:
            self._every = max(int(self._clock.steps(_DEFAULT_INTERVAL, "check_every")), 1)
        else:
            self._every = self._clock.interval(scalar(every, MILLISECOND, "check_every"), "check_every")
        #: In ms, by row; NaN where it has not held.
        self.times = np.full(len(catalog.realizations), np.nan)

    def checks(self, steps: range) -> Iterator[int]:
        """The steps at which it is tested. They are counted from time 0, so that splitting a run moves none."""
        return iter(range((steps.start // self._every + 1) * self._every, steps.stop + 1, self._every))

    def is_met(self, so_far: Any, step: int) -> bool:
        """Whether it has held by now in all realizations that have not failed."""
        holds = np.asarray(answer := self._function(so_far))
        if holds.dtype != bool or holds.shape not in ((), self.times.shape):
            raise InputError(
                f"until must return a truth value, or one for each of the {len(self.times)} realizations, "
                f"not {shown(answer)}"
            )
        is_alive = np.isinf(so_far.catalog.failed_at)
        self.times[holds & is_alive & np.isnan(self.times)] = self._clock.time(step)
        return not np.isnan(self.times[is_alive]).any()
