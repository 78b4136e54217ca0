"""The synapses of a PyNN projection between two of its populations, which are one projection of the network."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from pyNN import errors

from ..base.arrays import Array
from ..equations.neuron import Neuron
from ..models.junctions.simple import Ohmic
from ..network.network import Network
from ..network.wiring import Edges, OneToOne, Wiring
from ..result import Result
from ..simulation import Simulation
from ..units import ms, uS
from ..values.distributions import Distribution
from .courses import nearest_steps, one_if_equal, times_of
from .groups import Group, Neurons, PoissonSpikes, chosen
from .membranes import DELTA, GAP
from .simulator import Declaration, Part, Values, state
from .synapses import ElectricalSynapse, StaticSynapse, SynapseType


@dataclass(frozen=True)
class End:
    """Some cells of one population, which have the places from `first` on among a projection's sources or targets."""

    group: Group
    indices: Array
    first: int

    def holds(self, places: Array) -> Array:
        return (self.first <= places) & (places < self.first + len(self.indices))


def limits(value: Any, unit: Any) -> tuple[float, float]:
    """The lowest and the highest of some numbers, or of what a distribution can give."""
    if isinstance(value, Distribution):
        low, high = value.unit.attach(value.unit.from_inner(np.array(value.bounds))).m_as(unit)
        return low, high
    return np.min(value, initial=np.inf), np.max(value, initial=-np.inf)


def _quantity(value: Any, unit: Any) -> Any:
    return value if isinstance(value, Distribution) else value * unit


def weight_unit(synapse: SynapseType, group: Group, receptor: str) -> Any:
    if isinstance(synapse, ElectricalSynapse):
        return uS
    if receptor not in group.celltype.receptors:
        raise errors.ConnectionError(f"the receptor {receptor!r} is for an ElectricalSynapse")
    return group.celltype.receptors[receptor].unit


