"""Model text means what it says: thresholds, the arithmetic of times, 0/0, and the ranges of parameters."""

from fractions import Fraction
from math import ceil, floor

import numpy as np
import pytest
from samples import COUNTER, alone, source_into
from test_dynamics import at_step

import spikenet as sn
from spikenet.units import Hz, ms, mV, nS, pA, pF, second, um


def spike_steps(simulate, model, duration, size=1, **values):
    net, cells = alone(model, size, **values)
    net.record_spikes(cells)
    spikes = simulate(net).run(duration, progress=False).spikes(cells)
    return [spikes.steps[spikes.ids == k].tolist() for k in range(size)]


def test_a_threshold_with_a_refractory_period_fires_whenever_it_can(simulate):
    assert len(spike_steps(simulate, sn.Neuron("", threshold="True", refractory=1 * ms), 1 * second)[0]) == 910


def test_a_random_threshold_fires_at_its_rate(simulate):
    trains = spike_steps(simulate, sn.Neuron("", threshold="rand() < 500*Hz*dt"), 100 * ms, 2000)
    assert sum(map(len, trains)) / 200 == pytest.approx(500, rel=0.01)


@pytest.mark.parametrize(
    ("equations", "keywords", "values", "expected"),
    [
        ("", {"threshold": "i < 1"}, {}, [1, 2, 3, 4, 5]),
        ("x : 1", {"threshold": "x > 0"}, {"x": 1}, [1, 2, 3, 4, 5]),
        ("x : 1", {"threshold": "x > 0"}, {"x": sn.Sampled([0, 1], 0.2 * ms)}, [3]),
        ("", {"threshold": "t >= 0.3*ms"}, {}, [3]),
        ("", {"threshold": "t >= 0.3*ms", "spikes": "while_true"}, {}, [3, 4, 5]),
        ("", {"threshold": "t >= 0.1*ms", "refractory": 0.1 * ms}, {}, [1, 3, 5]),
        ("", {"threshold": "t >= 0.1*ms", "refractory": 0.1 * ms, "spikes": "on_crossing"}, {}, [1]),
        ("n : 1", {"threshold": "t >= 0.2*ms", "reset": "n += 1", "spikes": "on_crossing"}, {}, [2]),
        ("dx/dt = 20/ms : 1", {"threshold": "x > 1", "reset": "x = 0", "spikes": "on_crossing"}, {}, [1, 2, 3, 4, 5]),
    ],
)
def test_when_a_threshold_fires(reference, equations, keywords, values, expected):
    assert spike_steps(reference, sn.Neuron(equations, **keywords), 0.5 * ms, **values) == [expected]


def test_a_variable_that_gets_input_is_not_constant(reference):
    net, cells, _ = source_into(sn.Neuron("x : 1", threshold="x > 0"), "x", times=1 * ms, weight=1)
    net.record_spikes(cells)
    assert len(reference(net).run(3 * ms).spikes(cells).times) == 1


