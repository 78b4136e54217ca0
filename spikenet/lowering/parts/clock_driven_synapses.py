"""A projection of synapses that advance on every step, and whose neurons gather what they give."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any, Self

import numpy as np

from ... import plan
from ...algebra.expr import Expr, substitute, symbol, symbols
from ...base.arrays import F32, F64, Array
from ...base.errors import InputError
from ...base.quantities import NUMBER, Unit
from ...base.state_names import DELAYED, SPIKE_COUNT, before_reset, delay_line_of, leading_part_of, rest_of
from ...equations.symbols import Supplied
from ...equations.synapse import BOUNDS, LEARNING, REGULARLY, WEIGHT, event_of
from ...equations.system import Assignment, moments
from ...network.connections import Connections
from ...network.indexing import Members, ids_of
from ...network.network import Network
from ...network.periodic import Normalizing
from ...network.population import Cells, Population
from ...network.projection import SPIKING_END, End, Projection
from ...network.spike_times import SpikeTimes
from ...network.synapses import SynapseValues
from ...network.third_end import THIRD_INDEX
from ..code.edge_loops import Incidence
from ..code.pathways import EdgeState, NeuronRead, Pathway, SynapseStatements, needed_for
from ..code.population_io import PopulationIO
from ..code.regular import synapse_times
from ..code.source_terms import source_terms
from ..code.step import StepCodeBuilder
from ..context import BuildContext
from ..passes.levels import is_same_along_axons
from ..passes.receivers import Feed
from ..passes.statements import as_computed
from ..values.fields import Field, evaluate_field
from ..wiring.pathways import SynapsesByTarget, by_target, third_indices
from .constant_outputs import ConstantOutput, constant_amounts
from .delayed_synapses import DelayedSynapses
from .model_synapses import declared_weights, own_connectivity
from .modelled import ClockDriven
from .part import Assembly, Change, Incoming, Lowered, Present


@dataclass(frozen=True, eq=False, kw_only=True)
class ClockDrivenSynapses(DelayedSynapses, ClockDriven):
    """Their constants are stored for each synapse, and their state for each synapse or for each axon."""

    @classmethod
    def build(cls, projection: Projection, network: Network, numbers: Mapping[str, int], context: BuildContext) -> Self:
        values, name = projection.state, projection.name
        assert isinstance(values, SynapseValues)
        if projection.runs_alone or name not in context.shared:
            context.shared[name] = by_target(own_connectivity(projection, context), projection, context)
        synapses: SynapsesByTarget = context.shared[name]
        is_recorded = any(probe.owner == name for probe in network.probes)
        is_normalized = any(isinstance(x, Normalizing) and x.projection is projection for x in network.inputs.values())
        stay_alike = not is_recorded and not is_normalized and is_same_along_axons(projection, values)
        made = cls(
            name=name,
            context=context,
            projection=projection,
            connectivity=synapses.connectivity,
            declared=values,
            size=max(len(synapses.connectivity), 1),
            state_names=values.model.changing,
            synapses=synapses,
            start_weights=declared_weights(synapses, context),
            axons=synapses.axons() if stay_alike and len(synapses.connectivity) else None,
        ).with_declared_constants()
        made._require_within_bounds(made.start_weights.values[0], made.constants)
        return made

    def _as_constant(self, name: str, field: Field) -> Field:
        """There are too many synapses to store for each what is the same for all."""
        return super()._as_constant(name, field).collapsed()

    def _at_elements(self, values: Array) -> Array:
        """From a last axis over the slots to one over the elements of the state."""
        if not values.shape[-1]:
            return np.zeros((*values.shape[:-1], 1), values.dtype)
        return values if self.axons is None or values.shape[-1] == 1 else values[..., self.axons[0]]

    @property
    def _elements(self) -> int:
        return self.size if self.axons is None else len(self.axons[0])

    # What they read of their neurons

    def totals(self, numbers: Mapping[str, int]) -> dict[Any, plan.Total]:
        if (modulator := self.projection.modulator) is None:
            return {}
        link = plan.Link(numbers[modulator.population.name], SPIKE_COUNT)
        return {(self.name, SPIKE_COUNT): plan.Total(link, modulator.ids)}

    @cached_property
    def _partial_thirds(self) -> tuple[Array, Array] | None:
        """If some slots have no third cell: for each one that is safe to read, and whether it is the slot's own."""
        thirds = self.synapses.ends[End.THIRD]
        return (np.maximum(thirds, 0), thirds >= 0) if (thirds < 0).any() else None

    def _reads(self, assembly: Assembly) -> dict[str, NeuronRead]:
        reads, delayed = dict[str, NeuronRead](), self._delayed_reads(assembly.parts)
        for key, read in self.projection.reads.items():
            neurons = self.synapses.ends[read.end]
            reads[key] = NeuronRead(read.end, neurons, self._present(read, assembly))
            if read.end == End.THIRD and self._partial_thirds:
                reads[key] = reads[key]._replace(neurons=self._partial_thirds[0], has_neuron=self._partial_thirds[1])
            if key in delayed:
                line = plan.Link(assembly.numbers[delay_line_of(key, self.name)], DELAYED)
                delays = self.synapses.in_slot_order(self.connectivity.delays)
                reads[key] = reads[key]._replace(
                    delayed=(line, np.where(delays, (delays - 1) * read.population.size + neurons, -1))
                )
            if self.declared.is_read_before_reset(key):
                link = plan.Link(assembly.numbers[read.population.name], before_reset(read.name))
                reads[before_reset(key)] = NeuronRead(read.end, neurons, link)
        return reads

    def _pathway(self, label: str, statements: list[Assignment], assembly: Assembly) -> Pathway:
        fixed = {Supplied.DT, *(name for name, field in self.constants.items() if not field.is_timed)}
        statements = as_computed(statements, self.declared.model, fixed.__contains__)
        if label == REGULARLY:
            return Pathway(statements, synapse_times(self.declared.model.synapse, self.constants), repeats=False)
        earlier = {key: symbol(before_reset(key)) for key in self.declared.reads_before_reset.get(label, ())}
        in_order = self.declared.model.written_in_order  # What writes these reads them as they then are.
        unwritten = {key: value for key, value in earlier.items() if key not in in_order}
        statements = [
            replace(each, value=substitute(each.value, unwritten if each.target in in_order else earlier))
            for each in statements
        ]
        end = SPIKING_END.get(event_of(label), End.POST)
        cells, neurons = self._end(end), self.synapses.ends[end]
        if event_of(label) == "on_modulator":
            total = list(assembly.totals).index((self.name, SPIKE_COUNT))
            return Pathway(statements, NeuronRead(end, neurons, total), repeats=True)
        spikes = NeuronRead(end, neurons, plan.Link(assembly.numbers[cells.name], SPIKE_COUNT))
        if (arrivals := self.synapses.arrivals.get(label)) is None:
            return Pathway(statements, spikes, repeats=not isinstance(cells, Cells))
        link = plan.Link(assembly.numbers[delay_line_of(label, self.name)], DELAYED)
        if label not in self.settings.axons:
            return Pathway(statements, spikes._replace(delayed=(link, arrivals.places)), not isinstance(cells, Cells))
        # Spikes that were sent under different delays can arrive together, even where there is no delay any more.
        is_delayed = self.synapses.delays_of(label) > 0
        earlier_spikes = NeuronRead(end, neurons, Field.fixed(0.0), (link, np.where(is_delayed, -1, arrivals.places)))
        spikes = spikes._replace(delayed=(link, np.where(is_delayed, arrivals.places, -1)))
        return Pathway(statements, spikes, True, None if is_delayed.all() else earlier_spikes)

    # Lowering

    @cached_property
    def _moments(self) -> set[Any]:
        """The variables, its own or its neurons', that hold the time of a spike."""
        return moments(self.declared.model.statements, self.declared.model.equations)

    @property
    def _wide(self) -> set[str]:
        """In float32, the variables that hold the time of a spike are stored in float64."""
        return self.declared.model.changing & self._moments if self.context.real == F32 else set()

    def _statements(self, assembly: Assembly) -> SynapseStatements:
        pathways = [self._pathway(label, block, assembly) for label, block in self.declared.pathways.items()]
        state = EdgeState(assembly.numbers[self.name], self.axons and self.axons[1], self._wide)
        reads, stored = self._reads(assembly), dict[Expr, str]()
        for name, term in source_terms(self.projection).items():
            if all(reads[key].is_last_state for key in term.reads):
                link = plan.Link(assembly.numbers[self._end(End.PRE).name], name)
                reads[name], stored[term.expr] = NeuronRead(End.PRE, self.synapses.ends[End.PRE], link), name
        return SynapseStatements(self.name, self.declared.model, self.constants, pathways, reads, state, stored)

    def _io(self, assembly: Assembly) -> PopulationIO:
        model, code, sampled = self.declared.model, self._statements(assembly), assembly.sampled.get(self.name, ())
        own = [each for each in model.statements if each.target in self.state_names]
        read = set(symbols(*model.equations.derivatives.values(), *(each.value for each in own), *sampled))
        read |= {before_reset(key) for key in self.projection.reads if key in read}
        shown = model.changing & needed_for(self.declared.pathways.values(), model.written, *model.summed.values())
        published: dict[str, Expr] = {}
        for name in sorted(shown & self._wide):
            published |= {
                leading_part_of(name): symbol(name),
                rest_of(name): symbol(name) - symbol(leading_part_of(name)),
            }
        return PopulationIO(
            gathered={
                key: [partial(code.neuron_value, key, self._at_elements)]
                for key in self._reads(assembly)
                if key in read
            },
            consumers=[partial(code.consume, self._at_elements)],
            statements=own,
            held={WEIGHT: symbol(LEARNING).equals(0)} if WEIGHT in model.equations.derivatives else {},
            sampled=sampled,
            watched=shown - self._wide,
            published=published,
        )

    def _builder(self, io: PopulationIO) -> StepCodeBuilder:
        return StepCodeBuilder(self.declared, self._elements, self.constants, io, self.context)

    def lower(self, assembly: Assembly, now: int) -> Lowered:
        if self.state_names or self.name in assembly.sampled:
            return super().lower(assembly, now)
        return Lowered(plan.PopulationPlan(self.name, self.size, plan.Code(), (), (), 0))

    @cached_property
    def _constant_outputs(self) -> list[ConstantOutput]:
        amounts = constant_amounts(self.projection, self.declared).items()
        return [ConstantOutput.of(*key, amount, self.synapses, self.constants, self.context) for key, amount in amounts]

    def feeds(self) -> list[Feed]:
        return [feed for output in self._constant_outputs for feed in output.feeds()]

    def fanouts(self, assembly: Assembly) -> list[plan.Fanout]:
        return [fanout for output in self._constant_outputs for fanout in output.fanouts(assembly)]

    def _constant_input(self, label: str, spikes: SpikeTimes, present: Present) -> Iterator[Incoming]:
        for output in (x for x in self._constant_outputs if x.label == label):
            yield from output.incoming(spikes, present.state.step, self.synapses.ends[End.POST])

    def with_constants(self, fields: Mapping[str, Field]) -> Change:
        read = symbols(*constant_amounts(self.projection, self.declared).values())
        return super().with_constants(fields)._replace(redelivers=not fields.keys().isdisjoint(read))

    def _rows_at(self, end: End) -> Incidence:
        return Incidence.of(self._end(end).size, self.synapses.ends[end], self.synapses.canonical_at(end))

    def act_on(self, population: Population, io: PopulationIO, assembly: Assembly) -> None:
        code = self._statements(assembly)
        delivered = {f"{name}_post" for name, _ in constant_amounts(self.projection, self.declared)}
        ends = (x for x in (End.POST, End.PRE, End.THIRD) if x in self.projection.selections)
        for end in (x for x in ends if self._end(x) is population):
            edges = cache(partial(self._rows_at, end))  # A `get` that reads no sum need not sort them.
            outputs = [x for x in self.projection.outputs if x.variable.end == end]
            keys = {end.key(x.variable.name): x for x in outputs}
            keys = {key: output for key, output in keys.items() if key not in delivered}
            for key in (key for key, output in keys.items() if output.is_summed):
                io.gathered.setdefault(keys[key].variable.name, []).append(partial(code.summed, key, edges, end))
            if written := {key: output.variable.name for key, output in keys.items() if not output.is_summed}:
                io.consumers.append(partial(code.deliver, written, edges, end))
                times = (Assignment(written[x], symbol(Supplied.TIME), adds=False) for x in self._moments & {*written})
                io.statements = [*io.statements, *times]

    def readers(self, constants: Collection[str]) -> set[str]:
        return {self.name, *(output.variable.population.name for output in self.projection.outputs)}

    # State

    def _start_values(self) -> dict[str, Field]:
        return {name: field.map(self._at_elements) for name, field in super()._start_values().items()}

    def settled(self, present: Present) -> dict[str, Array]:
        return self._settled(present) if self._wide else {}

    def _place_of(self, element: int) -> str:
        return f"{self.projection}, synapse {self._edge_in(element if self.axons is None else self.axons[0][element])}"

    def connections(self, present: Present, row: int) -> Connections:
        made = super().connections(present, row)
        if (cells := self.projection.third) is None:
            return made
        third = third_indices(self.connectivity, self.context).astype(np.int64)
        return replace(made, third=third, third_ids=np.append(cells.ids, -1)[third])

    def _is_third_index(self, name: str) -> bool:
        return name == THIRD_INDEX and self.projection.third is not None

    def get(self, present: Present, key: Any, name: str) -> tuple[Array, Unit]:
        if not self._is_third_index(name):
            return super().get(present, key, name)
        indices = third_indices(self.connectivity, self.context)[ids_of(self._chosen(key, len(self.connectivity)))]
        return np.tile(indices.astype(F64), (len(present.context.realizations), 1)), NUMBER

    def spread(self, present: Present, key: Any, name: str, value: Any, realizations: Array) -> tuple[str, Unit, Any]:
        if self._is_third_index(name):
            raise InputError(f"the {THIRD_INDEX} of {self.projection} is part of its wiring; give it to connect")
        return super().spread(present, key, name, value, realizations)

    def value(self, present: Present, name: str) -> Field:
        if name in self.constants:
            return self.constants[name]
        if name in self.state_names:
            state = present.state.read(present.assembly.numbers[self.name], name)
            return Field.fixed(state if self.axons is None else state[:, self.axons[1]])
        expr = self.declared.model.equations.term(name, name, name).expr
        self.declared.require_readable(expr, self.declared.describe(name))
        return evaluate_field(expr, {each: self._symbol(present, each) for each in symbols(expr)})

    def _symbol(self, present: Present, name: Any) -> Field:
        """The value for each slot of something that a formula reads."""
        clock, step = self.context.clock, present.state.step
        if isinstance(name, Supplied):
            return Field.fixed(clock.time(step) if name is Supplied.TIME else clock.dt)
        if name not in self.projection.reads:
            return self.value(present, name)
        read = self._reads(present.assembly)[name]
        assert not isinstance(read.present, int)
        now = read.present.at(step) if isinstance(read.present, Field) else present.state.read(*read.present)
        values = now[:, read.neurons] if now.shape[1] > 1 and len(read.neurons) else now[:, :1]
        if read.delayed and len(read.neurons):
            values = np.where(read.delayed[1] >= 0, present.state.read(*read.delayed[0])[:, read.delayed[1]], values)
        return Field.fixed(values if read.has_neuron is None else np.where(read.has_neuron, values, 0))

    def _assign(self, present: Present, members: Members, name: str, field: Field) -> Change:
        if not len(members):
            return Change(self)
        what, model = self.declared.describe(name), self.declared.model
        if self.axons is not None and name in self.state_names:
            return self._assign_by_axon(present, members, name, field.values[0])
        change = super()._assign(present, members, name, field)
        constants = change.part.constants
        if name in constants and constants[name].values.shape[2] > 1:
            if name in self.declared.one_for_all or constants[name].is_timed:
                raise InputError(f"{what} must be one value, or one series of samples, for all synapses")
            if self.axons is not None and any(name in model.inputs_of(each) for each in self.state_names):
                raise self._shared_by_axons(name)
        if name in (WEIGHT, *BOUNDS):
            weights = constants[WEIGHT] if WEIGHT in constants else self.value(present, WEIGHT)
            self._require_within_bounds(change.state.get(WEIGHT, weights.values[0]), constants)
        return change

    def normalized(self, present: Present, totals: Array) -> Change:
        """`totals` is indexed [realization, target], and NaN leaves a target alone."""
        low, high = self._bounds_for(totals)
        targets, rows = self.synapses.ends[1], len(present.context.realizations)
        if not len(targets):
            return Change(self)
        weights = np.broadcast_to(self.value(present, WEIGHT).values[0], (rows, self.size)).astype(F64)
        sums = np.array([np.bincount(targets, row, totals.shape[1]) for row in weights])
        with np.errstate(all="ignore"):
            factors = (totals / sums)[:, targets]
            scaled = np.where(np.isfinite(factors), np.clip(weights * factors, low, high), weights)
        return self._assign(present, range(self.size), WEIGHT, Field.fixed(scaled))

    def _shared_by_axons(self, name: str) -> InputError:
        return InputError(
            f"{self.declared.describe(name)} cannot differ between a source's synapses, which share their state. "
            f"To allow it, give {name} to connect as an array, a distribution or an expression."
        )

    def _assign_by_axon(self, present: Present, members: Members, name: str, values: Array) -> Change:
        assert self.axons is not None
        new = self.value(present, name).values[0]
        new[:, ids_of(members)] = self._as_state(name, values, new.dtype)
        if (new != new[:, self.axons[0][self.axons[1]]]).any():
            raise self._shared_by_axons(name)
        axons = replace(self, size=self._elements)
        return Change(self, state=axons._new_state(present, range(axons.size), name, new[:, self.axons[0]]))
