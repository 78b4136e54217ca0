"""Hashes of what a seed draws for a network, by which a checkpoint knows that it gets the same network back.

The host draws a sample of each part, with the code that draws the whole: all of a small part, and evenly spread rows of
a large one. So the hashes are quick for any number of synapses, and depend on no device, precision or division.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from hashlib import sha256
from typing import Any

import numpy as np

from ..algebra.expr import F64, Array, Expr, symbol, symbols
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
from .edge_values import EdgeValues
from .edges import expected_count
from .nearby import positions_of
from .pairs import draw_pairs
from .setting import START, Occasion, Setting

# These sizes are part of the file format.
_VALUES, _EDGES, _ROWS_OF_UNKNOWN_LENGTH = 2**10, 2**11, 2**6

_GIVEN = (wiring.AllToAll, wiring.OneToOne, wiring.Edges, Lattice)


def _sample_of(described: Wired, setting: Setting) -> tuple[Any, Setting]:
    rule, count = described.wiring, expected_count(described)
    if isinstance(rule, wiring.FixedTotal):  # Each row's length depends on all the draws, so it takes the first ones.
        return described._changed(wiring=wiring.FixedTotal(min(rule.n, _EDGES))), setting
    rows = described.ends[isinstance(rule, wiring.FixedInDegree)]
    return described, replace(
        setting, sampled_rows=int(_EDGES * rows // count) + 1 if count else _ROWS_OF_UNKNOWN_LENGTH
    )


def _of_weighted(described: Weighted, setting: Setting, later: tuple[Any, Occasion] | None) -> Iterator[Array]:
    delay = None
    if isinstance(described, Projection):
        delay = described.delay
        described = described.variant(described.weight, delay, int(setting.realizations[0]))
    drawn = Distribution | DistanceExpression
    weights = [each for each in ((described.weight, START), later) if each and isinstance(each[0], drawn)]
    if weights or isinstance(delay, drawn) or not isinstance(described.wiring, _GIVEN):
        values = EdgeValues(*_sample_of(described, setting))
        yield from (values.edges.pre, values.edges.post, *(values.drawn_weights(*each) for each in weights))
        if isinstance(delay, drawn):
            yield values.drawn(delay, "delays")


def _of_values(owner: Population | Input, neurons: Selection, setting: Setting) -> Iterator[Array]:
    """Of an expression, only its random numbers: the rest is arithmetic."""
    setting = replace(setting, sampled_rows=_VALUES)
    for name, value in sorted(owner.values.items()):
        draws = [symbol(x) for x in symbols(value) if isinstance(x, Draw)] if isinstance(value, Expr) else []
        for each in [value] if isinstance(value, Distribution) else draws:
            yield setting.field(each, _some(neurons, setting), (owner.name, name), owner.describe(name), {}).values
    if isinstance(owner, Population) and owner.placement and owner.placement.positions is None:
        yield positions_of(_some(owner, setting), setting)


def _some(neurons: Selection, setting: Setting) -> Selection:
    return Selection(neurons.population, neurons.ids[setting.rows(len(neurons))])


def _hash(arrays: Iterable[Array]) -> str | None:
    parts = [np.ascontiguousarray(each, "<f8").tobytes() for each in arrays]
    return sha256(b"".join(parts)).hexdigest() if parts else None


def draw_hashes(
    network: Network, seed: int, realization: int, set_weights: Mapping[str, tuple[Any, Occasion]]
) -> dict[str, str]:
    """By the name of each part that draws anything."""
    setting = Setting(network.clock, F64, seed, np.array([realization]), lambda: None, 0, {})
    draws = {name: [*_of_values(each, each, setting)] for name, each in network.populations.items()}
    draws |= {name: [*_of_values(each, each.target, setting)] for name, each in network.inputs.items()}
    for name, weighted in (network.projections | network.sums).items():
        draws[name] = [*_of_weighted(weighted, setting, set_weights.get(name))]
    for name, edges in (network.couplings | network.plastic).items():
        stand_in = edges.declared.resized(_VALUES)
        draws.setdefault(name, []).extend(_of_values(stand_in, stand_in, setting))
        if isinstance(edges, Coupling) and not isinstance(edges.wiring, _GIVEN):
            draws[name] += draw_pairs(*_sample_of(edges, setting))
    return {name: found for name, arrays in draws.items() if (found := _hash(arrays))}
