"""Declares projections of synapses: static, plastic and graded ones."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from ..algebra.expr import Expr, substitute, symbol, symbols, walk
from ..algebra.functions import is_series
from ..base.errors import EquationError, InputError, UnknownNameError, suggestion
from ..base.quantities import MILLISECOND, NUMBER, Unit, inner_unit, shown
from ..equations.bound_synapse import BoundSynapse, Ends, bound
from ..equations.symbols import Draw, Supplied
from ..equations.synapse import (
    AFTER_RESET,
    BEFORE_RESET,
    BOUNDS,
    EVERY,
    LARGEST,
    LEARNING,
    REGULARLY,
    WEIGHT,
    Synapse,
    event_of,
    finite_bound,
    largest_of,
    pathway_name,
)
from ..equations.system import without_step_constants
from ..equations.text import normal_name
from ..values import Varying
from ..values.distributions import Distribution
from ..values.per_realization import PerRealization
from ..values.sampled import Sampled
from .declared import Declared, require_one_time
from .edge_state import EdgeValues
from .edge_values import SynapseValue
from .population import Cells, Population, Selection
from .projection import SPIKING_END, End, NeuronVariable, Output, Projection
from .third_end import PRESENCE, Third, checked_index, where_present

#: The name by which graded synapses read their sources' variable.
SOURCE = "source"
#: What cannot differ between the synapses of a projection.
ONE_FOR_ALL = (*BOUNDS, LARGEST, LEARNING)


def is_one_value(value: Declared | SynapseValue) -> bool:
    """For all synapses. This goes by the form in which it was given, so it is the same in any batch."""
    if isinstance(value, Sampled):
        return value.values.shape[2] == 1
    if isinstance(value, PerRealization):
        return value.values.ndim == 1
    return isinstance(value, np.ndarray) and not value.ndim


class SynapseValues(EdgeValues):
    """The variables and parameters of plastic synapses."""

    _noun = "projection"
    model: BoundSynapse

    def __init__(self, projection: Projection, model: BoundSynapse, values: Mapping[str, Any]) -> None:
        super().__init__(projection, projection.listed_count or 1)
        self._take_values(model, values)
        for name in self.values.keys() & ONE_FOR_ALL:
            if not is_one_value(self.values[name]):
                raise InputError(f"{self.describe(name)} must be one value for all synapses")
        self.is_clock_driven = model.is_clock_driven
        #: The statements that can run, by the labels of their pathways.
        self.pathways = {
            x: block for x, block in model.pathways.items() if x != "on_modulator" or projection.modulator is not None
        }
        #: Without statements for a source's spike, the projection's delay is that of the sources' variables.
        self.delays_signals = not any(event_of(label) == "on_pre" for label in self.pathways)
        self._readable = {*self.units, *(model.reads_of_neurons if self.is_clock_driven else ())}
        #: For each pathway, what it reads of its spike's own neuron before the reset has changed that.
        self.reads_before_reset: dict[str, list[str]] = {}
        for label in self.pathways if model.synapse.reads != AFTER_RESET else ():
            is_immediate = pathway_name(label) in model.synapse.derived_delays or projection.may_be_immediate(label)
            self.reads_before_reset[label] = names = changed_by_reset(projection, model, label) if is_immediate else []
            if names and model.synapse.reads is None:
                raise EquationError(
                    f"{label} of {projection} reads {names[0]}, which the reset changes. Give the Synapse "
                    f"reads={BEFORE_RESET!r} for the value at the spike, as in Brian, or reads={AFTER_RESET!r}."
                )

    def is_checked(self, name: str) -> bool:
        """What decides the scale of the sums that they add to must be finite in any case."""
        return super().is_checked(name) or name in (WEIGHT, *self.one_for_all, *map(largest_of, self.model.outputs))

    @property
    def one_for_all(self) -> tuple[str, ...]:
        """What can never differ between the synapses."""
        return *ONE_FOR_ALL, *self.model.synapse.times

    def is_read_before_reset(self, name: str) -> bool:
        return any(name in names for names in self.reads_before_reset.values())

    def require_readable(self, expr: Expr, what: str) -> None:
        if any(isinstance(x, Draw) or (isinstance(x, str) and x not in self._readable) for x in symbols(expr)):
            raise InputError(f"{what} can read only the synapses' own variables and parameters")
        if {Supplied.INDEX, Supplied.SIZE} & set(symbols(expr)):
            raise InputError(f"{what} reads i or N, which a synapse does not have")

    def check(self, name: str, value: Declared) -> None:
        super().check(name, value)
        if name in self.model.synapse.times:
            require_one_time(value, self.describe(name), self.clock if name == EVERY else None)

    def known_name(self, written: str) -> str:
        return WEIGHT if written == "weight" else super().known_name(written)

    def declare(self, name: str, value: Any, size: int) -> Declared:
        what, value = self.describe(name), finite_bound(value) if name in BOUNDS else value
        if (
            self.size == 1
            and size == 1
            and not isinstance(value, Varying)
            and np.size(getattr(value, "magnitude", value)) > 1
        ):
            raise InputError(
                f"{what} can have a value for each synapse only with listed edges. With a random rule, give it a "
                "distribution or an expression, and set the values once the simulation has drawn the synapses."
            )
        declared = super().declare(name, value, size)
        if isinstance(declared, Expr) and {Supplied.INDEX, Supplied.SIZE} & set(symbols(declared)):
            raise EquationError(f"{what} reads N, which a synapse does not have; write N_pre or N_post")
        foreign = (
            [x for x in symbols(declared) if isinstance(x, str) and x not in self.units]
            if isinstance(declared, Expr)
            else []
        )
        if any(x.endswith(End.THIRD.key("")) for x in foreign):
            raise EquationError(f"{what} cannot start from the third cell's values; read them in the equations")
        if foreign:
            raise EquationError(f"{what} reads the neurons' variables through a formula; write that out")
        if isinstance(declared, Sampled):
            if name in (*BOUNDS, LARGEST) or (name in self.model.between_spikes and not self.model.is_clock_driven):
                raise InputError(f"{what} must hold still between spikes, so it cannot follow {value}")
            if not is_one_value(declared):
                raise InputError(f"{what} can follow one series of samples, but not one for each synapse")
        if name in ONE_FOR_ALL and isinstance(declared, Expr | Distribution):
            raise InputError(f"{what} must be one value for all synapses, not {shown(value)}")
        return declared


def _assigned_after_threshold(cells: Cells) -> set[str]:
    """By the reset, and by the statements of custom events, which follow it."""
    blocks = (cells.model.reset, *(event.statements for event in cells.model.custom_events.values()))
    return {statement.target for block in blocks for statement in block}


def changed_by_reset(projection: Projection, model: BoundSynapse, label: str) -> list[str]:
    """What a pathway reads of the neuron that has just spiked, and that neuron's reset changes."""
    if (event := event_of(label)) not in SPIKING_END:
        return []
    in_order = model.written_in_order  # The statements that change these variables read them as they then are.
    read = {key for x in model.events[label] for key in symbols(x.value) if not {x.target, key} <= in_order}
    return [
        key
        for key, (end, cells, name) in projection.reads.items()
        if key in read and end == SPIKING_END[event] and isinstance(cells, Cells)
        if name in _assigned_after_threshold(cells)
    ]


