"""Many inputs or recordings are data, and many changes between runs move little. Neither alters a bit."""

import numpy as np
import pytest
from conftest import KERNELS

import spikenet as sn
from spikenet.lowering.code import stacks, step_inputs
from spikenet.lowering.passes import traces
from spikenet.units import Hz, ms, mV, pA

MODEL = sn.Neuron(
    """
    dv/dt = (drive - v + (i_ext + i_syn) / (10*nS)) / (5*ms) : mV (unless refractory)
    di_syn/dt = -i_syn / ms : pA
    dslow/dt = -slow / (100*second) : mV
    i_ext : pA
    """,
    parameters={"drive": 3 * mV},
    threshold="v > 10*mV",
    reset="v = 0*mV",
    refractory=0.3 * ms,
)
#: A CPU's own kernel on one schedule and the GPU's on the other; all of a real GPU's.
SOME_KERNELS = [x for x in KERNELS if x.device.is_gpu or x.gpu_kernel == (x.schedule == "stepped")]
on_two_kernels = pytest.mark.parametrize("kernel", SOME_KERNELS, ids=str, indirect=True)


def network(calls=9):
    net, rng = sn.Network(), np.random.default_rng(1)
    cells = net.population("cells", 40, MODEL, i_ext=sn.Uniform(0 * pA, 50 * pA), slow=1 * mV)
    for k in range(calls):
        some, own, start = cells[rng.permutation(40)[:9]], cells[3 * k % 36 : 3 * k % 36 + 3], 0.17 * k * ms
        series = sn.Sampled(rng.uniform(0, 9, 5) * mV, 0.5 * ms)
        train = [{}, {"period": 0.7 * ms}, {"period": 0.45 * ms, "count": 2}][k % 3]
        amplitude = sn.PerRealization([31.7, 2.9] * pA) if k == 4 else sn.Normal(90 * pA, 70 * pA)
        net.pulses(some, "i_ext", amplitude=amplitude, start=start, width=0.25 * ms, name=f"pulse {k}", **train)
        net.pulses(cells, "drive", amplitude=series if k == 2 else 1.1 * k * mV, start=start, width=1 * ms)
        span = [{}, {"start": start}, {"stop": start}][k % 3]
        net.sine(own if k % 4 else cells, "i_ext", amplitude=7.7 * pA, frequency=90 * k * Hz, phase=k, **span)
        net.clamp(some, "slow", series if k == 3 else k * mV, start=start, stop=start + 0.6 * ms, name=f"clamp {k}")
        net.clamp(own, "v", 0.7 * k * mV, start=start, stop=start + 0.2 * ms)
        net.poisson_input(own, "i_syn", rate=(1 + k) * 900 * Hz, weight=(k - 3.3) * pA, name=f"events {k}")
        net.poisson_input(some, "slow", rate=sn.Uniform(0 * Hz, 2000 * Hz), weight=1e-4 * mV)
        net.record(some, "v", every=(1 + k % 3) * 0.1 * ms, start=0.1 * k * ms, mean=k % 2 == 0)
        net.record(own, "i_ext", start=0.2 * k * ms, stop=(0.2 * k + 0.1 + k % 2) * ms)
    net.record(cells, "slow")
    net.record_spikes(cells)
    return net


def outcome(**options):
    sim = sn.Simulation(network(), seed=2, **options)
    first = sim.run(0.8 * ms)
    sim.set("pulse 1", "start", 1.4 * ms)
    sim.set("clamp 4", "value", -2 * mV)
    sim.set("events 5", "rate", 20 * Hz)
    state = sim.get("cells", "slow").tobytes()
    return first.digest(), state, sim.run(1.7 * ms).digest(), sim.get("cells", "i_syn").tobytes()


@pytest.fixture(scope="module")
def as_code():
    with pytest.MonkeyPatch.context() as patch:
        for module, name in ((stacks, "MOST_UNSTACKED"), (step_inputs, "MOST_UNSTACKED"), (traces, "MOST_APART")):
            patch.setattr(module, name, 1000)
        return outcome(device="reference")


@pytest.fixture(autouse=True)
def _stack_few_poisson_inputs(monkeypatch):
    monkeypatch.setattr(step_inputs, "_MOST_POISSON_UNSTACKED", 0)


def test_the_reference_gives_the_same_bits_from_data(as_code):
    assert outcome(device="reference") == as_code


@on_two_kernels
def test_a_kernel_gives_the_same_bits_from_data(kernel, as_code):
    assert outcome(**kernel) == as_code


def test_the_code_does_not_grow_with_the_calls():
    few, many = (sn.Simulation(network(n), device="reference")._loaded.lowered.plan for n in (18, 27))
    assert len(many.traces) == len(few.traces) == 3
    assert len(many.populations[0].tables) <= len(few.populations[0].tables)


def test_traces_stay_apart_where_a_joint_one_would_be_far_larger():
    net = sn.Network()
    cells = net.population("cells", 5000, MODEL)
    net.record(cells, "v", every=100 * ms)
    for k in range(20):
        net.record(cells[k], "v")
    recorded = sn.Simulation(net, device="reference")._loaded.lowered.plan.traces
    assert [(len(x.neurons), x.steps.step) for x in recorded] == [(20, 1), (5000, 1000)]


def with_long_delays(**options):
    """Returns what came of some changes, and how often the input on its way was fetched for them."""
    net = sn.Network()
    cells = net.population("cells", 70, MODEL, i_ext=sn.Uniform(150 * pA, 250 * pA), v=sn.Uniform(0 * mV, 10 * mV))
    cue, delay = net.spike_source("cue", 3), sn.Uniform(0.3 * ms, 4 * ms)
    net.connect(cue, cells, "i_syn", sn.FixedProbability(0.5), weight=50 * pA, delay=delay)
    net.connect(cells, cells, "i_syn", sn.FixedInDegree(5), weight=7 * pA, delay=delay, name="own")
    net.record(cells, "i_syn")
    sim, fetched, digests = sn.Simulation(net, 2, seed=1, **options), [], []
    engine, pending = sim._loaded.engine, sim._loaded.engine.pending
    engine.pending = lambda: fetched.append(1) or pending()
    for weight in (9, -5, 0.3):
        digests.append(sim.run(1.3 * ms).digest())
        sim.inject(cue, [0, 2, 2], sim.t)
        digests.append(sim.run(0.1 * ms).digest())
        sim.inject(cue, sn.PerRealization([[0], [1, 2]]), sim.t)
        sim.set("own", "weight", weight * pA)
    return [*digests, sim.run(4.5 * ms).digest()], len(fetched)


@on_two_kernels
def test_input_on_its_way_stays_on_the_device_until_a_weight_needs_finer_quanta(kernel, monkeypatch):
    monkeypatch.setattr("spikenet.running.loaded_division._FEW_PENDING", 0)
    assert with_long_delays(**kernel) == (with_long_delays(device="reference")[0], 1)
