"""The values that the host knows, so that whatever follows from them alone can be worked out before a run."""

from collections import UserDict
from collections.abc import Mapping
from math import inf
from typing import Any, Self

import numpy as np

from ...algebra.expr import Expr, symbols, walk
from ...base.arrays import Array
from ...base.errors import InputError
from ..values.fields import Field, evaluate_field


class KnownValues(UserDict[Any, Field]):
    """Fields by symbol. It notes which were `consulted`, since the code may then depend on their values."""

    def __init__(self, owner: str, fields: Mapping[Any, Field], checked: bool = True) -> None:
        """If `checked`, what is worked out from them must be finite."""
        self.data, self.consulted, self._owner, self.checked = dict(fields), set[Any](), owner, checked

    def __getitem__(self, name: Any) -> Field:
        self.consulted.add(name)
        return self.data[name]

    def is_constant(self, name: Any) -> bool:
        return name in self.data and not self.data[name].is_timed

    def require_finite(self, expr: Expr, values: Array) -> None:
        if not self.checked:
            return
        is_meant = any(each.is_literal(inf) or each.is_literal(-inf) for each in walk([expr]))
        if (np.isnan(values) if is_meant else ~np.isfinite(values)).any() and (
            names := [repr(x) for x in symbols(expr) if isinstance(x, str)]
        ):
            problem = f"divide by zero or give NaN with these values of {', '.join(names)}"
            raise InputError(f"the equations of {self._owner!r} {problem}")

    def folded(self, expr: Expr) -> Field:
        """The value of a constant expression, for a table. That does not count as consulting its names."""
        field = evaluate_field(expr, self.data)
        self.require_finite(expr, field.values)
        return field

    def with_value(self, name: str, field: Field) -> Self | None:
        """With another value of a constant, unless more than the tables could change with it."""
        if name in self.consulted or field.is_timed or field.values.shape != self.data[name].values.shape:
            return None
        changed = type(self)(self._owner, self.data | {name: field}, self.checked)
        changed.consulted = self.consulted
        return changed
