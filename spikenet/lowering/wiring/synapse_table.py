"""Static synapses with their weights in fixed point: as a recipe where that is possible, and otherwise as lists."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from math import inf, ldexp

import numpy as np

from ... import plan
from ...algebra.expr import Expr, select, unary
from ...algebra.random import Words
from ...base.arrays import I32, Array
from ...base.clock import LONGEST_DELAY
from ...base.streams import Stream
from ...network.edge_values import SynapseValue
from ...network.pair_expression import PairExpression
from ...plan.connectivity import picked, single_if_equal
from ...plan.formulas import NO_TABLES, Formula
from ...plan.recipes import WiringRecipe
from ...values.distributions import Distribution, Number
from ..context import START, BuildContext, Occasion
from ..values.exact_weights import exactly
from ..values.fixed_point import FixedPoint, exponent_for_drawn, exponent_for_measured, quantize, rounded
from .connectivity import Connectivity
from .pair_formulas import PairFormulas

#: Stands for a weight of one quantum, which each realization then multiplies by its own.
COUNTING = FixedPoint(np.ones((), np.int64), 0)


def _needs_no_list(value: object) -> bool:
    numbers = value.integers if isinstance(value, FixedPoint) else value
    return isinstance(value, Distribution | PairExpression) or (isinstance(numbers, np.ndarray) and not numbers.ndim)


def _has_expression(*values: object) -> bool:
    return any(isinstance(value, PairExpression) for value in values)


class SynapseTable:
    """One set of edges with one set of weights, which were declared or else set on some `occasion`."""

    def __init__(
        self,
        connectivity: Connectivity,
        weight: SynapseValue | FixedPoint,
        occasion: Occasion | None,
        splits: bool,
        context: BuildContext,
    ) -> None:
        """If it `splits`, the synapses without a delay go to another receiver than those with one."""
        self.connectivity, self._weight, self._occasion, self._context = connectivity, weight, occasion, context
        self.splits, self._what = splits, f"the weights of {connectivity.projection}"
        self.recipe: plan.Recipe | None = None
        #: For an exact projection, the exponent below which sums of these weights could overflow.
        self.finest: int | None = None
        if connectivity.projection.is_exact:
            weight, self.finest = self._exactly(weight)
        values = weight, connectivity.projection.delay
        if all(map(_needs_no_list, values)) and (wiring := connectivity.recipe):
            if _has_expression(*values):
                self.recipe, self.exponent = self._measured_recipe(wiring) or (None, 0)
            elif not splits:
                self.exponent = self._exponent_of(weight)
                self.recipe = self._as_recipe(wiring, weight, self.exponent)
        if self.recipe is None:
            self._listed = self._quantized(weight)
            self.exponent = self._listed.exponent

    def with_weight(self, weight: SynapseValue | FixedPoint, occasion: Occasion) -> "SynapseTable":
        return SynapseTable(self.connectivity, weight, occasion, self.splits, self._context)

    def with_connectivity(self, connectivity: Connectivity, splits: bool) -> "SynapseTable":
        """For the same edges with other delays."""
        return SynapseTable(connectivity, self._weight, self._occasion, splits, self._context)

    def _exactly(self, weight: SynapseValue | FixedPoint) -> tuple[FixedPoint, int]:
        edges = self.connectivity
        values = weight.values if isinstance(weight, FixedPoint) else edges.weights(weight, self._occasion)
        return exactly(single_if_equal(values), edges.edges.post, edges.projection, self._context.real, self._what)

    def _quantized(self, weight: SynapseValue | FixedPoint) -> FixedPoint:
        real = self._context.real
        if isinstance(weight, FixedPoint):
            return weight
        values = self.connectivity.weights(weight, self._occasion)
        if isinstance(weight, Distribution):
            return rounded(values, exponent_for_drawn(weight, real, self._what), real, self._what)
        targets = self.connectivity.edges.post if values.ndim else np.zeros(1, int)
        return quantize(single_if_equal(values), targets, real, self._what)

    def _exponent_of(self, weight: SynapseValue | FixedPoint) -> int:
        if isinstance(weight, Distribution):
            return exponent_for_drawn(weight, self._context.real, self._what)
        return self._quantized(weight).exponent

    def _as_recipe(self, wiring: WiringRecipe, weight: SynapseValue | FixedPoint, exponent: int) -> plan.Recipe:
        projection, clock = self.connectivity.projection, self._context.clock
        formulas = PairFormulas(projection, wiring.rows_are_targets, self._context)

        def quanta(value: Expr, number: Number) -> tuple[Expr, ...]:
            return unary("rint", value * number(ldexp(1, -exponent))), value

        def steps(time: Expr, number: Number) -> tuple[Expr, ...]:
            """A negative time is past any limit, so that it gets refused."""
            return (select(time < 0, inf, unary("floor", time / number(clock.dt) + clock.ROUNDING)),)

        def formula(value: object, stream: str, whole: Callable[[Expr, Number], tuple[Expr, ...]]) -> Formula | None:
            if not isinstance(value, Distribution | PairExpression):
                return None

            def make(words: Words, number: Number) -> tuple[Expr, ...]:
                drawn, accepted = formulas.value(value, stream, words, number)
                return *whole(drawn, number), accepted

            return Formula.of(make, self._context.key(projection.name, stream))

        delays = formula(projection.delay, self.connectivity.delay_stream, steps)
        weights = formula(weight, Stream.WEIGHTS.format(occasion=self._occasion or START), quanta)
        common, sources = 1 if weights else int(self._quantized(weight).integers), projection.pre.population.size
        tables = formulas.tables() if _has_expression(weight, projection.delay) else NO_TABLES
        return plan.Recipe(wiring, sources, weights, delays, common, projection.shortest_delay, tables)

    def _measured_recipe(self, wiring: WiringRecipe) -> tuple[plan.Recipe, int] | None:
        """The quantum and the shortest delay of expressions follow from their values, which a device must measure.

        Without one the host lists them, as it does to refuse bad ones, or to split them.
        """
        if not (measure := self._context.measurer_for(wiring.expected_count)):
            return None
        weight, real = self._weight, self._context.real
        exponent: int | None = 0 if isinstance(weight, PairExpression) else self._exponent_of(weight)
        draft = self._as_recipe(wiring, weight, exponent or 0)
        if not (found := measure(draft, inf)).synapses or found.longest_delay > LONGEST_DELAY:
            return None
        shortest = int(found.shortest_delay) if draft.delays else draft.delay
        if self.splits and not shortest:
            return None
        if isinstance(weight, PairExpression) and found.least_weight == found.greatest_weight < inf:
            exponent = self._exponent_of(weight := np.asarray(found.least_weight))
        elif isinstance(weight, PairExpression):
            exponent = exponent_for_measured(found, partial(measure, draft), real, self._what)
        if exponent is None:
            return None
        recipe = self._as_recipe(wiring, weight, exponent)
        return replace(
            recipe, delay=shortest, delays=recipe.delays if found.longest_delay > shortest else None
        ), exponent

    @property
    def weights(self) -> FixedPoint:
        """One for all edges, or one for each."""
        return FixedPoint(self.recipe.values[0], self.exponent) if self.recipe else self._listed

    @property
    def delays(self) -> Array:
        return self.recipe.values[1] if self.recipe else self.connectivity.delays

    @cached_property
    def is_silent(self) -> bool:
        """Whether all weights are zero, so that their quantum does not matter."""
        return not self.recipe.weight if self.recipe else not (len(self.connectivity) and self._listed.integers.any())

    @cached_property
    def synapses(self) -> list[plan.SynapseList | plan.Recipe]:
        """All of them or, if it splits, those without a delay and those with one."""
        count = self.connectivity.projection.pre.population.size
        if self.recipe and self.splits:  # Then all of them have a delay.
            return [plan.SynapseList.of(count, *np.empty((4, 0), I32)), self.recipe]
        if self.recipe:
            return [self.recipe]
        delays = self.delays
        columns = (*self.connectivity.ids(I32), self._listed.integers, delays)
        if not self.splits:
            return [plan.SynapseList.of(count, *columns)]
        is_delayed = np.broadcast_to(delays > 0, len(self.connectivity))
        return [plan.SynapseList.of(count, *(picked(x, which) for x in columns)) for which in (~is_delayed, is_delayed)]
