"""Edges that have a model, as plastic synapses and junctions do."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ...algebra.expr import Expr
from ...base.arrays import Array
from ...base.quantities import Unit
from ...network.indexing import Members, ids_of
from ...network.pair_expression import read_of_pair
from ..values.fields import Field
from ..wiring.pair_values import NeuronValues, PairValues, start_values
from .edges import DELAY, EdgesPart, present_values
from .modelled import Modelled
from .part import Present


@dataclass(frozen=True, eq=False, kw_only=True)
class StatefulEdges(EdgesPart, Modelled):
    """Their state lies in slots, whose order need not be that of `connections`."""

    @property
    def slots(self) -> Members:
        """That of each edge."""
        raise NotImplementedError

    def count(self, present: Present, row: int) -> int:
        return len(self.slots)

    def members(self, key: Any) -> Members:
        slots = self.slots
        if key is None:
            return slots
        chosen = self._chosen(key, len(slots))
        return chosen if isinstance(slots, range) else slots[ids_of(chosen)]

    def _edge_in(self, slot: int) -> int:
        return int(np.argmax(ids_of(self.slots) == slot))

    def _of_pairs(self, expr: Expr, neurons: NeuronValues) -> dict[Any, Field]:
        """What an expression reads of each edge's two neurons. Empty slots get those of the first edge."""
        if not (reads := read_of_pair(expr)) or not len(self.slots):
            return dict.fromkeys(reads, Field.fixed(1.0))
        edges, pairs = self.connectivity.edges, PairValues(self.connectivity.projection, self.context, neurons)
        in_slot = np.zeros(self.size, np.int64)
        in_slot[ids_of(self.slots)] = np.arange(len(self.slots))
        return {read: Field.fixed(pairs(read, edges.pre[in_slot], edges.post[in_slot])) for read in reads}

    def _declared_value(self, name: str, known: Mapping[str, Field]) -> Field:
        if isinstance(value := self.declared.values[name], Expr):
            known = {**known, **self._of_pairs(value, partial(start_values, self.context))}
        return super()._declared_value(name, known)

    def _read_by(self, expr: Expr, present: Present) -> dict[Any, Field]:
        return super()._read_by(expr, present) | self._of_pairs(expr, partial(present_values, present))

    def _is_delay(self, name: str) -> bool:
        return name == DELAY and self.saves_delays

    @property
    def saves_delays(self) -> bool:
        return not self.projection.is_two_way

    def get(self, present: Present, key: Any, name: str) -> tuple[Array, Unit]:
        return (self._get_of_edges if self._is_delay(name) else super().get)(present, key, name)

    def spread(self, present: Present, key: Any, name: str, value: Any, realizations: Array) -> tuple[str, Unit, Any]:
        if not self._is_delay(name):
            return super().spread(present, key, name, value, realizations)
        self._require_all(key, name)
        return self._spread_over_edges(present, name, value, realizations)
