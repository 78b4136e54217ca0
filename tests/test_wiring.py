import numpy as np
import pytest
from samples import alone
from scipy import sparse, stats

import spikenet as sn
from spikenet.lowering.wiring.order import canonical_order
from spikenet.network.wiring import Wiring
from spikenet.units import ms

CELL = sn.Neuron("n : 1", threshold="n > 1e9")


def wired(rule, size=200, pre=slice(None), post=slice(None), seed=0, weight=1, **options):
    net, cells = alone(CELL, size)
    projection = net.connect(cells[pre], cells[post], "n", rule, weight=weight, **options)
    return sn.Simulation(net, device="reference", seed=seed).connections(projection)


def is_uniform(ids, size):
    return stats.chisquare(np.bincount(ids, minlength=size)).pvalue > 0.001


@pytest.mark.parametrize("p", [0.02, 0.5, 0.97])
def test_fixed_probability_draws_each_pair_independently(p):
    edges = wired(sn.FixedProbability(p), 1000)
    matrix = np.zeros((1000, 1000))
    np.add.at(matrix, (edges.pre, edges.post), 1)
    assert matrix.max() == 1
    assert abs(matrix.mean() - p) < 4 * np.sqrt(p * (1 - p)) / 1000
    for axis in (0, 1):
        assert matrix.sum(axis).var() == pytest.approx(1000 * p * (1 - p), rel=0.15)
    assert abs(np.corrcoef(matrix[:, 1:].ravel(), matrix[:, :-1].ravel())[0, 1]) < 0.004


