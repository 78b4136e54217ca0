"""The method of `Network` that adds a tissue."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.clock import Clock
from ..base.errors import InputError, UnknownNameError
from ..base.quantities import require_unmasked, scalar, shown, unit_named
from ..equations.neuron import Neuron
from ..units import cm
from ..values.aliases import PerNeuron, Scalar, Values
from .conduction import WAYS, at_sites, conduction_values
from .lattice import Lattice
from .parts import Parts, declaration
from .population import TISSUE_CURRENT, TISSUE_VOLTAGE, Cells
from .tissue import Tissue

_KEYWORDS = ("labels", "conductivity", "extracellular", "diffusivity", "fibres", "fibre_degrees", "surface_to_volume")


def _owners(lattice: Lattice, keys: Sequence[Any], labels: Any) -> Array:
    """For each place, the number of its label among the keys, or -1 where it is masked."""
    alive = np.ones(lattice.shape, bool) if lattice.mask is None else lattice.mask
    require_unmasked(labels, "labels")
    given = np.asarray(labels)
    if given.ndim != alive.ndim or any(x not in (1, y) for x, y in zip(given.shape, alive.shape, strict=True)):
        raise InputError(f"a dict of models needs labels= of shape {lattice.shape}, not {shown(labels)}")
    owners = np.full(lattice.shape, -1, np.int32)
    for number, key in enumerate(keys):
        if not (own := (given == key) & alive).any():
            raise InputError(f"no cell has the label {key!r}; leave its model out")
        owners[own] = number
    if (unknown := alive & (owners < 0)).any():
        label = np.broadcast_to(given, lattice.shape)[unknown][:1].tolist()[0]
        raise InputError(f"there is no model for the label {label!r}; give it one, or mask those places in the Lattice")
    return owners.ravel()


def _require_geometry(lattice: Lattice, what: str) -> None:
    if not isinstance(lattice, Lattice) or lattice.spacings is None or lattice.hexagonal:
        raise InputError(f"{what} needs a Lattice that has a spacing and is not hexagonal, not {shown(lattice)}")
    if lattice.mask is not None and not lattice.mask.any():
        raise InputError(f"{what} has no cells: the mask of its Lattice is false everywhere")


class Tissues(Parts):
    """The part of `Network` that makes monodomain tissue."""

    clock: Clock

    @declaration
    def tissue(
        self,
        name: str,
        lattice: Lattice,
        model: Neuron | Mapping[Any, Neuron],
        /,
        *,
        labels: Array | Sequence[Any] | None = None,
        conductivity: PerNeuron | tuple[PerNeuron, PerNeuron] | None = None,
        extracellular: PerNeuron | tuple[PerNeuron, PerNeuron] | None = None,
        diffusivity: PerNeuron | tuple[PerNeuron, PerNeuron] | None = None,
        fibres: Values | None = None,
        fibre_degrees: PerNeuron | None = None,
        surface_to_volume: Scalar = 1400 / cm,
        **values: PerNeuron | str,
    ) -> Tissue:
        """Fill a lattice with cells, and couple them by the monodomain equation. Edges and masks are sealed.

        Wherever a value can differ between cells, it is an array in the lattice's shape.

        Parameters
        ----------
        name : str
            A name that no other part of the network has. Its population is named `name.cells`, or `name.label`.
        lattice : Lattice
            The geometry, with a spacing. Masked places get no cell.
        model : Neuron or dict
            The cell model, or one for each label. It has a voltage `v`, and takes the diffusion current in `i_gap`.
        labels : ndarray or Sequence[Any], optional
            With a dict of models, each place's key.
        conductivity : PerNeuron or tuple, optional
            In a unit like S/m: one value, or those along and across the fibres. The model needs an `area`.
        extracellular : PerNeuron or tuple, optional
            Extracellular conductivities. `conductivity` is then the intracellular one, and the two act in series.
        diffusivity : PerNeuron or tuple, optional
            In place of `conductivity`, in a unit like mm**2/ms: one value, or those along and across the fibres.
        fibres : Values, optional
            Their direction, as a vector of any length or an array indexed ``[*shape, axis]``. By default it is axis 0.
        fibre_degrees : PerNeuron, optional
            In place of `fibres`, their angle in degrees from axis 0 towards axis 1.
        surface_to_volume : Scalar, default 1400 / cm
            The area of membrane in a volume of tissue.
        **values : PerNeuron or str
            Start values and parameters of the cells, for each model that has that name.

        Returns
        -------
        Tissue
            `tissue[:5]` selects the cells of a region, for stimuli and recordings.

        Examples
        --------
        >>> from spikenet.units import mm
        >>> net, sheet = sn.Network(dt=0.05 * ms), sn.Lattice((20, 10), spacing=0.25 * mm)
        >>> net.tissue("sheet", sheet, sn.models.NobleLike(), diffusivity=[0.1, 0.025] * mm**2 / ms, fibre_degrees=30)
        <Tissue sheet: 200 cells on Lattice((20, 10))>
        """
        name, what = self._new_name(name), f"tissue {name!r}"
        _require_geometry(lattice, what)
        if not isinstance(model, Mapping):
            if labels is not None:
                raise InputError(f"{what} has labels, so it needs a dict with a model for each")
            model, labels = {"cells": model}, np.full((1,) * len(lattice.shape), "cells")
        for each in model.values():
            if not isinstance(each, Neuron):
                hint = " Call it, with ()." * callable(each) + " Read a file with sn.load_cell." * isinstance(each, str)
                raise InputError(f"a model of {what} must be a Neuron, not {shown(each)}.{hint}")
        if (ratio := scalar(surface_to_volume, unit_named("1/cm"), f"surface_to_volume of {what}")) <= 0:
            raise InputError(f"surface_to_volume of {what} must be positive, not {shown(surface_to_volume)}")
        conduction = conduction_values(lattice, conductivity, extracellular, diffusivity, fibres, fibre_degrees)
        owners, populations = _owners(lattice, list(model), labels), []
        known = {key for each in model.values() for key in each.equations.units}
        for key in values:
            if key not in known and (meant := get_close_matches(key, _KEYWORDS, 1, 0.7)):
                raise UnknownNameError(f"{what} takes no {key}=. Did you mean {meant[0]!r}?")
        for number, (label, each) in enumerate(model.items()):
            sites = np.flatnonzero(owners == number)
            # A name that no model has is passed on, to be refused.
            keys = (key for key in values if key in each.equations.units or key not in known)
            own = {key: at_sites(values[key], lattice, sites) for key in keys}
            populations.append(cells := Cells(self._new_name(f"{name}.{label}"), len(sites), self.clock, each, own))
            self._watched_variable(cells, TISSUE_VOLTAGE)
            self._summed_variable(cells, TISSUE_CURRENT)
        made = Tissue(name, lattice, populations, owners, ratio, conduction)
        if (fibres is not None or fibre_degrees is not None) and not any(x.endswith(WAYS) for x in conduction):
            raise InputError(f"fibres do nothing to one {next(iter(conduction))}; give a pair, (along, across)")
        for cells in populations:
            self._add(self.populations, cells)
        return self._add(self.tissues, made)
