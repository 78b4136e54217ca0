"""The code of plastic synapses: bring each variable up to the time of a spike, and then run that spike's statements."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ... import plan
from ...algebra import random
from ...algebra.expr import Expr, cast, literal, select, substitute, symbol, symbols, unary
from ...algebra.floats import at_least, at_most
from ...algebra.linear import gather_constants
from ...base.arrays import F64, I64, U32
from ...base.state_names import AXON_CLOCK, SYNAPSE_CLOCK, TARGET_CLOCK, before_reset, compensation_of
from ...equations.decays import ELAPSED
from ...equations.symbols import Supplied
from ...equations.synapse import BOUNDS, LEARNING, REGULARLY, WEIGHT
from ...equations.system import moments
from ...network.projection import End, Projection
from ...network.synapses import SynapseValues
from ...plan.levels import Level
from ..context import BuildContext
from ..passes.receivers import Receivers
from ..passes.statements import as_computed
from ..passes.weight_scale import WeightScale
from ..values.fields import Field
from .binder import ERA, Binder
from .drive_sums import DriveSums
from .regular import is_due_at, synapse_times
from .variables import Variables

#: The state that says when each level's variables were last brought up to date.
_CLOCKS = {Level.SYNAPSE: SYNAPSE_CLOCK, Level.AXON: AXON_CLOCK, Level.TARGET: TARGET_CLOCK}
_ROUNDING_ROOM = 1.0001  # A product of values that are each within their bounds can round a little past the limit.


class _SynapseBinder(Binder):
    size: int

    def random_words(self, *identity: str) -> random.Words:
        """Fresh also for each of a source's spikes within one step."""
        key = self._key(identity)
        synapse = self.remembered("synapse", lambda: self.read(Field.fixed(np.arange(self.size)), U32))
        return self._block(key, synapse, ERA | cast(plan.REPEAT, U32) << 11)


