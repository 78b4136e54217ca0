"""The synapses of a plastic projection by their axons and targets."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ... import plan
from ...base.arrays import I32, Array
from ...network.indexing import Members
from ...network.population import Cells
from .connectivity import Connectivity


@dataclass(frozen=True, eq=False)
class IndexedSynapses:
    connectivity: Connectivity
    #: The edge in each slot.
    order: Array | slice
    index: plan.SynapseIndex

    @cached_property
    def slots(self) -> Members:
        """The slot of each edge."""
        return range(len(self.connectivity)) if isinstance(self.order, slice) else np.argsort(self.order)

    @cached_property
    def most_inputs(self) -> int:
        return int(np.bincount(self.index.targets).max(initial=0))

    def in_slots(self, values: Array) -> Array:
        """From values whose last axis is that of the edges. Even no synapses take one slot."""
        return values[..., self.order] if len(self.connectivity) else np.zeros((*values.shape[:-1], 1))


def _distinct(keys: Array) -> tuple[Array, Array]:
    """As `np.unique` with the inverse, but with no sorting where the keys are dense."""
    if keys.max(initial=0) > 4 * len(keys):
        distinct, places = np.unique(keys, return_inverse=True)
        return distinct, places.astype(I32)
    present = np.bincount(keys) > 0
    return np.flatnonzero(present), (np.cumsum(present, dtype=I32) - 1)[keys]


def indexed_synapses(connectivity: Connectivity, numbers: Mapping[str, int]) -> IndexedSynapses:
    projection, delays = connectivity.projection, connectivity.delays.astype(np.int64)
    order, cells, span = (
        connectivity.numbering(delays, connectivity.listed_weights),
        projection.post.population,
        projection.pre.population.size,
    )
    assert isinstance(cells, Cells)
    sources, targets = (end[order] for end in connectivity.ids(I32))
    keys, axons = _distinct(sources + delays[order] * span if delays.ndim else sources)
    modulator = projection.modulator
    index = plan.SynapseIndex(
        source=numbers[projection.pre.population.name],
        target=numbers[cells.name],
        target_count=cells.size,
        axons=axons,
        targets=targets,
        sources=keys.astype(np.int64) % span,
        delays=keys // span if delays.ndim else np.full(len(keys), delays),
        jumps=cells.model.tests(projection.outputs[0].variable.name),
        modulator=None if modulator is None else plan.Modulator(numbers[modulator.population.name], modulator.ids),
    )
    return IndexedSynapses(connectivity, order, index)
