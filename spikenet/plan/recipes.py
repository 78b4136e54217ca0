"""Random wiring and values as formulas, which the host or a device can run for any element alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, Protocol, Self

from ..algebra.expr import Expr, literal, symbol
from ..algebra.random import Key, Words, philox
from ..base.arrays import F64, U32, Array

ROW, POSITION, ATTEMPT, AVOIDED = (symbol(name, U32) for name in ("row", "position", "attempt", "avoided"))
KEY = (symbol("key0", U32), symbol("key1", U32))


@lru_cache(maxsize=1)
def _words() -> Words:
    return philox((POSITION, ROW, ATTEMPT, literal(0, U32)), KEY)


@dataclass(frozen=True)
class Formula:
    """Values, followed by whether to accept them or to make another attempt. Its numbers are symbols 0, 1, 2..."""

    roots: tuple[Expr, ...]
    numbers: tuple[float, ...]
    key: Key

    @classmethod
    def of(cls, make: Callable[[Words, Callable[[float], Expr]], Sequence[Expr]], key: Key) -> Self:
        numbers: list[float] = []

        def number(value: float) -> Expr:
            numbers.append(float(value))
            return symbol(len(numbers) - 1, F64)

        roots = tuple(make(_words(), number))
        return cls(roots, tuple(numbers), key)


@dataclass(frozen=True, eq=False)
class Recipe:
    """A projection's synapses, row by row. A row belongs to a source, or with `rows_are_targets` to a target."""

    #: How a row finds its partners: all of them, by the two gaps that each draw gives, or `degrees[row]` draws.
    walk: Literal["all", "gaps", "draws"]
    partners: Formula | None
    degrees: Array | None
    rows_are_targets: bool
    #: The neurons of the rows and of the partners, as indices in their populations.
    row_ids: Array
    partner_ids: Array
    #: For each row, the partner that it must leave out, or -1.
    avoided: Array
    #: Each gives a whole number for each row and position: the weight in quanta, and the delay in steps.
    weights: Formula | None
    delays: Formula | None
    mean_degree: float


@dataclass(frozen=True)
class Survey:
    """What must be known of a recipe's synapses before there is a place for them."""

    count: int
    #: The most that one target gets from positive and from negative weights; a weight that is not drawn counts as 1.
    most_gained: float
    most_lost: float
    heaviest: float
    longest_delay: int


class Sampler(Protocol):
    """A device that can run formulas, with the host's bits."""

    def require_room(self, size: float, what: str) -> None: ...

    def values(self, formula: Formula, rows: Array, positions: Array) -> Array:
        """Its first value, indexed [row, position]."""

    def tally(self, formula: Formula, numbers: range, avoided: Array) -> Array:
        """How often each source comes up in these draws of a source and a target, unless with the target it avoids."""

    def survey(self, recipe: Recipe) -> Survey: ...
