"""The default methods against an adaptive solver, and the choice of a method for each variable."""

import numpy as np
import pytest
from samples import alone, source_into
from scipy.integrate import solve_ivp
from scipy.linalg import expm
from scipy.special import expit

import spikenet as sn
from spikenet.algebra.functions import TRANSCENDENTAL, compute
from spikenet.algebra.slopes import tangent
from spikenet.networks import wang_buzsaki
from spikenet.units import cm, ms, mV, nA, nS, pA, uA

DENSITY = uA / cm**2
MIDPOINT = "exponential_midpoint"
INTERNEURON = wang_buzsaki.build(2)["cells"].model
MORRIS_LECAR = """
    dv/dt = (90 - 2*(v/mV + 60) - 4.4*m*(v/mV - 120) - 8*w*(v/mV + 84)) / 20 * mV/ms : mV
    m = (1 + tanh((v/mV + 1.2)/18)) / 2 : 1
    dw/dt = 0.04/ms * cosh((v/mV - 2)/60) * ((1 + tanh((v/mV - 2)/30))/2 - w) : 1
    """


def changed(model, **keywords):
    return sn.Neuron(**model.definition | keywords)


def firing_rates(simulate, model, dt, duration, name, drives):
    net, cells = alone(model, len(drives), dt * ms, **{name: drives})
    net.record_spikes(cells)
    spikes = simulate(net).run(duration * ms, progress=False).spikes(cells)
    trains = [spikes.times[spikes.ids == k][1:] for k in range(len(drives))]
    return np.array([(len(each) - 1) / (each[-1] - each[0]) for each in trains])


def test_hodgkin_and_huxleys_cell_fires_at_its_rate_under_all_defaults(simulate):
    net, cells = alone(sn.models.HodgkinHuxley(), 4, j_ext=[5, 7, 10, 15] * DENSITY)
    net.record_spikes(cells)
    net.record(cells, "v")
    is_slow = simulate.keywords["device"] == "reference"
    result = simulate(net).run((100 if is_slow else 1000) * ms, progress=False)
    assert np.bincount(result.spikes(cells).ids).tolist() == ([1, 6, 7, 8] if is_slow else [1, 59, 69, 79])
    assert -77 < result.trace(cells, "v").values.min() < result.trace(cells, "v").values.max() < 50


@pytest.mark.parametrize(
    ("model", "duration", "name", "drives"),
    [
        (sn.models.HodgkinHuxley(phi=3), 200, "j_ext", [7.5, 15, 40] * DENSITY),
        (sn.models.TraubMiles(), 300, "j_ext", [0, 1, 20] * DENSITY),
        (sn.models.Noble1962(), 1400, "j_ext", [0, 2] * DENSITY),
        (sn.models.NobleLike(), 700, "j_ext", [10] * DENSITY),
        (changed(INTERNEURON, start={"v": -65 * mV, "h": 0.6, "n": 0.3}), 200, "j_app", [0.5, 1, 10] * DENSITY),
        (sn.models.AdEx(), 400, "i_ext", [800, 1000, 4000] * pA),
        (sn.models.LIFConductance(), 300, "i_ext", [110, 1000] * pA),
        (sn.models.Izhikevich(a=0.1, d=2), 300, "i_ext", [4, 10, 20]),
    ],
    ids=["warm squid", "Traub", "Noble", "Noble-like", "Wang-Buzsaki", "AdEx", "conductance", "fast spiking"],
)
def test_the_default_dt_gives_the_rate_of_a_fine_one(fast, model, duration, name, drives):
    coarse, fine = (firing_rates(fast, model, dt, duration, name, drives) for dt in (0.1, 0.005))
    np.testing.assert_allclose(coarse, fine, rtol=0.02)


def test_the_default_dt_gives_the_length_of_an_action_potential(fast):
    net, cells = alone(sn.models.NobleLike())
    net.pulses(cells, "j_ext", amplitude=500 * DENSITY, start=10 * ms, width=2 * ms)
    net.record(cells, "v")
    assert sn.tissue.apd(fast(net).run(300 * ms).trace(cells, "v")).item() == pytest.approx(96.783, rel=0.005)


