import numpy as np
import pytest
from samples import COUNTER, alone, mixed, source_into, state_of

import spikenet as sn
from spikenet.networks import coba
from spikenet.units import Hz, kHz, ms, mV, nS, pA


def test_setting_a_value_equals_declaring_it(simulate):
    def network(**values):
        net, cells = alone(sn.models.LIFExp(), 5, **values)
        net.record(cells, "v")
        return net

    values = {
        "tau_m": [5, 6, 7, 8, 9] * ms,
        "i_ext": 900 * pA,
        "refractory": 0.3 * ms,
        "v": sn.Uniform(-70 * mV, -50 * mV),
    }
    sim = simulate(network(), 2)
    for name, value in values.items():
        sim.set("cells", name, value)
    assert sim.run(20 * ms).digest() == simulate(network(**values), 2).run(20 * ms).digest()


def test_set_takes_selections_realizations_and_expressions(simulate):
    net, cells = alone(sn.Neuron("dx/dt = k/ms : 1", {"k": 0}), 3)
    sim = simulate(net, 2)
    sim.set(cells[[2, 0]], "k", [[1, 2], [3, 4]])
    sim.run(1 * ms)
    sim.set(cells[1:], "x", "x + 10*i + t/ms")
    np.testing.assert_allclose(sim.get(cells, "x"), [[2, 11, 22], [4, 11, 24]], rtol=1e-6)
    assert sim.get(cells[::-1], "k").tolist() == [[1, 0, 2], [3, 0, 4]]


def test_a_series_that_is_set_starts_then(simulate):
    net, cells = alone(sn.Neuron("x : 1"), 2, x=7)
    net.record(cells, "x")
    sim = simulate(net)
    sim.run(0.5 * ms)
    sim.set(cells[1], "x", sn.Sampled([1, 2], every=0.2 * ms))
    assert sim.run(0.5 * ms).trace(cells, "x").values[0].T.tolist() == [[7] * 5, [1, 1, 2, 2, 2]]


def test_writing_back_what_was_read_changes_nothing(simulate):
    net = mixed()
    touched, untouched = simulate(net, 2), simulate(net, 2)
    for sim in (touched, untouched):
        sim.run(8 * ms)
    for name in ("v", "theta", "last", "tau", "sigma"):
        touched.set("a", name, touched.get("a", name, units=True))
    for projection in net.projections:
        touched.set(projection, "weight", touched.get(projection, "weight", units=True))
    assert touched.run(8 * ms).digest() == untouched.run(8 * ms).digest()
    assert state_of(touched) == state_of(untouched)


@pytest.mark.parametrize("later", [1e-4, 3, 1e6])
def test_spikes_in_flight_keep_their_weight(simulate, later):
    net, cells, synapse = source_into(COUNTER, "n", times=[1, 4] * ms, weight=0.7, delay=5 * ms)
    sim = simulate(net)
    weights = [sim.connections(synapse).weight[0]]
    sim.run(3.1 * ms)
    sim.set(synapse, "weight", later)
    weights.append(sim.connections(synapse).weight[0])
    assert weights[1] == pytest.approx(later, rel=2**-16)
    for weight in weights:
        sim.set(cells, "n", 0)
        sim.run(3 * ms)
        assert sim.get(cells, "n").item() == np.float32(weight)


def test_injected_spikes_equal_declared_ones(simulate):
    def network(ids, times):
        net, cells = alone(sn.models.LIFDelta(), 2)
        source = net.spike_source("in", 2, ids, times * ms)
        net.connect(source, cells, "v", sn.AllToAll(), weight=9 * mV, delay=[0, 0.1, 0.4, 0] * ms)
        net.record(cells, "v")
        net.record_spikes(source)
        net.record_counts(source, 0.5 * ms)
        return net

    whole = simulate(network([0, 1, 0, 1, 1, 0, 0], [0.5, 1, 1, 1, 1.7, 2.5, 3]), 2).run(4 * ms)
    sim = simulate(network([0, 1, 0], [0.5, 1, 3]), 2)
    first = sim.run(1 * ms)
    sim.inject("in", [1, 0, 1], [1.7, 1, 1] * ms)
    sim.inject(sim.network["in"][0], 0, sim.t + 1.5 * ms)
    assert sn.Result.concatenate([first, sim.run(3 * ms)]).digest() == whole.digest()


