"""Expressions in the two neurons of a pair: their indices, their places and their values."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from ..algebra.expr import Expr, cast, literal, substitute, symbol, symbols
from ..base.arrays import BOOL, F64
from ..base.errors import EquationError, InputError, UnitError, UnknownNameError
from ..base.frozen import Frozen, detached
from ..base.quantities import NUMBER, Unit, scalar
from ..equations.symbols import Draw, Supplied
from ..equations.system import Equations
from ..equations.text import normal_name
from ..equations.tolerance import TOLERANCE, Term
from ..values.distributions import Distribution
from ..values.per_realization import PerRealization, rows_for
from ..values.sampled import Sampled
from .placement import MICROMETER
from .population import Cells, Population


@dataclass(frozen=True)
class OfPair:
    """A symbol for something that a pair of neurons has."""

    kind: Literal["index", "size", "value", "position", "offset", "distance"]
    #: Which of the two it belongs to, unless it is an offset or the distance.
    is_source: bool = False
    #: A value's name, and the axis of a position or an offset.
    name: str = ""
    axis: int = 0

    @property
    def is_spatial(self) -> bool:
        return self.kind in ("position", "offset", "distance")


DISTANCE = OfPair("distance")
_ENDS = {"pre": True, "post": False}
_BUILT_IN = {
    "i": OfPair("index", True),
    "j": OfPair("index", False),
    "d": DISTANCE,
    **{f"i_{end}": OfPair("index", is_source) for end, is_source in _ENDS.items()},
    **{f"N_{end}": OfPair("size", is_source) for end, is_source in _ENDS.items()},
    **{f"d{letter}": OfPair("offset", axis=k) for k, letter in enumerate("xyz")},
    **{f"{x}_{end}": OfPair("position", side, axis=k) for k, x in enumerate("xyz") for end, side in _ENDS.items()},
}


def words_in(text: str) -> list[str]:
    return re.findall(r"[^\W\d]\w*", normal_name(text))


def units_of_neurons(pre: Population, post: Population) -> dict[str, Unit]:
    """Those of both populations' variables, parameters and formulas, by names such as `v_pre`."""
    return {
        f"{name}_{end}": unit
        for end, cells in zip(_ENDS, (pre, post), strict=True)
        for name, unit in (cells.model.equations.units if isinstance(cells, Cells) else cells.units).items()
    }


def pair_names(of_neurons: Mapping[str, Unit], hidden: Collection[str] = ()) -> dict[str, tuple[Expr, Unit]]:
    """The symbol and the unit of each name that can be read of a pair. The neurons' names hide the built-in ones."""
    names = {name: (symbol(each), MICROMETER if each.is_spatial else NUMBER) for name, each in _BUILT_IN.items()}
    for name, unit in of_neurons.items():
        own, _, end = name.rpartition("_")
        names[name] = symbol(OfPair("value", _ENDS[end], own)), unit
    return {name: each for name, each in names.items() if name not in hidden}


def read_of_pair(*exprs: Expr) -> list[OfPair]:
    return [name for name in symbols(*exprs) if isinstance(name, OfPair)]


def formula_of(population: Population, name: str) -> Expr | None:
    return population.model.equations.formulas.get(name) if isinstance(population, Cells) else None


def starts_differently(population: Population, name: str) -> bool:
    """Whether a value can differ between realizations at the start. It goes by its form, to hold in any batch."""
    formula = formula_of(population, name)
    value = population.values[name] if formula is None else formula
    if isinstance(value, Expr):
        read = symbols(value)
        return any(isinstance(x, Draw) or (isinstance(x, str) and starts_differently(population, x)) for x in read)
    return isinstance(value, Distribution | PerRealization) or (isinstance(value, Sampled) and value.per_realization)


def _parsed(equations: Equations, text: str, what: str) -> Term:
    """Brian reads a bare name as the target's, so that mistake gets an answer of its own."""
    try:
        return equations.term(text, what, "")
    except UnknownNameError as error:
        for word in (x for x in words_in(text) if f"{x!r} is not a variable" in str(error)):
            if meant := [name for end in _ENDS if (name := f"{word}_{end}") in equations.units]:
                raise UnknownNameError(f"{what} must say whose {word!r} it reads: {' or '.join(meant)}") from None
        raise


class PairExpression(Frozen):
    """Text in the `pair_names`, `rand()` and `randn()`. Lengths within `tolerance` µm of each other are equal."""

    def __init__(
        self,
        text: str,
        unit: Unit,
        parameters: Mapping[str, Any] | None,
        what: str,
        tolerance: float = TOLERANCE,
        of_neurons: Mapping[str, Unit] | None = None,
    ) -> None:
        self.text, self.unit, self.parameters, self.tolerance = text, unit, detached(parameters or {}), tolerance
        names = pair_names(of_neurons or {}, [normal_name(str(name)) for name in self.parameters])
        equations = Equations("", self.parameters, {name: x[1] for name, x in names.items()}, tolerance=tolerance)
        term = _parsed(equations, text, what)
        if not term.fits(unit.dimension):
            raise UnitError(f"{what} needs {unit}, but {text!r} is in {term.dimension}")
        self.is_condition = term.expr.type == BOOL
        #: The units of the neurons' values that it names.
        self.of_neurons = {name: x for name, x in (of_neurons or {}).items() if name in words_in(text)}
        #: These parameters stay symbols until a realization is chosen.
        self.swept = {name: x for name, x in equations.parameters.items() if isinstance(x, PerRealization)}
        if listed := [name for name, x in self.swept.items() if x.values.ndim > 1]:
            raise InputError(f"{listed[0]!r} in {what} must be one value for each realization")
        known = {name: x[0] for name, x in names.items()} | {
            name: literal(scalar(value, equations.units[name], name))
            for name, value in equations.parameters.items()
            if name not in self.swept
        }
        self.expr = substitute(cast(term.expr, F64), known)
        if any(isinstance(name, Supplied) for name in symbols(self.expr)):
            raise EquationError(
                f"{what} can read only i, j, N_pre, N_post, the distance d, the offsets dx, dy and dz, the neurons' "
                f"values such as v_pre, rand() and randn(), unlike {text!r}"
            )

    @property
    def is_random(self) -> bool:
        return any(isinstance(name, Draw) for name in symbols(self.expr))

    def in_realization(self, number: int) -> Self:
        values = {name: literal(rows_for(x.values, np.array([number]), name)[0]) for name, x in self.swept.items()}
        return self._changed(expr=substitute(self.expr, values), swept={})

    def __repr__(self) -> str:
        return repr(self.text)
