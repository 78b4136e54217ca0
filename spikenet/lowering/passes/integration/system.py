"""A population's differential equations, as the integrators see them."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from operator import add
from typing import Any, Self

from ....algebra.expr import Expr, call, literal, select, substitute, symbol, symbols, walk, with_args
from ....algebra.functions import is_stepwise
from ....algebra.graph import upstream
from ....algebra.linear import gather_constants, linear_terms
from ....algebra.slopes import chord
from ....base.quantities import Unit
from ....equations.symbols import Supplied
from ....equations.system import noise_in
from ..constants import KnownValues

DT, TIME = symbol(Supplied.DT), symbol(Supplied.TIME)
#: What a step adds to each variable.
Increments = dict[str, Expr]


def later(root: Expr, delay: Expr) -> Expr:
    """With t moved on, but for where it is tested or rounded: `t % period < dt/2` is meant to hold for a whole step."""
    new: dict[Expr, Expr] = {}
    for each in walk([root]):
        stays = is_stepwise(each)
        new[each] = TIME + delay if each is TIME else each if stays else with_args(each, (new[x] for x in each.args))
    return new[root]


@dataclass(frozen=True)
class System:
    rates: Mapping[str, Expr]
    units: Mapping[str, Unit]
    #: When a variable is held. What reads it must then see it stand still within the step, too.
    holds: Mapping[str, Expr]
    known: KnownValues
    #: The threshold, for the variables that it tests and the reset overwrites. Past it they may run off to infinity.
    runaways: Mapping[str, Expr] = field(default_factory=dict)
    #: The length of a step or sub-step.
    step: Expr = DT

    def of(self, names: Collection[str]) -> Self:
        """The others then stand still."""
        rates = {name: rate for name, rate in self.rates.items() if name in names}
        return replace(self, rates=rates, holds={name: hold for name, hold in self.holds.items() if name in names})

    def gathered(self, expr: Expr) -> Expr:
        return gather_constants(expr, self.known.is_constant)

    def is_constant(self, expr: Expr) -> bool:
        return all(map(self.known.is_constant, symbols(expr)))

    def is_linear(self, names: Collection[str]) -> bool:
        """Whether these variables' rates are linear in them."""
        return all(linear_terms(self.rates[name], names) is not None for name in names)

    def driven(self, name: str, relaxation: Expr | None = None) -> Expr:
        """A rate with its white noise made constant over the step, and scaled to leave the right variance behind."""
        rate = self.rates[name]
        return substitute(rate, {draw: symbol(draw) * _noise_scale(relaxation) for draw in noise_in(rate)})

    def relaxation(self, name: str) -> Expr | None:
        """The step times the coefficient of a variable in its own rate."""
        slope = chord(self.rates[name], name)
        return None if slope is None else self.step * slope.lowest

    def moved(self, changes: Mapping[str, Expr]) -> dict[Any, Expr]:
        return {name: symbol(name) + self.unless_held(name, change) for name, change in changes.items()}

    def unless_held(self, name: str, change: Expr) -> Expr:
        return select(self.holds[name], 0, change) if name in self.holds else change

    @cached_property
    def inflows(self) -> dict[str, set[str]]:
        """For each variable, those of its unit that flow into it, directly or through others."""
        direct = {name: self._alike(name, symbols(rate)) for name, rate in self.rates.items()}
        return upstream({name: [x for x in direct[name] if chord(self.rates[name], x)] for name in direct})

    def exchanges(self) -> list[list[str]]:
        """The variables in groups that flow into each other, as compartments do. Each follows those that feed it."""
        flows = self.inflows
        groups = (tuple(x for x in flows if x == name or (x in flows[name] and name in flows[x])) for name in flows)
        return sorted(map(list, dict.fromkeys(groups)), key=lambda group: len(flows[group[0]].union(group)))

    def _alike(self, name: str, others: Iterable[Any]) -> list[str]:
        dimension = self.units[name].dimension
        return [x for x in others if x != name and x in self.rates and self.units[x].dimension == dimension]

    def with_steady_noise(self, but: Collection[str] = ()) -> tuple[Self, dict[Any, Expr]]:
        """With a symbol for each rate's noise, and its value. That is fixed at the start of the step, as Itô has it."""
        rates, noises = dict(self.rates), dict[Any, Expr]()
        for name in (name for name, rate in self.rates.items() if noise_in(rate) and name not in but):
            terms = linear_terms(rates[name], noise_in(rates[name])) or {}
            drift = terms.pop(None, literal(0))
            slope = chord(drift, name) if [name] in self.exchanges() else None
            noise = reduce(add, (symbol(draw) * factor for draw, factor in terms.items()))
            noises["noise", name] = self.gathered(noise * _noise_scale(slope and DT * slope.lowest))
            rates[name] = drift + symbol(("noise", name))
        return replace(self, rates=rates), noises


def _noise_scale(relaxation: Expr | None) -> Expr:
    scale = 1 / call("sqrt", DT)
    if relaxation is None:
        return scale
    return scale * call("sqrt", call("exprel", 2 * relaxation)) / call("exprel", relaxation)


def substituted(increments: Increments, values: Mapping[Any, Expr]) -> Increments:
    return {name: substitute(each, values) for name, each in increments.items()} if values else increments
