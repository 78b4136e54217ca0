"""Values that are recorded with spikes. A back end logs them as notes, and here each joins its spike."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..base.arrays import Array
from ..plan import PlanOutline, Recording
from ..plan.chunks import Chunk, Events
from .catalog import Catalog
from .spike_store import SpikeStore


def _columns(recordings: Sequence[Recording]) -> list[int]:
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


def _keys(block: Events) -> Array:
    """Each entry's realization and code in one number. The blocks of a chunk have the same first step."""
    return np.repeat(np.arange(len(block.bounds) - 1), np.diff(block.bounds)) << 32 | block.codes


def with_values_at_spikes(plan: PlanOutline, recordings: Sequence[Recording], chunk: Chunk) -> Chunk:
    """Takes the notes of these recordings out of a chunk, and gives its spikes their values."""
    notes = [(block, block.values[:, 0]) for block in chunk.events if block.values is not None]
    if not recordings or not notes:
        return chunk
    columns, counts = _columns(recordings), Counter(recording.population for recording in recordings)
    width, keys = max(columns) + 1, np.concatenate([_keys(block) for block, _ in notes])
    order, noted = np.argsort(keys), np.concatenate([values for _, values in notes])
    #: For each recording, the ids of its notes.
    spans = [
        range(first := plan.first_note_ids[x.population + 1] - (counts[x.population] - column) * size, first + size)
        for x, column in zip(recordings, columns, strict=True)
        for size in [plan.populations[x.population].size]
    ]

    def parts_of(block: Events) -> Iterator[Events]:
        since, ids = np.divmod(block.codes.astype(np.int64), plan.log_ids)
        if block.values is not None:  # Other notes stay. All values of a result have the same number of columns.
            is_joined = np.any([(ids >= span.start) & (ids < span.stop) for span in spans], axis=0)
            yield replace(block, values=np.pad(block.values, ((0, 0), (0, width - 1)))).where(~is_joined)
            return
        values, has_any = np.full((len(ids), width), np.nan, plan.real), np.zeros(len(ids), bool)
        for recording, column, span in zip(recordings, columns, spans, strict=True):
            first = plan.first_ids[recording.population]
            own = _places(recording, ids - first, since + block.first_step, plan.neurons) >= 0
            wanted = _keys(block)[own] + (span.start - first)
            values[own, column] = noted[order[np.searchsorted(keys, wanted, sorter=order)]]
            has_any |= own
        yield block.where(~has_any)
        yield replace(block, values=values).where(has_any)

    return replace(chunk, events=[part for block in chunk.events for part in parts_of(block)])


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
