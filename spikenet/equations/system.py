"""A set of equations with its parameters: the names that a model defines, and what each means."""

import re
from collections import ChainMap
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from types import MappingProxyType
from typing import Any

from ..algebra.expr import Expr, call, cast, literal, rewrite, substitute, symbol, symbols, walk, with_args
from ..algebra.functions import OVER_STEP, STEP_NUMBER, is_series, unbounded_symbols
from ..algebra.graph import upstream
from ..algebra.linear import linear_terms
from ..algebra.operations import COMPARISONS
from ..algebra.singularities import without_singularities
from ..base.arrays import BOOL, F64
from ..base.errors import InputError, UnitError, UnknownNameError, suggestion
from ..base.frozen import Frozen
from ..base.quantities import DIMENSIONLESS, NUMBER, TIME, Dimension, Unit
from ..base.state_names import over_step
from ..values import unit_of
from . import text
from .parameter_uses import ParameterUses
from .parser import Parser, is_reserved, parse_unit, spelled
from .symbols import Draw, OldValue, Supplied
from .temporaries import Temporaries
from .text import Excerpt
from .tolerance import TOLERANCE, Term
from .value_types import BOOLEAN, INTEGER, VALUE_TYPES, converted, is_whole

_DEFINITION = re.compile(
    r"(?:d ?(?P<integrated>\w+) ?/ ?dt(?= ?=)|(?P<named>\w+))(?: ?= ?(?P<right>[^:]*?))? ?"
    r": ?(?P<unit>[^:]*?)(?: (?P<flags>\([a-z ,-]+\))| ?(?P<held>\(unless refractory\)))?"
)
STATEMENT = re.compile(r"(?P<target>\w+) ?(?P<operator>[-+*/]?)=(?!=) ?(?P<right>.*)")
FLAGS = ("unless refractory", "constant", "fast")
#: Only a cell's variables can have these.
SHARED, LINKED, INPUT = CELL_FLAGS = ("shared", "linked", "input")
_ONLY_FOR_CELLS = {
    SHARED: "Only a Neuron has it; here, a parameter has one value for all.",
    LINKED: "Only a Neuron has it; link a variable x of the targets, which a synapse can read as x_post.",
    INPUT: "Only a Neuron has it.",
}
IS_AN_INPUT = "is flagged (input) and holds only what arrives in a step"
_NO_NAMES: Mapping[str, Term] = MappingProxyType({})


@dataclass(frozen=True)
class Assignment:
    target: str
    value: Expr
    adds: bool  # `value` is an increment, not the new value
    #: The symbol under which later statements read what the target was before this one.
    keeps: OldValue | None = None

    @property
    def overwrites(self) -> bool:
        """Neither an increment nor a bound such as `p = min(p, 1)`."""
        is_bound = self.value.op == "call" and self.value.value in ("min", "max", "clip")
        return not self.adds and not (is_bound and symbol(self.target) in self.value.args)


def defined_name(definition: Excerpt) -> str | None:
    found = _DEFINITION.fullmatch(definition.text)
    return (found["integrated"] or found["named"]) if found else None


def moments(statements: Sequence[Assignment], equations: "Equations", threshold: Expr | None = None) -> set[Any]:
    """The variables that need the clock's precision: a last spike's time, or one that t is tested against."""
    found: set[Any] = {Supplied.TIME}
    unbounded = unbounded_symbols(walk([*(x.value for x in statements), *([] if threshold is None else [threshold])]))
    for test in unbounded:
        if test.op in COMPARISONS and Supplied.TIME in (sides := set().union(*(unbounded[x] for x in test.args))):
            dimension = DIMENSIONLESS if STEP_NUMBER in sides else TIME
            found |= {
                x for x in sides.intersection(equations.variables) if equations.units[x].dimension in (TIME, dimension)
            }
    assigned = [(each.target, unbounded[each.value]) for each in statements if not each.adds]
    while more := {target for target, read in assigned if found & read} - found:
        found |= more
    return found


def noise_in(expr: Expr) -> list[Draw]:
    return [name for name in symbols(expr) if isinstance(name, Draw) and name.kind == "xi"]


def drawn_once(expr: Expr, draws: Collection[Draw]) -> Expr:
    """With these random numbers drawn once for all neurons."""
    return substitute(expr, {each: symbol(replace(each, is_shared=True)) for each in draws}) if draws else expr


def draws_of(expr: Expr, label: str) -> set[Draw]:
    """The random numbers that the text with this label draws itself, and not through a formula."""
    return {name for name in symbols(expr) if isinstance(name, Draw) and name.label.startswith(f"{label} ")}


