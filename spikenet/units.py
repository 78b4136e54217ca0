"""Units, as Pint objects: `from spikenet.units import ms, mV, nS`. Equations know the same names.

Any unit can be imported with any prefix from femto to giga, as in Brian: `msiemens`, `ufarad`, `umolar`, `pL`, `um2`.

Quantities from any other Pint registry are accepted wherever these are.
"""

import re
from collections.abc import Sized
from typing import Any

import numpy as np
import pint

_PintQuantity: Any = pint.UnitRegistry.Quantity
_PintUnit: Any = pint.UnitRegistry.Unit


def _with_masks(value: Any) -> Any:
    """Pint would make a plain array of a list of masked ones, with whatever lies under their masks."""
    if not isinstance(value, list | tuple) or not any(issubclass(x, Sized) for x in set(map(type, value))):
        return value
    rows = list(map(_with_masks, value))
    return np.ma.stack(rows) if any(map(np.ma.isMaskedArray, rows)) else value


def _unpickled_unit(powers: dict[str, float]) -> Any:
    # A registry learns of a prefixed unit only when it is asked for its name.
    return registry.Unit(registry.UnitsContainer({registry.get_name(name): power for name, power in powers.items()}))


def _unpickled_quantity(numbers: Any, unit: Any) -> Any:
    return registry.Quantity(numbers, unit)


class _Registry(pint.UnitRegistry):  # type: ignore[type-arg]
    """Its objects come back to it from a pickle. Pint's own go to the application registry, which is the user's."""

    class Quantity(_PintQuantity):  # type: ignore[misc]
        def __reduce__(self) -> tuple[Any, ...]:
            return _unpickled_quantity, (self.magnitude, self.units)

        def __mul__(self, other: Any) -> Any:
            return super().__mul__(_with_masks(other))

        __rmul__ = __mul__

        def __rtruediv__(self, other: Any) -> Any:
            return super().__rtruediv__(_with_masks(other))

    class Unit(_PintUnit):  # type: ignore[misc]
        def __reduce__(self) -> tuple[Any, ...]:
            return _unpickled_unit, (dict(registry.Quantity(1, self).unit_items()),)

        def __mul__(self, other: Any) -> Any:
            return super().__mul__(_with_masks(other))

        __rmul__ = __mul__

        def __rtruediv__(self, other: Any) -> Any:
            return super().__rtruediv__(_with_masks(other))

    def __reduce__(self) -> str:
        return "registry"


_SHORT_PREFIX = "[fpnumckMGμ]"
_NAME = re.compile(
    rf"({_SHORT_PREFIX}(s|m|V|A|S|F|C|M|L|W|Hz|Ω)|Hz|Ω|minute|hour|radian"
    rf"|(femto|pico|nano|micro|milli|centi|kilo|mega|giga|{_SHORT_PREFIX})?"
    r"(second|meter|metre|volt|amp|ampere|siemens|farad|[oO]hm|coulomb|hertz|mole?|molar|liter|litre|kelvin|joule"
    r"|watt|gram|gramme))"
)
#: Brian's names for areas and volumes, such as um2 and meter3.
_POWER = re.compile(rf"\b({_SHORT_PREFIX}m|{_SHORT_PREFIX}?(?:meter|metre))([23])\b")


def _with_powers(text: str) -> str:
    return _POWER.sub(r"(\1**\2)", text)


def _is_unit_word(name: str) -> bool:
    """Say whether a name is a unit. A single letter is not, so that a typo is not taken for metres."""
    return bool(_NAME.fullmatch(name) or _POWER.fullmatch(name))


# Pint's full set of definitions takes longer to load than most networks take to build.
registry: Any = _Registry(
    """
    femto- = 1e-15 = f-
    pico- = 1e-12 = p-
    nano- = 1e-9 = n-
    micro- = 1e-6 = µ- = μ- = u-
    milli- = 1e-3 = m-
    centi- = 1e-2 = c-
    kilo- = 1e3 = k-
    mega- = 1e6 = M-
    giga- = 1e9 = G-
    second = [time] = s = sec
    meter = [length] = m = metre
    gram = [mass] = g = gramme
    ampere = [current] = A = amp
    mole = [substance] = mol
    kelvin = [temperature] = K
    minute = 60 * second = min
    hour = 3600 * second = h
    hertz = 1 / second = Hz
    joule = kilogram * meter ** 2 / second ** 2 = J
    coulomb = ampere * second = C
    volt = joule / coulomb = V
    ohm = volt / ampere = Ω = Ohm
    siemens = ampere / volt = S
    farad = coulomb / volt = F
    liter = 1e-3 * meter ** 3 = l = L = litre
    molar = mole / liter = M
    watt = joule / second = W
    radian = []
    """.splitlines(),
    preprocessors=[_with_powers],
)


def _units(names: str) -> list[Any]:
    return [registry.Unit(name) for name in names.split()]


hour, minute, second, ms, us = _units("hour minute second ms us")
hertz, Hz, kHz, MHz = _units("hertz Hz kHz MHz")
volt, mV, uV = _units("volt mV uV")
amp, ampere, mA, uA, nA, pA, fA = _units("amp ampere mA uA nA pA fA")
siemens, mS, uS, nS, pS = _units("siemens mS uS nS pS")
farad, uF, nF, pF, fF = _units("farad uF nF pF fF")
ohm, kohm, Mohm, Gohm = _units("ohm kohm Mohm Gohm")
coulomb, nC, pC, fC = _units("coulomb nC pC fC")
meter, cm, mm, um = _units("meter cm mm um")
mole, molar, mM, uM, nM = _units("mole molar mM uM nM")
liter, kelvin, joule = _units("liter kelvin joule")


def __getattr__(name: str) -> Any:
    if not _is_unit_word(name):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return registry.Unit(name)
