"""Sorting by small whole numbers."""

import numpy as np

from ..base.arrays import I32, Array


def stable_order(keys: Array) -> Array | slice:
    """Sorting each key with its index is several times faster than `argsort`."""
    if (keys[1:] >= keys[:-1]).all():
        return slice(None)
    bits = len(keys).bit_length()
    if int(keys.max()).bit_length() + bits > 63:
        return np.argsort(keys, kind="stable")
    packed = keys.astype(np.int64)
    packed <<= bits
    packed |= np.arange(len(keys))
    packed.sort()
    packed &= (1 << bits) - 1
    return packed


def inverse(order: Array) -> Array:
    """For each number, its place in a permutation."""
    places = np.empty(len(order), I32)
    places[order] = np.arange(len(order), dtype=I32)
    return places


def ranks(keys: Array) -> Array:
    """For sorted keys, each one's place among its equals."""
    lengths = np.bincount(keys)
    return np.arange(len(keys)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
