"""The layout of the lists in which spikes wait for plastic synapses, as kernels/spike_history.cl has them."""

from collections.abc import Callable

import numpy as np

from ....algebra.sorting import ranks
from ....base.arrays import I32, U32, Array
from ....base.errors import CapacityError
from ....plan import POST
from ...storage import StoredPlan
from .. import structs
from ..codegen.reads import counts_spikes
from ..shape import padded
from .arrangement import Ownership


class SpikeHistories:
    """The recent spikes of all populations that plastic synapses listen to. A realization's take `words` words."""

    def __init__(self, plan: StoredPlan, window: int, ownership: Callable[[int], Ownership]) -> None:
        self._plan, self._owners = plan, {k: ownership(k) for k in plan.spike_history}
        self.table, self.words = np.zeros(len(plan.spike_history), structs.SPIKE_HISTORY), 0
        #: Each population's entry in the table, counted from 1.
        self.places = {k: n for n, k in enumerate(plan.spike_history, 1)}
        targets = {each.target for k, each in plan.plastic.items() if plan.populations[k].code.on(POST).writes}
        for history, (number, depth) in zip(self.table, plan.spike_history.items(), strict=True):
            population, owners = plan.populations[number], self._owners[number]
            slots = 1 << (depth + 2 * window - 1).bit_length()
            words = 1 + counts_spikes(population.code)
            own_size = int(np.bincount(owners.of(np.arange(population.size))).max()) * (number in targets)
            lengths = {"counts": slots, "entries": slots * population.size * words}
            lengths |= {"own_counts": 2 * owners.parts, "own_entries": 2 * owners.parts * own_size}
            if self.words + sum(lengths.values()) >= 2**32 - 128:
                raise CapacityError(f"{population.size:,} neurons times {slots:,} steps of plastic delay exceed 2**32")
            for name, length in lengths.items():
                history[name], self.words = self.words, self.words + padded(length, 32)
            history["mask"] = slots - 1
            history["size"] = population.size
            history["words"] = words
            history["own_size"] = own_size
            history["first_tile"], history["tile_length"] = owners[:2]

    def _lists(self, packed: Array, step: int) -> list[tuple[int, Array, Array, Array]]:
        """Returns for each population its number, views of its counts and entries, and the slots of the last steps."""
        lists = []
        for history, (number, depth) in zip(self.table.tolist(), self._plan.spike_history.items(), strict=True):
            counts, entries, mask, size, words = history[:5]
            shape = (len(packed), mask + 1, size, words)
            held = packed[:, entries : entries + (mask + 1) * size * words].reshape(shape)
            lists.append((number, packed[:, counts : counts + mask + 1], held, (step - 1 - np.arange(depth)) & mask))
        return lists

    def recent(self, packed: Array, step: int) -> dict[int, Array]:
        recent = {}
        for number, counts, entries, slots in self._lists(packed, step):
            longest = int(counts[:, slots].max())
            rows, ago, places = np.nonzero(np.arange(longest) < counts[:, slots, None])
            found = entries[rows, slots[ago], places]
            recent[number] = np.zeros((len(packed), len(slots), entries.shape[2]), I32)
            recent[number][rows, ago, found[:, 0]] = found[:, 1] if found.shape[1] > 1 else 1
        return recent

    def packed(self, recent: dict[int, Array], step: int) -> Array:
        packed = np.zeros((len(self._plan.realizations), self.words), U32)
        for history, (number, counts, entries, slots) in zip(self.table, self._lists(packed, step), strict=True):
            if number not in recent:
                continue
            rows, ago, neurons = np.nonzero(recent[number])
            counts[:, slots] = np.count_nonzero(recent[number], axis=2)
            found = np.stack([neurons, recent[number][rows, ago, neurons]], axis=1)
            entries[rows, slots[ago], ranks(rows * len(slots) + ago)] = found[:, : entries.shape[3]]
            if history["own_size"]:
                rows, neurons = rows[ago == 0], neurons[ago == 0]
                lists = 2 * self._owners[number].of(neurons) + (step - 1) % 2
                order = np.lexsort([lists, rows])
                rows, neurons, lists = rows[order], neurons[order], lists[order]
                np.add.at(packed, (rows, history["own_counts"] + lists), 1)
                packed[
                    rows,
                    history["own_entries"]
                    + lists * history["own_size"]
                    + ranks(rows * 2 * self._owners[number].parts + lists),
                ] = neurons
        return packed
