"""What one stretch of a simulation recorded."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ..algebra.expr import Array
from ..equations import text
from ..errors import InputError, UnknownNameError, suggestion
from ..markup import page
from ..network.parts import Part
from ..network.population import Selection
from ..network.probes import CountProbe, TraceProbe
from ..network.stateful_edges import SomeEdges
from ..plan import Recording
from .bins import Bins
from .catalog import Catalog, Recorded, pick, realization_numbers
from .records import Counts, Spikes, Trace
from .selecting import loaded, taken, taken_events, whole_bins
from .spike_store import SpikeStore

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..files.result_reader import ResultFile


def _read_only(view: Array) -> Array:
    """Changing it in place would change the result."""
    view.flags.writeable = False
    return view


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    catalog: Catalog
    #: The steps that were run.
    steps: range
    device: str
    #: Whether the device rounds as IEEE 754 says, so that every other such device gives these very bits.
    bit_exact: bool
    wall_seconds: float
    _spike_store: SpikeStore
    _traces: list[Array]
    _counts: list[Bins]
    #: What the three above read from, unless they are in memory.
    _file: ResultFile | None = None

    @property
    def spike_store(self) -> SpikeStore:
        if self._file:  # The store may remember enough to answer without it.
            self._file.require_open()
        return self._spike_store

    @property
    def numerics_version(self) -> int:
        """Within one version, equal runs give equal bits. It is 0 if stretches of several versions were joined."""
        return self.catalog.numerics_version

    @property
    def start(self) -> float:
        """In ms."""
        return float(self.catalog.clock.time(self.steps.start))

    @property
    def stop(self) -> float:
        """In ms."""
        return float(self.catalog.clock.time(self.steps.stop))

    @property
    def realizations(self) -> Array:
        return self.catalog.realizations

    def spikes(self, neurons: Selection | str, realization: int | None = None) -> Spikes:
        """The recorded spikes of one realization, by default the first."""
        population, wanted = self._spiking(neurons)
        stamps, ids = self.spike_store.of(population, self.catalog.row(realization))
        if wanted is not None:
            chosen = np.isin(ids, wanted)
            stamps, ids = stamps[chosen], ids[chosen]
        return Spikes(self.catalog.clock.time(stamps), stamps, ids)

    @property
    def spiking(self) -> list[str]:
        """The populations whose spikes were recorded."""
        return [self.catalog.names[k] for k in sorted(self.catalog.spiking)]

    def require_spikes(self) -> None:
        if not self.catalog.spiking:
            raise InputError("no spikes were recorded; call record_spikes before making the Simulation")

    def recorded_ids(self, neurons: Selection | str) -> tuple[int, Array]:
        """The population's number, and these neurons' ids. A whole population stands for those that were recorded."""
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

    def rates(self, neurons: Selection | str, *, start: Any = None, stop: Any = None) -> Array:
        """In Hz while their spikes were recorded, indexed [realization, neuron]; NaN for a neuron that never was."""
        if start is not None or stop is not None:
            return self.select(start=start, stop=stop).rates(neurons)
        population, wanted = self._spiking(neurons)
        size = self.catalog.populations[self.catalog.names[population]]
        watched = np.zeros(size, np.int64)
        for span, ids in self.catalog.watches(population, self.steps):
            watched[ids] += len(span)
        counts = self.spike_store.totals[:, self.catalog.first_ids[population] :][:, :size]
        rates = counts * 1000 / np.where(watched, self.catalog.clock.time(watched), np.nan)
        return rates if wanted is None else rates[:, wanted]

    def trace(
        self, neurons: Recorded | TraceProbe, expression: str | None = None, *, mean: bool | None = None
    ) -> Trace:
        """What `Network.record` sampled. Give the neurons and the expression, or what that call returned."""
        catalog, steps = self.catalog, None
        if isinstance(neurons, TraceProbe):
            expression, mean, steps, neurons = neurons.text, neurons.mean, neurons.steps, neurons.neurons
        population, ids = catalog.resolve(neurons)
        own = {k: name for k, (name, _) in enumerate(catalog.expressions) if catalog.traces[k].population == population}
        if expression is None and len(set(own.values())) != 1:
            raise InputError(f"say which trace of {neurons} is meant. {suggestion('', own.values())}")
        wanted = text.expression(expression or next(iter(own.values())), "the expression of a trace").text
        numbers = [k for k, name in own.items() if name.replace(" ", "") == wanted.replace(" ", "")]
        if not numbers:
            raise UnknownNameError(f"{expression!r} of {neurons} was not recorded. {suggestion(wanted, own.values())}")
        k, columns = self._pick(catalog.traces, numbers, neurons, ids, mean, steps, f"{wanted!r} of {neurons}")
        return self._trace(k, columns)

    def all_traces(self) -> Iterator[Trace]:
        """In the order in which they were declared."""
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
        )

    def counts(self, neurons: Selection | CountProbe | str, *, pooled: bool | None = None) -> Counts:
        """What `Network.record_counts` counted. Give the neurons, or what that call returned."""
        catalog, steps = self.catalog, None
        if isinstance(neurons, CountProbe):
            pooled, steps, neurons = neurons.pooled, neurons.steps, neurons.neurons
        population, ids = catalog.resolve(neurons)
        numbers = [k for k, each in enumerate(catalog.counts) if each.population == population]
        k, columns = self._pick(catalog.counts, numbers, neurons, ids, pooled, steps, f"the spike count of {neurons}")
        return self._binned(k, columns)

    def all_counts(self) -> Iterator[Counts]:
        return (self._binned(k, slice(None)) for k in range(len(self._counts)))

    def _binned(self, k: int, columns: Array | slice) -> Counts:
        catalog, recording, (first, values) = self.catalog, self.catalog.counts[k], self._counts[k]
        edges = recording.steps.start + (first + np.arange(values.shape[1] + 1)) * recording.steps.step
        edges = np.minimum(edges, min(recording.steps.stop, self.steps.stop))
        if len(edges) == 1 or edges[1] > self.steps.start:  # Else a spike injected at the start fell in an earlier bin.
            edges[0] = max(edges[0], self.steps.start)
        values = loaded(values)[:, :, 0 if recording.pooled else columns]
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

    def digest(self) -> str:
        """A hash of all that was recorded. It is the same on every exact device, however the run was cut."""
        from .digest import digest

        return digest(self)

    @staticmethod
    def concatenate(results: Iterable[Result] | Result, *more: Result) -> Result:
        """Join, in memory, stretches of one network that follow one another, as if they had been one run."""
        from .joining import joined

        return joined([*(results if isinstance(results, Iterable) else [results]), *more])

    @property
    def provenance(self) -> tuple[str, bool, float]:
        return self.device, self.bit_exact, self.wall_seconds

    def select(self, realizations: Any = None, start: Any = None, stop: Any = None) -> Result:
        """Some realizations, by their numbers, between two times, in memory. Bins that the times cut are left out."""
        clock, own = self.catalog.clock, self.steps
        first, end = (
            x if time is None else clock.step_at(time, "a time") for x, time in ((own.start, start), (own.stop, stop))
        )
        if not own.start <= first <= end <= own.stop:
            window = f"{clock.time(first):g} to {clock.time(end):g} ms"
            raise InputError(f"{window} is not within this result's {self.start:g} to {self.stop:g} ms")
        return self._taken(self.rows_of(realizations), range(first, end), first > own.start, end < own.stop)

    def rows_of(self, realizations: Any) -> Array:
        if realizations is None:
            return np.arange(len(self.realizations))
        listed: Any = [realizations] if np.isscalar(realizations) else realizations
        return np.array([self.catalog.row(each) for each in realization_numbers(listed)])

    def covered(self, rows: Array, began: Array, reached: Array) -> Result:
        """The steps that all these rows have, if each was recorded only from `began` to `reached`."""
        first, end = int(began[rows].max()), int(reached[rows].min())
        return self._taken(rows, range(first, max(first, end)), first > began[rows].min(), end < reached[rows].max())

    def _taken(self, rows: Array, steps: range, cuts_start: bool, cuts_stop: bool) -> Result:
        catalog, is_from_start = self.catalog.of_rows(rows), bool(steps) and steps.start == self.steps.start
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
        spikes = SpikeStore(catalog, list(taken_events(self.spike_store.events, rows, window, neurons)))
        return Result(catalog, steps, *self.provenance, spikes, traces, counts)

    def swept(self, part: Part | str, name: str) -> Array:
        """What `PerRealization` gave each realization, in the declared unit."""
        owner = str(part) if isinstance(part, str | Selection | SomeEdges) else getattr(part, "name", part)
        if (owner, name) not in (sweep := self.catalog.sweep):
            there = ", ".join(f"{each!r} of {owner!r}" for owner, each in sweep) or "nothing"
            raise UnknownNameError(f"{name!r} of {owner!r} was not swept, but {there} was")
        values, unit = sweep[str(owner), name]
        return unit.from_inner(values).copy()

    def save(self, path: Any, *, overwrite: bool = False) -> None:
        """Write it as HDF5. An earlier file is replaced only with `overwrite`, and stays whole if writing fails."""
        from ..files.result_file import save_results

        save_results(iter([self]), self.steps.stop, path, overwrite)

    @staticmethod
    def load(path: Any, realizations: Any = None, start: Any = None, stop: Any = None) -> Result:
        """Open a file, and read from it only what is asked for.

        `realizations` is a count or a list of numbers, as in `Simulation`. With that, `start` or `stop`, the part is
        read at once, as by `select`, and the file is closed again.
        """
        from ..files.result_reader import load_result

        return load_result(path, realizations, start, stop)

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

    def plot_raster(self, *neurons: Selection | str, **options: Any) -> Axes:
        """Draw one realization's spikes, as `plot.raster` does."""
        from ..plot import raster

        return raster(self, *neurons, **options)

    def to_pandas(self, kind: str = "spikes") -> Any:
        """A long table of the "spikes", of the "signals" (traces and counts), or of the "sweep"."""
        from ..exchange.tables import to_pandas

        return to_pandas(self, kind)

    def to_xarray(self) -> Any:
        """A Dataset of all that was recorded, with the swept values as coordinates."""
        from ..exchange.tables import to_xarray

        return to_xarray(self)

    def to_neo(self) -> Any:
        """A Block, with a Segment for each realization."""
        from ..exchange.neo_block import to_neo

        return to_neo(self)

    def to_nwb(self, path: Any, *, overwrite: bool = False, **metadata: Any) -> None:
        """Write all that was recorded as an NWB file. Keywords go to PyNWB's `NWBFile`."""
        from ..exchange.nwb import to_nwb

        to_nwb(self, path, metadata, overwrite)

    def to_sonata(self, path: Any, realization: int | None = None, *, overwrite: bool = False) -> None:
        """Write one realization's spikes as a SONATA spike file."""
        from ..exchange.sonata import to_sonata

        to_sonata(self, path, realization, overwrite)

    def _repr_html_(self) -> str:
        from .display import result_html

        return page(repr(self).strip("<>")) if self._is_closed else result_html(self)

    def __repr__(self) -> str:
        about = f"{self.start:g} to {self.stop:g} ms, {len(self.realizations)} realization(s), on {self.device}"
        return f"<Result{', closed' * self._is_closed}: {about}>"
