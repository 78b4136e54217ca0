"""Plastic synapses against analytic answers, and against a plain replay of the spikes."""

from itertools import product

import numpy as np
import pytest
from samples import COUNTER
from scipy.integrate import solve_ivp

import spikenet as sn
from spikenet.synapses import STDP, InhibitorySTDP, RewardSTDP, TripletSTDP, TsodyksMarkram
from spikenet.units import Hz, ms, mV, nA, nS, pA, second

#: It spikes when it is told to, whatever `n` has gathered.
PUPPET = sn.Neuron("n : 1 \n cue : 1", threshold="cue > 1000", reset="cue = 0")


def paired(synapse, pre, post, variable="n", weight=0.5, delay=None, **values):
    """Synapse k sees the spikes `pre[k]` of its source and `post[k]` of its target, in ms."""
    net, size = sn.Network(), len(pre)
    cells, (sources, cues) = (
        net.population("cells", size, PUPPET),
        [
            net.spike_source(
                name, size, np.repeat(range(size), [*map(len, times)]), (np.concatenate(times) - lead) * ms
            )
            for name, times, lead in (("sources", pre, 0), ("cues", post, 0.1))
        ],
    )
    net.connect(cues, cells, "cue", sn.OneToOne(), weight=2000, delay=0.1 * ms)
    net.connect(
        sources, cells, variable, sn.OneToOne(), weight=weight, delay=delay, synapse=synapse, name="p", **values
    )
    return net


@pytest.mark.parametrize("variable", ["n", "cue"], ids=["consumed", "jumping"])
def test_the_stdp_window_counts_from_arrival_at_every_delay(simulate, variable):
    gaps = [-30, -5, -0.2, -0.1, 0, 0.1, 0.2, 5, 30]
    delays, gaps = np.array(list(product([*np.arange(41) / 10, 12.7], gaps))).T
    rule = STDP(tau_plus=17 * ms, tau_minus=34 * ms, a_plus=0.1, a_minus=0.06, w_max=1)
    sim = simulate(
        paired(rule, np.full((len(gaps), 1), 31), (31 + delays + gaps)[:, None], variable, delay=delays * ms)
    )
    sim.run(75 * ms)
    expected = np.where(gaps >= 0, 0.1 * np.exp(-gaps / 17), -0.06 * np.exp(gaps / 34))
    np.testing.assert_allclose(sim.get("p", "weight")[0] - 0.5, expected, atol=1e-7)


def replayed(pre, post, w, on_pre, on_post):
    """`on_pre` and `on_post` get the weight and the ages of all earlier spikes on both sides."""
    seen = ([], [])
    for time, side in sorted([*((round(t, 1), 0) for t in pre), *((round(t, 1), 1) for t in post)]):
        w = np.clip(w + (on_pre, on_post)[side](w, *(time - np.array(each) for each in seen)), 0, 1)
        seen[side].append(time)
    return w


def trace(ages, tau):
    return np.exp(-ages / tau).sum()


RULES = {
    "additive": (
        STDP(a_plus=0.2, a_minus=0.25, w_max=1),
        lambda w, pre, post: -0.25 * trace(post, 20),
        lambda w, pre, post: 0.2 * trace(pre, 20),
    ),
    "multiplicative": (
        STDP(a_plus=0.2, a_minus=0.25, w_max=1, multiplicative=True),
        lambda w, pre, post: -0.25 * w * trace(post, 20),
        lambda w, pre, post: 0.2 * (1 - w) * trace(pre, 20),
    ),
    "nearest": (
        STDP(a_plus=0.2, a_minus=0.25, w_max=1, nearest=True),
        lambda w, pre, post: -0.25 * trace(post[-1:], 20),
        lambda w, pre, post: 0.2 * trace(pre[-1:], 20),
    ),
    "triplet": (
        TripletSTDP(a2_plus=0.001, a3_plus=0.02, a2_minus=0.03, a3_minus=0.004, w_max=1),
        lambda w, pre, post: -trace(post, 33.7) * (0.03 + 0.004 * trace(pre, 101)),
        lambda w, pre, post: trace(pre, 16.8) * (0.001 + 0.02 * trace(post, 125)),
    ),
    "inhibitory": (
        InhibitorySTDP(eta=0.02, target_rate=50 * Hz, w_max=1),
        lambda w, pre, post: 0.02 * (trace(post, 20) - 2),
        lambda w, pre, post: 0.02 * trace(pre, 20),
    ),
}


