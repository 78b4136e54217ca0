"""The Plan: all that a back end knows of a network. It holds no units, no models and no decisions left to make.

Step n takes the state from t = n dt to t + dt. For each neuron, a back end

1. reads the receivers' slots for step n, converts each to the nearest float, and zeroes them;
2. stores `samples`, where they are due;
3. evaluates `advance` and `fired` on the old state, and replaces the state by `advance`;
4. where `fired` is not zero, replaces the state by `reset`, logs the spikes, and adds each synapse's amount to its
   target's slot for step n + lag;
5. after every `FLUSH_EVERY`th step, replaces the state by `tidy`;
6. stops if a `checked` variable is not finite.

What a neuron reads of others, through links and totals, is their state at the end of step n - 1. Code that runs only
`every` k steps skips 3 to 5 unless n + 1 is a multiple of k, and counts only its own steps towards tidying.

The synapses of a plastic projection are a population whose code has `learning`. Before all the above, they

1. run `on_pre` for the spikes that arrive at t, and add each `amount` to the target's slot for step n;
2. run `on_post` for the targets whose spike step n - 1 found, and then `on_modulator` for the modulator's;
3. store `samples`, where they are due;
4. do as in 1 for the spikes that arrive at t + dt and are early. For these, STEP reads n + 1.
"""

from .code import (
    FLUSH_EVERY,
    NEURON,
    REALIZATION,
    REPEAT,
    SOURCE,
    STEP,
    TARGET,
    TERM,
    Code,
    Learning,
    Slot,
    all_nodes,
    captured,
    carried,
    dealt,
    lookup,
    near,
    ordered_sum,
    own_entry,
    peer,
    rank,
    received,
    repeated,
    state,
    total,
)
from .synapses import DrawnFanout, Fanout, Modulator, Receiver, SynapseIndex
from .whole import TOTAL_LANES, Link, Plan, PopulationPlan, Recording, Snapshot, Total

__all__ = [
    "FLUSH_EVERY",
    "NEURON",
    "REALIZATION",
    "REPEAT",
    "SOURCE",
    "STEP",
    "TARGET",
    "TERM",
    "TOTAL_LANES",
    "Code",
    "DrawnFanout",
    "Fanout",
    "Learning",
    "Link",
    "Modulator",
    "Plan",
    "PopulationPlan",
    "Receiver",
    "Recording",
    "Slot",
    "Snapshot",
    "SynapseIndex",
    "Total",
    "all_nodes",
    "captured",
    "carried",
    "dealt",
    "lookup",
    "near",
    "ordered_sum",
    "own_entry",
    "peer",
    "rank",
    "received",
    "repeated",
    "state",
    "total",
]
