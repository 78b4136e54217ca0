"""Makes the bundled Plan: its populations, tables, synapses and recordings."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...algebra.expr import walk
from ...base.arrays import I32, I64, U32, Array
from ...plan import TOTAL_LANES, Fanout, PopulationPlan, Receiver, SynapseList
from ...plan.connectivity import single_if_equal
from ..fanouts import ListedFanout
from ..storage import StoredPlan
from .bundles import Bundles
from .code import TableForm, Traits, bundled_code, can_bundle

#: A table that all realizations share is repeated for each copy, if that gives at most so many entries.
_SHORT_TABLE = 2**20


def most_copies(plan: StoredPlan) -> int:
    """How many realizations a row can hold before an index overflows; 0 if the Plan cannot be bundled."""
    if (
        not all(can_bundle(population.code) for population in plan.populations)
        or any(fanout.is_drawn for fanout in plan.fanouts)
        or any(len(total.neurons) > TOTAL_LANES for total in plan.totals)
    ):
        return 0
    swept = [table.shape[1] for population in plan.populations for table in population.tables if len(table) > 1]
    return (2**31 - 1) // max([1, *swept, *(population.size for population in plan.populations)])


def bundled_population(plan: StoredPlan, population: PopulationPlan, bundles: Bundles) -> PopulationPlan:
    code, tables, links, totals = population.code, population.tables, list(population.links), []
    for table in (expr.args[0].value for expr in walk(code.roots) if expr.op == "total"):
        total = plan.totals[tables[table].item()]
        links += [total.link] * (total.link not in links)
        totals.append((table, links.index(total.link), tuple(total.neurons.tolist())))
    periods = tuple(plan.populations[link.population].code.every for link in links[len(code.links) :])
    swept = frozenset(k for k, table in enumerate(tables) if len(table) > 1)
    short = frozenset(k for k, table in enumerate(tables) if table.shape[1] * bundles.copies <= _SHORT_TABLE)
    traits = Traits(bundles.copies, population.size, swept, short, tuple(totals))
    code, forms = bundled_code(replace(code, links=code.links + periods), traits)

    def made(form: TableForm) -> Array:
        table = plan.realizations.astype(U32)[:, None] if form.source is None else tables[form.source]
        table = table[:, :1].repeat(population.size, axis=1) if form.for_each_neuron else table
        return bundles.bundled(table) if form.is_bundled else table

    return replace(
        population,
        size=population.size * bundles.copies,
        code=code,
        tables=tuple(map(made, forms)),
        links=tuple(links),
        terms=population.terms * bundles.copies,
        table_names={k: population.table_names.get(x.source, "") for x, k in forms.items() if x.source is not None},
    )


def _copied_synapses(fanout: ListedFanout, bundles: Bundles, rows: Array) -> Array:
    """For the unbundled `rows` of some bundles: the synapses, indexed [bundle, copy, synapse, field].

    The fields are source, target, amount and lag.
    """
    gains, shifts = (None if x is None else x[rows % len(x)][..., None] for x in (fanout.gains, fanout.shifts))
    synapses, copies = np.empty((*rows.shape, fanout.count, 4), I64), np.arange(rows.shape[1])[:, None]
    synapses[..., 0] = np.arange(len(fanout.starts) - 1).repeat(np.diff(fanout.starts)) * bundles.copies + copies
    synapses[..., 1] = fanout.targets.astype(I64) * bundles.copies + copies
    synapses[..., 2] = fanout.amounts.astype(I64) * (1 if gains is None else gains)
    synapses[..., 3] = fanout.lags + (0 if shifts is None else shifts)
    return synapses


def bundled_fanouts(plan: StoredPlan, bundles: Bundles) -> Iterator[ListedFanout]:
    """Joins those from one population into one receiver: one for all rows, and one for what each row has alone."""
    members, stand_in = bundles.members, bundles.members.min()
    parts = defaultdict[tuple[tuple[int, Receiver], int | None], list[Array]](list)
    for fanout in plan.fanouts:
        assert isinstance(fanout, ListedFanout)
        ends = fanout.source, fanout.receiver
        if fanout.row is not None:
            synapses = _copied_synapses(fanout, bundles, np.array([[fanout.row]]))[0, 0]
            for row in range(bundles.rows) if fanout.row == stand_in else [fanout.row // bundles.copies]:
                copies = np.flatnonzero(members[row] == fanout.row)
                parts[ends, row].append(synapses + copies[:, None, None] * [1, 1, 0, 0])
        elif all(x is None or len(x) == 1 for x in (fanout.gains, fanout.shifts)):
            parts[ends, None].append(_copied_synapses(fanout, bundles, members[:1]))
        else:
            for row, synapses in enumerate(_copied_synapses(fanout, bundles, members)):
                parts[ends, row].append(synapses)
    for ((source, receiver), owner), own in parts.items():
        sources, targets, amounts, lags = np.concatenate([part.reshape(-1, 4) for part in own]).T
        if len(sources):
            size = plan.populations[source].size * bundles.copies
            listed = SynapseList.of(size, sources, targets.astype(I32), single_if_equal(amounts), lags.astype(I32))
            yield ListedFanout(Fanout(source, receiver, listed, factor=1, extra_lag=0, row=owner), listed)


def bundled_plan(
    plan: StoredPlan, bundles: Bundles, old: StoredPlan | None = None, old_bundled: StoredPlan | None = None
) -> StoredPlan:
    """What it has in common with an `old` Plan is taken from that one's form in the same bundles."""
    known, fanouts = {}, None
    if old and old_bundled and np.array_equal(old.realizations, plan.realizations):
        known = dict(zip(old.populations, old_bundled.populations, strict=True))
        fanouts = old_bundled.fanouts if old.fanouts is plan.fanouts else None
    return replace(
        plan,
        realizations=np.arange(bundles.rows),
        populations=tuple(known.get(x) or bundled_population(plan, x, bundles) for x in plan.populations),
        spikes=tuple(map(bundles.bundled_recording, plan.spikes)),
        counts=tuple(replace(bundles.bundled_recording(x), pooled=False) for x in plan.counts),
        traces=tuple(map(bundles.bundled_recording, plan.traces)),
        totals=(),
        copies=bundles.copies,
        fanouts=tuple(bundled_fanouts(plan, bundles)) if fanouts is None else fanouts,
    )