def _onto(post: Selection, variable: str, is_summed: bool = False) -> list[Output]:
    return [Output(NeuronVariable(End.POST, post.population, variable), is_summed)]


def static_projection(
    name: str, pre: Selection, post: Selection, variable: str, wiring: Any, **options: Any
) -> Projection:
    """`options` are the keywords of `Projection`."""
    return Projection(name, pre, post, wiring, _onto(post, variable), unit=post.population.units[variable], **options)


def plastic_projection(
    name: str,
    pre: Selection,
    post: Selection,
    variable: str,
    wiring: Any,
    synapse: Synapse,
    modulator: Selection | None,
    values: Mapping[str, Any],
    third: Third | None = None,
    **options: Any,
) -> Projection:
    if not isinstance(synapse, Synapse):
        hint = " Call it, with ()." if callable(synapse) else ""
        raise InputError(f"the synapse of projection {name!r} must be a Synapse, not {shown(synapse)}.{hint}")
    ends = {End.PRE: pre.population, End.POST: post.population} | ({End.THIRD: third.cells.population} if third else {})
    of_neurons = {end.key(own): NeuronVariable(end, cells, own) for end, cells in ends.items() for own in cells.units}
    units = {key: each.population.units[each.name] for key, each in of_neurons.items()}
    if third:
        of_neurons[PRESENCE], units[PRESENCE] = NeuronVariable(End.THIRD, ends[End.THIRD], PRESENCE), NUMBER
    formulas: dict[str, Expr] = {}
    for key, expr, unit in (each for end, cells in ends.items() for each in _formulas(cells, end, synapse)):
        formulas[key], units[key] = expr, unit
    values = {key: finite_bound(value) if key in BOUNDS else value for key, value in values.items()}
    delays = _pathway_delays(name, synapse, options.get("delay"))
    if isinstance(options.get("delay"), Mapping):
        options["delay"] = delays.pop(first_pathway(synapse))
    bind = partial(bound, synapse, Ends(variable, units, formulas, bool(delays)), values)
    try:
        model = bind(third is not None)
    except UnknownNameError as error:
        if third is None and (found := re.search(r"'\w+_third'(?= is )", str(error))):
            raise UnknownNameError(f"the synapse of projection {name!r} names {found[0]}, so it needs third=") from None
        raise
    changed = dict.fromkeys([model.target, *sorted({*model.summed, *model.written})])
    outputs = [Output(of_neurons[key], key in model.summed) for key in changed]
    reads = {key: of_neurons[key] for key in model.reads_of_neurons}
    unit, has_weight = model.equations.units[WEIGHT], options["weight"] is not None
    options["weight"] = options["weight"] if has_weight else unit.attach(0)
    made = Projection(name, pre, post, wiring, outputs, reads, unit=unit, **options)
    if modulator is not None and not model.events["on_modulator"]:
        raise InputError(f"{made} has a modulator, but its synapse has no on_modulator")
    if {WEIGHT, "weight"} & set(map(normal_name, values)):
        raise InputError(f"the start value of w in {made} is weight=")
    made = made._changed(
        pathway_delays={key: made.checked_delay(delay, key) for key, delay in delays.items()}, modulator=modulator
    )
    if third:
        made = made._changed(third=third.cells, third_index=checked_index(made, third))
    has_choice = not model.is_clock_driven and not model.is_plain
    state = SynapseValues(made, bind(True) if has_choice else model, values)
    if has_choice and _can_wait_for_spikes(model, state):
        state = SynapseValues(made, model, values)
    if not has_weight:
        _require_weight_unused(made, state)
    if state.delays_signals and made.may_be_delayed:
        for key in (key for key, expr in formulas.items() if key.endswith("_pre") and Supplied.TIME in symbols(expr)):
            what = pre.population.describe(key.removesuffix("_pre"))
            raise EquationError(f"{what} reads t, so {made} cannot delay it; assign it to a variable in update=")
    return made._changed(state=state)


