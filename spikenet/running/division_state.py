"""Some realizations at one step: all that the network and the seed do not say."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from ..base.arrays import Array
from ..base.version import NUMERICS_VERSION
from ..lowering.context import Occasion
from ..lowering.parts.part import Settings
from ..lowering.values.fields import Field
from ..lowering.values.fixed_point import FixedPoint
from ..lowering.wiring.pathways import Axons
from ..network.edge_values import SynapseValue
from ..network.spike_times import SpikeTimes
from ..recordings.failures import Failure, among
from ..values.per_realization import ByRow


@dataclass(frozen=True, eq=False)
class DivisionState:
    """The state of some realizations on the host.

    It holds names and plain arrays, so it does not depend on a device, or on which realizations run together.
    """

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
    spike_times: dict[str, SpikeTimes] = field(default_factory=dict)
    #: The spikes that plastic synapses have yet to see, by population, indexed [realization, steps ago, neuron].
    spike_history: dict[str, Array] = field(default_factory=dict)
    #: By owner and name, how often `set` has drawn it at this step.
    random_sets: dict[tuple[str, str], int] = field(default_factory=dict)
    #: The version of the arithmetic that made the state.
    numerics: int = NUMERICS_VERSION
    #: The delays that were set, as the weights are kept.
    delays: dict[str, tuple[SynapseValue | ByRow, Occasion]] = field(default_factory=dict)
    #: Those of its realizations that stand still.
    failures: tuple[Failure, ...] = ()
    #: By projection and pathway, those whose delays were set.
    axons: dict[tuple[str, str], Axons] = field(default_factory=dict)
    #: By projection, the spikes that were on their way to event-driven synapses when their delays were set.
    in_flight: dict[str, SpikeTimes] = field(default_factory=dict)
    #: For the same projections, the step from which on they look their sources' spikes up instead.
    listed_until: dict[str, int] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.realizations)

    def settings(self) -> dict[str, Settings]:
        """By part, for those on which anything was set."""
        constants, drawn = defaultdict[str, dict[str, Field]](dict), defaultdict[str, dict[str, Occasion]](dict)
        for (part, name), values in self.constants.items():
            constants[part][name] = values
        for (part, name), count in self.random_sets.items():
            drawn[part][name] = Occasion(self.step, count - 1)
        axons = defaultdict[str, dict[str, Axons]](dict)
        for (part, label), own in self.axons.items():
            axons[part][label] = own
        parts = dict.fromkeys([*constants, *drawn, *axons, *self.weights, *self.delays, *self.spike_times])
        parts |= dict.fromkeys(self.in_flight)
        return {
            x: Settings(
                constants=constants[x],
                weights=self.weights.get(x),
                spike_times=self.spike_times.get(x),
                drawn=drawn[x],
                delays=self.delays.get(x),
                axons=axons[x],
                in_flight=self.in_flight.get(x),
                listed_until=self.listed_until.get(x, -1),
            )
            for x in parts
        }

    def with_settings(self, settings: Mapping[str, Settings]) -> Self:
        parts = sorted(settings.items())
        return replace(
            self,
            constants={(part, name): x for part, own in parts for name, x in sorted(own.constants.items())},
            weights={part: own.weights for part, own in parts if own.weights},
            delays={part: own.delays for part, own in parts if own.delays},
            axons={(part, label): x for part, own in parts for label, x in sorted(own.axons.items())},
            in_flight={part: own.in_flight for part, own in parts if own.in_flight},
            listed_until={part: own.listed_until for part, own in parts if own.in_flight},
            spike_times={part: own.spike_times for part, own in parts if own.spike_times},
            random_sets={
                (part, name): x.repeat + 1
                for part, own in parts
                for name, x in own.drawn.items()
                if x.step == self.step
            },
        )

    def take(self, rows: Array | slice) -> Self:
        def of_field(values: Array) -> Array:
            return values[:, rows] if values.shape[1] > 1 else values

        def of_edges(values: Mapping[str, tuple[Any, Occasion]]) -> dict[str, tuple[Any, Occasion]]:
            return {k: (ByRow(x.values[rows]) if isinstance(x, ByRow) else x, when) for k, (x, when) in values.items()}

        return replace(
            self,
            realizations=self.realizations[rows],
            origins=self.origins[rows],
            failures=among(self.failures, self.realizations[rows]),
            state=self.state and {k: {name: x[rows] for name, x in each.items()} for k, each in self.state.items()},
            pending={key: FixedPoint(each.integers[rows], each.exponent) for key, each in self.pending.items()},
            spike_times={name: spikes.take(rows) for name, spikes in self.spike_times.items()},
            in_flight={name: spikes.take(rows) for name, spikes in self.in_flight.items()},
            spike_history={name: each[rows] for name, each in self.spike_history.items()},
            constants={key: each.map(of_field) for key, each in self.constants.items()},
            weights=of_edges(self.weights),
            delays=of_edges(self.delays),
        )

    def split(self, size: int) -> list[Self]:
        """Into nearly equal parts of at most `size`."""
        size = -(-len(self) // -(-len(self) // size))
        return [self.take(slice(first, first + size)) for first in range(0, len(self), size)]
