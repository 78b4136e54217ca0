"""The spikes that are on their way along a pathway, between runs."""

from typing import Any

import numpy as np

from ..base.arrays import Array
from .arrays import ranges


class SpikeQueue:
    """Stands in for Brian's. It notes the sources' recent spikes, and lists their synapses only when asked."""

    def __init__(self) -> None:
        #: In steps of the pathway's clock: one for all synapses, or one for each.
        self.delays: Array = np.zeros((), np.int64)
        self._dt = 0.0
        self._sources: Array = np.zeros(0, np.int32)
        #: The synapses that a spike will reach, each with the steps until then.
        self._synapses = self._waits = np.zeros(0, np.int64)
        #: The sources of spikes that are not listed yet, each with the step in which it was sent.
        self._sent: list[tuple[Array, Array]] = []
        self._elapsed = self.longest = 0

    def prepare(self, delays: Array, dt: float, sources: Array) -> None:
        """Spikes that are on their way keep their times."""
        self.arrivals()
        if self._dt and dt != self._dt:
            self._waits = (self._waits * (self._dt / dt) + 0.5).astype(np.int64)
        uniform = delays[:1].sum() if (delays == delays[:1]).all() else delays
        self.delays = (np.asarray(uniform, np.float64) / dt + 0.5).astype(np.int64)
        self._dt, self._sources, self.longest = dt, sources, int(self.delays.max())

    def advance(self, steps: int, sources: Array, sent: Array) -> None:
        """Goes on by some steps, in which these sources spiked. `sent` counts from the first of them."""
        self._sent.append((sources, sent + self._elapsed))
        self._elapsed += steps
        oldest = self._elapsed - self.longest
        self._sent = [
            (ids[when >= oldest], when[when >= oldest])
            for ids, when in self._sent
            if when.max(initial=-1) >= max(oldest, 0)
        ]

    def arrivals(self) -> tuple[Array, Array]:
        """The synapses that spikes will reach, and in how many steps each."""
        synapses, due = [self._synapses], [self._waits]
        if self._sent:
            ids, sent = map(np.concatenate, zip(*self._sent, strict=True))
            has_spiked = np.zeros(max(ids.max(), self._sources.max(initial=0)) + 1, bool)
            has_spiked[ids] = True
            reached = np.flatnonzero(has_spiked[self._sources])
            reached = reached[np.argsort(self._sources[reached], kind="stable")]
            starts, stops = (np.searchsorted(self._sources[reached], ids, side) for side in ("left", "right"))
            synapses.append(reached[ranges(starts, stops)])
            due.append(
                np.repeat(sent, stops - starts) + (self.delays[synapses[1]] if self.delays.ndim else self.delays)
            )
        waits = np.concatenate(due) - self._elapsed
        self._synapses, self._waits = np.concatenate(synapses)[waits >= 0], waits[waits >= 0]
        self._sent, self._elapsed = [], 0
        return self._synapses, self._waits

    def most_at_once(self) -> int:
        """How many spikes can reach one synapse in a step: more than one only after its delay or dt has changed."""
        synapses, waits = self.arrivals()
        if not len(synapses):
            return 1
        _, first, counts = np.unique(waits * len(self._sources) + synapses, return_index=True, return_counts=True)
        delays = self.delays[synapses[first]] if self.delays.ndim else self.delays
        return int((counts + (waits[first] >= delays)).max())

    def get_capsule(self) -> None:
        """Brian asks for a pointer to give to compiled code."""

    def _full_state(self) -> tuple[int, list[list[int]]]:
        """As Brian's own queue has it, so that files pass between the devices."""
        synapses, waits = self.arrivals()
        slots = np.split(synapses[np.argsort(waits, kind="stable")], np.cumsum(np.bincount(waits, minlength=1))[:-1])
        return 0, [slot.tolist() for slot in slots]

    def _restore_from_full_state(self, state: Any) -> None:
        offset, slots = state or (0, [])
        slots = [*slots[offset:], *slots[:offset]]
        self._synapses = np.array([synapse for slot in slots for synapse in slot], np.int64)
        self._waits = np.repeat(np.arange(len(slots)), [len(slot) for slot in slots]).astype(np.int64)
        self._sent, self._elapsed = [], 0
