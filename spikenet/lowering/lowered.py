"""A network with its present values, and the Plan for them."""

from collections.abc import Collection, Mapping
from copy import copy
from dataclasses import replace
from functools import cache, partial, reduce
from operator import add
from typing import Any, NamedTuple, Self

import numpy as np

from .. import plan
from ..algebra.expr import Expr
from ..base.arrays import I32, Array
from ..base.errors import InputError
from ..equations.synapse import WEIGHT
from ..network.inputs import Clamp, Input
from ..network.network import Network
from ..network.parts import stateful_variables, summed_variables, watched_variables
from ..network.population import Cells, Population, Selection, SpikeSource
from ..network.probes import CountProbe, Probe, SpikeProbe, TraceProbe
from ..network.stateful_edges import SomeEdges, StatefulEdges
from .code.binder import Binder
from .code.sources import SpikeTimes, lower_poisson_source, lower_spike_source
from .code.step import Gather, PopulationIO, Step
from .code.synapse_events import SynapseCodeBuilder
from .context import BuildContext
from .parts.graded import Graded
from .parts.junctions import JunctionSet, junction_set
from .parts.plastic import Plastic
from .parts.static import Synapses
from .parts.swept import synapses_of
from .passes.capacity import require_room
from .passes.receivers import Backlog, Delivery
from .passes.stability import Conductances, Demand, conductances_of, demands_of, is_met, refusal
from .values.fields import Field, overlay
from .values.fixed_point import FixedPoint, reduced


class Feed(NamedTuple):
    """A receiver's name within its population."""

    variable: str
    jumps: bool


