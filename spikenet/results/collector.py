"""Gathers a run's chunks into a result."""

from time import perf_counter

import numpy as np

from ..algebra.expr import Array
from ..backends.engine import Chunk, Engine, Events, count_spikes
from ..memory import require_memory
from .catalog import Catalog
from .result import Bins, Result
from .spike_store import SpikeStore


class Collector:
    def __init__(self, catalog: Catalog, engine: Engine, steps: range) -> None:
        self._catalog, self._engine, self._began = catalog, engine, perf_counter()
        self._steps, self.reached = steps, steps.start
        rows, real = len(catalog.realizations), engine.plan.real
        traces = [(rows, len(each.due(steps.start, steps.stop)), each.columns) for each in catalog.traces]
        bins = [each.bins(steps.start, steps.stop) for each in catalog.counts]
        counts = [(rows, len(numbers), each.columns) for each, numbers in zip(catalog.counts, bins, strict=True)]
        size = sum(a * b * c * real.itemsize for a, b, c in traces) + sum(a * b * c * 8 for a, b, c in counts)
        require_memory(size, "this run's recording", "Record fewer neurons, less often, or in shorter runs.")
        self._traces = [np.empty(shape, real) for shape in traces]
        self._counts = [
            Bins(numbers.start, np.zeros(shape, np.int64)) for numbers, shape in zip(bins, counts, strict=True)
        ]
        self._events: list[Events] = []
        self._opening: list[Bins] | None = None

    def add_opening_spikes(self, neurons: Array) -> None:
        """Spikes stamped with the run's start, the same in all realizations. They count to the step before."""
        plan, rows, step = self._engine.plan, len(self._catalog.realizations), max(self._steps.start - 1, 0)
        codes = np.tile(neurons.astype(np.uint32), rows)
        self._events.append(Events(self._steps.start - 1, codes, np.arange(rows + 1) * len(neurons)))
        spikes = np.repeat(np.arange(rows), len(neurons)), np.full(len(codes), step), codes
        self._opening = []
        for each in plan.counts:
            values = count_spikes(plan, each, range(step, step + 1), *spikes)
            self._opening.append(Bins(each.bins(step, step + 1).start, values if values.any() else values[:, :0]))

    def add(self, chunk: Chunk) -> None:
        self._events += chunk.events
        for recording, whole, part in zip(self._catalog.traces, self._traces, chunk.traces, strict=True):
            done = len(recording.due(self._steps.start, chunk.steps.start))
            whole[:, done : done + part.shape[1]] = part
        for recording, (first, whole), part in zip(self._catalog.counts, self._counts, chunk.counts, strict=True):
            if bins := recording.bins(chunk.steps.start, chunk.steps.stop):
                whole[:, bins.start - first : bins.stop - first] += part
        self.reached = chunk.steps.stop

    def result(self) -> Result:
        catalog, engine, done = self._catalog, self._engine, (self._steps.start, self.reached)
        traces = [whole[:, : len(each.due(*done))] for each, whole in zip(catalog.traces, self._traces, strict=True)]
        counts = [
            Bins(first, whole[:, : len(each.bins(*done))])
            for each, (first, whole) in zip(catalog.counts, self._counts, strict=True)
        ]
        if self._opening is not None:
            counts = [Bins.summed(parts) for parts in zip(counts, self._opening, strict=True)]
        seconds, spikes = perf_counter() - self._began, SpikeStore(catalog, self._events)
        return Result(catalog, range(*done), engine.device_name, engine.bit_exact, seconds, spikes, traces, counts)
