"""Weights as whole multiples of a power of two, so that their sums are exact in any order."""

from dataclasses import dataclass
from math import frexp, ldexp

import numpy as np

from ...base.arrays import F32, I64, Array, Type
from ...base.errors import CapacityError
from ...plan import Scale
from ...values.distributions import Distribution

_SPARE_BITS = 4
_NEGLIGIBLE = 2.0**-32
_SMALLEST_WEIGHT_BITS = 6  # It is then off by less than 1%.


@dataclass(frozen=True, eq=False)
class FixedPoint:
    integers: Array
    exponent: int

    @property
    def values(self) -> Array:
        return np.ldexp(self.integers, self.exponent)


def _floor_log2(size: float) -> int:
    return frexp(size)[1] - 1


def _exponent_for(mean_size: float, real: Type) -> int:
    return _floor_log2(mean_size) - (16 if real == F32 else 32)


def rounded(weights: Array, exponent: int, real: Type, what: str) -> FixedPoint:
    sizes = abs(weights[weights != 0])
    if sizes.size and (_floor_log2(sizes.max()) - exponent > 60 or abs(exponent) > np.finfo(real).maxexp - 28):
        raise CapacityError(
            f"{what} run from {sizes.min():.3g} to {sizes.max():.3g} in size, which 64-bit sums cannot hold. "
            "Set the negligible ones to zero."
        )
    return FixedPoint(np.asarray(np.rint(np.ldexp(weights, -exponent))).astype(I64), exponent)


def exponent_for_drawn(distribution: Distribution, real: Type, what: str) -> int:
    """The resolution follows from the distribution, not from what happened to be drawn."""
    exponent = _exponent_for(distribution.typical_size, real)
    rounded(np.array(distribution.bounds), exponent, real, what)
    return exponent


def _significant(weights: Array, targets: Array) -> Array:
    """Without those that vanish beside another onto the same target, such as cos(pi/2) or a Gaussian's far tail."""
    sizes = abs(weights)
    if weights.ndim and sizes[sizes > 0].min(initial=np.inf) < sizes.max(initial=0) * _NEGLIGIBLE:
        largest = np.zeros(targets.max() + 1)
        np.maximum.at(largest, targets, sizes)
        sizes = sizes[sizes >= largest[targets] * _NEGLIGIBLE]
    return sizes[sizes > 0]


def _on_grid(weights: Array, exponent: int) -> bool:
    scaled = np.ldexp(weights, -exponent)
    return bool((scaled == np.rint(scaled)).all())


def quantize(weights: Array, targets: Array, real: Type, what: str) -> FixedPoint:
    sizes = _significant(weights, targets)
    if not sizes.size:
        return FixedPoint(np.zeros(weights.shape, I64), 0)
    # An integer sum, so that the order in which the weights are listed cannot matter.
    scale = _floor_log2(sizes.max()) - 28
    mean = np.ldexp(int(np.ldexp(sizes, -scale).astype(I64).sum()) / weights.size, scale)
    exponent = min(_exponent_for(mean, real), _floor_log2(sizes.min()) - _SMALLEST_WEIGHT_BITS)
    # Weights that were read back lie on a grid near this one, and must keep their values.
    for finer in range(exponent, exponent - _SPARE_BITS - 1, -1):
        if _floor_log2(sizes.max()) - finer <= 60 and all(_on_grid(x, finer) for x in (sizes[:16], weights)):
            return rounded(weights, finer, real, what)
    return rounded(weights, exponent, real, what)


def reduced(sums: Array, exponent: int) -> FixedPoint:
    """The same values, not all zero, with the largest exponent that holds them."""
    bits = int(np.bitwise_or.reduce(sums, axis=None))
    zeros = (bits & -bits).bit_length() - 1
    return FixedPoint(sums >> zeros, exponent + zeros)


def rescaled(sums: FixedPoint, scale: Scale) -> Array:
    """In a receiver's quanta, which are at least as fine."""
    largest = max(int(sums.integers.max()), -int(sums.integers.min()))
    if largest << sums.exponent - scale.exponent >= 2**63:
        raise scale.overflow(ldexp(largest, sums.exponent - scale.exponent))
    return np.left_shift(sums.integers, sums.exponent - scale.exponent, dtype=I64)


def quantize_each(weights: Array, real: Type, what: str) -> FixedPoint:
    """One weight for each realization, rounded as `quantize` would round it alone."""
    sizes = abs(weights[weights != 0])
    if not sizes.size:
        return FixedPoint(np.zeros(len(weights), I64), 0)
    for extreme in (sizes.min(), sizes.max()):  # If any weight is refused, one of these is.
        quantize(np.asarray(extreme), np.zeros(1, int), real, what)
    usual = np.frexp(weights)[1] - 1 + _exponent_for(1, real)
    exponents = usual
    for spare in range(_SPARE_BITS, -1, -1):
        scaled = np.ldexp(weights, spare - usual)
        exponents = np.where(scaled == np.rint(scaled), usual - spare, exponents)
    exponent = int(exponents[weights != 0].min())
    gains = np.ldexp(np.rint(np.ldexp(weights, -exponents)), exponents - exponent)
    if abs(gains).max() >= 2**60:
        raise CapacityError(f"{what} differ too much between realizations for 64-bit sums")
    return FixedPoint(gains.astype(I64), exponent)
