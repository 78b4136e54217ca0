"""Moving the clock: the state stays, the spikes on their way go, and all else follows the new time."""

import numpy as np
import pytest

import spikenet as sn
from spikenet.units import Hz, ms, mV

#: Cell 0 fires in every step, and the others in every second and third.
TICKER = sn.Neuron("c : 1", update="c += 1", threshold="c > i", reset="c = 0")
COUNTER = sn.Neuron(
    "static : 1 \n plastic : 1 \n clocked : 1 \n total : 1 \n c : 1", update="c += 1", threshold="c > 3", reset="c = 0"
)
TRACES = sn.Synapse(
    """dx/dt = -x/(2*ms) : 1 (event-driven)
       dy/dt = -y/(3*ms) : 1 (event-driven)
       dz/dt = -z/(5*ms) : 1 (event-driven)""",
    on_pre="x += 1; z += y; plastic += w*x/(1 + x)",
    on_post="y += 1; z += x",
)
CLOCKED = sn.Synapse("ds/dt = -s/ms : 1 (clock-driven) \n total_post = s : 1 (summed)", on_pre="s += 1; clocked += w*s")
READ = [("cells", x) for x in ("static", "plastic", "clocked", "c")] + [("plastic", x) for x in "xyz"]
READ += [("clocked", "s"), ("held", "v")]


def busy_network(is_timed=False):
    """Spikes are on their way at every step. Unless it `is_timed`, nothing in it knows the time."""
    net = sn.Network()
    ticks, cells = net.population("ticks", 3, TICKER), net.population("cells", 3, COUNTER)
    delays = np.array([[0, 5, 5], [3, 0, 1], [8, 8, 2]]) * 0.1 * ms
    for name, synapse in {"static": None, "plastic": TRACES, "clocked": CLOCKED}.items():
        net.connect(ticks, cells, name, sn.AllToAll(), weight=1, delay=delays, synapse=synapse, name=name)
        net.record(cells, name)
    model = sn.Neuron("dv/dt = 2/ms : 1 (unless refractory)", threshold="v > 1", reset="v = 0", refractory=0.9 * ms)
    net.record(net.population("held", 2, model, v=[0, 0.5]), "v")
    if is_timed:
        cue = net.spike_source("cue", 2, ids=[0, 1, 0, 1], times=[0, 0.5, 0.6, 1.5] * ms)
        noise = net.poisson_source("noise", 3, 3000 * Hz)
        for source in (cue, noise):
            net.connect(source, cells, "plastic", sn.AllToAll(), weight=1, delay=0.2 * ms, synapse=TRACES)
            net.record_spikes(source)
    return net


def values(sim):
    return [sim.get(*each).tolist() for each in READ]


def traces(result):
    return [result.trace(*each).values.tolist() for each in [*READ[:3], ("held", "v")]]


@pytest.mark.parametrize("t", [0, 0.9, 1.2, 1e9 + 0.1])
def test_a_network_that_does_not_know_the_time_goes_on_alike_from_any(t, reference):
    stays, moves = reference(busy_network()), reference(busy_network())
    stays.run(1 * ms), moves.run(1 * ms)
    before = values(moves)
    stays.seek(1 * ms), moves.seek(t * ms)
    assert values(moves) == before == values(stays)
    result = moves.run(2 * ms)
    assert result.start == pytest.approx(t, rel=1e-15)
    assert traces(result) == traces(stays.run(2 * ms))
    assert values(moves) == values(stays) != before


def test_all_spikes_on_their_way_are_dropped(reference):
    sim = reference(busy_network())
    sim.run(1.2 * ms)  # The targets have just spiked.
    sim.set("ticks", "c", -1000)
    before, y = [sim.get(*each).tolist() for each in READ[:3]], sim.get("plastic", "y")
    sim.seek(1.1 * ms)
    sim.run(0.3 * ms)
    assert sim.get("plastic", "y") == pytest.approx(y * np.exp(-0.1), rel=1e-5)
    sim.run(1 * ms)
    assert [sim.get(*each).tolist() for each in READ[:3]] == before


def wander(sim, reload=lambda sim: sim):
    seen = []
    for t, options in [(0.3, {}), (1.2, {}), (0, {}), (0.5, {"noise_seed": 5}), (7, {}), (0.4, {})]:
        sim.seek(t * ms, **options)
        sim = reload(sim)
        result = sim.run(1 * ms)
        seen += [traces(result), values(sim), [result.spikes(x).times.tolist() for x in ("cue", "noise")]]
    return seen


