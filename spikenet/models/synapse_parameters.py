"""Checks what is given to a built-in synapse."""

from typing import Any

from ..base.quantities import Unit, require_unit
from ..equations.synapse import Synapse, finite_bound
from ..values import unit_of


def built_in(
    equations: str,
    sizes: dict[str, Any],
    others: dict[str, Any],
    highest: dict[str, float] | None = None,
    **events: Any,
) -> Synapse:
    """Makes a synapse whose parameters are the `sizes`, which cannot be negative, and the `others`."""
    ranges = {name: (unit_of(size, name).attach(0), (highest or {}).get(name)) for name, size in sizes.items()}
    others = {name: finite_bound(value) for name, value in others.items() if value is not None}
    return Synapse(equations, sizes | others, ranges=ranges, **events)


def in_unit(model: str, unit: Unit, **values: Any) -> dict[str, Any]:
    for name, value in values.items():
        require_unit(unit_of(value, f"{name} of {model}"), unit, f"{name} of {model}", value)
    return values


def in_weight_unit(model: str, w_min: Any, w_max: Any, **values: Any) -> dict[str, Any]:
    like = next(value for value in (finite_bound(w_max), finite_bound(w_min), *values.values()) if value is not None)
    return in_unit(model, unit_of(like, f"the weight of {model}"), **values)
