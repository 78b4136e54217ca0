"""What a back end decides about a Plan: where its synapses are drawn, and how wide and how many its sums are."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from ..base.arrays import I32, I64, Array, Type
from ..plan import PRE, Fanout, Plan, PlanOutline, Receiver, Recipe
from .fanouts import DrawnFanout, ListedFanout
from .sampling import Sampling

MARGIN = 1 + 1e-6  # The bounds are summed in floats.
_OUTLINE = [field.name for field in fields(PlanOutline)]

StoredFanout = ListedFanout | DrawnFanout


@dataclass(frozen=True, eq=False)
class StoredPlan(PlanOutline):
    """A Plan with those decisions made."""

    fanouts: tuple[StoredFanout, ...]
    #: Wide enough for the largest sum that static synapses can leave in a receiver. Plastic ones always get 64 bits.
    receiver_type: Type
    #: For so many steps ahead there can be input on its way.
    longest_lag: int
    #: The realizations that are bundled in each row. An engine's chunks have a row for each, as if they were not.
    copies: int = 1

    @classmethod
    def of(cls, plan: PlanOutline, fanouts: tuple[StoredFanout, ...], receiver_type: Type, lag: int) -> "StoredPlan":
        outline = {name: getattr(plan, name) for name in _OUTLINE}
        return cls(**outline, fanouts=fanouts, receiver_type=receiver_type, longest_lag=lag)

    @cached_property
    def shortest_lag(self) -> int | None:
        """For so many steps, no neuron needs anything from another."""
        lags = [each.shifted(each.lag_range)[0] for each in self.fanouts]
        lags += [int(each.lags.min()) for each in self.plastic_variants if len(each.lags)]
        lags += [int(x.delays.min()) + 1 for each in self.plastic_variants for x in each.post_pathways if x.delays.size]
        lags += [1 for each in self.plastic.values() if each.modulator]
        return 1 if self.is_coupled else min(lags, default=None)

    @cached_property
    def first_fanouts(self) -> list[StoredFanout]:
        """Those of the first realization, which is typical of all."""
        return [each for each in self.fanouts if not each.row]

    @cached_property
    def static_synapses(self) -> int:
        return sum(each.count for each in self.first_fanouts)


def _require_capacity(recipes: Sequence[Recipe], sampling: Sampling) -> None:
    """Before the time is spent to survey them."""
    count = sum(recipe.wiring.expected_count for recipe in recipes)
    if sampler := sampling.sampler_for(count):
        size = sum(x.wiring.expected_count * (8 if x.weights or x.delays else 2) for x in recipes)
        sampler.require_capacity(size, f"this network, with {count:,.0f} synapses,")


def stored_fanouts(plan: Plan, sampling: Sampling) -> tuple[StoredFanout, ...]:
    """Without those that turn out to have no synapse."""

    def stored(fanout: Fanout) -> StoredFanout:
        if isinstance(fanout.synapses, Recipe) and (survey := sampling.survey(fanout.synapses)):
            return DrawnFanout(fanout, fanout.synapses, survey)
        return ListedFanout(fanout, fanout.synapses.listed)

    _require_capacity([x.synapses for x in plan.fanouts if isinstance(x.synapses, Recipe)], sampling)
    return tuple(fanout for fanout in map(stored, plan.fanouts) if fanout.count)


def longest_lag(fanouts: Sequence[StoredFanout], pending: Mapping[Receiver, Array]) -> int:
    lag = max((fanout.shifted(fanout.lag_range)[-1] for fanout in fanouts), default=1)
    beyond = (np.flatnonzero(sums[:, lag:].any(axis=(0, 2))) for sums in pending.values())
    return lag + max((int(steps[-1]) + 1 for steps in beyond if len(steps)), default=0)


def largest_sums(
    plan: PlanOutline, fanouts: Sequence[StoredFanout], most_spikes: Sequence[int], backlog: Mapping[Receiver, float]
) -> dict[Receiver, float]:
    """The most that each receiver can come to hold.

    `most_spikes` says how often one neuron of each population can spike in a step, and `backlog` has the largest sums
    that are already on their way.
    """
    sums: dict[Receiver, dict[int | None, Array]] = defaultdict(lambda: defaultdict(lambda: np.zeros(2)))
    for fanout in fanouts:
        sums[fanout.receiver][fanout.row] += np.multiply(fanout.largest_sums, max(most_spikes[fanout.source], 1))
    for number, synapses in plan.plastic.items():
        population = plan.populations[number]
        for receiver in (
            x for delivery in population.code.on(PRE).reduces for x in delivery.receivers if x is not None
        ):
            listed = int(synapses.in_flight.counts.max(initial=0)) if synapses.in_flight else 0
            largest = population.largest_delivery * (max(most_spikes[synapses.source], 1) + listed)
            sums[Receiver(synapses.target, receiver)][None] += largest
    bounds = {}
    for key in plan.receivers:
        shared = sums[key].pop(None, np.zeros(2))
        bounds[key] = max((shared + own).max() for own in (0, *sums[key].values())) + backlog.get(key, 0)
    return bounds


def receiver_type(
    plan: PlanOutline, fanouts: Sequence[StoredFanout], most_spikes: Sequence[int], backlog: Mapping[Receiver, float]
) -> Type:
    """The narrowest that none of the `largest_sums` of static synapses can overflow."""
    needs_64_bits = False
    for key, largest in largest_sums(plan, fanouts, most_spikes, backlog).items():
        if largest * MARGIN >= 2**63:
            raise plan.receivers[key].overflow(largest)
        needs_64_bits |= largest * MARGIN >= 2**31 and not plan.is_plastic(key)
    return I64 if needs_64_bits else I32
