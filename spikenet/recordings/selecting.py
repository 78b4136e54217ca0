"""Cuts some realizations and steps out of recordings, reading no more of a file than those."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.memory import require_memory
from ..plan import Recording
from ..plan.chunks import Events

_ADVICE = "Take some realizations or a window with result.select()."


def loaded(values: Any) -> Array:
    """Returns an array as it is, and reads a file's dataset into memory."""
    if isinstance(values, np.ndarray):
        return values
    require_memory(prod(values.shape) * values.dtype.itemsize, "this recording", _ADVICE)
    return values[...]


def taken(values: Any, rows: Array, span: range) -> Array:
    """Copies some rows and times out of an array or a dataset that is indexed [realization, time, column]."""
    shape = (len(rows), len(span), values.shape[2])
    require_memory(np.prod(shape, dtype=float) * values.dtype.itemsize, "this part of the recording", _ADVICE)
    part, breaks = np.empty(shape, values.dtype), np.flatnonzero(np.diff(rows) != 1) + 1
    for first, end in zip([0, *breaks], [*breaks, len(rows)], strict=True) if part.size else ():
        part[first:end] = values[rows[first] : rows[end - 1] + 1, span.start : span.stop]
    return part


def whole_bins(counts: Recording, steps: range, cuts_start: bool, cuts_stop: bool) -> range:
    """Returns the bins within these steps. A count cannot be divided, so a bin that is cut is left out."""
    bins = counts.bins(steps.start, steps.stop)
    if bins and cuts_start and counts.steps[bins[0]] < steps.start:
        bins = bins[1:]
    if bins and cuts_stop and min(counts.steps[bins[-1]] + counts.steps.step, counts.steps.stop) > steps.stop:
        bins = bins[:-1]
    return bins


def taken_events(blocks: Sequence[Events], rows: Array, steps: range, neurons: int) -> Iterator[Events]:
    for block in blocks:
        if block.end_step <= steps.start or block.first_step >= steps.stop:
            continue
        low, high = ((end - block.first_step) * neurons for end in (steps.start, steps.stop))
        places = np.flatnonzero((rows >= block.first_row) & (rows < block.first_row + len(block.bounds) - 1))
        is_inside = steps.start <= block.first_step and block.end_step <= steps.stop
        if (
            is_inside
            and len(places) == len(block.bounds) - 1
            and (rows[places] - places == block.first_row - places[0]).all()
        ):
            yield replace(block.loaded(), first_row=int(places[0]))
        elif len(places):
            chosen = rows[places[0] : places[-1] + 1].tolist()
            parts = [block.of_row(row) for row in chosen]
            codes, bounds = np.concatenate(parts), np.cumsum([0, *map(len, parts)])
            values = None if block.values is None else np.concatenate([block.values[block.span_of(x)] for x in chosen])
            whole = Events(block.first_step, codes, bounds, int(places[0]), block.end_step, values)
            yield whole.where((codes >= low) & (codes < high))
