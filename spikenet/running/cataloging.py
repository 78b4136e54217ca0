"""Makes the catalog of a simulation's results: what it records, and which values it sweeps."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.beats import Landmark
from ..base.errors import InputError
from ..base.quantities import MILLISECOND, NUMBER, Unit
from ..lowering.lowered_network import LoweredNetwork
from ..network.indexing import ids_of
from ..network.network import Network
from ..network.population import SpikeSource
from ..network.probes import BeatProbe, TraceProbe, ValueProbe
from ..network.third_end import THIRD_INDEX
from ..network.value_set import ModelValues
from ..plan import Recording
from ..recordings.catalog import Catalog, Layout, Sweep, realization_numbers
from ..values.per_realization import PerRealization, require_rows, rows_for
from ..values.sampled import Sampled


def catalog_of(lowered: LoweredNetwork) -> Catalog:
    """Junctions and synapses are numbered here as users know them."""
    plan, context, network = lowered.plan, lowered.context, lowered.network
    edges = {name: x.state for name, x in (network.couplings | network.plastic).items() if x.state}
    counts = {name: lowered.parts[name].first_count for name in edges}
    declared = plan.populations[: len(network.populations) + len(edges)]  # The others are hidden, and never spike.
    probes = [probe for probe in network.probes if isinstance(probe, TraceProbe)]
    traces = tuple(
        replace(recording, neurons=ids_of(probe.neurons.among(counts[probe.owner])))
        if probe.owner in counts
        else recording
        for probe, recording in zip(probes, (share.declared for share in lowered.traces), strict=True)
    )
    at_spikes = zip(lowered.spike_values, (x for x in network.probes if isinstance(x, ValueProbe)), strict=True)
    numbers = lowered.assembly.numbers
    beats = sorted((x for x in network.probes if isinstance(x, BeatProbe)), key=lambda x: numbers[x.owner])
    first_notes = [
        plan.first_note_ids[numbers[owner]] + k * len(Landmark) * probe.neurons.population.size
        for owner, own in groupby(beats, lambda probe: probe.owner)
        for k, probe in enumerate(own)
    ]
    return Catalog(
        context.clock,
        context.seed,
        context.noise.seed,
        plan.real.name,
        context.realizations,
        {each.name: each.size for each in declared} | counts,
        np.array([*plan.first_ids[: len(declared)], *first_notes, plan.first_note_ids[-1]]),
        plan.spikes,
        plan.counts,
        traces,
        tuple((each.text, each.unit) for each in probes),
        {
            each.name: {key: text for key, text in each.model.definition.items() if isinstance(text, str)}
            for each in (*network.populations.values(), *edges.values())
            if isinstance(each, ModelValues)
        },
        {},
        spike_values=tuple((recording, probe.text, probe.unit) for recording, probe in at_spikes),
        beats=tuple((Recording(numbers[x.owner], x.neurons.ids, x.steps), x.criteria) for x in beats),
        tissues={name: Layout(tuple(x.sites), x.owners) for name, x in network.tissues.items()},
    )


def _declared_values(network: Network) -> list[tuple[str, str, Any, Unit]]:
    """Each with the names of its part and of itself, and its unit."""
    owners: list[Any] = [*network.populations.values(), *network.inputs.values(), *network.tissues.values()]
    owners += [projection.state for projection in (network.couplings | network.plastic).values()]
    values = [(x.name, name, value, x.units[name]) for x in owners for name, value in x.values.items()]
    values += [(x.name, "weight", x.weight, x.unit) for x in (*network.projections.values(), *network.sums.values())]
    for projection in network.edges.values():
        delays = {"delay": projection.delay} | {f"{name} delay": x for name, x in projection.pathway_delays.items()}
        values += [(projection.name, name, delay, MILLISECOND) for name, delay in delays.items()]
        values += [(projection.name, THIRD_INDEX, projection.third_index, NUMBER)] * (projection.third is not None)
    values += [(x.name, name, each, each.unit) for x in network.edges.values() for name, each in x.wiring.swept.items()]
    return values


def _swept_sources(network: Network) -> dict[str, int]:
    """For each spike source that has a list for each realization, the number of lists."""
    sources = (x for x in network.populations.values() if isinstance(x, SpikeSource))
    return {source.name: rows for source in sources if (rows := source.spikes.rows)}


def _sweep_length(network: Network) -> int:
    """How many realizations it takes to run all that the network sweeps."""
    lengths: dict[int, str] = {}
    for owner, name, value, _ in _declared_values(network):
        if isinstance(value, PerRealization) or (isinstance(value, Sampled) and value.per_realization):
            length = len(value) if isinstance(value, PerRealization) else value.values.shape[1]
            lengths.setdefault(length, f"{name!r} of {owner!r} has values for {length}")
    for name, rows in _swept_sources(network).items():
        lengths.setdefault(rows, f"{name!r} has spikes for {rows}")
    if len(lengths) > 1:
        raise InputError(
            f"the sweeps differ in their number of realizations: {', and '.join(lengths.values())}. "
            f"A Grid gives every combination; to run only the first {min(lengths)}, give that as realizations"
        )
    return next(iter(lengths), 1)


def declared_sweep(network: Network, realizations: Array) -> Sweep:
    return {
        (owner, name): (rows_for(value.values, realizations, f"{name!r} of {owner!r}"), unit)
        for owner, name, value, unit in _declared_values(network)
        if isinstance(value, PerRealization)
    }


def realizations_to_run(network: Network, given: int | Sequence[int] | Array | None) -> Array:
    numbers = realization_numbers(_sweep_length(network) if given is None else given)
    for name, rows in _swept_sources(network).items():  # Not only when their division's turn has come.
        require_rows(rows, numbers, f"spike source {name!r}")
    return numbers
