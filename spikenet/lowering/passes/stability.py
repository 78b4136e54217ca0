"""Refuses a time step that is too long for the cells or their junctions, and names one that is short enough."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import reduce
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from ...algebra.expr import Expr, call, literal, substitute, symbol, symbols
from ...algebra.slopes import chord, tangent
from ...base.arrays import Array
from ...base.errors import InputError
from ...equations.junction import VOLTAGES
from ...equations.methods import GATE_METHODS, GENERALIZED_RUSH_LARSEN, MIDPOINT
from ...equations.model import AUTO, Model
from ...equations.symbols import Draw, Supplied
from ...network.junctions import Side
from ...network.population import Cells
from ..values.fields import Field, evaluate_field
from .integration.substeps import (
    MOST_SUBSTEPS,
    gated_membranes,
    largest_size,
    membrane_pace,
    sizes_at_voltages,
    steps_a_millisecond,
)

#: Gives those of the named variables.
StartValues = Callable[[Collection[str]], Mapping[str, Field]]

# Junction currents lag by half a step, which slows a wave in proportion to the pace of its upstroke. This many steps
# for that pace keep it near 2%. Coupling as weak as this, in 1/ms, halves the effect. Both are fitted to cables.
_STEPS_FOR_AN_UPSTROKE, _WEAK_COUPLING = 1.7, 0.4
# Cardiac cells take the generalized Rush-Larsen step by default. Their waves keep their speed up to the edge of
# stability, and within 2% with this many steps a millisecond.
_STABILITY_MARGIN, _STEPS_FOR_A_HEART = 1.1, 10
# The threshold is tested once a step. In a longer one, a whole action potential could come and go.
_SUBSTEPS_OF_A_SPIKE = 8


class CoupledSide(NamedTuple):
    """The junctions of one coupling, as the cells on one side feel them. Arrays are indexed [realization, cell]."""

    side: Side
    at_rest: Array
    #: The steepest that the current gets, at any voltage across the junctions.
    largest: Array


class Demand(NamedTuple):
    """In steps a millisecond, for the most demanding cell."""

    #: With fewer, the run is refused.
    least: float
    #: With these, it is right. It is much more where the user chose a method, and so the risk.
    enough: float
    reason: str


def conductances_of(bound: Expr, known: Mapping[Any, Field]) -> tuple[Array, Array]:
    """A junction's bound on its conductance at rest, and at its steepest. Each is indexed [realization, slot]."""
    known = {**known, **{name: Field.fixed(1.0) for name in symbols(bound) if isinstance(name, Draw)}}

    def size(expr: Expr, fields: Mapping[Any, Field]) -> Array:
        return abs(evaluate_field(expr, fields).values).max(axis=0)

    at_rest = largest = size(bound, known)
    if not set(VOLTAGES).isdisjoint(symbols(bound)):
        vj = symbol("vj")
        slope = tangent(substitute(bound, {"v1": vj * 0.5 - 20, "v2": vj * -0.5 - 20}) * vj, "vj")
        assert slope is not None
        for share in np.linspace(-1, 1, 9):
            across = known["largest_vj"].map(share.__mul__)
            largest = np.fmax(largest, size(slope, known | {"vj": across}))
    return at_rest, largest


def _elastance(cells: Cells, side: Side, known: Mapping[Any, Field], start: StartValues) -> Array:
    """One over the capacitance: how the voltage answers the current, through the equations and the updates."""
    model, dt = cells.model, symbol(Supplied.DT)
    after: dict[Any, Expr] = {name: symbol(name) + dt * rate for name, rate in model.equations.derivatives.items()}
    for each in model.update:
        value = substitute(each.value, after)
        after[each.target] = after.get(each.target, symbol(each.target)) + value if each.adds else value
    if (slope := tangent(after.get(side.voltage, literal(0)), side.current)) is None:
        return np.zeros((1, 1))
    read = set(symbols(slope)).intersection(cells.units) - known.keys() - {side.voltage, side.current}
    return sizes_at_voltages(slope / dt, model, {**known, **start(read)}).max(axis=0)


