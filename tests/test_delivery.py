import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from samples import ALWAYS_FIRING, COUNTER, alone, source_into

import spikenet as sn
from spikenet.base.arrays import F32, F64
from spikenet.lowering.values.fixed_point import quantize
from spikenet.units import ms, mV


def gains(result, cells, name="n"):
    """For each neuron, how much it gained at which time."""
    trace = result.trace(cells, name)
    steps = np.diff(trace.values[0], axis=0, prepend=0).T
    return [dict(zip(trace.times[each != 0].tolist(), each[each != 0].tolist(), strict=True)) for each in steps]


def test_delays_round_to_the_nearest_step(simulate):
    net, cells = alone(COUNTER, 6)
    delays = [0.3, 0.7, 2.3, 0, 0.25, 0.149] * ms
    synapses = net.connect(net.spike_source("in", 1, 0, 1 * ms), cells, "n", sn.AllToAll(), weight=1, delay=delays)
    net.record(cells, "n")
    sim = simulate(net)
    assert sim.connections(synapses).delay.tolist() == [0.3, 0.7, 2.3, 0, 0.3, 0.1]
    assert gains(sim.run(9 * ms), cells) == [{1.3: 1}, {1.7: 1}, {3.3: 1}, {1: 1}, {1.3: 1}, {1.1: 1}]


def test_edges_out_of_order(simulate):
    net, cells = alone(COUNTER, 2)
    source, edges = net.spike_source("in", 3, [0, 1, 2], 1 * ms), sn.Edges([2, 0, 1, 0], [1, 0, 1, 1])
    synapses = net.connect(source, cells, "n", edges, weight=[3, 1, 5, 7], delay=[0.3, 0.1, 0.2, 0.4] * ms)
    net.record(cells, "n")
    sim = simulate(net)
    sim.set(synapses, "weight", sim.get(synapses, "weight", units=True))
    assert sim.connections(synapses).weight.tolist() == [3, 1, 5, 7]
    assert gains(sim.run(2 * ms), cells) == [{1.1: 1}, {1.2: 5, 1.3: 3, 1.4: 7}]


def test_unsorted_and_coincident_input(simulate):
    net, cells, _ = source_into(COUNTER, "n", times=[5.0, 0.3, 2.0, 2.01, 50] * ms, weight=1)
    net.record_spikes("in")
    sim = simulate(net)
    assert sim.run(10 * ms).spikes("in").times.tolist() == [0.3, 2, 2, 5]
    assert sim.get(cells, "n").item() == 4
    sim.run(41 * ms)
    assert sim.get(cells, "n").item() == 5


def test_a_spike_at_time_zero_is_recorded_and_delivered(simulate):
    net, cells, _ = source_into(COUNTER, "n", times=0 * ms, weight=2)
    net.record(cells, "n")
    net.record_spikes("in")
    net.record_counts("in", 0.5 * ms)
    result = simulate(net, 2).run(1 * ms)
    assert gains(result, cells) == [{0: 2}]
    assert result.spikes("in", 1).times.tolist() == [0]
    assert result.counts("in").values[1].tolist() == [[1], [0]]


def test_a_delayed_jump_is_tested_at_its_arrival(simulate):
    net, cells = alone(sn.models.LIFDelta(), 3)
    source = net.spike_source("in", 1, 0, 1 * ms)
    net.connect(source, cells, "v", sn.AllToAll(), weight=20 * mV, delay=[0, 0.1, 1.5] * ms)
    net.record_spikes(cells)
    spikes = simulate(net).run(4 * ms).spikes(cells)
    assert (spikes.ids.tolist(), spikes.times.tolist()) == ([0, 1, 2], [1.1, 1.1, 2.5])


def test_input_to_a_held_variable_is_dropped(simulate):
    model = sn.Neuron("v : 1 (unless refractory) \n n : 1", threshold="v > 9", reset="v = 0", refractory=1 * ms)
    net, cells = alone(model, v=10)
    source = net.spike_source("in", 1, 0, [0.5, 1.0, 1.1] * ms)  # The cell spikes at 0.1 and is held until 1.1.
    for name in ("v", "n"):
        net.connect(source, cells, name, sn.OneToOne(), weight=1, delay=0.1 * ms)
        net.record(cells, name, start=0.1 * ms)
    result = simulate(net).run(2 * ms)
    assert (gains(result, cells, "v"), gains(result, cells, "n")) == ([{1.2: 1}], [{0.6: 1, 1.1: 1, 1.2: 1}])


def test_input_is_summed_exactly_and_rounded_once(simulate):
    net, cells = alone(COUNTER)
    source = net.spike_source("in", 1, 0, 0.1 * ms)
    for weight in (2.0**30, 1, -(2.0**30), 2.0**-10):
        net.connect(source, cells, "n", sn.OneToOne(), weight=weight)
    sim = simulate(net)
    sim.run(1 * ms)
    assert sim.get(cells, "n").item() == 1 + 2.0**-10


