"""Which parts and recordings of a network build on which."""

from collections.abc import Iterable
from typing import TypeAlias

from .inputs import Input
from .periodic import Normalizing
from .population import EventSource, Population
from .probes import Probe
from .projection import Projection
from .tissue import Tissue

#: What a declaration adds to a network.
Member: TypeAlias = Population | Projection | Input | Tissue | Probe


def bases(member: Member) -> set[str]:
    """The names of the parts that it cannot do without."""
    if isinstance(member, Probe):
        return {member.owner}
    if isinstance(member, Projection):
        ends = [*member.selections.values(), member.modulator]
        reused = {member.original.name} if member.original else set()
        return {end.population.name for end in ends if end is not None} | reused
    if isinstance(member, Tissue):
        return {cells.name for cells in member.populations}
    if isinstance(member, EventSource):
        return {member.cells.name}
    if isinstance(member, Normalizing):
        return {member.projection.name}
    return {member.target.population.name} if isinstance(member, Input) else set()


def dependents(parts: Iterable[Member], members: list[Member]) -> list[Member]:
    """The other members that build on the parts, directly or not."""
    given, found = set(parts), set[Member]()
    newest = given
    while names := {each.name for each in newest if not isinstance(each, Probe)}:
        newest = {each for each in members if not names.isdisjoint(bases(each))} - given - found
        found |= newest
    return [each for each in members if each in found]


def label(member: Member) -> str:
    if isinstance(member, Probe):
        kind = type(member).__name__.removesuffix("Probe").lower()
        return f"the {getattr(member, 'text', kind)} recording of {member.neurons}"
    return repr(member.name)


def listed(labels: Iterable[str]) -> str:
    """Short enough for a line."""
    distinct = list(dict.fromkeys(labels))
    return ", ".join(distinct[:6]) + f" and {len(distinct) - 6} more" * (len(distinct) > 6)
