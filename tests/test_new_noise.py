"""Another trial of the same network, with `noise_seed`."""

import numpy as np
import pytest

import spikenet as sn
from spikenet.units import Hz, ms, mV, um

CELL = sn.Neuron(
    """
    dv/dt = (rest - v)/(5*ms) + 2*mV*xi/sqrt(ms) : mV
    du/dt = -u/ms : 1
    dwalk/dt = xi_2/sqrt(ms) : 1
    rest : mV
    first_u : 1
    """,
    threshold="v > 10*mV",
    reset="v = 0*mV",
)


def noisy():
    net = sn.Network()
    values = {"rest": sn.Normal(9 * mV, 1 * mV), "v": "rest - 5*mV*rand()", "u": "rand()", "first_u": "u"}
    cells = net.population("cells", 20, CELL, **values)
    net.place(cells, box=[100, 100] * um)
    source = net.poisson_source("source", 5, 900 * Hz)
    drawn = {"weight": sn.Uniform(0 * mV, 1 * mV), "delay": sn.Uniform(0.1 * ms, 1 * ms)}
    net.connect(cells, cells, "v", sn.FixedProbability(0.3), name="static", **drawn)
    rule = sn.synapses.STDP(a_plus=0.1 * mV, a_minus=0.1 * mV, w_max=2 * mV)
    net.connect(source, cells, "v", sn.FixedInDegree(2), synapse=rule, name="plastic", **drawn)
    net.record_spikes(cells)
    net.record_spikes(source)
    net.record(cells, "walk")
    return net


def structure(sim):
    edges = [sim.connections(name) for name in ("static", "plastic")]
    arrays = [getattr(x, name) for x in edges for name in ("pre_ids", "post_ids", "weight", "delay")]
    arrays += [sim.positions("cells"), *(sim.get("cells", name) for name in ("rest", "first_u", "u"))]
    return [array.tolist() for array in arrays]


def test_the_network_stays_and_noise_and_start_values_are_new(reference):
    sim = reference(noisy(), 2, seed=1)
    before, start, first = structure(sim), sim.get("cells", "v"), sim.run(3 * ms)
    sim.reset(noise_seed=2)
    assert structure(sim) == before
    below_rest = sim.get("cells", "rest") - sim.get("cells", "v")
    assert (sim.get("cells", "v") != start).all() and (below_rest >= 0).all() and (below_rest <= 5).all()
    second = sim.run(3 * ms)
    assert (second.trace("cells").values[:, 1:] != first.trace("cells").values[:, 1:]).all()
    assert not np.array_equal(second.spikes("source").steps, first.spikes("source").steps)
    sim.reset()
    assert sim.run(3 * ms).digest() == second.digest()
    sim.reset(seed=1)
    assert sim.run(3 * ms).digest() == first.digest()
    sim.reset(seed=3, noise_seed=2)
    assert structure(sim) != before
    assert np.array_equal(sim.run(3 * ms).trace("cells").values, second.trace("cells").values)


@pytest.mark.parametrize("division_size", [1, 2])
def test_a_reset_gives_what_a_new_simulation_does(simulate, reference, division_size):
    sim = simulate(noisy(), 2, seed=1, division_size=division_size)
    sim.run(1 * ms)
    sim.reset(noise_seed=2**100)
    assert sim.run(4 * ms).digest() == reference(noisy(), 2, seed=1, noise_seed=2**100).run(4 * ms).digest()


def test_set_draws_values_from_the_noise_and_weights_from_the_seed(reference):
    sim, drawn = reference(noisy(), seed=1), []
    for noise_seed in (5, 6):
        sim.reset(noise_seed=noise_seed)
        sim.set("cells", "v", sn.Uniform(0 * mV, 1 * mV))
        for name in ("static", "plastic"):
            sim.set(name, "weight", sn.Uniform(0 * mV, 1 * mV))
        drawn.append((sim.get("cells", "v"), structure(sim)))
    assert (drawn[0][0] != drawn[1][0]).all() and drawn[0][1] == drawn[1][1]


def test_results_and_checkpoints_keep_the_noise_seed(reference, tmp_path):
    sim = reference(noisy(), 2, seed=1, division_size=1)
    plain = sim.run(2 * ms)
    sim.reset(noise_seed=7)
    sim.save(tmp_path / "start.h5")
    with sim.run(2 * ms, to=tmp_path / "first.h5") as first:
        assert (first.seed, first.noise_seed, plain.noise_seed) == (1, 7, 1)
        assert "noise seed 7" in first._repr_html_() and first.to_pandas().attrs["noise_seed"] == "7"
        assert sn.Simulation.load(tmp_path / "start.h5", device="reference").run(2 * ms).digest() == first.digest()
    sim.save(tmp_path / "later.h5")
    loaded, second = sn.Simulation.load(tmp_path / "later.h5", device="reference"), sim.run(2 * ms)
    assert loaded.noise_seed == 7 and loaded.run(2 * ms).digest() == second.digest()
    with pytest.raises(sn.InputError, match="differ in noise_seed"):
        sn.Result.concatenate(plain, second)
    with pytest.raises(sn.InputError, match="noise_seed must be a whole number"):
        sim.reset(noise_seed=-1)
    assert sim.t == 4 * ms
