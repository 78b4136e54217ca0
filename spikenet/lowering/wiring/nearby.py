"""Lowers wiring by distance to a search: it cuts space into boxes, and bounds the probability between any two."""

from functools import cache
from itertools import product

import numpy as np

from ...algebra import random
from ...algebra.exponential import log
from ...algebra.expr import Expr, call, select, symbol, unary, walk
from ...algebra.floats import at_most
from ...algebra.functions import compute
from ...algebra.linear import constant_nodes
from ...algebra.operations import COMPARISONS
from ...base.arrays import F64, Array
from ...base.streams import Stream
from ...network.pair_expression import DISTANCE
from ...network.projection import Projection
from ...network.wiring import ByDistance
from ...plan.formulas import Column, Formula, PairTables, lowered_for_formula
from ...plan.nearby import NearbySearch, require_probabilities
from ...values.distributions import ALWAYS, Number
from ..context import BuildContext
from .space import distance, positions_of, takes_laps

_BOXES_IN_REACH = {1: 8, 2: 4, 3: 2}
_SAMPLES = 4096
_MARGIN = 1.05  # for what the probability does between two samples

#: From a source's box to a target's, in boxes along each axis.
_Offset = tuple[int, ...]


def _chances(rule: ByDistance, d: Array, what: Projection) -> Array:
    p = np.broadcast_to(compute(rule.probability.expr, {DISTANCE: d}), d.shape)
    require_probabilities(p, d, str(what))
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


class _Boxes:
    """A grid of boxes over the space that holds these sources and targets."""

    def __init__(self, projection: Projection, rule: ByDistance, everyone: Array) -> None:
        self._periods = projection.space()
        self.wraps = np.isfinite(self._periods)
        self._corner = np.where(self.wraps, 0, everyone.min(axis=0))
        extent = np.maximum(np.where(self.wraps, self._periods, everyone.max(axis=0) - self._corner), 1e-9)
        reach = min(rule.within, float(np.sqrt(sum(extent * extent))) * (1 + 1e-9))
        self.counts = boxes = np.clip(extent / reach * _BOXES_IN_REACH[len(extent)], 1, 2**20).astype(np.int64)
        self._side, self._steps = extent / boxes, np.minimum(np.ceil(reach * boxes / extent), boxes).astype(np.int64)
        self._samples = np.arange(_SAMPLES + 1) * (reach / _SAMPLES)
        self._sampled = _chances(rule, self._samples, projection)
        self._named = _named_distances(rule, reach)
        self._at_named = _chances(rule, self._named, projection)
        # A place that rounding has put just short of a box's edge can have partners one box further on.
        scaled = (everyone - self._corner) % np.where(self.wraps, self._periods, np.inf) / self._side
        is_short = abs(np.minimum(np.floor(scaled) + 1, boxes) - scaled) < 2 * rule.tolerance / self._side
        self._steps = np.minimum(self._steps + (is_short & (self.wraps | (scaled < boxes - 0.5))).any(axis=0), boxes)
        #: For each of them, the number of its box.
        self.homes = np.ravel_multi_index(tuple(np.minimum(scaled.astype(np.int64), boxes - 1).T), boxes)

    def bounds(self) -> dict[_Offset, float]:
        """The highest probability at each offset that has any. Round a short periodic axis, each box comes once."""
        spans = [
            range(-min(n, (b - 1) // 2), min(n, b // 2) + 1) if w else range(-n, n + 1)
            for n, b, w in zip(self._steps, self.counts, self.wraps, strict=True)
        ]
        bound = cache(self._bound)
        return {offset: found for offset in product(*spans) if (found := bound(tuple(map(abs, offset))))}

    def _bound(self, offset: _Offset) -> float:
        def highest(samples: Array, chances: Array) -> float:
            spacing = self._samples[1]
            return float(chances[(samples >= nearest - spacing) & (samples <= furthest + spacing)].max(initial=0))

        nearest, furthest = (np.sqrt(sum((np.maximum(np.abs(offset) + k, 0) * self._side) ** 2)) for k in (-1, 1))
        return min(max(_MARGIN * highest(self._samples, self._sampled), highest(self._named, self._at_named)), 1.0)


def _candidate_formulas(
    projection: Projection, context: BuildContext, bounds: dict[_Offset, float]
) -> tuple[Formula, ...]:
    """They differ only in their numbers and their streams."""

    def candidate(words: random.Words, number: Number) -> tuple[Expr, ...]:
        logarithm, chance, accepted = gap_and_chance(words, number)
        rate, most, bound = number(0), number(0), number(0)
        return at_most(unary("floor", logarithm / rate), most) + 1, chance * bound, accepted

    roots = Formula.of(candidate, (0, 0)).roots
    rates = compute(call("log1p", symbol("x")), {"x": -np.array([*bounds.values()])}).tolist()
    keys = (context.key(projection.name, Stream.NEARBY.format(offset=offset)) for offset in bounds)
    return tuple(
        Formula(roots, (rate, float(len(projection.post)), bound), key)
        for rate, bound, key in zip(rates, bounds.values(), keys, strict=True)
    )


def _probability_formula(rule: ByDistance, periods: Array, has_laps: bool) -> Formula:
    def probability(words: random.Words, number: Number) -> tuple[Expr, ...]:
        one, other = ([symbol(Column(of_row, axis)) for axis in range(len(periods))] for of_row in (True, False))
        d = distance(one, other, periods, has_laps, number)
        clipped = at_most(d, number(rule.within))
        p = lowered_for_formula(rule.probability.expr, {DISTANCE: clipped}, number)
        return select(d <= number(rule.within + rule.tolerance), p, 0), clipped, ALWAYS

    return Formula.of(probability, (0, 0))


def nearby_search(projection: Projection, rule: ByDistance, avoided: Array, context: BuildContext) -> NearbySearch:
    """For a projection that has some sources and some targets."""
    sources, targets = (positions_of(end, context) for end in (projection.pre, projection.post))
    boxes, chosen, periods = (
        _Boxes(projection, rule, np.vstack([sources, targets])),
        context.rows(len(sources)),
        projection.space(),
    )
    bounds, (source_boxes, target_boxes) = boxes.bounds(), np.split(boxes.homes, [len(sources)])
    rows, by_box = chosen[np.argsort(source_boxes[chosen], kind="stable")], np.argsort(target_boxes, kind="stable")
    return NearbySearch(
        label=str(projection),
        boxes=boxes.counts,
        wraps=boxes.wraps,
        rows=rows,
        row_boxes=source_boxes[rows],
        targets=by_box,
        target_boxes=target_boxes[by_box],
        avoided=avoided,
        offsets=np.array([*bounds], np.int64).reshape(-1, len(periods)),
        bounds=np.array([*bounds.values()]),
        candidates=_candidate_formulas(projection, context, bounds),
        probability=_probability_formula(rule, periods, takes_laps(sources, targets, periods)),
        positions=PairTables(sources, targets[by_box]),
    )
