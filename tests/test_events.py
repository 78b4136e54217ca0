"""Statements at a period, shared and linked variables, custom events, values at spikes, stopping and normalizing."""

import pickle
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import spikenet as sn
from spikenet.io.hdf5 import growing_result
from spikenet.units import Hz, ms, mV, nS


def test_equal_to_brian(reference):
    """The numbers are those of Brian2 2.9.0, from tests/peers/brian_events.py. It stamps a spike one step earlier."""
    model = sn.Neuron(
        "dv/dt = (drive + x - v)/(2*ms) : 1 \n drive : 1 \n level : 1 (shared) \n x : 1 (linked) \n"
        "ups : 1 \n armed : 1",
        threshold="v > 2",
        reset="v = 0; armed = 0",
        events={"up": "v > 1 and armed == 0"},
        on_event={"up": "ups += v; armed = 1"},
        method="euler",
    )
    net = sn.Network()
    clock, cells = net.population("clock", 2, sn.Neuron("dx/dt = (1 + i)/ms : 1")), net.population("cells", 3, model)
    net.link(cells, "x", clock, index=[1, 0, 1])
    net.run_regularly(cells, "level += t/ms; drive = level * i / 10", every=0.7 * ms)
    for each in (cells, net.event_source("up", cells, "up")):
        net.record_spikes(each, variables="v")
    net.record(cells[2], "drive", every=0.7 * ms)
    sim = reference(net, precision="float64")
    result = sim.run(4 * ms)
    spikes, ups = result.spikes(cells), sn.Result.concatenate([result, sim.run(0.1 * ms)]).spikes("up")
    assert ((spikes.steps - 1).tolist(), spikes.ids.tolist()) == ([22, 24, 30, 33, 33, 36], [2, 0, 2, 0, 1, 2])
    at_spikes = [2.052289902566, 2.109558292487, 2.164544578944, 2.169750590275, 2.068309547165, 2.22191919375]
    assert_allclose(spikes.values["v"], at_spikes, 1e-11)
    assert (ups.steps - 2).tolist() == [15, 16, 22, 26, 29, 33, 37, 38, 39]
    assert ups.ids.tolist() == [2, 0, 1, 2, 0, 2, 0, 1, 2]
    assert_allclose(ups.values["v"][:4], [1.039571757246, 1.072481340877, 1.026144951283, 1.067111], 1e-11)
    assert_allclose(sim.get(cells, "ups")[0], [3.618082903377, 2.066127795033, 4.604570257246], 1e-11)
    assert_allclose(result.trace(cells[2]).values[0, :, 0], [0, 0.14, 0.42, 0.84, 1.4, 2.1], 1e-11)
    for window, width, rates in [
        ("gaussian", 0.25 * ms, [151.963332618, 340.006522442, 548.845432505, 770.574059726, 943.439458809]),
        ("flat", 0.5 * ms, [0, 0, 2000 / 3, 2000 / 3, 4000 / 3]),
        ([1, 2, 5], None, [0, 0, 0, 1250 / 3, 2500 / 3]),
    ]:
        assert_allclose(sn.analysis.smooth_rate(result, cells, window=window, width=width).values[0, 18:23], rates)


