"""Gated cells against an adaptive solver's values, and against the same schemes written out by hand."""

import json
from pathlib import Path

import numpy as np
import pytest
from samples import alone

import spikenet as sn
from spikenet.units import cm, ms, mV, nA, nS, uA

VALUES = json.loads((Path(__file__).parent / "cell_values.json").read_text())
MODELS = {"noble1962": sn.models.Noble1962, "noble_like": sn.models.NobleLike, "hh": sn.models.HodgkinHuxley}
SCHEMES = ["euler", "euler_gates_first", "rush_larsen"]
RATES = [f"{kind}_{gate}" for gate in "mhn" for kind in ("alpha", "beta")]


def upstrokes(fast, name, method, dt, precision):
    net, cells = alone(MODELS[name](method=method), dt=dt * ms, j_ext=(10 if name == "hh" else 0) * uA / cm**2)
    if name == "noble_like":
        net.pulses(cells, "j_ext", amplitude=500 * uA / cm**2, start=10 * ms, width=2 * ms)
    net.record(cells, "v")
    duration = {"noble1962": 2500, "noble_like": 300, "hh": 100}[name] * ms
    trace = fast(net, precision=precision).run(duration, progress=False).trace(cells, "v")
    return sn.tissue.activation_times(trace)[0, :, 0], trace


@pytest.mark.parametrize("method", SCHEMES)
@pytest.mark.parametrize("name", MODELS)
def test_each_scheme_exactly(fast, name, method):
    expected = VALUES[name]["fixed_step"]
    times, _ = upstrokes(fast, name, method, expected["dt"], "float64")
    np.testing.assert_allclose(times, expected[method]["spikes" if name == "hh" else "upstrokes"], rtol=0, atol=2e-4)


@pytest.mark.parametrize(("method", "precision", "tolerance"), [("rk4", "float64", 2e-5), (None, "float32", 2e-3)])
@pytest.mark.parametrize("name", MODELS)
def test_converged_values(fast, name, method, precision, tolerance):
    expected = VALUES[name]["converged"]
    times, trace = upstrokes(fast, name, method, 0.005 if name == "hh" else 0.01, precision)
    np.testing.assert_allclose(times, expected["spikes" if name == "hh" else "upstrokes"], rtol=tolerance)
    if "apd90" in expected:
        assert sn.tissue.apd(trace)[0, 3 if name == "noble1962" else 0, 0] == pytest.approx(expected["apd90"], rel=2e-3)


def test_exponential_euler_is_its_formula(reference):
    net, cells = alone(sn.models.TraubMiles(method="exponential_euler"), v=-40 * mV, m=0.3, h=0.5, n=0.2, g_e=40 * nS)
    sim = reference(net, precision="float64")
    sim.run(0.1 * ms)
    conductances, reversals = np.array([20_000 * 0.3**3 * 0.5, 6000 * 0.2**4, 10, 40]), [50, -90, -60, 0]
    level = conductances @ reversals / conductances.sum()
    assert sim.get(cells, "v").item() == pytest.approx(
        level + (-40 - level) * np.exp(-conductances.sum() / 2000), rel=1e-12
    )


def test_rk4_is_of_fourth_order_in_time_too(reference):
    net, cells = alone(sn.Neuron("dx/dt = x*cos(t/ms)/ms : 1", method="rk4"), x=1)
    sim = reference(net, precision="float64")
    sim.run(2 * ms)
    assert sim.get(cells, "x").item() == pytest.approx(np.exp(np.sin(2)), rel=1e-6)


@pytest.mark.parametrize("name", MODELS)
def test_rates_at_and_beside_their_singular_points(simulate, name):
    table = VALUES["rates"][name]
    exact = np.array(list(table), np.float32)
    net, cells = alone(
        MODELS[name](), 3 * len(exact), v=np.r_[exact, np.nextafter(exact, 0), np.nextafter(exact, -999)] * mV
    )
    for rate in RATES:
        net.record(cells, rate)
    result = simulate(net).run(0.1 * ms)
    got = np.array([result.trace(cells, rate).values[0, 0] for rate in RATES]).T
    np.testing.assert_allclose(got, np.tile(list(table.values()), (3, 1)), rtol=1e-5)


