"""A clamp's part in a step."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from ... import plan
from ...algebra.expr import Expr, literal
from ...base.arrays import BOOL, I64
from ...network.inputs import Clamp, Input
from ..values.fields import Field
from .binder import Binder


@dataclass(frozen=True)
class Clamping:
    #: Whether it acts, and with what value, at the start and at the end of the step.
    on_now: Expr
    value_now: Expr
    on_next: Expr
    value_next: Expr


def span_of(source: Input, values: Mapping[str, Field], binder: Binder) -> Callable[[Expr], Expr]:
    """Whether a neuron is among the input's targets, and a given step between its start and its stop."""
    target, chosen = source.target, literal(True, BOOL)
    if not target.is_whole:
        chosen = binder.read(Field.fixed(target.positions() >= 0), BOOL)
    ends = {
        name: binder.read(values[name].map(lambda times: binder.context.clock.steps(times, source.name)), I64)
        for name in ("start", "stop")
        if name in values
    }

    def is_on(step: Expr) -> Expr:
        started = chosen & (step >= ends["start"]) if "start" in ends else chosen
        return started & (step < ends["stop"]) if "stop" in ends else started

    return is_on


def clamping(clamp: Clamp, values: Mapping[str, Field], binder: Binder) -> Clamping:
    is_on, value = span_of(clamp, values, binder), values["value"]
    now = binder.read(value, binder.real)
    ahead = binder.read(replace(value, start=value.start - 1), binder.real) if value.is_timed else now
    return Clamping(is_on(plan.STEP), now, is_on(plan.STEP + 1), ahead)
