"""The code of a population of neurons or junctions: one step, in the order that docs/step-order.md gives."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from math import ldexp
from operator import or_
from typing import Any, NamedTuple

import numpy as np

from ... import plan
from ...algebra.expr import Expr, call, cast, literal, select, substitute, symbol, symbols, walk
from ...algebra.floats import at_least
from ...base.arrays import BOOL, F64, I32, U8
from ...base.quantities import unit_named
from ...equations.methods import gates
from ...equations.neuron import ON_CROSSING
from ...equations.symbols import Supplied
from ...equations.system import Assignment, moments
from ...network.inputs import Clamp, Input, PoissonInput, Pulses
from ...network.population import Cells
from ..context import BuildContext
from ..passes.integration.stepping import Loop, increments_of
from ..passes.integration.system import DT, System
from ..passes.rounding import only_decays, slow_neurons
from ..values.fields import Field, evaluate_field
from .binder import Binder
from .clamps import Clamping, clamping
from .poisson import poisson_count
from .pulses import pulse_value
from .variables import Variables, before_reset

_HELD_FOR, _WAS_OVER = "steps held", "was over threshold"
_LONGEST_HOLD = 2**30  # steps


class Inlet(NamedTuple):
    """Where a receiver's sums go."""

    variable: str
    #: Lands after the integration, just before the threshold is tested.
    jumps: bool
    #: A plastic projection's name. Each has sums of its own, since it needs most of their bits.
    owner: str = ""


#: Works out a value from other populations, given the stored state of this one.
Gather = Callable[[Binder, Mapping[Any, Expr]], Expr]


@dataclass(frozen=True)
class PopulationIO:
    """What the rest of the network does to a population, and wants of it."""

    #: For each receiver, the power of two that one unit of its sums is worth.
    inlets: Mapping[Inlet, int] = field(default_factory=dict)
    #: With their values over the whole population.
    inputs: Sequence[tuple[Input, Mapping[str, Field]]] = ()
    sampled: Sequence[Expr] = ()
    gathered: Mapping[str, Gather] = field(default_factory=dict)
    #: The variables that others read, and the expressions that are stored for them to read.
    watched: Collection[str] = ()
    published: Mapping[str, Expr] = field(default_factory=dict)
    read_before_reset: Sequence[str] = ()
    every: int = 1


