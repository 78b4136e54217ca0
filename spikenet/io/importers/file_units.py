"""Finds, for each of Myokit's units, one that our equations can name."""

from fractions import Fraction
from functools import cache
from itertools import product
from math import isclose, log10
from typing import Any, NamedTuple

from ...base.quantities import DIMENSIONLESS, Dimension, split, unit_named
from ...units import registry

_MYOKITS_BASE = ("gram", "meter", "second", "ampere", "kelvin", "candela", "mole")
#: Of two spellings of one unit, that with the earlier words is taken.
_WORDS = (
    "1 pA pF ms mV mM second uM nS uA cm2 mS uF cm nA uS nF um um2 um3 mm mm2 volt farad siemens amp molar nM uL pL nL "
    "liter mole mmole coulomb kelvin joule mjoule meter meter2 meter3"
)


class FileUnit(NamedTuple):
    """The unit of a variable in the file is `factor` times the unit called `name`."""

    name: str
    dimension: Dimension = DIMENSIONLESS
    factor: float = 1
    #: The file's unit in inner units.
    size: float = 1

    @property
    def text(self) -> str:
        """What a number of the file is multiplied by, in an equation."""
        text = self.name if self.factor == 1 else f"{self.factor!r}*{self.name}"
        return text if text.isalnum() else f"({text})"

    def attach(self, number: float) -> Any:
        return number if self.name == "1" else registry.Quantity(number * self.factor, self.name)


@cache
def _words() -> list[tuple[str, Dimension, int]]:
    return [(word, unit_named(word).dimension, round(log10(unit_named(word).size))) for word in _WORDS.split()]


@cache
def _quotients() -> dict[tuple[Dimension, int], str]:
    """The names of single words and of their quotients, by dimension and power of ten."""
    names = {(dimension, decades): word for word, dimension, decades in reversed(_words())}
    for (above, upper, high), (below, lower, low) in product(_words(), repeat=2):
        names.setdefault((upper / lower, high - low), f"{above}/{below}")
    return names


def _name(dimension: Dimension, decades: int) -> str | None:
    for word, divisor, shift in _words():
        if quotient := _quotients().get((dimension * divisor, decades + shift)):
            return quotient if word == "1" else f"{quotient}/{word}"
    return None


def in_named_unit(name: str, size: float) -> FileUnit:
    """A file's unit of this size in inner units, for a variable that must be declared in the unit `name`."""
    unit = unit_named(name)
    return FileUnit(name, unit.dimension, float(f"{size / unit.size:.12g}"), size)


def file_unit(unit: Any) -> FileUnit:
    """Variables with no unit, or with a scaled one such as percent, keep the file's plain numbers."""
    powers = dict(zip(_MYOKITS_BASE, unit.exponents(), strict=True)) if unit is not None else {}
    if not any(powers.values()) or powers.pop("candela"):
        return FileUnit("1")
    whole = "*".join(f"{base}**({Fraction(power).limit_denominator(1000)})" for base, power in powers.items() if power)
    inner, ours = split(registry.Quantity(unit.multiplier(), whole), "a unit of the file")
    size, decades = float(inner), round(log10(inner))
    name = _name(ours.dimension, decades) if isclose(size, 10.0**decades) else None
    return in_named_unit(name or str(ours.dimension), size)
