"""The device's side of recording: the spike log, the sample buffer, and their way to the host."""

from collections.abc import Callable
from functools import cached_property
from itertools import pairwise
from math import prod
from typing import Any

import numpy as np

from ....base.arrays import U32, Array, Type
from ....base.errors import CapacityError
from ....plan import ADJACENT, Recording
from ....plan.chunks import Events, count_columns
from ...storage import StoredPlan
from ..codegen.templates import fill, program
from ..device.devices import Device, GrowingBuffer
from ..structs import C_TYPES
from .note_log import NoteLog

_LOG_EVENTS = 2**24  # for every 1,024 realizations
_LONGEST_ROW_OF_A_GROUP = 2**13  # samples to average
_CHUNK_BYTES = 2**25  # of samples, and of counts


class Recorder:
    """Owns the buffers into which a chunk records, and reads them."""

    def __init__(self, device: Device, plan: StoredPlan, overrun: int, notes: NoteLog) -> None:
        """`overrun` is how many steps can still be logged once a halt is called for."""
        self._overrun, self.notes = overrun, notes
        self._device, self._plan, self._rows = device, plan, len(plan.realizations)
        watched = plan.watched_by(plan.spikes + plan.counts)
        self._watched = [np.count_nonzero(watched[first:end]) for first, end in pairwise(plan.first_ids)]
        self.log, self.samples = (
            GrowingBuffer(device, "the spike log"),
            GrowingBuffer(device, "the samples of one step"),
        )
        self._packed, self._means = GrowingBuffer(device, "the spike log"), GrowingBuffer(device, "the means")
        self._bounds = device.buffer(4 * (self._rows + 1), "the spike log")
        #: Where the recordings of bundles are sorted by realization.
        self._ends, self._sorted = (
            GrowingBuffer(device, "the spike log"),
            GrowingBuffer(device, "the samples of one step"),
        )
        self._counts = [GrowingBuffer(device, "the counts of one bin") for _ in plan.counts]
        self._count_columns = [
            device.upload(count_columns(plan.first_ids, recording), "a table") for recording in plan.counts
        ]
        #: Those that were launched so far, each with the size of its groups.
        self._kernels: dict[str, tuple[Any, int]] = {}
        #: The kernel has each population's probes together.
        self._probe_order = sorted(range(len(plan.traces)), key=lambda k: plan.traces[k].population)
        #: For each trace, its first neuron and the one after its last.
        self._spans = [
            (int(x.neurons.min()), int(x.neurons.max()) + 1) if len(x.neurons) else (0, 0) for x in plan.traces
        ]
        #: The traces whose samples go to the host as they are. They lie first, so that one transfer fetches them all.
        self._plain = [k for k, trace in enumerate(plan.traces) if not trace.pooled and plan.copies == 1]
        self._sample_order = list(dict.fromkeys([*self._plain, *range(len(plan.traces))]))
        sizes = [(trace, len(trace.neurons) * plan.real.itemsize) for trace in plan.traces]
        sizes += [(recording, recording.columns * 4) for recording in plan.counts]
        #: The steps of each trace and count, and how many of them fill its share of memory.
        self._shares = [
            (x.steps, max(_CHUNK_BYTES // (size * self._rows * len(sizes)), 1) * x.steps.step)
            for x, size in sizes
            if size
        ]
        self._worst = -1
        self.size_log(plan)
        samples = self._rows * sum(len(trace.neurons) for trace in plan.traces) * plan.real.itemsize
        counts = [self._rows * recording.columns * 4 * 2 for recording in plan.counts]  # A chunk can straddle two bins.
        #: What even the shortest chunk needs.
        self.least_bytes = self.log.buffer.size * (1 + bool(plan.spikes)) + samples + sum(counts)
        for buffer, size in zip([self.samples, *self._counts], [samples, *counts], strict=True):
            buffer.of_size(size)

    def size_log(self, plan: StoredPlan) -> None:
        """A realization halts once its log has passed the mark, and beyond the mark is room for the worst to come."""
        worst = sum(
            int(n) * population.most_spikes for n, population in zip(self._watched, plan.populations, strict=True)
        )
        if worst == self._worst:
            return
        share = min(_LOG_EVENTS // min(self._rows, 1024), self._device.handle.global_mem_size // 256 // self._rows)
        mark = max(min(share, 2**12 * worst), worst)
        if (capacity := mark + worst * self._overrun) * max(self._rows, 2) >= 2**32:
            raise CapacityError(f"one step could have {worst * self._rows:,} spikes to record; the limit is 2**31")
        self.log.of_size(4 * self._rows * capacity + self.notes.nbytes)
        self.mark, self.capacity, self._worst = mark, capacity, worst

    @cached_property
    def _source(self) -> str:
        text = fill("recording")
        definitions = {"real": C_TYPES[self._plan.real]}
        if self._plan.copies > 1:
            text += "\n" + fill("bundles")
            definitions["ADJACENT"] = str(ADJACENT)
        return program(definitions, text)

    def _launch(self, name: str, rows: int, *args: Any) -> Any:
        """A plain int stands for a `uint`."""
        import pyopencl as cl

        if name not in self._kernels:
            kernel = self._device.kernel(self._source, name)
            # PyOpenCL takes 10 µs for each number whose type it was not told.
            kernel.set_scalar_arg_dtypes([U32 if isinstance(x, int) else getattr(x, "dtype", None) for x in args])
            self._kernels[name] = kernel, self._device.group_size(kernel, 256) if self._device.is_gpu else 1
        kernel, group = self._kernels[name]
        kernel.set_args(*args)
        # A few long logs would leave most of a GPU idle.
        is_shared = group > 1 and name not in ("average_rows", "sort_log")
        shares = max(4 * self._device.handle.max_compute_units // rows, 1) if is_shared else 1
        return cl.enqueue_nd_range_kernel(self._device.queue, kernel, (rows * group, shares), (group, 1))

    def most_steps(self, first: int) -> int:
        """How long a chunk from step `first` can be before its samples or counts outgrow their share of memory."""
        most = max(2**32 // max(self._worst, 1) - 1, 1)  # No count may overflow.
        for steps, length in self._shares:
            if steps.stop > first:
                most = min(most, max(steps.start - first, 0) + length)
        return most

    def begin(self, steps: range, probes: Array, trace_columns: list[int]) -> None:
        """Makes room for a chunk, and fills in its probes."""
        plan = self._plan
        self._keeps_spikes = _overlap(plan.spikes, steps)
        self.is_logging = self._keeps_spikes or _overlap(plan.counts, steps)
        if plan.traces:
            probes[:] = self._probes(steps, trace_columns)
        for counts, buffer in zip(plan.counts, self._counts, strict=True):
            size = 4 * self._rows * len(counts.bins(steps.start, steps.stop)) * counts.columns
            self._device.clear(buffer.of_size(size), size)

    def _probes(self, steps: range, trace_columns: list[int]) -> list[tuple[int, ...]]:
        probes, values = {}, 0
        #: For each trace, the offset of its samples, and how many of them there are for each neuron.
        self._blocks: dict[int, tuple[int, int]] = {}
        for k in self._sample_order:
            trace = self._plan.traces[k]
            due, width = trace.due(steps.start, steps.stop), len(trace.neurons)
            first, every = trace.steps[due.start] - steps.start if due else 0, min(trace.steps.step, 2**31)
            probes[k] = (values, trace_columns[k], first, every, len(due), width, *self._spans[k])
            self._blocks[k] = values, len(due)
            values += self._rows * len(due) * width
        self.samples.of_size(values * self._plan.real.itemsize)
        return [probes[k] for k in self._probe_order]

    def drain_log(self, steps: range, logged: Array) -> Callable[[], list[Events]]:
        """Frees a log that has spikes. Call the result once the next launch is under way, to fetch them."""
        import pyopencl as cl

        copies = self._plan.copies
        bounds = np.array([0, logged.item()]) if self._rows == 1 else np.concatenate([[0], logged]).cumsum()
        total = bounds.item(-1)
        if self._plan.counts or self._rows * copies > 1:
            self._device.write_soon(self._bounds, bounds.astype(U32))
            self._count(steps)
        if not self._keeps_spikes:
            return list
        if self._rows * copies == 1:
            events = [Events(steps.start, self._device.read(self.log.buffer, total, U32), bounds)]
            return lambda: events
        packed = self._packed.of_size(4 * self._rows * self.capacity)
        log, ends = (self.log.buffer, self.capacity, self._bounds), np.empty(self._rows * copies, U32)
        if copies > 1:
            outputs = (packed, self._ends.of_size(ends.nbytes), cl.LocalMemory(4 * copies))
            packing = self._launch("sort_log", self._rows, *log, copies, *outputs)
        else:
            packing = self._launch("pack_log", self._rows, *log, packed)

        def fetch() -> list[Events]:
            codes = np.empty(total, U32)
            self._device.queue.flush()
            cl.enqueue_copy(self._device.copy_queue, codes, packed, wait_for=[packing])
            if copies == 1:
                return [Events(steps.start, codes, bounds)]
            cl.enqueue_copy(self._device.copy_queue, ends, self._ends.buffer)
            return [Events(steps.start, codes, np.concatenate([bounds[:1], ends]))]

        return fetch

    def drain_notes(self, steps: range, noted: Array) -> list[Events]:
        return self.notes.fetch(self.log.buffer, 4 * self._rows * self.capacity, steps.start, noted)

    def _count(self, steps: range) -> None:
        for counts, columns, buffer in zip(self._plan.counts, self._count_columns, self._counts, strict=True):
            if bins := counts.bins(steps.start, steps.stop):
                first, end = max(counts.steps.start, steps.start), min(counts.steps.stop, steps.stop)
                # A bin longer than the chunk is cut down to 32 bits, keeping the place of its end.
                length = min(counts.steps.step, 2**30)
                lead = max(length - (counts.steps[bins.start] + counts.steps.step - first), 0)
                window = (first - steps.start, end - steps.start, lead, length, len(bins), counts.columns)
                log = (self.log.buffer, self.capacity, self._bounds, self._plan.log_ids)
                self._launch("count_log", self._rows, *log, columns, *window, buffer.buffer)

    def _by_copy(
        self, kernel: str, buffer: Any, offset: int, shape: tuple[int, int, int], type: Type
    ) -> tuple[Any, int]:
        """Gives each realization of a bundle its own row of this shape. Returns their buffer, and the offset in it."""
        rows, entries, copies = shape[0], shape[1] * shape[2], self._plan.copies
        if copies == 1 or not entries:
            return buffer, offset
        out = self._sorted.of_size(rows * entries * type.itemsize)
        self._launch(kernel, rows // ADJACENT, buffer, np.uint64(offset), entries, copies, out)
        return out, 0

    def counts(self, begun: range, done: range) -> list[Array]:
        """The spike counts of the steps `done`, with which the chunk that was `begun` starts."""
        counts, copies = [], self._plan.copies
        for recording, held in zip(self._plan.counts, self._counts, strict=True):
            capacity, filled = len(recording.bins(begun.start, begun.stop)), len(recording.bins(done.start, done.stop))
            shape = (self._rows * copies, capacity, recording.columns // copies)
            buffer, _ = self._by_copy("sort_counts", held.buffer, 0, shape, U32)
            counts.append(self._device.read(buffer, shape, U32)[:, :filled])
        return counts

    def traces(self, done: range) -> list[Array]:
        plan, traces = self._plan, []
        if self._plain:
            offset, count = self._blocks[last := self._plain[-1]]
            length = offset + self._rows * count * len(plan.traces[last].neurons)
            plain = self._device.read(self.samples.buffer, length, plan.real)
        for k, trace in enumerate(plan.traces):
            offset, count = self._blocks[k]
            shape = (self._rows * plan.copies, count, len(trace.neurons) // plan.copies)
            if k in self._plain:
                samples = plain[offset : offset + prod(shape)].reshape(shape)
            else:
                samples = self._processed(trace, offset, shape)
            traces.append(samples[:, : len(trace.due(done.start, done.stop))])
        return traces

    def _processed(self, trace: Recording, offset: int, shape: tuple[int, int, int]) -> Array:
        """Fetches samples that the device must first sort by realization, or average."""
        real = self._plan.real
        buffer, offset = self._by_copy("sort_samples", self.samples.buffer, offset, shape, real)
        if trace.pooled and (rows := shape[0] * shape[1]):
            means, length = self._means.of_size(rows * real.itemsize), shape[2]
            while length > _LONGEST_ROW_OF_A_GROUP:
                self._launch("fold_rows", rows, buffer, np.uint64(offset), shape[2], length)
                length = (length + 1) // 2
            self._launch("average_rows", rows, buffer, np.uint64(offset), shape[2], length, means)
            buffer, offset = means, 0
        return self._device.read(buffer, (*shape[:2], 1) if trace.pooled else shape, real, offset * real.itemsize)


def _overlap(recordings: tuple[Recording, ...], steps: range) -> bool:
    return any(recording.steps.start < steps.stop and steps.start < recording.steps.stop for recording in recordings)
