"""Converts quantities to plain numbers in the inner units: mV, ms, pA, µm, amol and K, and so nS, pF and mM."""

from __future__ import annotations

import reprlib
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property
from math import isclose, isfinite, log10
from numbers import Integral
from typing import Any

import numpy as np
import pint
import pint.util

from ..units import _is_unit_word, registry
from .arrays import Array
from .errors import InputError, UnitError

_BASE_UNITS = {"mV": -3, "ms": -3, "pA": -12, "um": -6, "(mM*um**3)": -18, "kelvin": 0}
_SI_DIMENSIONS = ("[mass]", "[time]", "[current]", "[length]", "[substance]", "[temperature]")
_SCALARS = (int, float, np.generic)


@dataclass(frozen=True)
class Dimension:
    """Powers of the base units."""

    powers: tuple[Fraction, ...] = (Fraction(0),) * len(_BASE_UNITS)

    def __mul__(self, other: Dimension) -> Dimension:
        return Dimension(tuple(a + b for a, b in zip(self.powers, other.powers, strict=True)))

    def __pow__(self, exponent: Fraction | int) -> Dimension:
        return Dimension(tuple(power * exponent for power in self.powers))

    def __truediv__(self, other: Dimension) -> Dimension:
        return self * other**-1

    def __str__(self) -> str:
        """The name of the inner unit."""
        names = {unit_named(name).dimension: name for name in ("1", "mV", "ms", "pA", "nS", "pF", "Gohm", "fC", "mM")}
        if self in names:
            return names[self]
        for divisor, text in ((TIME, "ms"), (unit_named("um").dimension ** 2, "um**2")):
            if self * divisor in names:
                return f"{names[self * divisor]}/{text}"
        factors = zip(_BASE_UNITS, self.powers, strict=True)
        return "*".join(name if power == 1 else f"{name}**{float(power):g}" for name, power in factors if power)


@dataclass(frozen=True)
class Unit:
    name: str
    dimension: Dimension
    size: Fraction = Fraction(1)  # in inner units

    @cached_property
    def _to_inner(self) -> tuple[bool, float]:
        return _scaling(self.size)

    def to_inner(self, numbers: Any) -> Any:
        multiplies, factor = self._to_inner
        return numbers * factor if multiplies else numbers / factor

    def from_inner(self, numbers: Array) -> Array:
        """Converts numbers to this unit. It widens them to float64, so that converting back gives the same bits."""
        multiplies, factor = self._to_inner
        return (
            numbers if factor == 1 else (np.divide if multiplies else np.multiply)(numbers.astype(np.float64), factor)
        )

    @property
    def suffix(self) -> str:
        """What follows a number in this unit."""
        return "" if self.name == "1" else f" {self.name}"

    def in_si(self) -> tuple[float, str]:
        """Returns a factor and the name of the SI unit that it leads to, which is empty for a plain number."""
        powers = self.dimension.powers
        decades = sum(power * base for power, base in zip(powers, _BASE_UNITS.values(), strict=True))
        factors = zip(("V", "s", "A", "m", "mol", "K"), powers, strict=True)
        name = "*".join(x if power == 1 else f"{x}**{float(power):g}" for x, power in factors if power)
        return float(self.size * Fraction(10) ** decades), {"V**-1*A": "S", "s**-1": "Hz", "V**-1*s*A": "F"}.get(
            name, name
        )

    def attach(self, numbers: Any) -> Any:
        return registry.Quantity(numbers, _pint_unit(self.name))

    def __str__(self) -> str:
        return "no unit" if self.name == "1" else self.name


@cache
def _pint_unit(name: str) -> Any:
    return pint.util.to_units_container(registry.Unit("" if name == "1" else name))


def _scaling(factor: Fraction) -> tuple[bool, float]:
    """Whether to multiply or divide, and by what."""
    # Dividing by 1000 is correctly rounded; multiplying by the float nearest to 0.001 is not.
    return (True, float(factor)) if factor >= 1 else (False, float(1 / factor))


def inner_unit(dimension: Dimension) -> Unit:
    return Unit(str(dimension), dimension)


_UNITS_SEEN: dict[tuple[Any, ...], Unit] = {}


