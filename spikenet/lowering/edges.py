"""Draws a wiring rule's edges. Each draw is a function of the projection, a row, and a position in that row."""

from dataclasses import dataclass
from math import ceil, sqrt

import numpy as np

from ..algebra import random
from ..algebra.exponential import log, log1p
from ..algebra.expr import F64, I32, U32, Array, Expr, literal, symbol, unary
from ..algebra.floats import at_most
from ..memory import require_memory
from ..network import wiring
from ..network.lattice import Lattice
from ..network.projection import Wired
from ..values.distributions import ALWAYS
from .drawing import Sampler
from .setting import Setting

_AT_ONCE = 2**20
_BYTES_A_SYNAPSE = 40  # while it is being wired


@dataclass(frozen=True, eq=False)
class EdgeList:
    """Indices within the two selections, in the order of `Simulation.connections`."""

    pre: Array
    post: Array
    #: Sorted, unless the edges are the user's own.
    rows: Array
    #: Which of the listed edges remain once self-connections are dropped.
    kept: Array | slice


def positions_in(rows: Array) -> Array:
    """For a sorted array, each entry's place among its equals."""
    lengths = np.bincount(rows)
    return np.arange(len(rows)) - np.repeat(np.cumsum(lengths) - lengths, lengths)


def _expected_count(rule: wiring.Wiring, sources: int, targets: int) -> float:
    match rule:
        case wiring.FixedProbability(p=p):
            return p * sources * targets
        case wiring.FixedInDegree(k=k):
            return k * targets
        case wiring.FixedOutDegree(k=k):
            return k * sources
        case wiring.FixedTotal(n=n):
            return n
    return rule.listed_count(sources, targets) or 0


def draw_edges(projection: Wired, setting: Setting) -> EdgeList:
    rule, (sources, targets) = projection.wiring, projection.ends
    count = _expected_count(rule, sources, targets)
    require_memory(count * _BYTES_A_SYNAPSE, f"{projection}, with {count:,.0f} synapses,")
    key = setting.key(projection.name, "partners")
    # Each neuron's own place at the other end, or -1 where it has none to avoid.
    own_target, own_source = (
        other.positions()[end.ids] if projection.skips_self else np.full(len(end), -1)
        for end, other in ((projection.pre, projection.post), (projection.post, projection.pre))
    )
    match rule:
        case wiring.FixedInDegree(k=k):
            post, pre = _partners(np.full(targets, k), sources, own_source, key)
            return EdgeList(pre, post, post, slice(None))
        case wiring.FixedOutDegree(k=k):
            pre, post = _partners(np.full(sources, k), targets, own_target, key)
        case wiring.FixedTotal(n=n):
            degrees = _out_degrees(n, targets, own_target, setting.key(projection.name, "degrees"))
            pre, post = _partners(degrees, targets, own_target, key)
        case wiring.FixedProbability(p=p):
            pre, post = _independent_pairs(p, sources, targets, key)
        case wiring.AllToAll():
            pre, post = _independent_pairs(1, sources, targets, key)
        case wiring.OneToOne():
            pre = post = np.arange(sources, dtype=I32)
        case wiring.Edges():
            pre, post = rule.pre.astype(I32), rule.post.astype(I32)
        case Lattice():  # Synapses have a direction, so there is one each way.
            ahead = np.concatenate([rule.neighbours(direction) for direction in range(rule.directions)])
            ends = np.stack([np.tile(np.arange(sources, dtype=I32), rule.directions), ahead])[:, ahead >= 0]
            ends = np.hstack([ends, ends[::-1]])
            pre, post = ends[:, np.lexsort(ends[::-1])]
    kept = own_target[pre] != post if projection.skips_self else slice(None)
    pre = pre[kept]
    return EdgeList(pre, post[kept], pre, kept)


def _partners(degrees: Array, pool: int, avoided: Array, key: random.Key) -> tuple[Array, Array]:
    def formula(words: random.Words) -> tuple[Expr, Expr]:
        partner = random.below(literal(pool, U32), words[0], words[1])
        return partner, partner.differs(symbol("avoided", U32))

    rows = np.repeat(np.arange(len(degrees), dtype=I32), degrees)
    (partners,) = Sampler(formula, key)(rows, positions_in(rows), {"avoided": avoided.astype(I32)[rows]})
    return rows, partners.view(I32)


def random_pairs(numbers: Array, sources: int, targets: int, key: random.Key) -> list[Array]:
    def formula(words: random.Words) -> tuple[Expr, Expr, Expr]:
        source = random.below(literal(sources, U32), words[0], words[1])
        return source, random.below(literal(targets, U32), words[2], words[3]), ALWAYS

    return Sampler(formula, key)(numbers >> 32, numbers)


def _out_degrees(total: int, targets: int, avoided: Array, key: random.Key) -> Array:
    """How many of `total` random pairs fall to each source. The targets are then drawn row by row, already sorted."""
    degrees, drawn = np.zeros(len(avoided), np.int64), 0
    while missing := total - int(degrees.sum()):
        source, target = random_pairs(drawn + np.arange(min(missing, 4 * _AT_ONCE)), len(avoided), targets, key)
        degrees += np.bincount(source[avoided[source] != target], minlength=len(degrees))
        drawn += len(source)
    return degrees


def _independent_pairs(p: float, sources: int, targets: int, key: random.Key) -> tuple[Array, Array]:
    """Each row jumps from one target to the next by geometric gaps, so the time follows the number of synapses."""
    if p in (0, 1) or not sources:
        pre, post = np.indices((sources, targets if p else 0), I32).reshape(2, -1)
        return pre, post

    def formula(words: random.Words) -> tuple[Expr, ...]:
        spots = (random.uniform(words[k], words[k + 1], F64) for k in (0, 2))
        return *(at_most(unary("floor", log(spot) / log1p(literal(-p))), targets) + 1 for spot in spots), ALWAYS

    sampler = Sampler(formula, key)
    pairs = min(ceil((p * targets + sqrt(p * targets) + 1) / 2), _AT_ONCE)
    pre_parts, post_parts = [], []
    for first in range(0, sources, _AT_ONCE // pairs):
        rows = np.arange(first, min(first + _AT_ONCE // pairs, sources), dtype=I32)
        reached, drawn, found = np.full(len(rows), -1.0), 0, []
        while len(rows):
            more = pairs if drawn == 0 else pairs // 4 + 1
            gaps = np.stack(sampler(rows[:, None], drawn + np.arange(more)), axis=-1).reshape(len(rows), -1)
            places = reached[:, None] + np.cumsum(gaps, axis=1)
            inside = places < targets
            found.append((np.repeat(rows, inside.sum(axis=1)), places[inside].astype(I32)))
            rows, reached, drawn = rows[inside[:, -1]], places[inside[:, -1], -1], drawn + more
        pre, post = map(np.concatenate, zip(*found, strict=True))
        order = np.argsort(pre, kind="stable")
        pre_parts.append(pre[order])
        post_parts.append(post[order])
    return np.concatenate(pre_parts), np.concatenate(post_parts)
