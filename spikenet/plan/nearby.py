"""Wiring by distance, in time that follows the number of synapses. The host's way of searching defines it.

Targets are sorted into boxes. For each box near a source, candidates are picked by geometric gaps at the highest
probability that can hold there, and then thinned to the true one. No source's partners depend on another's.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..base.arrays import I32, Array
from ..base.errors import InputError
from .formulas import Formula, PairTables, draw

_DRAWS_AT_ONCE = 2**22
_SAMPLED_ROWS = 256


class Partners(NamedTuple):
    """What some rows have found. The partners of `rows[k]` are `starts[k]` to `starts[k + 1]`, in rising order."""

    rows: Array
    starts: Array
    partners: Array


def in_order(found: Sequence[Partners]) -> tuple[Array, Array]:
    """For each edge its row and its partner, sorted by both."""
    rows = np.concatenate([each.rows for each in found])
    lengths, order = np.concatenate([np.diff(each.starts) for each in found]), np.argsort(rows)
    partners = np.concatenate([each.partners for each in found])
    if (rows[1:] < rows[:-1]).any():
        moves = np.cumsum(lengths)[order] - np.cumsum(lengths[order])
        partners = partners[np.arange(len(partners)) + moves.repeat(lengths[order])]
    return rows[order].repeat(lengths[order]), partners


def require_probabilities(p: Array, d: Array, label: str) -> None:
    if (bad := ~((p >= 0) & (p <= 1))).any():
        raise InputError(f"{label}: the probability must be from 0 to 1, but is {p[bad][0]:g} at {d[bad][0]:g} um")


@dataclass(frozen=True, eq=False)
class NearbySearch:
    """Where each source, or row, looks for its targets. A target's *place* is its number once sorted by box."""

    #: What is being wired, for messages.
    label: str
    #: For each axis, the number of boxes and whether they wrap round.
    boxes: Array
    wraps: Array
    #: The rows that are to be drawn, sorted by box so that the search stays within the cache, and their boxes.
    rows: Array
    row_boxes: Array
    #: For each place, its target and its box.
    targets: Array
    target_boxes: Array
    #: For each row, the target that it must leave out, or -1.
    avoided: Array
    #: From a source's box to each box that it looks in, indexed [offset, axis].
    offsets: Array
    #: For each offset: the highest probability there, and a formula for a row's next candidate. That gives the gap
    #: from the last one, and the probability that the candidate must exceed.
    bounds: Array
    candidates: tuple[Formula, ...]
    #: Gives the probability and the distance from the `positions` of a row and a place.
    probability: Formula
    positions: PairTables

    def spans(self, homes: Array, offsets: Array) -> tuple[Array, Array]:
        """The places at which the boxes at these offsets from others start and end, indexed [offset, box]."""
        wanted, exists = np.zeros((), np.int64), np.ones((), bool)
        for home, steps, count, wraps in zip(
            np.unravel_index(homes, self.boxes), offsets.T, self.boxes, self.wraps, strict=True
        ):
            there = (home + steps[:, None]) % count if wraps else home + steps[:, None]
            wanted, exists = wanted * count + there, exists & (there >= 0) & (there < count)
        wanted = np.where(exists, wanted, -1)
        return np.searchsorted(self.target_boxes, wanted), np.searchsorted(self.target_boxes, wanted, "right")

    @cached_property
    def expected_candidates(self) -> float:
        """An estimate, from evenly spread rows."""
        homes = self.row_boxes[:: len(self.rows) // _SAMPLED_ROWS + 1]
        first, end = self.spans(homes, self.offsets)
        return float((self.bounds[:, None] * (end - first)).sum()) * len(self.rows) / len(homes)

    @property
    def expected_draws(self) -> float:
        """It takes a further draw to pass the end of each box."""
        return self.expected_candidates + len(self.rows) * len(self.offsets)

    def on_host(self) -> list[Partners]:
        homes = np.unique(self.row_boxes, return_counts=True)
        found = (self._pairs_at(offset, *homes) for offset in range(len(self.offsets)))
        pairs = np.sort(np.concatenate([np.empty(0, np.int64), *found]))
        rows = np.sort(self.rows)
        starts = np.append(np.searchsorted(pairs, rows << 32), len(pairs))
        return [Partners(rows.astype(I32), starts, (pairs & 0xFFFFFFFF).astype(I32))]

    def _pairs_at(self, offset: int, homes: Array, dwellers: Array) -> Array:
        """Each has its row in the upper half of its bits, and its target in the lower."""
        first, end = (each[0].repeat(dwellers) for each in self.spans(homes, self.offsets[offset, None]))
        rows, place, drawn, found = self.rows, first - 1.0, 0, [np.empty(0, np.int64)]
        while len(more := np.flatnonzero(place + 1 < end)):
            rows, place, end = rows[more], place[more], end[more]
            width = int(np.clip((end - place).mean() * self.bounds[offset], 1, max(_DRAWS_AT_ONCE // len(rows), 1)))
            gaps, hurdles = draw(self.candidates[offset], rows[:, None], drawn + np.arange(width))
            places = place[:, None] + np.cumsum(gaps, axis=1)
            inside = np.flatnonzero(places < end[:, None])
            pre, post = rows[inside // width], places.take(inside).astype(np.int64)
            p, d = self.positions.evaluate(self.probability, pre, post)
            require_probabilities(p, d, self.label)
            post = self.targets[post]
            found.append((pre << 32 | post)[(hurdles.take(inside) < p) & (post != self.avoided[pre])])
            place, drawn = places[:, -1], drawn + width
        return np.concatenate(found)
