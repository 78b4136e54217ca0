"""Heun's and Milstein's methods, as Brian has them. Noise has Stratonovich's meaning, and drift Euler's step."""

from functools import reduce
from operator import add

from ....algebra.expr import Expr, call, literal, substitute, symbol
from ....algebra.linear import linear_terms
from ....equations.symbols import Draw, Supplied
from ....equations.system import noise_in
from .system import DT, TIME, Increments, System


def _split(system: System) -> tuple[Increments, dict[Draw, dict[str, Expr]]]:
    """What the drift adds in a step, and what multiplies each noise in each rate."""
    drifts, factors = Increments(), dict[Draw, dict[str, Expr]]()
    for name, rate in system.rates.items():
        terms = linear_terms(rate, noise_in(rate)) or {}
        drifts[name] = system.gathered(system.step * terms.pop(None, literal(0)))
        for noise, factor in terms.items():
            factors.setdefault(noise, {})[name] = factor
    return drifts, factors


def _wiener_step(system: System, noise: Draw) -> Expr:
    """Sub-steps share their step's draw."""
    return symbol(noise) * (system.step / call("sqrt", DT))


def _summed(system: System, drifts: Increments, kicks: list[tuple[str, Expr]]) -> Increments:
    return {x: reduce(add, (system.gathered(kick) for name, kick in kicks if name == x), drifts[x]) for x in drifts}


def heun(system: System) -> Increments:
    """Each noise's factor is the mean of what it is now and where that noise alone would lead."""
    (drifts, factors), kicks = _split(system), []
    for noise, by_name in factors.items():
        wiener = _wiener_step(system, noise)
        ahead = system.moved({name: factor * wiener for name, factor in by_name.items()})
        ahead[Supplied.TIME] = TIME + system.step
        kicks += [(name, 0.5 * wiener * (factor + substitute(factor, ahead))) for name, factor in by_name.items()]
    return _summed(system, drifts, kicks)


def milstein(system: System) -> Increments:
    """The form without derivatives, which takes each factor's slope from a second point."""
    (drifts, factors), kicks, root = _split(system), [], call("sqrt", system.step)
    for noise, by_name in factors.items():
        wiener = _wiener_step(system, noise)
        ahead = system.moved(drifts | {name: drifts[name] + root * factor for name, factor in by_name.items()})
        for name, factor in by_name.items():
            kicks.append(
                (name, factor * wiener + (substitute(factor, ahead) - factor) * (wiener * wiener) / (2 * root))
            )
    return _summed(system, drifts, kicks)
