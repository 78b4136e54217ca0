"""Spikes that are put on their way to single synapses, as input that waits for its step."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...base.arrays import I64, Array
from ...network.spike_times import SpikeTimes
from ...plan.connectivity import picked
from ..passes.receivers import Inlet
from ..values.fixed_point import FixedPoint
from .part import Incoming


class Injected(NamedTuple):
    """An entry for each spike."""

    #: None if all realizations get the same.
    rows: Array | None
    synapses: Array
    #: From now to the arrival.
    steps: Array

    def where(self, mask: Array) -> "Injected":
        return Injected(None if self.rows is None else self.rows[mask], self.synapses[mask], self.steps[mask])

    def incoming(self, population: str, inlet: Inlet, targets: Array, weights: FixedPoint, early: int = 0) -> Incoming:
        """`targets` has an entry for each spike, and `weights` one for each synapse or one for all."""
        amounts = np.broadcast_to(picked(weights.integers, self.synapses), len(self.synapses))
        return Incoming(
            population, inlet, self.rows, targets, self.steps - early, FixedPoint(amounts, weights.exponent)
        )


def one_by_one(spikes: SpikeTimes, now: int, rows_apart: int | None = None) -> Iterator[Injected]:
    """All together or, if so many rows must be apart, row by row."""
    if rows_apart is None:
        rows, synapses, counts = spikes.entries(spikes.rows or 1)
        steps = spikes.stamps.astype(I64) - now
        yield Injected(rows.repeat(counts) if spikes.rows else None, synapses.repeat(counts), steps.repeat(counts))
        return
    for row in range(rows_apart):
        (own,) = one_by_one(SpikeTimes(*spikes.of_row(row)), now)
        yield own._replace(rows=np.full(len(own.steps), row))
