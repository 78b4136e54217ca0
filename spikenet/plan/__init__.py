"""The Plan: all that a back end knows of a network. It holds no units, no models and no decisions left to make.

Step n takes the state from t = n dt to t + dt. For each neuron, a back end

1. reads the receivers' slots for step n, converts each to the nearest float, and zeroes them;
2. stores `samples`, where they are due;
3. runs the blocks in turn: one with a `Period` if it is due, and one with an `Event` if an earlier block emitted that;
4. logs the spikes and notes, and adds each static synapse's amount to its target's slot for step n + lag;
5. stops if a `checked` variable is not finite.

What a neuron reads of others, through links and totals, is their state at the end of step n - 1.

Before all the above, the edges of each plastic projection

1. run their PRE block for the spikes that arrive at t, and deliver to the target's slot for step n;
2. run POST for the targets whose spike step n - 1 found, or each `delayed_post` for those that it found
   so many steps earlier, then MODULATOR for the modulator's, and then REGULAR if it is due;
3. store `samples`, where they are due;
4. run CATCH_UP for the targets that meet its condition, and then ACCUMULATE for all;
5. do as in 1 for the spikes that arrive at t + dt and are early. For these, STEP reads n + 1.

Both times, `SpikesInFlight` act before those that are looked up in the sources' history.
"""

from .code import (
    ACCUMULATE,
    CATCH_UP,
    FLUSH_EVERY,
    MODULATOR,
    POST,
    PRE,
    REGULAR,
    SPIKE,
    Block,
    Code,
    Delivery,
    Domain,
    Emission,
    Event,
    Note,
    Period,
    Write,
    delayed_post,
)
from .connectivity import Modulator, PostPathway, SpikesInFlight, SynapseIndex, SynapseList
from .fanout import Fanout, Receiver, Scale
from .levels import Level
from .nodes import (
    ADJACENT,
    NEURON,
    REALIZATION,
    REPEAT,
    SOURCE,
    STEP,
    SUM_LANES,
    TARGET,
    TERM,
    Slot,
    adjacent_entry,
    adjacent_peer,
    all_nodes,
    captured,
    carried,
    folded,
    lane_sum,
    lookup,
    near,
    ordered_sum,
    own_entry,
    own_word,
    peer,
    rank,
    received,
    repeated,
    state,
    total,
)
from .recipes import Recipe
from .snapshot import Normalization, Snapshot, StateReader
from .whole import TOTAL_COLUMNS, TOTAL_LANES, Link, Plan, PlanOutline, PopulationPlan, Recording, Total

__all__ = [
    "ACCUMULATE",
    "ADJACENT",
    "CATCH_UP",
    "FLUSH_EVERY",
    "MODULATOR",
    "NEURON",
    "POST",
    "PRE",
    "REALIZATION",
    "REGULAR",
    "REPEAT",
    "SOURCE",
    "SPIKE",
    "STEP",
    "SUM_LANES",
    "TARGET",
    "TERM",
    "TOTAL_COLUMNS",
    "TOTAL_LANES",
    "Block",
    "Code",
    "Delivery",
    "Domain",
    "Emission",
    "Event",
    "Fanout",
    "Level",
    "Link",
    "Modulator",
    "Normalization",
    "Note",
    "Period",
    "Plan",
    "PlanOutline",
    "PopulationPlan",
    "PostPathway",
    "Receiver",
    "Recipe",
    "Recording",
    "Scale",
    "Slot",
    "Snapshot",
    "SpikesInFlight",
    "StateReader",
    "SynapseIndex",
    "SynapseList",
    "Total",
    "Write",
    "adjacent_entry",
    "adjacent_peer",
    "all_nodes",
    "captured",
    "carried",
    "delayed_post",
    "folded",
    "lane_sum",
    "lookup",
    "near",
    "ordered_sum",
    "own_entry",
    "own_word",
    "peer",
    "rank",
    "received",
    "repeated",
    "state",
    "total",
]
