"""Draws the edges of a projection on the host."""

from dataclasses import dataclass

import numpy as np

from ...base.arrays import I32, Array
from ...base.errors import InputError
from ...base.memory import require_memory
from ...base.streams import Stream
from ...network import wiring
from ...network.pairwise import Pairwise
from ...network.projection import Projection
from ...plan.formulas import draw
from ...plan.recipes import BYTES_A_SYNAPSE, WiringRecipe
from ..context import BuildContext
from .pair_search import PairChances
from .rules import Pairs, avoided_partners, pair_formula, wire


@dataclass(frozen=True, eq=False)
class EdgeList:
    """Indices within the two selections, in the order of `Simulation.connections`."""

    pre: Array
    post: Array
    #: Whichever of the two numbers the rows of the random streams. It is sorted, unless the edges are the user's own.
    rows: Array
    #: Which of the rule's edges remain once self-connections are dropped. Values that were listed with it go by this.
    kept: Array | slice


def wiring_of(projection: Projection, context: BuildContext) -> WiringRecipe | Pairs:
    if (count := projection.listed_count) and not isinstance(projection.wiring, wiring.AllToAll):
        require_memory(count * BYTES_A_SYNAPSE, f"{projection}, with {count:,} synapses,")
    return wire(projection.wiring, projection, context)


def directed_edges(projection: Projection, wired: WiringRecipe | Pairs, context: BuildContext) -> EdgeList:
    kept: Array | slice = slice(None)
    if isinstance(wired, WiringRecipe):
        some = context.rows(len(wired.row_ids)).astype(I32) if context.sampled_rows else None
        rows, partners = wired.edges if some is None else wired.draw_rows(some)
        if wired.walk == "all" and projection.skips_self:
            kept = (wired.avoided[:, None] != np.arange(len(wired.partner_ids))).reshape(-1)
        return EdgeList(partners, rows, rows, kept) if wired.rows_are_targets else EdgeList(rows, partners, rows, kept)
    pre, post = (np.asarray(end, I32) for end in (wired.pre, wired.post))
    if projection.skips_self:
        kept = avoided_partners(projection)[pre] != post
    if context.sampled_rows:
        is_sampled = np.isin(post if wired.by_target else pre, context.rows(projection.ends[wired.by_target]))
        kept = is_sampled & (kept if isinstance(kept, np.ndarray) else True)
    pre, post = pre[kept], post[kept]
    return EdgeList(pre, post, post if wired.by_target else pre, kept)


def _first_of_each(one: Array, other: Array, is_symmetric: bool) -> Array:
    keys = np.minimum(one, other) << 32 | np.maximum(one, other) if is_symmetric else one << 32 | other
    return np.sort(np.unique(keys, return_index=True)[1])


def two_way_edges(coupling: Projection, wired: WiringRecipe | Pairs, context: BuildContext) -> EdgeList:
    """For junctions: a rule joins each pair at most once, and no cell to itself."""
    rule, pre, post = coupling.wiring, coupling.pre, coupling.post
    if isinstance(rule, wiring.FixedTotal):
        sources, targets = _distinct_pairs(coupling, rule.n, context)
        return EdgeList(sources, targets, sources, slice(None))
    edges = directed_edges(coupling, wired, context)
    one, other = pre.ids[edges.pre], post.ids[edges.post]
    kept: Array | slice = slice(None)
    if isinstance(rule, wiring.AllToAll | wiring.FixedProbability | wiring.ByDistance):
        if coupling.skips_self:  # A pair that could come up both ways round gets only one chance.
            kept = (one < other) | (pre.positions()[other] < 0) | (post.positions()[one] < 0)
    elif isinstance(rule, Pairwise):
        if coupling.skips_self:  # The same, but a condition may allow a pair only one way round.
            back = pre.positions()[other], post.positions()[one]
            has_twin = (one > other) & (back[0] >= 0) & (back[1] >= 0)
            has_twin[has_twin] = PairChances(coupling, context)(back[0][has_twin], back[1][has_twin]) > 0
            kept = ~has_twin
    elif coupling.count is None:
        kept = _first_of_each(one, other, coupling.skips_self)
    return EdgeList(edges.pre[kept], edges.post[kept], edges.rows[kept], slice(None))


def _distinct_pairs(coupling: Projection, wanted: int, context: BuildContext) -> tuple[Array, Array]:
    pre, post = coupling.pre, coupling.post
    common = int((pre.positions()[post.ids] >= 0).sum()) if coupling.skips_self else 0
    if wanted > (possible := len(pre) * len(post) - common * (common + 1) // 2):
        raise InputError(f"{coupling} cannot have {wanted:,} junctions: there are only {possible:,} pairs")
    key, drawn = context.key(coupling.name, Stream.PAIRS), wanted
    while True:
        sources, targets = draw(pair_formula(*coupling.ends, key), 0, np.arange(drawn))
        one, other = pre.ids[sources], post.ids[targets]
        kept = _first_of_each(one, other, coupling.skips_self)
        kept = kept[one[kept] != other[kept]] if coupling.skips_self else kept
        if len(kept) >= wanted:
            return sources[kept[:wanted]], targets[kept[:wanted]]
        drawn *= 2
