"""What only large networks need, tried on small ones."""

from dataclasses import replace

import numpy as np
import pytest
from samples import ALWAYS_FIRING, alone, state_of

import spikenet as sn
from spikenet.backends import sampling
from spikenet.backends.fanouts import DrawnFanout
from spikenet.backends.opencl.memory import layout, synapse_tables
from spikenet.backends.opencl.runtime import launcher, tuning
from spikenet.backends.opencl.shape import KernelShape, Shape
from spikenet.networks import brunel, coba, microcircuit
from spikenet.units import ms, mV, pA

WEIGHT, DELAY = sn.Normal(40 * pA, 60 * pA), sn.TruncatedNormal(0.6 * ms, 0.3 * ms, low=0.2 * ms)


@pytest.fixture
def drawn_on_device(monkeypatch):
    monkeypatch.setattr(sampling, "FEWEST_ON_DEVICE", 100)
    monkeypatch.setattr(sampling, "LEAST_WORTH_COMPILING", 0)


def every_rule():
    net, rules = (
        sn.Network(),
        [sn.AllToAll(), sn.FixedProbability(0.2), sn.FixedInDegree(9), sn.FixedOutDegree(9), sn.FixedTotal(900)],
    )
    cell = sn.models.LIFExp(refractory=0.5 * ms)
    a, b = (
        net.population(name, size, cell, v=sn.Normal(-55 * mV, 3 * mV), i_ext=1500 * pA)
        for name, size in [("a", 150), ("b", 37)]
    )
    for rule in rules:
        net.connect(a[:3:-2], a[20:], "i_e", rule, weight=WEIGHT, delay=DELAY, self_connections=False)
        net.connect(b, a, "i_i", rule, weight=-30 * pA, delay=0.3 * ms)
    net.connect(a, b, "v", rules[1], weight=0.1 * mV, delay=DELAY, name="jumps")
    net.connect(a, b, "i_e", sn.Edges([3, 1], [0, 5]), weight=[70, 80] * pA, delay=0.4 * ms)
    net.record_spikes(a)
    net.record(b, "v")
    return net


def test_the_device_draws_the_references_bits(kernel, reference, drawn_on_device):
    sims = [make(every_rule(), 2, seed=3) for make in (reference, lambda *a, **k: sn.Simulation(*a, **k, **kernel))]
    assert sum(isinstance(each, DrawnFanout) for each in sims[1]._loaded.engine.plan.fanouts) == 11
    digests = []
    for sim in sims:
        first = sim.run(5 * ms)
        sim.set("jumps", "weight", sn.Uniform(-1 * mV, 1 * mV))
        digests.append(sn.Result.concatenate(first, sim.run(5 * ms)).digest())
    assert digests[0] == digests[1] and state_of(sims[0]) == state_of(sims[1])
    assert sims[0].connections("jumps").weight.tolist() == sims[1].connections("jumps").weight.tolist()


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_tables_larger_than_one_buffer(simulate, reference, drawn_on_device, monkeypatch, precision):
    monkeypatch.setattr(layout, "matrices_of", lambda *_: {})  # Matrices have a test of their own.
    monkeypatch.setattr(synapse_tables, "MOST_IN_A_BANK", 3000)
    sim = simulate(every_rule(), precision=precision)
    assert sim.run(8 * ms).digest() == reference(every_rule(), precision=precision).run(8 * ms).digest()
    assert sim.schedule == "reference" or all(f"{kind}2" in sim.source for kind in ("uniform", "individual"))


@pytest.mark.parametrize(("weight", "delay", "size"), [(WEIGHT, DELAY, 8), (1 * pA, 1 * ms, 2)])
def test_bytes_for_each_synapse(fast, weight, delay, size):
    net, cells = alone(sn.models.LIFExp(), 500)
    net.connect(cells, cells, "i_e", sn.FixedInDegree(200), weight=weight, delay=delay)
    summary = fast(net).summary()
    assert summary.memory["synapses"] == 100_000 * size
    assert "100,000 event-driven synapses" in repr(summary) and summary.schedule in repr(summary)


