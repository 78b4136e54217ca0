"""Statements that write to other elements, as those of synapses do to their neurons.

What is only added to takes a graded sum. Any other write depends on the order, so clock-driven synapses from the
writing elements run those statements again, one element after another.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..equations.synapse import Synapse
from ..network.network import Network
from ..network.wiring import Edges
from .arrays import ranges
from .blocks import Block, block_for, converted
from .code import Code, Reference, Statement
from .expressions import built_in_call, built_in_name, operation, rendered
from .parts import Population, Selection, Value, live_lines, time_of
from .program import Program

#: Elements that keep what they read of the others' writes cost a synapse for each pair. This is the most of those.
_MOST_PAIRS = 10**7


def summed_into(program: Program, source: Population, term: str, target: Population, entries: Value) -> str:
    """A variable of each target that is the sum of the term over the elements whose entry it is, a step later."""
    total = target.define("_sum")

    def declare(network: Network, name: str, index: Any) -> None:
        edges = Edges(np.arange(source.size), index)
        network.sum(source.name, term, target.name, total, edges, weight=1, name=name)

    program.declare("sum", (source.name, term, target.name, total), {"index": entries}, declare)
    return total


def add_to(block: Block, name: str, amount: str, has_arrived: str | None = None) -> None:
    """Closes a block of the target by adding to the array that its code writes under this name.

    An amount that is zero whenever the block is not due needs no test for that.
    """
    reference = block.code.reference(name)
    assert reference is not None and isinstance(block.part, Population)
    own, condition = block.part.variable(reference.variable), block.code.condition(name)
    tests = [*filter(None, [has_arrived]), *([block.read(Reference(condition.variable))] if condition else [])]
    total = f"{own} + {amount}"
    block.lines.append((own, f"where({' and '.join(tests)}, {total}, {own})" if tests else total))
    block.program.phases.wrote(reference.variable)
    block.close()


def _from_earlier_writers(entries: Array) -> Edges:
    """To each element, from itself and from those before it that write the same entry."""
    order = np.argsort(entries, kind="stable")
    starts, stops = np.searchsorted(entries[order], entries[order]), np.arange(len(order)) + 1
    return Edges(order[ranges(starts, stops)], np.repeat(order, stops - starts))


class _OrderedWrites:
    """The statements that the arrays of one other element depend on, for synapses from the block's elements to it."""

    def __init__(self, block: Block, arrays: Sequence[Reference]) -> None:
        self._block, self._arrays = block, arrays
        self._target = block.program.population(arrays[0].variable.owner)
        #: What differs from the block's own copy once an earlier element has written, with its name here.
        self._running: dict[Reference | str, str] = {x: f"{self._target.variable(x.variable)}_post" for x in arrays}
        #: The block's own arrays that follow from what earlier elements have written.
        self._dependent: list[Reference] = []
        self._lines: list[tuple[str, str]] = []

    def _operand(self, text: str) -> str:
        return f"{self._block.hidden('_operand', text)}_pre"

    def _keep(self, text: str) -> str:
        self._lines.append((name := f"_part{len(self._lines)}", text))
        return name

    def _name(self, name: str) -> str:
        return self._running.get(self._block.key(name)) or self._operand(self._block.name(name))

    def _call(self, name: str, arguments: list[str]) -> str:
        if (known := built_in_name(self._block.code.variables[name])) is None:
            raise NotImplementedError(
                f"'{self._block.code.name}' calls '{name}' on a variable of others that it writes"
            )
        return built_in_call(known, arguments)

    def _reads_running(self, names: Iterable[str]) -> bool:
        return any(self._block.key(name) in self._running for name in names)

    def _with_operands(self, node: ast.expr) -> ast.expr:
        """The block works out all that is the same in any order, so that random numbers are drawn once."""
        outer = self

        class Operands(ast.NodeTransformer):
            def visit(self, each: Any) -> Any:
                if isinstance(each, ast.Constant) or not isinstance(each, ast.expr):
                    return each
                if not outer._reads_running(x.id for x in ast.walk(each) if isinstance(x, ast.Name)):
                    name = outer._block.keep(outer._block.text(each))
                    outer._block.current[name] = name
                    return ast.Name(name)
                if isinstance(each, ast.Call):
                    return ast.Call(each.func, list(map(self.visit, each.args)), [])
                return self.generic_visit(each)

        return Operands().visit(ast.parse(ast.unparse(node), mode="eval").body)

    def takes(self, statement: Statement) -> bool:
        key = self._block.key(statement.target)
        return key in self._running or self._reads_running(statement.reads)

    def run(self, statement: Statement, mask: str, is_alone: bool) -> ast.expr | None:
        """Returns the right side for the block's own copy, or None if only the synapses can work it out.

        It `is_alone` unless the statement also depends on what is written to some other element.
        """
        block, key = self._block, self._block.key(statement.target)
        node = self._with_operands(statement.value)
        if isinstance(key, Reference) and key not in self._arrays:
            if self._writers.max() == 1:
                return node
            is_own = not key.is_scalar and block.program.is_own(key, block.selection)
            if not (is_alone and is_own) or (self._writers**2).sum() > 2 * _MOST_PAIRS:
                raise NotImplementedError(
                    f"'{block.code.name}' makes '{statement.target}' depend on a variable that several of its elements "
                    "write, so the outcome follows their order. Move that statement to a pathway of its own."
                )
            self._dependent += [key] * (key not in self._dependent)
        value = rendered(node, self._name, self._call, self._keep)
        if statement.operator:
            value = operation(self._name(statement.target), statement.operator, value, self._keep)
        value = converted(value, statement.dtype)
        if isinstance(key, Reference):
            condition = block.code.condition(statement.target)
            allowed = self._operand(mask if condition is None else f"{mask} and {block.read(condition)}")
            value = f"where({allowed}, {value}, {self._name(statement.target)})"
        if key in self._arrays:
            self._lines.append((self._running[key], value))
        else:
            self._running[key] = self._keep(value)
        return None if key in self._dependent else node

    @cached_property
    def _writers(self) -> Array:
        """How many elements write to each of the others."""
        return np.bincount(self._block.selection.entries(self._arrays[0]).compute())

    def _connect(self, lines: Sequence[tuple[str, str]], written: Sequence[str], target: str, edges: Any) -> None:
        """`edges` takes the entry that each of the block's elements writes."""
        source, statements = self._block.part.name, live_lines(lines, written.__contains__)

        def declare(network: Network, name: str, index: Any) -> None:
            model = Synapse(regularly=statements, every=time_of(network, 1), checked=False)
            network.connect(source, target, written[0].removesuffix("_post"), edges(index), synapse=model, name=name)

        entries = self._block.selection.entries(self._arrays[0])
        self._block.program.declare("writes", (source, target, statements), {"index": entries}, declare)

    def prepare_dependent(self, mask: str) -> None:
        """Each element repeats, on copies, the writes of those before it and its own, and keeps the last outcome."""
        if not self._dependent:
            return
        block, part = self._block, self._block.part
        copies = {self._running[x]: f"{block.hidden('_copy', block.foreign(x))}_post" for x in self._arrays}

        def on_copies(text: str) -> str:
            return re.sub(r"\w+", lambda word: copies.get(word[0], word[0]), text)

        lines = [(on_copies(target), on_copies(value)) for target, value in self._lines]
        own = {f"{part.variable(x.variable)}_post": self._running[x] for x in self._dependent}
        takes_part = block.hidden("_takes_part", mask)
        lines += [(name, f"where({takes_part}_post, {value}, {name})") for name, value in own.items()]
        self._connect(lines, [*copies.values(), *own], part.name, _from_earlier_writers)

    def close(self) -> None:
        written = [self._running[each] for each in self._arrays]
        self._connect(self._lines, written, self._target.name, lambda index: Edges(np.arange(len(index)), index))
        for each in (*self._arrays, *self._dependent):
            self._block.program.phases.wrote(each.variable)


