"""Parts whose elements have named values: neurons, sources, the targets of an input, and edges with a model."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from ... import plan
from ...algebra.expr import Expr, symbols
from ...base.arrays import Array
from ...base.errors import InputError
from ...base.quantities import Unit, magnitude, shape_of
from ...base.state_names import compensation_of
from ...network.indexing import Members, ids_of
from ...network.value_set import ValueSet
from ...values.per_realization import ByRow
from ...values.sampled import Sampled
from ..context import START, BuildContext, Occasion
from ..values.declared import field_of
from ..values.fields import Field, overlay
from .part import Change, Part, Present, Settings


def is_whole(members: Members, size: int) -> bool:
    return isinstance(members, range) and members == range(size)


def _spread(values: Array, *shape: int) -> Array:
    return values if values.shape == shape else np.broadcast_to(values, shape)


@dataclass(frozen=True, eq=False, kw_only=True)
class Elements(Part):
    """Each value is state, a constant, or worked out on each step."""

    declared: ValueSet
    #: The length of its arrays.
    size: int
    state_names: Collection[str] = ()
    #: Whether a constant that differs by element stays an array when it is set to one value. Values that go back and
    #: forth, such as a stimulus and its pauses, then need no other kernel and no new layout of the buffers.
    keeps_arrays: ClassVar[bool] = False

    def with_declared_constants(self, computed: Collection[str] = ()) -> Self:
        """Completes a new part."""
        fields = self.declared_values(self.declared.units.keys() - {*self.state_names, *computed})
        return replace(self, constants={name: self._as_constant(name, field) for name, field in fields.items()})

    def describe(self, name: str) -> str:
        return self.declared.describe(name)

    def declared_values(self, names: Collection[str]) -> dict[str, Field]:
        known: dict[str, Field] = {}
        for name in self.declared.evaluation_order(names):
            known[name] = self._declared_value(name, known)
        return {name: known[name] for name in self.declared.units if name in names}

    def _declared_value(self, name: str, known: Mapping[str, Field]) -> Field:
        return self._field(name, self.declared.values[name], range(self.size), known, self.context, START)

    def _field(
        self, name: str, value: Any, members: Members, known: Mapping[str, Field], context: BuildContext, now: Occasion
    ) -> Field:
        what, checked = self.declared.describe(name), self.declared.is_checked(name)
        return field_of(value, members, self.size, (self.name, name), what, known, context, now, checked)

    def _as_constant(self, name: str, field: Field) -> Field:
        return field.collapsed()

    def _as_state(self, name: str, values: Array, type: Any) -> Array:
        with np.errstate(over="ignore"):
            state = values.astype(type)
        if np.count_nonzero(np.isinf(state)) and (overflows := np.isinf(state) & np.isfinite(values)).any():
            largest = abs(values[overflows]).max()
            raise InputError(f"{self.declared.describe(name)} is {largest:g}, which is too large for {type}")
        return state

    def _start_values(self) -> dict[str, Field]:
        return self.declared_values(self.state_names)

    def start_state(self, lowered: plan.PopulationPlan) -> dict[str, Array]:
        types = dict(zip(lowered.state_names, lowered.code.state, strict=True))
        return {name: self._as_state(name, field.at(0), types[name]) for name, field in self._start_values().items()}

    def with_constants(self, fields: Mapping[str, Field]) -> Change:
        stored = {name: self._as_constant(name, field) for name, field in fields.items()}
        for name, field in stored.items():
            if self.keeps_arrays and not field.is_timed and self.constants[name].values.shape[2] > 1:
                stored[name] = field.for_each(self.size)
        settings = replace(self.settings, constants={**self.settings.constants, **stored})
        return Change(replace(self, constants={**self.constants, **stored}, settings=settings), stored.keys())

    def restored(self, settings: Settings) -> Change:
        return replace(self, settings=settings).with_constants(settings.constants)

    def moved(self, present: Present, step: int) -> Change:
        change, constants = super().moved(present, step), self.settings.constants
        longer = {name: new for name, old in constants.items() if (new := old.reaching_back_to(step)) is not old}
        assert isinstance(change.part, Elements)
        return change.part.with_constants(longer) if longer else change

    def members(self, key: Any) -> Members:
        return range(self.size) if key is None else key

    def _readable(self, written: str) -> tuple[str, Unit]:
        return (name := self.declared.known_name(written)), self.declared.units[name]

    def value(self, present: Present, name: str) -> Field:
        """Of all elements, in inner units."""
        if name in self.constants:
            return self.constants[name]
        return Field.fixed(present.state.read(present.assembly.numbers[self.name], name))

    def get(self, present: Present, key: Any, name: str) -> tuple[Array, Unit]:
        (name, unit), members, rows = self._readable(name), self.members(key), len(present.context.realizations)
        field = self.value(present, name)
        values = _spread(field.at(present.state.step) if field.is_timed else field.values[0], rows, self.size)
        return unit.from_inner(values.copy() if is_whole(members, self.size) else values[:, ids_of(members)]), unit

    def spread(self, present: Present, key: Any, name: str, value: Any, realizations: Array) -> tuple[str, Unit, Any]:
        unit = self.declared.units[name := self.declared.known_name(name)]
        if len(shape := shape_of(value)) != 2:
            return name, unit, value
        whole, what = (len(realizations), len(self.members(key))), self.declared.describe(name)
        if any(length not in (1, wanted) for length, wanted in zip(shape, whole, strict=True)):
            raise InputError(f"{what} is indexed [realization, neuron], {whole}, not {shape}")
        return name, unit, ByRow(magnitude(value, unit, what, self.declared.is_checked(name)))

    def set(self, present: Present, key: Any, name: str, value: Any) -> Change:
        members, declared = self.members(key), self.declared
        if isinstance(value, ByRow):
            declared.check(name, value.values)
            return self._assign(present, members, name, Field.fixed(value.values))
        given = declared.declare(name, value, len(members))
        if isinstance(given, Sampled) and name in self.state_names:
            raise InputError(f"{declared.describe(name)} receives input, so it cannot follow {value}")
        known = self._read_by(given, present) if isinstance(given, Expr) else {}
        now = self._occasion(name, declared.values[name], present.state.step)
        field = self._field(name, given, members, known, present.context.noise, now)
        return self._noting(name, given, now)._assign(present, members, name, field)

    def _read_by(self, expr: Expr, present: Present) -> dict[Any, Field]:
        """The present values of what an expression reads."""
        return {each: self.value(present, each) for each in symbols(expr) if isinstance(each, str)}

    def _assign(self, present: Present, members: Members, name: str, field: Field) -> Change:
        if name in self.state_names:
            return Change(self, state=self._new_state(present, members, name, field.values[0]))
        if name not in self.constants:
            raise InputError(f"{self.declared.describe(name)} is summed afresh on each step, so it cannot be set")
        if not is_whole(members, self.size):
            field = overlay(self.constants[name], ids_of(members), self.size, field)
        return self.with_constants({name: field})

    def _new_state(self, present: Present, members: Members, name: str, values: Array) -> dict[str, Array]:
        number, state = present.assembly.numbers[self.name], present.state
        types, compensation = state.types(number), compensation_of(name)
        values, everyone = self._as_state(name, values, types[name]), is_whole(members, self.size)
        if everyone and compensation not in types:
            return {name: _spread(values, len(present.context.realizations), self.size)}
        new = (old := state.read(number, name)).copy()
        new[:, slice(None) if everyone else ids_of(members)] = values
        if compensation not in types:
            return {name: new}
        # Writing back what was read changes nothing, not even the compensation.
        return {name: new, compensation: np.where(new == old, state.read(number, compensation), 0)}
