"""How spike counts vary, and how they vary together. Variances divide by n."""

from __future__ import annotations

import numpy as np

from ..base.arrays import Array
from ..base.memory import require_memory
from ..recordings.catalog import Neurons
from ..recordings.recordings import Recordings
from ..recordings.trains import Trains
from ..values.aliases import Time
from .intervals import totals


def _quotient(above: Array, below: Array) -> Array:
    return np.divide(above, below, out=np.full(np.shape(above), np.nan), where=below != 0)


def _moments(trains: Trains, width: int) -> tuple[Array, Array]:
    """Returns the mean and variance of each neuron's counts. It visits only bins with spikes, however fine."""
    bins, means, squares = len(trains.steps) // width, [], []
    for rows, owners, steps in trains.in_order():
        numbers = np.maximum(steps, 0) // width
        owners, numbers = owners[numbers < bins], numbers[numbers < bins]
        firsts = np.flatnonzero(np.diff(owners, prepend=-1) | np.diff(numbers, prepend=-1))
        counts, shape = np.diff(firsts, append=len(owners)), (len(rows), len(trains.ids))
        means.append(np.bincount(owners[firsts], counts, shape[0] * shape[1]).reshape(shape))
        squares.append(np.bincount(owners[firsts], counts**2, shape[0] * shape[1]).reshape(shape))
    total = np.concatenate(means)
    return total / bins, (np.concatenate(squares) * bins - total**2) / bins**2


def fano(
    result: Recordings, neurons: Neurons = None, *, bin: Time, start: Time | None = None, stop: Time | None = None
) -> Array:
    """Compute each neuron's Fano factor in time: the variance of its counts from bin to bin, over their mean.

    Parameters
    ----------
    result : Result
        A result with recorded spikes.
    neurons : Selection or str, optional
        A population, a selection from one, or its name. It can be left out if only one population was recorded.
    bin : Time
        The width of a bin, a multiple of dt. A last, short bin is left out.
    start, stop : Time, optional
        Take only the spikes at `start < time <= stop`. By default, the time in which all the neurons were recorded.

    Returns
    -------
    ndarray
        Indexed [realization, neuron]; NaN for a silent neuron.
    """
    trains = Trains(result, neurons, start, stop)
    mean, variance = _moments(trains, trains.width(bin, "bin"))
    return _quotient(variance, mean)


def trial_fano(
    result: Recordings, neurons: Neurons = None, *, start: Time | None = None, stop: Time | None = None
) -> Array:
    """Compute each neuron's Fano factor over realizations: the variance of its spike count, over the mean.

    Parameters
    ----------
    result : Result
        A result with recorded spikes.
    neurons : Selection or str, optional
        A population, a selection from one, or its name. It can be left out if only one population was recorded.
    start, stop : Time, optional
        Take only the spikes at `start < time <= stop`. By default, the time in which all the neurons were recorded.

    Returns
    -------
    ndarray
        Indexed [neuron]; NaN for a neuron that is silent in all realizations.
    """
    counts = totals(Trains(result, neurons, start, stop))
    return _quotient(counts.var(axis=0), counts.mean(axis=0))


def synchrony(
    result: Recordings, neurons: Neurons = None, *, bin: Time, start: Time | None = None, stop: Time | None = None
) -> Array:
    """Compute Golomb's measure of synchrony, χ.

    Its square is the variance of the neurons' mean count, over the mean of their own variances.

    Parameters
    ----------
    result : Result
        A result with recorded spikes.
    neurons : Selection or str, optional
        A population, a selection from one, or its name. It can be left out if only one population was recorded.
    bin : Time
        The width of a bin, a multiple of dt. A last, short bin is left out.
    start, stop : Time, optional
        Take only the spikes at `start < time <= stop`. By default, the time in which all the neurons were recorded.

    Returns
    -------
    ndarray
        Indexed [realization]: 1 if all N neurons fire alike, and near 1/√N if they are independent.
    """
    trains = Trains(result, neurons, start, stop)
    width = trains.width(bin, "bin")
    together = np.concatenate([counts[:, 0].var(axis=1) for counts in trains.binned(width, pooled=True)])
    return np.sqrt(_quotient(together, len(trains.ids) * _moments(trains, width)[1].sum(axis=1)))


def correlations(
    result: Recordings, neurons: Neurons = None, *, bin: Time, start: Time | None = None, stop: Time | None = None
) -> Array:
    """Compute Pearson's correlation coefficient between the binned spike counts of each pair of neurons.

    Parameters
    ----------
    result : Result
        A result with recorded spikes.
    neurons : Selection or str, optional
        A population, a selection from one, or its name. It can be left out if only one population was recorded.
    bin : Time
        The width of a bin, a multiple of dt. A last, short bin is left out.
    start, stop : Time, optional
        Take only the spikes at `start < time <= stop`. By default, the time in which all the neurons were recorded.

    Returns
    -------
    ndarray
        Indexed [realization, neuron, neuron]; NaN for a neuron whose count never varies.
    """
    trains = Trains(result, neurons, start, stop)
    shape, done = (len(trains.realizations), len(trains.ids), len(trains.ids)), 0
    require_memory(8 * np.prod(shape, dtype=float), f"{shape} correlations", "Take fewer neurons, as in cells[:200].")
    coefficients = np.empty(shape)
    for counts in trains.binned(trains.width(bin, "bin")):
        centred = counts - counts.mean(axis=2, keepdims=True)
        scaled = _quotient(centred, np.linalg.norm(centred, axis=2, keepdims=True))
        np.matmul(scaled, scaled.swapaxes(1, 2), out=coefficients[done : (done := done + len(counts))])
    return coefficients
