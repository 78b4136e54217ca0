"""Realizations of a small network share a row of the device, and give the same bits as in rows of their own."""

from functools import cache
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest
import random_models
from conftest import ALL_KERNELS
from samples import alone, state_of

import spikenet as sn
from spikenet.backends.bundling import plans
from spikenet.backends.bundling.bundles import Bundles
from spikenet.backends.bundling.engine import Bundling
from spikenet.backends.opencl.runtime.bundle_size import choose_bundles
from spikenet.backends.reference.engine import Reference
from spikenet.base.arrays import F32, F64
from spikenet.lowering.values.fixed_point import quantize, quantize_each
from spikenet.running import choice
from spikenet.units import Hz, ms, mV, nS, pA

REALIZATIONS = 75  # It fills no whole number of rows.
CELL = sn.Neuron(
    """
    dv/dt = (drive - v + (i_syn + i_gap + i_sum + i_ext)/(10*nS)) / (2*ms) + mV*xi/sqrt(ms) : mV
    di_syn/dt = -i_syn / ms : pA
    i_gap : pA
    i_sum : pA
    i_ext : pA
    drive : mV
    s : 1
    """,
    update="s = v / (9*mV)",
    threshold="v > 15*mV",
    reset="v = 0*mV",
    method="euler",
)


def sweep(low, high, unit, *shape):
    return sn.PerRealization(np.random.default_rng(1).uniform(low, high, (REALIZATIONS, *shape)) * unit)


def circuit():
    """Every kind of input, edge, sweep and recording that bundles."""
    net, rng = sn.Network(), np.random.default_rng(2)
    wave = sn.Sampled(rng.uniform(0, 90, (4, 6)) * pA, every=0.7 * ms)
    cells = net.population("cells", 6, CELL, v=sn.Uniform(0 * mV, 15 * mV), drive=sweep(10, 30, mV), i_ext=wave)
    noise = net.poisson_source("noise", 1, sweep(0, 9000, Hz))
    times = [rng.integers(0, 30, k % 4) * 0.1 * ms for k in range(REALIZATIONS)]
    given = net.spike_source(
        "given", 2, sn.PerRealization([np.arange(len(x)) % 2 for x in times]), sn.PerRealization(times)
    )
    net.connect(noise, cells, "i_syn", sn.AllToAll(), weight=sn.Uniform(0 * pA, 9 * pA), delay=0.3 * ms)
    net.connect(given, cells, "v", sn.AllToAll(), weight=sweep(-1, 3, mV), delay=sweep(0, 1, ms), name="swept")
    net.connect(cells, cells, "i_syn", sn.Edges([0, 5, 5], [1, 0, 2]), weight=sweep(0, 50, pA, 3), name="listed")
    net.couple(cells, sn.Lattice((2, 3)), sn.junctions.Ohmic(sweep(0, 2, nS)))
    net.sum(cells[1:], "s", cells, "i_sum", sn.AllToAll(), weight=2 * pA)
    net.sum(cells, "s", cells, "i_sum", sn.Edges([0, 1, 4], [2, 2, 3]), weight=sweep(0, 9, pA, 3))
    net.poisson_input(cells, "i_syn", rate=3000 * Hz, weight=sweep(1, 5, pA))
    for k in range(9):  # So many become a stack.
        net.pulses(cells[k % 3 : 5], "i_ext", amplitude=sweep(0, 9 * k, pA), start=sweep(0, k / 3, ms), width=1 * ms)
    net.record_spikes(cells[1:], variables="i_syn")
    net.record_spikes(given)
    net.record(cells[[4, 1]], "v", every=0.2 * ms)
    net.record(cells, "i_syn", mean=True)
    net.record_counts(cells, 1.3 * ms)
    net.record_counts(noise, 1 * ms, pooled=True)
    return net


def outcome(sim):
    """With changes while spikes are on their way."""
    results = [sim.run(1.5 * ms, progress=False)]
    sim.set("cells", "drive", sweep(20, 40, mV, 6))
    sim.set("cells", "v", "v + rand()*mV")
    sim.set("swept", "weight", sweep(0, 2, mV))
    results.append(sim.run(2 * ms, progress=False))
    return sn.Result.concatenate(results).digest(), state_of(sim)


@cache
def expected():
    return outcome(sn.Simulation(circuit(), REALIZATIONS, seed=3, device="reference"))


