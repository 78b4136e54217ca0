"""A model of plastic synapses, and what it becomes once its two populations are known."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from math import isinf
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..algebra.expr import Expr, call, cast, symbol, symbols, with_args
from ..algebra.linear import linear_terms
from ..base.arrays import F64
from ..base.errors import EquationError, InputError, UnitError, UnknownNameError, suggestion
from ..base.frozen import Frozen, detached
from ..base.quantities import DIMENSIONLESS, MILLISECOND, Unit, require_unit, split
from ..values import unit_of
from ..values.aliases import Bounds, Parameter, Parameters, StartValues
from ..values.distributions import Distribution
from ..values.per_realization import PerRealization
from ..values.sampled import Sampled
from . import text
from .decays import Decay, decays
from .display import model_html
from .methods import Method
from .model import Model
from .pathway_delays import derived_delays
from .ranges import Ranges
from .symbols import Supplied
from .system import STATEMENT, Assignment, StatementReader, added_to, defined_name
from .tolerance import TOLERANCE

EVENTS = ("on_pre", "on_post", "on_modulator")
#: The label of statements that run at a period, and the parameter that holds that period.
REGULARLY, EVERY = "regularly", "every"
WEIGHT, OUTPUT, LEARNING, LARGEST = "w", "output", "learning", "largest_output"
LARGEST_GAIN = "largest_gain"
BOUNDS = ("w_min", "w_max")
#: In inner units. It stands for infinity, and leaves float32 room for arithmetic.
NO_BOUND = 1e30
BEFORE_RESET, AFTER_RESET = READS = ("before_reset", "after_reset")
#: Brian's last two change nothing: equations are solved between spikes wherever they can be.
_FLAGS = ("constant", "summed", "event-driven", "clock-driven")
#: Statements: some text, or that of several pathways by their names.
Statements: TypeAlias = str | Mapping[str, str] | None


def event_of(label: str) -> str:
    """A pathway's label is its event, followed by its name if the event has several."""
    return label.partition(" ")[0]


def pathway_name(label: str) -> str:
    return label.partition(" ")[2] or label.removeprefix("on_")


def _labelled(events: Mapping[str, Statements]) -> dict[str, str]:
    """In the order in which they run: event by event, and within one by name."""
    labelled: dict[str, str] = {}
    for event, given in events.items():
        if not isinstance(given, Mapping):
            labelled[event] = given or ""
            continue
        if event == "on_modulator" or not all(isinstance(name, str) and name.isidentifier() for name in given):
            raise InputError(
                f"{event} takes statements or, but for on_modulator, a dict of them by the pathways' names"
            )
        labelled |= {event: ""} | {f"{event} {name}": given[name] for name in sorted(given)}
    names = [pathway_name(label) for label, statements in labelled.items() if statements]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise InputError(f"two pathways are named {twice!r}")
    return labelled


class Ends(NamedTuple):
    """What a synapse can know of its two populations, by names such as `v_pre`."""

    #: The targets' variable that `connect` names.
    variable: str
    units: Mapping[str, Unit]
    #: The formulas among those names, in terms of the others.
    formulas: Mapping[str, Expr]


