"""Pulse trains in integer arithmetic, so that an edge falls on the same step at any clock time."""

from collections.abc import Mapping

import numpy as np

from ... import plan
from ...algebra.expr import Expr, select, symbol
from ...algebra.floats import at_least
from ...base.arrays import I64, Array
from ...base.clock import LAST_STEP
from ..values.fields import Field, aligned, evaluate_field
from .binder import Binder

# Onsets are counted in fractions of a step, so that a period like 1/30 s does not drift and a decimal one is exact.
_TICKS = 10**6


def pulse_value(values: Mapping[str, Field], binder: Binder, name: str, rounds_width: bool) -> Expr:
    """The amplitude while a pulse is on, else zero. Both edges go to the nearest step, so pulses end to end meet."""
    clock = binder.context.clock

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
    shortest = np.inf if rounds_width else clock.dt
    width = values["width"].map(
        lambda times: ticks(np.where(times < shortest, clock.steps(times, f"the width of {name!r}"), times / clock.dt))
    )
    elapsed = plan.STEP * _TICKS - binder.read(start, I64)
    on, phase = elapsed >= 0, elapsed
    if "period" in values:
        period = values["period"].map(lambda times: ticks(np.maximum(times / clock.dt, 1)))
        phase = at_least(elapsed, 0) % binder.read(period, I64)
        if "count" in values:
            (counts, periods), on_grid = aligned([values["count"], period])
            length = np.minimum(counts, LAST_STEP * _TICKS // periods).astype(I64) * periods
            on = on & (elapsed < binder.read(on_grid(length), I64))
    return select(on & (phase < binder.read(width, I64)), binder.read(values["amplitude"], binder.real), 0)
