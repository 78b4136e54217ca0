"""The Brian 2 device gives the results of Brian's own runtime."""

import os

import numpy as np
import pytest

b = pytest.importorskip("brian2")

from brian2 import ms  # noqa: E402
from brian_helpers import (  # noqa: E402
    agrees_with_brian,
    connected,
    copies,
    on_spikenet,  # noqa: F401
    recurrent_network,
    regular_cells,
)
from brian_networks import Script  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")
SCRIPTS = int(os.environ.get("SPIKENET_TEST_EXAMPLES", 6))


@pytest.mark.parametrize("seed", range(SCRIPTS))
def test_random_scripts_give_brians_results(seed):
    agrees_with_brian(lambda: Script(seed).outcome())


def test_a_recurrent_network_gives_brians_spikes_on_a_device(device):
    def script():
        network = recurrent_network()
        network["excitatory"].run_regularly("w *= 0.98", dt=2 * ms, when="end")
        for duration in (30, 0.1, 20):
            network.run(duration * ms)
        spikes = network["spikes"]
        return copies(i=spikes.i, t=spikes.t_, w=network["excitatory"].w, v=network["probe"].v)

    assert len(agrees_with_brian(script, on=device.name)["i"]) > 300
    assert b.device.simulation.network.clock.dt == 0.1, "a step of Brian's takes one of ours"
    assert len(b.device.simulation.network.populations) == 1, "no synapses cost time between spikes"


@pytest.mark.parametrize("statements", ["v += 1", "v += w; w += 1", "v = 2*v + 1"])
def test_two_spikes_that_meet_after_a_delay_was_shortened_both_act(statements):
    source = b.SpikeGeneratorGroup(1, [0, 0], [0, 1] * ms)
    cell = b.NeuronGroup(1, "v : 1")
    synapse = b.Synapses(source, cell, "w : 1", on_pre=statements)
    synapse.connect()
    synapse.w, synapse.delay = 1, 2 * ms
    network = b.Network(source, cell, synapse)
    network.run(1 * ms)
    synapse.delay = 1 * ms
    network.run(1 * ms)
    assert cell.v[0] == 0
    network.run(0.1 * ms)
    assert cell.v[0] == (2 if statements == "v += 1" else 3)


def test_a_weight_that_equals_the_threshold_reaches_it():
    source = b.SpikeGeneratorGroup(1, [0], [0] * ms)
    cells = b.NeuronGroup(50, "v : 1 \n level : 1", threshold="v >= level", reset="v = 0")
    synapses = b.Synapses(source, cells, "w : 1", on_pre="v += w")
    synapses.connect()
    synapses.w = cells.level = np.linspace(0.001, 0.002, 50)
    spikes = b.SpikeMonitor(cells)
    b.Network(source, cells, synapses, spikes).run(1 * ms)
    assert spikes.count[:].tolist() == [1] * 50


@pytest.mark.filterwarnings("ignore:overflow:RuntimeWarning")  # in Brian's check for huge values
def test_float32_follows_brians_preference():
    b.prefs.core.default_float_dtype = np.float32

    def script():
        network = recurrent_network()
        network.run(8 * ms)
        return copies(i=network["spikes"].i, v=network["cells"].v, last=network["cells"].lastspike_)

    agrees_with_brian(script, tolerance=1e-3)
    assert b.device.simulation.precision == "float32"


@pytest.mark.skipif(not hasattr(b, "EventClock"), reason="needs Brian 2.10")
def test_event_clocks_act_at_their_times():
    def script():
        cells, seen = b.NeuronGroup(2, "dv/dt = 1/ms : 1 \n calls : 1 (shared)", method="euler"), []
        cells.run_at("calls += 1; v *= 0.5", [0.2, 0.6, 1.4] * ms, when="end")
        probe = b.StateMonitor(cells, ["v", "calls"], True, clock=b.EventClock([0.25, 0.6, 1.9, 7] * ms))
        note = b.NetworkOperation(lambda t: seen.append([t / ms, cells.v[0]]), clock=b.EventClock([0.5, 1.05] * ms))
        network = b.Network(cells, probe, note)
        for _ in range(2):
            network.run(1 * ms)
        return copies(v=probe.v, calls=probe.calls, t=probe.t_, seen=seen, last=cells.v)

    assert agrees_with_brian(script)["calls"].tolist() == [[1, 1, 3]] * 2


