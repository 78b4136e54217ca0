"""Hodgkin-Huxley cells on a square lattice, joined by 16-state junctions whose conductance sinks during bursts.

Each wave of spikes puts a brief, large voltage across the junctions, and a burst adds the losses up; between bursts
they recover. The gates' parameters are illustrative, and belong to no connexin.
"""

from typing import Any

import spikenet as sn
from spikenet.units import cm, ms, mV, nS, pS, uA


def build(side: int = 12, g_open: Any = 0.4 * nS, drive: Any = 60 * uA / cm**2) -> sn.Network:
    net, sheet = sn.Network(dt=0.025 * ms), sn.Lattice((side, side))
    cells = net.population("cells", len(sheet), sn.models.HodgkinHuxley())
    gate = sn.junctions.Gate(rate=0.005 / ms, a=0.15 / mV, v0=10 * mV, polarity=-1, g_open=120 * pS, g_closed=10 * pS)
    junctions = net.couple(cells, sheet, sn.junctions.SixteenState(g_open, fast=gate, slow=gate), name="junctions")
    net.pulses(cells[sheet[0]], "j_ext", amplitude=drive, start=100 * ms, width=400 * ms, period=1000 * ms)
    net.record_spikes(cells)
    net.record(junctions, "g", every=5 * ms, mean=True)
    return net
