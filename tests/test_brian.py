"""The Brian 2 device, beside Brian's own runtime."""

import os
import signal

import numpy as np
import pytest

import spikenet as sn

b = pytest.importorskip("brian2")

from brian2 import Hz, ms  # noqa: E402
from brian_networks import Script  # noqa: E402

import spikenet.brian  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")
SCRIPTS = int(os.environ.get("SPIKENET_TEST_EXAMPLES", 6))


@pytest.fixture(autouse=True)
def on_spikenet():
    b.prefs.codegen.target = "numpy"
    b.set_device("spikenet", on="reference")
    yield
    b.all_devices["spikenet"].release()
    b.prefs.core.default_float_dtype = np.float64
    b.defaultclock.dt = 0.1 * ms


def copies(**variables):
    """Brian 2.10 frees an array with its owner."""
    return {name: np.array(values[:]) for name, values in variables.items()}


def agrees_with_brian(script, on="reference", tolerance=1e-9):
    b.set_device("runtime")
    expected = script()
    b.set_device("spikenet", on=on)
    found = script()
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values, rtol=tolerance, atol=tolerance / 100, err_msg=name)
    return found


@pytest.mark.parametrize("seed", range(SCRIPTS))
def test_random_scripts_give_brians_results(seed):
    agrees_with_brian(lambda: Script(seed).outcome())


def recurrent_network():
    random = np.random.default_rng(1)
    cells = b.NeuronGroup(
        200,
        "dv/dt = (drive + g - v) / (10*ms) : 1 (unless refractory) \n dg/dt = -g / (5*ms) : 1 \n drive : 1",
        threshold="v > 1",
        reset="v = 0",
        refractory=2 * ms,
        method="euler",
        name="cells",
    )
    cells.v, cells.drive = random.random(200), 1 + random.random(200)
    traces = "w : 1 \n dx/dt = -x / (20*ms) : 1 (event-driven) \n dy/dt = -y / (20*ms) : 1 (event-driven)"
    rule = {"on_pre": "g += w; x += 0.01; w = clip(w - y, 0, 0.2)", "on_post": "y += 0.01; w = clip(w + x, 0, 0.2)"}
    excitatory = b.Synapses(cells[:160], cells, traces, **rule, name="excitatory")
    inhibitory = b.Synapses(cells[160:], cells, "w : 1", on_pre="v -= w", name="inhibitory")
    for synapses in (excitatory, inhibitory):
        synapses.connect(i=random.integers(len(synapses.source), size=2000), j=random.integers(200, size=2000))
        synapses.w, synapses.delay = 0.1 * random.random(2000), 3 * random.random(2000) * ms
    monitors = b.SpikeMonitor(cells, name="spikes"), b.StateMonitor(cells, "v", [0, 7], name="probe")
    return b.Network(cells, excitatory, inhibitory, *monitors)


def test_a_recurrent_network_gives_brians_spikes_on_a_device(device):
    def script():
        network = recurrent_network()
        for duration in (30, 0.1, 20):
            network.run(duration * ms)
        spikes = network["spikes"]
        return copies(i=spikes.i, t=spikes.t_, w=network["excitatory"].w, v=network["probe"].v)

    assert len(agrees_with_brian(script, on=device.name)["i"]) > 300
    assert b.device.simulation.network.clock.dt == 0.1, "a step of Brian's takes one of ours"
    assert len(b.device.simulation.network.populations) == 1, "no synapses cost time between spikes"


def test_state_stays_on_the_device_until_someone_looks(monkeypatch):
    network = recurrent_network()
    network.add(b.PoissonInput(network["cells"], "g", 10, 5 * Hz, 0.1))
    network.run(2 * ms)
    simulation, calls = b.device.simulation, []
    for name in ("get", "set"):
        own = getattr(simulation, name)
        monkeypatch.setattr(simulation, name, lambda *x, own=own, name=name: calls.append((name, x[1])) or own(*x))
    network.run(2 * ms)
    assert not [call for call in calls if call[1].startswith("w")] and ("set", "v") not in calls
    network["excitatory"].w[:].sum()
    network["cells"].v[0] = 0
    network.run(2 * ms)
    assert [kind for kind, name in calls if name.startswith("w")] == ["get"]
    assert calls.count(("set", "v")) == 1
    assert b.device.simulation is simulation