class SynapseCodeBuilder:
    """Writes the code of a plastic projection. Each builder does so only once."""

    def __init__(
        self,
        projection: Projection,
        values: SynapseValues,
        index: plan.SynapseIndex,
        levels: Mapping[str, Level],
        constants: Mapping[str, Field],
        of_neurons: Mapping[str, Field | plan.Link],
        context: BuildContext,
    ) -> None:
        self._values, self._rule, self._index = values, values.model, index
        self._times = synapse_times(values.model.synapse, constants)
        fields: dict[Any, Field] = {Supplied.DT: Field.fixed(context.clock.dt), **constants}
        self._binder = binder = _SynapseBinder(context, projection.name, fields, values.model.checked)
        binder.size = index.length(Level.SYNAPSE)
        self._variables = variables = Variables(binder)
        rule, times = self._rule, moments(self._rule.statements, self._rule.equations)
        self._names = [name for name in rule.equations.variables if name in rule.changing]
        summed = {each.target for each in rule.statements if each.adds} - rule.decays.keys() | rule.drives.keys()
        self._levels: dict[str, Level] = {}
        for name in self._names:
            is_slow = rule.learns if name == WEIGHT else name in summed
            variables.declare(name, F64 if name in times - {WEIGHT} else binder.real, np.array([[is_slow]]))
            self._levels |= dict.fromkeys((name, compensation_of(name)), levels[name])
        for level in sorted({levels[name] for name in rule.decays}):
            variables.declare(_CLOCKS[level], I64)
            self._levels[_CLOCKS[level]] = level
        self._sums = DriveSums(rule.drives, variables)
        self._levels |= self._sums.levels
        variables.current[Supplied.TIME] = context.clock.time(cast(plan.STEP, F64))
        for name, source in of_neurons.items():
            end = plan.SOURCE if projection.reads[name].end == End.PRE else plan.TARGET
            variables.current[name] = (
                binder.read(source, binder.real, end)
                if isinstance(source, Field)
                else plan.peer(binder.link(*source), binder.real, end)
            )
            if isinstance(source, plan.Link) and values.is_read_before_reset(name):
                link = binder.link(source.population, before_reset(source.state_name))
                variables.current[before_reset(name)] = plan.peer(link, binder.real, end)

    def _decayed(self, name: str, until: Expr, as_change: bool = False) -> Expr:
        """Every event asks for it, and a long chain has thousands of terms."""
        return self._binder.remembered((name, until, as_change), lambda: self._bound_decay(name, until, as_change))

    def _bound_decay(self, name: str, until: Expr, as_change: bool) -> Expr:
        stored, level, decay = self._variables.stored, self._levels[name], self._rule.decays[name]
        since, formula = stored[_CLOCKS[level]], decay.change if as_change else decay.value
        # What is stored elsewhere had its last jump before `since`: every such jump brings the synapse up to date.
        drivers = [x for x in symbols(formula) if x in self._rule.decays and self._levels[x] != level]
        known: dict[Any, Expr] = stored | {x: self._decayed(x, since) for x in drivers}
        known[Supplied.ELAPSED] = cast(until - since, self._binder.real)
        in_steps = substitute(formula, {Supplied.ELAPSED: ELAPSED * symbol(Supplied.DT)})
        return self._binder.bind(gather_constants(in_steps, self._binder.fields.is_constant), known, stored[name].type)

    def _catch_up(self) -> None:
        variables = self._variables
        for name in self._rule.decays:
            self._change(name, self._decayed(name, plan.STEP, as_change=name == WEIGHT), adds=name == WEIGHT)
        for name in self._rule.drives:
            self._change(name, self._sums.take(name), adds=True)
        variables.current |= {clock: plan.STEP for clock in _CLOCKS.values() if clock in variables.stored}

    def _change(self, name: str, value: Expr, adds: bool) -> None:
        variables = self._variables
        frozen = variables.bind(symbol(LEARNING).equals(0)) if name == WEIGHT else None
        (variables.add if adds else variables.assign)(name, value, frozen)
        if name == WEIGHT:
            low, high = (variables.bind(symbol(each)) for each in BOUNDS)
            variables.assign(name, at_most(at_least(variables.current[name], low), high))

    def _touched(self, event: str) -> set[Level]:
        """An event leaves alone the levels that it only reads."""
        rule, levels = self._rule, self._levels
        touched = {levels[each.target] for each in rule.events[event] if each.target in levels}
        rates = [rate for name, rate in rule.equations.derivatives.items() if levels[name] == Level.SYNAPSE]
        is_driven = any(levels.get(name) in touched for name in symbols(*rates))
        return touched | {Level.SYNAPSE} if is_driven else touched

    def _commit(self, touched: set[Level]) -> tuple[plan.Write, ...]:
        variables = self._variables
        variables.flush(self._rule.decays.keys() - {WEIGHT})
        variables.current |= {name: old for name, old in variables.stored.items() if self._levels[name] not in touched}
        return variables.commit()

    def _run(self, event: str) -> dict[str, Expr]:
        """Returns what it gives to each output."""
        outputs: dict[str, Expr] = {}
        self._catch_up()
        earlier = {x: symbol(before_reset(x)) for x in self._values.reads_before_reset.get(event, ())}
        for each in as_computed(self._rule.events[event], self._rule, self._binder.fields.is_constant):
            self._variables.keep_for(each)
            value = substitute(each.value, earlier)
            if each.target not in self._levels:
                amount = self._variables.bind(value)
                outputs[each.target] = outputs[each.target] + amount if each.target in outputs else amount
            else:
                gathers = each.adds and not self._rule.rearranges
                value = gather_constants(value, self._binder.fields.is_constant) if gathers else value
                self._change(each.target, self._variables.bind(value, each.target), each.adds)
        return outputs

    def _regular(self) -> plan.Block:
        self._run(REGULARLY)
        is_due = is_due_at(self._times, self._binder, self._values.name)
        return plan.Block(plan.REGULAR, self._commit(self._touched(REGULARLY)), condition=is_due)

    def _on_every_step(self) -> list[plan.Block]:
        self._catch_up()
        self._sums.begin_anew()
        catch_up = plan.Block(plan.CATCH_UP, self._commit({Level.SYNAPSE}), condition=self._sums.are_due())
        self._sums.accumulate()
        return [catch_up, plan.Block(plan.ACCUMULATE, self._variables.commit())]

    def _for_each_realization(self, values: Any, type: Any) -> Expr:
        return self._binder.read(Field.fixed(values[:, None]).collapsed(), type)

    def _on_pre(self, scales: Iterable[WeightScale]) -> tuple[tuple[plan.Write, ...], list[Expr]]:
        """Returns its writes, and each output in quanta."""
        real, outputs, touched, amounts = self._binder.real, self._run("on_pre"), self._touched("on_pre"), []
        for name, scale in zip(self._rule.outputs, scales, strict=True):
            fits = abs(outputs[name]) <= self._for_each_realization(scale.limits * _ROUNDING_ROOM, real)
            if scale.can_exceed:  # The weight then carries the news to the host, as NaN.
                self._variables.assign(WEIGHT, literal(np.nan, real), unless=fits)
                touched.add(Level.SYNAPSE)
            quanta = select(fits, outputs[name], 0) * self._for_each_realization(np.ldexp(1.0, -scale.exponents), real)
            amounts.append(cast(unary("rint", quanta), I64))
        return self._commit(touched), amounts

    def _delivery(self, amount: Expr, receivers: Receivers, variable: str, scale: WeightScale) -> plan.Delivery:
        inlets = {inlet.jumps: receiver for inlet, receiver in receivers.items() if inlet.variable == variable}
        late, early = (inlets[jumps][0].number if jumps in inlets else None for jumps in (False, True))
        shifts = [np.maximum(scale.exponents - inlets[x][1], 0) if x in inlets else None for x in (False, True)]
        factors = [
            literal(0, I64) if x is None else self._for_each_realization(1 << x.astype(I64), I64) for x in shifts
        ]
        return plan.Delivery(amount, (factors[0], factors[1]), (late, early))

    def _sampled(self, exprs: Sequence[Expr]) -> list[Expr]:
        self._catch_up()
        samples = [self._variables.bind(each) for each in exprs]
        self._variables.commit()
        return samples

    def lowered(
        self, sampled: Sequence[Expr], receivers: Receivers, scales: Mapping[str, WeightScale]
    ) -> plan.PopulationPlan:
        """`receivers` are the projection's own. `scales` are by the targets' variable, in the order of the outputs."""
        (on_pre, amounts), blocks = self._on_pre(scales.values()), []
        of_post = [(each.label, plan.delayed_post(k)) for k, each in enumerate(self._index.post_pathways)]
        for label, event in [*(of_post or [("on_post", plan.POST)]), ("on_modulator", plan.MODULATOR)]:
            self._run(label)
            blocks.append(plan.Block(event, self._commit(self._touched(label))))
        blocks += [self._regular()] if self._times else []
        blocks += self._on_every_step() if self._rule.drives else []
        deliveries = tuple(self._delivery(x, receivers, *each) for x, each in zip(amounts, scales.items(), strict=True))
        made = self._finished(self._sampled(sampled), (plan.Block(plan.PRE, on_pre, reduces=deliveries), *blocks))
        sums = (scales[inlet.variable].largest_sum(exponent) for inlet, (_, exponent) in receivers.items())
        return replace(made, largest_delivery=max(sums))

    def sampling(self, exprs: Sequence[Expr]) -> plan.PopulationPlan:
        """Code that only evaluates these, for each synapse."""
        return self._finished(self._sampled(exprs))

    def catching_up(self) -> plan.PopulationPlan:
        """Code whose samples are all the state, brought up to date."""
        self._catch_up()
        state = dict(enumerate(self._variables.stored.values())) | dict(self._commit(set(Level)))
        return self._finished(list(state.values()))

    def _finished(self, samples: list[Expr], blocks: tuple[plan.Block, ...] = ()) -> plan.PopulationPlan:
        stored, binder = self._variables.stored, self._binder
        names = tuple(stored)
        code = plan.Code(
            domain=plan.Domain.EDGES,
            blocks=blocks,
            state=tuple(each.type for each in stored.values()),
            tables=tuple(table.dtype for table in binder.tables),
            samples=tuple(samples),
            checked=tuple(names.index(name) for name in self._names if self._values.is_checked(name)),
            links=tuple(binder.links.values()),
            levels=tuple(self._levels[name] for name in stored),
            has_spikes_in_flight=self._index.in_flight is not None,
        )
        tables, links = tuple(binder.tables), tuple(binder.links)
        return plan.PopulationPlan(
            self._values.name,
            binder.size,
            code,
            names,
            tables,
            0,
            links,
            synapses=self._index,
            table_names=binder.table_names,
        )
