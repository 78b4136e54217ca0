"""The simulation: a network made ready on a device."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Self

import numpy as np

from .base.arrays import Array
from .base.errors import InputError, NumericalError
from .base.keywords import answers_keywords
from .base.markup import page, seeds_text, table
from .base.quantities import shown, whole_number
from .io.destination import writable
from .io.hdf5.checkpoint import load_checkpoint, save_checkpoint
from .io.hdf5.container import checkpoint_overwrite
from .io.schema.network import changed_edges, fingerprint
from .io.schema.transport import packed_network, unpacked_network
from .io.streaming import run_to_file
from .network.network import Network
from .network.roles import require_waveforms_unread
from .recordings.catalog import Sweep, realization_numbers
from .result import Result
from .running.between_runs import BetweenRuns
from .running.cataloging import catalog_of, declared_sweep, realizations_to_run
from .running.choice import check_schedule
from .running.cluster import Cluster, NetworkCodec
from .running.division_state import DivisionState
from .running.divisions import Divisions
from .running.extending import require_superset
from .running.failing import check_on_failure
from .running.resuming import Checkpoint, chosen_from
from .running.runner import Runner
from .running.stopping import StopCondition
from .running.stored_state import require_alike
from .running.summary import Summary, summary_of
from .values.aliases import FilePath, Realizations, Time

if TYPE_CHECKING:
    import distributed
    import pyopencl


def _checked_seeds(seed: int, noise_seed: int | None) -> tuple[int, int]:
    seed = whole_number(seed, "seed", 0, 2**128)
    return seed, seed if noise_seed is None else whole_number(noise_seed, "noise_seed", 0, 2**128)


class Simulation(BetweenRuns):
    """A network made ready to run on a device, with its state in one or many realizations.

    Each realization has its own random numbers. `device`, `schedule`, `division_size` and `client` change no result. As
    a context manager, it closes itself at the end of the block.

    Parameters
    ----------
    network : Network
        The network, as it is now: later changes to it do not reach the simulation.
    realizations : Realizations, optional
        A count, or a list of realization numbers. By default there is one, or as many as the network's sweep has.
    seed : int, default 0
        The seed of all random numbers.
    noise_seed : int, optional
        Another seed for the noise and the cells' start values alone, as in `reset`. By default it is `seed`.
    precision : str, default "float32"
        "float32" or "float64".
    on_failure : str, default "stop"
        What happens when a realization turns NaN or infinite: "stop" raises `NumericalError`, and "continue" ends that
        realization alone, and lists it in `Result.failures`.
    device : str or pyopencl.Device, default "auto"
        "auto", "cpu", "gpu", "reference" (NumPy), part of a device's name, or a PyOpenCL device.
    schedule : str, default "auto"
        How the work is laid out on the device: "auto", "resident", "stepped" or "persistent".
    division_size : int, optional
        The most realizations that run together. By default, as many as fit on the device.
    client : distributed.Client, optional
        A Dask client, whose workers then run the divisions.

    Attributes
    ----------
    network : Network
        The copy of the network that is simulated. It cannot be changed.
    realizations : ndarray
        The realizations' numbers, in the order of the first axis of all results.

    Examples
    --------
    >>> net = sn.Network()
    >>> cells = net.population("cells", 3, sn.models.LIFExp(), i_ext=[0, 500, 800] * pA)
    >>> net.record_spikes(cells)
    >>> sim = sn.Simulation(net, realizations=2, seed=1)
    >>> sim.run(20 * ms).rates(cells)
    array([[  0.,  50., 100.],
           [  0.,  50., 100.]])
    """

    _runner: Runner[Result] | None

    @answers_keywords
    def __init__(
        self,
        network: Network,
        realizations: Realizations | None = None,
        *,
        seed: int = 0,
        noise_seed: int | None = None,
        device: str | pyopencl.Device = "auto",
        precision: str = "float32",
        on_failure: str = "stop",
        schedule: str = "auto",
        division_size: int | None = None,
        client: distributed.Client | None = None,
    ) -> None:
        if not isinstance(network, Network):
            raise InputError(f"expected a Network, not a {type(network).__name__}")
        if not isinstance(precision, str) or precision not in ("float32", "float64"):
            raise InputError(f"precision must be 'float32' or 'float64', not {precision!r}")
        self.network, self.precision = network.frozen(), precision
        require_waveforms_unread(network.edges.values(), network.inputs.values())  # A checkpoint opens regardless.
        self._on_failure = check_on_failure(on_failure)
        numbers = realizations_to_run(network, realizations)
        self._placement = (device, schedule, division_size, client)
        self._begin(
            *_checked_seeds(seed, noise_seed), [DivisionState(numbers, numbers)], declared_sweep(network, numbers)
        )

    def _begin(self, seed: int, noise_seed: int, states: list[DivisionState], sweep: Sweep) -> None:
        device, schedule, size, client = self._placement
        check_schedule(schedule)
        size = 2**62 if size is None else whole_number(size, "division_size", 1, 2**62)
        size = 1 if any(projection.runs_alone for projection in self.network.edges.values()) else size
        states = [
            part for division in states for part in (division.split(size) if len(division) > size else [division])
        ]
        own_device = device if client is None or device == "reference" else "auto"
        divisions, cluster = (
            Divisions(self.network, seed, noise_seed, self.precision, self._on_failure, own_device, schedule),
            None,
        )
        divisions.take(list(states))
        if client is None:
            catalog = catalog_of(divisions.loaded.lowered)
        else:
            cluster = Cluster(client, divisions, device, schedule, NetworkCodec(packed_network, unpacked_network))
            catalog = cluster.catalog(states[0])
        self.seed, self.noise_seed = seed, noise_seed
        self.realizations = np.concatenate([division.realizations for division in states])
        catalog = replace(
            catalog, realizations=self.realizations, sweep=sweep, network_fingerprint=fingerprint(self.network)
        )
        self._runner = Runner(divisions, cluster, catalog, Result)

    def _of_larger(self, network: Network, states: list[DivisionState]) -> Self:
        require_superset(self.network, network, changed_edges)
        made, sweep = copy(self), declared_sweep(network, self._idle.divisions.origins()) | self._idle.catalog.sweep
        made.network = network.frozen()
        made._begin(self.seed, self.noise_seed, states, sweep)
        return made

    @property
    def partial_result(self) -> Result | None:
        """What the last run had recorded if something stopped it, in the realizations that got furthest."""
        return self._runner.partial_result if self._runner else self._last_partial_result

    @property
    def stop_times(self) -> Array | None:
        """For each realization, when the last run's `until` first held, in ms, or NaN; None if it had no `until`."""
        return self._idle.stop_times

    @property
    def divisions(self) -> list[Array]:
        """The groups of realizations that run together, each as an array of their numbers."""
        return [self.realizations[rows.start : rows.stop] for rows, _ in self._idle.divisions.spans()]

    @property
    def device(self) -> str:
        """The name of the device that it runs on."""
        return self._idle.cluster.device if self._idle.cluster else self._loaded.engine.device_name

    @property
    def schedule(self) -> str:
        """How the work is laid out: "resident", "stepped" or "persistent", or "reference" without a device."""
        return (self._idle.cluster or self._loaded.engine).schedule

    @property
    def source(self) -> str:
        """The OpenCL C that was generated for the network."""
        return self._loaded.engine.source

    def summary(self) -> Summary:
        """Describe what runs where and how, and the memory that it takes.

        Returns
        -------
        Summary
            The account of one division. Print it to read it.
        """
        return summary_of(self._loaded.engine, len(self._idle.divisions))

    @answers_keywords
    def run(
        self,
        duration: Time,
        *,
        to: FilePath | None = None,
        overwrite: bool = False,
        progress: bool | None = None,
        until: Callable[[Result], bool | Array] | None = None,
        check_every: Time | None = None,
    ) -> Result:
        """Advance the simulation from where it stopped, and return what was recorded meanwhile.

        It ends at the step that is nearest to the sum of all durations so far, so rounding never adds up.

        Parameters
        ----------
        duration : Time
            The simulated time to add.
        to : FilePath, optional
            An HDF5 file to which the recordings stream, and from which the result then reads. By default they stay in
            memory.
        overwrite : bool, default False
            Whether an existing file may be replaced.
        progress : bool, optional
            Whether to show a progress bar. By default one appears once a run proves long.
        until : callable, optional
            A condition on which to stop before the `duration` is over. It is given the `Result` of this run so far, may
            call `get`, and returns a truth value for each realization, or one for all. All realizations go on until it
            has held once in each; `stop_times` then says when.
        check_every : Time, optional
            `until` is tested at the whole multiples of this time, which is a multiple of dt. By default, about 1 ms.

        Returns
        -------
        Result
            The recordings of this run alone. `Result.concatenate` joins those of several.

        Raises
        ------
        NumericalError
            If a variable turns NaN or infinite, unless `on_failure="continue"`. `partial_result` then holds what was
            recorded.

        Examples
        --------
        >>> net = sn.Network()
        >>> cells = net.population("cells", 3, sn.models.LIFExp(), i_ext=[0, 500, 800] * pA)
        >>> sim = sn.Simulation(net)
        >>> first, later = sim.run(2 * ms), sim.run(3 * ms)
        >>> later.start, later.stop
        (2.0, 5.0)
        >>> sim.run(100 * ms, until=lambda so_far: sim.get(cells, "v")[:, 1] > -52).stop
        11.0
        """
        if until is None and check_every is not None:
            raise InputError("check_every needs a condition; give it as until=")
        condition = None if until is None else StopCondition(until, check_every, self._idle.catalog)
        if to is None:
            return self._idle.to_memory(duration, progress, condition)
        return run_to_file(self._idle, duration, progress, to, overwrite, condition)

    def stream(self, duration: Time, callback: Callable[[Result], object], *, progress: bool | None = None) -> None:
        """Advance the simulation, and hand the recordings to a function in chunks instead of keeping them.

        Parameters
        ----------
        duration : Time
            The simulated time to add.
        callback : callable
            It is called with a `Result` for each chunk of each division, and cannot read or change the simulation.
        progress : bool, optional
            Whether to show a progress bar. By default one appears once a run proves long.

        Examples
        --------
        >>> net = sn.Network()
        >>> cells = net.population("cells", 3, sn.models.LIFExp(), i_ext=[0, 500, 800] * pA)
        >>> net.record_spikes(cells)
        >>> counts = []
        >>> sn.Simulation(net).stream(20 * ms, lambda chunk: counts.append(len(chunk.spikes(cells))))
        >>> sum(counts)
        3
        """
        if not callable(callback):
            raise InputError(f"stream needs a function to call, not {shown(callback)}; for a file, use run(..., to=)")
        self._idle.to_callback(duration, progress, callback)

    def reset(self, *, seed: int | None = None, noise_seed: int | None = None) -> None:
        """Start over at time 0, as declared. What was set or injected is forgotten.

        Parameters
        ----------
        seed : int, optional
            A new seed, from which everything is drawn anew. By default the seed stays.
        noise_seed : int, optional
            A seed for another trial of the same network. The noise, Poisson spikes and the cells' random start values
            are new; wiring, weights, delays, positions and parameters stay. By default it stays, or follows a `seed`.

        Examples
        --------
        >>> net = sn.Network()
        >>> net.record_spikes(net.poisson_source("noise", 10, 100 * Hz))
        >>> sim = sn.Simulation(net, seed=1)
        >>> sim.reset(noise_seed=2)
        >>> trial = sim.run(10 * ms)
        >>> trial.seed, trial.noise_seed
        (1, 2)
        """
        runner = self._idle
        runner.require_unpaused()
        if seed is None:
            seed, noise_seed = self.seed, self.noise_seed if noise_seed is None else noise_seed
        (seed, noise_seed), origins = _checked_seeds(seed, noise_seed), runner.divisions.origins()
        sweep = declared_sweep(self.network, origins)
        if seed == self.seed:
            runner.divisions.restart(noise_seed)
            self.noise_seed, catalog = (
                noise_seed,
                replace(runner.catalog, sweep=sweep, timings={}, noise_seed=noise_seed),
            )
            self._runner = Runner(runner.divisions, runner.cluster, catalog, Result)
        else:
            runner.divisions.take([DivisionState(self.realizations, origins)])
            runner.divisions.release()
            self._begin(seed, noise_seed, [DivisionState(self.realizations, origins)], sweep)

    def save(self, path: FilePath, *, overwrite: bool = False) -> None:
        """Write a checkpoint, from which `Simulation.load` goes on with the same bits on any exact device.

        Parameters
        ----------
        path : FilePath
            The file to write.
        overwrite : bool, default False
            Whether a file that is not a checkpoint may be replaced. An earlier checkpoint always is.
        """

        runner = self._idle
        writable(path, checkpoint_overwrite(overwrite))  # before the state is fetched
        if runner.failure:
            raise NumericalError(f"this simulation cannot be saved: {runner.failure}")
        held = runner.divisions
        run = held.states(), runner.catalog.sweep, runner.catalog.timings, runner.unfinished, runner.leftover
        save_checkpoint(
            Checkpoint(held.network, held.seed, held.noise_seed, held.precision, held.on_failure, *run),
            path,
            self.device,
            overwrite,
        )

    @classmethod
    def load(
        cls,
        path: FilePath,
        realizations: Realizations | None = None,
        *,
        branch_from: int | None = None,
        on_failure: str | None = None,
        device: str | pyopencl.Device = "auto",
        schedule: str = "auto",
        division_size: int | None = None,
        client: distributed.Client | None = None,
    ) -> Self:
        """Make a simulation that goes on from a checkpoint.

        Parameters
        ----------
        path : FilePath
            A file that `Simulation.save` wrote.
        realizations : Realizations, optional
            A count, or a list of realization numbers. By default, all that were saved.
        branch_from : int, optional
            The number of a saved realization. The `realizations` are then new: each starts as a copy of that one, and
            has its own noise.
        on_failure : str, optional
            "stop" or "continue", for failures from now on. By default it is as it was saved.
        device : str or pyopencl.Device, default "auto"
            "auto", "cpu", "gpu", "reference" (NumPy), part of a device's name, or a PyOpenCL device.
        schedule : str, default "auto"
            How the work is laid out on the device: "auto", "resident", "stepped" or "persistent".
        division_size : int, optional
            The most realizations that run together. By default, as many as fit on the device.
        client : distributed.Client, optional
            A Dask client, whose workers then run the divisions.

        Returns
        -------
        Simulation
            It stands at the checkpoint's time. Refer to the parts of its network by their names.

        Examples
        --------
        >>> net = sn.Network()
        >>> cells = net.population("cells", 3, sn.models.LIFExp(), i_ext=[0, 500, 800] * pA)
        >>> sn.Simulation(net).save("settled.h5")
        >>> sn.Simulation.load("settled.h5", realizations=4, branch_from=0).get("cells", "v").shape
        (4, 3)
        """

        numbers = None if realizations is None else realization_numbers(realizations)
        saved, made = chosen_from(load_checkpoint(path), numbers, branch_from), cls.__new__(cls)
        made.network, made.precision = saved.network, saved.precision
        made._on_failure = check_on_failure(saved.on_failure if on_failure is None else on_failure)
        made._placement = (device, schedule, division_size, client)
        made._begin(saved.seed, saved.noise_seed, saved.states, saved.sweep)
        made._idle.catalog = replace(made._idle.catalog, timings=saved.timings)
        require_alike(saved.states)
        made._idle.unfinished, made._idle.leftover = saved.unfinished, saved.leftover
        return made

    def close(self) -> None:
        """Free the device's memory now. Results stay valid, and so does `partial_result`."""
        if self._runner is not None:
            self._runner.require_unpaused()
            self._idle.divisions.release()
            self._last_partial_result, self._runner = self._runner.partial_result, None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _repr_html_(self) -> str:
        if self._runner is None or self._runner.is_running:
            return page(repr(self).strip("<>"))
        rows = {
            "Realizations": f"{len(self.realizations):,} in {len(self._idle.divisions)} division(s)",
            "Device": f"{self.device}, {self.schedule}",
            "Numbers": f"{self.precision}, {seeds_text(self.seed, self.noise_seed)}",
        }
        return page(f"Simulation at {self.t:~}", table((), rows.items())) + self.network._repr_html_()

    def __repr__(self) -> str:
        if self._runner is None or self._runner.is_running:
            return f"<Simulation, {'running' if self._runner else 'closed'}>"
        return f"<Simulation at {self.t:~}: {len(self.realizations)} realization(s), {self.schedule} on {self.device}>"
