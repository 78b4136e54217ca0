"""What a result holds, as plain data that needs no network."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from ..base.arrays import Array
from ..base.clock import Clock
from ..base.errors import InputError, UnknownNameError, suggestion
from ..base.quantities import MILLISECOND, Unit, shown, whole_number
from ..base.version import NUMERICS_VERSION
from ..lowering.lowered import Lowered
from ..network.network import Network
from ..network.population import Cells, Selection, indices
from ..network.stateful_edges import SomeEdges, StatefulEdges
from ..plan import Recording
from ..values.per_realization import PerRealization, rows_for
from ..values.sampled import Sampled

Recorded: TypeAlias = Selection | StatefulEdges | SomeEdges | str
#: None stands for the only population whose spikes were recorded.
Neurons: TypeAlias = Selection | str | None
#: By the name of a part and of its value: what each realization was given, in inner units, and the declared unit.
Sweep: TypeAlias = dict[tuple[str, str], tuple[Array, Unit]]

_MOST_REALIZATIONS = 2**24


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
    #: For each population of cells and each coupling, the text of its model.
    equations: dict[str, dict[str, str]]
    sweep: Sweep
    #: 0 if stretches of several versions were joined.
    numerics_version: int = NUMERICS_VERSION
    #: A hash of the network as it was declared; empty if that is not known.
    network_fingerprint: str = ""

    def of_rows(self, rows: Array | slice) -> "Catalog":
        return replace(self, realizations=self.realizations[rows], sweep=sweep_of_rows(self.sweep, rows))

    @cached_property
    def names(self) -> list[str]:
        return list(self.populations)

    @cached_property
    def spiking(self) -> dict[int, Array]:
        """For each population whose spikes were recorded, of which neurons, sorted."""
        masks: dict[int, Array] = {}
        for each in self.spikes:
            size = self.populations[self.names[each.population]]
            masks.setdefault(each.population, np.zeros(size, bool))[each.neurons] = True
        return {population: np.flatnonzero(mask) for population, mask in masks.items()}

    def watches(self, population: int, steps: range) -> Iterator[tuple[range, Array]]:
        """In turn, each span of these steps in which the same neurons' spikes were recorded, and their ids."""
        own = [each for each in self.spikes if each.population == population]
        ends = sorted({min(max(end, steps.start), steps.stop) for x in own for end in (x.steps.start, x.steps.stop)})
        for first, end in pairwise(ends):
            yield range(first, end), np.concatenate([np.empty(0, int), *(x.neurons for x in own if first in x.steps)])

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

    def noun(self, population: int) -> str:
        model = self.equations.get(self.names[population], {})
        return "junction" if "largest" in model else "synapse" if {"on_pre", "on_post"} & model.keys() else "neuron"

    def row(self, realization: int | None) -> int:
        return realization_row(self.realizations, realization)

    def resolve(self, neurons: Recorded) -> tuple[int, Array | None]:
        """A population's number, and the ids asked for unless they are all."""
        if isinstance(neurons, StatefulEdges | SomeEdges):
            some = neurons[:] if isinstance(neurons, StatefulEdges) else neurons
            number = self.resolve(some.whole.name)[0]
            return number, None if isinstance(neurons, StatefulEdges) else some.among(self.populations[some.whole.name])
        if not isinstance(neurons, Selection | str):
            raise InputError(f"expected a population, a slice of one or its name, not {shown(neurons)}")
        name = neurons if isinstance(neurons, str) else neurons.population.name
        if name not in self.populations:
            raise UnknownNameError(f"there is no population named {name!r}. {suggestion(name, self.names)}")
        return self.names.index(name), None if isinstance(neurons, str) or neurons.is_whole else neurons.ids


def catalog_of(lowered: Lowered) -> Catalog:
    """Junctions and synapses are numbered here as users know them."""
    plan, context = lowered.plan, lowered.context
    counts = {name: each.count for name, each in (lowered.junctions | lowered.plastic).items()}
    traces = tuple(
        replace(recording, neurons=probe.neurons.among(counts[probe.owner])) if probe.owner in counts else recording
        for probe, recording in zip(lowered.traces, plan.traces, strict=True)
    )
    return Catalog(
        context.clock,
        context.seed,
        plan.real.name,
        context.realizations,
        {each.name: each.size for each in plan.populations} | counts,
        plan.first_ids,
        plan.spikes,
        plan.counts,
        traces,
        tuple((each.text, each.unit) for each in lowered.traces),
        {
            each.name: {key: text for key, text in each.model.definition.items() if isinstance(text, str)}
            for each in lowered.populations
            if isinstance(each, Cells)
        },
        {},
    )


def _declared_values(network: Network) -> list[tuple[str, str, Any, Unit]]:
    """Each with the names of its part and of itself, and its unit."""
    owners: list[Any] = [*network.populations.values(), *network.inputs.values()]
    owners += [each.declared for each in (network.couplings | network.plastic).values()]
    values = [(x.name, name, value, x.units[name]) for x in owners for name, value in x.values.items()]
    values += [(x.name, "weight", x.weight, x.unit) for x in (*network.projections.values(), *network.sums.values())]
    values += [(x.name, "delay", x.delay, MILLISECOND) for x in network.projections.values()]
    return values


def _sweep_length(network: Network) -> int:
    """How many realizations it takes to run all that the network sweeps."""
    lengths: dict[int, str] = {}
    for owner, name, value, _ in _declared_values(network):
        if isinstance(value, PerRealization) or (isinstance(value, Sampled) and value.per_realization):
            length = len(value) if isinstance(value, PerRealization) else value.values.shape[1]
            lengths.setdefault(length, f"{name!r} of {owner!r} has values for {length}")
    if len(lengths) > 1:
        raise InputError(
            f"the sweeps differ in their number of realizations: {', and '.join(lengths.values())}. "
            f"A Grid gives every combination; to run only the first {min(lengths)}, give that as realizations"
        )
    return next(iter(lengths), 1)


def declared_sweep(network: Network, realizations: Array) -> Sweep:
    return {
        (owner, name): (rows_for(value.values, realizations, f"{name!r} of {owner!r}"), unit)
        for owner, name, value, unit in _declared_values(network)
        if isinstance(value, PerRealization)
    }


def sweep_of_rows(sweep: Sweep, rows: Array | slice) -> Sweep:
    return {key: (values[rows], unit) for key, (values, unit) in sweep.items()}


def common_sweep(sweeps: Sequence[Sweep]) -> Sweep:
    """The values that held throughout."""
    return {
        key: entry
        for key, entry in sweeps[0].items()
        if all(key in each and np.array_equal(each[key][0], entry[0]) for each in sweeps)
    }


def realizations_to_run(network: Network, given: int | Sequence[int] | Array | None) -> Array:
    return realization_numbers(_sweep_length(network) if given is None else given)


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
    """Realizations go by their numbers; None is the first."""
    if wanted is None:
        return 0
    if not isinstance(wanted, int | np.integer) or wanted not in realizations:
        raise InputError(f"there is no realization {shown(wanted)}; these were run: {shown(realizations)}")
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
        raise InputError(f"{what} was not recorded like this: ask for some of what was, or for all of a mean")
    if len(numbers) > 1:
        raise InputError(f"{what} was recorded in {len(numbers)} ways; pass what the recording call returned")
    recorded = recordings[numbers[0]].neurons
    if ids is None or np.array_equal(recorded, ids):
        return numbers[0], slice(None)
    order = np.argsort(recorded)
    return numbers[0], order[np.searchsorted(recorded, ids, sorter=order)]
