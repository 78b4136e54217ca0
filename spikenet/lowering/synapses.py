"""A projection's synapses as tables: drawn, rounded, and grouped by source."""

from collections.abc import Iterator
from copy import copy
from functools import cached_property
from typing import Self

import numpy as np

from .. import plan
from ..algebra.expr import I32, Array
from ..network.population import Cells
from ..network.projection import LONGEST_DELAY, Connections, Projection, SynapseValue
from ..values.distributions import Distribution
from .cells import Inlet
from .edge_values import EdgeValues
from .fixed_point import FixedPoint, quantize, quantize_drawn
from .setting import Setting


def stable_order(keys: Array) -> Array | slice:
    """Sorts by small whole numbers. Sorting each with its index is several times faster than `argsort`."""
    if (keys[1:] >= keys[:-1]).all():
        return slice(None)
    return np.sort(keys.astype(np.int64) << 32 | np.arange(len(keys))) & 0xFFFFFFFF


def _pick(values: Array, which: Array | slice) -> Array:
    return values[which] if values.ndim else values


def _single_if_equal(values: Array) -> Array:
    return np.asarray(values[0]) if values.ndim and len(values) and (values == values[0]).all() else values


class Synapses:
    def __init__(self, projection: Projection, setting: Setting) -> None:
        self.projection, self._setting = projection, setting
        self._values = EdgeValues(projection, setting)
        self.edges = self._values.edges
        weight, delay = (self._values.by_edge(each, True) for each in (projection.weight, projection.delay))
        if isinstance(delay, Distribution):
            delay = self._values.drawn(delay, "delays", None if isinstance(weight, Distribution) else weight)
        steps = setting.clock.steps(delay, f"a delay of {projection}", LONGEST_DELAY)
        self.delays = _single_if_equal(np.asarray(steps).astype(np.uint16))
        self.weights = self._fixed(weight, now=0)

    def __len__(self) -> int:
        return len(self.edges.pre)

    def with_weights(self, weight: SynapseValue, now: int) -> Self:
        changed = copy(self)
        changed.weights = self._fixed(self._values.by_edge(weight, False), now)
        vars(changed).pop("largest_sum", None)
        return changed

    def _fixed(self, weight: SynapseValue, now: int) -> FixedPoint:
        real, what = self._setting.real, f"the weights of {self.projection}"
        if isinstance(weight, Distribution):
            drawn = self._values.drawn(weight, f"weights at step {now}", self.delays)
            return quantize_drawn(drawn, weight.typical_size, real, what)
        return quantize(_single_if_equal(weight), self.edges.post, real, what)

    @cached_property
    def largest_sum(self) -> float:
        """The most, in size, that one target can get from a spike in every source; in units of the weights' quantum."""
        integers, post = self.weights.integers, self.edges.post
        if not integers.ndim:
            return float(abs(integers)) * float(np.bincount(post).max(initial=0))
        return float(np.bincount(post, abs(integers)).max(initial=0))

    @property
    def inlets(self) -> list[Inlet]:
        """These follow from what was declared, not from what was drawn, so that another seed needs no compiling."""
        projection, cells = self.projection, self.projection.post.population
        assert isinstance(cells, Cells)
        if not cells.model.tests(projection.variable):
            return [Inlet(projection.variable, jumps=False)]
        possible = {False: projection.may_be_immediate, True: projection.may_be_delayed}
        return [Inlet(projection.variable, jumps) for jumps in possible if possible[jumps]]

    def fanouts(self, source: int, receivers: dict[Inlet, tuple[plan.Receiver, int]]) -> Iterator[plan.Fanout]:
        """`receivers` holds each inlet's receiver, and the exponent of its sums."""
        projection, inlets = self.projection, self.inlets
        sources, targets = projection.pre.ids.astype(I32)[self.edges.pre], projection.post.ids.astype(I32)
        by_source = stable_order(sources)
        for inlet in inlets:
            which = by_source
            if len(inlets) > 1:
                which = np.arange(len(self))[by_source]
                which = which[np.broadcast_to((_pick(self.delays, which) > 0) == inlet.jumps, which.shape)]
            if not len(sources[which]):
                continue
            receiver, exponent = receivers[inlet]
            yield plan.Fanout(
                source=source,
                receiver=receiver,
                starts=np.searchsorted(sources[which], np.arange(projection.pre.population.size + 1, dtype=I32)),
                targets=targets[self.edges.post[which]],
                lags=np.asarray(_pick(self.delays, which).astype(I32) + (0 if inlet.jumps else 1)),
                amounts=np.asarray(_pick(self.weights.integers, which) << max(self.weights.exponent - exponent, 0)),
            )

    def connections(self) -> Connections:
        return self._values.connections(self.weights.values, self._setting.clock.time(self.delays * 1.0))
