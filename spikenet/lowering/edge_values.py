"""Edges with a value on each: given, looked up in a matrix, or drawn."""

import numpy as np

from ..algebra.expr import Array
from ..network.projection import Connections, SynapseValue, Weighted
from ..network.wiring import Edges
from ..values.distributions import Distribution
from .drawing import draw
from .edges import draw_edges, positions_in
from .setting import Setting


class EdgeValues:
    def __init__(self, described: Weighted, setting: Setting) -> None:
        self._described, self._setting = described, setting
        self.edges = draw_edges(described, setting)

    def __len__(self) -> int:
        return len(self.edges.pre)

    def by_edge(self, value: SynapseValue, is_listed_as_made: bool) -> SynapseValue:
        """A list that was given with the wiring still holds the self-connections that were then dropped."""
        if isinstance(value, Distribution) or not value.ndim:
            return value
        if value.ndim == 2:
            return np.broadcast_to(value, self._described.ends)[self.edges.pre, self.edges.post]
        return value[self.edges.kept] if is_listed_as_made else value

    def drawn(self, distribution: Distribution, purpose: str, tie_breaker: Array | None = None) -> Array:
        """The user's own edges are sorted first, so that the order in which they were listed changes nothing."""
        order: Array | slice = slice(None)
        if isinstance(self._described.wiring, Edges):
            ties = [] if tie_breaker is None or not tie_breaker.ndim else [tie_breaker]
            order = np.lexsort([*ties, self.edges.post, self.edges.pre])
        rows, values = self.edges.rows[order], np.empty(len(self))
        values[order] = draw(distribution, self._setting.key(self._described.name, purpose), rows, positions_in(rows))
        return values

    def connections(self, weights: Array, delays: Array) -> Connections:
        described, pre, post = self._described, self.edges.pre.astype(np.int64), self.edges.post.astype(np.int64)
        weight, delay = (
            np.broadcast_to(each, len(self)).copy() for each in (described.unit.from_inner(weights), delays)
        )
        return Connections(pre, post, described.pre.ids[pre], described.post.ids[post], weight, delay)
