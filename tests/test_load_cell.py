"""Cells from CellML and .mmt files: the published ones against CVODES, and small ones for names, units and errors."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import EVERYTHING
from samples import alone
from test_cardiac_cells import BEATS, time_above

import spikenet as sn
from spikenet.units import cm, ms, mV, nS, pA, uA, uF, uS

FOLDER = Path(__file__).parents[2] / "shared" / "cellml"
needs_files = pytest.mark.skipif(not FOLDER.is_dir(), reason="the published models are not beside the repository")

# In seconds, volts and nanoamperes, for a whole cell of 200 pF, with a stimulus that also brings in ions.
PASSIVE = """[[model]]
cell.V = -0.08
ions.k = 140

[engine]
time = 0 in [s] bind time
pace = 0 bind pace

[cell]
C = 0.2 [nF] in [nF]
amplitude = -3 [nA] in [nA]
i_stim = engine.pace * amplitude in [nA]
dot(V) = -(leak.i + i_stim) / C in [V]

[leak]
g = 0.01 [uS] in [uS]
i = g * (cell.V * 1000 + 80) in [nA]

[ions]
dot(k) = -1000 * cell.i_stim in [mM]
"""


@pytest.fixture
def load(tmp_path):
    def load(text, name="cell.mmt", **options):
        (tmp_path / name).write_text(text)
        return sn.load_cell(tmp_path / name, **options)

    return load


def value_of(model, name):
    net, cells = alone(model, dt=0.01 * ms)
    return sn.Simulation(net, device="reference", precision="float64").get(cells, name, units=True)[0, 0]


def some(*beginnings):
    return [name for name in BEATS if EVERYTHING or name.startswith(beginnings)]


@needs_files
@pytest.mark.parametrize("name", some("grandi", "ohara_rudy_cipa", "noble_model_1998", "zhang"))
def test_a_published_cell_beats_as_with_cvodes(fast, name):
    expected, model = BEATS[name], sn.load_cell(FOLDER / f"{name}.cellml")
    net, cells = alone(model, dt=0.01 * ms)
    if pulse := expected["pulse"]:
        amplitude = pulse["slope"] * mV / ms * value_of(model, "c_m")
        net.pulses(cells, "j_ext", amplitude=amplitude, start=pulse["start"] * ms, width=pulse["duration"] * ms)
    net.record(cells, "v")
    v = fast(net).run(1000 * ms, progress=False).trace(cells, "v").values.ravel()
    assert time_above(v, expected["level"], 0.01) == pytest.approx(expected["apd90"], rel=0.005)
    assert v.max() == pytest.approx(expected["peak"], abs=1)


@needs_files
@pytest.mark.parametrize("name", some("ten_tusscher", "difrancesco", "maleckar"))
def test_float32_is_accurate_at_and_beside_each_singular_voltage(reference, name):
    """Wherever a rate is 0/0, that voltage is among the file's numbers. Such a 0/0 is next to an exponential."""
    path = FOLDER / f"{name}.cellml"
    numbers = np.array(re.findall(r'[>"]\s*-?(\d\d?(?:\.\d+)?)\s*[<"]', path.read_text()), float)
    v = np.float32(np.unique([0, *numbers, *-numbers])[:, None] + [0, 1e-5, -2e-4, 2e-3, 0.3, -0.3])
    model = sn.load_cell(path)
    net, cells = alone(model, v.size, dt=0.01 * ms, v=v.ravel() * mV)
    formulas = re.findall(r"^(\w+) = .*(?:exp\(.*\) - 1\)|\(1 - exp\()", model.definition["equations"], re.MULTILINE)
    for formula in formulas:
        net.record(cells, formula)
    results = [reference(net, precision=each).run(0.01 * ms) for each in ("float32", "float64")]
    for formula in formulas:
        single, double = (each.trace(cells, formula).values.reshape(v.shape) for each in results)
        assert (abs(single - double) <= 1e-3 * abs(double).max(axis=1, keepdims=True) + 1e-25).all(), formula


