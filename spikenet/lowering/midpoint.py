"""The exponential midpoint method, of second order.

Half a step predicts all variables. Each then relaxes over the whole step, with its rate made linear about that point.
The slope is the sum of its conductances, or steeper, so it cannot pass the level that they pull it to.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ..algebra.expr import Expr, call, literal, select, substitute, symbol, symbols
from ..algebra.floats import at_most, polynomial
from ..algebra.slopes import chord, tangent
from .system import Increments, System, later, substituted

#: The step times the slopes of some variables' rates, by rate and variable. What is missing is zero.
_Slopes = dict[tuple[str, str], Expr]


def _own_slope(system: System, name: str) -> Expr | None:
    along_chord = system.relaxation(name)
    along_chord = None if along_chord is None else system.gathered(along_chord)
    if system.is_linear([name]) or (slope := tangent(system.rates[name], name)) is None:
        return along_chord
    slope, along_chord = system.gathered(system.step * slope), literal(0) if along_chord is None else along_chord
    return select((slope < along_chord) & (slope > -1e20), slope, along_chord)  # A root's tangent can be infinite.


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


def _solved_together(slopes: _Slopes, pushes: Increments) -> Increments:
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
    return {name: row[None].real for name, row in rows.items()}


def _exprel(system: System, z: Expr) -> Expr:
    """Where z reads variables, e**-|z| is taken as one over its series: as stable, and a third of the work."""
    if all(name in system.binder.fields for name in symbols(z) if isinstance(name, str)):
        return call("exprel", z)
    series = polynomial(at_most(call("abs", z), 1e6), [1, 1 / 2, 1 / 6, 1 / 24])
    return series / (1 - at_most(z, 0) * series)


def _relaxed(system: System, slopes: _Slopes, pushes: Increments) -> Increments:
    """`pushes` are what Euler's step would add."""
    if len(pushes) == 1:
        return {x: push * _exprel(system, slopes[x, x]) if slopes else push for x, push in pushes.items()}
    slopes = {(name, other): system.unless_held(name, each) for (name, other), each in slopes.items()}
    return _solved_together(slopes, {name: system.unless_held(name, each) for name, each in pushes.items()})


def _halfway(system: System, slopes: _Slopes, pushes: Increments) -> Increments:
    """A steady decay gives its mean over the step, which keeps the charge of even the briefest synapse."""
    (name, push), *others = pushes.items()
    if not others and slopes and system.is_constant(z := slopes[name, name]):
        changes = {name: push * select(call("abs", z) < 1e-5, 0.5 + z / 6, (call("exprel", z) - 1) / z)}
    else:
        changes = _relaxed(system, {k: x * 0.5 for k, x in slopes.items()}, {k: x * 0.5 for k, x in pushes.items()})
    for name, change in changes.items():
        if name in system.runaways and not system.is_linear([name]):  # Past its threshold, the model means nothing.
            changes[name] = select(substitute(system.runaways[name], {name: symbol(name) + change}), 0, change)
    return changes


def exponential_midpoint(system: System) -> Increments:
    system, noises = system.with_steady_noise()
    groups = [
        (_slopes(system, group), {name: system.gathered(system.step * system.rates[name]) for name in group})
        for group in system.exchanges()
    ]
    halves = {name: change for group in groups for name, change in _halfway(system, *group).items()}
    middle, increments = system.moved(halves), Increments()

    def at(point: Mapping[Any, Expr], expr: Expr) -> Expr:
        return substitute(later(expr, system.step * 0.5), point)

    for slopes, pushes in groups:
        is_linear = system.is_linear(pushes)
        point = {name: value for name, value in middle.items() if not (is_linear and name in pushes)}
        slopes, pushes = {k: at(point, x) for k, x in slopes.items()}, {k: at(point, x) for k, x in pushes.items()}
        for (name, other), slope in () if is_linear else slopes.items():  # back along the line, to the start
            pushes[name] = pushes[name] - slope * system.unless_held(other, halves[other])
        increments |= _relaxed(system, slopes, pushes)
    return substituted(increments, noises)