def run_statements(program: Program, selection: Selection, code: Code, period: int, mask: Any = None) -> None:
    """Runs the code in the selected elements of a population. `mask` takes the block, and gives a test for them."""
    foreign = [each for each in code.written if not program.is_own(each, selection)]
    added = [each for each in foreign if code.only_adds_to(each)]
    ordered = defaultdict(list)
    for each in foreign:
        if each.is_scalar:
            raise NotImplementedError(
                f"'{code.name}' writes '{each.variable.name}', a shared variable of another group"
            )
        if each not in added:
            ordered[each.variable.owner.name, each.indices].append(each)
    block = block_for(program, selection, code, period)
    test = mask and mask(block)
    writers = [_OrderedWrites(block, arrays) for arrays in ordered.values()]
    terms: dict[Reference, list[tuple[str, str]]] = defaultdict(list)
    for statement in code.statements:
        value: ast.expr | None = statement.value
        takers = [writer for writer in writers if writer.takes(statement)]
        for writer in takers:
            value = value and writer.run(replace(statement, value=value), block.active(test), len(takers) == 1)
        if value is None:
            continue
        if (key := block.key(statement.target)) in added:
            assert isinstance(key, Reference)
            amount = block.keep(converted(f"({statement.operator}{block.text(value)})", statement.dtype))
            terms[key].append((statement.target, amount))
        else:
            block.run(Statement(statement.target, statement.operator, value, statement.dtype, statement.is_scalar))
    source = program.population(code.owner)
    amounts = {key: " + ".join(amount for _, amount in own) for key, own in terms.items()}
    names = {key: block.hidden("_term", f"where({block.active(test)}, {x}, 0)") for key, x in amounts.items()}
    for writer in writers:
        writer.prepare_dependent(block.active(test))
    block.close(test)

    def arrive() -> None:
        for key, term in names.items():
            target = program.population(key.variable.owner)
            total = summed_into(program, source, term, target, selection.entries(key))
            arrival = Block(program, Selection(target), code, period)
            add_to(arrival, terms[key][0][0], total, arrival.due)

    if writers:
        program.phases.cut()
        program.phases.place()
    for writer in writers:
        writer.close()
    if writers:
        arrive()
    elif names:
        awaited = [*names, *filter(None, (code.condition(own[0][0]) for own in terms.values()))]
        program.phases.defer(arrive, {each.variable for each in awaited})
