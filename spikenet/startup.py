"""Loads the bulk of spikenet in less time than a plain import takes. `import spikenet` begins with this."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

_DASK = "dask.base"


def _call_dask(name: str, *arguments: Any, **keywords: Any) -> Any:
    return getattr(import_module(_DASK), name)(*arguments, **keywords)


class _DaskToCome(ModuleType):
    """Has the functions that Pint takes from Dask, which import it when they are called."""

    compute, persist, visualize = (staticmethod(partial(_call_dask, x)) for x in ("compute", "persist", "visualize"))

    def __getattr__(self, name: str) -> Any:
        """Whoever wants more gets the real module."""
        if name.startswith("__"):
            raise AttributeError(name)
        self.withdraw()
        return getattr(import_module(_DASK), name)

    def withdraw(self) -> None:
        if sys.modules.get(_DASK) is self:
            del sys.modules[_DASK]


@contextmanager
def _dask_put_off() -> Iterator[None]:
    """Pint imports Dask wherever that is installed, which takes as long as NumPy does."""
    sys.modules.setdefault(_DASK, stand_in := _DaskToCome(_DASK))
    try:
        yield
    finally:
        stand_in.withdraw()


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Importing makes many objects and no garbage."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


with _collector_paused():
    with _dask_put_off():
        import_module("pint")
    import_module("spikenet.simulation")
