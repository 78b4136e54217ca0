"""The code of populations that only spike."""

import numpy as np

from ... import plan
from ...algebra.expr import Expr, cast, select
from ...base.arrays import I32, I64
from ...base.clock import LAST_STEP
from ...base.state_names import NEXT_SPIKE
from ...network.value_set import ValueSet
from ..values.fields import Field
from ..values.spike_times import COUNT_BITS, SpikeTimes
from .binder import Binder
from .poisson import poisson_count


def _source(
    source: ValueSet, binder: Binder, fired: Expr, most: int, cursor: Expr | None = None
) -> plan.PopulationPlan:
    names, writes = ((), ()) if cursor is None else ((NEXT_SPIKE,), (plan.Write(0, cursor),))
    step = plan.Block(plan.Period(1), writes, (plan.Emission(plan.SPIKE, fired),))
    code = plan.Code(blocks=(step,), state=(I32,) * len(names), tables=tuple(table.dtype for table in binder.tables))
    return plan.PopulationPlan(source.name, source.size, code, names, tuple(binder.tables), most)


def lower_poisson_source(source: ValueSet, rate: Field, binder: Binder) -> plan.PopulationPlan:
    return _source(source, binder, *poisson_count(rate, binder, source.name))


def lower_spike_source(source: ValueSet, spikes: SpikeTimes, binder: Binder) -> plan.PopulationPlan:
    """Each source walks through its own list, which ends in an entry that never comes due."""
    entries = np.full(len(spikes.stamps) + source.size, (LAST_STEP + 1) << COUNT_BITS, I64)
    entries[np.arange(len(spikes.stamps)) + spikes.neurons] = spikes.stamps << COUNT_BITS | spikes.counts
    ids = np.arange(source.size)
    first = binder.read(Field.fixed(np.searchsorted(spikes.neurons, ids) + ids), I32)
    cursor = plan.state(0, I32)
    entry = plan.lookup(binder.table(entries, I64), I64, first + cursor)
    due = (entry >> COUNT_BITS).equals(plan.STEP + 1)
    fired = select(due, cast(entry & (2**COUNT_BITS - 1), I32), 0)
    return _source(source, binder, fired, int(spikes.counts.max(initial=0)), cursor + cast(due, I32))
