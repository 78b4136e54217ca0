"""The data of a `Result`, and the methods that read spikes, traces and counts from it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self, TypeVar

import numpy as np

from ..base.arrays import Array
from ..base.errors import InputError, UnknownNameError, suggestion
from ..equations import text
from ..network.parts import Part
from ..network.population import Selection
from ..network.probes import ECG_AT, CountProbe, TraceProbe
from ..network.projection import EdgeSelection
from ..plan import Recording
from ..values.aliases import Indices, Time
from .bins import Bins
from .catalog import Catalog, Recorded, pick, realization_numbers
from .failures import Failure
from .records import Counts, Spikes, Trace
from .selecting import loaded, taken, taken_events, whole_bins
from .spike_store import SpikeStore
from .spike_values import values_at


class OpenFile(Protocol):
    """The file from which recordings are read when they are asked for."""

    is_closed: bool

    def require_open(self) -> None: ...

    def close(self) -> None: ...


def _read_only(view: Array) -> Array:
    """Locks a view, since changing it in place would change the result."""
    view.flags.writeable = False
    return view


@dataclass(frozen=True, eq=False, repr=False)
class Recordings:
    """What a run recorded. Analyses, plots and files work on this class; users get its subclass `Result`."""

    catalog: Catalog
    steps: range
    device: str
    bit_exact: bool
    wall_seconds: float
    _spike_store: SpikeStore
    _traces: list[Array]
    _counts: list[Bins]
    # What the three above read from, unless they are in memory.
    _file: OpenFile | None = None

    @property
    def _stored_spikes(self) -> SpikeStore:
        if self._file:  # The store may remember enough to answer without it.
            self._file.require_open()
        return self._spike_store

    @property
    def seed(self) -> int:
        """The seed of the simulation that made it."""
        return self.catalog.seed

    @property
    def noise_seed(self) -> int:
        """The seed of its noise and of its cells' start values. It is `seed`, unless another was given."""
        return self.catalog.noise_seed

    @property
    def numerics_version(self) -> int:
        """The version of the arithmetic, within which equal runs give equal bits; 0 if several were joined."""
        return self.catalog.numerics_version

    @property
    def start(self) -> float:
        """The time at which the result begins, in ms."""
        return float(self.catalog.clock.time(self.steps.start))

    @property
    def stop(self) -> float:
        """The time at which the result ends, in ms."""
        return float(self.catalog.clock.time(self.steps.stop))

    @property
    def realizations(self) -> Array:
        """The realizations' numbers, in the order of the first axis of its arrays."""
        return self.catalog.realizations

    @property
    def failures(self) -> tuple[Failure, ...]:
        """The realizations that had turned NaN or infinite by the result's end, with `on_failure="continue"`."""
        return self.catalog.failures

    @property
    def survivors(self) -> Array:
        """The numbers of the realizations that have not failed, for `select`."""
        return self.realizations[np.isinf(self.catalog.failed_at)]

    def spikes(self, neurons: Selection | str, realization: int | None = None) -> Spikes:
        """Return the spikes that `Network.record_spikes` recorded in one realization.

        Parameters
        ----------
        neurons : Selection or str
            A population whose spikes were recorded, a selection from it, or its name.
        realization : int, optional
            The number of the realization. By default it is the first.

        Returns
        -------
        Spikes
            Their `times` in ms, `steps`, and `ids` within the population, sorted by time and then by id; and the
            `values` of any variables that were recorded with them.
        """
        population, wanted = self._spiking(neurons)
        stamps, ids = self._stored_spikes.of(population, self.catalog.row(realization))
        if wanted is not None:
            chosen = np.isin(ids, wanted)
            stamps, ids = stamps[chosen], ids[chosen]
        values = values_at(self.catalog, self._stored_spikes, population, self.catalog.row(realization), stamps, ids)
        units = {name: unit for x, name, unit in self.catalog.spike_values if x.population == population}
        values = {name: unit.from_inner(values[name]) for name, unit in units.items()}
        owner, named = self.catalog.names[population], {x: unit.name for x, unit in units.items()}
        return Spikes(self.catalog.clock.time(stamps), stamps, ids, values, named, owner, self.catalog.sites.get(owner))

    def rates(self, neurons: Selection | str, *, start: Time | None = None, stop: Time | None = None) -> Array:
        """Compute each neuron's firing rate, over the time in which its spikes were recorded.

        Parameters
        ----------
        neurons : Selection or str
            A population whose spikes were recorded, a selection from it, or its name.
        start, stop : Time, optional
            Count only the spikes at `start < time <= stop`. By default, all.

        Returns
        -------
        ndarray
            Rates in Hz, indexed [realization, neuron]; NaN for a neuron that was never recorded, and in a
            realization that has failed.
        """
        if start is not None or stop is not None:
            return self.select(start=start, stop=stop).rates(neurons)
        population, wanted = self._spiking(neurons)
        size = self.catalog.populations[self.catalog.names[population]]
        watched = np.zeros(size, np.int64)
        for span, ids in self.catalog.watches(population, self.steps):
            watched[ids] += len(span)
        counts = self._stored_spikes.totals[:, self.catalog.first_ids[population] :][:, :size]
        rates = counts * 1000 / np.where(watched, self.catalog.clock.time(watched), np.nan)
        rates[np.isfinite(self.catalog.failed_at)] = np.nan
        return rates if wanted is None else rates[:, wanted]

    @property
    def spiking(self) -> list[str]:
        """The names of the populations whose spikes were recorded."""
        return [self.catalog.names[k] for k in sorted(self.catalog.spiking)]

    def _require_spikes(self) -> None:
        if not self.catalog.spiking:
            raise InputError("no spikes were recorded; call record_spikes before making the Simulation")

    def _recorded_ids(self, neurons: Selection | str) -> tuple[int, Array]:
        """Returns the population's number and these neurons' ids. A whole population means its recorded ones."""
        population, wanted = self._spiking(neurons)
        return population, self.catalog.spiking[population] if wanted is None else wanted

    def _spiking(self, neurons: Selection | str) -> tuple[int, Array | None]:
        population, wanted = self.catalog.resolve(neurons)
        recorded = self.catalog.spiking.get(population)
        if recorded is None or (wanted is not None and not np.isin(wanted, recorded).all()):
            raise InputError(
                f"the spikes of {neurons} were not recorded; call record_spikes before making the Simulation"
            )
        return population, wanted

    def trace(
        self, neurons: Recorded | TraceProbe, expression: str | None = None, *, mean: bool | None = None
    ) -> Trace:
        """Return the samples that `Network.record` took.

        Parameters
        ----------
        neurons : Selection or TraceProbe or str
            The neurons, junctions or synapses that were recorded, some of them, or their name; or what `record`
            returned.
        expression : str, optional
            The variable or expression. It can be left out if only one was recorded of them.
        mean : bool, optional
            Whether their mean is meant, if that was recorded as well as each one's values. By default it is not.

        Returns
        -------
        Trace
            Its `times` in ms, and its `values` indexed [realization, time, neuron], or [realization, time] for a mean.

        Examples
        --------
        >>> net = sn.Network()
        >>> cells = net.population("cells", 3, sn.models.LIFExp(), i_ext=[0, 500, 800] * pA)
        >>> probe = net.record(cells, "v", every=1 * ms)
        >>> trace = sn.Simulation(net).run(5 * ms).trace(cells, "v")
        >>> trace.values.shape, trace.unit
        ((1, 5, 3), 'mV')
        """
        catalog, steps = self.catalog, None
        if isinstance(neurons, TraceProbe):
            expression, mean, steps, neurons = neurons.text, neurons.mean, neurons.steps, neurons.neurons
        population, ids = catalog.resolve(neurons)
        own = {k: name for k, (name, _) in enumerate(catalog.expressions) if catalog.traces[k].population == population}
        own = {k: name for k, name in own.items() if not name.startswith(ECG_AT)}
        if expression is None and len(set(own.values())) != 1:
            raise InputError(f"say which trace of {neurons} is meant. {suggestion('', own.values())}")
        wanted = text.expression(expression or next(iter(own.values())), "the expression of a trace").text
        numbers = [k for k, name in own.items() if name.replace(" ", "") == wanted.replace(" ", "")]
        if not numbers:
            raise UnknownNameError(f"{expression!r} of {neurons} was not recorded. {suggestion(wanted, own.values())}")
        k, columns = self._pick(catalog.traces, numbers, neurons, ids, mean, steps, f"{wanted!r} of {neurons}")
        return self._trace(k, columns)

    def all_traces(self) -> Iterator[Trace]:
        """Go through all traces, in the order in which they were declared.

        Returns
        -------
        iterator of Trace
            One for each recording that `Network.record` made.
        """
        return (self._trace(k, slice(None)) for k in range(len(self._traces)))

    def _trace(self, k: int, columns: Array | slice) -> Trace:
        catalog = self.catalog
        recording, (expression, unit) = catalog.traces[k], catalog.expressions[k]
        due = recording.due(self.steps.start, self.steps.stop)
        times = catalog.clock.time(recording.steps.start + np.arange(due.start, due.stop) * recording.steps.step)
        values = loaded(self._traces[k])[:, :, 0 if recording.pooled else columns]
        return Trace(
            times,
            _read_only(unit.from_inner(values)),
            recording.neurons[columns].copy(),
            self.realizations,
            expression,
            unit,
            catalog.noun(recording.population),
            catalog.names[recording.population],
            catalog.sites.get(catalog.names[recording.population]),
        )

    def counts(self, neurons: Selection | CountProbe | str, *, pooled: bool | None = None) -> Counts:
        """Return the spike counts that `Network.record_counts` took.

        Parameters
        ----------
        neurons : Selection or CountProbe or str
            The neurons that were counted, some of them, or their population's name; or what `record_counts` returned.
        pooled : bool, optional
            Whether their pooled count is meant, if that was recorded as well as each one's. By default it is not.

        Returns
        -------
        Counts
            The bins' `edges` in ms, and `values` indexed [realization, bin, neuron], or [realization, bin] if pooled.

        Examples
        --------
        >>> net = sn.Network()
        >>> cells = net.population("cells", 3, sn.models.LIFExp(), i_ext=[0, 500, 800] * pA)
        >>> probe = net.record_counts(cells, every=10 * ms, pooled=True)
        >>> sn.Simulation(net).run(20 * ms).counts(probe).values.tolist()
        [[1, 2]]
        """
        catalog, steps = self.catalog, None
        if isinstance(neurons, CountProbe):
            pooled, steps, neurons = neurons.pooled, neurons.steps, neurons.neurons
        population, ids = catalog.resolve(neurons)
        numbers = [k for k, recording in enumerate(catalog.counts) if recording.population == population]
        k, columns = self._pick(catalog.counts, numbers, neurons, ids, pooled, steps, f"the spike count of {neurons}")
        return self._binned(k, columns)

    def all_counts(self) -> Iterator[Counts]:
        """Go through all spike counts, in the order in which they were declared.

        Returns
        -------
        iterator of Counts
            One for each recording that `Network.record_counts` made.
        """
        return (self._binned(k, slice(None)) for k in range(len(self._counts)))

    def _binned(self, k: int, columns: Array | slice) -> Counts:
        catalog, recording, (first, values) = self.catalog, self.catalog.counts[k], self._counts[k]
        edges = recording.steps.start + (first + np.arange(values.shape[1] + 1)) * recording.steps.step
        edges = np.minimum(edges, min(recording.steps.stop, self.steps.stop))
        if len(edges) == 1 or edges[1] > self.steps.start:  # Else a spike injected at the start fell in an earlier bin.
            edges[0] = max(edges[0], self.steps.start)
        values = loaded(values)[:, :, 0 if recording.pooled else columns]
        if catalog.failures:
            is_whole = edges[1:] <= catalog.failed_at[:, None]
            values = np.where(is_whole if recording.pooled else is_whole[:, :, None], values, np.nan)
        return Counts(catalog.clock.time(edges), _read_only(values), recording.neurons[columns].copy())

    @staticmethod
    def _pick(
        recordings: Sequence[Recording],
        numbers: list[int],
        neurons: Recorded,
        ids: Array | None,
        pooled: bool | None,
        steps: range | None,
        what: str,
    ) -> tuple[int, Array | slice]:
        numbers = [
            k for k in numbers if pooled in (None, recordings[k].pooled) and steps in (None, recordings[k].steps)
        ]
        if isinstance(neurons, Selection) and any(np.array_equal(recordings[k].neurons, neurons.ids) for k in numbers):
            ids = neurons.ids
        return pick(recordings, numbers, ids, what)

    @property
    def provenance(self) -> tuple[str, bool, float]:
        """The result's `device`, `bit_exact` and `wall_seconds`."""
        return self.device, self.bit_exact, self.wall_seconds

    def swept(self, part: Part | str, name: str) -> Array:
        """Return the values that a `PerRealization` gave to the realizations.

        Parameters
        ----------
        part : Part or str
            The population, projection, coupling or input that was given it, or its name.
        name : str
            The name of the value, such as "i_ext" or "weight".

        Returns
        -------
        ndarray
            Values in the declared unit, indexed [realization], or [realization, neuron] if each neuron has its own.
        """
        owner = str(part) if isinstance(part, str | Selection | EdgeSelection) else getattr(part, "name", part)
        if (owner, name) not in (sweep := self.catalog.sweep):
            there = ", ".join(f"{swept!r} of {owner!r}" for owner, swept in sweep) or "nothing"
            raise UnknownNameError(f"{name!r} of {owner!r} was not swept, but {there} was")
        values, unit = sweep[str(owner), name]
        return unit.from_inner(values).copy()

    def select(self, realizations: Indices | None = None, start: Time | None = None, stop: Time | None = None) -> Self:
        """Cut out some realizations and a window of time.

        Parameters
        ----------
        realizations : Indices, optional
            A realization's number, or a list of them: `2` is number 2 alone. By default, all.
        start, stop : Time, optional
            The window, within the result's own. A bin of counts that it cuts through is left out.

        Returns
        -------
        Result
            That part, in memory.

        Examples
        --------
        >>> net = sn.Network()
        >>> cells = net.population("cells", 3, sn.models.LIFExp(), i_ext=[0, 500, 800] * pA)
        >>> part = sn.Simulation(net, realizations=4).run(5 * ms).select([3, 1], start=2 * ms)
        >>> part.realizations.tolist(), part.start, part.stop
        ([3, 1], 2.0, 5.0)
        """
        clock, own = self.catalog.clock, self.steps
        first, end = (
            x if time is None else clock.step_at(time, "a time") for x, time in ((own.start, start), (own.stop, stop))
        )
        if not own.start <= first <= end <= own.stop:
            window = f"{clock.time(first):g} to {clock.time(end):g} ms"
            raise InputError(f"{window} is not within this result's {self.start:g} to {self.stop:g} ms")
        return self._taken(self._rows_of(realizations), range(first, end), first > own.start, end < own.stop)

    def _rows_of(self, realizations: Any) -> Array:
        if realizations is None:
            return np.arange(len(self.realizations))
        listed: Any = [realizations] if np.isscalar(realizations) else realizations
        return np.array([self.catalog.row(number) for number in realization_numbers(listed)])

    def _covered(self, rows: Array, began: Array, reached: Array) -> Self:
        """Cuts out the steps that all these rows have, if each was recorded only from `began` to `reached`."""
        first, end = int(began[rows].max()), int(reached[rows].min())
        return self._taken(rows, range(first, max(first, end)), first > began[rows].min(), end < reached[rows].max())

    def _taken(self, rows: Array, steps: range, cuts_start: bool, cuts_stop: bool) -> Self:
        catalog, is_from_start = (
            self.catalog.of_rows(rows).until(steps.stop),
            bool(steps) and steps.start == self.steps.start,
        )
        traces, counts = [], []
        for recording, values in zip(catalog.traces, self._traces, strict=True):
            span = range(*(len(recording.due(self.steps.start, end)) for end in (steps.start, steps.stop)))
            traces.append(taken(values, rows, span))
        for recording, (first, values) in zip(catalog.counts, self._counts, strict=True):
            bins = whole_bins(recording, steps, cuts_start, cuts_stop)
            start = first if bins and is_from_start else max(bins.start, first)
            bins = range(start, max(min(bins.stop, first + values.shape[1]), start))
            counts.append(Bins(bins.start, taken(values, rows, range(bins.start - first, bins.stop - first))))
        window, neurons = range(steps.start - is_from_start, steps.stop), int(catalog.first_ids[-1])
        spikes = SpikeStore(catalog, list(taken_events(self._stored_spikes.events, rows, window, neurons)))
        return type(self)(catalog, steps, *self.provenance, spikes, traces, counts)

    def close(self) -> None:
        """Close the file that it reads from, if any. What was read or selected from it stays valid."""
        if self._file:
            self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def _is_closed(self) -> bool:
        return self._file is not None and self._file.is_closed


#: Code below `Result` is handed that class, and makes its instances.
R = TypeVar("R", bound=Recordings)
