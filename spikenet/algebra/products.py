"""Brings products to one form, however they were written: a constant, exponentials, and the other factors.

Computer algebra writes one rate as exp(-v/18) here and as 1/exp(v)**(1/18) there. In this form they are one expression.
Sums keep their terms and their order.
"""

from collections.abc import Container, Hashable, Mapping
from fractions import Fraction
from functools import reduce
from math import isfinite
from operator import mul
from typing import NamedTuple, TypeVar

from .expr import Expr, call, literal, with_args
from .functions import is_stepwise, whole_power

_ONE = literal(1)
_Key = TypeVar("_Key", bound=Hashable)
#: Beyond so many factors of a kind, a product counts as one, so that a long chain of them takes linear time.
_MOST_FACTORS = 8


class _Product(NamedTuple):
    constant: Expr = _ONE
    rest: Expr = _ONE
    #: The power of each of exp(x) and exprel(x), by the function's name and x.
    powers: Mapping[tuple[str, Expr], Fraction] = {}

    def expr(self) -> Expr:
        rest = reduce(mul, (_raised(*key, power) for key, power in self.powers.items()), self.rest)
        if self.constant is _ONE:  # It may be a truth value.
            return rest
        return -rest if self.constant.is_literal(-1) else rest * self.constant


def _raised(function: str, x: Expr, power: Fraction) -> Expr:
    if function == "exp":
        return call("exp", x * float(power))
    return whole_power(call("exprel" if power > 0 else "bernoulli", x), abs(int(power)))


def _merged(first: Mapping[_Key, Fraction], second: Mapping[_Key, Fraction], sign: int) -> dict[_Key, Fraction]:
    total = {key: first.get(key, Fraction()) + sign * second.get(key, Fraction()) for key in (*first, *second)}
    return {key: power for key, power in total.items() if power}


def _as_fraction(number: float) -> Fraction:
    simple = Fraction(number).limit_denominator(10**6)
    return simple if float(simple) == number else Fraction(number)


def _is_moderate(number: Fraction) -> bool:
    return 1e-30 < abs(number) < 1e30


class ProductForms:
    """Takes expressions node by node, each after its arguments. What compares or rounds is left as it is."""

    def __init__(self, constant: Container[Expr], guarded: Container[Expr]) -> None:
        """Quotients by the `guarded` stay quotients: their reciprocals could be infinite where they are not needed."""
        self._constant, self._guarded = constant, guarded
        self._products: dict[Expr, _Product] = {}
        #: Each constant as a number times whole powers of other constants, and the order in which those were met.
        self._constants: dict[Expr, tuple[Fraction, Mapping[Expr, Fraction]]] = {}
        self._order: dict[Expr, int] = {}

    def __getitem__(self, expr: Expr) -> Expr:
        return self._products[expr].expr()

    def add(self, expr: Expr) -> None:
        product = self._product(expr)
        is_plain = len(product.powers) <= _MOST_FACTORS and all(map(_is_moderate, product.powers.values()))
        self._products[expr] = product if is_plain else _Product(rest=self._with_new_arguments(expr))

    def _with_new_arguments(self, expr: Expr) -> Expr:
        return with_args(expr, (self[arg] for arg in expr.args))

    def _product(self, expr: Expr) -> _Product:
        if expr in self._constant and expr.type == _ONE.type:
            return _Product(constant=expr)
        if is_stepwise(expr):
            return _Product(rest=expr)
        parts = [self._products[arg] for arg in expr.args]
        if expr.op == "neg":
            return parts[0]._replace(constant=-parts[0].constant)
        if expr.op == "mul":
            a, b = parts
            return _Product(a.constant * b.constant, a.rest * b.rest, _merged(a.powers, b.powers, 1))
        if expr.op == "div" and expr.args[1] not in self._guarded:
            a, b = parts
            inverse = b.rest.args[1] if b.rest.op == "div" and b.rest.args[0] is _ONE else _ONE / b.rest
            return _Product(a.constant / b.constant, a.rest * inverse, _merged(a.powers, b.powers, -1))
        if expr.op == "call" and (powers := self._as_powers(expr, parts[0])):
            return _Product(powers=powers)
        return _Product(rest=self._with_new_arguments(expr))

    def _as_powers(self, expr: Expr, argument: _Product) -> Mapping[tuple[str, Expr], Fraction] | None:
        if expr.value in ("exprel", "bernoulli"):
            return {("exprel", argument.expr()): Fraction(1 if expr.value == "exprel" else -1)}
        if expr.value == "exp":
            number, others = self._split(argument.constant)
            ordered = sorted(others, key=self._order.__getitem__)
            unit = reduce(mul, (whole_power(each, int(others[each])) for each in ordered), _ONE)
            return {("exp", argument._replace(constant=unit).expr()): number}
        base, last = expr.args[0], expr.args[-1]
        exponent = 0.5 if expr.value == "sqrt" else last.value if expr.value == "pow" and last.op == "literal" else None
        if exponent is not None and base.op == "call" and base.value == "exp":
            return {key: power * _as_fraction(exponent) for key, power in argument.powers.items()}
        return None

    def _split(self, root: Expr) -> tuple[Fraction, Mapping[Expr, Fraction]]:
        known = self._constants
        waiting = [root]
        while waiting:
            expr = waiting[-1]
            is_product = expr.op in ("neg", "mul", "div")
            if is_product and (missing := [arg for arg in expr.args if arg not in known]):
                waiting += missing
                continue
            waiting.pop()
            number, others = Fraction(), dict[Expr, Fraction]()
            if expr.op == "literal" and isfinite(expr.value):
                number = _as_fraction(expr.value)
            elif expr.op == "neg":
                number, others = -known[expr.args[0]][0], dict(known[expr.args[0]][1])
            elif is_product:
                (a, of_a), (b, of_b), sign = known[expr.args[0]], known[expr.args[1]], 1 if expr.op == "mul" else -1
                number, others = a * b**sign, _merged(of_a, of_b, sign)
            if not _is_moderate(number) or sum(map(abs, others.values())) > _MOST_FACTORS:
                number, others = Fraction(1), {expr: Fraction(1)}
                self._order.setdefault(expr, len(self._order))
            known[expr] = number, others
        return known[root]
