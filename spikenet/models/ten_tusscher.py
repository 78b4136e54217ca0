"""Ten Tusscher and Panfilov's 2006 model of a human ventricular cell."""

from __future__ import annotations

from ..base.errors import UnknownNameError, suggestion
from ..equations.methods import GENERALIZED_RUSH_LARSEN, Method
from ..equations.neuron import Neuron
from ..equations.ranges import not_negative
from ..units import cm, kelvin, mM, ms, mV, nS, pA, pF, uA, uF, um
from ..values.aliases import Parameter, Time
from .defaults import with_changes

_MEMBRANE = """
    dv/dt = i_applied - (i_na + i_bna + i_cal + i_bca + i_pca + i_naca + i_nak + i_potassium) : mV
    i_applied = (j_ext + (i_ext + i_gap)/area) / c_m : pA/pF
    i_gap : pA
    u = v / mV : 1
    rt_f = 8.314472*joule/(mole*kelvin) * temperature / faraday : mV
    faraday = 96485.3415 * coulomb/mole : coulomb/mole
    e_na = rt_f * log(na_o / na_i) : mV
    e_k = rt_f * log(k_o / k_i) : mV
    e_ks = rt_f * log((k_o + 0.03*na_o) / (k_i + 0.03*na_i)) : mV
    e_ca = rt_f/2 * log(ca_o / ca_i) : mV
    """
_SODIUM_CHANNELS = """
    i_na = g_na * m**3 * h * j * (v - e_na) : pA/pF
    i_bna = g_bna * (v - e_na) : pA/pF
    dm/dt = (1/(1 + exp(-(u + 56.86)/9.03))**2 - m) / tau_m : 1
    dh/dt = (h_inf - h) * (rate_h_low if u < -40 else rate_h_high) : 1
    dj/dt = (h_inf - j) * (alpha_j_low + beta_j_low if u < -40 else rate_j_high) : 1
    tau_m = 0.1*ms * (1/(1 + exp((u + 35)/5)) + 1/(1 + exp((u - 50)/200))) / (1 + exp(-(u + 60)/5)) : ms
    h_inf = 1 / (1 + exp((u + 71.55)/7.43))**2 : 1
    rate_h_low = (0.057*exp(-(u + 80)/6.8) + 2.7*exp(0.079*u) + 3.1e5*exp(0.3485*u)) / ms : 1/ms
    rate_h_high = 0.77/(0.13*ms) / (1 + exp(-(u + 10.66)/11.1)) : 1/ms
    alpha_j_low = -(25428*exp(0.2444*u) + 6.948e-6*exp(-0.04391*u)) * (u + 37.78)/ms
        / (1 + exp(0.311*(u + 79.23))) : 1/ms
    beta_j_low = 0.02424/ms * exp(-0.01052*u) / (1 + exp(-0.1378*(u + 40.14))) : 1/ms
    rate_j_high = 0.6/ms * exp(0.057*u) / (1 + exp(-(u + 32)/10)) : 1/ms
    """
_POTASSIUM_CHANNELS = """
    i_potassium = i_k1 + i_to + i_kr + i_ks + i_pk : pA/pF
    i_k1 = g_k1 * sqrt(k_o/(5.4*mM)) * alpha_k1/(alpha_k1 + beta_k1) * (v - e_k) : pA/pF
    i_to = g_to * r * s * (v - e_k) : pA/pF
    i_kr = g_kr * sqrt(k_o/(5.4*mM)) * xr1 * xr2 * (v - e_k) : pA/pF
    i_ks = g_ks * xs**2 * (v - e_ks) : pA/pF
    i_pk = g_pk * (v - e_k) / (1 + exp((25 - u)/5.98)) : pA/pF
    u_k = (v - e_k) / mV : 1
    alpha_k1 = 0.1 / (1 + exp(0.06*(u_k - 200))) : 1
    beta_k1 = (3*exp(0.0002*(u_k + 100)) + exp(0.1*(u_k - 10))) / (1 + exp(-0.5*u_k)) : 1
    dr/dt = (1/(1 + exp((20 - u)/6)) - r) / tau_r : 1
    ds/dt = (s_inf - s) / tau_s : 1
    dxr1/dt = (1/(1 + exp(-(u + 26)/7)) - xr1) / tau_xr1 : 1
    dxr2/dt = (1/(1 + exp((u + 88)/24)) - xr2) / tau_xr2 : 1
    dxs/dt = (1/(1 + exp(-(u + 5)/14)) - xs) / tau_xs : 1
    tau_r = (9.5*exp(-(u + 40)**2/1800) + 0.8) * ms : ms
    tau_xr1 = 450 * 6*ms / ((1 + exp(-(u + 45)/10)) * (1 + exp((u + 30)/11.5))) : ms
    tau_xr2 = 3 * 1.12*ms / ((1 + exp(-(u + 60)/20)) * (1 + exp((u - 60)/20))) : ms
    tau_xs = 1400*ms / (sqrt(1 + exp((5 - u)/6)) * (1 + exp((u - 35)/15))) + 80*ms : ms
    """
