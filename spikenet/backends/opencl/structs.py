"""The structs of kernels/prelude.cl, as NumPy types."""

import numpy as np

from ...algebra.expr import Type


def _struct(words: str, longs: str = "") -> Type:
    return np.dtype([(name, np.int64) for name in longs.split()] + [(name, np.uint32) for name in words.split()])


PLACE = _struct("", "offset stride")
POPULATION = _struct("kind size padded first_id column first_place first_probe")
TILE = _struct("population first end")
LAUNCH = _struct(
    "realizations neurons tiles ring_width ring_size first_turn log_capacity log_mark logging totals first_total zero",
    "first_step",
)
PROGRESS = _struct("realization clock until stop_even stop_odd logged sick unused")
PROBE = _struct("first_due every count width low high", "samples columns")
SEGMENT = _struct("start end route next")
ROUTE = _struct("offset unused", "amount")

LOGGED = 0x80000000
