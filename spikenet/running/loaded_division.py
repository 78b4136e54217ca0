"""A division of the realizations that is on its device: a lowered network, and the engine that holds its state."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..backends.engine import Engine, FailedRows, Fault
from ..backends.sending import Arrivals, SentSpikes
from ..base.arrays import Array
from ..base.errors import CapacityError
from ..base.state_names import NEXT_SPIKE, is_saved
from ..base.version import NUMERICS_VERSION
from ..equations.synapse import WEIGHT
from ..lowering.lowered_network import LoweredNetwork
from ..lowering.parts.clock_driven_synapses import ClockDrivenSynapses
from ..lowering.parts.edges import EdgesPart
from ..lowering.parts.part import Change, Incoming, Present
from ..lowering.parts.plastic import PlasticSynapses
from ..lowering.parts.sources import SpikeSourcePart
from ..lowering.passes.receivers import Inlet
from ..lowering.values.fixed_point import FixedPoint, reduced, rescaled
from ..network.spike_times import SpikeTimes
from ..plan import Receiver, Snapshot
from ..plan.chunks import Chunk
from ..recordings.failures import Failure, in_order, steps_by_row
from .division_state import DivisionState
from .failing import blanked, parked
from .state_view import StateView
from .stored_state import checked_snapshot, require_known_changes, require_pending, without_padding

_FEW_PENDING = 2**17  # sums, which take the host about a millisecond


def _as_sent(spikes: SpikeTimes) -> SentSpikes:
    rows, neurons, counts = spikes.entries(spikes.rows or 1)
    return SentSpikes(neurons, counts, rows if spikes.rows else None)


def static_receivers_of(lowered: LoweredNetwork) -> dict[Receiver, tuple[str, str, bool]]:
    inlets = ((name, *each) for name, own in lowered.assembly.receivers.items() for each in own.items())
    return {key: (name, inlet.label, inlet.jumps) for name, inlet, (key, _) in inlets if not inlet.owner}


def _in_quanta_of(lowered: LoweredNetwork, pending: Mapping[tuple[str, Inlet], FixedPoint]) -> dict[Receiver, Array]:
    numbered = {lowered.assembly.receivers[name][inlet][0]: sums for (name, inlet), sums in pending.items()}
    return {key: rescaled(sums, lowered.plan.receivers[key]) for key, sums in numbered.items()}


class LoadedDivision:
    """All reading and changing between runs goes through this."""

    def __init__(self, declared: LoweredNetwork, engine: Engine, state: DivisionState) -> None:
        """`declared` is lowered for the origins of the state."""
        self.declared, self.engine, self._origins = declared, engine, state.origins
        self.failures = state.failures
        #: For each spike source, the lowered form that was last seen to hold all its declared spikes, and no others.
        self._whole_sources = dict(declared.lowered)
        is_branch = not np.array_equal(state.realizations, state.origins)
        self.lowered = declared.renumbered(state.realizations) if is_branch else declared
        if state.state is not None:
            self._resume(state)
        else:
            engine.load(self.lowered.plan, declared.start())
            for name in declared.assembly.numbers:
                self._settle(name)
        for name in declared.network.populations:
            self._derive(name)
        #: For each source, the spikes that are stamped with the present time and have not been sent.
        self.opening = {name: x.where(x.stamps == state.step) for name, x in self._spike_times().items()}

    @property
    def present(self) -> Present:
        return Present(self.lowered.assembly, StateView(self.engine), self.lowered.context)

    def _spike_times(self) -> dict[str, SpikeTimes]:
        return {
            name: part.settings.spike_times for name, part in self.lowered.parts.items() if part.settings.spike_times
        }

    def static_receivers(self) -> dict[Receiver, tuple[str, str, bool]]:
        """With their names in a `DivisionState`. Only these can have input on its way between two steps."""
        return static_receivers_of(self.lowered)

    def _resume(self, state: DivisionState) -> None:
        require_known_changes(state, self.lowered)
        changes = [self.lowered.parts[name].restored(settings) for name, settings in state.settings().items()]
        on_the_way = {(name, Inlet(variable, jumps)): sums for (name, variable, jumps), sums in state.pending.items()}
        lowered, pending = self._redelivering(changes, state.step, on_the_way)
        require_pending(state, lowered.plan, static_receivers_of(lowered).values())
        snapshot = replace(
            checked_snapshot(without_padding(state, lowered), lowered.plan), pending=_in_quanta_of(lowered, pending)
        )
        self.engine.load(lowered.plan, snapshot)
        self.lowered = lowered
        for name in lowered.network.couplings if state.numerics != NUMERICS_VERSION else ():
            self._settle(name)

    def _redelivering(
        self, changes: Sequence[Change], now: int, on_the_way: Mapping[tuple[str, Inlet], FixedPoint]
    ) -> tuple[LoweredNetwork, dict[tuple[str, Inlet], FixedPoint]]:
        """The changed network, whose quanta are fine enough for the input on its way, and that input."""
        pending = {key: reduced(x.integers, x.exponent) for key, x in on_the_way.items() if x.integers.any()}
        return self.lowered.changed(changes, now, {key: sums.exponent for key, sums in pending.items()}), pending

    def _on_the_way(self, snapshot: Snapshot) -> dict[Receiver, FixedPoint]:
        return {key: FixedPoint(x, self.lowered.plan.receivers[key].exponent) for key, x in snapshot.pending.items()}

    def state(self) -> DivisionState:
        """Fetches all that it holds."""
        plan, snapshot = self.engine.plan, self.engine.snapshot()
        on_the_way, names = self._on_the_way(snapshot), [population.name for population in plan.populations]

        def pending(receiver: Receiver) -> FixedPoint:
            sums = on_the_way[receiver]
            if sums.integers.any():
                return FixedPoint(sums.integers.astype(plan.receiver_type), sums.exponent)
            return FixedPoint(sums.integers[:, :0].astype(plan.receiver_type), 0)

        settings = {name: part.settings for name, part in self.lowered.parts.items()}
        for name, spikes in self._spike_times().items():
            unsent = spikes.where(spikes.stamps > snapshot.step).plus(self.opening[name])
            settings[name] = replace(settings[name], spike_times=unsent)
        for name, own in settings.items():
            if own.in_flight:
                settings[name] = replace(own, in_flight=own.in_flight.where(own.in_flight.stamps >= snapshot.step))
        return DivisionState(
            plan.realizations,
            self._origins,
            snapshot.step,
            {
                name: {k: x for k, x in own.items() if is_saved(k)}
                for name, own in zip(names, snapshot.state, strict=True)
            },
            {name: pending(receiver) for receiver, name in self.static_receivers().items()},
            spike_history={names[number]: counts for number, counts in snapshot.spike_history.items()},
            failures=self.failures,
        ).with_settings(settings)

    @property
    def failed_at(self) -> Array:
        """For each row, the step at which it failed, or infinity."""
        return steps_by_row(self.failures, self.lowered.plan.realizations)

    def run(self, steps: int, interrupted: Callable[[], bool], go_on: bool) -> Iterator[Chunk]:
        """Runs the engine. With `go_on`, a fault is noted in `failures` before its chunk is yielded, and not raised."""
        if not go_on and not self.failures:
            yield from self.engine.run(steps, interrupted)
            return
        failed, noted = FailedRows(np.isfinite(self.failed_at), go_on), 0
        for chunk in self.engine.run(steps, interrupted, failed):
            if new := failed.faults[noted:]:
                self.failures, noted = in_order([*self.failures, *map(self._failure, new)]), len(failed.faults)
            yield blanked(chunk, self.engine.plan, self.failed_at) if self.failures else chunk
        if failed.faults:
            self.engine.load(self.lowered.plan, parked(self.engine.snapshot(), self.declared.start(), failed.mask))

    def _failure(self, fault: Fault) -> Failure:
        number, time = self.lowered.plan.realizations[fault.row], self.lowered.context.clock.time(fault.steps_done)
        return Failure(int(number), fault.steps_done, float(time), self.describe(fault))

    def describe(self, fault: Fault) -> str:
        plan, population = self.lowered.plan, self.lowered.plan.populations[fault.population]
        time = self.lowered.context.clock.time(fault.steps_done)
        when, name = (
            f"realization {plan.realizations[fault.row]}, at {time:.12g} ms",
            population.state_names[fault.state],
        )
        return self.lowered.parts[population.name].describe_fault(name, fault.neuron, fault.row, fault.value, when)

    def _write(self, part: str, state: Mapping[str, Array]) -> None:
        for name, values in state.items():
            number = self.lowered.assembly.numbers[part]
            self.engine.write(number, self.engine.plan.populations[number].state_names.index(name), values)

    def _settle(self, part: str) -> Collection[str]:
        """Returns the names of the state that it has written."""
        self._write(part, settled := self.lowered.parts[part].settled(self.present))
        return settled.keys()

    def _derive(self, part: str, changed: Collection[str] | None = None) -> None:
        self._write(part, self.lowered.parts[part].derived(self.present, changed))

    def _with_new_fanouts(self, change: Change) -> LoweredNetwork | None:
        """If much input is on its way, it stays on the device, provided that its quanta suit the new synapses too."""
        old, receivers = self.lowered, self.lowered.assembly.receivers
        columns = sum(old.plan.populations[key.population].size for key in old.plan.receivers)
        is_large = len(old.plan.realizations) * self.engine.plan.longest_lag * columns > _FEW_PENDING
        if not is_large or not self.engine.holds_pending or change.part.name in old.assembly.numbers:
            return None
        backlog = {(name, x): exponent for name, own in receivers.items() for x, (_, exponent) in own.items()}
        try:
            new = old.changed([change], self.engine.step, backlog)
        except CapacityError:  # Coarser quanta may do.
            return None
        is_alike = new.assembly.receivers == receivers and new.plan.populations is old.plan.populations
        return new if is_alike and self.engine.replace_fanouts(new.plan) else None

    def _reloaded(self, change: Change) -> LoweredNetwork:
        """New delays can add a receiver, and so renumber the others, or change hidden populations and histories."""
        snapshot, inlets = self.engine.snapshot(), self.static_receivers()
        on_the_way = {
            (inlets[k][0], Inlet(*inlets[k][1:])): x for k, x in self._on_the_way(snapshot).items() if k in inlets
        }
        for key, sums in on_the_way.items():
            if (origins := change.helpers_origins.get(key[0])) is not None:
                on_the_way[key] = FixedPoint(sums.integers[:, :, origins] * (origins >= 0), sums.exponent)
        lowered, pending = self._redelivering([change], snapshot.step, on_the_way)
        states = dict(zip(self.lowered.assembly.numbers, snapshot.state, strict=True)) | dict(change.helpers_state)
        if change.replaces_state:
            states[change.part.name] = dict(change.state)
        for name in (x for x in self._spike_times() if lowered.lowered[x] is not self.lowered.lowered[x]):
            del states[name][NEXT_SPIKE]  # Its lists start afresh from now.
        snapshot.state = [states.get(name, {}) for name in lowered.assembly.numbers]
        for number, depth in lowered.plan.spike_history.items():
            kept = snapshot.spike_history[number][:, :depth]
            snapshot.spike_history[number] = np.pad(kept, ((0, 0), (0, depth - kept.shape[1]), (0, 0)))
        self.engine.load(lowered.plan, replace(snapshot, pending=_in_quanta_of(lowered, pending)))
        return lowered

    def _take(self, change: Change, now: int) -> None:
        if change.redelivers:
            lowered = self._with_new_fanouts(change) or self._reloaded(change)
        elif not change.constants and change.part is self.lowered.parts[change.part.name]:
            lowered = self.lowered
        elif (lowered := self.lowered.changed([change], now)).plan is not self.lowered.plan:
            self.engine.update(lowered.plan)
        self.lowered = lowered
        self._write(change.part.name, {} if change.replaces_state else change.state)

    def apply(self, change: Change) -> None:
        """If anything refuses the change, nothing has happened."""
        self._take(change, self.engine.step)
        settled = self._settle(change.part.home)
        self._derive(change.part.home, {*change.constants, *change.state, *settled})

    def seek(self, step: int) -> None:
        """Puts the clock at this step. All values stay, and all spikes on their way go."""
        present = self.present
        for change in [part.moved(present, step) for part in self.lowered.parts.values()]:
            self._take(change, self.engine.step)
        self.engine.seek(step)
        for name, number in self.lowered.assembly.numbers.items():
            part, about = self.lowered.parts[name], self.engine.plan.populations[number]
            if held := [x for x in part.spikes_held() if x in about.state_names]:
                self._write(name, dict.fromkeys(held, np.zeros((len(self._origins), about.size), present.context.real)))
            if isinstance(part, SpikeSourcePart):
                self._rewind(part, step)
            if part.settles_with_time:
                self._settle(name)
            if timed := [x for x, values in part.constants.items() if values.is_timed]:
                self._derive(name, timed)
        time = float(present.context.clock.time(step))
        self.failures = in_order([replace(x, step=step, time=time) if x.step > step else x for x in self.failures])

    def _rewind(self, source: SpikeSourcePart, step: int) -> None:
        name = source.name
        if self.lowered.lowered[name] is not self._whole_sources[name]:
            self._take(source.as_declared(), now=0)
            self._whole_sources[name] = self.lowered.lowered[name]
        part = self.lowered.parts[name]
        assert isinstance(part, SpikeSourcePart)
        self._write(name, {NEXT_SPIKE: part.cursors(step)})
        self.opening[name] = part.opening(step)

    def normalize(self, projection: str, totals: Array) -> None:
        """`totals` is indexed [realization, target], and NaN leaves a target alone."""
        part, number = self.lowered.parts[projection], self.lowered.assembly.numbers[projection]
        if isinstance(part, ClockDrivenSynapses):
            self.apply(part.normalized(self.present, totals))
            return
        assert isinstance(part, PlasticSynapses)
        catching_up, normalization = part.normalization(self.present, totals)
        self._write(projection, catching_up.state)
        before = self.present.state.read(number, WEIGHT) if part.scale.is_loose else None
        self.engine.normalize(number, normalization)
        if before is not None:
            self.apply(part.after_normalization(self.present, before))

    def inject(self, source: str, spikes: SpikeTimes) -> None:
        now, part = self.engine.step, self.lowered.parts[source]
        assert isinstance(part, SpikeSourcePart)
        opening = self.opening[source].plus(spikes.where(spikes.stamps == now))
        if np.count_nonzero(spikes.stamps > now):
            self.apply(part.with_spikes(spikes, now))
        self.opening[source] = opening

    def inject_arrivals(self, projection: str, spikes: SpikeTimes, pathway: str | None, any_at_once: bool) -> None:
        """If the sums cannot hold the spikes, none of them is on its way."""
        part = self.lowered.parts[projection]
        assert isinstance(part, EdgesPart)
        change, incoming, arrived = part.injected(self.present, spikes, pathway, any_at_once)
        self.apply(change)
        if arrivals := [self._as_arrivals(each) for each in incoming if each.amounts.integers.any()]:
            self.engine.receive(arrivals)
        for name, state in arrived.items():
            self._write(name, state)

    def _as_arrivals(self, incoming: Incoming) -> Arrivals:
        population, inlet, rows, targets, steps, amounts = incoming
        receiver = self.lowered.assembly.receivers[population][inlet][0]
        copies, rows = (1, np.zeros(len(targets), int)) if rows is None else (len(self._origins), rows)
        return Arrivals(
            receiver, copies, rows, targets, steps, rescaled(amounts, self.lowered.plan.receivers[receiver])
        )

    def send_opening_spikes(self) -> None:
        """The step that would have found these is over, so the host sends them."""
        if due := {name: spikes for name, spikes in self.opening.items() if len(spikes.stamps)}:
            for part in (x for x in self.lowered.parts.values() if isinstance(x, PlasticSynapses)):
                if change := part.with_opening_spikes(due, self.engine.step):
                    self.apply(change)
            sent = {self.lowered.assembly.numbers[name]: _as_sent(x) for name, x in due.items()}
            self.engine.send(sent)
            self.opening |= {name: spikes.where(spikes.stamps < 0) for name, spikes in due.items()}
