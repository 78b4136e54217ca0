"""Reads and changes the variables of plastic synapses between runs."""

from typing import Any

import numpy as np

from ..backends.engine import Engine, Fault, Normalization
from ..backends.reference.engine import sample_synapses
from ..base.arrays import Array
from ..base.errors import InputError
from ..base.levels import Level
from ..equations.synapse import BOUNDS, LARGEST, WEIGHT
from ..lowering.code.variables import compensation_of
from ..lowering.lowered import Lowered, to_state
from ..lowering.parts.plastic import Plastic
from ..lowering.values.fields import Field, overlay
from ..network.population import Selection


class Learned:
    """One projection's state as it is now. Changes are collected, and reach the engine only with `commit`."""

    def __init__(self, lowered: Lowered, engine: Engine, plastic: Plastic) -> None:
        self._lowered, self._engine, self._plastic, self._described = lowered, engine, plastic, plastic.projection
        self._number = lowered.number[self._described.name]
        self._plan = lowered.plan.populations[self._number]
        self._levels = dict(zip(self._plan.state_names, self._plan.code.levels, strict=True))
        self._changes: dict[str, Array] = {}

    def _stored(self, name: str) -> Array:
        if name in self._changes:
            return self._changes[name]
        return self._engine.read(self._number, self._plan.state_names.index(name))

    def _by_synapse(self, name: str, stored: Array) -> Array:
        level = self._levels[name]
        is_same = level == Level.SYNAPSE or not self._plastic.count
        return stored[:, : self._plan.size] if is_same else stored[:, self._plastic.contacts.owners(level)]

    def value(self, name: str) -> Array:
        """Of a variable or a formula, indexed [realization, synapse]."""
        rule = self._plastic.rule
        if (name in self._levels and name not in rule.decays) or not self._plastic.count:
            return self._by_synapse(name, self._stored(name)) if name in self._levels else np.zeros((1, 1))
        expr = rule.equations.term(name, name, name).expr
        self._described.require_own(expr, self._plastic.population.describe(name))
        return sample_synapses(self._engine, self._number, self._lowered.events(self._plastic).sampling([expr]))[0]

    def _keep(self, name: str, values: Array) -> None:
        level, stored = self._levels[name], self._stored(name)
        if self._plastic.count:
            stored[:, slice(None) if level == Level.SYNAPSE else self._plastic.contacts.owners(level)] = values
        self._changes[name] = stored

    def _catch_up_for(self, name: str) -> None:
        """The time since the last spike must not be lived through with a value that is set only now."""
        if name in self._plastic.rule.between_spikes and self._plastic.count:
            code = self._lowered.events(self._plastic).catching_up()
            for each, values in zip(self._levels, sample_synapses(self._engine, self._number, code), strict=True):
                self._keep(each, values)

    def _assign(self, synapses: Selection, name: str, values: Array) -> None:
        old = self._by_synapse(name, self._stored(name))
        new = old.copy()
        new[:, slice(None) if synapses.is_whole else synapses.ids] = to_state(
            values, self._plan, synapses.population, name
        )
        self._keep(name, new)
        if self._levels[name] != Level.SYNAPSE and (self._by_synapse(name, self._changes[name]) != new).any():
            owner = "source" if self._levels[name] == Level.AXON else "target"
            raise InputError(
                f"{synapses.population.describe(name)} is stored once for each {owner}, so a {owner}'s synapses cannot "
                f"differ in it. To store it for each synapse, give connect an expression, as in {name}='0'."
            )
        if (carry := compensation_of(name)) in self._levels:  # Writing back what was read changes nothing.
            self._keep(carry, np.where(new == old, self._by_synapse(carry, self._stored(carry)), 0))

    def change(self, synapses: Selection, name: str, field: Field) -> dict[str, Field]:
        """Returns the constants that change with it, which are the caller's to hand on."""
        plastic, old, new = self._plastic, self._lowered.constants[self._described.name], dict[str, Field]()
        if not len(synapses):
            return new
        self._catch_up_for(name)
        if name in self._levels:
            before = self._stored(name).copy()
            self._assign(synapses, name, field.values[0])
            if name == WEIGHT:
                new = plastic.heaviest_after_set(self._stored(WEIGHT), before, old)
        else:
            if len(synapses) < plastic.count or (field := field.collapsed()).values.shape[2] > 1:
                field = overlay(old[name], synapses.ids, synapses.population.size, field).collapsed()
            self._described.require_settable(name, differs=field.values.shape[2] > 1, is_timed=field.is_timed)
            new[name] = field
        if name in (WEIGHT, *BOUNDS):
            plastic.require_within_bounds(self._stored(WEIGHT), {**old, **new})
        return new

    def commit(self) -> None:
        for name, values in self._changes.items():
            self._engine.write(self._number, self._plan.state_names.index(name), values)

    def normalize(self, totals: Array) -> dict[str, Field]:
        """`totals` is indexed [realization, target], and NaN leaves a target alone. Returns what `change` does."""
        if not self._plastic.rule.is_bounded:
            raise InputError(f"the weights of {self._described} have no bounds, so they cannot be normalized")
        real, rows, names = self._lowered.plan.real, len(self._lowered.plan.realizations), self._plan.state_names
        constants = self._lowered.constants[self._described.name]
        low, high = (np.broadcast_to(constants[name].values[0], (rows, 1)) for name in BOUNDS)
        limits = np.broadcast_to(self._plastic.weight_limits(constants)[:, None], (rows, 1))
        scale = np.ldexp(1.0, self._plastic.bits - np.frexp(limits)[1])
        if ((totals < 0) & (low >= 0)).any() or ((totals > 0) & (high <= 0)).any():
            raise InputError(f"the weights of {self._described} cannot add up to a total of the opposite sign")
        self._catch_up_for(WEIGHT)
        self.commit()
        carry = names.index(compensation_of(WEIGHT)) if compensation_of(WEIGHT) in names else None
        given: Any = (
            each.astype(real) for each in (np.broadcast_to(totals, (rows, totals.shape[1])), low, high, scale)
        )
        before = self._stored(WEIGHT).copy() if self._plastic.is_loose(constants) else None
        self._engine.normalize(self._number, Normalization(names.index(WEIGHT), carry, *given))
        self._changes = {}
        return {} if before is None else self._plastic.heaviest_after_set(self._stored(WEIGHT), before, constants)


def describe_fault(plastic: Plastic, name: str, fault: Fault, when: str) -> str:
    described, place = plastic.projection, str(plastic.projection)
    if described.levels[name] == Level.SYNAPSE:
        place += f", synapse {np.argmax(np.asarray(plastic.slots) == fault.neuron)}"
    if name != WEIGHT or not plastic.can_exceed:
        return (
            f"{name!r} became {'NaN' if np.isnan(fault.value) else 'infinite'} in {place}, {when}. Check the equations."
        )
    unit = described.post.population.units[described.variable]
    limit = unit.from_inner(plastic.limits)[fault.row % len(plastic.limits)]
    return (
        f"{place} was to deliver more than its limit of {limit:g}{unit.suffix}, or its "
        f"weight became NaN, {when}. If the equations are right, raise {LARGEST}."
    )
