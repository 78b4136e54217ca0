"""Neurodata Without Borders, whose times are in seconds and whose values come with a factor to SI.

It is laid out as Neo's reader needs it: a series is indexed [time, neuron], a row of `units` has one span of time, and
both name their block and segment.
"""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import numpy as np

from ...base.arrays import Array
from ...base.quantities import Unit
from ...base.version import __version__
from ...recordings.digest import digest
from ...recordings.recordings import Recordings
from ..destination import writable
from ..hdf5.container import AtomicFile, write_errors
from . import library
from .contents import Signal, observations, provenance, segment_name, signals, storable, swept_values, trains

_BLOCK = "spikenet"
_UNCOMPRESSED_BYTES = 50_000_000  # NWB's best practices ask for anything larger to be compressed.
#: Spellings that Neo reads too. It drops a last "s", so siemens must go by their symbol.
_UNIT_NAMES = {
    "": "n/a",
    "V": "volts",
    "A": "amperes",
    "s": "seconds",
    "m": "meters",
    "F": "farads",
    "K": "kelvin",
    "V*A**-1": "ohms",
    "s*A": "coulombs",
    "m**-3*mol": "millimolar",
}
#: Neo fails on, or misreads, most other factors.
_KEPT_FACTORS = {"V": (1e-3, 1e-6), "A": (1e-3, 1e-6, 1e-9, 1e-12)}
#: NWB asks for an animal. These are its ways of leaving the age, sex and species open.
_NO_ANIMAL = {
    "subject_id": "simulated-network",
    "description": "A model, not an animal: it has no age, sex or species.",
    "age": "P0D/",
    "sex": "U",
    "species": "http://purl.obolibrary.org/obo/NCBITaxon_32644",
}


def _stored(data: Any) -> Any:
    if not isinstance(data, np.ndarray) or data.nbytes <= _UNCOMPRESSED_BYTES:
        return data
    return library("pynwb", "nwb").H5DataIO(data, compression="gzip", compression_opts=1, shuffle=True)


def _columns(columns: dict[str, tuple[str, Any]]) -> list[Any]:
    column = library("hdmf.common", "nwb").VectorData
    return [column(name=name, description=about, data=_stored(data)) for name, (about, data) in columns.items()]


def _indexed(column: Any, ends: Array) -> list[Any]:
    """Makes a ragged column, from all its entries and the place at which each row ends."""
    index = library("hdmf.common", "nwb").VectorIndex
    return [column, index(name=f"{column.name}_index", data=_stored(ends.astype(np.uint64)), target=column)]


def _numbers(values: Array) -> Array:
    """Stores a column of zeros and ones as bytes, as NWB's best practices ask."""
    return values.astype(np.int8) if values.max() <= 1 else values


def _units(result: Recordings, spans: dict[str, Array]) -> Any:
    """Builds the table of spike trains a column at a time, since adding rows one by one takes minutes."""
    numbers, observed = result.realizations.tolist(), np.hstack(list(spans.values()))
    times, ends = zip(*(trains(result, name, k, spans[name]) for k in numbers for name in spans), strict=True)
    offsets = np.cumsum([0, *map(len, times[:-1])])
    populations = [name for name, observed_spans in spans.items() for _ in observed_spans[0]]
    names = [f"{name}[{neuron}]" for name, neuron in zip(populations, observed[0].tolist(), strict=True)]
    rows, (firsts, lasts) = len(names) * len(numbers), np.tile(observed[1:], len(numbers))
    lasts = np.clip(np.repeat(result.catalog.failed_at, len(names)), firsts, lasts)
    intervals = result.catalog.clock.time(np.column_stack([firsts, lasts])) / 1000
    spike_times, obs_intervals, *others = _columns(
        {
            "spike_times": ("in seconds", np.concatenate(times) / 1000),
            "obs_intervals": ("when it was recorded", intervals),
            "realization": ("the number of the realization", _numbers(np.repeat(numbers, len(names)))),
            "population": ("the name of the population", populations * len(numbers)),
            "neuron": ("the index within the population", _numbers(np.tile(observed[0], len(numbers)))),
            "_name": ("the name of the spike train in Neo", names * len(numbers)),
            "segment": ("its segment in Neo", [x for k in numbers for x in [segment_name(k)] * len(names)]),
            "block": ("its block in Neo", [_BLOCK] * rows),
        }
    )
    columns = [
        *_indexed(
            spike_times, np.concatenate([first + train_ends for first, train_ends in zip(offsets, ends, strict=True)])
        ),
        *_indexed(obs_intervals, np.arange(1, rows + 1)),
        *others,
    ]
    about = {"description": "simulated neurons", "resolution": result.catalog.clock.dt / 1000}
    return library("pynwb.misc", "nwb").Units(name="units", id=np.arange(rows), columns=columns, **about)


