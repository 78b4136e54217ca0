"""Declares projections of synapses: static, plastic and graded ones."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..algebra.expr import Expr, symbols
from ..base.errors import EquationError, InputError
from ..base.quantities import inner_unit, shown
from ..equations.symbols import Draw, Supplied
from ..equations.synapse import (
    AFTER_RESET,
    BEFORE_RESET,
    BOUNDS,
    EVENTS,
    LARGEST,
    LEARNING,
    WEIGHT,
    BoundSynapse,
    Synapse,
    finite_bound,
)
from ..equations.text import normal_name
from ..values import Varying
from ..values.distributions import Distribution
from ..values.per_realization import PerRealization
from ..values.sampled import Sampled
from .declared import Declared
from .population import Cells, Selection
from .projection import NeuronVariable, Output, Projection
from .value_set import ModelValues

#: The name by which graded synapses read their sources' variable.
SOURCE = "source"
#: What cannot differ between the synapses of a projection.
ONE_FOR_ALL = (*BOUNDS, LARGEST, LEARNING)


def is_one_value(value: Declared) -> bool:
    """For all synapses. This goes by the form in which it was given, so it is the same in any batch."""
    if isinstance(value, Sampled):
        return value.values.shape[2] == 1
    if isinstance(value, PerRealization):
        return value.values.ndim == 1
    return isinstance(value, np.ndarray) and not value.ndim


class SynapseValues(ModelValues):
    """The variables and parameters of plastic synapses."""

    _noun = "projection"
    model: BoundSynapse

    def __init__(self, projection: Projection, model: BoundSynapse, values: Mapping[str, Any]) -> None:
        super().__init__(projection.name, projection.listed_count or 1, projection.post.population.clock)
        self._take_values(model, values)
        for name in self.values.keys() & ONE_FOR_ALL:
            if not is_one_value(self.values[name]):
                raise InputError(f"{self.describe(name)} must be one value for all synapses")
        #: For each event, what it reads of its spike's own neuron before the reset has changed that.
        self.reads_before_reset: dict[str, list[str]] = {}
        for event in EVENTS if model.synapse.reads != AFTER_RESET else ():
            self.reads_before_reset[event] = names = _changed_by_reset(projection, model, event)
            if names and model.synapse.reads is None:
                raise EquationError(
                    f"{event} of {projection} reads {names[0]}, which the reset changes. Give the Synapse "
                    f"reads={BEFORE_RESET!r} for the value at the spike, as in Brian, or reads={AFTER_RESET!r}."
                )

    def is_read_before_reset(self, name: str) -> bool:
        return any(name in names for names in self.reads_before_reset.values())

    def require_readable(self, expr: Expr, what: str) -> None:
        if any(isinstance(x, Draw) or (isinstance(x, str) and x not in self.units) for x in symbols(expr)):
            raise InputError(f"{what} can read only the synapses' own variables and parameters")
        if {Supplied.INDEX, Supplied.SIZE} & set(symbols(expr)):
            raise InputError(f"{what} reads i or N, which a synapse does not have")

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
            raise EquationError(f"{what} reads i or N, which a synapse does not have")
        if isinstance(declared, Expr) and any(isinstance(x, str) and x not in self.units for x in symbols(declared)):
            raise EquationError(f"{what} is evaluated once, so it cannot read the neurons' variables")
        if isinstance(declared, Sampled):
            if name in self.model.between_spikes | {*BOUNDS, LARGEST}:
                raise InputError(f"{what} must hold still between spikes, so it cannot follow {value}")
            if not is_one_value(declared):
                raise InputError(f"{what} can follow one series of samples, but not one for each synapse")
        if name in ONE_FOR_ALL and isinstance(declared, Expr | Distribution):
            raise InputError(f"{what} must be one value for all synapses, not {shown(value)}")
        return declared


def _changed_by_reset(projection: Projection, model: BoundSynapse, event: str) -> list[str]:
    """What an event reads of the neuron that has just spiked, and that neuron's reset changes."""
    if event == "on_modulator" or (event == "on_pre" and projection.shortest_delay > 0):
        return []
    read = symbols(*(statement.value for statement in model.events[event]))
    return [
        key
        for key, (is_source, cells, name) in projection.reads.items()
        if key in read and is_source == (event == "on_pre") and isinstance(cells, Cells)
        if any(statement.target == name for statement in cells.model.reset)
    ]


def _onto(post: Selection, variable: str, is_summed: bool = False) -> list[Output]:
    return [Output(NeuronVariable(False, post.population, variable), is_summed)]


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
    **options: Any,
) -> Projection:
    if not isinstance(synapse, Synapse):
        hint = " Call it, with ()." if callable(synapse) else ""
        raise InputError(f"the synapse of projection {name!r} must be a Synapse, not {shown(synapse)}.{hint}")
    of_neurons = {
        f"{own}_{end}": NeuronVariable(end == "pre", cells, own)
        for end, cells in (("pre", pre.population), ("post", post.population))
        for own in cells.units
    }
    units = {key: each.population.units[each.name] for key, each in of_neurons.items()}
    values = {key: finite_bound(value) if key in BOUNDS else value for key, value in values.items()}
    model = synapse.bound(variable, post.population.units[variable], units, values)
    reads = {key: of_neurons[key] for key in model.reads_of_neurons}
    made = Projection(
        name, pre, post, wiring, _onto(post, variable), reads, unit=model.equations.units[WEIGHT], **options
    )
    if modulator is not None and not model.events["on_modulator"]:
        raise InputError(f"{made} has a modulator, but its synapse has no on_modulator")
    if {WEIGHT, "weight"} & set(map(normal_name, values)):
        raise InputError(f"the start value of w in {made} is weight=")
    return made._changed(state=SynapseValues(made, model, values), modulator=modulator)


def graded_projection(
    name: str, pre: Selection, source: str, post: Selection, variable: str, wiring: Any, **options: Any
) -> Projection:
    read, written = pre.population.units[source], post.population.units[variable]
    unit = written if read.name == "1" else inner_unit(written.dimension / read.dimension)
    reads = {SOURCE: NeuronVariable(True, pre.population, source)}
    return Projection(name, pre, post, wiring, _onto(post, variable, is_summed=True), reads, unit=unit, **options)
