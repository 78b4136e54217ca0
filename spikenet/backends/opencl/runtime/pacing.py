"""Keeps launches short, for displays' watchdogs, Ctrl-C and the progress bar.

The length of a chunk follows from the time that the last one took. That fails when a quiet network becomes busy, so
the kernels also count the synapses that they serve, and halt when a launch has spent its budget.
"""

import numpy as np

from ....base.arrays import Array
from ...storage import StoredPlan
from ..device.devices import Device
from ..shape import QUANTA, Shape
from .work import Work

_CHUNK_SECONDS, _LONGEST_LAUNCH = 0.1, 0.5
#: Of synaptic events, for one compute unit and one launch. The least takes a slow GPU a fraction of a second.
LEAST_BUDGET, MOST_BUDGET = 2**23, 2**27
_BUDGET_SECONDS = 0.3


class Pacer:
    """Chooses the length of each chunk, and the budget of each launch."""

    def __init__(self, device: Device, plan: StoredPlan, shape: Shape, groups: int) -> None:
        # A cautious guess, until the first chunk has been timed.
        work = Work.of(plan)
        operations = max((work.operations + 20 * work.events) * len(plan.realizations), 1)
        #: The length of the next chunk.
        self.steps = int(np.clip((5e10 if device.is_gpu else 5e8) / operations, 1, 1024))
        self._units, self._budget, self._has_halted = device.handle.max_compute_units, float(LEAST_BUDGET), False
        self._stepped_units = 1 if shape.kernel.is_resident else min(groups, self._units)
        self._owns_targets, self._is_gpu, self._steps_per_second = shape.kernel.owns_targets, device.is_gpu, 0.0

    def quantum_bits(self, realizations: int, is_persistent: bool) -> int:
        """A quantum is two to this power of events, in a launch in which so many realizations have steps to take."""
        # The units whose work goes to one count, as in kernels/gpu_stepped.cl.
        self._sharers = 1 if is_persistent and not self._owns_targets else self._stepped_units
        quantum = int(self._budget * min(self._sharers, self._units / realizations) / QUANTA)
        self._bits = min(max(quantum.bit_length() - 1, 1), 30)
        return self._bits

    def is_spent(self, quanta: Array, most: int, seconds: float) -> bool:
        """Whether some realization halted for its budget, which then follows the speed that the device has shown.

        `most` is the largest of the realizations' `quanta`.
        """
        if most < QUANTA:
            return False
        events = 2**self._bits * max(int(quanta.sum()) / self._units, most / self._sharers)
        self._budget, self._has_halted = min(max(events * _BUDGET_SECONDS / seconds, LEAST_BUDGET), MOST_BUDGET), True
        return True

    def follow(self, steps: int, seconds: float, away: float, log_share: float) -> None:
        """Sets the length of the next chunk, which should neither take too long nor fill a log.

        A full log leaves the other realizations waiting.
        Of this chunk's `seconds`, the caller spent `away` on the chunk before it.
        """
        # Shorter chunks would not shorten what the caller spends on each, so that counts only up to a point.
        growth = min(
            _CHUNK_SECONDS / (seconds - max(away - _CHUNK_SECONDS / 2, 0)), 0.8 / log_share if log_share else 8
        )
        keeps_pace, self._has_halted = growth >= 1 and not self._has_halted, False
        self.steps = max(int(steps * min(growth, 8)), self.steps if keeps_pace else 1)
        if self._is_gpu:  # A slow caller hides the launch's own time, and must not let it grow until a watchdog acts.
            self._steps_per_second = max(self._steps_per_second, steps / seconds)
            self.steps = min(self.steps, max(int(_LONGEST_LAUNCH * self._steps_per_second), 1))
