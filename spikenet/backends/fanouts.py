"""The two forms in which a back end holds a Plan's static synapses: listed by the host, or left to a device to draw."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from ..base.arrays import I32, Array
from ..plan import Fanout, Receiver, Recipe, SynapseList
from ..plan.connectivity import picked
from .sampling import Survey


def _span(neurons: Array) -> range:
    return range(int(neurons.min()), int(neurons.max()) + 1)


@dataclass(frozen=True, eq=False)
class _Stored:
    fanout: Fanout
    is_drawn: ClassVar[bool]

    @property
    def source(self) -> int:
        return self.fanout.source

    @property
    def receiver(self) -> Receiver:
        return self.fanout.receiver

    @property
    def row(self) -> int | None:
        return self.fanout.row

    @property
    def shifts(self) -> Array | None:
        return self.fanout.shifts

    @property
    def gains(self) -> Array | None:
        """They take in the fanout's factor, so that the stored weights stay narrow."""
        return None if self.fanout.gains is None else self.fanout.gains * self.fanout.factor

    @property
    def _factor(self) -> int:
        return self.fanout.factor if self.fanout.gains is None else 1

    @property
    def is_swept(self) -> bool:
        return self.row is not None or self.fanout.gains is not None

    def shifted(self, lags: range) -> range:
        return lags if self.shifts is None else range(lags.start + self.shifts.min(), lags.stop + self.shifts.max())

    def _scaled(self, gained: float, lost: float) -> tuple[float, float]:
        gains, factor = np.ones(1) if self.fanout.gains is None else self.fanout.gains, float(self.fanout.factor)
        high, low = float(max(gains.max(), 0)) * factor, float(max(-gains.min(), 0)) * factor
        return max(gained * high, lost * low), max(lost * high, gained * low)


@dataclass(frozen=True, eq=False)
class ListedFanout(_Stored):
    """The synapses of source i are `starts[i]` to `starts[i + 1]`."""

    synapses: SynapseList
    is_drawn = False

    @property
    def starts(self) -> Array:
        return self.synapses.starts

    @property
    def targets(self) -> Array:
        return self.synapses.targets

    @cached_property
    def lags(self) -> Array:
        """One number, or one for each synapse."""
        return np.asarray(self.synapses.delays.astype(I32) + self.fanout.extra_lag)

    @cached_property
    def amounts(self) -> Array:
        """One number, or one for each synapse."""
        return self.synapses.weights if self._factor == 1 else np.asarray(self.synapses.weights * self._factor)

    @property
    def largest_sums(self) -> tuple[float, float]:
        """The most that one target can gain and lose by a spike in every source."""
        return self._scaled(*self.synapses.largest_sums)

    @property
    def count(self) -> int:
        return len(self.targets)

    @cached_property
    def rows(self) -> int:
        return int(np.count_nonzero(np.diff(self.starts)))

    @cached_property
    def lag_range(self) -> range:
        return range(int(self.lags.min()), int(self.lags.max()) + 1)

    @cached_property
    def heaviest(self) -> float:
        return float(abs(self.amounts).max())

    @property
    def is_uniform(self) -> bool:
        return not self.lags.ndim and not self.amounts.ndim

    @cached_property
    def spans(self) -> tuple[range, range]:
        """The least ranges that hold its sources and its targets."""
        return _span(np.flatnonzero(np.diff(self.starts))), _span(self.targets)

    @property
    def heaviest_pair(self) -> float:
        """A bound on what all synapses between two neurons add up to."""
        return self.heaviest * self.synapses.most_repeats

    def arrivals(self, rows: Array, sources: Array, spikes: Array) -> tuple[Array, Array, Array, Array]:
        """For each synapse of these sources in these realizations: its row, its target, its lag and all it adds."""
        ends = self.starts[sources + 1]
        lengths = ends - self.starts[sources]
        lengths = lengths if self.row is None else lengths * (rows == self.row)
        which = np.arange(len(sources)).repeat(lengths)
        synapses = np.arange(len(which)) + (ends - lengths.cumsum())[which]
        lags, amounts = picked(self.lags, synapses), picked(self.amounts, synapses)
        rows, lags, amounts = rows[which], lags.astype(np.int64), amounts * spikes[which].astype(np.int64)
        if self.gains is not None:
            amounts = amounts * self.gains[rows % len(self.gains)]
        if self.shifts is not None:
            lags = lags + self.shifts[rows % len(self.shifts)]
        return rows, self.targets[synapses], lags, amounts


@dataclass(frozen=True, eq=False)
class DrawnFanout(_Stored):
    """A device has surveyed these synapses, and will draw them straight into its tables."""

    recipe: Recipe
    survey: Survey
    is_drawn = True

    @property
    def count(self) -> int:
        return self.survey.count

    @property
    def extra_lag(self) -> int:
        return self.fanout.extra_lag

    @property
    def lag_range(self) -> range:
        shortest = self.recipe.delay
        return range(shortest + self.extra_lag, max(self.survey.longest_delay, shortest) + self.extra_lag + 1)

    @property
    def factor(self) -> int:
        """A synapse's amount is its drawn weight times this."""
        return self.recipe.weight * self._factor

    @property
    def heaviest(self) -> float:
        return self.survey.heaviest * abs(self.factor)

    @cached_property
    def spans(self) -> tuple[range, range]:
        wiring = self.recipe.wiring
        rows, partners = _span(wiring.row_ids), _span(wiring.partner_ids)
        return (partners, rows) if wiring.rows_are_targets else (rows, partners)

    @property
    def heaviest_pair(self) -> float:
        can_repeat = self.recipe.wiring.walk == "draws"
        return max(self.survey.most_gained, self.survey.most_lost) * abs(self.factor) if can_repeat else self.heaviest

    @property
    def largest_sums(self) -> tuple[float, float]:
        gained, lost = (each * abs(self.recipe.weight) for each in (self.survey.most_gained, self.survey.most_lost))
        return self._scaled(gained, lost) if self.recipe.weight >= 0 else self._scaled(lost, gained)

    @property
    def rows(self) -> int:
        wiring = self.recipe.wiring
        return len(wiring.partner_ids if wiring.rows_are_targets else wiring.row_ids)

    @property
    def is_uniform(self) -> bool:
        return self.recipe.weights is None and self.recipe.delays is None
