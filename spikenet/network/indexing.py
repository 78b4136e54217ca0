"""Slices, masks and lists of indices, as users write them to pick neurons or edges."""

from typing import Any, TypeAlias

import numpy as np

from ..base.arrays import Array
from ..base.errors import InputError, OutOfRangeError
from ..base.quantities import require_unmasked, shown, whole_number

#: Some elements of a part, by index and in order. Evenly spaced ones are a range, which takes no memory.
Members: TypeAlias = range | Array


def ids_of(members: Members) -> Array:
    return np.arange(members.start, members.stop, members.step) if isinstance(members, range) else members


def _array(given: Any) -> Array:
    try:
        return np.asarray(given)
    except ValueError:  # ragged
        return np.asarray(None)


def indices(given: Any, size: int, what: str) -> Array:
    """Whole numbers from 0 to size - 1, as int64."""
    if type(given) is int and 0 <= given < size:
        return np.array([given], np.int64)
    require_unmasked(given, what)
    numbers = _array(given)
    if numbers.dtype.kind not in "iuf" or numbers.ndim > 1 or (numbers != np.floor(numbers)).any():
        raise InputError(f"{what} must be a list of whole numbers, not {shown(given)}")
    if (outside := (numbers < 0) | (numbers >= size)).any():
        raise OutOfRangeError(f"{what} must be from 0 to {size - 1}, but holds {numbers[outside].flat[0]}")
    return numbers.astype(np.int64).reshape(-1)


def indexed(members: Members, key: Any, what: object, noun: str = "neuron") -> Members:
    """Those of the members that `key` picks. `what` stands for them in messages."""
    size = len(members)

    def require_inside(numbers: Array, beyond: int) -> None:
        if (outside := (numbers < -size) | (numbers >= size + beyond)).any():
            raise OutOfRangeError(f"index {numbers[outside].flat[0]} is outside {what}, which has {size} {noun}s")

    if isinstance(key, slice):
        for end in (key.start, key.stop):
            if end is not None:
                require_inside(np.asarray(whole_number(end, f"an end of a slice of {what}", -(2**62), 2**62)), 1)
        if key.step is not None and (not isinstance(key.step, int | np.integer) or key.step == 0):
            raise InputError(f"the step of a slice of {what} must be a whole number but 0, not {key.step!r}")
        start, stop = (None if end is None else int(end) for end in (key.start, key.stop))
        return members[start : stop : key.step]
    require_unmasked(key, f"an index into {what}")
    numbers = _array(key[0] if isinstance(key, tuple) and len(key) == 1 else key)  # np.where gives a tuple
    if numbers.dtype.kind == "b":
        if numbers.shape != (size,):
            raise InputError(f"a mask for {what} needs {size} entries, but has shape {numbers.shape}")
        numbers = np.flatnonzero(numbers)
    elif numbers.dtype.kind in "if":
        require_inside(numbers, 0)
        numbers = np.where(numbers < 0, numbers + size, numbers)
    places = indices(numbers, size, f"an index into {what}")
    ids = members.start + members.step * places if isinstance(members, range) else members[places]
    distinct, counts = np.unique(ids, return_counts=True)
    if len(distinct) < len(ids):
        raise InputError(f"an index list into {what} names {noun} {distinct[counts > 1][0]} more than once")
    # The same neurons get the same default names, and so the same random numbers, however they were written.
    step = int(ids[1] - ids[0]) if len(ids) > 1 else 1
    if len(ids) and (np.diff(ids) == step).all():
        return range(ids[0], ids[-1] + step, step)
    return ids
