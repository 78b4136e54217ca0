"""The one description of edges: static and plastic synapses, graded synapses and gap junctions are all a Projection."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple, Self

import numpy as np

from ..algebra.expr import Expr, symbols
from ..base.arrays import Array
from ..base.clock import LONGEST_DELAY
from ..base.errors import InputError
from ..base.frozen import Frozen, detached
from ..base.quantities import MILLISECOND, NUMBER, Unit, require_unmasked
from ..base.streams import Stream
from ..equations.bound_synapse import BoundSynapse
from ..equations.junction import Junction
from ..equations.symbols import Draw
from ..equations.synapse import Synapse, event_of, pathway_name
from ..equations.tolerance import TOLERANCE
from ..values.distributions import Distribution
from ..values.per_realization import PerRealization
from .declared import require_never_negative
from .edge_values import SynapseValue, is_listed, synapse_value
from .indexing import Members, indexed
from .pair_expression import OfPair, PairExpression, formula_of, read_of_pair, starts_differently, units_of_neurons
from .pairwise import Pairwise
from .population import Cells, Population, Selection
from .value_set import ModelValues
from .wiring import ByDistance, FixedDegree, FixedTotal, Wiring, as_wiring


class End(IntEnum):
    """The cells that an edge joins: its source, its target, and for some synapses a third, such as an astrocyte."""

    PRE = 0
    POST = 1
    THIRD = 2

    def key(self, name: str) -> str:
        """What a synapse calls one of that cell's variables."""
        return f"{name}_{self.name.lower()}"


#: The end whose spikes run the statements of an event.
SPIKING_END = {"on_pre": End.PRE, "on_post": End.POST}


class NeuronVariable(NamedTuple):
    """A variable or parameter of the neurons at one end of a projection."""

    end: End
    population: Population
    name: str


class Output(NamedTuple):
    """How the edges of a projection act on the neurons at one end."""

    variable: NeuronVariable
    #: The variable is made their sum on every step. Otherwise each spike adds to it.
    is_summed: bool


class SameAs(Wiring):
    """The wiring of another projection: the same edges in the same order, by their indices within the selections."""

    kind = "same_as"

    def __init__(self, original: Projection) -> None:
        self.original = original

    def check(self, sources: int, targets: int, what: str) -> None:
        if (sources, targets) != self.original.ends:
            raise InputError(
                f"{what} has {sources} sources and {targets} targets, so it cannot reuse the wiring of "
                f"{self.original}, which has {self.original.ends[0]} and {self.original.ends[1]}"
            )

    def listed_count(self, sources: int, targets: int) -> int | None:
        return self.original.count if self.original.is_two_way else self.original.listed_count

    def expected_count(self, sources: int, targets: int) -> float:
        return self.original.expected_count

    def __repr__(self) -> str:
        return f"that of {self.original}"


