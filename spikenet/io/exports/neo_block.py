"""Converts a result to Neo's objects, which Elephant takes."""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import Any

from ...base.arrays import Array
from ...base.quantities import Unit
from ...recordings.recordings import Recordings
from . import library
from .contents import Signal, observations, provenance, segment_name, signals, swept_values, trains


def _in_neos_units(values: Any, unit: Unit) -> Any:
    """Attaches the unit. Neo's units library knows fewer prefixes, so those that it lacks become SI units."""
    quantities = library("quantities", "neo")
    try:
        return quantities.Quantity(values, "" if unit.name == "1" else unit.name.replace("µ", "u").replace("μ", "u"))
    except LookupError:
        factor, name = unit.in_si()
        return quantities.Quantity(values * factor, name)


def _signals(neo: Any, signal: Signal, ms: Any) -> Iterator[Any]:
    """Yields one of Neo's signals for each realization."""
    about = {"name": signal.name, "population": signal.population, "array_annotations": {"neuron": signal.ids}}
    for values in _in_neos_units(signal.values.copy(), signal.unit):
        if signal.interval is None:
            yield neo.IrregularlySampledSignal(signal.times * ms, values, **about)
        else:
            yield neo.AnalogSignal(values, t_start=signal.times[0] * ms, sampling_period=signal.interval * ms, **about)


def _trains(
    neo: Any, result: Recordings, population: str, realization: int, spans: Array, at: Any, failed_at: float
) -> Iterator[Any]:
    """Yields Neo's spike trains. Each has one start and one stop, so a neuron whose recording paused has several."""
    times, highs = trains(result, population, realization, spans)
    start, stop = at(result.steps.start), at(result.steps.stop)
    whole = neo.SpikeTrain(times, stop, stop.units, t_start=start)  # Slices skip the checks, which are slow.
    for (neuron, first, end), (low, high) in zip(spans.T.tolist(), pairwise([0, *highs.tolist()]), strict=True):
        train = whole[low:high]
        train.t_start, train.t_stop = at(first), at(min(end, max(failed_at, first)))
        train.annotations = {"population": population, "neuron": neuron}
        yield train


def to_neo(result: Recordings) -> Any:
    neo, ms = library("neo", "neo"), library("quantities", "neo").ms
    block, segments = neo.Block(**provenance(result)), []
    found = [_signals(neo, signal, ms) for signal in signals(result)]
    swept = {name: _in_neos_units(*values) for name, values in swept_values(result).items()}
    spans = {name: observations(result, name) for name in result.spiking}
    at = cache(lambda step: float(result.catalog.clock.time(step)) * ms)
    failed_at = result.catalog.failed_at.tolist()
    for row, number in enumerate(result.realizations.tolist()):
        segment = neo.Segment(segment_name(number), index=row, realization=number)
        segment.annotations |= {name: values[row] for name, values in swept.items()}
        segment.spiketrains = [
            x for name in spans for x in _trains(neo, result, name, number, spans[name], at, failed_at[row])
        ]
        for series in found:
            segment.add(next(series))
        segments.append(segment)
    block.segments = segments  # Appending would compare each with all before it.
    return block
