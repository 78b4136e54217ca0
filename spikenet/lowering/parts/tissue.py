"""A monodomain tissue: on every step, each of its cells gathers the diffusion current from its neighbours."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from ... import plan
from ...algebra.expr import Expr, call, symbol, symbols
from ...algebra.functions import compute
from ...base.arrays import I32, Array
from ...base.errors import InputError
from ...network.conduction import CONDUCTIVITY, DIFFUSIVITY, EXTRACELLULAR, FIBRE_COMPONENTS, FIBRE_DEGREES, WAYS
from ...network.junctions import Side
from ...network.network import Network
from ...network.population import TISSUE_CURRENT, TISSUE_VOLTAGE, Cells, Population
from ...network.tissue import Tissue
from ..code.binder import Binder
from ..code.diffusion_sum import DiffusionSum, Neighbours
from ..code.population_io import PopulationIO
from ..context import BuildContext
from ..passes.stability import CoupledSide
from ..values.fields import Field, evaluate_field
from ..wiring.diffusion import Medium, Offset, in_series, padded, shifted, weights_of
from .elements import Elements
from .part import Assembly

#: A smaller component of a fibre is the rounding error of a right angle, and would cost the diagonals.
_SMALLEST_COMPONENT = 1e-9


@dataclass(frozen=True, eq=False, kw_only=True)
class TissuePart(Elements):
    """It has a value for each cell, in the order of the lattice, and is lowered as a piece of their code."""

    declared: Tissue

    @classmethod
    def build(cls, tissue: Tissue, network: Network, numbers: Mapping[str, int], context: BuildContext) -> Self:
        return cls(name=tissue.name, context=context, declared=tissue, size=tissue.size).with_declared_constants()

    @property
    def home(self) -> str:
        return self.declared.populations[0].name

    def readers(self, constants: Collection[str]) -> set[str]:
        return {cells.name for cells in self.declared.populations}

    def _on_lattice(self, name: str, row: int) -> Array:
        """One realization's value, with length 1 along the axes where it does not change."""
        lattice, rows = self.declared.lattice, self.constants[name].values[0]
        values = rows[row % len(rows)]
        if len(values) == 1:
            return values.reshape((1,) * len(lattice.shape))
        whole = np.full(lattice.size, values[0])
        whole[self.declared.owners >= 0] = values
        shaped = whole.reshape(lattice.shape)
        for axis in range(shaped.ndim):
            shaped = first if (shaped == (first := shaped.take([0], axis))).all() else shaped
        return shaped

    def _fibres(self, row: int) -> list[Array]:
        axes = len(self.declared.lattice.shape)
        if FIBRE_DEGREES in self.constants:
            angle = {"x": self._on_lattice(FIBRE_DEGREES, row) * (np.pi / 180)}
            # NumPy's own sine differs between processors.
            vector = [*(compute(call(name, symbol("x")), angle) for name in ("cos", "sin")), np.zeros(())][:axes]
        else:
            vector = [self._on_lattice(name, row) for name in FIBRE_COMPONENTS[:axes]]
        if not (length := np.sqrt(sum(each**2 for each in vector))).all():
            raise InputError(
                f"the fibres of tissue {self.name!r} have length 0 in some cells; give those any direction, and equal "
                "values along and across"
            )
        return [np.where(abs(each) < _SMALLEST_COMPONENT * length, 0, each / length) for each in vector]

    def _medium(self, row: int) -> Medium:
        """A conductivity is taken for each area of membrane."""

        def value(name: str, way: str) -> Array | None:
            found = (self._on_lattice(x, row) for x in (name, f"{name}_{way}") if x in self.constants)
            return next(found, None)

        def coefficient(way: str) -> Array:
            inner, outer, result = (value(name, way) for name in (CONDUCTIVITY, EXTRACELLULAR, DIFFUSIVITY))
            if inner is not None:
                result = (inner if outer is None else in_series(inner, outer)) / self.declared.surface_to_volume
            assert result is not None
            return result if (mask := self.declared.lattice.mask) is None else result * mask

        along, across = map(coefficient, WAYS)
        return Medium(along, across, self._fibres(row))

    def _weights(self) -> dict[Offset, Array]:
        """Indexed [realization, place]."""
        lattice, rows = self.declared.lattice, max(field.values.shape[1] for field in self.constants.values())
        assert lattice.spacings is not None
        weights: dict[Offset, Array] = {}
        for row in range(rows):
            for offset, own in weights_of(self._medium(row), lattice.shape, lattice.spacings, lattice.periodic).items():
                if offset not in weights:
                    weights[offset] = np.zeros((rows, *lattice.shape), self.context.real)
                weights[offset][row] = own
        return {offset: weights[offset].reshape(rows, -1) for offset in sorted(weights)}

    @cached_property
    def _sums(self) -> dict[str, DiffusionSum]:
        tissue, lattice, weights = self.declared, self.declared.lattice, self._weights()
        bounds, numbers = np.cumsum([0, *map(len, tissue.populations)]).tolist(), np.full(lattice.size, -1, I32)
        numbers[np.concatenate(list(tissue.sites.values()))] = np.arange(tissue.size, dtype=I32)
        around = padded(numbers.reshape(lattice.shape), lattice.periodic, -1)

        def neighbours(sites: Array) -> Iterator[Neighbours]:
            own = slice(None) if len(sites) == lattice.size else sites
            return (Neighbours(x[:, own], shifted(around, offset).ravel()[own]) for offset, x in weights.items())

        return {name: DiffusionSum(neighbours(x), bounds, k) for k, (name, x) in enumerate(tissue.sites.items())}

    def act_on(self, population: Population, io: PopulationIO, assembly: Assembly) -> None:
        links = [plan.Link(assembly.numbers[cells.name], TISSUE_VOLTAGE) for cells in self.declared.populations]
        io.gathered.setdefault(TISSUE_CURRENT, []).append(partial(self._inflow, population, links))

    def _inflow(self, cells: Any, links: list[plan.Link], binder: Binder, stored: Mapping[Any, Expr]) -> Expr:
        total = self._sums[cells.name].written(binder, stored[TISSUE_VOLTAGE], links)
        return total * binder.bind(self.declared.current_factor(cells), {})

    def coupled_sides(self, population: Cells, constants: Mapping[str, Field]) -> Iterator[CoupledSide]:
        factor = self.declared.current_factor(population)
        for name in set(symbols(factor)) - constants.keys():
            raise InputError(f"in a tissue, {population.describe(name)} must be constant, so it cannot receive input")
        summed = self._sums[population.name].total_weight * abs(evaluate_field(factor, constants).values).max(axis=0)
        yield CoupledSide(Side(population, TISSUE_VOLTAGE, TISSUE_CURRENT), summed, summed)
