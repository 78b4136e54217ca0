"""Which realizations go on from a checkpoint: all, some, or new ones that branch from one."""

from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.errors import InputError
from ..io.hdf5.checkpoint import Checkpoint
from ..recordings.catalog import realization_row, sweep_of_rows


def chosen_from(saved: Checkpoint, numbers: Array | None, branch_from: Any) -> Checkpoint:
    if numbers is None and branch_from is None:
        return saved
    if numbers is None:
        raise InputError("branch_from needs realizations: how many branches to make, or their numbers")
    if saved.unfinished or len({each.step for each in saved.moments}) > 1:
        raise InputError("this checkpoint is of a run that was stopped midway; load it whole and finish that run first")
    there = np.concatenate([each.realizations for each in saved.moments])
    if branch_from is None:
        if missing := np.setdiff1d(numbers, there).tolist():
            raise InputError(f"the checkpoint has no realization {missing[0]}; to make new ones, give branch_from")
        order = np.argsort(there)
        rows = order[np.searchsorted(there, numbers, sorter=order)]
    else:
        rows = np.full(len(numbers), realization_row(there, branch_from))
    firsts, moments, done = np.cumsum([0, *map(len, saved.moments)]), [], 0
    for owner, run in groupby(np.searchsorted(firsts, rows, "right") - 1):
        span = slice(done, done := done + len(list(run)))
        moments.append(replace(saved.moments[owner].take(rows[span] - firsts[owner]), realizations=numbers[span]))
    return replace(saved, moments=moments, sweep=sweep_of_rows(saved.sweep, rows))
