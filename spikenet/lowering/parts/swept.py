"""Synapses that differ between realizations. Each realization gets the weights that it would have alone."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from math import ldexp

import numpy as np

from ... import plan
from ...base.arrays import Array
from ...base.errors import CapacityError, InputError
from ...network.projection import LONGEST_DELAY, Connections, Projection, SynapseValue
from ...values.per_realization import ByRow, PerRealization, rows_for
from ..context import BuildContext, Occasion
from ..values.fixed_point import FixedPoint, quantize
from .static import Receivers, SharedSynapses, Synapses, shared_synapses


class Scaled(Synapses):
    """One table of synapses, and for each realization one weight or one delay for them all."""

    def __init__(
        self,
        projection: Projection,
        context: BuildContext,
        base: SharedSynapses,
        weights: Array | None,
        delays: Array | None,
    ) -> None:
        super().__init__(projection, context)
        self._base, self._weights, self._delays = base if weights is None else base.counting(), weights, delays
        self.exponent, self._gains = self._base.exponent, np.ones(1, np.int64)
        if weights is not None:
            distinct, places = np.unique(weights, return_inverse=True)
            fixed = [quantize(np.asarray(each), np.zeros(1, int), context.real, self._what) for each in distinct]
            self.exponent = min((each.exponent for each in fixed if each.integers), default=0)
            gains = [ldexp(each.integers, each.exponent - self.exponent) for each in fixed]
            if max(map(abs, gains)) >= 2**60:
                raise CapacityError(f"{self._what} differ too much between realizations for 64-bit sums")
            self._gains = np.array(gains, np.int64)[places]
        if delays is not None:
            self._steps = context.clock.steps(delays, f"a delay of {projection}", LONGEST_DELAY)

    def __len__(self) -> int:
        return len(self._base)

    @property
    def largest_sums(self) -> tuple[float, float]:
        (gained, lost), high, low = self._base.largest_sums, max(self._gains.max(), 0), max(-self._gains.min(), 0)
        return float(gained * high), float(max(lost * high, gained * low))

    @property
    def listed(self) -> "Scaled":
        return Scaled(self.projection, self._context, self._base.listed, self._weights, self._delays)

    def of_row(self, row: int) -> "Scaled":
        weights, delays = (each if each is None else each[[row % len(each)]] for each in (self._weights, self._delays))
        return Scaled(self.projection, self._context, self._base, weights, delays)

    def with_weights(self, weight: SynapseValue | ByRow, now: Occasion) -> Synapses:
        if isinstance(weight, ByRow):
            return Scaled(self.projection, self._context, self._base, weight.values, self._delays)
        base = self._base.with_weights(weight, now)
        return base if self._delays is None else Scaled(self.projection, self._context, base, None, self._delays)

    def connections(self) -> Connections:
        made = self._base.connections()
        if self._weights is not None:
            weight = self.projection.unit.from_inner(FixedPoint(self._gains[:1], self.exponent).values)
            made = replace(made, weight=weight.repeat(len(made)))
        if self._delays is not None:
            made = replace(made, delay=self._context.clock.time(self._steps[:1] * 1.0).repeat(len(made)))
        return made

    def fanouts(self, source: int, receivers: Receivers) -> Iterator[plan.Fanout | plan.DrawnFanout]:
        def scaled(exponent: int) -> Array:
            return self._gains << max(self.exponent - exponent, 0)

        exponents, own = dict(receivers.values()), self._base.exponent
        if self._delays is None:
            for each in self._base.fanouts(source, {inlet: (to, own) for inlet, (to, _) in receivers.items()}):
                yield replace(each, gains=scaled(exponents[each.receiver]))
            return
        for inlet in self.inlets:  # The base has no delay, and so a lag of one step.
            used = (self._steps > 0) == inlet.jumps if len(self.inlets) > 1 else np.ones(len(self._steps), bool)
            shifts, (receiver, exponent) = self._steps - inlet.jumps, receivers[inlet]
            for each in self._base.fanouts(source, {self._base.inlets[0]: (receiver, own)}) if used.any() else ():
                yield replace(each, gains=scaled(exponent) * used, shifts=np.where(used, shifts, shifts[used][0]))


class Separate(Synapses):
    """A table of synapses for each realization."""

    def __init__(self, projection: Projection, context: BuildContext, parts: Sequence[Synapses]) -> None:
        super().__init__(projection, context)
        self._parts = parts
        self.exponent = min((each.exponent for each in parts if any(each.largest_sums)), default=0)

    def __len__(self) -> int:
        if len(lengths := set(map(len, self._parts))) > 1:
            raise InputError(f"{self.projection} has another number of synapses in each realization; see connections()")
        return lengths.pop()

    @cached_property
    def largest_sums(self) -> tuple[float, float]:
        gained, lost = np.max([np.ldexp(x.largest_sums, x.exponent - self.exponent) for x in self._parts], axis=0)
        return float(gained), float(lost)

    @property
    def listed(self) -> "Separate":
        return Separate(self.projection, self._context, [each.listed for each in self._parts])

    def of_row(self, row: int) -> Synapses:
        return self._parts[row]

    def connections(self) -> Connections:
        return self._parts[0].connections()

    def fanouts(self, source: int, receivers: Receivers) -> Iterator[plan.Fanout | plan.DrawnFanout]:
        for row, part in enumerate(self._parts):
            yield from (replace(each, row=row) for each in part.fanouts(source, receivers))


def reweighted(declared: Synapses, weight: SynapseValue | ByRow, context: BuildContext, now: Occasion) -> Synapses:
    if isinstance(declared, Separate) or (isinstance(weight, ByRow) and weight.values.ndim == 2):
        rows = range(len(context.realizations))
        weights = [np.asarray(weight.values[row]) if isinstance(weight, ByRow) else weight for row in rows]
        parts = [reweighted(declared.of_row(row), weights[row], context, now) for row in rows]
        return Separate(declared.projection, context, parts)
    if isinstance(declared, Scaled):
        return declared.with_weights(weight, now)
    assert isinstance(declared, SharedSynapses)
    if isinstance(weight, ByRow):
        return Scaled(declared.projection, context, declared, weight.values, None)
    return declared.with_weights(weight, now)


def synapses_of(projection: Projection, context: BuildContext) -> Synapses:
    def shared(variant: Projection) -> SharedSynapses:
        if projection.name not in context.shared:
            context.shared[projection.name] = shared_synapses(variant, context)
        return context.shared[projection.name]

    declared, numbers = (projection.weight, projection.delay), context.realizations
    weights, delays = swept = [
        rows_for(each.values, numbers, f"the {name} of {projection}") if isinstance(each, PerRealization) else None
        for name, each in zip(("weight", "delay"), declared, strict=True)
    ]
    if projection.is_separate:
        made: dict[int, Synapses] = {}
        for row, number in enumerate(numbers.tolist()):
            if number not in made:
                weight, delay = (
                    x if own is None else np.asarray(own[row]) for x, own in zip(declared, swept, strict=True)
                )
                made[number] = shared_synapses(projection.variant(weight, delay, number), context)
        return Separate(projection, context, [made[number] for number in numbers.tolist()])
    if weights is None and delays is None:
        return shared(projection)
    weight, delay = declared[0] if weights is None else np.ones(()), declared[1] if delays is None else np.zeros(())
    return Scaled(projection, context, shared(projection.variant(weight, delay)), weights, delays)
