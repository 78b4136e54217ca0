"""Finds synapses whose state is the same for all that have one source and delay, so that one element does for those."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..base.arrays import Array
from .arrays import gathered, values_of
from .code import Code
from .expressions import is_random
from .order import written_by
from .parts import Axons
from .program import Program
from .static import split
from .summed import ends_read

#: With fewer synapses to an axon, sharing does not repay.
_FEWEST_SYNAPSES = 2


def _users(program: Program, synapses: Any, runners: Sequence[Any]) -> list[tuple[Any, Code]] | None:
    """What would run on the axons. None if anything needs single synapses."""
    found = []
    for runner in runners:
        code = runner.codeobj
        used = {*written_by(runner), *(x.variable for x in code.references(code.named))}
        uses_state = any(x in program.changing and x.owner.name == synapses.name for x in used)
        owner = runner.synapses if code.template == "synapses" else getattr(runner, "source", runner.group)
        if owner.name != synapses.name:
            if uses_state:
                return None
        elif code.template == "summed_variable":
            if not ends_read(program, runner):
                return None
        elif code.template == "stateupdate":
            found.append((runner, code))
        elif code.template != "synapses":
            return None
        elif (rest := split(program, runner)[1]) is not None:
            found.append((runner, rest))
    return found


def _seen_by(program: Program, synapses: Any, code: Code) -> Iterator[Array]:
    """For each array that the code uses, what each synapse sees: its value or, if others change it, its place."""
    for each in dict.fromkeys((*code.written, *code.references(code.named))):
        is_own = each.variable.owner.name == synapses.name and not each.indices
        if not each.is_scalar:
            is_known = is_own or each.variable not in program.changing
            yield gathered(values_of(each.variable) if is_known else np.arange(each.variable.size), each.indices)


def _reach_whole_axons(queue: Any, axons: Axons) -> bool:
    """Spikes that were sent before a change of delays or of synapses may not."""
    synapses, waits = queue.arrivals()
    keys, counts = np.unique(waits * len(axons.first) + axons.of_synapse[synapses], return_counts=True)
    return queue.most_at_once() == 1 and bool((counts == np.bincount(axons.of_synapse)[keys % len(axons.first)]).all())


def axons_of(program: Program, synapses: Any, runners: Sequence[Any]) -> Axons | None:
    """This goes by the present values, so a network operation must not be able to change them."""
    users = _users(program, synapses, runners) if program.weights_stay and len(synapses) else None
    pathways = [runner for runner, code in users or () if code.template == "synapses"]
    if not users or not pathways:
        return None
    for _, code in users:
        if any(map(is_random, code.functions)) or any(
            x.indices or x.variable.owner.name != synapses.name for x in code.written
        ):
            return None
    queue = pathways[0].queue
    keys = values_of(pathways[0].synapse_sources).astype(np.int64) * (queue.longest + 1) + queue.delays
    axons = Axons(*np.unique(keys, return_index=True, return_inverse=True)[1:])
    if len(axons.first) * _FEWEST_SYNAPSES > len(synapses):
        return None
    seen = [x for each in pathways for x in (values_of(each.synapse_sources), each.queue.delays) if x.ndim]
    seen += [x for _, code in users for x in _seen_by(program, synapses, code)]
    are_alike = all(np.array_equal(x[axons.first][axons.of_synapse], x) for x in seen)
    return axons if are_alike and all(_reach_whole_axons(each.queue, axons) for each in pathways) else None
