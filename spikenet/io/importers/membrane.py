"""Finds a file's voltage and stimulus, and how much membrane its currents belong to."""

from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple

from ...base.errors import InputError, UnknownNameError, suggestion
from ...base.quantities import unit_named
from .file_units import file_unit

_VOLTAGE, _FARAD, _AREA = (unit_named(name).dimension for name in ("mV", "pF", "um2"))
_CAPACITANCES = (_FARAD, _FARAD / _AREA)
_CURRENT = unit_named("pA").dimension
#: In pF/um**2 and um**2: 1 uF/cm**2 and a cell of 100 pF.
_USUAL_C_M, _USUAL_AREA = 0.01, 1e4


def _listed(variables: Iterable[Any]) -> str:
    return ", ".join(sorted(repr(each.qname()) for each in variables))


def _named(name: Any, keyword: str, among: list[Any]) -> Any:
    found = [each for each in among if each.qname() == name] or [each for each in among if each.name() == name]
    if len(found) > 1:
        raise InputError(f"{keyword}={name!r} is not the name of one variable; give one of {_listed(found)}")
    if not found:
        raise UnknownNameError(f"{keyword} cannot be {name!r}. {suggestion(name, (x.qname() for x in among))}")
    return found[0]


def _annotated(variables: Iterable[Any], label: str | None, term: str) -> list[Any]:
    """By Myokit's label, or by the term of CellML's annotations."""
    return [each for each in variables if each.meta.get("oxmeta") == term or (label and each.label() == label)]


def read_by(variable: Any) -> set[Any]:
    """All that a variable's equation reads, directly or through formulas."""
    found, waiting = set(), [variable]
    while waiting:
        for reference in waiting.pop().rhs().references():
            if reference not in found:
                found.add(reference)
                waiting += [reference.var()] * (reference.is_derivative() or not reference.var().is_state())
    return {reference.var() for reference in found}


def voltage_of(model: Any, name: str | None) -> Any:
    states = list(model.states())
    if name is not None:
        return _named(name, "voltage", states)
    in_volts = [each for each in states if file_unit(each.unit()).dimension == _VOLTAGE]
    found = _annotated(states, "membrane_potential", "membrane_voltage") or in_volts
    if len(found) != 1:
        raise InputError(f"the file does not say which is the voltage; give voltage= one of {_listed(found or states)}")
    return found[0]


def stimulus_of(model: Any, voltage: Any, name: str | Literal[False] | None) -> Any:
    """Unless it is named or annotated, it is what follows the clock alone and acts on the voltage, if anything does."""
    acting = [each for each in read_by(voltage) if not each.is_state() and each is not model.time()]
    if name is not None:
        return None if name is False else _named(name, "stimulus", acting)
    clocks = {model.time(), model.binding("pace")}
    reads = {each: {each, *read_by(each)} for each in acting}
    timed = {each for each, read in reads.items() if read & clocks and not any(x.is_state() for x in read)}
    outermost = [each for each in timed if not timed.issuperset(each.refs_by())]
    found = _annotated(acting, "stimulus_current", "membrane_stimulus_current") or outermost
    if len(found) > 1:
        raise InputError(f"the file does not say which is the stimulus; give stimulus= one of {_listed(found)}")
    if not found and model.time() in read_by(voltage):
        problem = "the voltage depends on time, but not through a stimulus that could be taken out"
        raise InputError(f"{problem}; give it a variable of its own in the file, or keep it with stimulus=False")
    return found[0] if found else None


def effect_of(stimulus: Any, voltage: Any) -> Any:
    """What one unit of the stimulus adds to the voltage's rate: an expression of constants, in the file's units."""
    retained = [each for each in read_by(voltage) if each.is_state() or stimulus not in read_by(each)]
    slope = voltage.rhs().clone(expand=True, retain=retained).diff(stimulus.lhs())
    if not slope.is_constant() or not slope.eval():
        problem = f"{stimulus.qname()!r} is not a current that is simply added to the others"
        raise InputError(f"{problem}; give stimulus= the name of one that is, or False if there is none")
    return slope


class Size(NamedTuple):
    """In inner units."""

    c_m: float
    area: float
    #: Which of the two the file's equation of the voltage fixes, if one does.
    fixed: str | None


def capacitances_in(voltage: Any) -> list[Any]:
    """The constants in farads, or in farads for an area, that the voltage's equation names."""
    return [x for x in voltage.refs_to() if x.is_constant() and file_unit(x.unit()).dimension in _CAPACITANCES]


def size_of(model: Any, voltage: Any, stimulus: Any, slope: float) -> Size:
    """`slope` is the rate in mV/ms that one of the file's units of the stimulus gives.

    A file's currents are for a whole cell, for an area, or for a capacitance. What that leaves open is taken from its
    constants if they are plausible, and is otherwise that of a usual cell.
    """

    def constant(candidates: Iterable[Any], dimension: Any, fits: Callable[[float], bool] = bool) -> float | None:
        units = {each: file_unit(each.unit()) for each in candidates if each.is_constant()}
        values = [float(x.eval()) * unit.size for x, unit in units.items() if unit.dimension == dimension]
        return values[0] if len(values) == 1 and fits(values[0]) else None

    if stimulus is None:
        whole, specific = (constant(capacitances_in(voltage), each) for each in _CAPACITANCES)
    else:
        unit = file_unit(stimulus.unit())
        whole, specific = (unit.size / abs(slope) * (unit.dimension == x) for x in (_CURRENT, _CURRENT / _AREA))
    fixed = "c_m" if specific else "area" if whole else None
    c_m, variables = specific or _USUAL_C_M, list(model.variables(deep=True))
    whole = whole or constant(_annotated(variables, None, "membrane_capacitance"), _FARAD, lambda pf: 1 < pf < 1000)
    area = whole / c_m if whole else constant((x for x in variables if x.name().lower() == "acap"), _AREA)
    return Size(c_m, area or _USUAL_AREA, fixed)
