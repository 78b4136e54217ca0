"""The network of tests/stored/job-2.h5.unfinished, which spikenet 0.1.0 left of this command when it was stopped.

spikenet run stored_job.py --device reference --duration 3ms --checkpoint-every 1ms --out job-2.h5

Left alone, it wrote job-result-2.h5.
"""

import spikenet as sn
from spikenet.units import Hz, ms, mV, nA, nS, um


def build(drive=5 * nA, spikes=1.0, rate="mV/ms", seen="v"):
    net = sn.Network()
    noise = net.poisson_source("noise", 3, 2000 * Hz)
    cells = net.population("cells", 4, sn.models.AdEx(), i_ext=sn.PerRealization([1, 2] * drive))
    simple = net.population("simple", 2, sn.models.Izhikevich().extended(f"seen = {seen} : 1"), i_ext=30)
    model = sn.Neuron(f"dv/dt = spikes * {rate} : mV", {"spikes": 1}, threshold="v > mV", refractory=0.3 * ms)
    own = net.population("own", 2, model, spikes=spikes)
    heart = net.population("heart", 2, sn.models.NobleLike(), v=[-80, -50] * mV)
    net.place(cells, [0, 100, 200, 300] * um)
    net.connect(cells, cells, "g_i", sn.ByDistance(1, within=100 * um), weight="d/um * nS/100")
    stdp = sn.synapses.STDP(a_plus=0.1 * nS, a_minus=0.1 * nS, w_max=sn.PerRealization([1, 2] * nS))
    net.connect(noise, cells, "g_e", sn.AllToAll(), weight=0.5 * nS, synapse=stdp)
    net.couple(heart, sn.Lattice(2), sn.junctions.FourState(100 * nS))
    net.pulses(heart, "i_ext", amplitude=9 * nA, start=1.25 * ms, width=0.25 * ms)
    for each in (cells, simple, own, heart):
        net.record(each, "v")
    net.record_spikes(own)
    return net
