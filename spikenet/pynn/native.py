"""PyNN's native random numbers, which are spikenet's own."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from pyNN import random

from ..values import distributions
from ..values.distributions import Distribution
from .simulator import state


class NativeRNG(random.NumpyRNG, random.NativeRNG):
    """Asks for wiring, weights and delays to be drawn by spikenet, on the device. All else it draws on the host.

    Parameters
    ----------
    seed : int, optional
        The numbers follow from it and from the `rng_seed` of `setup`.

    Examples
    --------
    >>> import spikenet.pynn as sim
    >>> _ = sim.setup()
    >>> cells = sim.Population(100, sim.IF_cond_exp())
    >>> len(sim.Projection(cells, cells, sim.FixedNumberPreConnector(8, rng=sim.NativeRNG(seed=1))))
    800
    """

    def __init__(self, seed: int | None = None) -> None:
        random.WrappedRNG.__init__(self, seed)

    @cached_property
    def rng(self) -> np.random.RandomState:
        """It is seeded when it is first used, since a script may make it before it calls `setup`."""
        state.generators += 1
        entropy = [state.seed, 0, state.generators] if self.seed is None else [state.seed, 1, self.seed]
        return np.random.RandomState(np.random.SeedSequence(entropy).generate_state(4))

    def __deepcopy__(self, memo: object) -> "NativeRNG":
        """PyNN copies parameters before it evaluates them. A copy would give each use the same numbers."""
        return self


def is_native(rng: Any) -> bool:
    return isinstance(rng, random.NativeRNG)


def native_rng_of(value: Any) -> Any:
    """The native generator that a lazy array draws from, or None."""
    base = value.base_value
    return base.rng if isinstance(base, random.RandomDistribution) and is_native(base.rng) else None


def native_distribution(value: Any, unit: Any) -> Distribution | None:
    """spikenet's own form of a lazy array, if it is a native draw and there is one."""
    if native_rng_of(value) is None or value.operations:
        return None
    given = value.base_value.parameters
    sized: dict[str, Any] = {name: x * unit if math.isfinite(x) else None for name, x in given.items()}
    match value.base_value.name:
        case "uniform":
            return distributions.Uniform(sized["low"], sized["high"])
        case "normal":
            return distributions.Normal(sized["mu"], sized["sigma"])
        case "normal_clipped":
            return distributions.TruncatedNormal(sized["mu"], sized["sigma"], sized["low"], sized["high"])
        case "exponential":
            return distributions.Exponential(sized["beta"])
        case "gamma":
            return distributions.Gamma(given["k"], sized["theta"])
        case "lognormal":
            mean = math.exp(given["mu"] + given["sigma"] ** 2 / 2)
            return distributions.LogNormal(mean * unit, mean * math.sqrt(math.expm1(given["sigma"] ** 2)) * unit)
    return None
