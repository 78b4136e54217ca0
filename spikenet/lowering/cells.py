"""The code of a population of neurons: one step, in the order that docs/step-order.md gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import ldexp
from typing import Any, NamedTuple

import numpy as np

from .. import plan
from ..algebra.expr import F64, I32, Expr, call, cast, literal, select, substitute, symbol, symbols
from ..algebra.floats import at_least
from ..equations.symbols import Supplied
from ..equations.system import Assignment
from ..network.inputs import Input, PoissonInput, Pulses
from ..network.population import Cells
from ..quantities import TIME
from .binder import Binder
from .fields import Field, evaluate_field
from .integrators import DT, increments
from .poisson import poisson_count
from .pulses import pulse_value
from .setting import Setting
from .variables import Variables, slow_neurons

_HELD_FOR, _WAS_OVER = "steps held", "was over threshold"
_LONGEST_HOLD = 2**30  # steps


class Inlet(NamedTuple):
    """Where a receiver's sums go."""

    variable: str
    #: Lands after the integration, just before the threshold is tested.
    jumps: bool


@dataclass(frozen=True)
class Surroundings:
    """What the rest of the network does to a population, and wants of it."""

    #: For each receiver, the power of two that one unit of its sums is worth.
    inlets: Mapping[Inlet, int]
    #: With their values over the whole population.
    inputs: Sequence[tuple[Input, Mapping[str, Field]]]
    sampled: Sequence[Expr]


def lower_cells(
    cells: Cells, constants: Mapping[str, Field], surroundings: Surroundings, setting: Setting
) -> plan.PopulationPlan:
    """Every variable that is not among the `constants` becomes state."""
    return _Step(cells, constants, surroundings, setting).lowered()


