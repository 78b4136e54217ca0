"""How each wiring rule is drawn: as a recipe that any device can run, or as pairs that the host lists."""

from dataclasses import replace
from functools import singledispatch
from typing import Any, NamedTuple

import numpy as np

from ...algebra import random
from ...algebra.exponential import log
from ...algebra.expr import Expr, call, cast, literal, unary
from ...algebra.floats import at_most
from ...algebra.functions import compute
from ...base.arrays import F64, I32, U32, Array
from ...base.errors import InputError
from ...base.memory import require_memory
from ...base.streams import Stream
from ...network import wiring
from ...network.lattice import Lattice
from ...network.pairwise import Pairwise
from ...network.population import MOST_NEURONS
from ...network.projection import Projection
from ...plan.formulas import AVOIDED, Formula, draw
from ...plan.recipes import BYTES_A_SYNAPSE, SharesOfTotal, WiringRecipe
from ...values.distributions import ALWAYS, Distribution, Number
from ..context import BuildContext
from .nearby import nearby_search
from .order import canonical_order
from .pair_search import searched_pairs
from .without_repeats import different_pairs, different_partners


class Pairs(NamedTuple):
    """Edges as indices within the two selections, sorted by source. Unwanted self-connections are dropped later."""

    pre: Array
    post: Array
    #: They are sorted by target instead.
    by_target: bool = False


@singledispatch
def wire(rule: wiring.Wiring, projection: Projection, context: BuildContext) -> WiringRecipe | Pairs:
    """Each rule registers a function for this."""
    raise InputError(f"{projection}: spikenet does not know how to draw {rule}; list its edges with Edges")


def avoided_partners(projection: Projection, rows_are_targets: bool = False) -> Array:
    """For each source (or target), the place of the same neuron at the other end if it must be left out, or -1."""
    rows, partners = (projection.post, projection.pre) if rows_are_targets else (projection.pre, projection.post)
    return (partners.positions()[rows.ids] if projection.skips_self else np.full(len(rows), -1)).astype(I32)


def _recipe(projection: Projection, walk: Any, partners: Formula | None, degrees: Any, inward: bool) -> WiringRecipe:
    rows, pool = (projection.post, projection.pre) if inward else (projection.pre, projection.post)
    avoided = avoided_partners(projection, inward)
    count = float(degrees.sum()) if isinstance(degrees, np.ndarray) else projection.expected_count
    return WiringRecipe(str(projection), walk, partners, degrees, inward, rows.ids, pool.ids, avoided, count)


def _partner_formula(projection: Projection, context: BuildContext, inward: bool) -> Formula:
    def partner(words: random.Words, number: Number) -> tuple[Expr, Expr]:
        drawn = random.below(cast(number(projection.ends[not inward]), U32), words[0], words[1])
        return drawn, drawn.differs(AVOIDED)

    return Formula.of(partner, context.key(projection.name, Stream.PARTNERS))


def random_partners(
    projection: Projection, context: BuildContext, degrees: Array | SharesOfTotal, inward: bool = False
) -> WiringRecipe:
    """Each source draws as many targets as its degree says or, if `inward`, each target draws its sources."""
    return _recipe(projection, "draws", _partner_formula(projection, context, inward), degrees, inward)


def pair_formula(sources: int, targets: int, key: random.Key) -> Formula:
    def pair(words: random.Words, number: Number) -> tuple[Expr, Expr, Expr]:
        source = random.below(cast(number(sources), U32), words[0], words[1])
        return source, random.below(cast(number(targets), U32), words[2], words[3]), ALWAYS

    return Formula.of(pair, key)


@wire.register
def _all_to_all(rule: wiring.AllToAll, projection: Projection, context: BuildContext) -> WiringRecipe:
    return _recipe(projection, "all", None, None, inward=False)


