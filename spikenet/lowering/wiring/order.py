"""The canonical order of edges. Sums of floats and random streams follow it, so the promise rests on it."""

import numpy as np

from ...base.arrays import Array


def canonical_order(sources: Array, targets: Array, *values: Array | None) -> Array:
    """The edges by source, then by target, and then by each of the values in turn.

    So the order in which users list their edges changes nothing. A value that all edges share plays no part.
    """
    return np.lexsort([*(each for each in reversed(values) if each is not None and each.ndim), targets, sources])
