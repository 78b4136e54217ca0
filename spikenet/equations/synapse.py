"""A model of plastic synapses, and what it becomes once its two populations are known."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from math import isinf
from typing import Any

import numpy as np

from ..algebra.expr import Expr, symbol, symbols, with_args
from ..algebra.linear import linear_terms
from ..base.errors import EquationError, InputError, UnitError, UnknownNameError, suggestion
from ..base.frozen import Frozen, detached
from ..base.quantities import Unit, require_unit, split
from ..values import unit_of
from ..values.aliases import Bounds, Parameter, Parameters, StartValues
from ..values.distributions import Distribution
from ..values.per_realization import PerRealization
from ..values.sampled import Sampled
from . import text
from .decays import decays
from .display import model_html
from .model import Model
from .ranges import Ranges
from .symbols import Supplied
from .system import STATEMENT, Assignment, StatementReader, added_to, defined_name
from .tolerance import TOLERANCE

EVENTS = ("on_pre", "on_post", "on_modulator")
WEIGHT, OUTPUT, LEARNING, LARGEST = "w", "output", "learning", "largest_output"
BOUNDS = ("w_min", "w_max")
#: In inner units. It stands for infinity, and leaves float32 room for arithmetic.
NO_BOUND = 1e30
BEFORE_RESET, AFTER_RESET = READS = ("before_reset", "after_reset")
_FLAGS = ("constant", "event-driven", "clock-driven")  # The last two are Brian's, and change nothing.


class Synapse(Frozen):
    """A model of plastic synapses, written in the language of `Neuron`, for the `synapse` of `Network.connect`.

    Each synapse has a weight `w`. Its statements can read the two neurons' variables, as `v_pre` and `v_post`. The
    manual's page "Plasticity" gives the details.

    Parameters
    ----------
    equations : str, default ""
        As for `Neuron`. They are solved exactly between spikes, so a variable can only relax, or be driven by those
        that do.
    parameters : Parameters, optional
        Default values, which also fix each parameter's unit.
    on_pre : str, optional
        Statements that run when a spike arrives. It delivers `w` first, unless they say what and when with
        `output += ...`.
    on_post : str, optional
        Statements that run when the target spikes.
    on_modulator : str, optional
        Statements that run for each spike of the projection's modulator.
    w_min, w_max : Parameter, optional
        The bounds to which `w` is clipped. One that is left out keeps the weight's sign; with neither, it is free.
    largest_output : Parameter, optional
        The most that one spike can deliver, which sets the resolution of what it does. By default it follows from the
        bounds or the weights.
    start : StartValues, optional
        Start values of variables, other than 0.
    ranges : Bounds, optional
        The lowest and highest values of some parameters. They hold however a parameter is given, drawn or set.
    reads : str, optional
        Whether statements see a neuron that has just spiked "before_reset" or "after_reset". It must be given where the
        two differ.
    tolerance : float, optional
        Times and lengths that differ by less than this many ms or µm count as equal.

    Attributes
    ----------
    definition : dict
        All that was given. The bounds and `largest_output` are among its "parameters".

    Examples
    --------
    >>> sn.Synapse(
    ...     "dx/dt = -x / tau : 1",
    ...     {"tau": 15 * ms, "eta": 0.01 * nS},
    ...     on_pre="x += 1",
    ...     on_post="w += eta * x",
    ...     w_max=2 * nS,
    ... )
    Synapse(w, x; on_pre, on_post)
    """

    _internal = "bound resolved defined statements assigns_weight"
    _caches = ("_rules",)

    def __init__(
        self,
        equations: str = "",
        parameters: Parameters | None = None,
        *,
        on_pre: str | None = None,
        on_post: str | None = None,
        on_modulator: str | None = None,
        w_min: Parameter | None = None,
        w_max: Parameter | None = None,
        largest_output: Parameter | None = None,
        start: StartValues | None = None,
        ranges: Bounds | None = None,
        reads: str | None = None,
        tolerance: float = TOLERANCE,
    ) -> None:
        if not isinstance(parameters, Mapping | None):
            raise InputError(f"parameters must be a dict of names and values, not {parameters!r}")
        limits = {"w_min": finite_bound(w_min), "w_max": finite_bound(w_max), LARGEST: largest_output}
        given = detached({**(parameters or {}), **{name: x for name, x in limits.items() if x is not None}})
        events = dict(zip(EVENTS, (on_pre, on_post, on_modulator), strict=True))
        # All that was given.
        self.definition: dict[str, Any] = {"equations": equations, "parameters": given, **events}
        self.defined = [name for each in text.definitions(equations) if (name := defined_name(each))]
        self.statements = {name: list(text.statements(each or "", name)) for name, each in events.items()}
        targets = (STATEMENT.fullmatch(each.text) for block in self.statements.values() for each in block)
        self.assigns_weight = any(found and found["target"] == WEIGHT for found in targets)
        if "weight" in (*self.defined, *given):
            raise EquationError(f"a synapse's weight is declared as {WEIGHT!r}, and 'weight' is another name for that")
        if reads not in (None, *READS):
            raise UnknownNameError(f"reads cannot be {reads!r}. {suggestion(reads, READS)}")
        self.definition |= detached({"start": start, "ranges": ranges, "tolerance": tolerance, "reads": reads})
        self.reads = reads
        Ranges(ranges, given)
        self._rules: dict[Any, BoundSynapse] = {}

    def bound(
        self, variable: str, unit: Unit, of_neurons: Mapping[str, Unit], values: Mapping[str, Any]
    ) -> BoundSynapse:
        """The model as it delivers to `variable`, in `unit`. Projections that are alike share the outcome.

        `of_neurons` has the units of names such as `v_pre`, and `values` are the further keywords of `connect`.
        """
        limits = {name: each for name, each in values.items() if name in (*BOUNDS, LARGEST)}
        key = (variable, unit.name, *((name, each.name) for name, each in of_neurons.items()))
        if limits:
            return BoundSynapse(self, variable, unit, of_neurons, limits)
        if key not in self._rules:
            self._rules[key] = BoundSynapse(self, variable, unit, of_neurons, {})
        return self._rules[key]

    def resolved(self) -> dict[str, Any]:
        """The constructor's keywords with every default written out."""
        return self.definition | {"reads": self.reads or AFTER_RESET}

    def _repr_html_(self) -> str:
        return model_html(repr(self), self.definition)

    def __repr__(self) -> str:
        events = [name for name in EVENTS if self.statements[name]]
        return f"Synapse({', '.join(dict.fromkeys([WEIGHT, *self.defined]))}; {', '.join(events) or 'no statements'})"


