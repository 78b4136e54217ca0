"""Recognizes the network of a job that spikenet 0.1.0 began, although the same source now has other defaults."""

import numpy as np

from .. import models
from ..equations import text
from ..equations.model import Model
from ..equations.synapse import BOUNDS
from ..io.migrations.checkpoints import drop_tolerances
from ..io.schema.network import network_record
from ..io.schema.packing import Record, digest_of
from ..network.network import Network
from ..network.population import Cells, Population

_CHANGED_DEFAULTS = ("method", "max_step", "spikes", "ranges", "reads", "tolerance")


def _outline(network: Network, rewritten: set[str]) -> Record:
    """Returns a network's record without what the release decides, such as the `rewritten` populations' models."""
    record = network_record(network)
    for population in record["populations"]:
        if population["name"] in rewritten:
            population["model"] = None
    plasticities = [projection["plasticity"] for projection in record["projections"] if projection["plasticity"]]
    for values in (plasticity["values"] for plasticity in plasticities):
        for name in values.keys() & BOUNDS:
            if not np.any(values[name]["values"]):  # A zero that was implied may be one for each realization.
                del values[name]
    owners = (*record["populations"], *record["couplings"], *plasticities)
    for model in filter(None, (owner.get("model") for owner in owners)):
        model.update(dict.fromkeys(_CHANGED_DEFAULTS))
    for stimulus in record["inputs"]:
        stimulus["rounds_width"] = None
    drop_tolerances(record)
    return record


def _definitions(model: Model) -> set[str]:
    return {definition.text for definition in text.definitions(model.definition["equations"])}


def _is_rewritten(old: Population | None, new: Population, built_in: set[str]) -> bool:
    """Whether `new` is of this built-in model, and whatever extends that is in `old` too."""
    if not isinstance(old, Cells) or not isinstance(new, Cells):
        return False
    own = _definitions(new.model)
    return all(line in own for line in built_in if "=" in line) and own - built_in <= _definitions(old.model)


def is_same_network(migrated: Network, present: Network) -> bool:
    """Whether they differ only in what has changed since: integrators, other defaults, and two built-in cells' text."""
    rewritten = {
        name
        for built_in in (_definitions(models.AdEx()), _definitions(models.Izhikevich()))
        for name, population in present.populations.items()
        if _is_rewritten(migrated.populations.get(name), population, built_in)
    }
    return digest_of(_outline(migrated, rewritten)) == digest_of(_outline(present, rewritten))
