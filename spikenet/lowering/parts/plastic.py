"""A plastic projection's synapses as a population of their own: whom they join, their values, and their scale."""

from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np

from ... import plan
from ...algebra.expr import Expr, literal, symbols
from ...base.arrays import F32, I32, Array
from ...base.errors import CapacityError, InputError
from ...equations.symbols import Supplied
from ...equations.synapse import BOUNDS, LARGEST, NO_BOUND, WEIGHT
from ...network.plastic import PlasticProjection
from ...network.projection import LONGEST_DELAY, Connections, SynapseValue
from ...network.wiring import Edges
from ...values.distributions import Distribution
from ...values.per_realization import ByRow, PerRealization, rows_for
from ..context import BuildContext, Occasion
from ..values.fields import Field, evaluate_field
from ..wiring.connectivity import EdgeValues
from .static import Receivers, Synapses

#: Among the constants, for the size of the weights as they were declared or last set. No user's name holds a space.
HEAVIEST = "largest weight"
#: A quantum lies this many bits below the most that a spike can deliver. Sums of many inputs leave fewer.
_BITS, _BITS_OF_A_SUM = 40, 54
#: A bound this far above the weights would leave them too few bits. They are then given room to grow this much.
_LOOSE_BOUND, _GROWTH = 2.0**30, 2.0**20


@dataclass(frozen=True, eq=False)
class _Wiring:
    edges: EdgeValues
    #: The edge in each place of the population. The user's own are sorted, so that their order changes no draw.
    order: Array | slice
    #: In steps, for each edge or for all.
    delays: Array
    contacts: plan.SynapseIndex


def _wired(described: PlasticProjection, numbers: Mapping[str, int], context: BuildContext) -> _Wiring:
    number, delay, what = int(context.realizations[0]), described.delay, f"a delay of {described}"
    if isinstance(delay, PerRealization):
        delay = np.asarray(rows_for(delay.values, context.realizations, what)[0])
    edges = EdgeValues(described.variant(described.weight, delay, number), context)
    weight, delay = edges.by_edge(described.weight, True), edges.by_edge(delay, True)
    ties = weight if isinstance(weight, np.ndarray) and weight.ndim else None
    times = delay if isinstance(delay, np.ndarray) else edges.drawn(delay, "delays", ties)
    delays, pre, post = context.clock.steps(times, what, LONGEST_DELAY), edges.edges.pre, edges.edges.post
    order: Array | slice = slice(None)
    if isinstance(described.wiring, Edges):
        order = np.lexsort([*([] if ties is None else [ties]), np.broadcast_to(delays, pre.shape), post, pre])
    sources, cells = described.pre.ids[pre[order]], described.post.population
    span = described.pre.population.size
    keys, axons = _distinct(sources + delays[order] * span if delays.ndim else sources)
    heard = described.modulator
    contacts = plan.SynapseIndex(
        source=numbers[described.pre.population.name],
        target=numbers[cells.name],
        target_count=cells.size,
        axons=axons,
        targets=described.post.ids.astype(I32)[post[order]],
        sources=keys % span,
        delays=keys // span if delays.ndim else np.full(len(keys), delays),
        jumps=cells.model.tests(described.variable),  # type: ignore[attr-defined]
        modulator=None if heard is None else plan.Modulator(numbers[heard.population.name], heard.ids),
    )
    return _Wiring(edges, order, delays, contacts)


def _distinct(keys: Array) -> tuple[Array, Array]:
    """As `np.unique` with the inverse, but with no sorting where the keys are dense."""
    if keys.max(initial=0) > 4 * len(keys):
        distinct, places = np.unique(keys, return_inverse=True)
        return distinct, places.astype(I32)
    present = np.bincount(keys) > 0
    return np.flatnonzero(present), (np.cumsum(present, dtype=I32) - 1)[keys]


