"""Synapses that advance on every step, against values worked out by hand and against equivalent networks."""

import numpy as np
import pytest

import spikenet as sn
from spikenet.units import Hz, ms, mV, nS

COUNTER = sn.Neuron("g : 1\nh : 1\nseen : 1")
TIMER = sn.Neuron("when : ms\ng : 1\nh : 1", threshold="t >= when")
NMDA = """
    ds/dt = -s/(20*ms) + 0.5/ms*x*(1 - s) : 1 (clock-driven)
    dx/dt = -x/(2*ms) : 1 (clock-driven)
    """


def ends(ids, times, sources=1, targets=1, model=COUNTER, **values):
    net = sn.Network()
    return net, net.spike_source("in", sources, ids, times * ms), net.population("out", targets, model, **values)


def course(sim, duration=1):
    return sim.run(duration * ms).trace("out").values[0]


def test_summed_nmda_equals_the_same_equations_in_cells(reference):
    """A synapse's s and x depend on its source alone, so cells can stand in for them, with and without sharing."""
    weights, delays = [0.5, 1, 2, 4], [0, 0.3, 0.3, 0] * ms
    traces = []
    for variant in ("cells", "shared", "own"):
        net, source, cells = ends([0, 1, 0, 0], [0, 0.2, 0.5, 0.5], 2, 2)
        if variant == "cells":
            gates = net.population("gates", 4, sn.Neuron(NMDA.replace("(clock-driven)", "")))
            net.connect(source, gates, "x", sn.Edges([0, 0, 1, 1], range(4)), weight=1, delay=delays)
            net.sum(gates, "s", cells, "g", sn.Edges(range(4), [0, 1, 0, 1]), weight=weights)
        else:
            synapse = sn.Synapse(NMDA + "g_post = w*s : 1 (summed)", on_pre="x += 1")
            start = {"s": "0"} if variant == "own" else {}
            net.connect(source, cells, "g", sn.AllToAll(), weight=weights, delay=delays, synapse=synapse, **start)
        net.record(cells, "g")
        traces.append(course(reference(net, precision="float64"), 3))
    assert traces[0][-1].min() > 1
    np.testing.assert_allclose(traces[1], traces[0], rtol=1e-12)
    assert traces[1].tobytes() == traces[2].tobytes()


def test_pathways_have_their_own_delays_and_outputs(reference):
    net, source, cells = ends(0, [0, 0.2])
    synapse = sn.Synapse("n : 1", on_pre={"fast": "n += 1; g += w*n", "slow": "h_post += 10*n"})
    made = net.connect(source, cells, "g", sn.OneToOne(), weight=1, delay={"slow": 0.5 * ms}, synapse=synapse)
    net.record(cells, "g + h")
    sim = reference(net)
    assert course(sim)[:, 0].tolist() == [1, 1, 3, 3, 3, 23, 23, 43, 43, 43]
    assert sim.get(made, "n").tolist() == [[2]]


def test_a_constant_output_follows_its_weights_with_spikes_in_flight(reference):
    net, source, cells = ends(0, [0, 0.4], targets=2)
    synapse = sn.Synapse("n : 1", {"k": 2}, on_pre={"now": "n += 1; g += w", "later": "h_post += k*w"})
    weight, delay = sn.PerRealization([1, 3]), {"later": [0.2, 0.5] * ms}
    made = net.connect(source, cells, "g", sn.AllToAll(), weight=weight, delay=delay, synapse=synapse)
    sim = reference(net)
    sim.run(0.3 * ms)
    sim.set(made, "weight", [[0.5, 0.25], [8, 8]])
    sim.run(1 * ms)
    assert sim.get(cells, "g").tolist() == [[1.5, 1.25], [11, 11]]
    assert sim.get(cells, "h").tolist() == [[3, 2.5], [22, 22]]


