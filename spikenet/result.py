"""What one run of a simulation recorded."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .base.markup import page
from .io.exports.neo_block import to_neo
from .io.exports.nwb import to_nwb
from .io.exports.sonata import to_sonata
from .io.exports.tables import to_pandas, to_xarray
from .io.hdf5.result_reader import load_result
from .io.hdf5.result_writer import save_results
from .network.population import Selection
from .notebook.result_html import result_html
from .plot.rasters import raster
from .recordings.digest import digest
from .recordings.joining import joined
from .recordings.tissue_recordings import TissueRecordings
from .values.aliases import FilePath, Realizations, Time

if TYPE_CHECKING:
    import neo
    import pandas
    import xarray
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Result(TissueRecordings):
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
    catalog : Catalog
        What a result's file stores under this name: the populations, the recordings, the models' text and the sweep.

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

    def digest(self) -> str:
        """Compute a hash of all that was recorded, to compare runs by.

        Returns
        -------
        str
            Hexadecimal digits, which are the same on every exact device, however the run was cut.
        """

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

        return joined([*(results if isinstance(results, Iterable) else [results]), *more])

    def save(self, path: FilePath, *, overwrite: bool = False) -> None:
        """Write the result to an HDF5 file, which `Result.load` opens.

        Parameters
        ----------
        path : FilePath
            The file to write.
        overwrite : bool, default False
            Whether an existing file may be replaced. It stays whole if writing fails.
        """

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

        return load_result(Result, path, realizations, start, stop)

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

        return raster(self, *neurons, **options)

    def to_pandas(self, kind: str = "spikes") -> pandas.DataFrame:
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

        return to_pandas(self, kind)

    def to_xarray(self) -> xarray.Dataset:
        """Convert the result to labelled arrays. It needs the extra `xarray`.

        Returns
        -------
        xarray.Dataset
            A variable such as "cells.v" for each recording, with times in ms and the swept values as coordinates.
        """

        return to_xarray(self)

    def to_neo(self) -> neo.Block:
        """Convert the result to Neo's objects, which Elephant takes. It needs the extra `neo`.

        Returns
        -------
        neo.Block
            It has a segment for each realization.
        """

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

        to_sonata(self, path, realization, overwrite)

    def _repr_html_(self) -> str:

        return page(repr(self).strip("<>")) if self._is_closed else result_html(self)

    def __repr__(self) -> str:
        about = f"{self.start:g} to {self.stop:g} ms, {len(self.realizations)} realization(s)"
        about += f" of which {len(self.failures)} failed" * bool(self.failures) + f", on {self.device}"
        return f"<Result{', closed' * self._is_closed}: {about}>"
