"""A probability that depends on distance, as spikenet's wiring rule. A unit of PyNN's space counts as 1 µm."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ..base.arrays import Array
from ..network.network import Network
from ..network.wiring import ByDistance
from ..units import um

_ARITHMETIC = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "power": "**"}
_COMPARISONS = {"less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">="}
#: What NumPy makes of the sum and the product of two conditions.
_LOGIC = {"add": "or", "multiply": "and"}
_FUNCTIONS = {name: name for name in ("exp", "log", "log10", "sqrt", "sin", "cos", "tanh", "cosh", "floor", "ceil")}
_FUNCTIONS |= {"absolute": "abs", "fabs": "abs", "negative": "-"}
#: Pairs are not tried beyond the last of that many even distances at which the probability is above this.
_SAMPLES, _NEGLIGIBLE = 2**16, 1e-15


class _Term(NDArrayOperatorsMixin):
    """Stands in for the distance in PyNN's function, and writes down what is done to it."""

    def __init__(self, text: str, is_condition: bool = False) -> None:
        self.text, self.is_condition = text, is_condition

    def __bool__(self) -> bool:
        raise TypeError("a distance has no truth value yet")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        terms = [_Term(f"({float(x)!r})") if isinstance(x, Real) else x for x in operands]
        if method != "__call__" or options or not all(isinstance(term, _Term) for term in terms):
            return NotImplemented
        name, texts = ufunc.__name__, [term.text for term in terms]
        operators = _LOGIC if all(term.is_condition for term in terms) else _ARITHMETIC | _COMPARISONS
        if name in operators:
            return _Term(f"({f' {operators[name]} '.join(texts)})", operators is _LOGIC or name in _COMPARISONS)
        return _Term(f"({_FUNCTIONS[name]}({', '.join(texts)}))") if name in _FUNCTIONS else NotImplemented


@dataclass(frozen=True, eq=False)
class Layout:
    """Where a population's cells lie in a projection's space."""

    #: Indexed [cell, axis].
    positions: Array
    #: For each axis, the length after which it wraps round, or infinity.
    periods: Array

    @classmethod
    def of(cls, population: Any, space: Any, is_target: bool) -> "Layout":
        positions = np.array(population.positions.T, float)
        positions = space.scale_factor * (positions + space.offset) if is_target else positions
        bounds = [space.periodic_boundaries and space.periodic_boundaries[axis] for axis in space.axes]
        return cls(positions[:, space.axes], np.array([x[1] - x[0] if x else np.inf for x in bounds], float))

    def equals(self, other: "Layout") -> bool:
        return np.array_equal(self.positions, other.positions) and np.array_equal(self.periods, other.periods)

    def declare(self, net: Network, population: str) -> None:
        wraps = np.isfinite(self.periods)
        net.place(population, self.positions * um, box=np.where(wraps, self.periods, 1) * um, periodic=wraps.tolist())


def distance_rule(function: Any, layouts: list[Layout]) -> ByDistance | None:
    """The rule for a function of the distance between these cells, or None if spikenet's expressions cannot say it."""
    try:
        traced = function(_Term("(d/um)"))
    except (TypeError, AttributeError):
        return None
    extent = np.ptp(np.vstack([layout.positions for layout in layouts]), axis=0)
    if (extent > 1.5 * layouts[0].periods).any():  # PyNN wraps a distance round only once.
        return None
    spacing = float(np.linalg.norm(np.minimum(extent, layouts[0].periods / 2))) / _SAMPLES
    with np.errstate(all="ignore"):
        chances = function(spacing * np.arange(_SAMPLES + 2))
    if not isinstance(traced, _Term) or not spacing or not np.isfinite(chances).all():
        return None
    reach = spacing * (np.flatnonzero(chances > _NEGLIGIBLE).max(initial=0) + 1)
    # Without a tolerance, a cut-off takes in the very pairs that it does with a NumpyRNG.
    return ByDistance(f"clip({traced.text}, 0, 1)", within=reach * um, tolerance=0)
