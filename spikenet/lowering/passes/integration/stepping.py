"""Takes each variable through a step: at once, or in a loop over sub-steps."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from math import nan
from operator import or_
from typing import Any

from ....algebra.expr import Expr, call, literal, select, substitute, symbol
from ....algebra.floats import at_least, at_most
from ....base.state_names import last_substep_of
from ....equations.methods import GATE_METHODS, MIDPOINT, STRATONOVICH_METHODS
from ....equations.model import AUTO, Model
from ....equations.symbols import Supplied
from ...values.fields import Field
from .integrators import exact, one_step
from .midpoint import bending
from .substeps import MOST_SUBSTEPS, gated_membranes, substep_counts
from .system import DT, Increments, System, later

#: How much a variable's slope may bend or grow in one sub-step, in units of one over its length.
_MOST_BENDING = 0.5
#: A share of the step, above what rounding leaves and below the shortest sub-step.
_NEGLIGIBLE = 1e-3
_LENGTH, _GATE_LENGTH = symbol(("sub-step",)), symbol(("gates' sub-step",))


@dataclass(frozen=True)
class Loop:
    #: By the symbol that holds it, the next value of each thing that it carries. All start at zero.
    updates: dict[Any, Expr]
    goes_on: Expr
    #: The state that it keeps from step to step, by name, with its new value.
    kept: dict[str, Expr]


def _adapted_share(system: System, adaptive: Collection[str], fewest: Expr, left: Expr) -> Expr:
    """The share of the step for the next sub-step, which is short wherever a rate bends or grows quickly."""
    bends, growths = zip(*(bending(system, name) for name in adaptive), strict=True)
    wanted = reduce(at_least, (each * (1 / _MOST_BENDING) for each in (*bends, *growths)), fewest)
    share = left / call("ceil", left * at_most(wanted, MOST_SUBSTEPS) - _NEGLIGIBLE / 2)
    # Growth that even the shortest sub-steps cannot follow must not pass for an answer.
    return select(reduce(at_least, growths) > 2 * MOST_SUBSTEPS, literal(nan), share)


def _in_substeps(
    system: System, methods: Mapping[str, str], counts: Field, adaptive: Collection[str], label: str
) -> tuple[Increments, Loop]:
    system.known["sub-steps", label] = counts
    fewest, done, excess = (symbol((each, label)) for each in ("sub-steps", "done", "excess"))
    totals = {name: symbol(("increment", label, name)) for name in system.rates}
    system, noises = system.with_steady_noise(but=[x for x in methods if methods[x] in STRATONOVICH_METHODS])
    reached = system.moved(totals)

    def now(expr: Expr) -> Expr:
        return substitute(substitute(later(expr, DT * done), reached), noises)

    updates, kept = dict[Any, Expr](), dict[str, Expr]()
    if adaptive:
        share = now(_adapted_share(system, adaptive, fewest, 1 - done))
        lengths = dict.fromkeys((_LENGTH.value, _GATE_LENGTH.value), DT * share)
        if any(methods[name] in GATE_METHODS for name in system.rates):
            # Gates leapfrog the rest, so they go from the middle of one sub-step to the middle of the next.
            state = last_substep_of(label)
            last = 1 / fewest + select(done > 0, excess, symbol(state))
            lengths[_GATE_LENGTH.value] = DT * 0.5 * (last + share)
            updates[excess.value], kept[state] = share - 1 / fewest, excess
        one = one_step(replace(system, step=_LENGTH), methods, _GATE_LENGTH)
    else:
        share, lengths = 1 / fewest, {}
        one = one_step(replace(system, step=DT * share), methods)
    updates |= {total.value: total + substitute(now(one[name]), lengths) for name, total in totals.items()}
    goes_on = done < 1 - _NEGLIGIBLE
    if ends := [substitute(test, {x: reached[x]}) for x, test in system.runaways.items() if x in reached]:
        goes_on = goes_on & (done.equals(0) | ~reduce(or_, ends))
    return totals, Loop(updates | {done.value: done + share}, goes_on, kept)


def increments_of(system: System, model: Model, methods: Mapping[str, str]) -> tuple[Increments, list[Loop]]:
    """The increments may read what the loops come to.

    A variable takes as many sub-steps as those that it reads need, with its own copies of them.
    """
    sources, membranes, fields = model.equations.upstream, gated_membranes(model, methods), system.known
    nonlinear = (name for name in methods if methods[name] == MIDPOINT and not system.is_linear([name]))
    # The reset ends a runaway, which therefore need not be followed closely.
    adaptive = [name for name in nonlinear if name not in system.runaways and model.max_step == AUTO]
    pacing = [name for name in methods if name in (*membranes, *adaptive, *system.runaways)]
    groups: dict[tuple[str, ...] | None, list[str]] = {}
    for name, method in methods.items():
        key = tuple(each for each in pacing if each == name or each in sources[name])
        groups.setdefault(None if method == "exact" else key, []).append(name)
    increments, loops, dt = Increments(), list[Loop](), fields[Supplied.DT].values.item()
    for paced_by, names in groups.items():
        part = system.of({each for name in names for each in (name, *sources[name])})
        gated, bent = ([name for name in paced_by or () if name in each] for each in (membranes, adaptive))
        if paced_by is None:
            found = exact(part)
        elif bent or gated or (isinstance(model.max_step, float) and dt > model.max_step):
            counts = substep_counts(model, gated, fields, dt)
            found, loop = _in_substeps(part, methods, counts, bent, ", ".join(paced_by))
            loops.append(loop)
        else:
            found = one_step(part, methods)
        increments |= {name: found[name] for name in names}
    return {name: increments[name] for name in methods}, loops
