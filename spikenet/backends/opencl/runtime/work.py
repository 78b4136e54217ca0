"""Rough counts of what a Plan asks of a device, from which its shape and pace are chosen."""

from typing import NamedTuple

from ...storage import StoredPlan
from ..codegen.reads import operations
from ..memory.calendar import needs_calendar
from ..shape import LONGEST_WINDOW, PLASTIC_COST

_LIGHT_STEP = 120  # operations
_ASSUMED_ACTIVITY = 0.002  # spikes of a neuron in a step
BACKUP_BYTES = 2**28


class Work(NamedTuple):
    """A rough count of what one realization does in one step."""

    operations: float
    events: float

    @classmethod
    def of(cls, plan: StoredPlan) -> "Work":
        neurons = [population for population in plan.populations if not population.synapses]
        total = sum(
            population.size * operations(population.code) / population.code.every + population.terms * 12
            for population in neurons
        )
        return cls(total, (plan.static_synapses + plan.plastic_synapses * PLASTIC_COST) * _ASSUMED_ACTIVITY)


def is_light(plan: StoredPlan) -> bool:
    return all(operations(population.code) < _LIGHT_STEP for population in plan.populations)


def has_calendars(plan: StoredPlan) -> bool:
    return any(map(needs_calendar, plan.plastic.values()))


def longest_window(plan: StoredPlan, room: int = BACKUP_BYTES) -> int:
    """The steps in a window. It needs a copy of the state to fall back on, which large networks do not repay."""
    words = plan.elements * (plan.longest_lag + 8) + plan.notes * LONGEST_WINDOW  # A window's notes need room too.
    is_small = len(plan.realizations) * words * 4 < room
    return min(plan.shortest_lag or LONGEST_WINDOW, LONGEST_WINDOW) if is_small else 1


def repays_copy(steps: int, size: int, is_gpu: bool) -> bool:
    """Whether windows save more in launches than the copy of `size` bytes that they need takes."""
    return steps * 10e-6 > size / (1e12 if is_gpu else 8e9)
