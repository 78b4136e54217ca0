"""Refuses a time step at which currents through junctions would overshoot."""

from collections.abc import Mapping, Sequence
from math import floor, log10
from typing import Any

import numpy as np

from ..algebra.expr import Array, symbols
from ..algebra.linear import constant_slope
from ..equations.symbols import Draw
from ..errors import InputError
from ..network.population import Cells
from .fields import Field, evaluate_field
from .junctions import JunctionSet


def conductance_bound(junctions: JunctionSet, values: Mapping[str, Field]) -> Array:
    """Indexed [realization, slot]."""
    largest, known = junctions.model.largest, junctions.at_rest(values)
    known |= {each: Field.fixed(1.0) for each in symbols(largest) if isinstance(each, Draw)}
    return abs(evaluate_field(largest, known).values).max(axis=0)


def require_stable(
    cells: Cells, constants: Mapping[Any, Field], sides: Sequence[tuple[JunctionSet, int, Array]], exempt: Array
) -> None:
    """The limit is a cell's capacitance over the sum of its junctions' conductances."""
    paces: dict[str, Array] = {}
    for junctions, side, bound in sides:
        end = junctions.coupling.sides[side]
        rate = cells.model.equations.derivatives.get(end.voltage)
        slope = None if rate is None else constant_slope(rate, end.current, constants.__contains__)
        if slope is not None and junctions.count:
            ends = junctions.ends()
            present = ends[1] >= 0
            weights = np.broadcast_to(bound, (len(bound), len(present)))[:, present]
            sums = np.stack([np.bincount(ends[side][present], row, cells.size) for row in weights])
            paces[end.voltage] = paces.get(end.voltage, 0) + sums * abs(evaluate_field(slope, constants).values).max(
                axis=0
            )
    for pace in paces.values():
        fastest = np.where(exempt, 0, pace).max(axis=0)
        if cells.clock.dt * fastest.max() > 1 + 1e-9:
            limit = (1 + 1e-9) / fastest.max()
            digit = 10.0 ** (floor(log10(limit)) - 2)
            raise InputError(
                f"dt = {cells.clock.dt:g} ms is too large for the junctions of population {cells.name!r}, "
                f"cell {fastest.argmax()}; the largest dt that works is {floor(limit / digit) * digit:.3g} ms"
            )
