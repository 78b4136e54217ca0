"""Declares projections of gap junctions."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.errors import InputError, UnitError
from ..base.quantities import shown, split, unit_named
from ..equations.junction import SIDE_VOLTAGES, Junction
from ..equations.text import normal_name
from ..values import Varying
from .declared import require_never_negative
from .edge_state import EdgeValues
from .edge_values import is_listed
from .lattice import Lattice
from .population import Selection
from .projection import End, NeuronVariable, Output, Projection
from .wiring import Edges, OneToOne

_ANY_UNIT = ". To couple other variables, connect them by a Synapse with a (summed) formula"


class Side(NamedTuple):
    """The cells at one end of some junctions, with the names of their voltage and of the current that they get."""

    neurons: Selection
    voltage: str
    current: str


class JunctionValues(EdgeValues):
    """The variables and parameters of gap junctions."""

    _noun, _is_numbered = "coupling", True
    model: Junction

    def __init__(self, projection: Projection, junction: Junction, given: Mapping[str, Any]) -> None:
        super().__init__(projection, projection.count or 1)
        #: The names that have one value for each direction of a lattice.
        self.per_direction: dict[str, Array] = {}
        self._take_values(junction, {name: self._flat(projection, name, value) for name, value in given.items()})
        if "g" in self.values:
            require_never_negative(self.per_direction.get("g", self.values["g"]), unit_named("nS"), self.describe("g"))
        #: The variables that were given no start value, and so start at rest.
        self.stationary = [name for name in junction.equations.derivatives if name not in self.given]
        junction.require_solvable(self.stationary)

    def _flat(self, projection: Projection, name: str, value: Any) -> Any:
        """A lattice also takes a value for each direction, or an array indexed ``[direction, *shape]``."""
        lattice = projection.wiring
        if not isinstance(lattice, Lattice) or isinstance(value, Varying | str) or not is_listed(value):
            return value
        numbers, unit = split(value, self.describe(name))
        if numbers.shape == (lattice.directions, *lattice.shape) and projection.count:
            return unit.attach(unit.from_inner(numbers.reshape(lattice.present.shape)[lattice.present]))
        if numbers.shape == (lattice.directions,) != (projection.count,):
            self.per_direction[normal_name(name)] = numbers
            return unit.attach(0)
        return value


def _check_edges(made: Projection, was_matrix: bool) -> None:
    if isinstance(made.wiring, Lattice) and not (made.pre is made.post and made.pre.is_whole):
        raise InputError(f"{made}: a Lattice joins the cells of one whole population; leave some out with its mask")
    if not made.skips_self or not isinstance(made.wiring, Edges | OneToOne):
        return
    ends = (made.wiring.pre, made.wiring.post) if isinstance(made.wiring, Edges) else (slice(None),) * 2
    one, other = made.pre.ids[ends[0]], made.post.ids[ends[1]]
    if (one == other).any():
        raise InputError(f"{made} joins cell {one[one == other][0]} to itself")
    if was_matrix and np.isin(one << 32 | other, other << 32 | one).any():
        raise InputError(f"{made}: each entry is one two-way junction, so pass scipy.sparse.triu(matrix)")


def junction_projection(
    name: str, sides: tuple[Side, Side], wiring: Any, junction: Junction, values: Mapping[str, Any]
) -> Projection:
    if not isinstance(junction, Junction):
        raise InputError(f"coupling {name!r} needs a Junction, such as junctions.Ohmic(g), not {shown(junction)}")
    given, ends = junction.equations.parameters | dict(values), [(End(k), side) for k, side in enumerate(sides)]
    outputs = [Output(NeuronVariable(end, x.neurons.population, x.current), True) for end, x in ends]
    voltages = [NeuronVariable(end, x.neurons.population, x.voltage) for end, x in ends]
    made = Projection(
        name,
        sides[0].neurons,
        sides[1].neurons,
        wiring,
        outputs,
        dict(zip(SIDE_VOLTAGES, voltages, strict=True)),
        self_connections=False,
        is_two_way=True,
        lists_values=any(map(is_listed, given.values())),
    )
    for side in sides:
        for variable, wanted in ((side.voltage, unit_named("mV")), (side.current, unit_named("pA"))):
            if (unit := side.neurons.population.units[variable]).dimension != wanted.dimension:
                what = side.neurons.population.describe(variable)
                raise UnitError(f"{made} needs {what} in a unit like {wanted}, but it has {unit}{_ANY_UNIT}")
    _check_edges(made, was_matrix=hasattr(wiring, "tocoo"))
    count = made.listed_count if isinstance(made.wiring, Edges | OneToOne) else made.original and made.count
    made = made._changed(count=int(made.wiring.present.sum()) if isinstance(made.wiring, Lattice) else count)
    return made._changed(state=JunctionValues(made, junction, given), unit=junction.equations.units["g"])


def sides_of(coupling: Projection) -> list[Side]:
    ends = zip((coupling.pre, coupling.post), SIDE_VOLTAGES, coupling.outputs, strict=True)
    return [Side(neurons, coupling.reads[voltage].name, output.variable.name) for neurons, voltage, output in ends]
