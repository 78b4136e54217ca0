"""What a result holds, as plain data that needs no network."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..base.arrays import Array
from ..base.beats import BeatCriteria
from ..base.clock import LAST_STEP, Clock
from ..base.errors import InputError, UnknownNameError, suggestion
from ..base.quantities import Unit, shown, whole_number
from ..base.version import NUMERICS_VERSION
from ..network.indexing import ids_of, indices
from ..network.population import Selection
from ..network.projection import EdgeSelection, Projection
from ..network.tissue import as_selection, sites_by_population
from ..plan import Recording
from .failures import Failure, among, steps_by_row

Recorded: TypeAlias = Selection | Projection | EdgeSelection | str
#: None stands for the only population whose spikes were recorded.
Neurons: TypeAlias = Selection | str | None
#: By the name of a part and of its value: what each realization was given, in inner units, and the declared unit.
Sweep: TypeAlias = dict[tuple[str, str], tuple[Array, Unit]]
#: The times and counts of pulses that were set between runs, by the input's name, the value's name and the step from
#: which it holds. Each is indexed [realization, neuron], with an axis of length 1 where it does not vary.
Timings: TypeAlias = dict[tuple[str, str, int], Array]

_MOST_REALIZATIONS = 2**24


class Layout(NamedTuple):
    """Where the cells of a tissue are."""

    populations: tuple[str, ...]
    #: For each place of the flattened lattice, its index among `populations`, or -1 where it is masked.
    owners: Array


@dataclass(frozen=True, eq=False)
class Catalog:
    """Says what a result holds: its populations, recordings and realizations, and how it was run."""

    clock: Clock
    seed: int
    noise_seed: int
    precision: str
    realizations: Array
    #: Sizes by name.
    populations: dict[str, int]
    #: Where each population starts in the numbering of the spike log, and after those each of `beats`. Last is the end.
    first_ids: Array
    spikes: tuple[Recording, ...]
    counts: tuple[Recording, ...]
    traces: tuple[Recording, ...]
    #: For each trace, the expression and its unit.
    expressions: tuple[tuple[str, Unit], ...]
    #: For each population of cells and each coupling, the text of its model.
    equations: dict[str, dict[str, str]]
    sweep: Sweep
    #: 0 if segments of several versions were joined.
    numerics_version: int = NUMERICS_VERSION
    #: A hash of the network as it was declared; empty if that is not known.
    network_fingerprint: str = ""
    #: What is recorded with spikes: of which neurons and when, the expression, and its unit.
    spike_values: tuple[tuple[Recording, str, Unit], ...] = ()
    #: Each has an id in the log for each landmark and each neuron of its population.
    beats: tuple[tuple[Recording, BeatCriteria], ...] = ()
    #: The realizations that failed before the result's end, or at it.
    failures: tuple[Failure, ...] = ()
    tissues: dict[str, Layout] = field(default_factory=dict)
    #: Kept only where beats are recorded, for restitution.
    timings: Timings = field(default_factory=dict)

    def of_rows(self, rows: Array | slice) -> "Catalog":
        numbers, sweep = self.realizations[rows], sweep_of_rows(self.sweep, rows)
        timings = timings_of_rows(self.timings, rows)
        return replace(self, realizations=numbers, sweep=sweep, timings=timings, failures=among(self.failures, numbers))

    def until(self, step: int) -> "Catalog":
        """Leaves out the failures that came later."""
        earlier = tuple(failure for failure in self.failures if failure.step <= step)
        return self if len(earlier) == len(self.failures) else replace(self, failures=earlier)

    @property
    def failed_at(self) -> Array:
        """For each row, the step at which it failed, or infinity."""
        return steps_by_row(self.failures, self.realizations)

    @cached_property
    def names(self) -> list[str]:
        return list(self.populations)

    @cached_property
    def sites(self) -> dict[str, Array]:
        """For each population of a tissue, by name, its cells' indices in the flattened lattice."""
        return {name: x for layout in self.tissues.values() for name, x in sites_by_population(*layout).items()}

    @cached_property
    def spiking(self) -> dict[int, Array]:
        """Maps the number of each population whose spikes were recorded to the sorted ids of those neurons."""
        masks: dict[int, Array] = {}
        for recording in self.spikes:
            size = self.populations[self.names[recording.population]]
            masks.setdefault(recording.population, np.zeros(size, bool))[recording.neurons] = True
        return {population: np.flatnonzero(mask) for population, mask in masks.items()}

    @cached_property
    def spike_windows(self) -> dict[range, Array]:
        """Maps each window of recording to a mask of its neurons. The log may hold others too, for counts."""
        windows: dict[range, Array] = {}
        for recording in self.spikes:
            watched = windows.setdefault(recording.steps, np.zeros(self.first_ids[-1], bool))
            watched[self.first_ids[recording.population] + recording.neurons] = True
        return windows

    @cached_property
    def has_all_spikes(self) -> bool:
        """Whether the spikes of all neurons are recorded at all times."""
        return any(window == range(LAST_STEP) and watched.all() for window, watched in self.spike_windows.items())

    def watches(self, population: int, steps: range) -> Iterator[tuple[range, Array]]:
        """Yields each span of these steps in which the same neurons' spikes were recorded, with their ids."""
        own = [recording for recording in self.spikes if recording.population == population]
        ends = sorted({min(max(end, steps.start), steps.stop) for x in own for end in (x.steps.start, x.steps.stop)})
        for first, end in pairwise(ends):
            yield range(first, end), np.concatenate([np.empty(0, int), *(x.neurons for x in own if first in x.steps)])

    def describe(self, recording: Recording) -> tuple[Any, ...]:
        steps, neurons = recording.steps, recording.neurons.astype("<i8").tobytes()
        return self.names[recording.population], neurons, steps.start, steps.stop, steps.step, recording.pooled

    @cached_property
    def identity(self) -> dict[str, Any]:
        """Holds all that must be equal for two results to be joined."""
        return {
            "dt": self.clock.dt,
            "seed": self.seed,
            "noise_seed": self.noise_seed,
            "precision": self.precision,
            "realizations": self.realizations.tolist(),
            "populations": list(self.populations.items()),
            "recordings": [
                [self.describe(recording) for recording in kind] for kind in (self.spikes, self.counts, self.traces)
            ],
            "expressions": self.expressions,
            "values at spikes": [(self.describe(recording), *about) for recording, *about in self.spike_values],
            "recordings of beats": [(self.describe(recording), criteria) for recording, criteria in self.beats],
        }

    def noun(self, population: int) -> str:
        model = self.equations.get(self.names[population], {})
        return "junction" if "largest" in model else "synapse" if {"on_pre", "on_post"} & model.keys() else "neuron"

    def row(self, realization: int | None) -> int:
        return realization_row(self.realizations, realization)

    def resolve(self, neurons: Recorded) -> tuple[int, Array | None]:
        """Returns a population's number, and the ids that were asked for, or None for all."""
        neurons = as_selection(neurons)
        if isinstance(neurons, Projection | EdgeSelection):
            some = neurons[:] if isinstance(neurons, Projection) else neurons
            number = self.resolve(some.whole.name)[0]
            return number, None if isinstance(neurons, Projection) else ids_of(
                some.among(self.populations[some.whole.name])
            )
        if not isinstance(neurons, Selection | str):
            raise InputError(f"expected a population, a slice of one or its name, not {shown(neurons)}")
        name = neurons if isinstance(neurons, str) else neurons.population.name
        if name in self.tissues:
            name, *others = names = self.tissues[name].populations
            if others:
                raise InputError(f"tissue {neurons!r} has several populations; ask for each of {names}")
        if name not in self.populations:
            raise UnknownNameError(f"there is no population named {name!r}. {suggestion(name, self.names)}")
        return self.names.index(name), None if isinstance(neurons, str) or neurons.is_whole else neurons.ids


