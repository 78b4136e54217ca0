"""A result's catalog as plain JSON and arrays. The root's attributes hold the rest of it."""

from collections.abc import Mapping
from typing import Any

from ...base.beats import BeatCriteria
from ...base.clock import Clock
from ...plan import Recording
from ...recordings.catalog import Catalog, Layout, Sweep, Timings
from ...recordings.failures import Failure
from .packing import Packed, entries, pack, unpack
from .values import unit_from, unit_record


def catalog_attributes(catalog: Catalog) -> dict[str, Any]:
    return {
        "seed": str(catalog.seed),
        "noise_seed": str(catalog.noise_seed),
        "dt_ms": catalog.clock.dt,
        "precision": catalog.precision,
        "numerics_version": catalog.numerics_version,
        "network_fingerprint": catalog.network_fingerprint,
    }


def sweep_entries(sweep: Sweep) -> list[dict[str, Any]]:
    return [
        {"part": part, "name": name, "values": values, "unit": unit_record(unit)}
        for (part, name), (values, unit) in sweep.items()
    ]


def sweep_from(entries: list[dict[str, Any]]) -> Sweep:
    return {(entry["part"], entry["name"]): (entry["values"], unit_from(entry["unit"])) for entry in entries}


def timing_entries(timings: Timings) -> list[dict[str, Any]]:
    return [{"part": part, "name": name, "step": step, "values": x} for (part, name, step), x in timings.items()]


def timings_from(records: list[dict[str, Any]]) -> Timings:
    return {(record["part"], record["name"], record["step"]): record["values"] for record in records}


def failure_entries(failures: tuple[Failure, ...]) -> list[dict[str, Any]]:
    return [{"realization": x.realization, "step": x.step, "time": x.time, "message": x.message} for x in failures]


def failures_from(records: list[dict[str, Any]]) -> tuple[Failure, ...]:
    return tuple(Failure(*entries(record, "realization step time message")) for record in records)


def _recording_entry(recording: Recording) -> dict[str, Any]:
    return {
        "population": int(recording.population),
        "neurons": recording.neurons,
        "steps": [recording.steps.start, recording.steps.stop, recording.steps.step],
        "pooled": bool(recording.pooled),
    }


def packed_catalog(catalog: Catalog) -> Packed:
    document = {
        "realizations": catalog.realizations,
        "populations": [{"name": name, "size": int(size)} for name, size in catalog.populations.items()],
        "first_ids": catalog.first_ids,
        "spikes": list(map(_recording_entry, catalog.spikes)),
        "counts": list(map(_recording_entry, catalog.counts)),
        "traces": [
            _recording_entry(recording) | {"expression": expression, "unit": unit_record(unit)}
            for recording, (expression, unit) in zip(catalog.traces, catalog.expressions, strict=True)
        ],
        "spike_values": [
            _recording_entry(recording) | {"expression": expression, "unit": unit_record(unit)}
            for recording, expression, unit in catalog.spike_values
        ],
        "beats": [_recording_entry(recording) | criteria._asdict() for recording, criteria in catalog.beats],
        "models": [{"part": name, "text": text} for name, text in catalog.equations.items()],
        "sweep": sweep_entries(catalog.sweep),
        "tissues": [
            {"name": name, "populations": list(layout.populations), "owners": layout.owners}
            for name, layout in catalog.tissues.items()
        ],
        "timings": timing_entries(catalog.timings),
    }
    return pack(document)


def unpacked_catalog(attributes: Mapping[str, Any], packed: Packed) -> Catalog:
    document = unpack(packed)

    def recordings(kind: str) -> tuple[Recording, ...]:
        return tuple(
            Recording(entry["population"], entry["neurons"], range(*entry["steps"]), entry["pooled"])
            for entry in document[kind]
        )

    return Catalog(
        Clock(attributes["dt_ms"]),
        int(attributes["seed"]),
        int(attributes["noise_seed"]),
        attributes["precision"],
        document["realizations"],
        {entry["name"]: entry["size"] for entry in document["populations"]},
        document["first_ids"],
        recordings("spikes"),
        recordings("counts"),
        recordings("traces"),
        tuple((entry["expression"], unit_from(entry["unit"])) for entry in document["traces"]),
        {entry["part"]: entry["text"] for entry in document["models"]},
        sweep_from(document["sweep"]),
        attributes["numerics_version"],
        attributes["network_fingerprint"],
        spike_values=tuple(
            (recording, entry["expression"], unit_from(entry["unit"]))
            for recording, entry in zip(recordings("spike_values"), document["spike_values"], strict=True)
        ),
        beats=tuple(
            (recording, BeatCriteria(*(entry[name] for name in BeatCriteria._fields)))
            for recording, entry in zip(recordings("beats"), document["beats"], strict=True)
        ),
        tissues={entry["name"]: Layout(tuple(entry["populations"]), entry["owners"]) for entry in document["tissues"]},
        timings=timings_from(document["timings"]),
    )
