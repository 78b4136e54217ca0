"""Edges that have variables of their own, as junctions and plastic synapses do."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.frozen import detached
from ..base.quantities import require_unmasked
from .population import Cells, Population, Selection
from .projection import Wired


class StatefulEdges(Wired):
    """`edges[10:20]` selects some, in the order of `connections`."""

    #: Their model and values, as if they were cells.
    declared: Cells
    #: None until the wiring is drawn.
    count: int | None

    def __getitem__(self, key: Any) -> SomeEdges:
        require_unmasked(key, f"an index into {self}")
        key = key[0] if isinstance(key, tuple) and len(key) == 1 else key  # np.where gives a tuple
        chosen = SomeEdges(self, detached(key))
        if self.count is not None:
            chosen.among(self.count)
        return chosen


@dataclass(frozen=True, eq=False)
class SomeEdges:
    """How many there are may depend on the seed, so the key waits until it is known."""

    whole: StatefulEdges
    key: Any

    def among(self, count: int) -> Array:
        everything = Selection(Population(self.whole.name, max(count, 1), self.whole.declared.clock), range(count))
        return everything[self.key].ids

    def __str__(self) -> str:
        key = self.key if isinstance(self.key, slice) else np.asarray(self.key).tolist()
        if isinstance(key, slice) and key != slice(None):
            key = ":".join("" if x is None else str(x) for x in (key.start, key.stop, key.step)).removesuffix(":")
        return self.whole.name if key == slice(None) else f"{self.whole.name}[{key}]"
