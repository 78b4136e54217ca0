"""One expression: Python's `ast` gives the tree, and this checks its names and units. Nothing is ever evaluated."""

import ast
import keyword
import re
from collections.abc import Callable, Collection
from dataclasses import replace
from fractions import Fraction
from math import e, inf, isfinite, pi
from operator import ge, gt, le, lt
from typing import Any, Literal

from ..algebra.expr import Expr, binary, call, cast, literal, select, symbol, symbols
from ..algebra.functions import FUNCTIONS, SERIES, STEP_NUMBER, TRANSCENDENTAL, compute, whole_power
from ..base.arrays import BOOL, F64
from ..base.errors import EquationError, InputError, UnitError, UnknownNameError, suggestion
from ..base.quantities import DIMENSIONLESS, NUMBER, TIME, Dimension, Unit, is_unit_word, unit_named
from . import tolerance
from .parameter_uses import ParameterUses
from .symbols import Draw, Supplied
from .text import Excerpt
from .tolerance import TOLERANCE, Term

_BUILT_IN = {
    "t": Term(symbol(Supplied.TIME), TIME),
    "dt": Term(symbol(Supplied.DT), TIME),
    "t_in_timesteps": Term(call(STEP_NUMBER, symbol(Supplied.TIME), symbol(Supplied.DT))),
    "i": Term(symbol(Supplied.INDEX)),
    "N": Term(symbol(Supplied.SIZE)),
    "pi": Term(literal(pi)),
    "π": Term(literal(pi)),
    "e": Term(literal(e)),
    "inf": Term(literal(inf)),
}
_NOISE = re.compile(r"(xi|ξ)(_\w+)?")
_ALIASES = {"ln": "log", "asin": "arcsin", "acos": "arccos", "atan": "arctan", "minimum": "min", "maximum": "max"}
_ARGUMENT_COUNTS = dict.fromkeys(FUNCTIONS, 1) | {"poisson": 1, "rand": 0, "randn": 0, "where": 3, "clip": 3}
_ARGUMENT_COUNTS |= dict.fromkeys(("min", "max", "mod", "pow", "timestep"), 2)
_SYNTAX_WORDS = {"and", "or", "not", "if", "else", "True", "False"}
# Papers call a rate lambda. A keyword is parsed under a stand-in of the same length, and read back from the text.
_OTHER_KEYWORDS = re.compile(rf"\b({'|'.join(sorted(set(keyword.kwlist) - _SYNTAX_WORDS))})\b")
_COMPARISONS: dict[type, Any] = {
    ast.Lt: lt,
    ast.LtE: le,
    ast.Eq: Expr.equals,
    ast.NotEq: Expr.differs,
    ast.Gt: gt,
    ast.GtE: ge,
}
_LONGEST = 4000
#: Above any denominator in the powers of a real unit.
_ODD_DENOMINATOR = 101
_KEPT_BY_CELLS = "A cell with a threshold keeps it if its own model reads it, as in 'seen = {} : {}'."
_COUNTED = "Count the synapses with np.bincount(sim.connections(projection).{}), and set the values from that."
_HINTS = {
    "lastspike": _KEPT_BY_CELLS.format("lastspike", "ms"),
    "not_refractory": _KEPT_BY_CELLS.format("not_refractory", "boolean"),
    "lastupdate": "Declare 'lastupdate : ms', and end the statements with 'lastupdate = t'.",
    "N_incoming": _COUNTED.format("post"),
    "N_outgoing": _COUNTED.format("pre"),
}


def _unknown_name_hint(name: str, known: Collection[str]) -> str:
    """What to write in place of a name that a model does not have."""
    if name == "j" and any(each.endswith("_post") for each in known):
        return "A synapse can keep an index: declare 'target : 1', and give connect target='j'."
    return (
        _HINTS.get(re.sub("_(pre|post)$", "", name))
        or f"{suggestion(name, known)} A model sees only the values in its parameters, never Python's variables."
    )


