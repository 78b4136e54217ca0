"""What each cell adds to the potential at an electrode. Lengths are in µm."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.errors import InputError
from ..base.quantities import magnitude, scalar, shown, unit_named
from .placement import MICROMETER
from .population import TISSUE_CURRENT
from .projection import Projection
from .tissue import Tissue
from .value_set import ModelValues


def _in_space(positions: Array) -> Array:
    return np.pad(positions, ((0, 0), (0, 3 - positions.shape[1])))


def _positive(value: Any, unit: str, what: str) -> float:
    if (number := scalar(value, unit_named(unit), what)) <= 0:
        raise InputError(f"{what} must be positive, not {shown(value)}")
    return number


def electrode_positions(electrodes: Any) -> Array:
    """Returns them indexed [electrode, 3 axes]."""
    places = np.atleast_2d(magnitude(electrodes, MICROMETER, "electrodes"))
    if places.ndim != 2 or not places.size or places.shape[1] > 3:
        raise InputError(
            f"electrodes must be positions, such as [[30, 5, 10], [-10, 5, 10]] * mm, not {shown(electrodes)}"
        )
    return _in_space(places)


class Sources(NamedTuple):
    """A population as point sources. What flows into a cell from its neighbours leaves through its membrane."""

    #: Times `factor`, it is a cell's current in pA.
    expression: str
    factor: float
    #: Indexed [cell, 3 axes].
    positions: Array
    #: An electrode must be farther from each than this.
    radius: float

    @classmethod
    def of(cls, cells: ModelValues, tissue: Tissue | None, couplings: Iterable[Projection], thickness: Any) -> Sources:
        if tissue is not None:
            return cls._of_tissue(cells, tissue, thickness)
        summed = {(x.variable.population.name, x.variable.name) for each in couplings for x in each.outputs}
        if (cells.name, TISSUE_CURRENT) not in summed:
            raise InputError(
                f"an ECG needs a tissue, or cells that are coupled through {TISSUE_CURRENT}; call couple first"
            )
        if (placement := getattr(cells, "placement", None)) is None or placement.positions is None:
            raise InputError(f"an ECG needs the positions of {cells.name!r}; call place(cells, lattice) first")
        if thickness is not None:
            raise InputError("thickness is for a tissue; the size of coupled cells follows from their junctions")
        return cls(TISSUE_CURRENT, 1, _in_space(placement.positions), 0)

    @classmethod
    def _of_tissue(cls, cells: ModelValues, tissue: Tissue, thickness: Any) -> Sources:
        """A cell stands for all the membrane in its voxel."""
        lattice, sides, area = tissue.lattice, tissue.lattice.spacings, cells.model.equations.units.get("area")
        assert sides is not None
        if area is None or area.dimension != unit_named("um**2").dimension:
            raise InputError(f"an ECG needs {cells.describe('area')}, in a unit like um**2")
        depth = sides[0] if thickness is None else _positive(thickness, "um", "thickness")
        volume = (sides * lattice.extent / lattice.shape).prod() * depth ** (3 - len(sides))
        places = lattice.positions.reshape(len(sides), -1).T[tissue.sites[cells.name]] * sides
        return cls(f"{TISSUE_CURRENT} / area", tissue.surface_to_volume * volume, _in_space(places), sides.min() / 2)

    def weights(self, electrode: Array, conductivity: Any) -> Array:
        """With these, the mean of the expression over the cells is the potential in mV."""
        distances = np.linalg.norm(self.positions - electrode, axis=1)
        if distances.min() <= self.radius * (1 - 1e-9):
            raise InputError(
                f"the electrode at {(electrode / 1000).tolist()} mm lies within a cell; move it off the tissue"
            )
        bath = _positive(conductivity, "nS/um", "the conductivity of the bath")
        return len(distances) * self.factor / (4 * np.pi * bath * distances)
