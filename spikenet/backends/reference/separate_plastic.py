"""Runs plastic synapses whose edges differ from realization to realization, by running each realization's in turn."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...algebra.expr import Expr
from ...base.arrays import Array
from ...plan import PopulationPlan
from .plastic import PlasticEvaluation


def _of_row(arrays: Sequence[Array], row: int) -> list[Array]:
    """Views, so that what is written to them reaches the whole."""
    return [each[row : row + 1] if len(each) > 1 else each for each in arrays]


class SeparateEvaluation:
    """It has the methods of `PlasticEvaluation`."""

    def __init__(self, population: PopulationPlan, realizations: Array) -> None:
        assert population.synapses is not None
        self.index, self._alone = population.synapses, list[PlasticEvaluation]()
        self.linked: list[Array] = []
        for row, index in enumerate(self.index.by_row):
            own = replace(population, tables=tuple(_of_row(population.tables, row)), synapses=index)
            self._alone.append(PlasticEvaluation(own, realizations[row : row + 1]))

    def _each(self, state: list[Array]) -> Iterator[tuple[int, PlasticEvaluation, list[Array]]]:
        for row, alone in enumerate(self._alone):
            alone.linked = _of_row(self.linked, row)
            yield row, alone, _of_row(state, row)

    def sample(self, state: list[Array], synapses: Array, step: int, roots: Sequence[Expr]) -> list[Array]:
        """A synapse that a realization does not have gives what its first one does, or else zero."""
        samples = [np.zeros((len(self._alone), len(synapses)), root.type) for root in roots]
        for row, alone, own in self._each(state):
            if count := len(alone.index.targets):
                for whole, values in zip(
                    samples, alone.sample(own, synapses * (synapses < count), step, roots), strict=True
                ):
                    whole[row] = values[0]
        return samples

    def arrive(self, early: bool, state: list[Array], history: Array, step: int, slots: Sequence[Array]) -> None:
        for row, alone, own in self._each(state):
            alone.arrive(early, own, history[row : row + 1], step, _of_row(slots, row))

    def follow(self, state: list[Array], history: dict[int, Array], step: int) -> None:
        for row, alone, own in self._each(state):
            alone.follow(own, {number: spikes[row : row + 1] for number, spikes in history.items()}, step)

    def accumulate(self, state: list[Array], step: int) -> None:
        for _, alone, own in self._each(state):
            alone.accumulate(own, step)


def plastic_evaluation(population: PopulationPlan, realizations: Array) -> PlasticEvaluation | SeparateEvaluation:
    is_separate = population.synapses and population.synapses.by_row
    return (SeparateEvaluation if is_separate else PlasticEvaluation)(population, realizations)
