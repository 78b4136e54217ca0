"""The NumPy back end. It is the specification: plain, and with no regard for speed."""

from collections.abc import Callable, Iterator
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np

from ..algebra.evaluate import Evaluator
from ..algebra.expr import I32, Array, Expr, Type
from ..plan import (
    NEURON,
    REALIZATION,
    STEP,
    TERM,
    TIDY_EVERY,
    TOTAL_LANES,
    Fanout,
    Link,
    Plan,
    PopulationPlan,
    Receiver,
    Recording,
    Slot,
    Snapshot,
)
from .engine import Chunk, Engine, Events, count_spikes, longest_chunk

_CHUNK_SECONDS = 0.2


def _entries(table: Array, index: Array) -> Array:
    return table[np.arange(len(table))[:, None], index]


class _Population:
    def __init__(self, population: PopulationPlan, realizations: Array) -> None:
        self._tables, code = population.tables, population.code
        self._given = {REALIZATION.value: realizations[:, None], NEURON.value: np.arange(population.size)}
        self.shape = (len(realizations), population.size)
        #: What it reads of others; set before each step.
        self.linked: list[Array] = []
        self.totals = np.empty((len(realizations), 0))
        self._blocks = {
            "samples": code.samples,
            "advance": code.advance if code.fired is None else (*code.advance, code.fired),
            "reset": code.reset,
            "tidy": code.tidy,
        }
        self._evaluators = {name: Evaluator(roots, self._operation) for name, roots in self._blocks.items()}

    def _operation(self, each: Expr) -> Callable[..., Array]:
        neuron, number = self._given[NEURON.value], each.value
        if each.op == "sum":
            return partial(self._ordered_sum, Evaluator([each.value], self._operation), each.type)
        operations: dict[str, Callable[..., Array]] = {
            "lookup": lambda index: _entries(self._tables[number], index),
            "own": lambda offset: _entries(self._tables[number], offset + neuron),
            "rank": lambda offset, word: self._rank(self._tables[number], offset, word),
            "peer": lambda index: _entries(self.linked[number], index),
            "near": lambda offset, size: _entries(self.linked[number], np.clip(offset + neuron, 0, size - 1)),
            "total": lambda index: _entries(self.totals, index),
        }
        return operations[each.op]

    def _rank(self, table: Array, offset: Array, word: Array) -> Array:
        count = np.zeros(self.shape, I32)
        while (above := _entries(table, offset + count) > word).any():
            count += above
        return count

    def _ordered_sum(self, term: Evaluator, type: Type, count: Array, *outside: Array) -> Array:
        total, given = np.zeros(self.shape, type), {Slot("captured", k): each for k, each in enumerate(outside)}
        for number in range(count.max()):
            total = np.where(number < count, total + term({**given, TERM.value: number})[0], total)
        return total

    def evaluate(self, block: str, step: int, state: list[Array], received: list[Array]) -> list[Array]:
        given: dict[Any, Any] = self._given | {STEP.value: step}
        given |= {Slot("state", k): each for k, each in enumerate(state)}
        given |= {Slot("received", k): each for k, each in enumerate(received)}
        values = self._evaluators[block](given)
        return [each if each.shape == self.shape else np.broadcast_to(each, self.shape) for each in values]


