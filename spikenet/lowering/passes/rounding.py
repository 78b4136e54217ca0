"""Which variables need care from rounding: those that would lose their increments, and those that may grow from tiny.

Any not shown to be quick counts as slow, and any not shown to decay may grow.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

from ...algebra.expr import Expr, symbols, walk
from ...algebra.graph import upstream
from ...algebra.linear import constant_slope, linear_terms
from ...base.arrays import Array
from ...base.quantities import TIME
from ...equations.system import Equations
from ..values.fields import Field, evaluate_field

# A variable stalls at half a unit of its last place, over its leak, from where it should be: for a voltage that
# leaks a thousandth in a step, 0.004 mV. A gate lies between 0 and 1, and can do with less.
_LEAST_LEAK, _LEAST_GATE_LEAK = 1e-3, 1e-4
_VOLTAGES = np.arange(-120.0, 121, 10)


def _in_loops(changes: Mapping[str, Sequence[Expr]], fields: Mapping[Any, Field]) -> set[str]:
    """What leaks into another variable and comes back, as with buffered calcium, is no leak."""
    feeds = {
        name: {
            other
            for change in changes[name]
            for other in changes.keys() & set(symbols(change)) - {name}
            if constant_slope(change, other, fields.__contains__) is not None
        }
        for name in changes
    }
    return {name for name, sources in upstream(feeds).items() if name in sources}


def _gate_is_slow(name: str, change: Expr, voltages: Collection[str], fields: Mapping[Any, Field]) -> Array | None:
    slope = (linear_terms(change, [name]) or {}).get(name)
    moving = [] if slope is None else [each for each in symbols(slope) if each not in fields]
    if slope is None or len(moving) != 1 or moving[0] not in voltages:
        return None
    if any(fields[each].is_timed for each in symbols(slope) if each in fields):
        return None
    leaks = evaluate_field(
        slope, {x: fields[x] for x in symbols(slope) if x in fields} | {moving[0]: Field(_VOLTAGES[:, None, None])}
    ).values
    return ~(abs(leaks).min(axis=0) >= _LEAST_GATE_LEAK)


def slow_neurons(
    changes: Mapping[str, Sequence[Expr]],
    gates: Collection[str],
    voltages: Collection[str],
    fields: Mapping[Any, Field],
) -> dict[str, Array]:
    """`changes` are what a step adds to each variable. Each answer is indexed [realization, neuron]."""
    looped, slow = _in_loops(changes, fields), {}
    for name, added in changes.items():
        slopes = (constant_slope(change, name, fields.__contains__) for change in added if name not in looped)
        leaks = (abs(evaluate_field(slope, fields).values).min(axis=0) for slope in slopes if slope is not None)
        verdicts = [leak < _LEAST_LEAK for leak in leaks]
        if name in gates and (verdict := _gate_is_slow(name, added[0], voltages, fields)) is not None:
            verdicts = [verdict]
        slow[name] = reduce(np.logical_and, verdicts, np.ones((1, 1), bool))
    return slow


def only_decays(name: str, equations: Equations) -> bool:
    """As in dg/dt = -g/tau. This goes by the text, since parameters can be set: only times are taken to be positive."""
    slope = (
        (linear_terms(equations.derivatives[name], [name]) or {}).get(name) if name in equations.derivatives else None
    )
    if slope is None or any(name in equations.upstream[other] for other in equations.upstream[name] - {name}):
        return False
    signs: dict[Expr, float] = {}
    for each in walk([slope]):
        parts = [signs[arg] for arg in each.args]
        if each.op == "literal":
            signs[each] = np.sign(each.value)
        elif each.value in equations.parameters:
            signs[each] = float(equations.units[each.value].dimension == TIME)
        else:
            signs[each] = -parts[0] if each.op == "neg" else parts[0] * parts[1] if each.op in ("mul", "div") else 0
    return signs[slope] < 0