class Projection(Frozen):
    """The edges made by one call of `Network.connect`, `sum` or `couple`: synapses, graded synapses or gap junctions.

    Pass it to `Simulation.get`, `set` and `connections`. `projection[10:20]` selects some of its edges, in the order of
    `connections`. Edges that have a model can also be recorded. Pass it as the wiring of another projection to
    give that the same edges.

    Attributes
    ----------
    name : str
        Its name in the network.
    pre, post : Selection
        Its sources and its targets; for junctions, sides 1 and 2.
    third : Selection or None
        The cells that its synapses have as a third end, if any.
    wiring : Wiring
        The rule that joins them.
    """

    _internal = (
        "pathway_delays delays checked_delay may_be_immediate is_clock_driven can_jump "
        "outputs reads state skips_self listed_count carries_spikes is_two_way expected_count is_separate "
        "runs_alone reads_distances space checked_value variant shortest_delay may_be_delayed "
        "original drawn_by differs_by_realization has_varying_count require_readable realization partner_counts "
        "has_own_edges require_partners with_delay third_index selections is_exact declared_name"
    )

    def __init__(
        self,
        name: str,
        pre: Selection,
        post: Selection,
        wiring: Any,
        outputs: Sequence[Output],
        reads: Mapping[str, NeuronVariable] | None = None,
        *,
        weight: Any = 1,
        unit: Unit = NUMBER,
        delay: Any = None,
        self_connections: bool = True,
        shared: bool = True,
        exact: bool = False,
        lists_values: bool = False,
        is_two_way: bool = False,
    ) -> None:
        """`lists_values` says that some value other than the weight has an entry for each edge."""
        self.name, self.pre, self.post, self.ends = name, pre, post, (len(pre), len(post))
        self.is_two_way, self.is_exact = is_two_way, bool(exact)
        #: Its variants keep this one.
        self.declared_name = name
        #: The edges' model and its values, if they have one.
        self.state: ModelValues | None = None
        self.outputs, self.unit, self.shared = tuple(outputs), unit, bool(shared)
        #: What the edges read of their neurons, by the names that it has for them.
        self.reads = dict(reads or {})
        self.skips_self = not self_connections and pre.population is post.population
        self.wiring = self._checked_wiring(wiring, lists_values or is_listed(weight))
        self._require_partners()
        if isinstance(self.wiring, ByDistance):
            self.space()
        #: For a variant, the realization whose edges it has.
        self.realization: int | None = None
        self.listed_count = self.wiring.listed_count(*self.ends)
        #: None if it is known only once the wiring is drawn.
        self.count: int | None = (
            self.original.count if self.original else None if self.skips_self else self.listed_count
        )
        self.weight = self.checked_value(weight, unit, self.listed_count, "weight")
        self.delay = self.checked_delay(delay)
        self.shortest_delay, self.may_be_delayed = self._limits_of(self.delay)
        #: Those of the model's pathways that do not take `delay`, by name.
        self.pathway_delays: Mapping[str, SynapseValue] = {}
        #: The neurons whose spikes run the model's `on_modulator`.
        self.modulator: Selection | None = None
        self.third: Selection | None = None
        #: Each synapse's cell within `third`. Those with a negative one have none.
        self.third_index: SynapseValue | None = None

    @property
    def selections(self) -> dict[End, Selection]:
        """The cells at each end that it has."""
        ends = zip(End, (self.pre, self.post, self.third), strict=True)
        return {end: cells for end, cells in ends if cells is not None}

    def _checked_wiring(self, given: Any, values_listed: bool) -> Wiring:
        if isinstance(given, str):
            given = Pairwise(given)
        if isinstance(given, Projection):
            same_ends = (np.array_equal(a.ids, b.ids) for a, b in ((self.pre, given.pre), (self.post, given.post)))
            if self.skips_self and not (given.skips_self and given.is_two_way >= self.is_two_way and all(same_ends)):
                needed = "a coupling" if self.is_two_way else "a projection with self_connections=False"
                raise InputError(
                    f"{self} joins no neuron to itself, so it can only reuse the wiring of {needed} on the same neurons"
                )
            given = SameAs(given)
        rule = as_wiring(given, *self.ends, values_listed, str(self))
        if isinstance(rule, Pairwise):
            rule = rule.between(units_of_neurons(self.pre.population, self.post.population), str(self))
            self.require_readable([each.expr for each in rule.expressions])
            if self.is_two_way and self.skips_self and any(each.is_random for each in rule.expressions):
                raise InputError(f"{self} gives each pair one chance, so its rule cannot call rand(); use p= alone")
        return rule

    @property
    def original(self) -> Projection | None:
        """The projection whose wiring it reuses, if it does."""
        return self.wiring.original if isinstance(self.wiring, SameAs) else None

    @property
    def drawn_by(self) -> Wiring:
        """The rule that its edges come from."""
        return self.original.drawn_by if self.original else self.wiring

    def _end_of(self, read: OfPair) -> Population:
        return (self.pre if read.is_source else self.post).population

    def _reads_varying(self, values: Iterable[Any]) -> bool:
        """Whether any of them is an expression in neurons' values that differ between realizations."""
        reads = read_of_pair(*(each.expr for each in values if isinstance(each, PairExpression)))
        return any(x.kind == "value" and starts_differently(self._end_of(x), x.name) for x in reads)

    @property
    def _has_varying_wiring(self) -> bool:
        if self.original:
            return self.original._has_varying_wiring or not self.original.shared
        return bool(self.wiring.swept) or self._reads_varying(self.wiring.expressions)

    @property
    def has_varying_count(self) -> bool:
        """Whether the number of edges can differ between realizations."""
        if self.original:
            return self.original.has_varying_count
        return self._has_varying_wiring or (not self.shared and self.wiring.has_random_count)

    @property
    def differs_by_realization(self) -> bool:
        """Whether its edges, or the expressions for their weights and delays, must be worked out for each."""
        values = (self.weight, *self.delays, self.third_index)
        return not self.shared or self._has_varying_wiring or self._reads_varying(values)

    @property
    def carries_spikes(self) -> bool:
        return not all(output.is_summed for output in self.outputs)

    @property
    def is_clock_driven(self) -> bool:
        """Whether its edges are synapses that advance on every step."""
        return self.state is not None and self.state.is_clock_driven

    @property
    def can_jump(self) -> bool:
        """Whether its delayed spikes land in Jump, if the threshold tests their variable."""
        return not (self.state and isinstance(self.state.model, BoundSynapse)) or self.state.model.can_jump

    @property
    def _noun(self) -> str:
        return "projection" if self.carries_spikes else "coupling" if self.is_two_way else "sum"

    @property
    def expected_count(self) -> float:
        return self.wiring.expected_count(*self.ends)

    @property
    def is_separate(self) -> bool:
        """Whether each realization needs its own table of synapses."""
        is_each_swept = any(isinstance(x, PerRealization) and is_listed(x) for x in (self.weight, self.delay))
        return self.differs_by_realization or is_each_swept

    @property
    def has_own_edges(self) -> bool:
        """Whether realizations differ in their edges or in their delays."""
        is_swept = any(isinstance(x, PerRealization) for x in (*self.delays, self.third_index))
        return self.differs_by_realization or is_swept

    @property
    def runs_alone(self) -> bool:
        """Whether realizations differ in edges that act on every step, which all those of a launch must share."""
        return self.has_own_edges and (self.is_clock_driven or not self.carries_spikes)

    @property
    def reads_distances(self) -> bool:
        of_state = self.state.values.values() if self.state else ()
        values = (*self.wiring.expressions, self.weight, *self.delays, self.third_index, *of_state)
        exprs = (x.expr if isinstance(x, PairExpression) else x for x in values if isinstance(x, PairExpression | Expr))
        return isinstance(self.wiring, ByDistance) or any(read.is_spatial for read in read_of_pair(*exprs))

    def require_readable(self, exprs: Iterable[Expr]) -> None:
        """Refuses expressions in what its pairs of neurons do not have."""
        for read in read_of_pair(*exprs):
            if read.is_spatial and read.axis >= (axes := len(self.space())):
                raise InputError(f"{self} reads the {'xyz'[read.axis]} axis, but its neurons lie on {axes} axes")
            cells = self._end_of(read)
            if isinstance(cells, Cells) and read.name in cells.model.equations.uses.columns:
                raise InputError(
                    f"{cells.describe(read.name)} is read by column, so it has no value for {self} to read"
                )
            formula = formula_of(cells, read.name)
            if formula is not None and any(isinstance(name, Draw) for name in symbols(formula)):
                raise InputError(f"{cells.describe(read.name)} is random, so {self} cannot read it")

    def space(self) -> Array:
        """The periods of the space that both ends lie in."""
        one, other = (end.population.placement for end in (self.pre, self.post))
        if one is None or other is None:
            name = (self.pre if one is None else self.post).population.name
            raise InputError(f"{self} needs distances, but population {name!r} has no positions; call place() first")
        if len(one.periods) != len(other.periods) or not np.allclose(one.periods, other.periods, 0, TOLERANCE):
            raise InputError(f"{self} needs distances, but its ends differ in their axes or their periodic edges")
        return one.periods

    def partner_counts(self, inward: bool) -> Array:
        """For each source, or if `inward` for each target, how many neurons it can be joined to."""
        rows, pool = (self.post, self.pre) if inward else (self.pre, self.post)
        return len(pool) - (pool.positions()[rows.ids] >= 0 if self.skips_self else np.zeros(len(rows), np.int64))

    def require_partners(self, wanted: Any) -> None:
        """Refuses degrees, or a total, for which its rule has too few partners to draw from."""
        rule, wanted = self.wiring, np.asarray(wanted)
        assert isinstance(rule, FixedDegree | FixedTotal)
        most = (
            self.partner_counts(rule.is_inward) if isinstance(rule, FixedDegree) else self.partner_counts(False).sum()
        )
        wanted, most = np.broadcast_arrays(wanted, most)
        if ((wanted > 0) & (most == 0)).any():
            raise InputError(f"{self}: {rule} has no partner to draw")
        if not rule.repeats and (over := wanted > most).any():
            raise InputError(
                f"{self}: {rule} needs {wanted[over][0]:,.0f} different partners, but there are {most[over][0]:,}"
            )

    def _require_partners(self) -> None:
        """Degrees from a distribution are checked once they are drawn."""
        match self.wiring:
            case FixedDegree(k=wanted) | FixedTotal(n=wanted) if not isinstance(wanted, Distribution):
                self.require_partners(wanted.values.max(axis=0) if isinstance(wanted, PerRealization) else wanted)

    def checked_value(self, given: Any, unit: Unit, count: int | None, name: str) -> SynapseValue:
        of_neurons = units_of_neurons(self.pre.population, self.post.population) if isinstance(given, str) else {}
        value = synapse_value(given, unit, self.ends, count, of_neurons, f"the {name} of {self}")
        self.require_readable([value.expr] if isinstance(value, PairExpression) else [])
        return value

    def checked_delay(self, given: Any, pathway: str | None = None) -> SynapseValue:
        name = "delay" if pathway is None else f"delay of pathway {pathway!r}"
        delay = np.zeros(()) if given is None else self.checked_value(given, MILLISECOND, self.listed_count, name)
        if not isinstance(delay, PairExpression):
            require_never_negative(delay, MILLISECOND, f"the {name} of {self}")
        return delay

    @property
    def delays(self) -> list[SynapseValue]:
        return [self.delay, *self.pathway_delays.values()]

    def may_be_immediate(self, label: str) -> bool:
        """Whether some spikes of a pathway can come without a delay."""
        delay = self.pathway_delays.get(
            pathway_name(label), self.delay if event_of(label) == "on_pre" else np.zeros(())
        )
        return self._limits_of(delay)[0] == 0

    def _limits_of(self, delay: SynapseValue) -> tuple[int, bool]:
        """The shortest delay in steps, and whether any can be longer than zero."""
        given = delay.values if isinstance(delay, PerRealization) else delay
        # A distribution's far tail may be past the limit without ever being drawn, so only its low end is checked.
        low = given if isinstance(given, np.ndarray) else given.bounds[0] if isinstance(given, Distribution) else 0
        steps = self.post.population.clock.steps(low, f"the delay of {self}", LONGEST_DELAY)
        return int(steps.min(initial=LONGEST_DELAY)), not isinstance(given, np.ndarray) or bool((steps > 0).any())

    def variant(self, weight: SynapseValue, delay: SynapseValue, realization: int | None = None) -> Self:
        """The same with other values. Wiring that is not shared takes its random numbers from a name of its own."""
        name = self.name if self.shared else Stream.UNSHARED.format(name=self.name, realization=realization)
        made = self.with_delay(delay)._changed(name=name, weight=weight)
        if realization is None:
            return made
        return made._changed(wiring=self.wiring.in_realization(realization), realization=realization)

    @property
    def synapse(self) -> Synapse | None:
        """The model that was given to `Network.connect`, if any."""
        return self.state.model.synapse if self.state and isinstance(self.state.model, BoundSynapse) else None

    @property
    def junction(self) -> Junction | None:
        """The model that was given to `Network.couple`, if any."""
        return self.state.model if self.state and isinstance(self.state.model, Junction) else None

    #: Python would index it without end, where the number of edges is not yet known.
    __iter__ = None

    def with_delay(self, delay: SynapseValue) -> Self:
        """The same variant with a delay that was set."""
        shortest, any_delay = self._limits_of(delay)
        return self._changed(delay=delay, shortest_delay=shortest, may_be_delayed=any_delay)

    def __getitem__(self, key: Any) -> EdgeSelection:
        require_unmasked(key, f"an index into {self}")
        if self.state is None and not self.shared and self.wiring.has_random_count:
            raise InputError(f"{self} has another number of synapses in each realization; see connections()")
        key = key[0] if isinstance(key, tuple) and len(key) == 1 else key  # np.where gives a tuple
        chosen = EdgeSelection(self, detached(key))
        if self.count is not None:
            chosen.among(self.count)
        return chosen

    def __str__(self) -> str:
        return f"{self._noun} {self.name!r}"

    def __repr__(self) -> str:
        return f"<{self._noun.capitalize()} {self.name}: {self.wiring}>"


@dataclass(frozen=True, eq=False)
class EdgeSelection:
    """Some edges of a projection. How many it has may depend on the seed, so the key waits until that is known."""

    whole: Projection
    key: Any

    def among(self, count: int) -> Members:
        return indexed(range(count), self.key, self.whole, "edge")

    def __str__(self) -> str:
        key = self.key if isinstance(self.key, slice) else np.asarray(self.key).tolist()
        if isinstance(key, slice) and key != slice(None):
            key = ":".join("" if x is None else str(x) for x in (key.start, key.stop, key.step)).removesuffix(":")
        return self.whole.name if key == slice(None) else f"{self.whole.name}[{key}]"
