"""How far each realization has come within a chunk, and what the last launch reported of it."""

import numpy as np

from ....base.arrays import U32, Array
from .. import structs

_NEVER = 2**32 - 1
_FIELDS = structs.PROGRESS.fields
assert _FIELDS is not None
#: Their places among the words of a Progress.
_LOGGED, _FAULTS, _SPENT = (_FIELDS[name][1] // U32.itemsize for name in ("logged", "faults", "spent"))


class Clocks:
    """The fields of all realizations' `Progress`. Its arrays are views, and must be changed in place.

    A short run spends more on calling NumPy than on its steps, so what it needs to know is kept as plain numbers.
    """

    def __init__(self, progress: Array, realizations: Array) -> None:
        """`progress` is what each launch is given."""
        progress["realization"], progress["stop"] = realizations, _NEVER
        self.clock, self.until = progress["clock"], progress["until"]
        #: What a launch has made of it is read into this.
        self.report = np.zeros(len(progress), structs.PROGRESS)
        self.logged, self.faults, self.spent = (self.report[name] for name in ("logged", "faults", "spent"))
        self.noted = self.report["noted"]
        self._words, self._stops = self.report.view(U32).reshape(len(progress), -1), list(self.report["stop"].T)
        #: How many realizations have steps left to take.
        self.unfinished = 0
        #: Over all realizations, in the last launch.
        self.most_logged, self.most_spent, self.has_faults = 0, 0, False

    def begin(self, steps: int, failed: Array | None) -> None:
        """All are to take so many steps, but those in the mask."""
        self.clock.fill(0)
        self.until.fill(steps)
        self.unfinished = len(self.clock)
        if failed is not None:
            self.end_at(np.where(failed, 0, steps))

    def end_at(self, until: Array) -> None:
        self.until[:] = until
        self._count_unfinished()

    def _count_unfinished(self) -> None:
        is_through = self.clock.tobytes() == self.until.tobytes()
        self.unfinished = 0 if is_through else int(np.count_nonzero(self.clock < self.until))

    def sum_up_report(self) -> None:
        most = (self._words[0] if len(self._words) == 1 else self._words.max(axis=0)).tolist()
        self.most_logged, self.most_spent, self.has_faults = most[_LOGGED], most[_SPENT], most[_FAULTS] > 0

    def advance(self) -> None:
        """Moves each clock to where the report says that it halted."""
        np.minimum(np.minimum(*self._stops), self.until, out=self.clock)
        self._count_unfinished()
