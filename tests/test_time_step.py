"""A dt that is too long is refused, and the one that the message names works."""

import re
from functools import partial

import numpy as np
import pytest
from samples import alone
from scipy.integrate import solve_ivp

import spikenet as sn
from spikenet.units import cm, ms, mV, nA, nS, pA, pF, second, uA

DENSITY = uA / cm**2


def with_the_named_dt(simulate, build, dt):
    with pytest.raises(sn.InputError, match="too large") as refusal:
        simulate(build(dt * ms))
    return simulate(build(float(re.search(r"a dt that works is (\S+) ms", str(refusal.value))[1]) * ms))


def cable(model, g, dt, amplitude=60 * nA):
    net, cells = alone(model, 100, dt)
    net.couple(cells, sn.Lattice(100), sn.junctions.Ohmic(g))
    net.pulses(cells[:10], "i_ext", amplitude=amplitude, start=1 * ms, width=2 * ms)
    net.record(cells, "v", every=0.2 * ms)
    net.record_spikes(cells)
    return net


@pytest.mark.parametrize(("method", "dt"), [(None, 0.1), (None, 0.2), ("rush_larsen", 0.2), ("euler", 0.2)])
def test_a_strongly_coupled_cable_is_refused_with_a_dt_that_works(fast, method, dt):
    result = with_the_named_dt(fast, lambda dt: cable(sn.models.NobleLike(method=method), 3600 * nS, dt), dt).run(
        200 * ms
    )
    spikes, trace = result.spikes("cells"), result.trace("cells", "v")
    assert sorted(spikes.ids) == list(range(100))
    assert trace.values.max() == pytest.approx(47.2, abs=0.7)
    assert sn.tissue.apd(trace)[0, 0, 50] == pytest.approx(97.1, rel=0.02)
    assert spikes.times[spikes.ids == 80] - spikes.times[spikes.ids == 33] == pytest.approx(15.87, rel=0.02)


def test_the_membranes_own_conductance_counts_in_coupled_cells(fast):
    sim = with_the_named_dt(fast, lambda dt: cable(sn.models.HodgkinHuxley(), 1 * nS, dt, 50 * pA), 0.1)
    spikes = sim.run(60 * ms).spikes("cells")
    assert spikes.times[spikes.ids == 80] - spikes.times[spikes.ids == 33] == pytest.approx(23.59, rel=0.02)


@pytest.mark.parametrize(
    ("equations", "update"),
    [
        ("dq/dt = i_gap : fC \n v : mV", "v = q/(100*pF)"),
        ("v : mV", "v += dt*i_gap/(100*pF)"),
        ("dv/dt = i_gap/c : mV \n dc/dt = 0 : pF", None),
        ("dv/dt = where(v < 0*mV, i_gap/(100*pF), 0) : mV", None),
    ],
)
def test_a_capacitance_is_found_in_any_guise(reference, equations, update):
    def pair(dt):
        model = sn.Neuron(f"{equations} \n i_gap : pA", update=update)
        values = {"v": [-60, -40] * mV, "q": [-6, -4] * sn.units.pC, "c": 100 * pF}
        net, cells = alone(model, 2, dt, **{name: x for name, x in values.items() if name in model.equations.units})
        net.couple(cells, sn.Edges([0], [1]), sn.junctions.Ohmic(1100 * nS))
        return net

    (sim := with_the_named_dt(reference, pair, 0.1)).run(1 * ms)
    assert sim.get("cells", "v") == pytest.approx(-50, abs=0.01)


def test_a_quick_gate_needs_a_shorter_dt_for_its_wave(fast):
    def delay(sim):
        spikes = sim.run(30 * ms).spikes("cells")
        return spikes.times[spikes.ids == 80][0] - spikes.times[spikes.ids == 33][0]

    build = partial(cable, sn.models.TraubMiles(e_l=-70 * mV), 400 * nS, amplitude=10 * nA)
    assert delay(with_the_named_dt(fast, build, 0.025)) == pytest.approx(delay(fast(build(0.002 * ms))), rel=0.02)


def test_a_rectifiers_largest_conductance_counts(simulate):
    def pair(dt, **values):
        model = sn.Neuron("dv/dt = i_gap/c : mV \n i_gap : pA", {"c": 100 * pF})
        net, cells = alone(model, 2, dt, v=[40, -80] * mV)
        net.couple(cells, sn.Edges([0], [1]), sn.junctions.Rectifying(20 * nS, 25 * mV), **values)
        net.record(cells, "v")
        return net

    v = with_the_named_dt(simulate, pair, 0.1).run(1 * ms).trace("cells", "v").values[0]
    exact = solve_ivp(lambda t, vj: -0.4 * vj * np.exp(vj / 25), (0, 1), [120], rtol=1e-8).y[0, -1]
    assert (np.diff(v[:, 0]) < 0).all() and v[-1, 0] - v[-1, 1] == pytest.approx(exact, rel=0.02)
    assert simulate(pair(0.1 * ms, largest_vj=30 * mV)).t == 0 * ms


def test_one_dt_is_named_for_all_populations(fast):
    def both(dt):
        net, _ = alone(sn.models.NobleLike(), dt=dt)
        net.record_spikes(net.population("squid", 1, sn.models.HodgkinHuxley(), j_ext=10 * DENSITY))
        return net

    assert len(with_the_named_dt(fast, both, 40).run(1 * second).spikes("squid").times) == pytest.approx(69, abs=1)


def test_a_named_method_is_not_held_to_a_capacitance_that_changes(reference):
    model = sn.Neuron("dv/dt = tanh(i_gap/nA)*nA/(100*pF) : mV \n i_gap : pA", method="euler")
    net, cells = alone(model, 2, v=[-60, -40] * mV)
    net.couple(cells, sn.Edges([0], [1]), sn.junctions.Ohmic(1100 * nS))
    (sim := reference(net)).run(0.1 * ms)
    assert sim.get(cells, "v")[0] == pytest.approx([-59, -41])
