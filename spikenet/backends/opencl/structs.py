"""The structs of kernels/prelude.cl, memory.cl, learning.cl and wiring.cl, as NumPy types."""

import numpy as np

from ...base.arrays import Type


def _struct(words: str, longs: str = "") -> Type:
    return np.dtype([(name, np.int64) for name in longs.split()] + [(name, np.uint32) for name in words.split()])


PLACE = _struct("", "offset stride")
POPULATION = _struct("kind size padded first_id column first_place first_probe memory")
TILE = _struct("population first end")
LAUNCH = _struct(
    "realizations neurons tiles ring_width ring_size first_turn log_capacity log_mark logging "
    "totals first_total window is_persistent patience groups list_capacity segments routes zero quantum_bits",
    "first_step",
)
PROGRESS = _struct("realization clock until stop_even stop_odd logged sick spent")
PROBE = _struct("first_due every count width low high", "samples columns")
SEGMENT = _struct("start end route next")
ROUTE = _struct("offset is_individual", "amount")
CONTACTS = _struct("mail_stride parts window unused", "mail_offset")
MEMORY = _struct("counts entries mask size words own_counts own_entries own_size first_tile tile_length")
PLASTIC = _struct(
    "population kind synapse_place axon_place target_place source target_memory modulator "
    "delay_list delays late_delays first_late_delay first_early_delay late_column early_column "
    "row_bits sharing_bits column_bits first_source words index rows targets column_starts columns "
    "modulating owned sampled single_longs unused"
)

_DRAWING = np.dtype([("numbers", np.float64, (8,)), ("key", np.uint32, (2,))])
_PLACING = _struct(
    "phase walk rows_are_targets has_weights has_delays rows pool lanes parts first_tile tile_length first_source "
    "end_source column ring_width ring_slots lag is_uniform short_targets wide_amounts",
    "factor first_cursor",
)
JOB = np.dtype([*((name, _DRAWING) for name in ("partners", "weights", "delays")), *_PLACING.descr])

NOT_FINITE, ABANDONED = 1, 2
LOGGED = 0x80000000