def test_a_spike_injected_now_counts_to_the_bin_that_just_ended(reference):
    net = sn.Network()
    net.record_counts(net.spike_source("in", 1), 1 * ms, pooled=True)
    sim = reference(net)
    sim.run(2 * ms)
    sim.inject("in", 0, sim.t)
    counts = sim.run(2 * ms).counts("in")
    assert (counts.edges.tolist(), counts.rates.tolist()) == ([1, 2, 3, 4], [[1000, 0, 0]])


def test_one_row_of_weights_is_one_for_each_synapse(reference):
    net, cells = alone(sn.models.LIFExp(), 3)
    synapses = net.connect(cells, cells, "i_e", sn.Edges([0, 1, 2], [2, 0, 1]), weight=1 * pA)
    sim = reference(net, 2)
    sim.set(synapses, "weight", [[10, 20, 30]] * pA)
    assert sim.connections(synapses).weight.tolist() == [10, 20, 30]


def test_a_burst_injected_later_does_not_overflow(simulate):
    net, cells, _ = source_into(COUNTER, "n", times=0.1 * ms, weight=1)
    sim = simulate(net)
    sim.run(1 * ms)
    for time in (1 * ms, 1.5 * ms):
        sim.inject("in", np.zeros(50_000, int), time)
    sim.run(1 * ms)
    assert sim.get(cells, "n").item() == 100_001


def test_a_rate_can_be_raised_far(simulate):
    net = sn.Network()
    net.record_spikes(net.poisson_source("in", 10, 0 * Hz))
    sim = simulate(net)
    assert len(sim.run(1 * ms).spikes("in")) == 0
    sim.set("in", "rate", 1000 * kHz)
    assert len(sim.run(5 * ms).spikes("in")) == pytest.approx(50_000, rel=0.02)


def test_new_values_spikes_and_seeds_compile_nothing(device):
    def network(weight):
        net = coba.build(300, 20, w_e=weight)
        cells = net.population("more", 20, sn.models.LIFExp())
        net.connect(net.spike_source("in", 4), cells, "i_e", sn.AllToAll(), weight=5 * pA, name="feed")
        net.poisson_input(cells, "i_i", rate=10 * Hz, weight=-1 * pA, name="drive")
        net.pulses(cells, "i_ext", amplitude=1 * pA, start=1 * ms, width=1 * ms, name="pulse")
        return net

    sim = sn.Simulation(network(6 * nS), 2, device=device.handle)
    sim.inject("in", [3], [0] * ms)  # Sending at once takes a small kernel of its own, which all networks share.
    sim.run(1 * ms)
    builds = device.builds
    sim.set("cells", "g_l", 12 * nS)
    sim.set("more", "tau_m", 7 * ms)
    sim.set("more", "i_ext", np.arange(40).reshape(2, 20) * pA)
    sim.set("drive", "rate", 50 * kHz)
    sim.set("pulse", "start", 1.5 * ms)
    sim.set("excitation", "weight", 1.1 * nS)
    sim.set("feed", "weight", np.arange(80) * pA)
    sim.inject("in", [0, 1, 1], [1, 2, 2] * ms)
    sim.run(2.3 * ms)
    sn.Simulation(network(4 * nS), 3, seed=5, device=device.handle).run(1 * ms)
    assert device.builds == builds


def test_an_array_that_is_set_to_one_value_keeps_its_kernel_and_gives_that_values_bits(device, tmp_path):
    def simulation(rate, tau_m):
        net = sn.Network()
        source = net.poisson_source("source", 20, rate=rate)
        cells = net.population("cells", 20, sn.models.LIFExp(), tau_m=tau_m)
        net.connect(source, cells, "i_e", sn.FixedProbability(0.5), weight=90 * pA)
        return sn.Simulation(net, seed=1, device=device.handle)

    declared, changed = simulation(300 * Hz, 7 * ms), simulation(np.arange(20) * Hz, np.arange(1, 21) * ms)
    kernel = changed.source
    changed.set("source", "rate", 300 * Hz)
    changed.set("cells", "tau_m", 7 * ms)
    changed.run(5 * ms)
    assert changed.source == kernel != declared.source
    changed.save(tmp_path / "state.h5")
    loaded = sn.Simulation.load(tmp_path / "state.h5", device=device.handle)
    declared.run(20 * ms)
    expected = declared.get("cells", "v")
    assert np.ptp(expected) > 1
    for sim in (changed, loaded):
        sim.run(15 * ms)
        np.testing.assert_array_equal(sim.get("cells", "v"), expected)


