"""What plastic synapses deliver, whatever their bounds, and what they read of a neuron that has just spiked."""

import numpy as np
import pytest
from samples import alone
from test_plasticity import paired

import spikenet as sn
from spikenet.synapses import STDP, InhibitorySTDP
from spikenet.units import ms, nS


@pytest.mark.parametrize(
    "bounds", [{"w_max": 1e5}, {"w_max": 1e12}, {"w_max": 1e25}, {"w_max": np.inf}, {"w_min": 0}, {}], ids=str
)
def test_a_weight_is_delivered_whatever_its_bounds(simulate, bounds):
    weights = np.array([0.1, 1e-4, 0.3])
    sim = simulate(paired(STDP(a_plus=0.01, a_minus=0.01, **bounds), [[1]] * 3, [[]] * 3, weight=weights))
    sim.run(2 * ms)
    np.testing.assert_allclose(sim.get("cells", "n")[0], weights, rtol=0.01)
    sim.normalize("p", 0.2)
    np.testing.assert_allclose(sim.get("p", "w"), 0.2, rtol=0.01)


@pytest.mark.parametrize(
    ("rule", "weight", "expected"),
    [
        (sn.Synapse(on_post="w += 1e-9"), 0, 1e-9),
        (sn.Synapse(on_post="w += 1e-9", w_max=1e20), 0, 1e-9),
        (sn.Synapse(on_post="w -= 3"), 1e-6, -3),
        (sn.Synapse(on_post="w -= 3", w_min=0), 1, 0),
        (sn.Synapse(on_post="w += 3", w_max=0), -1, 0),
        (sn.Synapse(on_post="w *= 1e-8", w_max=1e5), 1e5, 1e-3),
        (sn.Synapse(on_post="w *= 1e5"), 1, 1e5),
        (STDP(a_plus=1e-12, a_minus=0, w_max=1e8), 1e-11, 1e-11),
        (InhibitorySTDP(eta=1, w_min=-np.inf), -2, -2),
    ],
)
def test_so_is_one_that_has_learned(reference, rule, weight, expected):
    (sim := reference(paired(rule, [[2]], [[1]], weight=weight))).run(3 * ms)
    assert sim.get("cells", "n").item() == pytest.approx(expected, rel=0.01, abs=0)


def test_a_weight_that_outgrows_all_room_stops_the_run(simulate):
    with pytest.raises(sn.NumericalError, match="largest_output"):
        simulate(paired(sn.Synapse(on_post="w *= 100"), [[8]], [range(1, 8)])).run(9 * ms)


def test_projections_of_any_sizes_share_a_target(simulate):
    net, cells = alone(sn.Neuron("g : nS"), 3)
    source = net.spike_source("in", 1, 0, 1 * ms)
    for k, (weight, bound) in enumerate([(1e-6, 1e-5), (1e3, 1e9)]):
        rule = STDP(a_plus=0 * nS, a_minus=0 * nS)
        net.connect(source, cells[k], "g", sn.AllToAll(), weight=weight * nS, synapse=rule, w_max=bound * nS)
    net.connect(source, cells[2], "g", sn.AllToAll(), weight=1e6 * nS)
    (sim := simulate(net)).run(2 * ms)
    np.testing.assert_allclose(sim.get(cells, "g")[0], [1e-6, 1e3, 1e6], rtol=1e-4)


def test_free_weights_can_be_set_to_any_size_and_written_back(reference):
    sim, twin = (reference(paired(sn.Synapse(on_pre="w *= 1.7"), [[1, 3, 5]], [[]], weight=1e-5)) for _ in range(2))
    sim.run(2 * ms)
    sim.set("p", "w", sim.get("p", "w"))
    sim.run(2 * ms)
    twin.run(4 * ms)
    assert sim.get("cells", "n") == twin.get("cells", "n")
    sim.set("p", "w", 1e9)
    sim.run(2 * ms)
    assert sim.get("cells", "n").item() == pytest.approx(1e9)


@pytest.mark.parametrize("total", [1e-9, 1e9])
def test_free_weights_can_be_normalized_to_any_size(simulate, total):
    sim = simulate(paired(STDP(a_plus=0, a_minus=0), [[1]], [[]]))
    sim.normalize("p", total)
    sim.run(2 * ms)
    assert sim.get("cells", "n").item() == pytest.approx(total, rel=0.01, abs=0)


def test_a_swept_bound_means_what_each_of_its_values_does(reference):
    rule = STDP(a_plus=1, a_minus=0, w_min=sn.PerRealization([0, -1]))
    (sim := reference(paired(rule, [[1]], [[1]], weight=0))).run(2 * ms)
    assert sim.get("p", "w").ravel().tolist() == [1, 0]
    sim.set("p", "w_max", np.inf)
    sim.set("p", "w", 1e3)


def reading(reads, delay=None, **events):
    net, cells = alone(sn.Neuron("o2 : 1 \n n : 1", threshold="t % ms < dt/2", reset="o2 += 1"), 2, o2=[10, 20])
    rule = sn.Synapse("seen : 1", reads=reads, **events)
    net.connect(cells[0], cells[1], "n", sn.OneToOne(), weight=1, delay=delay, synapse=rule, name="p")
    return net


@pytest.mark.parametrize(("event", "end", "before"), [("on_post", "post", 21), ("on_pre", "pre", 11)])
def test_a_variable_that_the_reset_changes_is_read_as_the_synapse_says(simulate, event, end, before):
    statement = {event: f"seen = o2_{end}"}
    with pytest.raises(sn.EquationError, match=r"reads='before_reset'.*Brian.*reads='after_reset'"):
        reading(None, **statement)
    for reads, expected in (("before_reset", before), ("after_reset", before + 1)):
        (sim := simulate(reading(reads, **statement))).run(2 * ms)
        sim.set("cells", "n", 0)
        sim.run(0.5 * ms)
        assert sim.get("p", "seen").item() == expected


def test_a_delayed_spike_comes_after_the_reset_either_way(reference):
    (sim := reference(reading(None, 0.3 * ms, on_pre="seen = o2_pre"))).run(1.5 * ms)
    assert sim.get("p", "seen").item() == 11
