"""What event-driven and clock-driven synapses share: a weight with bounds, which is given as in `connect`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...algebra.expr import Expr
from ...base.arrays import Array
from ...base.errors import InputError
from ...base.quantities import Unit
from ...equations.synapse import BOUNDS, WEIGHT
from ...equations.text import normal_name
from ...network.edge_values import SynapseValue
from ...network.indexing import Members
from ...network.projection import Projection
from ...network.synapses import SynapseValues
from ...values.distributions import Distribution
from ...values.per_realization import ByRow, PerRealization, rows_for
from ..context import BuildContext, Occasion
from ..values.fields import Field
from ..wiring.connectivity import Connectivity
from ..wiring.slots import Slots
from . import edges
from .part import Change, Present
from .stateful_edges import StatefulEdges


def own_connectivity(projection: Projection, context: BuildContext) -> Connectivity:
    """That of the first realization, which is the only one where realizations differ in wiring or delays."""
    delay = projection.delay
    if isinstance(delay, PerRealization):
        delay = np.asarray(rows_for(delay.values, context.realizations, f"a delay of {projection}")[0])
    return Connectivity(projection.variant(projection.weight, delay, int(context.realizations[0])), context)


def _weights_in_slots(synapses: Slots, given: SynapseValue | ByRow, occasion: Occasion | None) -> Field:
    """Those that were declared, or else those that are set on some occasion."""
    connectivity = synapses.connectivity
    if not isinstance(given, ByRow):
        return Field.fixed(synapses.weights(given, occasion))
    if given.values.ndim == 1:
        return Field.fixed(given.values[:, None])
    return Field.fixed(synapses.in_slots(given.values[:, connectivity.edges.kept if occasion is None else slice(None)]))


def declared_weights(synapses: Slots, context: BuildContext) -> Field:
    weight, what = synapses.connectivity.projection.weight, f"the weight of {synapses.connectivity.projection}"
    own = ByRow(rows_for(weight.values, context.realizations, what)) if isinstance(weight, PerRealization) else weight
    return _weights_in_slots(synapses, own, None)


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelSynapses(StatefulEdges):
    """Synapses that follow a `Synapse` model."""

    declared: SynapseValues
    synapses: Slots
    start_weights: Field

    @property
    def slots(self) -> Members:
        return self.synapses.slots

    def _declared_value(self, name: str, known: Mapping[str, Field]) -> Field:
        """From the order in which the values were listed with the wiring."""
        if name == WEIGHT:
            return self.start_weights
        field = super()._declared_value(name, known)
        if field.values.shape[2] == 1 or isinstance(self.declared.values[name], Expr | Distribution):
            return field
        return field.map(lambda values: self.synapses.in_slots(values[..., self.connectivity.edges.kept]))

    def _readable(self, written: str) -> tuple[str, Unit]:
        return super()._readable(WEIGHT if written == edges.WEIGHT else written)

    def weights(self, present: Present, row: int) -> Array:
        return self.get(present, None, WEIGHT)[0][row]

    def _is_given_as_in_connect(self, key: Any, name: str, value: Any) -> bool:
        """All the weights can be, unless they are to follow from the synapses' own values."""
        read = re.findall(r"\w+", normal_name(value)) if isinstance(value, str) else []
        is_own = not self.declared.model.equations.units.keys().isdisjoint(read)
        return key is None and name in (WEIGHT, edges.WEIGHT) and not is_own

    def spread(self, present: Present, key: Any, name: str, value: Any, realizations: Array) -> tuple[str, Unit, Any]:
        if self._is_given_as_in_connect(key, name, value):
            return self._spread_over_edges(present, edges.WEIGHT, value, realizations)
        name, unit, value = super().spread(present, key, name, value, realizations)
        return edges.WEIGHT if name == WEIGHT else name, unit, value

    def set(self, present: Present, key: Any, name: str, value: Any) -> Change:
        if not self._is_given_as_in_connect(key, name, value):
            return super().set(present, key, self.declared.known_name(name), value)
        part, weights, now = self._setting(present, edges.WEIGHT, value)
        return part._assign(present, range(self.size), WEIGHT, self._weights_set(weights, now))

    def _weights_set(self, given: SynapseValue | ByRow, occasion: Occasion) -> Field:
        return _weights_in_slots(self.synapses, given, occasion)

    def _bounds_for(self, totals: Array) -> tuple[Array, Array]:
        """Those of weights that are to be normalized."""
        if not self.declared.model.is_bounded:
            raise InputError(
                f"the weights of {self.projection} have no bounds, so they cannot be normalized; give it w_max"
            )
        low, high = (self.constants[name].values[0] for name in BOUNDS)
        if ((totals < 0) & (low >= 0)).any() or ((totals > 0) & (high <= 0)).any():
            raise InputError(f"the weights of {self.projection} cannot add up to a total of the opposite sign")
        return low, high

    def _require_within_bounds(self, weights: Array, constants: Mapping[str, Field]) -> None:
        if not self.declared.model.is_bounded:
            return
        with np.errstate(over="ignore"):  # As they are stored, so that what was read can always be written back.
            extremes = np.stack([weights.min(axis=1), weights.max(axis=1)], axis=1)
            low, high, weights = (
                x.astype(self.context.real) for x in (*(constants[k].values[0] for k in BOUNDS), extremes)
            )
        if (low > high).any():
            raise InputError(f"w_min of {self.projection} is above its w_max")
        if len(self.slots) and (outside := (weights < low) | (weights > high)).any():
            place, unit = np.unravel_index(outside.argmax(), outside.shape), self.projection.unit
            numbers = (unit.from_inner(np.broadcast_to(x, outside.shape)[place]) for x in (weights, low, high))
            weight, least, most = (f"{each:g}{unit.suffix}" for each in numbers)
            raise InputError(f"a weight of {self.projection} is {weight}, outside its bounds of {least} to {most}")
