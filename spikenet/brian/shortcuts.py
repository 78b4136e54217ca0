"""Cheaper forms of what Brian's state updaters write for refractoriness."""

import ast
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from .code import Code, parsed


def _against_a_bound(node: ast.expr) -> ast.expr:
    """The test for the end of a refractory period, without a division for each neuron."""
    match node:
        case ast.Compare(left, [ast.GtE()], [right]) if ast.unparse(left) == "timestep(t - lastspike, dt)":
            steps = f"({ast.unparse(right)})"  # `timestep` allows a thousandth of dt, and rounds towards zero.
            return parsed(f"lastspike <= (t / dt + 0.001 - ({steps} - 1 * ({steps} <= 0))) * dt")
    return node


def _given(node: Any, true: Collection[str], truths: Collection[str]) -> Any:
    """`truths` are all the names of truth values, which need no rounding."""
    match node:
        case ast.Call(ast.Name("int"), [ast.Name(name)]) if name in truths:
            return parsed("1" if name in true else f"1 * {name}")
        case ast.expr():
            return type(node)(**{name: _given(part, true, truths) for name, part in ast.iter_fields(node)})
        case list():
            return [_given(each, true, truths) for each in node]
    return node


def shorten(code: Code) -> None:
    """What is stored only outside the refractory period need be right only there.

    Brian multiplies such rates by `int(not_refractory)`, which would leave exponentials and quotients to each neuron.
    """
    truths = {x for x in code.conditions.values() if np.dtype(code.variables[x].dtype).kind == "b"}
    #: For each temporary, the conditions that hold wherever a later statement needs it.
    needed_if: dict[str, set[str]] = {}
    statements = []
    for each in reversed(code.statements):
        if code.reference(each.target):
            true = truths & {code.conditions.get(each.target)}
        else:
            true = needed_if.pop(each.target, set())
        needed_if = {name: own - {each.target} for name, own in needed_if.items()}
        needed_if |= {name: needed_if.get(name, true) & true for name in each.reads}
        value = _given(each.value, true, truths) if truths & each.names else each.value
        statements.append(replace(each, value=_against_a_bound(value) if each.target == "not_refractory" else value))
    code.statements = statements[::-1]
