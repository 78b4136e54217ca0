"""Ticks for an axis that counts neurons."""

from functools import cache
from typing import Any


@cache
def row_locator_class() -> Any:
    """Defines the class at its first use, because its base class needs Matplotlib."""
    from matplotlib.ticker import MaxNLocator

    class RowLocator(MaxNLocator):
        """Whole numbers, and only those that are rows, at any zoom."""

        __qualname__ = "RowLocator"

        def __init__(self, rows: range) -> None:
            super().__init__("auto", steps=[1, 2, 5, 10], integer=True, min_n_ticks=1)
            self._rows = rows

        def tick_values(self, vmin: float, vmax: float) -> Any:
            return [tick for tick in super().tick_values(vmin, vmax) if self._rows.start <= tick < self._rows.stop]

    return RowLocator


def __getattr__(name: str) -> Any:
    """Lets pickle find the class, so that a figure can be pickled."""
    if name == "RowLocator":
        return row_locator_class()
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
