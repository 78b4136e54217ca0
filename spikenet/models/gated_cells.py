"""Cells with voltage-gated channels. Their conductances are densities over an `area`.

Each takes a stimulus as a current `i_ext` or a density `j_ext`, junction currents in `i_gap`, and reports a spike at
each upward crossing of `v_th`.
"""

from __future__ import annotations

from typing import Any

from ..equations.methods import Method
from ..equations.model import AUTO
from ..equations.neuron import Neuron
from ..equations.ranges import not_negative
from ..units import cm, mS, ms, mV, pA, uA, uF, um
from ..values.aliases import Parameter, Time
from .defaults import with_changes

_DENSITY = mS / cm**2
_GATES = """
    dm/dt = alpha_m*(1 - m) - beta_m*m : 1
    dh/dt = alpha_h*(1 - h) - beta_h*h : 1
    dn/dt = alpha_n*(1 - n) - beta_n*n : 1
    i_gap : pA
    """
_SETTLED = {x: f"alpha_{x} / (alpha_{x} + beta_{x})" for x in "mhn"}

# v is marked fast, since g_k1 is a strong leak even though it is not a constant one.
_NOBLE = """
    dv/dt = (j_ext + (i_ext + i_gap)/area - j_na - j_k - j_l) / c_m : mV (fast)
    j_na = (g_na * m**3 * h + g_na_rest) * (v - e_na) : uA/cm**2
    j_k = (g_k1 + g_k * n**4 + g_k_rest) * (v - e_k) : uA/cm**2
    j_l = g_l * (v - e_l) : uA/cm**2
    g_k1 = (1.2*exp(-(v + 90*mV)/(50*mV)) + 0.015*exp((v + 90*mV)/(60*mV))) * mS/cm**2 : mS/cm**2
    alpha_m = 1.5/ms * bernoulli(-(v + 48*mV)/(15*mV)) : 1/ms
    beta_m = 0.6/ms * bernoulli((v + 8*mV)/(5*mV)) : 1/ms
    alpha_h = a_h * exp(-(v + 90*mV)/(20*mV)) : 1/ms
    beta_h = 1/ms / (1 + exp(-(v + 42*mV)/(10*mV))) : 1/ms
    alpha_n = a_n * bernoulli(-(v + 50*mV)/(10*mV)) : 1/ms
    beta_n = 0.002/ms * exp(-(v + 90*mV)/(80*mV)) : 1/ms
    """
_NOBLE_DEFAULTS = {
    "area": 7.6e-5 * cm**2,
    "c_m": 12 * uF / cm**2,
    "g_na": 400 * _DENSITY,
    "g_na_rest": 0.14 * _DENSITY,
    "g_k": 1.2 * _DENSITY,
    "g_k_rest": 0 * _DENSITY,
    "g_l": 0.075 * _DENSITY,
    "e_na": 40 * mV,
    "e_k": -100 * mV,
    "e_l": -60 * mV,
    "a_h": 0.17 / ms,
    "a_n": 0.001 / ms,
}


def _cell(name: str, equations: str, defaults: dict[str, Any], changes: dict[str, Any], **options: Any) -> Neuron:
    defaults = {"i_ext": 0 * pA, "j_ext": 0 * uA / cm**2, "v_th": -20 * mV} | defaults
    sizes = [key for key in defaults if not key.startswith(("e_", "v_", "i_", "j_"))]
    options |= {"threshold": "v > v_th", "spikes": "on_crossing", "ranges": not_negative(defaults, sizes)}
    return Neuron(equations + _GATES, with_changes(name, defaults, changes), **options)