def _total(values: Array) -> Array:
    """`cumsum` adds in turn, where `sum` chooses its own order."""
    lanes = np.zeros((len(values), (values.shape[1] // TOTAL_LANES + 2) * TOTAL_LANES), values.dtype)
    lanes[:, TOTAL_LANES : TOTAL_LANES + values.shape[1]] = values
    with np.errstate(all="ignore"):
        for width in (TOTAL_LANES, 16, 1):
            lanes = lanes.reshape(len(values), -1, width).cumsum(axis=1)[:, -1]
    return lanes


def _totals(plan: Plan, read: Callable[[Link], Array]) -> Array:
    none = np.empty((len(plan.realizations), 0), plan.real)
    return np.hstack([none, *(_total(read(each.link)[:, each.neurons]) for each in plan.totals)])


def sample_now(engine: Engine, number: int, population: PopulationPlan) -> list[Array]:
    """The `samples` of some code for population `number`, on any engine's present state, before it consumes input."""
    plan, runner = engine.plan, _Population(population, engine.plan.realizations)

    def read(link: Link) -> Array:
        return engine.read(link.population, plan.state_number(link))

    runner.linked, runner.totals = [read(link) for link in population.links], _totals(plan, read)
    state = [read(Link(number, name)) for name in population.state_names]
    return runner.evaluate("samples", engine.step, state, [np.zeros((), plan.real)] * population.code.receivers)


def _pairwise_mean(samples: Array) -> Array:
    """Over the last axis, in an order that a device can follow: fold the upper half onto the lower."""
    sums, length = samples.copy(), samples.shape[-1]
    with np.errstate(all="ignore"):
        while length > 1:
            half = (length + 1) // 2
            sums[..., : length - half] += sums[..., half:length]
            length = half
        return sums[..., :1] / samples.dtype.type(samples.shape[-1])


class Reference(Engine):
    device_name, schedule, bit_exact = "NumPy reference", "reference", True

    def load(self, plan: Plan, snapshot: Snapshot) -> None:
        self.load_tables(plan)
        self.step = snapshot.step
        self._state = [
            [
                np.broadcast_to(given.get(name, 0), runner.shape).astype(type)
                for name, type in zip(population.state_names, population.code.state, strict=True)
            ]
            for population, runner, given in zip(plan.populations, self._populations, snapshot.state, strict=True)
        ]
        self._rings: dict[Receiver, Array] = {}
        for receiver in plan.receivers:
            ring = np.zeros((len(plan.realizations), self._depth, plan.populations[receiver.population].size), np.int64)
            ring[:, self._slots_ahead()] = snapshot.pending.get(receiver, 0)
            self._rings[receiver] = ring

    def release(self) -> None:
        self._state, self._rings = [], {}

    def load_tables(self, plan: Plan) -> None:
        self.plan, self._depth = plan, plan.longest_lag + 1
        self._populations = [_Population(each, plan.realizations) for each in plan.populations]
        self._logged = plan.watched_by(plan.spikes)

    def _slots_ahead(self) -> Array:
        return (self.step + np.arange(self.plan.longest_lag)) % self._depth

    def read(self, population: int, state: int) -> Array:
        return self._state[population][state].copy()

    def write(self, population: int, state: int, values: Array) -> None:
        self._state[population][state] = np.array(np.broadcast_to(values, self._populations[population].shape))

    def pending(self) -> dict[Receiver, Array]:
        return {receiver: ring[:, self._slots_ahead()] for receiver, ring in self._rings.items()}

    def run(self, steps: int, interrupted: Callable[[], bool]) -> Iterator[Chunk]:
        end = self.step + steps
        while self.step < end and not interrupted():
            first, deadline = self.step, perf_counter() + _CHUNK_SECONDS
            last = min(end, first + longest_chunk(self.plan))
            self._samples: dict[Recording, list[Array]] = {each: [] for each in self.plan.traces}
            self._spikes = [np.empty((3, 0), np.int64)]  # rows, steps and neurons
            while self.step == first or (self.step < last and perf_counter() < deadline):
                self._one_step()
            yield self._chunk(range(first, self.step))

    def _one_step(self) -> None:
        step, finite, before = self.step, True, list(self._state)

        def read(link: Link) -> Array:
            return before[link.population][self.plan.state_number(link)]

        totals = _totals(self.plan, read)
        for number, (population, runner) in enumerate(zip(self.plan.populations, self._populations, strict=True)):
            slots = [self._rings[Receiver(number, k)][:, step % self._depth] for k in range(population.code.receivers)]
            received = [slot.astype(self.plan.real) for slot in slots]
            for slot in slots:
                slot[:] = 0
            runner.linked, runner.totals = [read(link) for link in population.links], totals
            self._sample(number, received)
            own_steps, waiting = divmod(step + 1, population.code.every)
            if waiting:
                continue
            state = runner.evaluate("advance", step, self._state[number], received)
            if population.code.fired is not None and (fired := state.pop()).any():
                reset = runner.evaluate("reset", step, state, [])
                state = [np.where(fired, new, old) for new, old in zip(reset, state, strict=True)]
                self._fan_out(number, fired.astype(np.int64))
            if own_steps % TIDY_EVERY == 0:
                state = runner.evaluate("tidy", step, state, [])
            self._state[number] = state
            finite &= all(np.isfinite(state[k]).all() for k in population.code.checked)
        self.step += 1
        rows = len(self.plan.realizations)
        if not finite and (fault := self.first_fault(np.full(rows, self.step), np.ones(rows, bool))):
            raise fault

    def _sample(self, number: int, received: list[Array]) -> None:
        traces = [each for each in self.plan.traces if each.population == number]
        if any(self.step in each.steps for each in traces):
            samples = self._populations[number].evaluate("samples", self.step, self._state[number], received)
            for trace, values in zip(traces, samples, strict=True):
                if self.step in trace.steps:
                    chosen = values[:, None, trace.neurons]
                    self._samples[trace].append(_pairwise_mean(chosen) if trace.pooled else chosen)

    def _fan_out(self, number: int, fired: Array) -> None:
        rows, neurons = np.nonzero(fired)
        spikes = fired[rows, neurons]
        entries = np.stack([rows, np.full_like(rows, self.step), self.plan.first_ids[number] + neurons])
        self._spikes.append(np.repeat(entries, spikes, axis=1))
        for fanout in self.plan.fanouts:
            assert isinstance(fanout, Fanout)
            if fanout.source == number:
                where, targets, lags, amounts = fanout.arrivals(rows, neurons, spikes)
                np.add.at(self._rings[fanout.receiver], (where, (self.step + lags) % self._depth, targets), amounts)

    def _chunk(self, steps: range) -> Chunk:
        plan, copies = self.plan, len(self.plan.realizations)
        spikes = np.hstack(self._spikes)
        rows, when, neurons = spikes = spikes[:, np.argsort(spikes[0], kind="stable")]
        logged = self._logged[neurons]
        codes = ((when - steps.start) * plan.neurons + neurons)[logged].astype(np.uint32)
        events = Events(steps.start, codes, np.searchsorted(rows[logged], np.arange(copies + 1)))
        traces = [
            np.concatenate([np.empty((copies, 0, each.columns), plan.real), *self._samples[each]], axis=1)
            for each in plan.traces
        ]
        return Chunk(
            steps,
            [events],
            traces,
            [count_spikes(plan.first_ids, copies, each, steps, *spikes) for each in plan.counts],
        )
