"""Delays of synapses with a model, set while spikes and signals are on their way."""

import numpy as np
import pytest

import spikenet as sn
from spikenet.units import Hz, ms

STEPS = 30
#: Cell 0 fires in every step, and the others in every second and third.
TICKER = sn.Neuron("c : 1 \n got : 1 \n also : 1", update="c += 1", threshold="c > i", reset="c = 0")
TICKS = (np.arange(STEPS) % np.arange(1, 4)[:, None] == 0) & (np.arange(STEPS) > 0)
#: Each has the delays as declared, and then as set at steps 7, 9 and 9 again. They are in steps, by [source, target].
MIXED, OTHER = np.array([[0, 5, 5], [3, 0, 1], [8, 8, 2]]), np.array([[4, 4, 0], [0, 9, 1], [2, 6, 2]])
HISTORIES = {
    "shorter": [8, 3, 1, 1],
    "longer": [2, 6, 0, 9],
    "from none": [0, 4, 0, 0],
    "to none": [6, 0, 5, 0],
    "apart": [5, MIXED, 2, OTHER],
    "together": [MIXED, OTHER, MIXED, 3],
}
CHANGES = (0, 7, 9, 9)


def in_ms(steps):
    return steps * 0.1 * ms


def arrivals(history, spikes=TICKS):
    """Counts by [step, source, target]. A spike that is stamped with the time of a change was sent before it."""
    counts = np.zeros((2 * STEPS, 3, 3))
    for source, stamp in zip(*np.nonzero(spikes), strict=True):
        delays = np.broadcast_to(history[np.searchsorted(CHANGES, stamp) - 1], (3, 3))[source]
        counts[stamp + delays, source, np.arange(3)] += spikes[source, stamp]
    return counts[:STEPS]


def run_through(sim, changes, tmp_path, **options):
    """Makes each change at its step, and goes through a checkpoint while the first one's spikes are on their way."""
    results = [sim.run(0.7 * ms)]
    changes(sim, 1)
    results.append(sim.run(0.1 * ms))
    sim.save(tmp_path / "saved.h5", overwrite=True)
    sim = sn.Simulation.load(tmp_path / "saved.h5", **{"device": "reference", **options})
    results.append(sim.run(0.1 * ms))
    changes(sim, 2), changes(sim, 3)
    return sim, sn.Result.concatenate([*results, sim.run(in_ms(STEPS - 9))])


def counting_network(synapse, **values):
    """A projection and a population of targets for each history."""
    net = sn.Network()
    ticks = net.population("ticks", 3, TICKER)
    for name, history in HISTORIES.items():
        cells = net.population(f"cells {name}", 3, TICKER)
        delay = in_ms(history[0])
        net.connect(ticks, cells, "got", sn.AllToAll(), weight=1, delay=delay, synapse=synapse, name=name, **values)
        net.record(cells, "got"), net.record(cells, "also")
    return net


def set_all(sim, k):
    for name, history in HISTORIES.items():
        sim.set(name, "delay", in_ms(history[k]))


@pytest.mark.parametrize("start", [0, "0"], ids=["shared state", "own state"])
def test_clock_driven_synapses_get_each_spike_once_and_when_it_was_due(start, reference, tmp_path):
    synapse = sn.Synapse("dn/dt = 0/ms : 1 (clock-driven) \n also_post = n : 1 (summed)", on_pre="n += 1; got += w")
    sim, result = run_through(reference(counting_network(synapse, n=start)), set_all, tmp_path)
    for name, history in HISTORIES.items():
        expected = arrivals(history).cumsum(axis=0)
        for variable in ("got", "also"):
            assert (result.trace(f"cells {name}", variable).values == expected.sum(axis=1)).all(), (name, variable)
        assert (sim.get(name, "n") == expected[-1].reshape(-1)).all()
        assert np.allclose(sim.get(name, "delay"), np.broadcast_to(history[-1], (3, 3)).reshape(-1) / 10)


