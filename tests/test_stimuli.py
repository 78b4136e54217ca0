"""Gamma, correlated and pulse-packet sources, and sine and noise currents, against theory and under the promise."""

import pickle

import numpy as np
import pytest
from scipy import stats

import spikenet as sn
from spikenet.io.schema.network import fingerprint
from spikenet.units import Hz, ms, mV, pA, second

PLAIN = sn.Neuron("drive : pA")


def test_a_sine_keeps_its_phase_and_reaches_only_its_targets(reference):
    net = sn.Network(dt=100 * second)
    cells, frequencies = net.population("cells", 3, PLAIN, drive=1 * pA), np.array([0, 7.0013])
    wave = net.sine(cells[1:], "drive", amplitude=2 * pA, frequency=frequencies * Hz, phase=-1, offset=5 * pA)
    net.record(cells, "drive")
    sim = reference(net)
    trace = sim.run(5000 * second).trace(cells)
    expected = 6 + 2 * np.sin(2 * np.pi * frequencies * trace.times[:, None] / 1000 - 1)
    np.testing.assert_allclose(trace.values[0], np.c_[np.ones(50), expected], atol=3e-6)
    sim.set(wave, "amplitude", 0 * pA)
    assert sim.run(100 * second).trace(cells).values.tolist() == [[[1, 6, 6]]]


def test_noise_has_its_mean_spread_and_memory_from_the_start_at_a_long_step(reference):
    net, taus = sn.Network(dt=1 * ms), np.array([0, 0.7, 20])
    cells = net.population("cells", 5000, PLAIN)
    net.ornstein_uhlenbeck(cells, "drive", mean=10 * pA, std=2 * pA, tau=sn.PerRealization(taus * ms), stop=10 * ms)
    net.record(cells, "drive")
    values = reference(net).run(11 * ms).trace(cells).values
    np.testing.assert_allclose(values[:, :10].mean(axis=2), 10, atol=0.1)
    np.testing.assert_allclose(values[:, :10].std(axis=2), 2, atol=0.07)
    memory = [np.corrcoef(each[4], each[5])[0, 1] for each in values]
    np.testing.assert_allclose(memory, [0, *np.exp(-1 / taus[1:])], atol=0.04)
    assert not values[:, 10].any()


def test_gamma_trains_of_any_order_are_stationary_and_have_gamma_intervals(reference):
    net, orders = sn.Network(dt=1 * ms), [0.5, 1, 30]
    source = net.gamma_source("source", 2000, 50 * Hz, order=sn.PerRealization(orders))
    net.record_counts(source, every=10 * ms, pooled=True)
    sim = reference(net)
    np.testing.assert_allclose(sim.run(40 * ms).counts(source).values.reshape(3, 4) / 2000, 0.5, atol=0.05)
    for order, draws in zip(orders, sim.get(source, "draw"), strict=True):
        assert stats.kstest(draws, stats.gamma(order + 1).cdf).pvalue > 0.001


def test_the_correlation_can_be_swept_at_one_rate(reference):
    net, wanted = sn.Network(), [0, 0.05, 0.5, 1]
    source = net.correlated_source("source", 12, 5000 * Hz, correlation=sn.PerRealization(np.repeat(wanted, 100)))
    net.record_counts(source, every=0.1 * ms, pooled=False)
    counts = reference(net).run(4 * ms).counts(source).values.reshape(4, -1, 12)
    np.testing.assert_allclose([counts.mean(axis=(1, 2)), counts.var(axis=(1, 2))], 0.5, atol=0.04)
    np.testing.assert_allclose([np.corrcoef(x.T)[np.triu_indices(12, 1)].mean() for x in counts], wanted, atol=0.025)


def test_packets_repeat_leave_out_the_past_and_come_again_when_set(reference):
    net = sn.Network()
    source = net.pulse_packet_source("source", 4, 1 * ms, spread=0 * ms, period=2.5 * ms, count=3, activity=2)
    early = net.pulse_packet_source("early", 1000, 0 * ms, spread=1 * ms)
    net.record_spikes(source)
    net.record_spikes(early)
    sim = reference(net)
    result = sim.run(10 * ms)
    np.testing.assert_allclose(result.spikes(source).times, [1, 1, 3.5, 3.5, 6, 6])
    assert 470 < len(result.spikes(early).times) < 570
    for name, value in {"time": 11 * ms, "count": 1, "activity": 3}.items():
        sim.set(source, name, value)
    spikes = sim.run(5 * ms).spikes(source)
    assert (spikes.ids.tolist(), spikes.times.tolist()) == ([0, 1, 2], [11] * 3)


