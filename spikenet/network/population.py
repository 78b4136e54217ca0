"""Populations, and selections of their neurons."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from hashlib import blake2b
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.clock import Clock
from ..base.errors import InputError, UnknownNameError, suggestion
from ..base.frozen import Frozen
from ..base.quantities import HERTZ, MILLISECOND, NUMBER, Unit, magnitude, require_unit, whole_number
from ..equations.model import Model
from ..equations.ranges import Ranges
from ..equations.system import LINKED
from ..values import Varying
from ..values.per_realization import PerRealization, require_rows
from ..values.sampled import Sampled
from .declared import Declared, require_never_negative
from .indexing import Members, ids_of, indexed, indices
from .placement import Placement
from .spike_times import SpikeList, SpikeTimes, batches_of, sorted_spikes
from .value_set import ModelValues, ValueSet

MOST_NEURONS = 2**30
#: The voltage that diffuses in a tissue, and the variable that takes the current.
TISSUE_VOLTAGE, TISSUE_CURRENT = "v", "i_gap"


class Selection(Frozen):
    """Some neurons of one population, in the order given: `cells[:3200]`, `cells[[4, 2]]` or `cells[mask]`.

    `len` gives their number, and a selection can be indexed again.

    Attributes
    ----------
    population : Population
        The population that they belong to.
    """

    _internal = "positions"

    def __init__(self, population: Population, members: Members) -> None:
        self.population, self._members = population, members

    @cached_property
    def ids(self) -> Array:
        """The neurons' indices in their population."""
        ids = ids_of(self._members)
        ids.flags.writeable = False
        return ids

    @property
    def is_whole(self) -> bool:
        return isinstance(self._members, range) and self._members == range(self.population.size)

    def __len__(self) -> int:
        return len(self._members)

    def __getitem__(self, key: Any) -> Selection:
        return Selection(self.population, indexed(self._members, key, self))

    def positions(self) -> Array:
        """For each neuron of the population, its place in this selection, or -1."""
        places = np.full(self.population.size, -1)
        places[self.ids] = np.arange(len(self))
        return places

    def __str__(self) -> str:
        members, name = self._members, self.population.name
        if self.is_whole:
            return name
        if not len(members):
            return f"{name}[none]"
        if isinstance(members, range):
            step = "" if members.step == 1 or len(members) == 1 else f":{members.step}"
            return f"{name}[{members[0]}:{members[-1] + (-1 if step and members.step < 0 else 1)}{step}]"
        return f"{name}[{len(members)} neurons {blake2b(members.astype('<i8').tobytes(), digest_size=4).hexdigest()}]"

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self}: {len(self)} neurons>"


class Population(Selection, ValueSet):
    """A named set of neurons or spike sources."""

    _internal = "can_spike place placement join_tissue surface_to_volume"
    _noun = "population"
    placement: Placement | None = None
    #: That of the tissue that it belongs to, if any, in 1/µm.
    surface_to_volume: float | None = None

    def __init__(self, name: str, size: int, clock: Clock) -> None:
        ValueSet.__init__(self, name, whole_number(size, f"the size of population {name!r}", 1, MOST_NEURONS), clock)
        Selection.__init__(self, self, range(self.size))

    @property
    def can_spike(self) -> bool:
        return True

    def place(self, placement: Placement) -> None:
        vars(self)["placement"] = placement

    def join_tissue(self, surface_to_volume: float) -> None:
        vars(self)["surface_to_volume"] = surface_to_volume


class Cells(Population, ModelValues):
    """A population of neurons of one model, as `Network.population` returns it. Index it to select some.

    Attributes
    ----------
    name : str
        Its name in the network.
    size : int
        The number of neurons.
    model : Neuron
        Their model.
    """

    def __init__(self, name: str, size: int, clock: Clock, model: Model, values: Mapping[str, Any]) -> None:
        super().__init__(name, size, clock)
        self._take_values(model, values)

    def check(self, name: str, value: Declared) -> None:
        super().check(name, value)
        if name in self.model.equations.flagged[LINKED] and (not isinstance(value, np.ndarray) or value.any()):
            raise InputError(f"{self.describe(name)} is linked; give the value to the variable that it comes from")

    @property
    def can_spike(self) -> bool:
        return self.model.threshold is not None


class PoissonSource(Population):
    """Independent Poisson trains. At a high rate, one source can spike several times in a step."""

    def __init__(self, name: str, size: int, clock: Clock, rate: Any) -> None:
        super().__init__(name, size, clock)
        self.units["rate"] = HERTZ
        self.values["rate"] = self.declare("rate", rate, self.size)

    def check(self, name: str, value: Declared) -> None:
        require_never_negative(value, self.units[name], self.describe(name))


class CorrelatedSource(PoissonSource):
    """Poisson trains that each copy a share of one hidden train's spikes."""

    def __init__(self, name: str, size: int, clock: Clock, rate: Any, correlation: Any) -> None:
        super().__init__(name, size, clock, rate)
        self.units["correlation"] = NUMBER
        self.values["correlation"] = self.declare("correlation", correlation, self.size)

    def check(self, name: str, value: Declared) -> None:
        super().check(name, value)
        if name == "correlation" and isinstance(value, np.ndarray | PerRealization | Sampled):
            self.require_correlations(value if isinstance(value, np.ndarray) else value.values)

    def require_correlations(self, values: Array) -> None:
        """Drawn values are checked once they are known."""
        Ranges({"c": (0, 1)}, {"c": 0}).require("c", values, self.describe("correlation"))


