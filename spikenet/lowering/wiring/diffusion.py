"""Turns div(K grad v) on a lattice into weights w, so that it is the sum of w * (neighbour's v - own v).

The weights are those of an energy, a sum of g·Kg over small sets of edges, where g holds the differences along one edge
for each axis. So they are the same both ways, which conserves charge, and no mode can grow, whatever K is.

Each square or cube of neighbouring cells has one such set for each of its edges along one axis, the spine. The set's
other edges, the arms, meet that edge so that they form a path along the fibres. Uniform fibres thus need only the
diagonals that they run along. Where an edge is missing, its difference is the one that lets no current cross.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array

#: A step from a cell to a neighbour, or a corner of a cube.
Offset = tuple[int, ...]
#: Entries of a symmetric matrix by their axes, the lower first.
Matrix = dict[tuple[int, int], Array]
#: A smaller pivot is rounding error, where nothing conducts across the fibres.
_SMALLEST_PIVOT = 1e-12


class Medium(NamedTuple):
    """Arrays that broadcast to the lattice's shape. `along` and `across` are 0 where there is no cell."""

    along: Array
    across: Array
    #: The components of unit vectors.
    fibres: Sequence[Array]


def padded(values: Array, periodic: Sequence[bool], outside: float = 0) -> Array:
    """With a further layer at either end of each axis, which holds what lies beyond."""
    wrapped = np.pad(values, [(int(wraps),) * 2 for wraps in periodic], "wrap") if any(periodic) else values
    return np.pad(wrapped, [(int(not wraps),) * 2 for wraps in periodic], constant_values=outside)


def shifted(values: Array, offset: Offset) -> Array:
    """From a padded array, the entry at that offset from each place."""
    return values[tuple(slice(1 + step, side - 1 + step) for step, side in zip(offset, values.shape, strict=True))]


def _quotient(above: Array, below: Array) -> Array:
    return np.divide(above, below, out=np.zeros(np.broadcast_shapes(above.shape, below.shape)), where=below > 0)


def in_series(one: Array, other: Array) -> Array:
    """The conductance of two in series."""
    return _quotient(one * other, one + other)


def _without(matrix: Matrix, axis: int, is_missing: Array) -> Matrix:
    """The Schur complement: what is left once the difference along an axis has settled freely."""
    pivot = np.where(is_missing & (matrix[axis, axis] > _SMALLEST_PIVOT), matrix[axis, axis], np.inf)
    column = {a + b - axis: entry for (a, b), entry in matrix.items() if axis in (a, b)}
    return {(a, b): entry - column[a] * column[b] / pivot for (a, b), entry in matrix.items()}


