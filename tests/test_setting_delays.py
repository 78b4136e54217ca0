"""Delays that are set between runs."""

from itertools import pairwise

import numpy as np
import pytest

import spikenet as sn
from spikenet.units import Hz, ms, mV, nS

#: The threshold tests v, so input with a delay has another inlet than input without.
COUNTER = sn.Neuron("v : 1 \n w : 1 \n lag : ms", threshold="v > 1e9")
TRACED = sn.Synapse("dx/dt = -x/(5*ms) : 1", on_pre="v_post += w*(1 + x); x += 1")
DELAYS = {
    "none": 0 * ms,
    "one": 0.7 * ms,
    "listed": [0, 1.2, 0.3, 0, 2, 0.1] * ms,
    "matrix": [[0.2, 0, 0.9], [0, 0.1, 0.1]] * ms,
    "drawn": sn.Uniform(0 * ms, 1 * ms),
    "text": "(i + j) * 0.2*ms",
    "neurons": "lag_post * rand()",
    "swept": sn.PerRealization([0, 0.4] * ms),
    "each swept": sn.PerRealization([[0, 1.2, 0.3, 0, 2, 0.1], [1, 1, 0, 0, 0, 0.5]] * ms),
}


def network(delay, times, weight=1, **options):
    net = sn.Network()
    cue = net.spike_source("cue", 2, ids=[0, 1] * len(times), times=np.repeat(times, 2) * ms)
    cells = net.population("cells", 3, COUNTER, lag=sn.Uniform(0 * ms, 2 * ms))
    net.connect(cue, cells, "v", sn.AllToAll(), weight=weight, delay=delay, name="set", **options)
    # Their receivers come after those of v, and so are renumbered.
    net.connect(cue, cells, "w", sn.AllToAll(), weight=1, delay=1 * ms)
    net.connect(cue, cells, "w", sn.AllToAll(), weight=1, delay=0.8 * ms, synapse=sn.Synapse("", on_pre="w_post += w"))
    net.record(cells, "v"), net.record(cells, "w")
    return net


def arrivals(sim, sent, count):
    """What v gains by each step from spikes of both sources at step `sent`, under the present weights and delays."""
    weights, steps = (sim.get("set", name).reshape(2, 2, 3, 1) for name in ("weight", "delay"))
    return (weights * (np.arange(count) >= sent + np.rint(steps * 10))).sum(axis=1)


@pytest.mark.parametrize(("old", "new"), [*pairwise([*DELAYS, "none"]), ("one", "none"), ("one", "swept")])
def test_spikes_in_flight_keep_their_delay_and_later_ones_take_the_new(old, new, reference, tmp_path):
    sim = reference(network(DELAYS[old], [0.4, 0.6], weight=sn.PerRealization([1, 3])))
    expected, first = arrivals(sim, 4, 30), sim.run(0.5 * ms)
    sim.set("set", "delay", DELAYS[new])
    sim.save(tmp_path / "saved.h5")
    sim = sn.Simulation.load(tmp_path / "saved.h5", device="reference", division_size=1 if old == "listed" else None)
    whole = sn.Result.concatenate([first, sim.run(2.5 * ms)])
    assert np.array_equal(whole.trace("cells", "v").values.swapaxes(1, 2), expected + arrivals(sim, 6, 30))
    assert np.array_equal(
        whole.trace("cells", "w").values[0, :, 0], 2 * (np.arange(30)[:, None] >= [12, 14, 14, 16]).sum(1)
    )


@pytest.mark.parametrize("form", DELAYS)
def test_a_delay_that_is_set_at_the_start_is_as_if_declared_and_leaves_the_weights(form, reference):
    declared, changed = (reference(network(x, [0.2], sn.Uniform(1, 2)), 2) for x in (DELAYS[form], 3 * ms))
    changed.set("set", "delay", DELAYS[form])
    assert np.array_equal(changed.get("set", "weight"), declared.get("set", "weight"))
    for sim in (declared, changed):
        sim.set("set", "weight", "1 + j")
    assert np.array_equal(changed.get("set", "delay"), declared.get("set", "delay"))
    assert changed.run(2.5 * ms).digest() == declared.run(2.5 * ms).digest()
    changed.reset()
    assert (changed.get("set", "delay") == 3).all()


def test_plastic_synapses_keep_their_traces_under_new_delays(reference, tmp_path):
    old, new = np.array([0.1, 0.5, 1, 0.2, 0.2, 0.2]), np.array([0.3, 0.3, 0.3, 0, 1.5, 0.2])
    sim = reference(network(old * ms, [1, 4], synapse=TRACED, largest_output=4), precision="float64")
    sim.run(3 * ms)
    sim.set("set", "delay", new * ms)
    sim.save(tmp_path / "saved.h5")
    sim = sn.Simulation.load(tmp_path / "saved.h5", device="reference")
    sim.run(3 * ms)
    trace = np.exp(-(3 + new - old) / 5)
    np.testing.assert_allclose(sim.get("cells", "v")[0], (2 + trace).reshape(2, 3).sum(axis=0), rtol=1e-6)
    np.testing.assert_allclose(sim.get("set", "x")[0], (1 + trace) * np.exp(-(2 - new) / 5))


def test_delays_that_cannot_be_set_change_nothing(reference):
    static, plastic = (reference(network(1 * ms, [0.1], synapse=x), 2) for x in (None, TRACED))
    for sim, part, value, message in [
        (static, "set", -1 * ms, "negative"),
        (static, "set", "(i - 1)*ms", "delay"),
        (static, "set", 1 * mV, "unit"),
        (static, "set", 1e5 * ms, "65,535"),
        (static, static.network["set"][:2], 2 * ms, "all together"),
        (plastic, "set", DELAYS["swept"], "run together"),
    ]:
        with pytest.raises(sn.InputError, match=message):
            sim.set(part, "delay", value)
        assert (sim.get("set", "delay") == 1).all()


def test_devices_follow_new_delays_as_the_reference_does(device, reference):
    net = sn.Network()
    noise = net.poisson_source("noise", 20, 900 * Hz)
    cue = net.spike_source("cue", 2, ids=[0, 1, 0, 1], times=[0.5, 1, 4, 5] * ms)
    cells = net.population("cells", 20, sn.models.LIFConductance())
    static = net.connect(noise, cells, "v", sn.FixedProbability(0.4), weight=1 * mV, delay=1 * ms)
    plastic = net.connect(cue, cells, "g_e", sn.AllToAll(), weight=9 * nS, synapse=sn.synapses.TsodyksMarkram())
    net.record(cells, "v")

    def digest(sim):
        sim.run(3 * ms)
        sim.set(static, "delay", sn.PerRealization([0, 2] * ms))
        sim.set(plastic, "delay", sn.Uniform(0 * ms, 1 * ms))
        return sim.run(5 * ms).digest()

    assert digest(sn.Simulation(net, 2, device=device.handle)) == digest(reference(net, 2))