class _Step:
    def __init__(self, cells: Cells, constants: Mapping[str, Field], around: Surroundings, setting: Setting) -> None:
        self.cells, self.model, self.around, self.clock = cells, cells.model, around, setting.clock
        supplied = {Supplied.DT: setting.clock.dt, Supplied.SIZE: cells.size, Supplied.INDEX: np.arange(cells.size)}
        fields: dict[Any, Field] = {name: Field.fixed(np.asarray(value, F64)) for name, value in supplied.items()}
        self.binder = Binder(setting, cells.name, fields | dict(constants))
        self.variables = Variables(self.binder)
        self.names = [name for name in self.model.equations.variables if name not in constants]
        self.pulsed: dict[str, Expr] = {}
        for each, values in around.inputs:
            if isinstance(each, Pulses):
                pulse = ("pulse", each.name)
                self.variables.current[pulse] = pulse_value(values, self.binder, each.name)
                self.pulsed[each.variable] = self.pulsed.get(each.variable, symbol(each.variable)) + symbol(pulse)
        self.method = self.model.method({*self.names, *self.pulsed})
        self.rates = {name: self._seen(rate) for name, rate in self.model.equations.derivatives.items()}
        self.increments = increments(self.method, self.rates, self.binder)
        self.update, self.reset = (
            [replace(each, value=self._seen(each.value)) for each in block]
            for block in (self.model.update, self.model.reset)
        )
        self._declare_variables()
        self.held = None if self.model.refractory is None else self.variables.declare(_HELD_FOR, I32) > 0

    def _seen(self, expr: Expr) -> Expr:
        return substitute(expr, self.pulsed) if self.pulsed else expr

    def _declare_variables(self) -> None:
        equations, moments = self.model.equations, self._moments()
        for name in self.names:
            steps = [each for each in self.update if each.target == name]
            added = [each.value for each in steps] + ([self.increments[name]] if name in self.rates else [])
            accumulates = name not in equations.flagged["fast"] and all(each.adds for each in steps)
            slow = slow_neurons(name, added, self.binder) if accumulates else None
            self.variables.declare(name, F64 if name in moments else self.binder.real, slow)

    def _moments(self) -> set[Any]:
        """The variables that remember a time, such as that of the last spike, need the clock's precision."""
        moments: set[Any] = {Supplied.TIME}
        timely = [each for each in self.update + self.reset if self.cells.units[each.target].dimension == TIME]
        for _ in timely:
            moments |= {each.target for each in timely if moments.intersection(symbols(each.value))}
        return moments

    def lowered(self) -> plan.PopulationPlan:
        variables = self.variables
        variables.current[Supplied.TIME] = self._time(plan.STEP)
        at_start = dict(variables.current)
        self._receive(jumps=False)
        samples = tuple(variables.bind(self._seen(expr)) for expr in self.around.sampled)
        self._integrate()
        self._run(self.update, may_be_held=True)
        self._receive(jumps=True)
        variables.current[Supplied.TIME] = self._time(plan.STEP + 1)
        fired = self._test_threshold(at_start)
        advance = variables.commit()
        if self.model.refractory is not None:
            variables.assign(_HELD_FOR, self._refractory_steps(self._seen(self.model.refractory)))
        self._run(self.reset, may_be_held=False)
        reset = variables.commit()
        variables.flush()
        if self.held is not None:  # The countdown runs on past zero, which saves a test on every step.
            variables.assign(_HELD_FOR, at_least(variables.stored[_HELD_FOR], 0))
        names, tables = tuple(variables.stored), tuple(self.binder.tables)
        code = plan.Code(
            state=tuple(each.type for each in variables.stored.values()),
            tables=tuple(table.dtype for table in tables),
            receivers=len(self.around.inlets),
            samples=samples,
            advance=advance,
            fired=fired,
            reset=reset,
            tidy=variables.commit(),
            checked=tuple(map(names.index, self.names)),
        )
        return plan.PopulationPlan(self.cells.name, self.cells.size, code, names, tables, int(fired is not None))

    def _time(self, step: Expr) -> Expr:
        return self.clock.time(cast(step, F64))

    def _hold(self, name: str) -> Expr | None:
        return self.held if name in self.model.equations.flagged["unless refractory"] else None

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

    def _integrate(self) -> None:
        changes = {name: self.variables.bind(increment, name) for name, increment in self.increments.items()}
        frozen = {name for name in self.rates if self._hold(name) is not None}
        free = [name for name in self.rates if name not in frozen]
        if self.held is not None and self.method != "euler" and frozen & {*symbols(*(self.rates[x] for x in free))}:
            # What reads a held variable must see it stand still within the step, too.
            while_held = increments(self.method, self.rates, self.binder, frozen)
            for name in free:
                changes[name] = select(self.held, self.variables.bind(while_held[name], name), changes[name])
        for name, change in changes.items():
            self.variables.add(name, change, self._hold(name))

    def _run(self, statements: Sequence[Assignment], may_be_held: bool) -> None:
        for each in statements:
            apply = self.variables.add if each.adds else self.variables.assign
            value = self.variables.bind(each.value, each.target)
            apply(each.target, value, self._hold(each.target) if may_be_held else None)

    def _test_threshold(self, at_start: Mapping[Any, Expr]) -> Expr | None:
        if self.model.threshold is None:
            return None
        variables, threshold = self.variables, self._seen(self.model.threshold)
        fired = over = variables.bind(threshold)
        if not self.reset:
            remembered = variables.declare(_WAS_OVER, I32) > 0
            fired = over & ~(remembered | (plan.STEP.equals(0) & self.binder.bind(threshold, at_start)))
            variables.assign(_WAS_OVER, cast(over, I32))
        if self.held is None:
            return fired
        variables.assign(_HELD_FOR, variables.stored[_HELD_FOR] - 1)
        return fired & ~self.held

    def _refractory_steps(self, period: Expr) -> Expr:
        if all(name in self.binder.fields for name in symbols(period)):
            what = f"the refractory period of {self.cells.name!r}"
            times = evaluate_field(period, self.binder.fields)
            return self.binder.read(times.map(lambda values: self.clock.steps(values, what, _LONGEST_HOLD)), I32)
        steps = call("floor", period / DT + 0.500001)
        return cast(self.variables.bind(select(steps > 0, call("min", steps, literal(_LONGEST_HOLD)), 0)), I32)
