"""Pulse trains in integer arithmetic, so that an edge falls on the same step at any clock time."""

from collections.abc import Mapping

import numpy as np

from ... import plan
from ...algebra.expr import Expr, select, symbol
from ...algebra.floats import at_least
from ...base.arrays import I64, Array, Type
from ...base.clock import LAST_STEP, Clock
from ...network.inputs import Input, Pulses
from ..values.fields import Field, aligned, evaluate_field
from .stacks import ALWAYS, InputFields, Inputs, of_targets

# Onsets are counted in fractions of a step, so that a period like 1/30 s does not drift and a decimal one is exact.
_TICKS = 10**6
PULSE_DEFAULTS = dict.fromkeys(("period", "length"), LAST_STEP * _TICKS)


def pulse_fields(source: Input, values: Mapping[str, Field], clock: Clock) -> InputFields:
    """Its times in ticks. Both edges of a pulse go to the nearest step, so pulses end to end meet."""
    assert isinstance(source, Pulses)
    name, target = source.name, source.target

    def ticks(steps: Array) -> Array:
        return np.rint(np.minimum(steps, LAST_STEP) * _TICKS).astype(I64)

    if "interval" in values:
        last = symbol("start") + (symbol("count") - 1) * symbol("period") if "count" in values else symbol("start")
        values = {
            "start": evaluate_field(last + symbol("interval"), values),
            "width": values["width"],
            "amplitude": values["amplitude"],
        }
    start = values["start"].map(lambda times: ticks(times / clock.dt) - (_TICKS // 2 - 2))
    # One that is shorter than a step could fall between two.
    shortest = np.inf if source.rounds_width else clock.dt
    width = values["width"].map(
        lambda times: ticks(np.where(times < shortest, clock.steps(times, f"the width of {name!r}"), times / clock.dt))
    )
    fields, length = {"amplitude": values["amplitude"], "start": start, "width": width}, width
    if "period" in values:
        fields["period"] = values["period"].map(lambda times: ticks(np.maximum(times / clock.dt, 1)))
        length = Field.fixed(PULSE_DEFAULTS["length"])
        if "count" in values:
            (counts, periods), on_grid = aligned([values["count"], fields["period"]])
            length = fields["length"] = on_grid(np.minimum(counts, LAST_STEP * _TICKS // periods).astype(I64) * periods)
    starts = of_targets(start, target)
    first = int(starts.min(initial=LAST_STEP * _TICKS)) // _TICKS
    end = (int(starts.max(initial=0)) + int(of_targets(length, target).max(initial=0))) // _TICKS + 1
    return InputFields(target, fields, range(max(first, 0), min(end, ALWAYS.stop)))


def pulse_value(pulses: Inputs, real: Type) -> Expr:
    """The amplitude while a pulse is on, else zero."""
    elapsed = plan.STEP * _TICKS - pulses.read("start", I64)
    on, phase = elapsed >= 0, elapsed
    if "period" in pulses:
        phase = at_least(elapsed, 0) % pulses.read("period", I64)
    if "length" in pulses:
        on = on & (elapsed < pulses.read("length", I64))
    return select(on & (phase < pulses.read("width", I64)), pulses.read("amplitude", real), 0)
