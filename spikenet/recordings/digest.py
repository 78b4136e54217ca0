"""A hash of all that a result holds, in an order that depends on nothing but what was recorded."""

from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import Any

import numpy as np

from ..base.arrays import Array
from .beats import notes_of
from .recordings import Recordings
from .selecting import loaded
from .spike_values import values_at


def parts(result: Recordings) -> Iterator[tuple[str, tuple[Any, ...], Iterable[Array]]]:
    """Yields each recording as a label, a tuple that identifies it, and its arrays."""
    catalog = result.catalog
    spiking = sorted((catalog.names[population], population) for population in catalog.spiking)
    for row in range(len(result.realizations)):
        for name, population in spiking:
            yield f"the spikes of {name!r}", (name,), (spikes := result._stored_spikes.of(population, row))
            for text, values in sorted(values_at(catalog, result._stored_spikes, population, row, *spikes).items()):
                yield f"{text!r} at the spikes of {name!r}", (name, text), [np.where(values == values, values, np.nan)]
    beats = [(*catalog.describe(recording), *criteria) for recording, criteria in catalog.beats]
    for number, about in sorted(enumerate(beats), key=lambda each: ascii(each[1])):
        *places, values = notes_of(catalog, result._stored_spikes, number)
        yield f"the beats of {about[0]!r}", about, [*places, np.where(values == values, values, np.nan)]
    traces = zip(map(catalog.describe, catalog.traces), catalog.expressions, map(loaded, result._traces), strict=True)
    for about, (expression, _), values in sorted(traces, key=lambda trace: (trace[0], trace[1][0])):
        # The bits of a NaN, which a recorded expression may well be, differ between devices.
        yield (
            f"the trace {expression!r} of {about[0]!r}",
            (about, expression),
            [np.where(values == values, values, np.nan)],
        )
    counts = zip(map(catalog.describe, catalog.counts), result._counts, strict=True)
    for about, bins in sorted(counts, key=lambda count: count[0]):
        yield f"the spike counts of {about[0]!r}", about, [loaded(bins.values)]


def digest(result: Recordings) -> str:
    hasher = sha256(ascii((result.steps.start, result.steps.stop, result.catalog.clock.dt)).encode())
    for _, identity, arrays in parts(result):
        hasher.update(ascii(identity).encode())
        for array in arrays:
            hasher.update(ascii(array.shape).encode())
            hasher.update(np.ascontiguousarray(array, array.dtype.newbyteorder("<")).reshape(-1).data)
    if result.failures:
        hasher.update(ascii(result.catalog.failed_at.tolist()).encode())
    return hasher.hexdigest()
