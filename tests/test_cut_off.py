"""A comparison of distances gives what exact decimal arithmetic would."""

import numpy as np
import pytest
from samples import alone

import spikenet as sn
from spikenet.units import mm, um

CELL = sn.Neuron("n : 1", threshold="n > 1e9")


def on_hexagons(rule, weight=1):
    net, cells = alone(CELL, 100)
    net.place(cells, sn.Lattice((10, 10), hexagonal=True, periodic=True, spacing=100 * um))
    return net, net.connect(cells, cells, "n", rule, weight=weight, self_connections=False)


def test_neighbours_at_the_cut_off_are_connected(simulate):
    net, made = on_hexagons(sn.ByDistance(1, within=100 * um))
    assert np.bincount(simulate(net).connections(made).pre).tolist() == [6] * 100


@pytest.mark.parametrize(
    ("probability", "within", "count"),
    [
        (1, 0.2 * mm, 1800),
        (1, 99.999 * um, 0),
        ("d <= 100*um", None, 600),
        ("d < 100*um", None, 0),
        ("d >= 100*um", 100 * um, 600),
        ("d == 0.1*mm", 150 * um, 600),
        ("d == 2*100*um", None, 600),
        ("d > 99.999*um and d < 100.001*um", None, 600),
        ("1 - d/(100*um)", 100 * um, 0),
    ],
)
def test_conditions_on_the_distance(reference, probability, within, count):
    net, made = on_hexagons(sn.ByDistance(probability, within))
    assert reference(net).count(made) == count


@pytest.mark.parametrize(("weight", "expected"), [("d // (100*um)", 1), ("1 + sqrt(1 - d/(100*um))", 1)])
def test_weights_at_the_cut_off(reference, weight, expected):
    net, made = on_hexagons(sn.ByDistance(1, 100 * um), weight)
    np.testing.assert_allclose(reference(net).connections(made).weight, np.full(600, expected), 1e-6)


@pytest.mark.parametrize("periodic", [False, True])
@pytest.mark.parametrize("spacing", [0.1, 0.3, 0.7, 1.1, 33.3])
def test_the_search_reaches_pairs_on_the_edges_of_its_boxes(reference, spacing, periodic):
    for size in (64, 65, 80, 81):
        net, cells = alone(CELL, size)
        net.place(cells, sn.Lattice(size, periodic=periodic, spacing=spacing * um))
        made = net.connect(cells, cells, "n", sn.ByDistance(1, 8 * spacing * um), weight=1, self_connections=False)
        assert reference(net).count(made) == 16 * size - (0 if periodic else 72)


def test_places_and_boxes_that_differ_only_by_rounding_are_the_same(reference):
    net, one = alone(CELL, 10)
    other = net.population("other", 10, CELL)
    net.place(one, np.arange(10) * 0.1 * um, box=[3 * 0.7] * um, periodic=True)
    net.place(other, np.arange(10) / 10 * um, box=[2.1] * um, periodic=True)
    made = net.connect(one, other, "n", sn.ByDistance("d > 0*um"), weight=1)
    assert reference(net).count(made) == 90


def test_the_tolerance_changes_no_draw_for_other_pairs(reference):
    def edges(**options):
        net, cells = alone(CELL, 500)
        net.place(cells, box=[400, 400] * um, periodic=True)
        rule = sn.ByDistance("where(d > 31*um, exp(-d/(90*um)), 0)", 100 * um, **options)
        made = net.connect(cells, cells, "n", rule, weight=1)
        found = reference(net).connections(made)
        return found.pre.tolist(), found.post.tolist()

    assert edges() == edges(tolerance=0) and len(edges()[0]) > 10_000
