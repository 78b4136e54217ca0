import numpy as np
import pint
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import alone

import spikenet as sn
from spikenet.units import Hz, cm, ms, mV, pA, pF, uF, uS


def value_of(expression, reference, **parameters):
    net, cells = alone(sn.Neuron("x : 1", parameters), x=expression)
    return reference(net).get(cells, "x").item()


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("2**3**2 - -1", 513),
        ("-2**2", -4),
        ("7 % 4 + 7 // 2", 6),
        ("1 < 2 < 3", 1),
        ("1 > 2 or not 2 != 2", 1),
        ("3 if 1 >= 2 else 4", 4),
        ("where(1 <= 1, 3, 4) * (2 > 1)", 3),
        ("clip(5*mV, 0, 2*mV) / mV", 2),
        ("sqrt(4*ms**2) / ms + (9*ms)**0.5 / ms**(1/2)", 5),
        ("2*nS * 3*mV / pA + 1*volt / mV + 5*pF / (1*nS) / ms", 1011),
        ("1*uF/cm**2 * 100*um**2 / pF", 1),
        ("2*kHz * ms + 1*μA / nA + 1*µS / nS + 1*MΩ * uS", 2003),
        ("3² × 2 − 1 + 2⁻¹", 17.5),
        ("ln(exp(2)) + abs(-1) + 1e3 + 1_000", 2003),
    ],
)
def test_expressions_mean_what_they_say(reference, expression, expected):
    assert value_of(expression, reference) == pytest.approx(expected, rel=1e-14)


@pytest.mark.parametrize(
    "text",
    [
        "dv/dt = (e - v)/τ : mV",
        "\ufeff# a leak\r\n\r\n\tdv/dt\t=\t(e − v) / τ\t:\tmV   # towards e\r\n",
        "dv / dt = (e -\n    v) \\\n / τ : mV",
        "dv/dt = pull/τ : volt\npull = e - v : mV",
        "dv/dt=(e–v)·(1/τ):mV(unless refractory)",
        "dv/dt\u00a0=\u00a0(e - v)/τ : millivolt",
    ],
)
def test_equations_work_as_people_paste_them(reference, text):
    net, cells = alone(sn.Neuron(text, {"e": 10 * mV, "τ": 5 * ms}))
    sim = reference(net, precision="float64")
    sim.run(5 * ms)
    assert sim.get(cells, "v", units=True).m_as("mV").item() == pytest.approx(10 * (1 - np.exp(-1)), rel=1e-13)


def test_no_name_can_clash_with_kernel_source(simulate):
    names = ["float", "kernel", "step", "lambda", "state0", "x0", "neuron", "WIDTH", "i", "N", "cm", "exp", "Δ", "in"]
    equations = "\n".join(f"d{name}/dt = {k}/ms : 1" for k, name in enumerate(names))
    net = sn.Network()
    cells = net.population(
        '*/ } "\n#error $state', 3, sn.Neuron(equations + "\n# */ #error\ntotal = lambda + in + cm : 1")
    )
    net.record(cells, "total")
    sim = simulate(net)
    assert sim.run(1.1 * ms).trace(cells, "total").values[0, -1, 0] == pytest.approx(26)
    assert [sim.get(cells, name)[0, 0] for name in names] == pytest.approx(1.1 * np.arange(len(names)))


