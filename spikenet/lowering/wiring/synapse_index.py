"""The synapses of a plastic projection by their axons and targets."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ... import plan
from ...base.arrays import I32
from ...network.population import Cells
from .connectivity import Connectivity
from .slots import Slots, distinct


@dataclass(frozen=True, eq=False)
class IndexedSynapses(Slots):
    """Their slots are in the order in which the edges take random numbers."""

    index: plan.SynapseIndex

    @cached_property
    def most_inputs(self) -> int:
        return int(np.bincount(self.index.targets).max(initial=0))


def indexed_synapses(connectivity: Connectivity, numbers: Mapping[str, int]) -> IndexedSynapses:
    projection, delays = connectivity.projection, connectivity.delays.astype(np.int64)
    order, cells, span = (
        connectivity.numbering(delays, connectivity.listed_weights),
        projection.post.population,
        projection.pre.population.size,
    )
    assert isinstance(cells, Cells)
    sources, targets = (end[order] for end in connectivity.ids(I32))
    keys, axons = distinct(sources + delays[order] * span if delays.ndim else sources)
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
