"""Loops, within a neuron's code, over the edges of a projection that it is an end of."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ... import plan
from ...algebra import random
from ...algebra.expr import Expr, cast, select, symbol
from ...algebra.floats import at_most
from ...algebra.sorting import stable_order
from ...base.arrays import BOOL, I32, U8, U32, Array, Type
from ..values.fields import Field
from .binder import ERA, Binder

#: Tables are interleaved while that takes at most so many times their length.
_MOST_PADDING = 2
_SAMPLED_INDICES = 2**16
#: From so many edges on, a neuron's sum is a `lane_sum`. This decides bits, so it is part of the numerics version.
LONG_ROW = 48


@dataclass(frozen=True, eq=False)
class Incidence:
    """For each neuron of a population, some edges in a fixed order: its row."""

    #: Indexed [neuron].
    counts: Array
    #: The rows, end to end.
    edges: Array

    @classmethod
    def of(cls, size: int, owners: Array, order: Array) -> "Incidence":
        """`owners` has each edge's neuron. Those of one neuron keep their `order`."""
        owners = owners[order]
        return cls(np.bincount(owners, minlength=size), order[stable_order(owners)])

    @cached_property
    def starts(self) -> Array:
        """An empty row gets one that is safe to read."""
        return np.minimum(np.cumsum(self.counts) - self.counts, max(len(self.edges) - 1, 0))

    @cached_property
    def ranks(self) -> Array:
        """Each entry's place in its row."""
        return np.arange(len(self.edges)) - np.repeat(self.starts, self.counts)

    @property
    def has_long_rows(self) -> bool:
        """Judged by the row that a typical edge lies in."""
        return bool(np.square(self.counts, dtype=float).sum() >= LONG_ROW * max(len(self.edges), 1))

    @cached_property
    def interleaving(self) -> tuple[Array, Array] | None:
        """For tables in which the entries of neighbouring neurons take turns: each neuron's first place, and the entry
        at each place. Padding repeats the entry before it, so it is a safe index. None if there would be too much."""
        neurons = np.arange(len(self.counts))
        lengths = np.maximum.reduceat(self.counts, neurons[:: plan.ADJACENT]) * plan.ADJACENT
        if lengths.sum() > _MOST_PADDING * len(self.edges):
            return None
        firsts = (np.cumsum(lengths) - lengths)[neurons // plan.ADJACENT] + neurons % plan.ADJACENT
        places = np.repeat(firsts, self.counts) + self.ranks * plan.ADJACENT
        entries, filled = np.zeros((2, lengths.sum()), I32)
        entries[places], filled[places] = np.arange(len(places)), places
        return firsts, entries[np.maximum.accumulate(filled)]


class EdgeBinder(Binder):
    """Binds a projection's expressions for one of its edges, within the code and the tables of the `host`.

    The edge is the `term`-th of the host's neuron. Its random numbers are those that it gets in its own code.
    """

    def __init__(
        self,
        host: Binder,
        owner: str,
        fields: Mapping[Any, Field],
        edges: Incidence,
        term: Expr = plan.TERM,
        checked: bool = True,
    ) -> None:
        super().__init__(host.context, owner, fields, checked)
        self.host, self.tables, self.links, self._edges, self._term = host, host.tables, host.links, edges, term
        self.count, self._in_lanes = (
            host.read(Field.fixed(edges.counts), I32),
            term is plan.TERM and edges.has_long_rows,
        )
        #: For each index that rises by one from term to term, the same without the bound that keeps it safe.
        self.runs: dict[Expr, Expr] = {}
        host.terms += len(edges.edges)

    def total(self, term: Expr) -> Expr:
        """Over the edges of the host's neuron."""
        return (plan.lane_sum if self._in_lanes else plan.ordered_sum)(self.count, term)

    @cached_property
    def _start(self) -> Expr:
        return self.host.read(Field.fixed(self._edges.starts), I32)

    @cached_property
    def _entry(self) -> Expr:
        return self._start + select(self.count > self._term, self._term, 0)

    def read(self, field: Field, type: Type, index: Expr | None = None) -> Expr:
        """The edge's entry of a field over all slots, or that at `index`."""
        if type == BOOL:
            return cast(self.read(field, U8, index), I32).differs(0)
        edges, width = self._edges, field.values.shape[2]
        if index is not None or width == 1 or not len(edges.edges):
            return super().read(field if width and len(edges.edges) else Field.fixed(0), type, index)
        own = field.map(lambda values: values[:, :, edges.edges])
        if self._term is not plan.TERM or own.is_timed:
            return super().read(own, type, self._entry)
        if self._in_lanes:
            return self._along_row(own.values[0], type)
        if edges.interleaving is None:
            return super().read(own, type, self._entry)
        firsts, entries = edges.interleaving  # A whole vector of neurons then takes one load.
        first = self.remembered("first", lambda: self.host.read(Field.fixed(firsts), I32))
        return plan.adjacent_entry(self.table(own.values[0][:, entries], type), type, first + plan.TERM * plan.ADJACENT)

    def _along_row(self, values: Array, type: Type) -> Expr:
        """From values indexed [realization, entry]. Indices that just count on, as dense ones do, need no table."""
        edges = self._edges
        if type == I32 and len(values) == 1:
            firsts = values[0, edges.starts]
            if (values[0] == np.repeat(firsts, edges.counts) + edges.ranks).all():
                index = self.host.read(Field.fixed(firsts), I32) + plan.TERM
                self.runs[safe := at_most(index, self.number(values.max(), I32))] = index
                return safe
        padded = np.pad(values, ((0, 0), (0, plan.ADJACENT)), "edge")
        return plan.adjacent_entry(self.table(padded, type), type, self._start + plan.TERM)

    @cached_property
    def slot(self) -> Expr:
        slots = self._edges.edges
        if not self._in_lanes and (slots == np.arange(len(slots))).all():
            return self._entry
        return self.read(Field.fixed(np.arange(slots.max() + 1)), I32)

    def random_words(self, *identity: str) -> random.Words:
        return self.words_of(cast(self.slot, U32), ERA, *identity)


def gathered(binder: Binder, link: plan.Link, index: Expr, every: int = 1) -> Expr:
    """A linked state at an index. Dense wiring has long runs of indices that are equal or rise by one."""
    number, stride = binder.link(*link, every), None
    if isinstance(binder, EdgeBinder) and index in binder.runs:
        return plan.adjacent_peer(number, binder.real, binder.runs[index])
    if index.op in ("own", "adjacent"):
        indices = binder.tables[index.value][0, :_SAMPLED_INDICES]
        steps = np.diff(indices[: len(indices) // plan.ADJACENT * plan.ADJACENT].reshape(-1, plan.ADJACENT))
        stride = next((k for k in (0, 1) if 2 * (steps == k).all(axis=1).sum() > len(steps)), None)
    return plan.peer(number, binder.real, index, stride)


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
