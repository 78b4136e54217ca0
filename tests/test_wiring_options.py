"""Rules without repeats, degrees that differ, swept and reused wiring, and gamma and exponential distributions."""

import pickle

import numpy as np
import pytest
from scipy import stats
from test_wiring import CELL, is_uniform, wired

import spikenet as sn
from spikenet.backends import sampling
from spikenet.units import Hz, ms, mV, nS, pA, um


def ends(edges):
    return np.array([edges.pre, edges.post])


@pytest.mark.parametrize("k", [0, 1, 30, 150, 199])
def test_fixed_rules_without_repeats_draw_even_sets_of_partners(k):
    for rule, rows in ((sn.FixedInDegree, 1), (sn.FixedOutDegree, 0), (sn.FixedTotal, None)):
        pairs = ends(wired(rule(k * 200 if rows is None else k, repeats=False), self_connections=False))
        assert len(np.unique(pairs[0] * 200 + pairs[1])) == pairs.shape[1] == 200 * k
        assert (pairs[0] != pairs[1]).all()
        assert rows is None or (np.bincount(pairs[rows], minlength=200) == k).all()
        assert k < 30 or (is_uniform(pairs[0], 200) and is_uniform((pairs[1] - pairs[0]) % 200 - 1, 199))


@pytest.mark.parametrize("repeats", [True, False])
def test_each_neuron_can_have_its_own_degree(repeats):
    degrees = np.arange(200)
    assert np.array_equal(np.bincount(wired(sn.FixedInDegree(degrees, repeats=repeats)).post), degrees)
    drawn = np.bincount(wired(sn.FixedOutDegree(sn.Gamma(9, 4), repeats=repeats), 2000).pre)
    assert (drawn.mean(), drawn.std()) == pytest.approx((36, 12), abs=0.8)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: wired(sn.FixedInDegree(200, repeats=False), self_connections=False), "200 different .* are 199"),
        (lambda: wired(sn.FixedTotal(10, repeats=False), 3), "10 different .* are 9"),
        (lambda: wired(sn.FixedOutDegree(sn.Uniform(0, 300), repeats=False)), "different partners"),
        (lambda: wired(sn.FixedOutDegree([1, 2])), "one for each source"),
        (lambda: sn.FixedInDegree([1.5, 2]), "whole numbers"),
        (lambda: sn.FixedInDegree(sn.Normal(5, 5)), "negative"),
        (lambda: sn.FixedInDegree(3, repeats="no"), "True or False"),
        (lambda: sn.FixedTotal([1, 2]), "one number"),
        (lambda: sn.FixedProbability(sn.PerRealization([0.5, 2])), "from 0 to 1, not 2"),
        (lambda: sn.Gamma(0, 1 * mV), "shape"),
        (lambda: sn.Gamma(1 * mV, 1), "no unit"),
        (lambda: sn.Exponential(0 * mV), "zero"),
    ],
)
def test_what_cannot_be_drawn_is_refused(make, message):
    with pytest.raises(sn.InputError, match=message):
        make()


@pytest.mark.parametrize("shape", [None, 0.05, 0.6, 1, 2.5, 1e6])
def test_gamma_and_exponential_values_have_their_distribution(shape, reference):
    net = sn.Network()
    cells = net.population("cells", 50_000, CELL, n=sn.Gamma(shape, -3) if shape else sn.Exponential(-3))
    values = reference(net, precision="float64").get(cells, "n")[0]
    assert stats.kstest(-values, stats.gamma(shape or 1, scale=3).cdf).pvalue > 0.001


def swept(p, k, others):
    net = sn.Network()
    cells = net.population("cells", 30, sn.models.LIFExp(), i_ext=sn.Gamma(20, 30 * pA))
    net.place(cells, box=[100] * um)
    rules = [sn.FixedProbability(p), sn.FixedInDegree(k), sn.FixedTotal(k * 20, repeats=False), sn.ByDistance(p)]
    rules += [sn.Pairwise("abs(i - j) <= k", p, {"k": k})]
    for number, rule in enumerate(rules):
        first = net.connect(cells, cells, "i_e", rule, weight=sn.Exponential(20 * pA), delay=1 * ms, name=f"r{number}")
    net.connect(cells, cells, "i_i", first, weight=-9 * pA, name="again")
    if others:
        net.connect(cells, cells, "i_e", rules[0], weight=9 * pA, synapse=sn.synapses.TsodyksMarkram())
        axons = net.population("axons", 30, sn.Neuron("dv/dt = i_gap/nF : mV \n i_gap : pA \n s : mV"), v="i*mV")
        net.sum(axons, "v", axons, "s", net.couple(axons, rules[0], sn.junctions.Ohmic(1 * nS)), weight=1)
        net.record(axons, "s")
    net.record(cells, "v")
    return net


