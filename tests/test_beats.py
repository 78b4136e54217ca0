import pickle
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import spikenet as sn
from spikenet import tissue
from spikenet.backends.opencl.runtime import note_log
from spikenet.units import ms, mV

FOLLOWER = sn.Neuron("dv/dt = (gain*course - v) / ms : mV \n course : mV \n gain : 1", threshold="v > 0*mV")
MEASURES = ("activation", "repolarization", "rest", "peak", "largest_slope")


def courses(cells):
    """Beats with notches, afterdepolarizations and early successors. A value lasts 2 ms, and all start at rest."""
    shapes = [
        [30, 10, 0, -40, -70, -85, -85],
        [30, -10, 40, -30, -85, -80],
        [20, -35, 10, -45, -5, -65, -85, -85],
        [35, 0, -68],
        [-40, -85],
        [25, -50, -30, -55, -85, -85],
    ]
    choices = np.random.default_rng(1).integers(len(shapes), size=(cells, 30))
    return np.array([np.concatenate([[-85], *(shapes[k] for k in own)])[:50] for own in choices]).T


def network(cells=37, records=True):
    net = sn.Network(dt=0.5 * ms)
    values = {"course": sn.Sampled(courses(cells) * mV, every=2 * ms), "gain": sn.PerRealization([1, 0.95, 1.1])}
    resting = net.population("resting", 2, FOLLOWER, v=-85 * mV, course=-85 * mV, gain=1)
    population = net.population("cells", cells, FOLLOWER, v=-85 * mV, **values)
    net.record_spikes(population, variables=["v", "gain"])
    net.record(population, "v")
    if records:
        net.record_beats(population)
        net.record_beats(resting)
        net.record_beats(population[::-2], 50, threshold=-15 * mV, repolarized=-48 * mV, start=1 * ms, stop=90 * ms)
    return net


@cache
def whole():
    return sn.Simulation(network(), device="reference").run(100 * ms)


def test_beats_are_those_of_a_trace_of_every_step():
    result = whole()
    beats, trace = result.select(stop=99.5 * ms).beats("cells", 90), result.trace("cells")
    assert_allclose(beats.activation, tissue.activation_times(trace), atol=1e-5)
    assert_allclose(beats.apd, tissue.apd(trace), atol=1e-4)
    assert np.isfinite(beats.apd).sum() > 400 and (np.isnan(beats.apd) & np.isfinite(beats.peak)).sum() > 20
    assert len(result.spikes("cells")) > np.isfinite(beats.activation[0]).sum()  # Afterdepolarizations spike.
    assert_allclose(beats.diastolic_interval[:, 1:], np.diff(beats.activation, axis=1) - beats.apd[:, :-1], atol=1e-9)

    half, trace = result.beats("cells", 50), result.select(stop=90.5 * ms).trace("cells")
    trace = replace(trace, values=trace.values[..., ::-2])
    assert_allclose(half.apd, tissue.apd(trace, 50, -15 * mV, repolarized=-48 * mV), atol=1e-4)
    assert half.ids.tolist() == list(range(36, -1, -2)) and result.beats("resting").apd.shape == (3, 0, 2)


def test_rest_peak_and_slope():
    beats, trace = whole().beats("cells", 90), whole().trace("cells")
    for cell, v in enumerate(trace.values[1].T):
        starts = np.ceil(beats.activation[1, :3, cell] / 0.5).astype(int)
        assert beats.peak[1, 1, cell] == v[starts[1] : starts[2]].max()
        assert beats.rest[1, 1, cell] == v[starts[0] : starts[1]].min()
        rises, at = np.diff(v), starts[1] - 1
        first, end = np.flatnonzero(rises[:at] <= 0)[-1] + 1, at + np.flatnonzero(rises[at:] <= 0)[0]
        assert beats.largest_slope[1, 1, cell] == rises[first:end].max() / 0.5


