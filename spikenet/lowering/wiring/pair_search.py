"""Draws a `Pairwise` rule without visiting every pair.

The neurons of each end are sorted so that runs of them are alike in what the rule reads. A tile holds the pairs of one
run of sources and one of targets. Bounds on the rule show the highest chance in a tile: it is dropped if that is zero,
split in four while it is large and uneven, and otherwise sampled at that chance by geometric gaps, and thinned.

All of this, with its sizes, decides what a seed draws. Only `_TILES_AT_ONCE` and `_PAIRS_AT_ONCE` may change.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from ...algebra.expr import call, select, substitute, symbol, symbols
from ...algebra.functions import compute
from ...algebra.intervals import Interval, bounds, magnitudes
from ...algebra.sorting import ranks
from ...base.arrays import I32, I64, Array
from ...base.errors import InputError
from ...base.memory import require_memory
from ...base.streams import Stream
from ...equations.symbols import Draw
from ...network.pair_expression import OfPair, read_of_pair
from ...network.projection import Projection
from ...plan.formulas import Formula, draw
from ...plan.recipes import BYTES_A_SYNAPSE
from ..context import BuildContext
from ..values.declared import distribution_of
from .nearby import gap_and_chance
from .pair_values import PairValues

#: A tile is sampled once it has so few candidates, or so few if at least half of them will be kept.
_FEW, _FEW_IF_EVEN = 64, 4096
#: No tile is sampled whose side is above two to this power, so that sums of gaps cannot overflow.
_HIGHEST_SAMPLED = 20
_TILES_AT_ONCE, _PAIRS_AT_ONCE = 2**12, 2**16


class PairChances:
    """The chance that a `Pairwise` rule gives each pair, by their indices within the selections."""

    def __init__(self, projection: Projection, context: BuildContext) -> None:
        self._projection, self._context, self.values = projection, context, PairValues.at_start(projection, context)
        condition, p = (each.expr for each in projection.wiring.expressions)
        own_draws = {x: symbol(Draw(x.kind, f"p{x.label}")) for x in symbols(p) if isinstance(x, Draw)}
        self.expr = select(condition.differs(0), substitute(p, own_draws), 0)

    def __call__(self, pre: Array, post: Array) -> Array:
        def read(name: Any) -> Array:
            if isinstance(name, OfPair):
                return self.values(name, pre, post)
            key = self._context.key(self._projection.name, Stream.CALL_IN_RULE.format(label=name.label))
            return draw(Formula.of(distribution_of(name)._draw, key), pre, post)[0]

        chances = np.broadcast_to(compute(self.expr, {name: read(name) for name in symbols(self.expr)}), pre.shape)
        if (bad := np.isnan(chances)).any():
            raise InputError(
                f"the probability of {self._projection} is not a number at i = {pre[bad][0]}, j = {post[bad][0]}"
            )
        return chances


def _alike_in_runs(columns: list[Array], size: int) -> Array:
    """The order of a k-d tree: all are sorted by one column, each half by the next, and so on."""
    if len(columns) < 2:
        return np.argsort(columns[0], kind="stable") if columns else np.arange(size)
    order = np.arange(1 << (size - 1).bit_length())
    padded = [np.concatenate([each, np.full(len(order) - size, np.nan)]) for each in columns]  # NaN is sorted last.
    for level in range(len(order).bit_length() - 3):
        runs = order.reshape(1 << level, -1)
        order = np.take_along_axis(runs, np.argsort(padded[level % len(padded)][runs], axis=1, kind="stable"), 1)
    return order.reshape(-1)[:size]


class _End:
    """The sources or the targets in their sorted order. At each level, a run has two to that power of them."""

    def __init__(self, size: int, reads: list[OfPair], values: PairValues) -> None:
        columns = {read: values.of_end(read, np.arange(size)) for read in reads}
        self.size, self.order = size, _alike_in_runs([x for x in columns.values() if (x != x[0]).any()], size)
        self._columns = {read: each[self.order] for read, each in columns.items()}
        self._extremes = cache(self._find_extremes)

    def _find_extremes(self, read: OfPair, level: int) -> Interval:
        column, starts = self._columns[read], np.arange(0, self.size, 1 << level)
        return Interval(np.minimum.reduceat(column, starts), np.maximum.reduceat(column, starts))

    def bounds(self, read: OfPair, level: int, runs: Array) -> Interval:
        return Interval(*(end[runs] for end in self._extremes(read, level)))

    def lengths(self, level: int, runs: Array) -> Array:
        return np.minimum(self.size - (runs << level), 1 << level)


class _Search:
    """Tiles are given by their level, their runs of sources (`rows`) and their runs of targets (`columns`)."""

    def __init__(self, projection: Projection, context: BuildContext) -> None:
        self._chances = PairChances(projection, context)
        reads = read_of_pair(self._chances.expr)
        self._periods = projection.space() if any(x.is_spatial for x in reads) else np.empty(0)

        def needs(read: OfPair, is_source: bool) -> list[OfPair]:
            if read.kind in ("offset", "distance"):
                axes = range(len(self._periods)) if read.kind == "distance" else [read.axis]
                return [OfPair("position", is_source, axis=axis) for axis in axes]
            return [read] * (read.is_source == is_source)

        self._pre, self._post = (
            _End(size, [x for read in reads for x in needs(read, is_source)], self._chances.values)
            for size, is_source in zip(projection.ends, (True, False), strict=True)
        )
        #: How many of the sources before each place are to be drawn.
        self._wanted = np.append(0, np.cumsum(np.isin(self._pre.order, context.rows(self._pre.size))))
        self._formula = Formula.of(gap_and_chance, context.key(projection.name, Stream.CANDIDATES))

    def _offsets(self, axis: int, level: int, rows: Array, columns: Array) -> tuple[Interval, Interval]:
        """Bounds on the offset along an axis, and on its size."""
        source = self._pre.bounds(OfPair("position", True, axis=axis), level, rows)
        target = self._post.bounds(OfPair("position", False, axis=axis), level, columns)
        offsets, period = Interval(target.low - source.high, target.high - source.low), self._periods[axis]
        if not np.isfinite(period):
            return offsets, magnitudes(offsets)
        slack = period * 1e-12  # for the rounding of the wrap
        shift, half = period * np.floor((offsets.low - slack) / period + 0.5), period / 2 + slack
        low, high = offsets.low - shift - slack, offsets.high - shift + slack
        wraps, sizes = high >= period / 2, magnitudes(Interval(low, high))
        return (
            Interval(np.where(wraps, -half, low), np.where(wraps, half, high)),
            Interval(np.clip(period - high, 0, sizes.low), np.minimum(sizes.high, half)),
        )

    def _bounds(self, name: Any, level: int, rows: Array, columns: Array) -> Interval:
        if isinstance(name, Draw):
            return Interval(*np.array(distribution_of(name).bounds))
        if name.kind == "offset":
            return self._offsets(name.axis, level, rows, columns)[0]
        if name.kind == "distance":
            sizes = [self._offsets(axis, level, rows, columns)[1] for axis in range(len(self._periods))]
            return Interval(*(np.sqrt(sum(x * x for x in end)) for end in zip(*sizes, strict=True)))
        return self._pre.bounds(name, level, rows) if name.is_source else self._post.bounds(name, level, columns)

    def pairs(self) -> Iterator[Array]:
        """Each has its source in the upper half of its bits, and its target in the lower."""
        expr, first = self._chances.expr, np.zeros(1, I64)
        waiting = [((max(self._pre.size, self._post.size) - 1).bit_length(), first, first)]
        while waiting:
            level, rows, columns = waiting.pop()
            low, high = bounds(expr, {name: self._bounds(name, level, rows, columns) for name in symbols(expr)})
            highest = np.broadcast_to(np.fmin(high, 1), rows.shape)
            heights = self._pre.lengths(level, rows)
            is_wanted = (highest > 0) & (self._wanted[(rows << level) + heights] > self._wanted[rows << level])
            candidates = highest * heights * self._post.lengths(level, columns)
            is_done = (candidates <= np.where(2 * low >= highest, _FEW_IF_EVEN, _FEW)) & (level <= _HIGHEST_SAMPLED)
            done = np.flatnonzero(is_wanted & is_done)
            for some in np.split(done, np.flatnonzero(np.diff(np.cumsum(candidates[done]) // _PAIRS_AT_ONCE)) + 1):
                yield from self._sampled(level, rows[some], columns[some], highest[some])
            if (split := is_wanted & ~is_done).any():
                rows, columns = 2 * rows[split, None] + [0, 0, 1, 1], 2 * columns[split, None] + [0, 1, 0, 1]
                exists = (rows << level - 1 < self._pre.size) & (columns << level - 1 < self._post.size)
                rows, columns = rows[exists], columns[exists]
                batches = (slice(k, k + _TILES_AT_ONCE) for k in range(0, len(rows), _TILES_AT_ONCE))
                waiting += [(level - 1, rows[each], columns[each]) for each in batches]

    def _sampled(self, level: int, rows: Array, columns: Array, highest: Array) -> Iterator[Array]:
        """A tile's k-th candidate takes its random numbers from the counter of the tile's k-th pair."""
        widths = self._post.lengths(level, columns)
        areas = self._pre.lengths(level, rows) * widths

        def places(tiles: Array, numbers: Array) -> tuple[Array, Array]:
            down, across = np.divmod(numbers, widths[tiles])
            return (rows[tiles] << level) + down, (columns[tiles] << level) + across

        def kept(tiles: Array, numbers: Array, spots: Array | None) -> Array:
            down, across = places(tiles, numbers)
            pre, post = self._pre.order[down], self._post.order[across]
            chances = self._chances(pre, post)
            if spots is None:  # Only pairs that are in doubt need a random number.
                spots, doubtful = np.full(len(pre), 0.5), (chances > 0) & (chances < 1)
                spots[doubtful] = draw(self._formula, down[doubtful], across[doubtful])[1]
            return (pre << 32 | post)[spots * highest[tiles] < chances]

        if len(tiles := np.arange(len(rows)).repeat(np.where(highest == 1, areas, 0))):
            yield kept(tiles, ranks(tiles), None)
        rates = compute(call("log1p", symbol("x")), {"x": -highest})
        reached, drawn = np.where(highest == 1, areas, 0), np.zeros(len(rows), I64)
        while len(active := np.flatnonzero(reached < areas)):
            left = (areas - reached)[active]
            expected = left * highest[active]
            counts = np.minimum((expected + np.sqrt(expected)).astype(I64) + 1, left)
            tiles, lasts = active.repeat(counts), np.cumsum(counts) - 1
            logs, spots = draw(self._formula, *places(tiles, drawn[tiles] + ranks(tiles)))
            with np.errstate(over="ignore", divide="ignore"):
                sums = np.cumsum(np.minimum(abs(logs / rates[tiles]), areas[tiles]).astype(I64) + 1)
            ends = reached[tiles] + sums - np.append(0, sums[lasts[:-1]]).repeat(counts)
            inside = ends <= areas[tiles]
            yield kept(tiles[inside], ends[inside] - 1, spots[inside])
            reached[active], drawn[active] = ends[lasts], drawn[active] + counts


def searched_pairs(projection: Projection, context: BuildContext) -> tuple[Array, Array]:
    """Sorted by source, and then by target."""
    found, count, checked = [np.empty(0, I64)], 0, 0
    for some in _Search(projection, context).pairs() if all(projection.ends) else ():
        found.append(some)
        if (count := count + len(some)) > checked * 1.25:
            require_memory(count * BYTES_A_SYNAPSE, f"{projection}, with over {(checked := count):,} synapses,")
    pairs = np.sort(np.concatenate(found))
    return (pairs >> 32).astype(I32), (pairs & 0xFFFFFFFF).astype(I32)
