"""Wiring by distance, in time that follows the number of synapses.

Targets are sorted into boxes. For each box near a source, candidates are picked by geometric gaps at the highest
probability that can hold there, and then thinned to the true one.
"""

from itertools import product

import numpy as np

from ...algebra import random
from ...algebra.exponential import log
from ...algebra.expr import Expr, call, symbol, walk
from ...algebra.functions import compute
from ...algebra.linear import constant_nodes
from ...algebra.operations import COMPARISONS
from ...base.arrays import F64, I32, Array
from ...base.errors import InputError
from ...base.memory import require_memory
from ...base.streams import Stream
from ...network.pair_expression import DISTANCE
from ...network.population import Selection
from ...network.projection import Projection
from ...network.wiring import ByDistance
from ...plan.formulas import Formula, draw
from ...values.distributions import ALWAYS, Number, Uniform
from ..context import BuildContext

_BOXES_IN_REACH = {1: 8, 2: 4, 3: 2}
_SAMPLES = 4096
_DRAWS_AT_ONCE = 2**22
_MARGIN = 1.05  # for what the probability does between two samples

#: From a source's box to a target's, in boxes along each axis.
_Offset = tuple[int, ...]


def positions_of(neurons: Selection, context: BuildContext) -> Array:
    """Drawn ones are the same in all realizations, as the wiring is."""
    placement = neurons.population.placement
    if placement is None:
        raise InputError(f"population {neurons.population.name!r} has no positions; call place() first")
    if placement.positions is not None:
        return placement.positions[neurons.ids]
    formula = Formula.of(Uniform(0, 1)._draw, context.key(neurons.population.name, Stream.POSITIONS))
    return draw(formula, neurons.ids[:, None], np.arange(len(placement.periods)))[0] * placement.box


def distances(one: Array, other: Array, periods: Array) -> Array:
    squares = np.zeros(len(one))
    for axis, period in enumerate(periods):
        gap = abs(one[:, axis] - other[:, axis])
        if np.isfinite(period):
            gap %= period
            gap = np.minimum(gap, period - gap)
        squares += gap * gap
    return np.sqrt(squares)


def _chances(rule: ByDistance, d: Array, what: Projection) -> Array:
    p = np.broadcast_to(compute(rule.probability.expr, {DISTANCE: d}), d.shape)
    if (bad := ~((p >= 0) & (p <= 1))).any():
        raise InputError(f"{what}: the probability must be from 0 to 1, but is {p[bad][0]:g} at {d[bad][0]:g} um")
    return p


def _named_distances(rule: ByDistance, reach: float) -> Array:
    """The constants in the probability, and the points halfway between them.

    A condition such as `d == 100*um` can hold there, and at none of the even samples.
    """
    expr = rule.probability.expr
    if not rule.tolerance or not any(each.op in COMPARISONS for each in walk([expr])):
        return np.empty(0)
    numbers = np.unique([abs(float(compute(each, {}))) for each in constant_nodes(expr, lambda _: False)])
    numbers = numbers[numbers <= reach]
    return np.concatenate([numbers, (numbers[1:] + numbers[:-1]) / 2])


def gap_and_chance(words: random.Words, number: Number) -> tuple[Expr, ...]:
    return log(random.uniform(words[0], words[1], F64)), random.uniform(words[2], words[3], F64), ALWAYS


