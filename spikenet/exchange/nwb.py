"""Neurodata Without Borders, whose times are in seconds and whose values come with a factor to SI."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np

from ..algebra.expr import Array
from ..files.container import Draft, write_errors
from ..results.result import Result
from . import library
from .contents import Signal, by_neuron, observations, provenance, signals, storable, swept_values


def _columns(columns: dict[str, tuple[str, Any]]) -> list[Any]:
    common = library("hdmf.common", "nwb")
    return [common.VectorData(name=name, description=about, data=data) for name, (about, data) in columns.items()]


def _index(column: Any, ids: Sequence[Array], owners: Sequence[Array]) -> Any:
    """Where each neuron's entries end. Both come in pieces, within which they are sorted."""
    offsets = np.cumsum([0, *map(len, owners[:-1])])
    ends = [first + np.searchsorted(own, each, "right") for first, own, each in zip(offsets, owners, ids, strict=True)]
    data = np.concatenate(ends).astype(np.uint64)
    return library("hdmf.common", "nwb").VectorIndex(name=f"{column.name}_index", data=data, target=column)


def _units(result: Result) -> Any:
    """Built a column at a time: adding rows one by one takes minutes."""
    keys = [(number, name) for number in result.realizations.tolist() for name in result.spiking]
    spikes = [by_neuron(result, name, number) for number, name in keys]
    by_name = {name: (result.recorded_ids(name)[1], observations(result, name)) for name in result.spiking}
    ids, observed = zip(*(by_name[name] for _, name in keys), strict=True)
    sizes = list(map(len, ids))
    spike_times, spans, *others = _columns(
        {
            "spike_times": ("in seconds", np.concatenate([each.times for each in spikes]) / 1000),
            "obs_intervals": ("when it was recorded", result.catalog.clock.time(np.hstack(observed)[1:].T) / 1000),
            "realization": ("the number of the realization", np.repeat([number for number, _ in keys], sizes)),
            "population": ("the name of the population", np.repeat([name for _, name in keys], sizes).tolist()),
            "neuron": ("the index within the population", np.concatenate(ids)),
        }
    )
    indices = [_index(spike_times, ids, [x.ids for x in spikes]), _index(spans, ids, [x[0] for x in observed])]
    columns = [spike_times, indices[0], spans, indices[1], *others]
    about = {"description": "simulated neurons", "resolution": result.catalog.clock.dt / 1000}
    return library("pynwb.misc", "nwb").Units(name="units", id=np.arange(sum(sizes)), columns=columns, **about)


def _series(pynwb: Any, signal: Signal, result: Result) -> Any:
    factor, unit = signal.unit.in_si()
    timing: dict[str, Any] = {"timestamps": signal.times / 1000}
    if signal.interval is not None:
        timing = {"starting_time": float(signal.times[0]) / 1000, "rate": 1000 / signal.interval}
    return pynwb.TimeSeries(
        name=signal.name,
        description=f"{signal.expression} of {signal.population}, indexed [time, neuron, realization]",
        comments=json.dumps({"neurons": signal.ids.tolist(), "realizations": result.realizations.tolist()}),
        data=np.ascontiguousarray(signal.values.transpose(1, 2, 0)),
        unit={"V": "volts", "A": "amperes", "S": "siemens", "": "n/a"}.get(unit, unit),
        conversion=factor,
        **timing,
    )


def to_nwb(result: Result, path: Any, metadata: dict[str, Any]) -> None:
    pynwb = library("pynwb", "nwb")
    defaults = {
        "session_description": "a simulation",
        "identifier": result.digest(),
        "session_start_time": datetime.now(UTC),
        "notes": json.dumps(provenance(result)),
    }
    file = pynwb.NWBFile(**defaults | metadata)
    if any(len(result.recorded_ids(name)[1]) for name in result.spiking):
        file.units = _units(result)
    for signal in signals(result):
        file.add_acquisition(_series(pynwb, signal, result))
    if swept := swept_values(result):
        columns = {storable(name): (f"in {unit}", x) for name, (x, unit) in swept.items()}
        about = {"name": "sweep", "description": "what each realization was given", "id": result.realizations}
        file.add_analysis(library("hdmf.common", "nwb").DynamicTable(columns=_columns(columns), **about))
    with Draft(path) as draft, write_errors(path):
        with pynwb.NWBHDF5IO(file=draft.file, mode="w") as writer:
            writer.write(file)
        draft.commit()
