"""Lays Brian's order within a tick onto spikenet's steps.

Within a step, an element sees the others only as the last step left them. So wherever an object reads what another
population has just written, a new *phase* begins, and each phase is a step of its own. If the first phase needs nothing
of the last, the two *overlap*: one step finishes a tick and begins the next. A network of neurons and synapses then
takes one step a tick, whose first half is the synapses and resets of the tick before.
"""

from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple


class Slot(NamedTuple):
    """When something happens: in this phase of the ticks that are multiples of the period."""

    phase: int
    period: int


class Phases:
    """Takes the objects in Brian's order."""

    def __init__(self, may_overlap: bool) -> None:
        self.may_overlap = may_overlap
        self.present = 0
        self._last_used = -1
        self._written: set[Hashable] = set()
        self._written_last: set[Hashable] = set()
        self._read_first: set[Hashable] = set()
        self._deferred: list[Callable[[], None]] = []
        #: What the deferred additions change or read.
        self.awaited: set[Hashable] = set()

    def place(self, reads: Iterable[Hashable] = ()) -> int:
        """The phase for the next object, which reads these things from outside its own element."""
        reads = set(reads)
        if self.must_wait(reads):
            self.cut()
        if self.present == 0:
            self._read_first |= reads
        self._last_used, self._written_last = self.present, self._written
        return self.present

    def must_wait(self, reads: Iterable[Hashable]) -> bool:
        return not self._written.isdisjoint(reads)

    def wrote(self, what: Hashable) -> None:
        self._written.add(what)

    def defer(self, addition: Callable[[], None], arrays: Iterable[Hashable]) -> None:
        """It opens the next phase. Other additions can join it, if the phase is cut before its arrays are next used."""
        self._deferred.append(addition)
        self.awaited.update(arrays)

    def cut(self) -> int:
        """Ends the present phase, if anything is in it, and returns the next."""
        if self._last_used == self.present:
            self.present, self._written = self.present + 1, set()
            deferred, self._deferred, self.awaited = self._deferred, [], set()
            for addition in deferred:
                addition()
        return self.present

    @property
    def overlaps(self) -> bool:
        return self.may_overlap and self._last_used > 0 and not self._read_first & self._written_last

    @property
    def steps(self) -> int:
        """The steps that a tick takes."""
        return max(self._last_used + (not self.overlaps), 1)
