"""Lets a caller change a built-in model's defaults."""

from collections.abc import Mapping
from typing import Any

from ..base.errors import UnknownNameError, suggestion
from ..base.quantities import require_unit
from ..values import unit_of


def with_changes(model: str, defaults: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    for name, value in changes.items():
        if name not in defaults:
            raise UnknownNameError(f"{model} has no parameter {name!r}. {suggestion(name, defaults)}")
        what = f"{name!r} of {model}"
        require_unit(unit_of(value, what), unit_of(defaults[name], what), what, value)
    return {**defaults, **changes}
