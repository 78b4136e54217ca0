"""Runs divisions on the workers of a Dask client. A task is a pure function, so Dask can repeat one that was lost."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from threading import local
from typing import Any
from uuid import uuid4

from ..errors import DeviceError, InputError
from ..files.packing import Packed, pack, pack_network, unpack, unpack_network
from ..lowering.moment import Moment
from ..quantities import shown
from ..results.catalog import Catalog, catalog_of
from ..results.collector import Piece
from .divisions import Divisions
from .stretch import Stretch

_DIVISIONS_FOR_A_WORKER = 4  # so that a slow or lost one holds up little
_worker = local()


def _divisions(token: str, network: Packed, settings: tuple[Any, ...], moment: Packed) -> Divisions:
    """A worker keeps the last network, whose synapses its next division will need too."""
    if getattr(_worker, "token", None) != token:
        _worker.divisions, _worker.token = Divisions(unpack_network(network), *settings), token
    _worker.divisions.take([unpack(moment)])
    return _worker.divisions


def _describe(*task: Any) -> tuple[Packed, str]:
    divisions = _divisions(*task)
    try:
        return pack(catalog_of(divisions.live.lowered)), divisions.live.engine.schedule
    finally:
        divisions.release()


def _advance(end: int, *task: Any) -> Packed:
    divisions, pieces = _divisions(*task), list[Piece]()
    try:
        stretch = Stretch(end, lambda: False, pieces.append)
        stretch.run(divisions)
        return pack([divisions.moments(), stretch.devices, pieces])
    finally:
        divisions.release()
        divisions.take([])


class Cluster:
    def __init__(self, client: Any, divisions: Divisions, device: Any, schedule: str) -> None:
        if not hasattr(client, "scheduler_info"):
            raise InputError(f"client must be a dask.distributed Client, not {shown(client)}")
        if not isinstance(device, str):
            raise InputError("with a client, each worker finds its own device, so device must be a name")
        self._client, self._token, self.device = client, uuid4().hex, f"the workers of a Dask client ({device})"
        self._network = client.submit(_same, pack_network(divisions.network), pure=False)  # It then travels once.
        self._settings = (divisions.seed, divisions.precision, device, schedule)

    def _submit(self, function: Callable[..., Any], *first: Any, moment: Moment, **options: Any) -> Any:
        task = (self._token, self._network, self._settings, pack(moment))
        return self._client.submit(function, *first, *task, pure=False, **options)

    def catalog(self, moment: Moment) -> Catalog:
        """The workers build the network, since this machine may have neither the device nor the memory for it."""
        places = [{"workers": [each], "allow_other_workers": True} for each in self._client.nthreads()] or [{}]
        futures = [self._submit(_describe, moment=moment.take(slice(1)), **place) for place in places]
        packed, self.schedule = self._client.gather(futures)[0]
        return unpack(packed)

    def run(self, stretch: Stretch, divisions: Divisions) -> None:
        """Hands on what each division recorded, as soon as `divisions` holds its new state."""
        from distributed import KilledWorker, wait

        moments, workers = divisions.moments(), max(len(self._client.nthreads()), 1)
        size = -(-sum(map(len, moments)) // (workers * _DIVISIONS_FOR_A_WORKER))
        slots = [[part] for each in moments for part in each.split(size)]
        divisions.release()
        divisions.take([moment for (moment,) in slots])
        waiting = {
            self._submit(_advance, stretch.end, moment=slots[k][0]): (k, rows.start)
            for k, (rows, step) in enumerate(divisions.spans())
            if step < stretch.end
        }
        try:
            while waiting and not stretch.should_stop():
                with suppress(TimeoutError):
                    wait(list(waiting), 0.2, "FIRST_COMPLETED")
                if future := next((each for each in waiting if each.done()), None):
                    (k, first), outcome = waiting.pop(future), unpack(future.result())
                    slots[k], devices, pieces = outcome
                    divisions.take([moment for slot in slots for moment in slot])
                    stretch.devices |= devices
                    for piece in pieces:
                        stretch.hand_on(replace(piece, rows=range(first + piece.rows.start, first + piece.rows.stop)))
        except KilledWorker as error:
            raise DeviceError(f"one division has killed several workers, perhaps for lack of memory: {error}") from None
        finally:
            self._client.cancel(list(waiting))


def _same(value: Any) -> Any:
    return value
