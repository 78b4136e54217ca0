"""The methods of a `Result` that read beats and pseudo-ECGs."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..base.beats import checked_percent
from ..base.errors import InputError
from ..network.population import Selection
from ..network.probes import ECG_AT, BeatProbe
from ..network.tissue import Tissue
from .beats import MEASURES, measured
from .recordings import Recordings
from .records import Beats, Trace


@dataclass(frozen=True, eq=False, repr=False)
class TissueRecordings(Recordings):
    """What a run recorded, with the measures of excitable tissue."""

    def beats(self, neurons: Selection | Tissue | BeatProbe | str, percent: float | None = None) -> Beats:
        """Return the action potentials that `Network.record_beats` measured.

        Parameters
        ----------
        neurons : Selection or Tissue or BeatProbe or str
            The cells or the tissue that were measured, some of them, or their population's name; or what
            `record_beats` returned.
        percent : float, optional
            Which APD is meant, if several were recorded.

        Returns
        -------
        Beats
            The `activation` and `repolarization` times, `apd`, `diastolic_interval`, `rest`, `peak` and
            `largest_slope`, each indexed [realization, beat, neuron]. A whole tissue has a column for each place of
            its lattice, which is NaN where that is masked or was not recorded.
        """
        if isinstance(neurons, Tissue):
            return self._beats_of_tissue(neurons, percent)
        catalog, numbers, steps = self.catalog, list(range(len(self.catalog.beats))), None
        if isinstance(neurons, BeatProbe):
            numbers = [k for k in numbers if catalog.beats[k][1] == neurons.criteria]
            neurons, steps = neurons.neurons, neurons.steps
        population, ids = catalog.resolve(neurons)
        if not (numbers := [k for k in numbers if catalog.beats[k][0].population == population]):
            raise InputError(
                f"the beats of {neurons} were not recorded; call record_beats before making the Simulation"
            )
        percents = sorted({catalog.beats[k][1].percent for k in numbers})
        wanted = percents[0] if percent is None and len(percents) == 1 else percent and checked_percent(percent)
        if wanted not in percents:
            raise InputError(f"give one of the percentages that were recorded of {neurons} as percent=: {percents}")
        numbers = [k for k in numbers if catalog.beats[k][1].percent == wanted]
        recordings = [recording for recording, _ in catalog.beats]
        k, columns = self._pick(recordings, numbers, neurons, ids, None, steps, f"each beat of {neurons}")
        ids = recordings[k].neurons[columns].copy()
        measures = dict(zip(MEASURES, measured(catalog, self._stored_spikes, k, ids), strict=True))
        first, end = max(recordings[k].steps.start, self.steps.start), min(recordings[k].steps.stop, self.steps.stop)
        return Beats(
            **measures,
            ids=ids,
            realizations=self.realizations,
            percent=catalog.beats[k][1].percent,
            _span=(catalog.clock.time(first), catalog.clock.time(end)),
            _population=catalog.names[population],
        )

    def _beats_of_tissue(self, tissue: Tissue, percent: float | None) -> Beats:
        recorded = {self.catalog.names[recording.population] for recording, _ in self.catalog.beats}
        names = [name for name in tissue.sites if name in recorded] or list(tissue.sites)
        parts = [self.beats(name, percent) for name in names]
        if len({part.percent for part in parts}) > 1:
            raise InputError(f"the populations of {tissue} have APDs of different percentages; ask for each by itself")
        shape = (len(self.realizations), max(part.activation.shape[1] for part in parts), tissue.lattice.size)
        measures = {name: np.full(shape, np.nan) for name in MEASURES}
        for part in parts:
            for name, whole in measures.items():
                whole[:, : part.activation.shape[1], tissue.sites[part._population][part.ids]] = getattr(part, name)
        return replace(parts[0], **measures, ids=np.arange(tissue.lattice.size), _population="")  # type: ignore[arg-type]

    def ecg(self, neurons: Selection | Tissue | str) -> Trace:
        """Return the pseudo-ECGs that `Network.record_ecg` took.

        Parameters
        ----------
        neurons : Selection or Tissue or str
            The tissue, or a population or its name.

        Returns
        -------
        Trace
            Its `times` in ms, and its `values` in mV, indexed [realization, time, electrode]. The electrodes are in the
            order in which they were declared. A bipolar lead is the difference between two.
        """
        parts = [self._leads(each) for each in (neurons.populations if isinstance(neurons, Tissue) else [neurons])]
        first = parts[0][0]
        if any(not np.array_equal(lead.times, first.times) for leads in parts for lead in leads):
            raise InputError(f"the electrodes of {neurons} were sampled at different times; see result.all_traces()")
        if len({tuple(lead.expression for lead in leads) for leads in parts}) > 1:
            raise InputError(f"the populations of {neurons} have different electrodes; ask for each by itself")
        values = sum(np.stack([lead.values for lead in leads], axis=-1) for leads in parts)
        return Trace(first.times, values, np.arange(len(parts[0])), self.realizations, "ECG", first._unit, "electrode")  # type: ignore[arg-type]

    def _leads(self, neurons: Selection | str) -> list[Trace]:
        catalog, population = self.catalog, self.catalog.resolve(neurons)[0]
        numbers = [k for k, (text, _) in enumerate(catalog.expressions) if text.startswith(ECG_AT)]
        if not (numbers := [k for k in numbers if catalog.traces[k].population == population]):
            raise InputError(f"no ECG of {neurons} was recorded; call record_ecg before making the Simulation")
        return [self._trace(k, slice(None)) for k in numbers]
