import numpy as np
import pytest
from samples import alone

import spikenet as sn
from spikenet.units import mm, ms, um

CELL = sn.Neuron("n : 1", threshold="n > 1e9")


def all_distances(places, periods):
    gaps = abs(places[:, None] - places)
    return np.linalg.norm(np.minimum(gaps, periods - gaps), axis=-1)


@pytest.mark.parametrize(
    ("box", "periodic", "within"), [([900], True, 300), ([900, 300], [False, True], 250), ([300, 300, 300], True, None)]
)
def test_each_pair_connects_with_the_probability_at_its_distance(reference, box, periodic, within):
    net, cells = alone(CELL, 1200)
    net.place(cells, box=box * um, periodic=periodic)
    rule = sn.ByDistance("0.8*exp(-(d/reach)**2)", within and within * um, {"reach": 0.15 * mm})
    made = net.connect(cells, cells, "n", rule, weight="2*exp(-d/mm)", delay="d / (0.1*mm/ms)", self_connections=False)
    sim = reference(net)
    edges, d = sim.connections(made), all_distances(sim.positions(cells), np.where(periodic, box, np.inf))
    chances, present = 0.8 * np.exp(-((d / 150) ** 2)) * (d <= (within or np.inf)) * (d > 0), np.zeros(d.shape)
    np.add.at(present, (edges.pre, edges.post), 1)
    assert present.max() == 1 and not present[chances == 0].any()
    for ring in range(10):
        inside = d // 30 == ring
        assert abs(present[inside].sum() - chances[inside].sum()) <= 4 * np.sqrt(chances[inside].sum())
    np.testing.assert_allclose(edges.weight, 2 * np.exp(-d[edges.pre, edges.post] / 1000), rtol=1e-4)
    np.testing.assert_allclose(edges.delay, d[edges.pre, edges.post] / 100, atol=0.0501)


def test_a_lattice_gives_positions_and_its_edges(reference):
    net, cells = alone(CELL, 48)
    sheet = sn.Lattice((8, 6), hexagonal=True, periodic=True, spacing=10 * um)
    net.place(cells, sheet)
    made = [
        net.connect(cells, cells, "n", rule, weight=1, self_connections=False)
        for rule in (sn.ByDistance(1, 11 * um), sheet)
    ]
    near, listed = (reference(net).connections(each) for each in made)
    assert np.bincount(near.pre).tolist() == [6] * 48
    assert near.post.tolist() == listed.post.tolist()


def test_work_follows_the_synapses_and_not_the_pairs(reference):
    net, cells = alone(CELL, 100_000)
    net.place(cells, box=[100, 100] * mm, periodic=True)
    made = net.connect(cells, cells, "n", sn.ByDistance(0.5, within=0.5 * mm), weight=1, self_connections=False)
    assert len(reference(net).connections(made)) == pytest.approx(100_000 * 0.5 * np.pi * 2.5, rel=0.01)


def test_mistakes(reference):
    net, cells = alone(CELL, 3)
    with pytest.raises(sn.InputError, match="'cells' has no positions"):
        net.connect(cells, cells, "n", sn.AllToAll(), weight="d/mm")
    with pytest.raises(sn.InputError, match=r"positions indexed \[3 neurons"):
        net.place(cells, np.zeros((2, 2)) * um)
    with pytest.raises(sn.UnitError, match="must have no unit"):
        sn.ByDistance("exp(-d)")
    net.place(cells, [0, 1, 2] * um)
    with pytest.raises(sn.UnitError, match="needs ms"):
        net.connect(cells, cells, "n", sn.AllToAll(), weight=1, delay="d")
    net.connect(cells, cells, "n", sn.ByDistance("d/um"), weight=1, delay=1 * ms)
    with pytest.raises(sn.InputError, match="must be from 0 to 1, but is 1"):
        reference(net)