@needs_files
def test_the_built_in_ten_tusscher_has_the_rates_of_its_file(reference):
    renamed = {"f_cass": "fCass", "ryr": "R_prime", "ca_sr": "Ca_SR"}
    built_in, loaded = sn.models.TenTusscher2006(), sn.load_cell(FOLDER / "ten_tusscher_model_2006_epi.cellml")
    changes = []
    for model in (built_in, loaded):
        net, cells = alone(model, 29, dt=0.01 * ms, v=np.linspace(-90, 50, 29) * mV, j_ext=5 * uA / cm**2)
        sim = reference(net, precision="float64")
        names = [x if x in model.start else renamed.get(x, x.capitalize()) for x in built_in.start]
        before = np.array([sim.get(cells, name) for name in names])
        sim.run(0.5 * ms)
        changes.append(np.array([sim.get(cells, name) for name in names]) - before)
    np.testing.assert_allclose(*changes, rtol=1e-6, atol=1e-14)


def test_units_and_the_stimulus_carry_over(load, reference):
    model = load(PASSIVE)
    parameters = model.definition["parameters"]
    assert (parameters["g"], parameters["c_m"]) == (0.01 * uS, 1 * uF / cm**2)
    assert value_of(model, "area").m_as(cm**2) == pytest.approx(2e-4)
    assert "amplitude" not in parameters
    net, cells = alone(model, 3, i_ext=[100, 0, 100] * pA, j_ext=[0, 0.5, 0] * uA / cm**2, g=[10, 10, 20] * nS)
    sim = reference(net)
    sim.run(2 * ms)  # The default dt is taken in sub-steps.
    rise = np.array([10, 10, 5]) * -np.expm1([-0.1, -0.1, -0.2])
    np.testing.assert_allclose(sim.get(cells, "v")[0] + 80, rise, rtol=6e-4)
    np.testing.assert_allclose(sim.get(cells, "i")[0], rise * [0.01, 0.01, 0.02], rtol=6e-4)
    np.testing.assert_allclose(sim.get(cells, "k")[0], 140.2, rtol=1e-6)


def test_a_density_gives_the_files_capacitance(load):
    text = PASSIVE.replace("[nA]", "[uA/cm^2]").replace("0.2 [nF] in [nF]", "12")
    assert value_of(load(text), "c_m").m_as(uF / cm**2) == pytest.approx(12)


@pytest.mark.parametrize("stimulus", [None, False])
@pytest.mark.parametrize(
    ("text", "unit", "name", "rises"),
    [
        (PASSIVE, sn.units.nF, "area", [0.1, 0.05, 0.1, 0.1]),
        (PASSIVE.replace("[nA]", "[uA/cm^2]").replace("[nF]", "[uF/cm^2]"), uF / cm**2, "c_m", [1, 0.5, 0.5, 0.25]),
    ],
)
def test_the_membrane_follows_the_files_capacitance(load, reference, stimulus, text, unit, name, rises):
    model = load(text.replace("g = 0.01", "g = 0"), stimulus=stimulus)
    net, cells = alone(model, 4, i_ext=[200, 200, 0, 0] * pA, j_ext=[0, 0, 1, 1] * uA / cm**2)
    sim = reference(net)
    sim.set(cells[1::2], "C", 0.4 * unit)
    sim.run(0.1 * ms)
    np.testing.assert_allclose(sim.get(cells, "v")[0] + 80, rises, rtol=1e-3)
    assert sim.get(cells, name)[0, 1] == pytest.approx(2 * sim.get(cells, name)[0, 0])
    with pytest.raises(sn.InputError, match=r"computed from .*\bC\b"):
        sim.set(cells, name, sim.get(cells, name, units=True))


def test_a_file_with_no_stimulus_gets_one(load, reference):
    net, cells = alone(load(PASSIVE.replace("engine.pace * amplitude", "0")), i_ext=200 * pA)
    sim = reference(net)
    sim.run(0.1 * ms)
    assert sim.get(cells, "v").item() == pytest.approx(-79.9, abs=1e-3)


def test_a_stimulus_that_cannot_be_taken_out_stays_only_on_request(load, reference):
    text = PASSIVE.replace("engine.pace * amplitude", "0").replace("+ i_stim)", "- if(engine.time < 1e-4, 0.2, 0))")
    with pytest.raises(sn.InputError, match="stimulus=False"):
        load(text)
    net, cells = alone(load(text, stimulus=False))
    sim = reference(net)
    sim.run(0.2 * ms)
    assert sim.get(cells, "v").item() == pytest.approx(-79.9, abs=0.011)


