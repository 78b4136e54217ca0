"""Populations that only spike, and inputs."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ... import plan
from ...base.arrays import I32, Array
from ...base.state_names import NEXT_SPIKE
from ...network.indexing import Members
from ...network.inputs import Input
from ...network.network import Network
from ...network.population import CorrelatedSource, PoissonSource, Population, SpikeSource
from ...network.spike_times import SpikeTimes
from ..code.binder import Binder
from ..code.population_io import PopulationIO
from ..code.sources import lower_correlated_source, lower_poisson_source, lower_spike_source, with_spike_count
from ..context import BuildContext, Occasion
from ..values.declared import field_of
from ..values.fields import Field, overlay
from .elements import Elements
from .part import Assembly, Change, Lowered, Settings


@dataclass(frozen=True, eq=False, kw_only=True)
class SourcePart(Elements):
    """A population that only spikes."""

    keeps_arrays = True

    def _lowered(self, population: plan.PopulationPlan, assembly: Assembly) -> Lowered:
        return Lowered(with_spike_count(population, self.context.real) if self.name in assembly.counted else population)


@dataclass(frozen=True, eq=False, kw_only=True)
class PoissonSourcePart(SourcePart):
    """Its rate is a constant, from which the host makes the thresholds for its random numbers."""

    @classmethod
    def build(cls, source: PoissonSource, network: Network, numbers: Mapping[str, int], context: BuildContext) -> Self:
        return cls(name=source.name, context=context, declared=source, size=source.size).with_declared_constants()

    def lower(self, assembly: Assembly, now: int) -> Lowered:
        return self._lowered(
            lower_poisson_source(self.declared, self.constants["rate"], Binder(self.context, self.name, {})), assembly
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class CorrelatedSourcePart(PoissonSourcePart):
    """Its neurons thin out one Poisson train."""

    declared: CorrelatedSource

    def lower(self, assembly: Assembly, now: int) -> Lowered:
        self.declared.require_correlations(self.constants["correlation"].values)
        binder = Binder(self.context, self.name, {})
        return self._lowered(lower_correlated_source(self.declared, self.constants, binder), assembly)


@dataclass(frozen=True, eq=False, kw_only=True)
class SpikeSourcePart(SourcePart):
    """Its spike times are among its settings from the start."""

    @classmethod
    def build(cls, source: SpikeSource, network: Network, numbers: Mapping[str, int], context: BuildContext) -> Self:
        settings = Settings(spike_times=source.spikes_of(context.realizations))
        return cls(name=source.name, context=context, declared=source, size=source.size, settings=settings)

    @property
    def _spikes(self) -> SpikeTimes:
        assert self.settings.spike_times is not None
        return self.settings.spike_times

    def lower(self, assembly: Assembly, now: int) -> Lowered:
        coming = self._spikes.where(self._spikes.stamps > now)
        return self._lowered(lower_spike_source(self.declared, coming, Binder(self.context, self.name, {})), assembly)

    def restored(self, settings: Settings) -> Change:
        return Change(replace(self, settings=settings), [NEXT_SPIKE])

    def as_declared(self) -> Change:
        """With all its declared spikes, and no others."""
        assert isinstance(self.declared, SpikeSource)
        return self.restored(replace(self.settings, spike_times=self.declared.spikes_of(self.context.realizations)))

    def cursors(self, step: int) -> Array:
        """Its state at this step, if it was lowered for step 0."""
        counts = [
            np.bincount(own.neurons[(own.stamps > 0) & (own.stamps <= step)].astype(np.intp), minlength=self.size)
            for own in self._spikes.lists()
        ]
        return np.broadcast_to(np.array(counts, I32), (len(self.context.realizations), self.size))

    def opening(self, step: int) -> SpikeTimes:
        """Those that are stamped with this step, but that no run up to it has sent: there are any only at 0."""
        return self._spikes.where((self._spikes.stamps == 0) & (step == 0))

    def with_spikes(self, added: SpikeTimes, now: int) -> Change:
        """Those that are past go, and each neuron starts again at the head of its list."""
        spikes = self._spikes.where(self._spikes.stamps > now).plus(added)
        cursors = np.zeros((len(self.context.realizations), self.size), I32)
        return self.restored(replace(self.settings, spike_times=spikes))._replace(state={NEXT_SPIKE: cursors})


@dataclass(frozen=True, eq=False, kw_only=True)
class InputPart(Elements):
    """It has a value for each of its targets, and is lowered as a piece of their code."""

    declared: Input

    @classmethod
    def build(cls, source: Input, network: Network, numbers: Mapping[str, int], context: BuildContext) -> Self:
        return cls(name=source.name, context=context, declared=source, size=source.size).with_declared_constants()

    @property
    def home(self) -> str:
        return self.declared.target.population.name

    def readers(self, constants: Collection[str]) -> set[str]:
        return {self.home}

    def _field(
        self, name: str, value: Any, members: Members, known: Mapping[str, Field], context: BuildContext, now: Occasion
    ) -> Field:
        """Random numbers go by the targets' indices in their population."""
        target, what = self.declared.target, self.declared.describe(name)
        return field_of(value, target._members, target.population.size, (self.name, name), what, known, context, now)

    def act_on(self, population: Population, io: PopulationIO, assembly: Assembly) -> None:
        """Outside its targets an input has no effect. Its other values need not differ there."""
        target, values = self.declared.target, dict(self.constants)
        if (gain := self.declared.gain) != 1:
            values["amplitude"] = values["amplitude"].map(lambda amplitudes: amplitudes * gain)
        for name, field in values.items():
            if not target.is_whole and (name in ("weight", "amplitude") or field.values.shape[2] != 1):
                values[name] = overlay(Field.fixed(0.0), target.ids, population.size, field)
        io.inputs.append((self.declared, values))