def test_a_large_conductance_does_not_overshoot(simulate):
    net, cells, _ = source_into(sn.models.LIFConductance(), "g_i", times=1 * ms, weight=5000 * nS)
    net.record(cells, "v")
    net.record_spikes(cells)
    result = simulate(net).run(20 * ms)
    assert -80 <= result.trace(cells, "v").values.min() < -79.9
    assert not len(result.spikes(cells).times)


@pytest.mark.parametrize(
    "rate",
    [
        "g*(1 - x)",
        "g*(1 - x)/(1 + exp(-8*x))",
        "g*(x + 0.01)*(1 - x)",
        "g*max(1 - x, 0)",
        "g*(1 - x)*(x < 2)",
        "g*(exp(-x) - exp(-1))",
        "g*(1 - x**3)",
    ],
)
def test_nor_does_one_in_the_users_own_equations(reference, rate):
    net, cells = alone(
        sn.Neuron(f"dx/dt = {rate} : 1 \n dg/dt = -g/second : 1/ms"), 4, x=0.7, g=np.array([3, 30, 1e3, 1e6]) / ms
    )
    net.record(cells, "x")
    x = reference(net).run(9 * ms).trace(cells, "x").values[0]
    assert x.min() >= 0.6999 and x.max() <= (1.02 if "**" in rate else 1.000001)  # The cube has no driving force.
    np.testing.assert_allclose(x[-1], 1, atol=1e-3)


@pytest.mark.parametrize("tau", [0.02, 0.5, 5])
def test_a_synapse_of_any_speed_gives_the_right_potential(reference, tau):
    net, cells = alone(sn.models.LIFConductance(tau_e=tau * ms), g_e=10 / tau * nS)
    (sim := reference(net)).run(3 * ms)

    def rate(t, v):
        return (10 * (-60 - v) - 10 / tau * np.exp(-t / tau) * v) / 200

    assert sim.get(cells, "v").item() + 60 == pytest.approx(
        solve_ivp(rate, (0, 3), [-60], rtol=1e-9).y[0, -1] + 60, 3e-3
    )


def test_the_midpoint_method_is_of_second_order(reference):
    model = sn.Neuron("dx/dt = (x - x**3/3 - y + sin(t/ms))/ms : 1 \n dy/dt = (x + 0.7 - 0.8*y)/(3*ms) : 1")
    exact = solve_ivp(
        lambda t, z: [z[0] - z[0] ** 3 / 3 - z[1] + np.sin(t), (z[0] + 0.7 - 0.8 * z[1]) / 3],
        (0, 4),
        [0, 0],
        rtol=1e-11,
        atol=1e-12,
    )
    errors = []
    for dt in (0.004, 0.002):
        (sim := reference(alone(model, dt=dt * ms)[0], precision="float64")).run(4 * ms)
        errors.append(abs(sim.get("cells", "x").item() - exact.y[0, -1]))
    assert errors[0] / errors[1] == pytest.approx(4, rel=0.15)


@pytest.mark.parametrize("speed", [1, 1000])
def test_what_variables_exchange_is_conserved(simulate, speed):
    equations = """
        da/dt = k*(2*b - a) : 1
        db/dt = k*(a - 3*b) + c/ms : 1
        dc/dt = k*b - c/ms : 1
        dk/dt = 0 : 1/ms"""
    net, cells = alone(sn.Neuron(equations), a=1, k=speed / ms)
    (sim := simulate(net)).run(2 * ms)
    found = [sim.get(cells, name).item() for name in "abc"]
    rates = np.array([[-speed, 2 * speed, 0], [speed, -3 * speed, 1], [0, speed, -1]])
    np.testing.assert_allclose(found, expm(2 * rates)[:, 0], atol=2e-3)
    assert sum(found) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("speed", [2, 20, 100])