def with_step_constants(expr: Expr) -> Expr:
    """With a symbol in place of each formula that is constant over dt."""

    def replaced(each: Expr) -> Expr:
        is_held = each.op == "call" and each.value == OVER_STEP
        return symbol(over_step(int(each.args[1].value))) if is_held else each

    return rewrite(expr, replaced)


def without_step_constants(expr: Expr) -> Expr:
    """With such formulas written out, for another model to read."""
    return rewrite(expr, lambda each: each.args[0] if each.op == "call" and each.value == OVER_STEP else each)


class Equations(Frozen):
    _caches = ("_parsed", "_in_progress")

    def __init__(
        self,
        equations: str,
        parameters: Mapping[str, Any],
        supplied: Mapping[str, Unit] | None = None,
        flags: Collection[str] = FLAGS,
        tolerance: float = TOLERANCE,
        aliases: Mapping[str, Expr] | None = None,
        checked: bool = True,
    ):
        """`supplied` are further names that they may read, of which the `aliases` stand for expressions in others.

        Times or lengths within `tolerance` count as equal. If `checked`, parameters must be finite.
        """
        self._aliases = dict(aliases or {})
        self._flags, self._tolerance = (*flags, OVER_STEP), tolerance
        self.text = equations
        self.units: dict[str, Unit] = dict(supplied or {})
        self.parameters: dict[str, Any] = {}
        self.variables: list[str] = []
        self.flagged: dict[str, set[str]] = {flag: set() for flag in (*FLAGS, *CELL_FLAGS, *self._flags)}
        #: Those that are declared "integer" or "boolean".
        self.value_types: dict[str, str] = {}
        #: By the name of its state, each formula that is constant over dt, after those that it reads.
        self.step_constants: dict[str, Expr] = {}
        self._rates: dict[str, Excerpt] = {}
        self._formulas: dict[str, Excerpt] = {}
        self._parsed: dict[str, Term] = {}
        self._in_progress: list[str] = []
        if not isinstance(parameters, Mapping):
            raise InputError(f"parameters must be a dict of names and values, not {parameters!r}")
        for name, value in parameters.items():
            self._add_parameter(name, value, checked)
        self.uses = ParameterUses(self.parameters)
        for definition in text.definitions(equations):
            self._add_definition(definition)
        self.derivatives = {name: self._derivative(name, source) for name, source in self._rates.items()}
        #: For each variable that has a derivative, all such variables that bear on it.
        self.upstream = upstream({name: symbols(rate) for name, rate in self.derivatives.items()})
        #: Named expressions, written out in terms of variables and parameters.
        self.formulas = {name: self._lookup(name).expr for name in self._formulas}

    def _add_parameter(self, written: str, value: Any, checked: bool) -> None:
        name = text.normal_name(str(written))
        if problem := self._name_problem(name):
            raise InputError(f"parameters: {problem}")
        self.units[name] = unit_of(value, f"parameter {name!r}", checked)
        self.parameters[name] = value

    def _name_problem(self, name: str) -> str | None:
        if not name.isidentifier():
            return f"{name!r} is not a name: use letters, digits and _"
        if is_reserved(name):
            return f"{name!r} has a fixed meaning; choose another name"
        if name in self.parameters:
            return f"{name!r} is already a parameter"
        return f"{name!r} is defined twice" if name in self.units else None

    def _add_definition(self, source: Excerpt) -> None:
        found = _DEFINITION.fullmatch(source.text)
        if not found:
            raise source.error("expected 'dx/dt = expression : unit', 'x = expression : unit' or 'x : unit'")
        name = found["integrated"] or found["named"]
        if problem := self._name_problem(name):
            raise source.error(problem)
        if found["unit"] in VALUE_TYPES:
            if found["integrated"]:
                raise source.error("what has a differential equation needs a unit, or 1", found.start("unit"))
            self.value_types[name] = found["unit"]
        self.units[name] = NUMBER if name in self.value_types else parse_unit(source.part(found.span("unit")))
        if found["right"] is not None:
            (self._rates if found["integrated"] else self._formulas)[name] = source.part(found.span("right"))
        if name not in self._formulas:
            self.variables.append(name)
        for flag in re.findall(r"\w[\w -]*\w", found["flags"] or found["held"] or ""):
            if flag not in self._flags:
                hint = _ONLY_FOR_CELLS.get(flag) or suggestion(flag, self._flags)
                raise source.error(f"{flag!r} is not a flag. {hint}", source.text.rindex(flag))
            if flag == OVER_STEP and name not in self._formulas:
                raise source.error(f"{flag!r} applies only to 'x = expression : unit'", source.text.rindex(flag))
            fits = flag in (SHARED, "summed", OVER_STEP) if name in self._formulas else flag != "summed"
            if not fits or (flag in ("constant", INPUT) and name in self._rates):
                raise source.error(f"{flag!r} does not apply to this kind of definition", source.text.rindex(flag))
            self.flagged[flag].add(name)
        if name in self.flagged[INPUT] and any(name in self.flagged[x] for x in ("constant", SHARED, LINKED)):
            raise source.error(f"{name!r} {IS_AN_INPUT}, so it cannot be constant, shared or linked")

    def _lookup(self, name: str) -> Term:
        dimension = self.units[name].dimension
        if name not in self._formulas:
            value = self._aliases.get(name, symbol(name))
            return Term(value.differs(0) if self.value_types.get(name) == BOOLEAN else value, dimension)
        if name not in self._parsed:
            if name in self._in_progress:
                circle = " -> ".join([*self._in_progress[self._in_progress.index(name) :], name])
                raise self._formulas[name].error(f"the definitions go round in a circle: {circle}")
            self._in_progress.append(name)
            try:
                self._parsed[name] = self._formula(name)
            finally:
                self._in_progress.pop()
        return self._parsed[name]

    def _formula(self, name: str) -> Term:
        source = self._formulas[name]
        term = self._checked(source, f"formula {name}", self.units[name].dimension, name)
        term = converted(term, self.value_types.get(name))
        if name in self.flagged[SHARED]:
            term = replace(term, expr=drawn_once(term.expr, draws_of(term.expr, f"formula {name}")))
        if name not in self.flagged[OVER_STEP]:
            return term
        value, number = self.without_noise(self._number(term), source), len(self.step_constants)
        self.step_constants[over_step(number)] = value
        held = call(OVER_STEP, value, literal(number))
        return replace(term, expr=held.differs(0) if term.expr.type == BOOL else held)

    def _parse(self, source: Excerpt, label: str, local: Mapping[str, Term] = _NO_NAMES) -> Term:
        def lookup(name: str) -> Term:
            return local[name] if name in local else self._lookup(name)

        names: list[Any] = [self.units, local]
        return Parser(source, ChainMap(*names), lookup, label, self._tolerance, self.uses).parse()

    def _checked(
        self, source: Excerpt, label: str, dimension: Dimension, left_side: str, local: Mapping[str, Term] = _NO_NAMES
    ) -> Term:
        term = self._parse(source, label, local)
        if not term.fits(dimension):
            problem = f"{left_side} needs {spelled(dimension)}, but this has {spelled(term.dimension)}"
            raise source.error(problem, kind=UnitError)
        return replace(term, dimension=dimension)

    def _number(self, term: Term) -> Expr:
        """A 0/0 can span formulas, so it is taken out here, where they are used."""
        return without_singularities(cast(term.expr, F64), self.parameters)

    def _derivative(self, name: str, source: Excerpt) -> Expr:
        rate = self._number(self._checked(source, f"rate {name}", self.units[name].dimension / TIME, f"d{name}/dt"))
        if linear_terms(rate, noise_in(rate)) is None:
            raise source.error("white noise can only be scaled and added")
        return rate

    @staticmethod
    def without_noise(expr: Expr, source: Excerpt) -> Expr:
        if noise_in(expr):
            raise source.error("white noise has a meaning only in a differential equation; use randn() here")
        return expr

    def term(self, written: str, where: str, label: str) -> Term:
        """Any expression. `label` names the streams of its random numbers."""
        source = text.expression(written, where)
        term = self._parse(source, label)
        return Term(without_singularities(self.without_noise(term.expr, source), self.parameters), term.dimension)

    def value(self, written: str, name: str, where: str) -> Expr:
        """An expression in the unit of `name`."""
        source = text.expression(written, where)
        value = self.amount(
            source, f"value {name}", self.units[name].dimension, name, value_type=self.value_types.get(name)
        )
        if any(is_series(each) for each in walk([value])):
            raise source.error("a time series can be called only within a model; give its values as an array")
        return value

    def amount(
        self,
        source: Excerpt,
        label: str,
        dimension: Dimension,
        left_side: str,
        local: Mapping[str, Term] = _NO_NAMES,
        value_type: str | None = None,
    ) -> Expr:
        """A number of a given dimension. `local` are further names that it may read."""
        term = converted(self._checked(source, label, dimension, left_side, local), value_type)
        return self.without_noise(self._number(term), source)

    def temporary(self, source: Excerpt, label: str, local: Mapping[str, Term]) -> Term:
        """A number or a condition, in any unit."""
        return self._parse(source, label, local)

    def rate_error(self, name: str, problem: str) -> InputError:
        return self._rates[name].error(problem)

    def condition(self, written: str, where: str) -> Expr:
        expr = self.term(written, where, where).expr
        if expr.type != BOOL:
            raise text.expression(written, where).error("expected a condition, such as v >= -50*mV")
        return expr

    def statements(self, written: str, where: str, assigns_inputs: bool = False) -> list[Assignment]:
        sources = list(text.statements(written, where))
        reader = StatementReader(self, sources, assigns_inputs)
        return [each for k, source in enumerate(sources) for each in reader.read(source, f"{where} {k}")]


