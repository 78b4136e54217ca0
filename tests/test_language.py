"""The words of Brian's language, each with Brian's meaning."""

import json
import pickle
from math import exp, lgamma, log
from pathlib import Path

import numpy as np
import pytest
from language_cases import CASES, SERIES, STEPS, TABLE

import spikenet as sn
from spikenet import units
from spikenet.units import mM, ms, mV, nS, pA

BRIAN = json.loads((Path(__file__).parent / "peers" / "brian_language.json").read_text())["values"]
SAMPLED = {"series": sn.Sampled(SERIES, every=0.3 * ms), "table": sn.Sampled(TABLE, every=0.3 * ms)}


def after(reference, model, duration=0.1 * ms, size=1, **values):
    """A function that gives the plain numbers of a variable at the end of a run."""
    net = sn.Network()
    cells = net.population("cells", size, model, **values)
    sim = reference(net)
    sim.run(duration)
    return lambda name: sim.get(cells, name).ravel().tolist()


def test_a_temporary_keeps_its_value_when_what_it_read_changes(reference):
    statements = "old = a; big = a > b; a = b; b = old; old *= 2; a += 1*mV; c = old + a if big else 0*mV"
    get = after(reference, sn.Neuron("a : mV\nb : mV\nc : mV", update=statements), a=5 * mV, b=3 * mV)
    assert [get(name) for name in "abc"] == [[4], [5], [14]]


def test_a_random_temporary_is_drawn_once(reference):
    get = after(reference, sn.Neuron("a : 1\nb : 1", update="r = rand(); a = r; b = r"), size=3)
    assert get("a") == get("b")
    assert len(set(get("a"))) == 3


def test_a_synapse_delivers_a_temporary(reference):
    net = sn.Network()
    source = net.spike_source("source", 1, ids=[0, 0], times=[1, 2] * ms)
    counter = net.population("counter", 1, sn.Neuron("n : 1"))
    model = sn.Synapse("x : 1", on_pre="used = x/2; x -= used; output += w*used", start={"x": 1})
    net.connect(source, counter, "n", sn.OneToOne(), weight=1, synapse=model)
    sim = reference(net)
    sim.run(3 * ms)
    assert sim.get(counter, "n").item() == 0.75


@pytest.mark.parametrize("reset", ["vv = 0*mV", "vv += 1*mV; v = vv"])
def test_a_slip_is_not_taken_for_a_temporary(reset):
    with pytest.raises(sn.InputError, match=r"'vv' is not a variable.*'v'"):
        sn.Neuron("v : mV", threshold="v > 1*mV", reset=reset)


@pytest.mark.parametrize("name", CASES)
def test_brians_text_gives_brians_values(name):
    net = sn.Network()
    cells = net.population("cells", 2, sn.Neuron(parameters=SAMPLED if name == "series" else {}, **CASES[name]), x=1)
    sim = sn.Simulation(net, device="reference", precision="float64")
    sim.run(STEPS * 0.1 * ms)
    for variable, values in BRIAN[name].items():
        assert sim.get(cells, variable)[0] == pytest.approx(values, rel=1e-9), variable


def everything():
    """A network with every word in its cells, and most in a junction and a synapse."""
    cell = sn.Neuron(
        """
        dv/dt = (drive - v + table(t, k)*mV)/(2*ms) + i_gap/(100*pF) : mV
        dx/dt = -x**3/ms + series(x*ms)/ms + own(t - lastspike)/ms : 1
        dy/dt = -y/ms + y*xi_a/sqrt(ms) : 1 (unless refractory)
        dz/dt = -z/ms + z*xi_b/sqrt(ms) : 1
        drive = (poisson(3*k) + poisson(20 + y) + own(t))*mV : mV (constant over dt)
        k : integer
        flag : boolean
        i_gap : pA
        summed : 1
        """,
        SAMPLED | {"own": sn.Sampled(np.arange(38.0).reshape(2, 19) / 9, every=1 * ms)},
        threshold="v > 8*mV and not_refractory",
        refractory="v > 4*mV and t - lastspike < 1*ms",
        reset="old = v; v = min(drive/4, inf*mV); k = (k + 1 + old/(20*mV)) % 3; flag = not flag",
        method={"y": "heun", "z": "milstein", "v": "rk2"},
        start={"y": 1, "z": 1, "k": "3*rand()"},
    )
    gate = sn.Junction(
        "n : integer\ng = (1 + n)*nS : nS",
        {"series": SAMPLED["series"]},
        update="m = poisson(abs(series(t))); n = m",
        largest="20*nS",
    )
    synapse = sn.Synapse(
        "used : boolean",
        SAMPLED,
        on_pre="before = w; w += 0.01*mV*table(t, k_pre); used = w > before",
        on_post="w -= (t - lastspike_pre < 1*ms and used)*poisson(2)*0.01*mV",
        w_min=-1 * mV,
        w_max=1 * mV,
        reads="after_reset",
    )
    net = sn.Network()
    cells = net.population("cells", 19, cell)
    net.couple(cells, sn.Edges([0, 1, 7], [1, 2, 4]), gate)
    net.connect(cells, cells, "v", sn.FixedProbability(0.3), weight=0.1 * mV, delay=0.3 * ms, synapse=synapse)
    graded = sn.Synapse(
        "ds/dt = -s/ms + s*xi/sqrt(9*ms) : 1\nsummed_post = w*s*table(t - s*ms, k_pre) : 1 (summed)",
        {"table": SAMPLED["table"]},
        on_pre="gain = poisson(2)*not_refractory_post; s += gain",
        method="heun",
        reads="after_reset",
    )
    net.connect(cells, cells, "summed", sn.FixedProbability(0.2), weight=1, synapse=graded)
    for name in ("summed", "v", "x", "y", "z", "k", "flag", "lastspike", "not_refractory"):
        net.record(cells, name)
    net.record_spikes(cells)
    return net