@pytest.fixture
def bundled_reference(monkeypatch):
    """`Simulation` on the reference, with two realizations to a row. It compiles nothing."""

    def simulation(*arguments, **options):
        with monkeypatch.context() as patch:
            patch.setattr(choice, "Reference", lambda: Bundling(Reference(), lambda x: Bundles(len(x.realizations), 2)))
            return sn.Simulation(*arguments, device="reference", **options)

    return simulation


@pytest.fixture
def in_bundles(monkeypatch):
    """A device with many units would give each of so few realizations its own."""
    monkeypatch.setattr(choice, "choose_bundles", lambda plan, *_: Bundles(len(plan.realizations), 32))


@pytest.mark.parametrize("is_gpu", [False, True])
def test_only_many_realizations_of_a_small_network_are_bundled(reference, is_gpu):
    def chosen(net, realizations):
        device = SimpleNamespace(max_compute_units=132 if is_gpu else 4)
        return choose_bundles(reference(net, realizations)._loaded.engine.plan, device, is_gpu)

    learning, cells = alone(sn.models.LIFDelta(), 2)
    rule = sn.synapses.STDP(a_plus=1 * mV, a_minus=1 * mV, w_max=9 * mV)
    learning.connect(cells, cells, "v", sn.AllToAll(), weight=1 * mV, synapse=rule)
    one, many = (alone(sn.models.LIFDelta(), size)[0] for size in (1, 100))
    assert chosen(one, 5000).copies >= 32
    assert [chosen(one, 8), chosen(many, 5000), chosen(learning, 5000)] == [None] * 3


@pytest.mark.usefixtures("in_bundles")
@pytest.mark.parametrize("gpu_kernel", [False, True])
def test_a_small_circuit_is_bundled_and_keeps_its_bits(device, gpu_kernel):
    variants = [x for x in ALL_KERNELS if x.device is device and (device.is_gpu or x.gpu_kernel == gpu_kernel)]
    for variant in variants[gpu_kernel::2]:
        with variant.in_force():
            sim = sn.Simulation(circuit(), REALIZATIONS, seed=3, **variant.options)
            assert outcome(sim) == expected()
        assert "bundles of" in str(sim.summary())


def test_long_tables_and_values_that_stop_being_swept(bundled_reference, reference, monkeypatch):
    def changed(sim):
        sim.set("cells", "drive", 25 * mV)
        sim.inject("given", [1, 0], [0, 0.4] * ms)
        return sim.run(1.5 * ms, progress=False).digest()

    monkeypatch.setattr(plans, "_SHORT_TABLE", 12)
    assert changed(bundled_reference(circuit(), [7, 0, 74])) == changed(reference(circuit(), [7, 0, 74]))


def test_a_random_network_with_clock_driven_synapses(bundled_reference, reference, monkeypatch):
    monkeypatch.setattr(random_models, "SIZES", [1, 3, 17])
    monkeypatch.setattr(random_models, "note", lambda _: None)
    net = random_models.random_network(Random(2), ["static", "noisy", "graded"])
    ours, theirs = (make(net, 3).run(2 * ms, progress=False).digest() for make in (bundled_reference, reference))
    assert ours == theirs


def diverging():
    """Cell 1 grows without bound, sooner or later, while cell 0 spikes and drives it."""
    model = sn.Neuron(
        "dx/dt = rate*x*x/ms : 1 \n dy/dt = 1/ms : 1 \n rate : 1", threshold="y > 0.3", reset="y = 0", method="euler"
    )
    rates = np.tile([3, 0.1, 0, 9, 0.6, 0, 1], 5)
    net, cells = alone(model, 2, x=[0, 1], rate=sn.PerRealization(rates))
    weights = sn.PerRealization(np.linspace(0, 0.01, len(rates))[:, None])
    net.connect(cells, cells, "x", sn.Edges([0], [1]), weight=weights, delay=0.3 * ms)
    net.record(cells, "x")
    net.record_spikes(cells)
    net.record_counts(cells, 1 * ms)
    return net


@pytest.mark.usefixtures("in_bundles")
def test_the_first_realization_to_fail_is_named(fast, reference):
    messages = []
    for make in (fast, reference):
        with pytest.raises(sn.NumericalError, match="realization 3,") as error:
            make(diverging()).run(5 * ms, progress=False)
        messages.append(str(error.value))
    assert messages[0] == messages[1]


