"""A cell model."""

from collections.abc import Mapping
from typing import Any

from ..errors import EquationError, UnitError
from ..quantities import MILLISECOND, magnitude, require_not_negative
from ..values import Varying
from . import text
from .model import Model
from .system import defined_name


class Neuron(Model):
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
        if refractory is not None and not isinstance(refractory, str) and isinstance(parameters, Mapping):
            # As a parameter, it can differ between neurons and be set between runs.
            if not isinstance(refractory, Varying):
                require_not_negative(magnitude(refractory, MILLISECOND, "refractory"), MILLISECOND, "refractory")
            parameters, refractory = {**parameters, "refractory": refractory}, "refractory"
        super().__init__(equations, parameters, {}, method, update, start)
        self.threshold = None if threshold is None else self.equations.condition(threshold, "threshold")
        self.reset = [] if reset is None else self.equations.statements(reset, "reset")
        if refractory is not None:
            term = self.equations.term(refractory, "refractory", "refractory")
            if not term.fits(MILLISECOND.dimension):
                raise UnitError(f"refractory must be a time, but {self.definition['refractory']!r} is not")
            self.refractory = term.expr
        self.method()

    def extended(self, equations: str, parameters: Mapping[str, Any] | None = None) -> "Neuron":
        """This model with more equations. One that defines a parameter or a plain variable takes its place."""
        defined = {defined_name(each) for each in text.definitions(equations)}
        old: dict[str, Any] = self.definition
        kept = [
            each.text
            for each in text.definitions(old["equations"])
            if "=" in each.text or defined_name(each) not in defined
        ]
        inherited = {name: value for name, value in (old["parameters"] or {}).items() if name not in defined}
        new: dict[str, Any] = {
            "equations": "\n".join([*kept, equations]),
            "parameters": inherited | dict(parameters or {}),
        }
        return Neuron(**old | new)
