"""One-way block through a Cx43/Cx45 junction, in two pairs of Noble-like cells. Run it for 5 s.

Paced from its Cx43 side, a junction closes and passes 3 beats of 10. Paced from its Cx45 side, it passes all.
"""

from typing import Any

import spikenet as sn
from spikenet.units import cm, ms, nS, uA


def build(g_open: Any = 15 * nS, period: Any = 500 * ms, dt: Any = 0.05 * ms) -> sn.Network:
    net = sn.Network(dt)
    cx43, cx45 = (net.population(name, 2, sn.models.NobleLike()) for name in ("cx43", "cx45"))
    junctions = net.couple(
        (cx43, cx45), sn.OneToOne(), sn.junctions.FourState(g_open, sn.junctions.CX43_CX45), name="junctions"
    )
    for paced in (cx43[0], cx45[1]):
        net.pulses(paced, "j_ext", amplitude=500 * uA / cm**2, start=10 * ms, width=2 * ms, period=period)
        net.record_spikes(paced.population)
    net.record(junctions, "g", every=10 * ms)
    return net
