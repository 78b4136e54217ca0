"""Turns a value as it was declared or set into numbers."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...algebra.expr import Expr, symbols
from ...base.errors import InputError
from ...base.streams import Stream
from ...equations.symbols import Draw, Supplied
from ...network.declared import Declared
from ...network.indexing import Members, ids_of
from ...plan.formulas import Formula
from ...values.distributions import Distribution, Normal, Uniform
from ...values.per_realization import PerRealization, rows_for
from ...values.sampled import Sampled
from ..context import START, BuildContext, Occasion
from .fields import Field, evaluate_field


def distribution_of(call: Draw) -> Distribution:
    return Uniform(0, 1) if call.kind == "rand" else Normal(0, 1)


def field_of(
    value: Declared,
    members: Members,
    size: int,
    identity: tuple[str, str],
    what: str,
    known: Mapping[str, Field],
    context: BuildContext,
    now: Occasion = START,
    checked: bool = True,
) -> Field:
    """A value for some of `size` elements. An expression reads the fields `known`, which cover them all.

    `identity` is the name of the part and that of the value. If `checked`, it must be finite.
    """

    def drawn(distribution: Distribution, *labels: str) -> Field:
        formula = Formula.of(distribution._draw, context.key(*identity, *labels, Stream.VALUE.format(occasion=now)))
        return Field.fixed(context.draw_values(formula, context.realizations, ids_of(members)))

    def read(name: Any) -> Field:
        if isinstance(name, Draw):
            return drawn(distribution_of(name), name.label)
        if isinstance(name, Supplied):
            supplied = {"t": context.clock.time(now.step), "dt": context.clock.dt, "i": ids_of(members), "N": size}
            return Field.fixed(np.asarray(supplied[name.value], float))
        values = known[name].at(now.step)
        return Field.fixed(values[:, ids_of(members)] if values.shape[1] > 1 else values)

    rows = context.realizations
    match value:
        case Sampled():
            samples = value.values
            own = rows_for(samples.swapaxes(0, 1), rows, what).swapaxes(0, 1) if value.per_realization else samples
            return Field(own, context.clock.interval(value.every, what), now.step)
        case PerRealization():
            return Field.fixed(rows_for(value.values, rows, what).reshape(len(rows), -1))
        case Distribution():
            return drawn(value)
        case Expr():
            field = evaluate_field(value, {name: read(name) for name in symbols(value)})
            if checked and not np.isfinite(field.values).all():
                raise InputError(f"{what} must be finite, but its expression gives NaN or infinity")
            return field
    return Field.fixed(value)
