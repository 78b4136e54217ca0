"""The code of populations that only spike."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ... import plan
from ...algebra.expr import Expr, cast, select
from ...base.arrays import I32, I64, Array
from ...base.clock import LAST_STEP
from ...base.errors import CapacityError
from ...network.population import Population
from ..values.fields import Field
from .binder import Binder
from .poisson import poisson_count

CURSOR = "next spike"
_COUNT_BITS = 20


@dataclass(frozen=True, eq=False)
class SpikeTimes:
    """Spikes still to come, sorted by neuron and then by stamp, with those that coincide counted."""

    neurons: Array
    stamps: Array
    counts: Array

    @classmethod
    def of(cls, neurons: Array, stamps: Array, counts: Array | None = None) -> Self:
        order = np.lexsort((stamps, neurons))
        neurons, stamps = neurons[order], stamps[order]
        firsts = np.flatnonzero(np.diff(neurons, prepend=-1) | np.diff(stamps, prepend=-1))
        totals = np.add.reduceat(np.ones_like(order) if counts is None else counts[order], firsts)
        if len(totals) and totals.max() >= 2**_COUNT_BITS:
            raise CapacityError(f"a source spikes {totals.max():,} times in one step; the limit is 2**{_COUNT_BITS}")
        return cls(neurons[firsts], stamps[firsts], totals)

    def where(self, mask: Array) -> Self:
        return type(self)(self.neurons[mask], self.stamps[mask], self.counts[mask])

    def plus(self, other: Self) -> Self:
        return self.of(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))


def _source(
    source: Population, binder: Binder, fired: Expr, most: int, cursor: Expr | None = None
) -> plan.PopulationPlan:
    names, writes = ((), ()) if cursor is None else ((CURSOR,), (plan.Write(0, cursor),))
    step = plan.Block(plan.Period(1), writes, (plan.Emission(plan.SPIKE, fired),))
    code = plan.Code(blocks=(step,), state=(I32,) * len(names), tables=tuple(table.dtype for table in binder.tables))
    return plan.PopulationPlan(source.name, source.size, code, names, tuple(binder.tables), most)


def lower_poisson_source(source: Population, rate: Field, binder: Binder) -> plan.PopulationPlan:
    return _source(source, binder, *poisson_count(rate, binder, source.name))


def lower_spike_source(source: Population, schedule: SpikeTimes, binder: Binder) -> plan.PopulationPlan:
    """Each source walks through its own list, which ends in an entry that never comes due."""
    entries = np.full(len(schedule.stamps) + source.size, (LAST_STEP + 1) << _COUNT_BITS, I64)
    entries[np.arange(len(schedule.stamps)) + schedule.neurons] = schedule.stamps << _COUNT_BITS | schedule.counts
    ids = np.arange(source.size)
    first = binder.read(Field.fixed(np.searchsorted(schedule.neurons, ids) + ids), I32)
    cursor = plan.state(0, I32)
    entry = plan.lookup(binder.table(entries, I64), I64, first + cursor)
    due = (entry >> _COUNT_BITS).equals(plan.STEP + 1)
    fired = select(due, cast(entry & (2**_COUNT_BITS - 1), I32), 0)
    return _source(source, binder, fired, int(schedule.counts.max(initial=0)), cursor + cast(due, I32))
