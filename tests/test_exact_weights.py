"""`connect(exact=True)`: weights arrive as they were given, as far as 64-bit sums allow."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import spikenet as sn
from spikenet.units import ms


def _network(sources=2, times=(1,), names="x"):
    net = sn.Network(dt=1 * ms)
    ids, stamps = np.tile(np.arange(sources), len(times)), np.repeat(times, sources)
    source = net.spike_source("source", sources, ids=ids, times=stamps * ms)
    return net, source, net.population("cells", 2, sn.Neuron("\n".join(f"{name} : 1" for name in names)))


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_weights_arrive_as_they_were_given(simulate, precision):
    net, source, cells = _network(names="abcdef")
    options = {"exact": True, "delay": 1 * ms}
    net.connect(source, cells, "a", sn.OneToOne(), weight=0.001, **options)
    net.connect(source[1:], cells[1:], "a", sn.AllToAll(), weight=1e20, **options)
    net.connect(source, cells, "b", sn.OneToOne(), weight=[-0.3, 1e-300], **options)
    net.connect(
        source, cells, "c", sn.OneToOne(), weight=[0.1, 0.3], synapse=sn.Synapse(on_pre="w *= 1", w_max=1), **options
    )
    every_step = sn.Synapse("dz/dt = -z*z/ms : 1")
    net.connect(source, cells, "d", sn.OneToOne(), weight=[0.1, 0.3], synapse=every_step, **options)
    net.connect(source, cells, "e", sn.OneToOne(), weight="0.1 + j/3", **options)
    drawn = net.connect(source, cells, "f", sn.OneToOne(), weight=sn.Uniform(0.5, 1), **options)
    sim = simulate(net, precision=precision)
    sim.run(4 * ms)
    wanted = {"a": [0.001, 1e20], "b": [-0.3, 0], "c": [0.1, 0.3], "d": [0.1, 0.3], "e": [0.1, 0.1 + 1 / 3]}
    for name, values in (wanted | {"f": sim.get(drawn, "weight")[0]}).items():
        assert_array_equal(sim.get(cells, name)[0], np.array(values, precision), name)


def test_whole_weights_keep_narrow_sums(reference):
    net, source, cells = _network(5000)
    net.connect(source, cells, "x", sn.AllToAll(), weight="1000 + i % 7", exact=True)
    assert reference(net)._loaded.engine.plan.receiver_type == np.int32


def test_many_weights_round_without_overflow_and_can_be_written_back(reference):
    net, source, cells = _network(3000, times=(1, 1, 1))
    weights = np.random.default_rng(1).lognormal(0, 8, 6000)
    edges = net.connect(source, cells, "x", sn.AllToAll(), weight=weights, exact=True)
    sim = reference(net, precision="float64")
    used, sums = sim.get(edges, "weight")[0], weights.reshape(-1, 2).sum(axis=0)
    assert 0 < abs(used - weights).max() <= sums.max() * 2.0**-57
    sim.set(edges, "weight", used)
    assert_array_equal(sim.get(edges, "weight")[0], used)
    sim.run(3 * ms)
    assert sim.get(cells, "x")[0] == pytest.approx(3 * sums, abs=sums.max() * 1e-14)


@pytest.mark.parametrize(("old", "new"), [(0.001, 0.003), (0.001, 1e6 / 3), (0.3, 0.001), (1e6 / 3, 0.001)])
def test_weights_can_be_set_while_input_is_on_its_way(reference, tmp_path, old, new):
    net, source, cells = _network(times=(1, 4))
    edges = net.connect(source, cells, "x", sn.OneToOne(), weight=old, delay=4 * ms, exact=True)
    sim = reference(net, precision="float64")
    sim.run(2 * ms)
    sim.set(edges, "weight", new)
    sim.save(tmp_path / "saved.h5")
    arrived = []
    for each in (sim, sn.Simulation.load(tmp_path / "saved.h5", device="reference")):
        for _ in range(2):
            each.run(4 * ms)
            arrived.append(each.get("cells", "x")[0, 0])
            each.set("cells", "x", 0)
    assert arrived[:2] == arrived[2:]
    assert arrived[:2] == pytest.approx(
        [old, new], rel=0, abs=0 if 0.001 < old / new < 1000 else max(old, new) * 2.0**-56
    )


def test_each_realization_gets_the_weights_that_it_would_have_alone(reference):
    net, source, cells = _network(names="xy")
    weights = np.array([0.001, 0.002, 1e9 / 7, 0])
    edges = net.connect(source, cells, "x", sn.OneToOne(), weight=0.5, exact=True)
    sim = reference(net, 4, precision="float64")
    sim.set(edges, "weight", sn.PerRealization(weights))
    sim.run(3 * ms)
    assert_array_equal(sim.get(cells, "x")[:, 0], weights)
    net.remove(edges)
    for name, synapse in (("x", None), ("y", sn.Synapse())):
        net.connect(source, cells, name, sn.OneToOne(), weight=sn.PerRealization(weights), exact=True, synapse=synapse)
    sim = reference(net, 4, precision="float64")
    sim.run(3 * ms)
    assert_array_equal([sim.get(cells, name)[:, 0] for name in "xy"], [weights, weights])
