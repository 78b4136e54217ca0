"""Builds a network from the words on a command line."""

import importlib
import inspect
import pkgutil
import re
import runpy
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from .. import networks
from ..base.errors import InputError, UnknownNameError, suggestion
from ..base.quantities import shown
from ..equations import text
from ..equations.parser import parse_unit
from ..network.network import Network

_NUMBER = re.compile(r"(?P<number>[-+]?(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?) ?\*? ?(?P<unit>.*)")


def built_in_names() -> list[str]:
    return sorted(module.name for module in pkgutil.iter_modules(networks.__path__))


def typed_value(written: str, what: str) -> Any:
    """Reads a number with or without a unit, true, false or none. Any other text is returned as it is."""
    found = _NUMBER.fullmatch(text.expression(written, what).text)
    if not found:
        return {"true": True, "false": False, "none": None}.get(written.strip().lower(), written)
    if "__" in found["number"] or re.search(r"_(?!\d)", found["number"]) or found["unit"].startswith(","):
        raise InputError(f"{what}: cannot read the number in {written!r}; write it like 1500 or 1.5")
    number = float(found["number"])
    if found["unit"]:
        unit = {"min": "minute", "h": "hour", "sec": "s", "seconds": "s"}.get(found["unit"], found["unit"])
        return parse_unit(text.Excerpt(what, unit)).attach(number)
    return int(number) if number.is_integer() else number


def _builder(name: str) -> Callable[..., Any]:
    if name.lower() in built_in_names():
        return importlib.import_module(f"{networks.__name__}.{name.lower()}").build
    path = Path(name)
    if not path.is_file():
        raise UnknownNameError(
            f"{name!r} is neither a file nor a built-in network. {suggestion(name, built_in_names())}"
        )
    if path.suffix != ".py":
        raise InputError(f"{name} is not a Python file")
    sys.path.insert(0, str(path.resolve().parent))  # It can then import its neighbours, as under `python FILE`.
    build = runpy.run_path(name).get("build")
    if not callable(build):
        raise InputError(f"{name} must define a function build() that returns a Network")
    return build


def load_network(name: str, settings: Sequence[str]) -> Network:
    build, arguments = _builder(name), {}
    accepted = inspect.signature(build).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values())
    for setting in settings:
        key, equals, value = (part.strip() for part in setting.partition("="))
        if not equals or not value:
            raise InputError(f"--set needs NAME=VALUE, not {setting!r}")
        if key not in accepted and not takes_any:
            raise UnknownNameError(f"{name} has no setting {key!r}. {suggestion(key, accepted)}")
        default = accepted[key].default if key in accepted else None
        arguments[key] = value if isinstance(default, str) else typed_value(value, f"--set {key}")
        if isinstance(default, int | float) and not isinstance(arguments[key], int | float):
            raise InputError(f"--set {key} needs a value like {default!r}, not {value!r}")
    try:
        inspect.signature(build).bind(**arguments)
    except TypeError as error:
        raise InputError(f"build() of {name}: {error}; give it with --set") from None
    network = build(**arguments)
    if not isinstance(network, Network):
        raise InputError(f"build() of {name} must return a Network, not {shown(network)}")
    return network
