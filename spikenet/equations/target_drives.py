"""Equations of a synapse whose rate is a trace of its own times a function of its target, as in Clopath's rule.

The trace decays at one pace in all synapses. So the target can sum that function, weighted by the decay, once for all
of them, and each needs to look at the sum only when a spike reaches it.
"""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from ..algebra.convolution import ZERO, plus
from ..algebra.expr import Expr, call, literal, symbol, symbols
from ..algebra.linear import linear_terms
from ..base.errors import EquationError
from .decays import Decay, decays
from .symbols import Supplied
from .synapse import WEIGHT
from .system import Equations

_ONE, _DT = literal(1), symbol(Supplied.DT)
#: The sum of the drive over some past steps, each weighted by how many times larger the trace then was than it is now.
SUMMED_DRIVE = "summed drive"


class TargetDrive(NamedTuple):
    """How a variable follows its target."""

    #: The factors of the rate that read the target. They are held over each step.
    drive: Expr
    #: The rate at which the other factors decay, as a negative number.
    slope: Expr
    #: What the variable has gained, in terms of SUMMED_DRIVE, its own old value, and the present values of the others.
    change: Expr


def _factors(expr: Expr) -> Iterator[Expr]:
    if expr.op == "mul":
        yield from (factor for arg in expr.args for factor in _factors(arg))
    elif expr.op in ("div", "neg"):
        yield from _factors(expr.args[0])
        yield 1 / expr.args[1] if expr.op == "div" else literal(-1)
    else:
        yield expr


def _drive_of(
    name: str, equations: Equations, of_target: Collection[str], parameters: Collection[str], is_euler: bool
) -> TargetDrive | None:
    rates, drive, slope, own, trace = equations.derivatives, _ONE, ZERO, _ONE, _ONE
    for factor in _factors(rates[name]):
        read = set(symbols(factor)) - {Supplied.DT, *parameters}
        if not read.isdisjoint(of_target):
            if not read.issubset(of_target):
                return None
            drive = drive * factor
        elif read & rates.keys() == {name}:
            own = own * factor
        elif read.isdisjoint(rates):
            trace = trace * factor
        elif factor.op == "symbol" and factor.value != WEIGHT:
            decay = linear_terms(rates[factor.value], [factor.value]) or {}
            if decay.keys() != {factor.value} or not {Supplied.DT, *parameters}.issuperset(symbols(*decay.values())):
                return None
            trace, slope = trace * factor, plus(slope, decay[factor.value])
        else:
            return None
    if (terms := linear_terms(own, [name])) is None or (is_euler and name in terms):
        return None
    step = _DT if is_euler or slope is ZERO else _DT * call("exprel", slope * _DT)
    integral = trace * step * symbol(SUMMED_DRIVE)
    change = own * integral * call("exprel", terms[name] * integral) if name in terms else own * integral
    return TargetDrive(drive, slope, change)


def solved_between_spikes(
    equations: Equations, of_neurons: Collection[str], parameters: Collection[str], methods: Mapping[str, str] | None
) -> tuple[dict[str, Decay], dict[str, TargetDrive]] | None:
    """The variables that are left to themselves between spikes, and those that the target drives.

    It is None if any is neither. `methods` are there if the user has named any; they can be followed only if they are
    Euler's for the driven variables, and "exact" for the others.
    """
    rates, of_target = equations.derivatives, {name for name in of_neurons if name.endswith("_post")}
    driven = [name for name, rate in rates.items() if not of_target.isdisjoint(symbols(rate))]
    if methods is not None and (not driven or methods != {x: "euler" if x in driven else "exact" for x in rates}):
        return None
    for name, rate in rates.items():
        read = set(symbols(rate)) - {name, Supplied.DT, *of_target}
        if any(not isinstance(x, str) or x in of_neurons or x in driven for x in read):
            return None
    drives = {x: drive for x in driven if (drive := _drive_of(x, equations, of_target, parameters, bool(methods)))}
    try:
        return None if len(drives) < len(driven) else (decays(equations, [x for x in rates if x not in driven]), drives)
    except EquationError:
        return None
