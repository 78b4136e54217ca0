"""Runs a Plan on an OpenCL device, in chunks, fetching each chunk's spikes while the next one runs."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from time import perf_counter

import numpy as np

from ....base.arrays import F64, I64, Array, Type
from ....base.errors import CapacityError
from ....base.state_names import SPIKE_COUNT
from ....plan import Normalization, PlanOutline, Receiver, Snapshot
from ....plan.chunks import Chunk, Events
from ...engine import Engine, FailedRows, Fault, longest_chunk
from ...sampling import Sampling
from ...sending import Arrivals, SentSpikes, arrivals_of, history_with, with_counts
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
from .note_log import NoteLog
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
        self.step = snapshot.step
        self._clocks.clock.fill(0)

    def release(self) -> None:
        self._buffers = None
        for name in ("_recorder", "_launcher"):
            vars(self).pop(name, None)

    def _narrowest_for(self, plan: PlanOutline) -> Type:
        """Only a CPU is known to gain from short sums beside float64."""
        return I64 if self._device.is_gpu and plan.real == F64 else self.narrowest_sums

    def _shape(self, plan: StoredPlan, limits: Limits) -> Shape:
        return tuning.choose_shape(plan, limits, self._wanted_schedule)

    def _prepare(self, plan: StoredPlan) -> None:
        device, limits = self._device, Limits(self._device.handle)
        reals, arrange = device.require_support(plan), partial(arrangement, device, self.sampling.repays_sorting)
        while True:
            shape = self._shape(plan, limits)
            overrun = shape.window * (1 + shape.kernel.owns_targets)
            recorder = Recorder(device, plan, overrun, NoteLog(device, plan, shape.window))
            buffers = Buffers(device, plan, shape, self._buffers, recorder.least_bytes, arrange)
            launcher = Launcher(device, plan, shape, buffers)
            if limits.admit(launcher.kernels, shape.kernel):
                break
            del recorder, buffers, launcher  # The next attempt needs their memory.
        # What an inexact kernel has computed stays inexact.
        self.bit_exact = self.bit_exact and all(map(device.rounds_exactly, reals)) and self._passes_trial(plan, shape)
        self.plan, self.schedule, self._window = plan, shape.schedule, shape.window
        self._source, self._codes = launcher.source, buffers.layout.codes
        self._buffers, self._recorder, self._launcher, self._clocks = buffers, recorder, launcher, launcher.clocks
        self._longest_chunk = longest_chunk(plan)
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
        if any(index is not self.plan.plastic[number] for number, index in plan.plastic.items()):
            self.buffers.load_spikes_in_flight(plan)
        self.plan = plan

    def read(self, population: int, state: int) -> Array:
        return self.buffers.read(population, state, self.step, self._clocks.clock)

    def write(self, population: int, state: int, values: Array) -> None:
        self.buffers.write(population, state, values)

    def pending(self) -> dict[Receiver, Array]:
        return self.buffers.pending(self.step)

    @property
    def holds_pending(self) -> bool:
        return True

    def _load_around_pending(self, plan: StoredPlan) -> None:
        self._load(plan, Snapshot(self.step, self._all_state(), {}, self.spike_history()), self.buffers)

    def _seek(self, step: int) -> None:
        self.buffers.seek(self.step, step)
        self.step = step

    def _send(self, sent: Mapping[int, SentSpikes]) -> None:
        plan = self.plan
        for source, spikes in sent.items():
            if SPIKE_COUNT in (names := plan.populations[source].state_names):
                state = names.index(SPIKE_COUNT)
                self.write(source, state, with_counts(self.read(source, state), spikes))
        if sent.keys() & plan.spike_history.keys():
            self.buffers.plastic.write_recent(history_with(plan, self.spike_history(), sent), self.step)
        self._add_pending(arrivals_of(plan, sent))

    def _add_pending(self, arrivals: Iterable[Arrivals]) -> None:
        for each in arrivals:
            self.buffers.add_pending(each, self.step)

    def spike_history(self) -> dict[int, Array]:
        return self.buffers.plastic.recent(self.step)

    def normalize(self, population: int, how: Normalization) -> None:
        self.buffers.plastic.normalize(population, how)

    def run(self, steps: int, interrupted: Callable[[], bool], failed: FailedRows | None = None) -> Iterator[Chunk]:
        end, recorder, clocks, buffers = self.step + steps, self._recorder, self._clocks, self.buffers
        last: Chunk | None = None
        fetch: _Fetch = list
        while self.step < end and not interrupted():
            began = perf_counter()
            length = min(end - self.step, self._pacer.steps, self._longest_chunk, recorder.most_steps(self.step))
            length = min(length, _MOST_WINDOWS) if self.schedule == "persistent" else length
            chunk = range(self.step, self.step + length)
            clocks.begin(length, failed.mask if failed else None)
            self._begin(chunk, buffers)
            self._enqueue()
            away = 0.0
            if last is not None:
                last.events.extend(fetch())
                left = perf_counter()
                yield last
                away = perf_counter() - left
            events, fetch, fullest = self._finish(chunk, failed)
            seconds = perf_counter() - began
            done = chunk[: max(clocks.until.tolist())] or chunk  # Time passes even if all have failed.
            last = Chunk(done, events, recorder.traces(done), recorder.counts(chunk, done))
            self.step = done.stop
            clocks.clock.fill(0)
            self._pacer.follow(len(done), seconds, away, fullest / recorder.mark if fullest else 0)
        if last is not None:
            last.events.extend(fetch())
            yield last

    def _begin(self, chunk: range, buffers: Buffers) -> None:
        launcher, layout, recorder = self._launcher, buffers.layout, self._recorder
        recorder.begin(chunk, launcher.probes, buffers.tables.trace_columns)
        launcher.set(
            first_step=chunk.start,
            first_ring_head=chunk.start % layout.ring_slots * layout.ring_width,
            log_capacity=recorder.capacity,
            log_mark=recorder.mark,
            note_mark=recorder.notes.mark,
            logging=structs.LOGGED * recorder.is_logging,
        )
        self._window = launcher.shape.window
        if self._window > 1 and not launcher.shape.can_be_abandoned:
            copied = buffers.sizes["copy of both to fall back on"]
            self._window = self._window if repays_copy(len(chunk), copied, self._device.is_gpu) else 1
        launcher.bind(recorder.log.buffer, recorder.samples.buffer)

    def _enqueue(self) -> None:
        is_persistent, self._launched = self.schedule == "persistent", perf_counter()
        if (is_persistent and self._launcher.shape.can_be_abandoned) or self._window > 1:
            self.buffers.keep_copy()
        unfinished = max(self._clocks.unfinished, 1)
        unfinished = min(unfinished, self._launcher.shape.turn * is_persistent or unfinished)
        self._launcher.enqueue(self._window, is_persistent, self._pacer.quantum_bits(unfinished, is_persistent))

    def _await_trusted_report(self) -> None:
        """Goes back and does it again, the careful way, if the groups lost each other or ran past a fault."""
        while True:
            self._launcher.report()
            if not self._clocks.has_faults:
                return
            if (self._clocks.faults & structs.ABANDONED).any():
                self.schedule = self._wanted_schedule = "stepped"
            elif self._window > 1:
                self._window = 1
            else:
                return
            self.buffers.go_back()
            self._enqueue()

    def _finish(self, chunk: range, failed: FailedRows | None) -> tuple[list[Events], _Fetch, int]:
        """Relaunches until all realizations are through, or level after one has spent its budget.

        Returns the spikes so far, the rest, and the most logged.
        """
        events: list[Events] = []
        clocks = self._clocks
        logged_before: Array | None = None
        fault: Fault | None = None
        while True:
            self._await_trusted_report()
            clocks.advance()
            if self._pacer.is_spent(clocks.spent, clocks.most_spent, perf_counter() - self._launched):
                clocks.end_at(np.minimum(clocks.until, clocks.clock.max()))
            fetch = self._recorder.drain_log(chunk, clocks.logged) if clocks.most_logged else list
            if self.plan.notes:
                events += self._recorder.drain_notes(chunk, clocks.noted)
            # A sum of finite values can overflow too, so a suspect may turn out well, and then goes on.
            if clocks.has_faults and (found := self.faults(chunk.start + clocks.clock.astype(int), clocks.faults > 0)):
                if failed and failed.go_on:
                    failed.add(found)
                else:
                    fault = min(fault or found[0], found[0], key=lambda fault: (fault.steps_done, fault.row))
                    clocks.end_at(np.maximum(clocks.clock, fault.steps_done - chunk.start))
                if failed:
                    clocks.end_at(np.where(failed.mask, clocks.clock, clocks.until))
            if not clocks.unfinished:
                if fault:
                    raise fault
                fullest = clocks.most_logged if logged_before is None else int((logged_before + clocks.logged).max())
                return events, fetch, fullest
            logged_before = clocks.logged.astype(np.int64) + (0 if logged_before is None else logged_before)
            self._enqueue()
            events += fetch()
