"""The contents of a result, in the form that all exports share."""

import json
from collections.abc import Iterator
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from ...algebra.sorting import stable_order
from ...base.arrays import Array
from ...base.quantities import NUMBER, Unit
from ...base.version import __version__
from ...recordings.recordings import Recordings


class Signal(NamedTuple):
    """A trace, or counts at their bins' centres."""

    #: No other signal has it.
    name: str
    population: str
    expression: str
    times: Array
    #: In ms; None for counts, whose bins a run's ends can cut short.
    interval: float | None
    #: Indexed [realization, time, neuron]. A mean or a pooled count has one neuron, whose id is -1.
    values: Array
    ids: Array
    unit: Unit
    #: What the ids count.
    noun: str


def storable(name: str) -> str:
    """Replaces the characters to which HDF5 and NWB give a meaning."""
    return name.replace("/", "÷").replace(":", "∶").replace("\\", "⧵")


def signals(result: Recordings) -> list[Signal]:
    """Returns the traces and counts that have any values."""
    return [signal for signal in _signals(result) if signal.values.size]


def _signals(result: Recordings) -> Iterator[Signal]:
    catalog, taken = result.catalog, set[str]()

    def signal(recording: Any, record: Any, expression: str, interval: float | None, unit: Unit) -> Signal:
        population = catalog.names[recording.population]
        wanted = f"{population}.{expression}" + (" (mean)" if interval else " (pooled)") * recording.pooled
        wanted = storable(wanted)
        taken.add(name := next(x for k in count(1) if (x := f"{wanted} #{k}" if k > 1 else wanted) not in taken))
        ids = np.array([-1]) if recording.pooled else record.ids
        return Signal(
            name,
            population,
            expression,
            record.times,
            interval,
            np.atleast_3d(record.values),
            ids,
            unit,
            catalog.noun(recording.population),
        )

    for recording, trace in zip(catalog.traces, result.all_traces(), strict=True):
        yield signal(recording, trace, trace.expression, catalog.clock.time(recording.steps.step), trace._unit)
    for recording, counts in zip(catalog.counts, result.all_counts(), strict=True):
        yield signal(recording, counts, "spike count", None, NUMBER)


def trains(result: Recordings, population: str, realization: int, spans: Array) -> tuple[Array, Array]:
    """Returns the spike times of all `spans` from `observations`, one after another, and where each span's end."""
    spikes, (ids, _, ends), scale = result.spikes(population, realization), spans, np.int64(result.steps.stop + 1)
    order = stable_order(spikes.ids)
    keys = spikes.ids[order] * scale + spikes.steps[order]
    return spikes.times[order], np.searchsorted(keys, ids * scale + ends, "right")


def segment_name(realization: int) -> str:
    """Names the segment in which Neo holds a realization."""
    return f"realization {realization}"


def observations(result: Recordings, population: str) -> Array:
    """Returns the ids, first steps and ends of all unbroken spans in which a neuron's spikes were recorded."""
    number, size = result._recorded_ids(population)[0], result.catalog.populations[population]
    since, found = np.full(size, -1), [np.empty((3, 0), np.int64)]
    spikes, start = result.spikes(population), result.steps.start
    since[spikes.ids[spikes.steps == start]] = start  # Such a spike belongs to the step before, and to its recordings.
    changes = [(span.start, ids) for span, ids in result.catalog.watches(number, result.steps)]
    last = max(
        min(recording.steps.stop, result.steps.stop)
        for recording in result.catalog.spikes
        if recording.population == number
    )
    for step, ids in [*changes, (max(last, start), np.empty(0, int))]:
        is_watched = np.bincount(ids, minlength=size) > 0
        ended = np.flatnonzero((since >= 0) & ~is_watched)
        found.append(np.stack([ended, since[ended], np.full(len(ended), step)]))
        since = np.where(is_watched, np.where(since >= 0, since, step), -1)
    spans = np.hstack(found)
    return spans[:, stable_order(spans[0])]


def swept_values(result: Recordings) -> dict[str, tuple[Array, Unit]]:
    """Returns the swept values that are one number for each realization."""
    sweep = result.catalog.sweep.items()
    return {f"{owner}.{name}": (unit.from_inner(x), unit) for (owner, name), (x, unit) in sweep if x.ndim == 1}


def failure_times(result: Recordings) -> Array:
    """Returns the time in ms at which each realization failed, or NaN."""
    steps = result.catalog.failed_at
    return np.where(np.isfinite(steps), result.catalog.clock.time(steps), np.nan)


def provenance(result: Recordings) -> dict[str, Any]:
    catalog = result.catalog
    about = {"seed": str(catalog.seed), "precision": catalog.precision, "dt_ms": catalog.clock.dt}
    about |= {"noise_seed": str(catalog.noise_seed), "numerics_version": result.numerics_version}
    if result.failures:
        about["failed_at_ms"] = json.dumps({failure.realization: failure.time for failure in result.failures})
    return {"simulator": f"spikenet {__version__}", "device": result.device, **about}
