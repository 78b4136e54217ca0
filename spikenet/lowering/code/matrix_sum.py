"""A weighted sum over dense edges, as the product of a matrix and the sources' values. It needs no indices."""

import numpy as np

from ... import plan
from ...algebra.expr import Expr, Operand
from ...base.arrays import I32, Array
from ...network.population import Selection
from ..values.fields import Field
from .binder import Binder

_BLOCK = 256  # sources that are transposed together, so that they stay in the cache


def fills_matrix(edges: int, entries: int) -> bool:
    """Missing edges are added as zeros, which shifts the others' lanes. So this is part of the numerics version."""
    return 4 * edges >= entries


def matrix_sum(
    binder: Binder, source: plan.Link, weights: Array, pre: Selection, post: Selection, factor: Operand = 1
) -> Expr:
    """Each target has a row over the whole span of the sources.

    `weights` is indexed [realization, source, target], and each is multiplied by `factor`.
    """
    first, width = int(pre.ids.min()), int(np.ptp(pre.ids)) + 1
    stride = -(-width // plan.SUM_LANES) * plan.SUM_LANES
    rows, columns = np.zeros((len(weights), len(post), stride), binder.real), pre.ids - first
    is_in_order = bool((columns == np.arange(len(columns))).all())
    with np.errstate(over="ignore"):
        for low in range(0, len(columns), _BLOCK):
            block = slice(low, min(low + _BLOCK, len(columns)))
            rows[:, :, block if is_in_order else columns[block]] = weights[:, block].swapaxes(1, 2)
    places = post.positions()
    count, start = (
        binder.read(Field.fixed(x).collapsed(), I32) for x in ((places >= 0) * width, places.clip(0) * stride)
    )
    weight = plan.adjacent_entry(
        binder.table(rows.reshape(len(rows), -1), binder.real, copy=False), binder.real, start + plan.TERM
    )
    value = plan.adjacent_peer(binder.link(*source), binder.real, binder.number(first, I32) + plan.TERM)
    binder.terms += len(post) * width
    return plan.lane_sum(count, value * (weight * factor))
