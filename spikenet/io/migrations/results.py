"""Brings a result of format 1 or 2 to the present schema. Only its catalog and attributes differ."""

import json
from typing import Any

from ..schema.packing import Packed


def _untagged(entry: dict[str, Any]) -> Any:
    """Unwraps a value. The old formats put each in an entry that named its class."""
    match entry:
        case {"array": number}:
            return {"$array": number}
        case {"tuple": content} | {"dict": content}:
            return content
        case {"make": "Unit", "keywords": unit}:
            return {"name": unit["name"], "powers": unit["dimension"]["powers"], "size": unit["size"]}
        case {"make": "range" | "Fraction", "arguments": arguments}:
            return arguments
        case {"make": "Catalog" | "Clock" | "Dimension" | "Recording", "keywords": keywords}:
            return keywords
        case {"make": name}:
            raise ValueError(f"unknown entry {name!r}")
    return entry


def migrated(attributes: dict[str, Any], catalog: Packed) -> tuple[dict[str, Any], Packed]:
    if attributes["format_version"] >= 3:
        return attributes, catalog
    old = json.loads(catalog.document, object_hook=_untagged)
    document = {name: old[name] for name in ("realizations", "first_ids", "spikes", "counts")} | {
        "populations": [{"name": name, "size": size} for name, size in old["populations"]],
        "traces": [
            recording | {"expression": expression, "unit": unit}
            for recording, (expression, unit) in zip(old["traces"], old["expressions"], strict=True)
        ],
        "spike_values": [],
        "beats": [],
        "models": [{"part": name, "text": dict(text)} for name, text in old["equations"]],
        "tissues": [],
        "timings": [],
        "sweep": [
            {"part": part, "name": name, "values": values, "unit": unit}
            for (part, name), (values, unit) in old["sweep"]
        ],
    }
    added = {"numerics_version": 1, "network_fingerprint": "", "noise_seed": attributes["seed"], "failures": 0}
    return attributes | added, Packed(json.dumps(document), catalog.arrays)