def _in_si(values: Array, unit: Unit) -> tuple[Array, dict[str, Any]]:
    """Returns the numbers to store, with their SI unit and the factor that leads to it."""
    factor, name = unit.in_si()
    if factor != 1 and factor not in _KEPT_FACTORS.get(name, ()):
        values, factor = values.astype(np.float64) * factor, 1.0
    return values, {"unit": _UNIT_NAMES.get(name, name), "conversion": factor}


def _timing(signal: Signal) -> dict[str, Any]:
    interval, gaps = signal.interval, np.diff(signal.times)
    if interval is None and len(gaps) and np.ptp(gaps) < 1e-9 * gaps[0]:  # Counts whose bins are all whole.
        interval = float(gaps.mean())
    if interval is None:
        return {"timestamps": signal.times / 1000}
    return {"starting_time": float(signal.times[0]) / 1000, "rate": 1000 / interval}


def _series(pynwb: Any, signal: Signal, realizations: list[int]) -> Iterator[Any]:
    """Yields a TimeSeries for each realization."""
    (values, unit), timing, digits = _in_si(signal.values, signal.unit), _timing(signal), len(str(max(realizations)))
    about = {"population": signal.population, "expression": signal.expression, f"{signal.noun}s": signal.ids.tolist()}
    description = json.dumps(about, ensure_ascii=False)
    for number, data in zip(realizations, values, strict=True):
        yield pynwb.TimeSeries(
            name=signal.name if len(realizations) == 1 else f"{signal.name} (realization {number:0{digits}})",
            description=description,
            comments=json.dumps({"block": _BLOCK, "segment": segment_name(number), "realization": number}),
            data=_stored(np.ascontiguousarray(data)),
            **unit,
            **timing,
        )


def _default_metadata(pynwb: Any, result: Recordings) -> dict[str, Any]:
    """Returns the file's metadata. It has no keywords, because Neo cannot open a file that has any."""
    parts = ", ".join(
        f"{name} ({size})" for name, size in zip(result.catalog.names, result.catalog.populations, strict=True)
    )
    return {
        "session_description": f"A simulation from {result.start:g} to {result.stop:g} ms",
        "experiment_description": f"{len(result.realizations)} realization(s) of a simulated network of {parts}",
        "identifier": digest(result),
        "session_start_time": datetime.now(UTC),
        "notes": json.dumps(provenance(result)),
        "was_generated_by": [["spikenet", __version__]],
        "subject": pynwb.file.Subject(**_NO_ANIMAL),
    }


def to_nwb(result: Recordings, path: Any, metadata: dict[str, Any], overwrite: bool) -> None:
    writable(path, overwrite)
    pynwb = library("pynwb", "nwb")
    file = pynwb.NWBFile(**_default_metadata(pynwb, result) | metadata)
    spans = {name: observations(result, name) for name in result.spiking}
    if any(observed.size for observed in spans.values()):
        file.units = _units(result, spans)
    for signal in signals(result):
        for series in _series(pynwb, signal, result.realizations.tolist()):
            file.add_acquisition(series)
    if swept := swept_values(result):
        columns = {storable(name): (f"in {unit}", x) for name, (x, unit) in swept.items()}
        about = {"name": "sweep", "description": "what each realization was given", "id": result.realizations}
        file.add_analysis(library("hdmf.common", "nwb").DynamicTable(columns=_columns(columns), **about))
    with AtomicFile(path, overwrite=overwrite) as output, write_errors(path):
        with pynwb.NWBHDF5IO(file=output.file, mode="w") as writer:
            writer.write(file)
        output.commit()
