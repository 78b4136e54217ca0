"""Chains of variables in a synapse, solved between spikes, against the matrix exponential."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.linalg import expm

import spikenet as sn
from spikenet.algebra.convolution import convolved_chain
from spikenet.algebra.expr import symbol
from spikenet.algebra.functions import compute
from spikenet.units import ms

SINK = sn.Neuron("n : 1")


@settings(max_examples=8)
@given(st.lists(st.sampled_from([0, 1e-3, 0.1, 0.1001, 0.12, 0.3, 2]), min_size=4, max_size=5))
@example([0.1] * 4 + [0.12] * 3)
def test_a_long_convolution_keeps_its_digits_however_close_the_rates_are(rates):
    times, names = np.geomspace(0.1, 300, 25), tuple(map(symbol, range(len(rates))))
    found = compute(convolved_chain(names, symbol("t")), {"t": times, **dict(enumerate(-np.array(rates, float)))})
    chain = np.eye(len(rates), k=-1) - np.diag(rates)
    # Short steps, whose products have no negative term, keep the digits of entries that are tiny.
    expected = [np.linalg.matrix_power(expm(chain * t / 256), 256)[-1, 0] for t in times]
    np.testing.assert_allclose(found, expected, rtol=1e-11)


def synapses(simulate, rule, times, **values):
    net = sn.Network()
    source, sink = net.spike_source("source", 1, 0, times * ms), net.population("sink", 1, SINK)
    net.connect(source, sink, "n", sn.OneToOne(), weight=1, synapse=rule, name="p", **values)
    return simulate(net)


def test_tsodyks_s_three_pools(simulate):
    pools = sn.Synapse(
        """
        dx/dt = z / tau_rec : 1
        dz/dt = y / tau_in - z / tau_rec : 1
        dy/dt = -y / tau_in : 1
        """,
        {"tau_in": 3 * ms, "tau_rec": 80 * ms},
        on_pre="output += w * x / 2; y += x / 2; x /= 2",
        start={"x": 1},
    )
    taus, times = [80, 3, 3.001, 0.5], [1, 2, 10, 31]
    sim = synapses(simulate, pools, times, tau_rec=sn.PerRealization(taus * ms))
    sim.run(40 * ms)
    for row, tau in enumerate(taus):
        rates, state, total = np.array([[0, 0, 1 / tau], [0, -1 / 3, 0], [0, 1 / 3, -1 / tau]]), np.eye(3)[0], 0
        for gap in np.diff([0, *times]):
            x, y, z = expm(rates * gap) @ state
            state, total = [x / 2, y + x / 2, z], total + x / 2
        found = [sim.get("p", name)[row, 0] for name in "xyz"]
        np.testing.assert_allclose(found, expm(rates * 9) @ state, rtol=3e-6)
        assert sim.get("sink", "n")[row, 0] == pytest.approx(total, rel=3e-6)


def test_a_deep_chain_with_a_steady_source_ends_in_the_weight(reference):
    equations = """
        dx/dt = (0.01 - x) / tau : 1
        dy/dt = (x - y) / tau : 1
        dz/dt = (y - z) / tau : 1
        dw/dt = z / ms : 1
        """
    sim = synapses(reference, sn.Synapse(equations, {"tau": 4 * ms}, on_pre="x += 1"), [0, 2])
    sim.run(30 * ms)
    rates = np.diag([0.25, 0.25, 0.25, 1], k=-1) - np.diag([0, 0.25, 0.25, 0.25, 0])
    expected = expm(rates * 30) @ [0.01, 1, 0, 0, 1] + expm(rates * 28) @ [0, 1, 0, 0, 0]
    assert sim.get("p", "w")[0, 0] == pytest.approx(expected[-1], rel=2e-6)


def test_six_decays_keep_their_digits_in_float32(reference):
    equations = "dx0/dt = -x0/tau0 : 1\n" + "\n".join(f"dx{k}/dt = (x{k - 1} - x{k})/tau{k} : 1" for k in range(1, 6))
    taus = np.array([[2, 3, 4, 5, 6, 7], [5, 5, 5.01, 5, 5, 5.2], [0.2, 90, 1, 1.1, 30, 0.7], [9, 1, 1.3, 2, 1.1, 3]])
    rule = sn.Synapse(equations, {f"tau{k}": 1 * ms for k in range(6)}, on_pre="x0 += 1")
    sim = synapses(reference, rule, [0], **{f"tau{k}": sn.PerRealization(taus[:, k] * ms) for k in range(6)})
    sim.run(6 * ms)
    expected = [expm(6 * (np.diag(rates[1:], k=-1) - np.diag(rates)))[-1, 0] for rates in 1 / taus]
    np.testing.assert_allclose(sim.get("p", "x5")[:, 0], expected, rtol=5e-6)
