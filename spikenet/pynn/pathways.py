"""The synapses of a PyNN projection between two of its populations, which are one projection of the network."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from pyNN import errors

from ..base.arrays import Array
from ..base.errors import InputError
from ..equations.neuron import Neuron
from ..models.junctions.simple import Ohmic
from ..network.network import Network
from ..network.wiring import ByDistance, Edges, OneToOne, Wiring
from ..result import Result
from ..simulation import Simulation
from ..units import ms, uS
from ..values.distributions import Distribution
from .courses import nearest_steps, one_if_equal, times_of
from .groups import Group, Neurons, PoissonSpikes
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


def _has_lists(values: Mapping[str, Any]) -> bool:
    return any(np.ndim(each) for each in values.values())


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
        #: The distributions behind values that have been listed, but not changed.
        self._drawn = {name: value for name, value in values.items() if isinstance(value, Distribution)}
        #: The values that the present simulation was declared with, and those of the input that stood in for it.
        self._declared: dict[str, Any] = {}
        self._as_input: dict[str, Any] | None = None
        self._has_learned = self._was_set = False

    def join(self) -> None:
        """Become a part of the network."""
        source = self.pre.group
        if isinstance(self._synapse, ElectricalSynapse):
            assert isinstance(source, Neurons)
            source.is_coupled = self._target.is_coupled = True
        source.listeners += 1
        self._target.has_native_wiring |= self._wiring.is_random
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
        return is_plain and is_whole and not (self._drawn or self._was_set or np.ndim(self.values["delay"]))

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

    def _to_declare(self) -> dict[str, Any]:
        """The values, as distributions again if that spares listing the synapses."""
        self._fetch_weights()
        drawn = self.values | self._drawn
        return dict(self.values) if _has_lists(drawn) else drawn

    def _declare_input(self, declaration: Declaration, source: PoissonSpikes) -> None:
        """An input that has once stood in for the synapses stays, since a simulation cannot lose a part."""
        name, values = f"{self.name} input", dict(self.values) if source.is_input(declaration) else None
        if not declaration.is_standalone:
            self._as_input = values = self._as_input if state.holding(name) else values
        if values:
            receptor, weight = self._target.receptors(declaration)[self._receptor], values["weight"] * self._unit
            # Input to the voltage lands at the end of the step that draws it, and other input at the start.
            rate = source.input_rate(declaration, name, state.steps(values["delay"]) + (receptor is not DELTA))
            targets = self._target.selection(declaration.net, self.post.indices)
            declaration.net.poisson_input(targets, receptor.variable, rate=rate, weight=weight, name=name)

    def _ends_in(self, net: Network) -> list[Any]:
        """The sources and the targets, which are placed if the wiring needs that."""
        ends = self.pre, self.post
        for end in ends:
            if isinstance(self._wiring, ByDistance) and end.group.layout:
                end.group.layout.declare(net, end.group.name)
        return [end.group.selection(net, end.indices) for end in ends]

    def declare(self, declaration: Declaration) -> None:
        net, source = declaration.net, self.pre.group
        if isinstance(source, PoissonSpikes):
            self._declare_input(declaration, source)
            if source.is_input(declaration):
                return
        if declaration.is_standalone:
            values = self._to_declare()
        else:  # What has been set since it was first declared, the simulation keeps when it is extended.
            self._declared = values = self._declared if state.holding(self.name) else self._to_declare()
        sources, targets = self._ends_in(net)
        given = {name: _quantity(*each) for name, each in self._model_values(values).items()}
        if isinstance(self._synapse, ElectricalSynapse):
            assert self._edges is not None
            pairs = Edges(*(ends[self._junctions()] for ends in self._edges))
            net.couple((sources, targets), pairs, Ohmic(1 * uS), current=GAP, name=self.name, **given)
            return
        variable = self._target.receptors(declaration)[self._receptor].variable
        given |= {"self_connections": self._self_connections, "synapse": self._synapse.model_for(values, self._unit)}
        wiring = Edges(*self._edges) if self._edges and _has_lists(values) else self._wiring
        net.connect(sources, targets, variable, wiring, name=self.name, **given)

    def after_run(self, result: Result) -> None:
        self._has_learned = self._synapse.learns

    def _fetch_weights(self) -> None:
        if self._has_learned and (simulation := state.holding(self.name)):
            self._list_edges()
            self._drawn.pop("weight", None)
            weights = simulation.get(self.name, "weight", units=True)[0]
            self.values["weight"], self._has_learned = np.array(weights.m_as(self._unit), float), False

    def restart(self) -> None:
        """As in NEST, weights stay as they have been learned."""
        self._fetch_weights()
        self._was_set = False

    def _drawing(self) -> Simulation:
        """A simulation that has these synapses. Draws follow from seed and name, so one of these alone will do."""
        if simulation := state.holding(self.name):
            return simulation
        net, model = Network(state.dt * ms), Neuron(f"x : {self._unit:~}", threshold="x > x")
        for group in dict.fromkeys((self.pre.group, self.post.group)):
            net.population(group.name, group.size, model)
        sources, targets = self._ends_in(net)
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

    def _list_edges(self) -> tuple[Array, Array]:
        if self._edges is None:
            made = self._drawing().connections(self.name)
            self._edges = made.pre, made.post
            self.values |= {name: np.array(getattr(made, name), float) for name in self._drawn}
        return self._edges

    def listed(self) -> tuple[Array, Array]:
        """Each synapse's places among the projection's sources and targets. Afterwards all `values` are numbers."""
        pre, post = self._list_edges()
        self._fetch_weights()
        return pre + self.pre.first, post + self.post.first

    def change(self, values: dict[str, Any], names: list[str]) -> None:
        """Take on values that have been `checked`, of which those with these names are new."""
        old = {k: x for k, x in self._model_values(self.values).items() if not isinstance(x[0], Distribution)}
        new = {k: x for k, x in self._model_values(values).items() if not isinstance(x[0], Distribution)}
        if "weight" in names and self._has_learned:
            old.pop("weight", None)  # It is missing if it is still a distribution.
        # The weights must lie within their bounds all the way: so those that widen go first, and the others last.
        order = {"weight": 1}
        if "w_max" in new:
            order |= {
                "w_min": 2 * (new["w_min"][0] > old["w_min"][0]),
                "w_max": 2 * (new["w_max"][0] < old["w_max"][0]),
            }
        new = dict(sorted(new.items(), key=lambda item: order.get(item[0], 0)))
        try:
            state.change(self.name, old, new)
        except InputError as error:
            if "cannot differ between synapses" not in str(error):
                raise
            raise NotImplementedError(
                f"the synapses of {self.name!r} began with one value of {' and '.join(names)}, and so share their "
                "variables; make it differ before the first run, or after reset()"
            ) from error
        self._has_learned &= "weight" not in names
        self.values, self._drawn = values, {name: x for name, x in self._drawn.items() if name not in names}
        self._note(values)
        if state.holding(f"{self.name} input") and not self._was_set:
            self._was_set = state.has_grown = True
