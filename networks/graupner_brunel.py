"""The STDP curve that follows from calcium in the model of Graupner and Brunel (2012).

Sixty pairs of spikes come at 1 Hz, with another lag for each target. Each synapse has two stable states, and noise
decides which of them switch. Half begin down and half up. Run this file for the curve.
"""

from typing import Any

import numpy as np

import spikenet as sn
from spikenet.units import ms, second

#: From the source's spike to the target's, in ms.
LAGS = np.arange(-100, 101, 10)
PAIRS, DURATION = 60, 60 * second
_DOWN = 0.2  # the strength of the down state, over that of the up state


def build(repeats: int = 100) -> sn.Network:
    """Each lag has `repeats` synapses that begin in each state."""
    net = sn.Network(dt=0.25 * ms)
    paced = sn.Neuron("dg/dt = -g / (5*ms) : 1 \n stimulus : 1", threshold="stimulus > 0", spikes="on_crossing")
    sources, targets = net.population("sources", repeats, paced), net.population("targets", len(LAGS), paced)
    for cells, start in ((sources, 110), (targets, 110 + LAGS)):
        net.pulses(cells, "stimulus", amplitude=1, start=start * ms, width=1 * ms, period=1 * second, count=PAIRS)
    rule = sn.synapses.GraupnerBrunel(down=_DOWN)
    for name, rho in (("down", 0), ("up", 1)):
        synapses = net.connect(sources, targets, "g", sn.AllToAll(), weight=1, synapse=rule, rho=rho, name=name)
        net.record(synapses, "rho", every=100 * ms, mean=True)
    return net


def strengths(sim: sn.Simulation) -> Any:
    """The mean strength at each lag once every synapse has settled in its nearer state, over what it was before."""
    up = np.mean([(sim.get(name, "rho") > 0.5).reshape(-1, len(LAGS)) for name in ("down", "up")], axis=(0, 1))
    return (_DOWN + (1 - _DOWN) * up) / ((1 + _DOWN) / 2)


if __name__ == "__main__":
    simulation = sn.Simulation(build(), seed=1)
    simulation.run(DURATION)
    for lag, strength in zip(LAGS, strengths(simulation), strict=True):
        print(f"{lag:4} ms: {strength:.2f}")
