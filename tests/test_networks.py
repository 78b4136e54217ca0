"""The shipped networks against the statistics of independent simulators."""

import numpy as np
import pytest
from statistics_of import rate_and_cv
from test_cells import VALUES

import spikenet as sn
from spikenet.networks import (
    brunel,
    brunel_stdp,
    clopath,
    coba,
    cobahh,
    cuba,
    gated_block,
    gated_sheet,
    graupner_brunel,
    izhikevich,
    liquid,
    microcircuit,
    noble_reentry,
    pacemaker,
    reverberation,
    song_stdp,
    spatial_sheet,
    wang2002,
    wang_buzsaki,
)
from spikenet.units import Hz, ms, nS, second


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize(("network", "rates", "cvs"), [(coba, (16, 23), (1.65, 1.95)), (cuba, (5, 6.3), (0.65, 0.8))])
def test_rate_and_irregularity(fast, network, rates, cvs, precision):
    result = fast(network.build(), 2, seed=1, precision=precision).run(10 * second, progress=False)
    for realization in (0, 1):
        rate, cv = rate_and_cv(result, "cells", realization=realization)
        assert rates[0] < rate < rates[1]
        assert cvs[0] < cv < cvs[1]
        assert result.spikes("cells", realization).times[-1] > 9995


def test_cobahh(fast):
    rate, cv = rate_and_cv(fast(cobahh.build(), seed=1).run(1 * second), "cells")
    assert (rate, cv) == pytest.approx((37.2, 1.96), rel=0.15)


@pytest.mark.parametrize(("precision", "tolerance"), [("float64", 0), ("float32", 0.1)])
def test_reentry(fast, precision, tolerance):
    spikes = fast(noble_reentry.build(), precision=precision).run(500 * ms, progress=False).spikes("cells")
    for place, upstrokes in VALUES["reentry"].items():
        cell = noble_reentry.SHEET[tuple(map(int, place.split(",")))]
        np.testing.assert_allclose(
            spikes.times[spikes.ids == cell], np.ceil(np.array(upstrokes) * 10) / 10, atol=tolerance + 1e-9
        )


@pytest.mark.parametrize("dt", [0.1, 0.02])
def test_one_way_block(fast, dt):
    result = fast(gated_block.build(dt=dt * ms)).run(5 * second, progress=False)
    assert [np.bincount(result.spikes(side).ids).tolist() for side in ("cx43", "cx45")] == [[10, 10], [3, 10]]
    assert result.trace("junctions", "g").values[0, -1] / 15 == pytest.approx([0.4284, 0.7319], rel=0.01)


def test_reverberation(fast):
    def first_cell(**settings):
        spikes = fast(reverberation.build(**settings)).run(200 * ms).spikes("cells")
        return spikes.times[spikes.ids == 0]

    circling = first_cell()
    assert len(circling) == 11
    assert np.diff(circling)[5:].mean() == pytest.approx(18.185, rel=0.003)
    assert first_cell(rectifying=False) == pytest.approx([3.271], abs=0.02)
    assert first_cell(second_pulse=107 * ms)[-1] == pytest.approx(108.539, abs=0.1)


def test_conductance_sinks_in_a_burst_and_recovers(fast):
    result = fast(gated_sheet.build()).run(1.1 * second, progress=False)
    g = result.trace("junctions", "g").values[0]
    before, after_burst, recovered = g[[19, 100, 219]]
    assert g[0] == pytest.approx(before, rel=1e-5)
    assert after_burst < 0.95 * before and recovered - after_burst > 0.5 * (before - after_burst)
    assert np.bincount(result.spikes("cells").ids).min() > 10


