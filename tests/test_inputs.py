import numpy as np
import pytest
from samples import COUNTER, alone
from scipy import stats

import spikenet as sn
from spikenet.units import Hz, MHz, kHz, ms, mV, pA, second

CURRENT = sn.Neuron("dq/dt = current : fC \n current : pA")


@pytest.mark.parametrize(("rate", "mean"), [(25 * kHz, 2.5), (1 * MHz, 100), (20 * MHz, 2000)])
def test_poisson_counts_in_a_step(simulate, rate, mean):
    net, cells = alone(sn.Neuron("n : 1", update="n = 0"), 1000)
    net.poisson_input(cells, "n", rate=rate, weight=1)
    net.record(cells, "n")
    counts = simulate(net).run(10 * ms).trace(cells, "n").values.ravel().astype(int)
    assert counts.mean() == pytest.approx(mean, abs=4 * np.sqrt(mean / len(counts)))
    assert counts.var() == pytest.approx(mean, rel=0.02)
    assert (
        abs(np.cumsum(np.bincount(counts)) / len(counts) - stats.poisson.cdf(range(counts.max() + 1), mean)).max()
        < 0.006
    )


@pytest.mark.parametrize(("rate", "size", "seconds"), [(25_000, 1000, 1), (0.01, 20_000, 5)])
def test_poisson_totals(fast, rate, size, seconds):
    net, cells = alone(COUNTER, size)
    net.poisson_input(cells, "n", rate=rate * Hz, weight=1)
    sim = fast(net)
    sim.run(seconds * second)
    assert abs(sim.get(cells, "n").sum(dtype=float) - rate * size * seconds) < 3.5 * np.sqrt(rate * size * seconds)


def test_neighbours_draw_independent_counts(simulate, reference):
    """So many fire that a CPU's list fills up midway through the neurons that share a vector of Philox blocks."""
    net = sn.Network()
    net.record_counts(net.poisson_source("in", 701, 12 * kHz), net.dt)
    counts, expected = (make(net).run(20 * ms).counts("in").values[0] for make in (simulate, reference))
    np.testing.assert_array_equal(counts, expected)
    for distance in (1, 2, 3, 4, 16, 64):
        assert abs(np.corrcoef(counts[:, distance:].ravel(), counts[:, :-distance].ravel())[0, 1]) < 0.012


def test_a_very_low_rate_has_its_own_threshold(reference):
    net = sn.Network()
    net.poisson_source("in", 1, 0.01 * Hz)
    thresholds = reference(net)._loaded.engine.plan.populations[0].tables[0]
    assert thresholds.tolist() == [[0, 4295, 0, 0, 0, 0]]  # 1e-6 * 2**32, the closing zero, and padding


def test_poisson_sources_deliver_every_spike_that_they_record(simulate):
    net, cells = alone(COUNTER, 3)
    source = net.poisson_source("in", 3, [0, 500, 40_000] * Hz)
    net.connect(source, cells, "n", sn.OneToOne(), weight=1)
    net.record_spikes(source, stop=99.9 * ms)
    sim = simulate(net)
    counts = np.bincount(sim.run(100 * ms).spikes(source).ids)
    assert counts.tolist() == sim.get(cells, "n")[0].tolist()
    assert counts[0] == 0 and 25 < counts[1] < 75 and 3750 < counts[2] < 4250


def test_like_sources_differ_as_do_realizations_and_seeds(reference):
    net = sn.Network()
    for name in "ab":
        net.record_spikes(net.poisson_source(name, 20, 500 * Hz))
    results = [reference(net, 2, seed=seed).run(15 * ms) for seed in (0, 1)]
    trains = {result.spikes(name, k).steps.tobytes() for result in results for name in "ab" for k in (0, 1)}
    assert len(trains) == 8


def test_poisson_counts_do_not_depend_on_how_many_other_neurons_have_input(simulate):
    """Where few have any, the others skip the draw."""
    counts = []
    for elsewhere in (0, 1):
        net, cells = alone(COUNTER, 300)
        rates = np.where((np.arange(300) >= 61) & (np.arange(300) < 70), 30_000, elsewhere) * Hz
        drive = net.poisson_input(cells, "n", rate=rates, weight=1)
        sim = simulate(net)
        sim.run(1 * ms)
        sim.set(drive, "rate", rates[::-1])
        sim.run(1 * ms)
        counts.append(sim.get(cells, "n")[0, np.r_[61:70, 230:239]])
    assert counts[0].tolist() == counts[1].tolist() and counts[0].all()


