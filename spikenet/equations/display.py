"""A model as a notebook shows it."""

from collections.abc import Mapping
from typing import Any

from ..base.markup import page, table
from ..base.quantities import shown
from .text import lines


def model_html(title: str, definition: Mapping[str, Any]) -> str:
    def written(value: Any) -> str:
        return "\n".join(lines(value, title)) if isinstance(value, str) else shown(value)

    rows = [(key, written(x)) for key, x in definition.items() if x is not None and not isinstance(x, Mapping)]
    values = [(key, definition.get(key) or {}) for key in ("method", "parameters", "start")]
    rows += [(key, ", ".join(f"{name} = {written(x)}" for name, x in each.items())) for key, each in values]
    return page(title, table((), [each for each in rows if each[1]], code=True))
