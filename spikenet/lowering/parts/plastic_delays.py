"""What new delays mean for plastic synapses, which look their spikes up in the sources' history when these are due."""

import numpy as np

from ... import plan
from ...base.arrays import Array
from ...base.clock import Clock
from ...base.errors import InputError
from ...base.state_names import AXON_CLOCK, SYNAPSE_CLOCK
from ...network.edge_values import SynapseValue
from ...network.population import Cells
from ...network.projection import End, Projection
from ...plan import Level
from ...values.per_realization import ByRow
from .plastic_state import SynapseState


def one_for_batch(projection: Projection, delays: SynapseValue | ByRow) -> SynapseValue:
    if not isinstance(delays, ByRow):
        return delays
    if (delays.values != delays.values[0]).any():
        raise InputError(
            f"the realizations of {projection} run together, so they cannot get different delays. "
            "Give connect a PerRealization as its delay, or shared=False, and they will run apart."
        )
    return np.asarray(delays.values[0])


def require_same_reads(declared: Projection, changed: Projection) -> None:
    """Whether a synapse sees its source before the reset was settled by the declared delays."""
    cells, read = declared.pre.population, {each.name for each in declared.reads.values() if each.end == End.PRE}
    reset = {each.target for each in cells.model.reset} if isinstance(cells, Cells) else set()
    if (declared.shortest_delay == 0) != (changed.shortest_delay == 0) and (names := sorted(read & reset)):
        raise InputError(
            f"{declared} reads {names[0]}_pre, which the reset changes, so a delay of zero can neither come nor go; "
            "give these delays to connect"
        )


def require_none_in_flight(
    projection: Projection, old: plan.SynapseIndex, new: plan.SynapseIndex, history: Array, clock: Clock
) -> None:
    """A recent spike would be lost or moved or, if it has arrived and the new delay is longer, arrive again."""
    changes = old.delays[old.axons] != new.delays[new.axons]
    lags, sources = np.maximum(old.lags[old.axons], new.lags[new.axons])[changes], old.sources[old.axons][changes]
    spiked = history.any(axis=0)
    ages = np.where(spiked.any(axis=0), spiked.argmax(axis=0), np.inf)[sources]
    if (ages < lags).any():
        raise InputError(
            f"the delays of {projection} cannot be changed while spikes are on their way to its plastic synapses. "
            f"Set them before the first run, or once its sources have been silent for {clock.time(lags.max()):g} ms."
        )


def without_axons(state: SynapseState) -> dict[str, Array]:
    """All the state, which must be up to date, with what was stored for each axon now stored for each synapse."""
    return {
        SYNAPSE_CLOCK if name == AXON_CLOCK else name: (state.by_synapse if level == Level.AXON else state.stored)(name)
        for name, level in state.levels.items()
    }
