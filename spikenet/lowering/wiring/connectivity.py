"""The edges of a projection of any kind, with their delays and weights: given, looked up in a matrix, or drawn."""

from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ...algebra.expr import symbols
from ...algebra.functions import compute
from ...algebra.sorting import ranks
from ...base.arrays import Array
from ...base.clock import LONGEST_DELAY
from ...base.errors import InputError
from ...base.streams import Stream
from ...equations.symbols import Draw
from ...network.edge_values import SynapseValue
from ...network.lattice import Lattice
from ...network.pair_expression import PairExpression
from ...network.projection import Projection
from ...network.wiring import Edges
from ...plan.connectivity import single_if_equal
from ...plan.formulas import Formula, draw
from ...plan.recipes import WiringRecipe
from ...values.distributions import Distribution
from ..context import START, BuildContext, Occasion
from ..values.declared import distribution_of
from .edges import EdgeList, directed_edges, two_way_edges, wiring_of
from .order import canonical_order
from .pair_values import PairValues
from .rules import Pairs, avoided_partners

_BLOCK = 2**14


def stream_of_delays(occasion: Occasion) -> str:
    return Stream.DELAYS if occasion == START else Stream.SET_DELAYS.format(occasion=occasion)


class Connectivity:
    """Nothing is drawn until it is needed. Values are one for all edges, or one for each in the order of `edges`."""

    def __init__(self, projection: Projection, context: BuildContext) -> None:
        self.projection, self._context = projection, context
        #: If the delays were set: the connectivity with the declared ones, and the occasion.
        self._before: Connectivity | None = None
        self._occasion = START

    @property
    def declared(self) -> "Connectivity":
        return self if self._before is None else self._before

    def with_delays(self, delay: SynapseValue, occasion: Occasion) -> "Connectivity":
        """The same edges, whose weights are drawn as before."""
        made = Connectivity(self.projection.with_delay(delay), self._context)
        made._before, made._occasion = self.declared, occasion
        return made

    @classmethod
    def shared(cls, projection: Projection, context: BuildContext) -> Self:
        """One for all divisions of a simulation, unless each realization has its own, and so runs alone."""
        if projection.differs_by_realization:
            return cls(projection.variant(projection.weight, projection.delay, int(context.realizations[0])), context)
        return context.shared.setdefault(projection.name, cls(projection, context))

    @cached_property
    def _original(self) -> "Connectivity | None":
        """That of the projection whose wiring it reuses."""
        if (other := self.projection.original) is None:
            return None
        return Connectivity(other.variant(other.weight, other.delay, self.projection.realization), self._context)

    @cached_property
    def _wired(self) -> WiringRecipe | Pairs:
        return wiring_of(self.projection, self._context)

    @cached_property
    def recipe(self) -> WiringRecipe | None:
        """None for a rule that only the host can draw."""
        if self._before is not None:
            return self._before.recipe
        if self._original is None:
            return self._wired if isinstance(self._wired, WiringRecipe) else None
        if self._original.projection.is_two_way or (recipe := self._original.recipe) is None:
            return None
        ends = self.projection.pre.ids, self.projection.post.ids
        rows, partners = ends[::-1] if recipe.rows_are_targets else ends
        return replace(recipe, label=str(self.projection), row_ids=rows, partner_ids=partners)

    @cached_property
    def edges(self) -> EdgeList:
        projection, rule = self.projection, self.projection.wiring
        if self._before is not None:
            return self._before.edges
        if self._original is not None:
            return self._original.edges
        if not projection.is_two_way:
            return directed_edges(projection, self._wired, self._context)
        if isinstance(rule, Lattice):
            pre, post = np.stack(rule.links())[:, rule.present.reshape(-1)]
            return EdgeList(pre, post, pre, slice(None))
        return two_way_edges(projection, self._wired, self._context)

    def __len__(self) -> int:
        return len(self.edges.pre)

    def ids(self, type: Any = np.int64) -> tuple[Array, Array]:
        """For each edge, the indices of its source and its target in their populations."""
        pre, post = self.projection.pre, self.projection.post
        return pre.ids.astype(type)[self.edges.pre], post.ids.astype(type)[self.edges.post]

    def numbering(self, *values: Array | None) -> Array | slice:
        """The order in which the edges take random numbers: as a rule drew them, or for a user's the canonical one."""
        is_users = isinstance(self.projection.drawn_by, Edges)
        return canonical_order(self.edges.pre, self.edges.post, *values) if is_users else slice(None)

    def summation_order(self, *values: Array | None) -> Array:
        """The edges in the order in which each neuron adds up its own."""
        return canonical_order(*self.ids(), *values)

    def by_edge(self, value: Array, is_declared: bool = True) -> Array:
        """From a matrix or a list. A declared list still holds the self-connections that were dropped."""
        if value.ndim == 2:
            return np.broadcast_to(value, self.projection.ends)[self.edges.pre, self.edges.post]
        if not value.ndim:
            return value
        # The lists of realizations that differ in their number of edges are padded to one length.
        return value[self.edges.kept] if is_declared else value[: len(self)]

    @cached_property
    def listed_weights(self) -> Array | None:
        """The declared ones, if they are plain numbers."""
        weight = self.projection.weight
        return self.by_edge(weight) if isinstance(weight, np.ndarray) else None

    @property
    def delay_stream(self) -> str:
        return stream_of_delays(self._occasion)

    @cached_property
    def delays(self) -> Array:
        """In steps."""
        delay = self.projection.delay
        if isinstance(delay, np.ndarray):
            times = self.by_edge(delay, self._before is None)
        else:
            times = self.drawn(delay, self.delay_stream, self.listed_weights)
        steps = self._context.clock.steps(times, f"a delay of {self.projection}", LONGEST_DELAY)
        return single_if_equal(np.asarray(steps).astype(np.uint16))

    def weights(self, value: SynapseValue, occasion: Occasion | None) -> Array:
        """For a value that is set on some occasion, or else was declared."""
        if isinstance(value, np.ndarray):
            return self.by_edge(value, occasion is None)
        return self.drawn(value, Stream.WEIGHTS.format(occasion=occasion or START), self.declared.delays)

    def all_weights(self, value: SynapseValue, occasion: Occasion | None) -> Array | None:
        """For `AllToAll`, the same indexed [source, target], if they can be found without listing the edges."""
        sources, targets = self.projection.ends
        avoided = avoided_partners(self.projection)
        if isinstance(value, Distribution):
            key = self._context.key(self.projection.name, Stream.WEIGHTS.format(occasion=occasion or START))
            matrix = self._context.draw_values(Formula.of(value._draw, key), np.arange(sources), np.arange(targets))
            for row, own in zip(matrix, avoided.tolist(), strict=True):
                if own >= 0:  # The edges after a missing one take the numbers from one place earlier.
                    row[own + 1 :], row[own] = row[own:-1], 0
            return matrix
        if not isinstance(value, np.ndarray) or value.ndim == 1:
            return None
        matrix = np.broadcast_to(value, (sources, targets))
        return np.where(avoided[:, None] == np.arange(targets), 0, matrix) if self.projection.skips_self else matrix

    def drawn(self, value: SynapseValue, stream: str, tie_breaker: Array | None = None) -> Array:
        """A distribution's or an expression's value for each edge. Those of one pair go by `tie_breaker`."""
        if isinstance(value, PairExpression):
            return self.evaluated(value, stream, tie_breaker, PairValues.at_start(self.projection, self._context))
        assert isinstance(value, Distribution)
        order, values = self.numbering(tie_breaker), np.empty(len(self))
        formula, rows = Formula.of(value._draw, self._context.key(self.projection.name, stream)), self.edges.rows[order]
        values[order] = draw(formula, rows, ranks(rows))[0]
        return values

    def evaluated(self, value: PairExpression, stream: str, tie_breaker: Array | None, pairs: PairValues) -> Array:
        def read(name: Any) -> Array:
            if not isinstance(name, Draw):
                return pairs(name, self.edges.pre, self.edges.post)
            return self.drawn(
                distribution_of(name), Stream.CALL_IN.format(stream=stream, label=name.label), tie_breaker
            )

        given, values = {name: read(name) for name in symbols(value.expr)}, np.empty(len(self))
        for first in range(0, len(self), _BLOCK):
            block = slice(first, first + _BLOCK)
            values[block] = compute(value.expr, {name: array[block] for name, array in given.items()})
        if not np.isfinite(values).all():
            raise InputError(
                f"the {stream.split()[0]} of {self.projection} must be finite, but their expression is not"
            )
        return values
