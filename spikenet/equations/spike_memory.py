"""`lastspike` and `not_refractory`, which a cell keeps as variables if its model reads them."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ..base.quantities import unit_named
from . import text
from .system import defined_name

LAST_SPIKE, NOT_REFRACTORY = "lastspike", "not_refractory"
#: The unit and the start value of each. As in Brian, a cell that has not spiked yet did so long ago.
_VARIABLES = {LAST_SPIKE: ("ms", unit_named("ms").attach(-1e7)), NOT_REFRACTORY: ("boolean", 1)}


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield from text.lines(value, "a model")
    elif isinstance(value, Mapping | tuple):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(each)


def kept_for(definition: Mapping[str, Any]) -> list[str]:
    """Those of the two names that a model with a threshold reads, and does not define itself."""
    if definition["threshold"] is None:
        return []
    texts = _texts({name: value for name, value in definition.items() if name != "parameters"})
    words = {word for line in texts for word in re.findall(r"\w+", line)}
    own = {defined_name(each) for each in text.definitions(definition["equations"])}
    return [name for name in _VARIABLES if name in words - own and name not in (definition["parameters"] or ())]


def with_kept(equations: str, start: Any, names: list[str]) -> tuple[str, Any]:
    """The equations and start values with these variables added."""
    if not names or not isinstance(start, Mapping | None):
        return equations, start
    declared = (f"{name} : {_VARIABLES[name][0]}" for name in names)
    return "\n".join([equations, *declared]), {name: _VARIABLES[name][1] for name in names} | dict(start or {})
