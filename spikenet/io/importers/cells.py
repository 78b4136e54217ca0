"""Reads a cardiac cell from a CellML file or one of Myokit's."""

from __future__ import annotations

import os
import warnings
from pathlib import Path
from typing import Any, Literal

from ...base.errors import FileError, InputError
from ...base.quantities import scalar, shown, unit_named
from ...equations.methods import GENERALIZED_RUSH_LARSEN, Method
from ...equations.neuron import Neuron
from ...equations.ranges import not_negative
from ...models.defaults import with_changes
from ...units import cm, ms, mV, pA, uA, uF
from ...values.aliases import FilePath, Parameter, Time
from ..exports import library
from .file_units import FileUnit, file_unit, in_named_unit
from .membrane import Size, capacitances_in, effect_of, read_by, size_of, stimulus_of, voltage_of
from .translation import definition, expression_writer, names_for

_LONGEST_STEP = 0.01 * ms
_APPLIED = ["i_applied = (j_ext + (i_ext + i_gap)/area) / c_m : pA/pF", "i_gap : pA"]


def _read(path: Path) -> Any:
    """Myokit only parses here. It skips an .mmt file's script, and refuses CellML's imports and external entities."""
    myokit, formats = library("myokit", "cardiac"), library("myokit.formats", "cardiac")
    try:
        content = path.read_bytes()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # They are about units that do not fit, which do no harm here.
            if path.suffix.lower() != ".mmt":
                return formats.importer("cellml").model(str(path))
            return myokit.parse_model(myokit.split(content.decode("utf-8-sig", errors="replace"))[0])
    except OSError as error:
        raise FileError(f"cannot read {path}: {error.strerror}") from error
    except myokit.MyokitError as error:
        raise FileError(f"{path} is not a model in CellML, or in Myokit's .mmt: {error}") from error


def _unit_of(variable: Any, name: str, given: Any, keyword: str) -> FileUnit:
    """That of the time or the voltage, as a multiple of the unit `name`."""
    wanted, found = unit_named(name), file_unit(variable.unit())
    if given is None and found.dimension != wanted.dimension:
        raise InputError(f"the file gives {variable.qname()!r} no unit like {name}; give one, as in {keyword}={name}")
    if (size := found.size if given is None else scalar(given, wanted, keyword)) <= 0:
        raise InputError(f"{keyword} must be positive, not {shown(given)}")
    return in_named_unit(name, size)


def _kept_variables(model: Any, stimulus: Any) -> list[Any]:
    """All but the clock, and what served only the file's stimulus."""
    variables = list(model.variables(deep=True))
    unused = {x for x in read_by(stimulus) if not x.is_state()} if stimulus is not None else set()
    while needed := {x for x in unused if not {stimulus, *unused}.issuperset(x.refs_by())}:
        unused -= needed
    return [each for each in variables if each not in unused and each is not model.time()]


def _size_formula(size: Size, voltage: Any, effect: Any, writer: Any) -> str | None:
    """The line by which `c_m` or `area` follows the file's capacitance, unless that is only a number in an equation."""
    if effect is None:
        if len(capacitances := capacitances_in(voltage)) > 1:
            return None
        text, value = f"* {writer.ex(capacitances[0].lhs())}", 1 / float(capacitances[0].eval())
    elif effect.is_literal():
        return None
    else:
        text, value = f"/ ({writer.ex(effect)})", float(effect.eval())
    if size.fixed == "c_m":
        return f"c_m = {size.c_m * 100 * value:.12g}*uF/cm**2 {text} : uF/cm**2"
    return f"area = {size.area * size.c_m * value:.12g}*pF {text} / c_m : cm**2"


