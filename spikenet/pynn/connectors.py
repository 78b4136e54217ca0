"""Which of PyNN's connectors are wiring rules of spikenet. The others list their synapses on the host."""

from typing import Any

from pyNN import connectors

from ..network import wiring
from .distances import Layout, distance_rule
from .groups import Group
from .native import is_native
from .populations import parts_of
from .standard import unavailable

SmallWorldConnector = unavailable("SmallWorldConnector", "PyNN itself does not say what it does")


def _by_distance(projection: Any) -> wiring.Wiring | None:
    """A population has only one layout in a network, so there is no rule if its spaces or positions differ."""
    layouts: dict[Group, Layout] = {}
    for cells, is_target in ((projection.pre, False), (projection.post, True)):
        for part in parts_of(cells):
            layout = Layout.of(getattr(part, "grandparent", part), projection.space, is_target)
            if not layout.equals(layouts.setdefault(part._group, part._group.layout or layout)):
                return None
    if rule := distance_rule(projection._connector.distance_function, list(layouts.values())):
        for group, layout in layouts.items():
            group.layout = layout
    return rule


def wiring_rule(projection: Any) -> wiring.Wiring | None:
    """The rule that joins each population of the sources to each of the targets, if one does."""
    connector = projection._connector
    sources, targets = ([part.size for part in parts_of(cells)] for cells in (projection.pre, projection.post))
    kind = type(connector)  # A subclass may connect in any way.
    is_whole = len(sources) == len(targets) == 1
    if getattr(connector, "allow_self_connections", True) == "NoMutual":
        return None
    if kind is connectors.AllToAllConnector:
        return wiring.AllToAll()
    if kind is connectors.OneToOneConnector:
        return wiring.OneToOne() if is_whole and sources == targets else None
    if not is_native(getattr(connector, "rng", None)):
        return None
    if kind is connectors.FixedProbabilityConnector:
        return wiring.FixedProbability(min(connector.p_connect, 1))
    if kind is connectors.DistanceDependentProbabilityConnector:
        return _by_distance(projection)
    if not isinstance(count := getattr(connector, "n", None), int):
        return None
    repeats, excluded = bool(connector.with_replacement), not connector.allow_self_connections
    if kind is connectors.FixedTotalNumberConnector and is_whole:
        return wiring.FixedTotal(count, repeats=repeats)
    for base, rule, partners in (
        (connectors.FixedNumberPreConnector, wiring.FixedInDegree, sources),
        (connectors.FixedNumberPostConnector, wiring.FixedOutDegree, targets),
    ):
        # Asked for more partners than there are, PyNN takes all of them several times.
        if kind is base and len(partners) == 1 and (repeats or count <= partners[0] - excluded):
            return rule(count, repeats=repeats)
    return None