@pytest.mark.parametrize("name", RULES)
def test_each_rule_equals_a_replay_of_its_spikes(simulate, name):
    rng, (rule, *changes) = np.random.default_rng(4), RULES[name]
    pre = rng.integers(0, 500, (20, 6)) / 10
    pre[:, 1] = pre[:, 0]  # two in one step
    post = [rng.choice(np.arange(2, 550), 5, replace=False) / 10 for _ in pre]
    sim = simulate(paired(rule, pre, post, delay=1.3 * ms))
    sim.run(60 * ms)
    expected = [replayed(a + 1.3, b, 0.5, *changes) for a, b in zip(pre, post, strict=True)]
    np.testing.assert_allclose(sim.get("p", "w")[0], expected, atol=2e-6)


def test_a_spike_delivers_the_weight_that_it_finds_on_arrival(simulate):
    sim = simulate(paired(STDP(a_plus=0.25, a_minus=0.125, w_max=1), [[0, 2]], [[5]], delay=5 * ms))
    sim.run(8 * ms)
    assert sim.get("cells", "n") == 0.5 + 0.75


@pytest.mark.parametrize(
    ("u", "tau_rec", "tau_fac", "first_five", "limit"),
    [
        (0.5, 800, 0, [0.5, 0.265147, 0.154835, 0.103020, 0.078683], 0.057126),
        (0.03, 130, 530, [0.03, 0.055327, 0.075736, 0.091777, 0.104279], 0.165486),
    ],
)
def test_the_tsodyks_markram_table(simulate, u, tau_rec, tau_fac, first_five, limit):
    net, rule = sn.Network(dt=10 * ms), TsodyksMarkram(U=u, tau_rec=tau_rec * ms, tau_fac=tau_fac * ms)
    cells, train = net.population("cells", 2, COUNTER), net.spike_source("in", 1, 0, np.arange(100) * 50 * ms)
    net.connect(train, cells, "n", sn.AllToAll(), weight=[1, -0.5], synapse=rule)
    net.record(cells, "n", every=50 * ms)
    sizes = np.diff(simulate(net).run(5 * second).trace(cells).values[0], axis=0, prepend=0)
    np.testing.assert_allclose(sizes[[0, 1, 2, 3, 4, -1]], np.outer([*first_five, limit], [1, -0.5]), atol=4e-6)


def test_reward_turns_eligibility_into_weight(simulate):
    rule = RewardSTDP(a_plus=0.1, a_minus=0.2, tau_c=40 * ms, tau_d=10 * ms, reward=2, w_max=1)
    net = paired(rule, [[1], [6], [1]], [[6], [1], []], modulator=None)
    net.connect("sources", "cells", "n", sn.OneToOne(), weight=0.5, synapse=rule, name="rewarded",
                modulator=net.spike_source("dopamine", 3, [0, 1, 2], [20, 20, 30] * ms)[:2])  # fmt: skip
    net.record("rewarded", "w", every=10 * ms)
    result = (sim := simulate(net)).run(60 * ms)
    eligible = np.array([0.1, -0.2, 0]) * np.exp(-5 / 20) * np.exp(-14 / 40)
    since = np.maximum(np.arange(0, 70, 10) - 20, 0)[:, None]
    expected = 0.5 + eligible * 2 * 2 / 10 * 8 * (1 - np.exp(-since / 8))
    np.testing.assert_allclose(result.trace("rewarded").values[0], expected[:-1], atol=2e-7)
    np.testing.assert_allclose(sim.get("rewarded", "w")[0], expected[-1], atol=2e-7)
    assert (sim.get("p", "w") == 0.5).all()


def test_a_value_that_is_set_acts_only_from_then_on(simulate):
    sim = simulate(paired(RewardSTDP(a_plus=0.1, a_minus=0, tau_c=40 * ms, tau_d=10 * ms, w_max=1), [[1]], [[1]]))
    sim.run(21 * ms)
    sim.set("p", "d", 100 * Hz)
    sim.run(8 * ms)
    sim.set("p", "learning", False)
    sim.run(10 * ms)
    assert sim.get("p", "w")[0, 0] == pytest.approx(0.5 + 0.1 * np.exp(-0.5) * 0.8 * (1 - np.exp(-1)), abs=1e-7)
    assert sim.get("p", "d")[0, 0] == pytest.approx(100 * np.exp(-1.8), rel=1e-6)