def test_outputs_share_one_release(reference):
    net, source, cells = ends(0, np.arange(20) * 0.1, targets=50)
    synapse = sn.Synapse("n : 1", on_pre="release = rand() < 0.5; g += release; h_post += release; n += release")
    made = net.connect(source, cells, "g", sn.AllToAll(), weight=1, synapse=synapse)
    sim = reference(net)
    sim.run(3 * ms)
    counts = sim.get(cells, "g")
    assert counts.tolist() == sim.get(cells, "h").tolist() == sim.get(made, "n").tolist()
    assert 9 < counts.mean() < 11 and 1.5 < counts.std() < 3


@pytest.mark.parametrize("order", [[0, 1, 2], [2, 0, 1]])
def test_writes_run_in_the_canonical_order(reference, order):
    net, source, cells = ends([0, 1, 2, 2], 0.2, sources=3)
    wiring, weights = sn.Edges(order, 0), np.array([1.0, 2, 3])[order]
    net.connect(source, cells, "g", wiring, weight=weights, synapse=sn.Synapse(on_pre="g = 10*g + w"))
    net.connect(source, cells, "h", wiring, weight=weights, synapse=sn.Synapse(on_pre="h = min(h + w, 5)"))
    sim = reference(net)
    sim.run(0.5 * ms)
    assert (sim.get(cells, "g").item(), sim.get(cells, "h").item()) == (1233, 5)


def test_statements_change_both_neurons_and_on_post_can_wait(reference):
    net = sn.Network()
    pre, post = net.population("in", 1, TIMER, when=0.2 * ms), net.population("out", 2, TIMER, when=[0.3, 0.4] * ms)
    synapse = sn.Synapse(on_pre="h_pre += w", on_post="g += w; g_pre += 100")
    net.connect(pre, post, "g", sn.AllToAll(), weight=[1, 2], delay={"post": 0.3 * ms}, synapse=synapse)
    net.record(post, "g")
    sim = reference(net)
    assert course(sim).T.tolist() == [[0] * 6 + [1] * 4, [0] * 7 + [2] * 3]
    assert (sim.get(pre, "h").item(), sim.get(pre, "g").item()) == (3, 200)


def test_two_oscillators_lock_at_the_angle_that_theory_gives(reference):
    net = sn.Network(dt=0.5 * ms)
    model = sn.Neuron("dtheta/dt = (omega + pull)/ms : 1\npull : 1", {"omega": 0})
    cells = net.population("cells", 2, model, omega=[0.1, 0])
    synapse = sn.Synapse("pull_post = w*sin(theta_pre - theta_post) : 1 (summed)")
    net.connect(cells, cells, "pull", sn.AllToAll(), weight=0.1, self_connections=False, synapse=synapse)
    sim = reference(net, precision="float64")
    sim.run(100 * ms)
    assert -np.diff(sim.get(cells, "theta")).item() == pytest.approx(np.arcsin(0.5), rel=1e-6)


def test_any_variable_can_be_coupled_both_ways(reference):
    net = sn.Network()
    cells = net.population("cells", 2, sn.Neuron("dc/dt = flow : mM\nflow : mM/ms"), c=[1, 0] * sn.units.mM)
    flows = "w : 1/ms\nf = w*(c_pre - c_post) : mM/ms\nflow_post = f : mM/ms (summed)\nflow_pre = -f : mM/ms (summed)"
    net.connect(cells, cells, "flow", sn.Edges(0, 1), weight=1 / ms, synapse=sn.Synapse(flows))
    sim = reference(net, precision="float64")
    sim.run(1 * ms)
    np.testing.assert_allclose(sim.get(cells, "c")[0], [0.5 + 0.5 * 0.8**10, 0.5 - 0.5 * 0.8**10])