@pytest.mark.parametrize("change", [None, "state", "delay", "weight"])
def test_synapses_share_elements_only_while_they_are_alike(change):
    sizes = []

    def script():
        random = np.random.default_rng(2)
        equations = "dv/dt = (drive + total - v) / (2*ms) : 1 \n drive : 1 \n total : 1"
        cells = b.NeuronGroup(10, equations, threshold="v > 1", reset="v = 0", method="euler")
        model = "ds/dt = -s / (5*ms) : 1 (clock-driven) \n w : 1 \n total_post = w*s : 1 (summed)"
        synapses = b.Synapses(cells, cells, model, on_pre="s += 1 - s; v_post += w*(0.5 - v_post)", method="euler")
        synapses.connect()
        cells.drive, synapses.w, synapses.delay = 1 + random.random(10), 0.1 * random.random(100), 2 * ms
        network = b.Network(cells, synapses)
        network.run(5 * ms)
        if change == "state":
            synapses.s[3] = 0.9
        elif change == "delay":
            synapses.delay[::7] = 3 * ms
        elif change == "weight":  # It overshoots, and so has no logarithm.
            synapses.w[3] = 1.5
            synapses.w[13::10] = 0
        network.run(4 * ms)
        if simulation := getattr(b.get_device(), "simulation", None):
            sizes.extend(len(each) for each in simulation.network.populations.values())
        return copies(v=cells.v, s=synapses.s, total=cells.total)

    assert agrees_with_brian(script)["s"].any()
    assert max(sizes) == {None: 10, "delay": 20}.get(change, 100)


def test_a_delayed_on_post_is_event_driven_until_it_has_spikes_on_their_way():
    sizes = []

    def script():
        network = recurrent_network()
        network["excitatory"].post.delay = "(i % 3 + 1) * 0.7*ms"
        for _ in range(2):
            network.run(12 * ms)
            if simulation := getattr(b.get_device(), "simulation", None):
                sizes.append(max(map(len, simulation.network.populations.values())))
        return copies(v=network["cells"].v, w=network["excitatory"].w, y=network["excitatory"].y)

    agrees_with_brian(script)
    assert sizes == [200, 2000]


@pytest.mark.parametrize(
    ("equations", "on_pre", "p"),
    [
        ("onset : second", "x += w*(t - onset)/ms", 1),
        ("", "x += w*ms/t", 1),
        ("", "x += w*r_pre**3", 1),
        ("", "x += 1e18*exp(-40*w); w += 0.01", 1),
        ("weight : 1 \n spike : 1 \n start : 1", "spike += 1; weight += spike; start = 1; x += weight", 1),
        ("dg/dt = -g/ms : 1 (clock-driven)", "g += w", 0),
    ],
)
def test_odd_pathways_give_brians_results(equations, on_pre, p):
    def script():
        cells = regular_cells()
        synapses, uniform = connected(cells, f"w : 1 \n {equations}", on_pre, p), connected(cells, "w : 1", "x += w")
        probes = [b.StateMonitor(synapses, "w", [1] * p, when=when) for when in ("start", "end")]
        b.Network(cells, synapses, uniform, probes).run(1.2 * ms)
        return copies(x=cells.x, early=probes[0].w, late=probes[1].w)

    agrees_with_brian(script)


@pytest.mark.parametrize(("heaviest", "limit"), [(0.1, 0.2), (30, 0.2), (0.1, 1e12), (0.1, np.inf)])
def test_clipped_weights_arrive_whole_however_they_lie_to_their_bound(heaviest, limit):
    def script():
        sources = b.SpikeGeneratorGroup(2, [0, 1, 0, 1], [0, 1, 1, 3] * ms)
        cells, constants = b.NeuronGroup(2, "g : 1"), {"limit": 100.0}
        synapses = b.Synapses(sources, cells, "w : 1", on_pre="g += w / 3; w = clip(3*w, 0, limit)")
        synapses.connect(j="i")
        synapses.w = [1e-3, heaviest]
        network = b.Network(sources, cells, synapses)
        for duration in (2, 2):  # The second run begins with weights above its limit.
            network.run(duration * ms, namespace=constants)
            constants["limit"] = limit
        return copies(g=cells.g, w=synapses.w)

    agrees_with_brian(script, tolerance=1e-12)


