"""The statistics, against Elephant's."""

import numpy as np
import pytest

import spikenet as sn
from spikenet import analysis
from spikenet.recordings import spike_store
from spikenet.units import Hz, ms, mV, pA

elephant = pytest.importorskip("elephant")
import quantities as pq  # noqa: E402
from elephant.conversion import BinnedSpikeTrain  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:::elephant", "ignore:::quantities", "ignore:.*'copy' argument")
WINDOW = {"start": 20 * ms, "stop": 270 * ms}


@pytest.fixture(scope="module")
def result():
    net = sn.Network()
    net.record_spikes(net.poisson_source("other", 3, 100 * Hz))
    rhythm = sn.Sampled(np.tile([20, 20, 300, 90], 15) * Hz, every=5 * ms)
    net.record_spikes(net.poisson_source("cells", 14, rhythm)[2:])
    net.record(net.population("wave", 2, sn.Neuron("dx/dt = cos(2*pi*80*Hz*t)/ms : 1")), "x", every=1 * ms)
    net.record_counts("cells", 2 * ms, pooled=True)
    return sn.Simulation(net, [4, 0, 9], device="reference").run(301 * ms)


@pytest.fixture(params=[2**19, 1], ids=["together", "one by one"], autouse=True)
def batches(request, monkeypatch):
    monkeypatch.setattr(spike_store, "_BATCH", request.param)


@pytest.fixture(scope="module")
def trials(result):
    """Elephant's bins hold their left edge and ours their right, so its spikes are moved back by half a step."""
    own = (each.filter(population="cells", objects="SpikeTrain") for each in result.to_neo().segments)
    return [[x.time_shift(-0.05 * pq.ms).time_slice(20 * pq.ms, 270 * pq.ms) for x in trains] for trains in own]


def binned(trains, width=10):
    return BinnedSpikeTrain(trains, bin_size=width * pq.ms)


def test_rates_intervals_and_cv(result, trials):
    stats = elephant.statistics
    rates = [[float(stats.mean_firing_rate(x).rescale("Hz")) for x in trains] for trains in trials]
    np.testing.assert_allclose(analysis.rates(result, "cells", **WINDOW), rates)
    np.testing.assert_allclose(analysis.rates(result, "cells"), result.rates("cells")[:, 2:])
    gaps = [[stats.isi(x).magnitude for x in trains] for trains in trials]
    np.testing.assert_allclose(analysis.cv(result, "cells", **WINDOW), [list(map(stats.cv, each)) for each in gaps])
    for ours, theirs in zip(analysis.intervals(result, "cells", **WINDOW), gaps, strict=True):
        np.testing.assert_allclose(ours, np.concatenate(theirs), atol=1e-9)


def test_fano_factors(result, trials):
    fano = elephant.statistics.fanofactor
    np.testing.assert_allclose(
        analysis.trial_fano(result, "cells", **WINDOW), [fano(x) for x in zip(*trials, strict=True)]
    )
    pieces = [
        [[x.time_slice(a * pq.ms, (a + 40) * pq.ms).magnitude for a in range(20, 260, 40)] for x in each]
        for each in trials
    ]
    expected = [list(map(fano, each)) for each in pieces]
    np.testing.assert_allclose(analysis.fano(result, "cells", bin=40 * ms, **WINDOW), expected)


def test_correlations_and_synchrony(result, trials):
    expected = [elephant.spike_train_correlation.correlation_coefficient(binned(each)) for each in trials]
    np.testing.assert_allclose(analysis.correlations(result, "cells", bin=10 * ms, **WINDOW), expected, atol=1e-12)
    covariances = [elephant.spike_train_correlation.covariance(binned(each)) for each in trials]
    chi = [np.sqrt(each.mean() / each.diagonal().mean()) for each in covariances]
    np.testing.assert_allclose(analysis.synchrony(result, "cells", bin=10 * ms, **WINDOW), chi)


def test_the_correlogram(result, trials):
    cells = sn.Network().poisson_source("cells", 14, 0 * Hz)
    ours = analysis.correlogram(result, cells[3], cells[7], bin=2 * ms, lag=12 * ms, **WINDOW)
    assert ours.times.tolist() == list(range(-12, 13, 2))
    for pairs, trains in zip(ours.values, trials, strict=True):
        histogram = elephant.spike_train_correlation.cross_correlation_histogram
        theirs, _ = histogram(binned(trains[1], 2), binned(trains[5], 2), window=[-6, 6])
        assert pairs.tolist() == theirs.magnitude.ravel().tolist()