def test_a_sum_takes_formulas_and_delays(reference):
    net = sn.Network()
    ramps = net.population("in", 2, sn.Neuron("dx/dt = 10/ms : 1\nrate = k*x*x : 1", {"k": 1}), x=[1, 2], k=[1, 2])
    cells = net.population("out", 3, COUNTER)
    made = net.sum(ramps, "rate", cells, "g", sn.Edges([0, 0, 1], range(3)), weight=1, delay=[0, 0.3, 0.1] * ms)
    net.record(cells, "g")
    sim, steps = reference(net, precision="float64"), np.arange(10)
    expected = [(1 + steps) ** 2, (1 + np.maximum(steps - 3, 0)) ** 2, 2 * (2 + np.maximum(steps - 1, 0)) ** 2]
    np.testing.assert_allclose(course(sim).T, expected)
    sim.set(made, "weight", 2)
    np.testing.assert_allclose(sim.get(made, "term_of_g_post")[0], sim.get(cells, "g")[0])
    np.testing.assert_allclose(sim.get(cells, "g")[0], [2 * 11**2, 2 * 8**2, 4 * 11**2])


def test_a_weight_follows_the_voltage_within_its_bounds_while_it_learns(reference):
    net, source, cells = ends(0, [], targets=2, model=sn.Neuron("v : mV\ng : 1"), v=[1, 4] * mV)
    synapse = sn.Synapse("dw/dt = v_post/mV/ms : 1", w_max=3)
    made = net.connect(source, cells, "g", sn.AllToAll(), weight=0, synapse=synapse)
    sim = reference(net)
    sim.run(1 * ms)
    np.testing.assert_allclose(sim.get(made, "w")[0], [1, 3], rtol=1e-6)
    sim.set(made, "learning", False)
    sim.run(1 * ms)
    np.testing.assert_allclose(sim.get(made, "w")[0], [1, 3], rtol=1e-6)
    with pytest.raises(sn.InputError, match="outside its bounds"):
        sim.set(made, "weight", 4)


@pytest.mark.parametrize(
    "rule", ["g_post = w : 1 (summed)", "dw/dt = 0/ms : 1 (clock-driven)\ng_post = w : 1 (summed)"]
)
def test_weights_are_normalized_at_a_period_and_between_runs(reference, rule):
    net, source, cells = ends([], [], sources=2, targets=2)
    made = net.connect(source, cells, "g", sn.AllToAll(), weight=[1, 1, 3, 1], synapse=sn.Synapse(rule, w_max=5))
    net.normalize(made, [2, 6], every=1 * ms, start=0.2 * ms)
    net.record(cells, "g")
    sim = reference(net, realizations=2)
    assert course(sim, 0.4).tolist() == [[4, 2], [4, 2], [2, 6], [2, 6]]
    sim.normalize(made, [[8, 1], [1, 2]])
    assert sim.get(made, "w").tolist() == [[2, 0.5, 5, 0.5], [0.25, 1, 0.75, 1]]


def test_one_synapse_onto_one_neuron_draws_for_repeated_spikes(simulate):
    """Nothing differs between neurons here, but the loop over the spikes is still written on vectors."""
    net, source, cells = ends(0, [0.1, 0.1, 0.3])
    synapse = sn.Synapse("n : 1", on_pre="n += rand() < 2; g += w*n; h_post += n")
    net.connect(source, cells, "g", sn.OneToOne(), weight=2, synapse=synapse)
    sim = simulate(net)
    sim.run(0.5 * ms)
    assert (sim.get(cells, "g").item(), sim.get(cells, "h").item()) == (12, 6)


def test_a_value_that_is_set_arrives_after_the_delay(reference):
    net = sn.Network()
    dial, cells = net.population("dial", 1, COUNTER, h=1), net.population("out", 1, COUNTER)
    net.sum(dial, "h", cells, "g", sn.AllToAll(), weight=1, delay=0.2 * ms)
    net.record(cells, "g")
    sim = reference(net)
    sim.run(1 * ms)
    sim.set(dial, "h", 5)
    assert course(sim, 0.4)[:, 0].tolist() == [1, 1, 5, 5]


