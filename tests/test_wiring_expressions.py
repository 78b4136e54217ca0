"""Conditions, probabilities and values as expressions in the two neurons."""

import json
from hashlib import sha256
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import spikenet as sn
from spikenet.lowering.wiring import pair_search
from spikenet.units import Hz, ms, mV, nS, pA, um

CELL = sn.Neuron("v : mV \n label : 1 \n n : 1 \n s : 1 \n i_gap : pA \n twice = 2*label : 1", threshold="n > 1e9")
TAGGED = sn.Synapse("tag : 1", {"rate": 1.0}, on_pre="n_post += w; tag += rate")
BRIAN = json.loads((Path(__file__).parent / "peers" / "brian_wiring.json").read_text())


def network(size=50, **values):
    net = sn.Network()
    return net, net.population("cells", size, CELL, **{"label": "(i * 7) % 5"} | values)


def edges_of(net, projection, **options):
    return sn.Simulation(net, device="reference", **options).connections(projection)


def test_edges_weights_and_delays_are_those_of_brian(reference):
    net = sn.Network()
    a, b = (net.population(name, n, CELL, label="i % 3", v="(i + 0.5) * mV") for name, n in (("a", 9), ("b", 7)))
    made = {x: net.connect(a[2:], b[1:], "v", x, weight=BRIAN["weight"], delay=BRIAN["delay"]) for x in BRIAN["cases"]}
    sim = reference(net, precision="float64")
    for condition, columns in BRIAN["cases"].items():
        edges = sim.connections(made[condition])
        np.testing.assert_allclose([edges.pre, edges.post, edges.weight, edges.delay], columns, rtol=1e-8)


def test_i_differs_from_j_between_populations_too():
    net, cells = network(4)
    assert len(edges_of(net, net.connect(cells, net.population("others", 4, CELL), "n", "i != j", weight=1))) == 12


NAMES = st.sampled_from(["i", "j", "i - j", "label_pre", "twice_post", "d/um", "dx/um", "dy/um", "y_pre/um", "3", "20"])
FORMS = ["{} + {}", "{} - {}", "{} * {}", "{} / ({} + 0.25)", "{} % 7 + {}", "abs({}) - {}", "min({}, {})"]
FORMS += ["{}**2 - {}", "exp({}/50) * {}", "sqrt({}) - {}", "sin({}) * {}", "where({} > 9, {}, 0)", "floor({}/4) - {}"]


def joined(forms, parts):
    return st.builds(lambda form, a, b: form.format(f"({a})", f"({b})"), st.sampled_from(forms), parts, parts)


TESTS = joined(
    ["{} < {}", "{} >= {}", "{} == {}", "{} != {}"], st.recursive(NAMES, lambda x: joined(FORMS, x), max_leaves=3)
)


@settings(max_examples=60)
@given(TESTS | joined(["{} and {}", "{} or not {}"], TESTS))
def test_the_search_skips_no_pair_for_which_a_condition_holds(condition):
    net, cells = network(150)
    net.place(cells, box=[100, 60] * um, periodic=[True, False])
    found = net.connect(cells[20:], cells[::2], "n", condition, weight=1)
    every = net.connect(cells[20:], cells[::2], "n", sn.AllToAll(), weight=f"where({condition}, 1, 0)")
    sim = sn.Simulation(net, device="reference")
    found, every = sim.connections(found), sim.connections(every)
    assert np.array_equal([found.pre, found.post], np.array([every.pre, every.post])[:, every.weight > 0])


@pytest.mark.parametrize(
    "rule",
    [
        "j == (i + 1) % N_post",
        "abs(i - j) < 5",
        "label_pre == label_post and i != j",
        "d < 8*um and dx > 0*um",
        sn.Pairwise("i != j", p=1e-4),
        sn.Pairwise(p="exp(-0.1*(i - j)**2)"),
    ],
    ids=str,
)
def test_the_pairs_that_are_visited_follow_the_number_of_synapses(rule, monkeypatch):
    visited, evaluate = [], pair_search.PairChances.__call__
    monkeypatch.setattr(pair_search.PairChances, "__call__", lambda *x: visited.append(len(x[1])) or evaluate(*x))
    net, cells = network(20_000, label="(i * 7919) % 2000")
    net.place(cells, box=[1000, 1000] * um, periodic=True)
    count = len(edges_of(net, net.connect(cells, cells, "n", rule, weight=1)))
    assert 20_000 <= count <= sum(visited)
    assert sum(visited) < 60 * count


@pytest.mark.parametrize(
    "rule", [sn.Pairwise("i != j", p="1.5*exp(-abs(i - j)/40)"), "i != j and rand() < 1.5*exp(-abs(i - j)/40)"], ids=str
)
def test_each_pair_is_drawn_once_with_its_own_probability(rule):
    net, cells = network(700)
    edges, gaps = edges_of(net, net.connect(cells, cells, "n", rule, weight=1)), np.arange(1, 300)
    assert (np.diff(edges.pre * 700 + edges.post) > 0).all()
    counts, p, pairs = (
        np.bincount(abs(edges.pre - edges.post)),
        np.minimum(1.5 * np.exp(-gaps / 40), 1),
        1400 - 2 * gaps,
    )
    assert counts[0] == 0
    assert np.array_equal(counts[gaps[p == 1]], pairs[p == 1])
    scores = ((counts[gaps] - pairs * p) ** 2)[p < 1] / (pairs * p * (1 - p))[p < 1]
    assert 0.001 < stats.chi2.sf(scores.sum(), len(scores)) < 0.999