def noisy_cells():
    cells = b.NeuronGroup(20, "dv/dt = -v/(5*ms) + xi/sqrt(5*ms) : 1", method="euler")
    return cells, b.Network(cells)


def test_seed_repeats_the_noise_of_new_objects():
    kept = []
    for seed in (1, 1, 2):
        b.seed(seed)
        cells, network = noisy_cells()
        network.run(1 * ms)
        network.run(1 * ms)
        kept.append(cells)
    assert np.array_equal(kept[0].v[:], kept[1].v[:])
    assert not np.isin(kept[2].v[:], kept[0].v[:]).any()


def test_restore_repeats_the_noise_only_if_asked():
    cells, network = noisy_cells()
    network.run(1 * ms)
    network.store()
    ends = []
    for repeats in (None, True, False):
        if repeats is not None:
            network.restore(restore_random_state=repeats)
        network.run(1 * ms)
        ends.append(cells.v[:].copy())
    assert np.array_equal(ends[0], ends[1])
    assert not np.isin(ends[2], ends[0]).any()


def test_a_stored_file_passes_between_the_devices_with_its_spikes_in_flight(tmp_path):
    ends = []
    for first, second in (("runtime", "spikenet"), ("spikenet", "runtime"), ("runtime", "runtime")):
        for device in (first, second):
            b.set_device(device, on="reference")
            network = recurrent_network()
            if device is first and not (tmp_path / first).exists():
                network.run(10 * ms)
                network.store(filename=tmp_path / first)
        network.restore(filename=tmp_path / first)
        network.run(5 * ms)
        ends.append(network["cells"].v[:].copy())
    np.testing.assert_allclose(ends[:2], [ends[2]] * 2, rtol=1e-9)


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


def test_stop_ends_the_run_after_the_present_step():
    def script():
        network = recurrent_network()
        stop = b.NetworkOperation(lambda t: network.stop() if t > 5 * ms else None, dt=10 * ms)
        network.add(stop)
        network.run(50 * ms)
        stopped, stop.active = float(network.t), False
        network.run(3 * ms)
        return {"stopped": stopped, "v": network["cells"].v[:]}

    assert agrees_with_brian(script)["stopped"] == pytest.approx(0.0101)


def test_ctrl_c_stops_at_a_whole_step_and_the_run_can_go_on():
    whole, cut = recurrent_network(), recurrent_network()
    whole.run(30 * ms)
    b.device.release()  # A new simulation starts with a short piece.

    def press(elapsed, share, start, duration):
        if 0 < share < 1 and not b.Network._globally_stopped:
            signal.raise_signal(signal.SIGINT)

    cut.run(30 * ms, report=press, report_period=0 * ms)
    assert 0 * ms < cut.t < 30 * ms
    cut.run(30 * ms - cut.t)
    assert np.array_equal(cut["cells"].v[:], whole["cells"].v[:])
    assert np.array_equal(cut["spikes"].t_[:], whole["spikes"].t_[:])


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


def regular_cells(size=2):
    equations = "dv/dt = 1/ms : 1 \n dr/dt = 5000/ms : 1 \n x : 1"
    cells = b.NeuronGroup(size, equations, threshold="v > 0.45", reset="v = 0", method="euler", name="cells")
    cells.v = np.arange(size) * 0.2
    return cells


def connected(cells, equations, on_pre, p=1, **options):
    synapses = b.Synapses(cells, cells, equations, on_pre=on_pre, method="euler", **options)
    synapses.connect(p=p)
    synapses.w = 1
    return synapses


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


