"""A network as plain data, with every default written out; docs/files.md gives the schema.

It is read off the parts themselves, so it is the network that runs, however that came about.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from ...base.beats import BeatCriteria
from ...base.clock import LAST_STEP
from ...base.quantities import MILLISECOND, NUMBER
from ...equations.junction import Junction
from ...equations.model import Model
from ...equations.neuron import Neuron
from ...equations.synapse import WEIGHT, Synapse
from ...network.inputs import Clamp, Input, OrnsteinUhlenbeck, PoissonInput, Pulses, Sine, Waveform
from ...network.junctions import JunctionValues, Side, junction_projection, sides_of
from ...network.network import Network
from ...network.periodic import TIMES, Normalizing, Periodic, RegularStatements
from ...network.placement import Placement
from ...network.population import (
    Cells,
    CorrelatedSource,
    EventSource,
    PoissonSource,
    Population,
    Selection,
    SpikeSource,
)
from ...network.probes import BeatProbe, CountProbe, LeadProbe, Probe, TraceProbe, ValueProbe
from ...network.projection import EdgeSelection, Projection, SameAs
from ...network.roles import stateful_variables, summed_variables
from ...network.spike_times import SpikeTimes
from ...network.synapses import (
    SOURCE,
    SynapseValues,
    first_pathway,
    graded_projection,
    plastic_projection,
    static_projection,
)
from ...network.third_end import Third
from ...network.value_set import ModelValues
from .packing import Record, digest_of, entries
from .tissue import tissue_from, tissue_record
from .values import (
    declared_record,
    model_from,
    records_by_name,
    rule_from,
    rule_record,
    value_from,
    value_record,
    values_by_name,
)

#: Stands for the start value of a junction's variable that is solved for.
_STATIONARY = {"kind": "stationary"}
_WEIGHTED = "name pre post variable wiring self_connections weight"


def fingerprint(network: Network) -> str:
    """Equal for networks with the same parts, values and recordings.

    Positions count only where something reads them, since cells can be placed while a simulation runs.
    """
    edges = network.edges.values()
    measured = {end.population.name for each in edges if each.reads_distances for end in (each.pre, each.post)}
    record = network_record(network)
    for population in record["populations"]:
        if population["name"] not in measured:
            population["placement"] = None
    return digest_of(record)


def changed_edges(old: Network, new: Network) -> list[str]:
    """The projections, sums and couplings of one network that another declares in a different way."""
    kinds = {"projections": _projection_record, "sums": _sum_record, "couplings": _coupling_record}
    return [
        name
        for kind, record in kinds.items()
        for name, edges in getattr(old, kind).items()
        if (again := getattr(new, kind).get(name)) is not edges
        and (again is None or digest_of(record(again)) != digest_of(record(edges)))
    ]


def driven_names(network: Network, cells: Cells) -> frozenset[str]:
    """Those that change during a run, which decides the integration methods that apply."""
    pulses = (each for each in network.inputs.values() if isinstance(each, Waveform))
    pulsed = {each.variable for each in pulses if each.target.population is cells}
    edges, inputs = network.edges.values(), network.inputs.values()
    return frozenset(stateful_variables(edges, inputs, cells) | summed_variables(edges, cells) | pulsed)


def _is_stationary(record: Any) -> bool:
    return isinstance(record, dict) and record["kind"] == _STATIONARY["kind"]


def _span_record(span: range | slice) -> Record:
    return {"first": span.start, "end": span.stop, "every": span.step}


def _part_record(part: Selection | EdgeSelection) -> Record:
    name, key = (part.population.name, part._members) if isinstance(part, Selection) else (part.whole.name, part.key)
    if isinstance(part, Selection) and part.is_whole:
        # Of one neuron, [::2] is the whole too, and is read back as that.
        key = range(len(part))
    return {"of": name, "members": _span_record(key) if isinstance(key, range | slice) else np.asarray(key)}


def _values_record(cells: ModelValues) -> Record:
    """What was not given is zero."""
    return {
        name: value_record(cells.given[name]) if name in cells.given else declared_record(np.zeros(()), unit)
        for name, unit in cells.units.items()
    }


def _placement_record(placement: Placement) -> Record:
    return {"positions": placement.positions, "box": placement.box, "periods": placement.periods}


def _weighted_record(edges: Projection) -> Record:
    return {
        "name": edges.name,
        "pre": _part_record(edges.pre),
        "post": _part_record(edges.post),
        "variable": edges.outputs[0].variable.name,
        "wiring": rule_record(edges.wiring),
        "self_connections": not edges.skips_self,
        "weight": declared_record(edges.weight, edges.unit),
    }


def _third_record(projection: Projection) -> Record | None:
    if projection.third is None:
        return None
    return {"cells": _part_record(projection.third), "index": declared_record(projection.third_index, NUMBER)}


def _projection_record(projection: Projection) -> Record:
    plasticity = None
    if isinstance(projection.state, SynapseValues):
        plasticity = {
            "model": records_by_name(projection.state.model.resolved()),
            "values": {name: each for name, each in _values_record(projection.state).items() if name != WEIGHT},
            "delays": {name: declared_record(x, MILLISECOND) for name, x in projection.pathway_delays.items()},
            "modulator": None if projection.modulator is None else _part_record(projection.modulator),
            "third": _third_record(projection),
        }
    delay = declared_record(projection.delay, MILLISECOND)
    options = {"delay": delay, "shared": projection.shared, "exact": projection.is_exact}
    return _weighted_record(projection) | options | {"plasticity": plasticity}


def _sum_record(edges: Projection) -> Record:
    """With a delay or a formula it has a synapse model, and is stored as a projection is."""
    return _projection_record(edges) if edges.state else _weighted_record(edges) | {"source": edges.reads[SOURCE].name}


def _coupling_record(coupling: Projection) -> Record:
    state = coupling.state
    assert isinstance(state, JunctionValues)
    units = state.units
    return {
        "name": coupling.name,
        "sides": [
            {"cells": _part_record(x.neurons), "voltage": x.voltage, "current": x.current} for x in sides_of(coupling)
        ],
        "wiring": rule_record(coupling.wiring),
        "model": records_by_name(state.model.resolved(())),
        "values": _values_record(state)
        | {name: declared_record(each, units[name]) for name, each in state.per_direction.items()}
        | dict.fromkeys(state.stationary, _STATIONARY),
    }


_INPUTS = {
    "poisson": (PoissonInput, "rate weight"),
    "pulses": (Pulses, "amplitude start width period interval count"),
    "sine": (Sine, "amplitude frequency phase offset start stop"),
    "ornstein_uhlenbeck": (OrnsteinUhlenbeck, "mean std tau start stop"),
    "clamp": (Clamp, "value start stop"),
}
_INPUT_OPTIONS = {"poisson": "sources", "pulses": "rounds_width"}


def _periodic_record(source: Periodic) -> Record:
    values = dict.fromkeys(TIMES) | {name: declared_record(x, source.units[name]) for name, x in source.values.items()}
    if isinstance(source, Normalizing):
        return {"name": source.name, "kind": "normalization", "projection": source.projection.name, "values": values}
    assert isinstance(source, RegularStatements)
    target = _part_record(source.target)
    return {"name": source.name, "kind": "statements", "target": target, "text": source.text, "values": values}


def _input_record(source: Input) -> Record:
    if isinstance(source, Periodic):
        return _periodic_record(source)
    kind, names = next((kind, names) for kind, (made, names) in _INPUTS.items() if isinstance(source, made))
    values = {name: declared_record(each, source.units[name]) for name, each in source.values.items()}
    head = {"name": source.name, "kind": kind, "target": _part_record(source.target), "variable": source.variable}
    options = {name: getattr(source, name) for name in _INPUT_OPTIONS.get(kind, "").split()}
    return head | {"values": dict.fromkeys(names.split()) | values} | options


#: The entries that each kind of recording has beside those of all.
_RECORDINGS = {
    "spikes": "",
    "spike_values": "expression",
    "counts": "pooled",
    "trace": "expression mean",
    "ecg": "label source weights",
    "beats": " ".join(BeatCriteria._fields),
}


def _probe_record(probe: Probe) -> Record:
    common = {"part": _part_record(probe.neurons), "steps": _span_record(probe.steps)}
    if isinstance(probe, LeadProbe):
        return {"kind": "ecg", **common, "label": probe.text, "source": probe.source, "weights": probe.weights}
    if isinstance(probe, BeatProbe):
        return {"kind": "beats", **common, **probe.criteria._asdict()}
    if isinstance(probe, ValueProbe):
        return {"kind": "spike_values", **common, "expression": probe.text}
    if isinstance(probe, TraceProbe):
        return {"kind": "trace", **common, "expression": probe.text, "mean": probe.mean}
    return (
        {"kind": "counts", **common, "pooled": probe.pooled}
        if isinstance(probe, CountProbe)
        else {"kind": "spikes", **common}
    )


def network_record(network: Network) -> Record:
    models: dict[tuple[Model, frozenset[str], frozenset[str]], Record] = {}

    def population_record(population: Population) -> Record:
        placement = population.placement and _placement_record(population.placement)
        head = {"name": population.name, "size": population.size, "placement": placement}
        if isinstance(population, SpikeSource):
            spikes = population.spikes
            lists = {"ids": spikes.neurons, "steps": spikes.stamps, "counts": spikes.counts, "bounds": spikes.bounds}
            return head | {"kind": "spike_source", **lists}
        if isinstance(population, EventSource):
            return head | {"kind": "event_source", "cells": population.cells.name, "event": population.event}
        if not isinstance(population, Cells):
            kind = "correlated_source" if isinstance(population, CorrelatedSource) else "poisson_source"
            values = {name: declared_record(each, population.units[name]) for name, each in population.values.items()}
            return head | {"kind": kind, **values}
        if (key := (population.model, driven_names(network, population), frozenset(population.sampled))) not in models:
            models[key] = records_by_name(population.model.resolved(*key[1:]))
        return head | {"kind": "cells", "model": models[key], "values": _values_record(population)}

    return {
        "dt": network.clock.dt,
        "populations": list(map(population_record, network.populations.values())),
        "projections": list(map(_projection_record, network.projections.values())),
        "sums": [_sum_record(each) for each in network.sums.values()],
        "couplings": list(map(_coupling_record, network.couplings.values())),
        "tissues": list(map(tissue_record, network.tissues.values())),
        "inputs": list(map(_input_record, network.inputs.values())),
        "recordings": list(map(_probe_record, network.probes)),
    }


class _Reader:
    """It makes the parts directly: a model's names could clash with the keywords of the network's methods."""

    def __init__(self, dt: float) -> None:
        self.network, self._models = Network(MILLISECOND.attach(dt)), dict[str, Any]()
        #: By name, what makes each projection, sum and coupling, once. One that is reused may come later in the file.
        self.edges: dict[str, Callable[[], Projection]] = {}

    def _wiring(self, record: Record) -> Any:
        return self.edges[entries(record, "kind of")[1]]() if record["kind"] == SameAs.kind else rule_from(record)

    def _model(self, record: Record, made: type) -> Any:
        """Parts that had one model share it again, and it is parsed once."""
        if (key := digest_of(record)) not in self._models:
            self._models[key] = model_from(record, made)
        return self._models[key]

    def _time(self, steps: Any) -> Any:
        return MILLISECOND.attach(self.network.clock.time(steps))

    def _part(self, record: Record) -> Any:
        name, members = entries(record, "of members")
        whole, span = self.network[name], entries(members, "first end every") if isinstance(members, dict) else None
        if not isinstance(whole, Population):
            return whole[slice(*span) if span else members]
        part = Selection(whole, range(*span) if span else members)
        return whole if part.is_whole else part

    @staticmethod
    def _require_all_values(cells: ModelValues | None, values: Record, *others: str) -> None:
        assert cells is not None
        entries(values, " ".join(name for name in cells.units if name not in others))

    def population(self, record: Record) -> Population:
        head, clock = "name size placement kind", self.network.clock
        made: Population
        match record["kind"]:
            case "cells":
                name, size, placement, _, model, values = entries(record, f"{head} model values")
                made = Cells(name, size, clock, self._model(model, Neuron), values_by_name(values))
                self._require_all_values(made, values)
            case "spike_source":
                name, size, placement, _, *lists = entries(record, f"{head} ids steps counts bounds")
                made = SpikeSource(name, size, clock, SpikeTimes(*lists).checked(size), None)
            case "event_source":
                name, _, placement, _, cells, event = entries(record, f"{head} cells event")
                made = EventSource(name, self.network[cells], event)
            case "poisson_source":
                name, size, placement, _, rate = entries(record, f"{head} rate")
                made = PoissonSource(name, size, clock, value_from(rate))
            case "correlated_source":
                name, size, placement, _, rate, correlation = entries(record, f"{head} rate correlation")
                made = CorrelatedSource(name, size, clock, value_from(rate), value_from(correlation))
            case kind:
                raise ValueError(f"unknown kind of population {kind!r}")
        if placement is not None:
            made.place(Placement(*entries(placement, "positions box periods")))
        return made

    def projection(self, record: Record) -> Projection:
        name, pre, post, variable, rule, self_connections, weight, delay, shared, exact, plasticity = entries(
            record, f"{_WEIGHTED} delay shared exact plasticity"
        )
        common = (name, self._part(pre), self._part(post), variable, self._wiring(rule))
        options = {"weight": value_from(weight), "delay": value_from(delay)}
        options |= {"self_connections": self_connections, "shared": shared, "exact": exact}
        if plasticity is None:
            return static_projection(*common, **options)
        model, values, delays, modulator, third = entries(plasticity, "model values delays modulator third")
        synapse = self._model(model, Synapse)
        if delays:
            options["delay"] = {first_pathway(synapse): options["delay"]} | values_by_name(delays)
        heard = modulator and self._part(modulator)
        if third is not None:
            cells, index = entries(third, "cells index")
            third = Third(self._part(cells), value_from(index))
        made = plastic_projection(*common, synapse, heard, values_by_name(values), third, **options)
        self._require_all_values(made.state, values, WEIGHT)
        return made

    def sum(self, record: Record) -> Projection:
        if "plasticity" in record:
            return self.projection(record)
        name, pre, post, variable, rule, self_connections, weight, source = entries(record, f"{_WEIGHTED} source")
        options = {"weight": value_from(weight), "self_connections": self_connections}
        return graded_projection(
            name, self._part(pre), source, self._part(post), variable, self._wiring(rule), **options
        )

    def coupling(self, record: Record) -> Projection:
        name, sides, rule, model, values = entries(record, "name sides wiring model values")
        ends = (entries(each, "cells voltage current") for each in sides)
        one, other = (Side(self._part(cells), voltage, current) for cells, voltage, current in ends)
        given = {name: value_from(each) for name, each in values.items() if not _is_stationary(each)}
        made = junction_projection(name, (one, other), self._wiring(rule), self._model(model, Junction), given)
        self._require_all_values(made.state, values)
        return made

    def input(self, record: Record) -> Input:
        if record["kind"] == "statements":
            name, _, target, text, values = entries(record, "name kind target text values")
            return RegularStatements(
                name, self._part(target), text, *map(value_from, entries(values, "every start stop"))
            )
        if record["kind"] == "normalization":
            name, _, edges, values = entries(record, "name kind projection values")
            return Normalizing(name, self.network[edges], *map(value_from, entries(values, "total every start stop")))
        made, names = _INPUTS[record["kind"]]
        keys = f"name kind target variable values {_INPUT_OPTIONS.get(record['kind'], '')}"
        name, _, target, variable, values, *options = entries(record, keys)
        given = list(map(value_from, entries(values, names)))
        if made is Pulses:
            amplitude, *times, count = given
            given = [amplitude, dict(zip(names.split()[1:-1], times, strict=True)), count]
        return made(name, self._part(target), variable, *given, *options)

    def add_recording(self, record: Record) -> None:
        kind, part, steps, *others = entries(record, f"kind part steps {_RECORDINGS[record['kind']]}")
        start, stop, every = (None if x == LAST_STEP else self._time(x) for x in entries(steps, "first end every"))
        if kind in ("spikes", "spike_values"):
            self.network.record_spikes(self._part(part), variables=others, start=start, stop=stop)
        elif kind == "ecg":
            self.network._record_lead(self._part(part), range(*entries(steps, "first end every")), *others)
        elif kind == "beats":
            self.network._record_beats(self._part(part), BeatCriteria(*others), start, stop)
        elif kind == "counts":
            self.network.record_counts(self._part(part), every, pooled=others[0], start=start, stop=stop)
        else:
            self.network.record(self._part(part), others[0], every, mean=others[1], start=start, stop=stop)


def network_from(record: Record) -> Network:
    dt, populations, projections, sums, couplings, tissues, inputs, recordings = entries(
        record, "dt populations projections sums couplings tissues inputs recordings"
    )
    reader = _Reader(dt)
    network = reader.network
    network.populations.update((each.name, each) for each in map(reader.population, populations))
    network.tissues.update((each["name"], tissue_from(each, network.populations)) for each in tissues)
    kinds = (
        (network.projections, reader.projection, projections),
        (network.sums, reader.sum, sums),
        (network.couplings, reader.coupling, couplings),
    )
    reader.edges.update((each["name"], cache(partial(make, each))) for _, make, records in kinds for each in records)
    for register, _, records in kinds:
        register.update((each["name"], reader.edges[each["name"]]()) for each in records)
    network.inputs.update((each.name, each) for each in map(reader.input, inputs))
    for each in recordings:
        reader.add_recording(each)
    return network.frozen()
