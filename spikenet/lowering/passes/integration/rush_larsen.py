"""The generalized Rush-Larsen step, for the variables that are not gates: concentrations, buffers, Markov chains.

Each relaxes along the slope of its own rate. The usual factor on Euler's step, (1 - exp(-z))/z for a step of z time
constants, is replaced by 1/max(1, z + 1/2). That is as stable and cheaper. It is also exactly 1 where nothing is stiff,
so that what one variable loses another gains, and ions do not drift away over many beats.
"""

from functools import reduce
from operator import add, sub

import numpy as np

from ....algebra.expr import Expr, literal, symbol, symbols, walk
from ....algebra.floats import at_least
from ....algebra.functions import compute
from ....algebra.graph import upstream
from ....algebra.linear import Terms, linear_terms
from ....algebra.slopes import mass_action_slope
from .system import Increments, System, substituted


def markov_chains(system: System) -> list[dict[str, Terms]]:
    """The groups of variables that feed each other, and whose rates are linear in the group. Each has its terms."""
    linear = [name for name in system.rates if system.is_linear([name])]
    sources = upstream({name: symbols(system.rates[name]) for name in linear})
    groups = dict.fromkeys(tuple(x for x in linear if x in sources[name] and name in sources[x]) for name in linear)
    return [
        {name: linear_terms(system.rates[name], group) or {} for name in group}
        for group in groups
        if len(group) > 1 and system.is_linear(group)
    ]


def _keeps_total(chain: dict[str, Terms]) -> bool:
    """Whether what leaves one state enters another. It is tried on arbitrary values, since parameters may change."""
    for source in (*chain, None):
        terms = [row[source] for row in chain.values() if source in row]
        values = {name: 1 + 1 / np.sqrt(2.0 + k) for k, name in enumerate(symbols(*terms))}
        with np.errstate(all="ignore"):
            flows = [float(compute(term, values)) for term in terms]
        if not abs(sum(flows)) <= 1e-12 * sum(map(abs, flows)):
            return False
    return True


def _solved(rows: dict[str, Terms]) -> Increments:
    """Gauss's elimination, with the right side under None. A chain's diagonal is dominant, so it needs no pivoting."""
    done: dict[str, Terms] = {}
    while rows:
        pivot = min(rows, key=lambda name: len(rows[name]))  # The shortest row fills in the fewest entries.
        row = rows.pop(pivot)
        scale = 1 / row.pop(pivot)
        done[pivot] = {column: entry * scale for column, entry in row.items()}
        for other in (each for each in rows.values() if pivot in each):
            factor = other.pop(pivot)
            for column, entry in done[pivot].items():
                other[column] = other[column] - factor * entry if column in other else -factor * entry
    solution = Increments()
    for name, row in reversed(done.items()):
        solution[name] = reduce(sub, (entry * solution[x] for x, entry in row.items() if x is not None), row[None])
    return solution


def _chain_step(system: System, chain: dict[str, Terms]) -> Increments:
    """The implicit Euler step, which keeps every state positive however quick the transitions are."""
    rows: dict[str, Terms] = {}
    for name, terms in chain.items():
        row: Terms = {x: -system.step * term for x, term in terms.items() if x is not None}
        row |= {None: system.step * system.driven(name)}
        rows[name] = {x: system.unless_held(name, system.gathered(entry)) for x, entry in row.items()}
        rows[name][name] = 1 + rows[name].get(name, literal(0))
    changes = _solved(rows)
    if not _keeps_total(chain) or not system.holds.keys().isdisjoint(chain):
        return changes
    # Quick transitions nearly cancel. What rounding leaves of them would add up, so it is taken out again.
    excess = reduce(add, changes.values()) / at_least(reduce(add, (abs(symbol(name)) for name in chain)), 1e-30)
    return {name: change - abs(symbol(name)) * excess for name, change in changes.items()}


def _is_buffer(system: System, name: str) -> bool:
    """Its rate is of mass action alone, as in on*ca*(total - bound) - off*bound."""
    inner = (
        x.args[-1] if x.op == "div" else x for x in walk([system.rates[name]]) if x.op in ("div", "call", "select")
    )
    return system.is_linear([name]) and all(map(system.is_constant, inner))


def _damping(z: Expr) -> tuple[Expr, Expr]:
    """The factor on Euler's step, and that which gives its lead.

    A damped step is Euler's with the variable's own rate taken some way ahead. The lead is how far.
    """
    z = at_least(z, 0.5)
    scale = 1 / (z * (z + 0.5))
    return z * scale, (z - 0.5) * scale


def _damped_steps(system: System, names: list[str]) -> Increments:
    """An ion and its buffers each take the other's lead into their rate, so that one gains what the other loses."""

    def slope(name: str, other: str) -> Expr | None:
        found = mass_action_slope(system.rates[name], other)
        return None if found is None else system.gathered(system.step * found)

    pushes = {name: system.gathered(system.step * system.driven(name)) for name in names}
    stiffness = {name: -own for name in names if (own := slope(name, name)) is not None}
    buffers, paired = [name for name in stiffness if _is_buffer(system, name)], set[str]()
    for ion in [name for name in stiffness if name not in buffers]:
        binding = {}
        for buffer in [name for name in buffers if name in symbols(stiffness[ion])]:
            if (binds := slope(buffer, ion)) is not None and (frees := slope(ion, buffer)) is not None:
                weight = system.unless_held(buffer, frees * _damping(stiffness[buffer])[1])
                pushes[ion], stiffness[ion] = pushes[ion] + weight * pushes[buffer], stiffness[ion] - weight * binds
                binding[buffer] = binds
                paired |= {ion, buffer}
        for buffer, binds in binding.items():
            pushes[buffer] += binds * system.unless_held(ion, pushes[ion] * _damping(stiffness[ion])[1])
    for name, z in stiffness.items():
        pushes[name] *= _damping(z)[0] if name in paired else 1 / at_least(z + 0.5, 1)
    return {name: system.gathered(push) for name, push in pushes.items()}


def generalized_rush_larsen(system: System) -> Increments:
    """Markov chains go first, as gates do, and the other variables see their new states."""
    first = {name: change for chain in markov_chains(system) for name, change in _chain_step(system, chain).items()}
    others = _damped_steps(system, [name for name in system.rates if name not in first])
    return first | substituted(others, system.moved(first))