class Plastic(Synapses):
    projection: PlasticProjection

    def __init__(self, described: PlasticProjection, numbers: Mapping[str, int], context: BuildContext) -> None:
        super().__init__(described, context)
        self.inlets = [each._replace(owner=described.name) for each in self.inlets]
        if described.runs_alone or described.name not in context.shared:
            context.shared[described.name] = _wired(described, numbers, context)
        self._wiring: _Wiring = context.shared[described.name]
        self.contacts, self.rule = self._wiring.contacts, described.rule
        self.count = len(self.contacts.targets)
        self.population = described.declared.resized(self.count)
        #: For each realization or for all: the most that one spike may deliver, and the exponent of its quantum.
        self.limits, self.exponents, self.exponent = np.zeros(1), np.zeros(1, int), 0
        self._is_loose = False

    def __len__(self) -> int:
        return self.count

    @cached_property
    def slots(self) -> Array | range:
        """Where each synapse lies in the population, in the order of `connections`."""
        order = self._wiring.order
        return range(self.count) if isinstance(order, slice) else np.argsort(order)

    def _in_slots(self, values: Array) -> Array:
        return values[..., self._wiring.order] if self.count else np.zeros((*values.shape[:-1], 1))

    def spread(self, name: str, field: Field) -> Field:
        """From the order in which the values were listed with the wiring."""
        if field.values.shape[2] == 1 or isinstance(self.population.values[name], Expr | Distribution):
            return field
        return field.map(lambda values: self._in_slots(values[..., self._wiring.edges.edges.kept]))

    def weights(self, given: SynapseValue | ByRow, now: Occasion | None = None) -> Field:
        """Those that were declared, or else those that are set `now`."""
        edges, what = self._wiring.edges, f"the weight of {self.projection}"
        if isinstance(given, PerRealization):
            given = ByRow(rows_for(given.values, self._context.realizations, what))
        if isinstance(given, ByRow):
            if given.values.ndim == 1:
                return Field.fixed(given.values[:, None])
            return Field.fixed(self._in_slots(given.values[:, edges.edges.kept if now is None else slice(None)]))
        values = edges.by_edge(given, now is None)
        if not isinstance(values, np.ndarray):
            values = edges.drawn(values, f"weights at step {now or 0}", self._wiring.delays)
        return Field.fixed(self._in_slots(values) if values.ndim else values)

    @cached_property
    def start_weights(self) -> Field:
        return self.weights(self.projection.weight)

    def heaviest(self, weights: Array) -> Field:
        """From weights indexed [realization, synapse]."""
        return Field.fixed(abs(weights.astype(self._context.real)).max(axis=1, keepdims=True).astype(float))

    def completed(self, constants: Mapping[str, Field]) -> Mapping[str, Field]:
        """The declared constants, checked, and with the one that follows from the weights."""
        self.require_within_bounds(weights := self.start_weights.values[0], constants)
        return {**constants, HEAVIEST: self.heaviest(weights)}

    def require_within_bounds(self, weights: Array, constants: Mapping[str, Field]) -> None:
        if not self.rule.is_bounded:
            return
        with np.errstate(over="ignore"):  # As they are stored, so that what was read can always be written back.
            low, high, weights = (
                x.astype(self._context.real) for x in (*(constants[k].values[0] for k in BOUNDS), weights)
            )
        if (low > high).any():
            raise InputError(f"w_min of {self.projection} is above its w_max")
        if self.count and (outside := (weights < low) | (weights > high)).any():
            place, unit = np.unravel_index(outside.argmax(), outside.shape), self.projection.unit
            numbers = (unit.from_inner(np.broadcast_to(x, outside.shape)[place]) for x in (weights, low, high))
            weight, least, most = (f"{each:g}{unit.suffix}" for each in numbers)
            raise InputError(f"a weight of {self.projection} is {weight}, outside its bounds of {least} to {most}")

    def _bounds(self, constants: Mapping[str, Field]) -> Array:
        names = BOUNDS if self.rule.is_bounded else [HEAVIEST]
        return reduce(np.maximum, (abs(constants[name].values[0, :, 0]) for name in names))

    def _largest(self, expr: Expr, known: Mapping[str, Field]) -> Array:
        """For each realization. What is not known, such as a random number, counts as 1."""
        fields: dict[Any, Field] = dict.fromkeys(symbols(expr), Field.fixed(1.0)) | dict(known)
        sizes = abs(evaluate_field(expr, fields | {Supplied.DT: Field.fixed(self._context.clock.dt)}).values)
        return np.where(np.isfinite(sizes), sizes, 0).max(axis=(0, 2))

    def _typical_weights(self, constants: Mapping[str, Field]) -> Array:
        """The weights as they were given, or what a few spikes make of them, if that is more."""
        rule, units = self.rule, self.rule.equations.units
        sizes = dict.fromkeys(rule.changing, np.zeros(1)) | {WEIGHT: constants[HEAVIEST].values[0, :, 0]}
        for each in rule.statements * 2:  # The second time round, the traces have values.
            if each.target in sizes and (each.adds or each.target not in symbols(each.value)):
                known = {**constants, **{name: Field.fixed(size[:, None]) for name, size in sizes.items()}}
                sizes[each.target] = np.maximum(sizes[each.target], self._largest(each.value, known))
        sizes |= {x: abs(constants[x].values).max(axis=(0, 2)) for x in constants.keys() - BOUNDS}
        drivers = sizes.keys() & symbols(rule.equations.derivatives.get(WEIGHT, literal(0)))
        return reduce(
            np.maximum, (sizes[x] for x in drivers if units[x].dimension == units[WEIGHT].dimension), sizes[WEIGHT]
        )

    def weight_limits(self, constants: Mapping[str, Field]) -> Array:
        """For each realization or for all: the bound on the weights or, if that is loose, what they may grow to."""
        bounds, heaviest = self._bounds(constants), constants[HEAVIEST].values[0, :, 0]
        if (bounds <= heaviest * _LOOSE_BOUND).all():
            return bounds
        typical = self._typical_weights(constants)
        typical = np.where((typical == 0) & (bounds > NO_BOUND / 2), float(self.projection.unit.size), typical)
        return np.where((bounds > typical * _LOOSE_BOUND) & (typical > 0), typical * _GROWTH, bounds)

    def heaviest_after_set(self, weights: Array, old: Array, constants: Mapping[str, Field]) -> dict[str, Field]:
        """It changes only where that moves the limit, so that writing weights back changes nothing."""
        heaviest = self.heaviest(weights)
        moves = self.weight_limits({**constants, HEAVIEST: heaviest}) != self.weight_limits(constants)
        moves = moves & (weights != old).any(axis=1)
        sizes = np.where(moves[:, None], heaviest.values[0], constants[HEAVIEST].values[0])
        return {HEAVIEST: Field.fixed(sizes)} if moves.any() else {}

    def is_loose(self, constants: Mapping[str, Field]) -> bool:
        return bool((self.weight_limits(constants) < self._bounds(constants)).any())

    @property
    def bits(self) -> int:
        return min(_BITS, _BITS_OF_A_SUM - self._most_inputs.bit_length())

    def scaled(self, constants: Mapping[str, Field]) -> Self:
        """Each realization's quantum follows from its own values."""
        real, limits = self._context.real, self.weight_limits(constants)
        is_loose = self.is_loose(constants)
        if LARGEST in constants:
            limits = abs(constants[LARGEST].values[0, :, 0])
        elif self.rule.gain is not None:
            limits = limits * self._largest(self.rule.gain, constants)
        if np.array_equal(limits, self.limits) and is_loose == self._is_loose:
            return self
        changed, exponents = copy(self), np.frexp(limits)[1] - 1 - self.bits
        changed.limits, changed._is_loose, changed.exponent = (
            limits,
            is_loose,
            int(min(exponents[limits > 0], default=0)),
        )
        changed.exponents = np.where(limits > 0, exponents, changed.exponent)
        if not np.isfinite(limits).all() or abs(changed.exponents).max() > (120 if real == F32 else 900):
            raise CapacityError(f"{self._what} are bounded by {limits.max():.3g}, which {real} cannot scale")
        return changed

    @property
    def can_exceed(self) -> bool:
        """Whether only a check at each spike keeps the output within its limit."""
        # The check brings a moving weight up to date, which must not depend on the other realizations of the batch.
        moves = WEIGHT in self.rule.decays
        return self._is_loose or moves or self.rule.gain is None or LARGEST in self.population.units

    @cached_property
    def _most_inputs(self) -> int:
        return int(np.bincount(self.contacts.targets).max(initial=0))

    @property
    def largest_sums(self) -> tuple[float, float]:
        most = self._most_inputs * float(np.ldexp(self.limits.max() * 1.001, -self.exponent))
        return most, most

    def fanouts(self, source: int, receivers: Receivers) -> Iterator[plan.Fanout]:
        """None: its spikes wait in the sources' memory."""
        return iter(())

    @property
    def listed(self) -> Self:
        return self

    def of_row(self, row: int) -> Self:
        return self

    def connections(self) -> Connections:
        """The weights are the engine's to give."""
        return self._wiring.edges.connections(np.zeros(()), self._context.clock.time(self._wiring.delays * 1.0))
