"""What a result holds, as plain data that needs no network."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..algebra.expr import Array
from ..clock import Clock
from ..errors import InputError, UnknownNameError, suggestion
from ..network.population import Selection
from ..plan import Recording
from ..quantities import Unit, shown


@dataclass(frozen=True, eq=False)
class Catalog:
    clock: Clock
    seed: int
    precision: str
    realizations: Array
    #: Sizes by name.
    populations: dict[str, int]
    spikes: tuple[Recording, ...]
    counts: tuple[Recording, ...]
    traces: tuple[Recording, ...]
    #: For each trace, the expression and its unit.
    expressions: tuple[tuple[str, Unit], ...]

    @cached_property
    def names(self) -> list[str]:
        return list(self.populations)

    @cached_property
    def first_ids(self) -> Array:
        return np.cumsum([0, *self.populations.values()])

    def describe(self, recording: Recording) -> tuple[Any, ...]:
        steps, neurons = recording.steps, recording.neurons.astype("<i8").tobytes()
        return self.names[recording.population], neurons, steps.start, steps.stop, steps.step, recording.pooled

    @cached_property
    def identity(self) -> dict[str, Any]:
        """Equal for stretches that can be joined."""
        return {
            "dt": self.clock.dt,
            "seed": self.seed,
            "precision": self.precision,
            "realizations": self.realizations.tolist(),
            "populations": list(self.populations.items()),
            "recordings": [[self.describe(each) for each in kind] for kind in (self.spikes, self.counts, self.traces)],
            "expressions": self.expressions,
        }

    def row(self, realization: int | None) -> int:
        return realization_row(self.realizations, realization)

    def resolve(self, neurons: Selection | str) -> tuple[int, Array | None]:
        """A population's number, and the ids asked for unless they are all."""
        if not isinstance(neurons, Selection | str):
            raise InputError(f"expected a population, a slice of one or its name, not {shown(neurons)}")
        name = neurons if isinstance(neurons, str) else neurons.population.name
        if name not in self.populations:
            raise UnknownNameError(f"there is no population named {name!r}. {suggestion(name, self.names)}")
        return self.names.index(name), None if isinstance(neurons, str) or neurons.is_whole else neurons.ids


def realization_row(realizations: Array, wanted: int | None) -> int:
    """Realizations go by their numbers; None is the first."""
    if wanted is None:
        return 0
    if not isinstance(wanted, int | np.integer) or wanted not in realizations:
        raise InputError(f"there is no realization {wanted!r}; these were run: {shown(realizations)}")
    return int(np.flatnonzero(realizations == wanted)[0])


def pick(
    recordings: Sequence[Recording], numbers: list[int], ids: Array | None, what: str
) -> tuple[int, Array | slice]:
    """Which of the recordings `numbers` holds the neurons `ids`, and in which columns."""
    if ids is not None:
        same = [k for k in numbers if np.array_equal(recordings[k].neurons, ids)]
        numbers = same or [k for k in numbers if not recordings[k].pooled and np.isin(ids, recordings[k].neurons).all()]
    numbers = [k for k in numbers if not recordings[k].pooled] or numbers
    if not numbers:
        raise InputError(f"{what} was not recorded like this")
    if len(numbers) > 1:
        raise InputError(f"{what} was recorded in {len(numbers)} ways; pass what the recording call returned")
    recorded = recordings[numbers[0]].neurons
    if ids is None or np.array_equal(recorded, ids):
        return numbers[0], slice(None)
    order = np.argsort(recorded)
    return numbers[0], order[np.searchsorted(recorded, ids, sorter=order)]
