"""Where spikes and custom events come from: thresholds and spike generators."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..network.network import Network
from .arrays import ranges, values_of
from .blocks import Block, block_for
from .code import Code
from .parts import Declaration, Population, Selection, constant, time_of
from .phases import Slot
from .program import Program


class Emitter:
    """A population whose spikes are one event of a group."""

    def __init__(self, program: Program, name: str, slot: Slot, key: Hashable) -> None:
        """What takes the spikes waits for the `key`."""
        self.name, self.slot, self.key, self._program = name, slot, key, program
        self.is_recorded = False
        #: The variables that are recorded with the spikes.
        self.variables: list[str] = []
        program.add(self._recording)

    def _recording(self) -> Declaration:
        def declare(network: Network, _: Any) -> None:
            if self.is_recorded:
                network.record_spikes(self.name, variables=self.variables)

        return Declaration(f"spikes of {self.name}", (self.is_recorded, *self.variables), {}, declare)

    def ticks(self, stamps: Array) -> Array:
        return (stamps.astype(np.int64) - 1 - self.slot.phase) // self._program.phases.steps


class Generator(Emitter):
    """The spikes of a `SpikeGeneratorGroup`, as they are seen `lag` of its steps later."""

    def __init__(self, program: Program, group: Any, lag: int = 0) -> None:
        slot = Slot(program.phases.place(), program.clocks.period(group.clock))
        super().__init__(program, program.name(group.name + "_before" * lag, "group"), slot, self)
        self.group = group
        self._variables, self._size, self._lag, self._is_active = group.variables, len(group), lag, group.active
        space = values_of(group.variables["_spikespace"])
        #: The first of its steps in this run, and what the step before left.
        self._start, self._left = -(-program.clocks.first // slot.period), space[: space[-1]].copy()
        #: Set this to declare the spikes of so many ticks with the network. Otherwise they are injected.
        self.declared_ticks = 0
        program.add(lambda: Declaration(self.name, self._size, {}, self._declare), is_population=True)
        program.phases.wrote(self)
        program.generators.append(self)

    def _declare(self, network: Network, _: Any) -> None:
        ids, stamps = self.spikes(0, self.declared_ticks)
        network.spike_source(self.name, self._size, ids, time_of(network, stamps))

    @property
    def period(self) -> int:
        """In its own steps; 0 if it does not repeat."""
        return int(values_of(self._variables["_period_bins"])[0])

    def _between(self, first: int, last: int) -> tuple[Array, Array]:
        """The numbers and own steps of the listed spikes, from the first of those steps to just before the last."""
        bins, period = values_of(self._variables["_timebins"]), self.period
        starts = np.arange(first // period, -(-last // period)) * period if period else np.zeros(1, int)
        ends = np.clip([first - starts, last - starts], 0, np.iinfo(bins.dtype).max).astype(bins.dtype)
        lows, highs = np.searchsorted(bins, ends)
        chosen = ranges(lows, highs)
        return chosen, bins[chosen] + np.repeat(starts, highs - lows)

    def spikes(self, first: int, last: int) -> tuple[Array, Array]:
        """The neurons and the stamps of those from the first tick to just before the last."""
        first, last = (-(-each // self.slot.period) for each in (first, last))
        chosen, steps = self._between(*(max(x - self._lag, self._start) * self._is_active for x in (first, last)))
        ids, steps = values_of(self._variables["neuron_index"])[chosen], steps + self._lag
        if self._lag and first <= self._start < last:
            ids, steps = np.append(self._left, ids), np.append(np.full(len(self._left), self._start), steps)
        return ids, steps * self.slot.period * self._program.phases.steps + self.slot.phase + 1

    def show(self, step: int) -> None:
        """Leaves the group's own arrays as Brian does after this one of its steps."""
        chosen, _ = self._between(step, step + 1)
        space = self._variables["_spikespace"].get_value()
        space[: len(chosen)], space[-1] = values_of(self._variables["neuron_index"])[chosen], len(chosen)
        bins = values_of(self._variables["_timebins"])
        latest = min(step % self.period if self.period else step, np.iinfo(bins.dtype).max)
        self._variables["_lastindex"].set_value(np.searchsorted(bins, bins.dtype.type(latest), "right"))


