"""Populations, and selections of their neurons."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from hashlib import blake2b
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.clock import Clock
from ..base.errors import InputError, UnknownNameError, suggestion
from ..base.frozen import Frozen
from ..base.quantities import HERTZ, NUMBER, whole_number
from ..equations.model import Model
from ..equations.ranges import Ranges
from ..equations.system import LINKED
from ..values.per_realization import PerRealization, require_rows
from ..values.sampled import Sampled
from .declared import Declared, require_never_negative
from .indexing import Members, ids_of, indexed
from .placement import Placement
from .spike_reader import SpikeReader
from .spike_times import SpikeTimes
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
        """Converts ids within a selection, and times, to neurons and steps."""
        return SpikeReader(self.clock, self.size, among.ids).read(ids, times, f"spike source {self.name!r}")

    def spikes_of(self, realizations: Array, spikes: SpikeTimes | None = None) -> SpikeTimes:
        """Picks the lists of the realizations with these numbers, from its declared spikes or from others."""
        spikes = spikes or self.spikes
        if spikes.rows:
            require_rows(spikes.rows, realizations, f"spike source {self.name!r}")
        return spikes.take(realizations)


class EventSource(Population):
    """Spikes one step after each custom event of some cells."""

    def __init__(self, name: str, cells: Cells, event: str) -> None:
        if not isinstance(event, str) or event not in cells.model.custom_events:
            hint = suggestion(str(event), cells.model.custom_events)
            raise UnknownNameError(f"the model of population {cells.name!r} has no event {event!r}. {hint}")
        super().__init__(name, cells.size, cells.clock)
        self.cells, self.event = cells, event
