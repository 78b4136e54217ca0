"""A projection of graded synapses: on every step, each target adds up its sources' values in the canonical order."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from ... import plan
from ...algebra.expr import Expr, select
from ...base.arrays import BOOL, I32, Array
from ...network.edge_values import SynapseValue
from ...network.network import Network
from ...network.population import Population
from ...network.projection import Projection
from ...network.synapses import SOURCE
from ...network.wiring import AllToAll
from ...values.per_realization import ByRow, PerRealization, rows_for
from ..code.binder import Binder
from ..code.edge_loops import LONG_ROW, EdgeBinder, Incidence, gathered
from ..code.matrix_sum import fills_matrix, matrix_sum, matrix_table, source_span
from ..code.population_io import PopulationIO
from ..context import BuildContext, Occasion
from ..values.fields import Field
from ..wiring.connectivity import Connectivity
from .edges import StatelessEdges
from .part import Assembly, Present


@dataclass(frozen=True, eq=False, kw_only=True)
class GradedSynapses(StatelessEdges):
    """They are lowered as a piece of their targets' code."""

    source: plan.Link
    #: As it was declared, or else set on the `occasion`.
    weight: SynapseValue | ByRow
    occasion: Occasion | None = None

    @classmethod
    def build(cls, projection: Projection, network: Network, numbers: Mapping[str, int], context: BuildContext) -> Self:
        weight, rows, what = projection.weight, context.realizations, f"the weight of {projection}"
        return cls(
            name=projection.name,
            context=context,
            projection=projection,
            connectivity=Connectivity.shared(projection, context),
            source=plan.Link(numbers[projection.pre.population.name], projection.reads[SOURCE].name),
            weight=ByRow(rows_for(weight.values, rows, what)) if isinstance(weight, PerRealization) else weight,
        )

    def _with_weights(self, weights: SynapseValue | ByRow, occasion: Occasion) -> Self:
        return replace(self, weight=weights, occasion=occasion)

    @cached_property
    def _weights(self) -> Array:
        """Indexed [realization, edge]; either axis may have length 1."""
        rows = map(np.asarray, self.weight.values) if isinstance(self.weight, ByRow) else [self.weight]
        return np.vstack([self.connectivity.weights(row, self.occasion) for row in rows])

    @property
    def _differs_by_row(self) -> bool:
        return isinstance(self.weight, ByRow)

    def weights(self, present: Present, row: int) -> Array:
        used = self._weights[row % len(self._weights)].astype(self.context.real).astype(float)
        return self.projection.unit.from_inner(used)

    def readers(self, constants: Collection[str]) -> set[str]:
        return {self.projection.post.population.name}

    @property
    def _total_key(self) -> tuple[str, str] | None:
        """With one weight from all to all, every target needs the same sum, and no edges are made."""
        is_total = isinstance(self.projection.wiring, AllToAll)
        return (str(self.projection.pre), self.source.state_name) if is_total else None

    def totals(self, numbers: Mapping[str, int]) -> dict[Any, plan.Total]:
        return {self._total_key: plan.Total(self.source, self.projection.pre.ids)} if self._total_key else {}

    def _one_weight(self) -> Array | None:
        """Indexed [realization, 1], if all edges have the same."""
        declared = self.weight
        if isinstance(declared, ByRow):
            return declared.values[:, None] if declared.values.ndim == 1 else None
        is_uniform = isinstance(declared, np.ndarray) and declared.size and (declared == declared.flat[0]).all()
        return declared.reshape(1, -1)[:, :1] if isinstance(declared, np.ndarray) and is_uniform else None

    def act_on(self, population: Population, io: PopulationIO, assembly: Assembly) -> None:
        weight, key = self._one_weight(), self._total_key
        as_total = (
            None if key is None or weight is None else partial(self._total, list(assembly.totals).index(key), weight)
        )
        io.gathered.setdefault(self.projection.outputs[0].variable.name, []).append(as_total or self._sum)

    def _total(self, number: int, weight: Array, binder: Binder, stored: Mapping[Any, Expr]) -> Expr:
        projection, total = self.projection, plan.total(binder.real, binder.number(number, I32))
        if projection.skips_self:
            is_source = binder.read(Field.fixed(projection.pre.positions() >= 0).collapsed(), BOOL)
            total = select(is_source, total - stored[self.source.state_name], total)
        return total * binder.read(Field.fixed((projection.post.positions() >= 0) * weight).collapsed(), binder.real)

    @property
    def _is_one_swept_weight(self) -> bool:
        """The realizations then share a matrix of ones, and each has its weight as a factor."""
        return isinstance(self.weight, ByRow) and self.weight.values.ndim == 1

    def _matrix(self) -> Array | None:
        """The weights, indexed [realization, source, target] as in the selections, if the edges are dense enough."""
        projection, connectivity, sources = self.projection, self.connectivity, self.projection.pre.ids
        if len(sources) < LONG_ROW or not len(projection.post):
            return None
        spanned = len(source_span(projection.pre)) * len(projection.post)
        if isinstance(projection.wiring, AllToAll):
            if not fills_matrix(len(sources) * len(projection.post), spanned):
                return None
            if (
                not isinstance(self.weight, ByRow)
                and (known := connectivity.all_weights(self.weight, self.occasion)) is not None
            ):
                return known[None]
        elif not fills_matrix(len(connectivity), spanned):
            return None
        places = connectivity.edges.pre.astype(np.int64) * len(projection.post) + connectivity.edges.post
        if np.bincount(places).max() > 1:
            return None
        weights = np.ones((1, 1)) if self._is_one_swept_weight else self._weights
        matrix = np.zeros((len(weights), len(sources) * len(projection.post)), self.context.real)
        matrix[:, places] = weights
        return matrix.reshape(-1, *projection.ends)

    @cached_property
    def _matrix_table(self) -> Array | None:
        """The Plan holds this very array, so keeping it costs nothing, and spares work when the targets are set."""
        matrix = self._matrix()
        return None if matrix is None else matrix_table(matrix, self.projection.pre, self.context.real)

    def _sum(self, binder: Binder, stored: Mapping[Any, Expr]) -> Expr:
        if (table := self._matrix_table) is not None:
            factor = binder.read(Field.fixed(self._weights), binder.real) if self._is_one_swept_weight else 1
            return matrix_sum(binder, self.source, table, self.projection.pre, self.projection.post, factor)
        connectivity, weights = self.connectivity, self._weights.copy()
        (pre, post), order = connectivity.ids(), connectivity.summation_order()
        for row in weights if weights.shape[1] > 1 else ():  # Edges that join the same pair go in order of weight.
            row[order] = row[connectivity.summation_order(row)]

        edge = EdgeBinder(binder, self.name, {}, Incidence.of(self.projection.post.population.size, post, order))
        source = gathered(edge, self.source, edge.read(Field.fixed(pre), I32))
        return edge.total(source * edge.read(Field.fixed(weights), binder.real))
