"""How a Plan is laid onto a device. No choice made here changes a result."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...base.arrays import I32, I64, U32, Type
from ..storage import StoredPlan

WARP = 32
LONGEST_WINDOW = 32  # steps; a list entry has five bits for them
QUANTA = 128  # in which a launch's budget of synaptic events is counted
PLASTIC_COST = 12  # of a plastic synapse, in static ones
CALENDAR_HEAD = 16  # words ahead of a calendar's lists
LOOK_AHEAD = 64  # entries of a column, by which a CPU fetches synapses early


def padded(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


class Storage(NamedTuple):
    """What the kernel's source must know of the tables of static synapses."""

    #: Of a uniform synapse, which is only its target.
    target_index: Type
    #: Of an individual synapse's offset and amount.
    synapse_word: Type
    #: Whether realizations differ in their synapses, and whether in a factor or a shift for individual ones.
    is_swept: bool
    sweeps_individual: bool
    uniform_banks: int = 1
    individual_banks: int = 1
    has_matrices: bool = False
    has_lists: bool = True

    @classmethod
    def for_plan(cls, plan: StoredPlan) -> "Storage":
        is_short = all(population.size <= 2**16 for population in plan.populations if population.code.receivers)
        is_wide = plan.real.itemsize == 8 or any(
            fanout.heaviest >= 2**31 * 0.999 for fanout in plan.fanouts if not fanout.is_uniform
        )
        return cls(
            np.dtype(np.uint16) if is_short else U32,
            I64 if is_wide else I32,
            any(fanout.is_swept for fanout in plan.fanouts),
            any(fanout.gains is not None and not fanout.is_uniform for fanout in plan.fanouts),
        )

    def bytes_each(self, is_uniform: bool) -> int:
        return self.target_index.itemsize if is_uniform else 2 * self.synapse_word.itemsize


@dataclass(frozen=True)
class KernelShape:
    """What the kernel's source depends on."""

    is_resident: bool
    #: How many neurons a work-item advances together: a CPU's vector, or a GPU's share of registers.
    width: int
    #: Work-items in a group; 0 picks the CPU's kernel.
    group: int = 0
    #: How many work-items share one spike's synapses.
    lanes: int = 1
    #: A resident group holds all its neurons at once.
    one_round: bool = True
    #: The receivers' length in local memory, if they are there.
    local_ring: int = 0
    #: Each group delivers all spikes to its own neurons, not its own spikes to all. A stepped CPU always does.
    owns_targets: bool = False
    #: Into how many instalments a GPU's group cuts its own spikes' synapses by their delays, and the steps between two.
    instalments: int = 1
    instalment_steps: int = 0
    #: The most spikes of one group and step that are delivered so.
    most_put_off: int = 1
    #: One launch can take all groups through many windows.
    can_persist: bool = False
    #: Barriers across groups, and within warps, are written in NVIDIA's PTX.
    has_ptx: bool = False
    #: Groups that own their targets exchange their first few spikes at the barrier; see kernels/gpu_exchange.cl.
    has_boxes: bool = False
    #: A group that delivers its own spikes does so once in at most so many steps.
    list_steps: int = 1
    #: A spike has its synapses fetched into the cache, with an instruction of NVIDIA's since compute capability 9.
    fetches_rows: bool = False
    #: A group sees to so many plastic projections at once.
    crews: int = 1
    #: Plastic projections with several delays list their arrivals ahead; see kernels/calendar.cl.
    has_calendars: bool = False
    #: What describes the plastic projections is copied to local memory.
    local_header: bool = False
    #: A cap for each work-item, so that several groups fit on one of NVIDIA's units.
    registers: int = 0
    #: A CPU cuts steps that are long chains into stages, which pays where populations fill several vectors.
    in_stages: bool = False

    @property
    def build_options(self) -> tuple[str, ...]:
        return (f"-cl-nv-maxrregcount={self.registers}",) if self.registers else ()

    @property
    def padding(self) -> int:
        return self.width * WARP if self.group else 16

    @property
    def has_own_rings(self) -> bool:
        """Whether each group keeps the receivers of the targets that it owns in its local memory."""
        return self.owns_targets and bool(self.local_ring)

    @property
    def has_cuts(self) -> bool:
        """Whether each source's synapses lie in pieces, by their owners or their instalments."""
        return self.owns_targets or self.instalments > 1

    @property
    def spreads_tiles(self) -> bool:
        """Whether the groups take the tiles in turn, so that each gets a share of the busy populations."""
        return self.owns_targets or self.can_persist

    @property
    def learns_within(self) -> bool:
        """Whether a group sees to its own neurons' plastic synapses. Otherwise a launch ahead of each step does."""
        return self.is_resident or self.spreads_tiles


@dataclass(frozen=True)
class Shape:
    """A kernel's shape, and how it is launched."""

    kernel: KernelShape
    #: For each realization. Unless tiles are spread this is only for plastic synapses: neurons get what they need.
    groups: int = 1
    #: Steps between two synchronizations of the groups.
    window: int = 1
    is_persistent: bool = False
    #: Persistent launches take only so many realizations, which therefore take turns; 0 for all.
    turn: int = 0

    @property
    def can_be_abandoned(self) -> bool:
        """Whether its groups can lose each other, so that it needs a copy of the state to go back to."""
        return self.is_persistent and bool(self.kernel.group)

    @property
    def schedule(self) -> str:
        return "resident" if self.kernel.is_resident else "persistent" if self.is_persistent else "stepped"

    def ring_slots(self, plan: StoredPlan) -> int:
        """The ring's length. Where all input is consumed before any is delivered, a slot can be used again at once."""
        kernel = self.kernel
        if kernel.owns_targets:
            return max(plan.longest_lag, self.window)
        return plan.longest_lag + (0 if kernel.group and kernel.is_resident and kernel.one_round else self.window)