def finite_bound(bound: Any) -> Any:
    """Infinity as the bound that stands for none."""
    size = getattr(bound, "magnitude", bound)
    if not isinstance(size, float) or not isinf(size):
        return bound
    unit = unit_of(getattr(bound, "units", 1), "a bound of a synapse")
    return unit.attach(unit.from_inner(np.copysign(NO_BOUND, size)))


def _with_both_bounds(parameters: Mapping[str, Any], learning_unit: Unit | None) -> Mapping[str, Any]:
    """One that is left out keeps the weight's sign. If both are, a weight that learns is free."""
    name = next((name for name in BOUNDS if name in parameters), None)
    if name is None and learning_unit is None:
        return parameters
    unit = learning_unit if name is None else unit_of(parameters[name], name)
    assert unit is not None
    ends = dict(zip(BOUNDS, unit.from_inner(np.array([-NO_BOUND, NO_BOUND])), strict=True))
    bounds = {each: unit.attach(end) for each, end in ends.items()}
    if name is not None and not isinstance(value := parameters[name], Distribution | Sampled):
        is_swept = isinstance(value, PerRealization)
        is_inner = (value.values if is_swept else split(value, name)[0]) * ends[name] <= 0
        bounds = {each: unit.attach(np.where(is_inner, end, 0.0)) for each, end in ends.items()}
        bounds = {each: PerRealization(end) for each, end in bounds.items()} if is_swept else bounds
    return detached(bounds) | dict(parameters)


