"""A wiring rule as a recipe, and a recipe's edges as the host draws them."""

from dataclasses import dataclass
from math import ceil, sqrt

import numpy as np

from ...algebra import random
from ...algebra.exponential import log
from ...algebra.expr import Expr, call, cast, literal, unary
from ...algebra.floats import at_most
from ...algebra.functions import compute
from ...algebra.sorting import ranks
from ...base.arrays import F64, I32, U32, Array
from ...base.memory import require_memory
from ...network import wiring
from ...network.lattice import Lattice
from ...network.projection import Wired
from ...plan.drawing import draw
from ...plan.recipes import AVOIDED, Formula, Recipe
from ...values.distributions import ALWAYS, Number
from ..context import BuildContext
from .nearby import nearby_pairs

_AT_ONCE = 2**20
_BYTES_A_SYNAPSE = 40  # while it is being wired on the host


@dataclass(frozen=True, eq=False)
class EdgeList:
    """Indices within the two selections, in the order of `Simulation.connections`."""

    pre: Array
    post: Array
    #: Sorted, unless the edges are the user's own.
    rows: Array
    #: Which of the listed edges remain once self-connections are dropped.
    kept: Array | slice


def expected_count(described: Wired) -> float:
    sources, targets = described.ends
    match described.wiring:
        case wiring.FixedProbability(p=p):
            return p * sources * targets
        case wiring.FixedInDegree(k=k):
            return k * targets
        case wiring.FixedOutDegree(k=k):
            return k * sources
        case wiring.FixedTotal(n=n):
            return n
    return described.wiring.listed_count(sources, targets) or 0


def _avoided(described: Wired, rows_are_targets: bool = False) -> Array:
    rows, partners = (described.post, described.pre) if rows_are_targets else (described.pre, described.post)
    return (partners.positions()[rows.ids] if described.skips_self else np.full(len(rows), -1)).astype(I32)


def recipe_for(described: Wired, context: BuildContext) -> Recipe | None:
    """With no weights or delays yet; None for a rule that is not drawn row by row."""
    rule, (sources, targets), key = described.wiring, described.ends, context.key(described.name, "partners")
    inward = isinstance(rule, wiring.FixedInDegree)
    ids = (described.post.ids, described.pre.ids) if inward else (described.pre.ids, described.post.ids)
    common = (inward, *ids, _avoided(described, inward), None, None, expected_count(described) / max(len(ids[0]), 1))

    def gaps(words: random.Words, number: Number) -> tuple[Expr, ...]:
        """Geometric, so that the time follows the number of synapses."""
        spots = (random.uniform(words[k], words[k + 1], F64) for k in (0, 2))
        rate, most = number(float(compute(call("log1p", literal(-p)), {}))), number(targets)
        return *(at_most(unary("floor", log(spot) / rate), most) + 1 for spot in spots), ALWAYS

    def partner(words: random.Words, number: Number) -> tuple[Expr, Expr]:
        drawn = random.below(cast(number(len(ids[1])), U32), words[0], words[1])
        return drawn, drawn.differs(AVOIDED)

    match rule:
        case wiring.AllToAll() | wiring.FixedProbability(p=1):
            return Recipe("all", None, None, *common)
        case wiring.FixedProbability(p=p) if p > 0:
            return Recipe("gaps", Formula.of(gaps, key), None, *common)
        case wiring.FixedProbability():
            degrees = np.zeros(sources, np.int64)
        case wiring.FixedInDegree(k=k) | wiring.FixedOutDegree(k=k):
            degrees = np.full(len(ids[0]), k)
        case wiring.FixedTotal(n=n):
            degrees = _out_degrees(n, targets, common[3], context, context.key(described.name, "degrees"))
        case _:
            return None
    return Recipe("draws", Formula.of(partner, key), degrees, *common)


def pair_formula(sources: int, targets: int, key: random.Key) -> Formula:
    def pair(words: random.Words, number: Number) -> tuple[Expr, Expr, Expr]:
        source = random.below(cast(number(sources), U32), words[0], words[1])
        return source, random.below(cast(number(targets), U32), words[2], words[3]), ALWAYS

    return Formula.of(pair, key)


def _out_degrees(total: int, targets: int, avoided: Array, context: BuildContext, key: random.Key) -> Array:
    """How many of `total` random pairs fall to each source. The targets are then drawn row by row, already sorted."""
    formula, degrees, drawn = pair_formula(len(avoided), targets, key), np.zeros(len(avoided), np.int64), 0
    while missing := total - int(degrees.sum()):
        drawer = context.drawer_for(missing)
        numbers = range(drawn, drawn + min(missing, 2**28 if drawer else 4 * _AT_ONCE))
        if drawer:
            degrees += drawer.tally(formula, numbers, avoided)
        else:
            counters = np.arange(numbers.start, numbers.stop)
            source, target = draw(formula, counters >> 32, counters)
            degrees += np.bincount(source[avoided[source] != target], minlength=len(degrees))
        drawn = numbers.stop
    return degrees


def draw_edges(described: Wired, context: BuildContext) -> EdgeList:
    rule, (sources, targets), count = described.wiring, described.ends, expected_count(described)
    if not context.sampled_rows:
        require_memory(count * _BYTES_A_SYNAPSE, f"{described}, with {count:,.0f} synapses,")
    if recipe := recipe_for(described, context):
        rows, partners = _walk(recipe, context.rows(len(recipe.row_ids)).astype(I32))
        if recipe.rows_are_targets:
            return EdgeList(partners, rows, rows, slice(None))
        pre, post = rows, partners
    elif isinstance(rule, wiring.Edges):
        pre, post = rule.pre.astype(I32), rule.post.astype(I32)
    elif isinstance(rule, wiring.ByDistance):
        pre, post = nearby_pairs(described, rule, context)
    elif isinstance(rule, Lattice):  # Synapses have a direction, so there is one each way.
        ahead = np.concatenate([rule.neighbours(direction) for direction in range(rule.directions)])
        ends = np.stack([np.tile(np.arange(sources, dtype=I32), rule.directions), ahead])[:, ahead >= 0]
        ends = np.hstack([ends, ends[::-1]])
        pre, post = ends[:, np.lexsort(ends[::-1])]
    else:
        pre = post = np.arange(targets, dtype=I32)
    kept = _avoided(described)[pre] != post if described.skips_self else slice(None)
    if context.sampled_rows:
        kept = np.isin(pre, context.rows(sources)) & (kept if isinstance(kept, np.ndarray) else True)
    pre = pre[kept]
    return EdgeList(pre, post[kept], pre, kept)


def _walk(recipe: Recipe, rows: Array) -> tuple[Array, Array]:
    pool = len(recipe.partner_ids)
    if recipe.partners is None or not len(rows):
        return rows.repeat(pool), np.tile(np.arange(pool, dtype=I32), len(rows))
    if recipe.degrees is None:
        return _walk_gaps(recipe.partners, rows, pool, recipe.mean_degree)
    rows = rows.repeat(recipe.degrees[rows])
    return rows, draw(recipe.partners, rows, ranks(rows), recipe.avoided[rows])[0].view(I32)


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
