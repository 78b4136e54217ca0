"""The exact step of a linear system, from + and * alone and neuron by neuron, for the same bits everywhere."""

from collections.abc import Sequence
from typing import Any, TypeAlias

#: Entries by (row, column); each is a float or an array, and those left out are zero.
Matrix: TypeAlias = dict[tuple[str, str], Any]

# Fixed, not fitted to the norm: an entry must not depend on the other neurons or realizations of its batch.
_HALVINGS = 32
_TERMS = 4


def _scaled_sum(scale: float, a: Matrix, left: Matrix, right: Matrix) -> Matrix:
    """scale * a + left @ right"""
    product: Matrix = {}
    for (row, inner), x in left.items():
        for (other, column), y in right.items():
            if inner == other:
                product[row, column] = product[row, column] + x * y if (row, column) in product else x * y
    return product | {place: scale * x + product[place] if place in product else scale * x for place, x in a.items()}


def propagators(a: Matrix, names: Sequence[str], dt: float) -> tuple[Matrix, Matrix]:
    """`growth` and `drive` such that a step of dx/dt = a x + b adds `growth @ x + drive @ b` to x.

    Scaling and squaring on exp(a h) - 1. Equal time constants need no special case.
    """
    h = dt / 2**_HALVINGS
    identity: Matrix = {(name, name): 1.0 for name in names}
    series = identity
    for n in range(_TERMS, 1, -1):
        series = _scaled_sum(1, identity, {place: x * (h / n) for place, x in a.items()}, series)
    drive = {place: x * h for place, x in series.items()}
    growth = _scaled_sum(0, {}, a, drive)
    for _ in range(_HALVINGS):
        growth, drive = _scaled_sum(2, growth, growth, growth), _scaled_sum(2, drive, growth, drive)
    return growth, drive
