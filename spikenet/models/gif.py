"""The generalized integrate-and-fire cells of Mensi and others (2012) and Pozzorini and others (2015)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

from ..base.errors import InputError
from ..base.quantities import shown
from ..equations.methods import Method
from ..equations.neuron import Neuron
from ..units import Hz, ms, mV, nS, pA, pF
from ..values.aliases import Parameter, Values
from .defaults import with_changes
from .membranes import CURRENTS, DECAYING_CONDUCTANCES, DECAYING_CURRENTS, ranges_of

Terms: TypeAlias = "Sequence[Parameter] | Values"

_DEFAULTS = {"c_m": 80 * pF, "g_l": 4 * nS, "e_l": -70 * mV, "v_reset": -55 * mV, "refractory": 4 * ms}
_DEFAULTS |= {"v_t_star": -35 * mV, "delta_v": 0.5 * mV, "lambda_0": 1 * Hz} | CURRENTS


def _numbered(model: str, kind: str, unit: Any, jumps: Any, taus: Any) -> dict[str, Any]:
    """The parameters of one kind of adaptation."""
    try:
        pairs = list(zip(jumps, taus, strict=True))
    except (TypeError, ValueError):
        raise InputError(
            f"q_{kind} and tau_{kind} of {model} must be lists of one length, with an entry for each term, "
            f"not {shown(jumps)} and {shown(taus)}"
        ) from None
    like, given = dict[str, Any](), dict[str, Any]()
    for k, (jump, tau) in enumerate(pairs, 1):
        like |= {f"q_{kind}_{k}": 1 * unit, f"tau_{kind}_{k}": 1 * ms}
        given |= {f"q_{kind}_{k}": jump, f"tau_{kind}_{k}": tau}
    return with_changes(model, like, given)


def _gif(
    name: str, synapses: str, defaults: dict[str, Any], stc: Any, sfa: Any, method: Method, changes: dict[str, Any]
) -> Neuron:
    """`synapses` are the equations that give `i_syn`."""
    defaults = _DEFAULTS | defaults | _numbered(name, "stc", pA, *stc) | _numbered(name, "sfa", mV, *sfa)
    currents, shifts = ([x[2:] for x in defaults if x.startswith(f"q_{kind}")] for kind in ("stc", "sfa"))
    equations = f"""
    dv/dt = (g_l*(e_l - v) - i_stc + i_syn + i_ext) / c_m : mV (unless refractory)
    i_stc = {" + ".join(currents) or "0*pA"} : pA
    v_t = {" + ".join(["v_t_star", *shifts])} : mV
    hazard = lambda_0 * exp(min((v - v_t) / max(delta_v, 1e-9*mV), 50)) : Hz
    i_ext : pA
    """
    decays = [f"d{x}/dt = -{x} / tau_{x} : {'pA' if x in currents else 'mV'}" for x in (*currents, *shifts)]
    parameters = with_changes(name, defaults, changes)
    return Neuron(
        equations + "\n    ".join([synapses.strip(), *decays]),
        parameters,
        threshold="rand() < -expm1(-hazard * dt)",
        reset="; ".join(["v = v_reset", *(f"{x} += q_{x}" for x in (*currents, *shifts))]),
        refractory="refractory",
        method=method,
        start={"v": "e_l"},
        ranges=ranges_of(parameters),
    )


def GIF(
    *,
    q_stc: Terms = (),
    tau_stc: Terms = (),
    q_sfa: Terms = (),
    tau_sfa: Terms = (),
    method: Method = None,
    **parameters: Parameter,
) -> Neuron:
    """A generalized integrate-and-fire cell with synaptic currents that decay, like NEST's `gif_psc_exp`.

    It spikes at random, at the rate `lambda_0 * exp((v - v_t) / delta_v)`. Each spike starts currents and raises the
    threshold `v_t`, by any number of terms that decay.

    Parameters
    ----------
    q_stc, tau_stc : Sequence[Parameter] or Values, optional
        For each spike-triggered current, what a spike adds to it (pA, positive if it hyperpolarizes) and its time
        constant. They become the parameters `q_stc_1`, `tau_stc_1` and so on, and the currents are `stc_1` and so on.
    q_sfa, tau_sfa : Sequence[Parameter] or Values, optional
        The same for each term of the moving threshold, in mV.
    method : str or dict, optional
        An integrator's name, or a dict of them by variable. By default each variable takes the best that applies.
    **parameters : Parameter
        New defaults for any of the parameters below.

    Returns
    -------
    Neuron
        Its variables are `v` (mV), which starts at `e_l`, the currents `i_e`, `i_i` and `i_ext` (pA), and the terms.
        Synapses go to `i_e` and `i_i`; inhibitory weights are negative. `i_stc` and `v_t` can be recorded.

    Other Parameters
    ----------------
    c_m : Parameter, default 80 * pF
        Membrane capacitance.
    g_l : Parameter, default 4 * nS
        Leak conductance.
    e_l : Parameter, default -70 * mV
        Reversal potential of the leak.
    refractory : Parameter, default 4 * ms
        Refractory period.
    v_reset : Parameter, default -55 * mV
        Voltage after a spike.
    v_t_star : Parameter, default -35 * mV
        The threshold without adaptation.
    delta_v : Parameter, default 0.5 * mV
        The rise in voltage that multiplies the rate by e. At 0 the threshold is hard.
    lambda_0 : Parameter, default 1 * Hz
        The rate at the threshold.
    tau_e : Parameter, default 2 * ms
        Time constant of excitation.
    tau_i : Parameter, default 2 * ms
        Time constant of inhibition.

    Examples
    --------
    >>> sn.models.GIF(q_stc=[20, -5] * pA, tau_stc=[10, 50] * ms, q_sfa=[8] * mV, tau_sfa=[100] * ms)
    Neuron(v, i_e, i_i, stc_1, stc_2, sfa_1: exact; i_ext)
    """
    synapses = "i_syn = i_e + i_i : pA" + DECAYING_CURRENTS
    return _gif("GIF", synapses, {}, (q_stc, tau_stc), (q_sfa, tau_sfa), method, parameters)


def GIFConductance(
    *,
    q_stc: Terms = (),
    tau_stc: Terms = (),
    q_sfa: Terms = (),
    tau_sfa: Terms = (),
    method: Method = None,
    **parameters: Parameter,
) -> Neuron:
    """`GIF` with synaptic conductances that decay, like NEST's `gif_cond_exp`.

    Parameters
    ----------
    q_stc, tau_stc : Sequence[Parameter] or Values, optional
        For each spike-triggered current, what a spike adds to it (pA, positive if it hyperpolarizes) and its time
        constant. They become the parameters `q_stc_1`, `tau_stc_1` and so on, and the currents are `stc_1` and so on.
    q_sfa, tau_sfa : Sequence[Parameter] or Values, optional
        The same for each term of the moving threshold, in mV.
    method : str or dict, optional
        An integrator's name, or a dict of them by variable. By default each variable takes the best that applies.
    **parameters : Parameter
        New defaults for any of the parameters below.

    Returns
    -------
    Neuron
        It has the variables of `GIF`, but synapses go to the conductances `g_e` and `g_i` (nS).

    Other Parameters
    ----------------
    c_m : Parameter, default 80 * pF
        Membrane capacitance.
    g_l : Parameter, default 4 * nS
        Leak conductance.
    e_l : Parameter, default -70 * mV
        Reversal potential of the leak.
    refractory : Parameter, default 4 * ms
        Refractory period.
    v_reset : Parameter, default -55 * mV
        Voltage after a spike.
    v_t_star : Parameter, default -35 * mV
        The threshold without adaptation.
    delta_v : Parameter, default 0.5 * mV
        The rise in voltage that multiplies the rate by e. At 0 the threshold is hard.
    lambda_0 : Parameter, default 1 * Hz
        The rate at the threshold.
    tau_e : Parameter, default 2 * ms
        Time constant of excitation.
    tau_i : Parameter, default 2 * ms
        Time constant of inhibition.
    e_e : Parameter, default 0 * mV
        Reversal potential of excitation.
    e_i : Parameter, default -85 * mV
        Reversal potential of inhibition.
    """
    synapses = "i_syn = g_e*(e_e - v) + g_i*(e_i - v) : pA" + DECAYING_CONDUCTANCES
    reversals = {"e_e": 0 * mV, "e_i": -85 * mV}
    return _gif("GIFConductance", synapses, reversals, (q_stc, tau_stc), (q_sfa, tau_sfa), method, parameters)