def test_what_flows_one_way_is_conserved(simulate, speed):
    equations = """
        dtransmitter/dt = -transmitter/(0.3*ms) : 1
        dclosed/dt = -k*transmitter*closed : 1
        dopen/dt = k*transmitter*closed - open*exp(transmitter)/ms : 1
        dspent/dt = open*exp(transmitter)/ms : 1"""
    net, cells = alone(sn.Neuron(equations, {"k": speed / ms}), transmitter=1, closed=1)
    (sim := simulate(net)).run(3 * ms)
    assert sum(sim.get(cells, name).item() for name in ("closed", "open", "spent")) == pytest.approx(1, abs=1e-5)
    assert sim.get(cells, "closed").item() == pytest.approx(np.exp(-0.3 * speed), abs=1e-3)


def crossings(rates, start, level, duration):
    def excess(t, state):
        return state[0] - level

    excess.direction = 1
    return solve_ivp(lambda t, x: rates(*x), (0, duration), start, "LSODA", events=excess, rtol=1e-7).t_events[0]


REGENERATIVE = {
    "persistent sodium": (
        """dv/dt = (10 - 8*(v + 80) - 20*(v - 60)/(1 + exp(-(v + 20)/15)) - 10*w*(v + 90))/ms : 1
        dw/dt = (1/(1 + exp(-(v + 25)/5)) - w)/ms : 1""",
        lambda v, w: [
            10 - 8 * (v + 80) - 20 * (v - 60) * expit((v + 20) / 15) - 10 * w * (v + 90),
            expit((v + 25) / 5) - w,
        ],
        -66,
        -30,
    ),
    "FitzHugh-Nagumo": (
        "dv/dt = 100*(v - v**3/3 - w + 0.5)/ms : 1 \n dw/dt = (v + 0.7 - 0.8*w)/10/ms : 1",
        lambda v, w: [100 * (v - v**3 / 3 - w + 0.5), (v + 0.7 - 0.8 * w) / 10],
        -1,
        0,
    ),
}


@pytest.mark.parametrize("name", REGENERATIVE)
def test_a_quick_upstroke_is_followed_in_substeps(kernel, name):
    equations, rates, start, level = REGENERATIVE[name]
    model = sn.Neuron(equations, threshold=f"v > {level}")
    net, cells = alone(model, 20, v=start * np.linspace(1, 1.1, 20))
    net.record_spikes(cells)
    result = sn.Simulation(net, **kernel).run(70 * ms)

    spikes = result.spikes(cells)
    np.testing.assert_allclose(spikes.times[spikes.ids == 0], crossings(rates, [start, 0], level, 70) + 0.05, atol=0.2)
    assert sn.verify(net, 8 * ms, **kernel)


def test_growth_that_no_substep_can_follow_stops_the_run(simulate):
    with pytest.raises(sn.NumericalError, match="smaller dt"):
        simulate(alone(sn.Neuron("dv/dt = 1e5*(v - v**3)/ms : 1"), v=0.1)[0]).run(1 * ms)


def test_a_held_compartment_stands_still_for_the_other(reference):
    equations = """
        dv/dt = k*(u - v) : mV (unless refractory)
        du/dt = k*(v - u) : mV
        dk/dt = 0 : 1/ms"""
    net, cells = alone(sn.Neuron(equations, threshold="t < 1.5*dt", reset="v = 4*mV", refractory=9 * ms), k=1 / ms)
    (sim := reference(net)).run(2.1 * ms)
    assert [sim.get(cells, x).item() for x in "vu"] == pytest.approx([4, 4 * (1 - np.exp(-2))], rel=2e-3)


def test_an_upswing_past_the_threshold_does_not_reach_the_adaptation(fast):
    """As people write it, with nothing to bound the exponential."""
    equations = """
        dv/dt = (30*nS*(-70.6*mV - v + 2*mV*exp((v + 50.4*mV)/(2*mV))) - w + i_ext) / (281*pF) : mV
        dw/dt = (4*nS*(v + 70.6*mV) - w) / (144*ms) : pA
        i_ext : pA"""
    own = sn.Neuron(equations, threshold="v >= 0*mV", reset="v = -70.6*mV; w += 80.5*pA", start={"v": -70.6 * mV})
    drives = np.linspace(800, 3000, 40) * pA
    fine = firing_rates(fast, sn.models.AdEx(), 0.005, 400, "i_ext", drives)
    for model in (own, changed(own, max_step=0.05 * ms)):
        np.testing.assert_allclose(firing_rates(fast, model, 0.1, 400, "i_ext", drives), fine, rtol=0.02)


