"""Re-entry in an anisotropic sheet of Noble-like cells, after the example in Glavnokoman/vuh.

A second stimulus spreads along the fibres but fails across them. The wave turns, and at 437 ms it excites the
stimulated spot a third time.
"""

from typing import Any

import spikenet as sn
from spikenet.units import ms, mV, nA, nS

SHEET = sn.Lattice((256, 64))


def build(g_x: Any = 125 * nS, g_y: Any = 31.25 * nS, interval: Any = 120 * ms) -> sn.Network:
    net = sn.Network(dt=0.1 * ms)
    model = sn.models.NobleLike(method="euler_gates_first")
    cells = net.population("cells", len(SHEET), model, v=-85 * mV, m=0, h=0, n=0)
    net.couple(cells, SHEET, sn.junctions.Ohmic([g_x, g_y]), name="junctions")
    net.clamp(cells[SHEET.border], "v", -85 * mV)
    net.s1_s2(cells[SHEET[63:66, 31:34]], "i_ext", amplitude=80 * nA, start=202 * ms, width=2 * ms, interval=interval)
    net.record_spikes(cells)
    net.record(cells, "v", every=2 * ms)
    return net
