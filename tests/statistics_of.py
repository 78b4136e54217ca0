"""The measures by which published networks are compared."""

import numpy as np


def rate_and_cv(result, population, skip=100, realization=None):
    """The CV is averaged over neurons with at least three intervals. `skip` is in ms."""
    spikes, size = result.spikes(population, realization), result.catalog.populations[population]
    late = spikes.times > skip
    order = np.argsort(spikes.ids[late], kind="stable")
    ids, times = spikes.ids[late][order], spikes.times[late][order]
    same = np.diff(ids) == 0
    owners, intervals = ids[1:][same], np.diff(times)[same]
    count, total, squares = (np.bincount(owners, weights, size) for weights in (None, intervals, intervals**2))
    count, total, squares = (each[count >= 3] for each in (count, total, squares))
    cv = np.sqrt(np.maximum(squares * count / total**2 - 1, 0)).mean()
    return len(ids) / size / (result.stop - max(skip, result.start)) * 1000, cv
