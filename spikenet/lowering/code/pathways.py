"""The statements of clock-driven synapses, in their own code and in that of the neurons that they act on.

Both read the state that the last step left, so neither waits for the other. A neuron therefore runs again, for each of
its edges, those of their statements that its input depends on.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ... import plan
from ...algebra import random
from ...algebra.expr import Expr, call, cast, literal, select, substitute, symbol, symbols, with_symbols_for
from ...base.arrays import BOOL, F64, I32, U32, Array, Type
from ...base.state_names import leading_part_of, rest_of
from ...base.streams import Stream
from ...equations.bound_synapse import BoundSynapse
from ...equations.symbols import Draw, Supplied
from ...equations.synapse import BOUNDS, LEARNING, WEIGHT
from ...equations.system import Assignment
from ...network.projection import End
from ..values.fields import Field
from .binder import ERA, Binder
from .edge_loops import EdgeBinder, Incidence, folded, gathered, turn_at
from .regular import is_due_at
from .variables import Variables

#: Gives each neuron's edges, once they are needed.
_Rows = Callable[[], Incidence]


class NeuronRead(NamedTuple):
    """Where each edge finds a value of one of its neurons. Arrays are indexed [slot]."""

    end: End
    neurons: Array
    #: A constant, a state variable, or the number of a total that all edges share.
    present: Field | plan.Link | int
    #: For edges with a delay: where the value comes from instead, and their places there. The others have -1.
    delayed: tuple[plan.Link, Array] | None = None
    #: Which edges have a neuron at that end, unless all do. The others read 0.
    has_neuron: Array | None = None

    @property
    def is_last_state(self) -> bool:
        """Whether the neuron itself had this value at the end of the last step. A time series has moved on since."""
        return self.delayed is None and not (isinstance(self.present, Field) and self.present.is_timed)


class Pathway(NamedTuple):
    """Statements that run for each spike that reaches an edge."""

    statements: Sequence[Assignment]
    #: Or else the times at which they run, for `is_due_at`.
    spikes: NeuronRead | Mapping[str, Field]
    #: Whether several can come in one step.
    repeats: bool
    #: Further spikes, which were sent before the edges' delay was set to zero.
    earlier_spikes: NeuronRead | None = None


class EdgeState(NamedTuple):
    """Where neurons find the state of their edges."""

    population: int
    #: For each slot, its element there; None if these are the same.
    elements: Array | None
    #: The variables that are stored in float64, and so are read in two parts.
    wide: Collection[str]


def _running(key: str) -> str:
    """A neuron's variable as the edges before this one have left it, or the sum of what this edge adds to it."""
    return f"running {key}"


def needed_for(pathways: Iterable[Sequence[Assignment]], targets: Iterable[str], *exprs: Expr) -> set[Any]:
    """These targets and what these expressions read, with all that statements work them out from."""
    statements, needed = [each for block in pathways for each in block], {*targets, *symbols(*exprs)}
    while more := set(symbols(*(each.value for each in statements if each.target in needed))) - needed:
        needed |= more
    return needed


