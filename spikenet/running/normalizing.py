"""The normalizations that a network declares. A run is cut at their steps, and the engine scales the weights there."""

import numpy as np

from ..base.clock import LAST_STEP
from ..network.periodic import Normalizing
from .loaded_division import LoadedDivision


def normalize_if_due(division: LoadedDivision) -> int:
    """Call this just before a step. Returns the next step, after that one, before which it must be called again."""
    network, now, soonest = division.lowered.network, division.engine.step, LAST_STEP
    for name, declared in sorted((key, x) for key, x in network.inputs.items() if isinstance(x, Normalizing)):
        if not len(declared.target):
            continue
        values = division.lowered.parts[name].constants
        start, stop, every = (
            int(network.clock.steps(values[each].values.flat[0], name)) if each in values else LAST_STEP
            for each in ("start", "stop", "every")
        )
        if now in range(start, stop, every):
            given = values["total"].at(now)
            totals = np.full((len(given), declared.target.population.size), np.nan)
            totals[:, declared.target.ids] = given
            division.normalize(declared.projection.name, totals)
        following = start + max((now - start) // every + 1, 0) * every
        soonest = min(soonest, following) if following < stop else soonest
    return soonest