def test_names_that_clash_get_their_components(load):
    more = (
        "[more]\ng = 1\nlambda = 2\nms = 3\nv = 4\nt = 5\narea = 6\nleak_g = 7\nexp = log(8, 2)\ne = exp * more.t^-1\n"
    )
    model = load(PASSIVE + more)
    parameters = model.definition["parameters"]
    names = ["more_g", "more_lambda", "more_ms", "more_v", "more_t", "more_area", "leak_g", "exp", "leak_g_"]
    assert [parameters[name] for name in names] == [1, 2, 3, 4, 5, 6, 7, pytest.approx(3), 0.01 * uS]
    assert "e" in model.equations.formulas


@pytest.mark.parametrize(
    ("old", "new", "keyword", "message"),
    [
        ("in [mM]", "in [mV]", {"voltage": "V"}, r"give voltage= one of 'cell.V', 'ions.k'"),
        ("+ 80)", "+ 80 + engine.pace)", {"stimulus": "i_stim"}, r"stimulus= one of 'cell.i_stim', 'engine.pace'"),
        ("in [s] ", "", {"time_unit": 1000 * ms}, r"as in time_unit=ms"),
        ("in [V]", "label membrane_potential", {"voltage_unit": sn.units.volt}, r"as in voltage_unit=mV"),
    ],
)
def test_a_keyword_says_what_the_file_does_not(load, old, new, keyword, message):
    with pytest.raises(sn.InputError, match=message):
        load(PASSIVE.replace(old, new))
    model = load(PASSIVE.replace(old, new), **keyword)
    assert (model.start["v"], value_of(model, "area").m_as(cm**2)) == (-80 * mV, pytest.approx(2e-4))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"voltage": "cell.v"}, "Did you mean 'cell.V'"),
        ({"stimulus": "C"}, "not a current that is simply added"),
        ({"gg": 1 * nS}, "cell.mmt has no parameter 'gg'"),
        ({"g": 1 * mV}, "needs a unit like"),
    ],
)
def test_a_wrong_keyword_is_refused(load, options, message):
    with pytest.raises(sn.InputError, match=message):
        load(PASSIVE, **options)


def test_what_is_no_model_is_refused(load, tmp_path):
    for text, name in (("", "a.mmt"), ("[[model]]\nx = ", "a.mmt"), ("[[script]]", "a.mmt"), ("<a/>", "a.cellml")):
        with pytest.raises(sn.FileError, match="is not a model"):
            load(text, name)
    with pytest.raises(sn.FileError, match="No such file"):
        sn.load_cell(tmp_path / "absent.cellml")


def test_a_file_runs_no_code_and_reads_no_other_file(load, tmp_path):
    load(f"{PASSIVE}\n[[script]]\nopen({str(tmp_path / 'ran')!r}, 'w')\n")
    assert not (tmp_path / "ran").exists()
    (tmp_path / "other.xml").write_text('<component name="other"/>')
    model = '<model name="m" xmlns="http://www.cellml.org/cellml/1.1#" xmlns:xlink="http://www.w3.org/1999/xlink">'
    with pytest.raises(sn.FileError, match="Entity 'other' not defined"):
        load(f'<!DOCTYPE model [<!ENTITY other SYSTEM "other.xml">]>{model}&other;</model>', "a.cellml")
    with pytest.raises(sn.FileError, match="Imports are not supported"):
        load(f'{model}<import xlink:href="other.xml"/></model>', "a.cellml")


def test_a_checkpoint_needs_neither_the_file_nor_myokit(load, reference, tmp_path, monkeypatch):
    net, cells = alone(load(PASSIVE), i_ext=100 * pA)
    net.record(cells, "v")
    sim = reference(net)
    sim.run(1 * ms)
    sim.save(tmp_path / "saved.h5")
    monkeypatch.setitem(sys.modules, "myokit", None)
    with pytest.raises(sn.MissingExtraError, match="'cardiac'"):
        sn.load_cell(tmp_path / "cell.mmt")
    (tmp_path / "cell.mmt").unlink()
    assert (
        sn.Simulation.load(tmp_path / "saved.h5", device="reference").run(1 * ms).digest() == sim.run(1 * ms).digest()
    )
