"""Graded synapses: each target adds up its sources' values, in the order of their indices."""

from collections.abc import Callable, Mapping
from copy import copy
from functools import cached_property
from typing import Any, Self

import numpy as np

from .. import plan
from ..algebra.expr import BOOL, I32, Array, Expr, select
from ..network.projection import Connections, Sum, SynapseValue
from ..network.wiring import AllToAll
from .binder import Binder
from .edge_values import EdgeValues
from .fields import Field
from .neighbours import Incidence
from .setting import Setting


class Graded:
    def __init__(self, described: Sum, numbers: Mapping[str, int], total_number: int, setting: Setting) -> None:
        self.described, self._setting, self._total_number = described, setting, total_number
        self.source = plan.Link(numbers[described.pre.population.name], described.source)
        self._declared, self._since, self._is_listed_as_made = described.weight, 0, True

    @cached_property
    def _edges(self) -> EdgeValues:
        return EdgeValues(self.described, self._setting)

    def __len__(self) -> int:
        return len(self._edges)

    @cached_property
    def weights(self) -> Array:
        weights = self._edges.by_edge(self._declared, self._is_listed_as_made)
        return (
            weights if isinstance(weights, np.ndarray) else self._edges.drawn(weights, f"weights at step {self._since}")
        )

    def with_weights(self, weight: SynapseValue, now: int) -> Self:
        changed = copy(self)
        changed._declared, changed._since, changed._is_listed_as_made = weight, now, False
        vars(changed).pop("weights", None)
        return changed

    @property
    def total(self) -> plan.Total | None:
        """With one weight from all to all, every target needs the same sum, and no edges are made."""
        return plan.Total(self.source, self.described.pre.ids) if isinstance(self.described.wiring, AllToAll) else None

    def _one_weight(self) -> Array | None:
        declared = self._declared
        is_uniform = isinstance(declared, np.ndarray) and declared.size and (declared == declared.flat[0]).all()
        return declared.reshape(-1)[0] if isinstance(declared, np.ndarray) and is_uniform else None

    def gather(self, binder: Binder, stored: Mapping[Any, Expr]) -> Expr:
        described, real, weight = self.described, binder.real, self._one_weight()
        if self.total is not None and weight is not None:
            total = plan.total(real, binder.number(self._total_number, I32))
            if described.skips_self:
                is_source = binder.read(Field.fixed(described.pre.positions() >= 0).collapsed(), BOOL)
                total = select(is_source, total - stored[described.source], total)
            return total * binder.read(Field.fixed((described.post.positions() >= 0) * weight).collapsed(), real)
        pre, post = described.pre.ids[self._edges.edges.pre], described.post.ids[self._edges.edges.post]
        order = np.lexsort([np.broadcast_to(self.weights, pre.shape), pre, post])

        def term(by_edge: Callable[[Field, Any], Expr]) -> Expr:
            source = plan.peer(binder.link(*self.source), real, by_edge(Field.fixed(pre), I32))
            return source * by_edge(Field.fixed(self.weights), real)

        return Incidence(described.post.population.size, post[order], order).summed(binder, term)

    def connections(self) -> Connections:
        return self._edges.connections(self.weights.astype(self._setting.real).astype(float), np.zeros(()))
