"""Vogels and Abbott's conductance-based network: benchmark 1 of Brette et al. (2007).

It has no input. A random start sets off irregular firing that sustains itself at about 20 Hz.
"""

from typing import Any

import spikenet as sn
from spikenet.units import ms, mV, nS, pF


def build(
    size: int = 4000, in_degree: float = 80, w_e: Any = 6 * nS, w_i: Any = 67 * nS, record: bool = True
) -> sn.Network:
    cell = sn.Neuron(
        """
        dv/dt = (g_l*(e_l - v) + g_e*(0*mV - v) + g_i*(-80*mV - v)) / c_m : mV (unless refractory)
        dg_e/dt = -g_e / (5*ms) : nS
        dg_i/dt = -g_i / (10*ms) : nS
        """,
        parameters={"c_m": 200 * pF, "g_l": 10 * nS, "e_l": -60 * mV},
        threshold="v >= -50*mV",
        reset="v = -60*mV",
        refractory=5 * ms,
        method="euler",
    )
    net = sn.Network(dt=0.1 * ms)
    start = {"v": sn.Normal(-65 * mV, 5 * mV), "g_e": sn.Normal(40 * nS, 15 * nS), "g_i": sn.Normal(200 * nS, 120 * nS)}
    cells = net.population("cells", size, cell, **start)
    wiring, excitatory = sn.FixedProbability(min(in_degree / len(cells), 1)), len(cells) * 4 // 5
    net.connect(cells[:excitatory], cells, "g_e", wiring, weight=w_e, name="excitation")
    net.connect(cells[excitatory:], cells, "g_i", wiring, weight=w_i, name="inhibition")
    if record:
        net.record_spikes(cells)
    return net
