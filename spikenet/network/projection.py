"""The one description of edges: static and plastic synapses, graded synapses and gap junctions are all a Projection."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from ..algebra.expr import symbols
from ..base.arrays import Array
from ..base.clock import LONGEST_DELAY
from ..base.errors import InputError
from ..base.frozen import Frozen, detached
from ..base.quantities import MILLISECOND, NUMBER, Unit, require_unmasked
from ..base.streams import Stream
from ..equations.junction import Junction
from ..equations.synapse import BoundSynapse, Synapse, event_of, pathway_name
from ..equations.tolerance import TOLERANCE
from ..values.distributions import Distribution
from ..values.per_realization import PerRealization
from .declared import require_never_negative
from .edge_values import SynapseValue, is_listed, synapse_value
from .indexing import Members, indexed
from .placement import DistanceExpression
from .population import Population, Selection
from .value_set import ModelValues
from .wiring import ByDistance, FixedInDegree, FixedOutDegree, FixedTotal, as_wiring


class NeuronVariable(NamedTuple):
    """A variable or parameter of the neurons at one end of a projection."""

    is_source: bool
    population: Population
    name: str


class Output(NamedTuple):
    """How the edges of a projection act on the neurons at one end."""

    variable: NeuronVariable
    #: The variable is made their sum on every step. Otherwise each spike adds to it.
    is_summed: bool


class Projection(Frozen):
    """The edges made by one call of `Network.connect`, `sum` or `couple`: synapses, graded synapses or gap junctions.

    Pass it to `Simulation.get`, `set` and `connections`. `projection[10:20]` selects some of its edges, in the order of
    `connections`. Edges that have a model can also be recorded.

    Attributes
    ----------
    name : str
        Its name in the network.
    pre, post : Selection
        Its sources and its targets; for junctions, sides 1 and 2.
    wiring : Wiring
        The rule that joins them.
    """

    _internal = (
        "pathway_delays delays checked_delay may_be_immediate is_clock_driven "
        "outputs reads state skips_self listed_count carries_spikes is_two_way expected_count is_separate "
        "runs_alone reads_distances space checked_value variant shortest_delay may_be_delayed"
    )

    def __init__(
        self,
        name: str,
        pre: Selection,
        post: Selection,
        wiring: Any,
        outputs: Sequence[Output],
        reads: Mapping[str, NeuronVariable] | None = None,
        *,
        weight: Any = 1,
        unit: Unit = NUMBER,
        delay: Any = None,
        self_connections: bool = True,
        shared: bool = True,
        lists_values: bool = False,
        is_two_way: bool = False,
    ) -> None:
        """`lists_values` says that some value other than the weight has an entry for each edge."""
        self.name, self.pre, self.post, self.ends = name, pre, post, (len(pre), len(post))
        self.is_two_way = is_two_way
        #: The edges' model and its values, if they have one.
        self.state: ModelValues | None = None
        self.outputs, self.unit, self.shared = tuple(outputs), unit, bool(shared)
        #: What the edges read of their neurons, by the names that it has for them.
        self.reads = dict(reads or {})
        self.wiring = as_wiring(wiring, *self.ends, lists_values or is_listed(weight), str(self))
        self.skips_self = not self_connections and pre.population is post.population
        self._require_partners()
        if isinstance(self.wiring, ByDistance):
            self.space()
        self.listed_count = self.wiring.listed_count(*self.ends)
        #: None if it is known only once the wiring is drawn.
        self.count = None if self.skips_self else self.listed_count
        self.weight = self.checked_value(weight, unit, self.listed_count, "weight")
        self.delay = self.checked_delay(delay)
        self.shortest_delay, self.may_be_delayed = self._limits_of(self.delay)
        #: Those of the model's pathways that do not take `delay`, by name.
        self.pathway_delays: Mapping[str, SynapseValue] = {}
        #: The neurons whose spikes run the model's `on_modulator`.
        self.modulator: Selection | None = None

    @property
    def carries_spikes(self) -> bool:
        return not all(output.is_summed for output in self.outputs)

    @property
    def is_clock_driven(self) -> bool:
        """Whether its edges are synapses that advance on every step."""
        return self.state is not None and self.state.is_clock_driven

    @property
    def _noun(self) -> str:
        return "projection" if self.carries_spikes else "coupling" if self.is_two_way else "sum"

    @property
    def expected_count(self) -> float:
        return self.wiring.expected_count(*self.ends)

    @property
    def is_separate(self) -> bool:
        """Whether each realization needs its own table of synapses."""
        return not self.shared or any(isinstance(x, PerRealization) and is_listed(x) for x in (self.weight, self.delay))

    @property
    def runs_alone(self) -> bool:
        """Whether edges with state differ between realizations in wiring or delays, and so cannot share a launch."""
        return self.state is not None and (not self.shared or any(isinstance(x, PerRealization) for x in self.delays))

    @property
    def reads_distances(self) -> bool:
        values = (value for value in (self.weight, *self.delays) if isinstance(value, DistanceExpression))
        return isinstance(self.wiring, ByDistance) or any("d" in symbols(value.expr) for value in values)

    def space(self) -> Array:
        """The periods of the space that both ends lie in."""
        one, other = (end.population.placement for end in (self.pre, self.post))
        if one is None or other is None:
            name = (self.pre if one is None else self.post).population.name
            raise InputError(f"{self} needs distances, but population {name!r} has no positions; call place() first")
        if len(one.periods) != len(other.periods) or not np.allclose(one.periods, other.periods, 0, TOLERANCE):
            raise InputError(f"{self} needs distances, but its ends differ in their axes or their periodic edges")
        return one.periods

    def _require_partners(self) -> None:
        """A rule that draws partners needs some to draw from."""

        def lacks(choosers: Selection, pool: Selection) -> bool:
            only_itself = self.skips_self and len(pool) == 1 and pool.ids[0] in choosers.ids
            return len(choosers) > 0 and (len(pool) == 0 or only_itself)

        match self.wiring:
            case FixedInDegree(k=wanted):
                stuck = lacks(self.post, self.pre)
            case FixedOutDegree(k=wanted):
                stuck = lacks(self.pre, self.post)
            case FixedTotal(n=wanted):
                stuck = 0 in self.ends or (self.ends == (1, 1) and lacks(self.pre, self.post))
            case _:
                return
        if wanted and stuck:
            raise InputError(f"{self}: {self.wiring} has no partner to draw")

    def checked_value(self, given: Any, unit: Unit, count: int | None, name: str) -> SynapseValue:
        value = synapse_value(given, unit, self.ends, count, f"the {name} of {self}")
        if isinstance(value, DistanceExpression) and "d" in symbols(value.expr):
            self.space()
        return value

    def checked_delay(self, given: Any, pathway: str | None = None) -> SynapseValue:
        name = "delay" if pathway is None else f"delay of pathway {pathway!r}"
        delay = np.zeros(()) if given is None else self.checked_value(given, MILLISECOND, self.listed_count, name)
        if not isinstance(delay, DistanceExpression):
            require_never_negative(delay, MILLISECOND, f"the {name} of {self}")
        return delay

    @property
    def delays(self) -> list[SynapseValue]:
        return [self.delay, *self.pathway_delays.values()]

    def may_be_immediate(self, label: str) -> bool:
        """Whether some spikes of a pathway can come without a delay."""
        delay = self.pathway_delays.get(
            pathway_name(label), self.delay if event_of(label) == "on_pre" else np.zeros(())
        )
        return self._limits_of(delay)[0] == 0

    def _limits_of(self, delay: SynapseValue) -> tuple[int, bool]:
        """The shortest delay in steps, and whether any can be longer than zero."""
        given = delay.values if isinstance(delay, PerRealization) else delay
        # A distribution's far tail may be past the limit without ever being drawn, so only its low end is checked.
        low = given if isinstance(given, np.ndarray) else given.bounds[0] if isinstance(given, Distribution) else 0
        steps = self.post.population.clock.steps(low, f"the delay of {self}", LONGEST_DELAY)
        return int(steps.min(initial=LONGEST_DELAY)), not isinstance(given, np.ndarray) or bool((steps > 0).any())

    def variant(self, weight: SynapseValue, delay: SynapseValue, realization: int | None = None) -> Self:
        """The same with other values. Wiring that is not shared takes its random numbers from a name of its own."""
        name = self.name if self.shared else Stream.UNSHARED.format(name=self.name, realization=realization)
        shortest, any_delay = self._limits_of(delay)
        return self._changed(name=name, weight=weight, delay=delay, shortest_delay=shortest, may_be_delayed=any_delay)

    @property
    def synapse(self) -> Synapse | None:
        """The model that was given to `Network.connect`, if any."""
        return self.state.model.synapse if self.state and isinstance(self.state.model, BoundSynapse) else None

    @property
    def junction(self) -> Junction | None:
        """The model that was given to `Network.couple`, if any."""
        return self.state.model if self.state and isinstance(self.state.model, Junction) else None

    #: Python would index it without end, where the number of edges is not yet known.
    __iter__ = None

    def __getitem__(self, key: Any) -> EdgeSelection:
        require_unmasked(key, f"an index into {self}")
        if self.state is None and not self.shared and self.wiring.has_random_count:
            raise InputError(f"{self} has another number of synapses in each realization; see connections()")
        key = key[0] if isinstance(key, tuple) and len(key) == 1 else key  # np.where gives a tuple
        chosen = EdgeSelection(self, detached(key))
        if self.count is not None:
            chosen.among(self.count)
        return chosen

    def __str__(self) -> str:
        return f"{self._noun} {self.name!r}"

    def __repr__(self) -> str:
        return f"<{self._noun.capitalize()} {self.name}: {self.wiring}>"


@dataclass(frozen=True, eq=False)
class EdgeSelection:
    """Some edges of a projection. How many it has may depend on the seed, so the key waits until that is known."""

    whole: Projection
    key: Any

    def among(self, count: int) -> Members:
        return indexed(range(count), self.key, self.whole, "edge")

    def __str__(self) -> str:
        key = self.key if isinstance(self.key, slice) else np.asarray(self.key).tolist()
        if isinstance(key, slice) and key != slice(None):
            key = ":".join("" if x is None else str(x) for x in (key.start, key.stop, key.step)).removesuffix(":")
        return self.whole.name if key == slice(None) else f"{self.whole.name}[{key}]"
