"""The methods of `Network` that say what to measure of excitable tissue."""

from __future__ import annotations

from typing import Any

import numpy as np
import pint

from ..algebra.expr import symbol
from ..base.arrays import Array
from ..base.beats import MILLIVOLT, UPSTROKE, BeatCriteria
from ..base.errors import InputError
from ..base.frozen import detached
from ..equations.model import Model
from ..units import meter, siemens
from ..values.aliases import Length, Scalar, Time, Values, Voltage
from .electrodes import Sources, electrode_positions
from .parts import declaration
from .population import Selection
from .probes import ECG_AT, BeatProbe, LeadProbe, lead_field_key, window
from .recording import Recorders, recorded_term
from .tissue import Region, Tissue

_TORSO = 0.2 * siemens / meter


def _usual_threshold(model: Model) -> Voltage:
    rest: Any
    v_th: Any
    rest, v_th = model.start.get("v"), model.equations.parameters.get("v_th")
    are_voltages = all(isinstance(x, pint.Quantity) and not np.ndim(x) and x.check("mV") for x in (rest, v_th))
    return v_th if are_voltages and UPSTROKE < rest < v_th else UPSTROKE


class TissueRecorders(Recorders):
    """The part of `Network` that adds recordings of beats and pseudo-ECGs."""

    @declaration
    def record_beats(
        self,
        neurons: Selection | Tissue | Region | str,
        percent: float = 90,
        *,
        threshold: Voltage | None = None,
        repolarized: Voltage | None = None,
        voltage: str = "v",
        start: Time | None = None,
        stop: Time | None = None,
    ) -> BeatProbe:
        """Measure every action potential of some cells while they run, for `Result.beats`. No trace is needed.

        The times are those that `tissue.activation_times` and `tissue.apd` would find in a trace of every step.

        Parameters
        ----------
        neurons : Selection or Tissue or Region or str
            A population or a tissue, a selection from one, or its name.
        percent : float, default 90
            How far a cell must have repolarized when its APD ends, between 0 and 100. Call this again for another.
        threshold : Voltage, optional
            The voltage through which an upstroke rises. By default it is -20 mV, or the `v_th` of a model that starts
            above that, as one does whose voltage is scaled to 1.
        repolarized : Voltage, optional
            The voltage to which a cell must fall before it can begin a new beat. By default that is 80% of the way back
            from its peak, or -60 mV, whichever comes first.
        voltage : str, default "v"
            The name of the cells' membrane potential, which must have a differential equation.
        start, stop : Time, optional
            Record only what happens at `start < time <= stop`. By default, all.

        Returns
        -------
        BeatProbe
            A handle for `Result.beats`, which is needed only if the same cells are measured in several ways.

        Examples
        --------
        >>> net = sn.Network(dt=0.05 * ms)
        >>> cells = net.population("cells", 2, sn.models.NobleLike())
        >>> pulse = net.pulses(cells[0], "i_ext", amplitude=10 * nA, start=1 * ms, width=2 * ms)
        >>> probe = net.record_beats(cells)
        >>> np.isfinite(sn.Simulation(net).run(10 * ms).beats(cells).activation).tolist()
        [[[True, False]]]
        """
        chosen = self.select(neurons)
        threshold = _usual_threshold(self._cells(chosen).model) if threshold is None else threshold
        return self._record_beats(chosen, BeatCriteria.checked(voltage, percent, threshold, repolarized), start, stop)

    def _record_beats(self, chosen: Selection, criteria: BeatCriteria, start: Any, stop: Any) -> BeatProbe:
        cells = self._cells(chosen)
        name = cells.known_name(criteria.voltage)
        if name not in cells.model.equations.derivatives or cells.units[name].dimension != MILLIVOLT.dimension:
            raise InputError(
                f"{cells.describe(name)} is no voltage with a differential equation; name that as voltage="
            )
        steps = window(start, stop, self.clock, f"the beats of {chosen}")
        return self._add_probe(BeatProbe(chosen, steps, criteria._replace(voltage=name)))

    @declaration
    def record_ecg(
        self,
        neurons: Selection | Tissue | Region | str,
        electrodes: Values,
        every: Time,
        *,
        conductivity: Scalar = _TORSO,
        thickness: Length | None = None,
        start: Time | None = None,
        stop: Time | None = None,
    ) -> list[LeadProbe]:
        """Record the potential that a tissue makes at some electrodes in an unbounded bath, for `Result.ecg`.

        It is the sum of `i_gap / (4*pi*conductivity*distance)` over the cells, so it suits any fibres, masks and
        junctions. A wave that comes towards an electrode is positive. The stimulus leaves no artefact.

        Parameters
        ----------
        neurons : Tissue or Selection or str
            A tissue; or a whole population that is coupled through `i_gap`, and has positions from `place`.
        electrodes : Values
            A position, or several indexed [electrode, axis]. A lattice's first cell is at 0, and so are the coordinates
            that are left out: give three to put an electrode above a sheet.
        every : Time
            The time between samples, a multiple of dt.
        conductivity : Scalar, optional
            That of the bath. By default it is 0.2 S/m.
        thickness : Length, optional
            How thick a tissue is along each axis that its lattice lacks. By default it is the first spacing.
        start, stop : Time, optional
            Samples are taken at `start`, `start + every`, ... before `stop`. By default, from 0 and for ever.

        Returns
        -------
        list
            A handle for each electrode, for `remove`.
        """
        chosen = self.select(neurons)
        what = f"the ECG of {chosen}"
        if not chosen.is_whole:
            raise InputError(f"{what} needs a whole tissue or population: the currents of a part do not add up to zero")
        tissue = next((each for each in self.tissues.values() if chosen.population.name in each.sites), None)
        sources = Sources.of(self._cells(chosen), tissue, self.couplings.values(), thickness)
        steps = window(start, stop, self.clock, what)[:: self._interval(every, 1, f"every of {what}")]
        leads = [
            (f"{ECG_AT}({', '.join(f'{x / 1000:g}' for x in place)}) mm", sources.weights(place, conductivity))
            for place in electrode_positions(electrodes)
        ]
        return [self._record_lead(chosen, steps, text, sources.expression, weights) for text, weights in leads]

    def _record_lead(self, cells: Selection, steps: range, text: str, source: str, weights: Array) -> LeadProbe:
        weights = detached(np.broadcast_to(weights, len(cells)).astype(float))
        expr = recorded_term(self._cells(cells), source, f"the ECG of {cells}")[1] * symbol(lead_field_key(weights))
        return self._add_probe(LeadProbe(cells, steps, text, expr, MILLIVOLT, True, source, weights))
