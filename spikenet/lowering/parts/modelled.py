"""Elements that have a model: cells, junctions and plastic synapses."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ... import plan
from ...algebra.expr import Expr
from ...base.arrays import Array
from ...base.errors import InputError
from ...base.quantities import Unit
from ...equations.text import normal_name
from ...network.value_set import ModelValues
from ...values.per_realization import ByRow
from ..code.population_io import PopulationIO
from ..code.step import StepCodeBuilder
from ..values.fields import Field
from .elements import Elements, is_whole
from .part import Assembly, Change, Lowered, Present


def nonfinite(name: str, value: float) -> str:
    return f"{name!r} became {'NaN' if np.isnan(value) else 'infinite'}"


@dataclass(frozen=True, eq=False, kw_only=True)
class Modelled(Elements):
    """Their formulas can be read too."""

    declared: ModelValues

    def _as_constant(self, name: str, field: Field) -> Field:
        """Checked against its range. A plain variable has a value for each element, so that `set` compiles nothing."""
        field, model = field.collapsed(), self.declared.model
        model.require(name, field.values, self.declared.describe(name), field.values.size > 1)
        if name in model.equations.variables and not field.is_timed:
            return field.for_each(self.size)
        return field

    def _readable(self, written: str) -> tuple[str, Unit]:
        equations = self.declared.model.equations
        name = normal_name(str(written))
        return (name, equations.units[name]) if name in equations.formulas else super()._readable(written)

    def _require_by_element(self, name: str) -> None:
        if name in self.declared.model.equations.uses.columns:
            raise InputError(f"{self.declared.describe(name)} is read by column, so it can only be set, as a whole")

    def get(self, present: Present, key: Any, name: str) -> tuple[Array, Unit]:
        self._require_by_element(name)
        return super().get(present, key, name)

    def set(self, present: Present, key: Any, name: str, value: Any) -> Change:
        if isinstance(value, ByRow) or not is_whole(self.members(key), self.size):
            self._require_by_element(name)
        return super().set(present, key, name, value)

    def _sampling(self, assembly: Assembly, expr: Expr) -> plan.PopulationPlan:
        """Code that only evaluates an expression."""
        raise NotImplementedError

    def _evaluated(self, present: Present, name: str) -> Field:
        expr = self.declared.model.equations.term(name, name, name).expr
        self.declared.require_readable(expr, self.declared.describe(name))
        code = self._sampling(present.assembly, expr)
        return Field.fixed(present.state.evaluate(present.assembly.numbers[self.name], code)[0])


@dataclass(frozen=True, eq=False, kw_only=True)
class ClockDriven(Modelled):
    """They all advance on every step, or every few."""

    def _io(self, assembly: Assembly) -> PopulationIO:
        raise NotImplementedError

    def _builder(self, io: PopulationIO) -> StepCodeBuilder:
        return StepCodeBuilder(self.declared, self.size, self.constants, io, self.context)

    def lower(self, assembly: Assembly, now: int) -> Lowered:
        builder = self._builder(self._io(assembly))
        return Lowered(builder.lowered(), builder.binder)

    def _sampling(self, assembly: Assembly, expr: Expr) -> plan.PopulationPlan:
        return self._builder(self._io(assembly)).sampling([expr])

    def value(self, present: Present, name: str) -> Field:
        is_stored = name in self.constants or name in self.state_names
        return super().value(present, name) if is_stored else self._evaluated(present, name)

    def _settled(self, present: Present, io: PopulationIO | None = None) -> dict[str, Array]:
        names, code = self._builder(io or self._io(present.assembly)).settling()
        return dict(zip(names, present.state.evaluate(present.assembly.numbers[self.name], code), strict=True))

    def _place_of(self, element: int) -> str:
        raise NotImplementedError

    def describe_fault(self, name: str, element: int, row: int, value: float, when: str) -> str:
        place = self._place_of(element)
        return f"{nonfinite(name, value)} in {place}, {when}. Check the equations, or try a smaller dt."
