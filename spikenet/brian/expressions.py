"""Writes Brian's expressions in spikenet's language."""

import ast
from collections.abc import Callable
from inspect import getclosurevars
from math import ceil, log2
from typing import Any

from brian2 import BinomialFunction, TimedArray
from brian2.core.functions import DEFAULT_FUNCTIONS

#: Taken at import, since a script may put a function of its own under one of these names.
_BUILT_IN = {id(function): name for name, function in DEFAULT_FUNCTIONS.items()}
RANDOM = ("rand", "randn", "poisson")
_SIGNS: dict[type, str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.And: "and",
    ast.Or: "or",
    ast.Not: "not ",
    ast.USub: "-",
    ast.UAdd: "+",
}
#: Longer parts get a name, since an expression has a limit on its length and on its depth.
_LONGEST = 500


def built_in_name(function: Any) -> str | None:
    return _BUILT_IN.get(id(function))


def is_random(function: Any) -> bool:
    return built_in_name(function) in RANDOM or isinstance(function, BinomialFunction)


def is_known(function: Any) -> bool:
    return built_in_name(function) is not None or isinstance(function, TimedArray | BinomialFunction)


def binomial_parameters(function: Any) -> dict[str, Any]:
    """`n` and `p`, or `loc` and `scale` where Brian approximates. It keeps them only in the function that draws."""
    return dict(getclosurevars(function.implementations["numpy"].get_code(None)).nonlocals)


def timed_row(array: Any, time: str, dt: float) -> str:
    """The row of a `TimedArray` at a time. Brian first rounds that to a grid finer than the reader's dt."""
    parts = max(2 ** ceil(log2(8 * array.dt / dt)), 1)
    return f"clip(int(({time} / {array.dt / parts!r} + 0.5) / {parts}), 0, {len(array.values) - 1})"


def built_in_call(name: str, arguments: list[str]) -> str:
    if name == "timestep":  # Ours takes times with units.
        time, step = arguments
        return f"int(({time} + 0.001 * {step}) / {step})"
    return f"{name}({', '.join(arguments)})"


def operation(left: str, sign: str, right: str, keep: Callable[[str], str]) -> str:
    """Our `%` is zero wherever the quotient rounds to a whole number. Brian's is exact, and may be nearly the divisor.

    The edges of `t % period < width` lie on just those ties, which a whole divisor does not have.
    """
    if sign != "%" or right.isdigit():
        return f"({left} {sign} {right})"
    value, divisor = keep(left), keep(right)
    rest, shifted = keep(f"({value} % {divisor})"), keep(f"({value} - {divisor} / 2)")
    # Half a divisor away there is no tie, and each of these operations is exact.
    past_multiple = f"(({shifted} % {divisor} - {divisor}) + ({value} - {shifted}))"
    return f"where({rest} == 0, {past_multiple} % {divisor}, {rest})"


def rendered(
    node: ast.expr, name: Callable[[str], str], call: Callable[[str, list[str]], str], keep: Callable[[str], str]
) -> str:
    """`name` and `call` give the text for those two, and `keep` a temporary for some text."""

    def part(each: ast.expr) -> str:
        text = rendered(each, name, call, keep)
        return keep(text) if len(text) > _LONGEST else text

    match node:
        case ast.Name():
            return name(node.id)
        case ast.Constant(value=bool(truth)):
            return str(truth)
        case ast.Constant(value=int(number) | float(number)):
            return repr(number) if number >= 0 else f"({number!r})"
        case ast.UnaryOp():
            return f"({_SIGNS[type(node.op)]}{part(node.operand)})"
        case ast.BinOp() if type(node.op) in _SIGNS:
            return operation(part(node.left), _SIGNS[type(node.op)], part(node.right), keep)
        case ast.BoolOp():
            return f"({f' {_SIGNS[type(node.op)]} '.join(map(part, node.values))})"
        case ast.Compare(ops=[operator], comparators=[right]):
            return f"({part(node.left)} {_SIGNS[type(operator)]} {part(right)})"
        case ast.Call(func=ast.Name(id=function)):
            return call(function, list(map(part, node.args)))
    raise NotImplementedError(f"spikenet cannot compute {ast.unparse(node)!r}")
