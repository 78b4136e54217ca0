"""The current-based network: benchmark 2 of Brette et al. (2007).

The cells rest above their threshold, and inhibition holds them to about 5.6 Hz.
"""

from typing import Any

import spikenet as sn
from spikenet.units import ms, mV


def build(size: int = 4000, in_degree: float = 80, w_e: Any = 1.62 * mV, w_i: Any = -9 * mV) -> sn.Network:
    cell = sn.Neuron(
        """
        dv/dt = (e_l - v + s_e + s_i) / (20*ms) : mV (unless refractory)
        ds_e/dt = -s_e / (5*ms) : mV
        ds_i/dt = -s_i / (10*ms) : mV
        """,
        parameters={"e_l": -49 * mV},
        threshold="v >= -50*mV",
        reset="v = -60*mV",
        refractory=5 * ms,
        method="exact",
    )
    net = sn.Network(dt=0.1 * ms)
    cells = net.population("cells", size, cell, v=sn.Uniform(-60 * mV, -50 * mV))
    wiring, excitatory = sn.FixedProbability(min(in_degree / len(cells), 1)), len(cells) * 4 // 5
    net.connect(cells[:excitatory], cells, "s_e", wiring, weight=w_e, name="excitation")
    net.connect(cells[excitatory:], cells, "s_i", wiring, weight=w_i, name="inhibition")
    net.record_spikes(cells)
    return net
