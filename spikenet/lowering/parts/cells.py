"""A population of cells."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from ... import plan
from ...algebra.expr import Expr, symbol, symbols
from ...base.arrays import Array
from ...base.errors import InputError
from ...base.state_names import SPIKE_COUNT, WAS_OVER_THRESHOLD, had_event, last_sum_of
from ...equations.symbols import Supplied
from ...equations.system import IS_AN_INPUT, LINKED, SHARED
from ...network.indexing import Members
from ...network.inputs import Clamp, Input, Waveform
from ...network.network import Network
from ...network.periodic import RegularStatements
from ...network.population import Cells
from ...network.probes import BeatProbe, LeadProbe, ValueProbe, lead_field_key
from ...network.roles import input_variables, stateful_variables, summed_variables, watched_variables
from ...values.distributions import Distribution
from ..code.beats import first_words
from ..code.binder import Binder
from ..code.population_io import PopulationIO
from ..code.source_terms import SourceTerm, source_terms
from ..context import START, BuildContext, Occasion
from ..passes.stability import Demand, demands_of
from ..values.fields import Field
from .elements import is_whole
from .events import announced_by, value_probes
from .modelled import ClockDriven
from .part import Assembly, Change, Present


@dataclass(frozen=True, eq=False, kw_only=True)
class CellsPart(ClockDriven):
    """The other parts add their inputs and currents to its step."""

    declared: Cells
    #: The variables that are summed afresh on each step, and those that edges read.
    summed: Collection[str]
    watched: Collection[str]
    read_before_reset: Sequence[str]
    inputs: Sequence[Input]
    #: For each name that synapses read, the populations whose code does so.
    read_by: Mapping[str, Collection[str]]
    source_terms: Mapping[str, SourceTerm]
    spike_values: Sequence[ValueProbe]
    announced: Mapping[str, Expr]
    beats: Sequence[BeatProbe]
    lead_fields: Mapping[Any, Field]
    keeps_arrays = True

    @classmethod
    def build(cls, cells: Cells, network: Network, numbers: Mapping[str, int], context: BuildContext) -> Self:
        edges = [x for x in network.edges.values() if any(cells is end.population for end in x.selections.values())]
        inputs = [x for x in network.inputs.values() if x.target.population is cells]
        read_by, early = dict[str, set[str]](), set[str]()
        for projection in (x for x in edges if x.synapse):
            for key, read in ((key, x) for key, x in projection.reads.items() if x.population is cells):
                ends = (x.variable.population.name for x in projection.outputs if projection.is_clock_driven)
                read_by.setdefault(read.name, set()).update([projection.name, *ends])
                early |= {read.name} if projection.state and projection.state.is_read_before_reset(key) else set()
        probes = [probe for probe in network.probes if probe.owner == cells.name]
        made = cls(
            name=cells.name,
            context=context,
            declared=cells,
            size=cells.size,
            state_names=stateful_variables(edges, inputs, cells),
            summed=summed_variables(edges, cells),
            watched=watched_variables(edges, inputs, cells),
            read_before_reset=sorted(early),
            inputs=inputs,
            read_by=read_by,
            source_terms={k: term for x in edges if x.pre.population is cells for k, term in source_terms(x).items()},
            spike_values=value_probes(network, cells.name),
            announced=announced_by(cells, network),
            beats=[probe for probe in probes if isinstance(probe, BeatProbe)],
            lead_fields={lead_field_key(x.weights): Field.fixed(x.weights) for x in probes if isinstance(x, LeadProbe)},
        )
        for name in sorted(cells.model.equations.flagged[LINKED] - set(made.summed)):
            raise InputError(f"{cells.describe(name)} is linked to nothing; call Network.link")
        return made.with_declared_constants({*made.summed, *input_variables(cells)})

    def _start_values(self) -> dict[str, Field]:
        """What the model changes starts anew with the noise, unless a parameter follows from it."""
        cells, known = self.declared, dict[str, Field]()
        assigned = (name for each in self.inputs if isinstance(each, RegularStatements) for name in each.changes)
        anew = {*cells.model.changing, *assigned}.difference(cells.evaluation_order(self.constants))
        for name in cells.evaluation_order(self.state_names):
            context = self.context.noise if name in anew else self.context
            known[name] = self._field(name, cells.values[name], range(self.size), known, context, START)
        return {name: known[name] for name in cells.units if name in self.state_names}

    def _field(
        self, name: str, value: Any, members: Members, known: Mapping[str, Field], context: BuildContext, now: Occasion
    ) -> Field:
        """A shared variable takes the random numbers of the first neuron."""
        if name not in self.declared.model.equations.flagged[SHARED]:
            return super()._field(name, value, members, known, context, now)
        read = symbols(value) if isinstance(value, Expr) else []
        self._require_one_value(name, [known[x] for x in read if isinstance(x, str)], Supplied.INDEX not in read)
        drawn_for = range(1) if isinstance(value, Expr | Distribution) else members
        self._require_one_value(name, [field := super()._field(name, value, drawn_for, known, context, now)])
        return field

    def _assign(self, present: Present, members: Members, name: str, field: Field) -> Change:
        if name in input_variables(self.declared):
            raise InputError(f"{self.declared.describe(name)} {IS_AN_INPUT}, so it cannot be set")
        if name in self.declared.model.equations.flagged[SHARED]:
            self._require_one_value(name, [field], is_whole(members, self.size))
        return super()._assign(present, members, name, field)

    def _require_one_value(self, name: str, fields: Sequence[Field], is_for_all: bool = True) -> None:
        if not is_for_all or any(field.collapsed().values.shape[2] > 1 for field in fields):
            raise InputError(f"{self.declared.describe(name)} is shared, so it takes one value for all its neurons")

    def _io(self, assembly: Assembly) -> PopulationIO:
        where = partial(self.as_read_by_edges, assembly=assembly)
        io = PopulationIO(
            receivers=assembly.receivers[self.name],
            sampled=assembly.sampled.get(self.name, ()),
            spike_values=self.spike_values,
            announced=self.announced,
            beats=self.beats,
            sampled_fields=self.lead_fields,
            watched=self.watched,
            published={last_sum_of(name): symbol(name) for name in sorted(self.summed) if name in self.read_by},
            derived={name: partial(term.value, where) for name, term in self.source_terms.items()},
            counts_spikes=self.name in assembly.counted,
            read_before_reset=self.read_before_reset,
        )
        for name in assembly.acting_on[self.name]:
            assembly.parts[name].act_on(self.declared, io, assembly)
        return io

    def readers(self, constants: Collection[str]) -> set[str]:
        return {self.name}.union(*(self.read_by.get(name, ()) for name in constants))

    def as_read_by_edges(self, name: str, assembly: Assembly) -> Field | plan.Link:
        self._require_by_element(name)
        if name in self.summed:
            return plan.Link(assembly.numbers[self.name], last_sum_of(name))
        return super().as_read_by_edges(name, assembly)

    @property
    def _clamps(self) -> list[Input]:
        return [source for source in self.inputs if isinstance(source, Clamp)]

    def demands(self, assembly: Assembly) -> list[Demand]:
        cells = self.declared
        acting = (assembly.parts[name] for name in assembly.acting_on[self.name])
        sides = [side for part in acting for side in part.coupled_sides(cells, self.constants)]
        clamped = np.zeros(self.size if sides else 1, bool)
        for clamp in self._clamps if sides else ():
            clamped[clamp.target.ids] |= clamp.values.keys() == {"value"} and clamp.variable in self.watched
        driven = {*self.state_names, *self.summed, *(x.variable for x in self.inputs if isinstance(x, Waveform))}
        return demands_of(cells, cells.model.method(driven), self.constants, self.declared_values, sides, clamped)

    def settled(self, present: Present) -> dict[str, Array]:
        """The sums of the last step are history, which neither a clamp nor `set` changes."""
        return self._settled(present, replace(self._io(present.assembly), published={})) if self._clamps else {}

    def derived(self, present: Present, changed: Collection[str] | None) -> dict[str, Array]:
        where, values = partial(self.as_read_by_edges, assembly=present.assembly), {}
        for name, term in self.source_terms.items():
            if changed is None or any(read in changed for read in term.reads.values()):
                code = term.sampling(where, Binder(self.context, self.name, {}), self.size)
                (values[name],) = present.state.evaluate(present.assembly.numbers[self.name], code)
        return values

    def spikes_held(self) -> Collection[str]:
        return (SPIKE_COUNT, *map(had_event, self.declared.model.custom_events))

    def moved(self, present: Present, step: int) -> Change:
        change = super().moved(present, step)
        return change._replace(state=self._first_memories(present)) if step and not present.state.step else change

    def _first_memories(self, present: Present) -> dict[str, Array]:
        """What step 0 makes of the start values, for cells that will not take that step."""
        number, state, memories = present.assembly.numbers[self.name], present.state, dict[str, Array]()
        for k, probe in enumerate(self.beats):
            memories |= first_words(probe, k, state.read(number, probe.criteria.voltage).astype(self.context.real))
        if WAS_OVER_THRESHOLD in state.types(number) and (threshold := self.declared.model.threshold) is not None:
            (is_over,) = state.evaluate(number, self._sampling(present.assembly, threshold))
            memories[WAS_OVER_THRESHOLD] = state.read(number, WAS_OVER_THRESHOLD) | (is_over != 0)
        return memories

    def _place_of(self, element: int) -> str:
        return f"population {self.name!r}, neuron {element}"
