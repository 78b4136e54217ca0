"""Hashes of what a seed draws for a network, by which a checkpoint knows that it gets the same network back.

The host draws a sample of each part, with the code that draws the whole: all of a small part, and evenly spread rows of
a large one. So the hashes are quick for any number of synapses, and depend on no device, precision or division.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from hashlib import sha256
from typing import Any

import numpy as np

from ..algebra.expr import Expr, symbol, symbols
from ..base.arrays import F64, Array
from ..equations.symbols import Draw
from ..network import wiring
from ..network.coupling import Coupling
from ..network.inputs import Input
from ..network.lattice import Lattice
from ..network.network import Network
from ..network.placement import DistanceExpression
from ..network.population import Population, Selection
from ..network.projection import Projection, Weighted, Wired
from ..values.distributions import Distribution
from .context import START, BuildContext, Occasion
from .wiring.connectivity import EdgeValues
from .wiring.nearby import positions_of
from .wiring.pairs import draw_pairs
from .wiring.rules import expected_count

# These sizes are part of the file format.
_VALUES, _EDGES, _ROWS_OF_UNKNOWN_LENGTH = 2**10, 2**11, 2**6

_GIVEN = (wiring.AllToAll, wiring.OneToOne, wiring.Edges, Lattice)


def _sample_of(described: Wired, context: BuildContext) -> tuple[Any, BuildContext]:
    rule, count = described.wiring, expected_count(described)
    if isinstance(rule, wiring.FixedTotal):  # Each row's length depends on all the draws, so it takes the first ones.
        return described._changed(wiring=wiring.FixedTotal(min(rule.n, _EDGES))), context
    rows = described.ends[isinstance(rule, wiring.FixedInDegree)]
    return described, replace(
        context, sampled_rows=int(_EDGES * rows // count) + 1 if count else _ROWS_OF_UNKNOWN_LENGTH
    )


def _of_weighted(described: Weighted, context: BuildContext, later: tuple[Any, Occasion] | None) -> Iterator[Array]:
    delay = None
    if isinstance(described, Projection):
        delay = described.delay
        described = described.variant(described.weight, delay, int(context.realizations[0]))
    drawn = Distribution | DistanceExpression
    weights = [each for each in ((described.weight, START), later) if each and isinstance(each[0], drawn)]
    if weights or isinstance(delay, drawn) or not isinstance(described.wiring, _GIVEN):
        values = EdgeValues(*_sample_of(described, context))
        yield from (values.edges.pre, values.edges.post, *(values.drawn_weights(*each) for each in weights))
        if isinstance(delay, drawn):
            yield values.drawn(delay, "delays")


def _of_values(owner: Population | Input, neurons: Selection, context: BuildContext) -> Iterator[Array]:
    """Of an expression, only its random numbers: the rest is arithmetic."""
    context = replace(context, sampled_rows=_VALUES)
    for name, value in sorted(owner.values.items()):
        draws = [symbol(x) for x in symbols(value) if isinstance(x, Draw)] if isinstance(value, Expr) else []
        for each in [value] if isinstance(value, Distribution) else draws:
            yield context.field(each, _some(neurons, context), (owner.name, name), owner.describe(name), {}).values
    if isinstance(owner, Population) and owner.placement and owner.placement.positions is None:
        yield positions_of(_some(owner, context), context)


def _some(neurons: Selection, context: BuildContext) -> Selection:
    return Selection(neurons.population, neurons.ids[context.rows(len(neurons))])


def _hash(arrays: Iterable[Array]) -> str | None:
    parts = [np.ascontiguousarray(each, "<f8").tobytes() for each in arrays]
    return sha256(b"".join(parts)).hexdigest() if parts else None


def draw_hashes(
    network: Network, seed: int, realization: int, set_weights: Mapping[str, tuple[Any, Occasion]]
) -> dict[str, str]:
    """By the name of each part that draws anything."""
    context = BuildContext(network.clock, F64, seed, np.array([realization]), lambda: None, 0, {})
    draws = {name: [*_of_values(each, each, context)] for name, each in network.populations.items()}
    draws |= {name: [*_of_values(each, each.target, context)] for name, each in network.inputs.items()}
    for name, weighted in (network.projections | network.sums).items():
        draws[name] = [*_of_weighted(weighted, context, set_weights.get(name))]
    for name, edges in (network.couplings | network.plastic).items():
        stand_in = edges.declared.resized(_VALUES)
        draws.setdefault(name, []).extend(_of_values(stand_in, stand_in, context))
        if isinstance(edges, Coupling) and not isinstance(edges.wiring, _GIVEN):
            draws[name] += draw_pairs(*_sample_of(edges, context))
    return {name: found for name, arrays in draws.items() if (found := _hash(arrays))}
