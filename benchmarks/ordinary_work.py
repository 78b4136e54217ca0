"""A simple model of the time that one step of an ordinary network needs on an H100.

It is the sum of four terms: arithmetic, synaptic events, bytes and barriers. The constants are the card's own, or were
measured with hand-written kernels and PyTorch. None is fitted to spikenet.
"""

from .ordinary_cells import MODELS
from .ordinary_draws import DT, Draw

OPERATIONS = 132 * 128 * 1.755e9  # a second: units, lanes and clock, without fused multiply-add
REGISTER_BYTES, CACHE_BYTES = 132 * 2**18, 50e6
MEMORY_SPEED = 2.35e12  # bytes a second, in PyTorch's product of a matrix and a vector
HOST_SPEED = 64e9  # bytes a second over PCIe 5
CACHED_EVENTS, UNCACHED_EVENTS = 63e9, 9e9  # atomic additions a second, by hand, within and beyond the cache
BARRIER = 1.3e-6  # a whole step of 4,000 cells by hand, which is nearly all waiting
CELLS_OF_A_UNIT = 4096

#: Philox4x32-10 has 60 integer operations, which run at half speed. Then comes a search, or Box and Muller's formula.
INPUT_OPERATIONS = {"constant": 0, "Poisson": 140, "noise": 180}
#: For each spike of a source: its target and weight. STDP writes the weight back, and each spike of a target reads and
#: writes a scattered sector of 32 bytes.
EVENT_BYTES = {"static": 8, "short-term": 8, "STDP": 12 + 64}


def cell_operations(draw: Draw) -> int:
    return MODELS[draw.model].operations * (2 if draw.method == "rk2" else 1) + INPUT_OPERATIONS[draw.input]


def events(draw: Draw, rates: list[float]) -> dict[str, float]:
    """The synaptic events in one step of all realizations, for each kind of synapse."""
    found = dict.fromkeys(EVENT_BYTES, 0.0)
    for projection in draw.projections:
        found[projection.kind] += draw.synapses(projection) * rates[projection.source] * DT / 1000 * draw.batch
    return found


def h100_seconds(draw: Draw, rates: list[float]) -> dict[str, float]:
    """The terms for one step of all realizations, given each population's measured rate."""
    cells, by_kind = draw.size * draw.batch, events(draw, rates)
    shortest, longest = (round(delay / DT) for delay in draw.projections[0].delay)
    busy_sums = cells * 4 * len({projection.variable for projection in draw.projections}) * (longest - shortest + 1)
    state = cells * 4 * MODELS[draw.model].words
    moved = 2 * state * (state > REGISTER_BYTES) + sum(EVENT_BYTES[kind] * count for kind, count in by_kind.items())
    spikes = sum(each.size * rate for each, rate in zip(draw.populations, rates, strict=True)) * DT / 1000
    returned = 4 * draw.batch * (spikes * (draw.recording == "spikes") + draw.populations[0].traced)
    return {
        "arithmetic": cells * cell_operations(draw) / OPERATIONS,
        "events": sum(by_kind.values()) / (CACHED_EVENTS if busy_sums < CACHE_BYTES else UNCACHED_EVENTS),
        "bytes": moved / MEMORY_SPEED + returned / HOST_SPEED,
        # A network that outgrows one unit also needs all its units to meet, once within the shortest delay.
        "barriers": BARRIER * (1 + (draw.size > CELLS_OF_A_UNIT) / max(shortest, 1)),
    }