def test_a_synapse_reads_the_total_of_what_it_sums(reference):
    net, source, cells = ends([0, 1], [0.2, 0.2], sources=2)
    synapse = sn.Synapse("g_post = w : 1 (summed)", on_pre="w /= g_post")
    made = net.connect(source, cells, "g", sn.AllToAll(), weight=[1, 3], synapse=synapse)
    sim = reference(net)
    sim.run(1 * ms)
    assert (sim.get(made, "w").tolist(), sim.get(cells, "g").tolist()) == ([[0.25, 0.75]], [[1]])


def test_ordered_writes_add_up_where_other_statements_read_before_the_reset(reference):
    model = sn.Neuron("g : 1\nh : 1", threshold="g == 5", reset="g = 0")
    net, source, cells = ends([], [], sources=2, model=model, g=5)
    synapse = sn.Synapse("x : 1", on_post={"read": "x = g_post", "write": "g_post = g_post + 1"}, reads="before_reset")
    made = net.connect(source, cells, "h", sn.AllToAll(), weight=1, synapse=synapse)
    sim = reference(net)
    sim.run(1 * ms)
    assert (sim.get(cells, "g").tolist(), sim.get(made, "x").tolist()) == ([[2]], [[5, 5]])


@pytest.mark.parametrize("on_pre", ["g = min(g + w, 9); x = g", "y = min(w, 2 - g); g = g + y; h_post += y"])
def test_an_ordered_write_cannot_be_read_out_of_order(on_pre):
    net, source, cells = ends(0, [0])
    with pytest.raises(sn.EquationError, match="a pathway of its own"):
        net.connect(source, cells, "g", sn.AllToAll(), weight=1, synapse=sn.Synapse("x : 1", on_pre=on_pre))


def test_a_swept_delay_that_includes_zero_goes_through_a_checkpoint(reference, tmp_path):
    net, source, cells = ends(0, [0.1])
    synapse, delay = sn.Synapse("n : 1", on_pre="n += 1; h_post += n"), sn.PerRealization([0, 0.3] * ms)
    net.connect(source, cells, "g", sn.AllToAll(), weight=1, delay=delay, synapse=synapse)
    net.record(cells, "h")
    sim = reference(net)
    sim.run(0.2 * ms)
    sim.save(tmp_path / "state.h5")
    traces = sn.Simulation.load(tmp_path / "state.h5", device="reference").run(0.3 * ms).trace("out").values
    assert traces[:, :, 0].tolist() == [[1, 1, 1], [0, 0, 1]]


def test_a_summed_variable_can_be_read_with_a_delay(reference):
    net, source, cells = ends(0, [])
    net.connect(source, cells, "g", sn.OneToOne(), weight=3, synapse=sn.Synapse("g_post = w : 1 (summed)"))
    relay = sn.Synapse("h_post = w*g_pre : 1 (summed)")
    net.connect(cells, cells, "h", sn.OneToOne(), weight=2, delay=0.2 * ms, synapse=relay)
    net.record(cells, "h")
    assert course(reference(net), 0.5)[:, 0].tolist() == [0, 0, 0, 6, 6]


def test_noise_is_each_synapses_own(reference):
    net, source, cells = ends(0, [], targets=2000)
    made = net.connect(source, cells, "g", sn.AllToAll(), weight=1, synapse=sn.Synapse("dy/dt = xi/sqrt(ms) : 1"))
    sim = reference(net)
    sim.run(4 * ms)
    assert sim.get(made, "y").std() == pytest.approx(2, rel=0.05)


def test_a_late_spike_time_keeps_its_accuracy(reference):
    net, source, cells = ends(0, [0.1, 0.4])
    synapse = sn.Synapse("last : ms", on_pre="g = (t + 1e6*ms - last)/ms; last = t + 1e6*ms")
    net.connect(source, cells, "g", sn.OneToOne(), weight=1, synapse=synapse)
    sim = reference(net)
    sim.run(1 * ms)
    assert sim.get(cells, "g").item() == pytest.approx(0.3, rel=1e-6)


