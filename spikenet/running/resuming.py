"""A checkpoint, and which realizations go on from it: all, some, or new ones that branch from one."""

from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.errors import InputError
from ..network.network import Network
from ..recordings.catalog import Sweep, Timings, realization_row, sweep_of_rows, timings_of_rows
from ..recordings.collector import UnfinishedRun
from ..recordings.failures import among
from .division_state import DivisionState


@dataclass(frozen=True)
class Checkpoint:
    """All that a simulation needs to go on."""

    network: Network
    seed: int
    noise_seed: int
    precision: str
    on_failure: str
    #: One for each division.
    states: list[DivisionState]
    sweep: Sweep
    timings: Timings
    unfinished: UnfinishedRun | None
    #: By how much of a step the durations so far exceed the steps that were run.
    leftover: float


def chosen_from(saved: Checkpoint, numbers: Array | None, branch_from: Any) -> Checkpoint:
    """Keeps the realizations with these numbers, or makes them anew as copies of the one to branch from."""
    if numbers is None and branch_from is None:
        return saved
    if numbers is None:
        raise InputError("branch_from needs realizations: how many branches to make, or their numbers")
    if saved.unfinished or len({division.step for division in saved.states}) > 1:
        raise InputError("this checkpoint is of a run that was stopped midway; load it whole and finish that run first")
    there = np.concatenate([division.realizations for division in saved.states])
    if branch_from is None:
        if missing := np.setdiff1d(numbers, there).tolist():
            raise InputError(f"the checkpoint has no realization {missing[0]}; to make new ones, give branch_from")
        order = np.argsort(there)
        rows = order[np.searchsorted(there, numbers, sorter=order)]
    else:
        rows = np.full(len(numbers), realization_row(there, branch_from))
        if failed := among(tuple(x for state in saved.states for x in state.failures), there[rows[:1]]):
            raise InputError(f"realization {branch_from} failed at {failed[0].time:g} ms; branch from another")
    firsts, states, done = np.cumsum([0, *map(len, saved.states)]), [], 0
    for owner, run in groupby(np.searchsorted(firsts, rows, "right") - 1):
        span = slice(done, done := done + len(list(run)))
        states.append(replace(saved.states[owner].take(rows[span] - firsts[owner]), realizations=numbers[span]))
    sweep, timings = sweep_of_rows(saved.sweep, rows), timings_of_rows(saved.timings, rows)
    return replace(saved, states=states, sweep=sweep, timings=timings)
