"""Integrate-and-fire neurons pace a sheet of Noble-like cells through excitatory synapses.

The neurons are noisy and fire slowly, and junctions between them make them fire together. Each volley opens a
conductance in one corner of the sheet, from which a wave spreads.
"""

from typing import Any

import spikenet as sn
from spikenet.units import ms, mV, nS, pF, um

SHEET = sn.Lattice((32, 32), spacing=100 * um)


def build(neurons: int = 50, weight: Any = 20 * nS, drive: Any = 18 * mV) -> sn.Network:
    net = sn.Network(dt=0.05 * ms)
    neuron = sn.Neuron(
        """
        dv/dt = (drive - v)/tau + i_gap/c_m + 0.2*mV*xi/sqrt(tau) : mV (unless refractory)
        i_gap : pA
        """,
        {"drive": drive, "tau": 200 * ms, "c_m": 200 * pF},
        threshold="v >= 15*mV",
        reset="v = 0*mV",
        refractory=5 * ms,
    )
    pacers = net.population("pacers", neurons, neuron, v=sn.Uniform(5 * mV, 12 * mV))
    net.couple(pacers, sn.FixedProbability(0.3), sn.junctions.Ohmic(0.5 * nS))
    net.connect(pacers, pacers, "v", sn.AllToAll(), weight=1 * mV, delay=0.5 * ms, self_connections=False)

    muscle = sn.models.NobleLike().extended("dg_syn/dt = -g_syn / (2*ms) : nS \n i_ext = g_syn * (0*mV - v) : pA")
    tissue = net.population("tissue", len(SHEET), muscle)
    net.couple(tissue, SHEET, sn.junctions.Ohmic(125 * nS))
    net.connect(pacers, tissue[SHEET[:4, :4]], "g_syn", sn.AllToAll(), weight=weight, delay=1 * ms)
    net.record_spikes(pacers)
    net.record_spikes(tissue)
    return net