def test_an_operation_sees_the_spikes_and_changes_the_weights_of_those_on_their_way():
    def script():
        cells, cue, seen = regular_cells(), b.SpikeGeneratorGroup(2, [0, 1], [0.2, 0.9] * ms), []
        synapses = connected(cells, "w : 1", "x += w", delay=0.3 * ms)

        def operation():
            seen.extend([*cells.spikes, *(cue.spikes + 10)])
            synapses.w += 1

        b.Network(cells, cue, synapses, b.NetworkOperation(operation, when="end")).run(2 * ms)
        return copies(x=cells.x, seen=seen, left=cells.spikes)

    assert {0, 1, 10, 11} == set(agrees_with_brian(script)["seen"])


def test_a_generator_keeps_its_place_across_new_spikes_and_devices(tmp_path):
    def made():
        cue = b.SpikeGeneratorGroup(1, [0, 0, 0], [0.1, 0.4, 0.9] * ms, when="end", name="cue")
        return b.Network(cue, b.SpikeMonitor(cue, when="start", name="spikes"))

    def script():
        network = made()
        network.run(0.5 * ms)
        network.store(filename=tmp_path / "half")
        network["cue"].set_spikes([0], [0.7] * ms)
        network.run(1 * ms)
        b.set_device("runtime")
        resumed = made()
        resumed.restore(filename=tmp_path / "half")
        resumed.run(1 * ms)
        return copies(changed=network["spikes"].t_, resumed=resumed["spikes"].t_)

    assert agrees_with_brian(script)["changed"] == pytest.approx([0.0002, 0.0005, 0.0008])


def test_a_report_sees_a_whole_step_and_its_changes_count():
    cells, seen = regular_cells(1), []
    synapses = connected(cells, "w : 1", "x += w")

    def report(elapsed, share, start, duration):
        seen.append((share, cells.v[0]))
        synapses.w = 2

    b.Network(cells, synapses).run(30 * ms, report=report, report_period=0 * ms)
    assert len(seen) > 2 and max(v for _, v in seen) < 0.45
    assert cells.x[0] == 120


@pytest.mark.parametrize("action", ["run", "restore", "table"])
def test_what_an_operation_cannot_do_is_an_error_that_leaves_the_device_usable(action):
    table = b.TimedArray(np.ones(2), dt=1 * ms)
    cells = b.NeuronGroup(1, "dv/dt = table(t)/ms : 1", method="euler", namespace={"table": table})
    inner = b.Network(regular_cells())
    actions = {
        "run": lambda: inner.run(1 * ms),
        "restore": lambda: network.restore(),
        "table": lambda: table.values.fill(2),
    }
    operation = b.NetworkOperation(lambda t: actions[action]() if t > 0.45 * ms else None)
    network = b.Network(cells, operation)
    network.store()
    with pytest.raises(ValueError if action == "table" else NotImplementedError):
        network.run(1 * ms)
    operation.active = False
    network.restore()
    network.run(1 * ms)
    assert cells.v[0] == pytest.approx(1)


def test_numpys_seed_between_runs_sets_the_noise():
    ends = []
    for first in (1, 2):
        np.random.seed(first)
        cells, network = noisy_cells()
        network.run(0.2 * ms)
        cells.v = 0
        np.random.seed(5)
        network.run(0.2 * ms)
        ends.append(cells.v[:].copy())
    assert np.array_equal(*ends)


def with_delay_past_the_limit():
    return (cells := regular_cells()), connected(cells, "w : 1", "x += w", delay=7 * b.second, name="culprit")


def with_infinite_weight():
    synapses = connected(cells := regular_cells(), "w : 1", "x += w", name="culprit")
    synapses.w[0] = np.inf
    return cells, synapses


def with_python_function():
    function = b.check_units(x=1, result=1)(lambda x: x)
    return b.NeuronGroup(1, "dv/dt = f(v)/ms : 1", method="euler", namespace={"f": function}, name="culprit")


def with_link_to_monitor():
    spikes = b.SpikeMonitor(source := b.PoissonGroup(2, 0 * Hz))
    cells = b.NeuronGroup(2, "seen : integer (linked) \n dv/dt = seen/ms : 1", method="euler", name="culprit")
    cells.seen = b.linked_var(spikes, "count")
    return source, spikes, cells