def test_the_words_give_equal_bits_everywhere_and_across_a_checkpoint(simulate, reference, tmp_path):
    net = everything()
    whole = reference(net, realizations=2).run(6 * ms)
    assert len(np.unique(whole.spikes("cells").times)) > 10
    sim = simulate(pickle.loads(pickle.dumps(net)), realizations=2)
    first = sim.run(2.5 * ms)
    sim.save(tmp_path / "half.h5")
    second = sn.Simulation.load(tmp_path / "half.h5", **simulate.keywords).run(3.5 * ms)
    assert sn.Result.concatenate([first, second]).digest() == whole.digest()


@pytest.mark.parametrize("mean", [0, 0.01, 2.5, 15.9, 16, 300])
def test_poisson_has_its_distribution(reference, mean):
    counts = np.array(after(reference, sn.Neuron("n : 1", {"m": mean}, update="n = poisson(m)"), size=50_000)("n"))
    values = np.arange(2 * mean + 30)
    chances = [exp(k * log(mean) - mean - lgamma(k + 1)) if mean else k == 0 for k in values]
    found = np.bincount(counts.astype(int), minlength=len(values)) / len(counts)
    assert abs(np.cumsum(found - chances)).max() < 1.63 / len(counts) ** 0.5  # Kolmogorov's test at 1%
    assert counts.mean() == pytest.approx(mean, abs=4 * (mean / len(counts)) ** 0.5)


@pytest.mark.parametrize("max_step", [None, 0.05 * ms])
@pytest.mark.parametrize(("method", "mean"), [("heun", 1.65), ("milstein", 1.65), ("euler", 1)])
def test_multiplicative_noise_has_the_meaning_of_its_method(reference, method, mean, max_step):
    model = sn.Neuron("dX/dt = X*xi/sqrt(5*ms) : 1", method=method, max_step=max_step)
    assert np.mean(after(reference, model, 5 * ms, 8000, X=1)("X")) == pytest.approx(mean, rel=0.05)


def test_multiplicative_noise_needs_a_method_only_where_it_has_two_meanings():
    with pytest.raises(sn.EquationError, match=r"'heun' for Stratonovich's.*'euler'.*Itô's"):
        sn.Neuron("dX/dt = X*xi/sqrt(100*ms) : 1")
    assert sn.Neuron("dX/dt = g*xi/sqrt(ms) : 1\ndg/dt = -g/ms : 1").method()["X"] == "exponential_midpoint"


def test_an_exponent_is_free_unless_it_decides_a_unit(reference):
    hill = sn.Neuron("h = c**n/(c**n + k**n) : 1\nc : mM", {"n": 4, "k": 0.002 * mM})
    assert after(reference, hill, size=2, c=0.004 * mM, n=[1, 3])("h") == pytest.approx([2 / 3, 8 / 9])
    square = sn.Neuron("area = v**n : mV**2\nv : mV", {"n": 2})
    assert after(reference, square, v=-3 * mV)("area") == pytest.approx([9])
    with pytest.raises(sn.InputError, match="decides a unit, so it must stay 2"):
        sn.Network().population("cells", 1, square, n=3)


def test_a_series_that_is_set_starts_then_and_can_differ_by_realization(reference):
    net = sn.Network()
    cells = net.population("cells", 2, sn.Neuron("y = table(t - 0.1*ms, i + 1) : 1", SAMPLED))
    sim = reference(net, realizations=2)
    sim.run(1 * ms)
    sim.set(cells, "table", sn.Sampled([TABLE, np.negative(TABLE)], every=0.2 * ms))
    sim.run(0.2 * ms)
    assert sim.get(cells, "y").tolist() == [[2, 3], [-2, -3]]
    sim.run(0.1 * ms)
    assert sim.get(cells, "y").tolist() == [[50, 60], [-50, -60]]
    for refused in (lambda: sim.get(cells, "table"), lambda: sim.set(cells[:1], "table", SAMPLED["table"])):
        with pytest.raises(sn.InputError, match="read by column"):
            refused()


