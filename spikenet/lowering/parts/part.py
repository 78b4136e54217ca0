"""The interface of every lowered part of a network: lower it, get and set its values, and save what was set."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from ... import plan
from ...algebra.expr import Expr
from ...base.arrays import Array
from ...base.quantities import Unit
from ...base.state_names import SPIKE_COUNT
from ...network.edge_values import SynapseValue
from ...network.indexing import Members
from ...network.population import Cells, Population
from ...network.spike_times import SpikeTimes
from ...values.per_realization import ByRow
from ..code.binder import Binder
from ..code.population_io import PopulationIO
from ..context import BuildContext, Occasion, is_random
from ..passes.receivers import Feed, Inlet, Receivers
from ..passes.stability import CoupledSide, Demand
from ..values.fields import Field
from ..values.fixed_point import FixedPoint
from ..wiring.pathways import Axons


@dataclass(frozen=True)
class Assembly:
    """All parts of a network, as each sees the others."""

    parts: Mapping[str, Part]
    #: For the parts that are a population of the Plan, their numbers there.
    numbers: Mapping[str, int]
    #: For each population, the inputs and projections that act on it, in the order in which they do.
    acting_on: Mapping[str, Sequence[str]]
    receivers: Mapping[str, Receivers]
    #: For each part, the expressions that are recorded of it.
    sampled: Mapping[str, Sequence[Expr]]
    #: Sums over many neurons that several projections can share, each under a key.
    totals: Mapping[Any, plan.Total]
    #: The populations that store how often each neuron has just spiked.
    counted: Collection[str]


class Present(NamedTuple):
    """A network between two runs."""

    assembly: Assembly
    state: plan.StateReader
    #: That of the realizations that are running, which may have branched from others.
    context: BuildContext


class Lowered(NamedTuple):
    """A part's population in the Plan."""

    population: plan.PopulationPlan
    #: If given, it can make the tables for another value of a constant without writing the code again.
    binder: Binder | None = None


class Change(NamedTuple):
    """What `set` comes to. Nothing has happened yet, so a change that is refused later loses nothing."""

    part: Part
    #: The constants that have new values.
    constants: Collection[str] = ()
    #: New state, indexed [realization, element].
    state: Mapping[str, Array] = {}
    #: Whether spikes are delivered with other weights, or in other quanta.
    redelivers: bool = False
    #: Whether `state` is all of the part's state, with other names or lengths. Such a change also redelivers.
    replaces_state: bool = False
    #: Whether its hidden populations are to be made again. Such a change also redelivers.
    has_new_helpers: bool = False
    #: For those, by name: all their state, and for each element the old one whose input it takes over, or -1.
    helpers_state: Mapping[str, dict[str, Array]] = {}
    helpers_origins: Mapping[str, Array] = {}
    #: For plastic synapses of which nothing else changes: their index, with other spikes in flight.
    relisted: plan.SynapseIndex | None = None


class Incoming(NamedTuple):
    """Amounts that are to join the input on its way to one inlet."""

    population: str
    inlet: Inlet
    #: For each amount, its realization; None if all get the same.
    rows: Array | None
    targets: Array
    #: Counted from the step that comes next.
    steps: Array
    amounts: FixedPoint


class Injection(NamedTuple):
    """What spikes that are put on their way to synapses come to."""

    #: It comes first, and so makes the inlets and hidden populations that the rest needs.
    change: Change
    incoming: Sequence[Incoming] = ()
    #: By hidden population, its state once the spikes that arrive at once are counted.
    arrived: Mapping[str, Mapping[str, Array]] = {}


@dataclass(frozen=True)
class Settings:
    """All that has been set on a part since it was declared, apart from its state."""

    constants: Mapping[str, Field] = field(default_factory=dict)
    #: Weights are drawn again, so they come with the occasion on which they were given.
    weights: tuple[SynapseValue | ByRow, Occasion] | None = None
    spike_times: SpikeTimes | None = None
    #: For each name that was set at random, the last occasion of that.
    drawn: Mapping[str, Occasion] = field(default_factory=dict)
    #: In ms, and kept as the weights are.
    delays: tuple[SynapseValue | ByRow, Occasion] | None = None
    #: Once delays were set, but for an event-driven on_pre: by the label of a pathway, or as `SHARED_STATE`.
    axons: Mapping[str, Axons] = field(default_factory=dict)
    #: Of event-driven synapses: the spikes that were injected, or were on their way when delays were set. Static ones
    #: have an empty list once an injection has needed the inlets for any delay.
    in_flight: SpikeTimes | None = None
    #: With those: the synapses look up only the spikes that this step and later ones find.
    listed_until: int = -1