@pytest.mark.parametrize("others", [False, True])
def test_a_swept_rule_gives_each_realization_its_plain_network(others, reference, tmp_path):
    grid = sn.Grid(p=[0, 0.3], k=[2, 5])
    sim = reference(swept(grid["p"], grid["k"], others))
    sim.save(tmp_path / "saved.h5")
    result = sn.Simulation.load(tmp_path / "saved.h5", device="reference").run(10 * ms)
    assert result.swept("r0", "probability").tolist() == [0, 0, 0.3, 0.3]
    assert result.swept("r1", "degree").tolist() == result.swept("r4", "k").tolist() == [2, 5, 2, 5]
    for number, p, k in ((1, 0, 5), (2, 0.3, 2)):
        plain = reference(swept(p, k, others), realizations=[number])
        for name in sim.network.edges:
            assert np.array_equal(ends(sim.connections(name, number)), ends(plain.connections(name)))
        alone = plain.run(10 * ms)
        for part, name in [("cells", "v"), *[("axons", "s")] * others]:
            assert np.array_equal(alone.trace(part, name).values[0], result.trace(part, name).values[number])


@pytest.mark.parametrize("shared", [True, False])
def test_a_projection_reuses_the_edges_of_another(shared, reference, tmp_path):
    net, model = sn.Network(), sn.Neuron("n : 1 \n s : 1", threshold="n > 1e9")
    a, b = net.population("a", 20, model), net.population("b", 30, model)
    rules = [sn.FixedInDegree(3), sn.FixedTotal(40), sn.Edges([5, 1, 1], [2, 1, 0]), sn.Pairwise("i > j", 0.5)]
    weight, copies = sn.Uniform(0, 1), {}
    originals = [net.connect(a, a, "n", rule, weight=weight, self_connections=False, shared=shared) for rule in rules]
    for original in [*originals, net.sum(a, "n", a, "s", sn.FixedProbability(0.2), weight=weight)]:
        copies[net.connect(a, b[10:], "n", original, weight=weight, delay=1 * ms).name] = original.name
    reference(pickle.loads(pickle.dumps(net)), realizations=2).save(tmp_path / "saved.h5")
    sim = sn.Simulation.load(tmp_path / "saved.h5", device="reference")
    for copy, original in copies.items():
        for k in range(2):
            one, other = sim.connections(copy, k), sim.connections(original, k)
            assert np.array_equal([one.pre_ids, one.post_ids - 10], ends(other))
            assert (one.weight != other.weight).all()
            assert (one.delay == 1).all()
    for name, original in copies.items():
        with pytest.raises(sn.InputError, match="only together with"):
            net.remove(original)
        net.remove(name, original)
    with pytest.raises(sn.InputError, match="removed"):
        net.connect(a, a, "n", originals[0], weight=1)
    with pytest.raises(sn.InputError, match="20 sources and 30 targets"):
        net.connect(a, b, "n", originals[0], weight=1)
    with pytest.raises(sn.InputError, match="self_connections=False"):
        net.connect(a, a, "n", net.connect(a, a, "n", sn.AllToAll(), weight=1), weight=1, self_connections=False)


def test_devices_draw_and_run_all_of_it_as_the_reference_does(device, reference, monkeypatch):
    net = sn.Network()
    noise = net.poisson_source("noise", 40, sn.Gamma(0.7, 300 * Hz))
    cells = net.population("cells", 40, sn.models.LIFExp(), i_ext=sn.Exponential(300 * pA))
    degrees = sn.FixedInDegree(sn.PerRealization([np.arange(40), np.arange(40)[::-1]]))
    first = net.connect(noise, cells, "i_e", degrees, weight=sn.Gamma(2, 20 * pA), delay=sn.Exponential(0.5 * ms))
    net.connect(cells[::-1], cells, "i_i", first, weight=sn.Gamma(0.5, -40 * pA), delay=sn.Exponential(0.5 * ms))
    net.connect(cells, cells, "i_e", "abs(i - j) < 3", weight="i_ext_pre/9", delay="j*0.1*ms")
    net.record(cells, "v")
    expected = reference(net).run(15 * ms).digest()
    monkeypatch.setattr(sampling, "FEWEST_ON_DEVICE", 1)
    monkeypatch.setattr(sampling, "LEAST_WORTH_COMPILING", 0)
    assert sn.Simulation(net, device=device.handle).run(15 * ms).digest() == expected
