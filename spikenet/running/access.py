"""`get` and `set` over all divisions: finds what is meant, and gives each division its rows."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.errors import InputError, UnknownNameError
from ..base.memory import require_memory
from ..base.quantities import MILLISECOND, Unit, magnitude, require_unit
from ..equations.synapse import WEIGHT
from ..equations.text import normal_name
from ..lowering.parts.plastic import Plastic
from ..lowering.parts.static import SharedSynapses, Synapses
from ..network.coupling import Coupling
from ..network.inputs import Input
from ..network.parts import Part
from ..network.plastic import PlasticProjection, SynapseValues
from ..network.population import Cells, Population, Selection
from ..network.projection import Connections, Weighted
from ..network.stateful_edges import SomeEdges, StatefulEdges
from ..recordings.catalog import Catalog, Sweep
from ..values.per_realization import ByRow, PerRealization, rows_for
from .divisions import Divisions
from .loaded_division import LoadedDivision


def _own(live: LoadedDivision, part: Part) -> Selection | Input:
    chosen = live.lowered.select(part) if isinstance(part, StatefulEdges | SomeEdges) else part
    assert isinstance(chosen, Selection | Input)
    return chosen


def _owner(part: Selection | Input) -> Population | Input:
    return part if isinstance(part, Input) else part.population


def _is_weight(owner: Population | Input, name: str) -> bool:
    return isinstance(owner, SynapseValues) and name in (WEIGHT, "weight")


def _read(live: LoadedDivision, part: Part, name: str) -> tuple[Array, Unit]:
    if isinstance(part, Weighted) and (name == "delay" or not isinstance(part, PlasticProjection)):
        if name not in ("weight", "delay"):
            raise UnknownNameError(f"{part} has a 'weight' and a 'delay', but no {name!r}")
        weighted = live.lowered.weighted(part.name)
        rows, count = len(live.lowered.plan.realizations), len(weighted)
        require_memory(8 * rows * count, f"a {name} for each realization", "Use connections().")
        values, distinct = np.empty((rows, count)), 1 if isinstance(weighted, SharedSynapses | Plastic) else rows
        values[:] = [getattr(connections(live, part, row), name) for row in range(distinct)]
        return values, part.unit if name == "weight" else MILLISECOND
    owner = _owner(chosen := _own(live, part))
    readable = owner.model.equations.units if isinstance(owner, Cells) else owner.units
    is_formula = isinstance(owner, Cells) and normal_name(str(name)) in owner.model.equations.formulas
    name = normal_name(str(name)) if is_formula and not _is_weight(owner, name) else owner.known_name(name)
    return readable[name].from_inner(live.get(chosen, name)), readable[name]


def get(divisions: Divisions, part: Part, name: str) -> tuple[Array, Unit]:
    values, units = zip(*(_read(live, part, name) for _, live in divisions.each()), strict=True)
    if len({each.shape[1] for each in values}) > 1:
        raise InputError(f"{part} has another number of synapses in each realization; see connections()")
    return values[0] if len(values) == 1 else np.concatenate(values), units[0]


def connections(live: LoadedDivision, edges: Weighted | Coupling, row: int) -> Connections:
    lowered = live.lowered
    if isinstance(edges, PlasticProjection):
        return replace(lowered.synapses[edges.name].connections(), weight=_read(live, edges, WEIGHT)[0][row] * 1.0)
    if isinstance(edges, Weighted):
        graded = lowered.graded.get(edges.name)
        return graded.connections(row) if graded is not None else lowered.synapses[edges.name].of_row(row).connections()
    junctions = lowered.junctions[edges.name]
    pre, post = (each[junctions.slots].astype(np.int64) for each in junctions.ends())
    g = _read(live, edges, "g")[0][row]
    return Connections(edges.pre.positions()[pre], edges.post.positions()[post], pre, post, g, np.zeros(len(g)))


def count(live: LoadedDivision, edges: Weighted | Coupling, row: int) -> int:
    if isinstance(edges, Coupling):
        return live.lowered.junctions[edges.name].count
    weighted = live.lowered.weighted(edges.name)
    return len(weighted.of_row(row) if isinstance(weighted, Synapses) else weighted)


def _shape(value: Any) -> tuple[int, ...]:
    if isinstance(value, list | tuple):
        return (len(value), *(_shape(value[0]) if len(value) else ()))
    return np.shape(getattr(value, "magnitude", value))


def _weights(live: LoadedDivision, part: Weighted, value: Any, realizations: Array) -> Any:
    """Two axes are [realization, synapse], as `get` returns them, unless only [source, target] fits."""
    what, shape, rows = f"the weight of {part}", _shape(value), len(realizations)
    if isinstance(value, PerRealization):
        require_unit(value.unit, part.unit, what, value)
        return ByRow(rows_for(value.values, realizations, what))
    if len(shape) != 2:
        return value
    if shape == part.ends and (shape[0] not in (1, rows) or shape[1] != len(live.lowered.weighted(part.name))):
        return value
    if shape[0] not in (1, rows):
        raise InputError(f"{what} is indexed [realization, synapse] or [source, target], {part.ends}, not {shape}")
    numbers = magnitude(value, part.unit, what)
    if (numbers == numbers[0]).all():
        return value[0] if shape[1] != 1 else value[0][0]
    return ByRow(numbers[:, 0] if (numbers == numbers[:, :1]).all() else numbers)


def _of_rows(values: Array, rows: range) -> Array:
    return values[rows.start : rows.stop] if len(values) > 1 else values


def normalize(divisions: Divisions, realizations: Array, part: Part, total: Any) -> None:
    if not isinstance(part, PlasticProjection):
        raise InputError(f"only a whole plastic projection, made with synapse=, can be normalized, not {part}")
    what, whole = f"the total weight of {part}", (len(realizations), len(part.post))
    if isinstance(total, PerRealization):
        require_unit(total.unit, part.unit, what, total)
        given = rows_for(total.values, realizations, what).reshape(len(realizations), -1)
    else:
        given = np.atleast_2d(magnitude(total, part.unit, what))
    if given.ndim > 2 or any(length not in (1, wanted) for length, wanted in zip(given.shape, whole, strict=True)):
        raise InputError(
            f"{what} is one value, or indexed [target] or [realization, target], {whole}, not {given.shape}"
        )
    totals = np.full((len(given), part.post.population.size), np.nan)
    totals[:, part.post.ids] = given
    divisions.change(lambda rows, live: live.normalize(part.name, _of_rows(totals, rows)))


def _is_synapse_value(part: Weighted, name: str, value: Any) -> bool:
    """Whether it is set as a cell's values are: any but a weight or a delay, and a weight that follows from them."""
    if not isinstance(part, PlasticProjection):
        return False
    read = re.findall(r"\w+", normal_name(value)) if isinstance(value, str) else []
    reads_own = not part.rule.equations.units.keys().isdisjoint(read)
    return reads_own or not (name == "delay" or _is_weight(part.declared, name))


