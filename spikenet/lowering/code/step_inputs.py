"""What comes into a population's step from outside: spikes, Poisson events, waveforms and clamps."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from math import ldexp
from operator import or_
from typing import Any

from ... import plan
from ...algebra.expr import Expr, cast, substitute, symbol
from ...equations.model import Model
from ...equations.system import Assignment, with_step_constants
from ...network.inputs import Clamp, PoissonInput, Waveform
from .clamps import Clamping, clamping
from .poisson import poisson_count
from .population_io import PopulationIO
from .variables import Variables
from .waveforms import waveform_value


class StepInputs:
    """Writes the inputs' parts of a step, for `StepCodeBuilder`."""

    def __init__(self, model: Model, io: PopulationIO, variables: Variables) -> None:
        self._model, self._io, self._variables = model, io, variables
        #: For each name that waveforms raise, what the equations see in its place.
        self.pulsed: dict[str, Expr] = {}
        #: The next values of the waveforms' own state.
        self.state: dict[str, Expr] = {}
        self.clamps: list[tuple[str, Clamping]] = []
        current, binder = variables.current, variables.binder
        for each, values in io.inputs:
            if isinstance(each, Waveform):
                current["pulse", each.name], state = waveform_value(each, values, variables, binder)
                self.state |= state
                before = self.pulsed.get(each.variable, symbol(each.variable))
                self.pulsed[each.variable] = before + symbol(("pulse", each.name))
            elif isinstance(each, Clamp):
                self.clamps.append((each.variable, clamping(each, values, binder)))
                current["clamp", len(self.clamps) - 1] = self.clamps[-1][1].on_now

    def seen(self, expr: Expr, pulsed: Mapping[Any, Expr] | None = None) -> Expr:
        """A model's expression as it reads within a step: with the waveforms, and with the step's constants."""
        pulsed = self.pulsed if pulsed is None else pulsed
        expr = with_step_constants(expr) if self._model.equations.step_constants else expr
        return substitute(expr, pulsed) if pulsed else expr

    def seen_in(self, statements: Sequence[Assignment], stored: Collection[str] = ()) -> list[Assignment]:
        """The same for statements. The `stored` names are read without their waveforms, which would add up in them."""
        pulsed = {name: expr for name, expr in self.pulsed.items() if name not in stored}
        return [replace(each, value=self.seen(each.value, pulsed)) for each in statements]

    def stays_clamped(self, name: str) -> Expr | None:
        """Whether a variable is clamped at the end of the step; None if it never is."""
        clamps = [clamp.on_next for variable, clamp in self.clamps if variable == name]
        return reduce(or_, clamps) if clamps else None

    def receive(self, hold: Callable[[str], Expr | None], jumps: bool) -> None:
        """Adds the spikes and Poisson events that land at the start of the step, or else those that jump."""
        binder, arrivals = self._variables.binder, []
        for number, (inlet, (_, exponent)) in enumerate(self._io.receivers.items()):
            if inlet.jumps == jumps:
                quantum = binder.number(ldexp(1, exponent), binder.real)
                arrivals.append((inlet.variable, plan.received(number, binder.real) * quantum))
        for each, values in self._io.inputs:
            if isinstance(each, PoissonInput) and self._model.tests(each.variable) == jumps:
                count, _ = poisson_count(values["rate"], binder, each.name, weight=values["weight"])
                arrivals.append((each.variable, cast(count, binder.real) * binder.read(values["weight"], binder.real)))
        for name, amount in arrivals:
            self._variables.add(name, cast(amount, self._variables.stored[name].type), hold(name))
