"""Integrate-and-fire cells, which start at rest and take a current `i_ext`, and one that fires at random."""

from __future__ import annotations

from ..equations.methods import Method
from ..equations.neuron import Neuron
from ..units import Hz, ms, mV, pF
from ..values.aliases import Parameter
from .defaults import with_changes
from .membranes import (
    ALPHA_CURRENTS,
    CURRENTS,
    DECAYING_CONDUCTANCES,
    DECAYING_CURRENTS,
    adaptive_cell,
    conductance_cell,
    leaky_cell,
)

_MEMBRANE = {"c_m": 250 * pF, "tau_m": 10 * ms, "e_l": -65 * mV, "v_th": -50 * mV, "v_reset": -65 * mV}
_CURRENT_BASED = "\n    dv/dt = (e_l - v) / tau_m + (i_e + i_i + i_ext) / c_m : mV (unless refractory)"


def LIFDelta(*, method: Method = None, **parameters: Parameter) -> Neuron:
    """A leaky integrate-and-fire cell whose synapses move the voltage at once.

    Parameters
    ----------
    method : str or dict, optional
        An integrator's name, or a dict of them by variable. By default each variable takes the best that applies.
    **parameters : Parameter
        New defaults for any of the parameters below.

    Returns
    -------
    Neuron
        Its variables are `v` (mV), which starts at `e_l` and receives the synapses, and the input current `i_ext` (pA).

    Other Parameters
    ----------------
    refractory : Parameter, default 2 * ms
        Refractory period.
    c_m : Parameter, default 250 * pF
        Membrane capacitance.
    tau_m : Parameter, default 10 * ms
        Membrane time constant.
    e_l : Parameter, default -65 * mV
        Reversal potential of the leak.
    v_th : Parameter, default -50 * mV
        Spike threshold.
    v_reset : Parameter, default -65 * mV
        Voltage after a spike.
    """
    equations = "dv/dt = (e_l - v) / tau_m + i_ext / c_m : mV (unless refractory)\n"
    return leaky_cell("LIFDelta", equations, _MEMBRANE, method, parameters)


def LIFExp(*, method: Method = None, **parameters: Parameter) -> Neuron:
    """A leaky integrate-and-fire cell with synaptic currents that decay exponentially.

    Parameters
    ----------
    method : str or dict, optional
        An integrator's name, or a dict of them by variable. By default each variable takes the best that applies.
    **parameters : Parameter
        New defaults for any of the parameters below.

    Returns
    -------
    Neuron
        Its variables are `v` (mV), which starts at `e_l`, and the currents `i_e`, `i_i` and `i_ext` (pA). Synapses go
        to `i_e` and `i_i`; inhibitory weights are negative.

    Other Parameters
    ----------------
    refractory : Parameter, default 2 * ms
        Refractory period.
    c_m : Parameter, default 250 * pF
        Membrane capacitance.
    tau_m : Parameter, default 10 * ms
        Membrane time constant.
    e_l : Parameter, default -65 * mV
        Reversal potential of the leak.
    v_th : Parameter, default -50 * mV
        Spike threshold.
    v_reset : Parameter, default -65 * mV
        Voltage after a spike.
    tau_e : Parameter, default 2 * ms
        Time constant of excitation.
    tau_i : Parameter, default 2 * ms
        Time constant of inhibition.

    Examples
    --------
    >>> sn.models.LIFExp(tau_m=20 * ms)
    Neuron(v, i_e, i_i: exact; i_ext)
    """
    equations = _CURRENT_BASED + DECAYING_CURRENTS
    return leaky_cell("LIFExp", equations, _MEMBRANE | CURRENTS, method, parameters)


def LIFAlpha(*, method: Method = None, **parameters: Parameter) -> Neuron:
    """A leaky integrate-and-fire cell with alpha-shaped synaptic currents.

    Parameters
    ----------
    method : str or dict, optional
        An integrator's name, or a dict of them by variable. By default each variable takes the best that applies.
    **parameters : Parameter
        New defaults for any of the parameters below.

    Returns
    -------
    Neuron
        Its variables are `v` (mV), which starts at `e_l`, and `i_e`, `i_i`, `x_e`, `x_i` and `i_ext` (pA). A synapse
        onto `x_e` or `x_i` starts a current that peaks at its weight, `tau_e` or `tau_i` later.

    Other Parameters
    ----------------
    refractory : Parameter, default 2 * ms
        Refractory period.
    c_m : Parameter, default 250 * pF
        Membrane capacitance.
    tau_m : Parameter, default 10 * ms
        Membrane time constant.
    e_l : Parameter, default -65 * mV
        Reversal potential of the leak.
    v_th : Parameter, default -50 * mV
        Spike threshold.
    v_reset : Parameter, default -65 * mV
        Voltage after a spike.
    tau_e : Parameter, default 2 * ms
        Time constant of excitation.
    tau_i : Parameter, default 2 * ms
        Time constant of inhibition.
    """
    equations = _CURRENT_BASED + ALPHA_CURRENTS
    return leaky_cell("LIFAlpha", equations, _MEMBRANE | CURRENTS, method, parameters)


