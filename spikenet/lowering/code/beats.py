"""Finds beats within a cell's step, by the rules by which `tissue.apd` finds them in a trace."""

import numpy as np

from ... import plan
from ...algebra.expr import Expr, cast, select
from ...algebra.floats import at_least, at_most
from ...base.arrays import Array
from ...base.beats import RECOVERED_SHARE, RECOVERED_VOLTAGE, Landmark
from ...base.state_names import of_beats
from ...network.probes import BeatProbe
from .notes import notes_for
from .variables import Variables

#: Below any voltage, and below any rise that is kept.
_NO_LEVEL, _PAST_UPSTROKE = -1e30, -1.0


def first_words(probe: BeatProbe, number: int, voltages: Array) -> dict[str, Array]:
    """The state that a `BeatDetector` takes from the voltages in step 0."""
    high = np.where(voltages > voltages.dtype.type(probe.criteria.threshold), voltages, _NO_LEVEL)
    return {of_beats("high", number): high, of_beats("low", number): voltages}


class BeatDetector:
    """Notes each `Landmark` as a cell passes it. Memory limits a cardiac cell's speed, so three words serve twice:

    ====  ======================================  ===========================================================
    Word  Until the cell has repolarized          From then on
    ====  ======================================  ===========================================================
    high  The peak, which is over the threshold   The level of the APD while the cell is above it; else none
    low   The rest before this beat               The lowest voltage since
    rise  The upstroke's largest; after it, none  The largest since the voltage last failed to rise
    ====  ======================================  ===========================================================
    """

    def __init__(self, probe: BeatProbe, number: int, variables: Variables) -> None:
        self._probe, self._variables = probe, variables
        self._names = [of_beats(word, number) for word in ("high", "low", "rise")]
        self._stored = [variables.declare(name, variables.binder.real) for name in self._names]

    def advance(self) -> list[plan.Note]:
        """Follows the voltage from its stored value to its present one. Returns a note for each landmark in turn."""
        variables, criteria, real = self._variables, self._probe.criteria, self._variables.binder.real
        old, new = (cast(values[criteria.voltage], real) for values in (variables.stored, variables.current))
        threshold, share = (variables.binder.number(x, real) for x in (criteria.threshold, criteria.percent / 100))
        high, low, steepest = self._stored
        # A cell that starts over the threshold is within a beat, which has no activation and so is left out.
        is_first = plan.STEP.equals(0)
        high, low = select(is_first, select(old > threshold, old, _NO_LEVEL), high), select(is_first, old, low)

        is_in_beat, rise, peak = high > threshold, new - old, at_least(high, new)
        activates, rises = ~is_in_beat & (new > threshold), rise > 0
        is_past_upstroke = is_in_beat & (~rises | (steepest < 0))
        level = select(is_in_beat, peak - share * (peak - low), high)
        recovers = is_in_beat & (new <= at_most(self._recovery_level(peak, low), threshold))
        falls = (old > level) & (new <= level)
        # `set` may have put the voltage beyond the threshold already.
        crossing = select(activates & (old >= threshold), 0, (select(activates, threshold, level) - old) / rise)

        stays = activates | (is_in_beat & ~recovers)
        words = (
            select(stays, peak, select(new > level, level, _NO_LEVEL)),
            select(stays, low, select(recovers, new, at_most(low, new))),
            select(stays & is_past_upstroke, _PAST_UPSTROKE, select(rises, at_least(steepest, rise), 0)),
        )
        for name, word in zip(self._names, words, strict=True):
            variables.assign(name, word)
        notes = {
            Landmark.ACTIVATION: (activates, crossing),
            Landmark.REST: (activates, low),
            Landmark.RISE: (is_past_upstroke & (steepest >= 0), steepest),
            Landmark.FALL: (falls, crossing),
            Landmark.PEAK: (recovers, peak),
        }
        return notes_for(self._probe, variables.binder, (notes[landmark] for landmark in Landmark))

    def _recovery_level(self, peak: Expr, rest: Expr) -> Expr:
        if (given := self._probe.criteria.repolarized) is not None:
            return self._variables.binder.number(given, peak.type)
        return at_least(peak - RECOVERED_SHARE * (peak - rest), RECOVERED_VOLTAGE)
