"""What a summed term reads of its source alone is worked out once for each source, and no bit shows it."""

import numpy as np

import spikenet as sn
from spikenet.lowering.code import source_terms
from spikenet.units import Hz, ms

CELL = sn.Neuron(
    "dx/dt = (2 - x + h/10) / ms : 1 \n dy/dt = -y / (0.01*ms) : 1 \n h : 1 \n k : 1 \n r = tanh(gain*2*x) + y : 1",
    {"gain": 0.3, "x_pre": 7},
    threshold="x > 1",
    reset="x = -0.5",
    events={"late": "x > 0.7"},
    on_event={"late": "x += 0.1"},
)


def _network():
    net = sn.Network()
    cells = net.population("cells", 6, CELL, x=sn.Uniform(0, 1), y=1, gain=sn.PerRealization([0.2, 0.4]))
    net.clamp(cells[2], "x", 0.25, start=0.5 * ms, name="clamp")
    net.sum(cells, "r", cells, "h", sn.AllToAll(), weight=sn.Normal(0, 1), name="rates")
    # A summed variable, a term of constants alone, one that is no term because of w, and one for the other end.
    mixed = "k_post = w*exp(h_pre/9) + sin(gain_pre) + cos(w*x_pre) : 1 (summed) \n k_pre = w*exp(h_pre/9) : 1 (summed)"
    net.connect(cells, cells, "k", sn.AllToAll(), weight=sn.Normal(0, 1), synapse=sn.Synapse(mixed))
    noise = net.poisson_source("noise", 3, 5 * Hz)
    of_rate = sn.Synapse("k_post = w*log(rate_pre/Hz) : 1 (summed)")
    net.connect(noise, cells, "k", sn.AllToAll(), weight=1, synapse=of_rate)
    for name in "xhk":
        net.record(cells, name)
    return net


def _digests(sim, path, **options):
    changes = [
        (sim.network["cells"][:3], "x", 0.9),
        ("cells", "gain", sn.PerRealization([0.5, 0.1])),
        ("clamp", "value", -1),
    ]
    yield sim.run(1.7 * ms).digest()
    for change in changes:
        sim.set(*change)
        yield sim.run(0.2 * ms).digest()
    sim.save(path)
    sim = sn.Simulation.load(path, **options)
    yield sim.run(0.2 * ms).digest()
    for gain in (sn.Sampled([0.1, 0.9, 0.4], every=0.1 * ms), 0.6):
        sim.set("cells", "gain", gain)
        yield sim.run(0.3 * ms).digest()
    sim.set("rates", "delay", 0.2 * ms)
    yield sim.run(0.3 * ms).digest()


def test_they_follow_every_change_of_the_source(reference, monkeypatch, tmp_path):
    net, path = _network(), tmp_path / "state.h5"
    assert sum(len(source_terms.source_terms(each)) for each in net.edges.values()) == 3
    once = list(_digests(reference(net), path, device="reference"))
    monkeypatch.setattr(source_terms, "_FEWEST_SYNAPSES", np.inf)
    sn.Simulation.load(path, device="reference")  # Checkpoints are the same with them and without.
    assert once == list(_digests(reference(net), path, device="reference"))


def test_a_device_stores_them_as_the_reference_does(fast, reference):
    def digest(sim):
        sim.run(1 * ms)
        sim.set("cells", "x", 0.9)
        return sim.run(1 * ms).digest()

    assert digest(fast(_network())) == digest(reference(_network()))
