"""Checks the ids and times that users list for spikes, and converts them to elements and steps."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.clock import Clock
from ..base.errors import InputError
from ..base.quantities import MILLISECOND, NUMBER, Unit, magnitude, require_unit
from ..values import Varying
from ..values.per_realization import PerRealization
from .indexing import indices
from .spike_times import SpikeList, SpikeTimes, batches_of, sorted_spikes


def _rows_in(swept: PerRealization, unit: Unit, what: str) -> Any:
    """Returns each realization's numbers, once their unit is checked. Lists that are all empty need none."""
    if any(map(np.size, swept._rows)):
        require_unit(swept.unit, unit, what, swept)
    return swept._rows


@dataclass(frozen=True, eq=False)
class SpikeReader:
    """For so many neurons or synapses."""

    clock: Clock
    size: int
    #: The elements that the ids stand for. By default they are their own numbers.
    among: Array | None = None

    @property
    def _count(self) -> int:
        return self.size if self.among is None else len(self.among)

    def _elements(self, ids: Any, what: str) -> Array:
        checked = indices(ids, self._count, f"ids of {what}")
        return checked if self.among is None else self.among[checked]

    def read(self, ids: Any, times: Any, what: str) -> SpikeTimes:
        """If the ids or the times are swept, each realization gets a list."""
        if any(isinstance(x, Varying) and not isinstance(x, PerRealization) for x in (ids, times)):
            raise InputError(
                f"{what} needs its spikes listed, as in times=PerRealization([[1, 2] * ms, [3] * ms]). For times that "
                "are drawn, make a population of Neuron('when : ms', threshold='t >= when'), whose cells spike once."
            )
        row_counts = {len(x) for x in (ids, times) if isinstance(x, PerRealization)}
        if len(row_counts) > 1:
            raise InputError(f"{what} has ids for {len(ids)} realizations, but times for {len(times)}")
        if not row_counts:
            return SpikeTimes(*self._listed(ids, magnitude(times, MILLISECOND, f"times of {what}"), what))
        (rows,) = row_counts
        id_rows = (
            _rows_in(ids, NUMBER, f"ids of {what}")
            if isinstance(ids, PerRealization)
            else [self._shared_ids(ids, what)] * rows
        )
        if isinstance(times, PerRealization):
            time_rows = _rows_in(times, MILLISECOND, f"times of {what}")
        else:
            time_rows = [magnitude(times, MILLISECOND, f"times of {what}")] * rows
        return self._by_row(id_rows, time_rows, what)

    def _by_row(self, id_rows: Any, time_rows: Any, what: str) -> SpikeTimes:
        """Converts short lists together, since thousands of them would take long one by one."""
        id_axes, time_axes = (np.fromiter(map(np.ndim, own), int) for own in (id_rows, time_rows))
        id_counts, time_counts = (np.fromiter(map(np.size, own), int) for own in (id_rows, time_rows))
        lengths = np.where(id_axes > 0, id_counts, time_counts)
        fits = (id_axes <= 1) & (time_axes <= 1) & ((time_axes == 0) | (time_counts == lengths))

        def together(span: slice) -> SpikeList:
            ids, times = (np.concatenate(own[span], axis=None) for own in (id_rows, time_rows))
            neurons, steps = self._converted(ids, times, what)
            neurons = neurons.repeat(np.where(id_axes[span], 1, lengths[span]).repeat(id_counts[span]))
            steps = steps.repeat(np.where(time_axes[span], 1, lengths[span]).repeat(time_counts[span]))
            return sorted_spikes((np.arange(span.stop - span.start) * self.size).repeat(lengths[span]) + neurons, steps)

        def batch(rows: range) -> SpikeList:
            if len(rows) > 1 and fits[span := slice(rows.start, rows.stop)].all():
                with suppress(InputError):  # It is raised again below, with the realization that is at fault.
                    return together(span)
            (only,) = [self._listed(id_rows[k], time_rows[k], f"{what} in realization {k}") for k in rows]
            return only

        return SpikeTimes.by_batch(((x, batch(x)) for x in batches_of(np.cumsum(np.append(0, lengths)))), self.size)

    def _shared_ids(self, ids: Any, what: str) -> Array:
        checked = indices(ids, self._count, f"ids of {what}")
        return checked if np.ndim(ids) else checked.reshape(())

    def _converted(self, ids: Any, times: Array, what: str) -> tuple[Array, Array]:
        return self._elements(ids, what), self.clock.steps(times, f"a spike time of {what}")

    def _listed(self, ids: Any, times: Array, what: str) -> SpikeList:
        """The times are in ms. A single id or time stands for all the spikes."""
        neurons, steps = self._converted(ids, times, what)
        if steps.ndim > 1 or (steps.ndim == np.ndim(ids) == 1 and len(neurons) != len(steps)):
            raise InputError(f"{what} needs one time for each id, but has {len(neurons)} ids and {steps.shape} times")
        steps = steps.reshape(-1)
        if len(neurons) != len(steps):
            neurons, steps = (
                (neurons, steps.repeat(len(neurons))) if np.ndim(ids) else (neurons.repeat(len(steps)), steps)
            )
        return sorted_spikes(neurons, steps)
