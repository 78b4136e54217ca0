"""Where random wiring and values are drawn: on a device if that repays a compiling, and otherwise on the host."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol
from weakref import WeakKeyDictionary

from ..base.arrays import Array
from ..plan import Recipe
from ..plan.edge_lists import EdgeLister
from ..plan.formulas import Formula, draw_values
from ..plan.nearby import NearbySearch, Partners
from ..plan.recipes import Measurer, Measures

FEWEST_ON_DEVICE, LEAST_WORTH_COMPILING = 5000, 1_500_000  # draws
#: Listing or sorting plastic synapses takes a device so many times the launches and waits of drawing values.
_LAUNCHES_OF_A_LIST = 10


@dataclass(frozen=True)
class Survey:
    """What must be known of a recipe's synapses before memory is set aside for them."""

    count: int
    #: The most that one target gets from positive and from negative weights; a weight that is not drawn counts as 1.
    most_gained: float
    most_lost: float
    heaviest: float
    longest_delay: int


class Sampler(EdgeLister, Protocol):
    """A device that can run formulas, with the host's bits."""

    def require_capacity(self, size: float, what: str) -> None: ...

    def values(self, formula: Formula, rows: Array, positions: Array) -> Array:
        """Its first value, indexed [row, position]."""

    def tally(self, formula: Formula, numbers: range, avoided: Array) -> Array:
        """How often each source comes up in these draws of a source and a target, unless with the target it avoids."""

    def find_nearby(self, search: NearbySearch) -> Sequence[Partners] | None:
        """None if it meets a probability that is not from 0 to 1."""

    def measure(self, recipe: Recipe, unit: float) -> Measures:
        """The weights' `total_units` are of this unit."""

    def survey(self, recipe: Recipe) -> Survey: ...


class Sampling:
    """The choice between the host and a device, which both draw the same bits."""

    def __init__(self, find_sampler: Callable[[], Sampler | None] = lambda: None) -> None:
        self._find_sampler = find_sampler
        #: About how many random numbers the whole network needs.
        self.expected_draws = 0.0
        #: Whether a device has been given anything to draw.
        self.used_device = False
        #: Whether it has searched by distance, or evaluated expressions of pairs.
        self.read_pairs = False
        self._surveys = WeakKeyDictionary[Recipe, Survey]()

    def _repays(self, draws: float) -> bool:
        return draws >= FEWEST_ON_DEVICE and max(draws, self.expected_draws) >= LEAST_WORTH_COMPILING

    def sampler_for(self, draws: float) -> Sampler | None:
        sampler = self._find_sampler() if self._repays(draws) else None
        self.used_device |= sampler is not None
        return sampler

    def lister_for(self, edges: float) -> EdgeLister | None:
        return self.sampler_for(edges / _LAUNCHES_OF_A_LIST)

    def repays_sorting(self, edges: int) -> bool:
        return self.lister_for(edges) is not None

    def values(self, formula: Formula, rows: Array, positions: Array) -> Array:
        """The formula's first value, indexed [row, position]."""
        sampler = self.sampler_for(len(rows) * len(positions))
        return (sampler.values if sampler else draw_values)(formula, rows, positions)

    def find_nearby(self, search: NearbySearch) -> Sequence[Partners]:
        """The host also searches where a device has met a bad probability, so as to say where."""
        self.expected_draws += search.expected_draws  # It was not known until the neurons had their positions.
        sampler = self.sampler_for(search.expected_draws)
        self.read_pairs |= sampler is not None
        return (sampler and sampler.find_nearby(search)) or search.on_host()

    def measurer_for(self, synapses: float) -> Measurer | None:
        """None for values that are left to the host."""
        sampler = self.sampler_for(synapses)
        self.read_pairs |= sampler is not None
        return sampler.measure if sampler else None

    def survey(self, recipe: Recipe) -> Survey | None:
        """None for a recipe that is left to the host."""
        if recipe not in self._surveys and (sampler := self.sampler_for(recipe.wiring.expected_count)):
            recipe.require_within_limit((survey := sampler.survey(recipe)).longest_delay)
            self._surveys[recipe] = survey
        return self._surveys.get(recipe)

    def count(self, recipe: Recipe) -> int:
        survey = self.survey(recipe)
        return survey.count if survey else len(recipe.wiring.edges[0])