class Synapse(Frozen):
    """A model of plastic synapses, written in the language of `Neuron`, for the `synapse` of `Network.connect`.

    Each synapse has a weight `w`. Its statements can read the two neurons' variables, as `v_pre` and `v_post`. The
    manual's page "Plasticity" gives the details.

    Parameters
    ----------
    equations : str, default ""
        As for `Neuron`. They are solved exactly between spikes where that is possible, and are otherwise integrated on
        every step. A formula such as `g_post = w*s : nS (summed)` makes a neuron's variable a sum over its synapses.
    parameters : Parameters, optional
        Default values, which also fix each parameter's unit.
    on_pre : str or dict, optional
        Statements that run when a spike arrives. It delivers `w` first, unless they say what and when with
        `output += ...`. They can change the neurons' variables too. A dict names several pathways, for which `connect`
        takes a delay each.
    on_post : str or dict, optional
        Statements that run when the target spikes, or those of several pathways.
    on_modulator : str, optional
        Statements that run for each spike of the projection's modulator.
    delays : dict, optional
        For some pathways other than the first of `on_pre`, a delay as an expression in `dt` and `delay`, which is that
        of the first. `connect` can give them others.
    regularly : str, optional
        Statements that run at the times 0, `every`, 2 `every`, ..., after those for any spikes of that step. With them,
        the synapses advance on every step.
    every : Parameter, optional
        Their period, a multiple of dt. It becomes a parameter, which has one value for all synapses.
    method : str or dict, optional
        An integrator's name, or a dict of them by variable. Naming one has the equations integrated on every step.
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
        All that was given. The bounds, `largest_output` and `every` are among its "parameters".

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

    _internal = "bound derived_delays mentions resolved defined statements assigns_weight"
    _caches = ("_rules",)

    def __init__(
        self,
        equations: str = "",
        parameters: Parameters | None = None,
        *,
        on_pre: Statements = None,
        on_post: Statements = None,
        on_modulator: str | None = None,
        delays: Mapping[str, str] | None = None,
        regularly: str | None = None,
        every: Parameter | None = None,
        method: Method = None,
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
        limits = {"w_min": finite_bound(w_min), "w_max": finite_bound(w_max), LARGEST: largest_output, EVERY: every}
        given = detached({**(parameters or {}), **{name: x for name, x in limits.items() if x is not None}})
        events = detached(dict(zip(EVENTS, (on_pre, on_post, on_modulator), strict=True)))
        # All that was given.
        self.definition: dict[str, Any] = {"equations": equations, "parameters": given, **events, REGULARLY: regularly}
        if (every is not None and not regularly) or (regularly and EVERY not in given):
            raise InputError("statements at a period need both regularly= and every=, as in every=10*ms")
        self.defined = [name for each in text.definitions(equations) if (name := defined_name(each))]
        self.statements = {label: list(text.statements(each, label)) for label, each in _labelled(events).items()}
        if regularly:
            require_unit(unit_of(given[EVERY], EVERY), MILLISECOND, EVERY, given[EVERY])
            self.statements[REGULARLY] = list(text.statements(regularly, REGULARLY))
        targets = (STATEMENT.fullmatch(each.text) for block in self.statements.values() for each in block)
        self.assigns_weight = any(found and found["target"] == WEIGHT for found in targets)
        if "weight" in (*self.defined, *given):
            raise EquationError(f"a synapse's weight is declared as {WEIGHT!r}, and 'weight' is another name for that")
        if reads not in (None, *READS):
            raise UnknownNameError(f"reads cannot be {reads!r}. {suggestion(reads, READS)}")
        self.definition |= detached({"start": start, "ranges": ranges, "tolerance": tolerance, "reads": reads})
        self.definition["method"] = detached(method)
        self.definition["delays"] = detached(delays)
        labels = [label for label, block in self.statements.items() if block and event_of(label) in EVENTS[:2]]
        further = labels[1:] if labels and event_of(labels[0]) == "on_pre" else labels
        self.derived_delays = derived_delays(delays, [pathway_name(label) for label in further])
        self.reads = reads
        Ranges(ranges, given)
        texts = (*text.definitions(equations), *(each for block in self.statements.values() for each in block))
        self._words = {word for each in texts for word in re.findall(r"\w+", each.text)}
        self._rules: dict[Any, BoundSynapse] = {}

    def bound(self, ends: Ends, values: Mapping[str, Any], has_pathway_delays: bool = False) -> BoundSynapse:
        """The model between two populations. `values` are the further keywords of `connect`.

        Projections that are alike share the outcome.
        """
        if limits := {name: each for name, each in values.items() if name in (*BOUNDS, LARGEST)}:
            return BoundSynapse(self, ends, limits, has_pathway_delays)
        key = (
            ends.variable,
            has_pathway_delays,
            *((name, x.name) for name, x in ends.units.items()),
            *ends.formulas.items(),
        )
        if key not in self._rules:
            self._rules[key] = BoundSynapse(self, ends, {}, has_pathway_delays)
        return self._rules[key]

    def mentions(self, name: str) -> bool:
        return name in self._words

    def resolved(self) -> dict[str, Any]:
        """The constructor's keywords with every default written out."""
        return self.definition | {"reads": self.reads or AFTER_RESET}

    def _repr_html_(self) -> str:
        return model_html(repr(self), self.definition)

    def __repr__(self) -> str:
        events = [label for label, statements in self.statements.items() if statements]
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

    is_clock_driven = False

    def __init__(self, synapse: Synapse, ends: Ends, limits: Mapping[str, Any], has_pathway_delays: bool) -> None:
        """`limits` are bounds that take the place of the synapse's own."""
        self.target, unit = f"{ends.variable}_post", ends.units[f"{ends.variable}_post"]
        self.synapse = synapse
        self.definition = given = synapse.definition
        written = re.sub(r"(?<=:)\s*weight\b", f" {unit.name}", given["equations"])
        written += f"\n{WEIGHT} : {unit.name}" * (WEIGHT not in synapse.defined)
        parameters = {LEARNING: 1} | given["parameters"] | dict(limits)
        own = {WEIGHT, *synapse.defined, *parameters}
        supplied = {name: each for name, each in {**ends.units, ends.variable: unit}.items() if name not in own}
        aliases = {**ends.formulas, ends.variable: symbol(self.target)}
        aliases = {name: expr for name, expr in aliases.items() if name in supplied}
        for name in (name for name, expr in aliases.items() if not own.isdisjoint(symbols(expr))):
            del supplied[name]  # It would read the synapse's own.
        declared = Model(
            written, _with_both_bounds(parameters, None), supplied, aliases=aliases, flags=_FLAGS
        ).equations
        weight_unit = declared.units[WEIGHT]
        written += f"\nweight = {WEIGHT} : {weight_unit.name}"
        learns = WEIGHT in declared.derivatives or synapse.assigns_weight
        parameters = _with_both_bounds(parameters, weight_unit if learns else None)
        self.is_bounded = BOUNDS[0] in parameters
        super().__init__(
            written,
            parameters,
            supplied,
            aliases=aliases,
            method=given["method"],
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
        self._unit, self._outputs = unit, {OUTPUT, ends.variable, self.target} - own
        self._neurons = {name: each for name, each in ends.units.items() if name not in ends.formulas}
        #: The terms of the neurons' variables that are sums over their synapses.
        self.summed = {name: self._summed(name) for name in sorted(equations.flagged["summed"])}
        #: By the labels of their pathways. A statement that adds to the variable of `connect` has the target OUTPUT.
        self.events = {label: list(self._block(label, each)) for label, each in synapse.statements.items()}
        if self.target not in self.summed and self.target not in self.written:
            if weight_unit.dimension != unit.dimension:
                raise UnitError(f"w is not in a unit like {unit}, so on_pre must say what to deliver: {OUTPUT} += ...")
            first = next((x for x, block in self.events.items() if block and event_of(x) == "on_pre"), "on_pre")
            self.events[first].insert(0, Assignment(OUTPUT, symbol(WEIGHT), adds=True))
        if both := self.written & self.summed.keys():
            raise EquationError(f"{min(both)!r} is summed afresh on each step, so no statement can change it")
        if {Supplied.INDEX, Supplied.SIZE} & set(symbols(*self._expressions)):
            raise EquationError("a synapse has no i or N; give its neurons a variable, and read it with _pre or _post")
        solved = None if has_pathway_delays or given["method"] else self._solved_between_spikes()
        #: Whether it advances on every step. Otherwise it does nothing until a spike comes.
        self.is_clock_driven, self.decays = solved is None, solved or {}
        #: If the output is the weight times constants, their product.
        self.gain = self._gain()
        if self.is_clock_driven:
            self.method()
            clipped = Assignment(WEIGHT, call("clip", symbol(WEIGHT), *map(symbol, BOUNDS)), adds=False)
            self.update = [clipped] * (WEIGHT in equations.derivatives)
        elif self.gain is None and LARGEST not in parameters and weight_unit.dimension != unit.dimension:
            raise InputError(f"this synapse needs {LARGEST}=, the most that one spike can deliver, in {unit}")

    def _summed(self, name: str) -> Expr:
        if name not in self._neurons:
            hint = suggestion(name, self._neurons)
            raise UnknownNameError(
                f"{name!r} is summed, so it must be a variable of the neurons, as in 'g_post'. {hint}"
            )
        require_unit(self.equations.units[name], self._neurons[name], f"the summed formula {name!r}", name)
        return cast(self.equations.term(name, name, name).expr, F64)

    def _block(self, label: str, sources: list[text.Excerpt]) -> Iterator[Assignment]:
        reader = StatementReader(self.equations, sources)
        for k, source in enumerate(sources):
            found, own = STATEMENT.fullmatch(source.text), f"{label} {k}"
            target = found["target"] if found else ""
            if found and (target in self._outputs or target in self._supplied):
                yield reader.keeping_old_value(self._of_neuron(found, source, reader, own), own)
            elif target == "weight":
                raise source.error(f"the weight is changed under the name {WEIGHT!r}")
            elif target not in self.equations.units and f"{target}_post" in self._neurons:
                raise source.error(
                    f"{target!r} is not a variable. Did you mean '{target}_post'?", kind=UnknownNameError
                )
            else:
                for each in reader.read(source, own):
                    yield from _as_increment(each)

    def _of_neuron(self, found: re.Match[str], source: text.Excerpt, reader: StatementReader, label: str) -> Assignment:
        """A statement that changes a variable of one of the neurons."""
        written, operator = found["target"], found["operator"]
        key = self.target if written in self._outputs else written
        if key not in self._neurons:
            raise source.error(f"{written!r} is a formula, so it cannot be assigned")
        if written == OUTPUT and operator not in ("+", "-"):
            raise source.error(f"{OUTPUT} can only be added to, with += or -=; to assign the variable, write {key}")
        dimension = DIMENSIONLESS if operator in ("*", "/") else self._neurons[key].dimension
        right = reader.amount(source.part(found.span("right")), label, dimension, f"'{written} {operator}='")
        if operator in ("+", "-"):
            return Assignment(OUTPUT if key == self.target else key, right if operator == "+" else -right, adds=True)
        return Assignment(key, {"*": symbol(key) * right, "/": symbol(key) / right}.get(operator, right), adds=False)

    def _solved_between_spikes(self) -> dict[str, Decay] | None:
        """None if anything calls for a step of its own."""
        only_delivers = all(
            each.target not in self._neurons and (each.target != OUTPUT or label == "on_pre")
            for label, block in self.events.items()
            for each in block
        )
        read = symbols(*self.equations.derivatives.values())
        is_closed = all(x is Supplied.DT or (isinstance(x, str) and x not in self._supplied) for x in read)
        if self.summed or self.events.keys() != set(EVENTS) or not only_delivers or not is_closed:
            return None
        try:
            return decays(self.equations)
        except EquationError:
            return None

    @property
    def _expressions(self) -> list[Expr]:
        return [*(each.value for each in self.statements), *self.equations.derivatives.values(), *self.summed.values()]

    @property
    def written(self) -> set[str]:
        """The neurons' variables that its statements change."""
        targets = {self.target if each.target == OUTPUT else each.target for each in self.statements}
        return {name for name in targets if name == self.target or name in self._supplied}

    @property
    def written_in_order(self) -> set[str]:
        """Those of them that are not only added to, so that the order of the synapses matters."""
        return {each.target for each in self.statements if each.target in self._supplied and not each.adds}

    @property
    def pathways(self) -> dict[str, list[Assignment]]:
        """The events that have statements, with the targets' variable under its own name."""
        return {
            label: [replace(each, target=self.target) if each.target == OUTPUT else each for each in block]
            for label, block in self.events.items()
            if block
        }

    def _gain(self) -> Expr | None:
        terms = linear_terms(self.outputs[0], [WEIGHT]) if len(self.outputs) == 1 else None
        if terms is None or terms.keys() != {WEIGHT}:
            return None
        constants = self.equations.units.keys() - self.changing - self._supplied
        return terms[WEIGHT] if constants.issuperset(symbols(terms[WEIGHT])) else None

    @property
    def largest_gain(self) -> Expr | None:
        """The most that a spike delivers for a weight of 1, if that is known or the model says it."""
        if self.gain is not None or LARGEST_GAIN not in self.equations.formulas:
            return self.gain
        stated = self.equations.term(LARGEST_GAIN, LARGEST_GAIN, LARGEST_GAIN).expr
        if symbols(stated):
            raise EquationError(f"{LARGEST_GAIN} must be a plain number; otherwise give {LARGEST}=")
        return stated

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
        """Event-driven synapses always store the weight, since it can be set."""
        names = {*self.equations.derivatives, *(each.target for each in self.statements)} - {OUTPUT} - self._supplied
        return names if self.is_clock_driven else names | {WEIGHT}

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
        return [x for x in symbols(*self._expressions) if x in self._supplied]

    def resolved(self, driven: Collection[str] = (), sampled: Collection[str] = ()) -> dict[str, Any]:
        return self.synapse.resolved() | {"method": self.method() if self.is_clock_driven else None}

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
