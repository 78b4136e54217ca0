"""Integration methods, as formulas for what one step adds to each variable."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from ..algebra.expr import Expr, call, literal, select, substitute, symbol, symbols
from ..algebra.linear import gather_constants, linear_terms
from ..equations.symbols import Supplied
from ..equations.system import noise_in
from .binder import Binder
from .fields import aligned, evaluate_field
from .propagator import propagators

DT, TIME = symbol(Supplied.DT), symbol(Supplied.TIME)
Increments = dict[str, Expr]


@dataclass(frozen=True)
class System:
    rates: Mapping[str, Expr]
    gates: Collection[str]
    #: When a variable is held. What reads it must then see it stand still within the step, too.
    holds: Mapping[str, Expr]
    binder: Binder

    def gathered(self, expr: Expr) -> Expr:
        return gather_constants(expr, self.binder.is_constant)

    def driven(self, name: str, relaxation: Expr | None = None) -> Expr:
        """A rate with its white noise made constant over the step, and scaled to leave the right variance behind."""
        scale = 1 / call("sqrt", DT)
        if relaxation is not None:
            scale = scale * call("sqrt", call("exprel", 2 * relaxation)) / call("exprel", relaxation)
        rate = self.rates[name]
        return substitute(rate, {draw: symbol(draw) * scale for draw in noise_in(rate)})

    def relaxation(self, name: str) -> Expr | None:
        """dt times the coefficient of a variable in its own rate."""
        terms = linear_terms(self.rates[name], [name]) or {}
        return DT * terms[name] if name in terms else None

    def moved(self, changes: Mapping[str, Expr]) -> dict[Any, Expr]:
        held = {name: select(self.holds[name], 0, changes[name]) for name in changes if name in self.holds}
        return {name: symbol(name) + change for name, change in {**changes, **held}.items()}


def _euler_step(system: System, name: str) -> Expr:
    return system.gathered(DT * system.driven(name))


def _exponential_step(system: System, name: str) -> Expr:
    """Exact if all other variables stand still."""
    relaxation = system.relaxation(name)
    if relaxation is None:
        return _euler_step(system, name)
    return system.gathered(DT * system.driven(name, relaxation) * call("exprel", relaxation))


def euler(system: System) -> Increments:
    return {name: _euler_step(system, name) for name in system.rates}


def exponential_euler(system: System) -> Increments:
    return {name: _exponential_step(system, name) for name in system.rates}


def _gates_first(system: System, gate_step: Callable[[System, str], Expr]) -> Increments:
    gates = {name: gate_step(system, name) for name in system.gates}
    moved = system.moved(gates)
    return {
        name: gates[name] if name in gates else substitute(_euler_step(system, name), moved) for name in system.rates
    }


def rk4(system: System) -> Increments:
    first = euler(system)

    def stage(before: Increments, share: float) -> Increments:
        moved = system.moved({name: change * share for name, change in before.items()})
        return {name: substitute(each, moved | {Supplied.TIME: TIME + DT * share}) for name, each in first.items()}

    second = stage(first, 0.5)
    third = stage(second, 0.5)
    fourth = stage(third, 1)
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
    binder, names = system.binder, list(system.rates)
    terms = {name: linear_terms(system.driven(name, system.relaxation(name)), names) or {} for name in names}
    places = [(row, column) for row in names for column in terms[row] if column is not None]
    arrays, on_grid = aligned([evaluate_field(terms[row][column], binder.fields) for row, column in places])
    for (row, column), array in zip(places, arrays, strict=True):
        binder.require_finite(terms[row][column], array)
    matrix = {place: array.item() if array.size == 1 else array for place, array in zip(places, arrays, strict=True)}
    with np.errstate(all="ignore"):
        growth, drive = propagators(matrix, names, binder.fields[Supplied.DT].values.item())

    def entry(value: Any) -> Expr:
        name = ("propagator", len(binder.fields))
        binder.fields[name] = on_grid(value)
        return symbol(name)

    if any(row != column and (column, row) in growth for row, column in growth):
        # Variables that feed each other may nearly cancel, which only the rates as written do accurately.
        rates = {name: system.driven(name, system.relaxation(name)) for name in names}
        sums = ([entry(drive[row, x]) * rates[x] for x in names if (row, x) in drive] for row in names)
        return {row: system.gathered(reduce(add, parts)) for row, parts in zip(names, sums, strict=True)}
    increments = {}
    for row in names:
        parts = [entry(growth[row, column]) * symbol(column) for column in names if (row, column) in growth]
        driving = [column for column in names if (row, column) in drive and None in terms[column]]
        if driving:
            parts.append(reduce(add, (entry(drive[row, column]) * terms[column][None] for column in driving)))
        increments[row] = system.gathered(reduce(add, parts))
    return increments


METHODS: dict[str, Callable[[System], Increments]] = {
    "exact": exact,
    "euler": euler,
    "exponential_euler": exponential_euler,
    "rush_larsen": lambda system: _gates_first(system, _exponential_step),
    "euler_gates_first": lambda system: _gates_first(system, _euler_step),
    "rk4": rk4,
}
