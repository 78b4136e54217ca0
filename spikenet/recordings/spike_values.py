"""Values that are recorded with spikes. A back end samples them on every step, and only those at spikes are kept."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..base.arrays import Array
from ..plan import PlanOutline, Recording
from ..plan.chunks import Chunk, Events
from .catalog import Catalog
from .spike_store import SpikeStore


def _columns(recordings: list[Recording]) -> list[int]:
    """Each recording's number among those of its population."""
    return [sum(x.population == own.population for x in recordings[:k]) for k, own in enumerate(recordings)]


def value_columns(catalog: Catalog) -> int:
    """The number of values that are stored with a spike or a note that has any."""
    counts = Counter(recording.population for recording, *_ in catalog.spike_values)
    return max(counts.values(), default=int(bool(catalog.beats)))


def _places(recording: Recording, ids: Array, steps: Array, size: int) -> Array:
    """For each spike, its neuron's place in the recording, or -1 if it is not covered. `size` is beyond all ids."""
    places = np.full(size, -1)
    places[recording.neurons] = np.arange(len(recording.neurons))
    is_inside = (ids >= 0) & (steps >= recording.steps.start) & (steps < recording.steps.stop)
    return np.where(is_inside, places[np.maximum(ids, 0)], -1)


def _split(plan: PlanOutline, block: Events, sampled: list[tuple[Recording, Array]], first: int) -> Iterator[Events]:
    """Yields the spikes without values, and those with. The samples begin at step `first`."""
    columns = _columns([recording for recording, _ in sampled])
    if block.values is not None:  # They are notes, and all values of a result have the same number of columns.
        yield replace(block, values=np.pad(block.values, ((0, 0), (0, max(columns)))))
        return
    since, neurons = np.divmod(block.codes.astype(np.int64), plan.log_ids)
    steps, rows = since + block.first_step, np.repeat(np.arange(len(block.bounds) - 1), np.diff(block.bounds))
    values, has_any = np.full((len(steps), max(columns) + 1), np.nan, plan.real), np.zeros(len(steps), bool)
    for (recording, samples), column in zip(sampled, columns, strict=True):
        places = _places(recording, neurons - plan.first_ids[recording.population], steps, plan.neurons)
        own = places >= 0
        times = steps[own] - max(first, recording.steps.start)
        values[own, column] = samples[rows[own] + block.first_row, times, places[own]]
        has_any |= own
    yield block.where(~has_any)
    yield replace(block, values=values).where(has_any)


def with_values_at_spikes(plan: PlanOutline, chunk: Chunk) -> Chunk:
    """Takes the traces that are wanted only at spikes out of a chunk, and gives its spikes their values."""
    sampled = [(x, samples) for x, samples in zip(plan.traces, chunk.traces, strict=True) if x.at_spikes]
    if not sampled:
        return chunk
    events = [part for block in chunk.events for part in _split(plan, block, sampled, chunk.steps.start)]
    return replace(chunk, events=events, traces=chunk.traces[: -len(sampled)])


def values_at(
    catalog: Catalog, store: SpikeStore, population: int, row: int, stamps: Array, ids: Array
) -> dict[str, Array]:
    """Looks up, in inner units, what was recorded with these spikes of one population and realization."""
    own = [(recording, text) for recording, text, _ in catalog.spike_values if recording.population == population]
    found = {text: np.full(len(ids), np.nan, catalog.precision) for _, text in own}
    blocks = [(block, block.values) for block in store.events if block.values is not None] if own else []
    if not blocks or not len(ids):
        return found
    neurons, start = int(catalog.first_ids[-1]), min(block.first_step for block, _ in blocks)
    keys = np.concatenate([x.of_row(row).astype(np.int64) + (x.first_step - start) * neurons for x, _ in blocks])
    stored, order = np.concatenate([values[block.span_of(row)] for block, values in blocks]), np.argsort(keys)
    wanted = (stamps - 1 - start) * neurons + catalog.first_ids[population] + ids
    for column, (recording, text) in enumerate(own):
        covered = _places(recording, ids, stamps - 1, neurons) >= 0
        found[text][covered] = stored[order[np.searchsorted(keys, wanted[covered], sorter=order)], column]
    return found
