"""Writes the statements of one Brian object as assignments of a population, or of event-driven synapses."""

import ast
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from brian2 import BinomialFunction, Clock, TimedArray
from brian2.core.variables import Constant

from ..base.arrays import Array
from ..base.quantities import unit_named
from ..network.network import Network
from .arrays import values_of
from .code import Code, Reference, Statement
from .expressions import RANDOM, binomial_parameters, built_in_call, built_in_name, operation, rendered, timed_row
from .parts import Population, Selection, Value, constant, whole_quotient
from .phases import Slot
from .program import Program


def converted(text: str, dtype: Any) -> str:
    """As C assigns to a variable of this type."""
    kind = np.dtype(dtype).kind
    return text if kind == "f" else f"({text} != 0)" if kind == "b" else f"int({text})"


class Block:
    """Assignments that run together. As in Brian they work on copies, which `close` writes back."""

    def __init__(
        self, program: Program, selection: Selection, code: Code, period: int, reads: Iterable[Hashable] = ()
    ) -> None:
        """It takes the first phase in which it can read those things of other elements."""
        self.program, self.selection, self.code, self.part = program, selection, code, selection.part
        self.slot = Slot(program.phases.place(reads), period)
        self.lines: list[tuple[str, str]] = []
        #: The text for what has been assigned so far: arrays and temporaries.
        self.current: dict[Reference | str, str] = {}
        self._is_scalar, self._only_if = False, ""

    @property
    def due(self) -> str:
        return self.part.slot_name("due", self.slot) + (f" and {self._only_if}" if self._only_if else "")

    def keep(self, text: str, wish: str = "part") -> str:
        self.lines.append((name := self.part.new_name(f"__{wish}"), text))
        return name

    def key(self, name: str) -> Reference | str:
        return self.code.reference(name) or name

    def name(self, name: str) -> str:
        key = self.key(name)
        if isinstance(key, Reference):
            return self.read(key, name)
        if key in self.current:
            return self.current[key]
        known = self.code.variables[name]
        assert isinstance(known, Constant), name
        return self.part.parameter(name, constant(float(known.value)), (name, float(known.value)))

    def read(self, reference: Reference, wish: str = "") -> str:
        if reference in self.current:
            return self.current[reference]
        variable, program = reference.variable, self.program
        if isinstance(clock := variable.owner, Clock) and variable.name != "dt" and clock in program.clocks:
            return self._clock(clock, variable.name)
        if any(each in program.changing for each in reference.indices):
            raise NotImplementedError(f"'{self.code.name}' reads '{variable.name}' by an index that changes in a run")
        if variable not in program.changing:
            sources = (variable, *reference.indices)
            value = Value(lambda: self.selection.expanded(values_of(variable), reference), sources)
            return self.part.parameter(wish or variable.name, value, (reference, self.selection.positions))
        if program.is_own(reference, self.selection):
            return self.part.variable(variable)
        return self.foreign(reference)

    def foreign(self, reference: Reference) -> str:
        home = self.program.population(reference.variable.owner)
        entries = self.selection.entries(reference)
        return self.link(home, home.variable(reference.variable), entries, (reference, self.selection.positions))

    def link(self, source: Population, name: str, entries: Value, key: Hashable) -> str:
        """A variable of other elements, as the last step left it."""
        part, program = self.part, self.program

        def make() -> str:
            own = part.define(f"_linked_{name}", ": 1 (linked)")

            def declare(network: Network, label: str, index: Any) -> None:
                network.link(part.name, own, source.name, name, index=index, name=label)

            program.declare("link", (part.name, own, source.name, name), {"index": entries}, declare)
            return own

        return part.named(("link", key), make)

    def _clock(self, clock: Any, name: str) -> str:
        """A clock that is not due shows the time at which it will be."""
        period, timestep = self.program.clocks.period(clock), self.part.slot_name("tick", self.slot._replace(period=1))
        timestep = f"ceil({timestep} / {period})" if self.slot.period % period else whole_quotient(timestep, period)
        return f"({timestep} * {self.read(Reference(clock.variables['dt'], (), True))})" if name == "t" else timestep

    def call(self, name: str, arguments: list[str]) -> str:
        function = self.code.variables[name]
        if isinstance(function, TimedArray):
            assert isinstance(self.part, Population)
            row = timed_row(function, arguments[0], self.code.owner.clock.dt_)
            return f"{self.part.table(name, function.values)}({', '.join([f'{row} * dt', *arguments[1:]])})"
        if isinstance(function, BinomialFunction):
            return self._binomial(binomial_parameters(function))
        name = built_in_name(function) or name
        return self._draw(built_in_call(name, arguments)) if name in RANDOM else built_in_call(name, arguments)

    def _draw(self, call: str) -> str:
        """A formula draws the same numbers wherever its reader stands among the statements."""
        self.program.is_random = True
        if call.endswith("()"):
            return self.part.define("_draw", f"= {call} : 1{' (shared)' * self._is_scalar}")
        if self._is_scalar:
            self.lines.append((name := self.part.define("_draw", ": 1 (shared)"), call))
            return name
        return self.keep(call, "draw")

    def _binomial(self, given: dict[str, Any]) -> str:
        part = self.part
        if "loc" in given:
            mean, spread = (part.parameter(f"_{each}", constant(float(given[each]))) for each in ("loc", "scale"))
            return f"({mean} + {spread} * {self._draw('randn()')})"
        if self._is_scalar:
            raise NotImplementedError(f"'{self.code.name}' draws a binomial number for a shared variable")
        count, sources, chance = part.define("_count", ": 1 (input)"), int(given["n"]), float(given["p"])

        def declare(network: Network, name: str) -> None:
            rate = unit_named("kHz").attach(chance / network.clock.dt)
            network.poisson_input(part.name, count, rate=rate, weight=1, sources=sources, name=name)

        self.program.is_random = True
        if sources and chance:
            self.program.declare("binomial", (part.name, count, sources, chance), {}, declare)
        return count

    def text(self, expression: ast.expr) -> str:
        return rendered(expression, self.name, self.call, self.keep)

    def assign(self, statement: Statement, value: str) -> None:
        """`value` is the text of its right side."""
        target = statement.target
        if statement.operator:
            value = operation(self.name(target), statement.operator, value, self.keep)
        value = converted(value, statement.dtype)
        if condition := self.code.condition(target):
            value = f"where({self.read(condition)}, {value}, {self.name(target)})"
        self.current[self.key(target)] = self.keep(value, target)

    def run(self, statement: Statement) -> None:
        self._is_scalar = statement.is_scalar
        self.assign(statement, self.text(statement.value))
        self._is_scalar = False

    def is_among(self, ticks: Array) -> str:
        """Whether the present tick is one of these, which are multiples of its period. Shared variables heed it too."""
        assert isinstance(self.part, Population)
        period = self.slot.period
        flags = np.bincount(ticks // period, minlength=ticks.max(initial=0) // period + 2)
        tick = self.part.slot_name("tick", self.slot._replace(period=1))
        self._only_if = self.keep(f"{self.part.table('_listed', flags)}(round({tick} / {period}) * dt) > 0")
        return self._only_if

    def active(self, mask: str | None) -> str:
        """Whether an element takes part in this step."""
        tests, positions = [self.due, *filter(None, [mask])], self.selection.positions
        if positions is not None:
            inside = Value(lambda: np.isin(np.arange(self.part.size), values_of(positions)), (positions,))
            tests.append(self.part.parameter("_inside", inside, ("inside", positions)))
        return " and ".join(tests)

    def write_back(self, mask: str | None) -> None:
        """Stores the part's own arrays, in the elements for which the mask holds."""
        for key, text in self.current.items():
            if isinstance(key, Reference) and self.program.is_own(key, self.selection):
                own = self.part.variable(key.variable)
                self.lines.append((own, f"where({self.due if key.is_scalar else self.active(mask)}, {text}, {own})"))
                self.program.phases.wrote(key.variable)

    def hidden(self, wish: str, text: str) -> str:
        """A variable of its own that gets this value on every step, for other parts to read."""
        self.lines.append((name := self.part.define(wish), text))
        self.program.phases.wrote((self.part, name))
        return name

    def close(self, mask: str | None = None) -> None:
        self.write_back(mask)
        assert isinstance(self.part, Population)
        self.part.blocks.append((self.slot.phase, self.lines))


def reads_of(program: Program, selection: Selection, code: Code) -> list[Hashable]:
    """What the code needs of other elements. Adding to an array is left to its owner, and needs nothing."""
    read = code.references(code.named)
    for statement in code.statements:
        if (target := code.reference(statement.target)) and not code.only_adds_to(target):
            read += [target, *filter(None, [code.condition(statement.target)])]
    return program.foreign(read, selection)


def block_for(program: Program, selection: Selection, code: Code, period: int) -> Block:
    """A block that comes late enough for all that the code reads."""
    return Block(program, selection, code, period, reads_of(program, selection, code))
