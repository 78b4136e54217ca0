"""Which integration methods apply to a set of differential equations."""

from collections.abc import Collection, Mapping

from ..algebra.expr import Expr, symbols
from ..algebra.linear import linear_terms
from ..errors import EquationError
from .symbols import Draw, Supplied

METHODS = ("exact", "euler")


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


def best_method(derivatives: Mapping[str, Expr], changing: Collection[str], wanted: str | None) -> str:
    obstacle = _obstacle_to_exact(derivatives, changing)
    if wanted == "exact" and obstacle:
        raise EquationError(f"method 'exact' does not apply: {obstacle}")
    return wanted or ("euler" if obstacle else "exact")
