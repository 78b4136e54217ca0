"""A result's catalog as plain JSON and arrays. The root's attributes hold the rest of it."""

import json
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from ..algebra.expr import Array
from ..clock import Clock
from ..plan import Recording
from ..quantities import Dimension, Unit
from ..results.catalog import Catalog
from .packing import Packed


def catalog_attributes(catalog: Catalog) -> dict[str, Any]:
    return {
        "seed": str(catalog.seed),
        "dt_ms": catalog.clock.dt,
        "precision": catalog.precision,
        "numerics_version": catalog.numerics_version,
        "network_fingerprint": catalog.network_fingerprint,
    }


def _unit_entry(unit: Unit) -> dict[str, Any]:
    powers = [each.as_integer_ratio() for each in unit.dimension.powers]
    return {"name": unit.name, "powers": powers, "size": unit.size.as_integer_ratio()}


def _unit(entry: Mapping[str, Any]) -> Unit:
    return Unit(entry["name"], Dimension(tuple(Fraction(*each) for each in entry["powers"])), Fraction(*entry["size"]))


def packed_catalog(catalog: Catalog) -> Packed:
    arrays: list[Array] = []

    def numbered(array: Array) -> int:
        arrays.append(array)
        return len(arrays) - 1

    def entry(recording: Recording) -> dict[str, Any]:
        return {
            "population": int(recording.population),
            "neurons": numbered(recording.neurons),
            "steps": [recording.steps.start, recording.steps.stop, recording.steps.step],
            "pooled": bool(recording.pooled),
        }

    document = {
        "realizations": numbered(catalog.realizations),
        "populations": {name: int(size) for name, size in catalog.populations.items()},
        "first_ids": numbered(catalog.first_ids),
        "spikes": list(map(entry, catalog.spikes)),
        "counts": list(map(entry, catalog.counts)),
        "traces": [
            entry(recording) | {"expression": expression, "unit": _unit_entry(unit)}
            for recording, (expression, unit) in zip(catalog.traces, catalog.expressions, strict=True)
        ],
        "equations": catalog.equations,
        "sweep": [
            {"part": part, "name": name, "values": numbered(values), "unit": _unit_entry(unit)}
            for (part, name), (values, unit) in catalog.sweep.items()
        ],
    }
    return Packed(json.dumps(document), arrays)


def unpacked_catalog(attributes: Mapping[str, Any], packed: Packed) -> Catalog:
    document, arrays = json.loads(packed.document), packed.arrays

    def recordings(kind: str) -> tuple[Recording, ...]:
        return tuple(
            Recording(entry["population"], arrays[entry["neurons"]], range(*entry["steps"]), entry["pooled"])
            for entry in document[kind]
        )

    return Catalog(
        Clock(attributes["dt_ms"]),
        int(attributes["seed"]),
        attributes["precision"],
        arrays[document["realizations"]],
        document["populations"],
        arrays[document["first_ids"]],
        recordings("spikes"),
        recordings("counts"),
        recordings("traces"),
        tuple((entry["expression"], _unit(entry["unit"])) for entry in document["traces"]),
        document["equations"],
        {(x["part"], x["name"]): (arrays[x["values"]], _unit(x["unit"])) for x in document["sweep"]},
        attributes["numerics_version"],
        attributes["network_fingerprint"],
    )
