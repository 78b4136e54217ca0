"""Joins many traces of one expression into few, so that neither a kernel's length nor its time grows with them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import gcd
from typing import NamedTuple

import numpy as np

from ...algebra.expr import Expr
from ...base.arrays import Array
from ...base.clock import LAST_STEP
from ...plan import Recording
from ...plan.chunks import pairwise_mean

#: Up to so many traces of one expression are sampled one by one.
MOST_APART = 4
#: A joint trace may take so many times the samples of its members, and so many more in each step.
_WASTE, _FREE_SAMPLES = 4, 64


class TraceShare(NamedTuple):
    """A trace as it was declared, and where it lies among those that a back end records."""

    declared: Recording
    number: int
    #: None if it is the whole of that one.
    columns: Array | None = None

    def samples(self, recorded: Recording, samples: Array, steps: range) -> Array:
        """Its own, from those that were `recorded` during these steps."""
        if self.columns is None:
            return samples
        own, held = self.declared.due(steps.start, steps.stop), recorded.due(steps.start, steps.stop)
        first = recorded.steps.index(self.declared.steps[own.start]) - held.start if own else 0
        chosen = samples[:, first :: max(self.declared.steps.step // recorded.steps.step, 1)][
            :, : len(own), self.columns
        ]
        return pairwise_mean(chosen) if self.declared.pooled else chosen


def _covering(traces: Sequence[Recording]) -> Recording:
    steps = [each.steps for each in traces]
    start = min(each.start for each in steps)
    step = gcd(*(each.step for each in steps if len(each) > 1), *(each.start - start for each in steps)) or 1
    neurons = np.unique(np.concatenate([each.neurons for each in traces]))
    return Recording(traces[0].population, neurons, range(start, max(each[-1] for each in steps) + 1, step))


def _groups(traces: Sequence[Recording]) -> Iterator[Sequence[Recording]]:
    """Cuts them, first between their intervals, until a joint trace takes few samples that nobody wants."""
    if len(traces) <= MOST_APART:
        yield from ([each] for each in traces)
        return
    edges = (edge for x in traces for edge in (x.steps.start + x.steps.step, x.steps.stop) if edge < LAST_STEP)
    horizon = 2 * max(edges, default=1)
    joint, *own = (len(x.due(0, horizon)) * len(x.neurons) for x in (_covering(traces), *traces))
    if joint <= _WASTE * sum(own) + _FREE_SAMPLES * horizon:
        yield traces
    else:
        cuts = (k for k in range(1, len(traces)) if traces[k].steps.step != traces[k - 1].steps.step)
        cut = min(cuts, key=lambda k: abs(2 * k - len(traces)), default=len(traces) // 2)
        yield from _groups(traces[:cut])
        yield from _groups(traces[cut:])


def joined_traces(traces: Sequence[tuple[Recording, Expr]]) -> tuple[list[tuple[Recording, Expr]], list[TraceShare]]:
    """Returns what a back end is to record, and each given trace's share of that."""
    alike: dict[tuple[int, Expr], list[Recording]] = defaultdict(list)
    for trace, expr in traces:
        alike[trace.population, expr].append(trace)
    recorded: list[tuple[Recording, Expr]] = []
    shares: dict[Recording, TraceShare] = {}
    for (_, expr), own in alike.items():
        for group in _groups(sorted(own, key=lambda x: (x.steps.step, x.steps.start))):
            joint = _covering(group) if len(group) > 1 else group[0]
            for each in group:
                columns = None if each is joint else np.searchsorted(joint.neurons, each.neurons)
                shares[each] = TraceShare(each, len(recorded), columns)
            recorded.append((joint, expr))
    return recorded, [shares[trace] for trace, _ in traces]
