"""The code of a population of neurons or junctions: one step, in the order that docs/step-order.md gives."""

from collections.abc import Collection, Mapping, Sequence
from functools import reduce
from itertools import chain
from operator import add, or_
from typing import Any

import numpy as np

from ... import plan
from ...algebra.expr import Expr, cast, symbol, symbols, walk
from ...algebra.floats import at_least, at_most
from ...algebra.streamlining import Streamliner
from ...base.arrays import BOOL, F64, I32, U8
from ...base.quantities import unit_named
from ...base.state_names import REFRACTORY_STEPS, SPIKE_COUNT, WAS_OVER_THRESHOLD, before_reset, last_sum_of
from ...equations.methods import gates
from ...equations.neuron import ON_CROSSING
from ...equations.spike_memory import LAST_SPIKE
from ...equations.symbols import Supplied
from ...equations.system import INPUT, SHARED, Assignment, moments, without_step_constants
from ...network.inputs import PoissonInput
from ...network.periodic import RegularStatements
from ...network.value_set import ModelValues
from ..context import BuildContext
from ..passes.integration.stepping import Loop, increments_of
from ..passes.integration.system import DT, TIME, System
from ..passes.rounding import only_decays, slow_neurons
from ..passes.statements import as_computed
from ..values.fields import Field
from .beats import BeatDetector
from .binder import Binder
from .notes import notes_for
from .population_io import PopulationIO
from .refractoriness import IS_REFRACTORY, Refractoriness
from .regular import require_shared_values, run_when_due
from .step_inputs import StepInputs
from .variables import Variables