@pytest.mark.parametrize(
    ("equations", "options", "error", "message"),
    [
        ("dv/dt = -v : mV", {}, sn.UnitError, "dv/dt needs mV/ms, but this has mV"),
        ("dv/dt = (5 - v)/ms : mV", {}, sn.UnitError, r"'5' \(no unit\) and 'v' \(mV\)"),
        ("dv/dt = exp(v)*mV/ms : mV", {}, sn.UnitError, "argument of exp must have no unit, but 'v' is in mV"),
        ("dv/dt = -v/tua : mV", {"parameters": {"tau": 1 * ms}}, sn.UnknownNameError, "'tua'.*Did you mean 'tau'"),
        ("dv/dt = -v/ms : mv", {}, sn.UnknownNameError, "Did you mean 'mV'"),
        ("dv/dt = -v/ms : 5*mV", {}, sn.UnitError, "not a unit"),
        ("dv/dt = -v/ms", {}, sn.EquationError, "unit is missing"),
        ("dv/dt = -v/ms\ndw/dt = -w/ms : 1", {}, sn.EquationError, "unit is missing.*\n.*dv/dt"),
        ("dv/dt = -v^2/ms : 1", {}, sn.EquationError, r"use \*\*"),
        ("dv/dt = -v/(5 ms) : 1", {}, sn.EquationError, r"a \* is missing"),
        ("dv/dt = -v/5ms : 1", {}, sn.EquationError, r"a \* is missing"),
        ("dv/dt = -v/(5*ms : 1", {}, sn.EquationError, "never closed"),
        ("dv/dt = v(1 - v)/ms : 1", {}, sn.UnknownNameError, r"Is a \* missing"),
        ("dv/dt = np.exp(v)/ms : 1", {}, sn.EquationError, "with no module"),
        ("dv/dt = __import__('os').getpid() : 1", {}, sn.EquationError, "not Python"),
        ("dv/dt = v[0]/ms : 1", {}, sn.EquationError, "not Python"),
        ("dv/dt = 1j/ms : 1", {}, sn.EquationError, "missing|not Python"),
        ("v' = -v/ms : 1", {}, sn.EquationError, "expected 'dx/dt"),
        ("v : 1\nv : mV", {}, sn.EquationError, "defined twice"),
        ("t : ms", {}, sn.EquationError, "fixed meaning"),
        ("v : 1", {"parameters": {"v": 1}}, sn.EquationError, "already a parameter"),
        ("a = b : 1\nb = a : 1", {}, sn.EquationError, "a -> b -> a"),
        ("dv/dt = -v/ms : 1 (unless refactory)", {}, sn.EquationError, "Did you mean 'unless refractory'"),
        ("dv/dt = xi**2 : 1", {}, sn.EquationError, "noise can only be scaled"),
        ("dv/dt = v*v/ms : 1", {"method": "exact"}, sn.EquationError, "not linear"),
        ("dv/dt = -v/ms : 1", {"method": "eular"}, sn.UnknownNameError, "Did you mean 'euler'"),
        ("v : mV", {"threshold": "v > -50"}, sn.UnitError, "threshold: cannot compare"),
        ("v : mV", {"threshold": "v"}, sn.EquationError, "expected a condition"),
        ("v : mV", {"threshold": "v > 0", "reset": "v == 0*mV"}, sn.EquationError, "expected an assignment"),
        ("v : mV", {"threshold": "v > 0", "reset": "w = 0"}, sn.UnknownNameError, "'w' is not a variable"),
        ("v : mV", {"threshold": "v > 0", "reset": "v = 3*nS"}, sn.UnitError, "needs mV, but this has nS"),
        ("v : mV", {"threshold": "v > 0", "refractory": 5}, sn.UnitError, "refractory needs a unit like ms"),
        ("v : mV", {"threshold": "v > 0", "refractory": -1 * ms}, sn.InputError, "must not be negative"),
        ("v : mV", {"reset": "v = 0"}, sn.EquationError, "needs a threshold"),
        ("v : mV", {"parameters": {"a": float("nan")}}, sn.InputError, "'a' must be finite"),
        ("v = " + "(" * 500 + "1" + ")" * 500 + " : 1", {}, sn.EquationError, "nested"),
        ("v = 1" + "+1" * 1900 + " : 1", {}, sn.EquationError, "nested too deeply"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_bad_model_is_refused_with_its_cause(equations, options, error, message):
    with pytest.raises(error, match=message):
        sn.Neuron(equations, **options)


def test_an_error_points_at_its_column():
    with pytest.raises(sn.UnknownNameError) as caught:
        sn.Neuron("dv/dt = (τ/ms − typo)/τ : 1", {"τ": 1 * ms})
    _, line, pointer = str(caught.value).splitlines()
    assert line[pointer.index("^") :].startswith("typo")


@settings(max_examples=400)
@given(st.lists(st.sampled_from([*"v1.()+-*/<=,:'[\\\0 \n", "**", "ms", "exp", " if ", " and ", "xi", "1e999", "é"])))
def test_any_text_is_a_model_or_a_clear_error(pieces):
    try:
        model = sn.Neuron(f"v : 1\nw = {''.join(pieces)} : 1")
    except sn.SpikenetError as error:
        assert str(error).startswith("equations: ")
    else:
        assert "w" in model.equations.formulas


def test_prefixes_are_exact_powers_of_ten_in_any_registry(reference):
    theirs = pint.UnitRegistry()
    for six in (0.006 * uS, 6e-9 * theirs.siemens, 6000 * theirs.pS, "0.006*uS"):
        net, cells = alone(sn.Neuron("g : nS"), g=six)
        assert reference(net).get(cells, "g").item() == 6


def test_values_come_back_in_their_declared_unit(reference):
    model = sn.Neuron("dv/dt = 0 : volt \n c : uF/cm**2", {"rate": 5 * Hz})
    net, cells = alone(model, 2, v=[-60 * mV, 0.01 * sn.units.volt], c=1 * uF / cm**2)
    net.record(cells, "v")
    net.record(cells, "v * 2*nS")
    sim = reference(net)
    result = sim.run(0.1 * ms)
    assert sim.get(cells, "v").tolist() == result.trace(cells, "v").values[0].tolist() == [[-0.06, 0.01]]
    assert (sim.get(cells, "c")[0, 0], sim.get(cells, "rate")[0, 0]) == (1, 5)
    current = result.trace(cells, "v*2*nS")
    assert (current.unit, current.values.tolist()) == ("pA", [[[-120, 20]]])


def test_values_can_be_expressions_in_each_other(reference):
    model = sn.Neuron("v : mV \n r : 1", {"c": 1 * pF, "a": 0 * pA})
    net, cells = alone(model, 4, v="a / nS", a="10*pA*r + i/N*pA", r=[1, 2, 3, 4])
    assert reference(net).get(cells, "v").tolist() == [[10, 20.25, 30.5, 40.75]]
    with pytest.raises(sn.EquationError, match="circle"):
        alone(model, v="r*mV", r="v/mV")
