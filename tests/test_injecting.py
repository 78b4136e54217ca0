"""Spikes that are put on their way to single synapses."""

import numpy as np
import pytest

import spikenet as sn
from spikenet.backends.sampling import Sampling
from spikenet.units import ms

PRE, POST = [1, 0, 1, 0], [2, 1, 0, 1]
WEIGHTS, DELAYS = np.array([1, 2, 4, 8]), np.array([3, 0, 1, 3])
SYNAPSES = {
    "static": None,
    "plastic": sn.Synapse("n : 1", on_pre="n += 1; got += w"),
    "clocked": sn.Synapse("n : 1 \n total_post = n : 1 (summed)", on_pre="n += 1; got += w"),
}
#: Synapses and steps from now: at once, twice at one time, and far beyond the longest delay.
INJECTED = np.array([[0, 0], [1, 0], [3, 1], [3, 1], [2, 2], [1, 2], [0, 3], [3, 25]])
#: The source's own, as neurons and stamps.
SENT = np.array([[0, 3], [1, 4], [1, 5], [0, 6]])


def network(weight=WEIGHTS):
    """Each kind of synapse goes to cells whose threshold tests the input, and to others."""
    net = sn.Network()
    cue = net.spike_source("cue", 2, ids=SENT[:, 0], times=SENT[:, 1] * 0.1 * ms)
    for kind, synapse in SYNAPSES.items():
        for name, options in {kind: {}, f"tested {kind}": {"threshold": "got > 1e6"}}.items():
            cells = net.population(f"{name} cells", 3, sn.Neuron("got : 1 \n total : 1", **options))
            rule, delay = sn.Edges(PRE, POST), DELAYS * 0.1 * ms
            net.connect(cue, cells, "got", rule, weight=weight, delay=delay, synapse=synapse, name=name)
            net.record(cells, "got")
    return net


def inject_all(sim, spikes=INJECTED):
    for name in sim.network.projections:
        sim.inject(name, spikes[:, 0], sim.t + spikes[:, 1] * 0.1 * ms)


def expected(injected, first, steps, weights=WEIGHTS):
    """What has arrived by each step, as [step, target], and the number of spikes of each synapse."""
    sent = [(k, stamp + DELAYS[k]) for neuron, stamp in SENT for k in range(4) if PRE[k] == neuron]
    got, counts = np.zeros((first + steps, 3)), np.zeros(4)
    for synapse, step in [*sent, *injected]:
        got[step:, POST[synapse]] += weights[synapse]
        counts[synapse] += 1
    return got[first:].tolist(), counts.tolist()


def check(sim, injected, first, row=0, weights=WEIGHTS, result=None):
    result = result or sim.run(3 * ms)
    got, counts = expected(injected, first, 30, weights)
    for name in sim.network.projections:
        assert result.trace(f"{name} cells", "got").values[row].tolist() == got, name
        assert "static" in name or sim.get(name, "n")[row].tolist() == counts, name


def test_each_spike_arrives_once_and_on_time_beside_those_on_their_way(kernel):
    sim = sn.Simulation(network(), 2, **kernel)
    sim.run(0.5 * ms)
    inject_all(sim, INJECTED[:3]), inject_all(sim, INJECTED[3:])
    check(sim, INJECTED + np.array([0, 5]), 5, row=1)


@pytest.mark.parametrize("first", [0, 5])
@pytest.mark.parametrize("options", [{}, {"division_size": 1}])
def test_injected_spikes_survive_a_checkpoint(first, options, reference, tmp_path):
    sim = reference(network(), 2, **options)
    sim.run(first * 0.1 * ms)
    inject_all(sim)
    sim.save(tmp_path / "saved.h5")
    for each in (sim, sn.Simulation.load(tmp_path / "saved.h5", device="reference")):
        check(each, INJECTED + np.array([0, first]), first, row=1)


def test_realizations_get_their_own_spikes_and_weights(reference):
    sim, lists = reference(network(sn.PerRealization([WEIGHTS, 3 * WEIGHTS]))), [INJECTED[:2], INJECTED[2:]]
    for name in sim.network.projections:
        sim.inject(
            name, sn.PerRealization([x[:, 0] for x in lists]), sn.PerRealization([x[:, 1] * 0.1 * ms for x in lists])
        )
    result = sim.run(3 * ms)
    check(sim, lists[0], 0, result=result), check(sim, lists[1], 0, 1, 3 * WEIGHTS, result)


