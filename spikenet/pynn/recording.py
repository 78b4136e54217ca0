"""Recordings, as PyNN asks for them to make Neo's objects."""

from collections import defaultdict
from typing import Any

import numpy as np
from pyNN import errors, recording

from ..base.arrays import Array
from ..io.exports import library
from ..result import Result
from ..units import ms
from . import simulator
from .courses import times_of
from .groups import ListedSpikes
from .simulator import Declaration, Part, state

_SPIKES = "spikes"


class Recorder(recording.Recorder, Part):
    """It keeps the results of the runs, and decodes them only when someone asks."""

    _simulator = simulator

    def __init__(self, population: Any, file: Any = None) -> None:
        super().__init__(population, file)
        #: By variable, its recording in the present simulation and the indices of its cells.
        self._probes: dict[str, tuple[Any, Array]] = {}
        self._clear_simulator()

    def _indices(self, ids: Any) -> Array:
        return np.fromiter(ids, np.int64, len(ids)) - int(self.population.first_id)

    def _record(self, variable: Any, new_ids: Any, sampling_interval: float | None = None) -> None:
        if variable.name == _SPIKES:
            self.population._group.is_recorded[self._indices(new_ids)] = True
        elif sampling_interval is not None:
            self.sampling_interval = sampling_interval
        state.has_grown |= bool(new_ids)

    def record(self, variables: Any, ids: Any, sampling_interval: float | None = None, locations: Any = None) -> None:
        self.require_current(self.population.label)
        if locations is not None:
            raise NotImplementedError("spikenet's cells have one compartment, so a recording takes no locations")
        if sampling_interval is not None:
            state.whole_steps(sampling_interval, "sampling_interval")
        super().record(variables, ids, sampling_interval)

    def get(
        self,
        variables: Any,
        gather: bool = False,
        filter_ids: Any = None,
        clear: bool = False,
        annotations: Any = None,
        locations: Any = None,
    ) -> Any:
        """PyNN's own hands out the stored segments themselves, and damages them as it filters or merges them."""
        self.require_current(self.population.label)
        wanted = list(self.recorded) if variables == "all" else self._localize_variables(variables, locations)
        names = None if variables == "all" else {variable.name for variable in wanted}
        ids = np.array(self.population.all_cells if filter_ids is None else filter_ids, np.int64)
        segments = [self._excerpt(segment, names, ids) for segment in self.cache]
        if state.running:
            segments.append(self._get_current_segment(filter_ids, wanted))
        if not segments:
            raise errors.NothingToWriteError(f"{self.population.label!r} has no data until the simulation has run")
        neo = library("neo", "pynn")
        block = neo.Block(self.population.label, self.population.describe(), rec_datetime=segments[0].rec_datetime)
        block.segments.extend(segments)
        block.annotate(**self.metadata | (annotations or {}))
        if clear:
            self.clear()
        return block

    def _excerpt(self, stored: Any, names: set[str] | None, ids: Array) -> Any:
        """A new segment with what a stored one has of these cells, and of these variables or else of all."""
        made = type(stored)(stored.name, stored.description, rec_datetime=stored.rec_datetime)
        made.annotate(**stored.annotations)
        for signal in stored.analogsignals:
            kept = np.isin(signal.annotations["channel_ids"], ids)
            if kept.any() and (names is None or signal.name in names):
                part = signal[:, slice(None) if kept.all() else np.flatnonzero(kept)]
                part.annotations = signal.annotations | {"channel_ids": signal.annotations["channel_ids"][kept]}
                made.analogsignals.append(part)
        trains = stored.spiketrains
        if len(trains) and (names is None or _SPIKES in names):
            (cells, times), recorded = trains.multiplexed, np.intersect1d(trains.all_channel_ids, ids)
            kept = np.isin(cells, recorded)
            made.spiketrains = type(trains).from_spike_time_array(
                times[kept],
                cells[kept],
                recorded,
                t_start=trains.t_start,
                t_stop=trains.t_stop,
                source_population=self.population.label,
                source_index=self._indices(recorded),
            )
            made.spiketrains.segment = made
        return made

    def _reset(self) -> None:
        self.population._group.is_recorded[:], state.has_grown = False, True
        self._clear_simulator()

    def _clear_simulator(self) -> None:
        self._first_step = state.step
        self._runs: dict[str, list[tuple[Result, Any, Array]]] = defaultdict(list)
        #: The cells and the times of the spikes that have been decoded, whose runs need not be kept.
        self._decoded: tuple[Array, ...] = np.zeros(0, np.int64), np.zeros(0)
        if isinstance(group := getattr(self.population, "_group", None), ListedSpikes):
            group.sent = [tuple(x[spikes[1] > state.step] for x in spikes) for spikes in group.sent]

    def restart(self) -> None:
        self._clear_simulator()
        self._first_step = 0

    def store_to_cache(self, annotations: Any = None) -> None:
        # PyNN drops a segment that was cleared at some time, even if more has been recorded since.
        self.clear_flag &= self._first_step == state.step
        super().store_to_cache(annotations)

    def declare(self, declaration: Declaration) -> None:
        group, net, probes = self.population._group, declaration.net, {}
        for variable, ids in self.recorded.items():
            if not ids:
                continue
            indices = np.sort(self._indices(ids))
            probe = cells = group.selection(declaration.net, indices)
            if variable.name == _SPIKES:
                net.record_spikes(cells)
            else:
                probe = net.record(cells, group.celltype.name_in_model(variable.name), self.sampling_interval * ms)
            probes[variable.name] = probe, indices
        if not declaration.is_standalone:
            self._probes = probes

    def after_run(self, result: Result) -> None:
        for name, (probe, indices) in self._probes.items():
            self._runs[name].append((result, probe, indices))

    def _spikes(self) -> tuple[Array, ...]:
        """Their cells' indices and their times."""
        self.require_current(self.population.label)
        group, runs = self.population._group, self._runs.pop(_SPIKES, [])
        if isinstance(group, ListedSpikes) and state.reports_given_times:
            parts = [(cells[steps <= state.step], times[steps <= state.step]) for cells, steps, times in group.sent]
            return tuple(map(np.concatenate, zip(self._decoded, *parts, strict=True)))
        found = (result.spikes(cells) for result, cells, _ in runs)
        parts = [(spikes.ids, times_of(spikes.steps, state.dt)) for spikes in found]
        self._decoded = tuple(map(np.concatenate, zip(self._decoded, *parts, strict=True)))
        return self._decoded

    def _get_spiketimes(self, ids: Any, clear: bool = False) -> tuple[Array, Array] | dict[int, Array]:
        if not len(ids):
            return {}
        cells, times = self._spikes()
        wanted = np.isin(cells, self._indices(ids))
        return cells[wanted] + int(self.population.first_id), times[wanted]

    def _local_count(self, variable: Any, filter_ids: Any = None) -> dict[int, int]:
        ids = sorted(self.filter_recorded(variable, filter_ids))
        counts = np.bincount(self._spikes()[0], minlength=self.population.size)[self._indices(ids)]
        return dict(zip(map(int, ids), counts.tolist(), strict=True))

    def _sampled_steps(self) -> range:
        """The multiples of the interval, up to and with the present step."""
        every = state.steps(self.sampling_interval)
        return range(-(-self._first_step // every) * every, state.step + 1, every)

    def _get_all_signals(self, variable: Any, ids: Any, clear: bool = False) -> tuple[Array, None]:
        """A cell has NaN for the time before it was recorded."""
        group, wanted, steps = self.population._group, self._indices(ids), self._sampled_steps()
        values = np.full((len(steps), len(wanted)), np.nan)
        for result, probe, indices in self._runs[variable.name]:
            samples = result.trace(probe).values[0]
            first = -(-(state.steps(result.start) - steps.start) // steps.step)
            _, columns, own = np.intersect1d(wanted, indices, assume_unique=True, return_indices=True)
            values[first : first + len(samples), columns] = samples[:, own]
        if state.step in steps and not state.has_failed:  # The next run would take this sample.
            simulation, name = state.holding(group.name), group.celltype.name_in_model(variable.name)
            values[-1] = (simulation.get(group.name, name)[0] if simulation else group.start[variable.name])[wanted]
        return values, None

    def _get_current_segment(self, filter_ids: Any = None, variables: Any = "all", clear: bool = False) -> Any:
        segment = super()._get_current_segment(filter_ids, variables, clear)
        for signal in segment.analogsignals:
            signal.t_start = float(times_of(self._sampled_steps().start, state.dt)) * signal.t_start.units
        return segment
