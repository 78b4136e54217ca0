"""The methods of a `Result` that read beats and pseudo-ECGs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.beats import checked_percent
from ..base.errors import InputError
from ..network.population import Selection
from ..network.probes import ECG_AT, BeatProbe
from ..network.tissue import Region, Tissue
from .beats import MEASURES, measured
from .catalog import Layout
from .recordings import Recordings
from .records import Beats, Trace


def _side_by_side(parts: Sequence[Beats], columns: Sequence[Array], size: int) -> Beats:
    """Joins the beats of a tissue's populations, each in its own columns. The `ids` are then places of the lattice."""
    if len({part.percent for part in parts}) > 1:
        names = ", ".join(repr(part._population) for part in parts)
        raise InputError(f"{names} have APDs of different percentages; ask for each by itself")
    shape = (len(parts[0].realizations), max(part.activation.shape[1] for part in parts), size)
    measures: dict[str, Any] = {name: np.full(shape, np.nan) for name in MEASURES}
    ids = np.zeros(size, int)
    for part, own in zip(parts, columns, strict=True):
        ids[own] = part.ids if part._sites is None else part._sites[part.ids]
        for name, whole in measures.items():
            whole[:, : part.activation.shape[1], own] = getattr(part, name)
    return replace(parts[0], **measures, ids=ids, _population="", _sites=None)


@dataclass(frozen=True, eq=False, repr=False)
class TissueRecordings(Recordings):
    """What a run recorded, with the measures of excitable tissue."""

    def beats(self, neurons: Selection | Tissue | Region | BeatProbe | str, percent: float | None = None) -> Beats:
        """Return the action potentials that `Network.record_beats` measured.

        Parameters
        ----------
        neurons : Selection or Tissue or Region or BeatProbe or str
            The cells or the tissue that were measured, some of them, or their name; or what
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
        if isinstance(neurons, Region):
            parts = [self.beats(each, percent) for each in neurons.selections]
            return _side_by_side(parts, neurons.places, len(neurons))
        if tissue := self._tissue_named(neurons):
            recorded = {self.catalog.names[recording.population] for recording, _ in self.catalog.beats}
            names = [name for name in tissue.populations if name in recorded] or tissue.populations
            parts = [self.beats(name, percent) for name in names]
            size = len(tissue.owners)
            whole = _side_by_side(parts, [self.catalog.sites[x._population][x.ids] for x in parts], size)
            return replace(whole, ids=np.arange(size))
        if isinstance(neurons, Tissue):
            raise InputError(f"this result has no tissue named {neurons.name!r}")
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
            _sites=catalog.sites.get(catalog.names[population]),
            _timings={(part, name, catalog.clock.time(step)): x for (part, name, step), x in catalog.timings.items()},
        )

    def _tissue_named(self, given: Any) -> Layout | None:
        name = given.name if isinstance(given, Tissue) else given
        return self.catalog.tissues.get(name) if isinstance(name, str) else None

    def ecg(self, neurons: Selection | Tissue | str) -> Trace:
        """Return the pseudo-ECGs that `Network.record_ecg` took.

        Parameters
        ----------
        neurons : Selection or Tissue or str
            The tissue or population, or its name.

        Returns
        -------
        Trace
            Its `times` in ms, and its `values` in mV, indexed [realization, time, electrode]. The electrodes are in the
            order in which they were declared. A bipolar lead is the difference between two.
        """
        tissue = self._tissue_named(neurons)
        parts = [self._leads(each) for each in (tissue.populations if tissue else [neurons])]
        first = parts[0][0]
        if any(not np.array_equal(lead.times, first.times) for leads in parts for lead in leads):
            raise InputError(f"the electrodes of {neurons} were sampled at different times; see result.all_traces()")
        if len({tuple(lead.expression for lead in leads) for leads in parts}) > 1:
            raise InputError(f"the populations of {neurons} have different electrodes; ask for each by itself")
        values = sum(np.stack([lead.values for lead in leads], axis=-1) for leads in parts)
        return Trace(first.times, values, np.arange(len(parts[0])), self.realizations, "ECG", first._unit, "electrode")  # type: ignore[arg-type]

    def _leads(self, neurons: Any) -> list[Trace]:
        catalog, population = self.catalog, self.catalog.resolve(neurons)[0]
        numbers = [k for k, (text, _) in enumerate(catalog.expressions) if text.startswith(ECG_AT)]
        if not (numbers := [k for k in numbers if catalog.traces[k].population == population]):
            raise InputError(f"no ECG of {neurons} was recorded; call record_ecg before making the Simulation")
        return [self._trace(k, slice(None)) for k in numbers]
