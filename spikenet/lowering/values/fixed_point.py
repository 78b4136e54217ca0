"""Weights as whole multiples of a power of two, so that their sums are exact in any order."""

from collections.abc import Callable
from dataclasses import dataclass
from math import frexp, inf, ldexp

import numpy as np

from ...base.arrays import F32, I64, Array, Type
from ...base.errors import CapacityError
from ...plan import Scale
from ...plan.recipes import Measures
from ...values.distributions import Distribution

_SPARE_BITS = 4
_NEGLIGIBLE = 2.0**-32
_TINY = 2.0**-900  # Below it, the inverse of a quantum may be no float.
_SUM_ERROR = 1e-6  # more than a sum of 2**30 floats can have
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
    largest = max(float(weights.max(initial=0)), -float(weights.min(initial=0)))
    if largest and (_floor_log2(largest) - exponent > 60 or abs(exponent) > np.finfo(real).maxexp - 28):
        sizes = abs(weights[weights != 0])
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


def _summing_scale(largest: float) -> int:
    """Sizes are added up as whole multiples of two to this power, so that the order of the weights cannot matter."""
    return _floor_log2(largest) - 28


def _chosen_exponent(
    smallest: float, largest: float, mean_units: float, is_on_grid: Callable[[int], bool], real: Type
) -> int:
    mean = ldexp(mean_units, _summing_scale(largest))
    exponent = min(_exponent_for(mean, real), _floor_log2(smallest) - _SMALLEST_WEIGHT_BITS)
    # Weights that were read back lie on a grid near this one, and must keep their values.
    finer = range(exponent, exponent - _SPARE_BITS - 1, -1)
    return next((each for each in finer if _floor_log2(largest) - each <= 60 and is_on_grid(each)), exponent)


def quantize(weights: Array, targets: Array, real: Type, what: str) -> FixedPoint:
    def is_on_grid(exponent: int) -> bool:
        return all(_on_grid(each, exponent) for each in (sizes[:16], weights))

    sizes = _significant(weights, targets)
    if not sizes.size:
        return FixedPoint(np.zeros(weights.shape, I64), 0)
    total = int(np.ldexp(sizes, -_summing_scale(largest := sizes.max())).astype(I64).sum())
    return rounded(weights, _chosen_exponent(sizes.min(), largest, total / weights.size, is_on_grid, real), real, what)


def exponent_for_measured(found: Measures, measure: Callable[[float], Measures], real: Type, what: str) -> int | None:
    """The exponent that `quantize` gives these weights, which are not all zero. `measure` takes a unit for their sum.

    It is None if some may be negligible, since that takes a list to decide, or if some are not finite.
    """
    smallest, largest = found.smallest_size, max(-found.least_weight, found.greatest_weight)
    if not max(largest * _NEGLIGIBLE, _TINY) <= smallest < inf:
        return None
    # Only the mean's power of two matters, so the exact sum is needed only where the mean lies next to one.
    unit = ldexp(1, _summing_scale(largest))
    mean_units = found.total_size / found.synapses / unit
    least, most = mean_units * (1 - _SUM_ERROR) - 1, mean_units * (1 + _SUM_ERROR)
    if least <= 0 or _floor_log2(least) != _floor_log2(most):
        mean_units = measure(unit).total_units / found.synapses
    exponent = _chosen_exponent(smallest, largest, mean_units, lambda each: each <= _floor_log2(found.grain), real)
    return rounded(np.array([smallest, largest]), exponent, real, what).exponent


def reduced(sums: Array, exponent: int, most: float = inf) -> FixedPoint:
    """The same values, not all zero, with the largest exponent that holds them, up to `most`."""
    bits = int(np.bitwise_or.reduce(sums, axis=None))
    zeros = int(min((bits & -bits).bit_length() - 1, most - exponent))
    return FixedPoint(sums >> zeros, exponent + zeros)


def rescaled(sums: FixedPoint, scale: Scale) -> Array:
    """In a receiver's quanta. Only those of an exact projection can be coarser, after its weights have grown."""
    if (excess := scale.exponent - sums.exponent) > 0:
        return ((sums.integers.astype(I64) >> min(excess - 1, 63)) + 1) >> 1
    largest = max(int(sums.integers.max()), -int(sums.integers.min()))
    if largest << sums.exponent - scale.exponent >= 2**63:
        raise scale.overflow(ldexp(largest, sums.exponent - scale.exponent))
    return np.left_shift(sums.integers, sums.exponent - scale.exponent, dtype=I64)


def quantize_each(weights: Array, real: Type, what: str, targets: Array | None = None) -> FixedPoint:
    """Rounds each realization's weights as `quantize` would round them alone, and gives all the finest exponent.

    `weights` is indexed [realization] or, with the edges' `targets`, [realization, edge].
    """
    rows, targets = weights.reshape(len(weights), -1), np.zeros(1, int) if targets is None else targets
    sizes, is_heard = abs(rows), rows.any(axis=1)
    if not is_heard.any():
        return FixedPoint(np.zeros(weights.shape, I64), 0)
    for target in np.unique(targets):
        own = sizes[:, targets == target]
        sizes[:, targets == target] = np.where(own >= own.max(axis=1, keepdims=True) * _NEGLIGIBLE, own, 0)
    smallest = np.where(sizes > 0, sizes, sizes.max(axis=1, keepdims=True)).min(axis=1)
    top, bottom = (np.frexp(x)[1] - 1 for x in (sizes.max(axis=1), smallest))
    means = np.ldexp(np.ldexp(sizes, 28 - top[:, None]).astype(I64).sum(axis=1) / rows.shape[1], top - 28)
    usual = exponents = np.minimum(np.frexp(means)[1] - 1 + _exponent_for(1, real), bottom - _SMALLEST_WEIGHT_BITS)
    with np.errstate(over="ignore"):
        for finer in (usual - spare for spare in range(_SPARE_BITS, -1, -1)):
            scaled = np.ldexp(rows, -finer[:, None])
            exponents = np.where((top - finer <= 60) & (scaled == np.rint(scaled)).all(axis=1), finer, exponents)
    for measure in (top - exponents, abs(exponents)):  # If any realization is refused, one of these two is.
        quantize(rows[(measure * is_heard).argmax()], targets, real, what)
    exponent, exponents = int(exponents[is_heard].min()), exponents[:, None]
    gains = np.ldexp(np.rint(np.ldexp(rows, -exponents)), exponents - exponent)
    if abs(gains).max() >= 2**60:
        raise CapacityError(f"{what} differ too much between realizations for 64-bit sums")
    return FixedPoint(gains.astype(I64).reshape(weights.shape), exponent)