@pytest.mark.parametrize(
    "written",
    [
        "0.1*(-v - 48)/(exp((-v - 48)/15) - 1)",
        "0.1*(v + 48)/(1 - exp(-(v + 48)/15))",
        "-(0.1*v + 4.8)/(exp(-v/15 - 3.2) - 1)",
        "(v + half)/(-1 + exp(-(v + half)/k)) * -0.1",
        "0.1*(v + half)/(1 - exp(-(v + same)/k))",
        "top/bottom",
        "0.1*top/(k/same*(1 - exp(-top/(k/same)/48))) * 15/48",
        "0.1*top/k * (exp((top - k*log(2))/k) - 1) / (exp(top/k) - 1) * 15*exp(top/15) / (exp(top/15)/2 - 1)",
        "1.5/exprel(-(v + 48)/15)",
        "1/((1 - exp(-(v + 48)/15))/(0.1*(v + 48)))",
    ],
)
def test_the_textbook_quotient_is_right_in_float32(reference, written):
    v = np.r_[-48 + np.arange(-3, 4) * 2.0**-18, -48.00001, -48.01, -47, -100, 30].astype(np.float32)
    equations = f"dv/dt = 0 : 1 \n top = v + 48 : 1 \n bottom = 10*(1 - exp(-top/15)) : 1 \n rate = {written} : 1"
    net, cells = alone(sn.Neuron(equations, {"half": 48, "same": 48, "k": 15}), len(v), v=v)
    x = -(v.astype(float) + 48) / 15 + 1e-300
    np.testing.assert_allclose(reference(net).get(cells, "rate")[0], 1.5 * x / np.expm1(x), rtol=2e-6)


def test_a_true_pole_is_left_alone(reference):
    model = sn.Neuron(
        "dv/dt = 0 : 1 \n a = (v + 1)/(exp(v) - 1) : 1 \n b = (v + c)/(exp(v + d) - 1) : 1", {"c": 1, "d": 0}
    )
    sim = reference(alone(model, v=0.5)[0])
    assert [sim.get("cells", name).item() for name in "ab"] == pytest.approx([1.5 / np.expm1(0.5)] * 2)


@pytest.mark.parametrize("dt", [0.02, 0.01, 0.005])
def test_one_event_for_each_action_potential(fast, dt):
    net, cells = alone(sn.models.Noble1962(), dt=dt * ms)
    net.record_spikes(cells)
    times = fast(net).run(1400 * ms, progress=False).spikes(cells).times
    np.testing.assert_allclose(times, VALUES["noble1962"]["converged"]["upstrokes"][:3], rtol=2e-3)


def test_a_current_is_a_density_times_the_area(reference):
    areas = np.array([7.6e-5, 2e-5]) * cm**2
    net, cells = alone(sn.models.NobleLike(), 2, area=areas, i_ext=[38, 0] * nA, j_ext=[0, 500] * uA / cm**2)
    sim = reference(net, precision="float64")
    sim.run(1 * ms)
    one, other = sim.get(cells, "v")[0]
    assert one == pytest.approx(other, rel=1e-12) and one > -50


@pytest.mark.parametrize(
    ("name", "g", "method"),
    [
        *(("noble_like", 125, each) for each in SCHEMES),
        ("noble_like", 31.25, "rush_larsen"),
        ("noble1962", 2000, "euler"),
        ("noble1962", 500, "rush_larsen"),
    ],
)
def test_chains(fast, name, g, method):
    expected, chain = VALUES[f"chain_{name}_{g}nS"], sn.Lattice(50, spacing=100 * sn.units.um)
    net, cells = alone(MODELS[name](method=method), 50, dt=0.05 * ms)
    net.couple(cells, chain, sn.junctions.Ohmic(g * nS))
    net.pulses(cells[0], "i_ext", amplitude=38 * nA, start=10 * ms, width=2 * ms)
    net.record(cells, "v")
    activation = sn.tissue.activation_map(fast(net, precision="float64").run(380 * ms).trace(cells, "v"), chain)[0]
    fixed = expected["fixed_step"][method]
    assert activation[[10, 40]] == pytest.approx([fixed["t10"], fixed["t40"]], abs=2e-4)
    speed = sn.tissue.conduction_velocity(activation, chain, between=(10, 40))
    assert speed == pytest.approx(300 / expected["converged"]["transit"], rel=0.05)