def test_wiring_takes_time_by_the_synapse_and_counts_past_32_bits():
    edges = wired(sn.FixedProbability(1e-4), 70_000)
    assert abs(len(edges) - 490_000) < 3 * 700
    assert is_uniform(edges.post // 700, 100) and is_uniform(edges.pre // 700, 100)


def test_fixed_degrees_and_total():
    inward, outward, total = (
        wired(rule, post=slice(50)) for rule in (sn.FixedInDegree(70), sn.FixedOutDegree(9), sn.FixedTotal(5000))
    )
    assert np.bincount(inward.post).tolist() == [70] * 50 and is_uniform(inward.pre, 200)
    assert np.bincount(outward.pre).tolist() == [9] * 200 and is_uniform(outward.post, 50)
    assert len(total) == 5000 and is_uniform(total.pre, 200) and is_uniform(total.post, 50)
    assert np.bincount(total.pre).var() == pytest.approx(25, rel=0.3)


@pytest.mark.parametrize(
    ("rule", "count"),
    [
        (sn.AllToAll(), 6 * 8 - 4),
        (sn.FixedProbability(1), 6 * 8 - 4),
        (sn.FixedInDegree(50), 400),
        (sn.FixedOutDegree(50), 300),
        (sn.FixedTotal(500), 500),
        (sn.Edges([2, 2, 5], [0, 1, 3]), 1),
    ],
    ids=repr,
)
def test_self_connections_can_be_switched_off(rule, count):
    with_self, without = (wired(rule, 10, slice(6), slice(2, 10), self_connections=each) for each in (True, False))
    assert (with_self.pre_ids == with_self.post_ids).any()
    assert not (without.pre_ids == without.post_ids).any()
    assert len(without) == count


def test_selections_keep_their_order():
    edges = wired(sn.OneToOne(), 10, [7, 2, -1], np.arange(10) % 4 == 0)
    assert (edges.pre_ids.tolist(), edges.post_ids.tolist(), edges.post.tolist()) == ([7, 2, 9], [0, 4, 8], [0, 1, 2])


def test_delivery_follows_the_connections(simulate):
    net, cells = alone(CELL, 30)
    source = net.spike_source("in", 20, np.arange(20), 0.1 * ms)
    rules = [sn.FixedInDegree(3), sn.FixedOutDegree(5), sn.FixedTotal(70), sn.FixedProbability(0.3)]
    made = [net.connect(source[[9, 1, 17, 4]], cells[::-2], "n", rule, weight=sn.Uniform(1, 2)) for rule in rules]
    sim = simulate(net)
    sim.run(1 * ms)
    expected = sum(np.bincount(each.post_ids, each.weight, 30) for each in map(sim.connections, made))
    np.testing.assert_array_equal(sim.get(cells, "n")[0], expected.astype(np.float32))


def test_a_matrix_of_values_is_indexed_by_source_and_target():
    matrix = np.arange(1, 13).reshape(3, 4)
    edges = wired(sn.FixedOutDegree(3), 4, slice(3), weight=matrix, delay=np.array([[1], [2], [3]]) * ms)
    assert edges.weight.tolist() == matrix[edges.pre, edges.post].tolist()
    assert edges.delay.tolist() == (edges.pre + 1).tolist()


def test_a_sparse_matrix_is_a_wiring():
    matrix = sparse.csr_array([[0, 2.5], [4, 0]])
    edges = wired(matrix, 2, weight=matrix.data)
    assert (edges.pre.tolist(), edges.post.tolist(), edges.weight.tolist()) == ([0, 1], [1, 0], [2.5, 4])
    assert wired(matrix != 0, 2, weight=3).weight.tolist() == [3, 3]
    with pytest.raises(sn.InputError, match="values other than 1"):
        wired(matrix, 2)


def test_drawn_weights_and_delays_are_independent():
    delays = sn.TruncatedNormal(1.5 * ms, 0.75 * ms, low=0.05 * ms)
    edges = wired(sn.AllToAll(), weight=sn.Normal(5, 1), delay=delays)
    assert stats.kstest(edges.weight, stats.norm(5, 1).cdf).pvalue > 0.001
    assert edges.delay.min() == 0.1
    assert edges.delay.mean() == pytest.approx(stats.truncnorm(-1.45 / 0.75, np.inf, 1.5, 0.75).mean(), abs=0.012)
    assert abs(np.corrcoef(edges.weight, edges.delay)[0, 1]) < 0.02


def test_wiring_follows_from_the_seed_and_the_name():
    def targets(**options):
        return wired(sn.FixedOutDegree(5), **options).post.tolist()

    assert targets() == targets() != targets(seed=1)
    assert targets(name="a") != targets(name="b")
    assert targets(pre=slice(3)) == targets(pre=[0, 1, 2])


def test_wiring_that_cannot_fit_is_refused_at_once():
    with pytest.raises(sn.CapacityError, match="1,000,000,000,000 synapses, needs"):
        wired(sn.AllToAll(), 10**6)


def test_a_rule_that_cannot_be_drawn_is_refused(reference):
    class Unknown(Wiring):
        pass

    net = sn.Network()
    cells = net.population("cells", 3, sn.models.LIFExp())
    net.connect(cells, cells, "i_e", Unknown(), weight=1 * sn.units.pA)
    with pytest.raises(sn.InputError, match="does not know how to draw Unknown"):
        reference(net)


def test_some_static_synapses_can_be_read_but_only_all_set(reference):
    net, unit = sn.Network(), sn.units.pA
    cells = net.population("cells", 3, sn.models.LIFExp())
    listed = net.connect(cells, cells, "i_e", sn.OneToOne(), weight=[1, 2, 3] * unit, delay=[0.1, 0.2, 0.3] * ms)
    drawn = net.connect(cells, cells, "i_e", sn.FixedProbability(0.5), weight=1 * unit)
    sim = reference(net)
    assert sim.get(listed[1:], "weight").tolist() == [[2, 3]] and sim.get(listed[[2]], "delay").tolist() == [[0.3]]
    with pytest.raises(sn.InputError, match="set all"):
        sim.set(listed[:1], "weight", 5 * unit)
    with pytest.raises(TypeError):
        iter(drawn)


@pytest.mark.parametrize(("count", "neurons"), [(0, 1), (1, 1), (300, 4), (300, 30), (300, 2**30)])
def test_the_canonical_order_is_by_source_then_target_then_values(count, neurons):
    generator = np.random.default_rng(0)
    ends, values = generator.integers(neurons, size=(2, count), dtype=np.int32), generator.integers(3, size=(2, count))
    edges = np.vstack([ends, values]).T.tolist()
    order = canonical_order(*ends, None, values[0], np.ones(()), values[1])
    assert order.tolist() == sorted(range(count), key=edges.__getitem__)
