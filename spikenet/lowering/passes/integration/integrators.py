"""Integration methods, as formulas for what one step adds to each variable."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from ....algebra.expr import Expr, call, literal, select, symbol, symbols
from ....algebra.graph import upstream
from ....algebra.linear import factors_of, linear_terms
from ....equations.methods import GATE_METHODS, GENERALIZED_RUSH_LARSEN, MIDPOINT
from ....equations.symbols import Supplied
from ...values.fields import aligned, evaluate_field
from .midpoint import exponential_midpoint
from .propagator import propagators
from .rush_larsen import generalized_rush_larsen
from .stratonovich import heun, milstein
from .system import TIME, Increments, System, substituted


def euler(system: System) -> Increments:
    return {name: system.gathered(system.step * system.driven(name)) for name in system.rates}


def _relaxed(system: System, name: str, rate: Expr, relaxation: Expr) -> Expr:
    """A rate such as (level - x) / tau shows how far x has to go, which spares a division."""
    moving = [[x for x in side if name in symbols(x)] for side in factors_of(rate)]
    if len(moving[0]) == 1 and not moving[1]:
        slope = (linear_terms(moving[0][0], [name]) or {}).get(name)
        if slope is not None and slope.op == "literal" and slope.value:
            return system.gathered(moving[0][0] / slope * call("expm1", relaxation))
    return system.gathered(system.step * rate * call("exprel", relaxation))


def exponential_euler(system: System) -> Increments:
    """Exact if all other variables stand still, and so do all functions of the variable itself."""
    increments = euler(system)
    for name in system.rates:
        if (relaxation := system.relaxation(name)) is not None:
            increments[name] = _relaxed(system, name, system.driven(name, relaxation), relaxation)
    return increments


def _stage(system: System, first: Increments, before: Increments, share: float) -> Increments:
    """Euler's increments `first`, taken at the point to which a share of `before` leads."""
    moved = system.moved({name: change * share for name, change in before.items()})
    return substituted(first, moved | {Supplied.TIME: TIME + system.step * share})


def rk2(system: System) -> Increments:
    """The explicit midpoint method."""
    first = euler(system)
    return _stage(system, first, first, 0.5)


def rk4(system: System) -> Increments:
    first = euler(system)
    second = _stage(system, first, first, 0.5)
    third = _stage(system, first, second, 0.5)
    fourth = _stage(system, first, third, 1)
    return {name: ((first[name] + fourth[name]) + 2 * (second[name] + third[name])) * (1 / 6) for name in first}


def exact(system: System) -> Increments:
    read = set(symbols(*(rate for name, rate in system.rates.items() if name not in system.holds)))
    read |= {
        x for name, hold in system.holds.items() for x in symbols(system.rates[name]) if system.holds.get(x) is not hold
    }
    hold = next((hold for name, hold in system.holds.items() if name in read), None)
    if hold is None:
        return _propagated(system)
    others = {name: each for name, each in system.holds.items() if each is not hold}
    stilled = {name: literal(0) if system.holds.get(name) is hold else rate for name, rate in system.rates.items()}
    free, held = exact(replace(system, holds=others)), exact(replace(system, rates=stilled, holds=others))
    return {name: free[name] if stilled[name].is_literal(0) else select(hold, held[name], free[name]) for name in free}


def _propagated(system: System) -> Increments:
    """Whatever drives the system is taken as constant over the step."""
    known, names = system.known, list(system.rates)
    terms = {name: linear_terms(system.driven(name, system.relaxation(name)), names) or {} for name in names}
    places = [(row, column) for row in names for column in terms[row] if column is not None]
    arrays, on_grid = aligned([evaluate_field(terms[row][column], known) for row, column in places])
    for (row, column), array in zip(places, arrays, strict=True):
        known.require_finite(terms[row][column], array)
    matrix = {place: array.item() if array.size == 1 else array for place, array in zip(places, arrays, strict=True)}
    with np.errstate(all="ignore"):
        growth, drive = propagators(matrix, names, known[Supplied.DT].values.item())

    def entry(value: Any) -> Expr:
        name = ("propagator", len(known))
        known[name] = on_grid(value)
        return symbol(name)

    sources = upstream({row: terms[row] for row in names})
    looped = {row for row in names if any(row in sources[other] for other in sources[row] - {row})}
    increments = {}
    for row in names:
        if looped & sources[row]:
            # Variables that feed each other may nearly cancel, which only the rates as written do accurately.
            parts = [entry(drive[row, x]) * system.driven(x, system.relaxation(x)) for x in names if (row, x) in drive]
        else:
            parts = [entry(growth[row, column]) * symbol(column) for column in names if (row, column) in growth]
            if driving := [column for column in names if (row, column) in drive and None in terms[column]]:
                parts.append(reduce(add, (entry(drive[row, column]) * terms[column][None] for column in driving)))
        increments[row] = system.gathered(reduce(add, parts))
    return increments


_METHODS: dict[str, Callable[[System], Increments]] = {
    MIDPOINT: exponential_midpoint,
    "euler": euler,
    "exponential_euler": exponential_euler,
    "rush_larsen": exponential_euler,
    GENERALIZED_RUSH_LARSEN: generalized_rush_larsen,
    "euler_gates_first": euler,
    "rk2": rk2,
    "rk4": rk4,
    "heun": heun,
    "milstein": milstein,
}


def one_step(system: System, methods: Mapping[str, str], gate_step: Expr | None = None) -> Increments:
    """Each method takes all variables through its stages, and keeps the increments of its own."""

    def stepped(part: System) -> Increments:
        wanted = {name: MIDPOINT if methods[name] == "exact" else methods[name] for name in part.rates}
        increments = {method: _METHODS[method](part) for method in set(wanted.values())}
        return {name: increments[method][name] for name, method in wanted.items()}

    gates = system.of([name for name in system.rates if methods[name] in GATE_METHODS])
    first = stepped(gates if gate_step is None else replace(gates, step=gate_step))
    return first | substituted(stepped(system.of(system.rates.keys() - first.keys())), system.moved(first))
