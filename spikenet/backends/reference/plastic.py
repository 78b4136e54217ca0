"""Runs the code of plastic synapses."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from ...algebra.evaluate import Evaluator
from ...algebra.expr import Expr
from ...base.arrays import I64, Array
from ...plan import (
    ACCUMULATE,
    CATCH_UP,
    MODULATOR,
    NEURON,
    POST,
    PRE,
    REALIZATION,
    REGULAR,
    REPEAT,
    SOURCE,
    STEP,
    TARGET,
    Block,
    Normalization,
    PopulationPlan,
    Slot,
    SpikesInFlight,
    SynapseIndex,
)
from ...plan.levels import Level


class PlasticEvaluation:
    def __init__(self, population: PopulationPlan, realizations: Array) -> None:
        assert population.synapses is not None
        self._code, self._tables, self.index = population.code, population.tables, population.synapses
        self._levels, self._realizations = population.code.levels, realizations
        self._delayed_post = population.code.delayed_post
        self._evaluator = lru_cache(lambda roots: Evaluator(roots, self._operation))
        #: What it reads of the neurons; set before each step.
        self.linked: list[Array] = []

    def _operation(self, each: Expr) -> Callable[..., Array]:
        def entries(table: Array, index: Array) -> Array:
            return table[self._rows if len(table) > 1 else 0, index]

        operations: dict[str, Callable[..., Array]] = {
            "lookup": lambda index: entries(self._tables[each.value], index),
            "own": lambda offset: entries(self._tables[each.value], offset + self._elements),
            "peer": lambda index: entries(self.linked[each.value], index),
        }
        return operations[each.op]

    def evaluate(
        self,
        roots: Sequence[Expr],
        state: list[Array],
        level: Level,
        rows: Array,
        elements: Array,
        step: int,
        repeat: int | Array = 0,
    ) -> list[Array]:
        """For these synapses, axons or targets, in these realizations."""
        index, self._rows, self._elements = self.index, rows, elements
        places = {level: elements}
        if level == Level.SYNAPSE:
            places |= {Level.AXON: index.axons[elements], Level.TARGET: index.targets[elements]}
        given: dict[Any, Any] = {STEP.value: step, REPEAT.value: repeat, NEURON.value: elements}
        given |= {REALIZATION.value: self._realizations[rows], TARGET.value: places.get(Level.TARGET)}
        given[SOURCE.value] = index.sources[places[Level.AXON]] if Level.AXON in places else None
        for k, stored_for in enumerate(self._levels):
            given[Slot("state", k)] = state[k][rows, places[stored_for]] if stored_for in places else None
        shape = np.broadcast_shapes(rows.shape, elements.shape)
        return [np.broadcast_to(each, shape) for each in self._evaluator(tuple(roots))(given)]

    def sample(self, state: list[Array], synapses: Array, step: int, roots: Sequence[Expr]) -> list[Array]:
        """Indexed [realization, synapse]."""
        return self.evaluate(roots, state, Level.SYNAPSE, np.arange(len(self._realizations))[:, None], synapses, step)

    def _act(
        self, block: Block, level: Level, spikes: Array, state: list[Array], step: int, *more: Expr
    ) -> list[tuple[Array, ...]]:
        """`spikes` is indexed [realization, element]. Returns the rows, synapses and `more` of each round."""
        rounds = []
        for repeat in range(spikes.max(initial=0)):
            updates = []
            for each in dict.fromkeys((Level.SYNAPSE, level)):
                hit = spikes > repeat
                places = np.nonzero(hit[:, self.index.owners(level)] if each == Level.SYNAPSE else hit)
                changes, extra = self._code.changes(block, each), more if each == Level.SYNAPSE else ()
                values = self.evaluate([*changes.values(), *extra], state, each, places[0], places[1], step, repeat)
                updates += [(k, places, new) for k, new in zip(changes, values, strict=False)]
                rounds += [(*places, *values[len(changes) :])] * bool(extra)
            for k, places, new in updates:
                state[k][places] = new
        return rounds

    def _act_in_flight(
        self, spikes: SpikesInFlight, turn: int, state: list[Array], step: int, *more: Expr
    ) -> list[tuple[Array, ...]]:
        """As `_act`, for the listed spikes of one turn."""
        due, rounds = np.arange(*np.searchsorted(spikes.turns, [turn, turn + 1])), []
        changes = self._code.changes(self._code.on(PRE), Level.SYNAPSE)
        for repeat in range(spikes.counts[due].max(initial=0)):
            due = due[spikes.counts[due] > repeat]
            places, repeats = (spikes.rows[due], spikes.synapses[due]), spikes.first_repeats[due] + repeat
            values = self.evaluate([*changes.values(), *more], state, Level.SYNAPSE, *places, step, repeats)
            for k, new in zip(changes, values, strict=False):
                state[k][places] = new
            rounds.append((*places, *values[len(changes) :]))
        return rounds

    def arrive(self, early: bool, state: list[Array], history: Array, step: int, slots: Sequence[Array]) -> None:
        """`history` holds the sources' spikes, and `slots` the sums of the target's receivers for this step."""
        index, block = self.index, self._code.on(PRE)
        inlets = [inlet for each in block.reduces if (inlet := each.receivers[early]) is not None]
        if inlets:
            spikes = history[:, index.lags - 1, index.sources] * (index.are_early == early)
            sent = [expr for each in block.reduces for expr in (each.amount, each.factors[early])]
            rounds = []
            if index.in_flight:
                rounds += self._act_in_flight(index.in_flight, 2 * step + early, state, step + early, *sent)
                spikes *= step - index.lags >= index.in_flight.since
            rounds += self._act(block, Level.AXON, spikes, state, step + early, *sent)
            for rows, synapses, *values in rounds:
                for inlet, amounts, factors in zip(inlets, values[::2], values[1::2], strict=True):
                    np.add.at(slots[inlet], (rows, index.targets[synapses]), amounts.astype(I64) * factors)

    def follow(self, state: list[Array], history: dict[int, Array], step: int) -> None:
        """The spikes of the targets, those of the modulator, and then the statements at a period."""
        index, code = self.index, self._code
        self._act(code.on(POST), Level.TARGET, history[index.target][:, 0], state, step)
        for block, (_, delays, first, end) in zip(self._delayed_post, index.post_pathways, strict=True):
            level, targets = (
                (Level.SYNAPSE, index.targets) if delays.ndim else (Level.TARGET, np.arange(index.target_count))
            )
            is_carried = (step - 1 - delays >= first) & (step - 1 - delays < end)
            self._act(block, level, history[index.target][:, delays, targets] * is_carried, state, step)
        if modulator := index.modulator:
            spikes = history[modulator.population][:, 0, modulator.neurons].sum(axis=1, keepdims=True)
            self._act(code.on(MODULATOR), Level.TARGET, spikes.repeat(index.target_count, axis=1), state, step)
        self._act_where_due(code.on(REGULAR), state, step)

    @property
    def _all_targets(self) -> tuple[Array, Array]:
        return np.arange(len(self._realizations))[:, None], np.arange(self.index.target_count)

    def _act_where_due(self, block: Block, state: list[Array], step: int) -> None:
        if block.condition is not None:
            (is_due,) = self.evaluate([block.condition], state, Level.TARGET, *self._all_targets, step)
            self._act(block, Level.TARGET, is_due.astype(I64), state, step)

    def accumulate(self, state: list[Array], step: int) -> None:
        """The blocks that run on every step."""
        self._act_where_due(self._code.on(CATCH_UP), state, step)
        if changes := self._code.changes(self._code.on(ACCUMULATE), Level.TARGET):
            values = self.evaluate([*changes.values()], state, Level.TARGET, *self._all_targets, step)
            for k, new in zip(changes, values, strict=True):
                state[k][:] = new


def normalized(index: SynapseIndex, weights: Array, how: Normalization) -> Array:
    if index.by_row:
        weights = weights.copy()
        for row, own in enumerate(index.by_row):
            alone = Normalization(*how[:2], *(each[row : row + 1] for each in how[2:]))
            some = weights[row : row + 1, : len(own.targets)]
            some[:] = normalized(own, some, alone)
        return weights
    sums = np.zeros((len(weights), index.target_count), I64)
    np.add.at(sums, (np.arange(len(weights))[:, None], index.targets), np.rint(weights * how.scale).astype(I64))
    with np.errstate(all="ignore"):
        factors = (how.totals / (sums.astype(weights.dtype) / how.scale))[:, index.targets]
        scaled = weights * factors
    scaled = np.where(scaled < how.low, how.low, np.where(scaled > how.high, how.high, scaled))
    return np.where(np.isfinite(factors), scaled, weights)