def is_reserved(name: str) -> bool:
    """Other built-in names, such as `i`, `N` or `cm`, give way to a model's own."""
    return name in ("t", "dt", *_SYNTAX_WORDS) or _NOISE.fullmatch(name) is not None


def spelled(dimension: Dimension) -> str:
    return "no unit" if dimension == DIMENSIONLESS else str(dimension)


class Parser:
    def __init__(
        self,
        source: Excerpt,
        names: Collection[str],
        lookup: Callable[[str], Term],
        label: str,
        tolerance: float = TOLERANCE,
        uses: ParameterUses | None = None,
    ) -> None:
        """`label` names the streams of the expression's random numbers."""
        self._tolerance = tolerance
        self._source, self._names, self._lookup, self._label = source, names, lookup, label
        self._bytes = source.text.encode(errors="replace")
        self._uses = uses or ParameterUses({})
        self._draws = 0
        #: Stand-ins for the names in the exponents of values with units; None while their own values count.
        self._stand_ins: dict[Any, float] | None = {}

    def parse(self) -> Term:
        """Units that fit for any exponent, as in c**n / (c**n + k**n), leave it free. Otherwise its value decides."""
        try:
            term = self._parse()
            if not self._stand_ins or all(power.denominator < _ODD_DENOMINATOR for power in term.dimension.powers):
                return term
        except UnitError:
            if not self._stand_ins:
                raise
        self._stand_ins, self._draws = None, 0
        return self._parse()

    def _parse(self) -> Term:
        text = self._source.text
        if "^" in text:
            raise self._source.error("use ** for a power, not ^", text.index("^"))
        if not text or len(text) > _LONGEST:
            raise self._source.error(f"an expression must have 1 to {_LONGEST} characters")
        if glued := re.search(r"(?<![\w.])(?>(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?) ?(?!(and|or|if|else)\b)[^\W\d_]", text):
            raise self._source.error("a * is missing after this number, as in 5*mV", glued.start())
        try:
            tree = ast.parse(_OTHER_KEYWORDS.sub(lambda found: "_" * len(found[0]), text), mode="eval")
            return self._visit(tree.body)
        except SyntaxError as error:
            problem = error.msg.replace(" Perhaps you forgot a comma?", " Is an operator missing?")
            if re.search(r"\bfor\b.*\bin\b", text):
                problem = "there are no generators; for wiring, write a condition such as 'abs(i - j) <= 2'"
            elif re.search(r"(?<![=!<>])=(?!=)", text):
                problem += " (to compare, write ==)"
            elif re.search(r"\bif\b", text) and not re.search(r"\belse\b", text):
                problem += ". In wiring, Brian's j='i if i < 5' is the condition 'j == i and i < 5'"
            raise self._source.error(problem, max((error.offset or 1) - 1, 0)) from None
        except UnicodeError:
            raise self._source.error("the text is not valid Unicode") from None
        except RecursionError:
            raise self._source.error("the expression is nested too deeply; name some of its parts") from None

    def _error(self, at: ast.expr, problem: str, kind: type[InputError] = EquationError) -> InputError:
        return self._source.error(problem, len(self._bytes[: at.col_offset].decode()), kind)

    def _text(self, at: ast.expr) -> str:
        return self._bytes[at.col_offset : at.end_col_offset].decode()

    def _visit(self, at: ast.expr) -> Term:
        return self._term(at).with_tolerance(self._tolerance)

    def _term(self, at: ast.expr) -> Term:
        match at:
            case ast.Constant(value=bool(truth)):
                return Term(literal(truth, BOOL))
            case ast.Constant(value=int(number) | float(number)):
                if abs(number) > 1e308:
                    raise self._error(at, "this number is too large")
                return Term(literal(number))
            case ast.Name():
                return self._name(at)
            case ast.UnaryOp(op=ast.Not()):
                return Term(~self._condition(at.operand))
            case ast.UnaryOp(op=ast.USub() | ast.UAdd()):
                term = self._number(at.operand)
                return replace(term, expr=-term.expr) if isinstance(at.op, ast.USub) else term
            case ast.BinOp():
                return self._arithmetic(at)
            case ast.BoolOp():
                return _joined("and" if isinstance(at.op, ast.And) else "or", [self._condition(v) for v in at.values])
            case ast.Compare() if all(type(op) in _COMPARISONS for op in at.ops):
                sides = self._alike([at.left, *at.comparators], "compare")
                if sides[0].dimension == TIME:  # With no tolerance at all, `t >= 0.3*ms` could come a step late.
                    sides = [each.with_tolerance(self._tolerance or TOLERANCE) for each in sides]
                tests = [_COMPARISONS[type(op)] for op in at.ops]
                return _joined("and", list(map(tolerance.compared, tests, sides, sides[1:])))
            case ast.IfExp():
                return self._choice(at.test, at.body, at.orelse)
            case ast.Call(func=ast.Name(), keywords=[]):
                return self._call(at)
            case ast.Call(func=ast.Attribute(attr=name)) if name in _ARGUMENT_COUNTS:
                raise self._error(at, f"equations are not Python: write {name}(...) with no module")
        raise self._error(at, f"equations are not Python: {self._text(at)!r} is not arithmetic on the model's names")

    def _number(self, at: ast.expr) -> Term:
        term = self._visit(at)
        return replace(term, expr=cast(term.expr, F64))

    def _condition(self, at: ast.expr) -> Expr:
        term = self._visit(at)
        if term.expr.type != BOOL and term.dimension != DIMENSIONLESS:
            raise self._error(at, f"{self._text(at)!r} is not a condition")
        return term.expr if term.expr.type == BOOL else term.expr.differs(0)

    def _plain(self, at: ast.expr, role: str) -> Term:
        term = self._number(at)
        if term.dimension != DIMENSIONLESS:
            raise self._error(at, f"{role} must have no unit, but {self._text(at)!r} is in {term.dimension}", UnitError)
        return term

    def _alike(self, parts: list[ast.expr], verb: str) -> list[Term]:
        terms = [self._number(part) for part in parts]
        lead = next((k for k, term in enumerate(terms) if not term.expr.is_literal(0)), 0)
        for part, term in zip(parts, terms, strict=True):
            if not term.fits(terms[lead].dimension):
                first = f"{self._text(parts[lead])!r} ({spelled(terms[lead].dimension)})"
                second = f"{self._text(part)!r} ({spelled(term.dimension)})"
                raise self._error(part, f"cannot {verb} {first} and {second}", UnitError)
        return [replace(term, dimension=terms[lead].dimension) for term in terms]

    def _unit(self, at: ast.expr) -> Unit | None:
        name = self._text(at)
        return unit_named(name) if name not in self._names and is_unit_word(name) else None

    def _name(self, at: ast.Name) -> Term:
        name = self._text(at)
        if name in self._names:
            if problem := self._uses.note_read(name, by_column=False):
                raise self._error(at, problem)
            return self._lookup(name)
        if name in _BUILT_IN:
            return _BUILT_IN[name]
        if _NOISE.fullmatch(name):
            return Term(symbol(Draw("xi", name.replace("ξ", "xi"))), TIME ** Fraction(-1, 2))
        if unit := self._unit(at):
            return Term(literal(unit.to_inner(1.0)), unit.dimension)
        writable = filter(str.isidentifier, self._names)
        hint = _unknown_name_hint(name, [*writable, "mV", "ms", "nS", "pA", "nA", "pF", "Hz", "second"])
        raise self._error(at, f"{name!r} is not a variable, parameter or unit. {hint}", UnknownNameError)

    def _arithmetic(self, at: ast.BinOp) -> Term:
        match at.op:
            case ast.Add() | ast.Sub():
                a, b = self._alike([at.left, at.right], "add or subtract")
                total = a.expr + b.expr if isinstance(at.op, ast.Add) else a.expr - b.expr
                return Term(total, a.dimension, tolerance.summed_slack(a, b))
            case ast.Mod() | ast.FloorDiv():
                a, b = self._alike([at.left, at.right], "divide with remainder")
                if isinstance(at.op, ast.Mod):
                    return tolerance.remainder(a, b)
                return Term(tolerance.rounded("floor", _quotient(a, b)))
            case ast.Pow():
                return self._power(at.left, at.right)
            case ast.Mult():
                left, right = self._number(at.left), self._number(at.right)
                product = left.expr * right.expr
                if left.expr.op == "literal" and (unit := self._unit(at.right)):  # The same bits as outside the text.
                    product = literal(unit.to_inner(left.expr.value))
                return Term(product, left.dimension * right.dimension, tolerance.product_slack(left, right))
            case ast.Div():
                left, right = self._number(at.left), self._number(at.right)
                quotient = _quotient(left, right)
                if left.expr.op == "literal" and self._unit(at.right):  # Apart, coulomb and mole can overflow float32.
                    return replace(quotient, expr=literal(left.expr.value / right.expr.value))
                return quotient
        raise self._error(at, "this operator is not available; conditions are joined by 'and', 'or' and 'not'")

    def _power(self, base_at: ast.expr, exponent_at: ast.expr) -> Term:
        base, exponent = self._number(base_at), self._plain(exponent_at, "an exponent").expr
        if symbols(exponent):
            is_plain = base.dimension == DIMENSIONLESS
            dimension = base.dimension if is_plain else base.dimension ** self._exponent_of_unit(exponent, exponent_at)
            return Term(call("pow", base.expr, exponent), dimension)
        number = float(compute(exponent, {}))
        if not isfinite(number):
            raise self._error(exponent_at, "this exponent is not finite")
        dimension = base.dimension ** Fraction(number).limit_denominator(1000)
        if number.is_integer() and abs(number) <= 8:
            slack = tolerance.product_slack(base, Term(whole_power(base.expr, int(number) - 1)))
            return Term(whole_power(base.expr, int(number)), dimension, slack)
        if abs(number) == 0.5:
            return Term(whole_power(call("sqrt", base.expr), int(2 * number)), dimension)
        return Term(call("pow", base.expr, literal(number)), dimension)

    def _exponent_of_unit(self, exponent: Expr, at: ast.expr) -> Fraction:
        if (values := self._stand_ins) is not None:
            for name in symbols(exponent):
                values.setdefault(name, 2 + 1 / (_ODD_DENOMINATOR + 2 * len(values)))
        given = {name: values[name] if values else self._uses.exponent(name) for name in symbols(exponent)}
        if None in given.values() or not isfinite(number := float(compute(exponent, given))):
            problem = "this exponent decides a unit, so it must be a number, or a parameter with one value"
            raise self._error(at, f"{problem}. Or divide the base by its unit, as in (x/mM)**n", UnitError)
        return Fraction(number).limit_denominator(10**7 if values else 1000)

    def _draw(self, kind: Literal["rand", "randn"]) -> Expr:
        self._draws += 1
        return symbol(Draw(kind, f"{self._label} {self._draws}"))

    def _time(self, at: ast.expr, role: str) -> Term:
        if not (term := self._number(at)).fits(TIME):
            raise self._error(
                at, f"{role} must be a time, but {self._text(at)!r} has {spelled(term.dimension)}", UnitError
            )
        return term

    def _series(self, name: str, at: ast.Call) -> Term:
        if len(at.args) not in (1, 2):
            raise self._error(at, f"a time series is read as {name}(time) or {name}(time, column)")
        if problem := self._uses.note_read(name, by_column=len(at.args) == 2):
            raise self._error(at, problem)
        args = [symbol(name), symbol(Supplied.TIME), self._time(at.args[0], f"the argument of {name}").expr]
        columns = [self._plain(each, f"the column of {name}").expr for each in at.args[1:]]
        if name in self._uses.columns:
            args += [*columns, literal(self._uses.columns[name])]
        return Term(call(SERIES, *args), self._lookup(name).dimension)

    def _choice(self, test: ast.expr, if_true: ast.expr, if_false: ast.expr) -> Term:
        a, b = self._alike([if_true, if_false], "choose between")
        return Term(select(self._condition(test), a.expr, b.expr), a.dimension, tolerance.summed_slack(a, b))

    def _call(self, at: ast.Call) -> Term:
        written = self._text(at.func)
        name, args = _ALIASES.get(written, written), at.args
        if self._uses.is_series(written):
            return self._series(written, at)
        if name not in _ARGUMENT_COUNTS:
            hint = "Is a * missing?" if written in self._names else suggestion(written, _ARGUMENT_COUNTS)
            hint += " To call a time series, give the model a Sampled parameter of this name." * bool(args)
            raise self._error(at, f"{written!r} is not a function. {hint}", UnknownNameError)
        if len(args) != _ARGUMENT_COUNTS[name]:
            raise self._error(at, f"{written} takes {_ARGUMENT_COUNTS[name]} argument(s), not {len(args)}")
        if name in ("rand", "randn"):
            return Term(self._draw("rand" if name == "rand" else "randn"))
        if name == "poisson":
            mean = self._plain(args[0], "the mean of poisson").expr
            return Term(call(name, mean, self._draw("rand"), self._draw("randn")))
        if name == "timestep":
            time, step = (self._time(each, "each argument of timestep").expr for each in args)
            return Term(call("int", (time + 1e-3 * step) / step))  # Brian's allowance for rounding
        if name == "where":
            return self._choice(*args)
        if name == "pow":
            return self._power(*args)
        if name in TRANSCENDENTAL:
            return Term(call(name, self._plain(args[0], f"the argument of {written}").expr))
        if name in ("floor", "ceil", "round", "int"):
            return Term(tolerance.rounded(name, self._plain(args[0], f"the argument of {written}")))
        terms = self._alike(args, f"take the {written} of")
        if name == "sign":
            return Term(tolerance.rounded(name, terms[0]))
        if name == "mod":
            return tolerance.remainder(*terms)
        if name == "sqrt":
            return Term(call(name, terms[0].expr), terms[0].dimension ** Fraction(1, 2))
        return Term(call(name, *(each.expr for each in terms)), terms[0].dimension, tolerance.summed_slack(*terms))


