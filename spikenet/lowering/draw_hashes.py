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
from ..base.streams import Stream
from ..equations.symbols import Draw
from ..network import wiring
from ..network.network import Network
from ..network.pair_expression import PairExpression
from ..network.population import Selection
from ..network.projection import Projection, SameAs
from ..network.value_set import ValueSet
from ..values.distributions import Distribution
from .context import START, BuildContext, Occasion
from .values.declared import field_of
from .wiring.connectivity import Connectivity
from .wiring.space import positions_of

# These sizes are part of the file format.
_VALUES, _EDGES, _ROWS_OF_UNKNOWN_LENGTH = 2**10, 2**11, 2**6


def _shortened(projection: Projection, realization: int) -> Projection:
    """With a fixed total, each row's length depends on all the draws, so this takes only the first ones."""
    rule = projection.wiring.in_realization(realization)
    if projection.original:
        return projection._changed(wiring=SameAs(_shortened(projection.original, realization)))
    return projection._changed(
        wiring=rule._changed(n=min(rule.n, _EDGES)) if isinstance(rule, wiring.FixedTotal) else rule
    )


def _sample_of(projection: Projection, context: BuildContext) -> Connectivity:
    realization = int(context.realizations[0])
    projection = _shortened(projection, realization).variant(projection.weight, projection.delay, realization)
    rule, count = projection.drawn_by, projection.expected_count
    if isinstance(rule, wiring.FixedTotal):
        return Connectivity(projection, context)
    rows = projection.ends[isinstance(rule, wiring.FixedInDegree)]
    sampled = int(_EDGES * rows // count) + 1 if count else _ROWS_OF_UNKNOWN_LENGTH
    return Connectivity(projection, replace(context, sampled_rows=sampled))


def _of_synapses(projection: Projection, context: BuildContext, later: tuple[Any, Occasion] | None) -> Iterator[Array]:
    delay, drawn = projection.delay, Distribution | PairExpression
    weights = [each for each in ((projection.weight, START), later) if each and isinstance(each[0], drawn)]
    delays = {Stream.PATHWAY_DELAYS.format(pathway=name): x for name, x in sorted(projection.pathway_delays.items())}
    delays = {stream: x for stream, x in ({str(Stream.DELAYS): delay} | delays).items() if isinstance(x, drawn)}
    if weights or delays or projection.wiring.is_random:
        sample = _sample_of(projection, context)
        yield from (sample.edges.pre, sample.edges.post)
        yield from (sample.drawn(weight, Stream.WEIGHTS.format(occasion=when)) for weight, when in weights)
        yield from (sample.drawn(value, stream) for stream, value in delays.items())


def _some(ids: Array, context: BuildContext) -> Array:
    return ids[replace(context, sampled_rows=_VALUES).rows(len(ids))]


def _of_values(owner: ValueSet, ids: Array, context: BuildContext) -> Iterator[Array]:
    """Of an expression, only its random numbers: the rest is arithmetic."""
    for name, value in sorted(owner.values.items()):
        draws = [symbol(x) for x in symbols(value) if isinstance(x, Draw)] if isinstance(value, Expr) else []
        for each in [value] if isinstance(value, Distribution) else draws:
            yield field_of(each, _some(ids, context), owner.size, (owner.name, name), name, {}, context).values


def _hash(arrays: Iterable[Array]) -> str | None:
    parts = [np.ascontiguousarray(each, "<f8").tobytes() for each in arrays]
    return sha256(b"".join(parts)).hexdigest() if parts else None


def draw_hashes(
    network: Network, seed: int, realization: int, set_weights: Mapping[str, tuple[Any, Occasion]]
) -> dict[str, str]:
    """By the name of each part that draws anything."""
    context = BuildContext(network.clock, F64, seed, np.array([realization]))
    draws = {name: [*_of_values(x, x.target.ids, context)] for name, x in network.inputs.items()}
    draws |= {name: [*_of_values(x, np.arange(x.size), context)] for name, x in network.tissues.items()}
    for name, population in network.populations.items():
        draws[name] = [*_of_values(population, population.ids, context)]
        if population.placement and population.placement.positions is None:
            draws[name].append(positions_of(Selection(population, _some(population.ids, context)), context))
    for name, projection in network.edges.items():
        is_two_way = projection.is_two_way
        draws[name] = [] if is_two_way else [*_of_synapses(projection, context, set_weights.get(name))]
        draws[name] += _of_values(projection.state, np.arange(_VALUES), context) if projection.state else ()
        draws[name] += _sample_of(projection, context).ids() if is_two_way and projection.wiring.is_random else ()
    return {name: found for name, arrays in draws.items() if (found := _hash(arrays))}
