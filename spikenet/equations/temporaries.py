"""The names that a block of statements makes for itself, as in `old = v; v = 0*mV; w += old`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from ..algebra.expr import Expr, call, symbol, walk, with_args
from ..algebra.functions import OLD_VALUE, is_old_value
from .symbols import OldValue
from .tolerance import Term


class Temporaries(Mapping[str, Term]):
    """Each stands for its expression, in which the variables that were assigned since have their old values.

    An expression is brought up to date only when it is read, so that unread ones cost nothing.
    """

    def __init__(self) -> None:
        #: Each with the number of `_assigned` that it takes into account.
        self._terms: dict[str, tuple[Term, int]] = {}
        self._assigned: list[OldValue] = []
        #: All nodes of all expressions so far.
        self._nodes: set[Expr] = set()
        #: By that number, what nodes have become by now.
        self._updated: dict[int, dict[Expr, Expr]] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(self._terms)

    def __len__(self) -> int:
        return len(self._terms)

    def __contains__(self, name: object) -> bool:
        return name in self._terms

    def __getitem__(self, name: str) -> Term:
        term, since = self._terms[name]
        if since == len(self._assigned):
            return term
        if since not in self._updated:
            later = reversed(self._assigned[since:])  # The first assignment of a variable is the one that counts.
            self._updated[since] = {symbol(x.variable): call(OLD_VALUE, symbol(x), symbol(x.variable)) for x in later}
        new = self._updated[since]
        for each in walk([term.expr, *([] if term.slack is None else [term.slack])], new):
            if each not in new:
                new[each] = each if is_old_value(each) else with_args(each, (new[arg] for arg in each.args))
        return replace(term, expr=new[term.expr], slack=None if term.slack is None else new[term.slack])

    def define(self, name: str, term: Term) -> list[Expr]:
        """Returns those of its nodes that no earlier one had."""
        self._terms[name] = term, len(self._assigned)
        fresh = [each for each in walk([term.expr], self._nodes) if each not in self._nodes]
        self._nodes.update(fresh)
        return fresh

    def note_assignment(self, kept: OldValue) -> bool:
        """Returns whether any has read that variable, whose old value must then be kept."""
        if is_read := symbol(kept.variable) in self._nodes:
            self._assigned.append(kept)
            self._updated.clear()
        return is_read