def Noble1962(*, method: Method = None, max_step: Time | str | None = AUTO, **parameters: Parameter) -> Neuron:
    """Noble's 1962 model of a cardiac Purkinje fibre, which beats by itself every 564 ms.

    Parameters
    ----------
    method : str or dict, optional
        An integrator's name, or a dict of them by variable. By default each variable takes the best that applies.
    max_step : Time or str, optional
        The longest sub-step: a time, None for no sub-steps, or "auto" for what the cell needs.
    **parameters : Parameter
        New defaults for any of the parameters below.

    Returns
    -------
    Neuron
        Its variables are `v` (mV), the gates `m`, `h` and `n`, and the junction current `i_gap` (pA). It spikes at each
        upward crossing of `v_th`.

    Other Parameters
    ----------------
    i_ext : Parameter, default 0 * pA
        Stimulus, as a current.
    j_ext : Parameter, default 0 * uA / cm**2
        Stimulus, as a current density.
    v_th : Parameter, default -20 * mV
        Spike threshold.
    area : Parameter, default 7.6e-05 * cm**2
        Membrane area.
    c_m : Parameter, default 12 * uF / cm**2
        Membrane capacitance.
    g_na : Parameter, default 400 * mS / cm**2
        Largest gated sodium conductance.
    g_na_rest : Parameter, default 0.14 * mS / cm**2
        Constant sodium conductance.
    g_k : Parameter, default 1.2 * mS / cm**2
        Largest gated potassium conductance.
    g_k_rest : Parameter, default 0 * mS / cm**2
        Constant potassium conductance.
    g_l : Parameter, default 0.075 * mS / cm**2
        Leak conductance.
    e_na : Parameter, default 40 * mV
        Reversal potential of sodium.
    e_k : Parameter, default -100 * mV
        Reversal potential of potassium.
    e_l : Parameter, default -60 * mV
        Reversal potential of the leak.
    a_h : Parameter, default 0.17 / ms
        Scale of the opening rate of the gate `h`.
    a_n : Parameter, default 0.001 / ms
        Scale of the opening rate of the gate `n`.
    """
    start = {"v": -87 * mV, "m": 0.01, "h": 0.8, "n": 0.01}
    return _cell("Noble1962", _NOBLE, _NOBLE_DEFAULTS, parameters, method=method, max_step=max_step, start=start)


def NobleLike(*, method: Method = None, max_step: Time | str | None = AUTO, **parameters: Parameter) -> Neuron:
    """A cardiac cell that is quiet until stimulated, with an action potential of 97 ms.

    It is `Noble1962` with more potassium current and no leak.

    Parameters
    ----------
    method : str or dict, optional
        An integrator's name, or a dict of them by variable. By default each variable takes the best that applies.
    max_step : Time or str, optional
        The longest sub-step: a time, None for no sub-steps, or "auto" for what the cell needs.
    **parameters : Parameter
        New defaults for any of the parameters below.

    Returns
    -------
    Neuron
        Its variables are `v` (mV), the gates `m`, `h` and `n`, and the junction current `i_gap` (pA). It spikes at each
        upward crossing of `v_th`.

    Other Parameters
    ----------------
    i_ext : Parameter, default 0 * pA
        Stimulus, as a current.
    j_ext : Parameter, default 0 * uA / cm**2
        Stimulus, as a current density.
    v_th : Parameter, default -20 * mV
        Spike threshold.
    area : Parameter, default 7.6e-05 * cm**2
        Membrane area.
    c_m : Parameter, default 12 * uF / cm**2
        Membrane capacitance.
    g_na : Parameter, default 400 * mS / cm**2
        Largest gated sodium conductance.
    g_na_rest : Parameter, default 0.14 * mS / cm**2
        Constant sodium conductance.
    g_k : Parameter, default 1.2 * mS / cm**2
        Largest gated potassium conductance.
    g_k_rest : Parameter, default 0.2 * mS / cm**2
        Constant potassium conductance.
    g_l : Parameter, default 0 * mS / cm**2
        Leak conductance.
    e_na : Parameter, default 40 * mV
        Reversal potential of sodium.
    e_k : Parameter, default -100 * mV
        Reversal potential of potassium.
    e_l : Parameter, default -60 * mV
        Reversal potential of the leak.
    a_h : Parameter, default 0.166 / ms
        Scale of the opening rate of the gate `h`.
    a_n : Parameter, default 0.003 / ms
        Scale of the opening rate of the gate `n`.
    """
    defaults = _NOBLE_DEFAULTS | {"g_l": 0 * _DENSITY, "g_k_rest": 0.2 * _DENSITY, "a_h": 0.166 / ms, "a_n": 0.003 / ms}
    start = {"v": -84.9514214 * mV} | _SETTLED
    return _cell("NobleLike", _NOBLE, defaults, parameters, method=method, max_step=max_step, start=start)


