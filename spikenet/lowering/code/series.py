"""Reads a time series at any time, as `stimulus(t - delay)` or `stimulus(t, column)` does."""

from collections.abc import Callable, Sequence
from math import ceil, log2, nan

import numpy as np

from ... import plan
from ...algebra.expr import Expr, cast, select, unary
from ...algebra.floats import at_least, at_most
from ...algebra.functions import is_series
from ...base.arrays import I32, Type
from ..context import BuildContext
from ..values.fields import Field


def only_called(nodes: Sequence[Expr]) -> set[Expr]:
    """The time series whose present value nothing reads, and which therefore need no table for it."""
    called = {each.args[0] for each in nodes if is_series(each)}
    return called.difference(*(each.args[is_series(each) :] for each in nodes)) if called else called


def series_entry(
    field: Field,
    table: int,
    time: Expr,
    column: tuple[Expr, int] | None,
    context: BuildContext,
    read: Callable[[Field, Type], Expr],
) -> Expr:
    """The value that holds at `time`: the first before the series starts, and the last after it ends.

    `table` has the field's rows. `column` is an index and the number of columns, which lie end to end in
    the field; an index beyond them gives NaN. `read` is that of a Binder.
    """

    def number(value: float, type: Type) -> Expr:
        return read(Field.fixed(value), type)

    def within(place: Expr, count: int) -> Expr:
        return cast(unary("floor", select(place > 0, at_most(place, number(count - 1, place.type)), 0)), I32)

    length, _, width = field.values.shape
    # Brian's allowance for rounding: a sample begins between a 32nd and a 16th of a step early.
    early = 0.5 / 2 ** ceil(log2(8 * field.every)) - field.start / field.every
    place = time * number(1 / (context.clock.dt * field.every), time.type) + number(early, time.type)
    if column is None:
        entry = within(place, length)
        if width > 1:
            own = at_most(
                at_least(read(Field.fixed(np.arange(width)), I32), 0), number(width - 1, I32)
            )  # Spare lanes read anything.
            entry = entry * number(width, I32) + own
        return plan.lookup(table, context.real, entry)
    index, count = column
    entry = within(place, length // count) * number(count, I32) + within(index, count)
    return select((index >= 0) & (index < number(count, index.type)), plan.lookup(table, context.real, entry), nan)