@pytest.mark.parametrize("method", [None, "rk4", "euler"])
def test_a_sharp_adex_tends_to_a_hard_threshold(simulate, method):
    net, cells = alone(
        sn.models.AdEx(a=0 * nS, b=0 * pA, method=method), 4, i_ext=1 * nA, delta_t=[0, 1e-3, 0.1, 0.5] * mV
    )
    net.record_spikes(cells)
    spikes = simulate(net).run(30 * ms).spikes(cells)
    periods = [np.diff(spikes.times[spikes.ids == k])[0] for k in range(4)]
    assert periods[0] == pytest.approx(-281 / 30 * np.log(1 - 20.2 * 30 / 1000), abs=0.1)
    assert periods == sorted(periods) and periods[1] < periods[0] + 0.15 and periods[3] < periods[0] + 2.5


@pytest.mark.parametrize("sigma", ["sqrt(2*k)", "sqrt(2*k)*(x > -99)"])
def test_noise_has_its_variance_beside_any_conductance(reference, sigma):
    net, cells = alone(sn.Neuron(f"dx/dt = -k*x + {sigma}*xi : 1 \n dk/dt = 0 : 1/ms"), 20_000, k=30 / ms)
    (sim := reference(net)).run(0.3 * ms)
    assert sim.get(cells, "x").var() == pytest.approx(1, rel=0.04)


def test_multiplicative_noise_stays_itos_in_substeps(reference):
    net, cells = alone(
        sn.Neuron("dx/dt = x*xi/sqrt(2*ms) : 1", method="exponential_midpoint", max_step=0.025 * ms), 40_000, x=1
    )
    (sim := reference(net)).run(1 * ms)
    assert sim.get(cells, "x").mean() == pytest.approx(1, abs=0.015)


@pytest.mark.parametrize(
    ("model", "values"),
    [
        (sn.models.NobleLike(), {"i_ext": 30 * nA}),
        (sn.models.NobleLike(method="rush_larsen"), {"i_ext": 30 * nA}),
        (sn.models.TraubMiles(), {"g_e": 90 * nS}),
        (sn.models.LIFAlpha(), {"x_e": 3 * nA}),
        (sn.models.AdEx(), {"g_e": 300 * nS}),
    ],
    ids=repr,
)
def test_an_observer_changes_no_other_variable(reference, model, values):
    names = list(model.equations.derivatives)
    everything = " + ".join(f"abs({x}/({model.equations.units[x].name}))" for x in names)
    observers = [
        f"dq/dt = ({everything})/ms : 1",
        "dq/dt = (exp(v/(50*mV)) - q)/ms : 1 \n dp/dt = 900/ms*(q - p)*p : 1",
        "dq/dt = (v - p)/ms : mV \n dp/dt = (q - p)/ms + xi*mV/sqrt(ms) : mV",
    ]
    states = []
    for each in (model, *map(model.extended, observers)):
        (sim := reference(alone(each, **values)[0])).run(4 * ms)
        states.append([sim.get("cells", name).item() for name in names])
    assert states == states[:1] * 4


def test_a_model_shows_each_variables_method_and_takes_the_users():
    assert sn.models.TraubMiles().method() == {"v": MIDPOINT, "g_e": "exact", "g_i": "exact"} | dict.fromkeys(
        "mhn", "rush_larsen"
    )
    model = sn.models.LIFConductance(method={"g_i": "euler"})
    assert repr(model) == f"Neuron(v: {MIDPOINT}; g_e: exact; g_i: euler; i_ext)"
    assert f"v = {MIDPOINT}, g_e = exact, g_i = euler" in model._repr_html_()


