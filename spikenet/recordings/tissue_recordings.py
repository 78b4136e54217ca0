"""The methods of a `Result` that read beats and pseudo-ECGs."""

from __future__ import annotations

from dataclasses import dataclass

from ..base.beats import checked_percent
from ..base.errors import InputError
from ..network.population import Selection
from ..network.probes import BeatProbe
from .beats import measured
from .recordings import Recordings
from .records import Beats


@dataclass(frozen=True, eq=False, repr=False)
class TissueRecordings(Recordings):
    """What a run recorded, with the measures of excitable tissue."""

    def beats(self, neurons: Selection | BeatProbe | str, percent: float | None = None) -> Beats:
        """Return the action potentials that `Network.record_beats` measured.

        Parameters
        ----------
        neurons : Selection or BeatProbe or str
            The cells or the tissue that were measured, some of them, or their population's name; or what
            `record_beats` returned.
        percent : float, optional
            Which APD is meant, if several were recorded.

        Returns
        -------
        Beats
            The `activation` and `repolarization` times, `apd`, `diastolic_interval`, `rest`, `peak` and
            `largest_slope`, each indexed [realization, beat, neuron].
        """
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
        activation, repolarization, rest, peak, slope = measured(catalog, self._stored_spikes, k, ids)
        about = (ids, self.realizations, catalog.beats[k][1].percent, catalog.names[population])
        return Beats(activation, repolarization, rest, peak, slope, *about)
