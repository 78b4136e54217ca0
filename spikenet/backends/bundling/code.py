"""Rewrites a population's code, so that each copy of a neuron computes what it would in a row of its own."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, reduce
from operator import add
from typing import NamedTuple

from ... import plan
from ...algebra.expr import Expr, cast, literal, node, select, walk, with_args
from ...algebra.floats import at_most
from ...algebra.operations import OPERATIONS
from ...base.arrays import I32, U32, Type
from ...plan import NEURON, REALIZATION, TOTAL_COLUMNS, Code, Slot

_LOOPS = ("sum", "loop", "fold")
_KNOWN = {*OPERATIONS, *_LOOPS, "outcome", "literal", "symbol", "lookup", "adjacent", "own", "rank", "own_word"}
_KNOWN |= {"peer", "near", "total"}


@lru_cache(maxsize=256)
def can_bundle(code: Code) -> bool:
    """Plastic synapses and sums over long rows cannot be bundled. They share their work among lanes already."""
    return not code.is_event_driven and all(expr.op in _KNOWN for expr in plan.all_nodes(code.roots))


class Traits(NamedTuple):
    """All that the bundled code depends on, apart from the unbundled one."""

    copies: int
    size: int
    #: The tables that differ between realizations, and the others that are short enough to be repeated for each copy.
    swept: frozenset[int]
    short: frozenset[int]
    #: For each table that holds the number of a `Total`: the link that reaches what it adds up, and the neurons.
    totals: tuple[tuple[int, int, tuple[int, ...]], ...]


class TableForm(NamedTuple):
    """How a table of the bundled code is made."""

    #: The unbundled table, or None for the realizations' numbers.
    source: int | None
    #: Whether it has an entry for each copy, and whether its one value is first repeated for each neuron.
    is_bundled: bool
    for_each_neuron: bool = False


class _Scope:
    """Rewrites the nodes of one loop's body, or those outside all loops."""

    def __init__(
        self, traits: Traits, forms: dict[TableForm, int], element: Expr, differing: Iterable[Expr] = ()
    ) -> None:
        self._traits, self._forms, self._element = traits, forms, element
        # The cast keeps a lookup at this index from passing for that of a scalar.
        self._neuron = cast(literal(0, I32), U32) if traits.size == 1 else element >> traits.copies.bit_length() - 1
        self._new: dict[Expr, Expr] = {}
        #: The unbundled nodes whose value can differ between the copies of a neuron.
        self._differing = set(differing)

    def rewritten(self, root: Expr) -> Expr:
        for old in walk([root], self._new):
            if old not in self._new:
                self._new[old] = self._node(old, [self._new[arg] for arg in old.args])
                if self._differs(old):
                    self._differing.add(old)
        return self._new[root]

    def _differs(self, old: Expr) -> bool:
        if old.op == "symbol":
            return old is REALIZATION or (isinstance(old.value, Slot) and old.value.kind != "captured")
        return (
            old.op in ("peer", "near", "total", *_LOOPS)
            or (old.op in ("lookup", "adjacent", "own") and old.value in self._traits.swept)
            or any(arg in self._differing for arg in old.args)
        )

    def _node(self, old: Expr, args: list[Expr]) -> Expr:
        if old is NEURON:
            return self._neuron
        if old is REALIZATION:
            return self._for_each_neuron(None, U32)
        if old.op in _LOOPS:
            return self._loop(old, args)
        match old.op:
            case "lookup" | "adjacent":
                return self._lookup(old, args[0])
            case "own":
                return self._own_entry(old, args[0])
            case "rank":
                assert old.value not in self._traits.swept, "all realizations share their thresholds"
                return plan.rank(self._table(old.value, is_bundled=False), *args)
            case "own_word":
                return self._own_word(args[:4], args[4])
            case "peer":
                return self._peer(old.value, old.type, args[0], old.args[0] in self._differing)
            case "near":
                return with_args(old, (arg * self._traits.copies for arg in args))
            case "total":
                return self._total(old)
        return with_args(old, args)

    def _table(self, source: int | None, is_bundled: bool, for_each_neuron: bool = False) -> int:
        return self._forms.setdefault(TableForm(source, is_bundled, for_each_neuron), len(self._forms))

    def _in_own_copy(self, index: Expr) -> Expr:
        copies = self._traits.copies
        return index * copies + cast(self._element & copies - 1, index.type)

    def _for_each_neuron(self, source: int | None, type: Type) -> Expr:
        return plan.own_entry(self._table(source, is_bundled=True, for_each_neuron=True), type, literal(0, I32))

    def _lookup(self, old: Expr, index: Expr) -> Expr:
        table, index_differs = old.value, old.args[0] in self._differing
        if table not in self._traits.swept:
            return plan.lookup(self._table(table, is_bundled=False), old.type, index)
        if index.is_literal(0):
            return self._for_each_neuron(table, old.type)
        read = plan.lookup if index_differs else plan.adjacent_entry
        return read(self._table(table, is_bundled=True), old.type, self._in_own_copy(index))

    def _own_entry(self, old: Expr, offset: Expr) -> Expr:
        traits, table = self._traits, old.value
        if old.args[0] not in self._differing and (table in traits.swept or table in traits.short):
            offset = offset if offset.is_literal(0) else offset * traits.copies
            return plan.own_entry(self._table(table, is_bundled=True), old.type, offset)
        neuron = at_most(cast(self._neuron, I32), traits.size - 1)  # A warp can reach beyond the last.
        return self._lookup(old, offset + neuron)

    def _own_word(self, words: Sequence[Expr], neuron: Expr) -> Expr:
        """Neighbours no longer share a block, so each picks its word from its own."""
        if self._traits.size == 1:
            return words[0]
        is_odd, is_high = ((neuron & bit).differs(0) for bit in (1, 2))
        return select(is_high, select(is_odd, words[3], words[2]), select(is_odd, words[1], words[0]))

    def _peer(self, link: int, type: Type, index: Expr, index_differs: bool) -> Expr:
        return (plan.peer if index_differs else plan.adjacent_peer)(link, type, self._in_own_copy(index))

    def _total(self, old: Expr) -> Expr:
        """Each neuron adds up its own copy's values, in the order that a `Total` with one term to a lane has."""
        link, neurons = next(total[1:] for total in self._traits.totals if total[0] == old.args[0].value)
        terms, zero = [self._peer(link, old.type, literal(k, I32), False) for k in neurons], literal(0, old.type)
        columns = [reduce(add, terms[k::TOTAL_COLUMNS]) for k in range(min(len(terms), TOTAL_COLUMNS))]
        return reduce(add, columns, zero)

    def _loop(self, old: Expr, args: list[Expr]) -> Expr:
        """A body reads all else as captured, so it gets the bundled element's index as one more such value."""
        if old.op == "fold":
            roots, outside = (*old.value.updates, old.value.needed), old.args[1 + len(old.value.updates) :]
        else:
            roots, outside = ((old.value,), old.args[1:]) if old.op == "sum" else (old.value, old.args)
        element = plan.captured(len(outside), U32)
        differing = (plan.captured(k, arg.type) for k, arg in enumerate(outside) if arg in self._differing)
        body = tuple(map(_Scope(self._traits, self._forms, element, differing).rewritten, roots))
        if old.op == "fold":
            value = old.value._replace(updates=body[:-1], needed=body[-1])
        else:
            value = body[0] if old.op == "sum" else body
        return node(old.op, old.type, (*args, *[self._element] * (element in walk(body))), value)


@lru_cache(maxsize=256)
def bundled_code(code: Code, traits: Traits) -> tuple[Code, Mapping[TableForm, int]]:
    """Returns the code, and its tables' forms in their order."""
    forms: dict[TableForm, int] = {}
    new = _Scope(traits, forms, NEURON).rewritten
    blocks = tuple(block.rewritten(new) for block in code.blocks)
    samples, gathered = (tuple(map(new, roots)) for roots in (code.samples, code.gathered))
    tables = tuple(U32 if form.source is None else code.tables[form.source] for form in forms)
    return replace(code, blocks=blocks, samples=samples, gathered=gathered, tables=tables), forms
