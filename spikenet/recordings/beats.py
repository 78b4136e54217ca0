"""Puts the landmarks that a device has noted together as beats."""

import numpy as np

from ..base.arrays import Array
from ..base.beats import Landmark
from ..base.memory import require_memory
from .catalog import Catalog
from .spike_store import SpikeStore

#: What `measured` returns, in its order.
MEASURES = ("activation", "repolarization", "rest", "peak", "largest_slope")
_ADVICE = "Take some realizations or a window with result.select()."


def notes_of(catalog: Catalog, store: SpikeStore, number: int) -> tuple[Array, ...]:
    """Returns the row, neuron, step, landmark and value of each note of one of `Catalog.beats`, in this order."""
    first = int(catalog.first_ids[len(catalog.populations) + number])
    size = catalog.populations[catalog.names[catalog.beats[number][0].population]]
    parts = [(*np.empty((3, 0), np.int64), np.empty(0, catalog.precision))]
    blocks = [block for block in store.events if block.values is not None]
    require_memory(96 * sum(len(block.codes) for block in blocks), "reading these beats", _ADVICE)
    for block in (each.loaded() for each in blocks):
        assert block.values is not None
        steps, ids = np.divmod(block.codes, np.uint32(catalog.first_ids[-1]))
        rows = np.repeat(block.first_row + np.arange(len(block.bounds) - 1), np.diff(block.bounds))
        own = (ids >= first) & (ids < first + size * len(Landmark))
        parts.append((rows[own], steps[own] + np.int64(block.first_step), ids[own] - first, block.values[own, 0]))
    rows, steps, ids, values = map(np.concatenate, zip(*parts, strict=True))
    landmarks, neurons = np.divmod(ids, size)
    order = np.lexsort((steps * len(Landmark) + landmarks, rows * size + neurons))
    return tuple(each[order] for each in (rows, neurons, steps, landmarks, values))


def measured(catalog: Catalog, store: SpikeStore, number: int, ids: Array) -> Array:
    """Returns the `MEASURES` of these neurons, indexed [measure, realization, beat, neuron]."""
    rows, neurons, steps, landmarks, values = notes_of(catalog, store, number)
    distinct, repeats = np.unique(ids, return_inverse=True)
    columns = np.full(catalog.populations[catalog.names[catalog.beats[number][0].population]], -1)
    columns[distinct] = np.arange(len(distinct))
    columns, begins = columns[neurons], landmarks == Landmark.ACTIVATION

    # What comes before a cell's first activation is the end of a beat that began before the result did.
    begun, is_new_cell = begins.cumsum(), (np.diff(rows, prepend=-1) != 0) | (np.diff(neurons, prepend=-1) != 0)
    beats = begun - np.maximum.accumulate(np.where(is_new_cell, begun - begins, 0)) - 1
    is_kept = (beats >= 0) & (columns >= 0)
    shape = (len(catalog.realizations), int(beats[is_kept].max(initial=-1)) + 1, len(distinct))
    require_memory(16 * len(MEASURES) * np.prod(shape, dtype=float), "a table of these beats", _ADVICE)

    def table(landmark: Landmark, is_time: bool = False) -> Array:
        own, filled = np.flatnonzero(is_kept & (landmarks == landmark)), np.full(shape, np.nan)
        numbers = catalog.clock.time(steps[own] + values[own].astype(float)) if is_time else values[own]
        np.fmax.at(filled, (rows[own], beats[own], columns[own]), numbers)  # Of several falls, the last counts.
        return filled

    peak = table(Landmark.PEAK)
    end = np.where(np.isnan(peak), np.nan, table(Landmark.FALL, True))  # Until then, the voltage may rise again.
    slope = table(Landmark.RISE) / catalog.clock.dt
    return np.stack([table(Landmark.ACTIVATION, True), end, table(Landmark.REST), peak, slope])[..., repeats]
