"""What a model of synapses becomes once its two populations are known."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..algebra.expr import Expr, call, cast, symbol, symbols, with_args
from ..algebra.linear import linear_terms
from ..base.arrays import F64
from ..base.errors import EquationError, InputError, UnitError, UnknownNameError, suggestion
from ..base.frozen import detached
from ..base.quantities import DIMENSIONLESS, Unit, require_unit, split
from ..values import unit_of
from ..values.distributions import Distribution
from ..values.per_realization import PerRealization
from ..values.sampled import Sampled
from . import text
from .decays import Decay
from .model import Model
from .output_sizes import can_be_estimated
from .symbols import Supplied
from .synapse import (
    BOUNDS,
    LARGEST,
    LARGEST_GAIN,
    LEARNING,
    NO_BOUND,
    OUTPUT,
    WEIGHT,
    Synapse,
    event_of,
    largest_of,
)
from .system import STATEMENT, Assignment, StatementReader, added_to, defined_name
from .target_drives import TargetDrive, solved_between_spikes

#: Brian's last two change nothing: equations are solved between spikes wherever they can be.
_FLAGS = ("constant", "summed", "event-driven", "clock-driven")
_TERM_OF = "term_of_"


class Ends(NamedTuple):
    """What a synapse can know of the populations at its ends, by names such as `v_pre`."""

    #: The targets' variable that `connect` names.
    variable: str
    units: Mapping[str, Unit]
    #: The formulas among those names, in terms of the others.
    formulas: Mapping[str, Expr]
    #: Whether `connect` gives a delay to some pathway other than the first.
    has_pathway_delays: bool


def bound(synapse: Synapse, ends: Ends, values: Mapping[str, Any], needs_steps: bool = False) -> BoundSynapse:
    """The model between two populations. `values` are the further keywords of `connect`.

    `needs_steps` makes it clock-driven whatever its equations are. Projections that are alike share the outcome.
    """
    if limits := {name: each for name, each in values.items() if name in (*BOUNDS, LARGEST)}:
        return BoundSynapse(synapse, ends, limits, needs_steps)
    key = (
        ends.variable,
        needs_steps,
        ends.has_pathway_delays,
        *((name, x.name) for name, x in ends.units.items()),
        *ends.formulas.items(),
    )
    if key not in synapse._bound:
        synapse._bound[key] = BoundSynapse(synapse, ends, {}, needs_steps)
    return synapse._bound[key]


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


def _with_terms_renamed(equations: str) -> tuple[str, list[str]]:
    """With the names that are summed. Elsewhere in the model, such a name means the neuron's total."""
    flagged = (each for each in text.definitions(equations) if re.search(r":[^:]*\bsummed\b[^:]*$", each.text))
    names = sorted(filter(None, map(defined_name, flagged)))
    for name in names:
        equations = re.sub(rf"(?m)((?:^|;)\s*)({name}\s*=(?!=))", rf"\1{_TERM_OF}\2", equations)
    return equations, names


