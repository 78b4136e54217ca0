"""The entries of a matrix of synapses, and the blocks in which the kernels share it out."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from ....base.arrays import Array, Type
from ...fanouts import ListedFanout
from ...storage import StoredFanout, StoredPlan
from .. import structs
from ..dense import Matrix
from ..shape import WARP
from .layout import Layout

_WARP_COLUMNS = 4 * WARP


def entries_of(fanout: ListedFanout, matrix: Matrix, type: Type) -> Array:
    sources, targets = matrix
    firsts = np.arange(len(sources)) * len(targets) - targets.start
    places = np.repeat(firsts, np.diff(fanout.starts[sources.start : sources.stop + 1])) + fanout.targets
    entries = np.zeros(len(sources) * len(targets), type)
    np.add.at(entries, places, fanout.amounts.astype(type))
    return entries


def _owned_columns(layout: Layout, population: int, targets: range) -> list[range]:
    """For each of a CPU's parts, which has at most one tile of a population."""
    first_tile, length = layout.ownership(population)
    if layout.parts == 1:
        return [range(len(targets))]
    firsts = ((part - first_tile) % layout.parts * length - targets.start for part in range(layout.parts))
    return [range(max(first, 0), max(min(first + length, len(targets)), 0)) for first in firsts]


class StoredMatrix(NamedTuple):
    fanout: StoredFanout
    matrix: Matrix
    #: For each neuron of the sources' population, where its row lies.
    banks: Array
    starts: Array


class _Rows(NamedTuple):
    """Those of a matrix that lie in one bank, with the fields of a MatrixBlock."""

    factor: int
    offset: int
    width: int
    bank: int
    start: int
    first_id: int
    sources: int

    def is_continued_by(self, other: "_Rows") -> bool:
        following = {"start": self.start + self.sources * self.width // 2, "first_id": self.first_id + self.sources}
        return other == self._replace(sources=other.sources, **following)


def _rows(plan: StoredPlan, layout: Layout, stored: StoredMatrix, realization: int) -> Iterator[_Rows]:
    fanout, (sources, targets), banks, starts = stored
    factor = 1 if fanout.gains is None else int(fanout.gains[realization % len(fanout.gains)])
    lag = fanout.lag_range[0] + (0 if fanout.shifts is None else int(fanout.shifts[realization % len(fanout.shifts)]))
    offset = layout.ring_offset(fanout.receiver, lag) + targets.start
    for bank in range(banks[sources.start], banks[sources.stop - 1] + 1):
        low, high = np.clip(np.searchsorted(banks, [bank, bank + 1]), sources.start, sources.stop).tolist()
        first_id = int(plan.first_ids[fanout.source]) + low
        yield _Rows(factor, offset, len(targets), bank, int(starts[low]), first_id, high - low)


def _for_warps(pieces: list[_Rows], warps: int) -> list[tuple[int, ...]]:
    """Matrices that go on from each other are joined, so that no warp looks through spikes that are not its own."""
    joined: list[_Rows] = []
    for rows in pieces:
        if joined and joined[-1].is_continued_by(rows):
            rows = joined[-1]._replace(sources=joined.pop().sources + rows.sources)
        joined.append(rows)
    shares = max(warps // max(sum(-(-rows.width // _WARP_COLUMNS) for rows in joined), 1), 1)
    return [
        (*rows, first, min(first + _WARP_COLUMNS, rows.width), share, shares)
        for rows in joined
        for first, share in product(range(0, rows.width, _WARP_COLUMNS), range(shares))
    ]


def blocks_of(plan: StoredPlan, layout: Layout, matrices: list[StoredMatrix]) -> tuple[Array, list[int]]:
    """The blocks, indexed [realization, block], and for a CPU the number of each matrix's first."""
    lists, firsts = list[list[tuple[int, ...]]](), [0] * len(matrices)
    shared_first = sorted(enumerate(matrices), key=lambda each: each[1].fanout.row is not None)
    for realization in range(len(plan.realizations) if any(each.fanout.is_swept for each in matrices) else 1):
        own = {number: each for number, each in shared_first if each.fanout.row in (None, realization)}
        if layout.kernel.group:
            pieces = [rows for each in own.values() for rows in _rows(plan, layout, each, realization)]
            lists.append(_for_warps(pieces, layout.kernel.group // WARP))
            continue
        lists.append([])
        for number, each in own.items():
            firsts[number], rows = len(lists[-1]), next(_rows(plan, layout, each, realization))
            owned = _owned_columns(layout, each.fanout.receiver.population, each.matrix.targets)
            lists[-1] += [(*rows, columns.start, columns.stop, 0, 1) for columns in owned]
    table = np.zeros((len(lists), max(map(len, lists))), structs.BLOCK)
    for whole, blocks in zip(table, lists, strict=True):
        whole[: len(blocks)] = blocks
    return table, firsts
