"""Against analytic answers, since a mistake in lowering would fool both back ends alike."""

from dataclasses import replace

import numpy as np
import pytest
from samples import COUNTER, alone, source_into
from scipy.integrate import solve_ivp

import spikenet as sn
from spikenet.units import Hz, ms, mV, nS, pA, second


def at_step(sim, step):
    """Moves the clock, to spare a test the wait."""
    engine = sim._loaded.engine
    engine.load(sim._loaded.lowered.plan, replace(engine.snapshot(), step=step))
    return sim


def test_lif_rate_curve(simulate):
    currents = np.array([0, 374, 376, 400, 600, 1000, 5000])
    net, cells = alone(sn.models.LIFDelta(), len(currents), i_ext=currents * pA)
    net.record_spikes(cells)
    spikes = simulate(net).run(250 * ms).spikes(cells)
    assert set(spikes.ids) == {2, 3, 4, 5, 6}
    for neuron in range(2, 7):
        rise = 10 * np.log(currents[neuron] / (currents[neuron] - 375))
        assert set(np.diff(spikes.steps[spikes.ids == neuron])) == {np.ceil(rise / 0.1) + 20}


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 2e-6), ("float64", 1e-13)])
def test_exponential_psp_with_a_time_constant_for_each_neuron(simulate, precision, tolerance):
    taus = np.array([0.001, 0.5, 2, 10, 30])
    net, cells = alone(sn.models.LIFExp(e_l=0 * mV, v_th=99 * mV), 5, tau_e=taus * ms)
    net.connect(net.spike_source("in", 1, 0, 1 * ms), cells, "i_e", sn.AllToAll(), weight=100 * pA, delay=1 * ms)
    net.record(cells, "v")
    trace = simulate(net, precision=precision).run(30 * ms).trace(cells, "v")
    s = np.maximum(trace.times - 2, 0)
    for tau, got in zip(taus, trace.values[0].T, strict=True):
        shape = s * np.exp(-s / 10) if tau == 10 else 10 * tau / (10 - tau) * (np.exp(-s / 10) - np.exp(-s / tau))
        np.testing.assert_allclose(got, 100 / 250 * shape, atol=tolerance * 3, rtol=0)


def test_alpha_current_peaks_at_its_weight(simulate):
    net, cells, _ = source_into(sn.models.LIFAlpha(), "x_e", times=0 * ms, weight=50 * pA)
    net.record(cells, "i_e")
    trace = simulate(net).run(20 * ms).trace(cells, "i_e")
    np.testing.assert_allclose(trace.values[0, :, 0], 50 * trace.times / 2 * np.exp(1 - trace.times / 2), rtol=1e-5)


def test_euler_is_the_textbook_step(reference):
    net, cells = alone(sn.models.LIFConductance(method="euler"), v=-58 * mV, g_e=4 * nS, g_i=2 * nS, i_ext=30 * pA)
    sim = reference(net, precision="float64")
    sim.run(0.1 * ms)
    slope = (10 * -2 + 4 * 58 + 2 * -22 + 30) / 200
    assert [sim.get(cells, name).item() for name in ("v", "g_e", "g_i")] == pytest.approx(
        [-58 + slope / 10, 3.92, 1.98]
    )


def test_exact_method_turns_an_oscillator_without_loss(reference):
    net, cells = alone(sn.Neuron("dx/dt = w*y : 1 \n dy/dt = -w*x : 1", {"w": 3 / ms}), x=1)
    sim = reference(net, precision="float64")
    sim.run(100 * ms)
    assert sim.get(cells, "x").item() == pytest.approx(np.cos(300), abs=1e-11)


def test_exact_method_sees_a_held_variable_stand_still(reference):
    equations = "dv/dt = (50*mV - v)/ms : mV (unless refractory) \n dw/dt = (v - w)/(2*ms) : mV"
    net, cells = alone(sn.Neuron(equations, threshold="v > 0*mV", reset="v = 3*mV; w = 0", refractory=9 * ms))
    sim = reference(net, precision="float64")
    sim.run(4.1 * ms)
    assert sim.get(cells, "w").item() == pytest.approx(3 * (1 - np.exp(-2)), rel=1e-12)


def test_adex_follows_an_adaptive_solver(fast):
    net, cells = alone(sn.models.AdEx(), dt=0.001 * ms, i_ext=1000 * pA)
    net.record_spikes(cells)

    def rates(t, y):
        upswing = 60 * np.exp((min(y[0], 0) + 50.4) / 2)
        return [(30 * (-70.6 - y[0]) + upswing - y[1] + 1000) / 281, (4 * (y[0] + 70.6) - y[1]) / 144]

    def peak(t, y):
        return y[0] + 25

    peak.terminal, now, state, expected = True, 0, [-70.6, 0], []
    for _ in range(5):
        solved = solve_ivp(rates, (now, 200), state, events=peak, rtol=1e-9, atol=1e-9)
        now, state = solved.t[-1], [-70.6, solved.y[1, -1] + 80.5]
        expected.append(now)
    np.testing.assert_allclose(fast(net).run(100 * ms).spikes(cells).times[:5], expected, atol=0.05)


