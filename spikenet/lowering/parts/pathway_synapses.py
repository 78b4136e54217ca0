"""How `get` and `set` reach the delay of each pathway, whether the synapses are event-driven or clock-driven."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...base.arrays import I64, Array
from ...base.errors import InputError, UnknownNameError
from ...base.quantities import MILLISECOND, Unit
from ...equations.synapse import AFTER_RESET, event_of, pathway_name
from ...network.indexing import ids_of
from ...network.projection import SPIKING_END
from ...network.synapses import changed_by_reset, first_pathway
from ..wiring.connectivity import Connectivity
from ..wiring.pathways import derived_delays
from .edges import DELAY
from .model_synapses import ModelSynapses
from .part import Present


@dataclass(frozen=True, eq=False, kw_only=True)
class PathwaySynapses(ModelSynapses):
    """The delay of a pathway called nmda goes by the name "nmda.delay"."""

    def _delays_of(self, label: str) -> Array:
        """In steps: one for each slot, or one for all."""
        raise NotImplementedError

    @property
    def _labels(self) -> dict[str, str]:
        """The pathways that can have a delay, by the names under which `get` and `set` know it."""
        return {f"{pathway_name(x)}.{DELAY}": x for x in self.declared.pathways if event_of(x) in SPIKING_END}

    def get(self, present: Present, key: Any, name: str) -> tuple[Array, Unit]:
        if name not in self._labels:
            return super().get(present, key, name)
        steps = np.broadcast_to(self._delays_of(self._labels[name]), len(self.connectivity))
        times = self.context.clock.time(steps[ids_of(self.members(key))] * 1.0)
        return np.tile(times, (len(present.context.realizations), 1)), MILLISECOND

    def spread(self, present: Present, key: Any, name: str, value: Any, realizations: Array) -> tuple[str, Unit, Any]:
        if name == DELAY and isinstance(value, Mapping):
            names = " and ".join(map(repr, self._labels or [DELAY]))
            raise InputError(f"the delays of {self.projection} are set one pathway at a time, as {names}")
        if name not in self._labels:
            return super().spread(present, key, name, value, realizations)
        return name, *super().spread(present, key, DELAY, value, realizations)[1:]

    def _label_to_inject(self, pathway: str | None) -> str:
        """By default, that of the only on_pre."""
        labels = {pathway_name(label): label for label in self._labels.values()}
        of_pre = [label for label in labels.values() if event_of(label) == "on_pre"]
        if pathway is None and len(of_pre) == 1:
            return of_pre[0]
        if not labels:
            raise InputError(f"{self.projection} has no statements for a spike, so none can be injected")
        if pathway not in labels:
            names = " or ".join(map(repr, labels))
            raise UnknownNameError(f"the pathway to inject into {self.projection} must be {names}, not {pathway!r}")
        return labels[pathway]

    def _is_first(self, name: str) -> bool:
        """Whether this names the delay that `connections` lists, and from which others are derived."""
        return name in (DELAY, f"{first_pathway(self.declared.model.synapse)}.{DELAY}")

    def _new_delays(self, name: str, given: Connectivity) -> dict[str, Array]:
        """In steps, for each pathway that it changes. The plain delay reaches those that it would in `connect`."""
        delays = {} if name == DELAY else {self._labels[name]: given.delays}
        for label in self._labels.values() if self._is_first(name) else ():
            if pathway_name(label) in self.projection.pathway_delays:
                continue
            if pathway_name(label) in self.declared.model.synapse.derived_delays:
                delays[label] = derived_delays(given, label, self.context.clock)
            elif name == DELAY and event_of(label) == "on_pre":
                delays[label] = given.delays
        return {x: np.broadcast_to(steps, len(given))[self.synapses.order].astype(I64) for x, steps in delays.items()}

    def _require_same_reads(self, label: str) -> None:
        """For a pathway that gets a delay of zero. Only declared delays make a neuron keep values from its spike."""
        model = self.declared.model
        is_settled = model.synapse.reads == AFTER_RESET or self.declared.reads_before_reset.get(label)
        if not is_settled and (names := changed_by_reset(self.projection, model, label)):
            raise InputError(
                f"{label} of {self.projection} reads {names[0]}, which the reset changes, so it can only be set to a "
                "delay of zero if it was declared with one; give these delays to connect"
            )
