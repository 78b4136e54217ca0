"""Finds the fanouts that are better stored as matrices, which need no indices."""

from typing import NamedTuple

from ..storage import StoredFanout, StoredPlan
from .shape import KernelShape, Storage, padded

_ALIGNMENT = 16  # targets
_NARROWEST, _SMALLEST = 48, 2**10
#: A matrix is filled at least so far. Synapses with one weight otherwise take only half the bytes of an entry.
_LEAST_FILLED, _LEAST_FILLED_UNIFORM, _LARGEST_UNIFORM = 0.25, 0.5, 2**26
#: A GPU's warps look through all spikes for each matrix, so only this many of the largest can be one.
_MOST_ON_GPU = 64


class Matrix(NamedTuple):
    """A row for each source and a column for each target. An entry is the sum of its synapses' amounts."""

    sources: range
    targets: range


def _matrix(fanout: StoredFanout) -> Matrix | None:
    if len(fanout.lag_range) > 1 or fanout.count < _SMALLEST:
        return None
    sources, targets = fanout.spans
    targets = range(targets.start // _ALIGNMENT * _ALIGNMENT, padded(targets.stop, _ALIGNMENT))
    entries = len(sources) * len(targets)
    if fanout.is_uniform and (fanout.count < _LEAST_FILLED_UNIFORM * entries or entries > _LARGEST_UNIFORM):
        return None
    return Matrix(sources, targets) if len(targets) >= _NARROWEST and fanout.count >= _LEAST_FILLED * entries else None


def matrices_of(plan: StoredPlan, kernel: KernelShape) -> dict[int, Matrix]:
    """By the fanout's place in the Plan. The targets that a GPU's group owns do not lie together, so it gets none."""
    if kernel.group and kernel.owns_targets:
        return {}
    least = plan.static_synapses / _MOST_ON_GPU if kernel.group else 0
    has_wide_entries = Storage.for_plan(plan).synapse_word.itemsize >= plan.receiver_type.itemsize
    return {
        number: matrix
        for number, fanout in enumerate(plan.fanouts)
        if fanout.count >= least and (matrix := _matrix(fanout)) and (has_wide_entries or fanout.heaviest_pair < 2**31)
    }
