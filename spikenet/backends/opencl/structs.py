"""The structs that the host fills and the kernels read. Each is defined once, here, as a NumPy type and as C."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ...base.arrays import BOOL, F32, F64, I32, I64, U8, U32, U64, Array, Type
from ...plan import Code
from ...plan.formulas import MOST_NUMBERS, Formula
from ...plan.levels import Level

C_TYPES = {BOOL: "int", I32: "int", U8: "uchar", U32: "uint", I64: "long", U64: "ulong", F32: "float", F64: "double"}
#: The name and the declaration in C of each struct below.
IN_C: dict[Type, tuple[str, str]] = {}

#: Bits of a Progress's `faults`.
NOT_FINITE, ABANDONED = 1, 2
#: A bit in the route of a neuron's first Segment.
LOGGED = 0x80000000
#: A bit in the route of a Segment that is a row of a matrix. The bits below it then give its first MatrixBlock.
IN_MATRIX = 0x800000


def _struct(name: str, about: str, *lines: tuple[Any, str, str], alignment: int = 0) -> Type:
    """Each line gives a type, the names of its fields, and a comment. An array's type is (type, length)."""
    fields, text = [], [f"// {line}" for line in about.splitlines()]
    text.append(f"typedef struct {f'__attribute__((aligned({alignment}))) ' if alignment else ''}{{")
    for given, names, comment in lines:
        type = np.dtype(given)
        fields += [(field, type) for field in names.split()]
        element = IN_C[type][0] if type.names else C_TYPES[type.base]
        declared = ", ".join(field + "".join(f"[{length}]" for length in type.shape) for field in names.split())
        text.append(f"    {element} {declared};" + (f"  // {comment}" if comment else ""))
    struct = np.dtype(fields, align=True)
    IN_C[struct] = name, "\n".join([*text, f"}} {name};"])
    return struct


def declarations(structs: Iterable[Type]) -> str:
    return "\n\n".join(IN_C[struct][1] for struct in structs)


def record_type(code: Code, level: Level) -> Type:
    """The state that a plastic projection stores at one level. Its fields are named for their numbers in the state."""
    numbers = [k for k, stored in enumerate(code.levels) if stored == level]
    fields = [(str(k), code.state[k]) for k in sorted(numbers, key=lambda k: -code.state[k].itemsize)]
    return np.dtype(fields, align=True)


