"""Integrate-and-fire cells whose synaptic conductances rise and fall as alpha functions."""

from __future__ import annotations

from ..equations.methods import Method
from ..equations.neuron import Neuron
from ..values.aliases import Parameter
from .membranes import ALPHA_CONDUCTANCES, adaptive_cell, conductance_cell


def LIFConductanceAlpha(*, method: Method = None, **parameters: Parameter) -> Neuron:
    """`LIFConductance` with alpha-shaped conductances, like NEST's `iaf_cond_alpha`.

    Parameters
    ----------
    method : str or dict, optional
        An integrator's name, or a dict of them by variable. By default each variable takes the best that applies.
    **parameters : Parameter
        New defaults for any of the parameters below.

    Returns
    -------
    Neuron
        Its variables are `v` (mV), which starts at `e_l`, `i_ext` (pA), and `g_e`, `g_i`, `x_e` and `x_i` (nS). A
        synapse onto `x_e` or `x_i` starts a conductance that peaks at its weight, `tau_e` or `tau_i` later.

    Other Parameters
    ----------------
    refractory : Parameter, default 5 * ms
        Refractory period.
    c_m : Parameter, default 200 * pF
        Membrane capacitance.
    g_l : Parameter, default 10 * nS
        Leak conductance.
    e_l : Parameter, default -60 * mV
        Reversal potential of the leak.
    v_th : Parameter, default -50 * mV
        Spike threshold.
    v_reset : Parameter, default -60 * mV
        Voltage after a spike.
    e_e : Parameter, default 0 * mV
        Reversal potential of excitation.
    e_i : Parameter, default -80 * mV
        Reversal potential of inhibition.
    tau_e : Parameter, default 5 * ms
        Time constant of excitation.
    tau_i : Parameter, default 10 * ms
        Time constant of inhibition.
    """
    return conductance_cell("LIFConductanceAlpha", ALPHA_CONDUCTANCES, method, parameters)


def AdExAlpha(*, method: Method = None, **parameters: Parameter) -> Neuron:
    """`AdEx` with alpha-shaped conductances, like NEST's `aeif_cond_alpha`.

    Parameters
    ----------
    method : str or dict, optional
        An integrator's name, or a dict of them by variable. By default each variable takes the best that applies.
    **parameters : Parameter
        New defaults for any of the parameters below.

    Returns
    -------
    Neuron
        It has the variables of `AdEx`, and `x_e` and `x_i` (nS). A synapse onto one of these starts a conductance that
        peaks at its weight, `tau_e` or `tau_i` later.

    Other Parameters
    ----------------
    c_m : Parameter, default 281 * pF
        Membrane capacitance.
    g_l : Parameter, default 30 * nS
        Leak conductance.
    e_l : Parameter, default -70.6 * mV
        Reversal potential of the leak.
    v_t : Parameter, default -50.4 * mV
        Voltage at which the upswing sets in.
    delta_t : Parameter, default 2 * mV
        Slope factor of the upswing. At 0, `v_t` is a hard threshold.
    a : Parameter, default 4 * nS
        Subthreshold adaptation.
    b : Parameter, default 80.5 * pA
        What each spike adds to `w`.
    tau_w : Parameter, default 144 * ms
        Time constant of adaptation.
    v_peak : Parameter, default 0 * mV
        Voltage at which a spike is counted, unless `v_t + 40*delta_t` is lower.
    v_reset : Parameter, default -70.6 * mV
        Voltage after a spike.
    e_e : Parameter, default 0 * mV
        Reversal potential of excitation.
    e_i : Parameter, default -80 * mV
        Reversal potential of inhibition.
    tau_e : Parameter, default 5 * ms
        Time constant of excitation.
    tau_i : Parameter, default 10 * ms
        Time constant of inhibition.
    refractory : Parameter, default 0 * ms
        Refractory period.
    """
    return adaptive_cell("AdExAlpha", ALPHA_CONDUCTANCES, method, parameters)
