"""Decides whether realizations share rows, and how many to a row. No choice made here changes a result."""

from typing import Any

from ....algebra.expr import walk
from ....plan import ADJACENT, PopulationPlan
from ...bundling.bundles import Bundles
from ...bundling.plans import most_copies
from ...storage import StoredPlan
from ..codegen.reads import operations
from ..shape import WARP, padded

#: Fewer are never bundled.
FEWEST_REALIZATIONS = 2 * ADJACENT
#: The neurons and junctions of a bundled row. So many stay in a core's nearest cache, or in one group's registers.
_MOST_ELEMENTS = 1024
#: A network with more of them fills its lanes well enough.
_MOST_TO_BUNDLE = 64
#: What a step costs each population beyond its neurons, in neurons.
_OVERHEAD = 32
_LEAST_GAIN = 1.2


def _shared_draws(population: PopulationPlan) -> int:
    """The operations that four neighbours on a CPU have in common, unless they are bundled."""
    words = [word for expr in walk(population.code.roots) if expr.op == "own_word" for word in expr.args]
    return sum(1 for expr in walk(words) if expr.args)


def choose_bundles(plan: StoredPlan, device: Any, is_gpu: bool) -> Bundles | None:
    realizations, lanes = len(plan.realizations), WARP if is_gpu else ADJACENT
    if realizations < FEWEST_REALIZATIONS or not 0 < plan.elements <= _MOST_TO_BUNDLE:
        return None
    busy = [population for population in plan.populations if not population.code.is_idle]
    adding = sum(len(total.neurons) for total in plan.totals)

    def cost(copies: int) -> float:
        row = 0.0
        for population in busy:
            neurons, each = padded(population.size * copies, lanes), float(operations(population.code))
            if copies > 1:
                each += adding
            elif not is_gpu:
                each -= _shared_draws(population) * (1 - lanes / min(neurons, 4 * lanes))
            row += (neurons + _OVERHEAD) * each / population.code.every
        return row * -(-realizations // (copies * device.max_compute_units))

    most = min(max(_MOST_ELEMENTS // plan.elements, lanes), most_copies(plan))
    copies = min((lanes << k for k in range((most // lanes).bit_length())), key=cost, default=1)
    return Bundles(realizations, copies) if cost(copies) * _LEAST_GAIN < cost(1) else None
