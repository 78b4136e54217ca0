"""Edges with a value on each: given, looked up in a matrix, or drawn."""

from typing import Any

import numpy as np

from ...algebra.expr import symbols
from ...algebra.functions import compute
from ...algebra.sorting import ranks
from ...base.arrays import Array
from ...base.errors import InputError
from ...equations.symbols import Draw
from ...network.placement import DistanceExpression
from ...network.projection import Connections, SynapseValue, Weighted
from ...network.wiring import ByDistance, Edges
from ...plan.drawing import draw
from ...plan.recipes import Formula
from ...values.distributions import Distribution, Normal, Uniform
from ..context import BuildContext, Occasion
from .nearby import distances, positions_of
from .rules import draw_edges

_BLOCK = 2**14


class EdgeValues:
    def __init__(self, described: Weighted, context: BuildContext) -> None:
        self._described, self._context = described, context
        self.edges = draw_edges(described, context)

    def __len__(self) -> int:
        return len(self.edges.pre)

    def by_edge(self, value: SynapseValue, is_listed_as_made: bool) -> SynapseValue:
        """A list that was given with the wiring still holds the self-connections that were then dropped."""
        if not isinstance(value, np.ndarray) or not value.ndim:
            return value
        if value.ndim == 2:
            return np.broadcast_to(value, self._described.ends)[self.edges.pre, self.edges.post]
        return value[self.edges.kept] if is_listed_as_made else value

    def drawn_weights(self, value: SynapseValue, now: Occasion, tie_breaker: Array | None = None) -> Array:
        return self.drawn(value, f"weights at step {now}", tie_breaker)

    def drawn(self, value: SynapseValue, purpose: str, tie_breaker: Array | None = None) -> Array:
        """The user's own edges are sorted first, so that the order in which they were listed changes nothing."""
        if isinstance(value, DistanceExpression):
            return self._evaluated(value, purpose, tie_breaker)
        assert isinstance(value, Distribution)
        order: Array | slice = slice(None)
        if isinstance(self._described.wiring, Edges):
            ties = [] if tie_breaker is None or not tie_breaker.ndim else [tie_breaker]
            order = np.lexsort([*ties, self.edges.post, self.edges.pre])
        rows, values = self.edges.rows[order], np.empty(len(self))
        formula = Formula.of(value._draw, self._context.key(self._described.name, purpose))
        values[order] = draw(formula, rows, ranks(rows))[0]
        return values

    def _evaluated(self, value: DistanceExpression, purpose: str, tie_breaker: Array | None) -> Array:
        described, expr, given = self._described, value.expr, dict[Any, Array]()
        for name in symbols(expr):
            if isinstance(name, Draw):
                distribution = Uniform(0, 1) if name.kind == "rand" else Normal(0, 1)
                given[name] = self.drawn(distribution, f"{purpose} {name.label}", tie_breaker)
            else:
                pre, post = (positions_of(end, self._context) for end in (described.pre, described.post))
                given[name] = distances(pre[self.edges.pre], post[self.edges.post], described.space())
                if isinstance(described.wiring, ByDistance):  # Rounding can put a pair just past the cut-off.
                    given[name] = np.minimum(given[name], described.wiring.within)
        values = np.empty(len(self))
        for first in range(0, len(self), _BLOCK):
            values[first : first + _BLOCK] = compute(
                expr, {name: each[first : first + _BLOCK] for name, each in given.items()}
            )
        if not np.isfinite(values).all():
            raise InputError(f"the {purpose.split()[0]} of {described} must be finite, but their expression is not")
        return values

    def connections(self, weights: Array, delays: Array) -> Connections:
        described, pre, post = self._described, self.edges.pre.astype(np.int64), self.edges.post.astype(np.int64)
        weight, delay = (
            np.broadcast_to(each, len(self)).copy() for each in (described.unit.from_inner(weights), delays)
        )
        return Connections(pre, post, described.pre.ids[pre], described.post.ids[post], weight, delay)
