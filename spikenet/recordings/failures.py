"""Realizations whose state stopped being finite, while the others went on."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..base.arrays import Array


@dataclass(frozen=True)
class Failure:
    """One realization that turned NaN or infinite, as `Result.failures` lists it.

    Attributes
    ----------
    realization : int
        Its number.
    step : int
        The number of steps that it had taken, with the one in which it failed.
    time : float
        The same in ms. It has recorded the spikes up to this time, and the samples before it.
    message : str
        It names the variable, the population and the neuron.
    """

    realization: int
    step: int
    time: float
    message: str


def among(failures: tuple[Failure, ...], realizations: Array) -> tuple[Failure, ...]:
    """Keeps the failures of the realizations with these numbers."""
    numbers = set(realizations.tolist()) if failures else ()
    return tuple(failure for failure in failures if failure.realization in numbers)


def steps_by_row(failures: tuple[Failure, ...], realizations: Array) -> Array:
    """Returns the step at which each of these realizations failed, or infinity."""
    if not failures:
        return np.full(len(realizations), np.inf)
    steps = {failure.realization: failure.step for failure in failures}
    return np.array([steps.get(number, np.inf) for number in realizations.tolist()], float)


def in_order(failures: Iterable[Failure]) -> tuple[Failure, ...]:
    """Sorts failures by realization, each one once."""
    return tuple(sorted(set(failures), key=lambda failure: failure.realization))
