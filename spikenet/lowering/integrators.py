"""Integration methods, as formulas for what one step adds to each variable."""

from collections.abc import Callable, Collection, Mapping
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from ..algebra.expr import Expr, call, literal, substitute, symbol
from ..algebra.linear import gather_constants, linear_terms
from ..equations.symbols import Supplied
from ..equations.system import noise_in
from .binder import Binder
from .fields import aligned, evaluate_field
from .propagator import propagators

Rates = Mapping[str, Expr]

DT = symbol(Supplied.DT)


def euler(rates: Rates, binder: Binder) -> dict[str, Expr]:
    return {name: DT * rate for name, rate in rates.items()}


def exact(rates: Rates, binder: Binder) -> dict[str, Expr]:
    """Whatever drives the system, noise included, is taken as constant over the step."""
    terms = {name: linear_terms(rate, rates) or {} for name, rate in rates.items()}
    places = [(row, column) for row in rates for column in terms[row] if column is not None]
    arrays, on_grid = aligned([evaluate_field(terms[row][column], binder.fields) for row, column in places])
    matrix = {place: array.item() if array.size == 1 else array for place, array in zip(places, arrays, strict=True)}
    with np.errstate(all="ignore"):
        growth, drive = propagators(matrix, list(rates), binder.setting.clock.dt)

    def entry(value: Any) -> Expr:
        name = ("propagator", len(binder.fields))
        binder.fields[name] = on_grid(value)
        return symbol(name)

    increments = {}
    for row in rates:
        parts = [entry(growth[row, column]) * symbol(column) for column in rates if (row, column) in growth]
        driving = [column for column in rates if (row, column) in drive and None in terms[column]]
        if driving:
            parts.append(reduce(add, (entry(drive[row, column]) * terms[column][None] for column in driving)))
        increments[row] = reduce(add, parts)
    return increments


_METHODS: dict[str, Callable[[Rates, Binder], dict[str, Expr]]] = {"euler": euler, "exact": exact}


def increments(method: str, rates: Rates, binder: Binder, frozen: Collection[str] = ()) -> dict[str, Expr]:
    """One step, while the variables `frozen` stand still."""
    white_noise = {draw: symbol(draw) / call("sqrt", DT) for rate in rates.values() for draw in noise_in(rate)}
    scaled = {name: literal(0) if name in frozen else substitute(rate, white_noise) for name, rate in rates.items()}
    return {name: gather_constants(each, binder.is_constant) for name, each in _METHODS[method](scaled, binder).items()}
