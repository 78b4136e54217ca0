"""What new delays mean for the on_post pathways of event-driven synapses.

The targets' earlier spikes go on under the old delays, so those are kept, as a pathway of their own, until the last has
arrived. Among the `axons` of the settings, a pathway's label has its present delays, and UNTIL marks the earlier ones.
"""

from collections.abc import Iterable, Mapping
from itertools import pairwise

import numpy as np

from ... import plan
from ...base.arrays import I64, Array
from ...base.state_names import UNTIL
from ...plan.connectivity import single_if_equal
from ..wiring.pathways import Axons, subdivided


def _as_axons(delays: Array, slots: int) -> Axons:
    return subdivided(np.zeros(slots, I64), np.broadcast_to(delays, slots).astype(I64))[0]


def with_new_delays(
    pathways: Iterable[plan.PostPathway], new: Mapping[str, Array], slots: int, now: int
) -> dict[str, Axons]:
    """All the pathways as the settings keep them, once those in `new` have got these delays, in steps."""
    kept, pathways = dict[str, Axons](), list(pathways)
    for label in dict.fromkeys(each.label for each in pathways):
        own = [each for each in pathways if each.label == label]
        # An end is also where the next delays begin, so it must be out of the reach of those too.
        while len(own) > 1 and now > own[0].end + max(int(each.delays.max(initial=0)) for each in own[:2]):
            own.pop(0)
        if label in new:
            earlier = [own[-1]._replace(end=now)] * (own[-1].first < now)
            own[-1:] = [*earlier, plan.PostPathway(label, new[label])]
        kept |= {f"{label}{UNTIL}{each.end}": _as_axons(each.delays, slots) for each in own[:-1]}
        kept[label] = _as_axons(own[-1].delays, slots)
    return kept


def post_pathways(labels: Iterable[str], kept: Mapping[str, Axons]) -> Iterable[plan.PostPathway]:
    """The same as the Plan has them."""
    for label in labels:
        ends = sorted(int(key.removeprefix(label + UNTIL)) for key in kept if key.startswith(label + UNTIL))
        for first, end in pairwise([0, *ends, None]):
            places, delays = kept[label if end is None else f"{label}{UNTIL}{end}"]
            assert delays is not None and first is not None
            pathway = plan.PostPathway(label, single_if_equal(delays.astype(I64)[places]), first)
            yield pathway if end is None else pathway._replace(end=end)


def are_post_pathways(labels: Iterable[str], kept: Mapping[str, Axons], slots: int) -> bool:
    """Whether what a checkpoint holds is of that form."""
    keys = [key.partition(UNTIL) for key in kept]
    present = {label for label, is_earlier, _ in keys if not is_earlier}
    are_named = all(label in present and (end.isdecimal() or not is_earlier) for label, is_earlier, end in keys)
    return are_named and present == set(labels) and all(x.delays is not None and x.fit(slots) for x in kept.values())
