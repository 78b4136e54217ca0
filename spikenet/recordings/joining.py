"""Joins the results of runs that follow one another, as if they had been one run."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ..base.errors import InputError
from .bins import Bins
from .catalog import Catalog, common_sweep
from .failures import in_order
from .recordings import R, Recordings
from .selecting import loaded
from .spike_store import SpikeStore

#: What a model from an old checkpoint has in another form than it was declared in.
_WRITTEN_OUT = ("method", "spikes", "reads")


def joined_provenance(parts: Iterable[tuple[str, bool, float]]) -> tuple[str, bool, float]:
    devices, exact, seconds = zip(*parts, strict=True)
    return ", ".join(dict.fromkeys(devices)), all(exact), sum(seconds)


def _has_bins_at(result: Recordings, end: int) -> bool:
    spans = (recording.bins(result.steps.start, result.steps.stop) for recording in result.catalog.counts)
    return all(span[end] in held.span for span, held in zip(spans, result._counts, strict=True) if span)


def _are_of_one_network(earlier: Catalog, later: Catalog) -> bool:
    """Compares fingerprints. Results of formats 1 and 2 have none, so their models' text is compared."""
    if earlier.network_fingerprint and later.network_fingerprint:
        return earlier.network_fingerprint == later.network_fingerprint
    if not earlier.network_fingerprint and not later.network_fingerprint:
        return earlier.equations == later.equations
    one, other = (
        {
            part: {key: x for key, x in text.items() if key not in _WRITTEN_OUT}
            for part, text in catalog.equations.items()
        }
        for catalog in (earlier, later)
    )
    return one == other


def joined_catalog(earlier: Catalog, later: Catalog) -> Catalog:
    for name, value in earlier.identity.items():
        if later.identity[name] != value:
            raise InputError(f"these results cannot be joined: they differ in {name}")
    if not _are_of_one_network(earlier, later):
        raise InputError("these results cannot be joined: they are of different networks")
    return replace(
        earlier,
        failures=in_order(earlier.failures + later.failures),
        sweep=common_sweep([earlier.sweep, later.sweep]),
        timings=earlier.timings | later.timings,
        numerics_version=earlier.numerics_version if earlier.numerics_version == later.numerics_version else 0,
        network_fingerprint=earlier.network_fingerprint or later.network_fingerprint,
    )


def require_adjacent(earlier: Recordings, later: Recordings) -> None:
    if earlier.steps.stop != later.steps.start:
        raise InputError(f"one result stops at {earlier.stop:g} ms, but the next starts at {later.start:g} ms")
    if not (_has_bins_at(earlier, -1) and _has_bins_at(later, 0)):
        raise InputError(f"these results cannot be joined: select left out a bin of counts at {later.start:g} ms")


def joined(segments: Sequence[R]) -> R:
    if not segments or not all(isinstance(segment, Recordings) for segment in segments):
        raise InputError("concatenate needs one or more results")
    catalog = segments[0].catalog
    for earlier, later in pairwise(segments):
        if later.catalog is not earlier.catalog:
            catalog = joined_catalog(catalog, later.catalog)
        require_adjacent(earlier, later)
    return type(segments[0])(
        catalog,
        range(segments[0].steps.start, segments[-1].steps.stop),
        *joined_provenance(segment.provenance for segment in segments),
        SpikeStore(catalog, [events for segment in segments for events in segment._stored_spikes.loaded_events()]),
        [np.concatenate([*map(loaded, parts)], axis=1) for parts in zip(*(x._traces for x in segments), strict=True)],
        [Bins.summed(parts) for parts in zip(*(segment._counts for segment in segments), strict=True)],
    )
