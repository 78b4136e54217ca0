"""The third end of synapses: a cell beside the source and the target, such as an astrocyte."""

from typing import Any, NamedTuple

import numpy as np

from ..algebra.expr import Expr, literal, select, symbol
from ..base.arrays import Array
from ..base.errors import InputError
from ..base.quantities import NUMBER
from ..values.distributions import Distribution
from ..values.per_realization import PerRealization
from .edge_values import SynapseValue
from .population import Selection
from .projection import End, Projection

THIRD_INDEX = "third_index"
#: Read like a constant of the third cells that is 1, and so is 0 for a synapse without one. No variable has this name.
PRESENCE = "(?)"


class Third(NamedTuple):
    """The cells and the index, as they were given to `connect`."""

    cells: Selection
    given_index: Any


def where_present(formula: Expr) -> Expr:
    """A synapse without a third cell reads 0 for a formula too, and not what that makes of zeros."""
    return select(symbol(PRESENCE) > 0, formula, literal(0, formula.type))


def checked_index(projection: Projection, third: Third) -> SynapseValue:
    """What an expression gives is checked once the synapses are drawn."""
    cells, given = third
    if all(x.end != End.THIRD for x in (*projection.reads.values(), *(x.variable for x in projection.outputs))):
        raise InputError(f"{projection} has a third end, but its synapse names no variable of it, as in 'x_third'")
    if given is None and len(cells) != len(projection.post):
        raise InputError(
            f"{projection} has {len(projection.post)} targets and {len(cells)} third cells, so it must say which "
            f'belongs to each synapse, as in {THIRD_INDEX}="j * {len(cells)} // N_post"'
        )
    if isinstance(given, Distribution):
        raise InputError(f'to draw the {THIRD_INDEX} of {projection}, write "floor(rand() * {len(cells)})"')
    index = projection.checked_value("j" if given is None else given, NUMBER, projection.listed_count, THIRD_INDEX)
    if isinstance(index, np.ndarray | PerRealization):
        require_indices(index.values if isinstance(index, PerRealization) else index, cells, projection)
    return index


def require_indices(indices: Array, cells: Selection, projection: Projection) -> None:
    what = f"the {THIRD_INDEX} of {projection}"
    if (broken := indices[indices != np.floor(indices)]).size:
        raise InputError(f"{what} must be a whole number, not {broken[0]:g}; round it with // or floor()")
    if (indices >= len(cells)).any():
        raise InputError(
            f"{what} reaches {indices.max():.0f}, but {cells} has {len(cells)} cells; for none, give a negative one"
        )