def test_seeking_and_injecting_again_and_again_compiles_nothing(device):
    sim = sn.Simulation(network(), 2, device=device.handle)
    for turn, repeats in enumerate([1, 1, 40, 2]):
        builds = device.builds
        sim.run(0.2 * ms), sim.seek(0 * ms)
        for name in sim.network.projections:
            sim.set(f"{name} cells", "got", 0)
            if "static" not in name:
                sim.set(name, "n", 0)
        inject_all(sim, spikes := np.concatenate([np.roll(INJECTED, k, axis=0) for k in range(repeats)]))
        check(sim, spikes, 0)
        inject_all(sim), sim.seek(0.1 * ms)
        assert turn < 2 or device.builds == builds


@pytest.mark.parametrize("kind", SYNAPSES)
def test_a_spike_that_arrives_now_reaches_a_variable_whose_input_always_jumps(kind, reference, tmp_path):
    net = sn.Network()
    cells = net.population("cells", 1, sn.Neuron("got : 1 \n total : 1", threshold="got > 2.5", reset="got = 0"))
    net.connect(
        net.spike_source("cue", 1),
        cells,
        "got",
        sn.OneToOne(),
        weight=1,
        delay=1 * ms,
        synapse=SYNAPSES[kind],
        name="p",
    )
    net.record(cells, "got"), net.record_spikes(cells)
    sim = reference(net)
    sim.inject("p", 0, [0, 0.1, 0.3] * ms)
    sim.save(tmp_path / "saved.h5")
    result = sn.Simulation.load(tmp_path / "saved.h5", device="reference").run(0.5 * ms)
    assert result.trace("cells", "got").values.ravel()[:3].tolist() == [1, 2, 2]
    assert result.spikes("cells").times.tolist() == [0.4 if kind == "clocked" else 0.3]


def test_clock_driven_synapses_take_spikes_for_any_pathway(reference):
    net = sn.Network()
    cells = net.population("cells", 2, sn.Neuron("total : 1", threshold="total < 0"))
    text = "a : 1 \n b : 1 \n c : 1 \n total_post = a + b + c : 1 (summed)"
    synapse = sn.Synapse(text, on_pre={"fast": "a += 1", "slow": "b += 1"}, on_post="c += 1")
    net.connect(cells, cells, "total", sn.AllToAll(), weight=1, synapse=synapse, name="p")
    sim = reference(net)
    for k, pathway in enumerate(["fast", "slow", "post"]):
        sim.inject("p", k, [0, 0.2, 0.3] * ms, pathway=pathway)
    sim.run(0.3 * ms)
    assert [sim.get("p", name)[0].tolist() for name in "abc"] == (2 * np.eye(3, 4)).tolist()
    with pytest.raises(sn.UnknownNameError, match="'fast' or 'slow' or 'post'"):
        sim.inject("p", 0, 1 * ms)


@pytest.mark.parametrize("kind", SYNAPSES)
def test_realizations_with_their_own_wiring_go_by_their_own_synapses(kind, reference):
    net = sn.Network()
    cells = net.population("cells", 6, sn.Neuron("got : 1 \n total : 1", threshold="total < 0"))
    net.connect(cells, cells, "got", sn.FixedProbability(0.5), weight=1, synapse=SYNAPSES[kind], shared=False, name="p")
    sim = reference(net, 3)
    counts = [sim.count("p", k) for k in range(3)]
    with pytest.raises(sn.SpikenetError, match="in realization"):
        sim.inject("p", max(counts) - 1, 0.1 * ms)
    sim.inject("p", sn.PerRealization([np.arange(count) for count in counts]), 0.1 * ms)
    sim.run(0.2 * ms)
    assert sim.get(cells, "got").tolist() == [
        np.bincount(sim.connections("p", k).post, minlength=6).tolist() for k in range(3)
    ]


