"""Realizations whose plastic synapses differ in their edges run together, each with the bits that it has alone."""

import numpy as np
import pytest

import spikenet as sn
from spikenet.units import Hz, ms, mV, pA

RULE = sn.synapses.STDP(a_plus=0.01 * mV, a_minus=0.012 * mV, w_min=0.01 * mV, w_max=0.3 * mV)
NAMES = ("drawn", "swept", "listed")


def network():
    net = sn.Network()
    cells = net.population("cells", 70, sn.models.LIFDelta(), v=sn.Uniform(-55 * mV, -50 * mV), i_ext=4000 * pA)
    noise, weight = net.poisson_source("noise", 9, 2000 * Hz), sn.Uniform(0.01 * mV, 0.2 * mV)
    delay, own = sn.Uniform(0 * ms, 0.9 * ms), {"weight": weight, "synapse": RULE}
    some, swept = sn.FixedProbability(0.1), sn.FixedProbability(sn.PerRealization([0.2, 0, 0.6]))
    net.connect(cells, cells, "v", some, delay=delay, shared=False, name="drawn", tau_plus="9*ms + rand()*ms", **own)
    net.connect(noise, cells, "v", swept, name="swept", **own)
    edges, delays = sn.Edges([5, 0, 3], [1, 69, 1]), sn.PerRealization([0.3, 2, 0] * ms)
    net.connect(noise, cells, "v", edges, delay=delays, name="listed", **own)
    net.connect(cells, cells[:9], "v", some, name="shared", **own)
    net.record_spikes(cells)
    net.record("listed", "w")
    return net


def changed(sim):
    sim.run(2 * ms)
    sim.normalize("swept", 0.5 * mV)
    sim.set("drawn", "weight", "0.1*mV + rand() * (v_post - v_reset_post) / 1000")
    sim.set("drawn", "tau_plus", sn.Uniform(5 * ms, 9 * ms))
    sim.set("swept", "tau_minus", 7 * ms)
    sim.set("swept", "w", "w/2 + 0.01*mV + i_ext_post/pA * 1e-6*mV")
    sim.set(sim.network["drawn"][:3], "w", 0.02 * mV)
    sim.set("listed", "weight", [0.1, 0.2, 0.3] * mV)
    return sim


def outcome(sim):
    """For each realization."""
    result = sim.run(2 * ms)
    return [
        [
            result.spikes("cells", realization=number).times.tobytes(),
            result.trace("listed", "w").values[row].tobytes(),
            sim.get("cells", "v")[row].tobytes(),
            *(sim.get(sim.network["drawn"][-5:], name)[row].tobytes() for name in ("tau_plus", "delay")),
            *(np.array([(x := sim.connections(name, number)).post, x.weight, x.delay]).tobytes() for name in NAMES),
        ]
        for row, number in enumerate(sim.realizations)
    ]


@pytest.fixture(scope="module")
def alone():
    return outcome(changed(sn.Simulation(network(), device="reference", division_size=1)))


def test_they_run_together_as_they_do_alone(simulate, alone):
    sim = changed(simulate(network()))
    assert outcome(sim) == alone
    assert len(sim.divisions) == 1
    assert [sim.count("swept", number) > 0 for number in range(3)] == [True, False, True]
    with pytest.raises(sn.InputError, match="another number of synapses in each realization"):
        sim.get("drawn", "w")


def test_a_checkpoint_of_a_batch_can_be_divided(reference, alone, tmp_path):
    changed(reference(network())).save(tmp_path / "batch.h5")
    assert outcome(sn.Simulation.load(tmp_path / "batch.h5", device="reference", division_size=2)) == alone


def test_new_delays_take_them_apart(reference):
    sims = [reference(network(), division_size=size) for size in (3, 1)]
    for sim in sims:
        sim.run(1 * ms)
        sim.set("listed", "delay", sn.PerRealization([1.5, 0.1, 0.4] * ms))
    assert outcome(sims[0]) == outcome(sims[1])