def load_cell(
    path: FilePath,
    /,
    *,
    voltage: str | None = None,
    stimulus: str | Literal[False] | None = None,
    time_unit: Time | None = None,
    voltage_unit: Parameter | None = None,
    method: Method = GENERALIZED_RUSH_LARSEN,
    max_step: Time | str | None = _LONGEST_STEP,
    **parameters: Parameter,
) -> Neuron:
    """Read a cardiac cell from a CellML file, or from Myokit's `.mmt`. It needs the extra `cardiac`.

    The file's own stimulus is taken out, and no code of the file is run. The manual's page "Cardiac cells" says how
    names and units carry over.

    Parameters
    ----------
    path : FilePath
        The file. It is read as CellML unless its name ends in `.mmt`.
    voltage : str, optional
        The file's name for the membrane voltage, such as "V" or "membrane.V". By default it is the variable that is
        annotated so, or else the only one in volts.
    stimulus : str or False, optional
        The file's name for its stimulus current. By default it is the one that is annotated so, or else the only
        current that follows time alone. With False, nothing is taken out.
    time_unit : Time, optional
        The file's unit of time, such as `ms`, if it gives none.
    voltage_unit : Parameter, optional
        The file's unit of voltage, such as `mV`, if it gives none.
    method : str or dict, default "generalized_rush_larsen"
        An integrator's name, or a dict of them by variable.
    max_step : Time or str, default 0.01 * ms
        The longest sub-step. A longer dt is divided, unless this is None.
    **parameters : Parameter
        New defaults for the file's constants, or for `i_ext`, `j_ext`, `area`, `c_m` and `v_th`.

    Returns
    -------
    Neuron
        It has the voltage `v` (mV) and the junction current `i_gap` (pA), takes a stimulus as `i_ext` (pA) or `j_ext`
        (uA/cm**2), and spikes at each upward crossing of `v_th`. The file's constants are its parameters, and the
        file's other variables can be recorded. `definition` shows them all.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("passive.mmt").write_text('''[[model]]
    ... cell.V = -80
    ... [cell]
    ... time = 0 in [ms] bind time
    ... tau = 5 [ms] in [ms]
    ... dot(V) = (-80 - V) / tau in [mV]
    ... ''')
    >>> sn.load_cell("passive.mmt", tau=8 * ms)
    Neuron(v: generalized_rush_larsen; i_gap)
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path must be the name of a file, not {shown(path)}")
    model = _read(Path(path).expanduser())
    v, clock = voltage_of(model, voltage), model.time()
    current = stimulus_of(model, v, stimulus)
    variables = _kept_variables(model, current)
    names = names_for([each for each in variables if each is not v]) | {v: "v", clock: "t"}
    units = {each: file_unit(each.unit()) for each in variables}
    units[v], units[clock] = (
        _unit_of(v, "mV", voltage_unit, "voltage_unit"),
        _unit_of(clock, "ms", time_unit, "time_unit"),
    )
    writer, lines, constants, start = expression_writer(names, units), list[str](), {}, {}
    effect, scale = effect_of(current, v) if current is not None else None, units[v].size / units[clock].size
    slope = (1 if effect is None else float(effect.eval())) * scale
    # The file's capacitance stays a parameter, so what follows from it is written as a formula.
    if effect is None or effect.is_literal():
        applied = f"i_applied / ({slope:.12g}*pA/pF)"
    else:
        applied = f"i_applied / (({writer.ex(effect)}) * {scale:.12g}*pA/pF)"
    for each in variables:
        name, unit = names[each], units[each]
        if each.is_state():
            rate = writer.ex(each.rhs()) + (f" + {applied}" if each is v and current is None else "")
            lines.append(definition(name, rate, unit, units[clock]))
            start[name] = unit.attach(each.initial_value(as_float=True))
        elif each is current:
            lines.append(definition(name, applied, unit))
        elif each.binding() in ("pace", "diffusion_current"):
            lines.append(definition(name, "0", unit))
        elif each.rhs().is_literal():
            constants[name] = unit.attach(float(each.eval()))
        else:
            lines.append(definition(name, writer.ex(each.rhs()), unit))

    size = size_of(model, v, current, slope)
    # A model that rests near 0 has its voltage scaled to about 1.
    is_scaled = abs(start["v"]) < 0.5 * mV
    defaults = {"i_ext": 0 * pA, "j_ext": 0 * uA / cm**2, "v_th": (0.5 if is_scaled else -20) * mV}
    defaults |= {"area": float(f"{size.area * 1e-8:.9g}") * cm**2, "c_m": float(f"{size.c_m * 100:.9g}") * uF / cm**2}
    if size.fixed and size.fixed not in parameters and (formula := _size_formula(size, v, effect, writer)):
        lines.append(formula)
        del defaults[size.fixed]
    return Neuron(
        "\n".join(lines + _APPLIED),
        with_changes(Path(path).name, defaults | constants, parameters),
        threshold="v > v_th",
        spikes="on_crossing",
        method=method,
        max_step=max_step,
        start=start,
        ranges=not_negative(defaults, [name for name in ("area", "c_m") if name in defaults]),
    )
