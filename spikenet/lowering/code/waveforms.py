"""What pulses, sine waves and Ornstein-Uhlenbeck noise add to a current in one step."""

from collections.abc import Mapping
from math import pi
from typing import Any

import numpy as np

from ... import plan
from ...algebra import random
from ...algebra.circular import sin
from ...algebra.expr import Expr, call, cast, literal, select, symbol
from ...base.arrays import I32, I64, U32, U64
from ...base.state_names import noise_of
from ...base.streams import Stream
from ...network.inputs import OrnsteinUhlenbeck, Pulses, Sine, Waveform
from ..values.fields import Field, evaluate_field
from .binder import Binder
from .clamps import span_of
from .pulses import pulse_value
from .variables import Variables


def _sine(values: Mapping[str, Field], binder: Binder) -> Expr:
    """Turns are counted in whole numbers that wrap round, so a late clock loses nothing and needs no float64."""

    def wrapped(field: Field, turn: float) -> Expr:
        return cast(binder.read(field.map(lambda x: np.rint(x / turn % 1 * 2.0**62)), I64), U64)

    turns = cast(plan.STEP, U64) * wrapped(values["frequency"], 1 / binder.context.clock.dt)
    turns = (turns + wrapped(values["phase"], 2 * pi)) << 2
    high, low = (cast(cast(cast(bits, U32), I32), binder.real) for bits in (turns >> 40, turns >> 10 & 2**30 - 1))
    wave = sin((high + low * 2.0**-30) * (2 * pi * 2.0**-24))
    return binder.read(values["offset"], binder.real) + binder.read(values["amplitude"], binder.real) * wave


def _noise(name: str, values: Mapping[str, Field], variables: Variables, binder: Binder) -> tuple[Expr, Expr]:
    """The value, and the same in standard deviations from the mean. The update is exact at any dt."""
    old, dt = variables.declare(noise_of(name), binder.real), binder.context.clock.dt
    steps = dt / call("max", symbol("tau"), literal(dt / 100))
    fading, kick = (
        binder.read(evaluate_field(each, values), binder.real)
        for each in (call("expm1", -steps), call("sqrt", -call("expm1", -2 * steps)))
    )
    fresh = random.normal(binder.random_words(name, Stream.WHITE_NOISE), binder.real)
    new = select(plan.STEP.equals(0), fresh, old + (fading * old + kick * fresh))
    return binder.read(values["mean"], binder.real) + binder.read(values["std"], binder.real) * new, new


def waveform_value(
    source: Waveform, values: Mapping[str, Field], variables: Variables, binder: Binder
) -> tuple[Expr, dict[Any, Expr]]:
    """What the input adds in this step, and the state that it leaves for the next."""
    state = {}
    match source:
        case Pulses():
            return pulse_value(values, binder, source.name, source.rounds_width), {}
        case Sine():
            value = _sine(values, binder)
        case OrnsteinUhlenbeck():
            value, state[noise_of(source.name)] = _noise(source.name, values, variables, binder)
    return select(span_of(source, values, binder)(plan.STEP), value, 0), state
