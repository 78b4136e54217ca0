"""Runs divisions on the workers of a Dask client. A task is a pure function, so one that was lost can be repeated."""

import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import replace
from threading import local
from time import monotonic
from typing import Any, NamedTuple
from uuid import uuid4

from ..base.errors import DeviceError, InputError
from ..base.quantities import shown
from ..network.network import Network
from ..recordings.catalog import Catalog
from ..recordings.collector import DivisionChunk
from .cataloging import catalog_of
from .division_state import DivisionState
from .divisions import Divisions
from .run_segment import RunSegment

_DIVISIONS_FOR_A_WORKER = 4  # so that a slow or lost one holds up little
_RECALL_INTERVAL = 1.0  # seconds between a task's questions to the scheduler
_worker = local()


class NetworkCodec(NamedTuple):
    """A pair of functions that turn a network into plain data for the workers, and back."""

    encode: Callable[[Network], Any]
    decode: Callable[[Any], Network]


def _divisions(
    token: str, decode: Callable[[Any], Network], network: Any, settings: tuple[Any, ...], state: bytes
) -> Divisions:
    """Loads a task's division on a worker. That keeps the last network, whose synapses it will need again."""
    if getattr(_worker, "key", None) != (token, settings):
        _worker.divisions, _worker.key = Divisions(decode(network), *settings), (token, settings)
    _worker.divisions.take([pickle.loads(state)])
    return _worker.divisions


def _describe(*task: Any) -> tuple[Catalog, str]:
    divisions = _divisions(*task)
    try:
        return catalog_of(divisions.loaded.lowered), divisions.loaded.engine.schedule
    finally:
        divisions.release()


class _StopRequest:
    """Tells the running task whether it was cancelled or recalled. Dask cannot stop a thread, so it has to ask."""

    def __init__(self) -> None:
        from distributed import Event, get_worker

        worker = get_worker()
        self._task = worker.state.tasks[worker.get_current_task()]
        self._recall, self._is_recalled, self._next_question = Event(self._task.key), False, monotonic()

    def __call__(self) -> bool:
        if not self._is_recalled and monotonic() >= self._next_question:
            self._is_recalled, self._next_question = self._recall.is_set(), monotonic() + _RECALL_INTERVAL
        return self._is_recalled or self._task.state == "cancelled"


def _advance(end: int, *task: Any) -> bytes:
    """Runs a task. It returns the division as far as it got, the devices that it ran on, and what it recorded."""
    divisions, chunks = _divisions(*task), list[DivisionChunk]()
    try:
        segment = RunSegment(end, _StopRequest(), chunks.append)
        segment.run(divisions)
        return pickle.dumps((divisions.states(), segment.devices, chunks))
    finally:
        divisions.release()
        divisions.take([])


def _same(value: Any) -> Any:
    return value


def _by_first_row(states: list[DivisionState], first: int = 0) -> dict[int, DivisionState]:
    found = {}
    for state in states:
        found[first] = state
        first += len(state)
    return found


