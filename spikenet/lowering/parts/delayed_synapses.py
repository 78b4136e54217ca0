"""The delays of clock-driven synapses: the hidden populations that they need, and what setting them does to those."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ... import plan
from ...algebra.expr import symbols
from ...base.arrays import Array
from ...base.errors import FileError, InputError
from ...base.state_names import DELAYED, SHARED_STATE, SPIKE_COUNT, delay_line_of
from ...equations.symbols import Supplied
from ...equations.synapse import event_of
from ...network.indexing import ids_of
from ...network.population import Cells, Population
from ...network.projection import SPIKING_END, End, NeuronVariable
from ...network.spike_times import SpikeTimes
from ...network.third_end import PRESENCE
from ..values.fields import Field
from ..wiring.connectivity import Connectivity
from ..wiring.pathways import Axons, SynapsesByTarget, one_slot_of_each, subdivided
from ..wiring.synapse_table import COUNTING
from .delays import SPIKES_INLET, ArrivingSpikes, DelayLine
from .edges import DELAY
from .injecting import one_by_one
from .part import Assembly, Change, Incoming, Injection, Part, Present, Settings
from .pathway_synapses import PathwaySynapses
from .plastic_delays import one_for_batch


@dataclass(frozen=True, eq=False, kw_only=True)
class DelayedSynapses(PathwaySynapses):
    """New delays only ever split axons, so each new axon takes over the state and the spikes of one old one."""

    synapses: SynapsesByTarget
    #: If the synapses of an axon share their state: one slot of each axon, and the axon of each slot.
    axons: tuple[Array, Array] | None

    def _end(self, end: End) -> Population:
        return self.projection.selections[end].population

    def _spiking(self, label: str) -> Population:
        return self._end(SPIKING_END[event_of(label)])

    def _present(self, read: NeuronVariable, assembly: Assembly) -> Field | plan.Link:
        if read.name == PRESENCE:
            return Field.fixed(1.0)
        return assembly.parts[read.population.name].as_read_by_edges(read.name, assembly)

    def _delayed_reads(self, parts: Mapping[str, Part]) -> dict[str, NeuronVariable]:
        """Without statements for a spike, the delay is that of the sources' variables."""
        if not self.declared.delays_signals or not (self.projection.may_be_delayed or self.settings.delays):
            return {}
        reads = {key: read for key, read in self.projection.reads.items() if read.end == End.PRE}
        constants = parts[self._end(End.PRE).name].constants
        for read in (x for x in reads.values() if x.name in constants and constants[x.name].is_timed):
            raise InputError(
                f"{self.projection} cannot delay the series {read.name!r}; assign it to a variable in update="
            )
        return {key: read for key, read in reads.items() if read.name not in constants}

    def _delay_lines(self, assembly: Assembly) -> Iterator[DelayLine]:
        """They never get shorter than declared, so that a delay can be shortened and lengthened again."""
        steps = max(int(each.delays.max(initial=1)) for each in (self.connectivity, self.connectivity.declared))
        for key, read in self._delayed_reads(assembly.parts).items():
            link, name = self._present(read, assembly), delay_line_of(key, self.name)
            assert isinstance(link, plan.Link)
            yield DelayLine(name=name, context=self.context, source=link, neurons=read.population.size, steps=steps)

    def helpers(self, assembly: Assembly) -> Iterator[Part]:
        for label, arrivals in self.synapses.arrivals.items():
            end, name = self._spiking(label), delay_line_of(label, self.name)
            axons: dict[str, Any] = {"neurons": arrivals.neurons, "delays": arrivals.delays}
            yield ArrivingSpikes(name=name, context=self.context, source=end.name, source_count=end.size, **axons)
        yield from self._delay_lines(assembly)

    def newly_counted(self) -> Collection[str]:
        """Whatever the new delays are, so that all divisions hold the same state."""
        return {self._spiking(label).name for label in self.settings.axons if label != SHARED_STATE}

    def _delays_of(self, label: str) -> Array:
        return self.synapses.delays_of(label)

    # Setting

    def _with_axons(self, settings: Settings) -> Self:
        connectivity, axons = self.connectivity.declared, dict(settings.axons)
        if settings.delays:
            connectivity = connectivity.with_delays(
                one_for_batch(self.projection, settings.delays[0]), settings.delays[1]
            )
        shared = axons.pop(SHARED_STATE, None)
        return replace(
            self,
            settings=settings,
            connectivity=connectivity,
            synapses=self.synapses.with_axons(connectivity, axons),
            axons=self.axons if shared is None else (one_slot_of_each(shared.places), shared.places),
        )

    def restored(self, settings: Settings) -> Change:
        if not settings.delays and not settings.axons:
            return super().restored(settings)
        known = [*self._labels.values(), *([SHARED_STATE] if self.axons else [])]
        if not all(key in known and x.fit(len(self.connectivity)) for key, x in settings.axons.items()):
            raise FileError(f"the checkpoint does not fit its network: it has other axons than {self.projection}")
        change = super(DelayedSynapses, self._with_axons(settings)).restored(settings)
        return change._replace(constants=[*change.constants, DELAY], has_new_helpers=True)

    def _require_past(self, assembly: Assembly) -> None:
        """For signals that were declared without a delay, whose sources were not made ready for one."""
        if not isinstance(cells := self._end(End.PRE), Cells):
            return
        equations, constants = cells.model.equations, assembly.parts[cells.name].constants
        still = (x for x in equations.variables if x in constants and End.PRE.key(x) in self.projection.reads)
        timed = (x for x, expr in equations.formulas.items() if Supplied.TIME in symbols(expr))
        for name in (*still, *(x for x in timed if self.declared.model.synapse.mentions(End.PRE.key(x)))):
            raise InputError(
                f"{cells.describe(name)} has no past for {self.projection} to read, since that was declared without a "
                "delay; give connect the longest delay that it will have"
            )

    def _arrived(self, present: Present, label: str, axons: Axons, old: Array) -> Array:
        """The state of a pathway's `ArrivingSpikes` for new axons. `old` has the axon that each was, or -1.

        An axon without a delay adds the count of its neuron's last spikes to this. Those were sent under the old delay,
        so they are put in where that was zero, and taken off where the new one is.
        """
        numbers, cells, slots = present.assembly.numbers, self._spiking(label), one_slot_of_each(axons.places)
        arrived = np.zeros((len(present.context.realizations), len(old)), self.context.real)
        if label in self.synapses.arrivals:
            arrived += present.state.read(numbers[delay_line_of(label, self.name)], DELAYED)[:, old] * (old >= 0)
        if cells.name in present.assembly.counted:
            before = np.broadcast_to(self.synapses.delays_of(label), len(axons.places))[slots]
            counts = present.state.read(numbers[cells.name], SPIKE_COUNT)[:, self.synapses.spiking(label)[slots]]
            arrived += counts * (before == 0) - counts * (axons.delays == 0)
        return arrived

    def set(self, present: Present, key: Any, name: str, value: Any) -> Change:
        if name != DELAY and name not in self._labels:
            return super().set(present, key, name, value)
        noted, kept, now = self._setting(present, DELAY, value)
        given = self.connectivity.with_delays(one_for_batch(self.projection, kept), now)
        if self.declared.delays_signals and name == DELAY and not self.projection.may_be_delayed:
            self._require_past(present.assembly)
        axons, origins, hidden = dict(self.settings.axons), dict[str, Array](), dict[str, dict[str, Array]]()
        for label, steps in (delays := self._new_delays(name, given)).items():
            if (steps == 0).any():
                self._require_same_reads(label)
            helper = delay_line_of(label, self.name)
            axons[label], origins[helper] = self.synapses.split(label, steps)
            if len(steps):
                hidden[helper] = {DELAYED: self._arrived(present, label, axons[label], origins[helper])}
        state = {}
        if self.axons is not None:
            axons[SHARED_STATE], old = self._split_state(self.axons[1], delays, given)
            number = present.assembly.numbers[self.name]
            state = {x: present.state.read(number, x)[:, old] for x in present.state.types(number)}
        first = (kept, now) if self._is_first(name) else self.settings.delays
        part = self._with_axons(replace(noted.settings, delays=first, axons=axons))
        hidden |= {line.name: {DELAYED: line.carried_over(present)} for line in part._delay_lines(present.assembly)}
        change = Change(part, [DELAY], state, redelivers=True, replaces_state=bool(state), has_new_helpers=True)
        return change._replace(helpers_state=hidden, helpers_origins=origins)

    def _with_own_axons(self, present: Present, label: str) -> Change:
        """Each synapse gets an axon of that pathway, and state, to itself. Its number is that of its slot."""
        slots, axons = np.arange(len(self.connectivity)), dict(self.settings.axons)
        if label in axons and np.array_equal(axons[label].places, slots):
            return Change(self)
        helper, arrivals, state = delay_line_of(label, self.name), self.synapses.arrivals.get(label), {}
        axons[label] = Axons(slots, np.broadcast_to(self.synapses.delays_of(label), len(slots)).astype(np.uint16))
        origins = arrivals.places if arrivals else np.full(len(slots), -1)
        if self.axons is not None:
            axons[SHARED_STATE], number = Axons(slots, None), present.assembly.numbers[self.name]
            state = {x: present.state.read(number, x)[:, self.axons[1]] for x in present.state.types(number)}
        return Change(
            self._with_axons(replace(self.settings, axons=axons)),
            [DELAY],
            state,
            redelivers=True,
            replaces_state=bool(state),
            has_new_helpers=True,
            helpers_state={helper: {DELAYED: self._arrived(present, label, axons[label], origins)}},
            helpers_origins={helper: origins},
        )

    def _constant_input(self, label: str, spikes: SpikeTimes, present: Present) -> Iterator[Incoming]:
        """What the spikes of one pathway, given by slot, deliver the way of static synapses."""
        raise NotImplementedError

    def injected(self, present: Present, spikes: SpikeTimes, pathway: str | None, any_at_once: bool) -> Injection:
        change, rows = (
            self._with_own_axons(present, label := self._label_to_inject(pathway)),
            present.context.realizations,
        )
        helper = delay_line_of(label, self.name)
        spikes = SpikeTimes(ids_of(self.slots)[spikes.neurons], spikes.stamps, spikes.counts, spikes.bounds)
        (listed,) = one_by_one(spikes, present.state.step)
        later, due, arrived = listed.where(listed.steps > 0), listed.where(listed.steps == 0), {}
        if len(due.steps):
            made = change.helpers_state.get(helper)
            counts = made[DELAYED] if made else present.state.read(present.assembly.numbers[helper], DELAYED)
            added = np.zeros((1 if due.rows is None else len(rows), counts.shape[1]), counts.dtype)
            np.add.at(added.reshape(-1), due.synapses + (0 if due.rows is None else due.rows * added.shape[1]), 1)
            arrived[helper] = {DELAYED: counts + added}
        waiting = later.incoming(helper, SPIKES_INLET, later.synapses, COUNTING, early=1)
        return Injection(change, [waiting, *self._constant_input(label, spikes, present)], arrived)

    def _split_state(self, places: Array, delays: Mapping[str, Array], given: Connectivity) -> tuple[Axons, Array]:
        """The synapses that can still share their state, and for each such group the one that it was part of."""
        model, own = self.declared.model, self.declared.pathways
        moving = [steps for label, steps in delays.items() if any(x.target in model.changing for x in own[label])]
        finer = places
        for steps in [self.synapses.in_slot_order(given.delays)] if self.declared.delays_signals else moving:
            finer = subdivided(finer, steps)[0].places
        return Axons(finer, None), places[one_slot_of_each(finer)]