class StatementReader:
    """Reads the statements of one block in their order, and remembers its temporaries.

    A temporary is a new name that a statement assigns, as in `old = v; v = 0*mV; w += old`. Its expression is written
    out wherever it is read, so no Assignment has it as a target.
    """

    def __init__(self, equations: Equations, sources: Sequence[Excerpt], assigns_inputs: bool = False) -> None:
        self._equations, self._assigns_inputs = equations, assigns_inputs
        self._words = {word for each in sources for word in re.findall(r"\w+", each.text.partition("=")[2])}
        self._temporaries = Temporaries()

    def amount(self, source: Excerpt, label: str, dimension: Dimension, left_side: str) -> Expr:
        """An expression that may read the temporaries so far."""
        return self._equations.amount(source, label, dimension, left_side, self._temporaries)

    def read(self, source: Excerpt, label: str) -> list[Assignment]:
        """What the next statement does to a variable, which is nothing if it assigns a temporary."""
        found, equations = STATEMENT.fullmatch(source.text), self._equations
        if not found:
            raise source.error("expected an assignment, such as 'v = -60*mV' or 'w += b'")
        target, operator, right = found["target"], found["operator"], source.part(found.span("right"))
        if target not in equations.units:
            self._assign_temporary(target, operator, source, right, label)
            return []
        if target not in equations.variables or target in equations.flagged["constant"]:
            unit = equations.units[target].name
            raise source.error(f"{target!r} cannot be assigned; declare it as '{target} : {unit}'")
        if target in equations.flagged[INPUT] and not self._assigns_inputs:
            raise source.error(f"{target!r} {IS_AN_INPUT}, so only update= can assign it")
        dimension = DIMENSIONLESS if operator in ("*", "/") else equations.units[target].dimension
        own, left_side, value_type = symbol(target), f"'{target} {operator}='", equations.value_types.get(target)
        amount = equations.amount(
            right, label, dimension, left_side, self._temporaries, None if operator else value_type
        )
        value = {"-": -amount, "*": own * amount, "/": own / amount}.get(operator, amount)
        increment = value if operator in ("+", "-") else None if operator else added_to(own, value)
        if operator and value_type and not (value_type == INTEGER and increment is not None and is_whole(increment)):
            total = Term(value if increment is None else own + increment)
            value, increment = cast(converted(total, value_type).expr, F64), None
        statement = Assignment(target, value if increment is None else increment, adds=increment is not None)
        return [self.keeping_old_value(statement, label)]

    def keeping_old_value(self, statement: Assignment, label: str) -> Assignment:
        """Lets the temporaries that have read a statement's target go on seeing the value from before it."""
        kept = OldValue(statement.target, label)
        return replace(statement, keeps=kept) if self._temporaries.note_assignment(kept) else statement

    def _assign_temporary(self, name: str, operator: str, source: Excerpt, right: Excerpt, label: str) -> None:
        is_read = name in self._words and name.isidentifier() and not is_reserved(name)
        if name not in self._temporaries and (operator or not is_read):  # More likely a slip than a temporary.
            problem = f"{name!r} is not a variable. {suggestion(name, self._equations.variables)}"
            raise source.error(problem, kind=UnknownNameError)
        whole = Excerpt(source.where, f"{name} {operator} ({right.text})") if operator else right
        term = self._equations.temporary(whole, label, self._temporaries)
        for each in self._temporaries.define(name, term):
            if not each.args:
                self._equations.without_noise(each, whole)


def added_to(variable: Expr, value: Expr) -> Expr | None:
    """What `x = x + a - b` adds to x. As an increment it can be compensated."""
    outer: list[Expr] = []
    while value.op in ("add", "sub"):
        left, right = value.args
        if left is variable or (right is variable and value.op == "add"):
            first = -right if value.op == "sub" else right if left is variable else left
            return reduce(lambda total, each: with_args(each, (total, each.args[1])), reversed(outer), first)
        outer.append(value)
        value = left
    return None