@pytest.mark.parametrize("tau_z", [3, 3.0001, 50])
def test_driven_variables_are_solved_exactly(simulate, tau_z):
    equations = """
        dy/dt = (0.2 - y) / (3*ms) : 1
        dz/dt = y / (3*ms) - z / tau_z : 1
        dq/dt = -(y*y - 1) / (9*ms) : 1
        """
    rule = sn.Synapse(equations, {"tau_z": tau_z * ms}, on_pre="y += 1", on_post="z *= 0.5; q *= 0.5")
    (sim := simulate(paired(rule, [[2]], [[7]]))).run(15 * ms)
    state = np.zeros(3)
    for span, factor, jump in (((0, 2), 1, [1, 0, 0]), ((2, 7), [1, 0.5, 0.5], 0), ((7, 15), 1, 0)):
        rates = lambda t, s: [(0.2 - s[0]) / 3, s[0] / 3 - s[1] / tau_z, (1 - s[0] ** 2) / 9]  # noqa: E731
        state = solve_ivp(rates, span, state, rtol=1e-11, atol=1e-12).y[:, -1] * factor + jump
    np.testing.assert_allclose([sim.get("p", name)[0, 0] for name in "yzq"], state, rtol=2e-6)


@pytest.mark.parametrize("statement", ["w += 1e-9", "w = clip(w + 1e-9, 0, w_max)", "w = min(w_max, 1e-9 + w)"])
def test_changes_below_the_last_bit_add_up(simulate, statement):
    sim = simulate(paired(sn.Synapse(on_pre=statement, w_max=1), [np.repeat(np.arange(100) / 10, 10)], [[]]))
    sim.run(11 * ms)
    assert sim.get("p", "w")[0, 0] - 0.5 == pytest.approx(1e-6, abs=3e-8)


@pytest.mark.parametrize("model", [sn.models.LIFDelta, sn.models.LIFExp])
def test_a_synapse_that_changes_nothing_gives_the_static_spikes(simulate, model):
    def spikes(**options):
        net, variable, unit = sn.Network(), *(("v", mV) if model is sn.models.LIFDelta else ("i_e", 64 * pA))
        cells = net.population("cells", 60, model(), v=sn.Uniform(-65 * mV, -50 * mV), i_ext=500 * pA)
        delays = sn.Uniform(0 * ms, 2 * ms)
        net.connect(cells, cells, variable, sn.FixedInDegree(9), weight=0.75 * unit, delay=delays, **options)
        net.record_spikes(cells)
        net.record(cells, "v")
        return simulate(net).run(30 * ms).digest()

    assert spikes(synapse=sn.Synapse()) == spikes()


def test_statements_read_both_neurons(simulate):
    net = sn.Network()
    ramp = sn.Neuron("dx/dt = slope/ms : 1 \n n : 1 \n label : 1", {"slope": 1}, threshold="x > 9.95")
    cells = net.population("cells", 2, ramp, slope=[1, 2], label=[7, 8])
    equations = "at_pre : 1 \n at_post : 1 \n when : ms"
    rule = sn.Synapse(equations, on_pre="at_pre = x_post + label_pre; when = t", on_post="at_post = x_pre * slope_pre")
    net.connect(cells[1], cells[0], "n", sn.OneToOne(), weight=1, delay=1 * ms, synapse=rule, name="p")
    sim = simulate(net)
    sim.set(cells, "label", [0, 100])
    sim.run(11 * ms)
    np.testing.assert_allclose([sim.get("p", x)[0, 0] for x in ("at_pre", "when", "at_post")], [106, 6, 40], rtol=1e-6)


def test_each_synapse_and_spike_draws_its_own_numbers(simulate):
    net, rule = sn.Network(), sn.Synapse(on_pre="n_post += w * (rand() < 0.3)")
    cells = net.population("cells", 2000, COUNTER)
    net.connect(net.spike_source("in", 1, 0, [1, 1, 1, 2] * ms), cells, "n", sn.AllToAll(), weight=1, synapse=rule)
    (sim := simulate(net, 2)).run(3 * ms)
    counts = sim.get(cells, "n")
    assert counts.mean() == pytest.approx(1.2, abs=0.05)
    assert counts.var() == pytest.approx(0.84, abs=0.07)
    assert abs(np.corrcoef(counts)[0, 1]) < 0.07


