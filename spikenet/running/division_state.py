"""Some realizations at one step: all that the network and the seed do not say."""

from dataclasses import dataclass, field, replace
from typing import Self

from ..base.arrays import Array
from ..base.version import NUMERICS_VERSION
from ..lowering.code.sources import SpikeTimes
from ..lowering.context import Occasion
from ..lowering.values.fields import Field
from ..lowering.values.fixed_point import FixedPoint
from ..network.projection import SynapseValue
from ..values.per_realization import ByRow


@dataclass(frozen=True, eq=False)
class DivisionState:
    """It holds names and plain arrays, so it does not depend on a device, or on which realizations run together."""

    realizations: Array
    #: For each, the realization whose declared values and wiring it has: itself, unless it branched from another.
    origins: Array
    step: int = 0
    #: By population and name, indexed [realization, neuron]. None stands for the declared start.
    state: dict[str, dict[str, Array]] | None = None
    #: By population, variable and whether it jumps, indexed [realization, steps from now, neuron]; of no steps if
    #: nothing is on its way.
    pending: dict[tuple[str, str, bool], FixedPoint] = field(default_factory=dict)
    #: What `set` has changed. Weights are drawn again, so they come with the occasion on which they were given.
    constants: dict[tuple[str, str], Field] = field(default_factory=dict)
    weights: dict[str, tuple[SynapseValue | ByRow, Occasion]] = field(default_factory=dict)
    #: The sources' spikes that have not been sent.
    schedules: dict[str, SpikeTimes] = field(default_factory=dict)
    #: The spikes that plastic synapses have yet to see, by population, indexed [realization, steps ago, neuron].
    recent: dict[str, Array] = field(default_factory=dict)
    #: By owner and name, how often `set` has drawn it at this step.
    random_sets: dict[tuple[str, str], int] = field(default_factory=dict)
    #: The version of the arithmetic that made the state.
    numerics: int = NUMERICS_VERSION

    def __len__(self) -> int:
        return len(self.realizations)

    def take(self, rows: Array | slice) -> Self:
        def of_field(values: Array) -> Array:
            return values[:, rows] if values.shape[1] > 1 else values

        return replace(
            self,
            realizations=self.realizations[rows],
            origins=self.origins[rows],
            state=self.state and {k: {name: x[rows] for name, x in each.items()} for k, each in self.state.items()},
            pending={key: FixedPoint(each.integers[rows], each.exponent) for key, each in self.pending.items()},
            recent={name: each[rows] for name, each in self.recent.items()},
            constants={key: each.map(of_field) for key, each in self.constants.items()},
            weights={
                name: (ByRow(each.values[rows]) if isinstance(each, ByRow) else each, occasion)
                for name, (each, occasion) in self.weights.items()
            },
        )

    def split(self, size: int) -> list[Self]:
        """Into nearly equal parts of at most `size`."""
        size = -(-len(self) // -(-len(self) // size))
        return [self.take(slice(first, first + size)) for first in range(0, len(self), size)]
