"""The state of plastic synapses between two runs, where a variable may be shared and may be out of date."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from ... import plan
from ...base.arrays import Array
from ...base.errors import InputError
from ...base.state_names import compensation_of
from ...network.indexing import Members, ids_of
from ...plan import Level
from .elements import is_whole


class SynapseState:
    """Reads by synapse what is stored for a synapse, an axon or a target, and collects changes to it."""

    def __init__(self, state: plan.StateReader, number: int, index: plan.SynapseIndex) -> None:
        self._state, self._number, self._index = state, number, index
        self.levels: Mapping[str, Level] = state.levels(number)
        self.changes: dict[str, Array] = {}

    def _padded(self, values: Array) -> Array:
        """With sound values in the slots that a realization does not use."""
        return values

    def stored(self, name: str) -> Array:
        return self.changes[name] if name in self.changes else self._state.read(self._number, name)

    def by_synapse(self, name: str) -> Array:
        """Indexed [realization, slot]."""
        level, stored = self.levels[name], self.stored(name)
        is_same = level == Level.SYNAPSE or not len(self._index.targets)
        return stored[:, : self._index.length(Level.SYNAPSE)] if is_same else stored[:, self._index.owners(level)]

    def keep(self, name: str, values: Array) -> None:
        level, stored = self.levels[name], self.stored(name)
        if len(self._index.targets):
            stored[:, slice(None) if level == Level.SYNAPSE else self._index.owners(level)] = values
        self.changes[name] = stored

    def assign(self, members: Members, name: str, values: Array, what: str) -> None:
        old = self.by_synapse(name).copy()
        new = old.copy()
        new[:, slice(None) if is_whole(members, new.shape[1]) else ids_of(members)] = values
        self.keep(name, new := self._padded(new))
        if self.levels[name] != Level.SYNAPSE and (self.by_synapse(name) != new).any():
            owner = "source" if self.levels[name] == Level.AXON else "target"
            raise InputError(
                f"{what} is stored once for each {owner}, so a {owner}'s synapses cannot differ in it. "
                f"To store it for each synapse, give connect an expression, as in {name}='0'."
            )
        if (compensation := compensation_of(name)) in self.levels:  # Writing back what was read changes nothing.
            self.keep(compensation, np.where(new == old, self.by_synapse(compensation), 0))


def padded_slots(values: Array, counts: Array) -> Array:
    """With the first slot's value in all those past each realization's count. The slots are the last axis."""
    return np.where(np.arange(values.shape[-1]) < counts[:, None], values, values[..., :1])


class SeparateState(SynapseState):
    """The same where each realization has an index of its own. Its spare slots stand for its first synapse."""

    @cached_property
    def _counts(self) -> Array:
        return np.array([len(each.targets) for each in self._index.by_row])

    def _padded(self, values: Array) -> Array:
        return padded_slots(values, self._counts)

    def _owners(self, level: Level) -> Array:
        owners = np.zeros((len(self._counts), self._index.length(Level.SYNAPSE)), np.intp)
        for own, index in zip(owners, self._index.by_row, strict=True):
            own[: len(index.targets)] = index.owners(level)
        return self._padded(owners)

    def stored(self, name: str) -> Array:
        return self._padded(super().stored(name)) if self.levels[name] == Level.SYNAPSE else super().stored(name)

    def by_synapse(self, name: str) -> Array:
        level, stored = self.levels[name], self.stored(name)
        return stored if level == Level.SYNAPSE else np.take_along_axis(stored, self._owners(level), 1)

    def keep(self, name: str, values: Array) -> None:
        stored, rows = self.stored(name), np.flatnonzero(self._counts)
        stored[rows[:, None], self._owners(self.levels[name])[rows]] = values[rows]
        self.changes[name] = stored
