"""What a simulation holds beyond its network, as plain data; docs/files.md gives the schema."""

from typing import Any

import numpy as np

from ...lowering.context import Occasion
from ...lowering.values.fields import Field
from ...lowering.values.fixed_point import FixedPoint
from ...lowering.wiring.pathways import Axons
from ...network.spike_times import SpikeTimes
from ...plan.chunks import Chunk, Events
from ...recordings.collector import DivisionChunk, UnfinishedRun
from ...running.division_state import DivisionState
from .catalog import failure_entries, failures_from
from .packing import Record, entries
from .values import value_from, value_record

# The columns of each table.
STATE = "population values"
ON_THE_WAY = "population variable jumps integers exponent"
SET_VALUES = "part name values every start"
SET_WEIGHTS = "part weight step repeat"
SET_DELAYS = "part delay step repeat"
AXONS = "part pathway places delays"
RANDOM_SETS = "part name count"
SOURCES = "population ids steps counts bounds"
IN_FLIGHT = "part synapses steps counts bounds since"
RECENT = "population counts"
DEVICES = "name bit_exact"
PIECES = "first_row end_row first_step end_step spikes traces counts"
SPIKES = "first_step codes bounds first_row end_step values"

_DIVISION = (
    "realizations origins step numerics_version state on_the_way set_values set_weights random_sets sources recent "
    "failures set_delays axons in_flight"
)


def table(columns: str, rows: Any) -> list[Record]:
    """Makes a list of records. In a dict by name, users' names could be mistaken for keys of the format."""
    return [dict(zip(columns.split(), row, strict=True)) for row in rows]


def rows_of(records: list[Record], columns: str) -> list[list[Any]]:
    return [entries(record, columns) for record in records]


def division_record(moment: DivisionState) -> Record:
    return {
        "realizations": moment.realizations,
        "origins": moment.origins,
        "step": moment.step,
        "numerics_version": moment.numerics,
        "state": None if moment.state is None else table(STATE, moment.state.items()),
        "on_the_way": table(ON_THE_WAY, ((*key, x.integers, x.exponent) for key, x in moment.pending.items())),
        "set_values": table(SET_VALUES, ((*key, x.values, x.every, x.start) for key, x in moment.constants.items())),
        "set_weights": table(SET_WEIGHTS, ((k, value_record(x), *when) for k, (x, when) in moment.weights.items())),
        "set_delays": table(SET_DELAYS, ((k, value_record(x), *when) for k, (x, when) in moment.delays.items())),
        "axons": table(AXONS, ((*key, *x) for key, x in moment.axons.items())),
        "random_sets": table(RANDOM_SETS, ((*key, count) for key, count in moment.random_sets.items())),
        "sources": table(
            SOURCES, ((k, x.neurons, x.stamps, x.counts, x.bounds) for k, x in moment.spike_times.items())
        ),
        "in_flight": table(
            IN_FLIGHT,
            ((k, x.neurons, x.stamps, x.counts, x.bounds, moment.listed_until[k]) for k, x in moment.in_flight.items()),
        ),
        "recent": table(RECENT, moment.spike_history.items()),
        "failures": failure_entries(moment.failures),
    }


def _edge_value_from(record: Record) -> Any:
    value = value_from(record)
    return np.asarray(value) if isinstance(value, float) else value


def division_from(record: Record) -> DivisionState:
    realizations, origins, step, numerics, state, *changes = entries(record, _DIVISION)
    pending, values, weights, draws, sources, recent, failures, delays, axons, in_flight = changes
    if state is None and (step or any(changes)):
        raise ValueError("a division that has started lacks its state")
    return DivisionState(
        realizations,
        origins,
        step,
        None if state is None else dict(rows_of(state, STATE)),
        {(name, variable, jumps): FixedPoint(*x) for name, variable, jumps, *x in rows_of(pending, ON_THE_WAY)},
        {(part, name): Field(*field) for part, name, *field in rows_of(values, SET_VALUES)},
        {part: (_edge_value_from(weight), Occasion(*when)) for part, weight, *when in rows_of(weights, SET_WEIGHTS)},
        {name: SpikeTimes(*spikes) for name, *spikes in rows_of(sources, SOURCES)},
        dict(rows_of(recent, RECENT)),
        {(part, name): count for part, name, count in rows_of(draws, RANDOM_SETS)},
        numerics,
        failures=failures_from(failures),
        delays={part: (_edge_value_from(x), Occasion(*when)) for part, x, *when in rows_of(delays, SET_DELAYS)},
        axons={(part, label): Axons(*x) for part, label, *x in rows_of(axons, AXONS)},
        in_flight={part: SpikeTimes(*spikes) for part, *spikes, _ in rows_of(in_flight, IN_FLIGHT)},
        listed_until={part: since for part, *_, since in rows_of(in_flight, IN_FLIGHT)},
    )


def unfinished_record(unfinished: UnfinishedRun) -> Record:
    def row(rows: range, chunk: Chunk) -> tuple[Any, ...]:
        spikes = table(
            SPIKES, ((x.first_step, x.codes, x.bounds, x.first_row, x.end_step, x.values) for x in chunk.events)
        )
        return rows.start, rows.stop, chunk.steps.start, chunk.steps.stop, spikes, chunk.traces, chunk.counts

    return {
        "first_step": unfinished.start,
        "opening_spikes": unfinished.opening,
        "pieces": table(PIECES, (row(recorded.rows, recorded.chunk) for recorded in unfinished.chunks)),
        "devices": table(DEVICES, unfinished.devices.items()),
    }


def unfinished_from(record: Record) -> UnfinishedRun:
    start, opening, recorded, devices = entries(record, "first_step opening_spikes pieces devices")
    chunks = [
        DivisionChunk(
            range(row, end_row), Chunk(range(step, end), [Events(*x) for x in rows_of(spikes, SPIKES)], *others)
        )
        for row, end_row, step, end, spikes, *others in rows_of(recorded, PIECES)
    ]
    return UnfinishedRun(start, opening, chunks, dict(rows_of(devices, DEVICES)))
