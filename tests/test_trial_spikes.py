"""Spike trains that differ by realization."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import spikenet as sn
from spikenet.units import Hz, ms, mV, pA

TRIALS = [([0, 2, 2, 1], [0, 0.3, 0.3, 4]), ([], []), ([1, 1, 0], [0, 0, 2]), ([2], [40]), ([0, 1, 2], [1, 2, 2])]
INJECTED = [([1], [2]), ([0, 0, 2], [2, 2, 3]), ([], []), ([], []), ([1], [2])]


def swept(trials):
    return sn.PerRealization([ids for ids, _ in trials]), sn.PerRealization([times * ms for _, times in trials])


def driven(ids, times):
    net = sn.Network()
    source = net.spike_source("source", 3, ids, times)
    cells = net.population("cells", 4, sn.models.LIFExp(), i_ext=390 * pA, v=sn.Uniform(-55 * mV, -51 * mV))
    net.connect(source, cells, "v", sn.AllToAll(), weight=sn.Uniform(1 * mV, 3 * mV), delay=0.2 * ms)
    rule = sn.synapses.STDP(a_plus=9 * pA, a_minus=8 * pA, w_max=900 * pA)
    net.connect(source, cells, "i_e", sn.AllToAll(), weight=300 * pA, delay=0.3 * ms, synapse=rule)
    net.record_spikes(source)
    net.record_spikes(cells)
    net.record_counts(source, every=1 * ms)
    net.record(cells, "v")
    return net


def two_runs(sim, injected):
    first = sim.run(2 * ms)
    sim.inject("source", *injected)
    return sn.Result.concatenate(first, sim.run(4 * ms))


@pytest.fixture(scope="module")
def whole():
    return two_runs(sn.Simulation(driven(*swept(TRIALS)), device="reference"), swept(INJECTED))


def test_each_trial_has_the_bits_of_a_plain_source_with_its_spikes(reference, whole):
    for k, ((ids, times), (later, when)) in enumerate(zip(TRIALS, INJECTED, strict=True)):
        plain = two_runs(reference(driven(ids, times * ms), [k]), (later, when * ms))
        assert plain.digest() == whole.select(k).digest()
    assert len({whole.select(k).digest() for k in range(5)}) == 5


@pytest.mark.parametrize("options", [{}, {"division_size": 2}, {"realizations": [4, 0, 2]}, {"realizations": [1]}])
def test_trials_have_the_same_bits_in_any_batch(simulate, whole, options):
    result = two_runs(simulate(driven(*swept(TRIALS)), **options), swept(INJECTED))
    assert result.digest() == whole.select(result.realizations).digest()


def test_trials_survive_pickling_checkpoints_and_streaming(reference, whole, tmp_path):
    sim = reference(pickle.loads(pickle.dumps(driven(*swept(TRIALS)))), division_size=3)
    sim.save(tmp_path / "start.h5")
    sim = sn.Simulation.load(tmp_path / "start.h5", device="reference")
    first = sim.run(2 * ms, to=tmp_path / "first.h5")
    sim.inject("source", *swept(INJECTED))
    sim.save(tmp_path / "later.h5")
    chunks = []
    sn.Simulation.load(tmp_path / "later.h5", [4, 1, 0], device="reference").stream(4 * ms, chunks.append)
    for k in (4, 1, 0):
        own = [chunk.select(k) for chunk in chunks if k in chunk.realizations]
        assert sn.Result.concatenate(first.select(k), *own).digest() == whole.select(k).digest()
    first.close()
    branches = sn.Simulation.load(tmp_path / "later.h5", [7, 8], branch_from=1, device="reference").run(4 * ms)
    assert branches.spikes("source", 8).times.tolist() == [2, 2, 3]


spikes = st.lists(st.tuples(st.integers(0, 299), st.integers(0, 6)), max_size=5)


@settings(max_examples=25)
@given(st.lists(st.tuples(spikes, spikes), min_size=1, max_size=4), spikes, st.integers(1, 4))
def test_a_source_sends_just_what_each_trial_was_given(trials, for_all, division_size):
    def lists(pairs):
        return [neuron for neuron, _ in pairs], [step for _, step in pairs]

    net = sn.Network(dt=1 * ms)
    source = net.spike_source("source", 300, *swept([lists(declared) for declared, _ in trials]))
    net.record_spikes(source)
    sim = sn.Simulation(net, device="reference", division_size=division_size)
    sim.inject(source, *swept([lists(injected) for _, injected in trials]))
    sim.inject(source, lists(for_all)[0], lists(for_all)[1] * ms)
    result = sn.Result.concatenate(sim.run(3 * ms), sim.run(4 * ms))
    for k, (declared, injected) in enumerate(trials):
        sent = result.spikes(source, k)
        assert sorted(zip(sent.ids, sent.steps, strict=True)) == sorted(declared + injected + for_all)


def test_one_side_can_be_shared_and_lists_take_arithmetic(reference):
    net = sn.Network()
    source = net.spike_source("source", 3, 2, sn.PerRealization([[1, 2], [], [3]]) * ms + 1 * ms)
    net.record_spikes(source)
    sim = reference(net)
    sim.inject(source[1:], sn.PerRealization(np.array([[0, 1], [0], []], object)), 5 * ms)
    result = sim.run(6 * ms)
    assert [result.spikes(source, k).times.tolist() for k in range(3)] == [[2, 3, 5, 5], [5], [4]]
    assert [result.spikes(source, k).ids.tolist() for k in range(3)] == [[2, 2, 1, 2], [1], [2]]


@pytest.mark.parametrize(
    ("ids", "times", "message"),
    [
        ([[0], [1, 2]], [[1] * ms, [1, 2] * ms, []], "ids for 2 realizations, but times for 3"),
        ([[0], [1, 2]], [[1] * ms, [1, 2, 3] * ms], "in realization 1 needs one time for each id"),
        ([[0], [1, 3]], [[1] * ms, [1, 2] * ms], "in realization 1 must be from 0 to 2"),
        ([[0], [1, 1.5]], [[1] * ms, [1, 2] * ms], "whole numbers"),
        ([[0], [1, 2]], [[1], [1, 2]], "needs a unit like ms"),
        ([[0], [1, 2]], [[1] * ms, [1, 2] * mV], "needs a unit like ms"),
        ([[0], [1, 2]], [[1] * ms, [1, -2] * ms], "must not be negative"),
        ([[0], [[1, 2]]], [[1] * ms, [1, 2] * ms], "a flat list"),
    ],
)
def test_bad_lists_are_refused(ids, times, message):
    with pytest.raises(sn.InputError, match=message):
        sn.Network().spike_source("source", 3, sn.PerRealization(ids), sn.PerRealization(times))


def test_unequal_lists_are_only_for_spikes_and_must_cover_the_realizations(reference):
    with pytest.raises(sn.InputError, match="only the ids and times of spikes"):
        sn.Network().poisson_source("source", 2, sn.PerRealization([[1, 2] * Hz, [1] * Hz]))
    with pytest.raises(sn.InputError, match="for 5 realizations, but none for number 5"):
        reference(driven(*swept(TRIALS)), 6, division_size=2)
    sim = reference(driven(*swept(TRIALS)))
    with pytest.raises(sn.InputError, match="for 2 realizations, but none for number 4"):
        sim.inject("source", *swept(INJECTED[:2]))
    sim.run(3 * ms)
    with pytest.raises(sn.InputError, match="at 2 ms is in the past"):
        sim.inject("source", *swept(INJECTED))
