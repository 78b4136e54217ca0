"""Draws pairs of which no two are the same. Each is one number, with its row in the upper half of its bits."""

from collections.abc import Callable

import numpy as np

from ...algebra.sorting import ranks
from ...base.arrays import I64, Array
from ...plan.formulas import Formula, draw


def _among(keys: Array, known: Array) -> Array:
    return known[np.minimum(np.searchsorted(known, keys), len(known) - 1)] == keys


def _once_each(keys: Array) -> Array:
    keys = np.sort(keys)
    return keys[np.diff(keys, prepend=-1) != 0]


def _first_different(wanted: Array, drawn_by: Callable[[Array, Array], Array], has_rows: bool) -> Array:
    """For each row, the first so many different pairs of its stream. `drawn_by` takes rows and positions."""
    batches, missing, drawn = [np.empty(0, I64)], wanted.astype(I64), np.zeros(len(wanted), I64)
    while missing.any():
        rows = np.arange(len(wanted)).repeat(missing)
        new = _once_each(drawn_by(rows, drawn[rows] + ranks(rows)))
        for known in filter(len, batches):
            new = new[~_among(new, known)]
        batches.append(new)
        drawn += missing
        missing -= np.bincount(new >> 32, minlength=len(wanted)) if has_rows else len(new)
    return np.sort(np.concatenate(batches), kind="stable")


def _all_but(rows: Array, pool: int, avoided: Array, left_out: Array) -> Array:
    """The pairs of these rows, but for each one's avoided partner and those that are left out."""
    present = np.arange(pool) != avoided[rows, None]
    present[np.searchsorted(rows, left_out >> 32), left_out & 0xFFFFFFFF] = False
    places, partners = np.nonzero(present)
    return rows[places] << 32 | partners


def different_partners(partners: Formula, degrees: Array, pool: int, avoided: Array) -> Array:
    """A row that needs most of the pool draws those that it leaves out, so that few draws are wasted."""

    def drawn_by(rows: Array, positions: Array) -> Array:
        return rows << 32 | draw(partners, rows, positions, avoided[rows])[0]

    others = pool - (avoided >= 0) - degrees
    is_dense = others < degrees
    pairs = _first_different(np.minimum(degrees, others), drawn_by, has_rows=True)
    left_out = is_dense[pairs >> 32]
    dense = _all_but(np.flatnonzero(is_dense), pool, avoided, pairs[left_out])
    return np.sort(np.concatenate([pairs[~left_out], dense]), kind="stable")


def different_pairs(pairs: Formula, total: int, pool: int, avoided: Array) -> Array:
    """The same for a number of pairs from all rows together."""

    def drawn_by(_: Array, counters: Array) -> Array:
        rows, partners = draw(pairs, counters >> 32, counters)
        return (rows.astype(I64) << 32 | partners)[avoided[rows] != partners]

    others = pool * len(avoided) - int((avoided >= 0).sum()) - total
    drawn = _first_different(np.array([min(total, others)]), drawn_by, has_rows=False)
    return _all_but(np.arange(len(avoided)), pool, avoided, drawn) if others < total else drawn