class Pathway(Part):
    """Its `values` have PyNN's names. Each is a number, an entry for each synapse, or a `Distribution`."""

    def __init__(
        self,
        name: str,
        ends: tuple[End, End],
        synapse: SynapseType,
        receptor: str,
        wiring: Wiring,
        values: dict[str, Any],
        self_connections: bool = True,
    ) -> None:
        self.name, (self.pre, self.post), self._synapse, self._receptor = name, ends, synapse, receptor
        assert isinstance(self.post.group, Neurons)
        self._target = self.post.group
        self._unit = weight_unit(synapse, self._target, receptor)
        self._wiring, self._self_connections = wiring, self_connections
        if isinstance(synapse, ElectricalSynapse) and not isinstance(self.pre.group, Neurons):
            raise errors.ConnectionError("an ElectricalSynapse cannot join a spike source, which has no voltage")
        self.values = self.checked(values)
        self._edges = (wiring.pre, wiring.post) if isinstance(wiring, Edges) else None
        #: The values that the present simulation was declared with, and those of the input that stood in for it.
        self._declared: dict[str, Any] | None = None
        self._as_input: dict[str, Any] | None = None
        self._has_learned = self._was_set = False

    def join(self) -> None:
        """Become a part of the network."""
        source = self.pre.group
        if isinstance(self._synapse, ElectricalSynapse):
            assert isinstance(source, Neurons)
            source.is_coupled = self._target.is_coupled = True
        source.listeners += 1
        if isinstance(source, PoissonSpikes):
            source.can_be_input = self._can_be_input
        self._note(self.values)
        state.add(self)

    def _has_other_sign(self, values: Mapping[str, Any]) -> bool:
        low, high = limits(values["weight"], self._unit)
        return high > 0 if self._receptor == "inhibitory" and self._unit != uS else low < 0

    def checked(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """With the delays on the grid."""
        values = dict(values)
        for name, value in values.items():
            if not isinstance(value, Distribution) and not np.isfinite(value).all():
                raise errors.ConnectionError(f"some synapse of {self.name!r} has no finite {name}")
        if "delay" in values:
            if state.steps(shortest := limits(values["delay"], ms)[0]) < 1:
                raise errors.ConnectionError(f"a delay of {shortest:g} ms is less than the time step, {state.dt:g} ms")
            if not isinstance(values["delay"], Distribution):
                values["delay"] = one_if_equal(times_of(nearest_steps(values["delay"], state.dt), state.dt))
        if self._has_other_sign(values):
            if self._unit == uS:
                raise errors.ConnectionError(f"the weights of {self.name!r} are conductances, so cannot be negative")
            self._target.require_alike_receptors(self._target.values)
        self._synapse.model_values(values, self._unit)
        return values

    def _note(self, values: Mapping[str, Any]) -> None:
        self._target.mixes_signs |= self._has_other_sign(values)
        if "delay" in values and np.size(values["delay"]):
            low, high = times_of(nearest_steps(limits(values["delay"], ms), state.dt), state.dt).tolist()
            state.delay_ranges[self.name] = low, high

    def _can_be_input(self) -> bool:
        is_plain = isinstance(self._synapse, StaticSynapse) and isinstance(self._wiring, OneToOne)
        is_whole = np.array_equal(self.pre.indices, np.arange(self.pre.group.size))
        is_drawn = any(isinstance(value, Distribution) for value in self.values.values())
        return is_plain and is_whole and not (is_drawn or self._was_set or np.ndim(self.values["delay"]))

    def _junctions(self) -> Array:
        """Which electrical synapses join two cells. One that joins a cell to itself carries no current."""
        assert self._edges is not None
        is_apart = self.pre.indices[self._edges[0]] != self.post.indices[self._edges[1]]
        return is_apart | (self.pre.group is not self.post.group)

    def _model_values(self, values: Mapping[str, Any]) -> Values:
        if isinstance(self._synapse, ElectricalSynapse):
            return {"g": (values["weight"][self._junctions()] if np.ndim(values["weight"]) else values["weight"], uS)}
        own = {"weight": (values["weight"], self._unit), "delay": (values["delay"], ms)}
        return {**self._synapse.model_values(values, self._unit), **own}

    def declare(self, declaration: Declaration) -> None:
        net, source, is_standalone = declaration.net, self.pre.group, declaration.is_standalone
        targets = self._target.selection(declaration, self.post.indices)
        if is_standalone:
            self._fetch_weights()
        if isinstance(source, PoissonSpikes):
            is_input, name = source.is_input(declaration), f"{self.name} input"
            if not is_standalone and not state.holding(name):
                self._as_input = dict(self.values) if is_input else None
            if values := (self.values if is_input else None) if is_standalone else self._as_input:
                receptor = self._target.celltype.receptors[self._receptor]
                # Input to the voltage lands at the end of the step that draws it, and other input at the start.
                rate = source.input_rate(declaration, name, state.steps(values["delay"]) + (receptor is not DELTA))
                net.poisson_input(
                    targets, receptor.variable, rate=rate, weight=values["weight"] * self._unit, name=name
                )
            if is_input:
                return
        if not is_standalone and not state.holding(self.name):
            self._declared = dict(self.values)  # What is set later, the simulation keeps when it is extended.
        values = self.values if is_standalone else self._declared
        assert values is not None
        sources = source.selection(declaration, self.pre.indices)
        given = {name: _quantity(*each) for name, each in self._model_values(values).items()}
        if isinstance(self._synapse, ElectricalSynapse):
            assert self._edges is not None
            pairs = Edges(*(ends[self._junctions()] for ends in self._edges))
            net.couple((sources, targets), pairs, Ohmic(1 * uS), current=GAP, name=self.name, **given)
            return
        variable = self._target.celltype.receptors[self._receptor].variable
        given |= {"self_connections": self._self_connections, "synapse": self._synapse.model_for(values, self._unit)}
        net.connect(sources, targets, variable, self._wiring, name=self.name, **given)

    def after_run(self, result: Result) -> None:
        self._has_learned = self._synapse.learns

    def _fetch_weights(self) -> None:
        if self._has_learned and (simulation := state.holding(self.name)):
            weights = simulation.get(self.name, "weight", units=True)[0]
            self.values["weight"], self._has_learned = np.array(weights.m_as(self._unit), float), False

    def restart(self) -> None:
        """As in NEST, weights stay as they have been learned."""
        if self._has_learned:
            self.listed()
        self._was_set = False

    def _drawing(self) -> Simulation:
        """A simulation that has these synapses. Draws follow from seed and name, so one of these alone will do."""
        if simulation := state.holding(self.name):
            return simulation
        net, model = Network(state.dt * ms), Neuron(f"x : {self._unit:~}", threshold="x > x")
        ends = (self.pre, self.post)
        for group in dict.fromkeys(end.group for end in ends):
            net.population(group.name, group.size, model)
        sources, targets = (net.populations[end.group.name][chosen(end.indices)] for end in ends)
        drawn: dict[str, Any] = {
            name: value if isinstance(value := self.values[name], Distribution) else 1 * unit
            for name, unit in (("weight", self._unit), ("delay", state.dt * ms))
        }
        net.connect(
            sources, targets, "x", self._wiring, name=self.name, self_connections=self._self_connections, **drawn
        )
        return Simulation(net, seed=state.seed, precision=state.options["precision"], device="reference")

    def __len__(self) -> int:
        if self._edges is not None:
            return len(self._edges[0])
        may_skip = not self._self_connections and self.pre.group is self.post.group
        if not self._wiring.has_random_count and not may_skip:
            return round(self._wiring.expected_count(len(self.pre.indices), len(self.post.indices)))
        return self._drawing().count(self.name)

    def listed(self) -> tuple[Array, Array]:
        """Each synapse's places among the projection's sources and targets. Afterwards all `values` are numbers."""
        if self._edges is None:
            made = self._drawing().connections(self.name)
            self._edges = made.pre, made.post
            for name, drawn in (("weight", made.weight), ("delay", made.delay)):
                if isinstance(self.values[name], Distribution):
                    self.values[name] = np.array(drawn, float)
        self._fetch_weights()
        return self._edges[0] + self.pre.first, self._edges[1] + self.post.first

    def change(self, values: dict[str, Any], names: list[str]) -> None:
        """Take on values that have been `checked`, of which those with these names are new."""
        old = {k: x for k, x in self._model_values(self.values).items() if not isinstance(x[0], Distribution)}
        new = {k: x for k, x in self._model_values(values).items() if not isinstance(x[0], Distribution)}
        if "weight" in names and self._has_learned:
            del old["weight"]
        state.change(self.name, old, new)
        self._has_learned &= "weight" not in names
        self.values = values
        self._note(values)
        if state.holding(f"{self.name} input") and not self._was_set:
            self._was_set = state.has_grown = True
