"""What takes recordings during a run: Brian's monitors, and the queues of its pathways."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Array
from ..result import Result
from ..simulation import Simulation
from .events import Emitter, Generator
from .phases import Slot
from .queue import SpikeQueue


class Recorded:
    """The result of some steps, with each population's spikes decoded once."""

    def __init__(self, result: Result, simulation: Simulation, steps: int, made: Mapping[str, Any]) -> None:
        """`steps` are those of a tick, and `made` is what each declaration returned."""
        self.result, self.simulation, self.steps, self.made = result, simulation, steps, made
        self._spikes: dict[str, dict[str, Array]] = {}

    def spikes(self, emitter: Emitter) -> dict[str, Array]:
        if emitter.name not in self._spikes:
            spikes = self.result.spikes(emitter.name)
            self._spikes[emitter.name] = {"ids": spikes.ids, "ticks": emitter.ticks(spikes.steps), **spikes.values}
        return self._spikes[emitter.name]


class Listener:
    def __init__(self, slot: Slot, first: int) -> None:
        self.slot = slot
        #: The first tick that it has not yet taken.
        self.tick = first

    def timesteps(self, until: int) -> range:
        """Its own steps from its tick to just before this one."""
        return range(-(-self.tick // self.slot.period), -(-until // self.slot.period))

    def take(self, recorded: Recorded, until: int) -> None:
        """Its slot has come in all ticks before `until`."""
        raise NotImplementedError


class _SpikeListener(Listener):
    def __init__(self, slot: Slot, first: int, emitter: Emitter, chosen: range | None = None) -> None:
        super().__init__(slot, first)
        self.emitter, self._chosen = emitter, chosen
        #: Spikes that were found in an earlier phase of a tick, when a network operation came between.
        self._early: dict[str, Array] = {}

    def spikes(self, recorded: Recorded, until: int) -> dict[str, Array]:
        spikes = recorded.spikes(self.emitter)
        if self._early:
            spikes = {name: np.concatenate([self._early[name], each]) for name, each in spikes.items()}
        count = int(np.searchsorted(spikes["ticks"], until))
        self._early = {name: x[count:] for name, x in spikes.items()} if count < len(spikes["ticks"]) else {}
        ids, chosen = spikes["ids"][:count], self._chosen
        kept = slice(None) if chosen is None else (ids >= chosen.start) & (ids < chosen.stop)
        return {name: each[:count][kept] for name, each in spikes.items()}


def _append(monitor: Any, columns: Mapping[str, Any], count: int) -> None:
    old = int(monitor.variables["N"].item())
    if count:
        monitor.resize(old + count)
        monitor.variables["N"].set_value(old + count)
        for name, values in columns.items():
            monitor.variables[name].get_value()[old:] = values


def _subgroup_of(monitor: Any) -> range | None:
    source = monitor.source
    return range(source.start, source.stop) if "_source_N" in source.variables else None


class EventListener(_SpikeListener):
    def __init__(self, slot: Slot, first: int, emitter: Emitter, monitor: Any, names: Mapping[str, str]) -> None:
        """`names` gives what is recorded for each of the monitor's variables, other than `i` and `t`."""
        super().__init__(slot, first, emitter, _subgroup_of(monitor))
        self._monitor, self._names = monitor, names

    def take(self, recorded: Recorded, until: int) -> None:
        monitor, spikes = self._monitor, self.spikes(recorded, until)
        if not len(spikes["ids"]):
            return
        ids = spikes["ids"] - self._chosen.start if self._chosen else spikes["ids"]
        columns = {"i": ids, "t": spikes["ticks"] // self.slot.period * monitor.clock.dt_}
        columns |= {name: spikes[own] for name, own in self._names.items()}
        _append(monitor, {name: columns[name] for name in monitor.record_variables}, len(ids))
        counts = monitor.variables["count"].get_value()
        counts += np.bincount(ids, minlength=len(counts)).astype(counts.dtype)


class RateListener(_SpikeListener):
    def __init__(self, slot: Slot, first: int, emitter: Emitter, monitor: Any) -> None:
        super().__init__(slot, first, emitter, _subgroup_of(monitor))
        self._monitor = monitor

    def take(self, recorded: Recorded, until: int) -> None:
        steps, dt = self.timesteps(until), self._monitor.clock.dt_
        counts = np.bincount(self.spikes(recorded, until)["ticks"] // self.slot.period - steps.start, None, len(steps))
        columns = {"t": np.arange(steps.start, steps.stop) * dt, "rate": counts / dt / len(self._monitor.source)}
        _append(self._monitor, columns, len(steps))


class QueueListener(_SpikeListener):
    """Keeps a pathway's queue up to date, and puts what it holds back on its way."""

    def __init__(self, slot: Slot, first: int, emitter: Emitter, pathway: Any) -> None:
        super().__init__(slot, first, emitter)
        self.pathway: str = pathway.name
        self.queue: SpikeQueue = pathway.queue
        #: Those whose synapses are the pathway's.
        self.projections: list[str] = []
        emitter.is_recorded |= self.queue.longest > 0

    def take(self, recorded: Recorded, until: int) -> None:
        steps, ids, ticks = self.timesteps(until), np.zeros(0, int), np.zeros(0, int)
        if self.queue.longest:
            spikes = self.spikes(recorded, until)
            recent = np.searchsorted(spikes["ticks"], (steps.stop - self.queue.longest) * self.slot.period)
            ids, ticks = spikes["ids"][recent:], spikes["ticks"][recent:]
        self.queue.advance(len(steps), ids, ticks // self.slot.period - steps.start)

    def arrivals(self, steps: int) -> tuple[Array, Array]:
        """The synapses, and the step in which a spike reaches each. A tick takes so many steps."""
        synapses, waits = self.queue.arrivals()
        return synapses, (self.timesteps(self.tick).start + waits) * self.slot.period * steps + self.slot.phase


class GeneratorListener(Listener):
    def __init__(self, first: int, generator: Generator) -> None:
        super().__init__(generator.slot, first)
        self._generator = generator

    def take(self, recorded: Recorded, until: int) -> None:
        if steps := self.timesteps(until):
            self._generator.show(steps[-1])


class SpaceListener(Listener):
    """Lets a network operation look at a group's `spikes`, or at its other events."""

    def __init__(self, slot: Slot, first: int, space: Any, population: str, held: str) -> None:
        super().__init__(slot, first)
        self._space, self._population, self._held = space, population, held

    def _fetch(self, simulation: Simulation) -> Array:
        ids = np.flatnonzero(simulation.get(self._population, self._held)[0])
        return np.concatenate([ids, np.full(self._space.size - len(ids), len(ids))])

    def take(self, recorded: Recorded, until: int) -> None:
        self._space.device.stale[self._space] = partial(self._fetch, recorded.simulation)


class Column(NamedTuple):
    """Where a variable of a `StateMonitor` is sampled."""

    part: str
    name: str
    #: The steps from the monitor's own to that of the sample.
    lag: int
    #: The name of the declaration that records it.
    probe: str = ""


class StateListener(Listener):
    def __init__(self, slot: Slot, first: int, monitor: Any, columns: Mapping[str, Column], ids: Sequence[int]) -> None:
        super().__init__(slot, first)
        self._monitor, self._columns = monitor, columns
        self.ids, self._places = np.unique(ids, return_inverse=True)
        #: For an `EventClock`, the ticks whose samples it keeps.
        self.listed: Array | None = None

    def _values(self, recorded: Recorded, column: Column, steps: range) -> Array:
        every = self.slot.period * recorded.steps
        sampled = np.arange(steps.start, steps.stop) * every + self.slot.phase + column.lag
        trace = recorded.result.trace(recorded.made[column.probe])
        values = trace.values[0]
        if len(values):
            values = values[(sampled[0] - round(trace.times[0] / recorded.simulation.network.clock.dt)) // every :]
        values = values[: len(steps)]
        if len(values) < len(steps):  # The last waits in its variable for a step that has not begun.
            values = np.concatenate([values, recorded.simulation.get(column.part, column.name)[:, self.ids]])
        return (
            values
            if len(self.ids) == len(self._places) and (np.diff(self._places) > 0).all()
            else values[:, self._places]
        )

    def take(self, recorded: Recorded, until: int) -> None:
        if steps := self.timesteps(until):
            columns = {name: self._values(recorded, column, steps) for name, column in self._columns.items()}
            timesteps, clock = np.arange(steps.start, steps.stop), self._monitor.clock
            if self.listed is None:
                columns["t"] = timesteps * clock.dt_
            else:
                _, due, numbers = np.intersect1d(timesteps * self.slot.period, self.listed, return_indices=True)
                columns = {name: values[due] for name, values in columns.items()}
                columns["t"] = clock.variables["times"].get_value()[numbers]
            _append(self._monitor, columns, len(columns["t"]))
