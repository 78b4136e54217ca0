"""Which integration methods apply to a set of differential equations."""

from collections.abc import Collection, Mapping

from ..algebra.expr import Expr, symbols, walk
from ..algebra.linear import linear_terms
from ..errors import EquationError
from ..quantities import DIMENSIONLESS
from .symbols import Draw, Supplied
from .system import Equations, noise_in

METHODS = ("exact", "euler", "exponential_euler", "rush_larsen", "euler_gates_first", "rk4")


def _obstacle_to_exact(derivatives: Mapping[str, Expr], changing: Collection[str]) -> str | None:
    for name, rate in derivatives.items():
        terms = linear_terms(rate, derivatives)
        if terms is None:
            return f"d{name}/dt is not linear in {', '.join(derivatives)}"
        if Supplied.TIME in symbols(rate):
            return f"d{name}/dt depends on t"
        for variable, coefficient in terms.items():
            moving = [each for each in symbols(coefficient) if each in changing or isinstance(each, Draw)]
            if variable is not None and moving:
                culprit = "a random number" if isinstance(moving[0], Draw) else moving[0]
                return f"in d{name}/dt, {variable} is multiplied by {culprit}, which changes during a run"
    return None


def gates(equations: Equations, changing: Collection[str]) -> list[str]:
    """The plain numbers that relax at a pace, or to a level, which is a function of something like a voltage."""
    rates = equations.derivatives

    def arguments(rate: Expr) -> set[str]:
        inner = [arg for each in walk([rate]) if each.op in ("call", "lt", "le") for arg in each.args]
        inner += [each.args[1] for each in walk([rate]) if each.op == "div"]
        return {name for name in symbols(*inner) if name in changing}

    driven_by = {name: arguments(rate) for name, rate in rates.items()}
    drivers = set().union(*driven_by.values())
    return [
        name
        for name, rate in rates.items()
        if equations.units[name].dimension == DIMENSIONLESS
        and driven_by[name]
        and name not in drivers
        and name in (linear_terms(rate, [name]) or {})
        and set(symbols(rate)).intersection(rates) <= {name, *drivers}
    ]


def _obstacle(method: str, equations: Equations, changing: Collection[str]) -> str | None:
    rates = equations.derivatives
    if method == "exact":
        return _obstacle_to_exact(rates, changing)
    if method in ("rush_larsen", "euler_gates_first") and not gates(equations, changing):
        return "the model has no gate, such as dn/dt = alpha*(1 - n) - beta*n with rates that depend on v"
    for name, rate in rates.items():
        if method == "exponential_euler" and linear_terms(rate, [name]) is None:
            return f"d{name}/dt is not linear in {name}; rush_larsen needs that only of the gates"
        noises = (linear_terms(rate, noise_in(rate)) or {}).items()
        if method != "euler" and any(rates.keys() & symbols(factor) for noise, factor in noises if noise):
            return f"the noise in d{name}/dt is multiplied by a variable, which needs 'euler'"
    return None


def best_method(equations: Equations, changing: Collection[str], wanted: str | None) -> str:
    if wanted and (obstacle := _obstacle(wanted, equations, changing)):
        raise EquationError(f"method {wanted!r} does not apply: {obstacle}")
    candidates = (each for each in ("exact", "rush_larsen", "euler") if not _obstacle(each, equations, changing))
    return wanted or next(candidates)