def HodgkinHuxley(*, method: Method = None, max_step: Time | str | None = AUTO, **parameters: Parameter) -> Neuron:
    """Hodgkin and Huxley's 1952 model of the squid axon, with rest near -65 mV.

    Parameters
    ----------
    method : str or dict, optional
        An integrator's name, or a dict of them by variable. By default each variable takes the best that applies.
    max_step : Time or str, optional
        The longest sub-step: a time, None for no sub-steps, or "auto" for what the cell needs.
    **parameters : Parameter
        New defaults for any of the parameters below.

    Returns
    -------
    Neuron
        Its variables are `v` (mV), the gates `m`, `h` and `n`, and the junction current `i_gap` (pA). It spikes at each
        upward crossing of `v_th`.

    Other Parameters
    ----------------
    i_ext : Parameter, default 0 * pA
        Stimulus, as a current.
    j_ext : Parameter, default 0 * uA / cm**2
        Stimulus, as a current density.
    v_th : Parameter, default -20 * mV
        Spike threshold.
    area : Parameter, default 100 * um**2
        Membrane area.
    c_m : Parameter, default 1 * uF / cm**2
        Membrane capacitance.
    phi : Parameter, default 1
        Factor on all rates: `3**((T - 6.3)/10)` at T degrees Celsius.
    e_na : Parameter, default 50 * mV
        Reversal potential of sodium.
    e_k : Parameter, default -77 * mV
        Reversal potential of potassium.
    e_l : Parameter, default -54.387 * mV
        Reversal potential of the leak.
    g_na : Parameter, default 120 * mS / cm**2
        Largest gated sodium conductance.
    g_k : Parameter, default 36 * mS / cm**2
        Largest gated potassium conductance.
    g_l : Parameter, default 0.3 * mS / cm**2
        Leak conductance.
    """
    equations = """
    dv/dt = (j_ext + (i_ext + i_gap)/area - j_ion) / c_m : mV
    j_ion = g_na * m**3 * h * (v - e_na) + g_k * n**4 * (v - e_k) + g_l * (v - e_l) : uA/cm**2
    alpha_m = phi/ms * bernoulli(-(v + 40*mV)/(10*mV)) : 1/ms
    beta_m = 4*phi/ms * exp(-(v + 65*mV)/(18*mV)) : 1/ms
    alpha_h = 0.07*phi/ms * exp(-(v + 65*mV)/(20*mV)) : 1/ms
    beta_h = phi/ms / (1 + exp(-(v + 35*mV)/(10*mV))) : 1/ms
    alpha_n = 0.1*phi/ms * bernoulli(-(v + 55*mV)/(10*mV)) : 1/ms
    beta_n = 0.125*phi/ms * exp(-(v + 65*mV)/(80*mV)) : 1/ms
    """
    defaults = {"area": 100 * um**2, "c_m": 1 * uF / cm**2, "phi": 1, "e_na": 50 * mV, "e_k": -77 * mV}
    defaults |= {"e_l": -54.387 * mV, "g_na": 120 * _DENSITY, "g_k": 36 * _DENSITY, "g_l": 0.3 * _DENSITY}
    start = {"v": -65 * mV} | _SETTLED
    return _cell("HodgkinHuxley", equations, defaults, parameters, method=method, max_step=max_step, start=start)


