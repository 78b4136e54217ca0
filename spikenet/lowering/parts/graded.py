"""Graded synapses: each target adds up its sources' values, in the order of their indices."""

from collections.abc import Callable, Mapping
from copy import copy
from functools import cached_property
from typing import Any, Self

import numpy as np

from ... import plan
from ...algebra.expr import Expr, select
from ...base.arrays import BOOL, I32, Array
from ...network.projection import Connections, Sum, SynapseValue
from ...network.wiring import AllToAll
from ...values.per_realization import ByRow, PerRealization, rows_for
from ..code.binder import Binder
from ..code.neighbours import Incidence
from ..context import START, BuildContext, Occasion
from ..values.fields import Field
from ..wiring.connectivity import EdgeValues


class Graded:
    def __init__(self, described: Sum, numbers: Mapping[str, int], total_number: int, context: BuildContext) -> None:
        self.described, self._context, self._total_number = described, context, total_number
        self.source = plan.Link(numbers[described.pre.population.name], described.source)
        self._declared: SynapseValue | ByRow = described.weight
        self._since, self._is_listed_as_made = START, True
        if isinstance(weight := described.weight, PerRealization):
            self._declared = ByRow(rows_for(weight.values, context.realizations, f"the weight of {described}"))

    @cached_property
    def _edges(self) -> EdgeValues:
        return EdgeValues(self.described, self._context)

    def __len__(self) -> int:
        return len(self._edges)

    @cached_property
    def weights(self) -> Array:
        """Indexed [realization, edge]; either axis may have length 1."""
        declared, as_made = self._declared, self._is_listed_as_made
        if isinstance(declared, ByRow):
            return np.vstack([self._edges.by_edge(np.asarray(row), as_made) for row in declared.values])  # type: ignore[misc]
        weights = self._edges.by_edge(declared, as_made)
        if not isinstance(weights, np.ndarray):
            weights = self._edges.drawn_weights(weights, self._since)
        return weights.reshape(1, -1)

    def with_weights(self, weight: SynapseValue | ByRow, now: Occasion) -> Self:
        changed = copy(self)
        changed._declared, changed._since, changed._is_listed_as_made = weight, now, False
        vars(changed).pop("weights", None)
        return changed

    @property
    def total(self) -> plan.Total | None:
        """With one weight from all to all, every target needs the same sum, and no edges are made."""
        return plan.Total(self.source, self.described.pre.ids) if isinstance(self.described.wiring, AllToAll) else None

    def _one_weight(self) -> Array | None:
        """Indexed [realization, 1], if all edges have the same."""
        declared = self._declared
        if isinstance(declared, ByRow):
            return declared.values[:, None] if declared.values.ndim == 1 else None
        is_uniform = isinstance(declared, np.ndarray) and declared.size and (declared == declared.flat[0]).all()
        return declared.reshape(1, -1)[:, :1] if isinstance(declared, np.ndarray) and is_uniform else None

    def gather(self, binder: Binder, stored: Mapping[Any, Expr]) -> Expr:
        described, real, weight = self.described, binder.real, self._one_weight()
        if self.total is not None and weight is not None:
            total = plan.total(real, binder.number(self._total_number, I32))
            if described.skips_self:
                is_source = binder.read(Field.fixed(described.pre.positions() >= 0).collapsed(), BOOL)
                total = select(is_source, total - stored[described.source], total)
            return total * binder.read(Field.fixed((described.post.positions() >= 0) * weight).collapsed(), real)
        pre, post = described.pre.ids[self._edges.edges.pre], described.post.ids[self._edges.edges.post]
        order, weights = np.lexsort([pre, post]), self.weights.copy()
        for row in weights if weights.shape[1] > 1 else ():  # Edges that join the same pair go in order of weight.
            row[order] = row[np.lexsort([row, pre, post])]

        def term(by_edge: Callable[[Field, Any], Expr]) -> Expr:
            source = plan.peer(binder.link(*self.source), real, by_edge(Field.fixed(pre), I32))
            return source * by_edge(Field.fixed(weights), real)

        return Incidence(described.post.population.size, post[order], order).summed(binder, term)

    def connections(self, row: int) -> Connections:
        weights = self.weights[row % len(self.weights)]
        return self._edges.connections(weights.astype(self._context.real).astype(float), np.zeros(()))
