"""The canonical order of edges. Sums of floats and random streams follow it, so the promise rests on it."""

import numpy as np

from ...algebra.sorting import stable_order
from ...base.arrays import Array


def canonical_order(sources: Array, targets: Array, *values: Array | None) -> Array:
    """The edges by source, then by target, and then by each of the values in turn.

    So the order in which users list their edges changes nothing. A value that all edges share plays no part.
    """
    pairs = sources.astype(np.int64) * (int(targets.max(initial=0)) + 1) + targets
    order = np.arange(len(pairs))[by_pair := stable_order(pairs)]
    if listed := [each for each in reversed(values) if each is not None and each.ndim]:
        # Sorting by values is slow, and matters only where a pair comes more than once.
        pairs = pairs[by_pair]
        repeats = np.flatnonzero(pairs[1:] == pairs[:-1])
        places = np.union1d(repeats, repeats + 1)
        tied = order[places]
        order[places] = tied[np.lexsort([*(each[tied] for each in listed), pairs[places]])]
    return order
