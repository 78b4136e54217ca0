"""What one run of a simulation recorded."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from .base.arrays import Array
from .base.errors import InputError
from .base.markup import page
from .network.population import Selection
from .recordings.bins import Bins
from .recordings.catalog import realization_numbers
from .recordings.recordings import Recordings
from .recordings.selecting import taken, taken_events, whole_bins
from .recordings.spike_store import SpikeStore
from .values.aliases import FilePath, Indices, Realizations, Time

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Result(Recordings):
    """The spikes, traces and counts that a run recorded, in all its realizations.

    `Simulation.run` and `Result.load` make one. It hands out plain NumPy arrays, with times in ms and variables in
    their declared unit. As a context manager, it closes its file at the end of the block.

    Attributes
    ----------
    steps : range
        The steps that it covers.
    device : str
        The name of the device that ran it.
    bit_exact : bool
        Whether that device rounds as IEEE 754 says, so that every other such device gives the same bits.
    wall_seconds : float
        The real time that the run took.

    Examples
    --------
    >>> net = sn.Network()
    >>> cells = net.population("cells", 3, sn.models.LIFExp(), i_ext=[0, 500, 800] * pA)
    >>> net.record_spikes(cells)
    >>> result = sn.Simulation(net).run(20 * ms)
    >>> spikes = result.spikes(cells)
    >>> spikes.times.tolist(), spikes.ids.tolist()
    ([6.4, 13.9, 14.8], [2, 1, 2])
    """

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
            Rates in Hz, indexed [realization, neuron]; NaN for a neuron that was never recorded.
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
        return rates if wanted is None else rates[:, wanted]

    def digest(self) -> str:
        """Compute a hash of all that was recorded, to compare runs by.

        Returns
        -------
        str
            Hexadecimal digits, which are the same on every exact device, however the run was cut.
        """
        from .recordings.digest import digest

        return digest(self)

    @staticmethod
    def concatenate(results: Iterable[Result] | Result, *more: Result) -> Result:
        """Join the results of runs that follow one another, as if they had been one run.

        Parameters
        ----------
        results : iterable of Result, or Result
            Results of one network, seed and precision, in the order of time; or the first of them.
        *more : Result
            Those that follow.

        Returns
        -------
        Result
            The whole, in memory.

        Examples
        --------
        >>> net = sn.Network()
        >>> cells = net.population("cells", 3, sn.models.LIFExp(), i_ext=[0, 500, 800] * pA)
        >>> sim = sn.Simulation(net)
        >>> whole = sn.Result.concatenate(sim.run(2 * ms), sim.run(3 * ms))
        >>> whole.start, whole.stop
        (0.0, 5.0)
        """
        from .recordings.joining import joined

        return joined([*(results if isinstance(results, Iterable) else [results]), *more])

    def select(
        self, realizations: Indices | None = None, start: Time | None = None, stop: Time | None = None
    ) -> Result:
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
        return np.array([self.catalog.row(each) for each in realization_numbers(listed)])

    def _covered(self, rows: Array, began: Array, reached: Array) -> Result:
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
        spikes = SpikeStore(catalog, list(taken_events(self._stored_spikes.events, rows, window, neurons)))
        return Result(catalog, steps, *self.provenance, spikes, traces, counts)

    def save(self, path: FilePath, *, overwrite: bool = False) -> None:
        """Write the result to an HDF5 file, which `Result.load` opens.

        Parameters
        ----------
        path : FilePath
            The file to write.
        overwrite : bool, default False
            Whether an existing file may be replaced. It stays whole if writing fails.
        """
        from .io.hdf5.result_writer import save_results

        save_results(iter([self]), self.steps.stop, path, overwrite)

    @staticmethod
    def load(
        path: FilePath, realizations: Realizations | None = None, start: Time | None = None, stop: Time | None = None
    ) -> Result:
        """Open a result file, from which only what is asked for is then read.

        With `realizations`, `start` or `stop`, that part is read into memory at once, and the file is closed again.

        Parameters
        ----------
        path : FilePath
            A file from `Result.save`, or from `Simulation.run` with `to`.
        realizations : Realizations, optional
            A count or a list of numbers, as for `Simulation`: `2` is numbers 0 and 1. By default, all.
        start, stop : Time, optional
            A window, as for `select`.

        Returns
        -------
        Result
            Close it when you are done, or use it in a `with` block.

        Examples
        --------
        >>> net = sn.Network()
        >>> cells = net.population("cells", 3, sn.models.LIFExp(), i_ext=[0, 500, 800] * pA)
        >>> sn.Simulation(net).run(5 * ms).save("run.h5")
        >>> with sn.Result.load("run.h5") as result:
        ...     result.stop
        5.0
        """
        from .io.hdf5.result_reader import load_result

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
        """Draw one realization's spikes, as `plot.raster` does.

        Parameters
        ----------
        *neurons : Selection or str
            The populations or selections to show. By default, all whose spikes were recorded.
        **options : Any
            The keywords of `plot.raster`.

        Returns
        -------
        Axes
            The Matplotlib axes that were drawn into.
        """
        from .plot import raster

        return raster(self, *neurons, **options)

    def to_pandas(self, kind: str = "spikes") -> Any:
        """Convert the result to a long table. It needs the extra `pandas`.

        Parameters
        ----------
        kind : str, default "spikes"
            "spikes" for a row for each spike, "signals" for each value of each trace and count, or "sweep" for each
            realization.

        Returns
        -------
        pandas.DataFrame
            The table, with times in ms.
        """
        from .io.exports.tables import to_pandas

        return to_pandas(self, kind)

    def to_xarray(self) -> Any:
        """Convert the result to labelled arrays. It needs the extra `xarray`.

        Returns
        -------
        xarray.Dataset
            A variable such as "cells.v" for each recording, with times in ms and the swept values as coordinates.
        """
        from .io.exports.tables import to_xarray

        return to_xarray(self)

    def to_neo(self) -> Any:
        """Convert the result to Neo's objects, which Elephant takes. It needs the extra `neo`.

        Returns
        -------
        neo.Block
            It has a segment for each realization.
        """
        from .io.exports.neo_block import to_neo

        return to_neo(self)

    def to_nwb(self, path: FilePath, *, overwrite: bool = False, **metadata: Any) -> None:
        """Write all that was recorded as a Neurodata Without Borders file. It needs the extra `nwb`.

        Parameters
        ----------
        path : FilePath
            The file to write.
        overwrite : bool, default False
            Whether an existing file may be replaced.
        **metadata : Any
            Keywords of PyNWB's `NWBFile`, such as `experimenter`.
        """
        from .io.exports.nwb import to_nwb

        to_nwb(self, path, metadata, overwrite)

    def to_sonata(self, path: FilePath, realization: int | None = None, *, overwrite: bool = False) -> None:
        """Write one realization's spikes as a SONATA spike file.

        Parameters
        ----------
        path : FilePath
            The file to write.
        realization : int, optional
            The number of the realization. By default it is the first.
        overwrite : bool, default False
            Whether an existing file may be replaced.
        """
        from .io.exports.sonata import to_sonata

        to_sonata(self, path, realization, overwrite)

    def _repr_html_(self) -> str:
        from .notebook.result_html import result_html

        return page(repr(self).strip("<>")) if self._is_closed else result_html(self)

    def __repr__(self) -> str:
        about = f"{self.start:g} to {self.stop:g} ms, {len(self.realizations)} realization(s), on {self.device}"
        return f"<Result{', closed' * self._is_closed}: {about}>"
