"""The rules for a cell's variables that are not its own: `(shared)` ones, and `(linked)` ones.

A shared variable is stored for each neuron like any other. These rules keep all its copies equal.
"""

from collections.abc import Sequence
from dataclasses import replace

from ..algebra.expr import Expr, symbols
from ..base.errors import EquationError
from .symbols import Draw, Supplied
from .system import LINKED, SHARED, Assignment, Equations, drawn_once, draws_of


def _require_same_for_all(expr: Expr, equations: Equations, allowed: set[str], what: str) -> None:
    for name in symbols(expr):
        if name is Supplied.INDEX or (name in equations.variables and name not in allowed):
            shown = name.value if name is Supplied.INDEX else name
            raise EquationError(f"{what} is shared, so it cannot read {shown!r}, which differs between neurons")
        if isinstance(name, Draw) and not name.is_shared:
            raise EquationError(
                f"{what} is shared, so it cannot read each neuron's own random numbers. Flag their formula (shared), "
                "and write randn() / sqrt(dt) for xi."
            )


def require_valid_flags(equations: Equations) -> None:
    """Refuses definitions that could make a shared variable differ, or a linked one change."""
    shared, linked = equations.flagged[SHARED], equations.flagged[LINKED]
    for name in sorted((shared | linked) & {*equations.derivatives, *equations.flagged["unless refractory"]}):
        raise EquationError(
            f"{name!r} is shared or linked, so it must be a plain variable. Put its equation into a population "
            "of one neuron, and join the two with Network.link."
        )
    for name in sorted(shared & equations.formulas.keys()):
        _require_same_for_all(equations.formulas[name], equations, shared | linked, repr(name))


def require_own_targets(statements: Sequence[Assignment], equations: Equations, where: str) -> None:
    """For statements that single neurons run, such as a reset."""
    for each in statements:
        if each.target in equations.flagged[SHARED] | equations.flagged[LINKED]:
            raise EquationError(
                f"{where}: {each.target!r} is shared or linked, so one neuron cannot change it. To count spikes, "
                "connect the neurons to a population of one, and read its variable with Network.link."
            )


def with_shared_draws(statements: Sequence[Assignment], equations: Equations, where: str) -> list[Assignment]:
    """For statements that all neurons run together: what a shared variable draws is drawn once for all."""
    shared = equations.flagged[SHARED]
    draws = {draw for each in statements if each.target in shared for draw in draws_of(each.value, where)}
    statements = [replace(each, value=drawn_once(each.value, draws)) for each in statements]
    for each in statements:
        if each.target in equations.flagged[LINKED]:
            raise EquationError(f"{where}: {each.target!r} is linked; change it in the population that it comes from")
        if each.target in shared:
            _require_same_for_all(each.value, equations, shared, f"{where}: {each.target!r}")
    return statements
