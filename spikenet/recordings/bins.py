"""Spike counts as a result holds them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from .selecting import loaded


class Bins(NamedTuple):
    """The counts of one recording, and the number of their first bin."""

    first: int
    #: Indexed [realization, bin, column].
    values: Array

    @property
    def span(self) -> range:
        return range(self.first, self.first + self.values.shape[1])

    @classmethod
    def summed(cls, parts: Sequence[Bins]) -> Bins:
        """Joins the counts of consecutive runs. A bin that is in two of them is added up."""
        filled = [part for part in parts if part.values.shape[1]] or [parts[0]]
        first, end = min(part.first for part in filled), max(part.first + part.values.shape[1] for part in filled)
        rows, _, columns = parts[0].values.shape
        total = np.zeros((rows, end - first, columns), np.int64)
        for part in filled:
            total[:, part.first - first :][:, : part.values.shape[1]] += loaded(part.values)
        return cls(first, total)
