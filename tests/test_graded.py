import numpy as np
import pytest
from samples import alone

import spikenet as sn
from spikenet.units import ms, nS

CELL = sn.Neuron("ds/dt = 1/ms : 1 \n g : nS")


@pytest.mark.parametrize(
    ("rule", "weight", "self_connections"),
    [
        (sn.AllToAll(), 0.5 * nS, True),
        (sn.AllToAll(), 0.5 * nS, False),
        (sn.AllToAll(), sn.Uniform(-1 * nS, 1 * nS), False),
        (sn.FixedProbability(0.05), 2 * nS, True),
        (sn.Edges([3, 0, 0, 299], [1, 1, 7, 0]), [1, 2, 3, 4] * nS, True),
    ],
    ids=repr,
)
def test_a_sum_is_that_of_the_last_steps_values(simulate, rule, weight, self_connections):
    net, cells = alone(CELL, 310, s=sn.Uniform(0, 1))
    made = net.sum(cells[10:], "s", cells[:50], "g", rule, weight=weight, self_connections=self_connections)
    for name in "sg":
        net.record(cells, name)
    sim = simulate(net, 2)
    result, edges, matrix = sim.run(0.5 * ms), sim.connections(made), np.zeros((310, 310))
    np.add.at(matrix, (edges.pre_ids, edges.post_ids), edges.weight)
    np.testing.assert_allclose(
        result.trace(cells, "g").values, result.trace(cells, "s").values @ matrix, rtol=1e-6, atol=2e-5
    )


def test_uniform_all_to_all_makes_no_edges(simulate):
    rounding = 300_000 / 256 * 2.0**-25  # Each lane adds its share in turn.
    net, cells = alone(CELL, 300_000, s=np.arange(300_000) % 2)
    made = net.sum(cells, "s", cells, "g", sn.AllToAll(), weight=2 * nS)
    net.record(cells[[0, -1]], "g")
    sim = simulate(net)
    assert sim.run(0.2 * ms).trace(cells, "g").values[0] == pytest.approx(
        np.array([[300_000] * 2, [360_000] * 2]), rel=rounding
    )
    sim.set(made, "weight", 1 * nS)
    assert sim.get(cells[5], "g").item() == pytest.approx(210_000, rel=rounding)


def test_weights_of_a_sum_can_be_set(reference):
    net, cells = alone(CELL, 2, s=[1, 10])
    made = net.sum(cells, "s", cells, "g", sn.AllToAll(), weight=1 * nS)
    sim = reference(net)
    sim.set(made, "weight", [1, 2, 3, 4] * nS)
    assert sim.get(cells, "g").tolist() == [[31, 42]]
    with pytest.raises(sn.InputError, match="summed afresh"):
        sim.set(cells, "g", 1 * nS)
    with pytest.raises(sn.InputError, match="nothing can add to it"):
        net.poisson_input(cells, "g", rate=1 / ms, weight=1 * nS)


def test_get_and_set_write_only_the_sums_that_they_read(reference, monkeypatch):
    def summing(formula):
        net, cells = alone(sn.Neuron(f"s : 1 \n u : 1 \n g : nS \n twice = {formula}"), 64, s=1)
        net.sum(cells, "s", cells, "g", sn.AllToAll(), weight=np.eye(64) * nS)
        net.clamp(cells, "u", 1)
        return reference(net), cells

    (reading, readers), (sim, cells) = summing("2*g : nS (constant over dt)"), summing("2*s : 1")
    monkeypatch.delattr("spikenet.lowering.parts.graded.matrix_table")  # It is made only once.
    assert (reading.get(readers, "twice") == 2).all()
    monkeypatch.delattr("spikenet.lowering.parts.graded.matrix_sum")
    sim.set(cells, "s", 3)
    assert (sim.get(cells, "twice") == 6).all()