_OUTER_S_GATE = """
    s_inf = 1 / (1 + exp((u + 20)/5)) : 1
    tau_s = (85*exp(-(u + 45)**2/320) + 5/(1 + exp((u - 20)/5)) + 3) * ms : ms
    """
_INNER_S_GATE = """
    s_inf = 1 / (1 + exp((u + 28)/5)) : 1
    tau_s = (1000*exp(-(u + 67)**2/1000) + 8) * ms : ms
    """
# The driving force is Goldman, Hodgkin and Katz's. z*exp(z)/(exp(z) - 1) is z + bernoulli(z), which has no 0/0.
_CALCIUM_CHANNELS = """
    i_cal = g_cal * d * f * f2 * f_cass * 2*faraday * (0.25*ca_ss*(z + bernoulli(z)) - ca_o*bernoulli(z)) : pA/pF
    i_bca = g_bca * (v - e_ca) : pA/pF
    z = 2 * (v - 15*mV) / rt_f : 1
    dd/dt = (1/(1 + exp(-(u + 8)/7.5)) - d) / tau_d : 1
    df/dt = (1/(1 + exp((u + 20)/7)) - f) / tau_f : 1
    df2/dt = (0.67/(1 + exp((u + 35)/7)) + 0.33 - f2) / tau_f2 : 1
    df_cass/dt = (0.6*unbound + 0.4 - f_cass) / (80*ms*unbound + 2*ms) : 1
    unbound = 1 / (1 + (ca_ss/(0.05*mM))**2) : 1
    tau_d = ((1.4/(1 + exp(-(u + 35)/13)) + 0.25) * 1.4/(1 + exp((u + 5)/5)) + 1/(1 + exp((50 - u)/20))) * ms : ms
    tau_f = (1102.5*exp(-(u + 27)**2/225) + 200/(1 + exp((13 - u)/10)) + 180/(1 + exp((u + 30)/10)) + 20) * ms
        * (tau_f_scale if u > 0 else 1) : ms
    tau_f2 = (562*exp(-(u + 27)**2/240) + 31/(1 + exp((25 - u)/10)) + 80/(1 + exp((u + 30)/10))) * ms : ms
    """
_PUMPS = """
    i_nak = p_nak * k_o/(k_o + 1*mM) * na_i/(na_i + 40*mM)
        / (1 + 0.1245*exp(-0.1*v/rt_f) + 0.0353*exp(-v/rt_f)) : pA/pF
    i_naca = k_naca * (exp(0.35*v/rt_f) * na_i**3 * ca_o - 2.5 * exp(-0.65*v/rt_f) * na_o**3 * ca_i)
        / (((87.5*mM)**3 + na_o**3) * (1.38*mM + ca_o) * (1 + 0.1*exp(-0.65*v/rt_f))) : pA/pF
    i_pca = g_pca * ca_i / (ca_i + 0.0005*mM) : pA/pF
    """
