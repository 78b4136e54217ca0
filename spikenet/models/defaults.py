"""Lets a caller change a built-in model's defaults."""

from collections.abc import Mapping
from typing import Any

from ..errors import UnknownNameError, suggestion
from ..quantities import require_unit, split
from ..values.distributions import Distribution
from ..values.sampled import Sampled


def with_changes(model: str, defaults: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    for name, value in changes.items():
        if name not in defaults:
            raise UnknownNameError(f"{model} has no parameter {name!r}. {suggestion(name, defaults)}")
        what = f"{name!r} of {model}"
        unit = value.unit if isinstance(value, Distribution | Sampled) else split(value, what)[1]
        require_unit(unit, split(defaults[name], what)[1], what, value)
    return {**defaults, **changes}
