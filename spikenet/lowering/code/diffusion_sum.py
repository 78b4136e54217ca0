"""How a cell of a tissue adds up what flows in from its neighbours, with as little as can be stored for each cell.

Every form of the tables gives the same bits, so a realization does not depend on those that run beside it.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ... import plan
from ...algebra.expr import Expr, cast, literal, select
from ...algebra.floats import fused
from ...base.arrays import I32, U8, Array
from ..values.fields import Field
from .binder import Binder
from .edge_loops import gathered

#: With more distances to the neighbours at one offset, a table of their indices is cheaper than a read for each.
_MOST_DISTANCES = 4
#: Cells with equal weights are of one kind. So many kinds have tables that stay in the cache.
_MOST_KINDS = 4096


class Neighbours(NamedTuple):
    """Those of a population's cells at one offset. The cells of a tissue are numbered through all its populations."""

    #: Indexed [realization, cell]; 0 where there is no neighbour.
    weights: Array
    numbers: Array


class _Reach(NamedTuple):
    """Where the neighbours at one offset are: at a few distances in their own population, or else listed."""

    #: Each but the first comes with the flag that says where it holds.
    distances: Sequence[tuple[int, int]]
    listed: Array | None
    populations: Sequence[int]


def _kinds(weights: Sequence[Array]) -> tuple[Array, Array] | None:
    """Each cell's kind and a cell of each kind, unless there are too many."""
    rows = [row for each in weights for row in each]
    digest = np.zeros(len(rows[0]))
    for row, factor in zip(rows, np.sqrt(np.arange(len(rows)) + np.pi), strict=True):
        digest += row * factor
    if len(distinct := np.unique(digest)) > min(_MOST_KINDS, len(digest) // 2):
        return None
    kinds, examples = np.searchsorted(distinct, digest), np.zeros(len(distinct), int)
    examples[kinds] = np.arange(len(kinds))
    return (kinds, examples) if all((row[examples][kinds] == row).all() for row in rows) else None


class DiffusionSum:
    """The tables of one population. `bounds` are the first numbers of all populations, and then the end."""

    def __init__(self, neighbours: Iterable[Neighbours], bounds: Sequence[int], population: int) -> None:
        self._bounds, self._population = bounds, population
        own = np.arange(bounds[population], bounds[population + 1], dtype=I32)
        self._flags: list[Array] = []
        self._flag_count, self._reaches, self._weights = 0, list[_Reach](), list[Array]()
        #: Half of Gershgorin's bound on the rate of the fastest mode, indexed [realization, cell].
        self.total_weight: Array = np.zeros((1, 1), np.float32)
        for weights, numbers in neighbours:
            if (present := np.asarray(weights.any(axis=0))).any():
                self._weights.append(weights)
                self._reaches.append(self._reach(numbers, own, present))
                self.total_weight = self.total_weight + np.maximum(weights, 0)
        self._presence: list[int] | None = None
        self._kinds: Array | None = None
        usual = [each.max(axis=1, keepdims=True) for each in self._weights]
        if all(
            (each == one * each.any(axis=0)).all() and one.all() for each, one in zip(self._weights, usual, strict=True)
        ):
            self._presence, self._weights = [self._new_flag(each[0] != 0) for each in self._weights], usual
        elif found := _kinds(self._weights):
            self._kinds, self._weights = found[0].astype(I32), [each[:, found[1]] for each in self._weights]

    def _new_flag(self, holds: Array) -> int:
        if not (bit := self._flag_count % 8):
            self._flags.append(np.zeros(len(holds), U8))
        self._flags[-1] |= holds * U8.type(1 << bit)
        self._flag_count += 1
        return self._flag_count - 1

    def _reach(self, numbers: Array, own: Array, present: Array) -> _Reach:
        numbers, spans = np.where(present, numbers, own), enumerate(zip(self._bounds, self._bounds[1:], strict=False))
        if numbers.min() >= own[0] and numbers.max() <= own[-1]:
            distances, waiting, found = numbers - own, present, list[int]()
            while waiting.any() and len(found) < _MOST_DISTANCES:
                found.append(int(distances[waiting.argmax()]))
                waiting = waiting & (distances != found[-1])
            if not waiting.any():
                return _Reach([(x, k and self._new_flag(distances == x)) for k, x in enumerate(found)], None, ())
        return _Reach((), numbers, [k for k, (first, end) in spans if ((numbers >= first) & (numbers < end)).any()])

    def _flag(self, binder: Binder, number: int) -> Expr:
        word = binder.remembered((self, number // 8), lambda: binder.read(Field.fixed(self._flags[number // 8]), U8))
        return (cast(word, I32) & (1 << number % 8)).differs(0)

    def _voltage(self, binder: Binder, reach: _Reach, links: Sequence[plan.Link]) -> Expr:
        """Anything at all, where there is no neighbour."""
        cases: list[tuple[Expr | None, Expr]] = []
        size = self._bounds[self._population + 1] - self._bounds[self._population]
        for k, (distance, flag) in enumerate(reach.distances):
            end = binder.remembered((self, "size"), lambda: binder.number(size, I32))
            near = plan.near(binder.link(*links[self._population]), binder.real, binder.number(distance, I32), end)
            cases.append((self._flag(binder, flag) if k else None, near))
        if reach.listed is not None and len(reach.populations) == 1:
            (only,) = reach.populations
            return gathered(binder, links[only], binder.read(Field.fixed(reach.listed - self._bounds[only]), I32))
        number = None if reach.listed is None else binder.read(Field.fixed(reach.listed), I32)
        for k in reach.populations:
            assert number is not None
            first, end = (
                binder.remembered((self, "bound", x), lambda x=x: binder.number(self._bounds[x], I32))  # type: ignore[misc]
                for x in (k, k + 1)
            )
            is_inside = (number >= first) & (number < end)
            cases.append(
                (is_inside, plan.peer(binder.link(*links[k]), binder.real, select(is_inside, number - first, 0), 1))
            )
        voltage = cases[0][1]
        for holds, value in cases[1:]:
            assert holds is not None
            voltage = select(holds, value, voltage)
        return voltage

    def written(self, binder: Binder, own: Expr, links: Sequence[plan.Link]) -> Expr:
        """The sum of weight times difference, given the cell's voltage, and where each population has its own."""
        total, kind = literal(0, binder.real), None
        if self._kinds is not None:
            kind = cast(binder.read(Field.fixed(self._kinds), U8 if self._kinds.max() < 256 else I32), I32)
        for k, (weights, reach) in enumerate(zip(self._weights, self._reaches, strict=True)):
            weight = binder.read(Field.fixed(weights), binder.real, kind)
            is_present = weight.differs(0) if self._presence is None else self._flag(binder, self._presence[k])
            total = select(is_present, fused(weight, self._voltage(binder, reach, links) - own, total), total)
        return total
