"""Random synapses as recipes, which a back end draws where it likes. The host's way of drawing defines them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import ceil, sqrt
from typing import Literal, NamedTuple

import numpy as np

from ..algebra.sorting import ranks
from ..base.arrays import I32, Array
from ..base.clock import LONGEST_DELAY
from ..base.errors import InputError
from ..base.memory import require_memory
from .connectivity import SynapseList
from .formulas import NO_TABLES, Formula, PairTables, draw
from .nearby import NearbySearch, Partners, in_order

_AT_ONCE = 2**20
#: While a synapse is being wired on the host.
BYTES_A_SYNAPSE = 40

#: Counts how often each source comes up in these draws of a source and a target, unless with the target it avoids.
Tally = Callable[[Formula, range, Array], Array]


def tally_on_host(pairs: Formula, numbers: range, avoided: Array) -> Array:
    counts = np.zeros(len(avoided), np.int64)
    for first in numbers[:: 4 * _AT_ONCE]:
        counters = np.arange(first, min(first + 4 * _AT_ONCE, numbers.stop))
        source, target = draw(pairs, counters >> 32, counters)
        counts += np.bincount(source[avoided[source] != target], minlength=len(counts))
    return counts


@dataclass(frozen=True)
class SharesOfTotal:
    """Degrees that add up to `total`: how many of so many random pairs fall to each source."""

    total: int
    pairs: Formula


@dataclass(frozen=True, eq=False)
class WiringRecipe:
    """Who is joined to whom, row by row. A row belongs to a source, or with `rows_are_targets` to a target."""

    #: What is being wired, for messages.
    label: str
    #: How a row finds its partners: all of them, by the two gaps that each draw gives, by a number of draws, or by a
    #: search of those nearby.
    walk: Literal["all", "gaps", "draws", "nearby"]
    partners: Formula | None
    degrees: Array | SharesOfTotal | None
    rows_are_targets: bool
    #: The neurons of the rows and of the partners, as indices in their populations.
    row_ids: Array
    partner_ids: Array
    #: For each row, the partner that it must leave out, or -1.
    avoided: Array
    expected_count: float
    #: A search is costly and finds its partners out of order, so what it has found is kept.
    search: NearbySearch | None = None
    found: Sequence[Partners] = ()
    _tallied: list[Array] = field(default_factory=list, init=False)

    @property
    def mean_degree(self) -> float:
        return self.expected_count / max(len(self.row_ids), 1)

    def row_lengths(self, tally: Tally = tally_on_host) -> Array | None:
        """The degrees as numbers. Every `tally` gives the same ones, so only the first is asked."""
        if not isinstance(self.degrees, SharesOfTotal):
            return self.degrees
        if not self._tallied:
            degrees, drawn = np.zeros(len(self.avoided), np.int64), 0
            while missing := self.degrees.total - int(degrees.sum()):
                degrees += tally(self.degrees.pairs, range(drawn, drawn := drawn + min(missing, 2**28)), self.avoided)
            self._tallied.append(degrees)
        return self._tallied[0]

    def draw_rows(self, rows: Array) -> tuple[Array, Array]:
        """For each edge of these rows, in the order in which they are drawn: its row and its partner."""
        if self.walk == "nearby":
            edges = in_order(self.found)
            wanted = np.isin(edges[0], rows) if len(rows) < len(self.row_ids) else slice(None)
            return edges[0][wanted], edges[1][wanted]
        pool, degrees = len(self.partner_ids), self.row_lengths()
        if self.partners is None or not len(rows):
            rows, partners = rows.repeat(pool), np.tile(np.arange(pool, dtype=I32), len(rows))
        elif degrees is None:
            rows, partners = _walk_gaps(self.partners, rows, pool, self.mean_degree)
        else:
            rows = rows.repeat(degrees[rows])
            return rows, draw(self.partners, rows, ranks(rows), self.avoided[rows])[0].view(I32)
        kept = self.avoided[rows] != partners if (self.avoided >= 0).any() else slice(None)
        return rows[kept], partners[kept]

    @cached_property
    def edges(self) -> tuple[Array, Array]:
        """The same for all rows."""
        require_memory(
            self.expected_count * BYTES_A_SYNAPSE, f"{self.label}, with {self.expected_count:,.0f} synapses,"
        )
        return self.draw_rows(np.arange(len(self.row_ids), dtype=I32))


def _walk_gaps(formula: Formula, sources: Array, targets: int, degree: float) -> tuple[Array, Array]:
    pairs = min(ceil((degree + sqrt(degree) + 1) / 2), _AT_ONCE)
    pre_parts, post_parts = [], []
    for first in range(0, len(sources), _AT_ONCE // pairs):
        rows = sources[first : first + _AT_ONCE // pairs]
        reached, drawn, found = np.full(len(rows), -1.0), 0, []
        while len(rows):
            more = pairs if drawn == 0 else pairs // 4 + 1
            gaps = np.stack(draw(formula, rows[:, None], drawn + np.arange(more)), axis=-1).reshape(len(rows), -1)
            places = reached[:, None] + np.cumsum(gaps, axis=1)
            inside = places < targets
            found.append((np.repeat(rows, inside.sum(axis=1)), places[inside].astype(I32)))
            rows, reached, drawn = rows[inside[:, -1]], places[inside[:, -1], -1], drawn + more
        pre, post = map(np.concatenate, zip(*found, strict=True))
        order = np.argsort(pre, kind="stable")
        pre_parts.append(pre[order])
        post_parts.append(post[order])
    return np.concatenate(pre_parts), np.concatenate(post_parts)


class Measures(NamedTuple):
    """What a recipe's weights are like before they are rounded, and its delays in steps.

    A value that is not a number counts as infinite.
    """

    synapses: int
    least_weight: float
    greatest_weight: float
    #: Of the weights that are not zero: the least size, and the largest power of two that divides them all.
    smallest_size: float
    grain: float
    #: The sum of the weights' sizes: roughly, and exactly with each cut off to a whole number of some unit.
    total_size: float
    total_units: int
    shortest_delay: float
    longest_delay: float


@dataclass(frozen=True, eq=False)
class Recipe:
    """Static synapses whose wiring, weights and delays all follow from formulas."""

    wiring: WiringRecipe
    #: The number of neurons in the sources' population.
    source_count: int
    #: Each gives a whole number for each synapse: the weight in quanta, and the delay in steps. The weights' formula
    #: also gives the weight before it was rounded.
    weights: Formula | None
    delays: Formula | None
    #: Without a formula, that of all synapses. With one, the weight is 1 and the delay is the least that can be drawn.
    weight: int
    delay: int
    #: What they read of the neurons, if either is an expression.
    tables: PairTables = NO_TABLES

    @property
    def reads_pairs(self) -> bool:
        """Whether it has a search or an expression."""
        return self.wiring.walk == "nearby" or self.tables is not NO_TABLES

    def require_within_limit(self, longest_delay: float) -> None:
        if longest_delay > LONGEST_DELAY:
            raise InputError(f"a delay of {self.wiring.label} is past the limit of {LONGEST_DELAY:,} steps")

    @cached_property
    def values(self) -> tuple[Array, Array]:
        """The weights and the delays: one for all, or one for each of the wiring's `edges`."""
        edges = self.wiring.edges
        positions = ranks(edges[0]) if self.weights or self.delays else None
        weights, delays = (
            self.tables.evaluate(formula, *edges, positions)[0] if formula else np.asarray(common)
            for formula, common in ((self.weights, self.weight), (self.delays, self.delay))
        )
        self.require_within_limit(delays.max(initial=0))
        return weights.astype(np.int64), delays.astype(np.uint16)

    @cached_property
    def listed(self) -> SynapseList:
        """Drawn on the host."""
        wiring, (rows, partners) = self.wiring, self.wiring.edges
        ends = wiring.row_ids.astype(I32)[rows], wiring.partner_ids.astype(I32)[partners]
        sources, targets = ends[::-1] if wiring.rows_are_targets else ends
        return SynapseList.of(self.source_count, sources, targets, *self.values)


#: Measures a recipe's values, given the unit of their `total_units`.
Measurer = Callable[[Recipe, float], Measures]
