"""Evaluates the code of neurons and junctions."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from ...algebra.evaluate import Evaluator
from ...algebra.expr import Expr
from ...base.arrays import I32, Array, Type
from ...plan import (
    NEURON,
    REALIZATION,
    STEP,
    SUM_LANES,
    TERM,
    TOTAL_COLUMNS,
    TOTAL_LANES,
    Link,
    PlanOutline,
    PopulationPlan,
    Slot,
)


def _entries(table: Array, index: Array) -> Array:
    return table[np.arange(len(table))[:, None], index]


def _clipped_entries(table: Array, index: Array) -> Array:
    return _entries(table, np.minimum(index, table.shape[1] - 1))


class Evaluation:
    def __init__(self, population: PopulationPlan, realizations: Array) -> None:
        self._tables = population.tables
        self._given = {REALIZATION.value: realizations[:, None], NEURON.value: np.arange(population.size)}
        self.shape = (len(realizations), population.size)
        #: What it reads of others; set before each step.
        self.linked: list[Array] = []
        self.totals = np.empty((len(realizations), 0))
        self._evaluator = cache(lambda roots: Evaluator(roots, self._operation))

    def _operation(self, each: Expr) -> Callable[..., Any]:
        neuron, number = self._given[NEURON.value], each.value
        if each.op in ("sum", "lane_sum"):
            add_up = self._ordered_sum if each.op == "sum" else self._lane_sum
            return partial(add_up, Evaluator([each.value], self._operation), each.type)
        if each.op == "loop":
            updates, test = (Evaluator(roots, self._operation) for roots in (each.value[:-1], each.value[-1:]))
            return partial(self._loop, updates, test, len(each.value) - 1)
        if each.op == "fold":
            return partial(self._fold, Evaluator(each.value.updates, self._operation), len(each.value.updates))
        operations: dict[str, Callable[..., Array]] = {
            "lookup": lambda index: _entries(self._tables[number], index),
            "adjacent": lambda index: _clipped_entries(self._tables[number], index),
            "adjacent_peer": lambda index: _clipped_entries(self.linked[number], index),
            "own": lambda offset: _entries(self._tables[number], offset + neuron),
            "rank": lambda offset, word: self._rank(self._tables[number], offset, word),
            "outcome": lambda values: values[number],
            "own_word": lambda *args: np.choose(args[4] % 4, args[:4]),
            "peer": lambda index, stride=None: _entries(self.linked[number], index),
            "near": lambda offset, size: _entries(self.linked[number], np.clip(offset + neuron, 0, size - 1)),
            "total": lambda index: _entries(self.totals, index),
        }
        return operations[each.op]

    def _rank(self, table: Array, offset: Array, word: Array) -> Array:
        count = np.zeros((1, 1), I32)
        while (above := _entries(table, offset + count) > word).any():
            count = count + above
        return count

    def _ordered_sum(self, term: Evaluator, type: Type, count: Array, *outside: Array) -> Array:
        total, given = np.zeros(self.shape, type), {Slot("captured", k): each for k, each in enumerate(outside)}
        for number in range(count.max()):
            total = np.where(number < count, total + term({**given, TERM.value: number})[0], total)
        return total

    def _lane_sum(self, term: Evaluator, type: Type, count: Array, *outside: Array) -> Array:
        """Each neuron's lanes lie side by side, as if they were neurons."""
        rows, size = self.shape
        count, *values = (
            each.repeat(SUM_LANES, axis=-1) if each.shape[-1:] == (size,) else each for each in (count, *outside)
        )
        lanes: Array = np.zeros((rows, size * SUM_LANES), type)
        given = {Slot("captured", k): each for k, each in enumerate(values)}
        for first in range(0, count.max(), SUM_LANES):
            numbers = np.tile(np.arange(first, first + SUM_LANES, dtype=I32), size)
            lanes = np.where(numbers < count, lanes + term({**given, TERM.value: numbers})[0], lanes)
        lanes = lanes.reshape(rows, size, SUM_LANES)
        while lanes.shape[2] > 1:
            lanes = np.add(*np.split(lanes, 2, axis=2))
        return lanes[:, :, 0]

    @staticmethod
    def _loop(updates: Evaluator, test: Evaluator, count: int, *outside: Array) -> list[Any]:
        values: list[Any] = [0] * count
        given = {Slot("captured", k): each for k, each in enumerate(outside)}
        while True:
            given |= {Slot("carried", k): each for k, each in enumerate(values)}
            if not (goes_on := test(given)[0]).any():
                return values
            values = [np.where(goes_on, new, old) for new, old in zip(updates(given), values, strict=True)]

    @staticmethod
    def _fold(updates: Evaluator, carried: int, count: Array, *others: Array) -> list[Array]:
        values, given = list(others[:carried]), {Slot("captured", k): x for k, x in enumerate(others[carried:])}
        for number in range(count.max()):
            values = updates({**given, **{Slot("carried", k): x for k, x in enumerate(values)}, TERM.value: number})
        return values

    def evaluate(self, roots: Sequence[Expr], step: int, state: list[Array], received: list[Array]) -> list[Array]:
        given: dict[Any, Any] = self._given | {STEP.value: step}
        given |= {Slot("state", k): each for k, each in enumerate(state)}
        given |= {Slot("received", k): each for k, each in enumerate(received)}
        values = self._evaluator(tuple(roots))(given)
        return [each if each.shape == self.shape else np.broadcast_to(each, self.shape) for each in values]


def _total(values: Array) -> Array:
    """`cumsum` adds in turn, where `sum` chooses its own order."""
    lanes = np.zeros((len(values), (values.shape[1] // TOTAL_LANES + 2) * TOTAL_LANES), values.dtype)
    lanes[:, TOTAL_LANES : TOTAL_LANES + values.shape[1]] = values
    with np.errstate(all="ignore"):
        for width in (TOTAL_LANES, TOTAL_COLUMNS, 1):
            lanes = lanes.reshape(len(values), -1, width).cumsum(axis=1)[:, -1]
    return lanes


def totals_of(plan: PlanOutline, read: Callable[[Link], Array]) -> Array:
    none = np.empty((len(plan.realizations), 0), plan.real)
    return np.hstack([none, *(_total(read(each.link)[:, each.neurons]) for each in plan.totals)])