class SynapseStatements:
    """Writes the code of one projection."""

    def __init__(
        self,
        name: str,
        model: BoundSynapse,
        constants: Mapping[str, Field],
        pathways: Sequence[Pathway],
        reads: Mapping[str, NeuronRead],
        state: EdgeState,
        source_terms: Mapping[Expr, str],
    ) -> None:
        """`source_terms` are the parts of summed terms that are among the `reads`, with their keys there."""
        self._source_terms = source_terms
        self._name, self._model, self._constants = name, model, constants
        self._pathways, self._reads, self._state = pathways, reads, state

    @staticmethod
    def _read(binder: Binder, read: NeuronRead, at_slots: Callable[[Array], Array], own: Expr | None = None) -> Expr:
        """`own` is the present value, if that of the neuron at hand is meant."""

        def per_edge(values: Array, type: Type = I32) -> Expr:
            return binder.remembered(
                (id(values), type), lambda: (values, binder.read(Field.fixed(at_slots(values)), type))
            )[1]

        def present() -> Expr:
            if isinstance(read.present, int):
                return plan.total(binder.real, binder.number(read.present, I32))
            if isinstance(read.present, Field):
                varies = read.present.values.shape[2] > 1
                return binder.read(read.present, binder.real, per_edge(read.neurons) if varies else None)
            return gathered(binder, read.present, per_edge(read.neurons))

        if read.has_neuron is not None and own is None:
            return select(per_edge(read.has_neuron, BOOL), present(), literal(0, binder.real))
        if read.delayed is None:
            return present() if own is None else own
        link, places = read.delayed
        if (places >= 0).all():
            return gathered(binder, link, per_edge(places))
        delayed = gathered(binder, link, per_edge(np.maximum(places, 0)))
        return select(per_edge(places >= 0, BOOL), delayed, present() if own is None else own)

    def _count(self, binder: Binder, pathway: Pathway, read: Callable[[NeuronRead], Expr]) -> Expr:
        """How often its statements run in this step."""
        if isinstance(pathway.spikes, Mapping):
            return cast(is_due_at(pathway.spikes, binder, self._name), binder.real)
        count = read(pathway.spikes)
        return count if pathway.earlier_spikes is None else count + read(pathway.earlier_spikes)

    def _change(self, variables: Variables, statement: Assignment, target: str, value: Expr) -> None:
        type = variables.current[target].type
        frozen = variables.bind(symbol(LEARNING).equals(0)) if target == WEIGHT else None
        (variables.add if statement.adds else variables.assign)(target, variables.bind_as(value, type), frozen)
        if target == WEIGHT:
            variables.assign(target, variables.bind_as(call("clip", symbol(WEIGHT), *map(symbol, BOUNDS)), type))

    def _once(self, variables: Variables, statements: Sequence[Assignment], in_order: Collection[str]) -> None:
        """Statements whose targets are not among the variables are left out."""
        running = {key: symbol(_running(key)) for key in in_order}
        for statement in statements:
            is_own = statement.target not in self._model.written
            target = statement.target if is_own else _running(statement.target)
            if statement.keeps is not None:
                kept = target if is_own or statement.target in in_order else statement.target
                variables.current |= {statement.keeps: variables.current[kept]} if kept in variables.current else {}
            if target in variables.current:
                self._change(
                    variables, statement, target, statement.value if is_own else substitute(statement.value, running)
                )

    def _run(
        self,
        variables: Variables,
        binder: Binder,
        pathway: Pathway,
        spikes: Expr,
        element: Expr,
        in_order: Collection[str] = (),
    ) -> None:
        before = dict(variables.current)
        draws = [x for x in symbols(*(each.value for each in pathway.statements)) if isinstance(x, Draw)]

        def after_one(turn: Expr, start: Mapping[Any, Expr]) -> dict[Any, Expr]:
            variables.current = before | dict(start)
            for draw in draws:  # Fresh also for each spike within one step.
                words = binder.words_of(element, ERA | cast(turn, U32) << 11, self._name, Stream(draw.kind), draw.label)
                variables.current[draw] = random.drawn(draw.kind, words, binder.real)
            self._once(variables, pathway.statements, in_order)
            return variables.current

        after = after_one(literal(0, I32), {})
        changed = [name for name, old in before.items() if after[name] is not old]
        old = [before[name] for name in changed]
        # A loop is skipped in the many steps without a spike, so it also pays for a draw or for bounding the weight.
        if changed and (pathway.repeats or draws or WEIGHT in changed):

            def step(turn: Expr, values: list[Expr]) -> list[Expr]:
                after = after_one(turn, dict(zip(changed, values, strict=True)))
                return [after[name] for name in changed]

            new = folded(old, cast(spikes, I32), step, depth=1)
        else:
            new = [select(spikes > 0, after[name], before[name]) for name in changed]
        variables.current = before | dict(zip(changed, new, strict=True))

    # The synapses' own code

    def neuron_value(
        self, key: str, at_slots: Callable[[Array], Array], binder: Binder, stored: Mapping[Any, Expr]
    ) -> Expr:
        return self._read(binder, self._reads[key], at_slots)

    def consume(
        self, at_slots: Callable[[Array], Array], variables: Variables, hold: Callable[[str], Expr | None]
    ) -> None:
        """`at_slots` takes a value for each slot to one for each element of the state."""
        for pathway in self._pathways:
            if any(each.target in variables.stored for each in pathway.statements):
                spikes = self._count(
                    variables.binder, pathway, partial(self._read, variables.binder, at_slots=at_slots)
                )
                self._run(variables, variables.binder, pathway, spikes, plan.NEURON)

    # The neurons' code

    def _edge(
        self,
        binder: EdgeBinder,
        stored: Mapping[Any, Expr],
        end: End,
        needed: Collection[Any],
        start: Mapping[str, Expr],
    ) -> Variables:
        """An edge once its spikes have acted. `start` has the neuron's variables that it writes."""

        def read(value: NeuronRead) -> Expr:
            own, present = None, value.present
            if value.end == end and not isinstance(present, int):
                own = (
                    binder.host.read(present, binder.real)
                    if isinstance(present, Field)
                    else stored.get(present.state_name)
                )
            return self._read(binder, value, lambda values: values, own)

        variables, state = Variables(binder), self._state
        variables.current = {_running(key): value for key, value in start.items()}
        variables.current[Supplied.TIME] = binder.context.clock.time(cast(plan.STEP, F64))
        variables.current |= {key: read(value) for key, value in self._reads.items() if key in needed}
        if names := sorted(self._model.changing.intersection(needed)):
            element = binder.slot if state.elements is None else binder.read(Field.fixed(state.elements), I32)

            def peer(name: str) -> Expr:
                return gathered(binder, plan.Link(state.population, name), element)

            for name in names:
                parts = (cast(peer(x), F64) for x in (leading_part_of(name), rest_of(name)))
                variables.current[name] = next(parts) + next(parts) if name in state.wide else peer(name)
        in_order = self._model.written_in_order.intersection(start)
        for pathway in self._pathways:
            if any(each.target in start or each.target in names for each in pathway.statements):
                self._run(
                    variables, binder, pathway, self._count(binder, pathway, read), cast(binder.slot, U32), in_order
                )
        return variables

    def _binder(self, host: Binder, edges: _Rows, term: Expr) -> EdgeBinder:
        fields: dict[Any, Field] = {Supplied.DT: Field.fixed(host.context.clock.dt), **self._constants}
        return EdgeBinder(host, self._name, fields, edges(), term, self._model.checked)

    def _needed(self, keys: Iterable[str], *exprs: Expr) -> set[Any]:
        """Another neuron variable's statements are no concern here, since edges read it as the last step left it."""
        blocks = [
            [x for x in each.statements if x.target in keys or x.target not in self._model.written]
            for each in self._pathways
        ]
        return needed_for(blocks, keys, *exprs)

    def summed(self, key: str, edges: _Rows, end: End, host: Binder, stored: Mapping[Any, Expr]) -> Expr:
        binder, term = self._binder(host, edges, plan.TERM), self._model.summed[key]
        if end == End.POST:
            term = with_symbols_for(term, self._source_terms)
        edge = self._edge(binder, stored, end, self._needed((), term), {})
        return binder.total(edge.bind(term))

    def deliver(
        self,
        names: Mapping[str, str],
        edges: _Rows,
        end: End,
        neuron: Variables,
        hold: Callable[[str], Expr | None],
    ) -> None:
        """`names` are the neuron's variables that spikes change, by the synapse's names for them."""
        keys = [key for key in names if key in self._model.written_in_order]
        for key in (key for key in names if key not in keys):
            binder = self._binder(neuron.binder, edges, plan.TERM)
            edge = self._edge(binder, neuron.stored, end, self._needed([key]), {key: literal(0, binder.real)})
            total = binder.total(edge.current[_running(key)])
            neuron.add(names[key], cast(total, neuron.current[names[key]].type), hold(names[key]))
        if not keys:
            return
        binder = self._binder(neuron.binder, edges, turn_at(0))

        def step(turn: Expr, values: list[Expr]) -> list[Expr]:
            edge = self._edge(binder, neuron.stored, end, self._needed(keys), dict(zip(keys, values, strict=True)))
            return [edge.current[_running(key)] for key in keys]

        for key, value in zip(
            keys, folded([neuron.current[names[x]] for x in keys], binder.count, step, depth=0), strict=True
        ):
            neuron.assign(names[key], value, hold(names[key]))
