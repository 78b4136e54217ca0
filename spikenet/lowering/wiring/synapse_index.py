"""The synapses of a plastic projection by their axons and targets."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ... import plan
from ...base.arrays import I32, Array
from ...network.population import Cells
from ...network.synapses import SynapseValues
from ...plan.connectivity import single_if_equal
from ..context import BuildContext
from .connectivity import Connectivity
from .pathways import delays_in_steps
from .slots import Slots, distinct


@dataclass(frozen=True, eq=False)
class IndexedSynapses(Slots):
    """Their slots are in the order in which the edges take random numbers."""

    index: plan.SynapseIndex

    @cached_property
    def most_inputs(self) -> int:
        return int(np.bincount(self.index.targets).max(initial=0))

    def with_connectivity(self, connectivity: Connectivity) -> Self:
        """For the same edges with other delays. They keep their slots."""
        axons, sources, delays = _axons(connectivity, self.order)
        return replace(
            self, connectivity=connectivity, index=replace(self.index, axons=axons, sources=sources, delays=delays)
        )


def _axons(connectivity: Connectivity, order: Array | slice) -> tuple[Array, Array, Array]:
    """The axon of each slot, and the source and the delay of each axon."""
    delays, span = connectivity.delays.astype(np.int64), connectivity.projection.pre.population.size
    sources = connectivity.projection.pre.ids.astype(I32)[connectivity.edges.pre[order]]
    keys, axons = distinct(sources + delays[order] * span if delays.ndim else sources)
    return axons, keys.astype(np.int64) % span, keys // span if delays.ndim else np.full(len(keys), delays)


def _post_pathways(
    connectivity: Connectivity, order: Array | slice, context: BuildContext
) -> Iterator[plan.PostPathway]:
    projection = connectivity.projection
    assert isinstance(projection.state, SynapseValues)
    for label in projection.state.model.delayed_post:
        steps = delays_in_steps(connectivity, projection, label, context)
        steps = np.zeros((), np.int64) if steps is None else steps.astype(np.int64)
        yield plan.PostPathway(label, single_if_equal(steps[order]) if steps.ndim else steps)


def indexed_synapses(connectivity: Connectivity, numbers: Mapping[str, int], context: BuildContext) -> IndexedSynapses:
    projection, cells = connectivity.projection, connectivity.projection.post.population
    assert isinstance(cells, Cells)
    order = connectivity.numbering(connectivity.delays, connectivity.listed_weights)
    axons, sources, delays = _axons(connectivity, order)
    modulator = projection.modulator
    index = plan.SynapseIndex(
        source=numbers[projection.pre.population.name],
        target=numbers[cells.name],
        target_count=cells.size,
        axons=axons,
        targets=projection.post.ids.astype(I32)[connectivity.edges.post[order]],
        sources=sources,
        delays=delays,
        jumps=cells.model.tests(projection.outputs[0].variable.name) and projection.can_jump,
        modulator=None if modulator is None else plan.Modulator(numbers[modulator.population.name], modulator.ids),
        post_pathways=tuple(_post_pathways(connectivity, order, context)),
    )
    return IndexedSynapses(connectivity, order, index)
