"""Results in the forms that other tools take. The library of an extra is imported only when its export is called."""

from importlib import import_module
from typing import Any

from ...base.errors import MissingExtraError


def library(name: str, extra: str) -> Any:
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        raise MissingExtraError(f"this needs {name}: install it, or spikenet's extra '{extra}'") from error