class Lowered:
    """Never changed in place: each `with_` method returns a new one, so a change that is refused loses nothing."""

    def __init__(self, network: Network, context: BuildContext) -> None:
        self.network, self.context = network, context
        self.number = {name: k for k, name in enumerate([*network.populations, *network.couplings, *network.plastic])}
        self.populations = list(network.populations.values())
        require_room(network, context)
        self.junctions = {name: junction_set(each, self.number, context) for name, each in network.couplings.items()}
        self.populations += [each.population for each in self.junctions.values()]
        plastic = {name: Plastic(each, self.number, context) for name, each in network.plastic.items()}
        self.synapses: dict[str, Synapses] = dict(plastic)
        self.populations += [each.population for each in plastic.values()]
        self.graded: dict[str, Graded] = {}
        totals: dict[tuple[str, str], plan.Total] = {}  # Sums over the same sources share one.
        for name, described in sorted(network.sums.items()):
            key = (str(described.pre), described.source)
            self.graded[name] = Graded(described, self.number, [*totals, key].index(key), context)
            if total := self.graded[name].total:
                totals[key] = total
        self.traces = [each for each in network.probes if isinstance(each, TraceProbe)]
        self.counts = [each for each in network.probes if isinstance(each, CountProbe)]
        self.spikes = [each for each in network.probes if isinstance(each, SpikeProbe)]
        self._inputs: dict[str, list[Input]] = {each.name: [] for each in self.populations}
        for _, each in sorted(network.inputs.items()):
            self._inputs[each.target.population.name].append(each)
        #: For each population, the names that are stored from step to step, and those that are summed afresh.
        self.state_names = {each.name: stateful_variables(network, each) for each in self.populations}
        self.summed_names = {each.name: summed_variables(network, each) for each in self.populations}
        #: All other values, for each population and input.
        self.constants: dict[str, Mapping[str, Field]] = {}
        owners: list[Population | Input] = [*self.populations, *network.inputs.values()]
        for owner in owners:
            moving = self.state_names.get(owner.name, set()) | self.summed_names.get(owner.name, set())
            fields = self.start_values(owner, set(owner.units) - moving)
            self.constants[owner.name] = {name: self._stored(owner, name, each) for name, each in fields.items()}
        self._require_stable(self.number)
        self.constants |= {name: each.completed(self.constants[name]) for name, each in plastic.items()}
        self.synapses = {
            name: plastic[name].scaled(self.constants[name]) if name in plastic else synapses_of(each, context)
            for name, each in network.projections.items()
        }
        self.schedules = {p.name: SpikeTimes.of(*p.spikes) for p in self.populations if isinstance(p, SpikeSource)}
        self._backlog: dict[plan.Receiver, Backlog] = {}
        self._most_spikes: dict[str, int] = {}
        self._binders: dict[str, Binder] = {}
        self._delivery = Delivery(self.populations, list(self.synapses.values()), self._backlog)
        populations = tuple(self._lower(each, 0) for each in self.populations)
        receiver_type, fanouts = self._receiver_type(populations), self._delivery.fanouts()
        self.plan = plan.Plan(
            real=context.real,
            receiver_type=receiver_type,
            realizations=context.realizations,
            populations=populations,
            fanouts=fanouts,
            spikes=tuple(self._recording(each, False) for each in self.spikes),
            counts=tuple(self._recording(each, each.pooled) for each in self.counts),
            traces=tuple(self._recording(each, each.mean) for each in self.traces),
            totals=tuple(totals.values()),
        )

    @property
    def plastic(self) -> dict[str, Plastic]:
        return {name: each for name, each in self.synapses.items() if isinstance(each, Plastic)}

    def edges(self, name: str) -> JunctionSet | Plastic | None:
        """What a population stands for, if not for neurons."""
        synapses = self.synapses.get(name)
        return synapses if isinstance(synapses, Plastic) else self.junctions.get(name)

    def start_values(self, owner: Population | Input, names: Collection[str]) -> dict[str, Field]:
        neurons = owner.target if isinstance(owner, Input) else owner
        known: dict[str, Field] = {}
        edges = self.edges(owner.name)
        for name in owner.evaluation_order(names) if isinstance(owner, Cells) else names:
            if isinstance(edges, Plastic) and name == WEIGHT:
                known[name] = edges.start_weights
                continue
            known[name] = self.context.field(
                owner.values[name], neurons, (owner.name, name), owner.describe(name), known
            )
            if edges is not None:
                known[name] = edges.spread(name, known[name])
        return {name: known[name] for name in owner.units if name in names}

    def start(self) -> plan.Snapshot:
        state: list[dict[str, Array]] = []
        for population, lowered in zip(self.populations, self.plan.populations, strict=True):
            names = self.state_names[population.name]
            fields = self.start_values(population, names)
            if names and population.name in self.junctions:
                rest = self.junctions[population.name].at_rest({**self.constants[population.name], **fields})
                fields = {name: rest[name] for name in fields}
            state.append({name: to_state(each.at(0), lowered, population, name) for name, each in fields.items()})
        return plan.Snapshot(0, state)

    def inlet(self, receiver: plan.Receiver) -> Feed:
        variable, jumps, owner = list(self._delivery.receivers[receiver.population])[receiver.number]
        return Feed(f"{variable} from {owner}" if owner else variable, jumps)

    @staticmethod
    def _stored(owner: Population | Input, name: str, field: Field) -> Field:
        """Checked against its range. A plain variable has a value for each neuron, so that `set` compiles nothing."""
        field = field.collapsed()
        if isinstance(owner, Cells):
            owner.model.ranges.require(name, field.values, owner.describe(name), field.values.size > 1)
        if isinstance(owner, Cells) and name in owner.model.equations.variables and not field.is_timed:
            return field.map(lambda values: np.broadcast_to(values, (*values.shape[:2], owner.size)))
        return field

    def weighted(self, name: str) -> Synapses | Graded:
        return self.graded[name] if name in self.graded else self.synapses[name]

    def select(self, part: Selection | StatefulEdges | SomeEdges) -> Selection:
        """Junctions and synapses as a selection of their population."""
        if isinstance(part, Selection):
            return part
        some = part[:] if isinstance(part, StatefulEdges) else part
        edges = self.edges(some.whole.name)
        assert edges is not None
        if isinstance(edges.slots, range):
            return Selection(edges.population, edges.slots)[some.key]
        return Selection(edges.population, edges.slots[some.among(edges.count)])

    def events(self, plastic: Plastic) -> SynapseCodeBuilder:
        of_neurons: dict[str, Field | plan.Link] = {}
        for key, (_, cells, name) in plastic.projection.reads.items():
            if name in self.summed_names[cells.name]:
                raise InputError(f"{cells.describe(name)} is summed afresh on each step, so a synapse cannot read it")
            is_stored = name in self.state_names[cells.name]
            of_neurons[key] = (
                plan.Link(self.number[cells.name], name) if is_stored else self.constants[cells.name][name]
            )
        return SynapseCodeBuilder(plastic, self.constants[plastic.projection.name], of_neurons, self.context)

    def _sides(self, population: Population) -> list[tuple[JunctionSet, int]]:
        sets = (each for _, each in sorted(self.junctions.items()))
        return [(each, k) for each in sets for k in (0, 1) if each.coupling.sides[k].neurons.population is population]

    def _require_stable(self, names: Collection[str]) -> None:
        @cache
        def conductances(each: JunctionSet) -> Conductances:
            start = self.start_values(each.population, self.state_names[each.coupling.name])
            return conductances_of(each, {**self.constants[each.coupling.name], **start})

        def demands(cells: Cells) -> list[Demand]:
            sides = [(each, k, conductances(each)) for each, k in self._sides(cells)]
            inputs, clamped = self._inputs[cells.name], np.zeros(cells.size if sides else 1, bool)
            for each in inputs if sides else ():
                if isinstance(each, Clamp) and each.values.keys() == {"value"}:
                    clamped[each.target.ids] |= each.variable in watched_variables(self.network, cells)
            driven = {*self.state_names[cells.name], *self.summed_names[cells.name], *(x.variable for x in inputs)}
            start = partial(self.start_values, cells)
            return demands_of(cells, cells.model.method(driven), self.constants[cells.name], start, sides, clamped)

        everyone, dt = [x for x in self.network.populations.values() if isinstance(x, Cells)], self.context.clock.dt
        if not all(is_met(demands(cells), dt) for cells in everyone if cells.name in names):
            raise refusal([each for cells in everyone for each in demands(cells)], dt)

    def _gathered(self, cells: Cells) -> dict[str, Gather]:
        parts: dict[str, list[Gather]] = {}
        for each, side in self._sides(cells):
            inflow = partial(each.inflow, side, self.constants[each.coupling.name])
            parts.setdefault(each.coupling.sides[side].current, []).append(inflow)
        for graded in self.graded.values():
            if graded.described.post.population is cells:
                parts.setdefault(graded.described.variable, []).append(graded.gather)
        return {name: partial(_added, gathers) for name, gathers in parts.items()}

    def step(self, cells: Cells) -> Step:
        name = cells.name
        sampled = [each.expr for each in self.traces if each.owner == name]
        if junctions := self.junctions.get(name):
            around = PopulationIO(
                sampled=sampled, gathered=junctions.gathered(), published=junctions.published, every=junctions.every
            )
        else:
            receivers = self._delivery.receivers[self.number[name]]
            around = PopulationIO(
                inlets={inlet: exponent for inlet, (_, exponent) in receivers.items()},
                inputs=[(each, self._over_population(each)) for each in self._inputs[name]],
                sampled=sampled,
                gathered=self._gathered(cells),
                watched=watched_variables(self.network, cells),
                read_before_reset=self._read_before_reset(cells),
            )
        return Step(cells, self.constants[name], around, self.context)

    def _read_before_reset(self, cells: Cells) -> list[str]:
        plastic = self.network.plastic.values()
        reads = (each.reads[key] for each in plastic for keys in each.reads_before_reset.values() for key in keys)
        return sorted({each.name for each in reads if each.population is cells})

    def needs_settling(self, population: Population) -> bool:
        """Whether some of its state follows from other values."""
        junctions = self.junctions.get(population.name)
        return bool(junctions and junctions.published) or any(
            isinstance(x, Clamp) for x in self._inputs[population.name]
        )

    def _lower(self, population: Population, now: int) -> plan.PopulationPlan:
        name, constants = population.name, self.constants[population.name]
        if isinstance(plastic := self.edges(name), Plastic):
            sampled = [each.expr for each in self.traces if each.owner == name]
            return self.events(plastic).lowered(sampled, self._delivery.receivers[plastic.contacts.target])
        if isinstance(population, Cells):
            is_recorded = any(each.owner == name for each in self.traces)
            if (junctions := self.junctions.get(name)) and not (
                self.state_names[name] or junctions.published or is_recorded
            ):
                return plan.PopulationPlan(name, population.size, plan.Code(), (), (), 0)
            step = self.step(population)
            self._binders = self._binders | {name: step.binder}
            return step.lowered()
        binder = Binder(self.context, name, {})
        if name not in self.schedules:
            return lower_poisson_source(population, constants["rate"], binder)
        return lower_spike_source(population, self.schedules[name].where(self.schedules[name].stamps > now), binder)

    def _over_population(self, source: Input) -> dict[str, Field]:
        """Outside its targets an input has no effect. Its other values need not differ there."""
        target, values = source.target, dict(self.constants[source.name])
        for name, field in values.items():
            if not target.is_whole and (name in ("weight", "amplitude") or field.values.shape[2] != 1):
                values[name] = overlay(Field.fixed(0.0), target.ids, target.population.size, field)
        return values

    def _receiver_type(self, populations: tuple[plan.PopulationPlan, ...]) -> np.dtype[np.generic]:
        # The bound never falls: a source's earlier spikes may still be on their way.
        self._most_spikes = {p.name: max(p.most_spikes, self._most_spikes.get(p.name, 0)) for p in populations}
        return self._delivery.receiver_type(self._most_spikes, self.context.real)

    def _recording(self, probe: Probe, pooled: bool) -> plan.Recording:
        ids = self.select(probe.neurons).ids
        if isinstance(probe, TraceProbe) and pooled and not len(ids):
            raise InputError(f"the recording of {probe.neurons} has no junctions or synapses to average")
        return plan.Recording(self.number[probe.owner], ids, probe.steps, pooled)

    def _relowered(self, names: Collection[str], now: int) -> Self:
        plans = zip(self.populations, self.plan.populations, strict=True)
        populations = tuple(self._lower(each, now) if each.name in names else old for each, old in plans)
        self.plan = replace(self.plan, populations=populations, receiver_type=self._receiver_type(populations))
        return self

    def with_constants(self, fields: Mapping[tuple[Population | Input, str], Field], now: int) -> Self:
        changed, names = copy(self), set[str]()
        for (owner, name), field in fields.items():
            values = {**changed.constants[owner.name], name: self._stored(owner, name, field)}
            changed.constants = changed.constants | {owner.name: values}
            names.add(owner.target.population.name if isinstance(owner, Input) else owner.name)
            if owner.name in self.junctions:
                names |= {side.neurons.population.name for side in self.junctions[owner.name].coupling.sides}
            for reader, each in self.network.plastic.items():
                names |= {reader for x in each.reads.values() if x.population is owner and x.name == name}
        changed._require_stable(names)
        if (
            len(fields) == 1
            and names == {owner.name}
            and owner.name in self._binders
            and (binder := self._binders[owner.name].with_value(name, values[name]))
        ):
            changed._binders, populations = self._binders | {owner.name: binder}, list(self.plan.populations)
            number = self.number[owner.name]
            populations[number] = replace(populations[number], tables=tuple(binder.tables))
            changed.plan = replace(self.plan, populations=tuple(populations))
            return changed
        return changed._relowered(names, now)

    def with_graded(self, graded: Graded, now: int) -> Self:
        changed = copy(self)
        changed.graded = self.graded | {graded.described.name: graded}
        return changed._relowered([graded.described.post.population.name], now)

    def with_schedule(self, name: str, schedule: SpikeTimes, now: int) -> Self:
        """The source's cursors must be zeroed along with this."""
        changed = copy(self)
        changed.schedules = self.schedules | {name: schedule}
        return changed._relowered([name], now)

    def renumbered(self, realizations: Array) -> Self:
        """The same values and wiring, with the random numbers of other realizations from now on."""
        changed = copy(self)
        changed.context = replace(self.context, realizations=realizations)
        changed.plan = replace(self.plan, realizations=realizations)
        return changed

    def on_the_way(self, snapshot: plan.Snapshot) -> dict[plan.Receiver, FixedPoint]:
        return {key: FixedPoint(sums, self._delivery.exponents[key]) for key, sums in snapshot.pending.items()}

    def with_delivery(
        self,
        snapshot: plan.Snapshot,
        on_the_way: Mapping[plan.Receiver, FixedPoint],
        synapses: Collection[Synapses] = (),
        sent: Mapping[str, SpikeTimes] | None = None,
    ) -> Self:
        """With other weights, or with the spikes `sent` just now. Gives the snapshot its pending input."""
        changed, exponents = copy(self), self._delivery.exponents
        rescaled_plastic = {name: each.scaled(self.constants[name]) for name, each in self.plastic.items()}
        changed.synapses = self.synapses | {each.projection.name: each for each in synapses} | rescaled_plastic
        pending = {key: reduced(x.integers, x.exponent) for key, x in on_the_way.items() if x.integers.any()}
        changed._backlog = {key: Backlog.of(each) for key, each in pending.items()}
        changed._delivery = Delivery(self.populations, list(changed.synapses.values()), changed._backlog)
        # Those sent now and those of the steps to come can meet in one slot, but never through the same synapse.
        for name, spikes in (sent or {}).items():
            changed._most_spikes = changed._most_spikes | {name: max(int(spikes.counts.max()), self._most_spikes[name])}
        new = changed._delivery.exponents
        rescaled = {self.populations[key.population].name for key in new if new[key] != exponents[key]}
        changed._relowered(rescaled | rescaled_plastic.keys(), snapshot.step)
        if rescaled or synapses:
            changed.plan = replace(changed.plan, fanouts=changed._delivery.fanouts())
        snapshot.pending, lag = {}, changed.plan.longest_lag
        for key, each in pending.items():  # With other realizations beside them, the ring had another length.
            sums = np.left_shift(each.integers[:, :lag], each.exponent - new[key], dtype=np.int64)
            is_short = sums.shape[1] < lag
            snapshot.pending[key] = np.pad(sums, [(0, 0), (0, lag - sums.shape[1]), (0, 0)]) if is_short else sums
        for name, spikes in (sent or {}).items():
            changed._send(snapshot, name, spikes)
        return changed

    def _send(self, snapshot: plan.Snapshot, source: str, spikes: SpikeTimes) -> None:
        """As if the step before this one had found them."""
        if (number := self.number[source]) in self.plan.spike_history:
            shape = (len(self.plan.realizations), self.plan.spike_history[number], self.populations[number].size)
            snapshot.recent[number] = recent = np.broadcast_to(snapshot.recent.get(number, 0), shape).astype(I32)
            recent[:, 0, spikes.neurons] += spikes.counts
        for fanout in self._delivery.listed_fanouts(source):
            copies = len(self.plan.realizations) if fanout.is_swept else 1
            rows = np.repeat(np.arange(copies), len(spikes.neurons))
            rows, targets, lags, amounts = fanout.arrivals(rows, *np.tile([spikes.neurons, spikes.counts], copies))
            size = self.populations[fanout.receiver.population].size
            sums = np.zeros((copies, self.plan.longest_lag, size), np.int64)
            np.add.at(sums, (rows, lags - 1, targets), amounts)
            snapshot.pending[fanout.receiver] = snapshot.pending.get(fanout.receiver, 0) + sums


def _added(gathers: list[Gather], binder: Binder, stored: Mapping[Any, Expr]) -> Expr:
    return reduce(add, (gather(binder, stored) for gather in gathers))


def to_state(values: Array, lowered: plan.PopulationPlan, population: Population, name: str) -> Array:
    type = lowered.code.state[lowered.state_names.index(name)]
    if (largest := abs(values).max(initial=0)) > np.finfo(type).max:
        raise InputError(f"{population.describe(name)} is {largest:g}, which is too large for {type}")
    return values.astype(type)
