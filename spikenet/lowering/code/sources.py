"""The code of populations that only spike."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ... import plan
from ...algebra.expr import Expr, cast, select
from ...base.arrays import I32, I64, Array, Type
from ...base.clock import LAST_STEP
from ...base.memory import require_memory
from ...base.state_names import NEXT_SPIKE, SPIKE_COUNT
from ...network.spike_times import COUNT_BITS, SpikeTimes
from ...network.value_set import ValueSet
from ..values.fields import Field
from .binder import Binder
from .correlated import correlated_count
from .poisson import poisson_count

_BYTES_PER_ENTRY = 40  # The table has 8, and is copied on its way to the device.


def _source(
    source: ValueSet, binder: Binder, fired: Expr, most: int, cursor: Expr | None = None
) -> plan.PopulationPlan:
    names, writes = ((), ()) if cursor is None else ((NEXT_SPIKE,), (plan.Write(0, cursor),))
    step = plan.Block(plan.Period(1), writes, (plan.Emission(plan.SPIKE, fired),))
    code = plan.Code(blocks=(step,), state=(I32,) * len(names), tables=tuple(table.dtype for table in binder.tables))
    return plan.PopulationPlan(source.name, source.size, code, names, tuple(binder.tables), most)


def with_spike_count(source: plan.PopulationPlan, real: Type) -> plan.PopulationPlan:
    """With state that tells clock-driven synapses how often each source has just spiked."""
    (step,), number = source.code.blocks, len(source.state_names)
    step = replace(step, writes=(*step.writes, plan.Write(number, cast(step.emits[0].occurs, real))))
    code = replace(source.code, blocks=(step,), state=(*source.code.state, real), shared=(number,))
    return replace(source, code=code, state_names=(*source.state_names, SPIKE_COUNT))


def lower_poisson_source(source: ValueSet, rate: Field, binder: Binder) -> plan.PopulationPlan:
    return _source(source, binder, *poisson_count(rate, binder, source.name))


def _spike_table(spikes: SpikeTimes, size: int, name: str) -> tuple[Array, Array]:
    """Lays the lists of all realizations and neurons end to end, so that a long one costs the others nothing.

    Returns the entries, and where each list starts, indexed [realization, neuron].
    """
    rows = spikes.rows or 1
    length = len(spikes.stamps) + rows * size
    require_memory(_BYTES_PER_ENTRY * length, f"the {len(spikes.stamps):,} spikes of {name!r}")
    entries, firsts, start = np.full(length, (LAST_STEP + 1) << COUNT_BITS, I64), np.empty((rows, size), I64), 0
    for batch, (neurons, stamps, counts) in spikes.batches(size):
        ids = np.arange(len(batch) * size)
        entries[start + np.arange(len(stamps)) + neurons] = stamps.astype(I64) << COUNT_BITS | counts.astype(I64)
        firsts[batch.start : batch.stop] = (start + np.searchsorted(neurons, ids) + ids).reshape(-1, size)
        start += len(stamps) + len(ids)
    return entries, firsts


def lower_correlated_source(source: ValueSet, values: Mapping[str, Field], binder: Binder) -> plan.PopulationPlan:
    return _source(source, binder, *correlated_count(values, binder, source.name))


def lower_spike_source(source: ValueSet, spikes: SpikeTimes, binder: Binder) -> plan.PopulationPlan:
    """Each source walks through its own list, which ends in an entry that never comes due."""
    entries, firsts = _spike_table(spikes, source.size, source.name)
    first = binder.read(Field.fixed(firsts), I32)
    cursor = plan.state(0, I32)
    entry = plan.lookup(binder.table(entries, I64), I64, first + cursor)
    due = (entry >> COUNT_BITS).equals(plan.STEP + 1)
    fired = select(due, cast(entry & (2**COUNT_BITS - 1), I32), 0)
    return _source(source, binder, fired, int(spikes.counts.max(initial=0)), cursor + cast(due, I32))