def LIFConductance(*, method: Method = None, **parameters: Parameter) -> Neuron:
    """A leaky integrate-and-fire cell with synaptic conductances, as in the COBA benchmark.

    Parameters
    ----------
    method : str or dict, optional
        An integrator's name, or a dict of them by variable. By default each variable takes the best that applies.
    **parameters : Parameter
        New defaults for any of the parameters below.

    Returns
    -------
    Neuron
        Its variables are `v` (mV), which starts at `e_l`, the conductances `g_e` and `g_i` (nS), which receive the
        synapses, and the input current `i_ext` (pA).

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
    return conductance_cell("LIFConductance", DECAYING_CONDUCTANCES, method, parameters)


def AdEx(*, method: Method = None, **parameters: Parameter) -> Neuron:
    """The adaptive exponential integrate-and-fire cell of Brette and Gerstner (2005).

    Parameters
    ----------
    method : str or dict, optional
        An integrator's name, or a dict of them by variable. By default each variable takes the best that applies.
    **parameters : Parameter
        New defaults for any of the parameters below.

    Returns
    -------
    Neuron
        Its variables are `v` (mV), which starts at `e_l`, the adaptation `w` and the input `i_ext` (pA), and the
        conductances `g_e` and `g_i` (nS), which receive the synapses.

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
    return adaptive_cell("AdEx", DECAYING_CONDUCTANCES, method, parameters)


def Izhikevich(**parameters: Parameter) -> Neuron:
    """Izhikevich's 2003 cell, with the paper's plain numbers. The defaults spike regularly.

    At a dt of 1 ms it follows the paper's scheme. At a shorter one, the same steps are taken to second order.

    Parameters
    ----------
    **parameters : Parameter
        New defaults for any of the parameters below.

    Returns
    -------
    Neuron
        Its variables are `v`, `u`, `i_ext` and `i_syn`, all without a unit. A synapse onto `i_syn` acts as that input
        does over the paper's step of 1 ms, at any dt; one onto `v` moves it at once.

    Other Parameters
    ----------------
    a : Parameter, default 0.02
        Rate of the recovery variable `u`.
    b : Parameter, default 0.2
        Sensitivity of `u` to `v`.
    c : Parameter, default -65
        Value of `v` after a spike.
    d : Parameter, default 8
        What each spike adds to `u`.
    noise : Parameter, default 0
        Standard deviation of a random input, as over the paper's step of 1 ms.
    """
    return Neuron(
        """
        v : 1
        u : 1
        i_syn : 1
        i_ext : 1
        h = dt / ms : 1
        drive = i_ext + i_syn / h + noise * randn() / sqrt(h) : 1
        as_in_paper = h >= 1 : 1
        v_ahead = where(as_in_paper, v, v + h / 4 * (0.04*v**2 + 5*v + 140 - u + drive)) : 1
        """,
        with_changes("Izhikevich", {"a": 0.02, "b": 0.2, "c": -65, "d": 8, "noise": 0}, parameters),
        update="""
        u += where(as_in_paper, 0, h / 2 * a * (b*v - u))
        v += h / 2 * (0.04*v_ahead**2 + 5*v_ahead + 140 - u + drive)
        v += h / 2 * (0.04*v_ahead**2 + 5*v_ahead + 140 - u + drive)
        u += where(as_in_paper, h * a * (b*v - u), h / 2 * a * (b*where(v < 30, v, c) - u))
        i_syn = 0
        """,
        threshold="v >= 30",
        reset="v = c; u += d",
        start={"v": -65, "u": "b * v"},
        ranges={"noise": (0, None)},
    )


def Poisson(rate: Parameter = 0 * Hz) -> Neuron:
    """A cell without a membrane that spikes at random, and draws a number only when it has spiked.

    A second spike within a step is put off to the next, so for rates near 1/dt take `Network.poisson_source`.

    Parameters
    ----------
    rate : Parameter, default 0 * Hz
        The mean rate, in a unit like Hz.

    Returns
    -------
    Neuron
        The model, in which `extended` can make the rate a formula.

    Examples
    --------
    >>> waves = sn.models.Poisson().extended("rate = 20*Hz * (1 + sin(t/(10*ms))) : Hz")
    """
    return Neuron(
        "dwait/dt = -max(rate, 0*Hz) : 1",
        with_changes("Poisson", {"rate": 0 * Hz}, {"rate": rate}),
        threshold="wait < 0",
        reset="wait -= log(rand())",
        method="euler",
        start={"wait": "-log(rand())"},
        ranges={"rate": (0 * Hz, None)},
    )
