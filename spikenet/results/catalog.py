"""What a result holds, as plain data that needs no network."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from ..algebra.expr import Array
from ..clock import Clock
from ..errors import InputError, UnknownNameError, suggestion
from ..lowering.lowered import Lowered
from ..network.coupling import Coupling, SomeJunctions
from ..network.population import Selection
from ..plan import Recording
from ..quantities import Unit, shown

Recorded: TypeAlias = Selection | Coupling | SomeJunctions | str


@dataclass(frozen=True, eq=False)
class Catalog:
    clock: Clock
    seed: int
    precision: str
    realizations: Array
    #: Sizes by name.
    populations: dict[str, int]
    #: Where each population starts in the numbering of the spike log.
    first_ids: Array
    spikes: tuple[Recording, ...]
    counts: tuple[Recording, ...]
    traces: tuple[Recording, ...]
    #: For each trace, the expression and its unit.
    expressions: tuple[tuple[str, Unit], ...]

    @cached_property
    def names(self) -> list[str]:
        return list(self.populations)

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

    def resolve(self, neurons: Recorded) -> tuple[int, Array | None]:
        """A population's number, and the ids asked for unless they are all."""
        if isinstance(neurons, Coupling | SomeJunctions):
            some = neurons[:] if isinstance(neurons, Coupling) else neurons
            number = self.resolve(some.coupling.name)[0]
            return number, None if isinstance(neurons, Coupling) else some.among(self.populations[some.coupling.name])
        if not isinstance(neurons, Selection | str):
            raise InputError(f"expected a population, a slice of one or its name, not {shown(neurons)}")
        name = neurons if isinstance(neurons, str) else neurons.population.name
        if name not in self.populations:
            raise UnknownNameError(f"there is no population named {name!r}. {suggestion(name, self.names)}")
        return self.names.index(name), None if isinstance(neurons, str) or neurons.is_whole else neurons.ids


def catalog_of(lowered: Lowered) -> Catalog:
    """Junctions are numbered here as users know them."""
    plan, setting = lowered.plan, lowered.setting
    counts = {name: each.count for name, each in lowered.junctions.items()}
    traces = tuple(
        replace(recording, neurons=probe.neurons.among(counts[probe.owner])) if probe.owner in counts else recording
        for probe, recording in zip(lowered.traces, plan.traces, strict=True)
    )
    return Catalog(
        setting.clock,
        setting.seed,
        plan.real.name,
        setting.realizations,
        {each.name: each.size for each in plan.populations} | counts,
        plan.first_ids,
        plan.spikes,
        plan.counts,
        traces,
        tuple((each.text, each.unit) for each in lowered.traces),
    )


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
