"""Plastic synapses whose edges or delays differ from realization to realization, as one part for a whole batch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any, Self

import numpy as np

from ...algebra.expr import Expr, symbols
from ...base.arrays import Array
from ...base.errors import InputError, MustRunApart
from ...base.quantities import Unit
from ...equations.symbols import Supplied
from ...equations.synapse import BOUNDS
from ...network.edge_values import SynapseValue, is_listed
from ...network.indexing import Members, ids_of
from ...network.network import Network
from ...network.population import Population
from ...network.projection import Projection
from ...network.spike_times import SpikeTimes
from ...values.per_realization import ByRow
from ..context import BuildContext, Occasion
from ..values.fields import Field
from ..wiring.connectivity import Connectivity
from ..wiring.pair_values import NeuronValues
from .edges import DELAY
from .part import Change, Injection, Present, Settings
from .plastic import PlasticSynapses
from .plastic_state import SeparateState, SynapseState, padded_slots


def _stacked(fields: Sequence[Field], size: int) -> Field:
    """One field from that of each realization. Spare slots repeat the first, so that they change no extreme."""
    first = fields[0].values
    if first.shape[2] in (1, size) and all(np.array_equal(each.values, first) for each in fields):
        return fields[0]
    width = size if any(each.values.shape[2] > 1 for each in fields) else 1
    values = np.empty((len(first), len(fields), width), np.result_type(*{each.values.dtype for each in fields}))
    for row, own in enumerate(each.values[:, 0] for each in fields):
        values[:, row], values[:, row, : own.shape[1]] = own[:, :1], own
    return replace(fields[0], values=values)


@dataclass(frozen=True, eq=False, kw_only=True)
class SeparatePlasticSynapses(PlasticSynapses):
    """All realizations run one code, each on an index of its own. Their values are padded to the longest.

    What only a realization alone can do, such as taking new delays, raises `MustRunApart`.
    """

    #: Each realization's synapses, as they were declared for it alone.
    alone: Sequence[PlasticSynapses]

    @classmethod
    def build(cls, projection: Projection, network: Network, numbers: Mapping[str, int], context: BuildContext) -> Self:
        made = {
            number: PlasticSynapses.build(
                projection,
                network,
                numbers,
                replace(context, realizations=np.array([number], context.realizations.dtype)),
            )
            for number in dict.fromkeys(context.realizations.tolist())
        }
        alone = [made[number] for number in context.realizations.tolist()]
        longest = max(alone, key=lambda each: len(each.slots))
        if not isinstance(longest.slots, range) and not all(np.array_equal(x.slots, longest.slots) for x in alone):
            raise MustRunApart  # A pair that is listed twice has its synapses in the order of their delays.
        index = replace(longest.synapses.index, by_row=tuple(each.synapses.index for each in alone))
        part = cls(
            name=longest.name,
            context=context,
            projection=projection,
            connectivity=alone[0].connectivity,
            declared=longest.declared,
            size=longest.size,
            state_names=longest.state_names,
            synapses=replace(longest.synapses, index=index),
            levels=longest.levels,
            start_weights=longest.start_weights,
            alone=alone,
        )
        constants = {name: _stacked([each.constants[name] for each in alone], part.size) for name in longest.constants}
        return replace(part, constants={name: part._as_constant(name, field) for name, field in constants.items()})

    @cached_property
    def _counts(self) -> Array:
        return np.array([len(each.slots) for each in self.alone])

    @property
    def _counts_differ(self) -> bool:
        return bool(np.ptp(self._counts))

    @property
    def _most_inputs(self) -> Array:
        return np.array([each.synapses.most_inputs for each in self.alone])

    def _start_values(self) -> dict[str, Field]:
        values = [each._start_values() for each in self.alone]
        return {name: _stacked([own[name] for own in values], self.size) for name in values[0]}

    def _as_constant(self, name: str, field: Field) -> Field:
        if self._counts_differ and field.values.shape[2] > 1:
            field = field.map(partial(padded_slots, counts=self._counts))
        return super()._as_constant(name, field)

    # Reading

    @property
    def _differs_by_row(self) -> bool:
        return True

    def connectivity_of(self, row: int) -> Connectivity:
        return self.alone[row].connectivity

    def count(self, present: Present, row: int) -> int:
        return len(self.alone[row].slots)

    @property
    def first_count(self) -> int:
        return len(self.alone[0].slots)

    def members(self, key: Any) -> Members:
        members = super().members(key)
        is_same = key is None or not self._counts_differ
        if not is_same and not all(np.array_equal(ids_of(x.members(key)), ids_of(members)) for x in self.alone):
            raise MustRunApart
        return members

    def _state(self, present: Present) -> SynapseState:
        return SeparateState(present.state, present.assembly.numbers[self.name], self.synapses.index)

    def _of_rows(self, present: Present, key: Any, name: str, rows: Sequence[int]) -> tuple[list[Array], Unit]:
        if name == DELAY or name in self._labels:
            parts = (self.alone[row] for row in rows)
            got = [each.get(present._replace(context=each.context), key, name) for each in parts]
            return [values[0] for values, _ in got], got[0][1]
        name, unit = self._readable(name)
        values = np.broadcast_to(self.value(present, name).at(present.state.step), (len(self.alone), self.size))
        return [unit.from_inner(values[row, ids_of(self.alone[row].members(key))]) for row in rows], unit

    def get(self, present: Present, key: Any, name: str) -> tuple[Array, Unit]:
        lists, unit = self._of_rows(present, key, name, range(len(self.alone)))
        if len(set(map(len, lists))) > 1:
            raise InputError(f"{self.projection} has another number of synapses in each realization; see connections()")
        return np.stack(lists), unit

    def weights(self, present: Present, row: int) -> Array:
        return self._of_rows(present, None, "weight", [row])[0][0]

    def _of_pairs(self, expr: Expr, neurons: NeuronValues) -> dict[Any, Field]:
        def of_row(row: int, population: Population, name: str) -> Array:
            return (values := read_once(population, name))[row % len(values)]

        read_once = cache(neurons)
        values = [each._of_pairs(expr, partial(of_row, row)) for row, each in enumerate(self.alone)]
        return {read: _stacked([own[read] for own in values], self.size) for read in values[0]}

    # Changing

    def restored(self, settings: Settings) -> Change:
        if settings.delays or settings.axons or settings.in_flight:
            raise MustRunApart
        return super().restored(settings)

    def injected(self, present: Present, spikes: SpikeTimes, pathway: str | None, any_at_once: bool) -> Injection:
        raise MustRunApart

    def _require_same_change(self, name: str, value: Any) -> None:
        has_lists = value.values[0].size > 1 if isinstance(value, ByRow) else is_listed(value)
        if name == DELAY or name in self._labels or (has_lists and self._counts_differ):
            raise MustRunApart

    def spread(self, present: Present, key: Any, name: str, value: Any, realizations: Array) -> tuple[str, Unit, Any]:
        self._require_same_change(name, value)
        return super().spread(present, key, name, value, realizations)

    def set(self, present: Present, key: Any, name: str, value: Any) -> Change:
        self._require_same_change(name, value)
        return super().set(present, key, name, value)

    def _read_by(self, expr: Expr, present: Present) -> dict[Any, Field]:
        if self._counts_differ and Supplied.SIZE in symbols(expr):
            raise MustRunApart
        return super()._read_by(expr, present)

    def _weights_set(self, given: SynapseValue | ByRow, occasion: Occasion) -> Field:
        def of_row(row: int) -> SynapseValue | ByRow:
            if not isinstance(given, ByRow):
                return given
            values = given.values[row % len(given.values)]
            return ByRow((values[: self._counts[row]] if values.ndim else values)[None])

        return _stacked([each._weights_set(of_row(row), occasion) for row, each in enumerate(self.alone)], self.size)

    def _require_within_bounds(self, weights: Array, constants: Mapping[str, Field]) -> None:
        """A realization without synapses has no weight to check."""
        rows = np.flatnonzero(self._counts) if self._counts.any() else np.arange(len(weights))
        bounds = {name: constants[name].map(lambda x: x[:, rows % x.shape[1]]) for name in constants.keys() & BOUNDS}
        super()._require_within_bounds(weights[rows], bounds)
