"""A CPU's stages, lists of plastic rows and conversions of long sums change no bit."""

import numpy as np
from samples import learned_by, state_of

import spikenet as sn
from spikenet.backends.opencl.runtime import tuning
from spikenet.units import Hz, ms

CELL = """
dv/dt = (exp(v - 1) + drive + g - v) / ms + 0.3*xi/sqrt(ms) : 1
dg/dt = -g / ms : 1
"""


def busy():
    """So many cells fire at once that the lists of spikes and of rows fill up, within a run of stages."""
    net, drives = sn.Network(), np.where(np.arange(500) % 5, 40, 0.5)
    model = sn.Neuron(CELL, {"drive": 0}, threshold="v > 2", reset="v = 0", method="euler")
    cells = net.population("cells", 500, model, drive=drives)
    net.poisson_input(cells, "g", rate=9000 * Hz, weight=0.01)
    wiring, delay = sn.FixedProbability(0.02), sn.Uniform(0.1 * ms, 0.3 * ms)
    net.connect(
        cells[9:], cells, "g", wiring, weight=sn.Uniform(0, 0.1), delay=delay, synapse=sn.synapses.TsodyksMarkram()
    )
    net.record_spikes(cells)
    return net


def test_a_busy_network_in_stages_equals_the_reference(fast, reference, monkeypatch):
    shapes, choose = [], tuning.choose_shape
    monkeypatch.setattr(tuning, "choose_shape", lambda *args: shapes.append(choose(*args)) or shapes[-1])
    found, expected = (
        (x.run(1.5 * ms).digest(), state_of(x), learned_by(x)) for x in (fast(busy()), reference(busy()))
    )
    assert found == expected
    assert shapes[0].kernel.in_stages or shapes[0].kernel.group


def test_long_sums_of_any_size_are_rounded_once(fast, reference):
    """The weight of 1 makes a quantum so small that the others' sums lie on both sides of 2**51."""
    net, sizes = sn.Network(), np.concatenate([[1], np.geomspace(1e3, 1e14, 95)])
    cells = net.population("cells", 96, sn.Neuron("n : 1"))
    source = net.spike_source("source", 1, [0], [0] * ms)
    net.connect(source, cells, "n", sn.Edges(np.zeros(96, int), np.arange(96)), weight=sizes * np.resize([1, -1], 96))
    for precision in ("float32", "float64"):
        found, expected = (simulate(net, precision=precision) for simulate in (fast, reference))
        found.run(0.3 * ms), expected.run(0.3 * ms)
        assert found.get(cells, "n").tolist() == expected.get(cells, "n").tolist()