def test_a_refused_change_loses_nothing(simulate):
    net = mixed()
    sim = simulate(net)
    first = sim.run(3 * ms)
    for part, name, value in [
        ("noise", "rate", 1e12 * Hz),
        ("a", "v", 1e300 * mV),
        ("a", "v", "sqrt(-v/mV - 99)*mV"),
        ("a->b.x_e", "weight", np.r_[np.full(9, 1e-30), np.ones(288)] * pA),
    ]:
        with pytest.raises(sn.SpikenetError):
            sim.set(part, name, value)
    assert sn.Result.concatenate(first, sim.run(3 * ms)).digest() == simulate(net).run(6 * ms).digest()


def test_later_edits_reach_neither_a_network_nor_a_simulation(reference):
    start = np.array([1.0, 2.0])
    net, cells = alone(COUNTER, 2, n=start)
    start[:] = 0
    sim = reference(net)
    late = net.population("late", 1, COUNTER)
    sim.get(cells, "n")[:] = 0
    assert sim.get(cells, "n").tolist() == [[1, 2]]
    with pytest.raises(sn.InputError, match="added later"):
        sim.get(late, "n")


@pytest.mark.parametrize("model", ["LIFExp", "LIFConductance", "AdEx", "Izhikevich", "HodgkinHuxley"])
def test_setting_any_parameter_gives_the_tables_of_declaring_it(reference, model):
    make = getattr(sn.models, model)
    sim, values = reference(alone(make(), 3)[0]), {}
    for name in make().equations.parameters:
        old = sim.get("cells", name, units=True)[0, 0]
        values[name] = old * 1.5 + 0.25 * old.units
        sim.set("cells", name, values[name])
        ours, theirs = (x._loaded.engine.plan.populations[0] for x in (sim, reference(alone(make(), 3, **values)[0])))
        assert ours.code == theirs.code, name
        np.testing.assert_equal(ours.tables, theirs.tables, name)


def test_a_closed_loop_of_short_calls_equals_the_reference(fast, reference):
    """Tables grow, shrink and change their rows on the device, beside traces that come back in one transfer."""
    net = sn.Network()
    cells = net.population("cells", 9, sn.models.LIFExp(), i_ext=sn.Uniform(400 * pA, 900 * pA))
    cue, noise = net.spike_source("cue", 3), net.poisson_source("noise", 4, 10 * Hz)
    for source in (cue, noise):
        net.connect(source, cells, "i_e", sn.AllToAll(), weight=sn.Uniform(50 * pA, 90 * pA), delay=0.2 * ms)
    net.record(cells, "i_e", mean=True)
    net.record(cells[2:5], "v", every=0.3 * ms)
    net.record(cells[::4], "i_e", start=1.5 * ms)
    net.record_spikes(cells)
    net.record_counts(noise, every=0.7 * ms)

    def loop(sim):
        for k, spikes in enumerate([2, 9, 1, 40, 0, 5]):
            sim.inject(cue, np.arange(spikes) % 3, sim.t + np.arange(spikes) // 3 * 0.1 * ms)
            sim.set(noise, "rate", (1 + spikes) * kHz)
            sim.set(cells, "i_ext", np.linspace(400, 2000, 9 + 9 * (k % 2)).reshape(-1, 9) * pA)
            sim.set(cells, "e_l", np.linspace(-65 + k, -50, 1 + k % 2)[:, None] * mV)
            yield sim.run(1 * ms).digest()

    assert list(loop(fast(net, 2))) == list(loop(reference(net, 2)))