class Event:
    """One event of a group. What comes before its threshold in a tick sees the event of the tick before."""

    def __init__(self, program: Program, group: Any, name: str) -> None:
        self._program, self._name, self._label = program, name, f"{group.name}_{name}"
        self.population, self.period = program.population(group), program.clocks.period(group.clock)
        self._is_main = name == "spike" or "spike" not in group.events
        self._block: Block | None = None
        #: The first is true from the threshold's phase to the next, and the second until the next threshold.
        self._flag = self._held = ""
        self._emitter: Emitter | None = None

    def test(self, code: Code, ends_refractory: bool) -> None:
        """Writes the threshold."""
        population, program = self.population, self._program
        self._block = block = block_for(program, Selection(population), code, self.period)
        for statement in code.statements:
            block.run(statement)
        self._flag = block.hidden(f"_{self._name}", f"{block.due} and {block.name('_cond')}")
        population.definitions[self._flag] += " (input)"  # It takes no memory, until a later phase reads it.
        for name, value in (("not_refractory", "0"), ("lastspike", block.name("t"))) if ends_refractory else ():
            own = population.variable(code.variables[name])
            block.lines.append((own, f"where({self._flag} > 0, {value}, {own})"))
            program.phases.wrote(code.variables[name])
        block.close()
        program.phases.wrote(self)
        if self._held:
            self._hold(block)

    def _hold(self, block: Block) -> None:
        block.lines.append((self._held, f"where({block.due}, {self._flag}, {self._held})"))

    def flag(self, reader: Block) -> str:
        """A variable that tells a block whether an element had the event."""
        if self._block is not None and reader.slot.phase - self._block.slot.phase <= 1:
            if reader.slot.phase > self._block.slot.phase:
                self.population.definitions[self._flag] = ": 1"
            return self._flag
        return self.held(is_read_first=self._block is None)

    def held(self, is_read_first: bool = True) -> str:
        """A variable that says whether an element had the event at the last threshold of this run."""
        if not self._held:
            self._held = self.population.define("_held")
            if self._block is not None:
                self._hold(self._block)
        if is_read_first and (self.population.name, self._held) not in self._program.cleared:
            self._program.cleared.append((self.population.name, self._held))
        return self._held

    def is_present(self) -> bool:
        """Whether the group itself spikes for the event, in the present phase."""
        return self._can_spike() and self._block is not None and self._block.slot.phase == self._program.phases.present

    def _can_spike(self) -> bool:
        return self._block is not None and self._is_main and self.population.threshold in (None, self._flag)

    def emitter(self, code: Code) -> Emitter:
        """For the code that comes next."""
        if self._emitter is not None:
            return self._emitter
        if self._block is None:
            return self.relayed(self.relay(code))
        if self._can_spike():
            self.population.threshold = self._flag
            self._emitter = Emitter(self._program, self.population.name, self._block.slot, self)
        else:
            self._emitter = self.relayed(self.relay(code))
        return self._emitter

    def relay(self, code: Code, reads: Any = ()) -> Block:
        """A block of a new population, with an element for each of the group's."""
        population = self._program.new_population(self._label, self.population.size)
        return Block(self._program, Selection(population), code, self.period, [self, *reads])

    def relayed(self, block: Block) -> Emitter:
        """Closes such a block, whose population then spikes for the event."""
        population = block.part
        assert isinstance(population, Population)
        own = constant(np.arange(population.size), is_fixed=True)
        had_event = block.link(self.population, self.flag(block), own, "event")
        population.threshold = block.hidden("_event", f"{block.due} and {had_event}")
        block.close()
        return Emitter(self._program, population.name, block.slot, (population, population.threshold))
