"""What all pathways share, and those of synapses that are a population."""

from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.clock import LONGEST_DELAY
from ..network.network import Network
from ..network.wiring import Edges
from .arrays import values_of
from .blocks import Block
from .code import Code
from .events import Emitter
from .listeners import QueueListener
from .parts import Population, Value, constant, time_of
from .phases import Slot
from .program import Program
from .writes import run_statements


def delay_of(program: Program, listener: QueueListener) -> Value:
    """In steps, from the stamp of a spike to the step of its pathway's phase."""
    slot, phases, delays = listener.slot, program.phases, listener.queue.delays

    def compute() -> Array:
        steps = delays * slot.period * phases.steps + slot.phase - listener.emitter.slot.phase - 1
        if steps.max() > LONGEST_DELAY:
            most = LONGEST_DELAY * program.clocks.tick / phases.steps
            raise NotImplementedError(
                f"'{listener.pathway}' has a delay above the {most:.3g} s that this network allows"
            )
        return steps

    return Value(compute, is_fixed=True)


def ends_of(indices: Any) -> Value:
    return Value(lambda: values_of(indices), (indices,), is_fixed=True)


def listen(program: Program, pathway: Any, emitter: Emitter, reads: Any = ()) -> QueueListener:
    """Finds the pathway's phase."""
    slot = Slot(program.phases.place([emitter.key, *reads]), emitter.slot.period)
    program.listeners.append(listener := QueueListener(slot, program.clocks.first, emitter, pathway))
    return listener


def deliver(
    program: Program, pathway: Any, listener: QueueListener, target: Population, entries: Value, weight: Value
) -> str:
    """Declares static synapses, and returns the variable of the target that they reach."""
    variable, source = target.define("_input", ": 1 (input)"), listener.emitter.name

    def declare(network: Network, name: str, pre: Array, post: Array, delay: Any, weight: Any) -> None:
        edges, delay = Edges(pre, post), time_of(network, delay)
        network.connect(source, target.name, variable, edges, weight=weight, delay=delay, exact=True, name=name)

    values = {"pre": ends_of(pathway.synapse_sources), "post": entries, "delay": delay_of(program, listener)}
    name = program.declare(
        "static", (source, target.name, variable), values | {"weight": weight}, declare, pathway.name
    )
    listener.projections.append(name)
    return variable


def add_for_population(program: Program, pathway: Any, code: Code, listener: QueueListener) -> None:
    """Each synapse or axon is an element of a population, which static synapses tell of its spikes."""
    population, selection = program.population(pathway.synapses), program.selection(pathway.synapses)
    synapses, weight = np.arange(len(pathway.synapses)), constant(1.0)
    if population.axons:  # One of its synapses speaks for each.
        first = population.axons.first
        weight = Value(lambda: np.bincount(first, minlength=len(synapses)), (pathway.synapse_sources,))
    each = Value(lambda: population.elements_of(synapses), (pathway.synapse_sources,), is_fixed=True)
    arrived = deliver(program, pathway, listener, population, each, weight)
    if (repeats := pathway.queue.most_at_once()) > 1:  # A later one may come in a later phase.
        block = Block(program, selection, code, listener.slot.period)
        arrived, count = population.define("_arrivals"), arrived
        block.lines.append((arrived, f"where({block.due}, {count}, {arrived})"))
        block.close()
    for repeat in range(repeats):
        run_statements(program, selection, code, listener.slot.period, lambda _, r=repeat: f"{arrived} > {r}")


def prepare_queue(pathway: Any) -> None:
    synapses = pathway.synapses
    if not len(synapses) and not synapses._connect_called:
        raise TypeError(f"'{synapses.name}' has no synapses: call its connect, or set its active to False")
    pathway.queue.prepare(
        values_of(pathway.variables["delay"]), pathway.source.clock.dt_, values_of(pathway.synapse_sources).copy()
    )
