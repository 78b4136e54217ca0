"""The role that each variable of a population plays, given the projections and inputs of its network."""

from collections.abc import Collection, Iterator
from itertools import product

import numpy as np

from ..base.errors import InputError
from ..equations.synapse import event_of
from ..equations.system import INPUT, IS_AN_INPUT
from .inputs import Clamp, Input, Waveform
from .population import TISSUE_CURRENT, TISSUE_VOLTAGE, Cells, Population
from .projection import End, NeuronVariable, Output, Projection
from .synapses import SynapseValues


def _outputs(edges: Collection[Projection], population: Population) -> Iterator[Output]:
    return (output for each in edges for output in each.outputs if output.variable.population is population)


def summed_variables(edges: Collection[Projection], population: Population) -> set[str]:
    """The variables that are worked out afresh on each step, from other cells."""
    summed = {output.variable.name for output in _outputs(edges, population) if output.is_summed}
    return summed | ({TISSUE_CURRENT} if population.surface_to_volume else set())


def _moved_variables(edges: Collection[Projection], inputs: Collection[Input], population: Population) -> set[str]:
    names = population.model.changing if isinstance(population, Cells) else set()
    names |= {output.variable.name for output in _outputs(edges, population) if not output.is_summed}
    return names | {name for x in inputs if x.target.population is population for name in x.changes}


def _is_delayed_variable(read: NeuronVariable, projection: Projection) -> bool:
    """Even if only `set` changes it, it then has a past."""
    cells, values = read.population, projection.state
    delays = isinstance(values, SynapseValues) and values.delays_signals and projection.may_be_delayed
    if not delays or read.end != End.PRE or not isinstance(cells, Cells):
        return False
    return read.name in cells.model.equations.variables and read.name not in cells.sampled


def watched_variables(edges: Collection[Projection], inputs: Collection[Input], population: Population) -> set[str]:
    """The stored variables that edges read. What a `Synapse` reads can also be a constant."""
    reads = [(x, each) for each in edges for x in each.reads.values() if x.population is population]
    moved = _moved_variables(edges, inputs, population) if reads else set()
    delayed = {x.name for x, each in reads if _is_delayed_variable(x, each)} - summed_variables(edges, population)
    diffusing = {TISSUE_VOLTAGE} if population.surface_to_volume else set()
    return delayed | diffusing | {x.name for x, each in reads if x.name in moved or not each.synapse}


def stateful_variables(edges: Collection[Projection], inputs: Collection[Input], population: Population) -> set[str]:
    """The variables that must be stored from step to step."""
    changing = watched_variables(edges, inputs, population) | _moved_variables(edges, inputs, population)
    return changing - input_variables(population)


def input_variables(population: Population) -> set[str]:
    """Those that hold only what arrives in a step."""
    return population.model.equations.flagged[INPUT] if isinstance(population, Cells) else set()


def require_inputs_only_added_to(part: Projection | Input) -> None:
    """They exist only within their cells' step."""
    uses: list[tuple[Population, str, str]] = []
    if isinstance(part, Clamp):
        uses.append((part.target.population, part.variable, "clamp it"))
    elif isinstance(part, Projection):
        assigned = part.state.model.written_in_order if isinstance(part.state, SynapseValues) else set()
        uses += [(x.population, x.name, "read it; assign it to a variable in update=") for x in part.reads.values()]
        for (end, cells, name), is_summed in part.outputs:
            uses += [(cells, name, "sum into it; a sum needs no flag")] * is_summed
            uses += [(cells, name, "assign it")] * (end.key(name) in assigned)
    for cells, name, use in uses:
        if name in input_variables(cells):
            raise InputError(f"{cells.describe(name)} {IS_AN_INPUT}, so {part.name!r} cannot {use}")


def has_counted_spikes(edges: Collection[Projection], population: Population) -> bool:
    """Whether clock-driven synapses get its spikes without a delay, and so read how many it has just had."""
    for projection in edges:
        for label in (
            projection.state.pathways
            if isinstance(projection.state, SynapseValues) and projection.is_clock_driven
            else ()
        ):
            ends = {"on_pre": projection.pre, "on_post": projection.post, "on_modulator": projection.modulator}
            if (
                (end := ends.get(event_of(label))) is not None
                and end.population is population
                and projection.may_be_immediate(label)
            ):
                return True
    return False


def require_waveforms_unread(edges: Collection[Projection], inputs: Collection[Input]) -> None:
    """A waveform is added within its cells' own step, so edges would read the value without it."""
    for projection, waveform in product(edges, (x for x in inputs if isinstance(x, Waveform))):
        for end, cells, name in projection.reads.values():
            is_added_to = cells is waveform.target.population and name == waveform.variable
            if is_added_to and np.isin(projection.selections[end].ids, waveform.target.ids).any():
                raise InputError(
                    f"{projection} reads {cells.describe(name)}, and would not see what {waveform.name!r} adds to "
                    "it; assign it to a variable in update=, and read that"
                )
