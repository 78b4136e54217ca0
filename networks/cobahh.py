"""The Vogels-Abbott network with Hodgkin-Huxley-type cells: benchmark 3 of Brette et al. (2007), at about 37 Hz."""

from typing import Any

import spikenet as sn
from spikenet.units import ms, mV, nS


def build(size: int = 4000, in_degree: float = 80, w_e: Any = 6 * nS, w_i: Any = 67 * nS) -> sn.Network:
    net = sn.Network(dt=0.1 * ms)
    start = {"v": sn.Normal(-65 * mV, 5 * mV), "g_e": sn.Normal(40 * nS, 15 * nS), "g_i": sn.Normal(200 * nS, 120 * nS)}
    model = sn.models.TraubMiles(method="exponential_euler")  # The benchmark's own, with one step of 0.1 ms
    cells = net.population("cells", size, model, m=0, h=0, n=0, **start)
    wiring, excitatory = sn.FixedProbability(min(in_degree / len(cells), 1)), len(cells) * 4 // 5
    net.connect(cells[:excitatory], cells, "g_e", wiring, weight=w_e, name="excitation")
    net.connect(cells[excitatory:], cells, "g_i", wiring, weight=w_i, name="inhibition")
    net.record_spikes(cells)
    return net
