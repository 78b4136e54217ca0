import signal
import threading

import numpy as np
import pytest
from samples import ALWAYS_FIRING, alone, mixed

import spikenet as sn
from spikenet.units import Hz, hour, ms, second

RAMP = sn.Neuron("x : 1", update="x += 1")


def test_traces_sample_chosen_neurons_in_a_window(simulate):
    net, cells = alone(RAMP, 70, x=1000 * np.arange(70))
    net.record(cells[[66, 3, 40]], "x", every=0.3 * ms, start=0.2 * ms, stop=1.1 * ms)
    net.record(cells[5:], "2*x", every=1 * ms, mean=True)
    result = simulate(net, 2).run(2.5 * ms)
    trace, mean = result.trace(cells, "x"), result.trace(cells, "2*x")
    assert (trace.times.tolist(), trace.ids.tolist()) == ([0.2, 0.5, 0.8], [66, 3, 40])
    assert trace.values[1].tolist() == [[66_000 + step, 3000 + step, 40_000 + step] for step in (2, 5, 8)]
    assert result.trace(cells[[40, 66]], "x").values[0, 0].tolist() == [40_002, 66_002]
    assert (mean.times.tolist(), mean.values[1].tolist()) == ([0, 1, 2], [74_000, 74_020, 74_040])


def test_like_traces_are_told_apart(reference):
    net, cells = alone(RAMP, 4, x=[0, 10, 20, 30])
    fine, _ = net.record(cells[:2], "x"), net.record(cells[:2], "x", every=0.5 * ms)
    assert net.record(cells[:2], "x") is fine
    net.record(cells[2:], "x")
    net.record(cells[2:], "x", mean=True)
    result = reference(net).run(1 * ms)
    assert result.trace(fine).values.shape == (1, 10, 2)
    assert result.trace(cells[2:], "x").values[0, 0].tolist() == [20, 30]
    assert result.trace(cells[2:], "x", mean=True).values[0, 0] == 25
    with pytest.raises(sn.InputError, match="recorded in 3 ways"):
        result.trace(cells, "x")


def test_spikes_are_recorded_for_chosen_neurons_in_their_windows(simulate):
    net, cells = alone(ALWAYS_FIRING, 40)
    net.record_spikes(cells[[33, 2]], start=0.2 * ms, stop=0.4 * ms)
    net.record_spikes(cells[2], start=0.3 * ms, stop=0.5 * ms)
    net.record_counts(cells[30:], 0.4 * ms, start=0.1 * ms, stop=1 * ms)
    result = simulate(net).run(2 * ms)
    spikes, counts = result.spikes("cells"), result.counts(cells)
    assert (spikes.steps.tolist(), spikes.ids.tolist()) == ([3, 3, 4, 4, 5], [2, 33, 2, 33, 2])
    assert result.spikes(cells[33]).times.tolist() == [0.3, 0.4]
    np.testing.assert_allclose(result.rates(cells)[0, [1, 2, 33]], [np.nan, 10_000, 10_000])
    assert (counts.edges.tolist(), counts.values[0, :, 0].tolist()) == ([0.1, 0.5, 0.9, 1], [4, 4, 1])
    assert counts.rates == pytest.approx(10_000)
    with pytest.raises(sn.InputError, match="not recorded"):
        result.spikes(cells[:5])


def test_counts_agree_with_the_spikes(simulate):
    net = sn.Network()
    net.poisson_source("other", 5, 900 * Hz)
    source = net.poisson_source("in", 50, 3000 * Hz)
    net.record_spikes(source)
    each, pooled = net.record_counts(source, 3 * ms), net.record_counts(source[:7], pooled=True)
    result = simulate(net, 3).run(130 * ms)
    for realization in range(3):
        spikes, expected = result.spikes(source, realization), np.zeros((44, 50), int)
        np.add.at(expected, ((spikes.steps - 1) // 30, spikes.ids), 1)
        np.testing.assert_array_equal(result.counts(each).values[realization], expected)
        assert result.counts(pooled).values[realization].tolist() == [expected[:, :7].sum()]


def test_only_stretches_that_belong_together_are_joined(reference):
    sim, other = reference(mixed()), reference(mixed(), seed=1)
    first, _, third = (sim.run(0.5 * ms) for _ in range(3))
    other.run(0.5 * ms)
    with pytest.raises(sn.InputError, match=r"stops at 0\.5 ms, but the next starts at 1 ms"):
        sn.Result.concatenate([first, third])
    with pytest.raises(sn.InputError, match="differ in seed"):
        sn.Result.concatenate([first, other.run(0.5 * ms)])


def test_a_recording_that_cannot_fit_is_refused_before_the_run(reference):
    net, cells = alone(RAMP, 4000)
    net.record(cells, "x")
    sim = reference(net, 64)
    with pytest.raises(sn.CapacityError, match=r"recording needs 36,864\.0 GB"):
        sim.run(1 * hour)
    assert sim.run(0.1 * ms).start == 0


def test_a_recording_larger_than_a_chunk(fast):
    net, cells = alone(RAMP, 4000, x=np.arange(4000))
    net.record(cells, "x")
    values = fast(net, 8).run(100 * ms).trace(cells, "x").values
    assert (values == np.arange(1000)[:, None] + np.arange(4000)).all()


def test_raster_shows_every_spike_with_labelled_axes(reference, tmp_path):
    result = reference(mixed(), 2).run(10 * ms)
    ax = result.plot_raster(realization=1)
    assert (ax.get_xlabel(), ax.get_xlim()) == ("Time (ms)", (0, 10))
    assert [text.get_text() for text in ax.texts] == ["a", "b", "c", "given", "noise"]
    np.testing.assert_array_equal(ax.lines[2].get_xdata(), result.spikes("c", 1).times)
    assert result.plot_raster("a", ax=ax) is ax


def test_progress_bar(reference, capsys, monkeypatch):
    sim = reference(alone(RAMP)[0])
    sim.run(1 * ms)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr("spikenet.running.progress._SECONDS_BEFORE_BAR", 0)
    monkeypatch.setattr("spikenet.backends.reference.engine._CHUNK_SECONDS", 0)
    sim.run(2 * ms, progress=False)
    assert capsys.readouterr().err == ""
    sim.run(2 * ms)
    assert "100%" in capsys.readouterr().err


def test_ctrl_c_stops_at_a_whole_step_and_loses_nothing(simulate):
    if threading.current_thread() is not threading.main_thread():
        pytest.skip("signals reach only the main thread")
    net = sn.Network()
    net.record_spikes(net.poisson_source("in", 100, 20 * Hz))
    sim = simulate(net)
    sim.run(0.1 * ms)
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        sim.run(1e6 * second, progress=False)
    partial = sim.partial_result
    assert partial.stop == sim.t.m_as("ms") > 0.1
    joined = sn.Result.concatenate(partial, sim.run(1 * ms))
    unbroken = simulate(net)
    unbroken.run(0.1 * ms)
    assert unbroken.run(sim.t - 0.1 * ms).digest() == joined.digest()


def test_the_mean_of_many_neurons_has_the_references_bits(fast, reference):
    net, cells = alone(sn.Neuron("dx/dt = -x/ms : 1"), 40_003, x=sn.Normal(0, 1))
    net.record(cells, "x", mean=True)
    found, expected = (simulate(net, 3, seed=1).run(0.2 * ms).trace(cells, "x") for simulate in (fast, reference))
    assert found.values.tobytes() == expected.values.tobytes()
