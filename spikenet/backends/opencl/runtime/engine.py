"""Runs a Plan on an OpenCL device, in chunks, fetching each chunk's spikes while the next one runs."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from time import perf_counter

import numpy as np

from ....base.arrays import Array
from ....base.errors import CapacityError
from ....base.state_names import SPIKE_COUNT
from ....plan import Normalization, Receiver, Snapshot
from ....plan.chunks import Chunk, Events
from ...engine import Engine, FailedRows, Fault, longest_chunk
from ...sampling import Sampling
from ...sending import SentSpikes, arrivals_of, history_with, with_counts
from ...storage import StoredPlan
from .. import structs
from ..codegen.names import with_names
from ..device.devices import Device, require_own_process
from ..device.limits import Limits
from ..memory.buffers import Buffers
from ..memory.device_arrangement import arrangement
from ..shape import Shape
from . import tuning
from .launcher import Launcher
from .pacing import Pacer
from .recorder import Recorder
from .work import repays_copy

_MOST_WINDOWS = 2**14  # in a chunk, so that a barrier's counter cannot overflow

_Fetch = Callable[[], list[Events]]


class OpenCL(Engine):
    def __init__(
        self, device: Device, schedule: str, passes_trial: Callable[[StoredPlan, Shape], bool], sampling: Sampling
    ) -> None:
        """`passes_trial` says whether kernels like those of a Plan were seen to equal the reference."""
        super().__init__(sampling)
        self._device, self._wanted_schedule, self.device_name = device, schedule, device.name
        self._passes_trial, self.bit_exact = passes_trial, True
        self._buffers: Buffers | None = None

    def _load(self, plan: StoredPlan, snapshot: Snapshot, pending_in: Buffers | None = None) -> None:
        import pyopencl as cl

        require_own_process()
        try:
            if self._buffers is None or plan is not self.plan:
                self._prepare(plan)
            self.buffers.restore(snapshot, pending_in)
        except cl.MemoryError as error:
            raise CapacityError(f"{self.device_name} has too little memory free for this network: {error}") from None
        self.step, self._progress["clock"] = snapshot.step, 0

    def release(self) -> None:
        self._buffers = None
        for name in ("_recorder", "_launcher"):
            vars(self).pop(name, None)

    def _shape(self, plan: StoredPlan, limits: Limits) -> Shape:
        return tuning.choose_shape(plan, limits, self._wanted_schedule)

    def _prepare(self, plan: StoredPlan) -> None:
        device, limits = self._device, Limits(self._device.handle)
        reals, arrange = device.require_support(plan), partial(arrangement, device, self.sampling.repays_sorting)
        while True:
            shape = self._shape(plan, limits)
            recorder = Recorder(device, plan, shape.window * (1 + shape.kernel.owns_targets))
            buffers = Buffers(device, plan, shape, self._buffers, recorder.least_bytes, arrange)
            launcher = Launcher(device, plan, shape, buffers)
            if limits.admit(launcher.kernels, shape.kernel):
                break
            del recorder, buffers, launcher  # The next attempt needs their memory.
        # What an inexact kernel has computed stays inexact.
        self.bit_exact = self.bit_exact and all(map(device.rounds_exactly, reals)) and self._passes_trial(plan, shape)
        self.plan, self.schedule, self._window = plan, shape.schedule, shape.window
        self._source, self._codes = launcher.source, buffers.layout.codes
        self._buffers, self._recorder, self._launcher, self._progress = buffers, recorder, launcher, launcher.progress
        self._pacer = Pacer(device, plan, shape, buffers.layout.groups)

    @property
    def source(self) -> str:
        return with_names(self._source, self._codes, self.plan.populations)

    def details(self) -> tuple[str, dict[str, int]]:
        shape, layout = self._launcher.shape, self.buffers.layout
        kernel = shape.kernel
        parts = [
            f"{layout.groups} {f'group(s) of {kernel.group}' if kernel.group else 'thread(s)'} for each realization",
            f"{kernel.width} neuron(s) to a {'work-item' if kernel.group else 'vector'}",
            *([] if kernel.is_resident else [f"{shape.window} step(s) to a window"]),
            *(["each owns its targets"] if layout.parts > 1 else []),
            *([f"{shape.turn} realization(s) at a time"] if shape.turn and self.schedule == "persistent" else []),
            *([f"delivery in {kernel.instalments} instalments"] if kernel.instalments > 1 else []),
            *([f"{len(layout.matrices)} matrices of synapses"] if layout.matrices else []),
            *(["receivers in local memory"] if kernel.local_ring else []),
        ]
        return ", ".join(parts), self.buffers.sizes | {"spike log": self._recorder.log.buffer.size}

    @property
    def buffers(self) -> Buffers:
        require_own_process()
        assert self._buffers is not None
        return self._buffers

    def _load_tables(self, plan: StoredPlan) -> None:
        self._recorder.size_log(plan)
        self.buffers.load_tables(plan)
        self.plan = plan

    def read(self, population: int, state: int) -> Array:
        return self.buffers.read(population, state, self.step + self._progress["clock"].astype(np.int64))

    def write(self, population: int, state: int, values: Array) -> None:
        self.buffers.write(population, state, values)

    def pending(self) -> dict[Receiver, Array]:
        return self.buffers.pending(self.step)

    @property
    def holds_pending(self) -> bool:
        return True

    def _load_around_pending(self, plan: StoredPlan) -> None:
        self._load(plan, Snapshot(self.step, self._all_state(), {}, self.spike_history()), self.buffers)

    def _send(self, sent: Mapping[int, SentSpikes]) -> None:
        plan = self.plan
        for source, spikes in sent.items():
            if SPIKE_COUNT in (names := plan.populations[source].state_names):
                state = names.index(SPIKE_COUNT)
                self.write(source, state, with_counts(self.read(source, state), spikes))
        if sent.keys() & plan.spike_history.keys():
            self.buffers.plastic.write_recent(history_with(plan, self.spike_history(), sent), self.step)
        for arrivals in arrivals_of(plan, sent):
            self.buffers.add_pending(arrivals, self.step)

    def spike_history(self) -> dict[int, Array]:
        return self.buffers.plastic.recent(self.step)

    def normalize(self, population: int, how: Normalization) -> None:
        self.buffers.plastic.normalize(population, how)

    def run(self, steps: int, interrupted: Callable[[], bool], failed: FailedRows | None = None) -> Iterator[Chunk]:
        end, recorder = self.step + steps, self._recorder
        self._failed = failed or FailedRows(np.zeros(len(self._progress), bool))
        last: Chunk | None = None
        fetch: _Fetch = list
        while self.step < end and not interrupted():
            began = perf_counter()
            length = min(end - self.step, self._pacer.steps, longest_chunk(self.plan), recorder.most_steps(self.step))
            length = min(length, _MOST_WINDOWS) if self.schedule == "persistent" else length
            chunk = range(self.step, self.step + length)
            self._begin(chunk)
            self._enqueue()
            away = 0.0
            if last is not None:
                last, left = replace(last, events=last.events + fetch()), perf_counter()
                yield last
                away = perf_counter() - left
            events, fetch, fullest = self._finish(chunk)
            seconds = perf_counter() - began
            done = chunk[: max(self._progress["until"].tolist())] or chunk  # Time passes even if all have failed.
            last = Chunk(done, events, recorder.traces(done), recorder.counts(chunk, done))
            self.step, self._progress["clock"] = done.stop, 0
            self._pacer.follow(len(done), seconds, away, fullest / recorder.mark if fullest else 0)
        if last is not None:
            yield replace(last, events=last.events + fetch())

    def _begin(self, chunk: range) -> None:
        launcher, layout, recorder = self._launcher, self.buffers.layout, self._recorder
        launcher.set(first_step=chunk.start, first_ring_head=chunk.start % layout.ring_slots * layout.ring_width)
        launcher.set(
            log_capacity=recorder.capacity, log_mark=recorder.mark, logging=structs.LOGGED * recorder.is_logging(chunk)
        )
        self._progress["clock"], self._window = 0, launcher.shape.window
        self._progress["until"] = np.where(self._failed.mask, 0, len(chunk))
        copied = self.buffers.sizes["copy of both to fall back on"]
        if not launcher.shape.can_be_abandoned and not repays_copy(len(chunk), copied, self._device.is_gpu):
            self._window = 1
        launcher.probes[:] = recorder.begin(chunk, self.buffers.trace_columns)
        launcher.bind(recorder.log.buffer, recorder.samples.buffer)

    def _enqueue(self) -> None:
        is_persistent, self._launched = self.schedule == "persistent", perf_counter()
        if (is_persistent and self._launcher.shape.can_be_abandoned) or self._window > 1:
            self.buffers.keep_copy()
        unfinished = max(int(np.count_nonzero(self._progress["clock"] < self._progress["until"])), 1)
        unfinished = min(unfinished, self._launcher.shape.turn * is_persistent or unfinished)
        self._launcher.enqueue(self._window, is_persistent, self._pacer.quantum_bits(unfinished, is_persistent))

    def _trusted_report(self) -> Array:
        """Goes back and does it again, the careful way, if the groups lost each other or ran past a fault."""
        while True:
            report = self._launcher.report()
            if not np.count_nonzero(report["faults"]):
                return report
            if (report["faults"] & structs.ABANDONED).any():
                self.schedule = self._wanted_schedule = "stepped"
            elif self._window > 1:
                self._window = 1
            else:
                return report
            self.buffers.go_back()
            self._enqueue()

    def _finish(self, chunk: range) -> tuple[list[Events], _Fetch, int]:
        """Relaunches until all realizations are through, or level after one has spent its budget.

        Returns the spikes so far, the rest, and the most logged.
        """
        events: list[Events] = []
        progress, logged = self._progress, np.zeros(len(self._progress), np.int64)
        fault: Fault | None = None
        while True:
            report = self._trusted_report()
            progress["clock"] = np.minimum(np.minimum(report["stop"][:, 0], report["stop"][:, 1]), progress["until"])
            if self._pacer.is_spent(report["spent"], perf_counter() - self._launched):
                progress["until"] = np.minimum(progress["until"], progress["clock"].max())
            logged += report["logged"]
            fetch = self._recorder.drain_log(chunk, report["logged"])
            # A sum of finite values can overflow too, so a suspect may turn out well, and then goes on.
            if np.count_nonzero(report["faults"]) and (
                found := self.faults(chunk.start + progress["clock"].astype(int), report["faults"] > 0)
            ):
                if self._failed.go_on:
                    self._failed.add(found)
                else:
                    fault = min(fault or found[0], found[0], key=lambda fault: (fault.steps_done, fault.row))
                    progress["until"] = np.maximum(progress["clock"], fault.steps_done - chunk.start)
                progress["until"] = np.where(self._failed.mask, progress["clock"], progress["until"])
            if not np.count_nonzero(progress["clock"] < progress["until"]):
                if fault:
                    raise fault
                return events, fetch, max(logged.tolist())
            self._enqueue()
            events += fetch()
