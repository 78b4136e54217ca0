"""What to record."""

from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from ..algebra.expr import Expr
from ..base.arrays import Array
from ..base.beats import BeatCriteria
from ..base.clock import LAST_STEP, Clock
from ..base.errors import InputError
from ..base.quantities import Unit
from .population import Selection

#: Begins the text of each `LeadProbe`. No expression can.
ECG_AT = "ECG at "


def window(start: Any, stop: Any, clock: Clock, what: str) -> range:
    """The steps during which a probe records."""
    first = 0 if start is None else clock.step_at(start, f"start of {what}")
    end = LAST_STEP if stop is None else clock.step_at(stop, f"stop of {what}")
    if end <= first:
        raise InputError(f"{what} stops at {clock.time(end):g} ms, not after its start at {clock.time(first):g} ms")
    return range(first, end)


@dataclass(frozen=True, eq=False, repr=False)
class Probe:
    neurons: Any  # a Selection, or EdgeSelection
    steps: range

    @property
    def owner(self) -> str:
        return self.neurons.population.name if isinstance(self.neurons, Selection) else self.neurons.whole.name

    @property
    def identity(self) -> tuple[Any, ...]:
        """Equal for probes that record the same, also in different copies of a network."""
        return type(self).__name__, str(self.neurons), self.steps.start, self.steps.stop, self.steps.step

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.neurons}>"


class SpikeProbe(Probe):
    """Records the spikes that are found during `steps`, and so stamped one step later."""

    @property
    def is_complete(self) -> bool:
        return self.neurons.is_whole and self.steps == range(LAST_STEP)


@dataclass(frozen=True, eq=False, repr=False)
class TraceProbe(Probe):
    """Samples an expression at the start of each of `steps`."""

    text: str
    expr: Expr
    unit: Unit
    mean: bool

    @property
    def identity(self) -> tuple[Any, ...]:
        return *super().identity, self.text, self.mean


def lead_field_key(weights: Array) -> tuple[str, str]:
    """The name of the symbol that stands for these weights."""
    return "lead field", sha256(weights.astype("<f8").tobytes()).hexdigest()


@dataclass(frozen=True, eq=False, repr=False)
class LeadProbe(TraceProbe):
    """One electrode's pseudo-ECG: the mean over a population of each cell's `source` times its weight."""

    source: str
    weights: Array

    @property
    def identity(self) -> tuple[Any, ...]:
        return *super().identity, self.source, lead_field_key(self.weights)


@dataclass(frozen=True, eq=False, repr=False)
class ValueProbe(Probe):
    """Records an expression with each spike that is found during `steps`, as the threshold saw it."""

    text: str
    expr: Expr
    unit: Unit

    @property
    def identity(self) -> tuple[Any, ...]:
        return *super().identity, self.text


@dataclass(frozen=True, eq=False, repr=False)
class BeatProbe(Probe):
    """Records when each beat passes its landmarks during `steps`."""

    criteria: BeatCriteria

    @property
    def identity(self) -> tuple[Any, ...]:
        return *super().identity, self.criteria


@dataclass(frozen=True, eq=False, repr=False)
class CountProbe(Probe):
    """Counts spikes in bins; `steps` holds the first step of each."""

    pooled: bool

    @property
    def identity(self) -> tuple[Any, ...]:
        return *super().identity, self.pooled
