"""All fanouts as the five arrays that kernels/step.cl walks."""

from typing import NamedTuple

import numpy as np

from ...algebra.expr import Array
from ...errors import CapacityError
from ...plan import Plan
from . import structs
from .layout import Layout

_PADDING = 16  # for the last batch


class SynapseTables(NamedTuple):
    segments: Array
    routes: Array
    #: Of synapses that share their weight and delay.
    targets: Array
    #: Of the others: the distance in the ring from the present slot, and what to add there.
    offsets: Array
    amounts: Array


def has_short_targets(plan: Plan) -> bool:
    return all(each.size <= 2**16 for each in plan.populations if each.code.receivers)


def synapse_tables(plan: Plan, layout: Layout) -> SynapseTables:
    if (synapses := sum(len(each.targets) for each in plan.fanouts)) >= 2**32 - 2**16:
        raise CapacityError(f"the network has {synapses:,} synapses; the limit is 4.29 billion")
    routes = [(0, 0, 0)]  # Route 0 stands for individual synapses.
    target_type = np.uint16 if has_short_targets(plan) else np.uint32
    targets, offsets, amounts = [np.empty(0, target_type)], [np.empty(0, np.uint32)], [np.empty(0, plan.receiver_type)]
    pieces, owners = [np.empty(0, structs.SEGMENT)], [np.empty(0, np.int64)]
    for fanout in plan.fanouts:
        offset = fanout.lags % layout.ring_slots * layout.ring_width + layout.column(fanout.receiver)
        if fanout.lags.ndim or fanout.amounts.ndim:
            route, base = 0, sum(map(len, offsets))
            offsets.append((offset + fanout.targets).astype(np.uint32))
            amounts.append(np.broadcast_to(fanout.amounts, fanout.targets.shape).astype(plan.receiver_type))
        else:
            route, base = len(routes), sum(map(len, targets))
            routes.append((int(fanout.amounts), int(offset), 0))
            targets.append(fanout.targets.astype(target_type))
        sources = np.flatnonzero(np.diff(fanout.starts))
        piece = np.zeros(len(sources), structs.SEGMENT)
        piece["start"], piece["end"] = base + fanout.starts[sources], base + fanout.starts[sources + 1]
        piece["route"] = route
        pieces.append(piece)
        owners.append(plan.first_ids[fanout.source] + sources)
    for table in (targets, offsets, amounts):
        table.append(np.zeros(_PADDING, table[0].dtype))
    segments = _linked(np.concatenate(pieces), np.concatenate(owners), plan.neurons)
    segments["route"][: plan.neurons][plan.watched_by(plan.spikes + plan.counts)] |= structs.LOGGED
    whole = (np.concatenate(parts) for parts in (targets, offsets, amounts))
    return SynapseTables(segments, np.array(routes, structs.ROUTE), *whole)


def _linked(pieces: Array, owners: Array, neurons: int) -> Array:
    """Each neuron's first piece goes to the neuron's own index, so that most spikes need one look-up."""
    order = np.argsort(owners, kind="stable")
    pieces, owners = pieces[order], owners[order]
    follows = np.diff(owners, prepend=-1) == 0
    places = np.where(follows, neurons + np.cumsum(follows) - 1, owners)
    pieces["next"][:-1] = np.where(follows, places, 0)[1:]
    segments = np.zeros(neurons + int(follows.sum()), structs.SEGMENT)
    segments[places] = pieces
    return segments