def _upstroke_pace(model: Model, methods: Mapping[str, str], name: str, known: Mapping[Any, Field]) -> Array:
    """In 1/ms: between the membrane's pace and that of its quickest gate, or that of an instantaneous one."""
    rates, upstream = model.equations.derivatives, model.equations.upstream
    slopes = (chord(rates[x], x) for x in upstream[name] if methods[x] in GATE_METHODS)
    gates = (sizes_at_voltages(slope.lowest, model, known).min(axis=0) for slope in slopes if slope)
    pace = np.sqrt(membrane_pace(model, name, known) * reduce(np.maximum, gates, np.zeros((1, 1))))
    along_chord, along_tangent = chord(rates[name], name), tangent(rates[name], name)
    if along_chord is None or along_tangent is None:
        return pace
    return np.maximum(pace, largest_size(call("max", along_tangent - along_chord.lowest, literal(0)), model, known))


def demands_of(
    cells: Cells,
    methods: Mapping[str, str],
    constants: Mapping[Any, Field],
    start: StartValues,
    sides: Sequence[CoupledSide],
    clamped: Array,
) -> list[Demand]:
    model, membranes, what = cells.model, gated_membranes(cells.model, methods), f"population {cells.name!r}"
    known = {**constants, Supplied.DT: Field.fixed(cells.clock.dt)}
    most = _SUBSTEPS_OF_A_SPIKE if membranes else MOST_SUBSTEPS
    steps = steps_a_millisecond(model, membranes, known).max() / most
    has_substeps = bool(membranes) or isinstance(model.max_step, float)
    demands = [Demand(steps, steps, f"{what}, which would need more than {most} sub-steps")] * has_substeps
    # For each coupled voltage: its junctions' conductances over its capacitance, and the currents that they give.
    paces: dict[str, tuple[Any, Any, set[str]]] = {}
    for side, at_rest, largest in sides:
        elastance = _elastance(cells, side, known, start)
        before = paces.get(side.voltage, (0, 0, set()))
        paces[side.voltage] = (
            before[0] + at_rest * elastance,
            before[1] + largest * elastance,
            {*before[2], side.current},
        )
    for voltage, (at_rest, largest, currents) in paces.items():
        charged = [name for name, rate in model.equations.derivatives.items() if not currents.isdisjoint(symbols(rate))]
        charged = [voltage] if voltage in charged else [x for x in charged if voltage not in methods]
        own = reduce(np.maximum, (membrane_pace(model, name, known) for name in charged), np.zeros((1, 1)))
        if methods.get(voltage) == GENERALIZED_RUSH_LARSEN:
            least = np.maximum(_STABILITY_MARGIN * largest, _STEPS_FOR_A_HEART * largest / (largest + _WEAK_COUPLING))
            enough = 1.25 * least
        elif model.max_step != AUTO or any(methods[name] not in ("exact", MIDPOINT) for name in charged):
            # The edge of stability is known only where the capacitance is a constant.
            slopes = (tangent(model.equations.derivatives.get(voltage, literal(0)), each) for each in currents)
            is_known = all(known.keys() >= set(symbols(each)) for each in slopes if each is not None)
            least, enough = at_rest * (voltage in charged and is_known), 2 * largest + own
        # In the other cases, no difference between neighbours may change its sign within a step.
        elif gated := [name for name in charged if name in membranes]:
            upstroke = reduce(np.maximum, (_upstroke_pace(model, methods, name, known) for name in gated))
            waves = _STEPS_FOR_AN_UPSTROKE * upstroke * largest / (largest + _WEAK_COUPLING)
            least, enough = np.maximum(2 * largest, waves), np.maximum(2 * largest, 1.25 * waves)
        else:
            least = enough = 2 * largest + own / 2
        least, enough = (np.where(clamped | (largest == 0), 0, each).max(axis=0) for each in (least, enough))
        reason = f"the junctions of {what}, cell {least.argmax()}"
        if (largest > 2 * at_rest).any():
            reason += ", which rectify (if the cells never differ by as much as largest_vj, give couple a lower one)"
        demands.append(Demand(least.max(), enough.max(), reason))
    return demands


def is_met(demands: Sequence[Demand], dt: float) -> bool:
    return all(dt * each.least <= 1 + 1e-9 for each in demands)


def refusal(demands: Sequence[Demand], dt: float) -> InputError:
    """The dt that it names divides the present one, so that every interval is still a whole number of steps."""
    worst, needed = max(demands, key=lambda each: each.least), dt * max(each.enough for each in demands)
    if not np.isfinite(needed):
        return InputError(f"no dt is short enough for {worst.reason}")
    parts = next(n for power in count() for digit in (1, 2, 4, 5) if (n := digit * 10**power) >= needed)
    return InputError(f"dt = {dt:g} ms is too large for {worst.reason}; a dt that works is {dt / parts:.12g} ms")
