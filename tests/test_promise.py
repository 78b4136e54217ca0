"""Same network, same seed, same precision: the same bits."""

from functools import cache

import numpy as np
import pytest
from conftest import DEVICES, KERNELS, on_all_kernels
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import alone, coupled, mixed, state_of

import spikenet as sn
from spikenet.backends.opencl.runtime import launcher, tuning
from spikenet.backends.opencl.shape import KernelShape, Shape
from spikenet.networks import coba, cuba
from spikenet.units import Hz, ms, mV, pA

pytestmark = pytest.mark.every_schedule
DURATION = 20 * ms


@cache
def expected(precision="float32"):
    sim = sn.Simulation(mixed(), 3, seed=7, device="reference", precision=precision)
    result = sim.run(DURATION)
    assert all(len(result.spikes(name)) > 3 for name in sim.network.populations)
    return result.digest(), state_of(sim)


@on_all_kernels
@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_on_every_device_and_schedule(kernel, precision):
    sim = sn.Simulation(mixed(), 3, seed=7, precision=precision, **kernel)
    result = sim.run(DURATION)
    assert result.bit_exact
    assert (result.digest(), state_of(sim)) == expected(precision)


@pytest.mark.parametrize(
    "shape",
    [
        Shape(KernelShape(True, 4)),
        Shape(KernelShape(False, 16, owns_targets=True), groups=5),
        Shape(KernelShape(True, 2, group=64, lanes=8, one_round=False)),
        Shape(KernelShape(True, 3, group=256, lanes=64)),
        Shape(KernelShape(False, 4, group=32, lanes=32)),
        Shape(KernelShape(False, 1, group=128, lanes=2, owns_targets=True), groups=4),
    ],
    ids=str,
)
def test_with_any_vector_width_or_group_size(fast, monkeypatch, shape):
    monkeypatch.setattr(tuning, "choose_shape", lambda *_: shape)
    sim = fast(mixed(), 3, seed=7)
    assert (sim.run(DURATION).digest(), state_of(sim)) == expected()


@pytest.mark.parametrize("cuts", [[1, 0.5, 0, 18.5], [0.1] * 200], ids=["uneven", "single steps"])
def test_however_a_run_is_cut(simulate, cuts):
    sim = simulate(mixed(), 3, seed=7)
    joined = sn.Result.concatenate([sim.run(length * ms) for length in cuts])
    assert (joined.digest(), state_of(sim)) == expected()


@cache
def expected_of_coupled(precision):
    sim = sn.Simulation(coupled(), 3, device="reference", precision=precision)
    result = sim.run(8 * ms, progress=False)
    assert all(len(result.spikes(name)) > 3 for name in sim.network.populations)
    return result.digest(), state_of(sim)


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_with_junctions_and_graded_sums(kernel, precision):
    sim = sn.Simulation(coupled(), 3, precision=precision, **kernel)
    joined = sn.Result.concatenate([sim.run(steps * sim.network.dt) for steps in (1, 6, 313)])
    assert (joined.digest(), state_of(sim)) == expected_of_coupled(precision)


@pytest.mark.parametrize("spins", [0, 2**22])
def test_with_cores_that_meet_or_leave_their_work_to_each_other(device, monkeypatch, spins):
    if not tuning.cores_can_meet(device.handle):
        pytest.skip("needs a CPU")
    kernel = KernelShape(False, 8, owns_targets=True, can_persist=True)
    monkeypatch.setattr(
        tuning, "choose_shape", lambda plan, *_: Shape(kernel, 5, plan.shortest_lag, is_persistent=True)
    )
    monkeypatch.setattr(launcher, "_CPU_SPINS", spins)
    sim = sn.Simulation(coupled(), 3, device=device.handle)
    joined = sn.Result.concatenate([sim.run(steps * sim.network.dt) for steps in (1, 6, 313)])
    assert (joined.digest(), state_of(sim)) == expected_of_coupled("float32") and joined.bit_exact
    sim = sn.Simulation(mixed(), 3, seed=7, device=device.handle)
    assert (sim.run(DURATION).digest(), state_of(sim)) == expected()


def test_a_realization_alone_or_in_any_batch(simulate):
    def outcome(realizations):
        sim = simulate(mixed(), realizations, seed=7)
        result, row = sim.run(DURATION), list(sim.realizations).index(2)
        return result.spikes("c", 2).steps.tolist(), result.trace("a", "v").values[row].tobytes()

    assert outcome([2]) == outcome(3) == outcome([4_000_000_000, 2, 0])


def test_a_slow_neighbour_changes_nothing(simulate):
    def end_of_first(taus):
        net, cells = alone(sn.Neuron("dx/dt = (1 - x)/tau : 1 \n tau : ms"), 2, tau=taus * ms, x=0.3)
        sim = simulate(net)
        sim.run(5 * ms)
        return sim.get(cells, "x")[0, 0]

    assert end_of_first([3, 4]) == end_of_first([3, 1e5])


def test_whatever_is_recorded(simulate):
    sim = simulate(mixed(record=False), 3, seed=7)
    sim.run(DURATION)
    assert state_of(sim) == expected()[1]


def test_whatever_else_is_in_the_network(reference):
    net = mixed()
    extra = net.poisson_source("extra", 9, 500 * Hz)
    net.connect(extra, net.population("sink", 4, sn.models.LIFExp()), "i_e", sn.FixedTotal(9), weight=1 * pA)
    assert reference(net, 3, seed=7).run(DURATION).digest() == expected()[0]


