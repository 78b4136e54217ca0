"""Which of PyNN's connectors are wiring rules of spikenet. The others list their synapses on the host."""

from typing import Any

from pyNN import connectors

from ..network import wiring
from .native import is_native
from .standard import unavailable

SmallWorldConnector = unavailable("SmallWorldConnector", "PyNN itself does not say what it does")


def wiring_rule(connector: Any, sources: list[int], targets: list[int]) -> wiring.Wiring | None:
    """The rule that joins each population of the sources to each of the targets, given their sizes, if one does."""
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