def everything():
    model = sn.Neuron(
        """
        dv/dt = (drive + common + wave - v) / (2*ms) + g*(30*mV - v) / (20*nS*ms) : mV (unless refractory)
        dg/dt = -g / ms : nS
        drive : mV
        common : mV (shared)
        wave : mV (linked)
        ups : 1
        armed : 1
        """,
        threshold="v > 10*mV",
        reset="v = 0*mV; armed = 0",
        refractory=0.3 * ms,
        events={"up": "v > 5*mV and armed == 0", "rare": "rand() < 0.02"},
        on_event={"up": "ups += 1; armed = 1", "rare": "v -= rand()*mV"},
        method="euler",
    )
    net = sn.Network()
    waves = net.population("waves", 3, sn.Neuron("dwave/dt = (i*mV - wave)/ms : mV"), wave=sn.Normal(0 * mV, 2 * mV))
    cells = net.population("cells", 37, model, v="10*mV*rand()", common=sn.Uniform(0 * mV, 1 * mV))
    net.link(cells, "wave", waves, index=np.arange(37) % 3)
    net.run_regularly(cells[3:], "drive = (20 + 5*randn())*mV", sn.PerRealization([0.3, 0.5, 1] * ms), name="own")
    net.run_regularly(cells[:2], "common += randn()*mV", 0.4 * ms, start=0.5 * ms, stop=4 * ms, name="common")
    net.poisson_input(cells, "g", rate=500 * Hz, weight=1 * nS)
    up = net.event_source("up", cells, "up")
    rule = sn.synapses.STDP(a_plus=0.1 * nS, a_minus=0.1 * nS, w_max=2 * nS)
    plastic = net.connect(
        up, cells, "g", sn.FixedInDegree(4), weight=sn.Uniform(0 * nS, 1 * nS), synapse=rule, name="w"
    )
    net.normalize(plastic, sn.PerRealization([2, 3, 1] * nS), 1.3 * ms, start=0.2 * ms)
    fading = sn.Synapse(
        on_post="w += 0.1*nS", regularly="w *= 0.5 + rand()/2", every=sn.PerRealization([1, 2, 0.3] * ms)
    )
    net.connect(cells[:5], cells, "g", sn.FixedInDegree(1), weight=0.5 * nS, synapse=fading)
    net.record_spikes(cells, variables=["v", "g*v"])
    net.record_spikes(up[5:], variables="v", start=1 * ms)
    net.record_spikes(up[:9])
    net.record(cells[::9], "common")
    return net


def outcome(sim, results):
    return sn.Result.concatenate(results).digest(), sim.get("w", "weight").tobytes(), sim.get("cells", "ups").tobytes()


@cache
def whole():
    sim = sn.Simulation(everything(), device="reference")
    result = sim.run(6 * ms)
    assert len(result.spikes("cells")) > 37 and len(result.spikes("up")) > 37
    return result, outcome(sim, [result])


def test_equal_bits_on_every_kernel(kernel):
    sim = sn.Simulation(everything(), **kernel)
    assert outcome(sim, [sim.run(1.5 * ms), sim.run(4.5 * ms)]) == whole()[1]


@settings(max_examples=3)
@given(st.integers(1, 59), st.integers(1, 3))
def test_however_it_is_cut_divided_and_stored(tmp_path_factory, cut, size):
    folder = tmp_path_factory.mktemp("cut")
    sim = sn.Simulation(pickle.loads(pickle.dumps(everything())), device="reference", division_size=size)
    with sim.run(cut * 0.1 * ms, to=folder / "first.h5") as first:
        sim.save(folder / "state.h5")
        sim = sn.Simulation.load(folder / "state.h5", device="reference")
        assert outcome(sim, [first, sim.run((60 - cut) * 0.1 * ms)]) == whole()[1]


def test_values_stay_with_their_spikes(reference, tmp_path):
    result, chunks = whole()[0], []
    spikes, ups = result.spikes("cells", 2), result.spikes("up", 2)
    assert (spikes.values["v"] > 10).all() and spikes.units == {"v": "mV", "g*v": "pA"}
    assert_array_equal(np.isnan(ups.values["v"]), (ups.ids < 5) | (ups.times <= 1))
    result.save(tmp_path / "all.h5")
    late = spikes.times > 2
    for part in (result.select([2, 0], start=2 * ms), sn.Result.load(tmp_path / "all.h5", [2], start=2 * ms)):
        assert_array_equal(part.spikes("cells", 2).values["g*v"], spikes.values["g*v"][late])
    some = result.spikes(everything()["cells"][4:9], 2)
    assert_array_equal(some.values["v"], spikes.values["v"][(spikes.ids >= 4) & (spikes.ids < 9)])
    reference(everything()).stream(6 * ms, chunks.append)
    assert pickle.loads(pickle.dumps(sn.Result.concatenate(chunks))).digest() == result.digest()


