"""Reads a time series at any time, as `stimulus(t - delay)` or `stimulus(t, column)` does."""

from collections.abc import Callable
from math import ceil, log2, nan

import numpy as np

from ... import plan
from ...algebra.expr import Expr, cast, select, unary
from ...algebra.floats import at_least, at_most
from ...base.arrays import I32, Array, Type
from ..values.fields import Field


def series_entry(
    field: Field,
    table: Expr,
    time: Expr,
    column: tuple[Expr, int] | None,
    dt: float,
    read: Callable[[Array, Type], Expr],
) -> Expr:
    """The value that holds at `time`: the first before the series starts, and the last after it ends.

    `table` is any read of the field's table. `column` is an index and the number of columns, which lie end to end in
    the field; an index beyond them gives NaN. `read` makes a table of one number, or of one for each element.
    """

    def number(value: float, type: Type) -> Expr:
        return read(np.asarray(value), type)

    def within(place: Expr, count: int) -> Expr:
        return cast(unary("floor", select(place > 0, at_most(place, number(count - 1, place.type)), 0)), I32)

    length, _, width = field.values.shape
    # Brian's allowance for rounding: a sample begins between a 32nd and a 16th of a step early.
    early = 0.5 / 2 ** ceil(log2(8 * field.every)) - field.start / field.every
    place = time * number(1 / (dt * field.every), time.type) + number(early, time.type)
    if column is None:
        entry = within(place, length)
        if width > 1:
            own = at_most(
                at_least(read(np.arange(width), I32), 0), number(width - 1, I32)
            )  # Spare lanes read anything.
            entry = entry * number(width, I32) + own
        return plan.lookup(table.value, table.type, entry)
    index, count = column
    entry = within(place, length // count) * number(count, I32) + within(index, count)
    return select((index >= 0) & (index < number(count, index.type)), plan.lookup(table.value, table.type, entry), nan)