def test_kernels_equal_the_reference(kernel, reference):
    net = busy_network(is_timed=True)
    assert wander(sn.Simulation(net, 2, **kernel)) == wander(reference(net, 2))


def test_checkpoints_and_divisions_change_no_bit(reference, tmp_path):
    def reload(sim):
        sim.save(tmp_path / "saved.h5")
        return sn.Simulation.load(tmp_path / "saved.h5", device="reference")

    net = busy_network(is_timed=True)
    assert wander(reference(net, 2), reload) == wander(reference(net, 2)) == wander(reference(net, 2, division_size=1))


def test_bundled_realizations_equal_the_reference(fast, reference):
    net = sn.Network()
    cell, noise = net.population("cell", 1, COUNTER), net.poisson_source("noise", 1, 3000 * Hz)
    net.connect(noise, cell, "static", sn.AllToAll(), weight=1, delay=0.3 * ms)
    got = []
    for sim in (fast(net, 200), reference(net, 200)):
        sim.run(1 * ms), sim.seek(0.7 * ms), sim.run(1 * ms)
        got.append(sim.get(cell, "static").tolist())
    assert got[0] == got[1]


def test_a_source_sends_the_declared_spikes_that_a_run_would_not_have_sent(reference):
    sim = reference(busy_network(is_timed=True))
    for t, expected in [
        (0.5, [0.6, 1.5]),
        (0, [0, 0.5, 0.6, 1.5]),
        (0.4, [0.5, 0.6, 1.5]),
        (1.5, []),
        (0.1, [0.5, 0.6, 1.5]),
    ]:
        if t != 1.5:
            sim.inject("cue", 0, sim.t + [0, 0.7] * ms)
        sim.seek(t * ms)
        assert sim.run(2 * ms).spikes("cue").times.tolist() == expected


def test_the_noise_is_that_of_the_time_and_the_noise_seed(reference):
    net = busy_network(is_timed=True)

    def noise(sim):
        return sim.run(1 * ms).spikes("noise").times.tolist()

    sim, other = reference(net), reference(net, noise_seed=9)
    sim.run(1 * ms), other.run(1 * ms)
    first = noise(sim)
    sim.seek(1 * ms)
    assert noise(sim) == first
    before = values(sim)
    sim.seek(1 * ms, noise_seed=9)
    assert values(sim) == before
    assert noise(sim) == noise(other) != first
    assert sim.noise_seed == sim.run(0.1 * ms).noise_seed == 9


def test_series_and_recordings_follow_the_clock(simulate):
    net = sn.Network()
    model = sn.Neuron("a : 1 \n b : 1 \n total = a + b : 1 \n now = t : ms")
    cell = net.population("cell", 1, model, a=sn.Sampled([10, 20, 30], every=0.3 * ms))
    net.record(cell, "total"), net.record(cell, "now", every=0.4 * ms)
    sim = simulate(net)
    sim.run(0.5 * ms)
    sim.set(cell, "b", sn.Sampled([1, 2], every=0.2 * ms))
    sim.seek(0.2 * ms)
    result = sim.run(0.7 * ms)
    assert result.trace(cell, "total").values.ravel().tolist() == [11, 21, 21, 21, 31, 32, 32]
    assert result.trace(cell, "now").values.ravel() == pytest.approx([0.4, 0.8])


def test_delays_that_were_set_later_hold_at_earlier_times(reference, tmp_path):
    synapse = sn.Synapse("n : 1", on_pre="plastic += w", on_post="n += 1")
    got = []
    for declared, is_set in [(0.6, True), (0.2, False)]:
        net = sn.Network()
        ticks, cells = net.population("ticks", 3, TICKER), net.population("cells", 3, COUNTER)
        delays = {"pre": declared * ms, "post": declared * ms}
        net.connect(ticks, cells, "plastic", sn.OneToOne(), weight=1, delay=delays, synapse=synapse, name="p")
        sim = reference(net)
        sim.run(2 * ms)
        for name in ("pre.delay", "post.delay") if is_set else ():
            sim.set("p", name, 0.2 * ms)
        sim.set(cells, "plastic", 0), sim.set("p", "n", 0)
        sim.seek(0.3 * ms)
        sim.save(tmp_path / "saved.h5")
        for each in (sim, sn.Simulation.load(tmp_path / "saved.h5", device="reference")):
            each.run(1 * ms)
            got.append((each.get("cells", "plastic").tolist(), each.get("p", "n").tolist()))
    assert got == [([[7, 3, 3]], [[1, 1, 1]])] * 4


