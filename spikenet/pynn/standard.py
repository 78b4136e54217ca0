"""What all standard models share here: their parameters keep PyNN's names and units."""

from collections.abc import Iterable
from typing import Any

from pyNN.standardmodels import build_translations

from ..units import Hz, ms, mV, nA, nF, nS, uS

UNITS: dict[str, Any] = {"mV": mV, "ms": ms, "nA": nA, "nF": nF, "nS": nS, "uS": uS, "Hz": Hz, "": 1}
UNITS |= {"/ms": 1 / ms, "mV/ms": mV / ms}


def unchanged(names: Iterable[str]) -> dict[str, Any]:
    return build_translations(*((name, name) for name in names))


class Untranslated:
    """Gives a model the table of translations that PyNN asks of a back end."""

    translations: dict[str, Any]

    def __init_subclass__(cls) -> None:
        cls.translations = unchanged(getattr(cls, "default_parameters", ()))
        cls.__doc__ = cls.__doc__ or cls.__bases__[-1].__doc__


def unavailable(name: str, reason: str) -> type:
    """A model that says why it cannot run, as soon as a script makes one."""

    def refuse(*arguments: Any, **keywords: Any) -> None:
        raise NotImplementedError(f"spikenet cannot run {name}: {reason}")

    return type(name, (), {"__init__": refuse, "__init_subclass__": refuse})


native_cell_type = native_electrode_type = native_synapse_type = unavailable(
    "another simulator's native models", "use a standard one, or write the model for sn.Network"
)