def test_poisson_input_reaches_only_its_targets(simulate):
    net, cells = alone(COUNTER, 4)
    net.poisson_input(cells[[3, 1]], "n", rate=[0, 100] * kHz, weight=[1, -2])
    sim = simulate(net)
    sim.run(10 * ms)
    assert sim.get(cells, "n")[0] == pytest.approx([0, -2000, 0, 0], rel=0.1)


def test_sampled_rate(simulate):
    net = sn.Network()
    source = net.poisson_source("in", 2, sn.Sampled([[0, 200], [400, 0], [0, 100]] * kHz, every=5 * ms))
    net.record_counts(source, 5 * ms)
    rates = simulate(net).run(20 * ms).counts(source).rates[0] / 1000
    np.testing.assert_allclose(rates, [[0, 200], [400, 0], [0, 100], [0, 100]], rtol=0.15)


def test_sampled_parameter_for_each_realization_and_neuron(simulate):
    values = np.arange(4 * 3 * 19).reshape(4, 3, 19)
    net, cells = alone(CURRENT, 19, current=sn.Sampled(values * pA, every=0.2 * ms))
    net.record(cells, "current")
    sim = simulate(net, [3, 1])
    np.testing.assert_array_equal(
        sim.run(0.8 * ms).trace(cells, "current").values, values[[3, 1]][:, [0, 0, 1, 1, 2, 2, 2, 2]]
    )
    np.testing.assert_allclose(sim.get(cells, "q"), values[[3, 1]].swapaxes(1, 2) @ [0.2, 0.2, 0.4], rtol=1e-6)


def test_exact_method_with_sampled_time_constants(simulate):
    parameters = {"a": sn.Sampled([1, 2, 3] * kHz, 0.4 * ms), "b": sn.Sampled([0, 1] * kHz, 0.6 * ms)}
    net, cells = alone(sn.Neuron("dv/dt = -(a + b)*v : mV", parameters, method="exact"), v=1 * mV)
    sim = simulate(net)
    sim.run(1 * ms)
    assert sim.get(cells, "v").item() == pytest.approx(np.exp(-(0.4 + 0.8 + 0.6 + 0.4)), rel=1e-6)


def test_pulses(simulate):
    net, cells = alone(CURRENT, 3, current=1 * pA)
    net.pulses(cells[:2], "current", amplitude=[10, 20] * pA, start=0.3 * ms, width=0.2 * ms, period=0.5 * ms, count=2)
    net.pulses(cells[1:], "current", amplitude=100 * pA, start=[0.4, 0] * ms, width=0.1 * ms)
    net.record(cells, "current")
    sim = simulate(net)
    seen = sim.run(1.5 * ms).trace(cells, "current").values[0].T - 1
    expected = np.zeros((3, 15))
    expected[:2, [3, 4, 8, 9]] = [[10], [20]]
    expected[[1, 2], [4, 0]] += 100
    np.testing.assert_array_equal(seen, expected)
    assert sim.get(cells, "q")[0] == pytest.approx([5.5, 19.5, 11.5])


def test_a_period_off_the_grid_does_not_drift(fast):
    net, cells = alone(sn.Neuron("x : 1", threshold="x > 0.5"))
    net.pulses(cells, "x", amplitude=1, start=1 * ms, width=1 * ms, period=1 / (30 * Hz))
    net.record_spikes(cells)
    onsets = fast(net).run(10 * second).spikes(cells).steps - 1
    assert onsets.tolist() == np.rint(10 + np.arange(300) * 1000 / 3).tolist()


def test_s1_s2_with_an_interval_for_each_realization(simulate):
    net, cells = alone(sn.Neuron("x : 1", threshold="x > 0.5"), 2)
    times = {
        "start": 1 * ms,
        "width": 0.2 * ms,
        "period": 2 * ms,
        "count": 2,
        "interval": sn.PerRealization([0.5, 0.8, 1.1] * ms),
    }
    net.s1_s2(cells[0], "x", amplitude=1, s2_target=cells, **times)
    net.record_spikes(cells)
    result = simulate(net, [2, 0]).run(8 * ms)
    assert [(result.spikes(cells, k).steps - 1).tolist() for k in (0, 2)] == [[10, 30, 35, 35], [10, 30, 41, 41]]


