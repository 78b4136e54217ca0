"""The variables and parameters of edges that have a model, whose expressions can also read the two neurons."""

from typing import Any

from ..algebra.expr import Expr, substitute
from ..base.errors import EquationError
from ..equations.system import Equations
from .declared import Declared
from .pair_expression import pair_names, units_of_neurons, words_in
from .projection import Projection
from .value_set import ModelValues


class EdgeValues(ModelValues):
    """The values of plastic synapses or junctions. The model's own names hide those of a pair."""

    #: Whether the edges have a number `i` of their own, so that their source's index can only be called `i_pre`.
    _is_numbered = False

    def __init__(self, projection: Projection, size: int) -> None:
        super().__init__(projection.name, size, projection.post.population.clock)
        self._projection = projection

    def _expression(self, text: str, name: str) -> Expr | None:
        """None if it names nothing of the pair."""
        projection, equations, what = self._projection, self.model.equations, self.describe(name)
        own = {each: equations.units[each] for each in (*self.units, *equations.formulas)}
        of_neurons = units_of_neurons(projection.pre.population, projection.post.population)
        names, words = pair_names(of_neurons, {*own, *["i"] * self._is_numbered}), set(words_in(text))
        if words.isdisjoint(names):
            return None
        if self._is_numbered and "i" in words - own.keys():
            raise EquationError(f"in {what}, i is the junction's own number; write i_pre for the cell on side 1")
        supplied = own | {each: unit for each, (_, unit) in names.items()}
        definition = ""
        if name in equations.value_types:  # Only so is the value made whole, or true or false.
            definition = f"{name} : {equations.value_types[name]}"
            del supplied[name]
        expr = Equations(definition, {}, supplied).value(text, name, what)
        expr = substitute(substitute(expr, equations.formulas), {each: read for each, (read, _) in names.items()})
        projection.require_readable([expr])
        return expr

    def declare(self, name: str, value: Any, size: int) -> Declared:
        expr = self._expression(value, name) if isinstance(value, str) else None
        return super().declare(name, value, size) if expr is None else expr
