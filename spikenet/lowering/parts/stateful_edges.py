"""Edges that have a model, as plastic synapses and junctions do."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...base.arrays import Array
from ...base.errors import UnknownNameError
from ...base.quantities import Unit
from ...network.indexing import Members, ids_of
from .edges import DELAY, EdgesPart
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

    def _is_delay(self, name: str) -> bool:
        return name == DELAY and not self.projection.is_two_way

    def get(self, present: Present, key: Any, name: str) -> tuple[Array, Unit]:
        return (self._get_of_edges if self._is_delay(name) else super().get)(present, key, name)

    def spread(self, present: Present, key: Any, name: str, value: Any, realizations: Array) -> tuple[str, Unit, Any]:
        if self._is_delay(name):
            raise UnknownNameError(
                f"only the weight and the model's values of {self.projection} can be set, not 'delay'"
            )
        return super().spread(present, key, name, value, realizations)
