"""A ring of Hodgkin-Huxley cells, in which one rectifying junction lets a spike pass only one way.

One pulse then starts a wave that goes round every 18.185 ms, and a second at 107 ms ends it. This shows the mechanism
of Maciunas et al. (2016); the numbers are not theirs.
"""

from typing import Any

import spikenet as sn
from spikenet.units import cm, ms, mV, nS, uA


def build(g: Any = 0.08 * nS, rectifying: bool = True, second_pulse: Any = None, dt: Any = 0.01 * ms) -> sn.Network:
    net = sn.Network(dt)
    cells = net.population("cells", 8, sn.models.HodgkinHuxley())
    net.couple(cells, sn.Lattice(8), sn.junctions.Ohmic(g), name="chain")
    closing = sn.junctions.Rectifying(g, 75 * mV) if rectifying else sn.junctions.Ohmic(g)
    net.couple(cells, sn.Edges([7], [0]), closing, name="closing")
    for start in [2 * ms] + ([] if second_pulse is None else [second_pulse]):
        net.pulses(cells[0], "j_ext", amplitude=20 * uA / cm**2, start=start, width=1 * ms)
    net.record_spikes(cells)
    return net
