"""Converts a result to pandas and xarray. Times are in ms."""

import json
from itertools import count
from typing import Any

import numpy as np

from ...base.arrays import Array
from ...base.errors import UnknownNameError, suggestion
from ...base.quantities import MILLISECOND
from ...recordings.recordings import Recordings
from . import library
from .contents import failure_times, provenance, signals, swept_values

_KINDS = ("spikes", "signals", "sweep")


def _spike_columns(result: Recordings) -> dict[str, Array]:
    """Returns all spikes, sorted by realization, time, population number and neuron."""
    catalog, (rows, steps, ids) = result.catalog, result._stored_spikes.everything()
    populations = np.repeat(np.arange(len(catalog.first_ids) - 1), np.diff(catalog.first_ids))[ids]
    return {
        "realization": result.realizations[rows],
        "population": populations,
        "neuron": ids - catalog.first_ids[populations],
        "time": catalog.clock.time(steps + 1),
    }


def _signal_frame(result: Recordings, pandas: Any) -> Any:
    found, columns = signals(result), dict[str, Any]()
    owners = np.repeat(np.arange(len(found)), [signal.values.size for signal in found])
    for name in ("name", "population", "expression", "unit"):
        labels = pandas.Categorical([x.unit.name if name == "unit" else getattr(x, name) for x in found])
        columns[name] = labels[owners]
    grids = [(*np.meshgrid(result.realizations, x.times, x.ids, indexing="ij", copy=False), x.values) for x in found]
    for k, name in enumerate(("realization", "time", "neuron", "value")):
        columns[name] = np.concatenate([np.empty(0, int), *(grid[k].ravel() for grid in grids)])
    return pandas.DataFrame(columns, copy=False)


def to_pandas(result: Recordings, kind: str) -> Any:
    if kind not in _KINDS:
        raise UnknownNameError(
            f"{kind!r} is not a kind of table; traces and counts are 'signals'. {suggestion(kind, _KINDS)}"
        )
    pandas = library("pandas", "pandas")
    if kind == "signals":
        frame = _signal_frame(result, pandas)
    elif kind == "sweep":
        swept = swept_values(result) | ({"failed_at": (failure_times(result), MILLISECOND)} if result.failures else {})
        frame = pandas.DataFrame(
            {k: x for k, (x, _) in swept.items()}, pandas.Index(result.realizations, name="realization")
        )
        frame.attrs["units"] = {name: unit.name for name, (_, unit) in swept.items()}
    else:
        columns = _spike_columns(result)
        columns["population"] = pandas.Categorical.from_codes(columns["population"], result.catalog.names)
        frame = pandas.DataFrame(columns, copy=False)
        frame["population"] = frame["population"].cat.set_categories(result.spiking)
    frame.attrs |= provenance(result)
    return frame


def to_xarray(result: Recordings) -> Any:
    xarray = library("xarray", "xarray")
    coordinates: dict[str, Any] = {"realization": ("realization", result.realizations, {})}
    known: dict[tuple[str, bytes], str] = {}

    def axis(kind: str, values: Array, **attributes: str) -> str:
        """Names an axis with these values. Equal axes share one, so that their variables can be combined."""
        if (key := (kind, values.tobytes())) not in known:
            known[key] = next(x for k in count(1) if (x := f"{kind}_{k}" if k > 1 else kind) not in coordinates)
            coordinates[known[key]] = (known[key], values, attributes)
        return known[key]

    variables: dict[str, Any] = {}
    for signal in signals(result):
        axes, about = ["realization", axis("time", signal.times, units="ms")], {"units": signal.unit.name}
        is_pooled = signal.ids.tolist() == [-1]
        variables[signal.name] = (
            (axes, signal.values[:, :, 0], about)
            if is_pooled
            else ([*axes, axis(signal.noun, signal.ids)], signal.values, about)
        )
    for name in result.spiking:
        ids = result._recorded_ids(name)[1]
        variables[f"{name.replace('/', '÷')}.firing rate"] = (
            ["realization", axis("neuron", ids)],
            result.rates(name)[:, ids],
            {"units": "Hz"},
        )
    if result.spiking:
        notes: dict[str, Any] = {"time": {"units": "ms"}, "population": {"names": json.dumps(result.catalog.names)}}
        variables |= {f"spike_{k}": ("spike", x, notes.get(k, {})) for k, x in _spike_columns(result).items()}
    for name, (values, unit) in swept_values(result).items():
        coordinates[f"swept_{name.replace('/', '÷').replace(' ', '_')}"] = ("realization", values, {"units": unit.name})
    if result.failures:
        coordinates["failed_at"] = ("realization", failure_times(result), {"units": "ms"})
    return xarray.Dataset(variables, coordinates, provenance(result))
