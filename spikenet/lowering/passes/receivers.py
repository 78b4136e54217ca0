"""Chooses each receiver's scale and width, so that no sum can overflow and no weight is lost."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import ldexp

import numpy as np

from ... import plan
from ...base.arrays import F32, I32, I64, Type
from ...base.errors import CapacityError
from ...network.population import Population
from ..code.step import Inlet
from ..parts.static import Synapses
from ..values.fixed_point import FixedPoint

_MARGIN = 1 + 1e-6  # The bounds are summed in floats.


@dataclass(frozen=True)
class Backlog:
    """Input that was already on its way when the weights or the sources last changed."""

    exponent: int
    largest: float

    @classmethod
    def of(cls, pending: FixedPoint) -> "Backlog":
        return cls(
            pending.exponent, ldexp(float(max(pending.integers.max(), -int(pending.integers.min()))), pending.exponent)
        )


class Delivery:
    def __init__(
        self, populations: Sequence[Population], synapses: Sequence[Synapses], backlog: Mapping[plan.Receiver, Backlog]
    ) -> None:
        self._populations, self._synapses, self._backlog = populations, synapses, backlog
        self._number = {each.name: k for k, each in enumerate(populations)}
        feeding: list[dict[Inlet, list[Synapses]]] = [{} for _ in populations]
        for each in synapses:
            for inlet in each.inlets:
                feeding[self._number[each.projection.post.population.name]].setdefault(inlet, []).append(each)
        self._feeding: dict[plan.Receiver, tuple[Inlet, list[Synapses]]] = {}
        #: For each population, its inlets' receivers and the exponents of their sums.
        self.receivers: list[dict[Inlet, tuple[plan.Receiver, int]]] = [{} for _ in populations]
        self.exponents: dict[plan.Receiver, int] = {}
        for population, inlets in enumerate(feeding):
            for number, inlet in enumerate(sorted(inlets)):
                receiver = plan.Receiver(population, number)
                exponents = [each.exponent for each in inlets[inlet] if any(each.largest_sums)]
                exponent = min(exponents + ([backlog[receiver].exponent] if receiver in backlog else []), default=0)
                self._feeding[receiver] = (inlet, inlets[inlet])
                self.receivers[population][inlet] = (receiver, exponent)
                self.exponents[receiver] = exponent

    def receiver_type(self, most_spikes: Mapping[str, int], real: Type) -> Type:
        """`most_spikes` is how often one neuron of each population can spike in a step."""
        needs_64_bits = real != F32
        for receiver, (inlet, feeding) in self._feeding.items():
            largest = self._backlog[receiver].largest if receiver in self._backlog else 0.0
            sums = np.zeros(2)
            for each in feeding:
                spikes = max(most_spikes[each.projection.pre.population.name], 1)
                sums += np.ldexp(each.largest_sums, each.exponent) * spikes
            largest += sums.max()
            if largest * _MARGIN >= ldexp(1, 63 + self.exponents[receiver]):
                target = self._populations[receiver.population].describe(inlet.variable)
                raise CapacityError(
                    f"the input to {target} can reach {largest:.3g} in steps of 2**{self.exponents[receiver]}, "
                    "which 64-bit sums cannot hold. Set the negligible weights to zero."
                )
            needs_64_bits |= largest * _MARGIN >= ldexp(1, 31 + self.exponents[receiver])
        return I64 if needs_64_bits else I32

    def listed_fanouts(self, source: str) -> Iterator[plan.Fanout]:
        for each in self._synapses:
            if each.projection.pre.population.name == source:
                receivers = self.receivers[self._number[each.projection.post.population.name]]
                for fanout in each.listed.fanouts(self._number[source], receivers):
                    assert isinstance(fanout, plan.Fanout)
                    yield fanout

    def fanouts(self) -> tuple[plan.Fanout | plan.DrawnFanout, ...]:
        return tuple(
            fanout
            for each in self._synapses
            for fanout in each.fanouts(
                self._number[each.projection.pre.population.name],
                self.receivers[self._number[each.projection.post.population.name]],
            )
        )
