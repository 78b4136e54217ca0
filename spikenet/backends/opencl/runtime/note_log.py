"""The log of notes, which lies behind the spike logs in their buffer. The realizations' entries alternate."""

from typing import Any

import numpy as np

from ....base.arrays import U32, Array
from ....base.errors import CapacityError
from ....plan.chunks import Events, logged_notes
from ...storage import StoredPlan
from ..device.devices import Device

#: The notes of all realizations that a launch may take before it halts, and the least share of one realization.
NOTES_AT_ONCE, LEAST_NOTES = 2**21, 2**8


class NoteLog:
    """A realization halts once its notes have passed the `mark`. Beyond that is room for a whole window of them."""

    def __init__(self, device: Device, plan: StoredPlan, window: int) -> None:
        self._device, self._copies, self._rows = device, plan.copies, len(plan.realizations)
        self._entry = np.dtype([("code", U32), ("value", plan.real)])
        self.mark = min(max(NOTES_AT_ONCE // self._rows, LEAST_NOTES), 2**8 * plan.notes)
        if (capacity := self.mark + plan.notes * window) >= 2**31:
            raise CapacityError("beats and values at spikes cannot be recorded of so many cells at once")
        self.nbytes = self._rows * capacity * self._entry.itemsize

    def fetch(self, buffer: Any, offset: int, first_step: int, noted: Array) -> list[Events]:
        """Reads `noted` entries of each realization, from logs that begin `offset` bytes into the buffer."""
        if not (most := int(noted.max())):
            return []
        entries = self._device.read(buffer, (most, self._rows), self._entry, offset).T
        filled, rows = np.arange(most) < noted[:, None], np.arange(self._rows).repeat(noted)
        codes, values = entries["code"][filled], entries["value"][filled]
        return [logged_notes(first_step, rows, codes, values, self._rows, self._copies)]
