"""Finds the variables of plastic synapses that can be stored once for an axon or for a target."""

from typing import Any

from ...equations.symbols import Supplied
from ...equations.synapse import REGULARLY, WEIGHT, event_of, pathway_name
from ...network.projection import End, Projection
from ...network.synapses import SynapseValues, is_one_value
from ...plan import Level


def _has_one_delay(projection: Projection, state: SynapseValues, label: str) -> bool:
    """Whether a pathway other than on_pre reaches all of a target's synapses in the same step."""
    name = pathway_name(label)
    derived = projection.delay if name in state.model.synapse.derived_delays else None
    return (delay := projection.pathway_delays.get(name, derived)) is None or is_one_value(delay)


def levels_of(projection: Projection, state: SynapseValues) -> dict[str, Level]:
    """A variable is shared if nothing can make it differ between the synapses that share it."""
    rule, values = state.model, state.values
    uniform: set[Any] = {name for name in rule.equations.parameters if is_one_value(values[name])}
    uniform |= {Supplied.DT, Supplied.TIME}
    levels = dict.fromkeys(rule.changing, Level.SYNAPSE)
    at_once = [x for x in rule.events if x not in ("on_pre", REGULARLY) and _has_one_delay(projection, state, x)]
    for level, events, end in ((Level.AXON, ["on_pre"], End.PRE), (Level.TARGET, at_once, End.POST)):
        foreign = {each.target for label, block in rule.events.items() if label not in events for each in block}
        names = {x for x in levels if levels[x] == Level.SYNAPSE and is_one_value(values[x])} - foreign
        names -= {WEIGHT, *rule.drives}
        own_end = {name for name, each in projection.reads.items() if each.end == end}
        while differing := {x for x in names if not (names | uniform | own_end).issuperset(rule.inputs_of(x))}:
            names -= differing
        levels |= dict.fromkeys(names, level)
    return levels


def is_same_along_axons(projection: Projection, state: SynapseValues) -> bool:
    """Whether all the state of clock-driven synapses can be stored, and integrated, once for each axon."""
    model = state.model
    labels = {label for label, block in state.pathways.items() if any(x.target in model.changing for x in block)}
    apart = {*projection.pathway_delays, *model.synapse.derived_delays}
    if not model.changing or any(event_of(x) != "on_pre" or pathway_name(x) in apart for x in labels):
        return False
    same: set[Any] = {
        name for name in (*model.changing, *model.equations.parameters) if is_one_value(state.values[name])
    }
    same |= {Supplied.DT, Supplied.TIME, *(key for key, read in projection.reads.items() if read.end == End.PRE)}
    return WEIGHT not in model.changing and all(same.issuperset([x, *model.inputs_of(x)]) for x in model.changing)
