"""Sums over long rows of edges, which are added in 32 lanes."""

import tracemalloc

import numpy as np
import pytest

import spikenet as sn
from spikenet.units import Hz, ms, mV, nS, pA


def _in_lanes(terms):
    lanes = [np.float32(0)] * 32
    for k, term in enumerate(terms):
        lanes[k % 32] += term
    for half in (16, 8, 4, 2, 1):
        lanes = [lanes[k] + lanes[k + half] for k in range(half)]
    return lanes[0]


def test_a_long_row_is_added_in_the_documented_order(reference):
    rng, counts = np.random.default_rng(1), [0, 1, 31, 32, 33, 200, 64]
    values, post = rng.normal(size=300).astype(np.float32), np.repeat(np.arange(7), counts)
    pre = np.concatenate([np.sort(rng.choice(300, count, replace=False)) for count in counts])
    weights, listed = rng.normal(size=len(pre)).astype(np.float32), rng.permutation(len(pre))
    net = sn.Network()
    sources = net.population("sources", 300, sn.Neuron("dx/dt = 0*Hz : 1"), x=values)
    cells = net.population("cells", 7, sn.Neuron("total : 1"))
    net.sum(sources, "x", cells, "total", sn.Edges(pre[listed], post[listed]), weight=weights[listed])
    terms = values[pre] * weights
    expected = [_in_lanes(terms[post == cell]) for cell in range(7)]
    assert reference(net).get(cells, "total")[0].tolist() == expected
    assert expected[5] != np.cumsum(terms[post == 5])[-1]


@pytest.mark.parametrize(
    "weight", [sn.Normal(0, 1), np.arange(60.0 * 50).reshape(60, 50), "i - 2*j", 3], ids=lambda x: type(x).__name__
)
@pytest.mark.parametrize("wiring", [sn.AllToAll(), sn.FixedProbability(0.6), sn.FixedInDegree(50)], ids=str)
def test_a_dense_sum_has_the_weights_that_connections_lists(reference, wiring, weight):
    net, values = sn.Network(), np.random.default_rng(1).normal(size=90)
    cells = net.population("cells", 90, sn.Neuron("dx/dt = 0*Hz : 1 \n total : 1"), x=values)
    sources, targets = cells[np.r_[79:49:-1, 5:35]], cells[20:70]
    graded = net.sum(sources, "x", targets, "total", wiring, weight=weight, self_connections=False)
    simulation = reference(net)
    edges = simulation.connections(graded)
    terms = simulation.get(graded, "weight")[0] * values[sources.ids[edges.pre]]
    expected = np.bincount(targets.ids[edges.post], terms, 90)
    assert simulation.get(cells, "total")[0] == pytest.approx(expected, abs=1e-5 * abs(terms).max())


def test_a_swept_weight_takes_one_matrix_and_gives_the_bits_of_a_plain_one(reference):
    def totals(weight, realizations):
        net = sn.Network()
        cells = net.population("cells", 200, sn.Neuron("dx/dt = 0*Hz : 1 \n total : 1"), x="sin(i)")
        net.sum(cells, "x", cells, "total", sn.FixedProbability(0.4), weight=weight)
        tracemalloc.start()
        found = reference(net, realizations)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found.get(cells, "total"), peak

    weights = np.linspace(-0.3, 0.7, 60)
    swept, peak = totals(sn.PerRealization(weights), 60)
    assert swept[0].tolist() == totals(weights[0], 1)[0][0].tolist() and swept[0].all()
    assert peak < 60 * 200 * 200 * 4


@pytest.mark.parametrize("wiring", [sn.AllToAll(), sn.FixedProbability(0.5)], ids=str)
def test_a_sum_may_have_no_sources_or_no_targets(reference, wiring):
    net = sn.Network()
    cells = net.population("cells", 60, sn.Neuron("x : 1 \n total : 1"), x=1)
    for sources, targets in ((cells[:0], cells), (cells, cells[:0])):
        net.sum(sources, "x", targets, "total", wiring, weight=sn.Uniform(0, 1))
    assert not reference(net).get(cells, "total").any()


def _network():
    """Listed and dense rows, of graded synapses, junctions, and synapses with state, noise and spikes."""
    net = sn.Network()
    model = sn.Neuron(
        """
        dv/dt = (25*mV - v + (i_gap + i_sum + i_syn)/(10*nS)) / (2*ms) : mV
        di_syn/dt = -i_syn / ms : pA
        i_gap : pA
        i_sum : pA
        load : 1
        """,
        threshold="v > 15*mV",
        reset="v = 0*mV",
        method="euler",
    )
    cells = net.population("cells", 83, model, v=sn.Normal(8 * mV, 4 * mV))
    others = net.population("others", 5, model, v=sn.Normal(8 * mV, 4 * mV))
    noise, spread = net.poisson_source("noise", 70, 900 * Hz), sn.Uniform(-0.1 * nS, 0.1 * nS)
    net.sum(cells[3:80], "v", others, "i_sum", sn.AllToAll(), weight=spread)
    net.sum(cells, "v", cells[7:], "i_sum", sn.FixedInDegree(sn.Uniform(0, 150)), weight=spread)
    net.sum(cells, "i_syn", others, "i_sum", sn.AllToAll(), weight=0.01, name="total")
    swept = sn.PerRealization([0.01, -0.02] * nS)
    net.sum(cells, "v", others, "i_sum", sn.FixedProbability(0.5), weight=swept, name="swept")
    net.couple(cells, sn.AllToAll(), sn.junctions.Ohmic(sn.Uniform(0 * nS, 0.02 * nS)))
    synapse = sn.Synapse(
        """
        ds/dt = -s*s/ms : 1
        i_sum_post = w*s*(1 - v_post/(60*mV)) : pA (summed)
        """,
        on_pre="released = rand() < 0.5; s += released; i_syn += w*released",
    )
    weight, delay = sn.Uniform(0 * pA, 1 * pA), sn.Uniform(0 * ms, 0.3 * ms)
    net.connect(noise, cells, "i_syn", sn.FixedProbability(0.9), weight=weight, delay=delay, synapse=synapse)
    both_ways = sn.Synapse("load_pre = w*v_post/mV : 1 (summed) \n load_post = w*v_pre/mV : 1 (summed)")
    net.connect(others, cells, "load", sn.AllToAll(), weight=sn.Uniform(0, 1), synapse=both_ways)
    for population in (cells, others):
        net.record_spikes(population)
        net.record(population, "v")
        net.record(population, "load")
    return net


@pytest.fixture(scope="module")
def expected():
    simulation = sn.Simulation(_network(), realizations=2, device="reference")
    return simulation.run(3 * ms).digest()


def test_every_kernel_adds_long_rows_as_the_reference_does(kernel, expected):
    simulation = sn.Simulation(_network(), realizations=2, **kernel)
    result = simulation.run(3 * ms)
    assert result.digest() == expected and result.bit_exact
    assert "#define HAS_LANE_SUMS 1" in simulation.source


def test_long_rows_in_float64(fast, reference):
    assert len({make(_network(), 2, precision="float64").run(1 * ms).digest() for make in (fast, reference)}) == 1
