"""What sine waves and Ornstein-Uhlenbeck noise add to a current in one step."""

from collections.abc import Mapping
from math import pi
from typing import Any

import numpy as np

from ... import plan
from ...algebra import random
from ...algebra.circular import sin
from ...algebra.expr import Expr, call, cast, literal, select, symbol
from ...base.arrays import I32, I64, U32, U64, Type
from ...base.clock import Clock
from ...base.state_names import noise_of
from ...base.streams import Stream
from ...network.inputs import Input
from ..values.fields import Field, evaluate_field
from .binder import Binder
from .clamps import span_of, with_span
from .stacks import InputFields, Inputs, Single
from .variables import Variables


def sine_fields(source: Input, values: Mapping[str, Field], clock: Clock) -> InputFields:
    """Turns are counted in whole numbers that wrap round, so a late clock loses nothing and needs no float64."""

    def wrapped(field: Field, turn: float) -> Field:
        return field.map(lambda x: np.rint(x / turn % 1 * 2.0**62))

    turns = {"frequency": wrapped(values["frequency"], 1 / clock.dt), "phase": wrapped(values["phase"], 2 * pi)}
    return with_span(source, values, {"offset": values["offset"], "amplitude": values["amplitude"], **turns}, clock)


def sine_value(sines: Inputs, real: Type) -> Expr:
    frequency, phase = (cast(sines.read(name, I64), U64) for name in ("frequency", "phase"))
    turns = (cast(plan.STEP, U64) * frequency + phase) << 2
    high, low = (cast(cast(cast(bits, U32), I32), real) for bits in (turns >> 40, turns >> 10 & 2**30 - 1))
    wave = sin((high + low * 2.0**-30) * (2 * pi * 2.0**-24))
    return select(span_of(sines)(plan.STEP), sines.read("offset", real) + sines.read("amplitude", real) * wave, 0)


def _noise(name: str, values: Mapping[str, Field], variables: Variables, binder: Binder) -> tuple[Expr, Expr]:
    """The value, and the same in standard deviations from the mean. The update is exact at any dt."""
    old, dt = variables.declare(noise_of(name), binder.real), binder.context.clock.dt
    steps = dt / call("max", symbol("tau"), literal(dt / 100))
    fading, kick = (
        binder.read(evaluate_field(each, values), binder.real)
        for each in (call("expm1", -steps), call("sqrt", -call("expm1", -2 * steps)))
    )
    fresh = random.normal_noise(binder.random_words(name, Stream.WHITE_NOISE), binder.real)
    new = select(plan.STEP.equals(0), fresh, old + (fading * old + kick * fresh))
    return binder.read(values["mean"], binder.real) + binder.read(values["std"], binder.real) * new, new


def noise_value(
    source: Input, values: Mapping[str, Field], variables: Variables, binder: Binder
) -> tuple[Expr, dict[Any, Expr]]:
    """What the noise adds in this step, and the state that it leaves for the next."""
    value, state = _noise(source.name, values, variables, binder)
    is_on = span_of(Single(with_span(source, values, {}, binder.context.clock), binder))
    return select(is_on(plan.STEP), value, 0), {noise_of(source.name): state}