def _unit_of(quantity: Any) -> Unit:
    key = tuple(quantity.unit_items())  # Units of different registries refuse to be compared.
    return _UNITS_SEEN.get(key) or _UNITS_SEEN.setdefault(key, _analyse(quantity.units))


def _analyse(unit: Any) -> Unit:
    name = f"{unit:~C}" or "1"
    if set(unit.dimensionality) - set(_SI_DIMENSIONS) or type(1 * unit)(0.0, unit).to_root_units().magnitude:
        raise UnitError(f"the unit {unit} is not a multiple of SI units; convert it first")
    mass, time, current, length, amount, temperature = (
        Fraction(unit.dimensionality.get(dimension, 0)).limit_denominator(1000) for dimension in _SI_DIMENSIONS
    )
    powers = (mass, time + 3 * mass, current + mass, length - 2 * mass, amount, temperature)  # A volt is kg m²/s³/A.
    inner_decades = sum(power * decades for power, decades in zip(powers, _BASE_UNITS.values(), strict=True))
    # Pint's root unit of mass is the gram. Its factors carry rounding errors, which twelve digits leave behind.
    size = (1.0 * unit).to_root_units().magnitude * 10.0 ** float(-3 * mass - inner_decades)
    decades = round(log10(size))
    exact = Fraction(10) ** decades if isclose(size, 10.0**decades) else Fraction(f"{size:.12e}")
    return Unit(name, Dimension(powers), exact)


@cache
def unit_named(name: str) -> Unit:
    """One unit, such as mV or millivolt."""
    unit = _unit_of(registry.Quantity(1, "" if name == "1" else name))
    return Unit(name, unit.dimension, unit.size)


is_unit_word = _is_unit_word
NUMBER, MILLISECOND, HERTZ = unit_named("1"), unit_named("ms"), unit_named("Hz")
DIMENSIONLESS, TIME = NUMBER.dimension, MILLISECOND.dimension


def shown(value: object) -> str:
    """Writes a value briefly enough for an error message."""
    if isinstance(value, pint.Quantity):
        return f"{shown(value.magnitude)} {value.units:~C}"
    return reprlib.repr(value.tolist() if isinstance(value, np.ndarray | np.generic) and value.size < 999 else value)


def _first_masked(value: Any) -> list[int] | None:
    """The place of the first entry that is masked, or that pandas counts as missing."""
    if isinstance(value, _SCALARS):
        return None
    if isinstance(value, list | tuple):
        items = () if all(issubclass(x, _SCALARS) for x in set(map(type, value))) else enumerate(value)
        return next(([k, *place] for k, item in items if (place := _first_masked(item)) is not None), None)
    if isinstance(value, pint.Quantity):
        return _first_masked(value.magnitude)
    if hasattr(value, "isna"):
        mask: Any = np.asarray(value.isna())
    elif hasattr(value, "__array__"):  # A netCDF variable, for one, turns into a masked array.
        mask = getattr(np.asanyarray(value), "mask", np.False_)
    else:
        return [] if type(value).__name__ == "NAType" else None
    return np.argwhere(mask)[0].tolist() if mask.any() else None


def require_unmasked(value: Any, what: str) -> None:
    """Refuses an argument with masked entries, of which NumPy would take whatever lies under the mask."""
    if (place := _first_masked(value)) is not None:
        problem = f"has a masked or missing entry at {place}" if place else "is masked or missing"
        raise InputError(f"{what} {problem}; fill it in, or leave it out")


def _plain(value: Any) -> tuple[Array, Unit] | None:
    """`split` for the commonest case, on which short calls wait: a quantity that needs no converting, and is right."""
    if type(value) is not registry.Quantity:
        return None
    bare = value.magnitude
    if type(bare) in (int, float) and abs(bare) < 2**53:
        unit = _unit_of(value)
        return (np.array(number), unit) if isfinite(number := unit.to_inner(float(bare))) else None
    if type(bare) is np.ndarray and bare.dtype.kind == "f" and (unit := _unit_of(value)).size == 1:
        numbers = bare.astype(np.float64)
        return (numbers, unit) if np.count_nonzero(np.isfinite(numbers)) == numbers.size else None
    return None


