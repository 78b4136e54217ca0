"""A gap junction model."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..algebra.expr import symbol, symbols, walk
from ..algebra.functions import is_series
from ..algebra.linear import linear_terms
from ..base.errors import EquationError, InputError, UnitError
from ..base.frozen import detached
from ..base.quantities import MILLISECOND, scalar, shown, unit_named
from ..values.aliases import Bounds, Parameters, StartValues, Time
from .methods import Method
from .model import Model
from .system import noise_in
from .tolerance import TOLERANCE

SIDE_VOLTAGES = ("v1", "v2")
VOLTAGES = (*SIDE_VOLTAGES, "vj")
_CONDUCTANCE = unit_named("nS")


class Junction(Model):
    """A gap junction model, written in the language of `Neuron`. `Network.couple` joins cells by it.

    It sees the voltages `v1` and `v2` of its two sides, and `vj = v1 - v2`. The current `g * vj` flows from side 1 to
    side 2.

    Parameters
    ----------
    equations : str
        As for `Neuron`. They, or the parameters, must define the conductance `g`.
    parameters : Parameters, optional
        Default values, which also fix each parameter's unit. `resting_vj` (0 mV) and `largest_vj` (130 mV) are always
        there.
    method : str or dict, optional
        An integrator's name, or a dict of them by variable. By default each variable takes the best that applies.
    update : str, optional
        Statements that run in order on every step, after the differential equations.
    start : StartValues, optional
        Start values. A variable with a differential equation and no start value starts stationary at `vj = resting_vj`.
    ranges : Bounds, optional
        The lowest and highest values of some parameters. They hold however a parameter is given, drawn or set.
    every : Time, optional
        The time between updates of its variables, for slow gating; `dt` then stands for that interval. By default they
        advance on every step.
    largest : str, default "g"
        An expression that bounds `g` at voltages up to `largest_vj`, for the check that dt is short enough. By default
        it is `g` with its variables as they start.
    tolerance : float, optional
        Times and lengths that differ by less than this many ms or µm count as equal.

    Attributes
    ----------
    definition : dict
        All that was given, by the names of these parameters.

    Examples
    --------
    >>> equations = '''
    ... dx/dt = (1/(1 + exp((abs(vj) - 40*mV)/(8*mV))) - x) / (200*ms) : 1
    ... g = g_max * x : nS
    ... '''
    >>> slow = sn.Junction(equations, {"g_max": 50 * nS})
    """

    _internal = "require_solvable steps_between_updates"

    def __init__(
        self,
        equations: str,
        parameters: Parameters | None = None,
        *,
        method: Method = None,
        update: str | None = None,
        start: StartValues | None = None,
        ranges: Bounds | None = None,
        every: Time | None = None,
        largest: str = "g",
        tolerance: float = TOLERANCE,
    ) -> None:
        options = detached(
            {"method": method, "update": update, "start": start, "ranges": ranges, "tolerance": tolerance}
        )
        parameters, millivolt = detached(parameters), unit_named("mV")
        if isinstance(parameters, Mapping | None):
            parameters = {"resting_vj": millivolt.attach(0), "largest_vj": millivolt.attach(130), **(parameters or {})}
        self.definition = {"equations": equations, "parameters": parameters, **options}
        self.definition |= {"every": detached(every), "largest": largest}
        super().__init__(equations, parameters, dict.fromkeys(VOLTAGES, millivolt), **options)
        if "g" not in self.equations.units:
            raise EquationError("a junction must define its conductance, as in 'g = g_open * p : nS'")
        self.conductance, self.largest = (self._conductance(text) for text in ("g", largest))
        if any(is_series(each) for each in walk([self.conductance, self.largest])):
            raise EquationError(
                "a junction's conductance cannot call a time series; assign it to a variable in update="
            )
        self.current = self.conductance * symbol("vj")
        # In ms.
        self.every = None if every is None else scalar(every, MILLISECOND, "every of Junction")
        if self.every is not None and self.every <= 0:
            raise InputError(f"every of Junction must be positive, not {shown(every)}")
        self.method()

    def _conductance(self, text: str) -> Any:
        term = self.equations.term(text, "a junction's conductance", "g")
        if not term.fits(_CONDUCTANCE.dimension):
            raise UnitError(f"a junction's conductance needs a unit like nS, but {text!r} is in {term.dimension}")
        return term.expr

    def require_solvable(self, unknown: list[str]) -> None:
        """Refuses variables without a start value whose stationary values cannot be found."""
        for name in unknown:
            rate = self.equations.derivatives[name]
            if linear_terms(rate, [*unknown, *noise_in(rate)]) is None or name not in symbols(rate):
                raise EquationError(f"the stationary value of {name!r} cannot be solved for; give it a start value")

    def steps_between_updates(self, dt: float) -> int:
        """The whole steps that fit in `every`, and at least 1."""
        return 1 if self.every is None or not self.changing else max(int(self.every / dt + 1e-6), 1)
