"""Projections whose synapses have a model."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..algebra.expr import Expr, symbols
from ..base.errors import EquationError, InputError
from ..base.levels import Level
from ..base.quantities import shown
from ..equations.symbols import Draw, Supplied
from ..equations.synapse import (
    AFTER_RESET,
    BEFORE_RESET,
    BOUNDS,
    EVENTS,
    LARGEST,
    LEARNING,
    WEIGHT,
    Rule,
    Synapse,
    finite_bound,
)
from ..equations.text import normal_name
from ..values import Varying
from ..values.distributions import Distribution
from ..values.per_realization import PerRealization
from ..values.sampled import Sampled
from .declared import Declared
from .population import Cells, Population, Selection
from .projection import Projection
from .stateful_edges import StatefulEdges
from .wiring import ByDistance, FixedProbability

_ONE_FOR_ALL = (*BOUNDS, LARGEST, LEARNING)


class NeuronName(NamedTuple):
    is_source: bool
    population: Population
    name: str


def is_one_value(value: Declared) -> bool:
    """For all synapses. This goes by the form in which it was given, so it is the same in any batch."""
    if isinstance(value, Sampled):
        return value.values.shape[2] == 1
    if isinstance(value, PerRealization):
        return value.values.ndim == 1
    return isinstance(value, np.ndarray) and not value.ndim


class SynapseValues(Cells):
    """A plastic projection's synapses, which have variables and parameters just as cells do."""

    noun = "projection"
    model: Rule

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
        if name in _ONE_FOR_ALL and isinstance(declared, Expr | Distribution):
            raise InputError(f"{what} must be one value for all synapses, not {shown(value)}")
        return declared


class PlasticProjection(Projection, StatefulEdges):
    """The synapses made by one call of `Network.connect` with a `synapse`. `projection[:10]` selects some."""

    declared: SynapseValues

    def __init__(
        self,
        synapse: Synapse,
        modulator: Selection | None,
        values: Mapping[str, Any],
        name: str,
        pre: Selection,
        post: Selection,
        variable: str,
        *others: Any,
    ) -> None:
        if not isinstance(synapse, Synapse):
            hint = " Call it, with ()." if callable(synapse) else ""
            raise InputError(f"the synapse of projection {name!r} must be a Synapse, not {shown(synapse)}.{hint}")
        ends = {"pre": pre.population, "post": post.population}
        of_neurons = {
            f"{each}_{end}": NeuronName(end == "pre", cells, each)
            for end, cells in ends.items()
            for each in cells.units
        }
        units = {key: each.population.units[each.name] for key, each in of_neurons.items()}
        self.synapse, self.modulator = synapse, modulator
        values = {each: finite_bound(value) if each in BOUNDS else value for each, value in values.items()}
        self.rule = rule = synapse.rule(variable, post.population.units[variable], units, values)
        Projection.__init__(self, name, pre, post, variable, *others, unit=rule.equations.units[WEIGHT])  # type: ignore[misc]
        if modulator is not None and not rule.events["on_modulator"]:
            raise InputError(f"{self} has a modulator, but its synapse has no on_modulator")
        if {WEIGHT, "weight"} & set(map(normal_name, values)):
            raise InputError(f"the start value of w in {self} is weight=")
        self.count = None if self.skips_self else self.listed_count
        self.declared = SynapseValues(name, self.listed_count or 1, pre.population.clock, rule, values)
        for each in self.declared.values.keys() & _ONE_FOR_ALL:
            if not is_one_value(self.declared.values[each]):
                raise InputError(f"{self.declared.describe(each)} must be one value for all synapses")
        # The neurons' variables and parameters that its statements read.
        self.reads = {name: of_neurons[name] for name in rule.reads_of_neurons}
        self.levels = self._levels()
        # For each event, those that it reads of its spike's own neuron before the reset has changed them.
        self.reads_before_reset = {event: self._contested(event) for event in EVENTS if synapse.reads != AFTER_RESET}
        for event, names in self.reads_before_reset.items():
            if names and synapse.reads is None:
                raise EquationError(
                    f"{event} of {self} reads {names[0]}, which the reset changes. Give the Synapse "
                    f"reads={BEFORE_RESET!r} for the value at the spike, as in Brian, or reads={AFTER_RESET!r}."
                )

    def _contested(self, event: str) -> list[str]:
        """What an event reads of the neuron that has just spiked, and that neuron's reset changes."""
        if event == "on_modulator" or (event == "on_pre" and not self.may_be_immediate):
            return []
        read = symbols(*(each.value for each in self.rule.events[event]))
        return [
            key
            for key, (is_source, cells, name) in self.reads.items()
            if key in read and is_source == (event == "on_pre") and isinstance(cells, Cells)
            if any(each.target == name for each in cells.model.reset)
        ]

    @property
    def runs_alone(self) -> bool:
        """Whether realizations differ in their synapses or delays, and so cannot share a launch.

        :meta private:
        """
        return not self.shared or isinstance(self.delay, PerRealization)

    def require_own(self, expr: Expr, what: str) -> None:
        """For what is recorded or read.

        :meta private:
        """
        if any(isinstance(x, Draw) or (isinstance(x, str) and x not in self.declared.units) for x in symbols(expr)):
            raise InputError(f"{what} can read only the synapses' own variables and parameters")
        if {Supplied.INDEX, Supplied.SIZE} & set(symbols(expr)):
            raise InputError(f"{what} reads i or N, which a synapse does not have")

    def require_equal_counts(self) -> None:
        if not self.shared and isinstance(self.wiring, FixedProbability | ByDistance):
            raise InputError(f"{self} has another number of synapses in each realization, so it cannot be recorded")

    def _levels(self) -> dict[str, Level]:
        """A variable is stored once for an axon, or for a target, if nothing else can make its synapses differ."""
        rule, values = self.rule, self.declared.values
        uniform: set[Any] = {name for name in rule.equations.parameters if is_one_value(values[name])}
        uniform |= {Supplied.DT, Supplied.TIME}
        levels = dict.fromkeys(rule.changing, Level.SYNAPSE)
        for level, events in ((Level.AXON, EVENTS[:1]), (Level.TARGET, EVENTS[1:])):
            foreign = {each.target for event in EVENTS if event not in events for each in rule.events[event]}
            names = {x for x in levels if levels[x] == Level.SYNAPSE and is_one_value(values[x])} - foreign - {WEIGHT}
            own_end = {name for name, each in self.reads.items() if each.is_source == (level == Level.AXON)}
            while differing := {x for x in names if not (names | uniform | own_end).issuperset(rule.inputs_of(x))}:
                names -= differing
            levels |= dict.fromkeys(names, level)
        return levels

    def require_settable(self, name: str, differs: bool, is_timed: bool) -> None:
        """For a parameter, whose new values may differ between synapses.

        :meta private:
        """
        what, shared = self.declared.describe(name), [x for x, level in self.levels.items() if level != Level.SYNAPSE]
        if differs and (is_timed or name in _ONE_FOR_ALL):
            raise InputError(f"{what} must be one value, or one series of samples, for all synapses")
        if differs and (reader := next((x for x in shared if name in self.rule.inputs_of(x)), None)):
            raise InputError(
                f"{what} cannot differ between synapses, since {reader!r} is stored once for each neuron. "
                f"To allow it, give {name} to connect as an array, a distribution or an expression."
            )
