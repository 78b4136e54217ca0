"""Brunel's (2000) sparse network of excitatory and inhibitory cells, in the four regimes of his figure 8.

A is synchronous and regular (334 Hz), B oscillates fast (59 Hz), C is asynchronous (37 Hz), D oscillates slowly (6 Hz).
"""

import spikenet as sn
from spikenet.units import Hz, ms, mV

#: The relative strength of inhibition, and the drive in units of that which just reaches the threshold.
REGIMES = {"A": (3, 2), "B": (6, 4), "C": (5, 2), "D": (4.5, 0.9)}


def build(regime: str = "C", size: int = 12_500) -> sn.Network:
    if regime.upper() not in REGIMES:
        raise sn.InputError(f"regime must be A, B, C or D, not {regime!r}")
    g, eta = REGIMES[regime.upper()]
    cell = sn.Neuron(
        "dv/dt = -v / (20*ms) : mV (unless refractory)", threshold="v >= 20*mV", reset="v = 10*mV", refractory=2 * ms
    )
    net, jump = sn.Network(dt=0.1 * ms), 0.1 * mV
    cells = net.population("cells", size, cell)
    excitatory = size * 4 // 5
    net.connect(cells[:excitatory], cells, "v", sn.FixedInDegree(1000), weight=jump, delay=1.5 * ms, name="excitation")
    net.connect(
        cells[excitatory:], cells, "v", sn.FixedInDegree(250), weight=-g * jump, delay=1.5 * ms, name="inhibition"
    )
    net.poisson_input(cells, "v", rate=1000 * eta * 10 * Hz, weight=jump, name="drive")
    net.record_spikes(cells)
    return net
