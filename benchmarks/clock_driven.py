"""Synapses that advance on every step: a million of NMDA in a recurrent network, and Clopath's voltage rule."""

from collections.abc import Iterator

import spikenet as sn
from spikenet.networks import clopath
from spikenet.units import ms, mV, second

from .harness import Peers, Row, best_run, case, race

_CELL = """
    dv/dt = (-49*mV - v - (g_ampa + g_nmda/(1 + exp(-0.062*v/mV)/3.57))*v + g_i*(-80*mV - v)) / (20*ms)
        : mV (unless refractory)
    dg_ampa/dt = -g_ampa / (2*ms) : 1
    dg_i/dt = -g_i / (10*ms) : 1
    g_nmda : 1
    """
_NMDA = """
    ds/dt = -s/tau + 0.5/ms*x*(1 - s) : 1 (clock-driven)
    dx/dt = -x / (2*ms) : 1 (clock-driven)
    g_nmda_post = 0.1*w*s : 1 (summed)
    """
#: For each synapse: its source, weight and time constant; two variables, read and written; and `s` for the sum.
_BYTES_A_SYNAPSE = 4 * (3 + 4 + 1)
_VARIANTS = {"one time constant": False, "a time constant for each": True}


def nmda_network(is_diverse: bool) -> sn.Network:
    """3,200 excitatory cells reach 4,000 through a million synapses that carry both AMPA and NMDA."""
    net = sn.Network()
    model = sn.Neuron(_CELL, threshold="v >= -50*mV", reset="v = -60*mV", refractory=5 * ms, method="euler")
    cells = net.population("cells", 4000, model, v=sn.Uniform(-60 * mV, -50 * mV))
    tau = sn.Uniform(80 * ms, 120 * ms) if is_diverse else 100 * ms
    synapse = sn.Synapse(_NMDA, {"tau": tau}, on_pre="g_ampa += w; x += 1", method="euler")
    wiring, weight = sn.FixedProbability(1e6 / 3200 / 4000), sn.Uniform(0.01, 0.03)
    net.connect(cells[:3200], cells, "g_ampa", wiring, weight=weight, delay=0.5 * ms, synapse=synapse)
    net.connect(cells[3200:], cells, "g_i", sn.FixedProbability(0.08), weight=0.1)
    net.record_spikes(cells)
    return net


@case
def cpu_nmda(peers: Peers) -> Iterator[Row]:
    for label, is_diverse in _VARIANTS.items():
        simulation = sn.Simulation(nmda_network(is_diverse), seed=1, device="cpu")
        settings = {"network": "nmda", "seconds": 0.2, "precision": "float32", "is_diverse": is_diverse}
        with peers.started("brian", **settings) as one, peers.started("brian", threads=2, **settings) as two:
            seconds, result, rival = race(simulation, 0.2 * second, one, two, afresh=True)
        note = f"{result.rates('cells').mean():.1f} Hz, Brian2 {rival['check']:.1f} Hz"
        yield Row(f"A million NMDA synapses, {label}", seconds * 500, "us/step", 5, rival["seconds"] * 500, note)


@case
def cpu_clopath(peers: Peers) -> Iterator[Row]:
    for size, duration in ((10, 5), (100, 1)):
        simulation = sn.Simulation(clopath.build(size), seed=1, device="cpu")
        settings = {"network": "clopath", "size": size, "seconds": duration, "precision": "float32"}
        with peers.started("brian", **settings) as one, peers.started("brian", threads=2, **settings) as two:
            seconds, result, rival = race(simulation, duration * second, one, two, afresh=True)
        note, scale = f"{result.rates('cells').mean():.1f} Hz, Brian2 {rival['check']:.1f} Hz", 100 / duration
        yield Row(f"Clopath, {size} cells", seconds * scale, "us/step", 5, rival["seconds"] * scale, note)


@case
def gpu_nmda(peers: Peers) -> Iterator[Row]:
    traffic = 1e6 * _BYTES_A_SYNAPSE / 3.35e12 * 1e6  # µs, at an H100's bandwidth
    for label, is_diverse in _VARIANTS.items():
        seconds, _ = best_run(sn.Simulation(nmda_network(is_diverse), seed=1, device="gpu"), 0.2 * second, afresh=True)
        yield Row(f"A million NMDA synapses, {label}", seconds * 500, "us/step", 2 * traffic)
