"""Which integration method each variable takes.

A variable's method follows from its own equation and those that it reads, so an observer changes nothing upstream.
"""

from collections.abc import Collection, Mapping
from typing import Any

from ..algebra.expr import Expr, symbol, symbols, walk
from ..algebra.functions import is_series
from ..algebra.linear import linear_terms
from ..algebra.slopes import tangent
from ..base.errors import EquationError, InputError, UnknownNameError, suggestion
from ..base.quantities import DIMENSIONLESS, shown
from .symbols import Draw, Supplied
from .system import Equations, noise_in, with_step_constants
from .text import normal_name

#: What users give: a name for the whole model, names for some of its variables, or nothing.
Method = str | Mapping[str, str] | None

MIDPOINT = "exponential_midpoint"
GENERALIZED_RUSH_LARSEN = "generalized_rush_larsen"
METHODS = (
    "exact",
    MIDPOINT,
    "euler",
    "exponential_euler",
    "rush_larsen",
    GENERALIZED_RUSH_LARSEN,
    "euler_gates_first",
    "rk2",
    "rk4",
    "heun",
    "milstein",
)
#: They take the noise's factor from the middle of the step. The others take it from the start, as Itô does.
STRATONOVICH_METHODS = ("heun", "milstein")
_BRIANS_NAMES = {"linear": "exact"}
#: Variables with these take their step first, and all others see their new values.
GATE_METHODS = ("rush_larsen", "euler_gates_first")


def _known(method: Any) -> str:
    if method not in (*METHODS, *_BRIANS_NAMES):
        adaptive = "For adaptive sub-steps, name no method."
        hint = adaptive if str(method).startswith("gsl") else suggestion(method, METHODS)
        raise UnknownNameError(f"{method!r} is not an integration method. {hint}")
    return _BRIANS_NAMES.get(method, method)


def checked_choice(method: Any, equations: Equations) -> str | dict[str, str]:
    """What was given as `method`: one name for the whole model, or names for some of its variables."""
    if not isinstance(method, str | Mapping | None):
        raise InputError(f"method must be a name, or a dict of variables and names, not {shown(method)}")
    choice = method if isinstance(method, str) else {normal_name(str(x)): name for x, name in (method or {}).items()}
    choice = _known(choice) if isinstance(choice, str) else {x: _known(name) for x, name in choice.items()}
    for name in () if isinstance(choice, str) else choice.keys() - equations.derivatives.keys():
        hint = suggestion(name, equations.derivatives)
        raise UnknownNameError(f"method: {name!r} has no differential equation. {hint}")
    return choice


def gates(equations: Equations, changing: Collection[str]) -> list[str]:
    """The plain numbers that relax at a pace, or to a level, which is a function of something like a voltage."""
    rates = equations.derivatives

    def arguments(rate: Expr) -> set[str]:
        inner = [arg for each in walk([rate]) if each.op in ("call", "lt", "le") for arg in each.args]
        inner += [each.args[1] for each in walk([rate]) if each.op == "div"]
        return {name for name in symbols(*inner) if name in changing}

    def is_gate(name: str) -> bool:
        drivers = set().union(*(driven_by[each] for each in equations.upstream[name]))
        is_linear = name in (linear_terms(rates[name], [name]) or {})
        return is_linear and name not in drivers and set(symbols(rates[name])).intersection(rates) <= {name, *drivers}

    driven_by = {name: arguments(rate) for name, rate in rates.items()}
    return [x for x in rates if equations.units[x].dimension == DIMENSIONLESS and driven_by[x] and is_gate(x)]


def _obstacle_to_exact(name: str, rates: Mapping[str, Expr], changing: Collection[str]) -> str | None:
    terms = linear_terms(rates[name], rates)
    if terms is None:
        return f"d{name}/dt is not linear in {', '.join(x for x in rates if x in symbols(rates[name]))}"
    series = {each for each in walk([rates[name]]) if is_series(each)}
    if symbol(Supplied.TIME) in walk([rates[name]], series):  # A time series is constant over a step.
        return f"d{name}/dt depends on t"
    for variable, coefficient in terms.items():
        if variable is not None and Supplied.TIME in symbols(coefficient):
            return f"in d{name}/dt, {variable} is multiplied by a time series that is called; write its name alone"
        moving = [each for each in symbols(coefficient) if each in changing or isinstance(each, Draw)]
        if variable is not None and moving:
            culprit = "a random number" if isinstance(moving[0], Draw) else moving[0]
            culprit = culprit if culprit.isidentifier() or isinstance(moving[0], Draw) else "a formula"
            return f"in d{name}/dt, {variable} is multiplied by {culprit}, which changes during a run"
    return None


