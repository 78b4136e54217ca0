"""The synapses of a plastic projection by their axons and targets."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ... import plan
from ...base.arrays import I32, Array
from ...base.streams import Stream
from ...network.edge_values import SynapseValue
from ...network.population import Cells
from ...network.synapses import SynapseValues
from ...plan.connectivity import single_if_equal
from ...plan.edge_lists import ListedAxons
from ...plan.formulas import Formula
from ...values.distributions import Distribution
from ..context import START, BuildContext, Occasion
from .connectivity import Connectivity
from .pathways import delays_in_steps
from .slots import Slots, distinct
from .synapse_table import COUNTING, SynapseTable


@dataclass(frozen=True, eq=False)
class IndexedSynapses(Slots):
    """Their slots are in the order in which the edges take random numbers."""

    index: plan.SynapseIndex
    #: The largest number of synapses onto one target.
    most_inputs: int

    @property
    def count(self) -> int:
        return len(self.index.targets)

    def with_connectivity(self, connectivity: Connectivity) -> Self:
        """For the same edges with other delays. They keep their slots."""
        axons, sources, delays = _axons(connectivity, self.order)
        return replace(
            self, connectivity=connectivity, index=replace(self.index, axons=axons, sources=sources, delays=delays)
        )


@dataclass(frozen=True, eq=False)
class DrawnSynapses(IndexedSynapses):
    """Those that a device has listed. It draws their weights too, so the host need not list the edges."""

    #: Where each row of their recipe begins.
    starts: Array
    context: BuildContext

    def weights(self, value: SynapseValue, occasion: Occasion | None) -> Array:
        if not isinstance(value, Distribution) or not (lister := self.context.lister_for(self.count)):
            return super().weights(value, occasion)
        key = self.context.key(self.connectivity.projection.name, Stream.WEIGHTS.format(occasion=occasion or START))
        return lister.edge_values(Formula.of(value._draw, key), self.starts)


def _of_keys(keys: Array, span: int, common_delay: Array | int) -> tuple[Array, Array]:
    """The source and the delay of each axon. The keys leave out a delay that all have."""
    delays, sources = np.divmod(keys.astype(np.int64), span)
    return sources, delays + common_delay


def _axons(connectivity: Connectivity, order: Array | slice) -> tuple[Array, Array, Array]:
    """The axon of each slot, and the source and the delay of each axon."""
    delays, span = connectivity.delays.astype(np.int64), connectivity.projection.pre.population.size
    sources = connectivity.projection.pre.ids.astype(I32)[connectivity.edges.pre[order]]
    keys, axons = distinct(sources + delays[order] * span if delays.ndim else sources)
    return axons, *_of_keys(keys, span, 0 if delays.ndim else delays)


def _listed_by_device(connectivity: Connectivity, context: BuildContext) -> ListedAxons | None:
    """For a random rule whose delays are drawn too, or are all the same."""
    delay, wiring = connectivity.projection.delay, connectivity.recipe
    if wiring is None or not (isinstance(delay, Distribution) or (isinstance(delay, np.ndarray) and not delay.ndim)):
        return None
    lister = context.lister_for(wiring.expected_count)
    recipe = lister and SynapseTable(connectivity, COUNTING, None, False, context).recipe
    return lister.axons(recipe) if lister and recipe else None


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
    order: Array | slice = slice(None)
    if listed := _listed_by_device(connectivity, context):
        common_delay = 0 if isinstance(projection.delay, Distribution) else int(connectivity.delays)
        axons, targets = listed.axons, listed.targets
        sources, delays = _of_keys(listed.keys, projection.pre.population.size, common_delay)
    else:
        order = connectivity.numbering(connectivity.delays, connectivity.listed_weights)
        axons, sources, delays = _axons(connectivity, order)
        targets = projection.post.ids.astype(I32)[connectivity.edges.post[order]]
    modulator = projection.modulator
    index = plan.SynapseIndex(
        source=numbers[projection.pre.population.name],
        target=numbers[cells.name],
        target_count=cells.size,
        axons=axons,
        targets=targets,
        sources=sources,
        delays=delays,
        jumps=cells.model.tests(projection.outputs[0].variable.name) and projection.can_jump,
        modulator=None if modulator is None else plan.Modulator(numbers[modulator.population.name], modulator.ids),
        post_pathways=tuple(_post_pathways(connectivity, order, context)),
    )
    if listed:
        return DrawnSynapses(connectivity, order, index, listed.most_inputs, listed.starts, context)
    return IndexedSynapses(connectivity, order, index, int(np.bincount(targets).max(initial=0)))