class SpikeSource(Population):
    """Spikes at given times."""

    _internal = "checked_spikes spikes_of"

    def __init__(self, name: str, size: int, clock: Clock, ids: Any, times: Any) -> None:
        super().__init__(name, size, clock)
        self.spikes = ids if isinstance(ids, SpikeTimes) else self.checked_spikes(ids, times, self)

    def checked_spikes(self, ids: Any, times: Any, among: Selection) -> SpikeTimes:
        """Converts ids and times to neurons and steps. If either is swept, each realization gets a list."""
        what = f"spike source {self.name!r}"
        if any(isinstance(x, Varying) and not isinstance(x, PerRealization) for x in (ids, times)):
            raise InputError(
                f"{what} needs its spikes listed, as in times=PerRealization([[1, 2] * ms, [3] * ms]). For times that "
                "are drawn, make a population of Neuron('when : ms', threshold='t >= when'), whose cells spike once."
            )
        row_counts = {len(x) for x in (ids, times) if isinstance(x, PerRealization)}
        if len(row_counts) > 1:
            raise InputError(f"{what} has ids for {len(ids)} realizations, but times for {len(times)}")
        if not row_counts:
            return SpikeTimes(*self._listed(ids, magnitude(times, MILLISECOND, f"times of {what}"), among, what))
        (rows,) = row_counts
        id_rows = (
            _rows_in(ids, NUMBER, f"ids of {what}")
            if isinstance(ids, PerRealization)
            else [self._shared_ids(ids, among, what)] * rows
        )
        if isinstance(times, PerRealization):
            time_rows = _rows_in(times, MILLISECOND, f"times of {what}")
        else:
            time_rows = [magnitude(times, MILLISECOND, f"times of {what}")] * rows
        return self._by_row(id_rows, time_rows, among, what)

    def _by_row(self, id_rows: Any, time_rows: Any, among: Selection, what: str) -> SpikeTimes:
        """Converts short lists together, since thousands of them would take long one by one."""
        id_axes, time_axes = (np.fromiter(map(np.ndim, own), int) for own in (id_rows, time_rows))
        id_counts, time_counts = (np.fromiter(map(np.size, own), int) for own in (id_rows, time_rows))
        lengths = np.where(id_axes > 0, id_counts, time_counts)
        fits = (id_axes <= 1) & (time_axes <= 1) & ((time_axes == 0) | (time_counts == lengths))

        def together(span: slice) -> SpikeList:
            ids, times = (np.concatenate(own[span], axis=None) for own in (id_rows, time_rows))
            neurons, steps = self._converted(ids, times, among, what)
            neurons = neurons.repeat(np.where(id_axes[span], 1, lengths[span]).repeat(id_counts[span]))
            steps = steps.repeat(np.where(time_axes[span], 1, lengths[span]).repeat(time_counts[span]))
            return sorted_spikes((np.arange(span.stop - span.start) * self.size).repeat(lengths[span]) + neurons, steps)

        def batch(rows: range) -> SpikeList:
            if len(rows) > 1 and fits[span := slice(rows.start, rows.stop)].all():
                with suppress(InputError):  # It is raised again below, with the realization that is at fault.
                    return together(span)
            (only,) = [self._listed(id_rows[k], time_rows[k], among, f"{what} in realization {k}") for k in rows]
            return only

        return SpikeTimes.by_batch(((x, batch(x)) for x in batches_of(np.cumsum(np.append(0, lengths)))), self.size)

    @staticmethod
    def _shared_ids(ids: Any, among: Selection, what: str) -> Array:
        checked = indices(ids, len(among), f"ids of {what}")
        return checked if np.ndim(ids) else checked.reshape(())

    def _converted(self, ids: Any, times: Array, among: Selection, what: str) -> tuple[Array, Array]:
        return among.ids[indices(ids, len(among), f"ids of {what}")], self.clock.steps(times, f"a spike time of {what}")

    def _listed(self, ids: Any, times: Array, among: Selection, what: str) -> SpikeList:
        """The times are in ms. A single id or time stands for all the spikes."""
        neurons, steps = self._converted(ids, times, among, what)
        if steps.ndim > 1 or (steps.ndim == np.ndim(ids) == 1 and len(neurons) != len(steps)):
            raise InputError(f"{what} needs one time for each id, but has {len(neurons)} ids and {steps.shape} times")
        steps = steps.reshape(-1)
        if len(neurons) != len(steps):
            neurons, steps = (
                (neurons, steps.repeat(len(neurons))) if np.ndim(ids) else (neurons.repeat(len(steps)), steps)
            )
        return sorted_spikes(neurons, steps)

    def spikes_of(self, realizations: Array, spikes: SpikeTimes | None = None) -> SpikeTimes:
        """Picks the lists of the realizations with these numbers, from its declared spikes or from others."""
        spikes = spikes or self.spikes
        if spikes.rows:
            require_rows(spikes.rows, realizations, f"spike source {self.name!r}")
        return spikes.take(realizations)


def _rows_in(swept: PerRealization, unit: Unit, what: str) -> Any:
    """Returns each realization's numbers, once their unit is checked. Lists that are all empty need none."""
    if any(map(np.size, swept._rows)):
        require_unit(swept.unit, unit, what, swept)
    return swept._rows


class EventSource(Population):
    """Spikes one step after each custom event of some cells."""

    def __init__(self, name: str, cells: Cells, event: str) -> None:
        if not isinstance(event, str) or event not in cells.model.custom_events:
            hint = suggestion(str(event), cells.model.custom_events)
            raise UnknownNameError(f"the model of population {cells.name!r} has no event {event!r}. {hint}")
        super().__init__(name, cells.size, cells.clock)
        self.cells, self.event = cells, event
