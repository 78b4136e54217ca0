"""Advances all populations one step at a time."""

from collections.abc import Callable, Iterator
from time import perf_counter

import numpy as np

from ...base.arrays import I32, Array
from ...plan import (
    SPIKE,
    Event,
    Link,
    Normalization,
    Period,
    PopulationPlan,
    Receiver,
    Recording,
    Snapshot,
)
from ...plan.chunks import Chunk, Events, by_copy, count_spikes, logged_notes, pairwise_mean
from ..engine import Engine, FailedRows, longest_chunk
from ..fanouts import ListedFanout
from ..storage import StoredPlan
from .evaluation import Evaluation, totals_of
from .plastic import normalized
from .separate_plastic import plastic_evaluation

_CHUNK_SECONDS = 0.2


def sample_now(engine: Engine, number: int, population: PopulationPlan) -> list[Array]:
    """The `samples` of some code for population `number`, on any engine's present state, before it consumes input."""
    plan, runner = engine.plan, Evaluation(population, engine.plan.realizations)

    def read(link: Link) -> Array:
        return engine.read(link.population, plan.state_number(link))

    runner.linked, runner.totals = [read(link) for link in population.links], totals_of(plan, read)
    state = [read(Link(number, name)) for name in population.state_names]
    return runner.evaluate(
        population.code.samples, engine.step, state, [np.zeros((), plan.real)] * population.code.receivers
    )


def sample_synapses(engine: Engine, number: int, population: PopulationPlan) -> list[Array]:
    """The same for plastic synapses."""
    state = [engine.read(number, k) for k in range(len(population.state_names))]
    plastic = plastic_evaluation(population, engine.plan.realizations)
    return plastic.sample(state, np.arange(population.size), engine.step, population.code.samples)


