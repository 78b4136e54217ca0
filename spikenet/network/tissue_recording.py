"""The methods of `Network` that say what to measure of excitable tissue."""

from __future__ import annotations

from typing import Any

from ..base.beats import MILLIVOLT, UPSTROKE, BeatCriteria
from ..base.errors import InputError
from ..values.aliases import Time, Voltage
from .parts import declaration
from .population import Selection
from .probes import BeatProbe, window
from .recording import Recorders


class TissueRecorders(Recorders):
    """The part of `Network` that adds recordings of beats and pseudo-ECGs."""

    @declaration
    def record_beats(
        self,
        neurons: Selection | str,
        percent: float = 90,
        *,
        threshold: Voltage = UPSTROKE,
        repolarized: Voltage | None = None,
        voltage: str = "v",
        start: Time | None = None,
        stop: Time | None = None,
    ) -> BeatProbe:
        """Measure every action potential of some cells while they run, for `Result.beats`. No trace is needed.

        The times are those that `tissue.activation_times` and `tissue.apd` would find in a trace of every step.

        Parameters
        ----------
        neurons : Selection or str
            A population or a tissue, a selection from one, or its name.
        percent : float, default 90
            How far a cell must have repolarized when its APD ends, between 0 and 100. Call this again for another.
        threshold : Voltage, optional
            The voltage through which an upstroke rises. By default it is -20 mV.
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
        criteria = BeatCriteria.checked(voltage, percent, threshold, repolarized)
        return self._record_beats(self.select(neurons), criteria, start, stop)

    def _record_beats(self, chosen: Selection, criteria: BeatCriteria, start: Any, stop: Any) -> BeatProbe:
        cells = self._cells(chosen)
        name = cells.known_name(criteria.voltage)
        if name not in cells.model.equations.derivatives or cells.units[name].dimension != MILLIVOLT.dimension:
            raise InputError(
                f"{cells.describe(name)} is no voltage with a differential equation; name that as voltage="
            )
        steps = window(start, stop, self.clock, f"the beats of {chosen}")
        return self._add_probe(BeatProbe(chosen, steps, criteria._replace(voltage=name)))