@pytest.mark.parametrize("column", ["3", "-1"])
def test_a_column_that_is_not_there_ends_the_run(reference, column):
    with pytest.raises(sn.NumericalError, match="'y' became NaN"):
        after(reference, sn.Neuron("y : 1", SAMPLED, update=f"y = table(t, {column})"))


def test_a_models_own_names_hide_brians(reference):
    model = sn.Neuron(
        "lastspike : ms\nnot_refractory : mV\ny = inf + poisson + timestep + radian : 1",
        {"inf": 1, "poisson": 2, "timestep": 3, "radian": 4},
        threshold="True",
        refractory=1 * ms,
    )
    get = after(reference, model, 2 * ms)
    assert get("y") + get("lastspike") + get("not_refractory") == [10, 0, 0]


def test_units_come_with_any_prefix_in_python_and_in_equations(reference):
    sizes = {"msiemens": 1e6 * nS, "ufarad": 1e6 * units.pF, "umolar": 1e-3 * mM, "namp": 1e3 * pA, "radian": 1}
    sizes |= {"uL": 1e9 * units.um**3, "pL": 1e3 * units.um**3, "cm2": 1e8 * units.um**2, "pwatt": 1e3 * mV * pA}
    for name, size in sizes.items():
        assert float(1 * getattr(units, name) / size) == pytest.approx(1)
        assert after(reference, sn.Neuron(f"y = 2*{name} + size : {name}", {"size": size}))("y") == pytest.approx([3])
    assert not hasattr(units, "gL")


@pytest.mark.parametrize(
    ("equations", "options", "values", "message"),
    [
        ("n : integer", {}, {"n": 2.5}, "must be whole"),
        ("b : boolean", {}, {"b": 2}, "must be True or False"),
        ("n : integer", {}, {"n": sn.Uniform(0, 9)}, "write text like"),
        ("dn/dt = 1/ms : integer", {}, {}, "needs a unit"),
        ("x : 1 (constant over dt)", {}, {}, "applies only to"),
        ("x = lastspike : ms", {}, {}, "A cell with a threshold keeps it"),
        ("x : 1", {"threshold": "True", "reset": "lastspike = t"}, {}, "follows from the spikes"),
        ("x : 1", {"threshold": "True", "refractory": "x"}, {}, "a time, or a condition"),
        ("x = table(t, 1) + table : 1", {}, {}, r"write table\(t, i\)"),
        ("x = table(t, 1) : 1", {}, {"table": SAMPLED["series"]}, "with 3 columns"),
        ("x = series(1) : 1", {}, {}, "must be a time"),
        ("x : 1", {}, {"x": "series(1*ms)"}, "only within a model"),
        ("dx/dt = x*(xi_a + xi_b)/sqrt(ms) : 1", {"method": "milstein"}, {}, "use 'heun'"),
        ("dx/dt = x*xi/sqrt(ms) : 1", {"method": "rk2"}, {}, "needs 'heun'"),
        ("x = v**n : mV\nv : mV\nn : 1", {}, {}, "divide the base by its unit"),
    ],
)
def test_a_refusal_says_what_to_write(equations, options, values, message):
    used = {name: value for name, value in SAMPLED.items() if name in f"{equations} {values}"}
    with pytest.raises(sn.InputError, match=message):
        sn.Network().population("cells", 1, sn.Neuron(equations, used, **options), **values)


def test_rare_operators_assign_too(reference):
    model = sn.Neuron("a : 1\nb : 1\nc : 1", update="a %= 1 + 3; b //= 2; c **= 2*log(e)")
    get = after(reference, model, a=7, b=7, c=7)
    assert get("a") + get("b") + get("c") == pytest.approx([3, 3, 49])


def test_a_clock_driven_synapse_has_the_words_too(reference):
    cell = sn.Neuron("g : 1\nh : 1\nheld = 1 + x : 1 (constant over dt)\nx : 1")
    synapse = sn.Synapse(
        """
        ds/dt = frozen/ms : 1
        frozen = s + held_pre : 1 (constant over dt)
        g_post = own(t - 0.2*ms) + table(t, k) : 1 (summed)
        h_post = s : 1 (summed)
        k : integer
        """,
        {"own": sn.Sampled([100, 400], every=0.3 * ms), "table": SAMPLED["table"]},
        method="rk2",
    )
    net = sn.Network()
    cells = net.population("cells", 3, cell, x=[0, 1, 2])
    net.connect(cells, cells, "g", sn.Edges([2, 0, 1], [0, 1, 2]), weight=1, synapse=synapse, k=[2, 0, 1])
    net.record(cells, "g")
    net.record(cells, "h")
    result = reference(net).run(0.6 * ms)
    g, h = (result.trace(cells, name).values[0] for name in "gh")
    assert g[[2, 4, 5]].tolist() == [[103, 101, 102], [160, 140, 150], [460, 440, 450]]
    assert h[5] == pytest.approx(np.array([3, 1, 2]) * (1.1**5 - 1))
