"""A cell model."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from ..algebra.expr import symbols
from ..base.arrays import BOOL
from ..base.errors import EquationError, UnitError, UnknownNameError, suggestion
from ..base.frozen import detached
from ..base.quantities import MILLISECOND, magnitude, require_not_negative
from ..values import Varying
from ..values.aliases import Bounds, Parameter, Parameters, StartValues, Time
from . import text
from .events import custom_events
from .methods import Method
from .model import AUTO, Model
from .sharing import require_own_targets
from .spike_memory import kept_for, with_kept
from .symbols import Draw, Supplied
from .system import CELL_FLAGS, FLAGS, defined_name
from .tolerance import TOLERANCE

WHILE_TRUE, ON_CROSSING = SPIKE_RULES = ("while_true", "on_crossing")


class Neuron(Model):
    """A cell model, written as equations in Brian's notation. `Network.population` makes cells of it.

    Parameters
    ----------
    equations : str
        Differential equations (`dv/dt = ... : mV`), formulas (`leak = ... : pA`) and plain variables (`i_ext : pA`),
        one to a line, each ending in its unit. The manual's page "Equations" gives the language.
    parameters : Parameters, optional
        Default values, which also fix each parameter's unit.
    threshold : str, optional
        The condition for a spike. Without one, the cell never spikes.
    reset : str, optional
        Statements that run after a spike.
    refractory : Parameter or str, optional
        For how long after a spike there can be no other: a time, an expression for one, or a condition that
        must first stop holding, such as "v > -40*mV". Variables flagged `(unless refractory)` are held meanwhile.
    spikes : str, optional
        "while_true" for a spike on every step on which the threshold holds, or "on_crossing" for one each time that it
        comes to hold. The default is the first with a reset, a refractory period, or a threshold that is random or
        constant.
    method : str or dict, optional
        "exact", "exponential_midpoint", "rush_larsen", "generalized_rush_larsen", "euler", "exponential_euler",
        "euler_gates_first", "rk2", "rk4", "heun" or "milstein", or a dict of them by variable. By default each variable
        takes the best that applies.
    max_step : Time or str, optional
        The longest sub-step: a time, None for no sub-steps, or "auto" for what the cell needs.
    update : str, optional
        Statements that run in order on every step, after the differential equations.
    events : dict, optional
        The conditions of custom events, by their names. They are tested on every step along with the threshold.
        `Network.event_source` lets them be recorded and connected.
    on_event : dict, optional
        For some of the `events`, the statements that run after any reset, in the order of the events' names.
    start : StartValues, optional
        Start values of variables, other than 0.
    ranges : Bounds, optional
        The lowest and highest values of some parameters. They hold however a parameter is given, drawn or set.
    tolerance : float, optional
        Times and lengths that differ by less than this many ms or µm count as equal.
    checked : bool, default True
        With False, variables and parameters may be infinite or NaN, as given and during a run, and nothing tests them.
    rearrange : bool, default False
        Whether statements are rearranged for speed, as differential equations are. That changes them by rounding alone.

    Attributes
    ----------
    definition : dict
        All that was given, by the names of these parameters.

    Examples
    --------
    >>> sn.Neuron(
    ...     "dv/dt = (v_in - v) / tau : mV (unless refractory)",
    ...     {"v_in": 20 * mV, "tau": 10 * ms},
    ...     threshold="v >= 15*mV",
    ...     reset="v = 0*mV",
    ...     refractory=2 * ms,
    ... )
    Neuron(v: exact)
    """

    def __init__(
        self,
        equations: str,
        parameters: Parameters | None = None,
        *,
        threshold: str | None = None,
        reset: str | None = None,
        refractory: Parameter | str | None = None,
        spikes: str | None = None,
        method: Method = None,
        max_step: Time | str | None = AUTO,
        update: str | None = None,
        events: Mapping[str, str] | None = None,
        on_event: Mapping[str, str] | None = None,
        start: StartValues | None = None,
        ranges: Bounds | None = None,
        tolerance: float = TOLERANCE,
        checked: bool = True,
        rearrange: bool = False,
    ) -> None:
        refractory = None if refractory is False else refractory  # Brian's default
        spiking: dict[str, Any] = {"threshold": threshold, "reset": reset, "refractory": refractory, "spikes": spikes}
        spiking |= {"events": events, "on_event": on_event}
        options = detached(
            {
                "method": method,
                "max_step": max_step,
                "update": update,
                "start": start,
                "ranges": ranges,
                "tolerance": tolerance,
                "checked": bool(checked),
                "rearrange": bool(rearrange),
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
        self.kept = kept_for(self.definition)
        equations, start = with_kept(equations, options["start"], self.kept)
        super().__init__(equations, parameters, {}, flags=(*FLAGS, *CELL_FLAGS), **options | {"start": start})
        self.threshold = None if threshold is None else self.equations.condition(threshold, "threshold")
        self.reset = [] if reset is None else self.equations.statements(reset, "reset")
        require_own_targets(self.reset, self.equations, "reset")
        self.custom_events = custom_events(events, on_event, self.equations)
        if refractory is not None:
            term = self.equations.term(refractory, "refractory", "refractory")
            if term.expr.type != BOOL and not term.fits(MILLISECOND.dimension):
                problem = f"but {self.definition['refractory']!r} is neither"
                raise UnitError(f"refractory must be a time, or a condition such as 'v > -40*mV', {problem}")
            self.refractory = term.expr
        on_events = (each for event in self.custom_events.values() for each in event.statements)
        for name in {each.target for each in (*self.reset, *self.update, *on_events)}.intersection(self.kept):
            raise EquationError(f"{name!r} follows from the spikes; to end a refractory period, make it a condition")
        self.method()

    def spike_rule(self, varying: Collection[str] = ()) -> str | None:
        if self.threshold is None or self.definition["spikes"]:
            return self.definition["spikes"]
        read = symbols(self.threshold)
        is_constant = {Supplied.TIME, *self.changing, *varying}.isdisjoint(read)
        is_random = any(isinstance(name, Draw) for name in read)
        return WHILE_TRUE if self.reset or self.refractory is not None or is_constant or is_random else ON_CROSSING

    def extended(self, equations: str, parameters: Parameters | None = None) -> Neuron:
        """Make a model that has further equations.

        Parameters
        ----------
        equations : str
            The new equations. One that defines a parameter or a plain variable of this model takes its place.
        parameters : Parameters, optional
            Default values of new parameters, or new defaults of old ones.

        Returns
        -------
        Neuron
            The new model. This one stays as it is.

        Examples
        --------
        >>> driven = sn.models.LIFExp().extended("i_ext = peak * sin(t/(5*ms)) : pA", {"peak": 600 * pA})
        """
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