# Potassium carries the applied current, so that charge is conserved.
_IONS = """
    dna_i/dt = -(i_na + i_bna + 3*i_nak + 3*i_naca) * per_current : mM
    dk_i/dt = (i_applied - i_potassium + 2*i_nak) * per_current : mM
    dca_i/dt = ((leak - uptake) * vol_sr/vol_c + transfer - (i_bca + i_pca - 2*i_naca) * per_current/2) * free_i : mM
    dca_sr/dt = (uptake - release - leak) * free_sr : mM
    dca_ss/dt = (release * vol_sr/vol_ss - (transfer + i_cal * per_current/2) * vol_c/vol_ss) * free_ss : mM
    per_current = capacitance / (vol_c * faraday) : mM/mV
    free_i = 1 / (1 + 0.2*mM * 0.001*mM / (ca_i + 0.001*mM)**2) : 1
    free_sr = 1 / (1 + 10*mM * 0.3*mM / (ca_sr + 0.3*mM)**2) : 1
    free_ss = 1 / (1 + 0.4*mM * 0.00025*mM / (ca_ss + 0.00025*mM)**2) : 1
    uptake = max_uptake * ca_i**2 / (ca_i**2 + (0.00025*mM)**2) : mM/ms
    leak = k_leak * (ca_sr - ca_i) : mM/ms
    transfer = k_transfer * (ca_ss - ca_i) : mM/ms
    release = k_release * ryr * opening / (opening + 0.06*k_casr) * (ca_sr - ca_ss) : mM/ms
    opening = 0.15 * (ca_ss/mM)**2 : 1
    k_casr = 2.5 - 1.5 * ca_sr**2 / (ca_sr**2 + (1.5*mM)**2) : 1
    dryr/dt = (0.005*(1 - ryr) - 0.045 * k_casr * ca_ss/mM * ryr) / ms : 1
    """
_CONDUCTANCES = {"na": 14.838, "bna": 0.00029, "k1": 5.405, "kr": 0.153, "pk": 0.0146, "bca": 0.000592}
_DEFAULTS = {
    "i_ext": 0 * pA,
    "j_ext": 0 * uA / cm**2,
    "v_th": -20 * mV,
    "area": 1.85e-4 * cm**2,
    "c_m": 1 * uF / cm**2,
    **{f"g_{name}": value * nS / pF for name, value in _CONDUCTANCES.items()},
    "g_cal": 3.98e-8 * cm**3 / uF / ms,
    "g_pca": 0.1238 * pA / pF,
    "p_nak": 2.724 * pA / pF,
    "k_naca": 1000 * pA / pF,
    "tau_f_scale": 1,
    "max_uptake": 0.006375 * mM / ms,
    "k_release": 0.102 / ms,
    "k_leak": 0.00036 / ms,
    "k_transfer": 0.0038 / ms,
    "na_o": 140 * mM,
    "k_o": 5.4 * mM,
    "ca_o": 2 * mM,
    "temperature": 310 * kelvin,
    "capacitance": 185 * pF,
    "vol_c": 16404 * um**3,
    "vol_sr": 1094 * um**3,
    "vol_ss": 54.68 * um**3,
}
#: For each type of cell: g_to and g_ks in nS/pF, and the gate that inactivates i_to.
_TYPES = {
    "epi": (0.294, 0.392, _OUTER_S_GATE),
    "mid": (0.294, 0.098, _OUTER_S_GATE),
    "endo": (0.073, 0.392, _INNER_S_GATE),
}
_START = {"v": -85.23 * mV, "m": 0.00172, "h": 0.7444, "j": 0.7045, "r": 2.42e-8, "s": 0.999998, "xr1": 0.00621}
_START |= {"xr2": 0.4712, "xs": 0.0095, "d": 3.373e-5, "f": 0.7888, "f2": 0.9755, "f_cass": 0.9953, "ryr": 0.9073}
_START |= {"na_i": 8.604 * mM, "k_i": 136.89 * mM, "ca_i": 0.000126 * mM, "ca_sr": 3.64 * mM, "ca_ss": 0.00036 * mM}
_LONGEST_STEP = 0.02 * ms