def test_brians_way_of_writing_a_synapse_works(reference):
    net = sn.Network()
    cells, source = net.population("cells", 1, sn.Neuron("g : nS")), net.spike_source("in", 1, 0, [1, 2] * ms)
    rule = sn.Synapse("w : 1", on_pre="w = clip(w + 1, 0, 100) \n g += w*nS", w_max=100)
    net.connect(source, cells, "g", sn.OneToOne(), weight=3, synapse=rule)
    (sim := reference(net)).run(3 * ms)
    assert sim.get(cells, "g") == 9


def test_what_a_neurons_synapses_share_is_stored_once(reference):
    def lengths(rule, **options):
        net = sn.Network()
        cells = net.population("cells", 30, PUPPET)
        net.connect(cells[:20], cells, "n", sn.AllToAll(), weight=0.5, synapse=rule, **options)
        state = reference(net)._loaded.engine.snapshot().state[1]
        return {name: values.shape[1] for name, values in state.items() if " " not in name}

    pairs = STDP(a_plus=0.1, a_minus=0.1, w_max=1)
    assert lengths(pairs) == {"w": 600, "x": 20, "y": 30}
    assert lengths(pairs, tau_plus=sn.Uniform(9 * ms, 20 * ms)) == {"w": 600, "x": 600, "y": 30}
    assert lengths(pairs, delay=np.resize([1, 2], (1, 30)) * ms)["x"] == 40
    assert lengths(TsodyksMarkram()) == {"w": 600, "u": 20, "x": 20}
    assert lengths(RewardSTDP(a_plus=0.1, a_minus=0.1, w_max=1)) == {"w": 600, "c": 600, "x": 20, "y": 30, "d": 30}


def test_the_largest_input_does_not_wrap(simulate):
    net = sn.Network()
    cells, burst = net.population("cells", 1, COUNTER), net.spike_source("in", 3000, np.arange(30_000) % 3000, 1 * ms)
    rule = sn.Synapse(on_pre="w = w_max; output += w", w_max=1.5)
    net.connect(burst, cells, "n", sn.AllToAll(), weight=1e-3, synapse=rule)
    (sim := simulate(net)).run(2 * ms)
    assert sim.get(cells, "n") == 45_000


def test_an_output_past_its_limit_is_an_error(simulate):
    rule, train = sn.Synapse("k : 1", on_pre="k += 1; output += w * k"), [[], [1, 2, 3]]
    with pytest.raises(sn.NumericalError, match=r"synapse 1 was to deliver more than its limit of 0\.5,.* at 2\.6 ms"):
        simulate(paired(rule, train, [[], []], delay=0.5 * ms)).run(9 * ms)
    (sim := simulate(paired(rule, train, [[], []], largest_output=1.5))).run(9 * ms)
    assert sim.get("cells", "n")[0, 1] == 3


def test_a_variable_that_turns_nan_is_an_error(simulate):
    sim = simulate(paired(sn.Synapse(on_post="w += log(-w)", w_max=1), [[], []], [[], [4]]))
    with pytest.raises(sn.NumericalError, match=r"'w' became NaN in projection 'p', synapse 1, realization 0, at 4\.1"):
        sim.run(9 * ms)


def listed(order=slice(None), **options):
    net = sn.Network()
    cells = net.population("cells", 4, sn.models.LIFExp(), i_ext=[2, 3, 4, 5] * nA)
    edges = {"pre": [2, 0, 3, 0, 1], "post": [1, 3, 1, 1, 3], "weight": [3, 1, 5, 7, 2], "delay": [0.3, 0.1, 0, 2, 1]}
    pre, post, weight, delay = (np.array(each)[order] for each in edges.values())
    rule = STDP(a_plus=0.1 * pA, a_minus=0.1 * pA, w_max=20 * pA)
    given = {"weight": weight * pA, "delay": delay * ms, "synapse": rule, "name": "p"}
    net.record(net.connect(cells, cells, "i_e", sn.Edges(pre, post), **given, **options)[[3, 1]], "w", every=10 * ms)
    return net


def test_get_set_and_recordings_follow_the_order_of_connections(simulate):
    sim = simulate(net := listed(), 2)
    made = sim.connections("p")
    assert [x.tolist() for x in (made.pre, made.weight, made.delay)] == [
        [2, 0, 3, 0, 1],
        [3, 1, 5, 7, 2],
        [0.3, 0.1, 0, 2, 1],
    ]
    sim.set("p", "weight", [[1, 2, 3, 4, 5], [6, 7, 8, 9, 10]] * pA)
    sim.set(net["p"][[4, 0]], "w", [11, 12] * pA)
    assert sim.get("p", "weight").tolist() == [[12, 2, 3, 4, 11], [12, 7, 8, 9, 11]]
    assert sim.connections("p", 1).weight.tolist() == [12, 7, 8, 9, 11]
    assert sim.run(1 * ms).trace("p").values.tolist() == [[[4, 2]], [[9, 7]]]
    sim.set("p", "weight", "w/2 + a_plus*10")
    assert sim.get("p", "w")[0].tolist() == [7, 2, 2.5, 3, 6.5]
    sim.set("p", "weight", np.arange(16).reshape(4, 4) * pA)
    assert sim.get(net["p"][:2], "w")[0].tolist() == [9, 3]


