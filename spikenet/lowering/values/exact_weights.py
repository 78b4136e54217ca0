"""Weights that are rounded no more than 64-bit sums of them demand."""

from math import frexp

import numpy as np

from ...base.arrays import I64, Array, Type
from ...network.population import Cells
from ...network.projection import Projection
from .fixed_point import FixedPoint, reduced, rounded

_SUMMING_BITS = 28


def bits_of_a_sum(projection: Projection) -> int:
    """For one spike of every source. The rest is for input that is on its way, and for sources' repeated spikes."""
    return 60 if isinstance(projection.pre.population, Cells) else 57


def finest_for(pending: FixedPoint) -> int:
    """The exponent of the finest quantum in which input on its way leaves room for the sums to come."""
    return int(abs(pending.integers).max()).bit_length() + pending.exponent - 61


def _largest_sum(weights: Array, targets: Array) -> int:
    """Its power of two, from above. Sizes are added as whole numbers, so that their order cannot matter."""
    sizes = abs(weights)
    scale = frexp(sizes.max())[1] - _SUMMING_BITS
    units = np.ceil(np.ldexp(sizes, -scale))
    most = np.bincount(targets, units).max() if units.ndim else units * np.bincount(targets).max()
    return scale + frexp(most)[1]


def exactly(weights: Array, targets: Array, projection: Projection, real: Type, what: str) -> tuple[FixedPoint, int]:
    """With the largest quantum that holds them, and the exponent of the finest that their sums leave room for."""
    with np.errstate(over="ignore"):
        narrow = weights.astype(real).astype(float)
    weights = np.where(np.isfinite(narrow), narrow, weights)
    if not weights.any() or not len(targets):
        return FixedPoint(np.zeros(weights.shape, I64), 0), 0
    limit = np.finfo(real).maxexp - 28
    finest = max(_largest_sum(weights, targets) - bits_of_a_sum(projection), -limit)
    # Rounding can carry a sum past a power of two. Weights that were read back then have one bit more, and keep it.
    scaled = np.ldexp(weights, 1 - finest)
    finest -= finest > -limit and bool((scaled == np.rint(scaled)).all())
    fixed = rounded(weights, finest, real, what)
    if not fixed.integers.any():
        return fixed, finest
    fixed = reduced(fixed.integers, finest, most=limit)
    return FixedPoint(np.asarray(fixed.integers), fixed.exponent), finest