def test_a_seed_keeps_its_edges_however_the_work_is_batched(monkeypatch):
    def digest():
        net, cells = network(300)
        net.place(cells, box=[100, 100] * um, periodic=True)
        rules = [sn.Pairwise("label_pre != label_post", p="exp(-d/(9*um))"), sn.Pairwise("rand() < i/N_pre", p=0.1)]
        rules += [sn.FixedInDegree(sn.Gamma(3, 9), repeats=False), sn.FixedTotal(900, repeats=False)]
        rules += [sn.FixedOutDegree(sn.Exponential(4)), sn.FixedOutDegree(sn.Gamma(0.5, 4))]
        made = [net.connect(cells, cells, "n", rule, weight=1) for rule in rules]
        edges = map(sn.Simulation(net, device="reference").connections, made)
        return sha256(np.hstack([[x.pre, x.post] for x in edges]).astype("<i8").tobytes()).hexdigest()[:16]

    assert digest() == "4b81a833ec65da8f"
    monkeypatch.setattr(pair_search, "_TILES_AT_ONCE", 50)
    monkeypatch.setattr(pair_search, "_PAIRS_AT_ONCE", 500)
    assert digest() == "4b81a833ec65da8f"


def test_offsets_take_the_shorter_way_round():
    net, cells = network(3)
    net.place(cells, [[5, 0], [95, 70], [30, 10]] * um, box=[100, 80] * um, periodic=[True, False])
    for name, expected in (("dx", [0, -10, 25]), ("dy", [0, 70, 10]), ("x_post", [5, 95, 30])):
        projection = net.connect(cells[:1], cells, "n", sn.AllToAll(), weight=f"{name}/um")
        assert edges_of(net, projection).weight.tolist() == expected


def test_junctions_join_each_pair_once_whichever_way_the_condition_holds(reference):
    net, cells = network(6)
    ring, band = (net.couple(cells, x, sn.junctions.Ohmic(1 * nS)) for x in ("j == (i + 1) % N_pre", "abs(i - j) < 2"))
    sim = reference(net)
    assert sim.connections(ring).post.tolist() == [1, 2, 3, 4, 5, 0]
    assert sim.connections(band).post.tolist() == [1, 2, 3, 4, 5]


def test_edges_with_a_model_start_from_expressions_and_are_set_from_present_values(reference):
    net, cells = network(6, label=sn.Uniform(1, 2))
    listed = sn.Edges([4, 0, 2], [1, 3, 5])
    plastic = net.connect(cells, cells, "n", listed, weight="j", synapse=TAGGED, rate="label_post + i", tag="rate + j")
    gaps = net.couple(cells, listed, sn.junctions.Ohmic(1 * nS), g="(i_pre + label_post) * nS")
    sheet = net.couple(cells, sn.Lattice((3, 2)), sn.junctions.Ohmic(1 * nS), g="(i_pre + 10*j) * nS")
    sim = reference(net, realizations=2, precision="float64")
    start, links = sim.get(cells, "label")[:, [1, 3, 5]] + [4, 0, 2], sim.connections(sheet)
    np.testing.assert_allclose(sim.get(plastic, "tag"), start + np.array([1, 3, 5]))
    np.testing.assert_allclose(sim.get(gaps, "g"), start)
    np.testing.assert_allclose(links.weight, links.pre + 10 * links.post)
    sim.set(cells, "label", 10 + np.arange(6))
    sim.set(plastic[1:], "tag", "label_pre + w")
    sim.set(plastic, "weight", "twice_post")
    sim.set(gaps, "g", "label_pre * nS")
    np.testing.assert_allclose(sim.get(plastic, "tag")[:, 1:], [[13, 17]] * 2)
    np.testing.assert_allclose(sim.get(plastic, "weight"), [[22, 26, 30]] * 2)
    np.testing.assert_allclose(sim.get(gaps, "g"), [[14, 10, 12]] * 2)


def test_each_realization_follows_its_own_neurons_and_set_reads_them_once(reference, tmp_path):
    net, cells = network(12, label="floor(3*rand())")
    common = {"wiring": "label_pre == label_post", "weight": "1 + label_pre"}
    made = [net.connect(cells, cells, "n", **common), net.connect(cells, cells, "n", synapse=TAGGED, **common)]
    made += [net.sum(cells, "n", cells, "s", **common)]
    sim = reference(net, realizations=3)
    labels = sim.get(cells, "label")
    assert len({tuple(row) for row in labels}) == 3

    def check(sim, weights):
        for projection in made:
            for k, own in enumerate(labels):
                edges = sim.connections(projection.name, k)
                assert np.array_equal([edges.pre, edges.post], np.nonzero(own[:, None] == own))
                assert np.array_equal(edges.weight, weights[k, edges.pre])

    check(sim, 1 + labels)
    sim.set(cells, "v", np.arange(36).reshape(3, 12) * mV)
    for projection in made:
        sim.set(projection, "weight", "v_pre/mV")
    sim.set(cells, "v", 0 * mV)
    sim.save(tmp_path / "saved.h5")
    check(sn.Simulation.load(tmp_path / "saved.h5", device="reference"), np.arange(36).reshape(3, 12))


