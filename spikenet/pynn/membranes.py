"""The equations of PyNN's cells, in PyNN's own names and units. A cell is a membrane with any receptors."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..equations.neuron import Neuron
from ..equations.ranges import not_negative
from ..units import mV, nA, uS

#: The parameter that electrodes raise, and the variable that gap junctions sum into.
INJECTED, GAP = "i_injected", "i_gap"
_SIZES = ("tau_", "cm", "g_leak", "gbar_", "delta_", "lambda")
#: With three sub-steps to a conductance's time constant, a post-synaptic potential is right to within 1%.
_SUBSTEPS_IN_TAU, _MOST_SUBSTEPS = 3, 64


@dataclass(frozen=True)
class Receptor:
    #: What a spike adds its weight to, and the weight's unit.
    variable: str
    unit: Any
    equations: str = ""
    current: str = ""
    #: The parameter that is the time constant of its decay.
    decay: str | None = None
    #: The parameter that is the time constant of its rise.
    rise: str | None = None


#: A spike moves the voltage itself.
DELTA = Receptor("v", mV)


def _receptor(name: str, target: str, equations: Iterable[str], decay: str, reversal: str | None) -> Receptor:
    unit, symbol, current = (uS, "uS", f"{name}*({reversal} - v)") if reversal else (nA, "nA", name)
    return Receptor(target, unit, "\n".join(f"{each} : {symbol}" for each in equations), current, decay)


def exponential(name: str, tau: str, reversal: str | None = None) -> Receptor:
    """A conductance if it has a reversal potential, and otherwise a current."""
    return _receptor(name, name, [f"d{name}/dt = -{name} / {tau}"], tau, reversal)


def _rising(name: str, gain: str, rise: str, decay: str, reversal: str | None) -> Receptor:
    drive = f"{name}_drive"
    equations = [f"d{name}/dt = ({gain} * {drive} - {name}) / {decay}", f"d{drive}/dt = -{drive} / {rise}"]
    return replace(_receptor(name, drive, equations, decay, reversal), rise=rise)


def alpha(name: str, tau: str, reversal: str | None = None) -> Receptor:
    """It peaks at the weight."""
    return _rising(name, "exp(1)", tau, tau, reversal)


def beta(name: str, rise: str, decay: str, reversal: str) -> Receptor:
    """It peaks at the weight, after `rise * bernoulli(log(rise/decay))`, also if the two are equal."""
    return _rising(name, f"exp(bernoulli(log({rise} / {decay})))", rise, decay, reversal)


@dataclass(frozen=True)
class Membrane:
    #: They read `i_total`, the sum of all currents that flow in.
    equations: str
    threshold: str = "v >= v_thresh"
    reset: str | None = "v = v_reset"
    #: NEST rounds the period up to whole steps.
    refractory: str | None = "ceil(tau_refrac/dt) * dt"
    #: Further arguments of `Neuron`.
    options: Mapping[str, Any] = field(default_factory=dict)


LEAKY = Membrane("dv/dt = (v_rest - v)/tau_m + i_total/cm : mV (unless refractory)")
HARDWARE = Membrane("dv/dt = (g_leak*(v_rest - v) + i_total) / (0.2*nF) : mV (unless refractory)", refractory="1*ms")
ADAPTING = Membrane(
    """
    dv/dt = (v_rest - v)/tau_m + (i_total + g_s*(e_rev_sfa - v) + g_r*(e_rev_rr - v))/cm : mV (unless refractory)
    dg_s/dt = -g_s / tau_sfa : nS
    dg_r/dt = -g_r / tau_rr : nS
    """,
    reset="v = v_reset; g_s += q_sfa; g_r += q_rr",
)
EXPONENTIAL = Membrane(
    """
    v_top = min(v_spike, v_thresh + 40*delta_T) : mV  # From here v reaches its peak at once, and exp would overflow.
    upswing = delta_T * exp((min(v, v_top) - v_thresh) / max(delta_T, 1e-9*mV)) : mV
    dv/dt = (v_rest - v + upswing)/tau_m + (i_total - w)/cm : mV (unless refractory)
    dw/dt = (a*(min(v, v_top) - v_rest) - w) / tau_w : nA
    """,
    threshold="v >= v_top",
    reset="v = v_reset; w += b",
)
# NEST takes Euler's step, and lets a current charge 1 pF.
IZHIKEVICH = Membrane(
    """
    dv/dt = (0.04*v**2/mV + 5*v + 140*mV)/ms - u + i_total/pF : mV
    du/dt = a*(b*v - u) : mV/ms
    """,
    threshold="v >= 30*mV",
    reset="v = c; u += d",
    refractory=None,
    options={"method": "euler"},
)
# As in NEST, the spike is stamped just after the voltage has peaked.
TRAUB = Membrane(
    """
    dv/dt = (g_leak*(e_rev_leak - v) + gbar_Na*m**3*h*(e_rev_Na - v) + gbar_K*n**4*(e_rev_K - v) + i_total) / cm : mV
    x = (v - v_offset) / mV : 1
    dm/dt = (1.28*bernoulli((13 - x)/4)*(1 - m) - 1.4*bernoulli((x - 40)/5)*m) / ms : 1
    dh/dt = (0.128*exp((17 - x)/18)*(1 - h) - 4/(1 + exp((40 - x)/5))*h) / ms : 1
    dn/dt = (0.16*bernoulli((15 - x)/5)*(1 - n) - 0.5*exp((10 - x)/40)*n) / ms : 1
    v_before : mV
    v_latest : mV
    """,
    threshold="v >= v_offset + 30*mV and v < v_before",
    reset=None,
    refractory="2*ms",
    options={"update": "v_before = v_latest; v_latest = v", "start": {"v_latest": "v"}},
)


def generalized(currents: int, shifts: int) -> Membrane:
    """With that many spike-triggered terms. As in NEST, they stand still over a step, and v is reset a step late."""
    etas, gammas = [f"eta_{k}" for k in range(currents)], [f"gamma_{k}" for k in range(shifts)]
    current = " + ".join(["0*nA", *etas])
    equations = [f"dv/dt = (v_rest - v)/tau_m + (i_total - ({current}))/cm : mV", "i_eta : nA", "v_t : mV"]
    update = [f"i_eta = {current}", f"v_t = {' + '.join(['v_t_star', *gammas])}"]
    update += ["v = where(not_refractory, v, v_reset)", *(f"{x} *= exp(-dt / tau_{x})" for x in etas + gammas)]
    return Membrane(
        "\n".join([*equations, *(f"{x} : nA" for x in etas), *(f"{x} : mV" for x in gammas)]),
        threshold="rand() < -expm1(-lambda0 * dt * exp(min((v - v_t) / max(delta_v, 1e-9*mV), 50)))",
        reset="; ".join(f"{x} += a_{x}" for x in etas + gammas) or None,
        options={"update": "\n".join(update)},
    )


def substeps(membrane: Membrane, receptors: Iterable[Receptor], values: Mapping[str, Array], dt: float) -> int:
    """Into how many a step must be cut to follow the fastest conductance. `values` have the model's names."""
    times = [values[name].min() for x in receptors if x.unit == uS for name in (x.rise, x.decay) if name]
    wanted = _SUBSTEPS_IN_TAU * dt / max(min(times, default=np.inf), 1e-9)
    # A gated membrane takes sub-steps by itself, which a fixed number would replace.
    return 1 if membrane is TRAUB else int(np.clip(np.ceil(wanted - 1e-6), 1, _MOST_SUBSTEPS))


def cell_model(
    membrane: Membrane,
    receptors: Iterable[Receptor],
    units: Mapping[str, Any],
    noises: Mapping[str, str],
    is_coupled: bool,
) -> Neuron:
    """`units` are those of its parameters, and `noises` names each noisy current's draw and its size."""
    parameters = {name: 1 * unit for name, unit in units.items()} | {INJECTED: 0 * nA}
    equations, currents = [membrane.equations], [name for name in ("i_offset", INJECTED) if name in parameters]
    for receptor in receptors:
        equations.append(receptor.equations)
        currents.append(receptor.current)
    for draw, size in noises.items():
        parameters[size] = 0 * nA
        equations.append(f"{draw} : 1")
        currents.append(f"{size}*{draw}")
    if is_coupled:
        equations.append(f"{GAP} : nA")
        currents.append(GAP)
    equations.append(f"i_total = {' + '.join(filter(None, currents))} : nA")
    return Neuron(
        "\n".join(line.strip() for each in equations for line in each.splitlines()),
        parameters,
        threshold=membrane.threshold,
        reset=membrane.reset,
        refractory=membrane.refractory,
        ranges=not_negative(parameters, [name for name in parameters if name.startswith(_SIZES)]),
        **membrane.options,
    )