def test_neurons_pace_the_tissue(fast):
    result = fast(pacemaker.build()).run(1.2 * second, progress=False)
    volleys = result.spikes("pacers").times
    volleys = volleys[np.diff(volleys, prepend=-99) > 50]
    wave = result.spikes("tissue")
    near, far = (wave.times[wave.ids == cell] for cell in (0, 1023))
    assert len(volleys) == len(near) >= 3 and len(far) >= len(near) - 1
    assert (near - volleys > 0).all() and (near - volleys < 15).all() and far[0] > near[0] + 50
    assert len(fast(pacemaker.build(weight=0 * nS)).run(400 * ms).spikes("tissue")) == 0


def test_gamma_rhythm(fast):
    def rhythm(**settings):
        inhibition = fast(wang_buzsaki.build(**settings)).run(1 * second).trace("cells", "s").values[0, 1000:]
        return np.abs(np.fft.rfft(inhibition - inhibition.mean())).argmax() * 2, inhibition.std()

    frequency, depth = rhythm()
    assert 30 <= frequency <= 50
    assert depth > 3 * rhythm(g_syn=0 * wang_buzsaki.DENSITY, g_gap=0 * nS, spread=0.1)[1]


def spectral_peak(spikes, start, stop):
    """Of the population's rate below 1 kHz, in Hz, from stretches of 500 ms, smoothed since single bins are noisy."""
    counts = np.bincount(spikes.steps, minlength=10 * stop + 1)[10 * start + 1 :].reshape(-1, 5000)
    power = (np.abs(np.fft.rfft(counts - counts.mean())) ** 2).mean(axis=0)[:500]
    return 2 * np.convolve(power, np.hanning(15), "same").argmax()


@pytest.mark.parametrize(
    ("regime", "window", "rate", "cv", "peak"),
    [
        ("A", 500, (332, 335), (0, 0.01), (664, 668)),
        ("B", 1000, (57, 61), (0.74, 0.9), (176, 190)),
        ("C", 4000, (36.5, 38.2), (0.39, 0.45), (110, 145)),
        ("D", 3000, (5.2, 6.5), (0.63, 0.72), (18, 28)),
    ],
)
def test_brunel(fast, regime, window, rate, cv, peak):
    result = fast(brunel.build(regime), seed=1).run((200 + window) * ms, progress=False)
    measured = (*rate_and_cv(result, "cells", skip=200), spectral_peak(result.spikes("cells"), 200, 200 + window))
    assert all(low <= value <= high for value, (low, high) in zip(measured, (rate, cv, peak), strict=True)), measured


def test_izhikevich(fast):
    result = fast(izhikevich.build(), seed=1).run(2 * second)
    for name in ("excitatory", "inhibitory"):
        assert 6.8 < (result.spikes(name).times <= 1000).sum() / result.catalog.populations[name] < 8.3
    assert 0.35 < rate_and_cv(result, "excitatory")[1] < 0.47


@pytest.mark.parametrize(
    ("drive", "nest"),
    [
        ("poisson", [1.076, 3.372, 4.378, 6.017, 8.525, 9.016, 1.11, 8.091]),
        ("dc", [1.606, 4.105, 3.931, 6.032, 9.338, 9.146, 1.098, 8.195]),
    ],
)
def test_the_microcircuit_at_a_fifth_of_its_neurons(fast, drive, nest):
    """Against NEST 3.10 at this scale, over 2 s. So few neurons fluctuate together, and the rates with them."""
    result = fast(microcircuit.build(0.2, drive, thalamus=True)).run(2200 * ms, progress=False)
    times = [result.spikes(name).times for name in microcircuit.NAMES]
    sizes = [result.catalog.populations[name] for name in microcircuit.NAMES]
    rates = np.array([((each > 200) & ((each <= 700) | (each > 800))).sum() / 1.9 for each in times]) / sizes
    np.testing.assert_allclose(rates, nest, rtol=0.15)
    assert ((times[3] > 700) & (times[3] <= 705)).sum() / sizes[3] / 0.005 > 2 * rates[3]