@pytest.mark.parametrize("realizations", [1, 200])
def test_sums_grow_wider_or_refuse(realizations, simulate):
    net = sn.Network()
    cells = net.population("cells", 2, sn.Neuron("got : 1"))
    net.connect(net.spike_source("cue", 2), cells, "got", sn.OneToOne(), weight=1, delay=0.5 * ms, name="p")
    sim = simulate(net, realizations)
    for _ in range(3):
        sim.inject("p", np.zeros(2**14, int), 0.2 * ms)
    sim.run(0.3 * ms)
    assert sim.get(cells, "got").tolist() == [[3 * 2**14, 0]] * realizations
    sim.set("p", "weight", [2.0**45, 1])
    with pytest.raises(sn.CapacityError):
        sim.inject("p", np.zeros(2**13, int), 0.4 * ms)
    sim.run(0.3 * ms)
    assert sim.get(cells, "got")[0].tolist() == [3 * 2**14, 0]


def test_bad_spikes_are_refused_and_change_nothing(reference):
    net = network()
    learning = sn.Synapse("n : 1", on_pre="got += w", on_post="n += 1")
    net.connect(
        net["cue"], net["tested static cells"], "got", sn.AllToAll(), weight=0, synapse=learning, name="learning"
    )
    sim = reference(net)
    sim.run(0.5 * ms)
    for source, ids, times, options, message in [
        ("static", 4, 1 * ms, {}, "from 0 to 3"),
        ("plastic", 0, 0.4 * ms, {}, "in the past"),
        ("static", 0, 1e4 * ms, {}, "steps ahead"),
        ("static", [0, 1], [1, 2, 3] * ms, {}, "one time for each id"),
        ("static", 0, 1 * ms, {"pathway": "post"}, "only the pathway 'pre'"),
        ("learning", 0, 1 * ms, {"pathway": "post"}, "only into its on_pre"),
        ("cue", 0, 1 * ms, {"pathway": "pre"}, "only a projection"),
        (net["static"][:2], 0, 1 * ms, {}, "whole projection"),
    ]:
        with pytest.raises(sn.SpikenetError, match=message):
            sim.inject(source, ids, times, **options)
    result = sim.run(3 * ms)
    for name in SYNAPSES:
        assert result.trace(f"{name} cells", "got").values[0].tolist() == expected([], 5, 30)[0]


def test_a_source_can_send_at_the_very_time_of_an_injection(reference):
    sim = reference(network())
    for first in (0, 2):
        sim.reset(), sim.seek(first * 0.1 * ms)
        inject_all(sim), sim.inject("cue", 0, sim.t)
        check(sim, np.array([*INJECTED, [1, DELAYS[1]], [3, DELAYS[3]]]) + np.array([0, first]), first)


def test_exact_weights_take_a_spike_in_every_step(reference):
    net = sn.Network()
    cells = net.population("cells", 2, sn.Neuron("got : 1", threshold="got < 0"))
    net.connect(cells, cells, "got", sn.OneToOne(), weight=[0.75, 1e-9], exact=True, name="p")
    sim = reference(net, precision="float64")
    sim.inject("p", 0, np.arange(100) * 0.1 * ms)
    sim.run(10 * ms)
    assert sim.get(cells, "got").tolist() == [[75, 0]]


def test_synapses_that_the_device_has_sorted_equal_the_reference(fast, reference, monkeypatch):
    monkeypatch.setattr(Sampling, "repays_sorting", lambda *_: True)
    net = sn.Network()
    cells = net.population("cells", 200, sn.Neuron("got : 1", threshold="rand() < 0.1"))
    synapse = sn.Synapse("dx/dt = -x/ms : 1 (event-driven)", on_pre="x += rand(); got += w")
    net.connect(
        cells,
        cells,
        "got",
        sn.FixedProbability(0.1),
        weight=1,
        delay=sn.Uniform(0 * ms, 1 * ms),
        synapse=synapse,
        name="p",
    )
    got = []
    for sim in (fast(net), reference(net)):
        random = np.random.default_rng(0)
        for t, count in [(0.9, 10), (1e9, 5000), (0.3, 100)]:
            sim.run(1 * ms), sim.seek(t * ms)
            sim.inject("p", random.integers(sim.count("p"), size=count), (t + random.random(count)) * ms)
        sim.run(1 * ms)
        got.append([sim.get("p", "x").tolist(), sim.get(cells, "got").tolist()])
    assert got[0] == got[1]