@pytest.mark.parametrize(("sources", "repeats"), [(40_000, 1), (1, 70_000)])
def test_receivers_do_not_overflow(simulate, sources, repeats):
    net, cells = alone(COUNTER)
    source = net.spike_source("in", sources, np.repeat(np.arange(sources), repeats), 0.2 * ms)
    synapses = net.connect(source, cells, "n", sn.AllToAll(), weight=-0.9)
    sim = simulate(net)
    sim.run(0.5 * ms)
    assert sim.get(cells, "n").item() == np.float32(sources * repeats * sim.connections(synapses).weight[0])


def test_weights_too_far_apart_are_refused(reference):
    net, cells = alone(COUNTER, 2)
    net.connect(net.spike_source("in", 1), cells, "n", sn.AllToAll(), weight=[1, 1e-30], name="wide")
    with pytest.raises(sn.CapacityError, match=r"'wide' run from 1e-30 to 1.*negligible"):
        reference(net)


@pytest.mark.parametrize("profile", [np.cos, lambda angle: np.exp(-((angle / 0.2) ** 2))], ids=["cosine", "gaussian"])
def test_a_ring_profile_with_vanishing_weights_works(reference, profile):
    angles = np.arange(100) * 2 * np.pi / 100
    net, cells = alone(ALWAYS_FIRING, 100)
    weights = profile(angles[:, None] - angles)
    synapses = net.connect(cells, cells, "x", sn.AllToAll(), weight=weights)
    np.testing.assert_allclose(reference(net).connections(synapses).weight, weights.ravel(), rtol=0.01, atol=2.0**-32)


SIZES = st.floats(1e-4, 1e4) | st.floats(-1e4, -1e-4) | st.sampled_from([0, 1 - 1e-7, 0.5])


@settings(max_examples=300)
@given(arrays(float, st.integers(1, 30), elements=SIZES), st.sampled_from([(F32, 16), (F64, 32)]))
def test_fixed_point_weights_are_close_and_stay_put(weights, precision):
    real, bits = precision
    used = quantize(weights, np.arange(len(weights)), real, "").values
    assert (abs(used - weights) <= np.minimum(abs(weights).mean() * 2.0**-bits, abs(weights) * 0.01)).all()
    assert quantize(used, np.arange(len(used)), real, "").values.tolist() == used.tolist()
    assert quantize(weights[::-1], np.arange(len(used)), real, "").values.tolist() == used[::-1].tolist()


def test_no_spike_is_dropped_when_all_fire_on_every_step(kernel, monkeypatch):
    monkeypatch.setattr("spikenet.backends.opencl.runtime.recorder._LOG_EVENTS", 20_000)  # so that the logs fill, often
    net, cells = alone(ALWAYS_FIRING, 1500)
    counter = net.population("counter", 1, COUNTER)
    net.connect(cells, counter, "n", sn.AllToAll(), weight=1)
    net.record_spikes(cells)
    net.record_counts(cells, 1 * ms, pooled=True)
    sim = sn.Simulation(net, 3, **kernel)
    result = sim.run(6 * ms)
    for realization in range(3):
        spikes = result.spikes(cells, realization)
        np.testing.assert_array_equal([spikes.steps - 1, spikes.ids], np.indices((60, 1500)).reshape(2, -1))
    assert (result.counts(cells).values == 15_000).all()
    assert (sim.get(counter, "n") == 59 * 1500).all()


def test_nothing_there(simulate):
    net, cells = alone(sn.models.LIFExp(), 3)
    source = net.spike_source("in", 2, ids=[], times=[])
    none = net.connect(source, cells, "i_e", sn.FixedProbability(0), weight=sn.Normal(1 * sn.units.pA, 1 * sn.units.pA))
    net.connect(cells[:0], cells, "i_i", sn.AllToAll(), weight=1 * sn.units.pA)
    net.connect(cells, cells, "v", sn.Edges([], []), weight=[], delay=[])
    net.record_spikes(cells)
    net.record(cells, "v")
    net.record(cells[:0], "i_e")
    net.record_counts(source, 1 * ms)
    sim = simulate(net, 2)
    assert (len(sim.connections(none)), sim.connections(none).pre.dtype) == (0, np.int64)
    for steps in (0, 10):
        result = sim.run(steps * 0.1 * ms)
        spikes = result.spikes(cells)
        assert (len(spikes), spikes.times.dtype, spikes.steps.dtype, spikes.ids.dtype) == (0, float, np.int64, np.int64)
        assert (result.trace(cells, "v").values.shape, result.trace(cells, "v").values.dtype) == (
            (2, steps, 3),
            np.float32,
        )
        assert result.trace(cells, "i_e").values.shape == (2, steps, 0)
        assert result.counts(source).values.shape == (2, steps // 10, 2)
        assert len(result.digest()) == 64
