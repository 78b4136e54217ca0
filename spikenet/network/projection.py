"""Directed, weighted edges: synapses that carry spikes, and graded ones that carry a variable."""

from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np

from ..algebra.expr import symbols
from ..base.arrays import Array
from ..base.errors import InputError
from ..base.frozen import Frozen
from ..base.quantities import MILLISECOND, Unit, inner_unit, magnitude, require_unit
from ..equations.tolerance import TOLERANCE
from ..values.distributions import Distribution
from ..values.per_realization import PerRealization
from .declared import require_never_negative
from .placement import DistanceExpression
from .population import Selection
from .wiring import ByDistance, FixedInDegree, FixedOutDegree, FixedTotal, as_wiring

#: An array is one value, one for each synapse, or a matrix that broadcasts to [source, target].
SynapseValue: TypeAlias = Array | Distribution | DistanceExpression | PerRealization

LONGEST_DELAY = 2**16 - 1  # steps


def synapse_value(value: Any, unit: Unit, ends: tuple[int, int], count: int | None, what: str) -> SynapseValue:
    if isinstance(value, Distribution | PerRealization):
        require_unit(value.unit, unit, what, value)
        if isinstance(value, PerRealization) and value.values.shape[1:] not in ((), (count,)):
            listed = "" if count is None else f" or {count}"
            raise InputError(f"{what} needs 1{listed} for each realization, but has {value.values.shape[1]} values")
        return value
    if isinstance(value, str | DistanceExpression):
        return DistanceExpression(value, unit, None, what) if isinstance(value, str) else value
    numbers = magnitude(value, unit, what)
    is_matrix = numbers.ndim == 2 and all(length in (1, end) for length, end in zip(numbers.shape, ends, strict=True))
    if numbers.ndim and not is_matrix and numbers.shape != (count,):
        listed = "" if count is None else f", {count} values"
        raise InputError(
            f"{what} needs one value, a distribution{listed} or a matrix of shape {ends}, but has shape {numbers.shape}"
        )
    return numbers


class Wired(Frozen):
    """Two selections and a rule that joins them."""

    noun: str

    def __init__(
        self, name: str, pre: Selection, post: Selection, wiring: Any, values_listed: bool, self_connections: bool
    ) -> None:
        self.name, self.pre, self.post, self.ends = name, pre, post, (len(pre), len(post))
        self.wiring = as_wiring(wiring, *self.ends, values_listed, str(self))
        self.skips_self = not self_connections and pre.population is post.population
        self._require_partners()
        if isinstance(self.wiring, ByDistance):
            self.space()

    @property
    def reads_distances(self) -> bool:
        values = (each for each in vars(self).values() if isinstance(each, DistanceExpression))
        return isinstance(self.wiring, ByDistance) or any("d" in symbols(each.expr) for each in values)

    def space(self) -> Array:
        """The periods of the space that both ends lie in.

        :meta private:
        """
        one, other = (end.population.placement for end in (self.pre, self.post))
        if one is None or other is None:
            name = (self.pre if one is None else self.post).population.name
            raise InputError(f"{self} needs distances, but population {name!r} has no positions; call place() first")
        if len(one.periods) != len(other.periods) or not np.allclose(one.periods, other.periods, 0, TOLERANCE):
            raise InputError(f"{self} needs distances, but its ends differ in their axes or their periodic edges")
        return one.periods

    def _require_partners(self) -> None:
        """A rule that draws partners needs some to draw from."""

        def lacks(choosers: Selection, pool: Selection) -> bool:
            only_itself = self.skips_self and len(pool) == 1 and pool.ids[0] in choosers.ids
            return len(choosers) > 0 and (len(pool) == 0 or only_itself)

        match self.wiring:
            case FixedInDegree(k=wanted):
                stuck = lacks(self.post, self.pre)
            case FixedOutDegree(k=wanted):
                stuck = lacks(self.pre, self.post)
            case FixedTotal(n=wanted):
                stuck = 0 in self.ends or (self.ends == (1, 1) and lacks(self.pre, self.post))
            case _:
                return
        if wanted and stuck:
            raise InputError(f"{self}: {self.wiring} has no partner to draw")

    def __str__(self) -> str:
        return f"{self.noun} {self.name!r}"

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}: {self.wiring}>"


def is_listed(value: Any) -> bool:
    if isinstance(value, PerRealization):
        return value.values.ndim > 1
    return isinstance(value, list | tuple) or np.ndim(getattr(value, "magnitude", value)) > 0


