"""How much the pathways of event-driven synapses add to an array: a guess, and where possible a proof."""

import ast
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from math import frexp, inf, ldexp

import numpy as np
from brian2.core.variables import Constant

from ..base.arrays import Array
from .arrays import values_of
from .code import Code, Reference, is_time
from .program import Program

#: The size of an amount that is still zero. It lies amid the SI values of the field.
_UNKNOWN_SIZE = 2.0**-20


def power_above(size: float) -> float:
    return ldexp(1, frexp(size)[1])


def _largest(values: Array) -> float:
    return max(float(values.max(initial=0)), -float(values.min(initial=0)))


def _rough_size(node: ast.expr, sizes: Mapping[str, float]) -> float:
    """A guess at the magnitude of an expression, from those of its names. It need be right only to a millionfold."""
    match node:
        case ast.Name():
            return sizes[node.id]
        case ast.Constant(value=int(number) | float(number)):
            return abs(number)
        case ast.UnaryOp(op=ast.USub() | ast.UAdd()):
            return _rough_size(node.operand, sizes)
        case ast.BinOp():
            left, right = _rough_size(node.left, sizes), _rough_size(node.right, sizes)
            if isinstance(node.op, ast.Mult | ast.Div | ast.FloorDiv):
                return left * right if isinstance(node.op, ast.Mult) else left / (right or 1)
            if isinstance(node.op, ast.Pow):
                return left ** min(right, 8) if isinstance(node.right, ast.Constant) and left < 1e30 else left
            return max(left, right)
        case ast.Call(func=ast.Name(id="clip"), args=[value, low, high]):
            return min(_rough_size(value, sizes), max(_rough_size(low, sizes), _rough_size(high, sizes)))
        case ast.Call(func=ast.Name(id="abs" | "int" | "floor" | "ceil" | "poisson" | "sqrt" as name), args=[value]):
            return _rough_size(value, sizes) ** (0.5 if name == "sqrt" else 1)
    return 1.0


def likely_size(program: Program, codes: Sequence[Code], name: str) -> float:
    """A power of two near what the pathways add to the array of this name."""

    @cache
    def of_array(reference: Reference) -> float:
        variable = reference.variable
        if is_time(variable):
            return 1
        size = _largest(variable.device.last_seen(variable))
        is_foreign = variable in program.changing and bool(reference.indices or reference.is_scalar)
        return size or float(is_foreign)

    def size_of(code: Code, name: str) -> float:
        if reference := code.reference(name):
            return of_array(reference)
        return abs(float(known.value)) if isinstance(known := code.variables.get(name), Constant) else 0

    sizes = {x: size_of(code, x) for code in codes for each in code.statements for x in each.reads}
    amount = 0.0
    for statement in 3 * [each for code in codes for each in code.statements]:
        size = _rough_size(statement.value, sizes)
        if statement.target == name:
            amount = max(amount, size)
        elif statement.adds or not statement.operator:
            sizes[statement.target] = max(sizes.get(statement.target, 0), size)
    return power_above(amount) if 0 < amount < inf else _UNKNOWN_SIZE


def _bound(node: ast.expr, code: Code, of_name: Callable[[str], float]) -> float:
    """On the magnitude of an expression."""

    def bound(part: ast.expr) -> float:
        return _bound(part, code, of_name)

    match node:
        case ast.Name():
            return of_name(node.id)
        case ast.Constant(value=int(number) | float(number)):
            return abs(number)
        case ast.UnaryOp(ast.USub() | ast.UAdd(), part) | ast.Call(ast.Name("abs" | "int"), [part]):
            return bound(part)
        case ast.BinOp(left, ast.Add() | ast.Sub(), right):
            return bound(left) + bound(right)
        case ast.BinOp(left, ast.Mult(), right):
            factors = bound(left), bound(right)
            return inf if inf in factors else factors[0] * factors[1]
        case ast.BinOp(left, ast.Div(), ast.Name(name)) if isinstance(code.variables.get(name), Constant):
            return bound(left) / of_name(name) if 0 < of_name(name) < inf else inf
        case ast.BinOp(left, ast.Div(), ast.Constant(int(number) | float(number))) if number:
            return bound(left) / abs(number)
        case ast.Call(ast.Name("clip"), [_, low, high]):
            return max(bound(low), bound(high))
        case ast.Compare() | ast.BoolOp() | ast.Call(ast.Name("rand")):
            return 1
    return inf


def _bounds_after(code: Code, before: Callable[[Reference], float]) -> dict[Reference | str, float]:
    """On all that the code assigns."""
    found: dict[Reference | str, float] = {}

    def of_name(name: str) -> float:
        key = code.reference(name) or name
        if key in found:
            return found[key]
        return before(key) if isinstance(key, Reference) else abs(float(code.variables[name].value))

    for each in code.statements:
        size = _bound(each.value, code, of_name)
        size = size + of_name(each.target) if each.adds else inf if each.operator else size
        size = max(size, 1) if np.dtype(each.dtype).kind == "b" else size
        found[code.reference(each.target) or each.target] = size if size < inf else inf
    return found


def proven_size(program: Program, codes: Sequence[Code], sender: Code, name: str) -> float:
    """The most that a spike adds in this run, as when every pathway ends by clipping the weight. It may be infinite."""
    target = sender.reference(name)

    @cache
    def of_constant(reference: Reference) -> float:
        variable = reference.variable
        return inf if variable in program.changing or is_time(variable) else _largest(values_of(variable))

    left_behind = [_bounds_after(code, of_constant) for code in codes]

    def at_any_time(reference: Reference) -> float:
        if reference == target:
            return 0
        if reference.indices or reference.is_scalar or reference.variable not in program.changing:
            return of_constant(reference)
        most = max((each[reference] for each in left_behind if reference in each), default=inf)
        if most < inf:
            variable, store = reference.variable, reference.variable.device
            is_known = variable in store.stale and variable in store.bounds
            most = max(most, store.bounds[variable] if is_known else _largest(values_of(variable)))
            program.bounds[variable] = most
        return most

    return _bounds_after(sender, cache(at_any_time))[target or name]