@pytest.mark.parametrize(
    "test", ["t % period < dt/2", "t % period == 0*ms", "(t/period) % 1 == 0", "int(t/dt) % int(period/dt) == 0"]
)
def test_remainders_of_time(simulate, test):
    model, steps = sn.Neuron("n : 1 \n period : ms", threshold=test, reset="n += 1"), np.arange(1, 501)
    net, cells = alone(model, 500, period=steps * 0.1 * ms)
    (sim := simulate(net)).run(200 * ms)
    assert sim.get(cells, "n")[0].tolist() == (2000 // steps).tolist()


QUOTIENTS = {
    "int(t/dt)": lambda t: t * 10,
    "t // dt": lambda t: t * 10,
    "ceil(t/dt)": lambda t: t * 10,
    "floor(t/(0.7*ms))": lambda t: floor(t / Fraction("0.7")),
    "ceil(t/second*10000/3)": lambda t: ceil(t * 10 / 3),
    "round(t/(0.2*ms))": lambda t: round(t * 5),
    "int((0.3*ms - t)/dt)": lambda t: 3 - t * 10,
    "int(t*f)": lambda t: floor(t * Fraction("2.5")),
    "int(step)": lambda t: t * 10,
    "(t % (1.1*ms)) // dt": lambda t: t * 10 % 11,
    "t/dt % 3 >= 1": lambda t: t * 10 % 3 >= 1,
    "t % (33.3*ms) <= 4.7*ms": lambda t: t % Fraction("33.3") <= Fraction("4.7"),
    "sign(t % (0.7*ms) - 0.3*ms)": lambda t: np.sign(t * 10 % 7 - 3),
}


@pytest.mark.parametrize("clock", [0, 15_000_000])
def test_quotients_of_time_are_those_of_decimal_arithmetic(simulate, clock):
    net, cells = alone(sn.Neuron("step = t/dt : 1", {"f": 2500 * Hz}))
    for text in QUOTIENTS:
        net.record(cells, text)
    result = at_step(simulate(net), clock).run(100 * ms)
    for text, exact in QUOTIENTS.items():
        assert result.trace(cells, text).values.ravel().tolist() == [
            exact(Fraction(clock + n, 10)) for n in range(1000)
        ], text


@pytest.mark.parametrize(
    "model",
    [
        sn.Neuron("next : ms", threshold="t >= next", reset="next += 1.1*ms", start={"next": 1.1 * ms}),
        sn.Neuron("dage/dt = 1 : ms", threshold="age >= 1.1*ms", reset="age = 0"),
        sn.Neuron("dx/dt = (t % (1.1*ms) < dt/2 and t > 0) * (2 - x)/dt : 1", threshold="x > 1", reset="x = 0"),
    ],
    ids=["due time", "timer", "kick"],
)
def test_a_period_kept_by_the_model_does_not_jitter(simulate, model):
    (steps,) = spike_steps(simulate, model, 300 * ms)
    assert len(steps) == 272 and set(np.diff(steps)) == {11}


def test_equal_lengths_are_equal(reference):
    model = sn.Neuron(
        "x : um \n near : 1 \n place : 1", start={"near": "x**2 <= (0.3*um)**2", "place": "x // (0.1*um)"}
    )
    sim = reference(alone(model, 50, x=np.arange(50) * 0.1 * um)[0])
    assert sim.get("cells", "near").sum() == 4 and sim.get("cells", "place")[0].tolist() == list(range(50))


@pytest.mark.parametrize("width", [0.25, 0.15, 1 / 3])
def test_pulses_end_to_end_meet(simulate, width):
    net, cells = alone(sn.models.LIFExp(), 2)
    for k in range(4):
        net.pulses(cells[0], "i_ext", amplitude=100 * pA, start=k * width * ms, width=width * ms)
    net.pulses(cells[1], "i_ext", amplitude=100 * pA, start=0 * ms, width=width * ms, period=width * ms, count=4)
    net.record(cells, "i_ext")
    steps = round(40 * width)
    assert (
        simulate(net).run(2 * ms).trace(cells, "i_ext").values[0].T.tolist() == [[100] * steps + [0] * (20 - steps)] * 2
    )


def test_onsets_that_tie_round_up_in_every_period(reference):
    net, cells = alone(sn.models.LIFExp())
    net.pulses(cells, "i_ext", amplitude=1 * pA, start=0 * ms, width=0.06 * ms, period=0.23 * ms)
    net.record(cells, "i_ext")
    on = np.flatnonzero(reference(net).run(46 * ms).trace(cells, "i_ext").values)
    assert on.tolist() == [(23 * k + 5) // 10 for k in range(200)]


@pytest.mark.parametrize(
    ("written", "limit"),
    [
        ("z/(1 - exp(-z))", 1),
        ("4*F*v/(R*T) * (2 - 5*exp(-z))/(1 - exp(-z))", -6),
        ("(2*z - 5*z*exp(-z))/(1 - exp(-z))", -3),
        ("F*F*v/(exp(z) - 1)/F/R/T", 0.5),
        ("F*(v - e)/(R*T)/(exp((F*v - F*e)/(R*T)) - 1)", 1),
        ("(exp(z) - 1)/z", 1),
        ("z/(1 - 1/exp(z))", 1),
        ("z**2*exp(z)/(exp(z) - 1)**2", 1),
        ("z/sinh(z/2)", 2),
        ("sin(3*z)/z", 3),
        ("z/tanh(z)", 1),
    ],
)
def test_zero_over_zero_with_constants_inside(simulate, written, limit):
    constants = {"F": 96.485, "R": 8.314, "T": 310, "e": 0}
    net, cells = alone(
        sn.Neuron(f"dv/dt = 0 : 1 \n z = 2*F*v/(R*T) : 1 \n y = {written} : 1", constants), 3, v=[0, 1e-6, -1e-30]
    )
    net.record(cells, "y")
    np.testing.assert_allclose(simulate(net).run(0.1 * ms).trace(cells, "y").values, limit, rtol=1e-5)


def test_a_drawn_parameter_outside_its_range_is_refused(reference):
    with pytest.raises(sn.InputError, match=r"'tau_m' of population 'cells' must not be below 0.*TruncatedNormal"):
        reference(alone(sn.models.LIFExp(), 2000, tau_m=sn.Normal(10 * ms, 4 * ms))[0])
    sim = reference(alone(sn.models.LIFExp(), 2000, tau_m=sn.TruncatedNormal(10 * ms, 4 * ms, low=1 * ms))[0])
    for value in (-1 * ms, "tau_m - 5*ms", sn.Sampled([1, -1] * ms, 1 * ms), np.full((1, 2000), -1) * ms):
        with pytest.raises(sn.InputError, match="must not be below 0"):
            sim.set("cells", "tau_m", value)
    assert sim.get("cells", "tau_m").min() >= 1


@pytest.mark.parametrize(
    "make",
    [
        lambda: sn.models.LIFAlpha(tau_e=-1 * ms),
        lambda: sn.models.LIFConductance(c_m=sn.PerRealization([1, -1] * pF)),
        lambda: sn.models.AdEx(delta_t=-1 * mV),
        lambda: sn.models.HodgkinHuxley(area=-1 * um**2),
        lambda: alone(sn.models.NobleLike().extended("q : 1"), a_h=-1 / ms),
        lambda: sn.models.Izhikevich(noise=-1),
        lambda: sn.models.Poisson(-1 * Hz),
        lambda: sn.junctions.Rectifying(-1 * nS, 50 * mV),
        lambda: sn.junctions.FourState(-1 * nS),
        lambda: alone(sn.Neuron(COUNTER.definition["equations"], {"p": 0.5}, ranges={"p": (0, 1)}), p=-2),
    ],
)
def test_models_know_the_ranges_of_their_parameters(make):
    with pytest.raises(sn.InputError, match="must not be below 0"):
        make()
