"""Delays of synapses with a model, set while spikes and signals are on their way."""

import numpy as np
import pytest

import spikenet as sn
from spikenet.units import Hz, ms

STEPS = 30
#: Cell 0 fires in every step, and the others in every second and third.
TICKER = sn.Neuron("c : 1 \n got : 1 \n also : 1", update="c += 1", threshold="c > i", reset="c = 0")
TICKS = (np.arange(2 * STEPS) % np.arange(1, 4)[:, None] == 0) & (np.arange(2 * STEPS) > 0)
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


def arrivals(history, spikes=TICKS, steps=STEPS):
    """Counts by [step, source, target]. A spike that is stamped with the time of a change was sent before it."""
    counts = np.zeros((3 * STEPS, 3, 3))
    for source, stamp in zip(*np.nonzero(spikes), strict=True):
        delays = np.broadcast_to(history[np.searchsorted(CHANGES[1:], stamp)], (3, 3))[source]
        counts[stamp + delays, source, np.arange(3)] += spikes[source, stamp]
    return counts[:steps]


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


def counting_network(synapse, targets=TICKER, **values):
    """A projection and a population of targets for each history."""
    net = sn.Network()
    ticks = net.population("ticks", 3, TICKER)
    for name, history in HISTORIES.items():
        cells = net.population(f"cells {name}", 3, targets)
        delay = in_ms(history[0])
        net.connect(ticks, cells, "got", sn.AllToAll(), weight=1, delay=delay, synapse=synapse, name=name, **values)
        net.record(cells, "got"), net.record(cells, "also")
    return net


def set_all(sim, k):
    for name, history in HISTORIES.items():
        sim.set(name, "delay", in_ms(history[k]))


@pytest.mark.parametrize("start", [0, "0"], ids=["shared state", "own state"])
def test_clock_driven_synapses_get_each_spike_once_and_when_it_was_due(start, reference, tmp_path):
    synapse = sn.Synapse("n : 1 \n also_post = n : 1 (summed)", on_pre="n += 1; got += w")
    sim, result = run_through(reference(counting_network(synapse, n=start)), set_all, tmp_path)
    for name, history in HISTORIES.items():
        expected = arrivals(history).cumsum(axis=0)
        for variable in ("got", "also"):
            assert (result.trace(f"cells {name}", variable).values == expected.sum(axis=1)).all(), (name, variable)
        assert (sim.get(name, "n") == expected[-1].reshape(-1)).all()
        assert np.allclose(sim.get(name, "delay"), np.broadcast_to(history[-1], (3, 3)).reshape(-1) / 10)


@pytest.mark.parametrize("jumps", [False, True])
def test_event_driven_synapses_get_each_spike_once_and_when_it_was_due(jumps, reference, tmp_path):
    synapse = sn.Synapse("n : 1 \n times : ms", on_pre="n += 1; times += t; got += w")
    targets = sn.Neuron("got : 1 \n also : 1", threshold="got > 1e9" if jumps else "also > 1")
    sim, result = run_through(reference(counting_network(synapse, targets)), set_all, tmp_path)
    sim.run(1 * ms)  # All that was sent before the last change has now arrived.
    for name, history in HISTORIES.items():
        assert (result.trace(f"cells {name}", "got").values == arrivals(history).cumsum(axis=0).sum(axis=1)).all(), name
        counts = arrivals(history, steps=STEPS + 11)
        counts[-1] *= jumps & (np.asarray(history[-1]) > 0)  # These have acted at the end of the step before.
        assert (sim.get(name, "n") == counts.sum(axis=0).reshape(-1)).all()
        assert np.allclose(sim.get(name, "times"), np.arange(len(counts)) * 0.1 @ counts.reshape(-1, 9))


@pytest.mark.parametrize("method", [None, "euler"], ids=["event-driven", "clock-driven"])
def test_each_realization_has_its_own_spikes_and_delays_and_one_injected_now_takes_the_new(method, reference, tmp_path):
    spikes, new = np.zeros((2, 3, STEPS), int), np.array([[0, 3], [5, 0], [1, 2]])
    spikes[0, 0, [2, 6, 7, 12]], spikes[1, 2, [0, 7, 8, 9]] = [1, 2, 1, 1], [1, 1, 3, 1]
    lists = [np.repeat(np.nonzero(own), own[own > 0], axis=1) for own in spikes]
    ids, times = sn.PerRealization([x[0] for x in lists]), sn.PerRealization([in_ms(x[1]) for x in lists])
    net = sn.Network()
    cue, cells = net.spike_source("cue", 3, ids=ids, times=times), net.population("cells", 3, TICKER)
    synapse = sn.Synapse("dn/dt = -n/ms : 1", on_pre="n += 1; got += w * (n > 0)", method=method)
    options = {"weight": 1, "synapse": synapse, "delay": 0.4 * ms, "name": "edges", "shared": False}
    net.connect(cue, cells, "got", sn.AllToAll(), **options), net.record(cells, "got")

    def changes(sim, k):
        sim.set("edges", "delay", sn.PerRealization(in_ms(new[k - 1])))
        sim.inject("cue", ids=[1], times=sim.t) if k < 3 else None

    _, result = run_through(reference(net, 2), changes, tmp_path)
    for row, values in enumerate(result.trace("cells", "got").values):
        expected = arrivals([4, *new[:, row]], spikes[row])
        expected[[7 + new[0, row], 9 + new[2, row]], 1] += 1
        assert (values == expected.cumsum(axis=0).sum(axis=1)).all()


