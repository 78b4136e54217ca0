"""A monodomain tissue as plain data; docs/files.md gives the schema."""

from collections.abc import Mapping
from typing import Any

from ...network.lattice import Lattice
from ...network.tissue import Tissue
from .packing import Record, entries
from .values import declared_record, rule_from, rule_record, values_by_name


def tissue_record(tissue: Tissue) -> Record:
    return {
        "name": tissue.name,
        "lattice": rule_record(tissue.lattice),
        "populations": [cells.name for cells in tissue.populations],
        "owners": tissue.owners,
        "surface_to_volume": tissue.surface_to_volume,
        "values": {name: declared_record(value, tissue.units[name]) for name, value in tissue.values.items()},
    }


def tissue_from(record: Record, populations: Mapping[str, Any]) -> Tissue:
    name, rule, names, owners, ratio, values = entries(
        record, "name lattice populations owners surface_to_volume values"
    )
    if not isinstance(lattice := rule_from(rule), Lattice):
        raise ValueError(f"tissue {name!r} has no lattice")
    return Tissue(name, lattice, [populations[each] for each in names], owners, ratio, values_by_name(values))