def test_a_time_that_is_written_to_a_neuron_keeps_its_accuracy(reference):
    net = sn.Network(dt=1000.1 * ms)
    cue = net.spike_source("cue", 1, ids=[0], times=[7000.7] * ms)
    cells = net.population("cells", 1, sn.Neuron("last : ms \n since = t - last : ms"))
    net.connect(cue, cells, "last", sn.AllToAll(), synapse=sn.Synapse(on_pre="last_post = t"))
    sim = reference(net)
    sim.run(8000.8 * ms)
    assert sim.get(cells, "last").item() == pytest.approx(7000.7, abs=1e-9)


def test_a_weight_is_needed_only_where_it_is_used(reference):
    net = sn.Network()
    cue, cells = net.spike_source("cue", 1, ids=[0], times=[0] * ms), net.population("cells", 1, sn.Neuron("g : nS"))
    fixed = sn.Synapse("x : nS", on_pre="g += 2*nS")
    for options in [
        {},
        {"synapse": sn.Synapse("x : 1", on_pre="x += 1")},
        {"synapse": sn.Synapse(on_pre="g += 2*weight")},
        {"synapse": sn.Synapse(on_pre="g += 2*nS; w += 1*nS")},
        {"synapse": fixed, "x": "2*w"},
    ]:
        with pytest.raises(sn.InputError, match="needs weight="):
            net.connect(cue, cells, "g", sn.AllToAll(), **options)
    with pytest.raises(sn.InputError, match="needs largest_output="):
        net.connect(cue, cells, "g", sn.AllToAll(), synapse=fixed)
    net.connect(cue, cells, "g", sn.AllToAll(), synapse=fixed, largest_output=2 * nS)
    sim = reference(net)
    sim.run(0.2 * ms)
    assert sim.get(cells, "g").item() == 2


def test_shared_state_can_be_set_only_alike(reference):
    net, source, cells = ends(0, [], 2, 2)
    synapse = sn.Synapse(NMDA + "g_post = w*s : 1 (summed)", on_pre="x += 1")
    made = net.connect(source, cells, "g", sn.AllToAll(), weight=1, synapse=synapse)
    sim = reference(net)
    sim.set(made, "s", [0.5, 0.5, 0.25, 0.25])
    sim.set(made[:1], "weight", 4)
    assert sim.get(cells, "g").tolist() == [[2.25, 0.75]]
    with pytest.raises(sn.InputError, match="share their state"):
        sim.set(made[:1], "s", 0.1)
    assert sim.get(made, "s").tolist() == [[0.5, 0.5, 0.25, 0.25]]


@pytest.mark.parametrize(
    ("synapse", "options", "message"),
    [
        (sn.Synapse(on_pre="h += w"), {}, "Did you mean 'h_post'"),
        (sn.Synapse(on_pre="g += h"), {}, "Did you mean 'h_post'"),
        (sn.Synapse("h = w : 1 (summed)"), {}, "Did you mean 'h_post'"),
        (sn.Synapse("h_post = w*mV : mV (summed)"), {}, "summed formula"),
        (sn.Synapse("g_post = w : 1 (summed)", on_pre="g_post += w"), {}, "no statement can change it"),
        (sn.Synapse(on_pre={"a": "g += w"}), {"delay": {"b": 1 * ms}}, "no pathway 'b'"),
        (sn.Synapse(on_post="g += w"), {"delay": {"post": -1 * ms}}, "negative"),
    ],
)
def test_refusals_say_what_to_write(synapse, options, message):
    net, source, cells = ends(0, [])
    with pytest.raises(sn.InputError, match=message):
        net.connect(source, cells, "g", sn.OneToOne(), weight=1, synapse=synapse, **options)
    assert not net.projections


