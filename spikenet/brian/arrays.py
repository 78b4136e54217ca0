"""Brian's arrays on the host, and which of them a simulation holds newer values of."""

from collections.abc import Callable
from typing import Any
from weakref import WeakSet

import numpy as np
from brian2 import get_logger
from brian2.core.variables import ArrayVariable
from brian2.devices.device import RuntimeDevice

from ..base.arrays import Array

LOGGER = get_logger("brian2.spikenet")


class ArrayStore(RuntimeDevice):
    """Fetches an array when someone looks at it, and notes which arrays may have been changed since."""

    def __init__(self) -> None:
        super().__init__()
        #: For each array that is out of date, what fetches it.
        self.stale: dict[ArrayVariable, Callable[[], Array]] = {}
        #: For some of those, the largest magnitude that they can have come to.
        self.bounds: dict[ArrayVariable, float] = {}
        #: Those that were handed out. Brian writes into what it is handed.
        self.touched: WeakSet[ArrayVariable] = WeakSet()

    def look(self, variable: ArrayVariable) -> Array:
        """The present values, for a caller that does not change them."""
        values = super().get_value(variable)
        if variable in self.stale:
            fetched = self.stale[variable]()
            if values.dtype.kind == "i" and not np.abs(fetched).max() <= min(np.iinfo(values.dtype).max, 2**53):
                LOGGER.warn(f"The integer '{variable.name}' has outgrown its type or 2**53, and differs from Brian's.")
                fetched = np.fmod(fetched, 2.0**63).astype(np.int64)
            values[:] = fetched[: len(values)]
            del self.stale[variable]
        return values

    def last_seen(self, variable: ArrayVariable) -> Array:
        """The values as they were last fetched or written."""
        return super().get_value(variable)

    def look_at_all(self) -> None:
        for variable in list(self.stale):
            self.look(variable)

    def _touch(self, variable: ArrayVariable) -> None:
        self.look(variable)
        self.touched.add(variable)

    def get_value(self, var: ArrayVariable, access_data: bool = True) -> Any:
        self._touch(var)
        return super().get_value(var, access_data)

    def fill_with_array(self, var: ArrayVariable, arr: Any) -> None:
        self._touch(var)
        super().fill_with_array(var, arr)

    set_value = fill_with_array

    def resize(self, var: ArrayVariable, new_size: Any) -> None:
        self._touch(var)
        super().resize(var, new_size)


def values_of(variable: ArrayVariable) -> Array:
    if not isinstance(variable.device, ArrayStore):
        raise NotImplementedError(
            f"'{variable.owner.name}' was made on another device. Call set_device('spikenet') before making any object."
        )
    return variable.device.look(variable)


def gathered(values: Array, indices: tuple[ArrayVariable, ...]) -> Array:
    """`values[first[second[...]]]`, for some variables that hold indices."""
    for each in indices:
        values = values[np.asarray(values_of(each), np.intp)]
    return values


def ranges(starts: Array, stops: Array) -> Array:
    """The numbers from each start to just before its stop, one range after another."""
    counts = stops - starts
    return np.arange(counts.sum()) + np.repeat(starts - (np.cumsum(counts) - counts), counts)
