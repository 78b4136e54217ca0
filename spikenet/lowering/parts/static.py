"""A projection's synapses: as tables that the host drew, or as a recipe that a device will run."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from functools import cached_property
from math import ldexp
from typing import Self

import numpy as np

from ... import plan
from ...algebra.expr import Expr, unary
from ...algebra.random import Words
from ...algebra.sorting import stable_order
from ...base.arrays import I32, Array
from ...base.errors import InputError
from ...network.network import Network
from ...network.plastic import PlasticProjection
from ...network.population import Cells
from ...network.projection import LONGEST_DELAY, Connections, Projection, SynapseValue
from ...plan.recipes import Formula, Recipe, Sampler
from ...values.distributions import Distribution, Number
from ..code.step import Inlet
from ..context import START, BuildContext, Occasion
from ..values.fixed_point import FixedPoint, exponent_for_drawn, quantize, rounded
from ..wiring.connectivity import EdgeValues
from ..wiring.rules import expected_count, recipe_for

#: For each inlet, its receiver and the exponent of its sums.
Receivers = dict[Inlet, tuple[plan.Receiver, int]]


def _pick(values: Array, which: Array | slice) -> Array:
    return values[which] if values.ndim else values


def _single_if_equal(values: Array) -> Array:
    return np.asarray(values[0]) if values.ndim and len(values) and (values == values[0]).all() else values


def _inlets(projection: Projection) -> list[Inlet]:
    """These follow from what was declared, not from what was drawn, so that another seed needs no compiling."""
    cells = projection.post.population
    assert isinstance(cells, Cells)
    if not cells.model.tests(projection.variable):
        return [Inlet(projection.variable, jumps=False)]
    possible = {False: projection.may_be_immediate, True: projection.may_be_delayed}
    return [Inlet(projection.variable, jumps) for jumps in possible if possible[jumps]]


def static_inputs(network: Network) -> list[tuple[str, str, bool]]:
    """Population, variable and whether it jumps. Only these can have input on its way between two steps."""
    static = (each for each in network.projections.values() if not isinstance(each, PlasticProjection))
    return sorted({(x.post.population.name, inlet.variable, inlet.jumps) for x in static for inlet in _inlets(x)})


class Synapses(ABC):
    #: Of the weights' quantum.
    exponent: int

    def __init__(self, projection: Projection, context: BuildContext) -> None:
        self.projection, self._context, self.inlets = projection, context, _inlets(projection)
        self._what = f"the weights of {projection}"

    @abstractmethod
    def __len__(self) -> int: ...

    @property
    @abstractmethod
    def largest_sums(self) -> tuple[float, float]:
        """The most that one target can gain and lose by a spike in every source, in quanta."""

    @abstractmethod
    def fanouts(self, source: int, receivers: Receivers) -> Iterator[plan.Fanout | plan.DrawnFanout]: ...

    @property
    @abstractmethod
    def listed(self) -> "Synapses":
        """The same, drawn by the host."""

    @abstractmethod
    def of_row(self, row: int) -> "Synapses":
        """Those of one realization."""

    @abstractmethod
    def connections(self) -> Connections:
        """Those of the first realization."""


class SharedSynapses(Synapses):
    """The same in all realizations."""

    @property
    @abstractmethod
    def listed(self) -> "ListedSynapses": ...

    @abstractmethod
    def with_weights(self, weight: SynapseValue, now: Occasion) -> "SharedSynapses": ...

    @abstractmethod
    def counting(self) -> "SharedSynapses":
        """With a weight of one quantum."""

    def of_row(self, row: int) -> Self:
        return self

    def connections(self) -> Connections:
        listed = self.listed
        return listed.values.connections(listed.weights.values, self._context.clock.time(listed.delays * 1.0))


class ListedSynapses(SharedSynapses):
    def __init__(self, projection: Projection, context: BuildContext) -> None:
        super().__init__(projection, context)
        self.values = EdgeValues(projection, context)
        self.edges = self.values.edges
        weight, delay = (self.values.by_edge(each, True) for each in (projection.weight, projection.delay))
        if not isinstance(delay, np.ndarray):
            delay = self.values.drawn(delay, "delays", weight if isinstance(weight, np.ndarray) else None)
        steps = context.clock.steps(delay, f"a delay of {projection}", LONGEST_DELAY)
        self.delays = _single_if_equal(np.asarray(steps).astype(np.uint16))
        self._take_weights(weight, START)

    def __len__(self) -> int:
        return len(self.edges.pre)

    @property
    def listed(self) -> "ListedSynapses":
        return self

    def with_weights(self, weight: SynapseValue, now: Occasion) -> "ListedSynapses":
        changed = copy(self)
        changed._take_weights(self.values.by_edge(weight, False), now)
        vars(changed).pop("largest_sums", None)
        return changed

    def counting(self) -> "ListedSynapses":
        changed = self.with_weights(np.ones(()), START)
        changed.weights, changed.exponent = FixedPoint(np.ones((), np.int64), 0), 0
        return changed

    def _take_weights(self, weight: SynapseValue, now: Occasion) -> None:
        real = self._context.real
        values = weight if isinstance(weight, np.ndarray) else self.values.drawn_weights(weight, now, self.delays)
        if isinstance(weight, Distribution):
            self.weights = rounded(values, exponent_for_drawn(weight, real, self._what), real, self._what)
        else:
            self.weights = quantize(_single_if_equal(values), self.edges.post, real, self._what)
        self.exponent = self.weights.exponent

    @cached_property
    def largest_sums(self) -> tuple[float, float]:
        integers, post = self.weights.integers, self.edges.post
        if not integers.ndim:
            return _signed(float(integers) * float(np.bincount(post).max(initial=0)))
        gained, lost = (float(np.bincount(post, np.maximum(sign * integers, 0)).max(initial=0)) for sign in (1, -1))
        return gained, lost

    def fanouts(self, source: int, receivers: Receivers) -> Iterator[plan.Fanout]:
        projection = self.projection
        sources, targets = projection.pre.ids.astype(I32)[self.edges.pre], projection.post.ids.astype(I32)
        by_source = stable_order(sources)
        for inlet in self.inlets:
            which = by_source
            if len(self.inlets) > 1:
                which = np.arange(len(self))[by_source]
                which = which[np.broadcast_to((_pick(self.delays, which) > 0) == inlet.jumps, which.shape)]
            if not len(sources[which]):
                continue
            receiver, exponent = receivers[inlet]
            yield plan.Fanout(
                source=source,
                receiver=receiver,
                starts=np.searchsorted(sources[which], np.arange(projection.pre.population.size + 1, dtype=I32)),
                targets=targets[self.edges.post[which]],
                lags=np.asarray(_pick(self.delays, which).astype(I32) + (0 if inlet.jumps else 1)),
                amounts=np.asarray(_pick(self.weights.integers, which) << max(self.exponent - exponent, 0)),
            )


def _signed(total: float) -> tuple[float, float]:
    return max(total, 0), max(-total, 0)


class DrawnSynapses(SharedSynapses):
    """The host never holds them, unless it is asked for their connections."""

    def __init__(
        self,
        projection: Projection,
        context: BuildContext,
        drawer: Sampler,
        recipe: Recipe,
        weight: Array | Distribution,
        now: Occasion,
    ) -> None:
        super().__init__(projection, context)
        self._drawer, self._weight, self._since = drawer, weight, now
        clock, real, delay = context.clock, context.real, projection.delay
        if isinstance(weight, Distribution):
            self.exponent, self._integer = exponent_for_drawn(weight, real, self._what), 1
        else:
            fixed = quantize(weight, np.zeros(1, int), real, self._what)
            self.exponent, self._integer = fixed.exponent, int(fixed.integers)

        def quanta(words: Words, number: Number) -> tuple[Expr, Expr]:
            assert isinstance(weight, Distribution)
            value, accepted = weight._draw(words, number)
            return unary("rint", value * number(ldexp(1, -self.exponent))), accepted

        def steps(words: Words, number: Number) -> tuple[Expr, Expr]:
            assert isinstance(delay, Distribution)
            value, accepted = delay._draw(words, number)
            return unary("floor", value / number(clock.dt) + clock.ROUNDING), accepted

        self._recipe = replace(
            recipe,
            weights=Formula.of(quanta, context.key(projection.name, f"weights at step {now}"))
            if isinstance(weight, Distribution)
            else None,
            delays=Formula.of(steps, context.key(projection.name, "delays"))
            if isinstance(delay, Distribution)
            else None,
        )
        self._survey = drawer.survey(self._recipe)
        if self._survey.longest_delay > LONGEST_DELAY:
            raise InputError(f"a delay of {projection} is past the limit of {LONGEST_DELAY:,} steps")

    def __len__(self) -> int:
        return self._survey.count

    @property
    def largest_sums(self) -> tuple[float, float]:
        if self._recipe.weights is None:
            return _signed(self._survey.most_gained * self._integer)
        return self._survey.most_gained, self._survey.most_lost

    @cached_property
    def listed(self) -> ListedSynapses:
        listed = ListedSynapses(self.projection, self._context)
        is_declared = self._weight is self.projection.weight and self._since == START
        return listed if is_declared else listed.with_weights(self._weight, self._since)

    def counting(self) -> "DrawnSynapses":
        changed = copy(self.with_weights(np.ones(()), START) if self._recipe.weights else self)
        assert isinstance(changed, DrawnSynapses)
        changed._integer, changed.exponent = 1, 0
        return changed

    def with_weights(self, weight: SynapseValue, now: Occasion) -> SharedSynapses:
        if isinstance(weight, Distribution) or (isinstance(weight, np.ndarray) and not weight.ndim):
            return DrawnSynapses(self.projection, self._context, self._drawer, self._recipe, weight, now)
        return self.listed.with_weights(weight, now)

    def fanouts(self, source: int, receivers: Receivers) -> Iterator[plan.DrawnFanout]:
        (inlet,), survey = self.inlets, self._survey
        receiver, exponent = receivers[inlet]
        extra, shortest = int(not inlet.jumps), self.projection.shortest_delay
        factor = self._integer << max(self.exponent - exponent, 0)
        if survey.count:
            lags = range(shortest + extra, max(survey.longest_delay, shortest) + extra + 1)
            yield plan.DrawnFanout(
                source, receiver, self._recipe, survey.count, lags, extra, factor, survey.heaviest * abs(factor)
            )


def shared_synapses(projection: Projection, context: BuildContext) -> SharedSynapses:
    weight, delay = projection.weight, projection.delay
    is_drawable = all(
        isinstance(each, Distribution) or (isinstance(each, np.ndarray) and not each.ndim) for each in (weight, delay)
    )
    drawer = context.drawer_for(expected_count(projection)) if is_drawable and len(_inlets(projection)) == 1 else None
    if drawer and isinstance(weight, Distribution | np.ndarray) and (recipe := recipe_for(projection, context)):
        return DrawnSynapses(projection, context, drawer, recipe, weight, START)
    return ListedSynapses(projection, context)
