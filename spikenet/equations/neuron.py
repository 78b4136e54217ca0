"""A cell model."""

from collections.abc import Collection, Mapping
from typing import Any

from ..algebra.expr import symbols
from ..errors import EquationError, UnitError, UnknownNameError, suggestion
from ..quantities import MILLISECOND, magnitude, require_not_negative
from ..values.distributions import Distribution
from ..values.sampled import Sampled
from .methods import METHODS, best_method
from .system import Equations
from .text import normal_name


class Neuron:
    """A cell model, in the equation language of docs/equations.md. It only describes; a population gives it cells.

    `threshold` is the condition for a spike, and `reset` the statements that follow one; without a reset, a cell
    spikes once for each upward crossing. `refractory` is a time, or an expression in the parameters. `method` is the
    integrator, by default the best that applies. `update` are statements that run in order on every step, after the
    differential equations if there are any. `start` gives variables other start values than 0.
    """

    def __init__(
        self,
        equations: str,
        parameters: Mapping[str, Any] | None = None,
        *,
        threshold: str | None = None,
        reset: str | None = None,
        refractory: Any = None,
        method: str | None = None,
        update: str | None = None,
        start: Mapping[str, Any] | None = None,
    ) -> None:
        #: All that was given, from which the model can be made again.
        self.definition = {
            "equations": equations,
            "parameters": dict(parameters) if isinstance(parameters, Mapping) else parameters,
            "threshold": threshold,
            "reset": reset,
            "refractory": refractory,
            "method": method,
            "update": update,
            "start": start,
        }
        if threshold is None and (reset is not None or refractory is not None):
            raise EquationError("a reset or a refractory period needs a threshold")
        parameters = {} if parameters is None else parameters
        if refractory is not None and not isinstance(refractory, str):
            # As a parameter, it can differ between neurons and be set between runs.
            if not isinstance(refractory, Distribution | Sampled):
                require_not_negative(magnitude(refractory, MILLISECOND, "refractory"), MILLISECOND, "refractory")
            parameters, refractory = {**parameters, "refractory": refractory}, "refractory"
        self.equations = Equations(equations, parameters)
        self.threshold = None if threshold is None else self.equations.condition(threshold, "threshold")
        self.reset = [] if reset is None else self.equations.statements(reset, "reset")
        self.update = [] if update is None else self.equations.statements(update, "update")
        #: The variables that the model itself changes.
        self.changing = {*self.equations.derivatives, *(each.target for each in self.reset + self.update)}
        self.refractory = None
        if refractory is not None:
            term = self.equations.term(refractory, "refractory", "refractory")
            if not term.fits(MILLISECOND.dimension):
                raise UnitError(f"refractory must be a time, but {self.definition['refractory']!r} is not")
            self.refractory = term.expr
        if method is not None and method not in METHODS:
            raise UnknownNameError(f"{method!r} is not an integration method. {suggestion(method, METHODS)}")
        self.start = {normal_name(name): value for name, value in (start or {}).items()}
        for name in self.start.keys() - self.equations.variables:
            raise UnknownNameError(f"start: {name!r} is not a variable. {suggestion(name, self.equations.variables)}")
        self._method = method
        self.method(())

    def method(self, driven: Collection[str]) -> str:
        """The integrator, when the network changes the names `driven` from step to step."""
        return best_method(self.equations.derivatives, {*self.changing, *driven}, self._method)

    def tests(self, variable: str) -> bool:
        return self.threshold is not None and variable in symbols(self.threshold)

    def __repr__(self) -> str:
        return f"Neuron({', '.join(self.equations.variables)}; {self.method(())})"
