"""Statements that write to other elements, as those of synapses do to their neurons.

What is only added to takes a graded sum. Any other write depends on the order, so clock-driven synapses from the
writing elements run those statements again, one element after another.
"""

import ast
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..equations.synapse import Synapse
from ..network.network import Network
from ..network.wiring import Edges
from .blocks import Block, block_for, converted
from .code import Code, Reference, Statement
from .expressions import built_in_call, built_in_name, rendered
from .parts import Population, Selection, Value, live_lines, time_of
from .program import Program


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


class _OrderedWrites:
    """The statements that the arrays of one other element depend on, for synapses from the block's elements to it."""

    def __init__(self, block: Block, arrays: Sequence[Reference]) -> None:
        self._block, self._arrays = block, arrays
        self._target = block.program.population(arrays[0].variable.owner)
        #: What differs from the block's own copy once an earlier element has written, with its name here.
        self._running: dict[Reference | str, str] = {x: f"{self._target.variable(x.variable)}_post" for x in arrays}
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
        return key in self._arrays or self._reads_running(statement.reads)

    def run(self, statement: Statement, mask: str) -> ast.expr:
        """Returns the right side for the block's own copy."""
        block, key = self._block, self._block.key(statement.target)
        node = self._with_operands(statement.value)
        if isinstance(key, Reference) and key not in self._arrays:
            self._require_one_writer(statement.target)
            return node
        value = rendered(node, self._name, self._call, self._keep)
        if statement.operator:
            value = f"({self._name(statement.target)} {statement.operator} {value})"
        value = converted(value, statement.dtype)
        if isinstance(key, Reference):
            condition = block.code.condition(statement.target)
            allowed = self._operand(mask if condition is None else f"{mask} and {block.read(condition)}")
            self._lines.append((self._running[key], f"where({allowed}, {value}, {self._running[key]})"))
        else:
            self._running[key] = self._keep(value)
        return node

    def _require_one_writer(self, name: str) -> None:
        entries = self._block.selection.entries(self._arrays[0]).compute()
        if len(np.unique(entries)) < len(entries):
            raise NotImplementedError(
                f"'{self._block.code.name}' makes '{name}' depend on a variable that several of its elements write, so "
                "the outcome follows their order. Move that statement to a pathway of its own."
            )

    def close(self) -> None:
        program, source, target = self._block.program, self._block.part, self._target
        written = [self._running[each] for each in self._arrays]
        statements, variable = live_lines(self._lines, written.__contains__), written[0].removesuffix("_post")

        def declare(network: Network, name: str, index: Any) -> None:
            model = Synapse(regularly=statements, every=time_of(network, 1), checked=False)
            edges = Edges(np.arange(source.size), index)
            network.connect(source.name, target.name, variable, edges, synapse=model, name=name)

        entries = self._block.selection.entries(self._arrays[0])
        program.declare("writes", (source.name, target.name, statements), {"index": entries}, declare)
        for each in self._arrays:
            program.phases.wrote(each.variable)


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
        value = statement.value
        for writer in writers:
            if writer.takes(statement):
                value = writer.run(
                    Statement(statement.target, statement.operator, value, statement.dtype), block.active(test)
                )
        if (key := block.key(statement.target)) in added:
            assert isinstance(key, Reference)
            amount = block.keep(converted(f"({statement.operator}{block.text(value)})", statement.dtype))
            terms[key].append((statement.target, amount))
        else:
            block.run(Statement(statement.target, statement.operator, value, statement.dtype, statement.is_scalar))
    source = program.population(code.owner)
    amounts = {key: " + ".join(amount for _, amount in own) for key, own in terms.items()}
    names = {key: block.hidden("_term", f"where({block.active(test)}, {x}, 0)") for key, x in amounts.items()}
    block.close(test)
    if foreign:
        program.phases.cut()
        program.phases.place()
    for writer in writers:
        writer.close()
    for key, term in names.items():
        target = program.population(key.variable.owner)
        total = summed_into(program, source, term, target, selection.entries(key))
        add_to(Block(program, Selection(target), code, period), terms[key][0][0], total)
