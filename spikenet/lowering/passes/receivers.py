"""Gives each population its receivers, and each of those a scale at which no weight is lost."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple
from weakref import WeakKeyDictionary

from ... import plan
from ...base.errors import MustRunApart
from ...network.network import Network
from ...network.population import Cells
from ...network.projection import Projection


class Inlet(NamedTuple):
    """Where a receiver's sums go."""

    #: The variable's name. For the sums of an exact projection, which shares them with no other, see `label_of`.
    label: str
    #: Whether they land after the integration, just before the threshold is tested.
    jumps: bool
    #: A plastic projection's name. Each has sums of its own, since it needs most of their bits.
    owner: str = ""

    @property
    def variable(self) -> str:
        return self.label.partition(" ")[0]


def label_of(variable: str, projection: Projection, pathway: str = "") -> str:
    """Checkpoints name input on its way by this."""
    return f"{variable} from {projection.declared_name} {pathway}".rstrip() if projection.is_exact else variable


#: For each inlet of a population, its receiver and the power of two that one unit of its sums is worth.
Receivers = Mapping[Inlet, tuple[plan.Receiver, int]]
#: By population and inlet, the exponents of the input that is already on its way.
Backlog = Mapping[tuple[str, Inlet], int]


class Feed(NamedTuple):
    """A projection's input to one inlet of a population."""

    population: str
    inlet: Inlet
    #: Of the quantum of its weights; None if they are all zero.
    exponent: int | None
    #: For an exact projection, the exponent below which the sums of these weights could overflow.
    finest: int | None = None


_inlets = WeakKeyDictionary[Projection, list[Inlet]]()


def inlets_of(projection: Projection) -> list[Inlet]:
    """These follow from what was declared, not from what was drawn, so that another seed needs no compiling."""
    if projection in _inlets:
        return _inlets[projection]
    owner, possible = projection.name if projection.state else "", list[Inlet]()
    for _, cells, variable in (
        output.variable for output in projection.outputs if not output.is_summed and not projection.is_clock_driven
    ):
        assert isinstance(cells, Cells)
        is_tested = cells.model.tests(variable) and projection.can_jump
        possible += [Inlet(label_of(variable, projection), False, owner)] * (
            not is_tested or projection.shortest_delay == 0
        )
        possible += [Inlet(label_of(variable, projection), True, owner)] * (is_tested and projection.may_be_delayed)
    return _inlets.setdefault(projection, possible)


def inlets_for_any_delay(projection: Projection) -> list[Inlet]:
    """Those of a projection whose delays were set. They include the one where its earlier spikes wait."""
    return inlets_of(projection._changed(shortest_delay=0, may_be_delayed=True))


def static_inputs(network: Network) -> list[tuple[str, str, bool]]:
    """Population, variable and whether it jumps. Only these can have input on its way between two steps."""
    inlets = ((x.post.population.name, inlet) for x in network.projections.values() for inlet in inlets_of(x))
    return sorted({(name, inlet.label, inlet.jumps) for name, inlet in inlets if not inlet.owner})


def scaled_receivers(feeds: Iterable[Feed], numbers: Mapping[str, int], backlog: Backlog) -> dict[str, Receivers]:
    """By population."""
    fed: dict[str, dict[Inlet, list[Feed]]] = defaultdict(lambda: defaultdict(list))
    for feed in feeds:
        fed[feed.population][feed.inlet].append(feed)

    def scaled(population: str, number: int, inlet: Inlet) -> tuple[plan.Receiver, int]:
        own = fed[population][inlet]
        known = (x for x in (*(feed.exponent for feed in own), backlog.get((population, inlet))) if x is not None)
        exponent, limits = min(known, default=0), {None if feed.exponent is None else feed.finest for feed in own}
        allowed = max((exponent, *(x for x in limits if x is not None)))
        if allowed > exponent and len(limits) > 1:
            raise MustRunApart  # No one quantum suits the weights of all realizations.
        return plan.Receiver(numbers[population], number), allowed

    return {name: {x: scaled(name, k, x) for k, x in enumerate(sorted(fed[name]))} for name in numbers}
