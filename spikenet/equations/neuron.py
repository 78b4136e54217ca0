"""A cell model."""

from collections.abc import Collection, Mapping
from typing import Any

from ..algebra.expr import symbols
from ..errors import EquationError, UnitError, UnknownNameError, suggestion
from ..frozen import detached
from ..quantities import MILLISECOND, magnitude, require_not_negative
from ..values import Varying
from . import text
from .methods import Method
from .model import AUTO, Model
from .symbols import Draw, Supplied
from .system import defined_name
from .tolerance import TOLERANCE

WHILE_TRUE, ON_CROSSING = SPIKE_RULES = ("while_true", "on_crossing")


class Neuron(Model):
    """A cell model, in the equation language of docs/equations.md. It only describes; a population gives it cells.

    `threshold` is the condition for a spike, and `reset` the statements that follow one. `refractory` is a time, or an
    expression in the parameters. `spikes` is "while_true" or "on_crossing"; by default a cell spikes on crossing only
    if nothing else keeps it from spiking on every step.

    `method` is an integrator's name, or a dict of them by variable; by default each variable takes the best that
    applies. `max_step` is the longest sub-step: a time, None for none, or "auto" for what a gated cell needs.
    `update` are statements that run in order on every step, after the differential equations if there are any. `start`
    gives variables other start values than 0. `ranges` gives parameters a lowest and a highest value, or None.
    Times and lengths within `tolerance`, in ms or µm, count as equal.
    """

    def __init__(
        self,
        equations: str,
        parameters: Mapping[str, Any] | None = None,
        *,
        threshold: str | None = None,
        reset: str | None = None,
        refractory: Any = None,
        spikes: str | None = None,
        method: Method = None,
        max_step: Any = AUTO,
        update: str | None = None,
        start: Mapping[str, Any] | None = None,
        ranges: Mapping[str, tuple[Any, Any]] | None = None,
        tolerance: float = TOLERANCE,
    ) -> None:
        spiking = {"threshold": threshold, "reset": reset, "refractory": refractory, "spikes": spikes}
        options = detached(
            {
                "method": method,
                "max_step": max_step,
                "update": update,
                "start": start,
                "ranges": ranges,
                "tolerance": tolerance,
            }
        )
        self.definition = detached({"equations": equations, "parameters": parameters, **spiking}) | options
        parameters, refractory = self.definition["parameters"], self.definition["refractory"]
        if spikes not in (None, *SPIKE_RULES):
            raise UnknownNameError(f"spikes cannot be {spikes!r}. {suggestion(spikes, SPIKE_RULES)}")
        if threshold is None and (reset is not None or refractory is not None or spikes is not None):
            raise EquationError("a reset or a refractory period needs a threshold, and so does spikes=")
        parameters = {} if parameters is None else parameters
        if refractory is not None and not isinstance(refractory, str) and isinstance(parameters, Mapping):
            # As a parameter, it can differ between neurons and be set between runs.
            if not isinstance(refractory, Varying):
                require_not_negative(magnitude(refractory, MILLISECOND, "refractory"), MILLISECOND, "refractory")
            parameters, refractory = {**parameters, "refractory": refractory}, "refractory"
        super().__init__(equations, parameters, {}, **options)
        self.threshold = None if threshold is None else self.equations.condition(threshold, "threshold")
        self.reset = [] if reset is None else self.equations.statements(reset, "reset")
        if refractory is not None:
            term = self.equations.term(refractory, "refractory", "refractory")
            if not term.fits(MILLISECOND.dimension):
                raise UnitError(f"refractory must be a time, but {self.definition['refractory']!r} is not")
            self.refractory = term.expr
        self.method()

    def spike_rule(self, varying: Collection[str] = ()) -> str | None:
        if self.threshold is None or self.definition["spikes"]:
            return self.definition["spikes"]
        read = symbols(self.threshold)
        is_constant = {Supplied.TIME, *self.changing, *varying}.isdisjoint(read)
        is_random = any(isinstance(name, Draw) for name in read)
        return WHILE_TRUE if self.reset or self.refractory is not None or is_constant or is_random else ON_CROSSING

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
            "ranges": {name: ends for name, ends in (old["ranges"] or {}).items() if name not in defined},
        }
        return Neuron(**old | new)
