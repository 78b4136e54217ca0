"""Static synapses with their weights in fixed point: as a recipe where that is possible, and otherwise as lists."""

from functools import cached_property
from math import ldexp

import numpy as np

from ... import plan
from ...algebra.expr import Expr, unary
from ...algebra.random import Words
from ...base.arrays import I32, Array
from ...base.streams import Stream
from ...network.edge_values import SynapseValue
from ...plan.connectivity import picked, single_if_equal
from ...plan.formulas import Formula
from ...plan.recipes import WiringRecipe
from ...values.distributions import Distribution, Number
from ..context import START, BuildContext, Occasion
from ..values.fixed_point import FixedPoint, exponent_for_drawn, quantize, rounded
from .connectivity import Connectivity

#: Stands for a weight of one quantum, which each realization then multiplies by its own.
COUNTING = FixedPoint(np.ones((), np.int64), 0)


def _needs_no_list(value: object) -> bool:
    return isinstance(value, Distribution | FixedPoint) or (isinstance(value, np.ndarray) and not value.ndim)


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
        is_formula = _needs_no_list(weight) and _needs_no_list(connectivity.projection.delay) and not splits
        self.recipe: plan.Recipe | None = None
        if is_formula and connectivity.recipe:
            self.exponent = self._exponent_of_formula()
            self.recipe = self._as_recipe(connectivity.recipe)
        else:
            self._listed = self._quantized()
            self.exponent = self._listed.exponent

    def with_weight(self, weight: SynapseValue | FixedPoint, occasion: Occasion) -> "SynapseTable":
        return SynapseTable(self.connectivity, weight, occasion, self.splits, self._context)

    def with_connectivity(self, connectivity: Connectivity, splits: bool) -> "SynapseTable":
        """For the same edges with other delays."""
        return SynapseTable(connectivity, self._weight, self._occasion, splits, self._context)

    def _quantized(self) -> FixedPoint:
        weight, real = self._weight, self._context.real
        if isinstance(weight, FixedPoint):
            return weight
        values = self.connectivity.weights(weight, self._occasion)
        if isinstance(weight, Distribution):
            return rounded(values, exponent_for_drawn(weight, real, self._what), real, self._what)
        targets = self.connectivity.edges.post if values.ndim else np.zeros(1, int)
        return quantize(single_if_equal(values), targets, real, self._what)

    def _exponent_of_formula(self) -> int:
        if isinstance(self._weight, Distribution):
            return exponent_for_drawn(self._weight, self._context.real, self._what)
        return self._quantized().exponent

    def _as_recipe(self, wiring: WiringRecipe) -> plan.Recipe:
        projection, clock = self.connectivity.projection, self._context.clock
        weight, delay = self._weight, projection.delay

        def quanta(words: Words, number: Number) -> tuple[Expr, Expr]:
            assert isinstance(weight, Distribution)
            value, accepted = weight._draw(words, number)
            return unary("rint", value * number(ldexp(1, -self.exponent))), accepted

        def steps(words: Words, number: Number) -> tuple[Expr, Expr]:
            assert isinstance(delay, Distribution)
            value, accepted = delay._draw(words, number)
            return unary("floor", value / number(clock.dt) + clock.ROUNDING), accepted

        streams = Stream.WEIGHTS.format(occasion=self._occasion or START), self.connectivity.delay_stream
        weights, delays = (
            Formula.of(make, self._context.key(projection.name, stream)) if isinstance(value, Distribution) else None
            for value, make, stream in zip((weight, delay), (quanta, steps), streams, strict=True)
        )
        common = 1 if weights else int(self._quantized().integers)
        return plan.Recipe(wiring, projection.pre.population.size, weights, delays, common, projection.shortest_delay)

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
        if self.recipe:
            return [self.recipe]
        count, delays = self.connectivity.projection.pre.population.size, self.delays
        columns = (*self.connectivity.ids(I32), self._listed.integers, delays)
        if not self.splits:
            return [plan.SynapseList.of(count, *columns)]
        is_delayed = np.broadcast_to(delays > 0, len(self.connectivity))
        return [plan.SynapseList.of(count, *(picked(x, which) for x in columns)) for which in (~is_delayed, is_delayed)]
