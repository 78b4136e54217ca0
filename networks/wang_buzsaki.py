"""Wang and Buzsáki's (1996) interneurons, which graded GABA synapses draw into a gamma rhythm.

The cell's parameters are those of Brian2's example of the paper, and the synapse's those of its NEURON model in
OpenSourceBrain/WangBuzsaki1996. The size, the total conductance, the drive and the gap junctions, which keep cells with
unequal drives together, are this file's choices.
"""

from typing import Any

import spikenet as sn
from spikenet.units import cm, mS, ms, mV, nS, uA, uF, um

DENSITY = mS / cm**2


def build(size: int = 100, g_syn: Any = 0.1 * DENSITY, g_gap: Any = 0.2 * nS, spread: float = 0.03) -> sn.Network:
    cell = sn.Neuron(
        """
        dv/dt = (j_app + i_gap/area - j_ion - g_gaba*(v + 75*mV)) / c_m : mV
        j_ion = g_na * m**3 * h * (v - 55*mV) + g_k * n**4 * (v + 90*mV) + g_l * (v + 65*mV) : uA/cm**2
        u = v / mV : 1
        alpha_m = 0.1*(u + 35) / (1 - exp(-0.1*(u + 35))) : 1
        m = alpha_m / (alpha_m + 4*exp(-(u + 60)/18)) : 1
        dh/dt = 5/ms * (0.07*exp(-(u + 58)/20) * (1 - h) - h / (1 + exp(-0.1*(u + 28)))) : 1
        dn/dt = 5/ms * (0.01*(u + 34) / (1 - exp(-0.1*(u + 34))) * (1 - n) - 0.125*exp(-(u + 44)/80) * n) : 1
        ds/dt = 12/ms * (1 - s) / (1 + exp(-u/2)) - 0.1/ms * s : 1
        g_gaba : mS/cm**2
        i_gap : pA
        j_app : uA/cm**2
        """,
        {"g_na": 35 * DENSITY, "g_k": 9 * DENSITY, "g_l": 0.1 * DENSITY, "c_m": 1 * uF / cm**2, "area": 12_000 * um**2},
        threshold="v > -20*mV",
    )
    net, drive = sn.Network(dt=0.02 * ms), sn.Normal(1 * uA / cm**2, spread * uA / cm**2)
    cells = net.population("cells", size, cell, v=sn.Uniform(-70 * mV, -50 * mV), h=0.6, n=0.3, j_app=drive)
    net.sum(cells, "s", cells, "g_gaba", sn.AllToAll(), weight=g_syn / size, name="gaba")
    net.couple(cells, sn.FixedProbability(min(10 / size, 1)), sn.junctions.Ohmic(g_gap), name="junctions")
    net.record_spikes(cells)
    net.record(cells, "s", every=0.5 * ms, mean=True)
    return net