def _require_weight_unused(projection: Projection, values: SynapseValues) -> None:
    """For a projection that was given none."""
    model = values.model
    formulas = (expr for name, expr in model.equations.formulas.items() if name != "weight")
    given = (each for each in values.values.values() if isinstance(each, Expr))
    used = symbols(*(x.value for x in model.statements), *model.equations.derivatives.values(), *formulas, *given)
    if WEIGHT in used or model.is_bounded:  # A weight that changes always has bounds.
        raise InputError(f"{projection} needs weight=, since its synapse delivers, reads or changes {WEIGHT}")
    if not values.is_clock_driven and model.is_plain and LARGEST not in values.values:
        raise InputError(f"{projection} has no weight=, so it needs {LARGEST}=, the most that one spike can deliver")


def _can_wait_for_spikes(model: BoundSynapse, state: SynapseValues) -> bool:
    """Whether these values let the model be event-driven."""
    is_shared = all(is_one_value(state.values[name]) for name in model.one_for_all)
    return is_shared and state.sampled.isdisjoint(model.between_spikes)


def _formulas(cells: Population, end: End, synapse: Synapse) -> Iterator[tuple[str, Expr, Unit]]:
    """Those that the synapse reads, in terms of the names that it has for the cells' variables."""
    if not isinstance(cells, Cells):
        return
    equations = cells.model.equations
    for name in (name for name in equations.formulas if synapse.mentions(end.key(name))):
        read = symbols(expr := without_step_constants(equations.formulas[name]))
        if any(map(is_series, walk([expr]))):
            problem = "calls a time series, so a synapse cannot work it out; assign it to a variable in update="
            raise EquationError(f"{cells.describe(name)} {problem}")
        if any(not isinstance(x, str) and x not in (Supplied.TIME, Supplied.DT) for x in read):
            problem = (
                "reads i, N or a random number, so a synapse cannot work it out; assign it to a variable in update="
            )
            raise EquationError(f"{cells.describe(name)} {problem}")
        own = {x: symbol(end.key(x)) for x in read if isinstance(x, str)}
        expr = substitute(expr, own)
        yield end.key(name), where_present(expr) if end == End.THIRD else expr, equations.units[name]