def everything(size=37):
    net = sn.Network()
    model = sn.Neuron(
        """
        dv/dt = (25*mV - v + (g + g_n + gap)*(40*mV - v)/(20*nS))/(3*ms) : mV (unless refractory)
        dg/dt = -g/(2*ms) : nS
        g_n : nS
        gap : nS
        late : nS
        tone = v/(20*mV) : 1
        """,
        threshold="v > 20*mV",
        reset="v = 0*mV",
        refractory=0.3 * ms,
    )
    cells, noise = net.population("cells", size, model, v="20*mV*rand()"), net.poisson_source("noise", 9, 4000 * Hz)
    cue, some, delay = (
        net.spike_source("cue", 2, [0, 1, 1], [0, 0, 1.5] * ms),
        sn.FixedProbability(0.3),
        sn.Uniform(0 * ms, 0.6 * ms),
    )
    nmda = sn.Synapse(NMDA + "g_n_post = w*s : nS (summed)", on_pre="x += 1; g_post += w")
    net.connect(cells, cells, "g_n", sn.FixedInDegree(5), weight=sn.Uniform(0 * nS, 1 * nS), delay=delay, synapse=nmda)
    net.connect(cue, cells, "g_n", sn.AllToAll(), weight=sn.PerRealization([1, 2, 3] * nS), synapse=nmda, name="cued")
    noisy = sn.Synapse(
        "dy/dt = (tone_post - y)/ms + xi/sqrt(9*ms) : 1\ndw/dt = y*nS/(50*ms) : nS\nlast : ms",
        on_pre={
            "a": "hit = rand() < 0.7; g = min(g + w*hit, 6*nS); y += hit; last = t",
            "b": "v_post += mV*exp((last - t)/ms)",
        },
        on_post="y -= 0.5; g *= 0.9",
        on_modulator="w += 0.01*nS",
        w_max=2 * nS,
    )
    delays = {"a": delay, "b": 0.2 * ms, "post": delay}
    made = net.connect(
        noise, cells, "g", some, weight=1 * nS, delay=delays, synapse=noisy, modulator=cells[:5], name="noisy"
    )
    both = sn.Synapse("gap_post = w*sin(tone_pre - tone_post) : nS (summed)\ngap_pre = late_post/9 : nS (summed)")
    net.connect(cells[3:], cells[::2], "gap", some, weight=0.5 * nS, synapse=both)
    net.sum(cells, "tone", cells, "late", some, weight=0.1 * nS, delay=delay)
    net.connect(cells, cells, "g_n", sn.FixedProbability(0), weight=1 * nS, delay=delay, synapse=nmda, name="none")
    net.record_spikes(cells)
    net.record(made[:4], "y + tone_post")
    net.record(cells, "g + g_n + gap + late", every=0.5 * ms)
    return net


@pytest.fixture(scope="module")
def expected_digest():
    return sn.Simulation(everything(), device="reference").run(4 * ms).digest()


def test_every_kernel_equals_the_reference(kernel, expected_digest):
    result = sn.Simulation(everything(), **kernel).run(4 * ms)
    assert len(result.spikes("cells")) > 20 and result.digest() == expected_digest


def test_cuts_divisions_and_checkpoints_change_nothing(reference, tmp_path):
    whole, cut = reference(everything()), reference(everything(), division_size=2)
    whole.run(1.3 * ms), cut.run(0.4 * ms), cut.run(0.9 * ms)
    for sim in (whole, cut):
        sim.set("noisy", "y", "y/2")
        sim.set("cued", "weight", 0.5 * nS)
    cut.save(tmp_path / "cut.h5")
    resumed = sn.Simulation.load(tmp_path / "cut.h5", device="reference")
    assert resumed.run(2 * ms).digest() == whole.run(2 * ms).digest()
