"""A gap junction model."""

from collections.abc import Mapping
from typing import Any

from ..algebra.expr import symbol, symbols
from ..algebra.linear import linear_terms
from ..errors import EquationError, InputError, UnitError
from ..frozen import detached
from ..quantities import MILLISECOND, scalar, shown, unit_named
from .methods import Method
from .model import Model
from .system import noise_in
from .tolerance import TOLERANCE

VOLTAGES = ("v1", "v2", "vj")
_CONDUCTANCE = unit_named("nS")


class Junction(Model):
    """A gap junction, in the language of `Neuron`. It must define its conductance `g`.

    It sees the voltages `v1` and `v2` of its two sides, and `vj = v1 - v2`; `g * vj` flows from side 1 to side 2.
    Variables that `start` leaves out start stationary, at `vj = resting_vj`. Slow gating can be advanced only `every`
    so often, and `dt` then stands for that interval. For the check that dt is small enough, `largest` bounds `g`, at
    voltages up to the parameter `largest_vj`; by default it is `g` with its variables as they start.
    """

    def __init__(
        self,
        equations: str,
        parameters: Mapping[str, Any] | None = None,
        *,
        method: Method = None,
        update: str | None = None,
        start: Mapping[str, Any] | None = None,
        ranges: Mapping[str, tuple[Any, Any]] | None = None,
        every: Any = None,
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
        self.current = self.conductance * symbol("vj")
        #: In ms.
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
        for name in unknown:
            rate = self.equations.derivatives[name]
            if linear_terms(rate, [*unknown, *noise_in(rate)]) is None or name not in symbols(rate):
                raise EquationError(f"the stationary value of {name!r} cannot be solved for; give it a start value")

    def steps_between_updates(self, dt: float) -> int:
        return 1 if self.every is None or not self.changing else max(int(self.every / dt + 1e-6), 1)
