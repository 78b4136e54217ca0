"""Conductance-based cells scattered on a torus, wired and delayed by distance.

Excitation is local and inhibition reaches further, so neighbours fire together and distant cells do not. The numbers
are this file's own.
"""

from typing import Any

import spikenet as sn
from spikenet.units import Hz, mm, ms, mV, nS, um


def build(side: Any = 2 * mm, density: Any = 2500 / mm**2, drive: Any = 800 * Hz) -> sn.Network:
    net, count = sn.Network(dt=0.1 * ms), round((side * side * density).m_as(""))
    sizes = {"excitatory": count * 4 // 5, "inhibitory": count // 5}
    for name, size in sizes.items():
        net.population(name, size, sn.models.LIFConductance(), v=sn.Uniform(-60 * mV, -50 * mV))
        net.place(name, box=[side, side], periodic=True)
        net.poisson_input(name, "g_e", rate=drive, weight=0.6 * nS)
        net.record_spikes(name)
    for source, variable, peak, reach, weight in [
        ("excitatory", "g_e", 0.5, 100 * um, "1.5*nS * exp(-d / (300*um))"),
        ("inhibitory", "g_i", 0.3, 200 * um, 8 * nS),
    ]:
        rule = sn.ByDistance(
            "peak * exp(-d**2 / (2*reach**2))", within=4 * reach, parameters={"peak": peak, "reach": reach}
        )
        for target in sizes:
            net.connect(
                source, target, variable, rule, weight=weight, delay="0.5*ms + d / (0.3*mm/ms)", self_connections=False
            )
    return net
