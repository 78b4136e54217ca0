"""The spikes of a spike source: one list for all realizations, or a list for each."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.errors import CapacityError
from ..base.frozen import Frozen

#: How often a source spikes in one step must fit in so many bits.
COUNT_BITS = 20
_BATCH = 2**11  # spikes


class SpikeList(NamedTuple):
    """The spikes of one realization: each entry's neuron, its time in steps, and how many spikes it stands for."""

    neurons: Array
    stamps: Array
    counts: Array


def _narrowed(numbers: Array) -> Array:
    return numbers.astype(np.min_scalar_type(numbers.item() if numbers.size == 1 else numbers.max(initial=0)))


def sorted_spikes(neurons: Array, stamps: Array, counts: Array | None = None) -> SpikeList:
    """Sorts spikes by neuron and then by time, and counts those that coincide."""
    neurons, stamps = _narrowed(neurons), _narrowed(stamps)
    if len(neurons) <= 1 and counts is None:
        return SpikeList(neurons, stamps, np.ones(len(neurons), np.uint8))
    order = np.lexsort((stamps, neurons))
    neurons, stamps, is_new = neurons[order], stamps[order], np.ones(len(order), bool)
    is_new[1:] = (neurons[1:] != neurons[:-1]) | (stamps[1:] != stamps[:-1])
    firsts = is_new.nonzero()[0]
    totals = np.add.reduceat(
        np.ones(len(order), np.int64) if counts is None else counts[order].astype(np.int64), firsts
    )
    if len(totals) and totals.max() >= 2**COUNT_BITS:
        raise CapacityError(f"a source spikes {totals.max():,} times in one step; the limit is 2**{COUNT_BITS}")
    return SpikeList(neurons[firsts], stamps[firsts], _narrowed(totals))


def batches_of(bounds: Array) -> Iterator[range]:
    """Groups the lists that lie between these bounds: short ones are handled together, and long ones alone."""
    batches = bounds[1:] // _BATCH
    cuts = (batches[1:] != batches[:-1]).nonzero()[0] + 1
    return (range(first, end) for first, end in pairwise([0, *cuts.tolist(), len(bounds) - 1]))


class SpikeTimes(Frozen):
    """Sorted lists of spikes, laid end to end. The arrays have the narrowest type that holds them.

    Those of the k-th realization lie from `bounds[k]` to `bounds[k + 1]`. Without bounds, one list serves all.
    """

    def __init__(self, neurons: Array, stamps: Array, counts: Array, bounds: Array | None = None) -> None:
        self.neurons, self.stamps, self.counts, self.bounds = neurons, stamps, counts, bounds

    @classmethod
    def by_row(cls, lists: Iterable[SpikeList]) -> SpikeTimes:
        """Joins a sorted list for each realization."""
        neurons, stamps, counts = zip(*lists, strict=True)
        bounds = np.cumsum([0, *map(len, neurons)])
        return cls(np.concatenate(neurons), np.concatenate(stamps), np.concatenate(counts), bounds)

    @classmethod
    def by_batch(cls, batches: Iterable[tuple[range, SpikeList]], size: int) -> SpikeTimes:
        """Joins sorted lists in the form that `batches` gives."""
        lists, lengths = [], []
        for rows, (numbers, stamps, counts) in batches:
            lists.append((_narrowed(numbers.astype(np.int64) % size) if len(rows) > 1 else numbers, stamps, counts))
            lengths.append(np.diff(numbers.searchsorted(np.arange(len(rows) + 1) * size)))
        neurons, stamps, counts = map(np.concatenate, zip(*lists, strict=True))
        return cls(neurons, stamps, counts, np.cumsum(np.concatenate([[0], *lengths])))

    def batches(self, size: int) -> Iterator[tuple[range, SpikeList]]:
        """Yields a few rows at a time as one list, in which the `size` neurons of each follow those of the last."""
        bounds = np.array([0, len(self.stamps)]) if self.bounds is None else self.bounds
        for rows in batches_of(bounds):
            own = bounds[rows.start : rows.stop + 1]
            span, firsts = slice(own[0], own[-1]), np.arange(len(rows)) * size
            yield (
                rows,
                SpikeList(firsts.repeat(own[1:] - own[:-1]) + self.neurons[span], self.stamps[span], self.counts[span]),
            )

    def checked(self, size: int) -> SpikeTimes:
        """Returns lists that came from a file, if they are in order and fit a source of this size."""
        length, bounds = len(self.neurons), self.bounds
        fits = len(self.stamps) == len(self.counts) == length and int(self.neurons.max(initial=0)) < size
        fits &= all(x.dtype.kind == "u" for x in (self.neurons, self.stamps, self.counts))
        fits &= bounds is None or bool(bounds[0] == 0 and bounds[-1] == length and (np.diff(bounds) >= 0).all())
        if not fits or not all(all(map(np.array_equal, own, sorted_spikes(*own))) for own in self.lists()):
            raise ValueError("the spikes of a source are out of order or out of range")
        return self

    @property
    def rows(self) -> int | None:
        """The number of realizations that have a list, or None if all share one."""
        return None if self.bounds is None else len(self.bounds) - 1

    def of_row(self, row: int) -> SpikeList:
        span = slice(None) if self.bounds is None else slice(*self.bounds[row : row + 2])
        return SpikeList(self.neurons[span], self.stamps[span], self.counts[span])

    def lists(self) -> Iterator[SpikeList]:
        return map(self.of_row, range(self.rows or 1))

    def take(self, rows: Array | slice) -> SpikeTimes:
        """Keeps the lists of these realizations. Adjacent ones are not copied."""
        if self.bounds is None:
            return self
        chosen = np.arange(len(self.bounds) - 1)[rows] if isinstance(rows, slice) else rows.astype(np.int64)
        if (np.diff(chosen) != 1).any():
            return self.by_row(map(self.of_row, chosen))
        bounds = self.bounds[chosen[0] : chosen[-1] + 2]
        span = slice(bounds[0], bounds[-1])
        return SpikeTimes(self.neurons[span], self.stamps[span], self.counts[span], bounds - bounds[0])

    def where(self, mask: Array) -> SpikeTimes:
        if np.count_nonzero(mask) == len(mask):
            return self
        bounds = self.bounds
        if bounds is not None:
            edges = (bounds[rows.start : rows.stop + 1] for rows in batches_of(bounds))
            kept = [np.diff(np.flatnonzero(mask[x[0] : x[-1]]).searchsorted(x - x[0])) for x in edges]
            bounds = np.cumsum(np.concatenate([[0], *kept]))
        return SpikeTimes(self.neurons[mask], self.stamps[mask], self.counts[mask], bounds)

    def plus(self, other: SpikeTimes) -> SpikeTimes:
        if not len(other.stamps) or not len(self.stamps):
            return self if len(self.stamps) else other
        merged = (
            sorted_spikes(*map(np.concatenate, zip(self.of_row(row), other.of_row(row), strict=True)))
            for row in range(self.rows or other.rows or 1)
        )
        return self.by_row(merged) if self.rows or other.rows else SpikeTimes(*next(merged))

    def entries(self, rows: int) -> tuple[Array, Array, Array]:
        """Lists the row, the neuron and the count of each entry in all of so many realizations, as int64."""
        neurons, counts = self.neurons.astype(np.int64), self.counts.astype(np.int64)
        if self.bounds is None:
            owners = np.arange(rows).repeat(len(neurons))
            return owners, neurons[None].repeat(rows, 0).ravel(), counts[None].repeat(rows, 0).ravel()
        return np.repeat(np.arange(rows), np.diff(self.bounds)), neurons, counts
