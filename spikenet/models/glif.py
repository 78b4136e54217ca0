"""The Allen Institute's generalized leaky integrate-and-fire cells (Teeter and others, 2018)."""

from __future__ import annotations

from typing import Any

from ..base.quantities import whole_number
from ..equations.methods import Method
from ..equations.neuron import Neuron
from ..units import ms, mV, nS, pA, pF
from ..values.aliases import Parameter
from .defaults import with_changes
from .membranes import ALPHA_CURRENTS, CURRENTS, ranges_of


def GLIF(level: int = 5, *, method: Method = None, **parameters: Parameter) -> Neuron:
    """A generalized leaky integrate-and-fire cell of the Allen Institute, like NEST's `glif_psc`.

    Parameters
    ----------
    level : int, default 5
        1 is a leaky cell that is reset to `v_reset`, by default -78.85 mV. 2 has a reset that depends on the voltage
        and raises the threshold. 3 is level 1 with two after-spike currents, and 4 is level 2 with them. 5 adds a
        threshold that follows the voltage. A level has only the parameters that it uses.
    method : str or dict, optional
        An integrator's name, or a dict of them by variable. By default each variable takes the best that applies.
    **parameters : Parameter
        New defaults for any of the parameters below.

    Returns
    -------
    Neuron
        It has the variables of `LIFAlpha`, with synapses onto `x_e` and `x_i`. By level it also has `th_spike` and
        `th_voltage` (mV), which add to the threshold `theta`, and the currents `asc_1` and `asc_2` (pA).

    Other Parameters
    ----------------
    c_m : Parameter, default 58.72 * pF
        Membrane capacitance.
    g_l : Parameter, default 9.43 * nS
        Leak conductance.
    e_l : Parameter, default -78.85 * mV
        Reversal potential of the leak.
    refractory : Parameter, default 3.75 * ms
        Refractory period.
    v_th : Parameter, default -51.68 * mV
        The threshold without adaptation.
    tau_e : Parameter, default 2 * ms
        Time constant of excitation.
    tau_i : Parameter, default 2 * ms
        Time constant of inhibition.
    th_spike_add : Parameter, default 0.37 * mV
        What a spike adds to the threshold. This and the next three belong to levels 2, 4 and 5.
    th_spike_decay : Parameter, default 0.009 / ms
        The rate at which that decays.
    voltage_reset_fraction : Parameter, default 0.2
        The share of `v - e_l` that outlasts a spike.
    voltage_reset_add : Parameter, default 18.51 * mV
        What is added to that.
    asc_amp_1 : Parameter, default -9.18 * pA
        What a spike adds to the first after-spike current. The currents belong to levels 3, 4 and 5.
    asc_amp_2 : Parameter, default -198.94 * pA
        The same for the second.
    asc_decay_1 : Parameter, default 0.003 / ms
        The rate at which the first decays.
    asc_decay_2 : Parameter, default 0.1 / ms
        The same for the second.
    asc_r_1 : Parameter, default 1
        The share of the first that outlasts a spike.
    asc_r_2 : Parameter, default 1
        The same for the second.
    th_voltage_index : Parameter, default 0.005 / ms
        The rate at which `v - e_l` raises the threshold, at level 5.
    th_voltage_decay : Parameter, default 0.09 / ms
        The rate at which that decays.

    Examples
    --------
    >>> sn.models.GLIF(3, asc_amp_2=-100 * pA)
    Neuron(v, asc_1, asc_2, i_e, i_i, x_e, x_i: exact; i_ext)
    """
    level = whole_number(level, "the level of GLIF", 1, 5)
    defaults: dict[str, Any] = {"c_m": 58.72 * pF, "g_l": 9.43 * nS, "e_l": -78.85 * mV, "v_th": -51.68 * mV}
    defaults |= {"refractory": 3.75 * ms} | CURRENTS
    # What adapts is held while the cell is refractory; the reset makes up for its decay in that time.
    currents, thresholds, held, reset = ["i_e", "i_i", "i_ext"], ["v_th"], [], []
    if level in (1, 3):
        defaults["v_reset"] = -78.85 * mV
        reset.append("v = v_reset")
    else:
        defaults |= {"th_spike_add": 0.37 * mV, "th_spike_decay": 0.009 / ms}
        defaults |= {"voltage_reset_fraction": 0.2, "voltage_reset_add": 18.51 * mV}
        thresholds.append("th_spike")
        held.append("dth_spike/dt = -th_spike_decay * th_spike : mV")
        reset.append("v = e_l + voltage_reset_fraction * (v - e_l) + voltage_reset_add")
        reset.append("th_spike = th_spike_add + th_spike * exp(-th_spike_decay * refractory)")
    if level >= 3:
        for k, amplitude, rate in ((1, -9.18, 0.003), (2, -198.94, 0.1)):
            defaults |= {f"asc_amp_{k}": amplitude * pA, f"asc_decay_{k}": rate / ms, f"asc_r_{k}": 1}
            currents.append(f"asc_{k}")
            held.append(f"dasc_{k}/dt = -asc_decay_{k} * asc_{k} : pA")
            reset.append(f"asc_{k} = asc_amp_{k} + asc_r_{k} * asc_{k} * exp(-asc_decay_{k} * refractory)")
    if level == 5:
        defaults |= {"th_voltage_index": 0.005 / ms, "th_voltage_decay": 0.09 / ms}
        thresholds.append("th_voltage")
        held.append("dth_voltage/dt = th_voltage_index * (v - e_l) - th_voltage_decay * th_voltage : mV")
    held.insert(0, f"dv/dt = (g_l*(e_l - v) + {' + '.join(currents)}) / c_m : mV")
    lines = ["", *(f"{line} (unless refractory)" for line in held), f"theta = {' + '.join(thresholds)} : mV"]
    parameters = with_changes(f"GLIF of level {level}", defaults, parameters)
    return Neuron(
        "\n    ".join(lines) + ALPHA_CURRENTS + "i_ext : pA",
        parameters,
        threshold="v > theta",
        reset="\n".join(reset),
        refractory="refractory",
        method=method,
        start={"v": "e_l"},
        ranges=ranges_of(parameters),
    )
