"""What one simulation adds to a network's description."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..algebra.expr import Expr, symbols
from ..algebra.random import Key, stream_key
from ..base.arrays import Array, Type
from ..base.clock import Clock
from ..base.streams import Stream
from ..equations.symbols import Draw
from ..network.pair_expression import PairExpression
from ..plan.edge_lists import EdgeLister
from ..plan.formulas import Formula, draw_values
from ..plan.nearby import NearbySearch, Partners
from ..plan.recipes import Measurer
from ..values.distributions import Distribution


class Occasion(NamedTuple):
    """When a value was declared or set. It is part of the name of the value's random stream."""

    step: int = 0
    #: How often the same thing was already drawn at that step.
    repeat: int = 0

    def __str__(self) -> str:
        return Stream.REPEATED.format(step=self.step, repeat=self.repeat) if self.repeat else str(self.step)


#: That of the declared values.
START = Occasion()


def is_random(value: Any) -> bool:
    expr = value.expr if isinstance(value, PairExpression) else value
    return isinstance(value, Distribution) or (
        isinstance(expr, Expr) and any(isinstance(x, Draw) for x in symbols(expr))
    )


class Sampling(Protocol):
    """A back end's choice of where to draw. Its methods are described with the fields of `BuildContext`."""

    def values(self, formula: Formula, rows: Array, positions: Array) -> Array: ...

    def lister_for(self, edges: float, /) -> EdgeLister | None: ...

    def find_nearby(self, search: NearbySearch) -> Sequence[Partners]: ...

    def measurer_for(self, synapses: float) -> Measurer | None: ...


@dataclass(frozen=True, eq=False)
class BuildContext:
    """All that lowering needs beside the network."""

    clock: Clock
    real: Type
    seed: int
    realizations: Array
    #: Evaluates a formula for many realizations and elements. Whatever does it gives the bits of `draw_values`.
    draw_values: Callable[[Formula, Array, Array], Array] = draw_values
    #: The wiring that the divisions of a simulation have in common, by the name of its projection.
    shared: dict[str, Any] = field(default_factory=dict)
    #: If given, wiring is drawn for only so many sources, or targets if it is they that draw.
    sampled_rows: int | None = None
    #: If given, it takes the place of `seed` for what differs from trial to trial.
    noise_seed: int | None = None
    #: Gives a device that would list so many edges sooner than the host, if there is one.
    lister_for: Callable[[float], EdgeLister | None] = lambda edges: None
    #: Positions that were drawn, within a box of side 1, by their stream's key and the bytes of their neurons' ids.
    unit_positions: dict[tuple[Key, bytes], Array] = field(default_factory=dict)
    #: Runs a search for nearby partners. Whatever does it finds those that the host does.
    find_nearby: Callable[[NearbySearch], Sequence[Partners]] = NearbySearch.on_host
    #: Finds a device's way to measure the values of so many synapses. With None, the host is to list them instead.
    measurer_for: Callable[[float], Measurer | None] = lambda count: None

    def drawing_with(self, sampling: Sampling) -> "BuildContext":
        """The same, with a device to take over the drawing where that repays."""
        return replace(
            self,
            draw_values=sampling.values,
            lister_for=sampling.lister_for,
            find_nearby=sampling.find_nearby,
            measurer_for=sampling.measurer_for,
        )

    @property
    def noise(self) -> "BuildContext":
        """The context for what is new in each trial: noise, start values of cells, and values that are set."""
        return self if self.noise_seed is None else self._with_noise_seed

    @cached_property
    def _with_noise_seed(self) -> "BuildContext":
        assert self.noise_seed is not None
        return replace(self, seed=self.noise_seed, noise_seed=None)

    def rows(self, count: int) -> Array:
        """Those for which wiring is drawn, evenly spread."""
        wanted = min(self.sampled_rows or count, count)
        return np.arange(wanted) * count // max(wanted, 1)

    def key(self, *identity: str) -> Key:
        """That of the random stream with this name and these labels."""
        return stream_key(self.seed, *map(str, identity))
