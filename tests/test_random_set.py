"""Every random `set` draws afresh, however many come at one instant."""

from itertools import combinations

import numpy as np
import pytest
from samples import alone

import spikenet as sn
from spikenet.units import Hz, ms, mV, nS

SIZE = 200
RANDOM = [
    ("cells", "v", "v*0 + randn()*mV"),
    ("cells", "tau", sn.Uniform(1 * ms, 9 * ms)),
    ("input", "rate", sn.Uniform(0 * Hz, 9 * Hz)),
    ("static", "weight", sn.Normal(0 * mV, 1 * mV)),
    ("unshared", "weight", "rand()*mV"),
    ("sum", "weight", sn.Uniform(0 * nS, 1 * nS)),
    ("plastic", "weight", sn.Uniform(0 * mV, 1 * mV)),
    ("plastic", "weight", "w_max*rand()"),
    ("plastic", "x", "rand()"),
    ("junctions", "g", sn.Uniform(0 * nS, 1 * nS)),
]


def network():
    """All that is set was declared with the same random value."""
    given = {(part, name): value for part, name, value in RANDOM[::-1]}
    model = sn.Neuron("dv/dt = -v/tau : mV \n i_gap : pA \n total : pA", {"tau": RANDOM[1][2]}, threshold="v > 99*mV")
    net, cells = alone(model, SIZE, v="randn()*mV")
    net.poisson_input(cells, "v", rate=given["input", "rate"], weight=1 * mV, name="input")
    stdp = {"synapse": sn.synapses.STDP(a_plus=0 * mV, a_minus=0 * mV, w_max=1 * mV), "x": "rand()"}
    for name, options in {"static": {}, "unshared": {"shared": False}, "plastic": stdp}.items():
        net.connect(cells, cells, "v", sn.OneToOne(), weight=given[name, "weight"], name=name, **options)
    net.sum(cells, "v", cells, "total", sn.OneToOne(), weight=given["sum", "weight"], name="sum")
    net.couple(cells, sn.Lattice(SIZE, periodic=True), sn.junctions.Ohmic(given["junctions", "g"]), name="junctions")
    return net


def set_all(sim):
    """What each `set` gave, indexed [set, realization, element]."""
    return np.array([sim.set(*each) or sim.get(*each[:2]) for each in RANDOM])


def assert_independent(draws):
    for one, other in combinations(draws, 2):
        for case, a, b in zip(RANDOM, one, other, strict=True):
            assert abs(np.corrcoef(a[0], b[0])[0, 1]) < 4 / np.sqrt(SIZE), case


def test_three_kicks_at_one_instant_add_up_as_independent_ones(simulate):
    net, cells = alone(sn.Neuron("dv/dt = 0*mV/ms : mV"), 4000)
    sim = simulate(net)
    for _ in range(3):
        sim.set(cells, "v", "v + randn()*mV")
    assert sim.get(cells, "v").var() == pytest.approx(3, rel=0.1)


def test_all_kinds_of_value_are_drawn_afresh_and_not_as_they_were_declared(reference):
    sim = reference(network())
    draws = [np.array([sim.get(*each[:2]) for each in RANDOM]), set_all(sim), set_all(sim)]
    sim.run(0.1 * ms)
    assert_independent([*draws, set_all(sim), set_all(sim)])


def test_the_draws_do_not_depend_on_divisions_checkpoints_refusals_or_an_earlier_life(reference, tmp_path):
    whole, divided = reference(network(), 2), reference(network(), 2, division_size=1)
    first, second = set_all(whole), set_all(whole)
    with pytest.raises(sn.InputError, match="outside its bounds"):
        divided.set("plastic", "weight", sn.Uniform(2 * mV, 3 * mV))
    assert (set_all(divided) == first).all()
    divided.save(tmp_path / "checkpoint.h5")
    resumed = sn.Simulation.load(tmp_path / "checkpoint.h5", [1], device="reference")
    assert (resumed.get("static", "weight") == first[3, 1]).all() and (set_all(resumed) == second[:, 1:]).all()
    whole.reset()
    assert (set_all(whole) == first).all()


def test_weights_that_a_device_draws_again_are_read_back_as_it_drew_them(fast, reference, monkeypatch):
    monkeypatch.setattr("spikenet.backends.sampling.LEAST_WORTH_COMPILING", 0)
    (net, cells), weights = alone(sn.Neuron("n : 1", threshold="n > 1e9"), 100), sn.Uniform(0, 1)
    made = net.connect(cells, cells, "n", sn.AllToAll(), weight=weights)
    sims = [fast(net), reference(net)]
    for sim in sims:
        sim.set(made, "weight", weights)
    assert (sims[0].get(made, "weight") == sims[1].get(made, "weight")).all()
    assert (sims[0].get(made, "weight") != reference(net).get(made, "weight")).mean() > 0.99