@wire.register
def _fixed_probability(rule: wiring.FixedProbability, projection: Projection, context: BuildContext) -> WiringRecipe:
    def gaps(words: random.Words, number: Number) -> tuple[Expr, ...]:
        """From one target to the next. They are geometric, so that the time follows the number of synapses."""
        spots = (random.uniform(words[k], words[k + 1], F64) for k in (0, 2))
        rate, most = number(float(compute(call("log1p", literal(-rule.p)), {}))), number(len(projection.post))
        return *(at_most(unary("floor", log(spot) / rate), most) + 1 for spot in spots), ALWAYS

    if rule.p == 0:
        return random_partners(projection, context, np.zeros(len(projection.pre), np.int64))
    if rule.p == 1:
        return _recipe(projection, "all", None, None, inward=False)
    formula = Formula.of(gaps, context.key(projection.name, Stream.PARTNERS))
    return _recipe(projection, "gaps", formula, None, inward=False)


def _unpacked(pairs: Array, inward: bool = False) -> Pairs:
    rows, partners = (pairs >> 32).astype(I32), (pairs & 0xFFFFFFFF).astype(I32)
    return Pairs(partners, rows, by_target=True) if inward else Pairs(rows, partners)


@wire.register
def _fixed_degree(rule: wiring.FixedDegree, projection: Projection, context: BuildContext) -> WiringRecipe | Pairs:
    inward, wanted = rule.is_inward, rule.k
    rows = np.arange(projection.ends[inward])
    if isinstance(wanted, Distribution):
        wanted = np.rint(draw(Formula.of(wanted._draw, context.key(projection.name, Stream.DEGREES)), rows, 0)[0])
        if wanted.max(initial=0) > MOST_NEURONS:
            raise InputError(f"{projection}: {rule} drew a degree of {wanted.max():g}, past the limit of 2**30")
        projection.require_partners(wanted)
    degrees = np.full(len(rows), wanted, np.int64)
    if rule.repeats:
        return random_partners(projection, context, degrees, inward)
    degrees *= np.isin(rows, context.rows(len(rows)))
    require_memory(2 * int(degrees.sum()) * BYTES_A_SYNAPSE, f"{projection}, with {degrees.sum():,} synapses,")
    formula, avoided = _partner_formula(projection, context, inward), avoided_partners(projection, inward)
    return _unpacked(different_partners(formula, degrees, projection.ends[not inward], avoided), inward)


@wire.register
def _fixed_total(rule: wiring.FixedTotal, projection: Projection, context: BuildContext) -> WiringRecipe | Pairs:
    pairs = pair_formula(*projection.ends, context.key(projection.name, Stream.DEGREES))
    if rule.repeats or projection.is_two_way:  # Junctions never repeat, and have a way of their own.
        return random_partners(projection, context, SharesOfTotal(rule.n, pairs))
    require_memory(2 * rule.n * BYTES_A_SYNAPSE, f"{projection}, with {rule.n:,} synapses,")
    return _unpacked(different_pairs(pairs, rule.n, len(projection.post), avoided_partners(projection)))


@wire.register
def _pairwise(rule: Pairwise, projection: Projection, context: BuildContext) -> Pairs:
    return Pairs(*searched_pairs(projection, context))


@wire.register
def _one_to_one(rule: wiring.OneToOne, projection: Projection, context: BuildContext) -> Pairs:
    places = np.arange(len(projection.pre), dtype=I32)
    return Pairs(places, places)


@wire.register
def _edges(rule: wiring.Edges, projection: Projection, context: BuildContext) -> Pairs:
    """These alone keep the user's order."""
    return Pairs(rule.pre, rule.post)


@wire.register
def _by_distance(rule: wiring.ByDistance, projection: Projection, context: BuildContext) -> WiringRecipe | Pairs:
    if not all(projection.ends):
        return Pairs(np.empty(0, I32), np.empty(0, I32))
    recipe = _recipe(projection, "nearby", None, None, inward=False)
    search = nearby_search(projection, rule, recipe.avoided, context)
    count = search.expected_candidates
    require_memory(count * 8, f"{projection}, with about {count:,.0f} synapses,")
    found = context.find_nearby(search)
    if not (count := sum(len(each.partners) for each in found)):
        return Pairs(np.empty(0, I32), np.empty(0, I32))
    return replace(recipe, expected_count=count, search=search, found=found)


@wire.register
def _lattice(rule: Lattice, projection: Projection, context: BuildContext) -> Pairs:
    """Synapses have a direction, so there is one each way."""
    ends = np.stack(rule.links())[:, rule.present.reshape(-1)]
    ends = np.hstack([ends, ends[::-1]])
    return Pairs(*ends[:, canonical_order(*ends)])
