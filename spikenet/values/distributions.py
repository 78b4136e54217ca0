"""Distributions for start values, parameters, weights and delays. Each is a formula on four random words."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from math import e, inf, sqrt
from typing import Any, NoReturn

from ..algebra import random
from ..algebra.exponential import exp, expm1, log, log1p
from ..algebra.expr import Expr, literal, select
from ..algebra.floats import at_most
from ..algebra.functions import compute
from ..base.arrays import BOOL, F64
from ..base.errors import InputError
from ..base.frozen import Frozen, detached
from ..base.quantities import DIMENSIONLESS, NUMBER, Unit, require_not_negative, scalar, shown, split
from .plain_aliases import Scalar

ALWAYS = literal(True, BOOL)
Number = Callable[[float], Expr]


class Distribution(Frozen):
    """The base of the distributions from which start values, parameters, weights and delays can be drawn."""

    unit: Unit
    # No draw falls outside.
    bounds: tuple[float, float]
    # A little under the mean magnitude of a draw; it sets the resolution of weights.
    typical_size: float

    def __init__(self, **arguments: Any) -> None:
        # As they were given.
        self.arguments = detached({name: value for name, value in arguments.items() if value is not None})
        units = [split(value, f"{name} of {type(self).__name__}")[1] for name, value in self.arguments.items()]
        self.unit = next((unit for unit in units if unit.dimension != DIMENSIONLESS), units[0])

    def _refuse_arithmetic(self, *_: object) -> NoReturn:
        raise InputError(f"{self} takes no arithmetic; put units and signs on its arguments, as in Normal(-5*pA, 1*pA)")

    __mul__ = __rmul__ = __truediv__ = __neg__ = __add__ = __radd__ = _refuse_arithmetic

    def _argument(self, name: str) -> float:
        return scalar(self.arguments[name], self.unit, f"{name} of {type(self).__name__}")

    def _spread(self) -> float:
        std = self._argument("std")
        require_not_negative(std, self.unit, f"std of {type(self).__name__}")
        return std

    @abstractmethod
    def _draw(self, words: random.Words, number: Number) -> tuple[Expr, Expr]:
        """Writes one draw as a formula on four random words.

        It returns a float64 value in inner units, and whether to accept it or to draw again. `number` brings a
        parameter in as data, so that distributions of one kind share a formula.
        """

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={shown(v)}' for name, v in self.arguments.items())})"


class Uniform(Distribution):
    """A uniform distribution, from which each neuron or synapse draws its own value.

    Parameters
    ----------
    low, high : Scalar
        The ends, in the unit of what is drawn.

    Examples
    --------
    >>> cells = sn.Network().population("cells", 100, sn.models.LIFExp(), v=sn.Uniform(-65 * mV, -55 * mV))
    """

    def __init__(self, low: Scalar, high: Scalar) -> None:
        super().__init__(low=low, high=high)
        self.bounds = (self._argument("low"), self._argument("high"))
        if self.bounds[0] > self.bounds[1]:
            raise InputError(f"{self}: low is above high")
        self.typical_size = max(map(abs, self.bounds)) * 0.4

    def _draw(self, words: random.Words, number: Number) -> tuple[Expr, Expr]:
        low, high = self.bounds
        return at_most(number(low) + random.uniform(words[0], words[1], F64) * number(high - low), number(high)), ALWAYS


class Normal(Distribution):
    """A Gaussian distribution, from which each neuron or synapse draws its own value.

    Parameters
    ----------
    mean, std : Scalar
        The mean and the standard deviation, in the unit of what is drawn.
    """

    def __init__(self, mean: Scalar, std: Scalar) -> None:
        super().__init__(mean=mean, std=std)
        self._mean, self._std = self._argument("mean"), self._spread()
        self.bounds = (self._mean - random.NORMAL_REACH * self._std, self._mean + random.NORMAL_REACH * self._std)
        self.typical_size = max(abs(self._mean), 0.75 * self._std)

    def _draw(self, words: random.Words, number: Number) -> tuple[Expr, Expr]:
        return number(self._mean) + random.normal(words, F64) * number(self._std), ALWAYS


class TruncatedNormal(Distribution):
    """A Gaussian distribution whose values are drawn again until they lie within bounds.

    Parameters
    ----------
    mean, std : Scalar
        The mean and the standard deviation before the cut, in the unit of what is drawn.
    low, high : Scalar, optional
        The bounds. One that is left out does not limit the values.
    """

    def __init__(self, mean: Scalar, std: Scalar, low: Scalar | None = None, high: Scalar | None = None) -> None:
        super().__init__(mean=mean, std=std, low=low, high=high)
        self._mean, self._std = self._argument("mean"), self._spread()
        low = -inf if low is None else self._argument("low")
        high = inf if high is None else self._argument("high")
        if low >= high or (self._std == 0 and not low <= self._mean <= high):
            raise InputError(f"{self}: no value lies between low and high")
        self._mode = min(max(self._mean, low), high)
        reach = random.NORMAL_REACH * self._std
        self.bounds = (max(low, self._mode - reach), min(high, self._mode + reach))
        self._depth = abs(self._mode - self._mean) / (self._std or 1)
        width = min(self._std / (1 + self._depth), self.bounds[1] - self.bounds[0])
        self.typical_size = max(0.2 * abs(self._mode), 0.2 * width, abs(self._mode) - 0.8 * self._std)

    def _draw(self, words: random.Words, number: Number) -> tuple[Expr, Expr]:
        # Robert's (1995) choice of proposals, so that even a narrow or distant window accepts about half.
        (low, high), std, depth = self.bounds, self._std, self._depth
        spot, chance = random.uniform(words[0], words[1], F64), random.uniform(words[2], words[3], F64)
        if (high - low) * (1 + depth) < 2 * std:
            value = at_most(number(low) + spot * number(high - low), number(high))
            z = (value - number(self._mean)) / number(std)
            return value, chance < exp((number(depth * depth) - z * z) * 0.5)
        if depth == 0:
            value, likely = number(self._mean) + random.normal(words, F64) * number(std), ALWAYS
        else:
            rate = (depth + sqrt(depth * depth + 4)) / 2
            beyond = -log(spot) / number(rate)
            value = number(self._mode) + beyond * number(std if self._mode > self._mean else -std)
            miss = beyond + number(depth - rate)
            likely = chance < exp(miss * miss * -0.5)
        return value, likely & (value >= number(low)) & (value <= number(high))


class LogNormal(Distribution):
    """A lognormal distribution, from which each neuron or synapse draws its own value.

    Parameters
    ----------
    mean, std : Scalar
        The mean and the standard deviation of the values, not of their logarithm, in the unit of what is drawn. A
        negative mean gives negative values.
    """

    def __init__(self, mean: Scalar, std: Scalar) -> None:
        super().__init__(mean=mean, std=std)
        self._mean = self._argument("mean")
        if self._mean == 0:
            raise InputError(f"{self}: the mean is that of the values, so it cannot be zero")
        ratio = self._spread() / self._mean
        self._log_variance = float(compute(log1p(literal(ratio * ratio)), {}))
        furthest = float(compute(self._value(literal(random.NORMAL_REACH), literal), {}))
        self.bounds = (min(furthest, 0), max(furthest, 0))
        self.typical_size = abs(self._mean)

    def _value(self, z: Expr, number: Number) -> Expr:
        return exp(z * number(sqrt(self._log_variance)) - number(self._log_variance / 2)) * number(self._mean)

    def _draw(self, words: random.Words, number: Number) -> tuple[Expr, Expr]:
        return self._value(random.normal(words, F64), number), ALWAYS


#: No value of `-log(uniform)` is larger.
_EXPONENTIAL_REACH = 37.0


class Exponential(Distribution):
    """An exponential distribution, from which each neuron or synapse draws its own value.

    Parameters
    ----------
    mean : Scalar
        The mean, in the unit of what is drawn. A negative one gives negative values.
    """

    def __init__(self, mean: Scalar) -> None:
        super().__init__(mean=mean)
        self._mean = self._argument("mean")
        if self._mean == 0:
            raise InputError(f"{self}: the mean cannot be zero")
        furthest = self._mean * _EXPONENTIAL_REACH
        self.bounds, self.typical_size = (min(furthest, 0), max(furthest, 0)), abs(self._mean)

    def _draw(self, words: random.Words, number: Number) -> tuple[Expr, Expr]:
        return log(random.uniform(words[0], words[1], F64)) * number(-self._mean), ALWAYS


class Gamma(Distribution):
    """A gamma distribution, from which each neuron or synapse draws its own value. Its mean is `shape * scale`.

    Parameters
    ----------
    shape : float
        A positive number, which NEST calls the order. The coefficient of variation is `1 / sqrt(shape)`.
    scale : Scalar
        In the unit of what is drawn. A negative one gives negative values.

    Examples
    --------
    >>> cells = sn.Network().population("cells", 100, sn.models.LIFExp(), i_ext=sn.Gamma(4, 100 * pA))
    """

    def __init__(self, shape: float, scale: Scalar) -> None:
        self._shape = scalar(shape, NUMBER, "shape of Gamma")
        super().__init__(shape=shape, scale=scale)
        self.unit = split(scale, "scale of Gamma")[1]
        self._scale = self._argument("scale")
        if not 1e-3 <= self._shape <= 1e12 or self._scale == 0:
            raise InputError(f"{self}: the shape must be from 0.001 to 1e12, and the scale cannot be zero")
        # The chance of a value beyond this is under exp(-37).
        self._reach = self._shape + random.NORMAL_REACH * sqrt(self._shape) + _EXPONENTIAL_REACH
        furthest = self._reach * self._scale
        self.bounds, self.typical_size = (min(furthest, 0), max(furthest, 0)), abs(self._shape * self._scale)

    def _draw(self, words: random.Words, number: Number) -> tuple[Expr, Expr]:
        # Both methods need only two uniform numbers for an attempt, and accept over two thirds.
        spot, chance = random.uniform(words[0], words[1], F64), random.uniform(words[2], words[3], F64)
        shape = number(self._shape)
        if self._shape >= 1:  # Cheng's (1977) log-logistic proposals
            odds = log(spot / (1 - spot))
            power = odds / number(sqrt(2 * self._shape - 1))
            value = shape * exp(power)
            likely = log(4 * spot * spot * chance) <= shape * (power - expm1(power)) + odds
        else:  # Ahrens and Dieter's (1974): a power law below 1, and an exponential above
            weight = number(1 + self._shape / e)
            is_low = spot * weight <= 1
            value = select(is_low, exp(log(spot * weight) / shape), -log((1 - spot) * weight / shape))
            likely = log(chance) <= select(is_low, -value, (shape - 1) * log(value))
        return value * number(self._scale), likely & (value <= number(self._reach))
