"""`Simulation.extend` goes on with a larger network."""

import numpy as np
import pytest

import spikenet as sn
from spikenet.units import Hz, ms, mV, nS, pA

STDP = sn.synapses.STDP(a_plus=0.1 * nS, a_minus=0.12 * nS, w_max=8 * nS, dendritic=True)


def busy_network():
    net = sn.Network()
    cells = net.population("cells", 12, sn.models.LIFConductance(), i_ext=sn.Uniform(300 * pA, 900 * pA))
    cue = net.spike_source("cue", 2, ids=[0, 1, 0], times=[3, 10, 14] * ms)
    delays = sn.Uniform(0.5 * ms, 4 * ms)
    net.connect(cells, cells, "g_i", sn.FixedProbability(0.3), weight=3 * nS, delay=delays, name="static")
    net.connect(cells, cells, "g_e", sn.FixedInDegree(3), weight=2 * nS, delay=2 * ms, synapse=STDP, name="plastic")
    net.connect(cue, cells, "g_e", sn.AllToAll(), weight=5 * nS, delay=1 * ms)
    net.poisson_input(cells, "g_e", rate=500 * Hz, weight=1 * nS)
    net.record(cells, "v")
    return net


def settled(simulate, net, **options):
    sim = simulate(net, realizations=3, **options)
    sim.run(8 * ms)
    sim.set("cells", "v_th", -52 * mV)
    sim.set("static", "weight", 4 * nS)
    sim.set("plastic", "delay", 3 * ms)
    sim.run(2 * ms)
    return sim


def add_listeners(net):
    late = net.population("late", 2, sn.models.LIFExp(), v=-60 * mV)
    bell = net.spike_source("bell", 1, ids=0, times=[2, 12] * ms)
    net.connect(bell, late, "i_e", sn.AllToAll(), weight=100 * pA, delay=6 * ms)
    net.connect(
        "cells", late[1:], "i_e", sn.AllToAll(), weight=1 * pA, delay=5 * ms, synapse=sn.synapses.TsodyksMarkram()
    )
    net.record(late, "i_e")
    net.record_spikes(bell)


def test_the_old_parts_go_on_as_if_nothing_was_added(simulate, reference):
    plain, net = settled(reference, busy_network()), busy_network()
    sim = settled(simulate, net, division_size=2)
    add_listeners(net)
    sim.extend(net)
    assert sim.get("late", "v").tolist() == [[-60, -60]] * 3
    result = sim.run(10 * ms)
    assert np.array_equal(result.trace("cells").values, plain.run(10 * ms).trace("cells").values)
    assert np.array_equal(sim.get("plastic", "w"), plain.get("plastic", "w")) and np.ptp(sim.get("plastic", "w")) > 0
    assert result.spikes("bell", realization=0).times.tolist() == [12]
    trace = result.trace("late")
    assert trace.times[np.flatnonzero(trace.values[0, :, 0])[0]] == pytest.approx(18)


def test_an_extended_simulation_is_saved_and_reset_with_its_new_network(reference, tmp_path):
    sim = settled(reference, net := busy_network())
    add_listeners(net)
    sim.extend(net)
    sim.save(tmp_path / "grown.h5")
    loaded = sn.Simulation.load(tmp_path / "grown.h5", device="reference")
    assert np.array_equal(loaded.run(9 * ms).trace("late").values, sim.run(9 * ms).trace("late").values)
    sim.reset()
    assert sim.run(3 * ms).spikes("bell", realization=0).times.tolist() == [2]


def test_a_network_that_changes_the_old_parts_is_refused(reference):
    sim, plain = settled(reference, busy_network()), settled(reference, busy_network())
    smaller, rewired = busy_network(), busy_network()
    smaller.remove("static")
    rewired.remove("static")
    rewired.connect("cells", "cells", "g_i", sn.FixedProbability(0.4), weight=3 * nS, name="static")
    for net, message in ((smaller, "lacks 'static'"), (rewired, "as it was"), (sn.Network(1 * ms), "time step")):
        with pytest.raises(sn.InputError, match=message):
            sim.extend(net)
    assert np.array_equal(sim.run(3 * ms).trace("cells").values, plain.run(3 * ms).trace("cells").values)


def test_a_model_can_gain_variables_but_not_lose_them(reference):
    def network(equations):
        net = sn.Network()
        net.population("cells", 1, sn.Neuron(equations))
        return net

    sim = reference(network("dx/dt = 1/ms : 1"), precision="float64")
    sim.run(2 * ms)
    sim.extend(network("dx/dt = 1/ms : 1 \n dy/dt = 1/ms : 1"))
    with pytest.raises(sn.InputError, match="'x'"):
        sim.extend(network("dy/dt = 1/ms : 1"))
    sim.run(1 * ms)
    assert [sim.get("cells", name).item() for name in "xy"] == pytest.approx([3, 1])