def TenTusscher2006(
    cell_type: str = "epi",
    *,
    method: Method = GENERALIZED_RUSH_LARSEN,
    max_step: Time | str | None = _LONGEST_STEP,
    **parameters: Parameter,
) -> Neuron:
    """Ten Tusscher and Panfilov's 2006 model of a human ventricular cell, which is quiet until stimulated.

    A `j_ext` of 52 uA/cm**2 for 1 ms starts a beat. All types start from the state of an epicardial cell at rest.

    Parameters
    ----------
    cell_type : str, default "epi"
        "epi", "mid" or "endo", for the outer, middle or inner layer of the wall. They differ in `g_to`, `g_ks` and the
        gate `s`.
    method : str or dict, default "generalized_rush_larsen"
        An integrator's name, or a dict of them by variable.
    max_step : Time or str, default 0.02 * ms
        The longest sub-step. A longer dt is divided, unless this is None.
    **parameters : Parameter
        New defaults for any of the parameters below.

    Returns
    -------
    Neuron
        Its variables are `v` (mV), the junction current `i_gap` (pA), the concentrations `na_i`, `k_i`, `ca_i`, `ca_sr`
        and `ca_ss` (mM), and 13 gates. Currents such as `i_na`, `i_cal` and `i_kr` (pA/pF) can be recorded. It spikes
        at each upward crossing of `v_th`.

    Other Parameters
    ----------------
    i_ext : Parameter, default 0 * pA
        Stimulus, as a current.
    j_ext : Parameter, default 0 * uA / cm**2
        Stimulus, as a current density.
    v_th : Parameter, default -20 * mV
        Spike threshold.
    area : Parameter, default 0.000185 * cm**2
        Membrane area, over which `i_ext` and `i_gap` spread.
    c_m : Parameter, default 1 * uF / cm**2
        Membrane capacitance, which the stimulus and `i_gap` charge.
    g_na : Parameter, default 14.838 * nS / pF
        Fast sodium conductance.
    g_bna : Parameter, default 0.00029 * nS / pF
        Background sodium conductance.
    g_k1 : Parameter, default 5.405 * nS / pF
        Inward rectifier conductance.
    g_to : Parameter, default 0.294 * nS / pF
        Transient outward conductance. It is 0.073 in "endo".
    g_kr : Parameter, default 0.153 * nS / pF
        Rapid delayed rectifier conductance.
    g_ks : Parameter, default 0.392 * nS / pF
        Slow delayed rectifier conductance. It is 0.098 in "mid".
    g_pk : Parameter, default 0.0146 * nS / pF
        Plateau potassium conductance.
    g_bca : Parameter, default 0.000592 * nS / pF
        Background calcium conductance.
    g_cal : Parameter, default 3.98e-08 * cm**3 / uF / ms
        Permeability of the L-type calcium channels.
    g_pca : Parameter, default 0.1238 * pA / pF
        Largest current of the calcium pump.
    p_nak : Parameter, default 2.724 * pA / pF
        Largest current of the sodium-potassium pump.
    k_naca : Parameter, default 1000 * pA / pF
        Scale of the sodium-calcium exchanger.
    tau_f_scale : Parameter, default 1
        Factor on the time constant of the gate `f` above 0 mV. The paper steepens restitution with it.
    max_uptake : Parameter, default 0.006375 * mM / ms
        Largest uptake of calcium into the sarcoplasmic reticulum.
    k_release : Parameter, default 0.102 / ms
        Rate of release from it.
    k_leak : Parameter, default 0.00036 / ms
        Rate of leak from it.
    k_transfer : Parameter, default 0.0038 / ms
        Rate of diffusion from the subspace to the cytoplasm.
    na_o : Parameter, default 140 * mM
        Sodium outside.
    k_o : Parameter, default 5.4 * mM
        Potassium outside.
    ca_o : Parameter, default 2 * mM
        Calcium outside.
    temperature : Parameter, default 310 * kelvin
        It sets RT/F, but not the gates' rates.
    capacitance : Parameter, default 185 * pF
        The cell's capacitance, by which currents change concentrations.
    vol_c : Parameter, default 16404 * um**3
        Volume of the cytoplasm.
    vol_sr : Parameter, default 1094 * um**3
        Volume of the sarcoplasmic reticulum.
    vol_ss : Parameter, default 54.68 * um**3
        Volume of the subspace.

    Examples
    --------
    >>> blocked = sn.models.TenTusscher2006("endo", g_kr=0.05 * nS / sn.units.pF)
    """
    if not isinstance(cell_type, str) or cell_type not in _TYPES:
        raise UnknownNameError(f"cell_type cannot be {cell_type!r}. {suggestion(cell_type, _TYPES)}")
    g_to, g_ks, s_gate = _TYPES[cell_type]
    defaults = _DEFAULTS | {"g_to": g_to * nS / pF, "g_ks": g_ks * nS / pF}
    return Neuron(
        _MEMBRANE + _SODIUM_CHANNELS + _POTASSIUM_CHANNELS + s_gate + _CALCIUM_CHANNELS + _PUMPS + _IONS,
        with_changes("TenTusscher2006", defaults, parameters),
        threshold="v > v_th",
        spikes="on_crossing",
        method=method,
        max_step=max_step,
        start=_START,
        ranges=not_negative(defaults, [name for name in defaults if name not in ("i_ext", "j_ext", "v_th")]),
    )