def _quotient(left: Term, right: Term) -> Term:
    return Term(left.expr / right.expr, left.dimension / right.dimension, tolerance.quotient_slack(left, right))


def _joined(op: str, conditions: list[Expr]) -> Term:
    whole, *others = conditions
    for other in others:
        whole = binary(op, whole, other)
    return Term(whole)


def parse_unit(source: Excerpt) -> Unit:
    """What follows the colon. Single letters are units here, since no variable can be meant."""
    letters = ("s", "m", "V", "A", "S", "F", "C", "M", "K", "J", "L")

    def letter(name: str) -> Term:
        return Term(literal(unit_named(name).to_inner(1.0)), unit_named(name).dimension)

    if source.text == "1":
        return NUMBER
    term = Parser(source, letters, letter, "").parse()
    factors = re.sub(r"\*\* ?\(?-?[\d./]+\)?|^1 ?/|(?<=[a-z])[23]\b", "", source.text)
    if symbols(term.expr) or not re.fullmatch(r"([^\W\d]|[*/ ]|(?<!\w)\(|\))+", factors):
        raise source.error("this is not a unit; write one like mV, nS/ms or 1", kind=UnitError)
    return Unit(source.text, term.dimension, Fraction(f"{float(compute(term.expr, {})):.12e}"))
