"""Lowers a network: makes a part of everything that was declared, and a Plan of the parts."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from .. import plan
from ..algebra.expr import Expr
from ..base.errors import InputError
from ..network.indexing import ids_of
from ..network.network import Network
from ..network.parts import address_of
from ..network.population import Cells, CorrelatedSource, EventSource, PoissonSource, SpikeSource
from ..network.probes import CountProbe, Probe, SpikeProbe, TraceProbe, ValueProbe
from ..network.projection import Projection
from ..network.roles import has_counted_spikes
from .context import BuildContext
from .lowered_network import LoweredNetwork, receivers_of, require_stable, with_helpers
from .parts.cells import CellsPart
from .parts.clock_driven_synapses import ClockDrivenSynapses
from .parts.events import EventSourcePart
from .parts.graded import GradedSynapses
from .parts.junctions import Junctions
from .parts.part import Assembly, Part
from .parts.plastic import PlasticSynapses
from .parts.separate_plastic import SeparatePlasticSynapses
from .parts.sources import CorrelatedSourcePart, InputPart, PoissonSourcePart, SpikeSourcePart
from .parts.static import StaticSynapses
from .parts.tissue import TissuePart
from .passes.capacity import require_capacity
from .passes.traces import joined_traces

_Build = Callable[[Any, Network, Mapping[str, int], BuildContext], Part]
_POPULATIONS: dict[type, _Build] = {
    Cells: CellsPart.build,
    EventSource: EventSourcePart.build,
    CorrelatedSource: CorrelatedSourcePart.build,
    PoissonSource: PoissonSourcePart.build,
    SpikeSource: SpikeSourcePart.build,
}
#: By whether the edges carry spikes, and whether they have state.
_PROJECTIONS: dict[tuple[bool, bool], _Build] = {
    (True, False): StaticSynapses.build,
    (True, True): PlasticSynapses.build,
    (False, False): GradedSynapses.build,
    (False, True): Junctions.build,
}


def _gathered(network: Network) -> dict[str, Projection]:
    """Those that act within their neurons' code. Each kind goes by name, so the order of declaring changes no sum."""
    clock_driven = (each for each in network.projections.items() if each[1].is_clock_driven)
    return dict([*sorted(network.couplings.items()), *sorted(network.sums.items()), *sorted(clock_driven)])


def _acting_on(network: Network) -> dict[str, list[str]]:
    acting: dict[str, list[str]] = {name: [] for name in network.populations}
    for name, source in sorted(network.inputs.items()):
        acting[source.target.population.name].append(name)
    for name, tissue in network.tissues.items():
        for cells in tissue.populations:
            acting[cells.name].append(name)
    for name, projection in _gathered(network).items():
        for population in dict.fromkeys(output.variable.population.name for output in projection.outputs):
            acting[population].append(name)
    return acting


def _recording(assembly: Assembly, probe: Probe, pooled: bool) -> plan.Recording:
    owner, key = address_of(probe.neurons)
    ids = ids_of(assembly.parts[owner].members(key))
    if isinstance(probe, TraceProbe) and pooled and not len(ids):
        raise InputError(f"the recording of {probe.neurons} has no junctions or synapses to average")
    return plan.Recording(assembly.numbers[owner], ids, probe.steps, pooled)


def build(network: Network, context: BuildContext) -> LoweredNetwork:
    require_capacity(network, len(context.realizations))
    numbers = {name: k for k, name in enumerate([*network.populations, *network.couplings, *network.plastic])}
    traces = [probe for probe in network.probes if isinstance(probe, TraceProbe)]
    sampled: dict[str, list[Expr]] = defaultdict(list)
    for probe in traces:
        sampled[probe.owner].append(probe.expr)

    def projection_part(projection: Projection) -> Part:
        kind = (projection.carries_spikes, projection.state is not None)
        make = ClockDrivenSynapses.build if projection.is_clock_driven else _PROJECTIONS[kind]
        if kind == (True, True) and projection.has_own_edges and len(context.realizations) > 1:
            make = SeparatePlasticSynapses.build
        return make(projection, network, numbers, context)

    parts = {name: _POPULATIONS[type(x)](x, network, numbers, context) for name, x in network.populations.items()}
    parts |= {name: InputPart.build(x, network, numbers, context) for name, x in network.inputs.items()}
    parts |= {name: TissuePart.build(x, network, numbers, context) for name, x in network.tissues.items()}
    parts |= {name: projection_part(x) for name, x in _gathered(network).items()}
    totals = {key: total for part in parts.values() for key, total in part.totals(numbers).items()}
    counted = {name for name, x in network.populations.items() if has_counted_spikes(network.plastic.values(), x)}
    assembly = Assembly(parts, numbers, _acting_on(network), {}, dict(sampled), totals, counted)
    demanding = require_stable(assembly, parts, context)  # before the time is spent on synapses
    parts = parts | {name: projection_part(x) for name, x in network.projections.items() if name not in parts}
    assembly = with_helpers(replace(assembly, parts=parts), parts.values())
    assembly = replace(assembly, receivers=receivers_of(assembly.parts, assembly.numbers, {}))
    at_spikes = [_recording(assembly, x, False) for x in network.probes if isinstance(x, ValueProbe)]
    recorded, shares = joined_traces([(_recording(assembly, x, x.mean), x.expr) for x in traces])
    sampled = {name: [expr for x, expr in recorded if x.population == numbers[name]] for name in sampled}
    assembly = replace(assembly, sampled=sampled)
    outline = plan.Plan(
        real=context.real,
        realizations=context.realizations,
        populations=(),
        receivers={},
        spikes=tuple(_recording(assembly, x, False) for x in network.probes if isinstance(x, SpikeProbe)),
        counts=tuple(_recording(assembly, x, x.pooled) for x in network.probes if isinstance(x, CountProbe)),
        traces=tuple(x for x, _ in recorded),
        totals=tuple(totals.values()),
        fanouts=(),
    )
    return LoweredNetwork(network, context, assembly, {}, outline, shares, at_spikes, demanding).relowered(
        assembly, assembly.numbers, 0, redelivers=True
    )
