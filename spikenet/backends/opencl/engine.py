"""Runs a Plan on an OpenCL device, in chunks, fetching each chunk's spikes while the next one runs."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from time import perf_counter

import numpy as np
import pyopencl as cl

from ...algebra.expr import Array
from ...plan import Plan, Receiver, Snapshot
from ..engine import Chunk, Engine, Events, Fault, longest_chunk
from . import structs, tuning
from .buffers import Buffers
from .devices import Device, require_own_process
from .recorder import Recorder
from .source import Storage, step_source
from .synapse_tables import has_short_targets

_CHUNK_SECONDS = 0.1  # Short enough for display watchdogs, Ctrl-C and the progress bar.
_NEVER = 2**32 - 1

_Fetch = Callable[[], list[Events]]


class OpenCL(Engine):
    def __init__(self, device: Device, schedule: str) -> None:
        self._device, self._wanted_schedule, self.device_name = device, schedule, device.name
        self._buffers: Buffers | None = None

    def load(self, plan: Plan, snapshot: Snapshot) -> None:
        require_own_process()
        device = self._device
        exact = device.require_support(plan)
        shape = tuning.choose_shape(plan, device.handle, self._wanted_schedule)
        buffers, recorder = Buffers(device, plan, shape, self._buffers), Recorder(device, plan)
        storage = Storage(plan.real, plan.receiver_type, has_short_targets(plan), plan.neurons <= 2**16)
        self.source = step_source(buffers.layout.kinds, shape, storage)
        names = ["add_up_totals"] * (not shape.is_resident and "add_up_totals" in self.source) + ["advance"]
        self._kernels = [device.kernel(self.source, name, shape.build_options) for name in names]
        buffers.restore(snapshot)
        self.plan, self.step, self.schedule, self.bit_exact = plan, snapshot.step, shape.schedule, exact
        self._shape, self._buffers, self._recorder, self._bound = (
            shape,
            buffers,
            recorder,
            [None] * self._kernels[0].num_args,
        )
        self._prepare_control()
        # A cautious guess, until the first chunk has been timed.
        self._pace = max((10**9 if device.is_gpu else 10**7) // max(plan.elements * len(plan.realizations), 1), 1)
        self._pace = min(self._pace, 1024)

    def _prepare_control(self) -> None:
        plan, layout, rows = self.plan, self.buffers.layout, len(self.plan.realizations)
        parts = [("launch", structs.LAUNCH), ("progress", structs.PROGRESS, (rows,))]
        self._control = np.zeros(1, [*parts, ("probes", structs.PROBE, (len(plan.traces),))])
        self._control_buffer = self._device.buffer(self._control.nbytes, "the realizations' clocks")
        self._launch, self._progress = self._control["launch"][0], self._control["progress"][0]
        self._progress["realization"] = plan.realizations
        for name, value in {
            "realizations": rows,
            "neurons": plan.neurons,
            "tiles": len(layout.tiles),
            "ring_width": layout.ring_width,
            "ring_size": layout.ring_size,
            "totals": len(plan.totals),
            "first_total": self.buffers.first_total,
        }.items():
            self._launch[name] = value

    @property
    def buffers(self) -> Buffers:
        require_own_process()
        assert self._buffers is not None
        return self._buffers

    def load_tables(self, plan: Plan) -> None:
        self._recorder.size_log(plan)
        self.buffers.load_tables(plan)
        self.plan = plan

    def read(self, population: int, state: int) -> Array:
        return self.buffers.read(population, state, self.step + self._progress["clock"].astype(np.int64))

    def write(self, population: int, state: int, values: Array) -> None:
        self.buffers.write(population, state, values)

    def pending(self) -> dict[Receiver, Array]:
        return self.buffers.pending(self.step)

    def run(self, steps: int, interrupted: Callable[[], bool]) -> Iterator[Chunk]:
        end = self.step + steps
        last: Chunk | None = None
        fetch: _Fetch = list
        while self.step < end and not interrupted():
            began = perf_counter()
            length = min(end - self.step, self._pace, longest_chunk(self.plan), self._recorder.most_steps(self.step))
            chunk = range(self.step, self.step + length)
            self._begin(chunk)
            self._enqueue()
            if last is not None:
                yield replace(last, events=last.events + fetch())
            events, fetch, fullest = self._finish(chunk)
            last = Chunk(chunk, events, self._recorder.traces(), self._recorder.counts(chunk))
            self.step, self._progress["clock"] = chunk.stop, 0
            # The next chunk should neither take too long nor fill a log, which leaves the other realizations waiting.
            room = min(_CHUNK_SECONDS / (perf_counter() - began), 0.8 * self._recorder.mark / fullest if fullest else 8)
            self._pace = max(int(length * min(room, 8)), self._pace if room >= 1 else 1)
        if last is not None:
            yield replace(last, events=last.events + fetch())

    def _begin(self, chunk: range) -> None:
        launch, layout, recorder = self._launch, self.buffers.layout, self._recorder
        launch["first_step"], launch["first_turn"] = chunk.start, chunk.start % layout.ring_slots * layout.ring_width
        launch["log_capacity"], launch["log_mark"] = recorder.capacity, recorder.mark
        launch["logging"] = structs.LOGGED if recorder.is_logging(chunk) else 0
        self._progress["clock"], self._progress["until"] = 0, len(chunk)
        self._control["probes"][0] = recorder.begin(chunk, self.buffers.trace_columns)
        arguments = [
            *self.buffers.arguments,
            recorder.log.buffer,
            recorder.samples.buffer,
            self.buffers.totals,
            self._control_buffer,
        ]
        for k, (argument, bound) in enumerate(zip(arguments, self._bound, strict=True)):
            if argument is not bound:
                for kernel in self._kernels:
                    kernel.set_arg(k, argument)
        self._bound = arguments

    def _enqueue(self) -> None:
        """Let every realization go on from its own clock."""
        progress, queue, shape = self._progress, self._device.queue, self._shape
        progress["stop_even"] = progress["stop_odd"] = _NEVER
        progress["logged"] = progress["sick"] = 0
        self._device.write(self._control_buffer, self._control)
        group, tiles = max(shape.group, 1), len(self.buffers.layout.tiles)
        *before, advance = self._kernels
        if shape.is_resident:
            cl.enqueue_nd_range_kernel(queue, advance, (len(progress) * group,), (group,))
        elif tiles:
            size = (len(progress) * tuning.padded(tiles * min(group, tuning.WARP), group), 1)
            launches = [*((kernel, (len(progress) * group, 1)) for kernel in before), (advance, size)]
            for number in range(int((progress["until"] - progress["clock"]).max())):
                for kernel, size in launches:
                    cl.enqueue_nd_range_kernel(queue, kernel, size, (group, 1), (0, number + 1))
        queue.flush()

    def _finish(self, chunk: range) -> tuple[list[Events], _Fetch, int]:
        """Relaunches until all realizations are through. Returns the spikes so far, the rest, and the most logged."""
        events: list[Events] = []
        progress, logged = self._progress, np.zeros(len(self._progress), np.int64)
        fault: Fault | None = None
        while True:
            report = self._device.read(self._control_buffer, len(progress), structs.PROGRESS, structs.LAUNCH.itemsize)
            progress["clock"] = np.minimum(np.minimum(report["stop_even"], report["stop_odd"]), progress["until"])
            logged += report["logged"]
            fetch = self._recorder.drain_log(chunk, report["logged"])
            # A sum of finite values can overflow too, so a suspect may turn out well, and then goes on.
            if report["sick"].any() and (
                found := self.first_fault(chunk.start + progress["clock"].astype(int), report["sick"] > 0)
            ):
                fault = min(fault or found, found, key=lambda each: (each.steps_done, each.row))
                progress["until"] = np.maximum(progress["clock"], fault.steps_done - chunk.start)
            if (progress["clock"] >= progress["until"]).all():
                if fault:
                    raise fault
                return events, fetch, int(logged.max())
            self._enqueue()
            events += fetch()
