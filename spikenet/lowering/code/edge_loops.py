"""Loops, within a neuron's code, over the edges of a projection that it is an end of."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ... import plan
from ...algebra import random
from ...algebra.expr import Expr, cast, select, symbol
from ...algebra.sorting import ranks
from ...base.arrays import BOOL, I32, U8, U32, Type
from ..values.fields import Field
from .binder import ERA, Binder
from .neighbours import Incidence

#: Tables are interleaved while that takes at most so many times their length.
_MOST_PADDING = 2
_SAMPLED_INDICES = 2**16


class EdgeBinder(Binder):
    """Binds a projection's expressions for one of its edges, within the code and the tables of the `host`.

    The edge is the `term`-th of the host's neuron. Its random numbers are those that it gets in its own code.
    """

    def __init__(self, host: Binder, owner: str, fields: Mapping[Any, Field], edges: Incidence, term: Expr) -> None:
        super().__init__(host.context, owner, fields)
        self.host, self.tables, self.links, self._edges, self._term = host, host.tables, host.links, edges, term
        counts = np.bincount(edges.owners, minlength=edges.size)
        starts = np.minimum(np.cumsum(counts) - counts, max(len(edges.edges) - 1, 0))
        self.count = host.read(Field.fixed(counts), I32)
        self._entry = host.read(Field.fixed(starts), I32) + select(self.count > term, term, 0)
        lengths = np.maximum.reduceat(counts, np.arange(0, edges.size, plan.ADJACENT)) * plan.ADJACENT
        neurons, self._interleaved_length = np.arange(edges.size), int(lengths.sum())
        #: Where each neuron's first entry lies, if the entries of neighbouring neurons take turns.
        self._firsts = (np.cumsum(lengths) - lengths)[neurons // plan.ADJACENT] + neurons % plan.ADJACENT
        host.terms += len(edges.edges)

    def read(self, field: Field, type: Type, index: Expr | None = None) -> Expr:
        """The edge's entry of a field over all slots, or that at `index`."""
        if type == BOOL:
            return cast(self.read(field, U8, index), I32).differs(0)
        edges, width = self._edges, field.values.shape[2]
        if index is not None or width == 1 or not len(edges.edges):
            return super().read(field if width and len(edges.edges) else Field.fixed(0), type, index)
        own = field.map(lambda values: values[:, :, edges.edges])
        if self._term is not plan.TERM or self._interleaved_length > _MOST_PADDING * len(edges.edges):
            return super().read(own, type, self._entry)
        # A whole vector of neurons then takes one load. Padding repeats the entry before it, so it is a safe index.
        places = self._firsts[edges.owners] + ranks(edges.owners) * plan.ADJACENT
        entries, filled = np.zeros((2, self._interleaved_length), I32)
        entries[places], filled[places] = np.arange(len(places)), places
        interleaved = own.values[0][:, entries[np.maximum.accumulate(filled)]]
        first = self.remembered("first", lambda: self.host.read(Field.fixed(self._firsts), I32))
        return plan.adjacent_entry(self.table(interleaved, type), type, first + plan.TERM * plan.ADJACENT)

    @property
    def slot(self) -> Expr:
        slots = self._edges.edges
        if (slots == np.arange(len(slots))).all():
            return self._entry
        return self.remembered("slot", lambda: self.read(Field.fixed(np.arange(slots.max() + 1)), I32))

    def random_words(self, *identity: str) -> random.Words:
        return self.words_of(cast(self.slot, U32), ERA, *identity)


def gathered(binder: Binder, link: plan.Link, index: Expr) -> Expr:
    """A linked state at an index. Dense wiring has long runs of indices that are equal or rise by one."""
    stride = None
    if index.op in ("own", "adjacent"):
        indices = binder.tables[index.value][0, :_SAMPLED_INDICES]
        steps = np.diff(indices[: len(indices) // plan.ADJACENT * plan.ADJACENT].reshape(-1, plan.ADJACENT))
        stride = next((k for k in (0, 1) if 2 * (steps == k).all(axis=1).sum() > len(steps)), None)
    return plan.peer(binder.link(*link), binder.real, index, stride)


def turn_at(depth: int) -> Expr:
    return symbol(("turn", depth), I32)


def folded(
    start: Sequence[Expr], turns: Expr, step: Callable[[Expr, list[Expr]], Sequence[Expr]], depth: int
) -> list[Expr]:
    """What some values come to if `step` replaces them so many times. It is given the number of its turn, from 0.

    What it reads of an enclosing loop must be kept apart from its own values, so each `depth` has other symbols.
    """
    turn, carried = turn_at(depth), [symbol(("fold", depth, k), value.type) for k, value in enumerate(start)]
    updates = step(turn, [select(turn.equals(0), first, later) for first, later in zip(start, carried, strict=True)])
    _, *outcomes = plan.repeated([turn + 1, *updates], turn < turns, [turn, *carried])
    return [select(turns > 0, outcome, first) for outcome, first in zip(outcomes, start, strict=True)]
