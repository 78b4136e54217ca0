"""Makes the folded Plan: its populations, tables, synapses and recordings."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...algebra.expr import walk
from ...base.arrays import I32, I64, U32, Array
from ...plan import TOTAL_LANES, Fanout, PopulationPlan, Receiver, SynapseList
from ...plan.connectivity import single_if_equal
from ..fanouts import ListedFanout
from ..storage import StoredFanout, StoredPlan
from .code import TableForm, Traits, can_fold, folded_code
from .fold import Fold

#: A table that all realizations share is repeated for each copy, if that gives at most so many entries.
_SHORT_TABLE = 2**20


def most_copies(plan: StoredPlan) -> int:
    """How many realizations a row can hold before an index overflows; 0 if the Plan cannot be folded."""
    if (
        not all(can_fold(population.code) for population in plan.populations)
        or any(fanout.is_drawn for fanout in plan.fanouts)
        or any(len(total.neurons) > TOTAL_LANES for total in plan.totals)
    ):
        return 0
    swept = [table.shape[1] for population in plan.populations for table in population.tables if len(table) > 1]
    return (2**31 - 1) // max([1, *swept, *(population.size for population in plan.populations)])


def folded_population(plan: StoredPlan, population: PopulationPlan, fold: Fold) -> PopulationPlan:
    code, tables, links, totals = population.code, population.tables, list(population.links), []
    for table in (expr.args[0].value for expr in walk(code.roots) if expr.op == "total"):
        total = plan.totals[tables[table].item()]
        links += [total.link] * (total.link not in links)
        totals.append((table, links.index(total.link), tuple(total.neurons.tolist())))
    periods = tuple(plan.populations[link.population].code.every for link in links[len(code.links) :])
    swept = frozenset(k for k, table in enumerate(tables) if len(table) > 1)
    short = frozenset(k for k, table in enumerate(tables) if table.shape[1] * fold.copies <= _SHORT_TABLE)
    traits = Traits(fold.copies, population.size, swept, short, tuple(totals))
    code, forms = folded_code(replace(code, links=code.links + periods), traits)

    def made(form: TableForm) -> Array:
        table = plan.realizations.astype(U32)[:, None] if form.source is None else tables[form.source]
        table = table[:, :1].repeat(population.size, axis=1) if form.for_each_neuron else table
        return fold.folded(table) if form.is_folded else table

    return replace(
        population,
        size=population.size * fold.copies,
        code=code,
        tables=tuple(map(made, forms)),
        links=tuple(links),
        terms=population.terms * fold.copies,
        table_names={k: population.table_names.get(x.source, "") for x, k in forms.items() if x.source is not None},
    )


def _copied_synapses(fanout: ListedFanout, fold: Fold, rows: Array, copies: Array) -> Array:
    """The sources, targets, amounts and lags that these copies have, which stand for these unfolded rows."""
    gains, shifts = (None if x is None else x[rows % len(x)] for x in (fanout.gains, fanout.shifts))
    synapses = np.empty((4, fanout.count, len(copies)), I64)
    synapses[0] = np.arange(len(fanout.starts) - 1).repeat(np.diff(fanout.starts))[:, None] * fold.copies + copies
    synapses[1] = fanout.targets.astype(I64)[:, None] * fold.copies + copies
    synapses[2] = fanout.amounts.astype(I64)[..., None] * (1 if gains is None else gains)
    synapses[3] = fanout.lags[..., None] + (0 if shifts is None else shifts)
    return synapses.reshape(4, -1)


def _joined(parts: Sequence[Array], like: ListedFanout, fold: Fold, row: int | None) -> ListedFanout:
    sources, targets, amounts, lags = np.hstack(parts)
    count = (len(like.starts) - 1) * fold.copies
    synapses = SynapseList.of(count, sources, targets.astype(I32), single_if_equal(amounts), lags.astype(I32))
    return ListedFanout(Fanout(like.source, like.receiver, synapses, factor=1, extra_lag=0, row=row), synapses)


def folded_fanouts(fanouts: Iterable[StoredFanout], fold: Fold) -> Iterator[ListedFanout]:
    """Those that are the same in all realizations serve all rows. The others are joined, row by row."""
    all_copies = np.arange(fold.copies)
    by_row = defaultdict[tuple[int, Receiver, int], list[tuple[ListedFanout, Array]]](list)
    for fanout in fanouts:
        assert isinstance(fanout, ListedFanout)
        if fanout.row is not None:
            row, copy = divmod(fanout.row, fold.copies)
            is_last = fanout.row == fold.realizations - 1
            by_row[fanout.source, fanout.receiver, row].append(
                (fanout, all_copies[copy : None if is_last else copy + 1])
            )
        elif all(x is None or len(x) == 1 for x in (fanout.gains, fanout.shifts)):
            yield _joined([_copied_synapses(fanout, fold, fold.members[0], all_copies)], fanout, fold, None)
        else:
            for row in range(fold.rows):
                by_row[fanout.source, fanout.receiver, row].append((fanout, all_copies))
    for (*_, row), own in by_row.items():
        parts = [_copied_synapses(fanout, fold, fold.members[row, copies], copies) for fanout, copies in own]
        yield _joined(parts, own[0][0], fold, row)


def folded_plan(plan: StoredPlan, fold: Fold, earlier: tuple[StoredPlan, StoredPlan] | None = None) -> StoredPlan:
    """`earlier` is another Plan and its form under the same fold. What the two Plans share is taken over."""
    old, old_folded = earlier or (None, None)
    known = dict(zip(old.populations, old_folded.populations, strict=True)) if old and old_folded else {}
    has_same_fanouts = old and old.fanouts is plan.fanouts
    return replace(
        plan,
        realizations=np.arange(fold.rows),
        populations=tuple(known.get(x) or folded_population(plan, x, fold) for x in plan.populations),
        spikes=tuple(map(fold.folded_recording, plan.spikes)),
        counts=tuple(map(fold.folded_recording, plan.counts)),
        traces=tuple(map(fold.folded_recording, plan.traces)),
        totals=(),
        fanouts=old_folded.fanouts if old_folded and has_same_fanouts else tuple(folded_fanouts(plan.fanouts, fold)),
    )