class StepCodeBuilder:
    """Writes the code of one step. Each StepCodeBuilder does so only once.

    Every variable that is neither among the `constants` nor gathered becomes state.
    """

    def __init__(
        self, cells: ModelValues, size: int, constants: Mapping[str, Field], io: PopulationIO, context: BuildContext
    ) -> None:
        self.cells, self.model, self.io, self.clock = cells, cells.model, io, context.clock
        self._size = size
        supplied = {
            Supplied.DT: self.clock.time(io.every),
            Supplied.SIZE: size,
            Supplied.INDEX: range(size),
        }
        fields: dict[Any, Field] = {name: Field.fixed(_as_floats(value)) for name, value in supplied.items()}
        self.binder = Binder(context, cells.name, fields | dict(constants), self.model.checked)
        self.variables = Variables(self.binder)
        equations = self.model.equations
        unstored = {*constants, *io.gathered, *equations.flagged[INPUT]}
        self.names = [name for name in equations.variables if name not in unstored]
        self._published = {**io.published, **{before_reset(x): symbol(x) for x in io.read_before_reset}}
        self._inputs = StepInputs(self.model, io, self.variables)
        self._seen, seen_in = self._inputs.seen, self._inputs.seen_in
        self._published |= {name: self._seen(expr) for name, expr in io.announced.items()}
        self.update, self.reset = map(seen_in, (self.model.update, self.model.reset))
        self._on_event = {name: seen_in(event.statements) for name, event in self.model.custom_events.items()}
        self._regular = [
            (each, seen_in(each.statements, each.changes), values)
            for each, values in io.inputs
            if isinstance(each, RegularStatements)
        ]
        self._statements = [*self.update, *self.reset, *chain(*self._on_event.values(), *(x[1] for x in self._regular))]
        shared = sorted(equations.flagged[SHARED] & equations.formulas.keys())
        formulas = [
            Assignment(x, self._seen(without_step_constants(equations.formulas[x])), adds=False) for x in shared
        ]
        require_shared_values(cells, [*self._statements, *formulas], self.binder.fields)
        driven = {*self.names, *self._inputs.pulsed, *io.gathered}
        rates = {name: self._seen(rate) for name, rate in equations.derivatives.items()}
        holds = {name: hold for name in rates if (hold := self._hold_symbol(name)) is not None}
        self.threshold = None if self.model.threshold is None else self._seen(self.model.threshold)
        overwritten = {each.target for each in self.reset if each.overwrites}
        runaways = {x: self.threshold for x in overwritten if self.threshold is not None and self.model.tests(x)}
        self.system = System(rates, equations.units, holds, self.binder.fields, runaways)
        self.increments, self.loops = increments_of(self.system, self.model, self.model.method(driven))
        # What only observes lies on no loop, and so changes no bit of the others.
        upstream = equations.upstream
        looped = (rate for x, rate in rates.items() if any(x in upstream[other] for other in upstream[x] - {x}))
        self._streamlined = Streamliner(rates.values(), looped, self.binder.fields.is_constant)
        self._declare_variables(gates(equations, driven))
        refractory = None if self.model.refractory is None else self._seen(self.model.refractory)
        self._refractoriness = Refractoriness(refractory, self.model.kept, self.variables, self.binder, cells.name)
        if self.model.spike_rule(driven | cells.sampled) == ON_CROSSING:
            self.variables.declare(WAS_OVER_THRESHOLD, U8)
        self._kept_inputs = self._declare_inputs()
        if io.counts_spikes:
            self.variables.declare(SPIKE_COUNT, self.binder.real)
        self._beats = [BeatDetector(probe, k, self.variables) for k, probe in enumerate(io.beats)]
        self.variables.current[Supplied.TIME] = self._time(plan.STEP)

    def _gather(self, names: Collection[Any]) -> None:
        """Writes the sums that are among these names. Each needs tables as large as its projection."""
        for name, terms in self.io.gathered.items():
            if name in names:
                values = (gather(self.binder, self.variables.stored) for gather in terms)
                self.variables.current[name] = reduce(add, values)

    def _fix_step_constants(self) -> None:
        for name, formula in self.model.equations.step_constants.items():
            self.variables.assign(name, self.variables.bind(self._seen(formula), name))

    def _hold_symbol(self, name: str) -> Expr | None:
        reasons: list[Any] = [("clamp", k) for k, clamp in enumerate(self._inputs.clamps) if clamp.name == name]
        if self.model.refractory is not None and name in self.model.equations.flagged["unless refractory"]:
            reasons.append(IS_REFRACTORY)
        holds = [symbol(reason, BOOL) for reason in reasons] + [x for key, x in self.io.held.items() if key == name]
        return reduce(or_, holds) if holds else None

    def _hold(self, name: str) -> Expr | None:
        hold = self._hold_symbol(name)
        return None if hold is None else self.variables.bind(hold)

    def _declare_variables(self, gating: Collection[str]) -> None:
        equations, variables, system = self.model.equations, self.variables, self.system
        overwritten = equations.flagged["fast"] | {each.target for each in self.update if each.overwrites}
        # Nothing is ever added to these, so rounding has nothing to take.
        added_to = {*system.rates, *(x.variable for x in self.io.receivers)}
        added_to |= {each.variable for each, _ in self.io.inputs if isinstance(each, PoissonInput)}
        added_to |= {each.target for each in (*self._statements, *self.io.statements) if each.adds}
        overwritten |= {each.target for _, block, _ in self._regular for each in block} - added_to
        changes = {
            name: ([DT * system.rates[name]] if name in system.rates else [])
            + [each.value for each in self.update if each.target == name and each.adds]
            for name in self.names
            if name not in overwritten
        }
        voltages = [name for name, unit in equations.units.items() if unit.dimension == unit_named("mV").dimension]
        slow = slow_neurons(changes, gating, voltages, self.binder.fields)
        statements = [each for each in (*self._statements, *self.io.statements) if each.target not in self.io.watched]
        statements += [Assignment(x, self._seen(value), adds=False) for x, value in equations.step_constants.items()]
        statements += [Assignment(LAST_SPIKE, TIME, adds=False)] * (LAST_SPIKE in self.model.kept)
        times = moments(statements, equations, self.threshold) - set(self.io.watched)
        hidden = (*self._published, *(name for loop in self.loops for name in loop.kept), *equations.step_constants)
        # A gated cell has many slow variables, whose compensations would be half of its state.
        upstream = equations.upstream
        gated = {*gating, *(x for gate in gating for x in upstream[gate] if gate in upstream[x])}
        for name in (*self.names, *hidden):
            variables.declare(name, F64 if name in times else self.binder.real, slow.get(name), dithers=name in gated)
        for name, value in self.io.derived.items():
            variables.declare_derived(name, value)

    def _declare_inputs(self) -> list[str]:
        """Returns those that the blocks after the first read, for which alone they are stored."""
        model, variables = self.model, self.variables
        if not (inputs := sorted(model.equations.flagged[INPUT])):
            return []
        later = [each.value for each in chain(self.reset, *self._on_event.values())]
        if model.refractory is not None and model.refractory.type != BOOL:
            later.append(model.refractory)
        if self.reset and self.threshold is not None and WAS_OVER_THRESHOLD in variables.stored:
            later.append(self.threshold)
        kept = [name for name in inputs if name in symbols(*later)]
        for name in inputs:
            variables.declare_input(name)
        for name in kept:
            variables.declare(last_sum_of(name), self.binder.real)
        return kept

    def lowered(self) -> plan.PopulationPlan:
        variables = self.variables
        self._gather(self.io.gathered)
        at_start = dict(variables.current)
        variables.current |= self._inputs.state
        self._inputs.receive(self._hold, jumps=False)
        for consume in self.io.consumers:
            consume(variables, self._hold)
        self._fix_step_constants()
        at_start |= {name: variables.current[name] for name in self.model.equations.step_constants}
        for regular, statements, values in self._regular:
            run_when_due(regular, self._computed(statements), values, variables, self.binder, self._hold)
        for key, field in self.io.sampled_fields.items():  # Read by index, or a GPU would load them on every step.
            neuron = at_most(cast(plan.NEURON, I32), self.binder.number(self._size - 1, I32))
            variables.current[key] = self.binder.read(field, self.binder.real, neuron)
        samples = [variables.bind(self._seen(expr)) for expr in self.io.sampled]
        self._refractoriness.begin_step()
        if self.io.every > 1:  # The interval that is integrated began earlier.
            variables.current[Supplied.TIME] = self._time(plan.STEP - (self.io.every - 1))
        for loop in self.loops:
            self._repeat(loop)
        changes = {name: variables.bind(self._streamlined(x), name) for name, x in self.increments.items()}
        for name, change in changes.items():
            variables.add(name, change, self._hold(name), fuses=True)
        variables.run(self._computed(self.update), self._hold)
        self._inputs.receive(self._hold, jumps=True)
        variables.current[Supplied.TIME] = self._time(plan.STEP + 1)
        for clamp in self._inputs.clamps:
            clamp.impose(at_end=True)
        for name, expr in self._published.items():
            variables.assign(name, variables.bind(expr))
        at_spikes = {probe: variables.bind(self._seen(probe.expr)) for probe in self.io.spike_values}
        events = {plan.Event(name): statements for name, statements in self._on_event.items() if statements}
        emits = tuple(
            plan.Emission(x, variables.bind(self._seen(self.model.custom_events[x.name].condition))) for x in events
        )
        fired = self._test_threshold(at_start)
        if self.io.counts_spikes and fired is not None:
            variables.assign(SPIKE_COUNT, cast(fired, self.binder.real))
        emits += () if fired is None else (plan.Emission(plan.SPIKE, fired),)
        notes = [note for detector in self._beats for note in detector.advance()]
        if fired is not None:
            notes += chain(*(notes_for(probe, self.binder, [(fired, value)]) for probe, value in at_spikes.items()))
        variables.current |= {last_sum_of(name): variables.current[name] for name in self._kept_inputs}
        advance = plan.Block(plan.Period(self.io.every), variables.commit(), emits, notes=tuple(notes))
        variables.current |= {name: variables.stored[last_sum_of(name)] for name in self._kept_inputs}
        self._after_spike()
        reset = plan.Block(plan.SPIKE, variables.commit())
        on_events = [self._event_block(*each) for each in events.items()]
        decaying = [x for x in self.names if only_decays(x, self.model.equations)]
        variables.flush(decaying)
        variables.flush(variables.stored.keys() - decaying, may_grow=True)
        if REFRACTORY_STEPS in variables.stored:  # The countdown runs on past zero, which saves a test on every step.
            variables.assign(REFRACTORY_STEPS, at_least(variables.stored[REFRACTORY_STEPS], 0))
        flush = plan.Block(plan.Period(self.io.every * plan.FLUSH_EVERY), variables.commit())
        return self._finished(samples, (advance, *([] if fired is None else [reset]), *on_events, flush))

    def _computed(self, statements: Sequence[Assignment]) -> list[Assignment]:
        return as_computed(statements, self.model, self.binder.fields.is_constant)

    def _repeat(self, loop: Loop) -> None:
        variables = self.variables
        variables.current |= {name: plan.carried(k, self.binder.real) for k, name in enumerate(loop.updates)}
        updates = [variables.bind(self._streamlined(update)) for update in loop.updates.values()]
        outcomes = plan.repeated(updates, variables.bind(loop.goes_on))
        variables.current |= dict(zip(loop.updates, outcomes, strict=True))
        for name, value in loop.kept.items():
            variables.assign(name, variables.bind(value))

    def sampling(self, exprs: Sequence[Expr]) -> plan.PopulationPlan:
        """Code that only evaluates these, on the stored state."""
        self._gather(symbols(*map(self._seen, (*exprs, *self.model.equations.step_constants.values()))))
        self._fix_step_constants()
        return self._finished([self.variables.bind(self._seen(expr)) for expr in exprs])

    def settling(self) -> tuple[list[str], plan.PopulationPlan]:
        """The state that follows from other values, and code whose samples are what it must be now."""
        variables = self.variables
        self._gather(symbols(*self.io.published.values()))
        for clamp in self._inputs.clamps:
            clamp.impose(at_end=False)
        for name, expr in self.io.published.items():
            variables.assign(name, variables.bind(expr))
        names = [name for name, stored in variables.stored.items() if variables.current[name] is not stored]
        return names, self._finished([variables.current[name] for name in names])

    def _finished(self, samples: list[Expr], blocks: tuple[plan.Block, ...] = ()) -> plan.PopulationPlan:
        stored, binder, io = self.variables.stored, self.binder, self.io
        names, sums = tuple(stored), [self.variables.current[name] for name in io.gathered] if blocks else []
        needed = set(walk(write.value for write in blocks[0].writes)) if sums else set()
        read_by_others = {*io.watched, *io.derived, *self._published, SPIKE_COUNT}
        code = plan.Code(
            state=tuple(each.type for each in stored.values()),
            tables=tuple(table.dtype for table in binder.tables),
            receivers=len(io.receivers),
            plastic_receivers=tuple(k for k, inlet in enumerate(io.receivers) if inlet.owner),
            samples=tuple(samples),
            blocks=blocks,
            checked=tuple(names.index(name) for name in self.names if self.cells.is_checked(name)),
            shared=tuple(k for k, name in enumerate(names) if name in read_by_others),
            links=tuple(binder.links.values()),
            gathered=tuple(each for each in sums if each in needed),
        )
        most_spikes = int(code.fired is not None)
        return plan.PopulationPlan(
            self.cells.name,
            self._size,
            code,
            names,
            tuple(binder.tables),
            most_spikes,
            tuple(binder.links),
            binder.terms,
            table_names=binder.table_names,
        )

    def _time(self, step: Expr) -> Expr:
        return self.clock.time(cast(step, F64))

    def _test_threshold(self, at_start: Mapping[Any, Expr]) -> Expr | None:
        variables, threshold = self.variables, self.threshold
        if threshold is None:
            return None
        fired = over = variables.bind(threshold)
        if WAS_OVER_THRESHOLD in variables.stored:
            remembered = cast(variables.stored[WAS_OVER_THRESHOLD], I32) > 0
            fired = over & ~(remembered | (plan.STEP.equals(0) & self.binder.bind(threshold, at_start)))
            variables.assign(WAS_OVER_THRESHOLD, cast(cast(over, I32), U8))
        return self._refractoriness.end_step(fired)

    def _event_block(self, event: plan.Event, statements: Sequence[Assignment]) -> plan.Block:
        def stays(name: str) -> Expr | None:
            reasons = [each for each in (self._hold(name), self._inputs.stays_clamped(name)) if each is not None]
            return reduce(or_, reasons) if reasons else None

        self.variables.run(self._computed(statements), stays)
        return plan.Block(event, self.variables.commit())

    def _after_spike(self) -> None:
        self._refractoriness.after_spike()
        self.variables.run(self._computed(self.reset), self._inputs.stays_clamped)
        self._refractoriness.after_reset()
        if self.reset and self.threshold is not None and WAS_OVER_THRESHOLD in self.variables.stored:
            self.variables.assign(WAS_OVER_THRESHOLD, cast(cast(self.variables.bind(self.threshold), I32), U8))


def _as_floats(value: float | range) -> Any:
    return np.arange(len(value), dtype=F64) if isinstance(value, range) else float(value)
