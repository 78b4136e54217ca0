"""The pairs that a rule joins by two-way junctions: each at most once, and no cell with itself."""

import numpy as np

from ...base.arrays import Array
from ...base.errors import InputError
from ...network import wiring
from ...network.coupling import Coupling
from ...plan.drawing import draw
from ..context import BuildContext
from .rules import draw_edges, pair_formula


def _first_of_each(one: Array, other: Array, is_symmetric: bool) -> Array:
    keys = np.minimum(one, other) << 32 | np.maximum(one, other) if is_symmetric else one << 32 | other
    return np.sort(np.unique(keys, return_index=True)[1])


def draw_pairs(coupling: Coupling, context: BuildContext) -> tuple[Array, Array]:
    """Indices in the two populations."""
    rule, pre, post = coupling.wiring, coupling.pre, coupling.post
    if isinstance(rule, wiring.FixedTotal):
        return _distinct_pairs(coupling, rule.n, context)
    edges = draw_edges(coupling, context)
    one, other = pre.ids[edges.pre], post.ids[edges.post]
    kept: Array | slice = slice(None)
    if isinstance(rule, wiring.FixedInDegree | wiring.FixedOutDegree):
        kept = _first_of_each(one, other, coupling.skips_self)
    elif isinstance(rule, wiring.AllToAll | wiring.FixedProbability | wiring.ByDistance) and coupling.skips_self:
        # A pair that could come up both ways round gets only one chance.
        kept = (one < other) | (pre.positions()[other] < 0) | (post.positions()[one] < 0)
    return one[kept], other[kept]


def _distinct_pairs(coupling: Coupling, wanted: int, context: BuildContext) -> tuple[Array, Array]:
    pre, post = coupling.pre, coupling.post
    common = int((pre.positions()[post.ids] >= 0).sum()) if coupling.skips_self else 0
    if wanted > (possible := len(pre) * len(post) - common * (common + 1) // 2):
        raise InputError(f"{coupling} cannot have {wanted:,} junctions: there are only {possible:,} pairs")
    key, drawn = context.key(coupling.name, "pairs"), wanted
    while True:
        sources, targets = draw(pair_formula(*coupling.ends, key), 0, np.arange(drawn))
        one, other = pre.ids[sources], post.ids[targets]
        kept = _first_of_each(one, other, coupling.skips_self)
        kept = kept[one[kept] != other[kept]] if coupling.skips_self else kept
        if len(kept) >= wanted:
            return one[kept[:wanted]], other[kept[:wanted]]
        drawn *= 2
