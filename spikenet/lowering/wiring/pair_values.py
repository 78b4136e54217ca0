"""What expressions read of pairs of neurons, as numbers."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Self

import numpy as np

from ...algebra.expr import Expr, literal, symbol, symbols
from ...algebra.floats import at_most
from ...algebra.functions import compute
from ...base.arrays import Array
from ...base.errors import InputError
from ...equations.system import LINKED, SHARED
from ...network.declared import Declared
from ...network.pair_expression import OfPair, formula_of
from ...network.population import Cells, Population
from ...network.projection import Projection
from ...network.wiring import ByDistance
from ...values.distributions import Number
from ..context import BuildContext
from ..values.declared import field_of
from ..values.fields import Field
from .space import distance, positions_of, takes_laps, wrapped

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

    @cached_property
    def _has_laps(self) -> bool:
        return takes_laps(self._places(True), self._places(False), self._projection.space())

    def expression(self, read: OfPair, of_end: Callable[[OfPair], Expr], number: Number) -> Expr:
        """Writes it in terms of what only one of the two neurons has."""
        if read.kind not in ("offset", "distance"):
            return of_end(read)
        periods, rule = self._projection.space(), self._projection.wiring
        axes = [read.axis] if read.kind == "offset" else range(len(periods))
        source, target = ([of_end(OfPair("position", side, axis=k)) for k in axes] for side in (True, False))
        if read.kind == "offset":
            return wrapped(target[0] - source[0], periods[read.axis], number)
        length = distance(source, target, periods, self._has_laps, number)
        # Rounding can put a pair just past the cut-off.
        return at_most(length, number(rule.within)) if isinstance(rule, ByDistance) else length

    def __call__(self, read: OfPair, pre: Array, post: Array) -> Array:
        expr = self.expression(read, symbol, literal)
        return compute(expr, {name: self.of_end(name, pre if name.is_source else post) for name in symbols(expr)})
