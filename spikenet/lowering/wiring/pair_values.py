"""What expressions read of pairs of neurons, as numbers."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Self

import numpy as np

from ...algebra.expr import Expr, symbols
from ...base.arrays import Array
from ...base.errors import InputError
from ...equations.system import LINKED, SHARED
from ...network.declared import Declared
from ...network.pair_expression import OfPair, formula_of
from ...network.population import Cells, Population
from ...network.projection import Projection
from ...network.wiring import ByDistance
from ..context import BuildContext
from ..values.declared import field_of
from ..values.fields import Field
from .nearby import distances, positions_of

#: Gives one of a population's values by its name, with the neurons as its last axis, which may have length 1.
NeuronValues = Callable[[Population, str], Array]


def start_values(context: BuildContext, population: Population, name: str) -> Array:
    """As they were declared, indexed [realization, neuron]."""
    known, formula = dict[str, Field](), formula_of(population, name)

    flagged = population.model.equations.flagged if isinstance(population, Cells) else {}

    def field(each: str, value: Declared) -> Field:
        size, what = population.size, population.describe(each)
        if each in flagged.get(LINKED, ()):
            raise InputError(f"{what} is linked, so it has no start value for edges to read; use set for their values")
        members = range(1 if each in flagged.get(SHARED, ()) else size)  # A shared one is drawn for the first neuron.
        return field_of(value, members, size, (population.name, each), what, known, context)

    needed = [x for x in symbols(formula) if isinstance(x, str)] if isinstance(formula, Expr) else [name]
    for each in population.evaluation_order(needed):
        known[each] = field(each, population.values[each])
    return (known[name] if formula is None else field(name, formula)).at(0)


def wrapped(offsets: Array, period: float) -> Array:
    """The shorter way round, from minus half the period up to half."""
    return offsets - period * np.floor(offsets / period + 0.5) if np.isfinite(period) else offsets


class PairValues:
    """Pairs are given by their indices within the two selections of a projection."""

    def __init__(self, projection: Projection, context: BuildContext, neurons: NeuronValues) -> None:
        self._projection, self._neurons = projection, cache(neurons)
        self._places = cache(lambda is_source: positions_of(projection.pre if is_source else projection.post, context))

    @classmethod
    def at_start(cls, projection: Projection, context: BuildContext) -> Self:
        """For the realization of a variant. What other projections read is the same in all."""
        own = replace(context, realizations=np.array([projection.realization or 0]))
        values = partial(start_values, own)
        return cls(projection, context, lambda population, name: values(population, name)[0])

    def of_end(self, read: OfPair, members: Array) -> Array:
        """For what only one of the two neurons has."""
        end = self._projection.pre if read.is_source else self._projection.post
        match read.kind:
            case "index":
                return members.astype(float)
            case "size":
                return np.full(len(members), float(len(end)))
            case "position":
                return self._places(read.is_source)[members, read.axis]
        values = np.asarray(self._neurons(end.population, read.name), float)
        return np.broadcast_to(values, (*values.shape[:-1], end.population.size))[..., end.ids[members]]

    def __call__(self, read: OfPair, pre: Array, post: Array) -> Array:
        if read.kind not in ("offset", "distance"):
            return self.of_end(read, pre if read.is_source else post)
        sources, targets, periods = self._places(True), self._places(False), self._projection.space()
        if read.kind == "offset":
            return wrapped(targets[post, read.axis] - sources[pre, read.axis], periods[read.axis])
        lengths, rule = distances(sources[pre], targets[post], periods), self._projection.wiring
        # Rounding can put a pair just past the cut-off.
        return np.minimum(lengths, rule.within) if isinstance(rule, ByDistance) else lengths
