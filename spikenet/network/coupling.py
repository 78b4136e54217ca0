"""Gap junctions between cells."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.clock import Clock
from ..base.errors import InputError, UnitError
from ..base.quantities import shown, split, unit_named
from ..equations.junction import Junction
from ..equations.text import normal_name
from ..values import Varying
from .declared import require_never_negative
from .lattice import Lattice
from .population import Cells, Selection
from .projection import is_listed
from .stateful_edges import StatefulEdges
from .wiring import Edges, OneToOne


@dataclass(frozen=True)
class Side:
    neurons: Selection
    voltage: str
    current: str


class Junctions(Cells):
    """A coupling's junctions, which have variables and parameters just as cells do."""

    noun = "coupling"
    model: Junction


class Coupling(StatefulEdges):
    """The junctions made by one call of `Network.couple`."""

    noun = "coupling"

    def __init__(
        self,
        name: str,
        sides: tuple[Side, Side],
        wiring: Any,
        junction: Junction,
        values: Mapping[str, Any],
        clock: Clock,
    ) -> None:
        if not isinstance(junction, Junction):
            raise InputError(f"coupling {name!r} needs a Junction, such as junctions.Ohmic(g), not {shown(junction)}")
        pre, post = (side.neurons for side in sides)
        given = junction.equations.parameters | dict(values)
        super().__init__(name, pre, post, wiring, any(map(is_listed, given.values())), self_connections=False)
        self.sides, self.junction = sides, junction
        for side in sides:
            for variable, wanted in ((side.voltage, unit_named("mV")), (side.current, unit_named("pA"))):
                if (unit := side.neurons.population.units[variable]).dimension != wanted.dimension:
                    what = side.neurons.population.describe(variable)
                    raise UnitError(f"{self} needs {what} in a unit like {wanted}, but it has {unit}")
        self._check_edges(was_matrix=hasattr(wiring, "tocoo"))
        self.count = self.wiring.listed_count(*self.ends) if isinstance(self.wiring, Edges | OneToOne) else None
        if isinstance(self.wiring, Lattice):
            self.count = int(self.wiring.present.sum())
        #: The names that have one value for each direction of a lattice.
        self.per_direction: dict[str, Array] = {}
        plain = {each: self._plain(each, value) for each, value in given.items()}
        self.declared = Junctions(name, self.count or 1, clock, junction, plain)
        if "g" in self.declared.values:
            require_never_negative(
                self.per_direction.get("g", self.declared.values["g"]), unit_named("nS"), f"'g' of {self}"
            )
        self.unknown = [each for each in junction.equations.derivatives if each not in self.declared.given]
        junction.require_solvable(self.unknown)

    def _check_edges(self, was_matrix: bool) -> None:
        if isinstance(self.wiring, Lattice) and not (self.pre is self.post and self.pre.is_whole):
            raise InputError(f"{self}: a Lattice joins the cells of one whole population; leave some out with its mask")
        if not self.skips_self or not isinstance(self.wiring, Edges | OneToOne):
            return
        ends = (self.wiring.pre, self.wiring.post) if isinstance(self.wiring, Edges) else (slice(None),) * 2
        one, other = self.pre.ids[ends[0]], self.post.ids[ends[1]]
        if (one == other).any():
            raise InputError(f"{self} joins cell {one[one == other][0]} to itself")
        if was_matrix and np.isin(one << 32 | other, other << 32 | one).any():
            raise InputError(f"{self}: each entry is one two-way junction, so pass scipy.sparse.triu(matrix)")

    def _plain(self, name: str, value: Any) -> Any:
        """A lattice also takes a value for each direction, or an array indexed ``[direction, *shape]``."""
        lattice = self.wiring
        if not isinstance(lattice, Lattice) or isinstance(value, Varying | str) or not is_listed(value):
            return value
        numbers, unit = split(value, f"{name!r} of {self}")
        if numbers.shape == (lattice.directions, *lattice.shape) and self.count:
            return unit.attach(unit.from_inner(numbers.reshape(lattice.present.shape)[lattice.present]))
        if numbers.shape == (lattice.directions,) != (self.count,):
            self.per_direction[normal_name(name)] = numbers
            return unit.attach(0)
        return value
