"""The form in which a back end hands over what it has recorded."""

from dataclasses import dataclass, replace

import numpy as np

from ..base.arrays import Array
from . import Recording


@dataclass(frozen=True, eq=False)
class Events:
    """Spikes or notes at four bytes each: (step - first_step) * log_ids + id. A realization's have no order."""

    first_step: int
    codes: Array
    #: Those of the k-th realization are `codes[bounds[k] : bounds[k + 1]]`.
    bounds: Array
    #: In a result: the row of the first of these realizations, and a step that none of the spikes reaches.
    first_row: int = 0
    end_step: int = 2**62
    #: What was recorded with them, if anything, indexed [spike, column]. Column k is that of the k-th such recording of
    #: the spike's population. A note's value is in the first.
    values: Array | None = None

    @property
    def nbytes(self) -> int:
        return self.codes.nbytes + (0 if self.values is None else self.values.nbytes)

    def span_of(self, row: int) -> slice:
        place = row - self.first_row
        return slice(*self.bounds[place : place + 2].tolist()) if 0 <= place < len(self.bounds) - 1 else slice(0, 0)

    def of_row(self, row: int) -> Array:
        span = self.span_of(row)
        return self.codes[span] if span.stop else np.empty(0, np.uint32)

    def loaded(self) -> "Events":
        """In memory, if it reads from a file."""
        return replace(self, codes=self.codes[:], values=None if self.values is None else self.values[:])

    def where(self, kept: Array) -> "Events":
        """Those that a mask picks."""
        bounds = np.concatenate([[0], kept.cumsum()])[self.bounds]
        values = None if self.values is None else self.values[kept]
        return replace(self, codes=self.codes[kept], bounds=bounds, values=values)


def logged_notes(first_step: int, rows: Array, codes: Array, values: Array, row_count: int, copies: int) -> Events:
    """Sorts notes by realization. In a bundle, a code's remainder by `copies` says whose it is."""
    if row_count * copies == 1:
        return Events(first_step, codes, np.array([0, len(codes)]), values=values[:, None])
    rows = rows * copies + codes % copies
    order = np.argsort(rows, kind="stable")
    bounds = np.searchsorted(rows[order], np.arange(row_count * copies + 1))
    return Events(first_step, codes[order] // copies, bounds, values=values[order, None])


def merged(blocks: list[Events], neurons: int) -> Events:
    """Joins blocks of the same realizations. All or none must have values, and the joint codes must fit their type."""
    first, end = min(block.first_step for block in blocks), max(block.end_step for block in blocks)
    codes = np.concatenate([block.codes + np.uint32((block.first_step - first) * neurons) for block in blocks])
    rows = np.concatenate([np.repeat(np.arange(len(block.bounds) - 1), np.diff(block.bounds)) for block in blocks])
    order, values = np.argsort(rows, kind="stable"), [block.values for block in blocks if block.values is not None]
    bounds = np.sum([block.bounds for block in blocks], axis=0)
    return Events(
        first, codes[order], bounds, blocks[0].first_row, end, np.concatenate(values)[order] if values else None
    )


@dataclass(frozen=True, eq=False)
class Chunk:
    """What was recorded during some steps, in the order of the Plan's recordings."""

    steps: range
    #: They include the spikes of `Plan.spikes`, and perhaps others.
    events: list[Events]
    #: Indexed [realization, sample, column] and [realization, bin, column].
    traces: list[Array]
    counts: list[Array]


def pairwise_mean(samples: Array) -> Array:
    """The mean over the last axis, in an order that a device can follow: add the upper half to the lower."""
    sums, length = samples.copy("K"), samples.shape[-1]
    with np.errstate(all="ignore"):
        while length > 1:
            half = (length + 1) // 2
            sums[..., : length - half] += sums[..., half:length]
            length = half
        return sums[..., :1] / samples.dtype.type(samples.shape[-1])


def by_copy(values: Array, copies: int) -> Array:
    """From an array indexed [row, ..., element * copies + copy] to one indexed [row * copies + copy, ..., element]."""
    shape = (*values.shape[1:-1], values.shape[-1] // copies)
    return np.moveaxis(values.reshape(len(values), *shape, copies), -1, 1).reshape(len(values) * copies, *shape)


def count_columns(first_ids: Array, counts: Recording) -> Array:
    """For every neuron of the network, the column that counts its spikes, or -1."""
    columns = np.full(max(first_ids[-1], 1), -1, np.int32)
    columns[first_ids[counts.population] + counts.neurons] = 0 if counts.pooled else np.arange(counts.columns)
    return columns


def count_spikes(
    first_ids: Array, copies: int, counts: Recording, steps: range, rows: Array, when: Array, neurons: Array
) -> Array:
    """Bins the spikes that were found during `steps`, as `Chunk.counts` holds them."""
    bins, columns = counts.bins(steps.start, steps.stop), count_columns(first_ids, counts)[neurons]
    binned = np.zeros((copies, len(bins), counts.columns), np.int64)
    counted = (columns >= 0) & (when >= counts.steps.start) & (when < counts.steps.stop)
    places = (when[counted] - counts.steps.start) // counts.steps.step - bins.start
    np.add.at(binned, (rows[counted], places, columns[counted]), 1)
    return binned