def test_synapses_learn_from_their_targets_spikes_though_their_source_has_none():
    def script():
        rates, cells = b.NeuronGroup(2, "dr/dt = (1 + i)/ms : 1", method="euler"), regular_cells()
        synapses = b.Synapses(rates, cells, "w : 1", on_post="w += 0.1*(r_pre - w)")
        synapses.connect()
        b.Network(rates, cells, synapses).run(1.2 * ms)
        return copies(w=synapses.w)

    assert agrees_with_brian(script)["w"].all()


@pytest.mark.parametrize(("steps", "dt"), [(5, 0.1), (3, 0.3)])
def test_times_are_stored_with_brians_bits_however_many_steps_a_tick_takes(steps, dt):
    equations = "x : 1 \n before : 1 (linked) \n stamp : second"
    ring = [b.NeuronGroup(1, equations, dt=(dt if k else 0.1) * ms) for k in range(steps)]
    for k, group in enumerate(ring):
        group.before = b.linked_var(ring[k - 1], "x")
        group.run_regularly("x = before + 1; stamp = t", order=k)
    probe = b.StateMonitor(ring[-1], "stamp", 0, when="end")
    b.Network(ring, probe).run(6 * ms)
    assert b.device.simulation.network.clock.dt == pytest.approx(0.1 / steps)
    assert probe.stamp_[0].tolist() == probe.t_[:].tolist()


def test_pulses_that_repeat_by_a_remainder_have_brians_edges():
    def script():
        equations = "phase = (t - onset) % period : second \n pulse = int(t % period < period/2) : 1 \n x : 1"
        cells = b.NeuronGroup(4, f"{equations} \n onset : second \n period : second")
        cells.onset, cells.period = [0, 0, 5, 0] * ms, [1, 0.7, 0.3, -1] * ms
        cells.run_regularly("x = 0.3 * t_in_timesteps; x %= 0.1")
        probe = b.StateMonitor(cells, ["phase", "pulse", "x"], True)
        b.Network(cells, probe).run(15 * ms)
        return copies(phase=probe.phase_, pulse=probe.pulse, x=probe.x)

    agrees_with_brian(script)


def _several_phases():
    """Synapses that run on every step, two pathways that add to one variable, and a slower clock."""
    random = np.random.default_rng(2)
    cells = b.NeuronGroup(
        70,
        "dv/dt = (drive + g - v) / (5*ms) : 1 \n dg/dt = -g / (3*ms) : 1 \n drive : 1",
        "euler",
        threshold="v > 1",
        reset="v = 0",
    )
    cells.v, cells.drive = random.random(70), 1.1 + random.random(70)
    equations = "w : 1 \n dx/dt = (v_post - x) / (10*ms) : 1 (clock-driven)"
    learning = "w = w * exp(-x**2) + 0.01 * tanh(x)"
    both = [  # Their names decide the order of the additions, and so the last bit.
        b.Synapses(cells, cells, equations, on_pre=f"{learning}; g_post {sign}= w", method="euler", name=name)
        for sign, name in zip("+-", ("synapses_plus", "synapses_minus"), strict=True)
    ]
    for synapses in both:
        synapses.connect(i=random.integers(70, size=300), j=random.integers(70, size=300))
        synapses.w = 0.2 * random.random(300)
    both[0].run_regularly("w = 0.99 * w + 0.001 * cos(x)", dt=0.5 * ms)
    spikes, probe = b.SpikeMonitor(cells), b.StateMonitor(both[0], "w", [0, 299], dt=0.3 * ms)
    b.Network(cells, *both, spikes, probe).run(30 * ms)
    return copies(i=spikes.i, t=spikes.t_, v=cells.v, w=both[0].w, x=both[1].x, samples=probe.w)


def test_a_step_of_several_phases_has_the_references_bits(device):
    expected = agrees_with_brian(_several_phases)
    assert len(expected["i"]) > 300
    assert b.device.simulation.network.clock.dt == 0.1 / 3, "both pathways' additions share one phase"
    b.set_device("spikenet", on=device.name)
    for name, values in _several_phases().items():
        np.testing.assert_array_equal(values, expected[name], err_msg=name)