class _Assembler:
    """Adds up the weights on a padded lattice. Its arrays are flat, and a cube has the index of its lowest corner."""

    def __init__(self, medium: Medium, shape: Offset, spacings: Array, periodic: Sequence[bool]) -> None:
        def flat(values: Array) -> Array:
            return padded(np.broadcast_to(values, shape), periodic).ravel()

        self._axes, self._shape = range(len(shape)), tuple(side + 2 for side in shape)
        self._strides = np.cumprod([1, *self._shape[:0:-1]])[::-1]
        size, excess, fibres = int(np.prod(self._shape)), medium.along - medium.across, medium.fibres
        diagonal = [medium.along * each**2 + medium.across * (1 - each**2) for each in fibres]
        #: For each axis, the conductance from each cell to the next.
        self._edges = [np.zeros(size) for _ in self._axes]
        #: By the offsets that lead to a higher index.
        self._weights = defaultdict[Offset, Array](lambda: np.zeros(size))
        for axis, own, stride in zip(self._axes, map(flat, diagonal), self._strides, strict=True):
            self._edges[axis][:-stride] = in_series(own[:-stride], own[stride:]) * (2 / spacings[axis] ** 2)
            self._weights[self._step(axis)] = self._edges[axis].copy()
        scaled = {
            (a, b): _quotient(excess * fibres[a] * fibres[b], np.sqrt(diagonal[a] * diagonal[b]))
            for a, b in combinations(self._axes, 2)
        }
        if any(each.any() for each in scaled.values()):
            conducting = self._over_corners(flat(medium.along + medium.across > 0).astype(np.uint8))
            self._add_cross_terms(
                {key: _quotient(self._over_corners(flat(x)), conducting) for key, x in scaled.items()}
            )

    def _step(self, axis: int) -> Offset:
        return tuple(int(each == axis) for each in self._axes)

    def _over_corners(self, values: Array) -> Array:
        """The sum for each cube."""
        return reduce(lambda sums, stride: sums[:-stride] + sums[stride:], self._strides, values)

    def _add_cross_terms(self, scaled: Matrix) -> None:
        """`scaled` is each cube's K, scaled to ones on its diagonal. Cubes whose paths are alike go together."""
        ties = np.array([sum(abs(x) for key, x in scaled.items() if axis in key) for axis in self._axes])
        spines, is_oblique = ties.argmax(axis=0) if len(ties) == 3 else 0, ties.any(axis=0)
        for spine in self._axes:
            arms = [axis for axis in self._axes if axis != spine]
            rises = [scaled[min(arm, spine), max(arm, spine)] >= 0 for arm in arms]
            for signs in product((True, False), repeat=len(arms)):
                chosen = reduce(np.logical_and, map(np.equal, rises, signs), is_oblique & (spines == spine))
                if not (count := np.count_nonzero(chosen)):
                    continue
                # Slices are much faster than lists of indices, even with some zeros among them.
                cubes = None if 2 * count > chosen.size else np.flatnonzero(chosen)
                own = {key: x * chosen if cubes is None else x[cubes] for key, x in scaled.items()}
                for starts in self._edge_sets(spine, dict(zip(arms, signs, strict=True))):
                    self._add_energy(cubes, starts, own)

    def _edge_sets(self, spine: int, rises: Mapping[int, bool]) -> Iterator[list[Array]]:
        """For each axis, the corner at which the set's edge starts. Each edge of the cube is in one set."""
        for sides in product((0, 1), repeat=len(rises)):
            starts = np.zeros((len(self._axes),) * 2, int)
            starts[:, list(rises)] = sides
            for arm, side in zip(rises, sides, strict=True):
                starts[arm, arm], starts[arm, spine] = 0, side ^ rises[arm]
            yield list(starts)

    def _add_energy(self, cubes: Array | None, starts: Sequence[Array], scaled: Matrix) -> None:
        """What one set of edges adds to the weights that they have by themselves."""
        count, share = len(scaled[0, 1]), 2.0 ** (1 - len(starts))

        def at(corner: Array, some: Array | None = None) -> Array | slice:
            first = int(corner @ self._strides)
            if cubes is None:
                return slice(first, first + count) if some is None else first + some
            return first + (cubes if some is None else cubes[some])

        edges = [self._edges[axis][at(start)] for axis, start in enumerate(starts)]
        missing = sum((each == 0).astype(np.uint8) for each in edges)
        border = np.flatnonzero((missing > 0) & (missing < len(edges)))
        sealed = {key: x[border] for key, x in scaled.items()} | {(a, a): np.ones(len(border)) for a in self._axes}
        for axis in self._axes:
            sealed = _without(sealed, axis, edges[axis][border] == 0)
        for a in self._axes:
            self._weights[self._step(a)][at(starts[a], border)] += share * edges[a][border] * (sealed[a, a] - 1)
        for (a, b), entry in scaled.items():
            if entry.any() or sealed[a, b].any():
                entry = entry.copy()
                entry[border] = sealed[a, b]
                cross = share * entry * np.sqrt(edges[a] * edges[b])
                # 2(p - q)(r - s) = (p - s)² + (q - r)² - (p - r)² - (q - s)²
                for end_a, end_b in product((0, 1), repeat=2):
                    corners = starts[a] + end_a * np.array(self._step(a)), starts[b] + end_b * np.array(self._step(b))
                    low, high = sorted(corners, key=tuple)
                    if any(offset := tuple((high - low).tolist())):
                        self._weights[offset][at(low)] += -cross if end_a == end_b else cross

    def weights(self) -> Iterator[tuple[Offset, Array]]:
        for offset, flat in self._weights.items():
            back, values = tuple(-step for step in offset), flat.reshape(self._shape)
            if (forward := shifted(values, (0,) * len(offset))).any():
                yield from ((offset, forward), (back, shifted(values, back)))


def weights_of(medium: Medium, shape: Offset, spacings: Array, periodic: Sequence[bool]) -> dict[Offset, Array]:
    """For each offset that any cell uses, the weights in the lattice's shape."""
    # An axis along which nothing changes has only three kinds of place: the first, the last, and those between.
    varying = np.broadcast_shapes((1,) * len(shape), *map(np.shape, (medium.along, medium.across, *medium.fibres)))
    small = tuple(side if length > 1 else min(side, 3) for side, length in zip(shape, varying, strict=True))
    weights = dict(_Assembler(medium, small, spacings, periodic).weights())
    for axis, side in enumerate(shape):
        if side > small[axis]:
            weights = {offset: values.repeat([1, side - 2, 1], axis) for offset, values in weights.items()}
    return weights