class _Search:
    def __init__(
        self, projection: Projection, rule: ByDistance, context: BuildContext, sources: Array, targets: Array
    ) -> None:
        self._projection, self._rule, self._context, self._periods = projection, rule, context, projection.space()
        self._wraps, everyone = np.isfinite(self._periods), np.vstack([sources, targets])
        self._corner = np.where(self._wraps, 0, everyone.min(axis=0))
        extent = np.maximum(np.where(self._wraps, self._periods, everyone.max(axis=0) - self._corner), 1e-9)
        reach = min(rule.within, float(np.sqrt(sum(extent * extent))) * (1 + 1e-9))
        self._boxes = boxes = np.clip(extent / reach * _BOXES_IN_REACH[len(extent)], 1, 2**20).astype(np.int64)
        self._side, self._steps = extent / boxes, np.minimum(np.ceil(reach * boxes / extent), boxes).astype(np.int64)
        self._samples = np.arange(_SAMPLES + 1) * (reach / _SAMPLES)
        self._sampled = _chances(rule, self._samples, projection)
        self._named = _named_distances(rule, reach)
        self._at_named = _chances(rule, self._named, projection)
        # A place that rounding has put just short of a box's edge can have partners one box further on.
        scaled = self._in_boxes(everyone)
        is_short = abs(np.minimum(scaled // 1 + 1, boxes) - scaled) < 2 * rule.tolerance / self._side
        self._steps = np.minimum(self._steps + (is_short & (self._wraps | (scaled < boxes - 0.5))).any(axis=0), boxes)
        # Sources go box by box too, so that searches and distances stay within the cache.
        chosen = context.rows(len(sources))
        order, self._sources, source_boxes = self._by_box(sources[chosen])
        self._source_ids = chosen[order]
        self._target_ids, self._targets, self._target_boxes = self._by_box(targets)
        homes, self._dwellers = np.unique(source_boxes, return_counts=True)
        self._homes = np.stack(np.unravel_index(homes, boxes), axis=1)

    def _in_boxes(self, places: Array) -> Array:
        return (places - self._corner) % np.where(self._wraps, self._periods, np.inf) / self._side

    def _by_box(self, places: Array) -> tuple[Array, Array, Array]:
        """Their ids, places and boxes."""
        within = self._in_boxes(places)
        boxes = np.ravel_multi_index(tuple(np.minimum(within.astype(np.int64), self._boxes - 1).T), self._boxes)
        order = np.argsort(boxes, kind="stable")
        return order, places[order], boxes[order]

    def offsets(self) -> list[_Offset]:
        """Round a short periodic axis, each box is visited once, by the shorter way."""
        spans = [
            range(-min(n, (b - 1) // 2), min(n, b // 2) + 1) if w else range(-n, n + 1)
            for n, b, w in zip(self._steps, self._boxes, self._wraps, strict=True)
        ]
        return [each for each in product(*spans) if self._bound(each)]

    def _bound(self, offset: _Offset) -> float:
        def highest(samples: Array, chances: Array) -> float:
            spacing = self._samples[1]
            return float(chances[(samples >= nearest - spacing) & (samples <= furthest + spacing)].max(initial=0))

        nearest, furthest = (np.sqrt(sum((np.maximum(np.abs(offset) + k, 0) * self._side) ** 2)) for k in (-1, 1))
        return min(max(_MARGIN * highest(self._samples, self._sampled), highest(self._named, self._at_named)), 1.0)

    def _spans(self, offset: _Offset) -> tuple[Array, Array]:
        """For each box with sources, where the targets of the box at this offset start and end."""
        there = np.where(self._wraps, (self._homes + offset) % self._boxes, self._homes + offset)
        exists = ((there >= 0) & (there < self._boxes)).all(axis=1)
        wanted = np.where(exists, np.ravel_multi_index(tuple(there.T), self._boxes, "clip"), -1)
        return np.searchsorted(self._target_boxes, wanted), np.searchsorted(self._target_boxes, wanted, "right")

    def candidates(self, offset: _Offset) -> float:
        first, end = self._spans(offset)
        return self._bound(offset) * float((end - first) @ self._dwellers)

    def pairs(self, offset: _Offset) -> Array:
        """Each has its source in the upper half of its bits, and its target in the lower."""
        projection, rule, bound = self._projection, self._rule, self._bound(offset)
        rate = compute(call("log1p", symbol("x")), {"x": -bound})
        first, end = (each.repeat(self._dwellers) for each in self._spans(offset))
        rows, place, drawn, found = np.arange(len(first)), first - 1.0, 0, [np.empty(0, np.int64)]
        formula = Formula.of(gap_and_chance, self._context.key(projection.name, Stream.NEARBY.format(offset=offset)))
        while len(more := np.flatnonzero(place + 1 < end)):
            rows, place, end = rows[more], place[more], end[more]
            width = int(np.clip((end - place).mean() * bound, 1, max(_DRAWS_AT_ONCE // len(rows), 1)))
            logs, chances = draw(formula, self._source_ids[rows, None], drawn + np.arange(width))
            places = place[:, None] + np.cumsum(np.minimum(np.floor(logs / rate), len(self._targets)) + 1, axis=1)
            inside = np.flatnonzero(places < end[:, None])
            pre, post = rows[inside // width], places.take(inside).astype(np.int64)
            d = distances(self._sources.take(pre, axis=0), self._targets.take(post, axis=0), self._periods)
            near = np.flatnonzero(d <= rule.within + rule.tolerance)
            kept = near[
                chances.take(inside[near]) * bound < _chances(rule, np.minimum(d[near], rule.within), projection)
            ]
            found.append(self._source_ids[pre[kept]] << 32 | self._target_ids[post[kept]])
            place, drawn = places[:, -1], drawn + width
        return np.concatenate(found)


def nearby_pairs(projection: Projection, rule: ByDistance, context: BuildContext) -> tuple[Array, Array]:
    sources, targets = (positions_of(end, context) for end in (projection.pre, projection.post))
    if not len(sources) or not len(targets):
        return np.empty(0, I32), np.empty(0, I32)
    search = _Search(projection, rule, context, sources, targets)
    offsets = search.offsets()
    count = sum(map(search.candidates, offsets))
    require_memory(count * 8, f"{projection}, with about {count:,.0f} synapses,")
    pairs = np.sort(np.concatenate([np.empty(0, np.int64), *map(search.pairs, offsets)]))
    return (pairs >> 32).astype(I32), (pairs & 0xFFFFFFFF).astype(I32)
