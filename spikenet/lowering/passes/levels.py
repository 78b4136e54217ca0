"""Finds the variables of plastic synapses that can be stored once for an axon or for a target."""

from typing import Any

from ...equations.symbols import Supplied
from ...equations.synapse import EVENTS, WEIGHT, event_of, pathway_name
from ...network.projection import SPIKING_END, End, Projection
from ...network.synapses import SynapseValues, is_one_value
from ...plan import Level


def levels_of(projection: Projection, state: SynapseValues) -> dict[str, Level]:
    """A variable is shared if nothing can make it differ between the synapses that share it."""
    rule, values = state.model, state.values
    uniform: set[Any] = {name for name in rule.equations.parameters if is_one_value(values[name])}
    uniform |= {Supplied.DT, Supplied.TIME}
    levels = dict.fromkeys(rule.changing, Level.SYNAPSE)
    for level, events in ((Level.AXON, EVENTS[:1]), (Level.TARGET, EVENTS[1:])):
        foreign = {each.target for event in EVENTS if event not in events for each in rule.events[event]}
        names = {x for x in levels if levels[x] == Level.SYNAPSE and is_one_value(values[x])} - foreign - {WEIGHT}
        own_end = {name for name, each in projection.reads.items() if each.end == SPIKING_END[events[0]]}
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
