"""What a pathway adds to other elements, as expressions that can be taken apart."""

import ast
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from .code import Code, Statement

_ARITHMETIC: dict[type, Any] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.USub: operator.neg,
}


class Factor(NamedTuple):
    value: ast.expr
    divides: bool = False


def names_in(node: ast.expr) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def written_out(code: Code) -> list[Statement] | None:
    """The statements that write to arrays, with the temporaries put in; None if one of those changes its type."""
    known: dict[str, ast.expr] = {}

    class Substitution(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            return known.get(node.id, node)

    statements = []
    for each in code.statements:
        value = Substitution().visit(ast.parse(ast.unparse(each.value), mode="eval").body)
        if code.reference(each.target):
            statements.append(Statement(each.target, each.operator, value, each.dtype))
        elif each.operator or each.target in known:
            return None
        else:
            known[each.target] = value
    return statements


def factors(node: ast.expr, divides: bool = False) -> list[Factor]:
    match node:
        case ast.BinOp(op=ast.Mult() | ast.Div()):
            return [*factors(node.left, divides), *factors(node.right, divides ^ isinstance(node.op, ast.Div))]
        case ast.UnaryOp(op=ast.USub()):
            return [Factor(ast.Constant(-1)), *factors(node.operand, divides)]
    return [Factor(node, divides)]


def product(parts: list[Factor]) -> ast.expr:
    whole: ast.expr = ast.Constant(1)
    for k, (value, divides) in enumerate(sorted(parts, key=lambda each: each.divides)):
        whole = value if k == 0 and not divides else ast.BinOp(whole, ast.Div() if divides else ast.Mult(), value)
    return whole


def is_arithmetic(node: ast.expr) -> bool:
    return all(
        isinstance(x, (ast.Name, ast.Load, ast.Constant, ast.BinOp, ast.UnaryOp, *_ARITHMETIC)) for x in ast.walk(node)
    )


def computed(node: ast.expr, value_of: Callable[[str], Any]) -> Any:
    """The value of an expression that `is_arithmetic`."""
    match node:
        case ast.BinOp():
            return _ARITHMETIC[type(node.op)](computed(node.left, value_of), computed(node.right, value_of))
        case ast.UnaryOp():
            return _ARITHMETIC[type(node.op)](computed(node.operand, value_of))
        case ast.Name():
            return value_of(node.id)
    return ast.literal_eval(node)
