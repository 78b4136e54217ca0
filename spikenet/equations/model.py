"""What cells, junctions and synapses have in common."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from ..algebra.expr import Expr, symbols
from ..base.arrays import Array
from ..base.errors import InputError, UnknownNameError, suggestion
from ..base.frozen import Frozen
from ..base.quantities import MILLISECOND, NUMBER, Unit, scalar, shown
from .display import model_html
from .events import CustomEvent
from .methods import Method, checked_choice, chosen_methods
from .ranges import Ranges
from .sharing import require_valid_flags, with_shared_draws
from .system import FLAGS, INPUT, IS_AN_INPUT, Assignment, Equations
from .text import normal_name
from .tolerance import TOLERANCE
from .value_types import require_type

AUTO = "auto"


def _checked_max_step(given: Any) -> float | str | None:
    if given is None or (isinstance(given, str) and given == AUTO):
        return given
    if isinstance(given, str) or (length := scalar(given, MILLISECOND, "max_step")) <= 0:
        raise InputError(f"max_step must be a positive time, {AUTO!r} or None, not {shown(given)}")
    return length


class Model(Frozen):
    """Parsed equations with their parameters, statements and integration methods."""

    _internal = "checked rearranges changing require kept spike_rule resolved tests threshold refractory"
    _caches = ("_methods",)
    # All that was given, from which the model can be made again.
    definition: dict[str, Any]
    threshold: Expr | None = None
    #: A time, or a condition.
    refractory: Expr | None = None
    #: The variables that record its spikes: `lastspike`, `not_refractory`.
    kept: Sequence[str] = ()

    def __init__(
        self,
        equations: str,
        parameters: Mapping[str, Any],
        supplied: Mapping[str, Unit],
        *,
        aliases: Mapping[str, Expr] | None = None,
        method: Method = None,
        max_step: Any = None,
        update: str | None = None,
        start: Mapping[str, Any] | None = None,
        ranges: Mapping[str, tuple[Any, Any]] | None = None,
        tolerance: float = TOLERANCE,
        flags: Collection[str] = FLAGS,
        checked: bool = True,
        rearrange: bool = False,
    ) -> None:
        if not 0 <= (tolerance := scalar(tolerance, NUMBER, "tolerance")) < 1:
            raise InputError(f"tolerance must be from 0 to 1, in ms or µm, not {tolerance:g}")
        # Whether its values must be finite.
        self.checked = bool(checked)
        # Whether its statements may be rearranged as its rates are.
        self.rearranges = bool(rearrange)
        self.equations = Equations(equations, parameters, supplied, flags, tolerance, aliases, self.checked)
        self._supplied = set(supplied)
        require_valid_flags(self.equations)
        self.update = [] if update is None else self.equations.statements(update, "update", assigns_inputs=True)
        self.update = with_shared_draws(self.update, self.equations, "update")
        self.custom_events: dict[str, CustomEvent] = {}
        self.reset: list[Assignment] = []
        self._choice = checked_choice(method, self.equations)
        # In ms, or AUTO, or None for no sub-steps.
        self.max_step = _checked_max_step(max_step)
        self.ranges = Ranges(ranges, parameters)
        if not isinstance(start, Mapping | None):
            raise InputError(f"start must be a dict of variables and values, not {start!r}")
        self.start = {normal_name(name): value for name, value in (start or {}).items()}
        for name in self.start.keys() - self.equations.variables:
            raise UnknownNameError(f"start: {name!r} is not a variable. {suggestion(name, self.equations.variables)}")
        self._methods: dict[frozenset[str], dict[str, str]] = {}

    @property
    def changing(self) -> set[str]:
        """The variables that the model itself changes, which includes clearing its inputs."""
        on_events = (each for event in self.custom_events.values() for each in event.statements)
        assigned = (each.target for each in (*self.reset, *self.update, *on_events))
        return {*self.equations.derivatives, *self.kept, *assigned, *self.equations.flagged[INPUT]}

    def method(self, driven: Collection[str] = ()) -> dict[str, str]:
        """Tell which integration method each variable takes.

        Parameters
        ----------
        driven : Collection[str], default ()
            The names that a network changes from step to step, by pulses, synapses or junctions.

        Returns
        -------
        dict[str, str]
            The method's name for each variable that has a differential equation.
        """
        changing = frozenset({*self.changing, *self._supplied, *driven})
        if changing not in self._methods:
            self._methods[changing] = chosen_methods(self.equations, changing, self._choice)
        return dict(self._methods[changing])

    def require(self, name: str, numbers: Array, what: str, is_drawn: bool = False) -> None:
        """Refuses values, in inner units, that a variable or parameter cannot have."""
        if name in self.equations.flagged[INPUT] and numbers.any():
            raise InputError(f"{what} {IS_AN_INPUT}, so it cannot be given a value")
        self.ranges.require(name, numbers, what, is_drawn)
        self.equations.uses.require(name, numbers, what)
        require_type(numbers, self.equations.value_types.get(name), what)

    def spike_rule(self, varying: Collection[str] = ()) -> str | None:
        """Whether a spike needs the threshold to hold, or to be crossed, if the network lets `varying` change."""
        return None

    def resolved(self, driven: Collection[str] = (), sampled: Collection[str] = ()) -> dict[str, Any]:
        """The constructor's keywords with every default written out, in a network that changes these names."""
        rule = {"spikes": self.spike_rule({*driven, *sampled})} if "spikes" in self.definition else {}
        return self.definition | {"method": self.method(driven)} | rule

    def tests(self, variable: str) -> bool:
        """Whether the threshold reads a variable, so that input to it jumps. What is flagged (input) never does."""
        if variable in self.equations.flagged[INPUT]:
            return False
        return self.threshold is not None and variable in symbols(self.threshold)

    def _repr_html_(self) -> str:
        return model_html(repr(self), self.resolved())

    def __repr__(self) -> str:
        by_method: dict[str | None, list[str]] = {}
        for name in self.equations.variables:
            by_method.setdefault(self.method().get(name), []).append(name)
        groups = (", ".join(names) + (f": {method}" if method else "") for method, names in by_method.items())
        return f"{type(self).__name__}({'; '.join(groups)})"
