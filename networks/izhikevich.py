"""Izhikevich's (2003) thousand cortical neurons of mixed types, joined all to all. They fire at 7 to 8 Hz."""

import spikenet as sn
from spikenet.units import ms


def build(size: int = 1000) -> sn.Network:
    net, cell = sn.Network(dt=1 * ms), sn.models.Izhikevich().extended("r : 1")
    excitatory, mixture = size * 4 // 5, sn.Uniform(0, 1)
    exc = net.population("excitatory", excitatory, cell, r=mixture, c="-65 + 15*r**2", d="8 - 6*r**2", noise=5)
    inh = net.population(
        "inhibitory", size - excitatory, cell, r=mixture, a="0.02 + 0.08*r", b="0.25 - 0.05*r", d=2, noise=2
    )
    for target in (exc, inh):
        net.connect(exc, target, "i_syn", sn.AllToAll(), weight=sn.Uniform(0, 500 / size))
        net.connect(inh, target, "i_syn", sn.AllToAll(), weight=sn.Uniform(-1000 / size, 0))
        net.record_spikes(target)
    return net