@settings(max_examples=25)
@given(st.randoms(use_true_random=False), st.booleans(), st.booleans())
def test_in_whatever_order_edges_are_listed(random, draw_weights, draw_delays):
    rng = np.random.default_rng(1)
    pre, post = rng.integers(0, 6, (2, 80))
    weights, delays = rng.normal(1, 2, 80), rng.uniform(0, 1, 80)

    def digest(order):
        net, cells = alone(sn.models.LIFDelta(), 6, i_ext=np.linspace(2000, 4000, 6) * pA)
        weight = sn.Normal(1 * mV, 2 * mV) if draw_weights else weights[order] * mV
        delay = sn.Uniform(0 * ms, 1 * ms) if draw_delays else delays[order] * ms
        net.connect(cells, cells, "v", sn.Edges(pre[order], post[order]), weight=weight, delay=delay)
        net.record(cells, "v")
        return sn.Simulation(net, device="reference").run(8 * ms).digest()

    assert digest(random.sample(range(80), 80)) == digest(np.arange(80))


MODELS = [
    (sn.models.LIFDelta(refractory=0.3 * ms), "v", 3 * mV, 2500 * pA),
    (sn.models.LIFExp(), "i_e", 400 * pA, 1500 * pA),
    (sn.models.LIFConductance(refractory=0 * ms), "g_i", 4 * sn.units.nS, 1500 * pA),
    (sn.models.Izhikevich(noise=5), "i_syn", 2, 30),
]
RULES = [sn.AllToAll(), sn.FixedProbability(0.3), sn.FixedInDegree(3), sn.FixedOutDegree(37), sn.FixedTotal(50)]
RULES += [sn.Pairwise("abs(i - j) < 9", p="1/(1 + j % 3)"), sn.FixedOutDegree(sn.Gamma(2, 3))]


@st.composite
def networks(draw):
    net, targets = sn.Network(), []
    for k in range(draw(st.integers(1, 3))):
        model, variable, weight, drive = draw(st.sampled_from(MODELS))
        size = draw(st.sampled_from([1, 7, 16, 33, 150]))
        cells = net.population(f"p{k}", size, model, i_ext=sn.Uniform(drive, 2 * drive))
        targets.append((cells, variable, weight))
        net.record(
            cells[:: draw(st.integers(1, 9))], "v", every=draw(st.integers(1, 7)) * net.dt, mean=draw(st.booleans())
        )
    if draw(st.booleans()):
        net.poisson_source("noise", 11, draw(st.sampled_from([100, 30_000])) * Hz)
    for _ in range(draw(st.integers(1, 5))):
        pre = draw(st.sampled_from(list(net.populations.values())))
        post, variable, weight = draw(st.sampled_from(targets))
        weight = draw(st.sampled_from([weight / 8, sn.Uniform(-weight / 8, weight / 4)]))
        delay = draw(st.sampled_from([None, 0.1 * ms, 0.8 * ms, sn.Uniform(0 * ms, 2 * ms)]))
        sources = pre[draw(st.integers(0, len(pre) - 1)) :]
        net.connect(sources, post, variable, draw(st.sampled_from(RULES)), weight=weight, delay=delay)
    for population in net.populations.values():
        net.record_spikes(population)
    return net


@pytest.mark.parametrize("batch", range(4))
def test_random_networks(device, batch):
    kernels = [variant for variant in KERNELS if variant.device is device]
    variants = kernels[batch::4] or kernels

    @settings(max_examples=8 if device is DEVICES[0] else 4)
    @given(
        networks(),
        st.sampled_from(variants),
        st.sampled_from(["float32", "float64"]),
        st.integers(1, 3),
        st.integers(0, 99),
    )
    def agrees(net, variant, precision, realizations, seed):
        with variant.in_force():
            verdict = sn.verify(net, 12 * ms, realizations, seed=seed + batch, precision=precision, **variant.options)
        assert verdict, str(verdict)

    agrees()


STORED = {
    ("mixed", "float32"): "130aa3cedf1aa5f6",
    ("mixed", "float64"): "ab532d659b1ec5b3",
    ("coba", "float32"): "ef160fb5ad03b8c7",
    ("coba", "float64"): "ef160fb5ad03b8c7",
    ("coupled", "float32"): "2ddccf151628fba9",
    ("cuba", "float32"): "8fd2925c49d1f1d5",
}


@pytest.mark.parametrize(("name", "precision"), STORED)
def test_stored_digests(simulate, name, precision):
    """These hold on every machine. A change that alters one alters users' results."""
    net = {"mixed": mixed, "coba": coba.build, "cuba": cuba.build, "coupled": coupled}[name]()
    assert simulate(net, 2, seed=1, precision=precision).run(1000 * net.dt).digest()[:16] == STORED[name, precision]


def test_verify_names_the_first_difference(device, monkeypatch):
    from spikenet.backends.opencl.runtime.engine import OpenCL

    honest = OpenCL.snapshot

    def faulty(engine):
        snapshot = honest(engine)
        if snapshot.step > 300:
            snapshot.state[0]["g_i"][1, 17] += 1
        return snapshot

    monkeypatch.setattr(OpenCL, "snapshot", faulty)
    verdict = sn.verify(coba.build(100), 50 * ms, [5, 8], device=device.handle)
    assert not verdict
    assert "in step 300: 'g_i' of population 'cells', neuron 17, realization 8" in str(verdict)