class Cluster:
    """A simulation's link to a Dask client."""

    def __init__(self, client: Any, divisions: Divisions, device: Any, schedule: str, codec: NetworkCodec) -> None:
        if not hasattr(client, "scheduler_info"):
            raise InputError(f"client must be a dask.distributed Client, not {shown(client)}")
        if not isinstance(device, str):
            raise InputError("with a client, each worker finds its own device, so device must be a name")
        self.client, self._token, self.device = client, uuid4().hex, f"the workers of a Dask client ({device})"
        self._network, self._divisions, self._placement = divisions.network, divisions, (device, schedule)
        self._codec = codec
        self._sent_network: Any = None

    def submit(self, function: Callable[..., Any], *first: Any, state: DivisionState, **options: Any) -> Any:
        if self._sent_network is None or self._sent_network.cancelled():  # It travels once, and again after a restart.
            self._sent_network = self.client.submit(_same, self._codec.encode(self._network), pure=False)
        held = self._divisions
        settings = (held.seed, held.noise_seed, held.precision, held.on_failure, *self._placement)
        task = (self._token, self._codec.decode, self._sent_network, settings, pickle.dumps(state))
        return self.client.submit(function, *first, *task, pure=False, **options)

    def catalog(self, state: DivisionState) -> Catalog:
        """Has the workers build the network, since this machine may lack the device or the memory for it."""
        while True:
            with self._explaining(), suppress(CancelledError):  # A restart cancels the tasks.
                places = [{"workers": [worker], "allow_other_workers": True} for worker in self.client.nthreads()]
                futures = [self.submit(_describe, state=state.take(slice(1)), **place) for place in places or [{}]]
                catalog, self.schedule = self.client.gather(futures)[0]
                return catalog

    def run(self, segment: RunSegment, divisions: Divisions) -> None:
        """Runs all divisions, and delivers what each recorded as soon as `divisions` holds its new state."""
        tasks = _Tasks(self, segment, divisions)
        with self._explaining():
            try:
                while not segment.should_stop() and tasks.share_out():
                    tasks.collect()
            finally:
                tasks.cancel()

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        """Turns Dask's errors into ones that name their cause."""
        from distributed import KilledWorker

        try:
            yield
        except KilledWorker as error:
            raise DeviceError(f"one division has killed several workers, perhaps for lack of memory: {error}") from None
        except Exception as error:  # A closed client fails in many ways.
            if self.client.status in ("closing", "closed"):
                raise DeviceError("the simulation's Dask client has been closed") from error
            raise


class _Tasks:
    """The tasks of one run, each keyed by the first row of its division."""

    def __init__(self, cluster: Cluster, segment: RunSegment, divisions: Divisions) -> None:
        self._cluster, self._segment, self._divisions = cluster, segment, divisions
        self._states = _by_first_row(divisions.states())
        self._rows = sum(map(len, self._states.values()))
        self._futures: dict[int, Any] = {}
        self._recalls: dict[int, Any] = {}
        divisions.release()

    def _keep(self, states: dict[int, DivisionState]) -> None:
        self._states = dict(sorted((self._states | states).items()))
        self._divisions.take(list(self._states.values()))

    def share_out(self) -> bool:
        """Submits the divisions that have further to go, cut to suit the workers that there are now. True if any."""
        from distributed import Event

        client, end = self._cluster.client, self._segment.end
        size = -(-self._rows // (max(len(client.nthreads()), 1) * _DIVISIONS_FOR_A_WORKER))
        for first in self._futures.keys() - self._recalls.keys():
            if len(self._states[first]) >= 2 * size:  # It was cut for far fewer workers.
                self._recalls[first] = Event(self._futures[first].key, client)
                self._recalls[first].set()
        parts: dict[int, DivisionState] = {}
        for first, state in self._states.items():
            if state.step < end and first not in self._futures:
                parts |= _by_first_row(state.split(size), first)
        self._keep(parts)
        for first, state in parts.items():
            self._futures[first] = self._cluster.submit(_advance, end, state=state)
        return bool(self._futures)

    def collect(self) -> None:
        """Waits a little for a task to end, and takes what it gives."""
        from distributed import wait

        with suppress(TimeoutError, CancelledError):
            wait(list(self._futures.values()), 0.2, "FIRST_COMPLETED")
        for first in [first for first, future in self._futures.items() if future.done()]:
            if self._segment.should_stop():
                return
            if first in self._recalls:
                self._recalls.pop(first).clear()
            try:
                states, devices, chunks = pickle.loads(self._futures.pop(first).result())
            except CancelledError:  # The client was restarted, and the division will be submitted again.
                continue
            self._keep(_by_first_row(states, first))
            self._segment.devices |= devices
            for recorded in chunks:
                rows = range(first + recorded.rows.start, first + recorded.rows.stop)
                self._segment.deliver(replace(recorded, rows=rows))

    def cancel(self) -> None:
        if self._futures:
            self._cluster.client.cancel(list(self._futures.values()))
        for recall in self._recalls.values():
            recall.clear()
