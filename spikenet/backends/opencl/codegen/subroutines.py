"""Turns the polynomials that a GPU's step repeats in float64 into functions.

Each term takes four instructions there. Written out for all of a cardiac cell's exponentials, the step would outgrow
the cache of instructions, and then wait for those most of the time.
"""

from collections import Counter
from dataclasses import replace
from hashlib import sha256

from ....algebra.expr import Expr, node, symbol, walk, with_args
from ....algebra.floats import polynomial
from ....base.arrays import F64
from ....plan import Code
from .templates import indented
from .writer import Writer

_FEWEST_TERMS, _FEWEST_USES = 8, 16
#: Its argument, and its coefficients from the constant term on.
_Polynomial = tuple[Expr, tuple[float, ...]]


def _polynomials(nodes: list[Expr]) -> dict[Expr, _Polynomial]:
    """The ends of the chains in Horner's scheme."""
    found: dict[Expr, _Polynomial] = {}
    for expr in nodes:
        if expr.type == F64 and expr.op == "add" and expr.args[0].op == "mul" and expr.args[1].op == "literal":
            higher, x = expr.args[0].args
            if higher.op == "literal":
                found[expr] = x, (expr.args[1].value, higher.value)
            elif higher in found and found[higher][0] is x:
                found[expr] = x, (expr.args[1].value, *found.pop(higher)[1])
    return found


def _name(coefficients: tuple[float, ...]) -> str:
    return f"polynomial_{sha256(repr(coefficients).encode()).hexdigest()[:8]}"


def _definition(coefficients: tuple[float, ...]) -> str:
    writer = Writer({symbol("x"): "x"}, {})
    writer.write(f"return {writer.value(polynomial(symbol('x'), coefficients))};")
    head = f"static __attribute__((noinline)) double {_name(coefficients)}(double x) {{"
    return "\n".join([head, *indented(writer.take()), "}"])


def with_subroutines(code: Code) -> tuple[Code, list[str]]:
    """The code with calls in its step, and the definitions of what it calls."""
    if not code.blocks:
        return code, []
    step, named_elsewhere = code.blocks[0], {*code.gathered, *code.lane_sums}
    nodes = walk(step.roots, named_elsewhere)
    found = _polynomials([expr for expr in nodes if expr not in named_elsewhere])
    uses = Counter(coefficients for _, coefficients in found.values() if len(coefficients) >= _FEWEST_TERMS)
    if not (common := [coefficients for coefficients, count in uses.items() if count >= _FEWEST_USES]):
        return code, []
    new: dict[Expr, Expr] = {}
    for expr in nodes:
        if expr in found and found[expr][1] in common:
            new[expr] = node("subroutine", F64, (new[found[expr][0]],), _name(found[expr][1]))
        else:
            new[expr] = expr if expr in named_elsewhere else with_args(expr, (new[arg] for arg in expr.args))
    return replace(code, blocks=(step.rewritten(new.__getitem__), *code.blocks[1:])), list(map(_definition, common))