def sweep_of_rows(sweep: Sweep, rows: Array | slice) -> Sweep:
    return {key: (values[rows], unit) for key, (values, unit) in sweep.items()}


def timings_of_rows(timings: Timings, rows: Array | slice) -> Timings:
    return {key: values[rows] if len(values) > 1 else values for key, values in timings.items()}


def common_sweep(sweeps: Sequence[Sweep]) -> Sweep:
    """Returns the swept values on which all these sweeps agree."""
    return {
        key: entry
        for key, entry in sweeps[0].items()
        if all(key in sweep and np.array_equal(sweep[key][0], entry[0]) for sweep in sweeps)
    }


def realization_numbers(given: int | Sequence[int] | Array) -> Array:
    if not isinstance(given, Sequence) and not np.ndim(given):
        if isinstance(given, int | np.integer) and given == 0:
            raise InputError("realizations must be a whole number from 1, or a list; for number 0 alone, write [0]")
        return np.arange(whole_number(given, "realizations", 1, _MOST_REALIZATIONS))
    numbers = indices(given, 2**32, "realizations")
    if not len(numbers) or len(np.unique(numbers)) < len(numbers):
        raise InputError(f"realizations must list at least one number, and none twice, not {shown(given)}")
    return numbers


def realization_row(realizations: Array, wanted: int | None) -> int:
    """Finds the row of the realization with this number. None stands for the first."""
    if wanted is None:
        return 0
    if not isinstance(wanted, int | np.integer) or wanted not in realizations:
        raise InputError(f"there is no realization {shown(wanted)}; these were run: {shown(realizations)}")
    return int(np.flatnonzero(realizations == wanted)[0])


def pick(
    recordings: Sequence[Recording], numbers: list[int], ids: Array | None, what: str
) -> tuple[int, Array | slice]:
    """Finds which of the recordings `numbers` holds the neurons `ids`, and in which columns."""
    if ids is not None:
        same = [k for k in numbers if np.array_equal(recordings[k].neurons, ids)]
        numbers = same or [k for k in numbers if not recordings[k].pooled and np.isin(ids, recordings[k].neurons).all()]
    numbers = [k for k in numbers if not recordings[k].pooled] or numbers
    if not numbers:
        raise InputError(f"{what} was not recorded like this: ask for some of what was, or for all of a mean")
    if len(numbers) > 1:
        raise InputError(f"{what} was recorded in {len(numbers)} ways; pass what the recording call returned")
    recorded = recordings[numbers[0]].neurons
    if ids is None or np.array_equal(recorded, ids):
        return numbers[0], slice(None)
    order = np.argsort(recorded)
    return numbers[0], order[np.searchsorted(recorded, ids, sorter=order)]