def split(value: Any, what: str, checked: bool = True) -> tuple[Array, Unit]:
    """Splits a quantity into numbers in inner units, as a new float64 array, and the unit they came in.

    If `checked`, they must be finite.
    """
    if (plain := _plain(value)) is not None:
        return plain
    require_unmasked(value, what)
    if isinstance(value, np.ndarray) and value.dtype == object:  # A masked array times a unit holds quantities.
        value = value.tolist()
    if isinstance(value, list | tuple) and any(
        isinstance(item, pint.Quantity | list | tuple | np.ndarray) for item in value
    ):
        unit = split(next((item for item in value if isinstance(item, pint.Quantity)), value[0]), what, checked)[1]
        rows = [magnitude(item, unit, what, checked) for item in value]
        if len({row.shape for row in rows}) > 1:
            raise InputError(f"{what} has rows of different lengths: {shown(value)}")
        return np.array(rows), unit
    quantity = 1 * value if isinstance(value, pint.Unit) else value
    if not isinstance(quantity, pint.Quantity) and (hasattr(quantity, "dim") or hasattr(quantity, "dimensionality")):
        raise UnitError(f"{what} has a unit from another library: {shown(value)}. Use those of spikenet.units.")
    bare, unit = (quantity.magnitude, _unit_of(quantity)) if isinstance(quantity, pint.Quantity) else (value, NUMBER)
    numbers = np.asarray(bare)
    if numbers.dtype.kind not in "biuf":
        raise InputError(f"{what} must be a number or an array of numbers, not {shown(value)}")
    numbers = numbers.astype(np.float64)
    if unit.size != 1:
        with np.errstate(over="ignore"):
            numbers = np.asarray(unit.to_inner(numbers))
    if checked:
        require_finite(numbers, what)
    return numbers, unit


def require_finite(numbers: Array, what: str) -> None:
    if not np.isfinite(numbers).all():
        place = np.argwhere(~np.isfinite(numbers))[0].tolist()
        raise InputError(f"{what} must be finite, but is {numbers[tuple(place)]}{f' at {place}' if place else ''}")


def require_unit(given: Unit, expected: Unit, what: str, value: object) -> None:
    if given.name == expected.name or given.dimension == expected.dimension:
        return
    if expected.dimension == DIMENSIONLESS:
        raise UnitError(f"{what} takes no unit, but got {shown(value)}")
    problem = "has no unit" if given.dimension == DIMENSIONLESS else f"is in {given}"
    raise UnitError(f"{what} needs a unit like {expected}, but {shown(value)} {problem}")


def magnitude(value: Any, expected: Unit, what: str, checked: bool = True) -> Array:
    numbers, unit = split(value, what, checked)
    if numbers.size:
        require_unit(unit, expected, what, value)
    return numbers


def scalar(value: Any, expected: Unit, what: str) -> float:
    numbers = magnitude(value, expected, what)
    if numbers.ndim:
        raise InputError(f"{what} must be a single value, not {shown(value)}")
    return float(numbers)


def require_not_negative(numbers: Any, unit: Unit, what: str) -> None:
    if np.size(numbers) and (lowest := np.asarray(numbers).min()) < 0:
        raise InputError(f"{what} must not be negative, but got {unit.from_inner(np.asarray(lowest)):g} {unit}")


def whole_number(value: Any, what: str, low: int, high: int) -> int:
    """Checks that a value is a whole number within bounds. Floats such as 0.8 * 4000 or 1e6 count."""
    require_unmasked(value, what)
    value = value.item() if isinstance(value, np.ndarray | np.generic) and not value.ndim else value
    is_whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if isinstance(value, bool) or not is_whole or not low <= value <= high:
        raise InputError(f"{what} must be a whole number from {low} to {high:,}, not {shown(value)}")
    return int(value)


def shape_of(value: Any) -> tuple[int, ...]:
    """That of numbers, a quantity, or nested lists of these."""
    if isinstance(value, list | tuple):
        return (len(value), *(shape_of(value[0]) if len(value) else ()))
    bare = getattr(value, "magnitude", value)
    return () if isinstance(bare, _SCALARS) else np.shape(bare)
