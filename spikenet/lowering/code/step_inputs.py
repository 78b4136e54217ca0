"""What comes into a population's step from outside: spikes, Poisson events, waveforms and clamps."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import groupby
from math import ldexp
from operator import or_
from typing import Any, TypeVar

from ... import plan
from ...algebra.expr import Expr, cast, literal, substitute, symbol
from ...equations.model import Model
from ...equations.system import Assignment, with_step_constants
from ...network.inputs import Clamp, Input, OrnsteinUhlenbeck, PoissonInput, Pulses, Sine, Waveform
from ..values.fields import Field
from .binder import Addends
from .clamps import SPAN_DEFAULTS, Clamping, clamp_fields, with_next_values
from .poisson import poisson_amount, poisson_count, poisson_fields
from .population_io import PopulationIO
from .pulses import PULSE_DEFAULTS, pulse_fields, pulse_value
from .stacks import MOST_UNSTACKED, Stack, layers_of, stacked
from .variables import Variables
from .waveforms import noise_value, sine_fields, sine_value

_Values = Mapping[str, Field]
_Valued = tuple[Input, _Values]
_Kind = TypeVar("_Kind", bound=Input)
#: For the waveforms without state: what makes their fields, the defaults of those, and what makes their value.
_WAVEFORMS: dict[type, tuple[Any, Any, Any]] = {
    Pulses: (pulse_fields, PULSE_DEFAULTS, pulse_value),
    Sine: (sine_fields, SPAN_DEFAULTS, sine_value),
}
#: Where inputs share a stack's layers, each neuron draws a block of random words by itself, and not one for four.
_POISSON_SHARERS, _MOST_POISSON_UNSTACKED = 4, 24
#: So they share them only if that leaves at most so many layers for each input.
_MOST_LAYERS_WHEN_SHARED = 0.8


def _added(stack: Stack, term: Expr, base: Expr) -> Expr:
    """The zero stands for the terms that are left out: it turns a negative zero into a positive one."""
    is_on, _, _ = term.args  # Each waveform selects between its value and zero.
    return stack.fold([base + 0], lambda total: [total + cast(term, base.type)], is_on)[0]


class StepInputs:
    """Writes the inputs' parts of a step, for `StepCodeBuilder`."""

    def __init__(self, model: Model, io: PopulationIO, variables: Variables) -> None:
        self._model, self._io, self._variables = model, io, variables
        #: For each name that waveforms raise, what the equations see in its place.
        self.pulsed: dict[str, Expr] = {}
        #: The next values of the waveforms' own state.
        self.state: dict[str, Expr] = {}
        self.clamps: list[Clamping] = []
        binder = variables.binder
        self._noises: dict[str, Expr] = {}
        for each, values in io.inputs:
            if isinstance(each, OrnsteinUhlenbeck):
                self._noises[each.name], state = noise_value(each, values, variables, binder)
                self.state |= state
        for name, inputs in self._by_variable(Waveform).items():
            for kind, run in groupby(inputs, lambda each: type(each[0])):
                for term in self._terms(kind, list(run)):
                    key = ("pulse", len(variables.current))
                    variables.current[key] = term
                    self.pulsed[name] = self.pulsed.get(name, symbol(name)) + symbol(key)
        for name, own in self._by_variable(Clamp).items():
            fields = with_next_values([clamp_fields(*each, binder.context.clock) for each in own])
            for clamps in stacked(fields, SPAN_DEFAULTS, binder):
                self.clamps.append(Clamping(name, clamps, variables))
                variables.current["clamp", len(self.clamps) - 1] = self.clamps[-1].on_now

    def _by_variable(self, kind: type[_Kind]) -> dict[str, list[tuple[_Kind, _Values]]]:
        found = defaultdict(list)
        for each, values in self._io.inputs:
            if isinstance(each, kind):
                found[each.variable].append((each, values))
        return found

    def _terms(self, kind: type, waveforms: Sequence[_Valued]) -> list[Any]:
        """What some waveforms of one kind add in this step, in their order."""
        binder, terms = self._variables.binder, list[Expr | Addends]()
        if kind is OrnsteinUhlenbeck:
            return [self._noises[each.name] for each, _ in waveforms]
        fields_of, defaults, value_of = _WAVEFORMS[kind]
        for inputs in stacked([fields_of(*each, binder.context.clock) for each in waveforms], defaults, binder):
            term = value_of(inputs, binder.real)
            terms.append(Addends(partial(_added, inputs, term)) if isinstance(inputs, Stack) else term)
        return terms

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
        clamps = [clamp.on_next for clamp in self.clamps if clamp.name == name]
        return reduce(or_, clamps) if clamps else None

    def receive(self, hold: Callable[[str], Expr | None], jumps: bool) -> None:
        """Adds the spikes and Poisson events that land at the start of the step, or else those that jump."""
        binder, arrivals = self._variables.binder, []
        for number, (inlet, (_, exponent)) in enumerate(self._io.receivers.items()):
            if inlet.jumps == jumps:
                quantum = binder.number(ldexp(1, exponent), binder.real)
                arrivals.append((inlet.variable, plan.received(number, binder.real) * quantum))
        for name, amount in arrivals:
            if self._variables.current[name].is_literal(0) and name not in self._variables.stored:
                self._variables.assign(name, amount, hold(name))
            else:
                self._add(name, amount, hold(name), fuses=True)
        for name, inputs in self._by_variable(PoissonInput).items():
            if self._model.tests(name) == jumps:
                self._add_poisson_events(name, inputs, hold(name))

    def _add(self, name: str, amount: Expr, unless: Expr | None, fuses: bool = False) -> None:
        self._variables.add(name, cast(amount, self._variables.current[name].type), unless, fuses)

    def _add_poisson_events(
        self, name: str, inputs: Sequence[tuple[PoissonInput, _Values]], unless: Expr | None
    ) -> None:
        variables, binder = self._variables, self._variables.binder
        if len(inputs) > MOST_UNSTACKED:
            fields, thresholds = poisson_fields(inputs, binder)
            layers = layers_of(fields)
            # A slow variable can change by adding zero, so there each input must reach all neurons.
            if variables.is_slow(name) or len(layers) > _MOST_LAYERS_WHEN_SHARED * len(inputs):
                layers = [[each] for each in fields]
            if len(inputs) > min(_POISSON_SHARERS * len(layers), _MOST_POISSON_UNSTACKED):
                if len(layers) < len(inputs):  # Each neuron is then spared some zeros, of which one does all.
                    self._add(name, literal(0, binder.real), unless)
                stack = Stack(layers, {}, binder)
                amount = poisson_amount(stack, thresholds, binder)
                variables.fold(name, stack.fold, partial(self._add, name, amount, unless))
                return
        for each, values in inputs:
            events, _ = poisson_count(values["rate"], binder, each.name, weight=values["weight"], sources=each.sources)
            self._add(name, cast(events, binder.real) * binder.read(values["weight"], binder.real), unless)
