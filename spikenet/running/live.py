"""A lowered network together with the engine that holds its state: the place where values are read and changed."""

from typing import Any

import numpy as np

from ..algebra.expr import I32, Array, Expr, symbols
from ..backends.engine import Engine
from ..backends.reference import sample_now
from ..errors import InputError
from ..lowering.fields import Field, overlay
from ..lowering.graded import Graded
from ..lowering.lowered import Lowered, to_state
from ..lowering.sources import Schedule
from ..lowering.variables import carry_of
from ..network.inputs import Input
from ..network.population import Cells, Population, Selection
from ..network.projection import Weighted, is_listed
from ..quantities import magnitude
from ..values import Varying
from ..values.sampled import Sampled


class Live:
    def __init__(self, lowered: Lowered, engine: Engine) -> None:
        self.lowered, self.engine = lowered, engine
        self._rows = len(lowered.setting.realizations)
        #: For each source, the spikes that are stamped with the present time and have not been sent.
        self._opening = {name: each.where(each.stamps == 0) for name, each in lowered.schedules.items()}
        engine.load(lowered.plan, lowered.start())
        for population in lowered.populations:
            self._settle(population)

    def _settle(self, population: Population) -> None:
        if isinstance(population, Cells) and self.lowered.needs_settling(population):
            names, code = self.lowered.step(population).settling()
            for name, values in zip(
                names, sample_now(self.engine, self.lowered.number[population.name], code), strict=True
            ):
                self.engine.write(*self._place(population, name), values)

    def _adopt(self, changed: Lowered) -> None:
        old, new = self.lowered.plan, changed.plan
        same_code = all(a is b or a.code == b.code for a, b in zip(old.populations, new.populations, strict=True))
        if same_code and old.receiver_type == new.receiver_type:
            self.engine.load_tables(new)
        else:
            self.engine.load(new, self.engine.snapshot())
        self.lowered = changed

    def _place(self, population: Population, name: str) -> tuple[int, int]:
        number = self.lowered.number[population.name]
        return number, self.lowered.plan.populations[number].state_names.index(name)

    def field(self, owner: Population | Input, name: str) -> Field:
        if isinstance(owner, Population) and name in self.lowered.state_names[owner.name]:
            return Field.fixed(self.engine.read(*self._place(owner, name)))
        if isinstance(owner, Cells) and name not in self.lowered.constants[owner.name]:
            code = self.lowered.step(owner).sampling([owner.model.equations.term(name, name, name).expr])
            return Field.fixed(sample_now(self.engine, self.lowered.number[owner.name], code)[0])
        return self.lowered.constants[owner.name][name]

    def get(self, part: Selection | Input, name: str) -> Array:
        """Indexed [realization, neuron], in inner units."""
        owner, size = (part, len(part.target)) if isinstance(part, Input) else (part.population, part.population.size)
        values = np.broadcast_to(self.field(owner, name).at(self.engine.step), (self._rows, size))
        return values.copy() if isinstance(part, Input) or part.is_whole else values[:, part.ids]

    def set(self, part: Selection | Input, name: str, value: Any) -> None:
        owner, neurons = (part, part.target) if isinstance(part, Input) else (part.population, part)
        field = self._given(owner, neurons, name, value)
        if isinstance(owner, Population) and name in self.lowered.state_names[owner.name]:
            if isinstance(value, Sampled):
                raise InputError(f"{owner.describe(name)} receives input, so it cannot follow {value}")
            self._set_state(neurons, name, field.values[0])
        elif name not in self.lowered.constants[owner.name]:
            raise InputError(f"{owner.describe(name)} is summed afresh on each step, so it cannot be set")
        else:
            if isinstance(part, Selection) and not part.is_whole:
                field = overlay(self.field(owner, name), part.ids, part.population.size, field)
            self._adopt(self.lowered.with_constant(owner, name, field, self.engine.step))
        self._settle(neurons.population)

    def _given(self, owner: Population | Input, neurons: Selection, name: str, value: Any) -> Field:
        what, size = owner.describe(name), len(neurons)
        if not isinstance(value, str | Varying):
            numbers = magnitude(value, owner.units[name], what)
            if numbers.ndim == 2:
                if numbers.shape[0] not in (1, self._rows) or numbers.shape[1] not in (1, size):
                    raise InputError(
                        f"{what} is indexed [realization, neuron], {self._rows, size}, not {numbers.shape}"
                    )
                owner.check(name, numbers)
                return Field.fixed(numbers)
        declared = owner.declare(name, value, size)
        read = [each for each in symbols(declared) if isinstance(each, str)] if isinstance(declared, Expr) else []
        known = {each: self.field(owner, each) for each in read}
        return self.lowered.setting.field(declared, neurons, (owner.name, name), what, known, self.engine.step)

    def _set_state(self, neurons: Selection, name: str, values: Array) -> None:
        population = neurons.population
        number, state = self._place(population, name)
        lowered = self.lowered.plan.populations[number]
        old = self.engine.read(number, state)
        new = old.copy()
        new[:, slice(None) if neurons.is_whole else neurons.ids] = to_state(values, lowered, population, name)
        self.engine.write(number, state, new)
        if carry_of(name) in lowered.state_names:  # Writing back what was read changes nothing, not even the carry.
            place = self._place(population, carry_of(name))
            self.engine.write(*place, np.where(new == old, self.engine.read(*place), 0))

    def set_weights(self, described: Weighted, value: Any) -> None:
        """Two axes are [realization, synapse], as `get` returns them, unless only [source, target] fits."""
        old = self.lowered.weighted(described.name)
        shape: tuple[int, ...] = (
            np.shape(getattr(value, "magnitude", value)) if not isinstance(value, list | tuple) else ()
        )
        if len(shape) == 2 and (shape != described.ends or shape in ((1, len(old)), (self._rows, len(old)))):
            numbers = magnitude(value, described.unit, f"the weight of {described}")
            if shape[0] not in (1, self._rows) or (numbers != numbers[0]).any():
                raise InputError(f"all realizations share the weights of {described}, but these {shape[0]} rows differ")
            value = value[0] if shape[1] != 1 else value[0, 0]
        count = len(old) if is_listed(value) else None
        weights = old.with_weights(described.declare_weight(value, count), self.engine.step)
        if isinstance(weights, Graded):
            self._adopt(self.lowered.with_graded(weights, self.engine.step))
            return
        snapshot = self.engine.snapshot()
        changed = self.lowered.with_delivery(snapshot, synapses=weights)
        self.engine.load(changed.plan, snapshot)
        self.lowered = changed

    def inject(self, source: Population, neurons: Array, stamps: Array) -> None:
        now, old = self.engine.step, self.lowered.schedules[source.name]
        added = Schedule.of(neurons, stamps)
        opening = self._opening[source.name].plus(added.where(added.stamps == now))
        if (added.stamps > now).any():
            self._adopt(self.lowered.with_schedule(source.name, old.where(old.stamps > now).plus(added), now))
            self.engine.write(self.lowered.number[source.name], 0, np.zeros((self._rows, source.size), I32))
        self._opening[source.name] = opening

    def send_opening_spikes(self) -> Array:
        """The step that would have found these is over, so the host sends them. Returns their ids in the network."""
        sent = {name: each for name, each in self._opening.items() if len(each.stamps)}
        if not sent:
            return np.empty(0, np.int64)
        snapshot = self.engine.snapshot()
        changed = self.lowered.with_delivery(snapshot, sent=sent)
        self.engine.load(changed.plan, snapshot)
        self.lowered = changed
        self._opening |= {name: each.where(each.stamps < 0) for name, each in sent.items()}
        firsts = {name: changed.plan.first_ids[changed.number[name]] for name in sent}
        return np.concatenate([firsts[name] + np.repeat(each.neurons, each.counts) for name, each in sent.items()])
