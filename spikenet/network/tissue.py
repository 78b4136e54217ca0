"""A monodomain tissue: populations that fill a lattice, and between whose cells the voltage diffuses."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..algebra.expr import Expr, symbols
from ..algebra.slopes import tangent
from ..base.arrays import Array
from ..base.errors import InputError, UnitError
from ..base.frozen import detached
from ..base.quantities import NUMBER, shape_of, unit_named
from ..values.aliases import Values
from ..values.sampled import Sampled
from .conduction import DIFFUSIVITY, UNITS, at_sites
from .declared import Declared, require_never_negative
from .lattice import Lattice
from .population import TISSUE_CURRENT, TISSUE_VOLTAGE, Cells, Selection
from .value_set import ValueSet

_AREA = "area"


def sites_by_population(names: Sequence[str], owners: Array) -> dict[str, Array]:
    return {name: np.flatnonzero(owners == number) for number, name in enumerate(names)}


@dataclass(frozen=True, eq=False)
class Region:
    """Cells of a tissue that belong to several populations, as `tissue[10:20, 5]` gives them.

    Stimuli and recordings take it as they take a selection, and return a list with an entry for each population.

    Attributes
    ----------
    selections : tuple of Selection
        Its cells in each population that it meets.
    places : tuple of ndarray
        For each of these, where its cells come in the order of the region.
    """

    selections: tuple[Selection, ...]
    places: tuple[Array, ...]

    def __len__(self) -> int:
        return sum(map(len, self.selections))

    def __repr__(self) -> str:
        return f"<Region of {', '.join(map(str, self.selections))}>"


class Tissue(ValueSet):
    """Cells on a lattice, coupled by the monodomain equation, as `Network.tissue` returns them.

    `tissue[10:20, 5]` selects the cells of a region, by any index that suits an array in the lattice's shape, and
    `len` gives the number of all. A tissue of one model stands for its population in any call.

    Attributes
    ----------
    name : str
        Its name in the network.
    lattice : Lattice
        Its geometry.
    populations : tuple of Cells
        One for each cell model, with a cell for each of its places that is not masked.
    surface_to_volume : float
        The area of membrane in a volume of tissue, in 1/µm.
    """

    _internal = "owners current_factor is_of_cells"
    _noun, _entry = "tissue", "value"

    def __init__(
        self,
        name: str,
        lattice: Lattice,
        populations: Sequence[Cells],
        owners: Array,
        surface_to_volume: float,
        values: Mapping[str, Any],
    ) -> None:
        super().__init__(name, sum(map(len, populations)), populations[0].clock)
        self.lattice, self.populations, self.surface_to_volume = lattice, tuple(populations), surface_to_volume
        #: For each place, the number of its population, or -1 where it is masked.
        self.owners = owners
        self.units = {each: UNITS[each] for each in values}
        self.values = {each: self.declare(each, value, self.size) for each, value in values.items()}
        for cells in populations:
            self.current_factor(cells)
            cells.join_tissue(surface_to_volume)

    @cached_property
    def sites(self) -> Mapping[str, Array]:
        """For each population by name, its cells' indices in the flattened lattice."""
        return detached(sites_by_population([cells.name for cells in self.populations], self.owners))

    def declare(self, name: str, value: Any, size: int) -> Declared:
        if isinstance(value, Sampled):
            raise InputError(f"{self.describe(name)} cannot follow {value}; set it between runs")
        if (shape := shape_of(value)) not in ((), (1,), (size,)):
            raise InputError(f"{self.describe(name)} needs one value or the shape {self.lattice.shape}, not {shape}")
        return super().declare(name, value, size)

    def check(self, name: str, value: Declared) -> None:
        if self.units[name] != NUMBER:
            require_never_negative(value, self.units[name], self.describe(name))

    def is_of_cells(self, name: str) -> bool:
        return name not in self.units and any(name in cells.model.equations.units for cells in self.populations)

    def current_factor(self, cells: Cells) -> Expr:
        """What makes a cell's current of the diffusion term: its area or, with a diffusivity, its capacitance."""
        equations = cells.model.equations
        for name, wanted in ((TISSUE_VOLTAGE, unit_named("mV")), (TISSUE_CURRENT, unit_named("pA"))):
            if (unit := cells.units[name]).dimension != wanted.dimension:
                raise UnitError(f"a tissue needs {cells.describe(name)} in a unit like {wanted}, but it has {unit}")
        rate = equations.derivatives.get(TISSUE_VOLTAGE)
        if rate is None or (slope := tangent(rate, TISSUE_CURRENT)) is None:
            raise InputError(f"in a tissue, d{TISSUE_VOLTAGE}/dt must depend on {cells.describe(TISSUE_CURRENT)}")
        if any(name.startswith(DIFFUSIVITY) for name in self.units):
            factor, noun = 1 / slope, "capacitance"
        elif _AREA in equations.units and equations.units[_AREA].dimension == unit_named("um**2").dimension:
            factor, noun = equations.term(_AREA, _AREA, _AREA).expr, _AREA
        else:
            raise InputError(
                f"a conductivity needs {cells.describe(_AREA)}, in a unit like um**2; or give diffusivity="
            )
        if not set(symbols(factor)) <= cells.units.keys() - {*cells.model.changing, TISSUE_CURRENT}:
            raise InputError(f"in a tissue, the {noun} of population {cells.name!r} must follow from its parameters")
        return factor

    def __len__(self) -> int:
        return self.size

    #: Python would index it row by row.
    __iter__ = None

    def __getitem__(self, key: Any) -> Selection | Region:
        if isinstance(key, np.ndarray) and key.dtype.kind in "iu" and len(self.lattice.shape) > 1:
            raise InputError(
                "an array of indices is ambiguous for a tissue; write tissue[indices, :] for places along axis 0, or "
                "tissue[np.unravel_index(indices, lattice.shape)] for those that a Lattice gives"
            )
        sites = self.lattice[key]
        sites = sites[self.owners[sites] >= 0]
        if not len(sites):
            raise InputError(f"that region of tissue {self.name!r} has no cells: it is empty or masked")
        owners = self.owners[sites]
        found = [(cells, x) for k, cells in enumerate(self.populations) if len(x := np.flatnonzero(owners == k))]
        selections = tuple(
            cells if np.array_equal(sites[x], own := self.sites[cells.name]) else cells[np.searchsorted(own, sites[x])]
            for cells, x in found
        )
        return selections[0] if len(found) == 1 else Region(selections, tuple(x for _, x in found))

    def arrange(self, *values: Values) -> Array:
        """Put values of its cells into the lattice's shape.

        Parameters
        ----------
        *values : Values
            An array whose last axis runs over all its cells, as from `Simulation.get`, or one for each population.

        Returns
        -------
        ndarray
            Indexed ``[..., *shape]``, and NaN where the lattice is masked.

        Examples
        --------
        >>> from spikenet.units import mm
        >>> net, cable = sn.Network(), sn.Lattice(3, spacing=0.5 * mm, mask=[1, 0, 1])
        >>> tissue = net.tissue("cable", cable, sn.models.NobleLike(), diffusivity=0.1 * mm**2 / ms, v=-85 * mV)
        >>> tissue.arrange(sn.Simulation(net).get(tissue, "v"))
        array([[-85.,  nan, -85.]])
        """
        arrays, sizes = [np.asarray(each) for each in values], [(len(cells),) for cells in self.populations]
        if [each.shape[-1:] for each in arrays] == [(self.size,)]:
            places = [np.flatnonzero(self.owners >= 0)]
        elif [each.shape[-1:] for each in arrays] == sizes and len({each.shape[:-1] for each in arrays}) == 1:
            places = list(self.sites.values())
        else:
            wanted = ", ".join(f"[..., {len(cells)}] for {cells.name!r}" for cells in self.populations)
            raise InputError(f"arrange needs the arrays {wanted}, not the shapes {[x.shape for x in arrays]}")
        whole = np.full((*arrays[0].shape[:-1], self.lattice.size), np.nan, np.result_type(np.float32, *arrays))
        for sites, each in zip(places, arrays, strict=True):
            whole[..., sites] = each
        return whole.reshape(*whole.shape[:-1], *self.lattice.shape)

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"<Tissue {self.name}: {self.size} cells on {self.lattice!r}>"


def as_selection(cells: Any) -> Any:
    """The population of a tissue that has only one. Anything but a tissue or a region is returned as it is."""
    if not isinstance(cells, Tissue | Region):
        return cells
    selections = cells.populations if isinstance(cells, Tissue) else cells.selections
    if len(selections) > 1:
        names = ", ".join(repr(each.population.name) for each in selections)
        each = "populations" if isinstance(cells, Tissue) else "selections"
        raise InputError(f"expected cells of one population, but these belong to {names}; go through their .{each}")
    return selections[0]


def holder_of(part: Any, name: str, value: Any = None) -> tuple[Any, Any]:
    """For `get` and `set`: a tissue, or its cells if the name is theirs, and a value in the order of these."""
    if not isinstance(part, Tissue):
        return part, value
    value = at_sites(value, part.lattice, part.owners >= 0)
    return as_selection(part) if part.is_of_cells(name) else part, value