class Reference(Engine):
    device_name, schedule, bit_exact = "NumPy reference", "reference", True

    def _load(self, plan: StoredPlan, snapshot: Snapshot) -> None:
        self._load_tables(plan)
        self.step = snapshot.step
        rows = len(plan.realizations)
        self._state = [
            [
                np.broadcast_to(given.get(name, 0), (rows, population.length(k))).astype(population.code.state[k], "C")
                for k, name in enumerate(population.state_names)
            ]
            for population, given in zip(plan.populations, snapshot.state, strict=True)
        ]
        self._history = {
            k: np.broadcast_to(snapshot.spike_history.get(k, 0), (rows, depth, plan.populations[k].size)).astype(
                I32, "C"
            )
            for k, depth in plan.spike_history.items()
        }
        self._rings: dict[Receiver, Array] = {}
        for receiver in plan.receivers:
            ring = np.zeros((len(plan.realizations), self._depth, plan.populations[receiver.population].size), np.int64)
            ring[:, self._slots_ahead()] = snapshot.pending.get(receiver, 0)
            self._rings[receiver] = ring

    def release(self) -> None:
        self._state, self._rings, self._history = [], {}, {}

    def _load_tables(self, plan: StoredPlan) -> None:
        self.plan, self._depth = plan, plan.longest_lag + 1
        populations = list(enumerate(plan.populations))
        self._populations = {k: Evaluation(each, plan.realizations) for k, each in populations if not each.synapses}
        self._plastic = {k: plastic_evaluation(each, plan.realizations) for k, each in populations if each.synapses}
        self._logged = plan.watched_by(plan.spikes)

    def _slots_ahead(self) -> Array:
        return (self.step + np.arange(self.plan.longest_lag)) % self._depth

    def read(self, population: int, state: int) -> Array:
        values, about = self._state[population][state].copy(), self.plan.populations[population]
        for row, index in enumerate(about.synapses.by_row if about.synapses else ()):
            values[row, index.length(about.code.levels[state]) :] = 0
        return values

    def write(self, population: int, state: int, values: Array) -> None:
        self._state[population][state] = np.broadcast_to(values, self._state[population][state].shape).copy()

    def pending(self) -> dict[Receiver, Array]:
        return {receiver: ring[:, self._slots_ahead()] for receiver, ring in self._rings.items()}

    def spike_history(self) -> dict[int, Array]:
        return {number: each.copy() for number, each in self._history.items()}

    def normalize(self, population: int, how: Normalization) -> None:
        state, index = self._state[population], self.plan.plastic[population]
        if len(index.targets):
            old, state[how.weight] = state[how.weight], normalized(index, state[how.weight], how)
            if how.compensation is not None:
                state[how.compensation][state[how.weight] != old] = 0

    def run(self, steps: int, interrupted: Callable[[], bool], failed: FailedRows | None = None) -> Iterator[Chunk]:
        self._failed = failed = failed or FailedRows(np.zeros(len(self.plan.realizations), bool))
        # Arrays cannot leave out a row, so one that has failed is put back to this after each step.
        self._held = [[x.copy() for x in own] for own in self._state] if failed.go_on or failed.mask.any() else []
        end = self.step + steps
        while self.step < end and not interrupted():
            first, deadline = self.step, perf_counter() + _CHUNK_SECONDS
            last = min(end, first + longest_chunk(self.plan))
            self._samples: dict[Recording, list[Array]] = {each: [] for each in self.plan.traces}
            self._spikes = [np.empty((3, 0), np.int64)]  # rows, steps and neurons
            self._notes: list[tuple[Array, ...]] = []  # rows, steps, ids and values
            while self.step == first or (self.step < last and perf_counter() < deadline):
                self._one_step()
            yield self._chunk(range(first, self.step))

    def _one_step(self) -> None:
        step, finite, before = self.step, True, list(self._state)

        def read(link: Link) -> Array:
            return before[link.population][self.plan.state_number(link)]

        totals = totals_of(self.plan, read)
        for number, plastic in self._plastic.items():
            population, state, index = self.plan.populations[number], self._state[number], plastic.index
            plastic.linked, heard = [read(link) for link in population.links], self._history[index.source]
            plastic.arrive(False, state, heard, step, self._slots(index.target))
            plastic.follow(state, self._history, step)
            self._sample(number, [])
            plastic.accumulate(state, step)
            plastic.arrive(True, state, heard, step, self._slots(index.target))
            finite &= all(np.isfinite(state[k]).all() for k in population.code.checked)
        for spikes in self._history.values():
            spikes[:, 1:], spikes[:, 0] = spikes[:, :-1], 0
        for number, runner in self._populations.items():
            population, slots = self.plan.populations[number], self._slots(number)
            received = [slot.astype(self.plan.real) for slot in slots]
            for slot in slots:
                slot[:] = 0
            runner.linked, runner.totals = [read(link) for link in population.links], totals
            self._sample(number, received)
            state, events = self._run_blocks(number, received)
            if SPIKE in events:
                self._fan_out(number, events[SPIKE].astype(np.int64) * ~self._failed.mask[:, None])
            self._state[number] = state
            finite &= all(np.isfinite(state[k]).all() for k in population.code.checked)
        self.step += 1
        rows = len(self.plan.realizations)
        if not finite and (faults := self.faults(np.full(rows, self.step), ~self._failed.mask)):
            if not self._failed.go_on:
                raise faults[0]
            self._failed.add(faults)
        if self._failed.mask.any():
            self._state = [
                [np.where(self._failed.mask[:, None], old, new) for old, new in zip(held, own, strict=True)]
                for held, own in zip(self._held, self._state, strict=True)
            ]

    def _run_blocks(self, number: int, received: list[Array]) -> tuple[list[Array], dict[Event, Array]]:
        """Returns a population's new state, and the counts of the events that any of its neurons had."""
        state, events = list(self._state[number]), dict[Event, Array]()
        for block in self.plan.populations[number].code.blocks:
            trigger = block.trigger
            if (self.step + 1) % trigger.steps if isinstance(trigger, Period) else trigger not in events:
                continue
            values = self._populations[number].evaluate(block.roots, self.step, state, received)
            for (k, _), new in zip(block.writes, values, strict=False):
                state[k] = new if isinstance(trigger, Period) else np.where(events[trigger], new, state[k])
            first_note = len(values) - 2 * len(block.notes)
            self._take_notes(number, values[first_note:])
            counts = zip(block.emits, values[len(block.writes) : first_note], strict=True)
            events |= {emission.event: count for emission, count in counts if count.any()}
        return state, events

    def _take_notes(self, number: int, values: list[Array]) -> None:
        """`values` has each note's condition, and then its value."""
        for k, (occurs, value) in enumerate(zip(values[::2], values[1::2], strict=True)):
            if occurs.any():
                rows, neurons = np.nonzero(occurs & ~self._failed.mask[:, None])
                ids = self.plan.first_note_ids[number] + k * self.plan.populations[number].size + neurons
                self._notes.append((rows, np.full_like(rows, self.step), ids, value[rows, neurons]))

    def _slots(self, number: int) -> list[Array]:
        receivers = range(self.plan.populations[number].code.receivers)
        return [self._rings[Receiver(number, k)][:, self.step % self._depth] for k in receivers]

    def _sample(self, number: int, received: list[Array]) -> None:
        traces = [each for each in self.plan.traces if each.population == number]
        state, code = self._state[number], self.plan.populations[number].code
        for k, trace in enumerate(traces):
            if self.step in trace.steps:
                if number in self._plastic:
                    (chosen,) = self._plastic[number].sample(state, trace.neurons, self.step, [code.samples[k]])
                else:
                    chosen = self._populations[number].evaluate([code.samples[k]], self.step, state, received)[0]
                    chosen = by_copy(chosen[:, trace.neurons], self.plan.copies)
                self._samples[trace].append(pairwise_mean(chosen[:, None]) if trace.pooled else chosen[:, None])

    def _fan_out(self, number: int, fired: Array) -> None:
        if number in self._history:
            self._history[number][:, 0] = fired
        rows, neurons = np.nonzero(fired)
        spikes = fired[rows, neurons]
        entries = np.stack([rows, np.full_like(rows, self.step), self.plan.first_ids[number] + neurons])
        self._spikes.append(np.repeat(entries, spikes, axis=1))
        for fanout in self.plan.fanouts:
            assert isinstance(fanout, ListedFanout)
            if fanout.source == number:
                where, targets, lags, amounts = fanout.arrivals(rows, neurons, spikes)
                np.add.at(self._rings[fanout.receiver], (where, (self.step + lags) % self._depth, targets), amounts)

    def _chunk(self, steps: range) -> Chunk:
        plan, copies, row_count = self.plan, self.plan.copies, len(self.plan.realizations)
        spikes = np.hstack(self._spikes)
        rows, when, neurons = spikes[:, self._logged[spikes[2]]]
        codes, rows = (when - steps.start) * plan.log_ids + neurons, rows * copies + neurons % copies
        order = np.argsort(rows, kind="stable")
        bounds = np.searchsorted(rows[order], np.arange(row_count * copies + 1))
        traces = []
        for trace in plan.traces:
            none = np.empty((row_count * copies, 0, 1 if trace.pooled else trace.columns // copies), plan.real)
            traces.append(np.concatenate([none, *self._samples[trace]], axis=1))
        counts = [by_copy(count_spikes(plan.first_ids, row_count, x, steps, *spikes), copies) for x in plan.counts]
        events = [Events(steps.start, (codes[order] // copies).astype(np.uint32), bounds)]
        if self._notes:
            rows, when, ids, values = map(np.concatenate, zip(*self._notes, strict=True))
            codes = ((when - steps.start) * plan.log_ids + ids).astype(np.uint32)
            events.append(logged_notes(steps.start, rows, codes, values, row_count, copies))
        return Chunk(steps, events, traces, counts)