def test_static_weights_are_set_for_each_realization_of_a_batch(reference):
    net, cells = network(9)
    noise = net.poisson_source("noise", 9, np.arange(9) * Hz)
    projection = net.connect(noise, cells, "n", sn.FixedProbability(0.4), weight="rate_pre/Hz", shared=False)
    sim = reference(net, realizations=3)
    assert np.array_equal(sim.connections(projection).weight, sim.connections(projection).pre)
    sim.set(cells, "label", np.arange(27).reshape(3, 9))
    sim.set(projection, "weight", "label_post")
    assert len({sim.count(projection, k) for k in range(3)}) > 1
    for k in range(3):
        assert np.array_equal(sim.connections(projection, k).weight, sim.connections(projection, k).post + 9 * k)


def test_shared_linked_and_whole_variables_keep_their_meaning(reference):
    net, model = sn.Network(), sn.Neuron("n : 1 \n common : 1 (shared) \n seen : 1 (linked)", threshold="n > 1e9")
    cells = net.population("cells", 4, model, common="rand()")
    net.link(cells, "seen", net.population("others", 4, CELL, n=1), "n")
    counting = sn.Synapse("half : integer", on_pre="n_post += w; half += 1")
    made = net.connect(cells, cells, "n", "i == j", weight="common_pre", synapse=counting, half="j/2")
    sim = reference(net, 2)
    assert np.array_equal(sim.get(made, "w"), sim.get(cells, "common").astype(np.float32))
    assert sim.get(made, "half")[0].tolist() == [0, 0, 1, 1]
    net.connect(cells, cells, "n", "seen_pre > 0", weight=1)
    with pytest.raises(sn.InputError, match="linked"):
        reference(net)


def test_clock_driven_synapses_reuse_swept_wiring_and_take_expressions(reference):
    net, cells = network(4)
    first = net.connect(cells, cells, "n", sn.Pairwise("i != j", sn.PerRealization([0.5, 1])), weight=1)
    model = sn.Synapse("dx/dt = -x*x/tau : 1 (clock-driven) \n s_post = w*x : 1 (summed)", {"tau": 1 * ms})
    second = net.connect(cells, cells, "s", first, weight="j", synapse=model, x="1 + label_pre", tau="1e9*(1 + i)*ms")
    sim = reference(net)
    sim.run(0.3 * ms)
    for k in range(2):
        edges = sim.connections(first, k)
        expected = np.bincount(edges.post, edges.post * (1 + edges.pre * 7 % 5), 4)
        np.testing.assert_allclose(sim.get(cells, "s")[k], expected, rtol=1e-6)
    assert sim.count(second, 0) < sim.count(second, 1) == 12


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda net, c: net.connect(c, c, "n", "label > 1", weight=1), "label_pre or label_post"),
        (lambda net, c: net.connect(c, c, "n", "exp(-i)", weight=1), r"Pairwise\(p='exp"),
        (lambda net, c: net.connect(c, c, "n", "i < N", weight=1), "N_pre, N_post"),
        (lambda net, c: net.connect(c, c, "n", "dy > 0*um", weight=1), "y axis"),
        (lambda net, c: net.connect(c, c, "n", "i < j", weight="i_gap_pre"), "needs"),
        (lambda net, c: edges_of(net, net.connect(c, c, "n", sn.Pairwise(p="sqrt(i - j)"), weight=1)), "not a number"),
        (lambda net, c: edges_of(net, net.connect(c, c, "n", "True", weight=1, delay="(i - j)*ms")), "delay"),
        (lambda net, c: net.couple(c, "i < j", sn.junctions.Ohmic(1 * nS), g="(i + j)*nS"), "i_pre"),
        (lambda net, c: net.couple(c, "rand() < 0.1", sn.junctions.Ohmic(1 * nS)), "p="),
        (lambda net, c: sn.FixedProbability("exp(-i)"), "Pairwise"),
        (lambda net, c: sn.ByDistance("dx > 0*um"), "Pairwise"),
        (lambda net, c: sn.Pairwise(0.1), "p="),
        (lambda net, c: sn.Pairwise(p=1 * pA), "no unit"),
        (lambda net, c: sn.Pairwise(p=1.5), "from 0 to 1"),
    ],
)
def test_mistakes_say_what_to_write(declare, message):
    net, cells = network(3)
    net.place(cells, [0, 1, 2] * um)
    with pytest.raises(sn.InputError, match=message):
        declare(net, cells)