def test_a_shared_variable_is_one_for_each_realization():
    common = whole()[0].trace("cells", "common").values
    assert (common == common[:, :, :1]).all() and len(np.unique(common[:, 0, 0])) == 3
    assert (np.flatnonzero(np.diff(common[0, :, 0])) + 1).tolist() == list(range(5, 40, 4))


def test_shared_formulas_and_temporaries_draw_once(reference):
    equations = "held = randn() : 1 (shared, constant over dt) \n one : 1 (shared) \n copy : 1 \n own : 1"
    net = sn.Network()
    cells = net.population(
        "cells", 3, sn.Neuron(equations, update="r = rand(); one = r + held; copy = r; own = rand()")
    )
    sim = reference(net, 2)
    sim.run(0.2 * ms)
    assert [len(np.unique(sim.get(cells, name))) for name in ("held", "one", "copy", "own")] == [2, 2, 2, 6]


def test_the_period_can_be_set_and_what_is_set_is_seen(reference):
    net = sn.Network()
    cells = net.population("cells", 2, sn.Neuron("x : 1", {"gain": 1}))
    counting = net.run_regularly(cells, "x += gain", 1 * ms)
    sim = reference(net)
    sim.run(2 * ms)
    sim.set(cells, "gain", [10, 100])
    sim.set(counting, "every", 0.5 * ms)
    sim.run(1 * ms)
    assert sim.get(cells, "x").tolist() == [[22, 202]]


@pytest.mark.parametrize(("statements", "x"), [("w *= 0.5; x_post += w", [6, 12]), ("w *= 0.5", [0, 0])])
def test_synapses_run_statements_at_a_period(reference, statements, x):
    net = sn.Network()
    cells = net.population("cells", 2, sn.Neuron("x : 1"))
    rule = sn.Synapse(regularly=statements, every=1 * ms, first_at=1.5 * ms)
    edges = net.connect(net.spike_source("silent", 1), cells, "x", sn.AllToAll(), weight=[[8, 16]], synapse=rule)
    assert edges.is_clock_driven == any(x)
    sim = reference(net)
    sim.run(3.5 * ms)
    assert (sim.get(edges, "w").tolist(), sim.get(cells, "x").tolist()) == ([[2, 4]], [x])
    sim.set(edges, "every", 0.5 * ms)
    sim.run(1 * ms)
    assert sim.get(edges, "w").tolist() == [[0.5, 1]]
    for part, period in [(edges, 0.25 * ms), (edges[:1], 1 * ms)]:
        with pytest.raises(sn.InputError, match="'every' of projection"):
            sim.set(part, "every", period)


def test_statements_at_a_period_follow_the_spikes_and_see_both_ends(simulate):
    net = sn.Network()
    timed = sn.Neuron("place : 1", threshold="place == 0 and t == 1*ms or place == 69 and t == 2*ms")
    sources = net.population("sources", 70, timed, place=np.arange(70))
    cells = net.population("cells", 3, sn.Neuron("x : 1 \n level : 1"), level=[10, 20, 30])
    rule = sn.Synapse(
        "dtrace/dt = -trace / ms : 1",
        on_pre="output += w; trace += 1",
        regularly="w += trace + level_post + 100*place_pre",
        every=2 * ms,
        first_at=2 * ms,
    )
    edges = net.connect(sources, cells, "x", sn.AllToAll(), weight=1, synapse=rule)
    sim = simulate(net)
    sim.run(3 * ms)
    traces = np.array([np.exp(-1), *[0] * 68, 1])
    expected = 1 + (traces + 100 * np.arange(70))[:, None] + [10, 20, 30]
    assert_allclose(sim.get(edges, "w")[0], expected.ravel(), rtol=2e-7)
    assert sim.get(cells, "x").tolist() == [[2, 2, 2]]


