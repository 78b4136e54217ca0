"""The positions of neurons, and the distances and offsets between them as expressions."""

from collections.abc import Sequence
from functools import reduce
from operator import add

import numpy as np

from ...algebra.expr import Expr, binary, unary
from ...algebra.floats import at_most
from ...base.arrays import Array
from ...base.errors import InputError
from ...base.streams import Stream
from ...network.population import Selection
from ...plan.formulas import Formula, draw
from ...values.distributions import Number, Uniform
from ..context import BuildContext


def positions_of(neurons: Selection, context: BuildContext) -> Array:
    """Drawn ones are the same in all realizations, as the wiring is."""
    placement = neurons.population.placement
    if placement is None:
        raise InputError(f"population {neurons.population.name!r} has no positions; call place() first")
    if placement.positions is not None:
        return placement.positions[neurons.ids]
    key, drawn = context.key(neurons.population.name, Stream.POSITIONS), context.unit_positions
    if (selection := (key, neurons.ids.tobytes())) not in drawn:
        formula = Formula.of(Uniform(0, 1)._draw, key)
        drawn[selection] = draw(formula, neurons.ids[:, None], np.arange(len(placement.periods)))[0]
    return drawn[selection] * placement.box


def takes_laps(sources: Array, targets: Array, periods: Array) -> bool:
    """Whether two positions can be more than a period apart, which costs a division for each pair."""
    axes = (np.concatenate(both) for both in zip(sources.T, targets.T, strict=True))
    return any(len(axis) and np.ptp(axis) > period for axis, period in zip(axes, periods, strict=True))


def distance(one: Sequence[Expr], other: Sequence[Expr], periods: Array, has_laps: bool, number: Number) -> Expr:
    """Between two positions, by the shorter way round each periodic axis."""
    squares = []
    for here, there, period in zip(one, other, periods, strict=True):
        gap = abs(here - there)
        if np.isfinite(period):
            length = number(period)
            gap = binary("fmod", gap, length) if has_laps else gap
            gap = at_most(gap, length - gap)
        squares.append(gap * gap)
    return unary("sqrt", reduce(add, squares))


def wrapped(offset: Expr, period: float, number: Number) -> Expr:
    """The shorter way round, from minus half the period up to half."""
    if not np.isfinite(period):
        return offset
    length = number(period)
    return offset - length * unary("floor", offset / length + 0.5)