def test_each_pathway_has_its_own_delay_and_derived_ones_follow_the_first(reference, tmp_path):
    synapse = sn.Synapse(
        "a : 1 \n b : 1 \n c : 1 \n back : 1",
        on_pre={"first": "a += 1", "second": "b += 1", "third": "c += 1"},
        on_post="back += 1",
        delays={"third": "delay + 2*dt"},
    )
    first, second, back = (HISTORIES[x] for x in ("apart", "to none", "from none"))
    net = sn.Network()
    ticks = net.population("ticks", 3, TICKER)
    delays = {"first": in_ms(first[0]), "second": in_ms(second[0])}
    edges = net.connect(ticks, ticks, "got", sn.AllToAll(), weight=1, delay=delays, synapse=synapse, name="edges")
    for name in ("a", "b", "c", "back"):
        net.record(edges, name)

    def changes(sim, k):
        sim.set("edges", "first.delay" if k == 1 else "delay", in_ms(first[k]))
        sim.set("edges", "second.delay", in_ms(second[k])), sim.set("edges", "post.delay", in_ms(back[k]))

    sim, result = run_through(reference(net), changes, tmp_path)
    expected = {"a": arrivals(first), "b": arrivals(second), "c": arrivals([x + 2 for x in first])}
    for name, counts in (expected | {"back": arrivals(back).swapaxes(1, 2)}).items():
        assert (result.trace("edges", name).values[0] == counts.cumsum(axis=0).reshape(STEPS, 9)).all(), name
    assert np.allclose(sim.get("edges", "third.delay"), (OTHER.reshape(-1) + 2) / 10)
    with pytest.raises(sn.InputError, match=r"one pathway at a time, as 'first\.delay' and"):
        sim.set("edges", "delay", delays)
    sim.reset()
    assert np.allclose(sim.get("edges", "second.delay"), 0.6)


def test_a_signal_has_the_new_age_at_once_as_far_as_its_past_was_kept(reference, tmp_path):
    ramp = sn.Neuron("x : 1 \n got : 1", update="x += 1")
    net = sn.Network()
    ramps = net.population("ramps", 3, ramp, x="100*i")
    synapse = sn.Synapse("dy/dt = x_pre/dt : 1 (clock-driven) \n got_post = x_pre : 1 (summed)", method="euler")
    for name, history in HISTORIES.items():
        cells = net.population(f"cells {name}", 3, ramp)
        net.connect(ramps, cells, "got", sn.AllToAll(), weight=1, delay=in_ms(history[0]), synapse=synapse, name=name)
        net.record(cells, "got")
    sim, result = run_through(reference(net, precision="float64"), set_all, tmp_path)
    for name, history in HISTORIES.items():
        oldest, expected = 0, np.zeros((STEPS, 3, 3))
        for step in range(STEPS):
            for k in (k for k in (1, 2, 3) if CHANGES[k] == step):
                oldest = max(oldest, step - max(np.max(history[0]), np.max(history[k - 1]), k > 1))
            sent = np.maximum(step - history[np.searchsorted(CHANGES, step, "right") - 1], oldest)
            expected[step] = sent + 100 * np.arange(3)[:, None]
        assert (result.trace(f"cells {name}", "got").values[0] == expected.sum(axis=1)).all(), name
        assert np.allclose(sim.get(name, "y")[0], expected.sum(axis=0).reshape(-1)), name


def test_delays_that_the_neurons_were_not_made_ready_for_are_refused(reference):
    net = sn.Network()
    cells = net.population("cells", 3, sn.Neuron("c : 1 \n got : 1 \n still : 1", threshold="c > 1", reset="c = 0"))
    reading = sn.Synapse("ds/dt = -s/ms : 1 (clock-driven)", on_pre="s += c_pre")
    graded = sn.Synapse("got_post = still_pre : 1 (summed)")
    net.connect(cells, cells, "c", sn.AllToAll(), weight=1, delay=1 * ms, synapse=reading, name="reading")
    net.connect(cells, cells, "got", sn.AllToAll(), weight=1, synapse=graded, name="graded")
    sim = reference(net, 2)
    for name, delay, message in [
        ("reading", 0 * ms, "which the reset changes"),
        ("reading", sn.PerRealization([1, 2] * ms), "run together"),
        ("graded", 1 * ms, "'still' .* has no past"),
    ]:
        with pytest.raises(sn.InputError, match=message):
            sim.set(name, "delay", delay)
    assert (sim.get("reading", "delay") == 1).all()


def test_kernels_follow_new_delays_in_an_active_network_as_the_reference_does(kernel, reference):
    net = sn.Network()
    noise = net.poisson_source("noise", 12, 6000 * Hz)
    model = "dv/dt = (g + pull - v)/ms : 1 \n g : 1 \n pull : 1"
    cells = net.population("cells", 20, sn.Neuron(model, threshold="v > 1", reset="v = 0"))
    gated = sn.Synapse("ds/dt = -s*s/ms : 1 \n g_post = w*s : 1 (summed)", on_pre="s += 1")
    net.connect(noise, cells, "g", sn.FixedProbability(0.4), weight=0.2, delay=0.5 * ms, synapse=gated, name="gated")
    net.sum(cells, "v", cells, "pull", sn.FixedInDegree(3), weight=0.1, delay=0.2 * ms, name="graded")
    net.record(cells, "v"), net.record_spikes(cells)

    def digest(sim):
        sim.run(1 * ms)
        for name in ("gated", "graded"):
            sim.set(name, "delay", sn.Uniform(0 * ms, 0.6 * ms))
        result = sim.run(1.5 * ms)
        assert len(result.spikes(cells).times) > 20
        return result.digest()

    assert digest(sn.Simulation(net, 2, **kernel)) == digest(reference(net, 2))