def _multipliers(name: str, rates: Mapping[str, Expr]) -> list[tuple[Draw, Expr, str]]:
    """Each noise in a variable's rate, with its factor and each integrated variable that this reads."""
    noises = (linear_terms(rates[name], noise_in(rates[name])) or {}).items()
    return [(noise, factor, x) for noise, factor in noises if noise for x in symbols(factor) if x in rates]


def _obstacle_in_noise(name: str, method: str, rates: Mapping[str, Expr]) -> str | None:
    if method == "milstein":
        noises = noise_in(rates[name])
        is_shared = any(noise in noise_in(rates[other]) for noise in noises for other in rates if other != name)
        return (
            "it needs one noise to an equation, and none shared; use 'heun'" if len(noises) > 1 or is_shared else None
        )
    if method not in ("euler", MIDPOINT, "heun") and _multipliers(name, rates):
        return f"the noise in d{name}/dt is multiplied by a variable, which needs 'heun', 'euler' or {MIDPOINT!r}"
    return None


def _require_one_meaning(name: str, rates: Mapping[str, Expr], equations: Equations) -> None:
    """Itô's and Stratonovich's meanings differ only where a noise drives a variable that multiplies it."""
    for noise, factor, variable in _multipliers(name, rates):
        if noise in noise_in(rates[variable]) and tangent(factor, variable) is not None:
            raise equations.rate_error(
                name,
                f"{noise.label} is multiplied by {variable}, which it also drives, and that has two meanings. Pass "
                f"method='heun' for Stratonovich's, as in Brian, or method='euler' or {MIDPOINT!r} for Itô's",
            )


def chosen_methods(equations: Equations, changing: Collection[str], choice: str | Mapping[str, str]) -> dict[str, str]:
    """For each variable, the method that was asked for, or else the best that applies."""
    upstream, found_gates = equations.upstream, gates(equations, changing)
    rates = {name: with_step_constants(rate) for name, rate in equations.derivatives.items()}
    changing = {*changing, *equations.step_constants}
    inexact = {x: problem for x in rates if (problem := _obstacle_to_exact(x, rates, changing))}

    def obstacle(name: str, method: str) -> str | None:
        if method == "exact":
            return next((problem for x, problem in inexact.items() if x == name or x in upstream[name]), None)
        return _obstacle_in_noise(name, method, rates)

    def flows_on(name: str, other: str) -> bool:
        """As from a channel's state to the next, which must get what it loses."""
        is_alike = equations.units[other].dimension == DIMENSIONLESS and other not in symbols(rates[name])
        return is_alike and name in (linear_terms(rates[other], [name]) or {})

    def best(name: str) -> str:
        _require_one_meaning(name, rates, equations)
        acts_back = any(name in upstream[other] for other in upstream[name] - {name})
        is_gate = name in found_gates and acts_back and not any(flows_on(name, x) for x in upstream[name])
        candidates = ["exact", *["rush_larsen"] * is_gate, MIDPOINT]
        return next(each for each in candidates if not obstacle(name, each))

    if choice in GATE_METHODS and not found_gates:
        problem = "the model has no gate, such as dn/dt = alpha*(1 - n) - beta*n with rates that depend on v"
        raise EquationError(f"method {choice!r} does not apply: {problem}")
    if isinstance(choice, str):
        choice = {x: "euler" if choice in GATE_METHODS and x not in found_gates else choice for x in rates}
    choice = {x: "rush_larsen" if y == GENERALIZED_RUSH_LARSEN and x in found_gates else y for x, y in choice.items()}
    for name, method in choice.items():
        if reason := obstacle(name, method):
            raise EquationError(f"method {method!r} does not apply to {name!r}: {reason}")
    return {name: choice.get(name) or best(name) for name in rates}
