"""How often each neuron fires, and how regularly."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..base.arrays import Array
from ..base.quantities import whole_number
from ..recordings.catalog import Neurons
from ..recordings.recordings import Recordings
from ..recordings.trains import Trains
from ..values.aliases import Time


def totals(trains: Trains) -> Array:
    return np.concatenate([counts[:, :, 0] for counts in trains.binned(len(trains.steps))])


def rates(result: Recordings, neurons: Neurons = None, *, start: Time | None = None, stop: Time | None = None) -> Array:
    """Compute each neuron's mean firing rate.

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
        Rates in Hz, indexed [realization, neuron].
    """
    trains = Trains(result, neurons, start, stop)
    return totals(trains) / trains.seconds


def gaps(trains: Trains) -> Iterator[tuple[range, Array, Array]]:
    """Yields the intervals between spikes, a few realizations at a time: each one's train and length in steps."""
    for rows, owners, steps in trains.in_order():
        same = owners[1:] == owners[:-1]
        yield rows, owners[1:][same], np.diff(steps)[same]


def intervals(
    result: Recordings, neurons: Neurons = None, *, start: Time | None = None, stop: Time | None = None
) -> list[Array]:
    """List the intervals between each neuron's successive spikes.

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
    list of ndarray
        For each realization, all intervals in ms, sorted by neuron and then by time.
    """
    trains, found = Trains(result, neurons, start, stop), []
    for rows, owners, lengths in gaps(trains):
        found += np.split(
            trains.clock.time(lengths), np.searchsorted(owners, np.arange(1, len(rows)) * len(trains.ids))
        )
    return found


def cv(
    result: Recordings, neurons: Neurons = None, *, least: int = 3, start: Time | None = None, stop: Time | None = None
) -> Array:
    """Compute each neuron's coefficient of variation: the standard deviation of its intervals over their mean.

    Parameters
    ----------
    result : Result
        A result with recorded spikes.
    neurons : Selection or str, optional
        A population, a selection from one, or its name. It can be left out if only one population was recorded.
    least : int, default 3
        The fewest intervals that a neuron must have; with fewer it gets NaN.
    start, stop : Time, optional
        Take only the spikes at `start < time <= stop`. By default, the time in which all the neurons were recorded.

    Returns
    -------
    ndarray
        Indexed [realization, neuron]: 0 for regular firing, and near 1 for a Poisson train.

    Examples
    --------
    >>> net = sn.Network()
    >>> cells = net.population("cells", 3, sn.models.LIFExp(), i_ext=[0, 500, 800] * pA)
    >>> net.record_spikes(cells)
    >>> sn.analysis.cv(sn.Simulation(net).run(40 * ms))
    array([[nan, nan,  0.]])
    """
    trains, least, parts = Trains(result, neurons, start, stop), whole_number(least, "least", 1, 2**62), []
    for rows, owners, lengths in gaps(trains):
        count, total = (np.bincount(owners, weights, len(rows) * len(trains.ids)) for weights in (None, lengths))
        with np.errstate(invalid="ignore", divide="ignore"):
            mean = total / count
            spread = np.sqrt(np.bincount(owners, (lengths - mean[owners]) ** 2, len(count)) / count)
            parts.append(np.where(count >= least, spread / mean, np.nan).reshape(len(rows), len(trains.ids)))
    return np.concatenate(parts)