def TraubMiles(*, method: Method = None, max_step: Time | str | None = AUTO, **parameters: Parameter) -> Neuron:
    """Traub and Miles's cell with synaptic conductances, as in the COBAHH benchmark.

    Parameters
    ----------
    method : str or dict, optional
        An integrator's name, or a dict of them by variable. By default each variable takes the best that applies.
    max_step : Time or str, optional
        The longest sub-step: a time, None for no sub-steps, or "auto" for what the cell needs.
    **parameters : Parameter
        New defaults for any of the parameters below.

    Returns
    -------
    Neuron
        Its variables are `v` (mV), the gates `m`, `h` and `n`, the junction current `i_gap` (pA), and `g_e` and `g_i`
        (nS), which receive the synapses. It spikes at each upward crossing of `v_th`, unless it is refractory.

    Other Parameters
    ----------------
    i_ext : Parameter, default 0 * pA
        Stimulus, as a current.
    j_ext : Parameter, default 0 * uA / cm**2
        Stimulus, as a current density.
    v_th : Parameter, default -20 * mV
        Spike threshold.
    area : Parameter, default 20000 * um**2
        Membrane area.
    c_m : Parameter, default 1 * uF / cm**2
        Membrane capacitance.
    v_t : Parameter, default -63 * mV
        Voltage from which the gates' rates are measured.
    refractory : Parameter, default 3 * ms
        Refractory period.
    g_na : Parameter, default 100 * mS / cm**2
        Largest gated sodium conductance.
    g_k : Parameter, default 30 * mS / cm**2
        Largest gated potassium conductance.
    g_l : Parameter, default 0.05 * mS / cm**2
        Leak conductance.
    tau_e : Parameter, default 5 * ms
        Time constant of excitation.
    tau_i : Parameter, default 10 * ms
        Time constant of inhibition.
    e_na : Parameter, default 50 * mV
        Reversal potential of sodium.
    e_k : Parameter, default -90 * mV
        Reversal potential of potassium.
    e_l : Parameter, default -60 * mV
        Reversal potential of the leak.
    e_e : Parameter, default 0 * mV
        Reversal potential of excitation.
    e_i : Parameter, default -80 * mV
        Reversal potential of inhibition.
    """
    equations = """
    dv/dt = (j_ext + (i_ext + i_gap + g_e*(e_e - v) + g_i*(e_i - v))/area - j_ion) / c_m : mV
    dg_e/dt = -g_e / tau_e : nS
    dg_i/dt = -g_i / tau_i : nS
    j_ion = g_na * m**3 * h * (v - e_na) + g_k * n**4 * (v - e_k) + g_l * (v - e_l) : uA/cm**2
    u = (v - v_t) / mV : 1
    alpha_m = 1.28/ms * bernoulli((13 - u)/4) : 1/ms
    beta_m = 1.4/ms * bernoulli((u - 40)/5) : 1/ms
    alpha_h = 0.128/ms * exp((17 - u)/18) : 1/ms
    beta_h = 4/ms / (1 + exp((40 - u)/5)) : 1/ms
    alpha_n = 0.16/ms * bernoulli((15 - u)/5) : 1/ms
    beta_n = 0.5/ms * exp((10 - u)/40) : 1/ms
    """
    defaults = {"area": 20_000 * um**2, "c_m": 1 * uF / cm**2, "v_t": -63 * mV, "refractory": 3 * ms}
    defaults |= {
        "g_na": 100 * _DENSITY,
        "g_k": 30 * _DENSITY,
        "g_l": 0.05 * _DENSITY,
        "tau_e": 5 * ms,
        "tau_i": 10 * ms,
    }
    defaults |= {"e_na": 50 * mV, "e_k": -90 * mV, "e_l": -60 * mV, "e_e": 0 * mV, "e_i": -80 * mV}
    options = {"method": method, "max_step": max_step, "refractory": "refractory", "start": {"v": "e_l"} | _SETTLED}
    return _cell("TraubMiles", equations, defaults, parameters, **options)