PLACE = _struct(
    "Place",
    "An array in the state or the tables.",
    (U64, "offset", "where it starts, in bytes"),
    (U64, "stride", "from one realization to the next"),
)
POPULATION = _struct(
    "Population",
    "Where a population's arrays are.",
    (U32, "code", "which case of the generated code it runs"),
    (U32, "size", ""),
    (U32, "padded", "from one of its receivers to the next, within a slot of the ring"),
    (U32, "first_id", "among all neurons"),
    (U32, "first_note", "the id of its first neuron's first note"),
    (U32, "column", "of its first receiver there; where each part has a ring of its own, the columns of one tile"),
    (U32, "plastic_column", "of its first plastic receiver, in longs from the start of the ring"),
    (U32, "first_place", "that of its scalar parameters; those of its state, tables, links and sums follow"),
    (U32, "first_probe", ""),
    (U32, "history", "the number of its SpikeHistory, counted from 1; or 0"),
)
TILE = _struct(
    "Tile",
    "The neurons that one work-item (on a CPU) or one run of 32 work-items (on a GPU) advances.",
    (U32, "population first end", ""),
    (U32, "sum", "in a tile of gpu_lane_sums.cl, which of the population's sums is meant"),
)
LAUNCH = _struct(
    "Launch",
    "What all realizations of a launch have in common. All other steps count from `first_step`.",
    (I64, "first_step", "of the chunk"),
    (U32, "realizations log_ids tiles", "how many there are"),
    (U32, "sum_tiles sum_rows", "see gpu_lane_sums.cl: how many tiles there are, and the rows of each"),
    (U32, "ring_width ring_size", "the receivers in one slot, and in all"),
    (U32, "ring_length", "with the sums of plastic synapses, which follow the last slot"),
    (U32, "first_ring_head", "where the first step's slot starts"),
    (U32, "log_capacity log_mark", "a realization halts once its log is past the mark"),
    (U32, "note_mark", "the same for its notes"),
    (U32, "logging", "the bit that marks a logged neuron's route, or 0 while none is logged"),
    (U32, "totals first_total", "how many there are, and the first of their Places"),
    (U32, "window", "its length in steps"),
    (U32, "is_persistent", ""),
    (U32, "max_spins", "how long to wait at a barrier across groups"),
    (U32, "groups list_capacity counters", "for each realization"),
    (U32, "segments routes blocks", "for each realization, where they differ"),
    (U32, "block_count", "of one realization"),
    (U32, "zero", "which the compiler cannot know"),
    (U32, "quantum_bits", "a quantum of the budget is two to this power of synaptic events"),
)
PROGRESS = _struct(
    "Progress",
    "How far one realization has come.",
    (U32, "realization", "its number in the random streams"),
    (U32, "clock until", "the steps at which it starts, and is to end"),
    ((U32, 2), "stop", "where it halted; a launch reads one and lowers the other, so that it never sees its own"),
    (U32, "logged noted", "spikes, and notes"),
    (U32, "faults", "NOT_FINITE, ABANDONED or both"),
    (U32, "spent", "quanta; it halts at QUANTA"),
    (U32, "padding", "so that the Probes, which follow, are aligned"),
)
PROBE = _struct(
    "Probe",
    "A recording of one expression, within one chunk.",
    (U64, "samples", "offset of its [realization, sample, column] block, in values"),
    (U64, "columns", "offset of its table from neuron to column, in bytes"),
    (U32, "first_due every count", "the steps of its samples"),
    (U32, "width", "columns"),
    (U32, "low high", "all its neurons lie in this range"),
)
SEGMENT = _struct(
    "Segment",
    "Static synapses of one source neuron. Segment i is the first of neuron i.",
    (U32, "start end", "in its bank"),
    (U32, "route", "the Route's number, the bank's from bit 24 on, and in the top bit whether the neuron is logged"),
    (U32, "next", "the neuron's next segment, or 0"),
    alignment=16,
)
ROUTE = _struct(
    "Route",
    "What synapses with one weight and one delay share. In a sweep, individual ones can have a factor and a shift too.",
    (I64, "amount", ""),
    (U32, "offset", "in the ring, from the present step's slot"),
    (U32, "is_individual", ""),
)
BLOCK = _struct(
    "MatrixBlock",
    "Some columns of a matrix of synapses: on a CPU those that one part owns, and on a GPU one warp's.",
    (I64, "factor", "from an entry to an amount"),
    (U32, "offset", "of the matrix's first column in the ring, from the present step's slot"),
    (U32, "width", "of the matrix"),
    (U32, "bank start", "where its first row lies"),
    (U32, "first_id sources", "the neurons of its rows"),
    (U32, "first end", "of the columns"),
    (U32, "share shares", "a warp takes every `shares`-th spike, from number `share` on"),
    alignment=16,
)
OF_STEP = (PLACE, POPULATION, TILE, LAUNCH, PROGRESS, PROBE, SEGMENT, ROUTE, BLOCK)

