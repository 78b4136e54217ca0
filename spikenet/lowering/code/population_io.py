"""What the rest of a network does to a population, and wants of it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...algebra.expr import Expr
from ...equations.system import Assignment
from ...network.inputs import Input
from ...network.probes import BeatProbe, ValueProbe
from ..passes.receivers import Receivers
from ..values.fields import Field
from .binder import Binder
from .variables import Variables

#: Works out a value from other populations, given the stored state of this one.
Gather = Callable[[Binder, Mapping[Any, Expr]], Expr]


@dataclass
class PopulationIO:
    """The parts that act on a population add to this before its code is written."""

    receivers: Receivers = field(default_factory=dict)
    #: With their values over the whole population.
    inputs: list[tuple[Input, Mapping[str, Field]]] = field(default_factory=list)
    #: For each variable that is summed afresh on every step, its terms in their order.
    gathered: dict[str, list[Gather]] = field(default_factory=dict)
    #: What clock-driven synapses do to the variables as a step begins, given when each of those is held.
    consumers: list[Callable[[Variables, Callable[[str], Expr | None]], None]] = field(default_factory=list)
    #: Statements that the consumers run, which bear on how the variables are stored.
    statements: Sequence[Assignment] = ()
    #: Further conditions under which a variable keeps its value.
    held: Mapping[str, Expr] = field(default_factory=dict)
    #: Whether others read how many spikes each neuron had in the last step.
    counts_spikes: bool = False
    sampled: Sequence[Expr] = ()
    #: Constants of each neuron that only those read, by their symbols' names.
    sampled_fields: Mapping[Any, Field] = field(default_factory=dict)
    #: The recordings that take notes, in the order of those.
    beats: Sequence[BeatProbe] = ()
    spike_values: Sequence[ValueProbe] = ()
    #: Expressions that are stored as the threshold sees them, for its event sources to read.
    announced: Mapping[str, Expr] = field(default_factory=dict)
    #: The variables that others read, and the expressions that are stored for them to read.
    watched: Collection[str] = ()
    published: Mapping[str, Expr] = field(default_factory=dict)
    #: More that is stored for them, each as a function of the state. It follows every change of that.
    derived: Mapping[str, Gather] = field(default_factory=dict)
    read_before_reset: Sequence[str] = ()
    #: The steps from one of the population's own steps to the next.
    every: int = 1