def first_pathway(synapse: Synapse) -> str:
    """The name of the one whose delay is that of the projection."""
    labels = (label for label, block in synapse.statements.items() if block and event_of(label) == "on_pre")
    return pathway_name(next(labels, "on_pre"))


def _pathway_delays(name: str, synapse: Synapse, delay: Any) -> dict[str, Any]:
    """By name. A plain delay is that of all the pathways of on_pre, and so needs no entry."""
    if not isinstance(delay, Mapping):
        return {}
    labels = [x for x, block in synapse.statements.items() if block and x not in ("on_modulator", REGULARLY)]
    events = {pathway_name(label): event_of(label) for label in labels}
    events = events if "on_pre" in events.values() else {"pre": "on_pre"} | events
    for key in (key for key in delay if key not in events):
        raise UnknownNameError(f"projection {name!r} has no pathway {key!r} to delay. {suggestion(key, events)}")
    immediate = [key for key, event in events.items() if event == "on_pre" and key not in synapse.derived_delays]
    return dict.fromkeys(immediate, MILLISECOND.attach(0)) | dict(delay)


def graded_projection(
    name: str, pre: Selection, source: str, post: Selection, variable: str, wiring: Any, **options: Any
) -> Projection:
    """A delay, or a formula as the `source`, makes them clock-driven synapses."""
    cells, written = pre.population, post.population.units[variable]
    assert isinstance(cells, Cells)
    read = cells.model.equations.units[source]
    unit = written if read.name == "1" else inner_unit(written.dimension / read.dimension)
    if source in cells.units and options.get("delay") is None:
        reads = {SOURCE: NeuronVariable(End.PRE, cells, source)}
        return Projection(name, pre, post, wiring, _onto(post, variable, is_summed=True), reads, unit=unit, **options)
    term = f"{variable}_post = {WEIGHT} * {source}_pre : {written.name} (summed)"
    return plastic_projection(
        name, pre, post, variable, wiring, Synapse(f"{WEIGHT} : {unit.name}\n{term}"), None, {}, **options
    )
