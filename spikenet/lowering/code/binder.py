"""Turns a model's expressions into a Plan's: what is constant moves to the host, and the rest gets its precision."""

from collections.abc import Callable, Hashable, Mapping
from copy import copy
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from ... import plan
from ...algebra import random
from ...algebra.expr import Expr, cast, literal, node, select, symbols, walk
from ...algebra.floats import at_most
from ...algebra.functions import DEFINITIONS, IN_BASE_TWO, TRANSCENDENTAL, is_series, is_step_number
from ...algebra.linear import constant_nodes
from ...base.arrays import BOOL, F64, I32, I64, U8, U32, Array, Type
from ...base.errors import CapacityError, InputError
from ...base.streams import Stream
from ...equations.symbols import Draw, Supplied
from ..context import BuildContext
from ..passes.constants import KnownValues
from ..values.fields import Field
from .series import only_called, series_entry
from .step_numbers import in_integers, step_of

_Made = TypeVar("_Made")
#: The upper word of the step.
ERA = cast(plan.STEP >> 32, U32)


class Addends(NamedTuple):
    """As the value of a symbol `s`, it makes `x + s` stand for `x` with many terms added to it in turn."""

    added_to: Callable[[Expr], Expr]


class Binder:
    """Collects one population's tables while its code is written."""

    def __init__(self, context: BuildContext, owner: str, fields: Mapping[Any, Field], checked: bool = True) -> None:
        self.context, self.real, self._owner = context, context.real, owner
        #: The symbols whose values the host knows.
        self.fields = KnownValues(owner, fields, checked)
        self.tables: list[Array] = []
        #: With how often each linked population runs.
        self.links: dict[plan.Link, int] = {}
        self.terms = 0
        self._made: dict[Hashable, Any] = {}
        #: The tables that hold a constant expression: each one's number, the expression and the names in it.
        self._constants: list[tuple[int, Expr, set[Any]]] = []

    def table(self, rows: Any, type: Type, copy: bool = True) -> int:
        with np.errstate(over="ignore"):
            array = np.atleast_2d(rows).astype(type, order="C", copy=copy)
        if array.shape[1] >= 2**31:
            raise CapacityError(f"{self._owner!r} needs a table of {array.shape[1]:,} values; the limit is 2**31")
        self.tables.append(array)
        return len(self.tables) - 1

    @property
    def table_names(self) -> dict[int, str]:
        """For each table that holds a parameter or an expression of some, their names."""
        named = {table: (expr, sorted(x for x in names if type(x) is str)) for table, expr, names in self._constants}
        return {k: "from " * bool(expr.args) + ", ".join(names) for k, (expr, names) in named.items() if names}

    def number(self, value: float, type: Type) -> Expr:
        """As data, so that another value needs no compiling."""
        return plan.lookup(self.table(value, type), type, literal(0, I32))

    def link(self, population: int, state_name: str, every: int = 1) -> int:
        self.links.setdefault(plan.Link(population, state_name), every)
        return list(self.links).index(plan.Link(population, state_name))

    def remembered(self, key: Hashable, make: Callable[[], _Made]) -> _Made:
        """So that one table serves all who need it."""
        if ("remembered", key) not in self._made:
            self._made["remembered", key] = make()
        return self._made["remembered", key]

    def read(self, field: Field, type: Type, index: Expr | None = None) -> Expr:
        """The entry of the neuron itself, or that at `index`."""
        if type == BOOL:
            return cast(self.read(field, U8, index), I32).differs(0)
        times, _, width = field.values.shape
        table = self.table(field.rows, type)
        row = literal(0, I32)
        if field.is_timed:
            start, every, last = (self.number(each, plan.STEP.type) for each in (field.start, field.every, times - 1))
            row = cast(at_most((plan.STEP - start) // every, last), I32) * self.number(width, I32)
        if width > 1 and index is not None:
            return plan.lookup(table, type, row + index if field.is_timed else index)
        return plan.own_entry(table, type, row) if width > 1 else plan.lookup(table, type, row)

    def random_words(self, *identity: str) -> random.Words:
        """Fresh for each neuron, step and realization."""
        return self._block(self._key(identity), plan.NEURON)

    def random_word(self, *identity: str) -> Expr:
        """The same, where one is enough. Four neurons share a block, which spares a CPU three quarters of the work."""
        return self.word_of_common_key(self._key(identity))

    def word_of_common_key(self, key: tuple[Expr, Expr]) -> Expr:
        """The same word, of a stream whose key is the same for all neurons."""
        return plan.own_word(self._block(key, plan.NEURON >> 2))

    def word_in_sum(self, *identity: str) -> Expr:
        """The same word again, for the only term of a sum. It reads TERM, so it is drawn only if there is a term."""
        return self.word_of_key(self._key(identity), (plan.NEURON >> 2) + cast(plan.TERM, U32))

    def word_of_key(self, key: tuple[Expr, Expr], block: Expr = plan.NEURON >> 2) -> Expr:
        """The same word again, of a stream whose key may differ from neuron to neuron."""
        words = self._block(key, block)
        is_odd, is_high = ((plan.NEURON & bit).differs(0) for bit in (1, 2))
        return select(is_high, select(is_odd, words[3], words[2]), select(is_odd, words[1], words[0]))

    def words_of(self, element: Expr, era: Expr, *identity: str) -> random.Words:
        """Those of another element than the neuron at hand. The upper bits of `era` tell draws within a step apart."""
        return self._block(self._key(identity), element, era)

    def _block(self, key: tuple[Expr, Expr], element: Expr, era: Expr = ERA) -> random.Words:
        return random.philox((element, cast(plan.STEP, U32), plan.REALIZATION, era), key)

    def _key(self, identity: tuple[str, ...]) -> tuple[Expr, Expr]:
        low, high = (self.number(word, U32) for word in self.context.noise.key(*identity))
        return low, high

    def bind(self, root: Expr, current: Mapping[Any, Expr], type: Type | None = None) -> Expr:
        """`current` gives the symbols that change.

        What involves the time stays in float64 until a smooth function takes it, so a late clock loses no accuracy.
        """
        constant = constant_nodes(root, self.fields.is_constant)
        bound: dict[Expr, Any] = {}
        integers: dict[Expr, Expr] = {}

        def operand(each: Expr, type: Type) -> Expr:
            type = BOOL if each.type == BOOL else type
            if each in constant:
                return self._constant(each, type)
            return bound[each] if type == BOOL else cast(bound[each], type)

        nodes = walk([root])
        unread = only_called(nodes)
        for each in nodes:
            if each in constant or each in unread:
                continue
            if each.op == "symbol":
                bound[each] = current[each.value] if each.value in current else self._supplied(each.value)
                continue
            whole = (
                step_of(current[Supplied.TIME])
                if is_step_number(each)
                else in_integers(each, integers, constant, lambda value: self._constant(value, I64))
            )
            if whole is not None:
                bound[each] = whole if whole.type == BOOL else cast(whole, F64)
                integers |= {} if whole.type == BOOL else {each: whole}
                continue
            if is_series(each):
                bound[each] = self._series(
                    each, lambda arg: operand(arg, bound[arg].type if arg in bound else self.real)
                )
                continue
            if each.op == "add" and isinstance(terms := bound.get(each.args[1]), Addends):
                base = each.args[0]
                bound[each] = terms.added_to(
                    operand(base, F64 if base in bound and bound[base].type == F64 else self.real)
                )
                continue
            width = F64 if any(arg in bound and bound[arg].type == F64 for arg in each.args) else self.real
            args = tuple(operand(arg, width) for arg in each.args)
            if each.op == "call":
                result = DEFINITIONS[each.value](*args)
                bound[each] = cast(result, self.real) if each.value in TRANSCENDENTAL | IN_BASE_TWO else result
            else:
                bound[each] = node(each.op, BOOL if each.type == BOOL else width, args)
        return operand(root, type or self.real)

    def _series(self, read: Expr, bound: Callable[[Expr], Expr]) -> Expr:
        series, _, time, *column = read.args
        if series.op != "symbol" or series.value not in self.fields:
            raise InputError(f"a time series that {self._owner!r} calls takes input; give the input its own variable")
        if not (field := self.fields[series.value]).is_timed:
            return bound(series)
        table = self.remembered(series, lambda: self.table(field.rows, self.real))
        chosen = (bound(column[0]), int(column[1].value)) if column else None
        return series_entry(field, table, bound(time), chosen, self.context, self.read)

    def _constant(self, expr: Expr, type: Type) -> Expr:
        if (expr, type) not in self._made:
            field, names = self.fields.folded(expr), set(symbols(expr))
            is_literal = names <= {Supplied.DT}
            self._constants += [(len(self.tables), expr, names)] * (not is_literal)
            self._made[expr, type] = literal(field.values.item(), type) if is_literal else self.read(field, type)
        return self._made[expr, type]

    def with_value(self, name: str, field: Field) -> Self | None:
        """With the tables for another value of a constant, if nothing else can change with it."""
        if (fields := self.fields.with_value(name, field)) is None:
            return None
        changed = copy(self)
        changed.fields, changed.tables = fields, list(self.tables)
        for table, expr, names in self._constants:
            if name in names:
                values = fields.folded(expr).values
                with np.errstate(over="ignore"):
                    changed.tables[table] = values[0].astype(self.tables[table].dtype, order="C")
        return changed

    def _supplied(self, name: Any) -> Expr:
        if name not in self._made:
            if isinstance(name, Draw):
                identity = (self._owner, Stream(name.kind), name.label)
                words = (
                    self.words_of(literal(0, U32), ERA, *identity) if name.is_shared else self.random_words(*identity)
                )
                self._made[name] = random.drawn(name.kind, words, self.real)
            else:
                self._made[name] = self.read(self.fields[name], self.real)
        return self._made[name]
