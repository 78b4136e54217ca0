"""A clamp's part in a step."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from ... import plan
from ...algebra.expr import Expr, cast, literal, select
from ...base.arrays import BOOL, I32, I64
from ...base.clock import Clock
from ...network.inputs import Input
from ..values.fields import Field
from .stacks import ALWAYS, InputFields, Inputs, Stack, of_targets
from .variables import Variables

SPAN_DEFAULTS = {"chosen": 1, "start": 0, "stop": ALWAYS.stop}


def with_span(source: Input, values: Mapping[str, Field], fields: dict[str, Field], clock: Clock) -> InputFields:
    """The `fields` of an input that acts on its targets from its start to its stop, and those that `span_of` reads."""
    target = source.target
    span = {x: values[x].map(lambda times: clock.steps(times, source.name)) for x in ("start", "stop") if x in values}
    # A clamp already acts at the end of the step before its start.
    first = of_targets(span["start"], target).min(initial=ALWAYS.stop) - 1 if "start" in span else 0
    end = of_targets(span["stop"], target).max(initial=0) if "stop" in span else ALWAYS.stop
    if not target.is_whole:
        span["chosen"] = Field.fixed((target.positions() >= 0).astype(I32))
    return InputFields(target, fields | span, range(max(first, 0), end))


def span_of(inputs: Inputs) -> Callable[[Expr], Expr]:
    """Whether a neuron is among the input's targets, and a given step between its start and its stop."""
    chosen = inputs.read("chosen", I32).differs(0) if "chosen" in inputs else literal(True, BOOL)
    ends = {name: inputs.read(name, I64) for name in ("start", "stop") if name in inputs}

    def is_on(step: Expr) -> Expr:
        started = chosen & (step >= ends["start"]) if "start" in ends else chosen
        return started & (step < ends["stop"]) if "stop" in ends else started

    return is_on


def clamp_fields(clamp: Input, values: Mapping[str, Field], clock: Clock) -> InputFields:
    return with_span(clamp, values, {"value": values["value"]}, clock)


def with_next_values(clamps: Sequence[InputFields]) -> list[InputFields]:
    """With the values at the end of a step too, if any of them changes in time."""
    values = [each.fields["value"] for each in clamps]
    if not any(value.is_timed for value in values):
        return list(clamps)
    ahead = (replace(value, start=value.start - value.is_timed) for value in values)
    return [each._replace(fields=each.fields | {"next": value}) for each, value in zip(clamps, ahead, strict=True)]


class Clamping:
    """One clamp of a variable, or a stack of them, in which the last that acts gives the value."""

    def __init__(self, name: str, clamps: Inputs, variables: Variables) -> None:
        self.name, self._clamps, self._variables = name, clamps, variables
        is_on, real = span_of(clamps), variables.binder.real
        value = clamps.read("value", real)
        self._now = is_on(plan.STEP), value
        self._next = is_on(plan.STEP + 1), clamps.read("next", real) if "next" in clamps else value
        #: Whether it acts at the start and at the end of the step.
        self.on_now, self.on_next = map(self._in_any, (self._now[0], self._next[0]))

    def _in_any(self, is_on: Expr) -> Expr:
        if not isinstance(self._clamps, Stack):
            return is_on
        return self._clamps.fold([literal(0, I32)], lambda found: [select(is_on, 1, found)])[0].differs(0)

    def impose(self, at_end: bool) -> None:
        """Gives the variable the value that it has at the start or the end of the step."""
        (is_on, value), variables = self._next if at_end else self._now, self._variables
        value = cast(value, variables.stored[self.name].type)
        variables.fold(self.name, self._clamps.fold, lambda: variables.assign(self.name, value, ~is_on))