def test_the_order_of_edges_changes_no_draw(simulate):
    order = [3, 0, 4, 2, 1]
    sims = [simulate(listed(each, a_plus=sn.Uniform(0 * pA, 1 * pA))) for each in (slice(None), order)]
    for sim in sims:
        sim.run(20 * ms)
    assert np.array_equal(sims[0].get("p", "w")[:, order], sims[1].get("p", "w"))


def test_learning_can_be_switched_off_and_on(simulate):
    sim = simulate(listed(), 2)
    start = sim.get("p", "w")
    sim.set("p", "learning", sn.PerRealization([False, True]))
    sim.run(15 * ms)
    assert (sim.get("p", "w") == start).all(axis=1).tolist() == [True, False]
    assert np.array_equal(*sim.get("p", "x") > 0)
    sim.set("p", "learning", True)
    sim.run(15 * ms)
    assert (sim.get("p", "w") != start).all()


def test_normalizing_gives_each_target_its_total(simulate):
    sim = simulate(listed(), 2)
    sim.normalize("p", sn.PerRealization([30, 60] * pA))
    np.testing.assert_allclose(sim.get("p", "w"), [[6, 10, 10, 14, 20], [12, 20, 20, 20, 20]], rtol=1e-6)
    sim.set("p", "w", [0, 1, 0, 0, 3] * pA)
    sim.normalize("p", [1, 2, 3, 8] * pA)
    assert sim.get("p", "w")[1].tolist() == [0, 2, 0, 0, 6]


def test_new_bounds_and_weights_rescale_the_delivery(simulate):
    scaled = sn.Synapse("x : 1", on_pre="output += w * x; x = 1", start={"x": 1})
    sim = simulate(paired(scaled, [[1, 3]], [[]], weight=1e-3))
    sim.run(2 * ms)
    sim.set("p", "weight", 1e6)
    sim.run(2 * ms)
    assert sim.get("cells", "n") == 1e6
    sim = simulate(paired(sn.Synapse(on_pre="w *= 1e9", w_max=1), [[1, 2]], [[]], delay=1 * ms))
    sim.run(1.5 * ms)
    sim.set("p", "w_max", 4096)
    sim.run(2 * ms)
    assert sim.get("cells", "n") == 4096.5


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("weight", 21 * pA, "21 pA, outside its bounds of 0 pA to 20 pA"),
        ("w", [1, 1, -1, 1, 1] * pA, "outside its bounds"),
        ("weight", [1, 2] * pA, "5 values"),
        ("w_max", 6 * pA, "7 pA, outside"),
        ("w_max", [9, 9, 9, 9, 10] * pA, "one value"),
        ("tau_plus", [9, 9, 9, 9, 10] * ms, "stored once for each neuron"),
        ("tau_plus", sn.Sampled([1, 2] * ms, every=1 * ms), "hold still"),
        ("y", [1, 2, 3, 4, 5], "once for each target"),
        ("a_plus", -1 * pA, "must not be below 0"),
        ("delay", -1 * ms, "negative"),
        ("a_pls", 1 * pA, "Did you mean 'a_plus'"),
    ],
)
def test_a_refused_change_changes_nothing(reference, name, value, message):
    sim, untouched = reference(listed()), reference(listed())
    with pytest.raises(sn.InputError, match=message):
        sim.set("p", name, value)
    assert sim.run(21 * ms).digest() == untouched.run(21 * ms).digest()


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (lambda: STDP(a_plus=1, a_minus=-1, w_max=1), {}, "a_minus must not be below 0"),
        (lambda: STDP(a_plus=1, a_minus=1, multiplicative=True), {}, "needs a finite w_max"),
        (lambda: STDP(a_plus=1 * nS, a_minus=1 * nS, w_max=1 * nS), {}, "w_min of this synapse takes no unit"),
        (lambda: STDP(a_plus=1, a_minus=1, w_max=0.4), {}, "outside its bounds"),
        (lambda: STDP(a_plus=1, a_minus=1, w_min=2, w_max=1), {}, "above its w_max"),
        (lambda: STDP, {}, "Call it"),
        (lambda: TsodyksMarkram(U=1.5), {}, "above 1"),
        (TsodyksMarkram, {"tau_rec": "-rand()*ms"}, "'tau_rec' of projection 'p' must not be below 0"),
        (TsodyksMarkram, {"U": "1/N"}, "write N_pre or N_post"),
        (TsodyksMarkram, {"modulator": "cues"}, "no on_modulator"),
        (lambda: None, {"wieght": 1}, "Did you mean 'weight'"),
        (lambda: sn.Synapse(on_pre="output += w * i"), {}, "no i or N"),
        (lambda: sn.Synapse("x : 1", on_pre="x = m_post"), {}, "Did you mean 'n_post'"),
    ],
)
def test_a_bad_synapse_names_the_cause(reference, make, options, message):
    with pytest.raises(sn.InputError, match=message):
        reference(paired(make(), [[1]], [[2]], **options))


