"""A lowered network together with the engine that holds its state: the place where values are read and changed."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..algebra.expr import Expr, symbols
from ..backends.engine import Engine, Fault
from ..backends.reference.engine import sample_now
from ..base.arrays import I32, Array
from ..base.errors import InputError
from ..base.version import NUMERICS_VERSION
from ..equations.synapse import WEIGHT
from ..lowering.code.sources import CURSOR, SpikeTimes
from ..lowering.code.variables import compensation_of
from ..lowering.context import Occasion, is_random
from ..lowering.lowered import Lowered, to_state
from ..lowering.parts.graded import Graded
from ..lowering.parts.static import Synapses, static_inputs
from ..lowering.parts.swept import reweighted
from ..lowering.values.fields import Field, overlay
from ..lowering.values.fixed_point import FixedPoint
from ..network.inputs import Input
from ..network.plastic import SynapseValues
from ..network.population import Cells, Population, Selection
from ..network.projection import SynapseValue, Weighted, is_listed
from ..plan import Receiver
from ..values.per_realization import ByRow
from ..values.sampled import Sampled
from .division_state import DivisionState
from .learning import Learned, describe_fault
from .stored_state import checked_snapshot, require_known_changes


class LoadedDivision:
    def __init__(self, declared: Lowered, engine: Engine, moment: DivisionState) -> None:
        """`declared` is lowered for the moment's origins."""
        self.declared, self.engine, self._origins, self._rows = declared, engine, moment.origins, len(moment)
        is_branch = not np.array_equal(moment.realizations, moment.origins)
        self.lowered = declared.renumbered(moment.realizations) if is_branch else declared
        self._changed, self._weights = set(moment.constants), dict(moment.weights)
        #: By step, owner and name.
        self._random_sets = {(moment.step, *key): count for key, count in moment.random_sets.items()}
        #: For each source, the spikes that are stamped with the present time and have not been sent.
        self.opening = {k: x.where(x.stamps == moment.step) for k, x in (declared.schedules | moment.schedules).items()}
        if moment.state is not None:
            self._resume(moment)
            return
        engine.load(self.lowered.plan, declared.start())
        for population in declared.populations:
            self._settle(population)

    def _resume(self, moment: DivisionState) -> None:
        lowered, now = self.lowered, moment.step
        require_known_changes(moment, lowered)
        owners: dict[str, Population | Input] = {
            each.name: each for each in lowered.populations
        } | lowered.network.inputs
        lowered = lowered.with_constants(
            {(owners[owner], name): x for (owner, name), x in moment.constants.items()}, now
        )
        for name, schedule in moment.schedules.items():
            lowered = lowered.with_schedule(name, schedule, now)
        weighted = [self._reweighted(name, *each) for name, each in moment.weights.items()]
        for graded in (each for each in weighted if isinstance(each, Graded)):
            lowered = lowered.with_graded(graded, now)
        receivers = self._receivers()
        snapshot = checked_snapshot(moment, lowered, receivers.values())
        pending = {key: moment.pending[name] for key, name in receivers.items()}
        self.lowered = lowered.with_delivery(snapshot, pending, [x for x in weighted if isinstance(x, Synapses)])
        self.engine.load(self.lowered.plan, snapshot)
        for junctions in lowered.junctions.values() if moment.numerics != NUMERICS_VERSION else ():
            self._settle(junctions.population)

    def _receivers(self) -> dict[Receiver, tuple[str, str, bool]]:
        lowered, static = self.lowered, set(static_inputs(self.lowered.network))
        names = {key: (lowered.populations[key.population].name, *lowered.inlet(key)) for key in lowered.plan.receivers}
        return {key: name for key, name in names.items() if name in static}

    def moment(self) -> DivisionState:
        lowered, snapshot, names = self.lowered, self.engine.snapshot(), self._receivers()
        on_the_way = lowered.on_the_way(snapshot)
        return DivisionState(
            lowered.plan.realizations,
            self._origins,
            snapshot.step,
            {
                population.name: {name: values for name, values in state.items() if name != CURSOR}
                for population, state in zip(lowered.populations, snapshot.state, strict=True)
            },
            {name: self._pending(key, on_the_way.get(key)) for key, name in names.items()},
            {(owner, name): lowered.constants[owner][name] for owner, name in sorted(self._changed)},
            dict(self._weights),
            {name: x.where(x.stamps > snapshot.step).plus(self.opening[name]) for name, x in lowered.schedules.items()},
            {lowered.populations[number].name: each for number, each in snapshot.recent.items()},
            {(owner, name): n for (step, owner, name), n in self._random_sets.items() if step == snapshot.step},
        )

    def _pending(self, receiver: Receiver, sums: FixedPoint | None) -> FixedPoint:
        type, size = self.lowered.plan.receiver_type, self.lowered.populations[receiver.population].size
        if sums is None or not sums.integers.any():
            return FixedPoint(np.zeros((self._rows, 0, size), type), 0)
        return FixedPoint(sums.integers.astype(type), sums.exponent)

    @contextmanager
    def _occasion(self, owner: str, name: str, declared: Any, value: Any) -> Iterator[Occasion]:
        """For a `value` that takes the place of the `declared` one. Only a draw that is not refused counts."""
        now = self.engine.step
        repeat = self._random_sets.get((now, owner, name), int(now == 0 and is_random(declared)))
        yield Occasion(now, repeat)
        if is_random(value):
            self._random_sets = {key: count for key, count in self._random_sets.items() if key[0] == now}
            self._random_sets[now, owner, name] = repeat + 1

    def describe(self, fault: Fault) -> str:
        plan, population = self.lowered.plan, self.lowered.plan.populations[fault.population]
        time = self.lowered.context.clock.time(fault.steps_done)
        when = f"realization {plan.realizations[fault.row]}, at {time:.12g} ms"
        if (plastic := self.lowered.plastic.get(population.name)) is not None:
            return describe_fault(plastic, population.state_names[fault.state], fault, when)
        place = f"population {population.name!r}, neuron {fault.neuron}"
        if junctions := self.lowered.junctions.get(population.name):
            place = f"coupling {population.name!r}, junction {np.argmax(junctions.slots == fault.neuron)}"
        return (
            f"{population.state_names[fault.state]!r} became {'NaN' if np.isnan(fault.value) else 'infinite'} in "
            f"{place}, {when}. Check the equations, or try a smaller dt."
        )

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

    def learned(self, name: str) -> Learned:
        return Learned(self.lowered, self.engine, self.lowered.plastic[name])

    def field(self, owner: Population | Input, name: str) -> Field:
        if isinstance(owner, SynapseValues) and name not in self.lowered.constants[owner.name]:
            return Field.fixed(self.learned(owner.name).value(name))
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
        if isinstance(value, ByRow):
            owner.check(name, value.values)
            self._assign(part, name, value, Field.fixed(value.values))
            return
        declared = owner.declare(name, value, len(neurons))
        read = [each for each in symbols(declared) if isinstance(each, str)] if isinstance(declared, Expr) else []
        known, what = {each: self.field(owner, each) for each in read}, owner.describe(name)
        with self._occasion(owner.name, name, owner.values[name], declared) as now:
            field = self.lowered.context.field(declared, neurons, (owner.name, name), what, known, now)
            self._assign(part, name, value, field)

    def _assign(self, part: Selection | Input, name: str, value: Any, field: Field) -> None:
        owner, neurons = (part, part.target) if isinstance(part, Input) else (part.population, part)
        if isinstance(owner, SynapseValues):
            self._set_learned(neurons, name, field)
        elif isinstance(owner, Population) and name in self.lowered.state_names[owner.name]:
            if isinstance(value, Sampled):
                raise InputError(f"{owner.describe(name)} receives input, so it cannot follow {value}")
            self._set_state(neurons, name, field.values[0])
        elif name not in self.lowered.constants[owner.name]:
            raise InputError(f"{owner.describe(name)} is summed afresh on each step, so it cannot be set")
        else:
            if isinstance(part, Selection) and not part.is_whole:
                field = overlay(self.field(owner, name), part.ids, part.population.size, field)
            self._adopt(self.lowered.with_constants({(owner, name): field}, self.engine.step))
            self._changed.add((owner.name, name))
        self._settle(neurons.population)

    def _set_learned(self, synapses: Selection, name: str, field: Field) -> None:
        learned = self.learned(synapses.population.name)
        self._take_constants(synapses.population.name, learned.change(synapses, name, field))
        learned.commit()

    def normalize(self, projection: str, totals: Array) -> None:
        self._take_constants(projection, self.learned(projection).normalize(totals))

    def _take_constants(self, projection: str, constants: dict[str, Field]) -> None:
        if constants:
            plastic = self.lowered.plastic[projection]
            owner = plastic.population
            changed = self.lowered.with_constants({(owner, k): x for k, x in constants.items()}, self.engine.step)
            is_rescaled = plastic.scaled(changed.constants[projection]) is not plastic
            self._redeliver(changed) if is_rescaled else self._adopt(changed)
            self._changed |= {(projection, name) for name in constants}

    def _set_state(self, neurons: Selection, name: str, values: Array) -> None:
        population = neurons.population
        number, state = self._place(population, name)
        lowered = self.lowered.plan.populations[number]
        if neurons.is_whole and compensation_of(name) not in lowered.state_names:
            shape = (self._rows, population.size)
            self.engine.write(number, state, np.broadcast_to(to_state(values, lowered, population, name), shape))
            return
        old = self.engine.read(number, state)
        new = old.copy()
        new[:, slice(None) if neurons.is_whole else neurons.ids] = to_state(values, lowered, population, name)
        self.engine.write(number, state, new)
        if compensation_of(name) in lowered.state_names:  # Writing back what was read changes nothing.
            place = self._place(population, compensation_of(name))
            self.engine.write(*place, np.where(new == old, self.engine.read(*place), 0))

    @staticmethod
    def _checked_weights(declared: Synapses | Graded, value: Any) -> SynapseValue | ByRow:
        described = declared.described if isinstance(declared, Graded) else declared.projection
        if not isinstance(value, ByRow):
            return described.declare_weight(value, len(declared) if is_listed(value) else None)
        if value.values.ndim > 1 and (count := value.values.shape[1]) != len(declared):
            raise InputError(f"{described} has {len(declared)} synapses, but got {count} weights for each realization")
        return value

    def _reweighted(self, name: str, value: SynapseValue | ByRow, now: Occasion) -> Synapses | Graded:
        declared = self.declared.weighted(name)
        if isinstance(declared, Graded):
            return declared.with_weights(value, now)
        return reweighted(declared, value, self.lowered.context, now)

    def set_weights(self, described: Weighted, given: Any) -> None:
        name = described.name
        value = self._checked_weights(self.declared.weighted(name), given)
        with self._occasion(name, "weight", described.weight, value) as now:
            if (plastic := self.lowered.plastic.get(name)) is not None:
                self._set_learned(plastic.population, WEIGHT, plastic.weights(value, now))
                return
            weights = self._reweighted(name, value, now)
            if isinstance(weights, Graded):
                self._adopt(self.lowered.with_graded(weights, now.step))
            else:
                self._redeliver(self.lowered, synapses=[weights])
            self._weights[name] = (value, now)

    def _redeliver(self, lowered: Lowered, **change: Any) -> None:
        snapshot = self.engine.snapshot()
        changed = lowered.with_delivery(snapshot, self.lowered.on_the_way(snapshot), **change)
        self.engine.load(changed.plan, snapshot)
        self.lowered = changed

    def inject(self, source: Population, neurons: Array, stamps: Array) -> None:
        now, old = self.engine.step, self.lowered.schedules[source.name]
        added = SpikeTimes.of(neurons, stamps)
        opening = self.opening[source.name].plus(added.where(added.stamps == now))
        if (added.stamps > now).any():
            self._adopt(self.lowered.with_schedule(source.name, old.where(old.stamps > now).plus(added), now))
            self.engine.write(self.lowered.number[source.name], 0, np.zeros((self._rows, source.size), I32))
        self.opening[source.name] = opening

    def send_opening_spikes(self) -> None:
        """The step that would have found these is over, so the host sends them."""
        if sent := {name: each for name, each in self.opening.items() if len(each.stamps)}:
            self._redeliver(self.lowered, sent=sent)
            self.opening |= {name: each.where(each.stamps < 0) for name, each in sent.items()}
