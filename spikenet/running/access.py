"""`get` and `set` over all divisions: each lowered part knows its own values, and each division gets its rows."""

from contextlib import suppress
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.clock import LONGEST_DELAY
from ..base.errors import InputError, MustRunApart
from ..base.quantities import Unit, magnitude, require_unit
from ..lowering.parts.edges import EdgesPart
from ..network.indexing import indices
from ..network.inputs import Pulses
from ..network.parts import Part, address_of
from ..network.population import Selection
from ..network.projection import EdgeSelection, Projection
from ..network.spike_reader import SpikeReader
from ..network.tissue import Region
from ..recordings.catalog import Catalog, Sweep, Timings
from ..recordings.failures import steps_by_row
from ..values.per_realization import ByRow, PerRealization, require_rows, rows_for
from .divisions import Divisions
from .loaded_division import LoadedDivision


def get(divisions: Divisions, realizations: Array, part: Part, name: str) -> tuple[Array, Unit]:
    """The rows of realizations that have failed are NaN."""
    owner, key = address_of(part)
    values, units = zip(*(x.lowered.parts[owner].get(x.present, key, name) for _, x in divisions.each()), strict=True)
    if len(values) > 1 and len({each.shape[1] for each in values}) > 1:
        raise InputError(f"{part} has another number of synapses in each realization; see connections()")
    whole = values[0] if len(values) == 1 else np.concatenate(values)
    if failures := divisions.failures():
        whole = np.where(np.isinf(steps_by_row(failures, realizations))[:, None], whole, np.nan)
    return whole, units[0]


def get_of_region(divisions: Divisions, realizations: Array, region: Region, name: str) -> tuple[Array, Unit]:
    """The values are in the unit that the first population declares."""
    parts = [get(divisions, realizations, cells, name) for cells in region.selections]
    unit = parts[0][1]
    values = [
        each if own == unit else unit.from_inner(magnitude(own.attach(each), unit, f"{name!r} of {cells}"))
        for cells, (each, own) in zip(region.selections, parts, strict=True)
    ]
    return np.hstack(values)[:, np.argsort(np.concatenate(region.places))], unit


def _of_rows(values: Array, rows: range) -> Array:
    return values[rows.start : rows.stop] if len(values) > 1 else values


def normalize(divisions: Divisions, realizations: Array, part: Part, total: Any) -> None:
    if not isinstance(part, Projection) or part.name not in divisions.network.plastic:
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
    divisions.change(lambda rows, division: division.normalize(part.name, _of_rows(totals, rows)))


def inject(
    divisions: Divisions, realizations: Array, projection: Projection, ids: Any, times: Any, pathway: str | None
) -> None:
    """Puts spikes on their way to the synapses of a projection. All divisions are at one step."""
    clock, now, what = divisions.network.clock, divisions.steps()[0], f"the spikes for {projection}"
    counts = _edge_counts(divisions, projection)
    spikes = SpikeReader(clock, max(counts)).read(ids, times, what)
    if spikes.rows:
        require_rows(spikes.rows, realizations, what)
    spikes = spikes.take(realizations)
    if not len(spikes.stamps):
        return
    for row, count in enumerate(counts if min(counts) < max(counts) else ()):
        indices(spikes.of_row(row).neurons, count, f"ids of {what} in realization {realizations[row]}")
    first, last = int(spikes.stamps.min()), int(spikes.stamps.max())
    if first < now:
        raise InputError(
            f"a spike for {projection} at {clock.time(first):g} ms is in the past; the time is {clock.time(now):g} ms"
        )
    if last > now + LONGEST_DELAY:
        raise InputError(
            f"a spike for {projection} at {clock.time(last):g} ms is more than {LONGEST_DELAY:,} steps ahead"
        )

    def inject_rows(rows: range, division: LoadedDivision) -> None:
        division.inject_arrivals(projection.name, spikes.take(slice(rows.start, rows.stop)), pathway, first == now)

    with suppress(MustRunApart):
        divisions.change(inject_rows)
        return
    divisions.take_apart()
    divisions.change(inject_rows)


def _edge_counts(divisions: Divisions, projection: Projection) -> list[int]:
    """One for all realizations, or one for each."""

    def count(division: LoadedDivision, row: int) -> int:
        part = division.lowered.parts[projection.name]
        assert isinstance(part, EdgesPart)
        return part.count(division.present, row)

    if not projection.differs_by_realization:
        return [count(divisions.loaded, 0)]
    return [count(division, row) for rows, division in divisions.each() for row in range(len(rows))]


def set(divisions: Divisions, catalog: Catalog, part: Part, name: str, given: Any) -> Sweep:
    """Returns what is swept from now on."""
    with suppress(MustRunApart):
        return _set(divisions, catalog, part, name, given)
    divisions.take_apart()
    return _set(divisions, catalog, part, name, given)


def timings_after(divisions: Divisions, catalog: Catalog, part: Part, name: str, step: int) -> Timings:
    """The timings from now on, once a value has been set."""
    if not (catalog.beats and isinstance(part, Pulses) and name in part._timing):
        return catalog.timings
    values = get(divisions, catalog.realizations, part, name)[0]
    for axis in range(values.ndim):
        # Failed realizations are NaN, and do not count as different.
        highest = np.fmax.reduce(values, axis, keepdims=True)
        values = values if (values < highest).any() else highest
    kept = {key: each for key, each in catalog.timings.items() if key[:2] != (part.name, name)}
    return kept | {(part.name, name, step): values}


def _set(divisions: Divisions, catalog: Catalog, part: Part, name: str, given: Any) -> Sweep:
    (owner, key), first, numbers = address_of(part), divisions.loaded, catalog.realizations
    name, unit, value = first.lowered.parts[owner].spread(first.present, key, name, given, numbers)

    def set_rows(rows: range, division: LoadedDivision) -> None:
        own = ByRow(_of_rows(value.values, rows)) if isinstance(value, ByRow) else value
        division.apply(division.lowered.parts[owner].set(division.present, key, name, own))

    divisions.change(set_rows)
    # Values for some of a population go by the name of that selection, and may overlap any others.
    stale = [x for x in catalog.sweep if x[1] == name and (x[0] == owner or x[0].startswith(f"{owner}["))]
    sweep = {x: values for x, values in catalog.sweep.items() if x not in stale} if stale else catalog.sweep
    if not isinstance(given, PerRealization):
        return sweep
    label = str(part) if isinstance(part, Selection | EdgeSelection) else owner
    return sweep | {(label, name): (rows_for(given.values, numbers, name), unit)}
