"""What one simulation adds to a network's description, and how it turns declared values into numbers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..algebra.expr import Array, Expr, Type, symbols
from ..algebra.random import Key, stream_key
from ..clock import Clock
from ..equations.symbols import Draw, Supplied
from ..errors import InputError
from ..network.declared import Declared
from ..network.population import Selection
from ..recipes import Drawer, Formula
from ..values.distributions import Distribution, Normal, Uniform
from ..values.per_realization import PerRealization, rows_for
from ..values.sampled import Sampled
from .drawing import draw
from .fields import Field, evaluate_field

FEWEST_ON_DEVICE, LEAST_WORTH_COMPILING = 5000, 1_500_000  # draws


@dataclass(frozen=True, eq=False)
class Setting:
    clock: Clock
    real: Type
    seed: int
    realizations: Array
    #: Gives a device that can draw, if there is one. It is asked only for work that repays a compiling.
    find_drawer: Callable[[], Drawer | None]
    #: About how many random numbers the whole network needs.
    draws: float
    #: What the divisions of a simulation draw only once, by name.
    shared: dict[str, Any]

    def drawer_for(self, draws: float) -> Drawer | None:
        return (
            self.find_drawer()
            if draws >= FEWEST_ON_DEVICE and max(draws, self.draws) >= LEAST_WORTH_COMPILING
            else None
        )

    def key(self, *identity: str) -> Key:
        return stream_key(self.seed, *identity)

    def field(
        self,
        value: Declared,
        neurons: Selection,
        identity: tuple[str, str],
        what: str,
        known: Mapping[str, Field],
        now: int = 0,
    ) -> Field:
        """A value for `neurons`. An expression reads the fields `known`, which cover the whole population."""
        if isinstance(value, Sampled):
            return Field(self._own_realizations(value, what), self.clock.interval(value.every, what), now)
        if isinstance(value, PerRealization):
            return Field.fixed(rows_for(value.values, self.realizations, what).reshape(len(self.realizations), -1))
        if isinstance(value, np.ndarray):
            return Field.fixed(value)
        if isinstance(value, Distribution):
            return self._drawn(value, neurons, identity, now)
        assert isinstance(value, Expr)
        reads = {name: self._read(name, neurons, identity, known, now) for name in symbols(value)}
        field = evaluate_field(value, reads)
        if not np.isfinite(field.values).all():
            raise InputError(f"{what} must be finite, but its expression gives NaN or infinity")
        return field

    def _own_realizations(self, value: Sampled, what: str) -> Array:
        if not value.per_realization:
            return value.values
        return rows_for(value.values.swapaxes(0, 1), self.realizations, what).swapaxes(0, 1)

    def _drawn(self, distribution: Distribution, neurons: Selection, identity: tuple[str, ...], now: int) -> Field:
        formula = Formula.of(distribution.draw, self.key(*identity, f"at step {now}"))
        if drawer := self.drawer_for(len(self.realizations) * len(neurons)):
            return Field.fixed(drawer.values(formula, self.realizations, neurons.ids))
        return Field.fixed(draw(formula, self.realizations[:, None], neurons.ids)[0])

    def _read(
        self, name: Any, neurons: Selection, identity: tuple[str, str], known: Mapping[str, Field], now: int
    ) -> Field:
        if isinstance(name, Draw):
            distribution = Uniform(0, 1) if name.kind == "rand" else Normal(0, 1)
            return self._drawn(distribution, neurons, (*identity, name.label), now)
        if isinstance(name, Supplied):
            supplied = {"t": self.clock.time(now), "dt": self.clock.dt, "i": neurons.ids, "N": neurons.population.size}
            return Field.fixed(np.asarray(supplied[name.value], float))
        values = known[name].at(now)
        return Field.fixed(values[:, neurons.ids] if values.shape[1] > 1 else values)
