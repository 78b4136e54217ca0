"""Turns expressions for weights and delays into formulas, which a device can evaluate for any synapse alone."""

import numpy as np

from ...algebra.expr import Expr, cast, symbol, symbols
from ...algebra.random import Words
from ...base.arrays import U32, Array
from ...base.streams import Stream
from ...equations.symbols import Draw
from ...network.pair_expression import OfPair, PairExpression
from ...network.projection import Projection
from ...plan.formulas import Column, PairTables, lowered_for_formula, words_of
from ...values.distributions import ALWAYS, Distribution, Number
from ..context import BuildContext
from ..values.declared import distribution_of
from .pair_values import PairValues


class PairFormulas:
    """Writes the values of one projection's edges, and collects what they read of the neurons into tables."""

    def __init__(self, projection: Projection, rows_are_targets: bool, context: BuildContext) -> None:
        self._projection, self._rows_are_targets, self._context = projection, rows_are_targets, context
        self._pairs = PairValues.at_start(projection, context)
        #: For the targets and for the sources, what each column of their table holds.
        self._columns: tuple[list[OfPair], list[OfPair]] = ([], [])

    def _column(self, read: OfPair) -> Expr:
        if read not in (columns := self._columns[read.is_source]):
            columns.append(read)
        return symbol(Column(read.is_source != self._rows_are_targets, columns.index(read)))

    def value(
        self, value: Distribution | PairExpression, stream: str, words: Words, number: Number
    ) -> tuple[Expr, Expr]:
        """A synapse's value, and whether to accept it. The `words` must be those of the `stream`."""
        if isinstance(value, Distribution):
            return value._draw(words, number)

        def meaning(name: Draw | OfPair) -> Expr:
            if isinstance(name, OfPair):
                return self._pairs.expression(name, self._column, number)
            low, high = self._context.key(self._projection.name, Stream.CALL_IN.format(stream=stream, label=name.label))
            return distribution_of(name)._draw(words_of((cast(number(low), U32), cast(number(high), U32))), number)[0]

        return lowered_for_formula(value.expr, {name: meaning(name) for name in symbols(value.expr)}, number), ALWAYS

    def tables(self) -> PairTables:
        """For the values that were written so far."""

        def table(is_source: bool) -> Array:
            members = np.arange(self._projection.ends[not is_source])
            columns = [self._pairs.of_end(read, members) for read in self._columns[is_source]]
            return np.column_stack([np.empty((len(members), 0)), *columns])

        return PairTables(table(not self._rows_are_targets), table(self._rows_are_targets))
