"""Closed forms for what a synapse's variables do between two spikes.

A variable may relax by itself, as in dx/dt = (1 - x) / tau. Or it may also be driven by sums and products of others, as
a weight is by an eligibility trace times a reward, in chains of any length. A circle of variables is not solved.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import reduce
from graphlib import CycleError, TopologicalSorter
from operator import add

from ..algebra.convolution import ZERO, Rates, convolved, convolved_chain, plus, product
from ..algebra.expr import Expr, call, symbol, symbols, walk
from ..algebra.linear import linear_terms
from .symbols import Supplied
from .system import Equations

ELAPSED = symbol(Supplied.ELAPSED)

#: The terms of a sum, each with its factor.
_Exponentials = list[tuple[Expr, Rates]]


@dataclass(frozen=True)
class Decay:
    """Both are in terms of the values at the start, and ELAPSED."""

    value: Expr
    #: What is added, for where the difference would be lost to rounding.
    change: Expr


def _expanded(root: Expr, courses: dict[str, _Exponentials], moving: set[str]) -> _Exponentials | None:
    found: dict[Expr, _Exponentials | None] = {}
    for each in walk([root]):
        parts = [part for arg in each.args if (part := found[arg]) is not None]
        if moving.isdisjoint(symbols(each)):
            found[each] = [(each, (ZERO,))]
        elif each.op == "symbol":
            found[each] = courses[each.value]
        elif len(parts) < len(each.args):
            found[each] = None
        elif each.op in ("neg", "add", "sub"):
            last = [(c if each.op == "add" else -c, r) for c, r in parts[-1]]
            found[each] = last if each.op == "neg" else parts[0] + last
        elif each.op == "mul":
            found[each] = [(c * d, rates) for c, r in parts[0] for d, s in parts[1] for rates in product(r, s)]
        else:
            is_scaling = each.op == "div" and moving.isdisjoint(symbols(each.args[1]))
            found[each] = [(c / each.args[1], r) for c, r in parts[0]] if is_scaling else None
    return found[root]


def decays(equations: Equations, names: Collection[str]) -> dict[str, Decay]:
    """Those of these variables, while all else holds still."""
    moving, parts = set(names), {}
    for name in names:
        terms = linear_terms(equations.derivatives[name], [name])
        if terms is None or not moving.isdisjoint(symbols(terms.get(name, ZERO))):
            problem = f"a synapse's equations are solved exactly, so this must be linear in {name}, at a steady rate"
            raise equations.rate_error(name, problem)
        parts[name] = terms.get(name, ZERO), terms.get(None, ZERO)
    drivers = {name: [x for x in symbols(drive) if x in moving] for name, (_, drive) in parts.items()}
    try:
        order = list(TopologicalSorter(drivers).static_order())
    except CycleError as error:
        circle = error.args[1]
        problem = f"this has no exact solution here, since the variables drive each other: {' -> '.join(circle)}"
        raise equations.rate_error(circle[0], problem) from None
    courses: dict[str, _Exponentials] = {}
    solved = {}
    for name in order:
        (slope, drive), own = parts[name], symbol(name)
        if (sources := [] if drive is ZERO else _expanded(drive, courses, moving)) is None:
            problem = "this has no exact solution here: only sums and products of variables can drive another"
            raise equations.rate_error(name, problem)
        # Not as a distance from its resting value: that cancels where the decay is slow.
        courses[name] = [(own, (slope,)), *((c, (*rates, slope)) for c, rates in sources)]
        convolve = convolved_chain if any(drivers[x] for x in drivers[name]) else convolved
        driven = [c * convolve((slope, *rates), ELAPSED) for c, rates in sources]
        kept, lost = own * call("exp", slope * ELAPSED), own * call("expm1", slope * ELAPSED)
        value, change = ([own], [ZERO]) if slope is ZERO else ([kept], [lost])
        solved[name] = Decay(reduce(add, value + driven), reduce(plus, change + driven))
    return {name: solved[name] for name in parts}