class Weighted(Wired):
    """Edges with a weight, in `unit`, that act on a variable of their targets."""

    def __init__(
        self,
        name: str,
        ends: tuple[Selection, Selection],
        variable: str,
        unit: Unit,
        wiring: Any,
        weight: Any,
        self_connections: bool,
    ) -> None:
        super().__init__(name, *ends, wiring, is_listed(weight), self_connections)
        self.variable, self.unit = variable, unit
        self.listed_count = self.wiring.listed_count(*self.ends)
        self.weight = self.declare_weight(weight, self.listed_count)

    def declare_weight(self, weight: Any, count: int | None) -> SynapseValue:
        return self._checked(weight, self.unit, count, f"the weight of {self}")

    def _checked(self, given: Any, unit: Unit, count: int | None, what: str) -> SynapseValue:
        value = synapse_value(given, unit, self.ends, count, what)
        if isinstance(value, DistanceExpression) and "d" in symbols(value.expr):
            self.space()
        return value


class Projection(Weighted):
    """The synapses made by one call of `Network.connect`."""

    noun = "projection"
    # In steps.
    shortest_delay: int
    may_be_delayed: bool

    def __init__(
        self,
        name: str,
        pre: Selection,
        post: Selection,
        variable: str,
        wiring: Any,
        weight: Any,
        delay: Any,
        self_connections: bool,
        shared: bool,
        unit: Unit | None = None,
    ) -> None:
        unit = unit or post.population.units[variable]
        super().__init__(name, (pre, post), variable, unit, wiring, weight, self_connections)
        what = f"the delay of {self}"
        self.shared = bool(shared)
        self.delay = np.zeros(()) if delay is None else self._checked(delay, MILLISECOND, self.listed_count, what)
        if not isinstance(self.delay, DistanceExpression):
            require_never_negative(self.delay, MILLISECOND, what)
        vars(self).update(self._limits_of(self.delay))

    def _limits_of(self, delay: SynapseValue) -> dict[str, Any]:
        given = delay.values if isinstance(delay, PerRealization) else delay
        # A distribution's far tail may be past the limit without ever being drawn, so only its low end is checked.
        low = given if isinstance(given, np.ndarray) else given.bounds[0] if isinstance(given, Distribution) else 0
        steps = self.post.population.clock.steps(low, f"the delay of {self}", LONGEST_DELAY)
        return {
            "shortest_delay": int(steps.min(initial=LONGEST_DELAY)),
            "may_be_delayed": not isinstance(given, np.ndarray) or bool((steps > 0).any()),
        }

    @property
    def may_be_immediate(self) -> bool:
        return self.shortest_delay == 0

    @property
    def varies(self) -> bool:
        """Whether each synapse has its own weight or delay.

        :meta private:
        """
        return any(
            is_listed(each) or isinstance(each, Distribution | DistanceExpression) for each in (self.weight, self.delay)
        )

    @property
    def is_separate(self) -> bool:
        """Whether each realization needs its own table of synapses.

        :meta private:
        """
        return not self.shared or any(isinstance(x, PerRealization) and is_listed(x) for x in (self.weight, self.delay))

    def variant(self, weight: SynapseValue, delay: SynapseValue, realization: int | None = None) -> Self:
        """With other values. Wiring that is not shared takes its random numbers from a name of its own.

        :meta private:
        """
        name = self.name if self.shared else f"{self.name} in realization {realization}"
        return self._changed(name=name, weight=weight, delay=delay, **self._limits_of(delay))


class Sum(Weighted):
    """The graded synapses made by one call of `Network.sum`."""

    noun = "sum"

    def __init__(
        self,
        name: str,
        pre: Selection,
        source: str,
        post: Selection,
        variable: str,
        wiring: Any,
        weight: Any,
        self_connections: bool,
    ) -> None:
        read, written = pre.population.units[source], post.population.units[variable]
        unit = written if read.name == "1" else inner_unit(written.dimension / read.dimension)
        super().__init__(name, (pre, post), variable, unit, wiring, weight, self_connections)
        self.source = source


@dataclass(frozen=True)
class Connections:
    """The edges of a projection, sum or coupling, as `Simulation.connections` returns them.

    Each array is indexed [edge], and `len` gives their number.

    Attributes
    ----------
    pre, post : ndarray
        Each edge's ends, as indices within the source and target selections, as `Edges` takes them.
    pre_ids, post_ids : ndarray
        The same neurons' indices in their populations, as in `Spikes.ids`.
    weight : ndarray
        The weights as they are used, after rounding, in their declared unit. For junctions, the present conductance.
    delay : ndarray
        The delays in ms, after rounding.
    """

    pre: Array
    post: Array
    pre_ids: Array
    post_ids: Array
    weight: Array
    delay: Array

    def __len__(self) -> int:
        return len(self.pre)