def test_no_synapses_at_all(simulate):
    net, rule = sn.Network(), RewardSTDP(a_plus=1 * pA, a_minus=1 * pA, w_max=9 * pA)
    cells = net.population("cells", 4, sn.models.LIFExp(), i_ext=5 * nA)
    none = net.connect(cells, cells, "i_e", sn.FixedProbability(0), weight=1 * pA, synapse=rule, modulator=cells)
    net.record(none, "w", every=1 * ms)
    sim = simulate(net, 2)
    assert sim.run(5 * ms).trace(none).values.shape == (2, 5, 0)
    sim.set(none, "weight", 2 * pA)
    sim.normalize(none, 1 * pA)
    assert sim.get(none, "c").shape == sim.get(none, "weight").shape == (2, 0)
    assert not len(sim.connections(none))


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-5), ("float64", 1e-10)])
def test_slow_and_equal_decays_drive_a_weight_exactly(simulate, precision, tolerance):
    equations = "dx/dt = r - k*x : 1 \n dy/dt = r - q*y : 1 \n dw/dt = a*(x + x*y) - q*w : 1"
    rule = sn.Synapse(equations, {"r": 100 * Hz, "a": 10 * Hz, "k": 0 * Hz, "q": 0 * Hz}, on_pre="x += 1", w_max=5)
    ks, qs = np.array(list(product([0, 1e-20, 1e-9, 1e-3, 0.1, 0.11, 3], repeat=2))).T
    sim = simulate(paired(rule, [[2]] * len(ks), [[]] * len(ks), k=ks / ms, q=qs / ms), precision=precision)
    sim.run(12 * ms)

    def rates(_, state):
        x, y, w = state.reshape(3, -1)
        return np.concatenate([0.1 - ks * x, 0.1 - qs * y, 0.01 * (x + x * y) - qs * w])

    state = np.repeat([0, 0, 0.5], len(ks))
    for span, jump in (((0, 2), 1), ((2, 12), 0)):
        state = solve_ivp(rates, span, state, "DOP853", rtol=1e-13, atol=1e-16).y[:, -1]
        state[: len(ks)] += jump
    assert sim.get("p", "w")[0] == pytest.approx(state[-len(ks) :], rel=tolerance)


def test_a_new_weight_can_follow_from_any_of_the_synapses_names(reference):
    sim = reference(paired(STDP(a_plus=0.1, a_minus=0.1, w_max=3), [[1]], [[]], weight=sn.PerRealization([1, 2])), 2)
    sim.set("p", "w", "w_max / 2")
    assert sim.get("p", "weight").tolist() == [[1.5], [1.5]]
    with pytest.raises(sn.UnknownNameError, match="was not swept"):
        sim.run(1 * ms).swept("p", "weight")


def test_the_mean_of_no_synapses_is_refused(reference):
    net = paired(STDP(a_plus=0.1, a_minus=0.1, w_max=3), [[1]], [[]])
    net.record(net["p"][:0], "w", mean=True)
    with pytest.raises(sn.InputError, match="no junctions or synapses to average"):
        reference(net)


@pytest.mark.parametrize("given", [{"equations": "weight : 1"}, {"on_post": "weight += 0.1", "w_max": 1}])
def test_weight_never_becomes_a_second_variable(given):
    with pytest.raises(sn.EquationError, match="'w'"):
        paired(sn.Synapse(**given), [[1]], [[]])