def test_an_event_arrives_one_step_later_than_a_spike(reference):
    net = sn.Network()
    cells = net.population("cells", 1, sn.Neuron("", threshold="t == 1*ms", events={"now": "t == 1*ms"}))
    targets = net.population("targets", 2, sn.Neuron("x : 1"))
    for k, source in enumerate([cells, net.event_source("now", cells, "now")]):
        net.connect(source, targets[k], "x", sn.AllToAll(), weight=1, delay=0.5 * ms)
    net.record(targets, "x")
    assert reference(net).run(2 * ms).trace(targets).values[0].argmax(axis=0).tolist() == [15, 16]


def test_normalizing_at_a_period_equals_a_loop(reference):
    net = everything()
    net.remove("normalize->w")
    sim, results = reference(net), []
    for duration in [0.2, 1.3, 1.3, 1.3, 1.3]:
        results.append(sim.run(duration * ms))
        sim.normalize("w", sn.PerRealization([2, 3, 1] * nS))
    assert outcome(sim, [*results, sim.run(0.6 * ms)]) == whole()[1]


def test_each_realization_meets_a_condition_at_its_own_time(reference):
    net = sn.Network()
    net.record_spikes(net.poisson_source("noise", 2, 1000 * Hz))

    def enough(so_far):
        return so_far.rates("noise").sum(axis=1) * (so_far.stop - so_far.start) / 1000 > 9.5

    full = reference(net, 4).run(20 * ms)
    times = [np.ceil(full.spikes("noise", k).steps[9] / 5) / 2 for k in range(4)]
    sim, alone = reference(net, 4, division_size=3), reference(net, [2])
    result = sim.run(20 * ms, until=enough, check_every=0.5 * ms)
    assert sim.stop_times.tolist() == times and len(set(times)) > 1
    assert result.digest() == full.select(stop=max(times) * ms).digest()
    assert alone.run(20 * ms, until=enough, check_every=0.5 * ms).stop == times[2]
    assert sim.run(1.2 * ms, until=lambda _: False).stop == pytest.approx(max(times) + 1.2)
    assert np.isnan(sim.stop_times).all()
    for condition, message in [(lambda _: 3, "truth value"), (lambda _: sim.run(1 * ms), "only read")]:
        with pytest.raises(sn.InputError, match=message):
            sim.run(5 * ms, until=condition)
        assert sim.partial_result.stop == sim.t.m_as("ms")


@pytest.mark.parametrize("held_bytes", [300, 2**20])
def test_a_condition_sees_the_same_in_a_file_as_in_memory(reference, tmp_path, monkeypatch, held_bytes):
    monkeypatch.setattr(growing_result, "_HELD_BYTES", held_bytes)
    net = sn.Network()
    noise = net.poisson_source("noise", 5, 3000 * Hz)
    cells = net.population("cells", 2, sn.Neuron("dv/dt = 3/ms : 1", threshold="v > 1", reset="v = rand()"))
    net.record_spikes(noise), net.record_spikes(cells, variables="v")
    net.record(cells, "v", every=0.3 * ms), net.record_counts(noise, every=0.5 * ms)
    kept = []

    def seen(**to):
        readings = []

        def is_late(so_far):
            arrays = so_far.trace(cells, "v").values, so_far.counts(noise).values, so_far.spikes(cells, 2).values["v"]
            readings.append((so_far.digest(), so_far.select(1).digest(), [each.tolist() for each in arrays]))
            kept.append(so_far)
            return so_far.stop > 2.5

        result = reference(net, 3, division_size=2).run(9 * ms, until=is_late, check_every=0.2 * ms, **to)
        return readings, result.stop, result.digest()

    in_memory = seen()
    assert seen(to=tmp_path / "a.h5") == in_memory and in_memory[1] == pytest.approx(2.6)
    with pytest.raises(sn.InputError, match=r"closed; Result\.load opens"):
        kept[-1].trace(cells, "v")


def test_many_checks_change_nothing_that_is_recorded(reference):
    sim = reference(everything())
    assert outcome(sim, [sim.run(6 * ms, until=lambda _: False, check_every=0.2 * ms)]) == whole()[1]