HISTORY_LAYOUT = _struct(
    "HistoryLayout",
    "What all spike histories have in common.",
    (U64, "offset", "of the first realization's, in bytes of the state buffer"),
    (U32, "stride", "from one realization to the next, in words"),
    (U32, "parts", "that share a realization's plastic synapses"),
    (U32, "window", "its greatest length in steps"),
    (U32, "filing_period", "the steps for which a resident part's calendars last"),
    (U32, "header_stride", "from one realization's PlasticHeader to the next, in words; 0 if all have the same"),
)
SPIKE_HISTORY = _struct(
    "SpikeHistory",
    "A ring of lists of one population's spikes, one for each step, which all parts read. A population that runs\n"
    "on_post also has two lists for each part, of the part's own neurons: one is filled while the other is read.",
    (U32, "counts entries", "where the ring's are, in words of the realization's histories"),
    (U32, "mask", "turns a step into its slot of the ring"),
    (U32, "size", "the capacity of a list"),
    (U32, "words", "of an entry: the neuron, and then its number of spikes if that can exceed 1"),
    (U32, "own_counts own_entries own_size", "the same for the parts' own lists"),
    (U32, "first_tile tile_length", "say which part owns a neuron"),
)
PLASTIC = _struct(
    "Plastic",
    "A plastic projection. Its arrays are given by their offsets, in words of `synapse_index`.",
    (U64, "calendar", "where the first is, in bytes of the state buffer"),
    (U32, "calendar_words calendar_mask", "the length of one, and what turns a step into one of its lists"),
    (U32, "list_words list_capacity", "the length of such a list, and its most entries; 0 without calendars"),
    (U32, "longest_lag", "from a spike to the step in which it acts"),
    (U32, "piece_bits", "a work-item files a spike for two to this power of delays"),
    (U32, "population code", ""),
    ((U32, 3), "records", "for each level, its Place, counted from the population's first"),
    (U32, "source_history target_history modulator", "the numbers of their SpikeHistories"),
    (U32, "delay_list delays late_delays", "the delays that occur, their number, and how many are not early"),
    ((U32, 2), "first_delays", "the shortest late and early one"),
    (U32, "late_column early_column", "of the receivers, in longs from the start of the ring"),
    (U32, "row_bits sharing_bits column_bits", "powers of two: lanes of a row, teams of a delay, lanes of a column"),
    (U32, "first_source source_bits words bitmap rows", "see bitmap_word"),
    (U32, "targets", "of each synapse"),
    (U32, "column_starts columns", "each target's synapses"),
    (U32, "modulating", "a mask of the modulator's neurons"),
    (U32, "owned sampled", "the bounds of each part's targets, and of its samples"),
    (U32, "scalar_longs", "the length of its scalar parameters"),
    (U32, "in_flight", "see plastic_in_flight.cl"),
    (U32, "further_columns", "the late and the early one of each further output"),
    (U32, "post_pathways", "a list of where each PostPathway is"),
)
POST_PATHWAY = _struct(
    "PostPathway",
    "A pathway of on_post that has delays.",
    (I64, "first end", "it carries the spikes that these steps find"),
    (U32, "delay_list delays", "the delays that occur, and their number"),
    (U32, "column_starts columns column_bits", "as in Plastic, with a column for each delay and target"),
    (U32, "unused", "makes its size a multiple of 8"),
)
OF_LEARNING = (HISTORY_LAYOUT, SPIKE_HISTORY, PLASTIC, POST_PATHWAY)

DRAWING = _struct(
    "Drawing",
    "What a formula reads.",
    ((F64, MOST_NUMBERS), "numbers", "its parameters"),
    (U32, "key0 key1", "of its random stream"),
)
JOB = _struct(
    "Job",
    "One pass over a recipe.",
    (DRAWING, "partners weights delays", ""),
    (I64, "factor", "from a weight to an amount"),
    (F64, "units_in_one", "of those in which the weights' sizes are added up"),
    (U64, "first_cursor", ""),
    (U32, "phase walk", ""),
    (U32, "rows_are_targets has_weights has_delays", ""),
    (U32, "rows pool", "how many rows there are, and partners to draw from"),
    (U32, "row_columns partner_columns", "of the tables that the formulas read"),
    (U32, "lanes", "work-items that share a row"),
    (U32, "parts first_tile tile_length", "say which part owns a target"),
    (U32, "pieces shortest_lag instalment_steps", "say which instalment a synapse belongs to, if there are several"),
    (U32, "is_matrix first_target", "the target of a matrix's first column"),
    (U32, "first_source end_source", "of those in the bank at hand"),
    (U32, "column tile_columns ring_width ring_slots lag", "give a synapse's offset in the ring"),
    (U32, "is_uniform short_targets wide_amounts", "how a synapse is stored"),
)
MEASURES = _struct(
    "Measures",
    "Of one row's values, as plan/recipes.py describes them.",
    (I64, "synapses total_units", ""),
    (F64, "least_weight greatest_weight smallest_size grain total_size shortest_delay longest_delay", ""),
)
OF_WIRING = (DRAWING, JOB, MEASURES)


def drawings(formulas: Sequence[Formula | None]) -> Array:
    """What each of these formulas reads."""
    table = np.zeros(len(formulas), DRAWING)
    for k, formula in enumerate(formulas):
        if formula is not None:
            table["numbers"][k, : len(formula.numbers)] = formula.numbers
            table["key0"][k], table["key1"][k] = formula.key
    return table
