"""Delays of a synapse's pathways that its model derives from the projection's own."""

from collections.abc import Collection, Mapping
from typing import Any

from ..algebra.expr import Expr, symbols
from ..base.errors import EquationError, InputError, UnknownNameError, suggestion
from ..base.quantities import MILLISECOND
from .model import Model
from .symbols import Supplied

DELAY = "delay"


def derived_delays(given: Any, pathways: Collection[str]) -> dict[str, Expr]:
    """Expressions in DELAY and dt. `pathways` are the names of those that can have one."""
    if given is None:
        return {}
    if not isinstance(given, Mapping) or not all(isinstance(each, str) for each in given.values()):
        raise InputError(
            f"delays must be a dict of pathways and expressions, as in {{'post': '2*delay'}}, not {given!r}"
        )
    equations, delays = Model(f"{DELAY} : {MILLISECOND.name}", {}, {}).equations, {}
    for name, written in given.items():
        if name not in pathways:
            raise UnknownNameError(
                f"delays: {name!r} is no pathway, or is the first of on_pre, whose delay is that of connect. "
                + suggestion(name, pathways)
            )
        delays[name] = equations.value(written, DELAY, f"the delay of pathway {name!r}")
        if not {DELAY, Supplied.DT}.issuperset(symbols(delays[name])):
            raise EquationError(f"the delay of pathway {name!r} can read only {DELAY} and dt")
    return delays