def with_outcome_that_follows_the_order():
    cells = b.NeuronGroup(2, "v : 1 \n u : 1", threshold="True")
    synapses = b.Synapses(cells, cells, on_pre="v += 1; u_pre += v", name="culprit")
    synapses.connect()
    return cells, synapses


@pytest.mark.parametrize(
    "objects",
    [
        lambda: b.SpatialNeuron(b.Soma(10 * b.um), "Im = 0*amp/meter**2 : amp/meter**2", name="culprit"),
        lambda: b.NeuronGroup(1, "dv/dt = -v/ms : 1", method="gsl", name="culprit"),
        lambda: [b.NeuronGroup(1, "v : 1"), b.NeuronGroup(1, "v : 1", dt=np.pi * ms, name="culprit")],
        with_delay_past_the_limit,
        with_infinite_weight,
        with_python_function,
        with_link_to_monitor,
        with_outcome_that_follows_the_order,
    ],
)
def test_what_cannot_run_is_named_before_the_first_step(objects):
    network = b.Network(objects())
    with pytest.raises(NotImplementedError, match="culprit"):
        network.run(1 * ms)
    assert network.t == 0 * ms


def test_objects_of_another_device_are_refused():
    b.set_device("runtime")
    cells = b.NeuronGroup(1, "dv/dt = -v/ms : 1", method="euler")
    b.set_device("spikenet", on="reference")
    with pytest.raises(NotImplementedError, match="before making any object"):
        b.Network(cells).run(1 * ms)


def test_an_exported_network_sweeps_and_resumes_with_brians_spikes(tmp_path):
    network = recurrent_network()
    sim = sn.Simulation(spikenet.brian.to_network(network), 2, precision="float64", device="reference")
    weights = sim.get("inhibitory_pre", "weight")[0]
    sim.set("inhibitory_pre", "weight", sn.PerRealization([weights, 5 * weights]))
    first = sim.run(10 * sn.units.ms)
    sim.save(tmp_path / "half.h5")
    result = sn.Result.concatenate(
        [first, sn.Simulation.load(tmp_path / "half.h5", device="reference").run(10 * sn.units.ms)]
    )
    network.run(20 * ms)
    spikes = result.spikes("cells", realization=0)
    assert np.array_equal(spikes.ids, network["spikes"].i[:])
    np.testing.assert_allclose(spikes.times - 0.1, network["spikes"].t / ms, atol=1e-9)
    np.testing.assert_allclose(result.trace("cells", "probe_v").values[0].T, network["probe"].v[:, :-1], atol=1e-12)
    assert len(result.spikes("cells", realization=1)) < len(spikes)


def test_an_export_repeats_periodic_spikes_for_its_duration():
    source = b.SpikeGeneratorGroup(1, [0], [1] * ms, period=4 * ms, name="source")
    network = b.Network(source, b.SpikeMonitor(source))
    with pytest.raises(sn.InputError, match="duration"):
        spikenet.brian.to_network(network)
    result = sn.Simulation(spikenet.brian.to_network(network, 10 * ms), device="reference").run(10 * sn.units.ms)
    assert result.spikes("source").times.tolist() == [1.1, 5.1, 9.1]


def test_an_export_refuses_what_it_would_lose():
    network = noisy_cells()[1]
    network.add(operation := b.NetworkOperation(lambda: None, name="culprit"))
    with pytest.raises(NotImplementedError, match="culprit"):
        spikenet.brian.to_network(network)
    network.remove(operation)
    network.run(1 * ms)
    with pytest.raises(sn.InputError, match="already run"):
        spikenet.brian.to_network(network)


def test_an_exported_plastic_weight_keeps_its_name():
    cells = regular_cells(1)
    synapses = connected(cells, "w : 1", "x += w; w += 1", name="learner")
    sim = sn.Simulation(spikenet.brian.to_network(b.Network(cells, synapses)), precision="float64", device="reference")
    sim.set("learner", "w", 5)
    sim.run(0.7 * sn.units.ms)
    assert (sim.get("cells", "x").item(), sim.get("learner", "w").item()) == (5, 6)
