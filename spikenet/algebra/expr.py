"""Typed, immutable expressions. Equal expressions are one object, so `is` compares them and common parts are shared.

The operations of `operations.py` are exact or correctly rounded in IEEE 754, so NumPy and OpenCL agree on them.
A `call` names a function of `functions.py`, and is replaced by its definition before anything runs.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Hashable, Iterable, Mapping
from threading import Lock
from typing import Any, TypeAlias
from weakref import WeakValueDictionary

import numpy as np

from ..base.arrays import BOOL, F64, Type
from .operations import COMPARISONS

Operand: TypeAlias = "Expr | float"


def _operator(op: str, *, swapped: bool = False) -> Callable[[Expr, Operand], Expr]:
    def apply(self: Expr, other: Operand) -> Expr:
        return binary(op, other, self) if swapped else binary(op, self, other)

    return apply


class Expr:
    __slots__ = ("__weakref__", "args", "op", "type", "value")
    op: str
    type: Type
    args: tuple[Expr, ...]
    value: Any  # a literal's number, a symbol's name, a call's function or a table's number

    __add__, __radd__ = _operator("add"), _operator("add", swapped=True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", swapped=True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", swapped=True)
    __truediv__, __rtruediv__ = _operator("div"), _operator("div", swapped=True)
    # Whole-number division, of values that are not negative: C and NumPy differ on the others.
    __floordiv__, __mod__ = _operator("quotient"), _operator("remainder")
    __and__, __or__, __xor__ = _operator("and"), _operator("or"), _operator("xor")
    __lshift__, __rshift__ = _operator("shl"), _operator("shr")
    __lt__, __gt__ = _operator("lt"), _operator("lt", swapped=True)
    __le__, __ge__ = _operator("le"), _operator("le", swapped=True)
    equals, differs = _operator("eq"), _operator("ne")

    def __neg__(self) -> Expr:
        return literal(-self.value, self.type) if self.op == "literal" else unary("neg", self)

    def __invert__(self) -> Expr:
        return unary("not", self)

    def __abs__(self) -> Expr:
        return unary("abs", self)

    def __bool__(self) -> bool:
        raise TypeError("an expression has no truth value; use select()")

    def __reduce__(self) -> tuple[Any, ...]:
        return node, (self.op, self.type, self.args, self.value)

    def __repr__(self) -> str:
        return f"<{self.type} {self.op} {'' if self.value is None else self.value}>"

    def is_literal(self, number: float) -> bool:
        return self.op == "literal" and self.value == number


_NODES: WeakValueDictionary[Hashable, Expr] = WeakValueDictionary()
_INTERNING = Lock()


def node(op: str, type: Type, args: tuple[Expr, ...] = (), value: Hashable = None) -> Expr:
    key = (op, type, args, repr(value) if op == "literal" else value)  # repr tells 0.0 from -0.0
    found = _NODES.get(key)
    if found is None:
        made = Expr()
        made.op, made.type, made.args, made.value = op, type, args, value
        with _INTERNING:  # Another thread may have made it meanwhile.
            found = _NODES.setdefault(key, made)
    return found


def literal(number: float, type: Type = F64) -> Expr:
    if abs(number) < 1e38:  # Entering errstate costs more than the rest.
        return node("literal", type, value=type.type(number).item())
    with np.errstate(over="ignore"):
        return node("literal", type, value=type.type(number).item())


def symbol(name: Hashable, type: Type = F64) -> Expr:
    return node("symbol", type, value=name)


def call(function: str, *args: Expr) -> Expr:
    return node("call", args[0].type, args, function)


def unary(op: str, x: Expr) -> Expr:
    return node(op, x.type, (x,))


def _alike(a: Operand, b: Operand) -> tuple[Expr, Expr]:
    left = a if isinstance(a, Expr) else literal(a, b.type if isinstance(b, Expr) else F64)
    right = b if isinstance(b, Expr) else literal(b, left.type)
    if left.type != right.type:
        raise TypeError(f"{left} and {right} need an explicit cast")
    return left, right


def binary(op: str, a: Operand, b: Operand) -> Expr:
    left, right = _alike(a, b)
    if op in ("mul", "div") and right.is_literal(1):
        return left
    if op == "mul" and left.is_literal(1):
        return right
    return node(op, BOOL if op in COMPARISONS else left.type, (left, right))


def select(condition: Expr, if_true: Operand, if_false: Operand) -> Expr:
    a, b = _alike(if_true, if_false)
    return a if a is b else node("select", a.type, (condition, a, b))


def cast(x: Expr, type: Type) -> Expr:
    """Convert, to nearest. A float that becomes an integer must be whole and in range: devices differ otherwise."""
    if x.type == BOOL:
        return select(x, literal(1, type), 0)
    return x if x.type == type else node("cast", type, (x,))


def reinterpret(x: Expr, type: Type) -> Expr:
    return node("bits", type, (x,))


def walk(roots: Iterable[Expr], leaves: Container[Expr] = ()) -> list[Expr]:
    """Every node once, each after its arguments. It does not look inside `leaves`."""
    order: dict[Expr, None] = {}
    stack = list(roots)[::-1]
    while stack:
        top = stack[-1]
        for arg in () if top in leaves else top.args:
            if arg not in order:
                stack.append(arg)
                break
        else:
            order[stack.pop()] = None
    return list(order)


def symbols(*roots: Expr) -> list[Any]:
    """The names that the expressions read, in a fixed order."""
    return [expr.value for expr in walk(roots) if expr.op == "symbol"]


def with_args(old: Expr, args: Iterable[Expr]) -> Expr:
    return node(old.op, old.type, tuple(args), old.value)


def rewrite(root: Expr, rule: Callable[[Expr], Expr]) -> Expr:
    """Apply `rule` to every node, from the leaves up."""
    new: dict[Expr, Expr] = {}
    for old in walk([root]):
        new[old] = rule(with_args(old, (new[arg] for arg in old.args)))
    return new[root]


def substitute(root: Expr, replacements: Mapping[Any, Expr]) -> Expr:
    return rewrite(root, lambda expr: replacements.get(expr.value, expr) if expr.op == "symbol" else expr)


def with_symbols_for(root: Expr, names: Mapping[Expr, Hashable]) -> Expr:
    """Replace whole parts of `root` by symbols, the larger before those within them."""
    new: dict[Expr, Expr] = {}
    for old in walk([root], names):
        new[old] = symbol(names[old], old.type) if old in names else with_args(old, (new[arg] for arg in old.args))
    return new[root]