def set(divisions: Divisions, catalog: Catalog, part: Part, name: str, value: Any) -> Sweep:
    """Returns what is swept from now on."""
    numbers, given = catalog.realizations, value
    weighted = part if isinstance(part, Weighted) and not _is_synapse_value(part, name, value) else None
    if weighted:
        if name != "weight" and not (isinstance(part, PlasticProjection) and name == WEIGHT):
            raise UnknownNameError(f"only the 'weight' of {part} can be set, not {name!r}")
        owner = weighted.name
        name = "weight"
        unit = weighted.unit
        value = _weights(divisions.live, weighted, value, numbers)
    else:
        found = _owner(chosen := _own(divisions.live, part))
        owner, unit = found.name, found.units[name := found.known_name(name)]
        if len(shape := _shape(value)) == 2:
            whole = (len(numbers), len(chosen.target if isinstance(chosen, Input) else chosen))
            if any(length not in (1, wanted) for length, wanted in zip(shape, whole, strict=True)):
                raise InputError(f"{found.describe(name)} is indexed [realization, neuron], {whole}, not {shape}")
            value = ByRow(magnitude(value, unit, found.describe(name)))

    def make(rows: range, live: LoadedDivision) -> None:
        own = ByRow(_of_rows(value.values, rows)) if isinstance(value, ByRow) else value
        live.set_weights(weighted, own) if weighted else live.set(_own(live, part), name, own)

    divisions.change(make)
    key_name = "weight" if name == WEIGHT and owner in divisions.network.plastic else name
    # Values for some of a population go by the name of that selection, and may overlap any others.
    stale = [key for key in catalog.sweep if key[1] == key_name and (key[0] == owner or key[0].startswith(f"{owner}["))]
    sweep = {key: each for key, each in catalog.sweep.items() if key not in stale} if stale else catalog.sweep
    if not isinstance(given, PerRealization):
        return sweep
    label = str(part) if isinstance(part, Selection | SomeEdges) else owner
    return sweep | {(label, key_name): (rows_for(given.values, numbers, name), unit)}
