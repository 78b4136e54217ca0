"""Spike counts as a result holds them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from .selecting import loaded


class Bins(NamedTuple):
    first: int
    #: Indexed [realization, bin, column].
    values: Array

    @property
    def span(self) -> range:
        return range(self.first, self.first + self.values.shape[1])

    @classmethod
    def summed(cls, parts: Sequence[Bins]) -> Bins:
        """A bin that a stretch's end cuts through is in both stretches."""
        filled = [each for each in parts if each.values.shape[1]] or [parts[0]]
        first, end = min(each.first for each in filled), max(each.first + each.values.shape[1] for each in filled)
        rows, _, columns = parts[0].values.shape
        total = np.zeros((rows, end - first, columns), np.int64)
        for each in filled:
            total[:, each.first - first :][:, : each.values.shape[1]] += loaded(each.values)
        return cls(first, total)