class BoundSynapse(Model):
    """A `Synapse` between two populations, parsed with the units of their variables."""

    def __init__(
        self, synapse: Synapse, variable: str, unit: Unit, of_neurons: Mapping[str, Unit], limits: Mapping[str, Any]
    ) -> None:
        """It delivers to `variable`, in `unit`. `limits` are bounds that take the place of the synapse's own."""
        self.synapse = synapse
        self.definition = given = synapse.definition
        written = re.sub(r"(?<=:)\s*weight\b", f" {unit.name}", given["equations"])
        written += f"\n{WEIGHT} : {unit.name}" * (WEIGHT not in synapse.defined)
        parameters = {LEARNING: 1} | given["parameters"] | dict(limits)
        own = {WEIGHT, *synapse.defined, *parameters}
        supplied = {name: each for name, each in of_neurons.items() if name not in own}
        declared = Model(written, _with_both_bounds(parameters, None), supplied, flags=_FLAGS).equations
        weight_unit = declared.units[WEIGHT]
        written += f"\nweight = {WEIGHT} : {weight_unit.name}"
        learns = WEIGHT in declared.derivatives or synapse.assigns_weight
        parameters = _with_both_bounds(parameters, weight_unit if learns else None)
        self.is_bounded = BOUNDS[0] in parameters
        super().__init__(
            written,
            parameters,
            supplied,
            start=given["start"],
            ranges=given["ranges"],
            tolerance=given["tolerance"],
            flags=_FLAGS,
        )
        equations = self.equations
        if WEIGHT not in equations.variables or WEIGHT in self.start:
            raise EquationError(f"{WEIGHT!r} is the weight: a variable, whose start value is weight= of connect")
        for name, wanted in {**dict.fromkeys(BOUNDS, weight_unit), LARGEST: unit}.items():
            if name in parameters:
                require_unit(equations.units[name], wanted, f"{name} of this synapse", parameters[name])
        self._outputs = {OUTPUT, variable, f"{variable}_post"} - own
        self._unit = unit
        self.events = {name: list(self._block(name, each)) for name, each in synapse.statements.items()}
        if not self.outputs:
            if weight_unit.dimension != unit.dimension:
                raise UnitError(f"w is not in a unit like {unit}, so on_pre must say what to deliver: {OUTPUT} += ...")
            self.events["on_pre"].insert(0, Assignment(OUTPUT, symbol(WEIGHT), adds=True))
        self._check_equations()
        self.decays = decays(equations)
        #: If the output is the weight times constants, their product.
        self.gain = self._gain()
        if self.gain is None and LARGEST not in parameters and weight_unit.dimension != unit.dimension:
            raise InputError(f"this synapse needs {LARGEST}=, the most that one spike can deliver, in {unit}")

    def _block(self, event: str, sources: list[text.Excerpt]) -> Iterator[Assignment]:
        reader = StatementReader(self.equations, sources)
        for k, source in enumerate(sources):
            found, label = STATEMENT.fullmatch(source.text), f"{event} {k}"
            if found and found["target"] in self._outputs:
                if event != "on_pre" or found["operator"] not in ("+", "-"):
                    raise source.error("a synapse can only add to its target, with += or -=, and only in on_pre")
                right = source.part(found.span("right"))
                amount = reader.amount(right, label, self._unit.dimension, f"'{found['target']} +='")
                yield Assignment(OUTPUT, amount if found["operator"] == "+" else -amount, adds=True)
            elif found and found["target"] == "weight":
                raise source.error(f"the weight is changed under the name {WEIGHT!r}")
            elif found and found["target"] in self._supplied:
                raise source.error("a synapse changes a neuron only through the variable that connect names")
            else:
                for each in reader.read(source, label):
                    yield from _as_increment(each)

    def _check_equations(self) -> None:
        for name, rate in self.equations.derivatives.items():
            if any(x in self._supplied or not (isinstance(x, str) or x is Supplied.DT) for x in symbols(rate)):
                problem = "between spikes a synapse sees only its own names: no neuron's variable, t or random number"
                raise self.equations.rate_error(name, problem)
        if {Supplied.INDEX, Supplied.SIZE} & set(symbols(*(each.value for each in self.statements))):
            raise EquationError("a synapse has no i or N; give its neurons a variable, and read it with _pre or _post")

    def _gain(self) -> Expr | None:
        terms = linear_terms(self.outputs[0], [WEIGHT]) if len(self.outputs) == 1 else None
        if terms is None or terms.keys() != {WEIGHT}:
            return None
        constants = self.equations.units.keys() - self.changing - self._supplied
        return terms[WEIGHT] if constants.issuperset(symbols(terms[WEIGHT])) else None

    @property
    def statements(self) -> list[Assignment]:
        return [each for block in self.events.values() for each in block]

    @property
    def outputs(self) -> list[Expr]:
        return [each.value for each in self.statements if each.target == OUTPUT]

    @property
    def learns(self) -> bool:
        return WEIGHT in self.equations.derivatives or any(each.target == WEIGHT for each in self.statements)

    @property
    def changing(self) -> set[str]:
        """The weight is always stored, since it can be set."""
        return {WEIGHT, *self.equations.derivatives, *(each.target for each in self.statements)} - {OUTPUT}

    @property
    def between_spikes(self) -> set[str]:
        """The names that play a part there."""
        rates = self.equations.derivatives
        names = {*rates, *symbols(*rates.values())}
        return names | {LEARNING, *BOUNDS} if WEIGHT in rates else names

    def inputs_of(self, name: str) -> list[Any]:
        rates = [rate for each, rate in self.equations.derivatives.items() if each == name]
        return symbols(*rates, *(each.value for each in self.statements if each.target == name))

    @property
    def reads_of_neurons(self) -> list[str]:
        return [x for x in symbols(*(each.value for each in self.statements)) if x in self._supplied]

    def __repr__(self) -> str:
        return f"BoundSynapse({', '.join(self.equations.variables)})"


def _as_increment(statement: Assignment) -> Iterator[Assignment]:
    """`w = clip(w + x, a, b)` as an increment and a bound, so that rounding cannot swallow a small x."""
    value, own = statement.value, symbol(statement.target)
    if not statement.adds and value.op == "call" and value.value in ("clip", "min", "max"):
        increments = [added_to(own, each) for each in value.args[:2]]
        place = next((k for k, each in enumerate(increments) if each is not None), None)
        others = [each for k, each in enumerate(value.args) if k != place]
        if (
            place is not None
            and statement.target not in symbols(*others)
            and (increment := increments[place]) is not None
        ):
            yield replace(statement, value=increment, adds=True)
            bound = with_args(value, (own if k == place else x for k, x in enumerate(value.args)))
            yield Assignment(statement.target, bound, adds=False)
            return
    yield statement
