"""The calendars in which each part lists its plastic rows ahead of their steps; see kernels/calendar.cl."""

from collections.abc import Sequence
from typing import NamedTuple

from ....plan import SynapseIndex
from ..shape import CALENDAR_HEAD, padded
from .arrangement import Arrangement

#: A list holds this share of a part's rows. At 0.1 ms that many are due if the sources fire at 300 Hz.
SHARE_OF_ROWS = 1 / 32
_ENTRIES_OF_A_ROW = 4  # in all lists together, which bounds the memory that long delays take
SPARE_ENTRIES = 15


def needs_calendar(synapses: SynapseIndex) -> bool:
    return any(len(each.distinct_delays) > 1 for each in synapses.variants)


class Calendar(NamedTuple):
    """The fields of a Plastic that describe a projection's calendars. There is one for each realization and part."""

    calendar: int
    calendar_words: int
    calendar_mask: int
    list_words: int
    list_capacity: int
    longest_lag: int

    @classmethod
    def of(cls, synapses: SynapseIndex, arranged: Sequence[Arrangement], entry_words: int, offset: int) -> "Calendar":
        lag = max(int(each.lags.max(initial=1)) for each in synapses.variants)
        rows, slots = max(each.row_count // each.ownership.parts for each in arranged), 1 << lag.bit_length()
        capacity = int(rows * min(SHARE_OF_ROWS, _ENTRIES_OF_A_ROW / slots)) + SPARE_ENTRIES
        # An odd number of cache lines spreads the lists over the cache's sets.
        words = padded(1 + capacity * entry_words, 16) | 16
        return cls(offset, CALENDAR_HEAD + slots * words, slots - 1, words, capacity, lag)
