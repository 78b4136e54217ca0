"""The exponential midpoint method, of second order.

A first pass predicts each variable's mean over the step. In a second, each relaxes with its rate made linear about that
point. Large conductances set its slope, so it cannot pass the level that they pull it to.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ....algebra.expr import Expr, call, literal, select, substitute, symbol, symbols
from ....algebra.floats import at_most, polynomial
from ....algebra.slopes import chord, tangent
from .system import Increments, System, later, substituted

#: The step times the slopes of some variables' rates, by rate and variable. What is missing is zero.
_Slopes = dict[tuple[str, str], Expr]


def _chord_and_tangent(system: System, name: str) -> tuple[Expr, Expr]:
    """Times the step. A root's tangent can be infinite, and the chord then stands in for it."""
    relaxation, slope = system.relaxation(name), tangent(system.rates[name], name)
    along_chord = literal(0) if relaxation is None else system.gathered(relaxation)
    steepness = along_chord if slope is None else system.gathered(system.step * slope)
    return along_chord, select(call("abs", steepness) < 1e20, steepness, along_chord)


def bending(system: System, name: str) -> tuple[Expr, Expr]:
    """How far a variable's rate is from linear in it, and how fast the variable runs away, over a step."""
    along_chord, along_tangent = _chord_and_tangent(system, name)
    return call("abs", along_tangent - along_chord), along_tangent


def _own_slope(system: System, name: str) -> Expr | None:
    if system.is_linear([name]):
        relaxation = system.relaxation(name)
        return None if relaxation is None else system.gathered(relaxation)
    # The tangent is the more accurate. Beyond these limits, it could carry the variable past its level.
    along_chord, along_tangent = _chord_and_tangent(system, name)
    return at_most(along_tangent, select(along_chord < -0.5, along_chord, 1))


def _slopes(system: System, group: list[str]) -> _Slopes:
    slopes = {(name, name): own for name in group if (own := _own_slope(system, name)) is not None}
    for name in group:
        for other in group:
            if other != name and (slope := chord(system.rates[name], other)):
                slopes[name, other] = system.gathered(system.step * slope.highest)
    return slopes


class _Complex(NamedTuple):
    real: Expr
    imaginary: Expr

    def times(self, other: "_Complex") -> "_Complex":
        (a, b), (c, d) = self, other
        return _Complex(a * c - b * d, a * d + b * c)

    def inverse(self) -> "_Complex":
        scale = 1 / (self.real * self.real + self.imaginary * self.imaginary)
        return _Complex(self.real * scale, -self.imaginary * scale)

    def taken_from(self, other: "_Complex | None") -> "_Complex":
        if other is None:
            return _Complex(-self.real, -self.imaginary)
        return _Complex(other.real - self.real, other.imaginary - self.imaginary)


class _Motion(NamedTuple):
    """What a step adds to a variable by its end, and on average."""

    change: Expr
    mean: Expr


def _solved_together(slopes: _Slopes, pushes: Increments) -> dict[str, _Motion]:
    """Rosenbrock's step with the coefficient (1 + i)/2. It damps like an exponential, and keeps what is conserved."""
    rows: dict[str, dict[str | None, _Complex]] = {x: {None: _Complex(push, literal(0))} for x, push in pushes.items()}
    for (name, other), slope in ({(x, x): literal(0) for x in pushes} | slopes).items():
        rows[name][other] = _Complex(int(name == other) - slope * 0.5, slope * -0.5)

    def eliminate(pivot: str, others: list[str]) -> None:
        for row in (rows[name] for name in others if pivot in rows[name]):
            factor = row.pop(pivot)
            row |= {column: each.times(factor).taken_from(row.get(column)) for column, each in rows[pivot].items()}

    names = list(rows)
    for k, name in enumerate(names):
        scale = rows[name].pop(name).inverse()
        rows[name] = {column: each.times(scale) for column, each in rows[name].items()}
        eliminate(name, names[k + 1 :])
    for k in reversed(range(len(names))):
        eliminate(names[k], names[:k])
    return {name: _Motion(row[None].real, (row[None].real - row[None].imaginary) * 0.5) for name, row in rows.items()}


def _alone(system: System, z: Expr | None, push: Expr) -> _Motion:
    """Where z reads variables, e**-|z| is taken as one over its series: as stable, and a third of the work."""
    if z is None:
        return _Motion(push, push * 0.5)
    if all(name in system.known for name in symbols(z) if isinstance(name, str)):
        whole = call("exprel", z)
        mean = select(call("abs", z) < 0.03, polynomial(z, [1 / 2, 1 / 6, 1 / 24]), (whole - 1) / z)
        return _Motion(push * whole, push * mean)
    size = at_most(call("abs", z), 1e6)
    tail = polynomial(size, [1 / 2, 1 / 6, 1 / 24])
    series = 1 + size * tail
    scale = push / (1 - at_most(z, 0) * series)
    return _Motion(scale * series, scale * select(z < 0, series - tail, tail))


def _relaxed(system: System, slopes: _Slopes, pushes: Increments) -> dict[str, _Motion]:
    """`pushes` are what Euler's step would add."""
    if len(pushes) == 1:
        return {name: _alone(system, slopes.get((name, name)), push) for name, push in pushes.items()}
    slopes = {(name, other): system.unless_held(name, each) for (name, other), each in slopes.items()}
    return _solved_together(slopes, {name: system.unless_held(name, each) for name, each in pushes.items()})


def _motions(system: System, point: Mapping[str, Expr] | None) -> dict[str, _Motion]:
    """One pass, with the rates made linear about the start, or about the start plus these changes.

    A variable gets the mean of what flows into it, which is just what its sources lose.
    """
    motions: dict[str, _Motion] = {}
    for group in system.exchanges():
        is_linear, inflows = system.is_linear(group), system.inflows[group[0]].difference(group)
        changes = {name: change for name, change in (point or {}).items() if not (is_linear and name in group)}
        values = system.moved(changes | {name: motions[name].mean for name in inflows})
        pushes = {name: system.gathered(system.step * system.rates[name]) for name in group}
        slopes, pushes = (_at(system, each, values, point is not None) for each in (_slopes(system, group), pushes))
        for (name, other), slope in slopes.items():
            if other in changes:  # back along the line, to the start
                pushes[name] = pushes[name] - slope * system.unless_held(other, changes[other])
        motions |= _relaxed(system, slopes, pushes)
    return motions


def _at(system: System, exprs: dict[Any, Expr], values: Mapping[Any, Expr], is_halfway: bool) -> dict[Any, Expr]:
    return {key: substitute(later(x, system.step * 0.5) if is_halfway else x, values) for key, x in exprs.items()}


def exponential_midpoint(system: System) -> Increments:
    system, noises = system.with_steady_noise()
    middle = {name: motion.mean for name, motion in _motions(system, None).items()}
    for name, threshold in system.runaways.items():
        if name in middle and not system.is_linear([name]):  # Past its threshold, the model means nothing.
            middle[name] = select(substitute(threshold, {name: symbol(name) + middle[name]}), 0, middle[name])
    return substituted({name: motion.change for name, motion in _motions(system, middle).items()}, noises)
