"""Checks what a tissue is told of its conductivities and fibres, and gives each value a name of its own."""

from typing import Any

import numpy as np
import pint

from ..base.errors import InputError
from ..base.quantities import NUMBER, Unit, shape_of, shown, unit_named
from ..values.per_realization import PerRealization
from .lattice import Lattice

CONDUCTIVITY, EXTRACELLULAR, DIFFUSIVITY, FIBRE_DEGREES = (
    "conductivity",
    "extracellular",
    "diffusivity",
    "fibre_degrees",
)
FIBRE_COMPONENTS = ("fibre_x", "fibre_y", "fibre_z")
WAYS = ("along", "across")
_UNITS = {CONDUCTIVITY: unit_named("S/m"), EXTRACELLULAR: unit_named("S/m"), DIFFUSIVITY: unit_named("mm**2/ms")}
#: Of all the values that a tissue can have.
UNITS: dict[str, Unit] = _UNITS | {f"{name}_{way}": unit for name, unit in _UNITS.items() for way in WAYS}
UNITS |= dict.fromkeys((FIBRE_DEGREES, *FIBRE_COMPONENTS), NUMBER)


def at_sites(value: Any, lattice: Lattice, sites: Any) -> Any:
    """Takes some places' entries from a value that has one for each place. Any other value is returned as it is.

    An array's sides of length 1 stand for the whole side. What lies under the lattice's mask may be anything.
    """
    if isinstance(value, PerRealization):
        is_by_place = value.values.shape[1:] == (lattice.size,)
        return value._changed(values=value.values[:, sites]) if is_by_place else value
    shape = shape_of(value)
    if len(shape) != len(lattice.shape) or any(x not in (1, y) for x, y in zip(shape, lattice.shape, strict=True)):
        return value
    if isinstance(value, pint.Quantity):
        return type(value)(at_sites(value.magnitude, lattice, sites), value.units)
    numbers = value if isinstance(value, np.ndarray) else np.array(value, object)
    picked = numbers.ravel()[np.broadcast_to(np.arange(numbers.size).reshape(shape), lattice.shape).ravel()[sites]]
    return picked.tolist() if picked.dtype == object else picked


def _along_and_across(name: str, value: Any, lattice: Lattice) -> dict[str, Any]:
    shape = shape_of(value)
    is_pair = shape[:1] == (2,) and (len(shape) != len(lattice.shape) or len(shape) == 1)
    if isinstance(value, tuple) and len(value) == 2:
        is_pair = True
    elif shape == (3,) and len(lattice.shape) > 1:
        raise InputError(f"{name} takes one value, or two: along the fibres, and across them in every direction")
    elif is_pair and lattice.shape == shape:
        raise InputError(f"two values of {name} are ambiguous for two cells; write a tuple, (along, across)")
    return {f"{name}_{way}": each for way, each in zip(WAYS, value, strict=True)} if is_pair else {name: value}


def _fibre_components(fibres: Any, lattice: Lattice) -> dict[str, Any]:
    axes, shape = len(lattice.shape), shape_of(fibres)
    if shape[-1:] != (axes,) or len(shape) not in (1, axes + 1):
        raise InputError(
            f"fibres needs one direction with {axes} components, or an array of shape {(*lattice.shape, axes)}, not "
            f"{shown(fibres)}; for angles, write fibre_degrees="
        )
    array: Any = fibres if isinstance(fibres, pint.Quantity) or len(shape) == 1 else np.asanyarray(fibres)
    components = array if len(shape) == 1 else np.moveaxis(array, -1, 0)
    return dict(zip(FIBRE_COMPONENTS, components, strict=False))


def conduction_values(
    lattice: Lattice, conductivity: Any, extracellular: Any, diffusivity: Any, fibres: Any, fibre_degrees: Any
) -> dict[str, Any]:
    """The keywords of `Network.tissue`, by the names in `UNITS`, and for the places that are not masked."""
    if (conductivity is None) == (diffusivity is None):
        raise InputError("a tissue needs either conductivity= or diffusivity=")
    if extracellular is not None and conductivity is None:
        raise InputError("extracellular= goes with conductivity=, which is then the intracellular one")
    if fibres is not None and fibre_degrees is not None:
        raise InputError("give a tissue either fibres= or fibre_degrees=")
    if fibre_degrees is not None and len(lattice.shape) == 1:
        raise InputError("the fibres of a cable run along it, so it takes no fibre_degrees=")
    values: dict[str, Any] = {}
    for name, value in ((CONDUCTIVITY, conductivity), (EXTRACELLULAR, extracellular), (DIFFUSIVITY, diffusivity)):
        values |= {} if value is None else _along_and_across(name, value, lattice)
    if fibre_degrees is not None:
        values[FIBRE_DEGREES] = fibre_degrees
    else:
        values |= _fibre_components(np.eye(len(lattice.shape))[0] if fibres is None else fibres, lattice)
    sites = slice(None) if lattice.mask is None else np.flatnonzero(lattice.mask)
    return {name: at_sites(value, lattice, sites) for name, value in values.items()}
