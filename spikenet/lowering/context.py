"""What one simulation adds to a network's description, and how it turns declared values into numbers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..algebra.expr import Expr, symbols
from ..algebra.random import Key, stream_key
from ..base.arrays import Array, Type
from ..base.clock import Clock
from ..base.errors import InputError
from ..equations.symbols import Draw, Supplied
from ..network.declared import Declared
from ..network.placement import DistanceExpression
from ..network.population import Selection
from ..plan.drawing import draw
from ..plan.recipes import Formula, Sampler
from ..values.distributions import Distribution, Normal, Uniform
from ..values.per_realization import PerRealization, rows_for
from ..values.sampled import Sampled
from .values.fields import Field, evaluate_field

FEWEST_ON_DEVICE, LEAST_WORTH_COMPILING = 5000, 1_500_000  # draws


class Occasion(NamedTuple):
    """When a value is given. It is part of the name of the value's random stream."""

    step: int = 0
    #: How often the same thing was already drawn at that step.
    repeat: int = 0

    def __str__(self) -> str:
        return f"{self.step}, repeat {self.repeat}" if self.repeat else str(self.step)


#: That of the declared values.
START = Occasion()


def is_random(value: Any) -> bool:
    expr = value.expr if isinstance(value, DistanceExpression) else value
    return isinstance(value, Distribution) or (
        isinstance(expr, Expr) and any(isinstance(x, Draw) for x in symbols(expr))
    )


@dataclass(frozen=True, eq=False)
class BuildContext:
    clock: Clock
    real: Type
    seed: int
    realizations: Array
    #: Gives a device that can draw, if there is one. It is asked only for work that repays a compiling.
    find_drawer: Callable[[], Sampler | None]
    #: About how many random numbers the whole network needs.
    draws: float
    #: What the divisions of a simulation draw only once, by name.
    shared: dict[str, Any]
    #: If given, wiring is drawn for only so many sources, or targets if it is they that draw.
    sampled_rows: int | None = None

    def rows(self, count: int) -> Array:
        """Those for which wiring is drawn, evenly spread."""
        wanted = min(self.sampled_rows or count, count)
        return np.arange(wanted) * count // max(wanted, 1)

    def drawer_for(self, draws: float) -> Sampler | None:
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
        now: Occasion = START,
    ) -> Field:
        """A value for `neurons`. An expression reads the fields `known`, which cover the whole population."""
        if isinstance(value, Sampled):
            return Field(self._own_realizations(value, what), self.clock.interval(value.every, what), now.step)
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

    def _drawn(self, distribution: Distribution, neurons: Selection, identity: tuple[str, ...], now: Occasion) -> Field:
        formula = Formula.of(distribution._draw, self.key(*identity, f"at step {now}"))
        if drawer := self.drawer_for(len(self.realizations) * len(neurons)):
            return Field.fixed(drawer.values(formula, self.realizations, neurons.ids))
        return Field.fixed(draw(formula, self.realizations[:, None], neurons.ids)[0])

    def _read(
        self, name: Any, neurons: Selection, identity: tuple[str, str], known: Mapping[str, Field], now: Occasion
    ) -> Field:
        if isinstance(name, Draw):
            distribution = Uniform(0, 1) if name.kind == "rand" else Normal(0, 1)
            return self._drawn(distribution, neurons, (*identity, name.label), now)
        if isinstance(name, Supplied):
            supplied = {
                "t": self.clock.time(now.step),
                "dt": self.clock.dt,
                "i": neurons.ids,
                "N": neurons.population.size,
            }
            return Field.fixed(np.asarray(supplied[name.value], float))
        values = known[name].at(now.step)
        return Field.fixed(values[:, neurons.ids] if values.shape[1] > 1 else values)