def test_counts_are_smoothed_as_spikes_are(reference):
    net = sn.Network()
    net.record_spikes(noise := net.poisson_source("noise", 5, 900 * Hz))
    net.record_counts(noise, 0.1 * ms, pooled=True)
    result = reference(net, 2).run(2 * ms)
    of_spikes, of_counts = (sn.analysis.smooth_rate(x, width=3 * ms).values for x in (result, result.counts(noise)))
    assert of_spikes.shape == (2, 20) and of_spikes.all()
    assert_allclose(of_counts, of_spikes)


EARLY = sn.Synapse(regularly="w *= 0.5", every=1 * ms, first_at=-1 * ms)
FLAGGED = "own : 1 \n one : 1 (shared) \n far : 1 (linked)"


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda net: net.run_regularly("a", "one = own"), "differs between neurons"),
        (lambda net: net.run_regularly("a", "one = i"), "differs between neurons"),
        (lambda net: net.run_regularly("a", "one = gain"), "differs by neuron"),
        (
            lambda net: net.population("c", 2, sn.Neuron("f = 2*k : 1 (shared)", {"k": [1, 2]})),
            r"take the flag \(shared\) off 'f'",
        ),
        (lambda net: net.run_regularly("a", "far = 1"), "is linked"),
        (lambda net: net.run_regularly("a", "own = 1", 0.15 * ms), "multiple of dt"),
        (lambda net: net.run_regularly("a", "own = 1", [1, 2] * ms), "one time for all"),
        (lambda net: net.run_regularly(net.poisson_source("p", 1, 1 * Hz), "rate = 0*Hz"), "models.Poisson"),
        (lambda net: net.poisson_input("a", "one", rate=1 * Hz, weight=1), "is shared"),
        (lambda net: net.link("a", "far", "b", "x"), "only once"),
        (lambda net: net.link("a", "own", "b", "x"), r"own : 1 \(linked\)"),
        (lambda net: net.sum("b", "x", "a", "far", sn.AllToAll(), weight=1), "is linked"),
        (lambda net: net.population("c", 2, sn.Neuron(FLAGGED)), "linked to nothing"),
        (lambda net: net.link(net.population("c", 2, sn.Neuron("x : mV (linked)")), "x", "b"), "is in mV"),
        (lambda net: net.population("c", 2, sn.Neuron("x : 1 (shared)"), x=[1, 2]), "one value for all"),
        (lambda net: sn.Simulation(net, device="reference").set(net["a"][:1], "one", 1), "one value for all"),
        (lambda net: sn.Neuron(FLAGGED, threshold="own > 1", reset="one += 1"), "one neuron cannot"),
        (lambda net: sn.Neuron("dx/dt = -x/ms : 1 (shared)"), "Network.link"),
        (lambda net: sn.Neuron("x : 1", events={"up": "x > 1"}, on_event={"upp": "x = 0"}), "not among the events"),
        (lambda net: sn.Neuron("x : 1 (shared) \n r = rand() : 1", update="x = r"), "own random numbers"),
        (lambda net: net.event_source("e", "a", "up"), "no event 'up'"),
        (lambda net: sn.Synapse(regularly="w *= 0.5"), "both regularly= and every="),
        (lambda net: sn.Synapse(first_at=1 * ms), "both regularly= and every="),
        (lambda net: net.run_regularly("a", "own = 1", 1 * ms, start=-1 * ms), "'start' of .* not be negative"),
        (lambda net: net.connect("a", "a", "own", sn.OneToOne(), weight=1, synapse=EARLY), "'first_at' .* negative"),
        (lambda net: net.normalize("a", 1, 1 * ms), "plastic projection"),
    ],
)
def test_mistakes_are_named(reference, mistake, message):
    net = sn.Network()
    cells = net.population("a", 2, sn.Neuron(FLAGGED, {"gain": 1}), gain=[1, 2])
    net.link(cells, "far", net.population("b", 1, sn.Neuron("x : 1")), "x")
    with pytest.raises(sn.InputError, match=message):
        mistake(net)
        reference(net)