def everything():
    net, swept = sn.Network(), sn.PerRealization
    cells = net.population(
        "cells", 9, sn.models.GIF(q_sfa=[2] * mV, tau_sfa=[5] * ms, v_t_star=-66 * mV, delta_v=2 * mV)
    )
    net.sine(cells[2:], "i_ext", amplitude=500 * pA, frequency=swept([50, 300] * Hz), start=1 * ms)
    net.ornstein_uhlenbeck(
        cells[:7], "i_ext", std=sn.Sampled([50, 90] * pA, every=3 * ms), tau=swept([1, 4] * ms), name="noise"
    )
    sources = [
        net.gamma_source("gamma", 5, 500 * Hz, order=swept([0.5, 4])),
        net.correlated_source("mip", 11, sn.Sampled([900, 400] * Hz, every=5 * ms), correlation=swept([0, 0.1])),
        net.pulse_packet_source("packets", 5, 2 * ms, spread=swept([0.1, 0.5] * ms), period=4 * ms),
    ]
    net.connect(sources[1], cells, "i_e", sn.AllToAll(), weight=50 * pA, synapse=sn.synapses.QuantalRelease(n=2))
    net.record(cells, "v")
    for each in (cells, *sources):
        net.record_spikes(each)
    return net


@pytest.fixture(scope="module")
def halfway(tmp_path_factory):
    """A checkpoint, and the digests of the runs that lead up to it and on from it."""
    sim, path = sn.Simulation(everything(), device="reference"), tmp_path_factory.mktemp("stimuli") / "half.h5"
    first = sim.run(4.3 * ms)
    assert all(len(first.spikes(name).times) for name in sim.network.populations)
    sim.save(path)
    return path, [first.digest(), sim.run(5 * ms).digest()]


def test_they_keep_the_promise(simulate, halfway):
    sim = simulate(everything())
    assert [sim.run(time * ms).digest() for time in (4.3, 5)] == halfway[1]


def test_they_go_on_from_a_checkpoint_and_a_pickle(halfway):
    sim = sn.Simulation.load(halfway[0], device="reference")
    assert fingerprint(pickle.loads(pickle.dumps(everything()))) == fingerprint(sim.network)
    sim.get("cells", "hazard")
    sim.set("noise", "mean", 0 * pA)
    assert sim.run(5 * ms).digest() == halfway[1][1]


@pytest.mark.parametrize(
    ("add", "message"),
    [
        (lambda net: net.gamma_source("s", 1, 1 * Hz, order=0), "'order'.*below 0.01"),
        (lambda net: net.correlated_source("s", 1, 1 * Hz, correlation=1.5), "above 1"),
        (lambda net: net.correlated_source("s", 50, 1 * Hz, correlation=sn.Uniform(0.5, 2)), "above 1"),
        (lambda net: net.correlated_source("s", 1, 10 * Hz, correlation=1e-9), "a correlation of 0"),
        (lambda net: net.pulse_packet_source("s", 1, 1 * ms, spread=1 * ms, count=2), "needs a period"),
        (lambda net: net.sine("cells", "v", amplitude=1 * mV, frequency=1 * Hz), "drive a current"),
        (lambda net: net.sine("cells", "i_ext", amplitude=1 * pA, frequency=sn.Sampled([1] * Hz, 1 * ms)), "its phase"),
        (lambda net: net.ornstein_uhlenbeck("cells", "i_ext", std=1 * pA, tau=-1 * ms), "negative"),
        (lambda net: sn.models.GIF(q_stc=[1, 2] * pA, tau_stc=[1] * ms), "lists of one length"),
        (lambda net: sn.models.GIF(q_sfa=[1] * pA, tau_sfa=[1] * ms), "q_sfa_1"),
        (lambda net: sn.models.GLIF(1, asc_amp_1=1 * pA), "level 1 has no parameter"),
        (lambda net: sn.synapses.QuantalRelease(n=sn.Uniform(1, 5)), "needs most_sites"),
        (lambda net: sn.synapses.QuantalRelease(n=5, most_sites=4), "above 4"),
    ],
)
def test_bad_values_are_refused(reference, add, message):
    net = sn.Network()
    net.population("cells", 1, sn.models.LIFExp())
    with pytest.raises(sn.InputError, match=message):
        add(net)
        reference(net)
