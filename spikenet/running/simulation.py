"""The simulation: a network made ready on a device."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from ..algebra.expr import Array
from ..errors import InputError, NumericalError
from ..files.network_schema import fingerprint
from ..lowering.moment import Moment
from ..lowering.nearby import positions_of
from ..markup import page, table
from ..network.coupling import Coupling
from ..network.network import Network
from ..network.parts import Part
from ..network.population import Selection, SpikeSource
from ..network.projection import Connections, Weighted
from ..quantities import MILLISECOND, shown, whole_number
from ..results.catalog import (
    Sweep,
    catalog_of,
    declared_sweep,
    realization_numbers,
    realization_row,
    realizations_to_run,
)
from ..results.result import Result
from . import access
from .choice import check_schedule
from .divisions import Divisions
from .live import Live
from .runner import Runner
from .stored_state import require_alike
from .summary import Summary, summary_of

Realizations = int | Sequence[int] | Array


class Simulation:
    """Holds the state of a network in many realizations, each with its own random numbers.

    `realizations` is a count, or a list of realization numbers. By default there is one, or as many as the network's
    sweep has values for.

    `device` is "auto", "cpu", "gpu", "reference", part of a device's name, or a PyOpenCL device. Realizations that do
    not fit on it together run in divisions, of at most `division_size` if that is given. With a Dask `client`, its
    workers run the divisions. None of these, nor `schedule`, changes any result.
    """

    def __init__(
        self,
        network: Network,
        realizations: Realizations | None = None,
        *,
        seed: int = 0,
        device: Any = "auto",
        precision: str = "float32",
        schedule: str = "auto",
        division_size: int | None = None,
        client: Any = None,
    ) -> None:
        if not isinstance(network, Network):
            raise InputError(f"expected a Network, not a {type(network).__name__}")
        if not isinstance(precision, str) or precision not in ("float32", "float64"):
            raise InputError(f"precision must be 'float32' or 'float64', not {precision!r}")
        self.network, self.precision = network.frozen(), precision
        numbers = realizations_to_run(network, realizations)
        self._placing = (device, schedule, division_size, client)
        self._begin(seed, [Moment(numbers, numbers)], declared_sweep(network, numbers))

    def _begin(self, seed: int, moments: list[Moment], sweep: Sweep) -> None:
        device, schedule, size, client = self._placing
        check_schedule(schedule)
        seed = whole_number(seed, "seed", 0, 2**128)
        size = 2**62 if size is None else whole_number(size, "division_size", 1, 2**62)
        size = 1 if any(each.runs_alone for each in self.network.plastic.values()) else size
        moments = [part for each in moments for part in (each.split(size) if len(each) > size else [each])]
        own_device = device if client is None or device == "reference" else "auto"
        divisions, cluster = Divisions(self.network, seed, self.precision, own_device, schedule), None
        divisions.take(list(moments))
        if client is None:
            catalog = catalog_of(divisions.live.lowered)
        else:
            from .cluster import Cluster

            cluster = Cluster(client, divisions, device, schedule)
            catalog = cluster.catalog(moments[0])
        self.seed, self.realizations = seed, np.concatenate([each.realizations for each in moments])
        catalog = replace(
            catalog, realizations=self.realizations, sweep=sweep, network_fingerprint=fingerprint(self.network)
        )
        self._runner: Runner | None = Runner(divisions, cluster, catalog)

    @property
    def _idle(self) -> Runner:
        if self._runner is None:
            raise InputError("this simulation was closed")
        if self._runner.is_running:
            raise InputError("this simulation is running; read or change it between two calls of run or stream")
        return self._runner

    @property
    def _level(self) -> Runner:
        runner = self._idle
        if runner.furthest > runner.step:
            time = self.network.clock.time(runner.furthest)
            raise InputError(f"the last run stopped with some of it at {time:g} ms; run on before changing anything")
        return runner

    @property
    def _live(self) -> Live:
        return self._idle.divisions.live

    @property
    def t(self) -> Any:
        """The time at which the next run starts, with its unit."""
        return MILLISECOND.attach(self.network.clock.time(self._idle.step))

    @property
    def partial_result(self) -> Result | None:
        """What the last run had recorded if something stopped it, in the realizations that got furthest."""
        return self._runner.partial_result if self._runner else self._last_partial_result

    @property
    def divisions(self) -> list[Array]:
        """The realizations that run together."""
        return [self.realizations[rows.start : rows.stop] for rows, _ in self._idle.divisions.spans()]

    @property
    def device(self) -> str:
        return self._idle.cluster.device if self._idle.cluster else self._live.engine.device_name

    @property
    def schedule(self) -> str:
        return (self._idle.cluster or self._live.engine).schedule

    @property
    def source(self) -> str:
        """The generated OpenCL C."""
        return self._live.engine.source

    def summary(self) -> Summary:
        """What runs where and how, and the memory that each buffer takes, for one division."""
        return summary_of(self._live.engine, len(self._idle.divisions))

    def positions(self, neurons: Selection | str) -> Array:
        """In µm, indexed [neuron, axis]."""
        return positions_of(self.network.select(neurons), self._live.lowered.setting)

    def run(self, duration: Any, *, to: Any = None, overwrite: bool = False, progress: bool | None = None) -> Result:
        """Go on for `duration`, and return what was recorded meanwhile.

        It ends at the step that is nearest to the sum of all durations so far, so rounding never adds up.

        With `to`, the recordings stream to that file, and the result reads from there. A file of that name is replaced
        only with `overwrite`. A progress bar appears once a run proves long, unless `progress` says otherwise.
        """
        if to is None:
            return self._idle.to_memory(duration, progress)
        return self._idle.to_file(duration, progress, to, overwrite)

    def stream(self, duration: Any, callback: Callable[[Result], Any], *, progress: bool | None = None) -> None:
        """Go on for `duration` and keep nothing: `callback` gets a result for each chunk of each division."""
        if not callable(callback):
            raise InputError(f"stream needs a function to call, not {shown(callback)}; for a file, use run(..., to=)")
        self._idle.to_callback(duration, progress, callback)

    def get(self, part: Part | str, name: str, *, units: bool = False) -> Any:
        """A variable, formula, parameter or rate, indexed [realization, neuron], in its declared unit.

        For a projection, "weight", "delay" or a name of its synapse, indexed [realization, synapse] in the order of
        `connections`.
        """
        values, unit = access.get(self._idle.divisions, self.network.find(part), name)
        return unit.attach(values) if units else values

    def set(self, part: Part | str, name: str, value: Any) -> None:
        """Change a variable, parameter, rate or weight. Takes what could be declared, and what `get` returns.

        Spikes that are already on their way keep the weights that they were sent with.
        """
        runner = self._level
        sweep = access.set(runner.divisions, runner.catalog, self.network.find(part), name, value)
        if sweep is not runner.catalog.sweep:
            runner.catalog = replace(runner.catalog, sweep=sweep)

    def normalize(self, projection: Part | str, total: Any) -> None:
        """Scale each target's weights in a plastic projection to add up to `total`, and clip them to their bounds.

        `total` is one value, one for each target, or `PerRealization`. The weights stay on the device.
        """
        access.normalize(self._level.divisions, self.realizations, self.network.find(projection), total)

    def inject(self, source: Selection | str, ids: Any, times: Any) -> None:
        """Add spikes to a spike source, in all realizations. The times are absolute, and not in the past."""
        chosen, runner = self.network.select(source), self._level
        if not isinstance(chosen.population, SpikeSource):
            raise InputError(f"population {chosen.population.name!r} is not a spike source")
        neurons, stamps = chosen.population.checked_spikes(ids, times, chosen)
        if (stamps < runner.step).any():
            earliest = self.network.clock.time(stamps.min())
            raise InputError(f"a spike for {chosen} at {earliest:g} ms is in the past; the time is {self.t:~}")
        runner.divisions.change(lambda _, live: live.inject(chosen.population, neurons, stamps))

    def connections(self, edges: Weighted | Coupling | str, realization: int | None = None) -> Connections:
        """The edges of a projection, sum or coupling. Those given as `Edges` keep their order.

        For junctions, `weight` is the present conductance.
        """
        return access.connections(*self._edges(edges, realization))

    def count(self, edges: Weighted | Coupling | str, realization: int | None = None) -> int:
        """How many `connections` there are, without fetching them."""
        return access.count(*self._edges(edges, realization))

    def _edges(
        self, edges: Weighted | Coupling | str, realization: int | None
    ) -> tuple[Live, Weighted | Coupling, int]:
        found = self.network.find(edges)
        if not isinstance(found, Weighted | Coupling):
            raise InputError(f"{found!r} has no connections")
        row, live = self._idle.divisions.holding(realization_row(self.realizations, realization))
        return live, found, row

    def reset(self, *, seed: int | None = None) -> None:
        """Start over at time 0, as declared: what was set or injected is forgotten. A new `seed` redraws everything."""
        runner = self._idle
        origins = runner.divisions.origins()
        sweep = declared_sweep(self.network, origins)
        if seed is None or whole_number(seed, "seed", 0, 2**128) == self.seed:
            runner.divisions.restart()
            self._runner = Runner(runner.divisions, runner.cluster, replace(runner.catalog, sweep=sweep))
        else:
            runner.divisions.take([Moment(self.realizations, origins)])
            runner.divisions.release()
            self._begin(seed, [Moment(self.realizations, origins)], sweep)

    def save(self, path: Any, *, overwrite: bool = False) -> None:
        """Write a checkpoint, from which `load` goes on with the same bits on any device.

        It replaces an earlier checkpoint, but any other file only with `overwrite`.
        """
        from ..files.checkpoint import Checkpoint
        from ..files.container import checkpoint_overwrite
        from ..files.destination import writable

        runner = self._idle
        writable(path, checkpoint_overwrite(overwrite))  # before the state is fetched
        if runner.failure:
            raise NumericalError(f"this simulation cannot be saved: {runner.failure}")
        held = runner.divisions
        run = held.moments(), runner.catalog.sweep, runner.unfinished, runner.leftover
        Checkpoint(held.network, held.seed, held.precision, *run).save(path, self.device, overwrite)

    @classmethod
    def load(
        cls,
        path: Any,
        realizations: Realizations | None = None,
        *,
        branch_from: int | None = None,
        device: Any = "auto",
        schedule: str = "auto",
        division_size: int | None = None,
        client: Any = None,
    ) -> Self:
        """Go on from a checkpoint, with all its realizations or some.

        With `branch_from`, the `realizations` are new: each starts as a copy of that one, and has its own noise.
        """
        from ..files.checkpoint import Checkpoint
        from .resuming import chosen_from

        numbers = None if realizations is None else realization_numbers(realizations)
        saved, made = chosen_from(Checkpoint.load(path), numbers, branch_from), cls.__new__(cls)
        made.network, made.precision = saved.network, saved.precision
        made._placing = (device, schedule, division_size, client)
        made._begin(saved.seed, saved.moments, saved.sweep)
        require_alike(saved.moments)
        made._idle.unfinished, made._idle.leftover = saved.unfinished, saved.leftover
        return made

    def close(self) -> None:
        """Free the device's memory now. Results stay valid, and so does `partial_result`."""
        if self._runner is not None:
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
            "Numbers": f"{self.precision}, seed {self.seed}",
        }
        return page(f"Simulation at {self.t:~}", table((), rows.items())) + self.network._repr_html_()

    def __repr__(self) -> str:
        if self._runner is None or self._runner.is_running:
            return f"<Simulation, {'running' if self._runner else 'closed'}>"
        return f"<Simulation at {self.t:~}: {len(self.realizations)} realization(s), {self.schedule} on {self.device}>"