@pytest.mark.filterwarnings("ignore::spikenet.NumericsWarning")
@pytest.mark.usefixtures("in_bundles")
def test_the_others_go_on_beside_a_failure_and_stay_bundled(fast, reference, monkeypatch):
    def failing(make):
        sim = make(diverging(), on_failure="continue")
        results = [sim.run(length * ms, progress=False) for length in (2.2, 1.5, 0.5)]
        sim.set("cells", "y", 0.1)
        result = sn.Result.concatenate([*results, sim.run(0.5 * ms, progress=False)])
        return (result.failures, result.digest(), state_of(sim)), sim

    monkeypatch.setattr("spikenet.backends.bundling.engine._STEPS_APART", 2)
    monkeypatch.setattr("spikenet.backends.opencl.runtime.engine.longest_chunk", lambda plan: 4)
    (ours, sim), (theirs, _) = failing(fast), failing(reference)
    assert ours == theirs
    assert {failure.realization % 7 for failure in ours[0]} == {0, 3, 4, 6}
    assert "bundles of" in str(sim.summary())


@pytest.mark.parametrize("real", [F32, F64])
@pytest.mark.parametrize("targets", [[0], [0, 0, 1]])
def test_swept_weights_are_rounded_as_each_realization_is_alone(real, targets):
    rng, targets = np.random.default_rng(1), np.array(targets)
    bits = rng.integers(10, 42, (200, 1))
    weights = np.ldexp(np.rint(np.ldexp(rng.uniform(-9, 9, (200, len(targets))), bits)), -bits)
    weights[:5] = np.array([[0, 0, 0], [1, 1, 1], [2 - 2.0**-40, 0, 0], [1, 1e-12, 0.3], [1, 0.3, 1e-6]])[
        :, : len(targets)
    ]
    singly = [quantize(row, targets, real, "w") for row in weights]
    together = quantize_each(weights, real, "w", targets)
    assert together.values.tolist() == [each.values.tolist() for each in singly]
    assert together.exponent == min(each.exponent for each in singly if each.integers.any())


@pytest.mark.parametrize("delay", [sn.Uniform(0 * ms, 0.3 * ms), sweep(0, 0.3, ms)], ids=["drawn", "swept"])
def test_a_few_swept_weights_need_no_table_for_each_realization(reference, tmp_path, delay):
    def changed(division_size):
        sim = reference(net, seed=1, division_size=division_size)
        fanouts, results, read = len(sim._loaded.engine.plan.fanouts), [], []
        for name, value in (("weight", sweep(-2, 2, mV, 6)), ("delay", sweep(0, 0.5, ms, 6))):
            results.append(sim.run(0.7 * ms, progress=False))
            read += [sim.get(edges, "weight").tolist(), sim.get(edges, "delay").tolist()]
            sim.set(edges, name, value)
        sim.save(tmp_path / "checkpoint.h5", overwrite=True)
        results.append(sn.Simulation.load(tmp_path / "checkpoint.h5", device="reference").run(0.7 * ms, progress=False))
        return fanouts, read, sn.Result.concatenate(results).digest()

    net, cells = alone(sn.models.LIFDelta(refractory=0.1 * ms), 3, i_ext=[2e4, 3e4, 4e4] * pA)
    pairs = sn.Edges([2, 0, 1, 0, 1, 2], [0, 1, 0, 2, 2, 1])
    edges = net.connect(cells, cells, "v", pairs, weight=sweep(-3, 3, mV, 6), delay=delay)
    net.record(cells, "v")
    (few, *ours), (many, *theirs) = changed(None), changed(38)
    assert ours == theirs
    assert few <= 12 < many


def test_spike_trains_are_the_same_in_batches_of_any_size(reference, monkeypatch):
    def spikes(batch):
        monkeypatch.setattr("spikenet.network.spike_times._BATCH", batch)
        net = sn.Network()
        net.record_spikes(net.spike_source("given", 3, sn.PerRealization(ids), sn.PerRealization(times)))
        result = reference(net).run(1 * ms, progress=False)
        found = (result.spikes("given", row) for row in range(len(ids)))
        return [list(zip(own.steps.tolist(), own.ids.tolist(), strict=True)) for own in found]

    ids, times = [[2, 0], [], 1, [0, 2], [1]], [[0.3, 0.5] * ms, [], [0.2, 0] * ms, 0.4 * ms, [0.1] * ms]
    assert spikes(1) == spikes(3) == spikes(99) == [[(3, 2), (5, 0)], [], [(0, 1), (2, 1)], [(4, 0), (4, 2)], [(1, 1)]]