def test_spikes_that_arrive_together_draw_apart_and_the_same_delay_draws_as_before(reference):
    net = sn.Network()
    cue = net.spike_source("cue", 1, ids=[0, 0], times=[0.1, 0.3] * ms)
    synapse = sn.Synapse("last : 1 \n before : 1", on_pre="before = last; last = rand()")
    edges = net.connect(
        cue, net.population("cells", 9, TICKER), "got", sn.AllToAll(), weight=1, delay=0.4 * ms, synapse=synapse
    )

    def draws(delay):
        sim = reference(net, 3, division_size=2)
        sim.run(0.2 * ms)
        sim.set(edges, "delay", delay) if delay else None
        sim.run(0.8 * ms)
        return np.stack([sim.get(edges, "last"), sim.get(edges, "before")])

    assert len(np.unique(draws(0.2 * ms))) == 2 * 3 * 9
    assert np.array_equal(draws(0.4 * ms), draws(None))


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
    synapse = sn.Synapse("dy/dt = x_pre/dt : 1 \n got_post = x_pre : 1 (summed)", method="euler")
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
    reading = sn.Synapse("ds/dt = -s*s/ms : 1", on_pre="s += c_pre")
    graded = sn.Synapse("got_post = still_pre : 1 (summed)")
    net.connect(cells, cells, "c", sn.AllToAll(), weight=1, delay=1 * ms, synapse=reading, name="reading")
    net.connect(cells, cells, "got", sn.AllToAll(), weight=1, synapse=graded, name="graded")
    net.sum(cells, "c", cells, "got", sn.AllToAll(), weight=1, name="sum")
    net.sum(cells, "c", cells, "got", sn.AllToAll(), weight=1, name="ready", delay=0 * ms)
    sim = reference(net, 2)
    sim.set("ready", "delay", 1 * ms)
    for name, delay, message in [
        ("reading", 0 * ms, "which the reset changes"),
        ("reading", sn.PerRealization([1, 2] * ms), "run together"),
        ("sum", 1 * ms, r"declare it with a delay, even of 0\*ms"),
        ("graded", 1 * ms, "'still' .* has no past"),
    ]:
        with pytest.raises(sn.InputError, match=message):
            sim.set(name, "delay", delay)
    assert (sim.get("reading", "delay") == 1).all()


def active_network():
    net = sn.Network()
    noise = net.poisson_source("noise", 12, 6000 * Hz)
    model = "dv/dt = (g + pull - v)/ms : 1 \n g : 1 \n pull : 1"
    cells = net.population("cells", 70, sn.Neuron(model, threshold="v > 1", reset="v = 0"))
    gated = sn.Synapse("ds/dt = -s*s/ms : 1 \n g_post = w*s : 1 (summed)", on_pre="s += 1")
    traced = sn.Synapse("dx/dt = -x/ms : 1", on_pre="v_post += w*rand()/(1 + x); x += 1")
    options = {"wiring": sn.FixedProbability(0.4), "weight": 0.1, "delay": 0.5 * ms}
    net.connect(noise, cells, "g", **options, synapse=gated, name="gated")
    net.connect(noise, cells, "v", **options, synapse=traced, name="traced", largest_output=1)
    net.sum(cells, "v", cells, "pull", sn.FixedInDegree(3), weight=0.1, name="graded", delay=0.2 * ms)
    net.record(cells, "v"), net.record_spikes(cells)
    return net


def test_kernels_follow_new_delays_in_an_active_network_as_the_reference_does(kernel, reference, tmp_path):
    """They take over from the reference, so that each compiles only once."""
    sim = reference(active_network(), 2)
    sim.run(1 * ms)
    for name in ("gated", "traced", "graded"):
        sim.set(name, "delay", sn.Uniform(0 * ms, 0.6 * ms))
    sim.save(tmp_path / "saved.h5")

    def digest(sim):
        results = [sim.run(0.2 * ms)]
        sim.set("traced", "delay", sn.Uniform(0 * ms, 0.3 * ms))
        results.append(sim.run(1.5 * ms))
        assert len(results[1].spikes("cells").times) > 20
        return [each.digest() for each in results]

    assert digest(sn.Simulation.load(tmp_path / "saved.h5", **kernel)) == digest(sim)