def test_measuring_changes_nothing_else(reference):
    plain, measured = reference(network(records=False)).run(100 * ms), whole()
    assert_array_equal(plain.trace("cells").values, measured.trace("cells").values)
    assert_array_equal(plain.rates("cells"), measured.rates("cells"))
    assert_array_equal(plain.spikes("cells", 2).values["v"], measured.spikes("cells", 2).values["v"])
    assert plain.to_pandas().equals(measured.to_pandas()) and measured.spiking == ["cells"]
    assert plain.digest() != measured.digest()


def test_equal_bits_on_every_kernel_even_if_the_log_fills(kernel, monkeypatch):
    monkeypatch.setattr(note_log, "NOTES_AT_ONCE", 0)
    monkeypatch.setattr(note_log, "LEAST_NOTES", 100)
    sim = sn.Simulation(network(), **kernel)
    assert sn.Result.concatenate([sim.run(7.5 * ms), sim.run(92.5 * ms)]).digest() == whole().digest()


def test_many_realizations_in_float64(fast, reference):
    net = sn.Network(dt=0.5 * ms)
    course, gain = sn.Sampled(courses(2) * mV, every=2 * ms), sn.PerRealization(np.linspace(0.9, 1.1, 200))
    net.record_beats(net.population("cells", 2, FOLLOWER, v=-85 * mV, course=course, gain=gain))
    found, expected = (make(net, precision="float64").run(60 * ms) for make in (fast, reference))
    assert found.digest() == expected.digest() and np.isfinite(found.beats("cells").apd[:, :2]).any(axis=(1, 2)).all()


def test_beats_survive_files_divisions_and_checkpoints(reference, tmp_path):
    sim = reference(pickle.loads(pickle.dumps(network())), division_size=2)
    with sim.run(13.5 * ms, to=tmp_path / "first.h5") as first:
        sim.save(tmp_path / "state.h5")
        sim = sn.Simulation.load(tmp_path / "state.h5", device="reference")
        sn.Result.concatenate([first, sim.run(86.5 * ms)]).save(tmp_path / "all.h5")
    with sn.Result.load(tmp_path / "all.h5") as result:
        assert result.digest() == whole().digest()
    late, beats = sn.Result.load(tmp_path / "all.h5", [2], start=40 * ms).beats("cells", 90), whole().beats("cells", 90)
    is_late = beats.activation[2, :, 5] > 40
    for name in MEASURES:
        assert_array_equal(getattr(late, name)[0, : is_late.sum(), 5], getattr(beats, name)[2, is_late, 5])


def test_late_beats_are_as_exact_as_early_ones(reference):
    net = sn.Network(dt=1e6 * ms)  # float32 would not resolve a millisecond here
    ramp = sn.Neuron("dv/dt = 1e-6*mV/ms : mV")
    net.record_beats(net.population("cells", 1, ramp, v=-120.25 * mV))
    assert reference(net).run(2e8 * ms).beats("cells").activation.item() == 100.25e6


def test_a_voltage_that_is_set_activates_and_one_that_starts_high_does_not(reference):
    net = sn.Network(dt=0.5 * ms)
    cells = net.population("cells", 2, FOLLOWER, v=[30, -85] * mV, course=-85 * mV, gain=1)
    net.record_beats(cells)
    sim = reference(net)
    assert sim.run(20 * ms).beats(cells).activation.size == 0
    sim.set(cells, "v", 60 * mV)
    assert sim.run(20 * ms).beats(cells).activation.tolist() == [[[20, 20]]]


def test_bad_requests():
    net = network()
    for options, message in (({"percent": 100}, "between 0 and 100"), ({"voltage": "course"}, "name that as voltage")):
        with pytest.raises(sn.InputError, match=message):
            net.record_beats("cells", **options)
    with pytest.raises(sn.InputError, match=r"percent=: \[50.0, 90.0\]"):
        whole().beats("cells")
    with pytest.raises(sn.InputError, match="call record_beats"):
        sn.Simulation(network(records=False), device="reference").run(1 * ms).beats("cells")
