"""A result's catalog as plain JSON and arrays. The root's attributes hold the rest of it."""

import json
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from ..algebra.expr import Array
from ..clock import Clock
from ..plan import Recording
from ..quantities import Dimension, Unit
from ..results.catalog import Catalog, Sweep
from .packing import Packed


def catalog_attributes(catalog: Catalog) -> dict[str, Any]:
    return {
        "seed": str(catalog.seed),
        "dt_ms": catalog.clock.dt,
        "precision": catalog.precision,
        "numerics_version": catalog.numerics_version,
        "network_fingerprint": catalog.network_fingerprint,
    }


def unit_record(unit: Unit) -> dict[str, Any]:
    powers = [each.as_integer_ratio() for each in unit.dimension.powers]
    return {"name": unit.name, "powers": powers, "size": unit.size.as_integer_ratio()}


def unit_from(entry: Mapping[str, Any]) -> Unit:
    return Unit(entry["name"], Dimension(tuple(Fraction(*each) for each in entry["powers"])), Fraction(*entry["size"]))


def sweep_entries(sweep: Sweep) -> list[dict[str, Any]]:
    return [
        {"part": part, "name": name, "values": values, "unit": unit_record(unit)}
        for (part, name), (values, unit) in sweep.items()
    ]


def sweep_from(entries: list[dict[str, Any]]) -> Sweep:
    return {(entry["part"], entry["name"]): (entry["values"], unit_from(entry["unit"])) for entry in entries}


def _recording_entry(recording: Recording) -> dict[str, Any]:
    return {
        "population": int(recording.population),
        "neurons": recording.neurons,
        "steps": [recording.steps.start, recording.steps.stop, recording.steps.step],
        "pooled": bool(recording.pooled),
    }


def packed_catalog(catalog: Catalog) -> Packed:
    arrays: list[Array] = []

    def numbered(array: Array) -> dict[str, int]:
        arrays.append(array)
        return {"$array": len(arrays) - 1}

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
        "models": [{"part": name, "text": text} for name, text in catalog.equations.items()],
        "sweep": sweep_entries(catalog.sweep),
    }
    return Packed(json.dumps(document, default=numbered), arrays)


def unpacked_catalog(attributes: Mapping[str, Any], packed: Packed) -> Catalog:
    document = json.loads(packed.document, object_hook=lambda x: packed.arrays[x["$array"]] if "$array" in x else x)

    def recordings(kind: str) -> tuple[Recording, ...]:
        return tuple(
            Recording(entry["population"], entry["neurons"], range(*entry["steps"]), entry["pooled"])
            for entry in document[kind]
        )

    return Catalog(
        Clock(attributes["dt_ms"]),
        int(attributes["seed"]),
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
    )