def test_a_cell_that_starts_over_its_threshold_does_not_cross_it_at_a_later_start(reference):
    net = sn.Network()
    cells = net.population("cells", 2, sn.Neuron("dv/dt = 10*mV/ms : mV", threshold="v > 0*mV"), v=[5, -4.5] * mV)
    net.record_spikes(cells)
    sim = reference(net)
    sim.seek(10 * ms)
    assert sim.run(1 * ms).spikes(cells).times.tolist() == [10.5]


def test_a_realization_that_has_failed_has_failed_at_earlier_times_too(reference):
    net = sn.Network()
    model = sn.Neuron("c : 1 \n x : 1", update="c -= 1; x = 1/c")
    net.record(net.population("cell", 1, model, c=sn.PerRealization([8, -1])), "x")
    sim = reference(net, on_failure="continue")
    sim.run(1 * ms)
    sim.seek(0.2 * ms)
    assert np.isnan(sim.run(0.3 * ms).trace("cell", "x").values[..., 0]).tolist() == [[True] * 3, [False] * 3]


@pytest.mark.parametrize(("t", "options"), [(-1 * ms, {}), (1 * mV, {}), (1e20 * ms, {}), (0 * ms, {"noise_seed": -1})])
def test_bad_arguments_change_nothing(t, options, reference):
    sim = reference(busy_network())
    sim.run(0.2 * ms)
    with pytest.raises(sn.SpikenetError):
        sim.seek(t, **options)
    assert sim.t == 0.2 * ms


def test_a_cell_that_starts_within_a_beat_has_no_activation_at_a_later_start(reference):
    net = sn.Network()
    net.record_beats(
        net.population("cells", 2, sn.Neuron("dv/dt = 100*mV/ms : mV"), v=[-30, -85] * mV), threshold=-40 * mV
    )
    sim = reference(net)
    sim.seek(10 * ms)
    assert sim.run(1 * ms).beats("cells").activation.ravel() == pytest.approx([np.nan, 10.45], nan_ok=True)


def test_an_event_that_its_source_has_yet_to_send_is_dropped(reference):
    net = sn.Network()
    cells = net.population("cells", 1, sn.Neuron("", events={"now": "t == 1*ms"}))
    net.record_spikes(net.event_source("now", cells, "now"))
    sim = reference(net)
    sim.run(1 * ms), sim.seek(0.5 * ms)
    assert sim.run(1 * ms).spikes("now").times.tolist() == [1.1]


def test_junctions_go_by_the_new_time_and_keep_their_gates(simulate):
    def made(conductance):
        net = sn.Network()
        cells = net.population("cells", 2, sn.Neuron("dv/dt = i_gap/(100*pF) : mV \n i_gap : pA"), v=[0, 10] * mV)
        junction = sn.Junction(f"dx/dt = (1 - x)/ms : 1 \n g = {conductance} : nS")
        net.couple(cells, sn.Edges([0], [1]), junction, name="gap", x=0.5)
        return simulate(net)

    late, early = made("x*nS*(1 + int(t > 5*ms))"), made("x*nS*(1 + int(t > -5*ms))")
    late.seek(10.1 * ms), late.run(0.5 * ms), early.run(0.5 * ms)
    late.seek(20.1 * ms), late.run(0.5 * ms), early.run(0.5 * ms)
    for read in (("cells", "v"), ("gap", "x")):
        assert late.get(*read).tolist() == early.get(*read).tolist()


def test_gates_that_skip_steps_equal_the_reference(fast, reference):
    net = sn.Network()
    cells = net.population("cells", 2, sn.Neuron("dv/dt = i_gap/(100*pF) : mV \n i_gap : pA"), v=[0, 10] * mV)
    junction = sn.Junction("dx/dt = (1 - x)/ms : 1 \n g = x*nS : nS", every=0.3 * ms)
    net.couple(cells, sn.Edges([0], [1]), junction, name="gap", x=0.5)
    got = []
    for sim in (fast(net), reference(net)):
        for t in (0.1, 0.3, 1.4, 0.9):
            sim.run(0.5 * ms), sim.seek(t * ms)
        got.append([sim.get(cells, "v").tolist(), sim.get("gap", "x").tolist()])
    assert got[0] == got[1]
