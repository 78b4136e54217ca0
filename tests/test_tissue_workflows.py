"""Tissue across runs and files: what is set between runs, and what a result knows without its network."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import spikenet as sn
from spikenet.units import cm, mm, ms, mV, pA, uA

LEAKY = """dv/dt = (rest - v)/tau + (j_ext + i_gap/area) / (1*uF/cm**2) : mV
           i_gap : pA"""
CABLE = sn.Lattice(6, spacing=1 * mm, mask=[1, 0, 1, 1, 0, 1])
KICK = {"amplitude": 500 * uA / cm**2, "width": 0.2 * ms}


def leaky(**changes):
    parameters = {"rest": -80 * mV, "tau": 0.5 * ms, "j_ext": 0 * uA / cm**2, "area": 1e-4 * cm**2} | changes
    return sn.Neuron(LEAKY, parameters, threshold="v > -20*mV", spikes="on_crossing", start={"v": -80 * mV})


def cable_of_two_models(**changes):
    net, models = sn.Network(dt=0.1 * ms), {"a": leaky(), "b": leaky(**changes)}
    return net, net.tissue("cable", CABLE, models, labels=list("bxabxa"), diffusivity=0.01 * mm**2 / ms)


def test_a_result_from_a_file_knows_the_places_of_its_cells(reference, tmp_path):
    net, cable = cable_of_two_models()
    net.pulses(cable, "j_ext", start=np.arange(6) * ms, **KICK)
    net.record_beats(cable)
    net.record_spikes(cable)
    net.record(cable, "v")
    net.record_ecg(cable, [10, 0, 0] * mm, every=1 * ms)
    result = reference(net).run(6 * ms)
    result.save(tmp_path / "result.h5")
    with sn.Result.load(tmp_path / "result.h5") as loaded:
        traces = [loaded.trace(name, "v") for name in ("cable.a", "cable.b")]
        for whole in (loaded.beats("cable"), traces):
            assert_array_equal(np.floor(sn.tissue.activation_map(whole, CABLE)), [[0, np.nan, 2, 3, np.nan, 5]])
        for part in (loaded.beats("cable.a"), loaded.spikes("cable.a"), traces[0]):
            times = np.floor(sn.tissue.activation_map(part, CABLE)).ravel()
            assert_array_equal(times, [np.nan, np.nan, 2, np.nan, np.nan, 5])
        assert_array_equal(loaded.ecg("cable").values, result.ecg(cable).values)
    some = result.beats(cable[2:])
    assert (some.ids.tolist(), np.floor(some.activation).ravel().tolist()) == ([2, 3, 5], [2, 3, 5])


def test_get_and_set_reach_all_the_models_of_a_tissue(reference):
    net, cable = cable_of_two_models(rest=-0.07 * sn.units.volt)
    sim = reference(net, realizations=2)
    assert_allclose(cable.arrange(sim.get(cable, "rest"))[1], [-70, np.nan, -80, -70, np.nan, -80])
    sim.set(cable, "tau", np.arange(1, 7) * ms)
    sim.set(cable[2:], "tau", sim.get(cable[2:], "tau") * [[1], [10]] * ms)
    assert sim.get("cable", "tau").tolist() == [[1, 3, 4, 6], [1, 30, 40, 60]]


def test_a_value_that_one_model_refuses_changes_none(reference):
    net = sn.Network(dt=0.1 * ms)
    models = {"a": leaky(i_ext=1 * pA), "b": leaky()}
    cable = net.tissue("cable", CABLE, models, labels=list("bxabxa"), diffusivity=0.01 * mm**2 / ms)
    sim = reference(net)
    with pytest.raises(sn.InputError, match=r"'cable\.b' has no .* 'i_ext'"):
        sim.set(cable, "i_ext", 2 * pA)
    assert sim.get("cable.a", "i_ext").tolist() == [[1, 1]]


def test_restitution_follows_pulses_that_were_set(reference, tmp_path):
    net = sn.Network(dt=0.1 * ms)
    cell = net.population("cell", 1, leaky())
    train = net.pulses(cell, "j_ext", start=1 * ms, period=5 * ms, **KICK)
    net.record_beats(cell)
    sim = reference(net, realizations=2)
    results = [sim.run(10 * ms)]
    sim.set(train, "period", sn.PerRealization([3, 4] * ms))
    results.append(sim.run(5 * ms))
    sim.save(tmp_path / "checkpoint.h5")
    resumed = sn.Simulation.load(tmp_path / "checkpoint.h5", device="reference")
    resumed.set(train.name, "start", 17 * ms)
    results.append(resumed.run(7 * ms))
    sn.Result.concatenate(results).save(tmp_path / "result.h5")
    with sn.Result.load(tmp_path / "result.h5") as loaded:
        answers = sn.tissue.restitution(loaded.beats("cell"), train)
    assert_array_equal(answers.times[..., 0], [[1, 6, 10, 13, 17, 20], [1, 6, 13, 17, 21, np.nan]])
    assert_array_equal(answers.latency < 0.2, np.isfinite(answers.times))
    last = results[-1].select(realizations=[1])
    assert sn.tissue.restitution(last.beats("cell"), train).times.ravel().tolist() == [17, 21]
    sim.reset()
    assert sn.tissue.restitution(sim.run(14 * ms).beats(cell), train).times[0].ravel().tolist() == [1, 6, 11]


def test_a_model_whose_voltage_is_scaled_to_1_has_beats(reference):
    model = sn.Neuron("dv/dt = (drive - v)/ms : mV", {"drive": 0 * mV, "v_th": 0.5 * mV}, start={"v": 0 * mV})
    net = sn.Network(dt=0.1 * ms)
    cell = net.population("cell", 1, model)
    net.pulses(cell, "drive", amplitude=1 * mV, start=0 * ms, width=2 * ms)
    net.record_beats(cell)
    assert reference(net).run(5 * ms).beats(cell).apd.item() == pytest.approx(2 + np.log(10 / 2), abs=0.01)


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ([2, 1], {"fiber_degrees": 30}, "Did you mean 'fibre_degrees'"),
        (1, {"fibre_degrees": 30}, r"give a pair, \(along, across\)"),
        ([3, 2, 1], {}, "one value, or two"),
    ],
)
def test_fibres_that_cannot_be_what_was_meant_are_refused(values, options, message):
    sheet = sn.Lattice((4, 4), spacing=1 * mm)
    with pytest.raises(sn.InputError, match=message):
        sn.Network().tissue("sheet", sheet, leaky(), diffusivity=values * mm**2 / ms, **options)
