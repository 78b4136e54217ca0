"""The one form of code in a Plan: a list of blocks, each of which changes state when its trigger comes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from typing import NamedTuple

from ..algebra.expr import Expr, walk
from ..base.arrays import Type
from .levels import Level

#: Subnormal values are flushed to zero after so many of a population's own steps.
FLUSH_EVERY = 16


class Domain(Enum):
    """What a block runs over."""

    #: Every neuron of a population. Edges that act on every step, as gated junctions do, are such a population too.
    NEURONS = "neurons"
    #: Those edges of a projection that an event reaches.
    EDGES = "edges"


class Period(NamedTuple):
    """A trigger that comes in step n if n + 1 is a multiple of `steps`."""

    steps: int


class Event(NamedTuple):
    """A trigger that comes for single neurons or edges."""

    name: str


SPIKE = Event("spike")
#: For edges: a source's spike arrives, the target has spiked, and a neuron of the modulator has spiked.
PRE, POST, MODULATOR = Event("on_pre"), Event("on_post"), Event("on_modulator")
#: For edges: the steps that meet its block's condition. It changes only the synapses, all of them.
REGULAR = Event("regularly")
#: For edges, on every step. The first changes only the synapses, of the targets that meet its block's condition. The
#: second changes only the state of the targets, all of them.
CATCH_UP, ACCUMULATE = Event("catch_up"), Event("accumulate")


def delayed_post(number: int) -> Event:
    """For edges: a target's spike has come to the end of one of the `post_pathways` of their `SynapseIndex`."""
    return Event(f"on_post {number}")


class Write(NamedTuple):
    """The new value of a state variable."""

    state: int
    value: Expr


class Emission(NamedTuple):
    """An event that a neuron has, for the later blocks of the same step."""

    event: Event
    #: A truth value or, for the spikes of sources, a count.
    occurs: Expr


class Note(NamedTuple):
    """A real value that is logged, with its step and neuron, wherever a condition holds. That should be seldom."""

    occurs: Expr
    value: Expr


class Delivery(NamedTuple):
    """A whole number that each edge adds to one of its target's receivers."""

    amount: Expr
    #: For spikes that are not early, and for those that are: what the amount is multiplied by, and the receiver.
    factors: tuple[Expr, Expr]
    receivers: tuple[int | None, int | None]


@dataclass(frozen=True)
class Block:
    """Statements that run together. All their expressions read the state as it was before the block."""

    trigger: Period | Event
    writes: tuple[Write, ...] = ()
    emits: tuple[Emission, ...] = ()
    reduces: tuple[Delivery, ...] = ()
    #: For CATCH_UP it reads nothing of the edge but its target, and for REGULAR nothing at all of the edge.
    condition: Expr | None = None
    #: For the first block of neurons.
    notes: tuple[Note, ...] = ()

    @property
    def roots(self) -> list[Expr]:
        """Its expressions, and so all that it reads."""
        delivered = (root for delivery in self.reduces for root in (delivery.amount, *delivery.factors))
        tested = [*(emission.occurs for emission in self.emits), *([] if self.condition is None else [self.condition])]
        noted = (root for note in self.notes for root in note)
        return [*(write.value for write in self.writes), *tested, *delivered, *noted]

    def rewritten(self, rule: Callable[[Expr], Expr]) -> "Block":
        """With what `rule` makes of the values that it writes, of the conditions of its events, and of its notes."""
        writes = tuple(write._replace(value=rule(write.value)) for write in self.writes)
        emits = tuple(emission._replace(occurs=rule(emission.occurs)) for emission in self.emits)
        return replace(self, writes=writes, emits=emits, notes=tuple(Note(*map(rule, note)) for note in self.notes))


@dataclass(frozen=True)
class Code:
    """What one neuron or edge does. Populations that differ only in size and values have equal code."""

    domain: Domain = Domain.NEURONS
    #: For neurons, the first is the step that integrates, and the others follow in their order.
    blocks: tuple[Block, ...] = ()
    state: tuple[Type, ...] = ()
    #: For edges, what each state variable is stored once for. Only PRE changes an axon's state, and only the other
    #: events a target's. Those writes read nothing of the edge or of its other end.
    levels: tuple[Level, ...] = ()
    tables: tuple[Type, ...] = ()
    receivers: int = 0
    #: Those that plastic synapses add to. They do so only in the step that takes the sums, so none is ever on its way.
    plastic_receivers: tuple[int, ...] = ()
    #: The expressions that are recorded.
    samples: tuple[Expr, ...] = ()
    #: The state that must stay finite.
    checked: tuple[int, ...] = ()
    #: The state that others read.
    shared: tuple[int, ...] = ()
    #: For each link, how often its population runs.
    links: tuple[int, ...] = ()
    #: The parts of the step that read other populations.
    gathered: tuple[Expr, ...] = ()
    #: For edges, whether their index lists `SpikesInFlight`. They then store nothing for an axon.
    has_spikes_in_flight: bool = False

    @property
    def static_receivers(self) -> tuple[int, ...]:
        return tuple(k for k in range(self.receivers) if k not in self.plastic_receivers)

    def on(self, trigger: Period | Event) -> Block:
        """The first block with this trigger, or an empty one."""
        return next((block for block in self.blocks if block.trigger == trigger), Block(trigger))

    @property
    def delayed_post(self) -> list[Block]:
        """The blocks on `delayed_post`, in their order."""
        return [self.on(delayed_post(k)) for k in range(len(self.blocks)) if self.on(delayed_post(k)) in self.blocks]

    @property
    def every(self) -> int:
        """The steps from one of its own steps to the next."""
        return next((block.trigger.steps for block in self.blocks if isinstance(block.trigger, Period)), 1)

    @property
    def flushes(self) -> bool:
        """Whether its last block is the one that sets tiny values to zero."""
        return len(self.blocks) > 1 and self.blocks[-1].trigger == Period(self.every * FLUSH_EVERY)

    @property
    def fired(self) -> Expr | None:
        """Whether, or how often, a neuron spikes in a step; None if it cannot."""
        return next((count for block in self.blocks for event, count in block.emits if event == SPIKE), None)

    @property
    def notes(self) -> tuple[Note, ...]:
        return self.blocks[0].notes if self.blocks else ()

    @cached_property
    def lane_sums(self) -> tuple[Expr, ...]:
        return tuple(expr for expr in walk(self.roots) if expr.op == "lane_sum")

    @property
    def is_event_driven(self) -> bool:
        return self.domain is Domain.EDGES

    @property
    def is_idle(self) -> bool:
        """Whether it has no step of its own."""
        return self.is_event_driven or (not (self.state or self.samples or self.receivers) and self.fired is None)

    def changes(self, block: Block, level: Level) -> dict[int, Expr]:
        """What a block of edges does to the state at one level."""
        return {state: value for state, value in block.writes if self.levels[state] == level}

    @property
    def roots(self) -> list[Expr]:
        return [*self.samples, *(root for block in self.blocks for root in block.roots)]