def test_populations_of_one_model_share_their_code(fast):
    def source(count):
        net = sn.Network()
        groups = [net.population(f"p{k}", 20 + k, sn.models.LIFExp(tau_m=(5 + k / 10) * ms)) for k in range(count)]
        for k in range(10 * count):
            net.connect(groups[k // 10], groups[k * 7 % count], "i_e", sn.FixedProbability(0.2), weight=WEIGHT)
        return fast(net, schedule="stepped").source

    assert source(100).count("case ") == source(3).count("case ")


def test_a_network_that_cannot_fit_is_refused_with_both_sizes(fast):
    net, cells = alone(sn.models.LIFExp(), 10**6)
    net.connect(cells, cells, "i_e", sn.FixedProbability(0.5), weight=WEIGHT)
    with pytest.raises(sn.CapacityError, match=r"500,000,000,000 synapses, needs 4,000\.0 GB.* \d+\.\d GB"):
        fast(net)
    net, cells = alone(sn.models.LIFExp(), 3000)
    net.connect(cells, cells, "i_e", sn.OneToOne(), weight=1 * pA, delay=3000 * ms)
    with pytest.raises(sn.CapacityError, match=r"1,999 realizations that wait their turn needs 7\d\d\.\d GB"):
        fast(net, 2000, division_size=1)


def test_one_launch_takes_as_many_steps_as_the_delays_allow(fast, reference):
    for net, steps in [(brunel.build("B", 300), 15), (coba.build(300), 1), (every_rule(), 2)]:
        sim = fast(net, schedule="stepped")
        assert f"{steps} step(s) to a window" in sim.summary().layout
        joined = sn.Result.concatenate([sim.run(length * ms) for length in (0.7, 3.1, 8.2)])
        assert joined.digest() == reference(net).run(12 * ms).digest()


def test_a_barrier_that_some_group_never_reaches_is_survived(device, reference, monkeypatch):
    """Far more groups than can run at once stand in for another process that holds part of the card."""
    groups = 100 * device.handle.max_compute_units
    kernel = KernelShape(False, 1, 32, 32, can_persist=True, has_ptx=tuning.is_tested_for_persistence(device.handle))
    monkeypatch.setattr(tuning, "choose_shape", lambda *_: Shape(kernel, groups, is_persistent=True))
    monkeypatch.setattr(launcher, "MAX_SPINS", 10_000)
    sim = sn.Simulation(coba.build(500, 40), device=device.handle)
    assert sim.schedule == "persistent"
    assert sim.run(10 * ms).digest() == reference(coba.build(500, 40)).run(10 * ms).digest()
    assert sim.schedule == "stepped"


def test_persistent_is_refused_where_it_is_untested(device, monkeypatch):
    if tuning.is_tested_for_persistence(device.handle) or tuning.cores_can_meet(device.handle):
        assert sn.Simulation(coba.build(100), device=device.handle, schedule="persistent").schedule == "persistent"
    for name in ("is_tested_for_persistence", "cores_can_meet"):
        monkeypatch.setattr(tuning, name, lambda _: False)
    with pytest.raises(sn.DeviceError, match="not tested on"):
        sn.Simulation(coba.build(100), device=device.handle, schedule="persistent")


def test_one_large_network_takes_every_core(fast):
    sim = fast(microcircuit.build(0.02), schedule="auto")
    device = sim._loaded.engine._device
    if device.is_gpu or device.handle.max_compute_units < 2:
        pytest.skip("needs a CPU with several cores")
    large = replace(sim._loaded.engine.plan, fanouts=sim._loaded.engine.plan.fanouts * 50)
    assert tuning.choose_shape(large, device.handle, "auto").groups == device.handle.max_compute_units


def test_a_full_log_within_a_window_loses_nothing(kernel, monkeypatch):
    monkeypatch.setattr("spikenet.backends.opencl.runtime.recorder._LOG_EVENTS", 1000)
    net, cells = alone(ALWAYS_FIRING, 300)
    net.connect(cells, net.population("sink", 300, sn.Neuron("n : 1")), "n", sn.AllToAll(), weight=1, delay=0.6 * ms)
    net.record_spikes(cells)
    sim = sn.Simulation(net, **kernel)
    assert np.bincount(sim.run(5 * ms).spikes(cells).steps).tolist() == [0] + [300] * 50
    assert (sim.get("sink", "n") == 43 * 300).all()
