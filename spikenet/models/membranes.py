"""The equations and defaults that the integrate-and-fire cells share."""

from typing import Any

from ..equations.methods import Method
from ..equations.neuron import Neuron
from ..equations.ranges import not_negative
from ..units import ms, mV, nS, pA, pF
from .defaults import with_changes

CURRENTS = {"tau_e": 2 * ms, "tau_i": 2 * ms}
_CONDUCTANCES = {"e_e": 0 * mV, "e_i": -80 * mV, "tau_e": 5 * ms, "tau_i": 10 * ms}
DECAYING_CONDUCTANCES = """
    dg_e/dt = -g_e / tau_e : nS
    dg_i/dt = -g_i / tau_i : nS
    """
DECAYING_CURRENTS = """
    di_e/dt = -i_e / tau_e : pA
    di_i/dt = -i_i / tau_i : pA
    """
ALPHA_CURRENTS = """
    di_e/dt = (exp(1) * x_e - i_e) / tau_e : pA
    di_i/dt = (exp(1) * x_i - i_i) / tau_i : pA
    dx_e/dt = -x_e / tau_e : pA
    dx_i/dt = -x_i / tau_i : pA
    """
ALPHA_CONDUCTANCES = ALPHA_CURRENTS.replace("i_", "g_").replace("pA", "nS")


def ranges_of(parameters: dict[str, Any]) -> dict[str, tuple[Any, Any]]:
    sizes = ("tau_", "c_m", "g_l", "delta_", "refractory", "lambda_", "t_", "u_")
    return not_negative(parameters, [name for name in parameters if name.startswith(sizes) or "_decay" in name])


def leaky_cell(name: str, equations: str, defaults: dict[str, Any], method: Method, changes: dict[str, Any]) -> Neuron:
    parameters = with_changes(name, {"refractory": 2 * ms} | defaults, changes)
    return Neuron(
        equations + "i_ext : pA",
        parameters,
        threshold="v >= v_th",
        reset="v = v_reset",
        refractory="refractory",
        method=method,
        start={"v": "e_l"},
        ranges=ranges_of(parameters),
    )


def conductance_cell(name: str, synapses: str, method: Method, changes: dict[str, Any]) -> Neuron:
    membrane = "dv/dt = (g_l*(e_l - v) + g_e*(e_e - v) + g_i*(e_i - v) + i_ext) / c_m : mV (unless refractory)"
    defaults = {"c_m": 200 * pF, "g_l": 10 * nS, "e_l": -60 * mV, "v_th": -50 * mV, "v_reset": -60 * mV}
    defaults |= _CONDUCTANCES | {"refractory": 5 * ms}
    return leaky_cell(name, membrane + synapses, defaults, method, changes)


def adaptive_cell(name: str, synapses: str, method: Method, changes: dict[str, Any]) -> Neuron:
    equations = """
    v_top = min(v_peak, v_t + 40*delta_t) : mV  # From here v reaches its peak at once, and exp would overflow.
    upswing = g_l * delta_t * exp((min(v, v_top) - v_t) / max(delta_t, 1e-9*mV)) : pA
    dv/dt = (g_l*(e_l - v) + upswing + g_e*(e_e - v) + g_i*(e_i - v) - w + i_ext) / c_m : mV (unless refractory)
    dw/dt = (a*(min(v, v_top) - e_l) - w) / tau_w : pA
    i_ext : pA"""
    defaults = {"c_m": 281 * pF, "g_l": 30 * nS, "e_l": -70.6 * mV, "v_t": -50.4 * mV, "delta_t": 2 * mV}
    defaults |= {"a": 4 * nS, "b": 80.5 * pA, "tau_w": 144 * ms, "v_peak": 0 * mV, "v_reset": -70.6 * mV}
    parameters = with_changes(name, defaults | _CONDUCTANCES | {"refractory": 0 * ms}, changes)
    return Neuron(
        equations + synapses,
        parameters,
        threshold="v >= v_top",
        reset="v = v_reset; w += b",
        refractory="refractory",
        method=method,
        start={"v": "e_l"},
        ranges=ranges_of(parameters),
    )
