"""A population that spikes for a custom event of some cells."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from ... import plan
from ...algebra.expr import Expr, cast, literal
from ...base.arrays import F64, I32
from ...base.state_names import at_event, had_event
from ...network.network import Network
from ...network.population import Cells, EventSource
from ...network.probes import ValueProbe
from ..code.binder import Binder
from ..code.notes import notes_for
from ..context import BuildContext
from .part import Assembly, Lowered
from .sources import SourcePart


def value_probes(network: Network, owner: str) -> list[ValueProbe]:
    """The values that are recorded with the spikes of one population."""
    return [probe for probe in network.probes if isinstance(probe, ValueProbe) and probe.owner == owner]


def announced_by(cells: Cells, network: Network) -> dict[str, Expr]:
    """What the cells store for their event sources to read, by the name of that state."""
    announced: dict[str, Expr] = {}
    for source in network.populations.values():
        if isinstance(source, EventSource) and source.cells is cells:
            announced[had_event(source.event)] = cast(cells.model.custom_events[source.event].condition, F64)
            announced |= {at_event(probe.text): probe.expr for probe in value_probes(network, source.name)}
    return announced


@dataclass(frozen=True, eq=False, kw_only=True)
class EventSourcePart(SourcePart):
    """Like all links, its own show the end of the last step, so its spikes come a step after the events."""

    declared: EventSource
    #: The cells store these for it to read.
    spike_values: Sequence[ValueProbe]

    @classmethod
    def build(cls, source: EventSource, network: Network, numbers: Mapping[str, int], context: BuildContext) -> Self:
        probes = value_probes(network, source.name)
        return cls(name=source.name, context=context, declared=source, size=source.size, spike_values=probes)

    def lower(self, assembly: Assembly, now: int) -> Lowered:
        binder, cells = Binder(self.context, self.name, {}), assembly.numbers[self.declared.cells.name]
        size = binder.number(self.size, I32)
        occurred, *values = (
            plan.near(binder.link(cells, name), binder.real, literal(0, I32), size)
            for name in (had_event(self.declared.event), *(at_event(x.text) for x in self.spike_values))
        )
        fired, noted = occurred > 0, zip(self.spike_values, values, strict=True)
        notes = tuple(note for probe, value in noted for note in notes_for(probe, binder, [(fired, value)]))
        code = plan.Code(
            blocks=(plan.Block(plan.Period(1), emits=(plan.Emission(plan.SPIKE, fired),), notes=notes),),
            tables=tuple(table.dtype for table in binder.tables),
            links=tuple(binder.links.values()),
        )
        population = plan.PopulationPlan(self.name, self.size, code, (), tuple(binder.tables), 1, tuple(binder.links))
        return self._lowered(population, assembly)
