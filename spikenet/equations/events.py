"""A cell's custom events: conditions other than the threshold, each with its statements."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ..algebra.expr import Expr
from ..base.errors import InputError, UnknownNameError, suggestion
from .sharing import require_own_targets
from .system import Assignment, Equations


class CustomEvent(NamedTuple):
    """A neuron has the event, and runs its statements, on every step on which the condition holds."""

    condition: Expr
    statements: list[Assignment]


def custom_events(conditions: Any, statements: Any, equations: Equations) -> dict[str, CustomEvent]:
    """Parses a Neuron's `events` and `on_event`. They are sorted by name, which is the order in which they run."""
    for keyword, given in (("events", conditions), ("on_event", statements)):
        if not isinstance(given, Mapping | None):
            raise InputError(f"{keyword} must be a dict of text by the events' names, not {given!r}")
    conditions, statements, events = conditions or {}, statements or {}, {}
    for name in conditions:
        if name == "spike":
            raise InputError("events: give the condition for a spike as threshold=, and its statements as reset=")
        if not isinstance(name, str) or not name.isidentifier():
            raise InputError(f"events: {name!r} is not a name: use letters, digits and _")
    for name in statements.keys() - conditions.keys():
        raise UnknownNameError(f"on_event: {name!r} is not among the events. {suggestion(str(name), conditions)}")
    for name in sorted(conditions):
        own = equations.statements(statements.get(name, ""), f"on_event {name}")
        require_own_targets(own, equations, f"on_event {name}")
        events[name] = CustomEvent(equations.condition(conditions[name], f"event {name}"), own)
    return events