def test_each_variable_follows_its_own_method(reference):
    methods = {"a": "euler", "b": "exact", "c": "rk4", "d": "exponential_euler"}
    net, cells = alone(
        sn.Neuron("\n".join(f"d{x}/dt = -5*{x}/ms : 1" for x in methods), method=methods), a=1, b=1, c=1, d=1
    )
    (sim := reference(net, precision="float64")).run(0.1 * ms)
    expected = [0.5, np.exp(-0.5), 1 - 0.5 + 0.5**2 / 2 - 0.5**3 / 6 + 0.5**4 / 24, np.exp(-0.5)]
    assert [sim.get(cells, x).item() for x in methods] == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"method": "rush_larsen"}, "no gate"),
        ({"method": {"v": "exact"}}, "dv/dt is not linear"),
        ({"method": {"V": "euler"}}, "Did you mean 'v'"),
        ({"method": {"v": "eular"}}, "Did you mean 'euler'"),
        ({"method": ["euler"]}, "a dict of variables"),
        ({"max_step": 0 * ms}, "positive time"),
        ({"max_step": 0.01}, "needs a unit"),
        ({"spikes": "once"}, "on_crossing"),
    ],
)
def test_a_bad_choice_names_the_cause(keywords, message):
    with pytest.raises(sn.InputError, match=message):
        changed(sn.models.AdEx(), **keywords)


def test_exponential_euler_takes_functions_of_the_variable_as_they_stand(reference):
    net, cells = alone(sn.Neuron(MORRIS_LECAR, method="exponential_euler"), v=-20 * mV, w=0.1)
    (sim := reference(net, precision="float64")).run(0.1 * ms)
    conductances = np.array([2, 2.2 * (1 + np.tanh(-18.8 / 18)), 0.8])
    level = (90 + conductances @ [-60, 120, -84]) / conductances.sum()
    assert sim.get(cells, "v").item() == pytest.approx(level - (20 + level) * np.exp(-conductances.sum() / 200), 1e-12)
    assert set(changed(INTERNEURON, method="exponential_euler").method().values()) == {"exponential_euler"}


def test_exponential_euler_is_brians(fast):
    net, cells = alone(sn.Neuron(MORRIS_LECAR, method="exponential_euler"), dt=0.02 * ms, v=-20 * mV)
    (sim := fast(net, precision="float64")).run(60 * ms)
    assert sim.get(cells, "v").item() == pytest.approx(-39.741604565645, abs=1e-9)  # from Brian2 2.9.0


def test_a_neurons_substeps_follow_from_its_own_values(kernel, reference):
    def voltages(simulate, g_na):
        (sim := simulate(alone(sn.models.HodgkinHuxley(), len(g_na), j_ext=20 * DENSITY, g_na=g_na)[0])).run(3 * ms)
        return sim.get("cells", "v")[0].tolist()

    g_na = [30, 120, 200] * sn.units.mS / cm**2
    assert voltages(lambda net: sn.Simulation(net, **kernel), g_na) == [
        voltages(reference, g_na[[k]])[0] for k in range(3)
    ]


@pytest.mark.parametrize(
    "written",
    [
        *(f"{name}(x)" for name in TRANSCENDENTAL),
        "sqrt(x)",
        "abs(-x)",
        "x**x",
        "min(x, 2*x)/(1 + x)",
        "clip(x, 0, 1) - (x if x > 1 else 3*x)",
    ],
)
def test_tangents(written):
    expr, x = sn.Neuron(f"dx/dt = ({written})/ms : 1").equations.derivatives["x"], np.array([0.1, 0.7])
    expected = (compute(expr, {"x": x + 1e-6}) - compute(expr, {"x": x - 1e-6})) / 2e-6
    np.testing.assert_allclose(compute(tangent(expr, "x"), {"x": x}), expected, rtol=1e-5)


@pytest.mark.parametrize("rate", ["sign*x*(1 - x)/(10*ms)", "sign*x/(10*ms)"])
def test_what_has_shrunk_grows_again(simulate, rate):
    net, cells = alone(sn.Neuron(f"dx/dt = {rate} : 1", {"sign": -1}), dt=0.5 * ms, x=0.5)
    (sim := simulate(net)).run(500 * ms)
    sim.set(cells, "sign", 1)
    sim.run(600 * ms)
    assert sim.get(cells, "x").item() == pytest.approx(
        0.99995 if "1 - x" in rate else 0.5 * np.exp(10), rel=5e-5 if "1 - x" in rate else 1e-3
    )