class Step:
    """Every variable that is neither among the `constants` nor gathered becomes state. Use each Step only once."""

    def __init__(
        self, cells: Cells, constants: Mapping[str, Field], around: PopulationIO, context: BuildContext
    ) -> None:
        self.cells, self.model, self.around, self.clock = cells, cells.model, around, context.clock
        supplied = {
            Supplied.DT: self.clock.time(around.every),
            Supplied.SIZE: cells.size,
            Supplied.INDEX: range(cells.size),
        }
        fields: dict[Any, Field] = {name: Field.fixed(_as_floats(value)) for name, value in supplied.items()}
        self.binder = Binder(context, cells.name, fields | dict(constants))
        self.variables = Variables(self.binder)
        equations = self.model.equations
        self.names = [name for name in equations.variables if name not in constants and name not in around.gathered]
        self._published = {**around.published, **{before_reset(x): symbol(x) for x in around.read_before_reset}}
        self._take_inputs()
        self.update, self.reset = (
            [replace(each, value=self._seen(each.value)) for each in block]
            for block in (self.model.update, self.model.reset)
        )
        driven = {*self.names, *self.pulsed, *around.gathered}
        rates = {name: self._seen(rate) for name, rate in equations.derivatives.items()}
        holds = {name: hold for name in rates if (hold := self._hold_symbol(name)) is not None}
        self.threshold = None if self.model.threshold is None else self._seen(self.model.threshold)
        overwritten = {each.target for each in self.reset if each.overwrites}
        runaways = {x: self.threshold for x in overwritten if self.threshold is not None and self.model.tests(x)}
        self.system = System(rates, equations.units, holds, self.binder, runaways)
        self.increments, self.loops = increments_of(self.system, self.model, self.model.method(driven))
        self._declare_variables(gates(equations, driven))
        if self.model.spike_rule(driven | cells.sampled) == ON_CROSSING:
            self.variables.declare(_WAS_OVER, U8)
        current = self.variables.current
        current[Supplied.TIME] = self._time(plan.STEP)
        current |= {name: gather(self.binder, self.variables.stored) for name, gather in around.gathered.items()}

    def _take_inputs(self) -> None:
        current = self.variables.current
        self.pulsed: dict[str, Expr] = {}
        self.clamps: list[tuple[str, Clamping]] = []
        for each, values in self.around.inputs:
            if isinstance(each, Pulses):
                current["pulse", each.name] = pulse_value(values, self.binder, each.name, each.rounds_width)
                before = self.pulsed.get(each.variable, symbol(each.variable))
                self.pulsed[each.variable] = before + symbol(("pulse", each.name))
            elif isinstance(each, Clamp):
                self.clamps.append((each.variable, clamping(each, values, self.binder)))
                current["clamp", len(self.clamps) - 1] = self.clamps[-1][1].on_now

    def _seen(self, expr: Expr) -> Expr:
        return substitute(expr, self.pulsed) if self.pulsed else expr

    def _hold_symbol(self, name: str) -> Expr | None:
        reasons: list[Any] = [("clamp", k) for k, (variable, _) in enumerate(self.clamps) if variable == name]
        if self.model.refractory is not None and name in self.model.equations.flagged["unless refractory"]:
            reasons.append(("refractory",))
        return reduce(or_, (symbol(reason, BOOL) for reason in reasons)) if reasons else None

    def _hold(self, name: str) -> Expr | None:
        hold = self._hold_symbol(name)
        return None if hold is None else self.variables.bind(hold)

    def _declare_variables(self, gating: Collection[str]) -> None:
        equations, variables, system = self.model.equations, self.variables, self.system
        overwritten = equations.flagged["fast"] | {each.target for each in self.update if each.overwrites}
        changes = {
            name: ([DT * system.rates[name]] if name in system.rates else [])
            + [each.value for each in self.update if each.target == name and each.adds]
            for name in self.names
            if name not in overwritten
        }
        voltages = [name for name, unit in equations.units.items() if unit.dimension == unit_named("mV").dimension]
        slow = slow_neurons(changes, gating, voltages, self.binder.fields)
        statements = [each for each in (*self.update, *self.reset) if each.target not in self.around.watched]
        times = moments(statements, equations, self.threshold) - set(self.around.watched)
        for name in (*self.names, *self._published, *(name for loop in self.loops for name in loop.kept)):
            variables.declare(name, F64 if name in times else self.binder.real, slow.get(name))
        if self.model.refractory is not None:
            variables.current[("refractory",)] = variables.declare(_HELD_FOR, I32) > 0

    def lowered(self) -> plan.PopulationPlan:
        variables = self.variables
        at_start = dict(variables.current)
        self._receive(jumps=False)
        samples = [variables.bind(self._seen(expr)) for expr in self.around.sampled]
        if self.around.every > 1:  # The interval that is integrated began earlier.
            variables.current[Supplied.TIME] = self._time(plan.STEP - (self.around.every - 1))
        for loop in self.loops:
            self._repeat(loop)
        changes = {name: variables.bind(increment, name) for name, increment in self.increments.items()}
        for name, change in changes.items():
            variables.add(name, change, self._hold(name))
        self._run(self.update, self._hold)
        self._receive(jumps=True)
        variables.current[Supplied.TIME] = self._time(plan.STEP + 1)
        for name, clamp in self.clamps:
            variables.assign(name, cast(clamp.value_next, variables.stored[name].type), ~clamp.on_next)
        for name, expr in self._published.items():
            variables.assign(name, variables.bind(expr))
        fired = self._test_threshold(at_start)
        emits = () if fired is None else (plan.Emission(plan.SPIKE, fired),)
        advance = plan.Block(plan.Period(self.around.every), variables.commit(), emits)
        self._after_spike()
        reset = plan.Block(plan.SPIKE, variables.commit())
        decaying = [x for x in self.names if only_decays(x, self.model.equations)]
        variables.flush(decaying)
        variables.flush(variables.stored.keys() - decaying, may_grow=True)
        if _HELD_FOR in variables.stored:  # The countdown runs on past zero, which saves a test on every step.
            variables.assign(_HELD_FOR, at_least(variables.stored[_HELD_FOR], 0))
        flush = plan.Block(plan.Period(self.around.every * plan.FLUSH_EVERY), variables.commit())
        return self._finished(samples, (advance, flush) if fired is None else (advance, reset, flush))

    def _repeat(self, loop: Loop) -> None:
        variables = self.variables
        variables.current |= {name: plan.carried(k, self.binder.real) for k, name in enumerate(loop.updates)}
        outcomes = plan.repeated(list(map(variables.bind, loop.updates.values())), variables.bind(loop.goes_on))
        variables.current |= dict(zip(loop.updates, outcomes, strict=True))
        for name, value in loop.kept.items():
            variables.assign(name, variables.bind(value))

    def sampling(self, exprs: Sequence[Expr]) -> plan.PopulationPlan:
        """Code that only evaluates these, on the stored state."""
        return self._finished([self.variables.bind(self._seen(expr)) for expr in exprs])

    def settling(self) -> tuple[list[str], plan.PopulationPlan]:
        """The state that follows from other values, and code whose samples are what it must be now."""
        variables = self.variables
        for name, clamp in self.clamps:
            variables.assign(name, cast(clamp.value_now, variables.stored[name].type), ~clamp.on_now)
        for name, expr in self.around.published.items():
            variables.assign(name, variables.bind(expr))
        names = [name for name, stored in variables.stored.items() if variables.current[name] is not stored]
        return names, self._finished([variables.current[name] for name in names])

    def _finished(self, samples: list[Expr], blocks: tuple[plan.Block, ...] = ()) -> plan.PopulationPlan:
        stored, binder, around = self.variables.stored, self.binder, self.around
        names, needed = (
            tuple(stored),
            set(walk(write.value for write in blocks[0].writes)) if blocks and around.gathered else set(),
        )
        code = plan.Code(
            state=tuple(each.type for each in stored.values()),
            tables=tuple(table.dtype for table in binder.tables),
            receivers=len(around.inlets),
            samples=tuple(samples),
            blocks=blocks,
            checked=tuple(map(names.index, self.names)),
            shared=tuple(k for k, name in enumerate(names) if name in around.watched or name in self._published),
            links=tuple(binder.links.values()),
            gathered=tuple(each for name in around.gathered if (each := self.variables.current[name]) in needed),
        )
        most_spikes = int(code.fired is not None)
        return plan.PopulationPlan(
            self.cells.name,
            self.cells.size,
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

    def _receive(self, jumps: bool) -> None:
        binder, arrivals = self.binder, []
        for number, (inlet, exponent) in enumerate(self.around.inlets.items()):
            if inlet.jumps == jumps:
                quantum = binder.number(ldexp(1, exponent), binder.real)
                arrivals.append((inlet.variable, plan.received(number, binder.real) * quantum))
        for each, values in self.around.inputs:
            if isinstance(each, PoissonInput) and self.model.tests(each.variable) == jumps:
                events = cast(poisson_count(values["rate"], binder, each.name)[0], binder.real)
                arrivals.append((each.variable, events * binder.read(values["weight"], binder.real)))
        for name, amount in arrivals:
            self.variables.add(name, cast(amount, self.variables.stored[name].type), self._hold(name))

    def _run(self, statements: Sequence[Assignment], hold: Callable[[str], Expr | None]) -> None:
        for each in statements:
            apply = self.variables.add if each.adds else self.variables.assign
            apply(each.target, self.variables.bind(each.value, each.target), hold(each.target))

    def _test_threshold(self, at_start: Mapping[Any, Expr]) -> Expr | None:
        variables, threshold = self.variables, self.threshold
        if threshold is None:
            return None
        fired = over = variables.bind(threshold)
        if _WAS_OVER in variables.stored:
            remembered = cast(variables.stored[_WAS_OVER], I32) > 0
            fired = over & ~(remembered | (plan.STEP.equals(0) & self.binder.bind(threshold, at_start)))
            variables.assign(_WAS_OVER, cast(cast(over, I32), U8))
        if _HELD_FOR not in variables.stored:
            return fired
        variables.assign(_HELD_FOR, variables.stored[_HELD_FOR] - 1)
        return fired & ~variables.current[("refractory",)]

    def _after_spike(self) -> None:
        def stays_clamped(name: str) -> Expr | None:
            clamps = [clamp.on_next for variable, clamp in self.clamps if variable == name]
            return reduce(or_, clamps) if clamps else None

        if self.model.refractory is not None:
            self.variables.assign(_HELD_FOR, self._refractory_steps(self._seen(self.model.refractory)))
        self._run(self.reset, stays_clamped)
        if self.reset and self.threshold is not None and _WAS_OVER in self.variables.stored:
            self.variables.assign(_WAS_OVER, cast(cast(self.variables.bind(self.threshold), I32), U8))

    def _refractory_steps(self, period: Expr) -> Expr:
        if all(name in self.binder.fields for name in symbols(period)):
            what = f"the refractory period of {self.cells.name!r}"
            times = evaluate_field(period, self.binder.fields)
            return self.binder.read(times.map(lambda values: self.clock.steps(values, what, _LONGEST_HOLD)), I32)
        steps = call("floor", period / DT + self.clock.ROUNDING)
        return cast(self.variables.bind(select(steps > 0, call("min", steps, literal(_LONGEST_HOLD)), 0)), I32)


def _as_floats(value: float | range) -> Any:
    return np.arange(len(value), dtype=F64) if isinstance(value, range) else float(value)
