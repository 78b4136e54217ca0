"""Hidden populations that bring clock-driven synapses what happened some steps ago."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from ... import plan
from ...algebra.expr import Expr, cast, select
from ...base.arrays import I32, Array
from ...base.errors import CapacityError
from ...base.state_names import DELAYED
from ..code.binder import Binder
from ..passes.receivers import Feed, Inlet
from .part import Assembly, Lowered, Part, Present

SPIKES_INLET = Inlet("spikes", jumps=False)


def _publishing(name: str, size: int, value: Expr, binder: Binder, receivers: int = 0) -> Lowered:
    code = plan.Code(
        blocks=(plan.Block(plan.Period(1), (plan.Write(0, value),)),),
        state=(value.type,),
        tables=tuple(table.dtype for table in binder.tables),
        receivers=receivers,
        shared=(0,),
        links=tuple(binder.links.values()),
    )
    return Lowered(plan.PopulationPlan(name, size, code, (DELAYED,), tuple(binder.tables), 0, tuple(binder.links)))


@dataclass(frozen=True, eq=False, kw_only=True)
class ArrivingSpikes(Part):
    """For each axon, how many spikes arrive at the start of the next step. Static synapses bring them here."""

    source: str
    source_count: int
    #: For each axon: its neuron, and its delay. One without a delay only passes on what was sent before that was set.
    neurons: Array
    delays: Array

    def lower(self, assembly: Assembly, now: int) -> Lowered:
        binder = Binder(self.context, self.name, {})
        return _publishing(self.name, max(len(self.neurons), 1), plan.received(0, binder.real), binder, receivers=1)

    def spikes_held(self) -> Collection[str]:
        return (DELAYED,)

    def feeds(self) -> list[Feed]:
        return [Feed(self.name, SPIKES_INLET, 0)]

    def fanouts(self, assembly: Assembly) -> Iterator[plan.Fanout]:
        axons, one = np.flatnonzero(self.delays).astype(I32), np.ones((), np.int64)
        synapses = plan.SynapseList.of(self.source_count, self.neurons[axons], axons, one, self.delays[axons])
        yield plan.Fanout(assembly.numbers[self.source], assembly.receivers[self.name][SPIKES_INLET][0], synapses, 1, 0)


@dataclass(frozen=True, eq=False, kw_only=True)
class DelayLine(Part):
    """The last values of a variable: element `k * neurons + i` has that of neuron i from k + 1 steps ago."""

    source: plan.Link
    neurons: int
    steps: int

    def lower(self, assembly: Assembly, now: int) -> Lowered:
        binder, size = Binder(self.context, self.name, {}), self.neurons * self.steps
        if size > 2**30:
            raise CapacityError(f"{self.name} would hold {size:,} past values; the limit is 2**30")
        zero, neurons, back, everyone = (binder.number(x, I32) for x in (0, self.neurons, -self.neurons, size))
        newest = plan.near(binder.link(*self.source), binder.real, zero, neurons)
        older = plan.near(binder.link(assembly.numbers[self.name], DELAYED), binder.real, back, everyone)
        return _publishing(self.name, size, select(cast(plan.NEURON, I32) < neurons, newest, older), binder)

    def settled(self, present: Present) -> dict[str, Array]:
        """Before the start, the variable had its start value."""
        return {DELAYED: np.tile(present.state.read(*self.source), self.steps)}

    def carried_over(self, present: Present) -> Array:
        """Its state, from the line that it replaces. The oldest value that is known stands for all before it."""
        numbers = present.assembly.numbers
        known = present.state.read(*((numbers[self.name], DELAYED) if self.name in numbers else self.source))
        past = known.reshape(len(known), -1, self.neurons)
        return past[:, np.minimum(np.arange(self.steps), past.shape[1] - 1)].reshape(len(known), -1)
