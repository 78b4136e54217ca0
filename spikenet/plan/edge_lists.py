"""What a back end can draw for plastic synapses while they are lowered, with the bits that the host would draw."""

from typing import NamedTuple, Protocol

from ..base.arrays import Array
from .formulas import Formula
from .recipes import Recipe


class ListedAxons(NamedTuple):
    """The edges of a recipe, in the order in which they are drawn."""

    #: Where each row of the recipe begins, and where the last one ends.
    starts: Array
    #: For each edge.
    axons: Array
    targets: Array
    #: For each axon, sorted: its drawn delay times the size of the sources' population, plus its source.
    keys: Array
    #: The largest number of edges onto one target.
    most_inputs: int


class EdgeLister(Protocol):
    """A device that can list edges."""

    def axons(self, recipe: Recipe) -> ListedAxons | None:
        """None for a recipe that it leaves to the host."""

    def edge_values(self, formula: Formula, starts: Array) -> Array:
        """The formula's first value for each edge of rows that begin at `starts`."""
