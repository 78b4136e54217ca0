"""A masked or missing entry is refused, wherever numbers, indices or truth values come in."""

import numpy as np
import pint
import pytest

import spikenet as sn
from spikenet.units import Hz, ms, mV, pA, um

pandas = pytest.importorskip("pandas")

ONES, TRUTHS = (np.ma.array([1, 0], mask=[False, True], dtype=kind) for kind in (int, bool))


class Variable:
    """As netCDF4 gives them."""

    def __array__(self, dtype=None, copy=None):
        return ONES


def network():
    net = sn.Network()
    cells = net.population("cells", 2, sn.models.LIFExp())
    net.connect(cells, cells, "i_e", sn.OneToOne(), weight=1 * pA, name="static")
    net.connect(cells, cells, "i_e", sn.FixedProbability(1), weight=1 * pA, synapse=sn.Synapse(), name="plastic")
    net.spike_source("source", 2)
    return net


def simulation():
    return sn.Simulation(network(), 2, device="reference")


PLAIN = {
    "array": ONES,
    "list": list(ONES),
    "variable": Variable(),
    "series": pandas.Series([1, None], dtype="Int64"),
    "truths": pandas.array([True, None]),
    "NA": [1, pandas.NA],
}
TAKERS_OF_PLAIN = {
    "value": lambda x: sn.Network().population("cells", 2, sn.Neuron("x : 1"), x=x),
    "selection": lambda x: network()["cells"][x],
    "synapses": lambda x: network()["plastic"][x],
    "edges": lambda x: sn.Edges([0, 1], x),
    "ids": lambda x: sn.Network().spike_source("source", 2, x, [1, 2] * ms),
    "injected ids": lambda x: simulation().inject("source", x, [1, 2] * ms),
    "realizations": lambda x: sn.Simulation(network(), x, device="reference"),
    "selected realizations": lambda x: simulation().run(0 * ms).select(x),
    "lattice mask": lambda x: sn.Lattice(2, mask=x),
    "lattice periodic": lambda x: sn.Lattice((2, 2), periodic=x),
    "lattice index": lambda x: sn.Lattice(2)[x],
    "box periodic": lambda x: network().place("cells", box=[1, 1] * um, periodic=x),
    "sweep": sn.PerRealization,
    "grid": lambda x: sn.Grid(x=x),
    "samples": lambda x: sn.Sampled(x, 1 * ms),
}
WITH_UNIT = {
    "times unit": lambda unit: ONES * unit,
    "unit times": lambda unit: unit * ONES,
    "other registry": lambda unit: pint.Quantity(ONES, str(unit)),
    "list": lambda unit: [1 * unit, np.ma.masked * unit],
}
TAKERS_WITH_UNIT = {
    "start": (mV, lambda x: sn.Network().population("cells", 2, sn.models.LIFExp(), v=x)),
    "model": (ms, lambda x: sn.models.LIFExp(tau_m=x)),
    "rate": (Hz, lambda x: sn.Network().poisson_source("noise", 2, x)),
    "times": (ms, lambda x: sn.Network().spike_source("source", 2, [0, 1], x)),
    "weight": (pA, lambda x: network().connect("cells", "cells", "i_e", sn.OneToOne(), weight=x)),
    "positions": (um, lambda x: network().place("cells", x)),
    "set": (mV, lambda x: simulation().set("cells", "v", x)),
    "set rows": (mV, lambda x: simulation().set("cells", "v", [x, x])),
    "set weights": (pA, lambda x: simulation().set("static", "weight", x)),
}


def refused():
    return pytest.raises(sn.InputError, match="masked or missing")


@pytest.mark.parametrize("taker", TAKERS_OF_PLAIN)
def test_plain_numbers(taker):
    for value in (*PLAIN.values(), TRUTHS):
        with refused():
            TAKERS_OF_PLAIN[taker](value)


@pytest.mark.parametrize("kind", PLAIN)
def test_a_models_parameter(kind):
    with pytest.raises(sn.InputError, match="parameter 'p'"):
        sn.Neuron("x : 1", {"p": PLAIN[kind]})


@pytest.mark.parametrize("taker", TAKERS_WITH_UNIT)
def test_numbers_with_a_unit(taker):
    unit, take = TAKERS_WITH_UNIT[taker]
    for make in WITH_UNIT.values():
        with refused():
            take(make(unit))


def test_a_list_of_masked_rows_keeps_its_masks_under_a_unit():
    for rows in ([[2, 3], ONES] * mV, [[2, 3], ONES] * (2 * mV), [[2, 3], ONES] / ms, [[2, 3], ONES] / (2 * ms)):
        with pytest.raises(sn.InputError, match=r"masked or missing entry at \[1, 1\]"):
            sn.PerRealization(rows)


@pytest.mark.parametrize("take", [sn.FixedInDegree, sn.FixedProbability, sn.Lattice, lambda x: sn.Uniform(x, 2)])
def test_single_values(take):
    for value in (np.ma.masked, np.ma.array(1, mask=True), pandas.NA):
        with refused():
            take(value)


def test_an_array_with_nothing_masked_is_taken(simulate):
    net, whole = sn.Network(), np.ma.array([1, 0], mask=False)
    cells = net.population("cells", 2, sn.models.LIFExp(), v=whole * mV, i_e=pA * whole)
    sim = simulate(net)
    assert sim.get(cells[whole], "v").tolist() == sim.get(cells[whole], "i_e").tolist() == [[0, 1]]
