"""Objects that remember how they were made, so that a file can make them again through the public calls."""

from typing import Any, Self

import numpy as np
import pint


def detached(value: Any) -> Any:
    """Out of reach of what the caller does to it later."""
    if isinstance(value, np.ndarray):
        return value.copy()
    if isinstance(value, pint.Quantity):
        return type(value)(detached(value.magnitude), value.units) if np.ndim(value.magnitude) else value
    if isinstance(value, list | tuple):
        return (tuple if isinstance(value, tuple) else list)(map(detached, value))
    if isinstance(value, dict):
        return {key: detached(each) for key, each in value.items()}
    return value.copy() if hasattr(value, "tocoo") else value


class Remade:
    __slots__ = ("made_from",)
    made_from: tuple[tuple[Any, ...], dict[str, Any]]

    def __new__(cls, /, *arguments: Any, **keywords: Any) -> Self:
        made = super().__new__(cls)
        made.made_from = detached((arguments, keywords))
        return made