def test_izhikevich_keeps_the_papers_scheme(simulate):
    net, cells, _ = source_into(sn.models.Izhikevich(), "i_syn", times=[5, 40] * ms, weight=8, dt=1 * ms, i_ext=10)
    net.record_spikes(cells)
    v, u, expected = -65, -13, []
    for t in range(200):
        for _ in range(2):
            v += 0.5 * (0.04 * v * v + 5 * v + 140 - u + 10 + 8 * (t in (5, 40)))
        u += 0.02 * (0.2 * v - u)
        if v >= 30:
            v, u, expected = -65, u + 8, [*expected, t + 1]
    assert simulate(net, precision="float64").run(200 * ms).spikes(cells).times.tolist() == expected


@pytest.mark.parametrize(("method", "variance"), [("exact", 4), ("euler", 4 / (1 - 0.025))])
def test_white_noise_has_the_right_variance(simulate, method, variance):
    equations = """
        dv/dt = -v/tau + 2*mV*sqrt(2/tau)*xi_1 : mV
        dshared/dt = xi_1*mV/ms**0.5 : mV
        dother/dt = xi_2*mV/ms**0.5 : mV"""
    net, cells = alone(sn.Neuron(equations, {"tau": 2 * ms}, method=method), 10_000)
    sim = simulate(net, 2)
    sim.run(10 * ms)
    v, shared, other = (sim.get(cells, name).ravel() for name in ("v", "shared", "other"))
    assert (v.var(), shared.var()) == pytest.approx((variance, 10), rel=0.03)
    assert np.corrcoef(v, shared)[0, 1] == pytest.approx(np.sqrt(0.4), abs=0.02)
    assert abs(np.corrcoef(other, shared)[0, 1]) < 0.025


@pytest.mark.parametrize("clock", [0, 21_000_000, 2**32 - 40])
def test_refractory_length(simulate, clock):
    model = sn.Neuron("x : 1", threshold="x > -1", reset="x = 0", refractory=1 * ms)
    net, cells = alone(model, 4, refractory=[0.3, 0.7, 1, 0] * ms)
    net.record_spikes(cells)
    spikes = at_step(simulate(net), clock).run(10 * ms).spikes(cells)
    assert [set(np.diff(spikes.steps[spikes.ids == k])) for k in range(4)] == [{4}, {8}, {11}, {1}]
    assert spikes.steps[0] == clock + 1
    assert (np.diff(spikes.times[spikes.ids == 3]) > 0.099).all()


def test_refractory_period_can_be_an_expression_in_the_state(simulate):
    net, cells = alone(sn.Neuron("n : 1", threshold="n > -1", reset="n += 1", refractory="n * 0.2*ms"))
    net.record_spikes(cells)
    assert simulate(net).run(2 * ms).spikes(cells).steps.tolist() == [1, 2, 5, 10, 17]


def test_a_late_clock_changes_nothing(simulate):
    """35 minutes in, a float32 time would resolve only 0.25 ms."""
    model = sn.Neuron(
        "dv/dt = (20*mV*(1 + sin(2*pi*f*t)) - v)/(5*ms) : mV \n last : ms \n f : Hz",
        threshold="v > 15*mV and t - last > 2.05*ms",
        reset="v = 0; last = t",
    )
    net, cells = alone(model, f=62.5 * Hz, last=-10 * ms)
    net.record_spikes(cells)
    early, late = (at_step(simulate(net), step).run(50 * ms).spikes(cells).steps - step for step in (0, 21_000_000))
    assert len(early) > 5
    assert early.tolist() == late.tolist()


def test_time_compares_as_written(simulate):
    net, cells = alone(COUNTER)
    net.record(cells, "t > 0.7*ms")
    assert simulate(net).run(1 * ms).trace(cells, "t > 0.7*ms").values.ravel().tolist() == [0] * 8 + [1] * 2


@pytest.mark.parametrize("method", ["exact", "euler"])
def test_slow_variables_move_in_float32(fast, method):
    equations = "dv/dt = (-59*mV - v)/tau : mV \n dramp/dt = 1e-4/ms : 1"
    net, cells = alone(sn.Neuron(equations, {"tau": 10 * second}, method=method), dt=0.01 * ms, v=-60 * mV, ramp=100)
    sim = fast(net)
    sim.run(2 * second)
    assert sim.get(cells, "v").item() == pytest.approx(-59 - np.exp(-0.2), abs=1e-5)
    assert sim.get(cells, "ramp").item() == pytest.approx(100.2, abs=1e-5)


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (sn.Neuron("dx/dt = (y - x)/ms + (1 - x)/second : 1 \n dy/dt = (x - y)/ms : 1", start={"y": "x"}), 0.5),
        (sn.Neuron("dx/dt = (1 - x)*(1 - h)/ms : 1 \n dh/dt = (0.999 - h)/ms : 1", start={"h": 0.999}), 1),
        (sn.Neuron("x : 1", update="x = x + dt*(1 - x)/second"), 1),
    ],
    ids=["exchange", "cancelled leak", "written out"],
)
def test_slowness_is_found_in_any_guise(fast, model, expected):
    net, cells = alone(model, dt=0.01 * ms, x=0.998)
    sim = fast(net)
    sim.run(1 * second)
    assert sim.get(cells, "x").item() == pytest.approx(1 - 0.002 * np.exp(-expected), abs=2e-6)


