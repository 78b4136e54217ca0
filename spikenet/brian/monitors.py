"""Translates Brian's monitors."""

from typing import Any

from ..network.network import Network
from .blocks import Block, block_for
from .code import Code
from .events import Emitter, Event
from .listeners import Column, EventListener, RateListener, StateListener
from .parts import Population, Selection, time_of
from .phases import Slot
from .program import Program

_RECORDED = "_to_record_"


def _copies(block: Block, wish: str, left_out: tuple[str, ...] = ()) -> dict[str, str]:
    """Runs a monitor's code, and keeps what it records in variables of their own."""
    for statement in block.code.statements:
        block.run(statement)
    names = [each.target.removeprefix(_RECORDED) for each in block.code.statements if each.target.startswith(_RECORDED)]
    return {x: block.hidden(f"{wish}_{x}", block.name(_RECORDED + x)) for x in names if x not in left_out}


def add_state_monitor(program: Program, monitor: Any, code: Code) -> None:
    period, selection = program.clocks.period(monitor.clock), program.selection(monitor.source)
    part, ids = selection.part, monitor.record + (monitor.source.start if selection.positions is not None else 0)
    if not len(ids):
        slot, columns = Slot(program.phases.place(), period), {}
    elif isinstance(part, Population):
        block = block_for(program, selection, code, period)
        wish = monitor.name if program.keeps_names else "_recorded"
        slot, columns = block.slot, {name: Column(part.name, own, 1) for name, own in _copies(block, wish).items()}
        block.close()
    else:  # Event-driven synapses are sampled after their pathways of the same step.
        block = Block(program, selection, code, period)
        slot, columns = (
            block.slot,
            {x: Column(part.name, block.name(f"_source_{x}"), 0) for x in monitor.record_variables},
        )
        program.phases.wrote(part)
    listener = StateListener(slot, program.clocks.first, monitor, columns, ids)
    listener.listed = program.clocks.listed(monitor.clock)
    program.listeners.append(listener)
    for name, column in columns.items():

        def declare(network: Network, _: str, column: Column = column) -> object:
            every, start = (time_of(network, x) for x in (period * program.phases.steps, slot.phase + column.lag))
            return network.record(network[column.part][listener.ids], column.name, every, start=start)

        probe = program.declare("trace", (column, slot, listener.ids.tobytes()), {}, declare)
        columns[name] = column._replace(probe=probe)


def add_event_monitor(program: Program, monitor: Any, code: Code, source: Event | Emitter) -> None:
    names: dict[str, str] = {}
    if not monitor.record_variables - {"i", "t"}:
        emitter = source.emitter(code) if isinstance(source, Event) else source
    elif isinstance(source, Event):
        own = Selection(source.population)
        read = code.references(code.named)
        if source.is_present() and not program.phases.must_wait(program.foreign(read, own)):
            block, emitter = block_for(program, own, code, source.period), source.emitter(code)
            names = _copies(block, "_recorded", ("i", "t"))
            block.close()
        else:
            block = source.relay(code, [each.variable for each in read])
            names, emitter = _copies(block, "_recorded", ("i", "t")), source.relayed(block)
    else:
        raise NotImplementedError(f"'{monitor.name}' records variables of a spike generator")
    emitter.is_recorded = True
    emitter.variables += names.values()
    slot = emitter.slot._replace(phase=program.phases.place())
    program.listeners.append(EventListener(slot, program.clocks.first, emitter, monitor, names))


def add_rate_monitor(program: Program, monitor: Any, emitter: Emitter) -> None:
    emitter.is_recorded = True
    slot = emitter.slot._replace(phase=program.phases.place())
    program.listeners.append(RateListener(slot, program.clocks.first, emitter, monitor))