class BoundSynapse(Model):
    """A `Synapse` between two populations, parsed with the units of their variables."""

    is_clock_driven = False

    def __init__(self, synapse: Synapse, ends: Ends, limits: Mapping[str, Any], needs_steps: bool) -> None:
        """`limits` are bounds that take the place of the synapse's own."""
        self.target, unit = f"{ends.variable}_post", ends.units[f"{ends.variable}_post"]
        self.synapse = synapse
        self.definition = given = synapse.definition
        written, summed = _with_terms_renamed(re.sub(r"(?<=:)\s*weight\b", f" {unit.name}", given["equations"]))
        written += f"\n{WEIGHT} : {unit.name}" * (WEIGHT not in synapse.defined)
        parameters = {LEARNING: 1} | given["parameters"] | dict(limits)
        own = {WEIGHT, *synapse.defined, *parameters}.difference(summed)
        supplied = {name: each for name, each in {**ends.units, ends.variable: unit}.items() if name not in own}
        aliases = {**ends.formulas, ends.variable: symbol(self.target)}
        aliases = {name: expr for name, expr in aliases.items() if name in supplied}
        for name in (name for name, expr in aliases.items() if not own.isdisjoint(symbols(expr))):
            del supplied[name]  # It would read the synapse's own.
        declared = Model(
            written,
            _with_both_bounds(parameters, None),
            supplied,
            aliases=aliases,
            flags=_FLAGS,
            checked=given["checked"],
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
            rearrange=given["rearrange"],
            flags=_FLAGS,
            checked=given["checked"],
        )
        equations = self.equations
        if WEIGHT not in equations.variables or WEIGHT in self.start:
            raise EquationError(f"{WEIGHT!r} is the weight: a variable, whose start value is weight= of connect")
        for name, wanted in {**dict.fromkeys(BOUNDS, weight_unit), LARGEST: unit}.items():
            if name in parameters:
                require_unit(equations.units[name], wanted, f"{name} of this synapse", parameters[name])
        for name in (x for x in ends.units if largest_of(x) in parameters):
            what = f"{largest_of(name)} of this synapse"
            require_unit(equations.units[largest_of(name)], ends.units[name], what, parameters[largest_of(name)])
        self._unit, self._outputs = unit, {OUTPUT, ends.variable, self.target} - own
        self._neurons = {name: each for name, each in ends.units.items() if name not in ends.formulas}
        #: The terms of the neurons' variables that are sums over their synapses.
        self.summed = {name: self._summed(name) for name in summed}
        #: By the labels of their pathways. A statement that adds to the variable of `connect` has the target OUTPUT.
        self.events = {label: list(self._block(label, each)) for label, each in synapse.statements.items()}
        if self.target not in self.summed and self.target not in self.written:
            if weight_unit.dimension != unit.dimension:
                raise UnitError(f"w is not in a unit like {unit}, so on_pre must say what to deliver: {OUTPUT} += ...")
            first = next((x for x, block in self.events.items() if block and event_of(x) == "on_pre"), "on_pre")
            self.events[first].insert(0, Assignment(OUTPUT, symbol(WEIGHT), adds=True))
        if both := self.written & self.summed.keys():
            raise EquationError(f"{min(both)!r} is summed afresh on each step, so no statement can change it")
        for label, block in self.pathways.items():
            self._require_reads_in_order(label, block)
        if {Supplied.INDEX, Supplied.SIZE} & set(symbols(*self._expressions)):
            raise EquationError("a synapse has no i or N; give its neurons a variable, and read it with _pre or _post")
        solved = None if needs_steps else self._solved_between_spikes()
        of_post = [label for label in self.pathways if event_of(label) == "on_post"]
        has_delays = ends.has_pathway_delays or bool(synapse.derived_delays)
        #: The labels of the pathways of on_post, unless there is only the plain one, which has no delay.
        self.delayed_post = of_post if has_delays or of_post != ["on_post"] else []
        #: Whether it needs no more than one output, and statements only at the very moment of a spike.
        self.is_plain = not ((solved and solved[1]) or self.delayed_post or synapse.times) and len(self.outputs) == 1
        if solved and not self.is_plain and not all(map(self._has_known_size, self.outputs)):
            solved = None  # Clock-driven synapses deliver floats, which need no limit.
        #: Whether it advances on every step. Otherwise it does nothing until a spike comes.
        self.is_clock_driven = solved is None
        #: The variables that are left to themselves between spikes, and those that the target drives.
        self.decays, self.drives = solved or ({}, {})
        if self.is_clock_driven:
            self.method()
            clipped = Assignment(WEIGHT, call("clip", symbol(WEIGHT), *map(symbol, BOUNDS)), adds=False)
            self.update = [clipped] * (WEIGHT in equations.derivatives)
        elif (
            self.is_plain
            and self.gain() is None
            and LARGEST not in parameters
            and weight_unit.dimension != unit.dimension
        ):
            raise InputError(f"this synapse needs {LARGEST}=, the most that one spike can deliver, in {unit}")

    def _summed(self, name: str) -> Expr:
        if name not in self._neurons:
            hint = suggestion(name, self._neurons)
            raise UnknownNameError(
                f"{name!r} is summed, so it must be a variable of the neurons, as in 'g_post'. {hint}"
            )
        if (term := _TERM_OF + name) not in self.equations.formulas:
            raise EquationError(f"{name!r} is summed, so it must be a formula, as in '{name} = w*s : nS (summed)'")
        require_unit(self.equations.units[term], self._neurons[name], f"the summed formula {name!r}", name)
        return cast(self.equations.term(term, name, name).expr, F64)

    def _require_reads_in_order(self, label: str, block: list[Assignment]) -> None:
        """Only the statements that write to a neuron run one synapse after another."""
        in_order = self.written_in_order
        for key in sorted(in_order.intersection(each.target for each in block)):
            see_it = {name for name in in_order if name.rpartition("_")[2] == key.rpartition("_")[2]}
            if any(each.target not in see_it and key in symbols(each.value) for each in block):
                raise EquationError(
                    f"{label} assigns {key!r} synapse by synapse, and only statements that assign that neuron's "
                    "variables can follow this. To read it as the last step left it, give the other statement a "
                    'pathway of its own, as in on_pre={"read": ..., "write": ...}'
                )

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

    def _solved_between_spikes(self) -> tuple[dict[str, Decay], dict[str, TargetDrive]] | None:
        """None if anything calls for a step of its own."""
        only_delivers = all(
            label == "on_pre" and each.adds and (each.target == OUTPUT or each.target.endswith("_post"))
            for label, block in self.events.items()
            for each in block
            if each.target == OUTPUT or each.target in self._supplied
        )
        has_named_on_pre = any(x != event_of(x) == "on_pre" for x in self.events)
        if self.summed or not only_delivers or has_named_on_pre:
            return None
        if len(self.outputs) > 1 and not self.equations.derivatives and self._is_static:
            return None  # Such outputs go the quicker way of static synapses.
        methods = self.method() if self.definition["method"] else None
        return solved_between_spikes(self.equations, self._supplied, self._constants, methods)

    def _has_known_size(self, output: str) -> bool:
        """Whether the most that a spike gives to it is stated, or can be estimated."""
        if largest_of(output) in self.equations.units or (output == OUTPUT and self.largest_gain is not None):
            return True
        units = {**self._neurons, **self.equations.units}
        known = {WEIGHT, *(name for name, unit in units.items() if unit.dimension == DIMENSIONLESS)}
        return all(can_be_estimated(each, {Supplied.DT, *self._constants}, known) for each in self.outputs[output])

    @property
    def _is_static(self) -> bool:
        read = symbols(*(each.value for each in self.statements))
        return self.changing <= {WEIGHT} and not self.learns and {WEIGHT, *self._constants}.issuperset(read)

    @property
    def _constants(self) -> set[str]:
        return self.equations.units.keys() - self.changing - self._supplied

    @property
    def one_for_all(self) -> set[str]:
        """The constants by which the target sums its drive, once for all its synapses."""
        return self._constants.intersection(symbols(*(x for each in self.drives.values() for x in each[:2])))

    @property
    def can_jump(self) -> bool:
        """Whether on_pre may run a step early. A rule that follows its target must see it as it is at the arrival,
        and several outputs land together."""
        return not self.drives and len(self.outputs) == 1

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

    def gain(self, output: str = OUTPUT) -> Expr | None:
        """If an output is the weight times constants, their product."""
        terms = linear_terms(self.outputs[output][0], [WEIGHT]) if len(self.outputs[output]) == 1 else None
        if terms is None or terms.keys() != {WEIGHT}:
            return None
        return terms[WEIGHT] if self._constants.issuperset(symbols(terms[WEIGHT])) else None

    @property
    def largest_gain(self) -> Expr | None:
        """The most that a spike delivers for a weight of 1, if that is known or the model says it."""
        if (gain := self.gain()) is not None or LARGEST_GAIN not in self.equations.formulas:
            return gain
        stated = self.equations.term(LARGEST_GAIN, LARGEST_GAIN, LARGEST_GAIN).expr
        if symbols(stated):
            raise EquationError(f"{LARGEST_GAIN} must be a plain number; otherwise give {LARGEST}=")
        return stated

    @property
    def statements(self) -> list[Assignment]:
        return [each for block in self.events.values() for each in block]

    @property
    def outputs(self) -> dict[str, list[Expr]]:
        """What the statements give to each of the neurons' variables, in the order of the projection's outputs."""
        names = [OUTPUT, *sorted(self.written - {self.target})]
        return {name: [each.value for each in self.statements if each.target == name] for name in names}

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
        has_methods = self.is_clock_driven or self.definition["method"]
        return self.synapse.resolved() | {"method": self.method() if has_methods else None}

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