def test_neighbours_fire_together_on_the_spatial_sheet(fast):
    sim = fast(spatial_sheet.build())
    spikes, places = sim.run(1 * second).spikes("excitatory"), sim.positions("excitatory")
    patches = (places[spikes.ids] // 100).astype(int)
    counts = np.histogramdd((*patches.T, spikes.times), (20, 20, 40), [(0, 20), (0, 20), (200, 1000)])[0]
    counts -= counts.mean(axis=2, keepdims=True)
    near, far = (np.corrcoef(counts.ravel(), np.roll(counts, shift, 0).ravel())[0, 1] for shift in (1, 10))
    assert near > 0.2 and abs(far) < 0.1


def test_song_weights_gather_at_their_bounds(fast):
    """The figures for 10 Hz are Brian2's, which also lets a tie potentiate; those for 40 Hz are a C program's."""
    net = song_stdp.build(sn.PerRealization([10, 40] * Hz))
    result = fast(net, 2, seed=1).run(1000 * second, progress=False)
    weights = result.trace("plastic").values[:, -1] / 0.015
    np.testing.assert_allclose((weights >= 0.8).mean(axis=1), [0.41, 0.09], atol=0.04)
    np.testing.assert_allclose((weights <= 0.2).mean(axis=1), [0.285, 0.87], atol=0.04)
    rates = result.select(start=900 * second).rates("neuron")
    assert rates[0, 0] == pytest.approx(16.1, rel=0.15)
    assert rates[1, 0] < 1.5 * rates[0, 0]


def test_brunel_with_stdp_spreads_its_weights_and_keeps_its_rate(fast):
    sim = fast(brunel_stdp.build(), seed=1)
    assert sim.run(300 * ms).select(start=100 * ms).rates("cells").mean() == pytest.approx(37.5, abs=1.5)
    weights = sim.get("plastic", "weight")
    assert weights.shape == (1, 10_000_000)
    assert weights.mean() == pytest.approx(0.1, rel=0.01)
    assert 0.001 < weights.std() < 0.01


def test_a_readout_of_the_liquid_tells_the_last_segment_and_remembers_the_one_before(fast):
    """Of 120 unseen trials, guessing gets 65% right less than once in a thousand times."""
    earlier, last = liquid.scores(fast(liquid.build(360, 2), seed=1).run(2 * liquid.SEGMENT, progress=False))
    assert earlier >= 0.65 and last >= 0.95


def test_wang_2002_decides_and_remembers(fast):
    levels = (-51.2, 0, 51.2)
    net = wang2002.build(levels, trials=9)
    result = fast(net, 9, seed=1).run(wang2002.DURATION, progress=False)
    curve = wang2002.psychometric(net, result, levels)
    assert (curve[-51.2], curve[51.2]) == (0, 1)
    a, b = (result.counts(net["pyramids"][pool]).rates[2::3] for pool in wang2002.POOLS.values())
    assert 1 < a[:, 4:10].mean() < 5
    assert a[:, -4:].mean() > 10 > 3 > b[:, -4:].mean()


def test_clopath_s_rule_picks_a_few_places(fast):
    sim = fast(clopath.build(size=3, speed=30), seed=1)
    sim.run(6 * second, progress=False)
    fields = sim.get("plastic", "w")[0].reshape(clopath.PLACES, 50, 3)[:, 15:35].mean(axis=1)
    assert (fields.max(axis=0) > 7.5).all() and (np.median(fields, axis=0) < 3).all()


def test_calcium_depresses_at_negative_lags_and_potentiates_at_positive_ones(fast):
    sim = fast(graupner_brunel.build(repeats=3), seed=1)
    for name in ("down", "up"):
        sim.set(name, "sigma", 0)
        sim.set(name, "rho", 0.5)
    sim.run(2 * second, progress=False)
    change = dict(zip(graupner_brunel.LAGS, sim.get("up", "rho")[0] - 0.5, strict=False))
    assert change[-20] < -1e-3 and change[10] > 1e-3
    assert max(abs(change[-100]), abs(change[100])) < min(-change[-20], change[10]) / 5
