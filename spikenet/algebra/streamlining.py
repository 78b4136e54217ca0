"""Rewrites increments so that they take fewer operations. Their values change by rounding alone.

Exponentials go to base two, and are made from each other where they can be. Products are fused with their sums. What
becomes of an expression does not depend on where it stands, so what was shared stays shared.
"""

from collections.abc import Callable, Iterable
from typing import Any

from .exponential import LN2
from .exponents import Line, as_line, powers_among
from .expr import Expr, call, literal, walk, with_args
from .functions import is_stepwise, whole_power

_LOG2_E = float(1 / LN2)
#: What stands in for a function, and the factor that it needs.
_IN_BASE_TWO = {"expm1": ("exp2m1", 1), "exprel": ("exprel2", _LOG2_E), "bernoulli": ("bernoulli2", float(LN2))}
#: Their domains end at values that occur. Fused, x*x - y*y can be negative where x equals y.
_WITH_AN_EDGE = ("sqrt", "pow", "arcsin", "arccos")


class Streamliner:
    def __init__(self, rates: Iterable[Expr], sharing: Iterable[Expr], is_constant: Callable[[Any], bool]) -> None:
        """What the `rates` compare or round stays as written. Exponentials in `sharing` may be made from each other."""
        self._powers, self._is_constant = powers_among(sharing), is_constant
        self._constant: dict[Expr, bool] = {}
        self._new = {expr: expr for expr in walk(rates) if is_stepwise(expr)}
        #: The products whose constant factor was made here. Others may be compared or rounded, and stay as written.
        self._scaled_here: set[Expr] = set()

    def __call__(self, root: Expr) -> Expr:
        for old in walk([root], self._new):
            if old in self._new or self._is_fixed(old):
                self._new.setdefault(old, old)
            elif old.op == "call" and old.value == "exp":
                variable, line = as_line(old.args[0])
                self._new[old] = self._exponential(self._new[variable], line)
            else:
                has_edge = old.op == "call" and old.value in _WITH_AN_EDGE
                args = map(self._unfused if has_edge else self._new.__getitem__, old.args)
                self._new[old] = self._rewritten(with_args(old, args))
        return self._new[root]

    def _unfused(self, old: Expr) -> Expr:
        """With the terms of its outermost sums rounded before they are added."""
        if old.op in ("add", "sub"):
            return with_args(old, (self._unfused(old.args[0]), self._new[old.args[1]]))
        return with_args(old, map(self._unfused, old.args)) if old.op in ("neg", "mul") else self._new[old]

    def _is_fixed(self, root: Expr) -> bool:
        for expr in walk([root], self._constant):
            inner = (self._constant[arg] for arg in expr.args)
            self._constant[expr] = self._is_constant(expr.value) if expr.op == "symbol" else all(inner)
        return self._constant[root]

    def _scaled(self, expr: Expr, factor: Expr) -> Expr:
        """The product with a constant, which joins any that is there."""
        if expr.op == "neg":
            return self._scaled(expr.args[0], -factor)
        if expr.op == "mul" and self._is_fixed(expr.args[1]):
            expr, factor = expr.args[0], expr.args[1] * factor
        self._scaled_here.add(product := expr * factor)
        return product

    def _exponential(self, variable: Expr, line: Line) -> Expr:
        if power := self._powers.get(line):
            value = whole_power(self._exponential(variable, power.base), power.exponent)
            return self._scaled(value, call("exp", literal(power.log_factor))) if power.log_factor else value
        exponent = self._scaled(variable, literal(line.slope * _LOG2_E))
        return call("exp2", self._fused(exponent + line.offset * _LOG2_E) if line.offset else exponent)

    def _rewritten(self, expr: Expr) -> Expr:
        if expr.op == "call" and expr.value in _IN_BASE_TWO:
            name, scale = _IN_BASE_TWO[expr.value]
            return self._scaled(call(name, self._scaled(expr.args[0], literal(_LOG2_E))), literal(scale))
        if expr.op == "call" and expr.value == "pow" and not self._is_fixed(expr.args[0]):
            x, y = expr.args  # A constant base stays exact, as 2**n must.
            is_fraction = y.op == "literal" and y.value % 1 > 0
            return call("exp2", call("rough_log2", x) * y) if is_fraction else call("rough_power", x, y)
        if expr.op == "call" and expr.value == "log":
            return self._scaled(call("rough_log2", *expr.args), literal(float(LN2)))
        if expr.op == "mul":
            for scaled, other in (expr.args, expr.args[::-1]):
                if scaled in self._scaled_here and scaled.op == "mul":  # Its factor moves outward, to meet any other.
                    is_fixed, (inner, factor) = self._is_fixed(other), scaled.args
                    return self._scaled(scaled, other) if is_fixed else self._scaled(inner * other, factor)
        return self._fused(expr) if expr.op in ("add", "sub") else expr

    def _factors(self, expr: Expr) -> tuple[Expr, Expr] | None:
        if expr.op == "neg" and (factors := self._factors(expr.args[0])):
            return factors[0], -factors[1]
        return (expr.args[0], expr.args[1]) if expr.op == "mul" and not self._is_fixed(expr) else None

    def _fused(self, total: Expr) -> Expr:
        first, second = total.args[0], total.args[1] if total.op == "add" else -total.args[1]
        for term, other in ((second, first), (first, second)):
            if factors := self._factors(term):
                return call("fma", *factors, other)
            if term.op == "call" and term.value == "exp2" and len(term.args) == 1:
                return call("exp2", *term.args, other)
        return total
