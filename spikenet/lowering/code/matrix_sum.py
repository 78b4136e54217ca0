"""A weighted sum over dense edges, as the product of a matrix and the sources' values. It needs no indices."""

import numpy as np

from ... import plan
from ...algebra.expr import Expr, Operand
from ...base.arrays import I32, Array, Type
from ...network.population import Selection
from ..values.fields import Field
from .binder import Binder

_BLOCK = 256  # sources that are transposed together, so that they stay in the cache


def fills_matrix(edges: int, entries: int) -> bool:
    """Missing edges are added as zeros, which shifts the others' lanes. So this is part of the numerics version."""
    return 4 * edges >= entries


def source_span(sources: Selection) -> range:
    return range(int(sources.ids.min()), int(sources.ids.max()) + 1)


def matrix_table(weights: Array, pre: Selection, real: Type) -> Array:
    """From weights indexed [realization, source, target], a row for each target over the whole span of the sources."""
    span = source_span(pre)
    stride = -(-len(span) // plan.SUM_LANES) * plan.SUM_LANES
    rows, columns = np.zeros((len(weights), weights.shape[2], stride), real), pre.ids - span.start
    is_in_order = bool((columns == np.arange(len(columns))).all())
    with np.errstate(over="ignore"):
        for low in range(0, len(columns), _BLOCK):
            block = slice(low, min(low + _BLOCK, len(columns)))
            rows[:, :, block if is_in_order else columns[block]] = weights[:, block].swapaxes(1, 2)
    return rows.reshape(len(rows), -1)


def matrix_sum(
    binder: Binder, source: plan.Link, table: Array, pre: Selection, post: Selection, factor: Operand = 1
) -> Expr:
    """Each weight of the `matrix_table` is multiplied by `factor`."""
    span, stride, places = source_span(pre), table.shape[1] // len(post), post.positions()
    count, start = (
        binder.read(Field.fixed(x).collapsed(), I32) for x in ((places >= 0) * len(span), places.clip(0) * stride)
    )
    weight = plan.adjacent_entry(binder.table(table, binder.real, copy=False), binder.real, start + plan.TERM)
    value = plan.adjacent_peer(binder.link(*source), binder.real, binder.number(span.start, I32) + plan.TERM)
    binder.terms += len(post) * len(span)
    return plan.lane_sum(count, value * (weight * factor))