@dataclass(frozen=True, eq=False, kw_only=True)
class Part:
    """A population, input or projection with its present values. It never changes; `set` gives a new one.

    A `key` is what picks some of its elements, or None for all. The defaults here are those of a part that has nothing
    to do with the matter.
    """

    name: str
    #: The one that it was built with, from which declared values follow.
    context: BuildContext
    #: The values that are not state.
    constants: Mapping[str, Field] = field(default_factory=dict)
    settings: Settings = field(default_factory=Settings)

    # Lowering

    def lower(self, assembly: Assembly, now: int) -> Lowered:
        """Its code and tables from step `now` on, if it has a number."""
        raise NotImplementedError

    def act_on(self, population: Population, io: PopulationIO, assembly: Assembly) -> None:
        """Adds its share to the code of a population that it acts on."""

    def helpers(self, assembly: Assembly) -> Iterable[Part]:
        """The hidden populations that it needs."""
        return ()

    def newly_counted(self) -> Collection[str]:
        """The populations that must count their spikes for it, because of what has been set."""
        return ()

    def describe(self, name: str) -> str:
        return f"{name!r} of {self.name!r}"

    def feeds(self) -> Iterable[Feed]:
        """The inlets that it delivers spikes to."""
        return ()

    def fanouts(self, assembly: Assembly) -> Iterable[plan.Fanout]:
        return ()

    def totals(self, numbers: Mapping[str, int]) -> Mapping[Any, plan.Total]:
        return {}

    def readers(self, constants: Collection[str]) -> set[str]:
        """The populations of the Plan whose code or tables hold these constants of it."""
        return {self.name}

    def as_read_by_edges(self, name: str, assembly: Assembly) -> Field | plan.Link:
        """One of its values: the constant, or where its state is."""
        return self.constants[name] if name in self.constants else plan.Link(assembly.numbers[self.name], name)

    def coupled_sides(self, population: Cells, constants: Mapping[str, Field]) -> Iterable[CoupledSide]:
        """The conductances through which it joins the cells of a population, with these constants, to others."""
        return ()

    def demands(self, assembly: Assembly) -> list[Demand]:
        """How short it needs the time step to be. Whether there are any demands must not depend on its values."""
        return []

    # State

    def start_state(self, lowered: plan.PopulationPlan) -> dict[str, Array]:
        return {}

    def settled(self, present: Present) -> dict[str, Array]:
        """The state that follows from other values, as it must be now."""
        return {}

    def derived(self, present: Present, changed: Collection[str] | None) -> dict[str, Array]:
        """The state that is not saved and follows from the settled one: all of it, or what reads `changed` values."""
        return {}

    def moved(self, present: Present, step: int) -> Change:
        """What must change before the clock is put at another step. Random values then follow from that step alone."""
        return Change(replace(self, settings=replace(self.settings, drawn={})) if self.settings.drawn else self)

    @property
    def settles_with_time(self) -> bool:
        """Whether its settled state is hidden, and follows from the clock."""
        return False

    def spikes_held(self) -> Collection[str]:
        """The names of the state, if it has such, that stands for spikes on their way."""
        return (SPIKE_COUNT,)

    @property
    def home(self) -> str:
        """The part whose state may need settling once this one has been set."""
        return self.name

    def describe_fault(self, name: str, element: int, row: int, value: float, when: str) -> str:
        """The message for a state variable that has stopped being finite."""
        raise NotImplementedError

    def restored(self, settings: Settings) -> Change:
        """From the part as it was declared."""
        return Change(replace(self, settings=settings))

    @property
    def saves_weights(self) -> bool:
        return False

    @property
    def saves_delays(self) -> bool:
        return False

    # Reading and changing

    def members(self, key: Any) -> Members:
        """The places of some elements among its values and its state."""
        raise NotImplementedError

    @property
    def first_count(self) -> int:
        """The number of its elements in the first realization."""
        return len(self.members(None))

    def get(self, present: Present, key: Any, name: str) -> tuple[Array, Unit]:
        """In that unit, and indexed [realization, element]."""
        raise NotImplementedError

    def spread(self, present: Present, key: Any, name: str, value: Any, realizations: Array) -> tuple[str, Unit, Any]:
        """The proper name and the unit of what is to be set, and the value: as `ByRow`, if it has a row for each of
        these realizations."""
        raise NotImplementedError

    def set(self, present: Present, key: Any, name: str, value: Any) -> Change:
        """For what `spread` has returned, with only the rows of the realizations that are present."""
        raise NotImplementedError

    def _occasion(self, name: str, declared: Any, step: int) -> Occasion:
        """The next one for a value that takes the place of the `declared` one."""
        if (last := self.settings.drawn.get(name)) and last.step == step:
            return Occasion(step, last.repeat + 1)
        return Occasion(step, int(step == 0 and is_random(declared)))

    def _noting(self, name: str, value: Any, occasion: Occasion) -> Self:
        """With that occasion used up, if the value is random."""
        if not is_random(value):
            return self
        return replace(self, settings=replace(self.settings, drawn={**self.settings.drawn, name: occasion}))
