"""Refuses a time step that is too long for the cells or their junctions, and names one that is short enough."""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from ..algebra.expr import Array, Expr, substitute, symbol, symbols
from ..algebra.linear import constant_slope
from ..algebra.slopes import tangent
from ..equations.junction import VOLTAGES
from ..equations.methods import MIDPOINT
from ..equations.model import AUTO
from ..equations.symbols import Draw
from ..errors import InputError
from ..network.population import Cells
from .fields import Field, evaluate_field
from .junctions import JunctionSet
from .substeps import MOST_SUBSTEPS, gated_membranes, membrane_pace, steps_a_millisecond

# Junction currents lag by half a step, which slows a wave. It stays within 2% at this many steps a millisecond, times
# the root of the membrane's pace in 1/ms. Measured on cables of Noble's and of Hodgkin and Huxley's cells.
_STEPS_FOR_A_WAVE = 1.62


class Conductances(NamedTuple):
    """Indexed [realization, slot]."""

    at_rest: Array
    #: The steepest that the current gets, at any voltage across the junction.
    largest: Array


class Demand(NamedTuple):
    """In steps a millisecond, for the most demanding cell."""

    #: With fewer, the run is refused.
    least: float
    #: With these, it is right. They differ where the user chose a method, and so the risk.
    enough: float
    reason: str


def conductances_of(junctions: JunctionSet, values: Mapping[str, Field]) -> Conductances:
    bound, known = junctions.model.largest, junctions.at_rest(values)
    known |= {each: Field.fixed(1.0) for each in symbols(bound) if isinstance(each, Draw)}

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
    return Conductances(at_rest, largest)


def _junction_paces(
    cells: Cells, constants: Mapping[Any, Field], sides: Sequence[tuple[JunctionSet, int, Conductances]]
) -> dict[str, list[Array]]:
    """For each coupled voltage, the sums of a cell's `Conductances` over its capacitance."""
    paces: dict[str, list[Array]] = {}
    for junctions, side, conductances in sides:
        end = junctions.coupling.sides[side]
        rate = cells.model.equations.derivatives.get(end.voltage)
        slope = None if rate is None else constant_slope(rate, end.current, constants.__contains__)
        if slope is not None and junctions.count:
            ends, elastance = junctions.ends(), abs(evaluate_field(slope, constants).values).max(axis=0)
            present, sums = ends[1] >= 0, list[Array]()
            for bound in conductances[: 1 + (conductances.largest is not conductances.at_rest)]:
                weights = np.broadcast_to(bound, (len(bound), len(present)))[:, present]
                sums.append(
                    np.stack([np.bincount(ends[side][present], row, cells.size) for row in weights]) * elastance
                )
            earlier = paces.get(end.voltage, [0, 0])
            paces[end.voltage] = [earlier[0] + sums[0], earlier[1] + sums[-1]]
    return paces


def demands_of(
    cells: Cells,
    methods: Mapping[str, str],
    constants: Mapping[Any, Field],
    sides: Sequence[tuple[JunctionSet, int, Conductances]],
    clamped: Array,
) -> list[Demand]:
    model, membranes, what = cells.model, gated_membranes(cells.model, methods), f"population {cells.name!r}"
    steps = steps_a_millisecond(model, membranes, constants).max() / MOST_SUBSTEPS
    demands = [Demand(steps, steps, f"{what}, which would need more than {MOST_SUBSTEPS} sub-steps")]
    for voltage, (at_rest, largest) in _junction_paces(cells, constants, sides).items():
        own = membrane_pace(model, voltage, constants)
        # No difference between neighbours may change its sign within a step.
        if model.max_step != AUTO or methods[voltage] not in ("exact", MIDPOINT):
            least, enough = at_rest, 2 * largest + own
        elif voltage in membranes:
            least = enough = np.maximum(2 * largest, largest + _STEPS_FOR_A_WAVE * np.sqrt(own))
        else:
            least = enough = 2 * largest + own / 2
        least, enough = (np.where(clamped | (largest == 0), 0, each).max(axis=0) for each in (least, enough))
        reason = f"the junctions of {what}, cell {least.argmax()}"
        if (largest > 2 * at_rest).any():
            reason += ", whose conductance is counted at voltages up to their largest_vj"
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