@pytest.mark.parametrize("method", ["euler", "exact", "rk4"])
def test_a_clamp_holds_its_value_for_its_time(simulate, method):
    net, cells = alone(sn.Neuron("dv/dt = 10*mV/ms : mV \n dq/dt = v/ms : mV", method=method), 2)
    net.clamp(cells[1], "v", sn.Sampled([50, 50, 70] * mV, every=0.2 * ms), start=0.2 * ms, stop=0.6 * ms)
    net.connect(net.spike_source("in", 1, 0, 0.3 * ms), cells, "v", sn.AllToAll(), weight=100 * mV)
    for name in "vq":
        net.record(cells, name)
    result = simulate(net).run(0.9 * ms)
    np.testing.assert_allclose(
        result.trace(cells, "v").values[0].T,
        [[0, 1, 2, 103, 104, 105, 106, 107, 108], [0, 1, 50, 50, 70, 70, 70, 71, 72]],
        rtol=1e-6,
    )
    np.testing.assert_allclose(np.diff(result.trace(cells, "q").values[0, 2:7, 1]), [5, 5, 7, 7], rtol=1e-6)


def test_poisson_cells_follow_their_rate(fast):
    net = sn.Network()
    steady = net.population("steady", 2000, sn.models.Poisson(50 * Hz))
    late = net.population("late", 2000, sn.models.Poisson().extended("rate = 200*Hz * (t >= 500*ms) : Hz"))
    for each in (steady, late):
        net.record_counts(each, 500 * ms)
    result = fast(net).run(1000 * ms)
    counts, delayed = result.counts(steady).values[0], result.counts(late).values[0]
    np.testing.assert_allclose(counts.mean(axis=1), 25, atol=0.35)
    np.testing.assert_allclose(counts.var(axis=1), 25, atol=2.5)
    assert not delayed[0].any() and delayed[1].mean() == pytest.approx(100, abs=0.7)


def test_poisson_input_to_a_few_neurons_is_the_same_with_the_others_draws_skipped(simulate):
    def run(elsewhere):
        net = sn.Network()
        cells = net.population("cells", 300, sn.Neuron("n : 1"))
        weights = np.where(np.isin(np.arange(300), [5, 6, 290]), 1, elsewhere)
        net.poisson_input(cells, "n", rate=np.linspace(4000, 9000, 300) * Hz, weight=weights, name="drive")
        simulation = simulate(net, 2)
        simulation.run(3 * ms)
        return simulation.get(cells, "n")[:, [5, 6, 290]], simulation

    (few, skipping), (everyone, _) = run(0), run(1)
    assert few.min() > 0 and few.tolist() == everyone.tolist()
    assert skipping.schedule == "reference" or "for (int term = 0" in skipping.source


def test_a_number_of_sources_gives_binomial_counts(simulate, tmp_path):
    cases = [(1, 0.3), (10, 0.5), (1000, 0.002), (40_000, 0.9), (7, 1 - 1e-9), (7, 1), (7, 0)]
    net = sn.Network(dt=1 * ms)
    cells = net.population("cells", 500 * len(cases), sn.Neuron("count : 1 (input)"))
    for k, (sources, chance) in enumerate(cases):
        net.poisson_input(cells[k :: len(cases)], "count", rate=chance / ms, weight=1, sources=sources)
    net.record(cells, "count")
    sim = simulate(net)
    sim.save(tmp_path / "saved.h5")
    counts = sn.Simulation.load(tmp_path / "saved.h5", **simulate.keywords).run(40 * ms).trace("cells").values
    for own, (sources, chance) in zip(counts.reshape(-1, len(cases)).T, cases, strict=True):
        values = np.arange(sources + 1)
        found = np.searchsorted(np.sort(own), values, side="right") / len(own)
        assert abs(found - stats.binom.cdf(values, sources, chance)).max() < 1.8 / np.sqrt(len(own))
        assert own.max() <= sources
    with pytest.raises(sn.InputError, match="at most once a step"):
        sim.set(next(iter(net.inputs)), "rate", 1.1 / ms)