def test_the_foot_of_the_rate_curve_is_right_in_float32(fast):
    net, cells = alone(sn.models.LIFExp(tau_m=50 * ms), dt=0.01 * ms, i_ext=75.02 * pA)
    net.record_spikes(cells)
    assert fast(net).run(500 * ms).spikes(cells).times == pytest.approx([50 * np.log(75.02 / 0.02)], abs=0.1)


def test_elapsed_time_does_not_jitter(simulate):
    net, cells = alone(sn.Neuron("last : ms", threshold="t - last >= 0.3*ms", reset="last = t"))
    net.record_spikes(cells)
    assert set(np.diff(simulate(net).run(50 * ms).spikes(cells).steps)) == {3}


def test_a_pulsed_time_constant_stays_exact(reference):
    net, cells = alone(sn.Neuron("dv/dt = (1 - v)/tau : 1", {"tau": 0.2 * ms}), 2)
    net.pulses(cells[0], "tau", amplitude=0.2 * ms, start=0 * ms, width=1 * ms)
    sim = reference(net)
    sim.run(0.2 * ms)
    assert sim.get(cells, "v")[0] == pytest.approx(1 - np.exp([-0.5, -1]))


@pytest.mark.parametrize("method", ["exact", "exponential_euler"])
def test_noise_variance_holds_when_tau_is_below_dt(reference, method):
    net, cells = alone(sn.Neuron("dx/dt = -x/tau + sqrt(2/tau)*xi : 1", {"tau": 0.05 * ms}, method=method), 40_000)
    sim = reference(net)
    sim.run(0.5 * ms)
    assert sim.get(cells, "x").var() == pytest.approx(1, rel=0.025)


def test_a_counter_counts_past_the_float32_mantissa(simulate):
    net, cells, _ = source_into(COUNTER, "n", times=np.arange(10) * ms, weight=1, n=2**24)
    sim = simulate(net)
    sim.run(10 * ms)
    assert sim.get(cells, "n").item() == 2**24 + 10


def test_a_decay_ends_at_zero_and_not_in_the_subnormals(simulate):
    net, cells = alone(sn.Neuron("dg/dt = -g/(0.5*ms) : nS"), g=1 * nS)
    net.record(cells, "g")
    values = simulate(net).run(60 * ms).trace(cells, "g").values
    assert values[0, -1, 0] == 0
    assert values[values > 0].min() > np.finfo(np.float32).smallest_normal


def test_without_a_reset_each_upward_crossing_is_one_spike(simulate):
    net, cells = alone(sn.Neuron("x = cos(2*pi*t/(10*ms)) : 1", threshold="x > 0.01"))
    net.record_spikes(cells)
    assert simulate(net).run(30 * ms).spikes(cells).times.tolist() == [7.6, 17.6, 27.6]


@pytest.mark.parametrize(("rate", "word"), [("v*v", "infinite"), ("-1 + 0*sqrt(v - 0.7)", "NaN")])
def test_a_state_that_is_not_finite_stops_the_run(kernel, reference, rate, word):
    model = sn.Neuron(f"dfine/dt = 1/ms : 1 \n dv/dt = k*({rate})/ms : 1 \n k : 1", method="euler")
    net = sn.Network()
    net.population("calm", 3, model, v=1)
    cells = net.population("wild", 40, model, v=1)
    messages = []
    for sim in (reference(net, [4, 9, 11]), sn.Simulation(net, [4, 9, 11], **kernel)):
        speeds = np.zeros((3, 40))
        speeds[0, 2], speeds[1, 37], speeds[2, 39] = 0.2, 0.5, 0.3
        sim.set(cells, "k", speeds)
        with pytest.raises(
            sn.NumericalError, match=f"'v' became {word} in population 'wild', neuron 37, realization 9"
        ) as e:
            sim.run(20 * ms)
        messages.append(str(e.value))
        with pytest.raises(sn.NumericalError, match="cannot go on"):
            sim.run(1 * ms)
    assert messages[0] == messages[1]


def test_the_time_of_a_fault_is_exact(reference):
    net, _ = alone(sn.Neuron("x : 1", update="x = 1/(t/ms - 1.2)"))
    with pytest.raises(sn.NumericalError, match=r"at 1\.3 ms"):
        reference(net).run(5 * ms)


def test_huge_finite_values_are_no_fault(simulate):
    net, cells = alone(sn.Neuron("da/dt = 0 : 1 \n db/dt = 0 : 1 \n dn/dt = 1/ms : 1"), 3, a=3e38, b=3e38)
    sim = simulate(net)
    sim.run(1 * ms)
    assert sim.get(cells, "n") == pytest.approx(1)
