"""What counts as a beat, both in a trace and on a device. Voltages are in mV."""

from enum import IntEnum
from typing import Any, NamedTuple, Self

from ..units import mV
from .errors import InputError
from .quantities import NUMBER, scalar, unit_named

MILLIVOLT = unit_named("mV")
UPSTROKE = -20 * mV
#: A cell has repolarized once it is this share of the way back from its peak, or below this voltage, where sodium
#: channels recover. The voltage is for a beat that began from below the cell's rest.
RECOVERED_SHARE, RECOVERED_VOLTAGE = 0.8, -60.0


class Landmark(IntEnum):
    """What a device notes of a beat. Result files hold these numbers."""

    #: The share of its step at which the voltage rose through the threshold, and the lowest voltage before that.
    ACTIVATION, REST = 0, 1
    #: The largest rise in one step, noted when the upstroke ends.
    RISE = 2
    #: The share of its step at which the voltage fell through the level of the APD. That can happen several times.
    FALL = 3
    #: The highest voltage, noted when the cell has repolarized.
    PEAK = 4


def checked_percent(percent: Any) -> float:
    if not 0 < (number := scalar(percent, NUMBER, "percent")) < 100:
        raise InputError(f"percent must lie between 0 and 100, not {percent}")
    return number


class BeatCriteria(NamedTuple):
    """The arguments of `Network.record_beats` that say how beats are measured."""

    voltage: str
    percent: float
    threshold: float
    repolarized: float | None

    @classmethod
    def checked(cls, voltage: str, percent: Any, threshold: Any, repolarized: Any) -> Self:
        level = None if repolarized is None else scalar(repolarized, MILLIVOLT, "repolarized")
        return cls(voltage, checked_percent(percent), scalar(threshold, MILLIVOLT, "the threshold"), level)