def test_the_psth_with_overlapping_bins(result, trials):
    ours = analysis.psth(result, "cells", bin=15 * ms, every=10 * ms, **WINDOW)
    assert ours.times.tolist() == np.arange(27.5, 260, 10).tolist()
    for rates, trains in zip(ours.values, trials, strict=True):
        fine = elephant.statistics.time_histogram(trains, 5 * pq.ms, output="rate").rescale("Hz").magnitude.ravel()
        np.testing.assert_allclose(rates, np.convolve(fine, np.ones(3) / 3, "valid")[::2])


def test_the_spectrum(result, trials):
    ours = analysis.spectrum(result, "cells", resolution=10 * Hz, **WINDOW)
    for power, trains in zip(ours.power, trials, strict=True):
        rate = elephant.statistics.time_histogram(trains, 1 * pq.ms, output="rate").rescale("Hz")
        frequencies, theirs = elephant.spectral.welch_psd(rate, len_segment=100)
        np.testing.assert_allclose(ours.frequencies, frequencies.rescale("Hz").magnitude)
        np.testing.assert_allclose(power, theirs.magnitude[0], rtol=1e-9)
    assert (ours.peaks.tolist(), ours.unit) == ([50] * 3, "Hz²/Hz")
    np.testing.assert_allclose(analysis.spectrum(result.counts("cells"), resolution=10 * Hz).peaks, 50)
    np.testing.assert_allclose(analysis.spectrum(result.trace("wave"), resolution=10 * Hz).peaks, 80)


def test_a_file_gives_the_same(result, tmp_path):
    result.save(tmp_path / "result.h5")
    assert np.array_equal(analysis.cv(sn.Result.load(tmp_path / "result.h5"), "cells"), analysis.cv(result, "cells"))


def test_silence_lockstep_and_recorded_windows():
    net = sn.Network()
    cells = net.population("cells", 4, sn.models.LIFDelta(v_reset=-60 * mV), i_ext=[0, 0, 900, 900] * pA)
    net.record_spikes(cells, start=10 * ms, stop=60 * ms)
    result = sn.Simulation(net, device="reference").run(80 * ms)
    np.testing.assert_array_equal(analysis.cv(result), [[np.nan, np.nan, 0, 0]])
    assert np.array_equal(analysis.rates(result, cells[[3, 0]]), result.rates(cells[[3, 0]]))
    assert analysis.synchrony(result, cells[2:], bin=1 * ms) == pytest.approx(1)
    assert np.isnan(analysis.synchrony(result, cells[:2], bin=1 * ms)).all()
    assert np.isnan(analysis.correlations(result, bin=1 * ms)[0, 0]).all()
    assert np.isnan(analysis.spectrum(result, cells[:2]).peaks).all()
    for options, message in [
        ({"bin": 1 * ms, "start": 5 * ms}, "they were for 10 to 60 ms"),
        ({"bin": 51 * ms}, "longer than the 50 ms"),
        ({"bin": 0.25 * ms}, "multiple of dt"),
        ({"bin": 5}, "needs a unit"),
    ]:
        with pytest.raises(sn.InputError, match=message):
            analysis.psth(result, **options)


def test_a_spike_at_time_zero_counts():
    net = sn.Network()
    net.record_spikes(net.spike_source("in", 1, 0, [0, 1, 2] * ms))
    result = sn.Simulation(net, device="reference").run(2 * ms)
    assert analysis.psth(result, bin=1 * ms).values.tolist() == [[2000, 1000]]
    assert analysis.intervals(result)[0].tolist() == [1, 1]


@pytest.mark.parametrize(("start", "rate"), [(10, 0), (9.9, 100)])
def test_a_spike_at_the_very_start_counts_only_if_it_was_recorded(reference, start, rate):
    net = sn.Network()
    net.record_spikes(source := net.spike_source("source", 1), start=start * ms)
    sim = reference(net)
    sim.run(10 * ms)
    sim.inject(source, [0], [10] * ms)
    result = sim.run(10 * ms)
    assert sn.analysis.rates(result) == result.rates(source) == rate
