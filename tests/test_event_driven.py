"""Event-driven synapses that their target drives, whose on_post is delayed, or that have several outputs.

Each is compared with the same model made clock-driven, which shares none of that code.
"""

import numpy as np
import pytest

import spikenet as sn
from spikenet.units import Hz, ms, mV, nM, nS

TRACES = "dx/dt = -x / tau : 1 \n dy/dt = -y / (7*ms) : 1 \n"
PAIRS = {"on_pre": "x += 1; w -= 0.02*y", "on_post": "y += 1; w += 0.02*x"}
#: For each: what is given to Synapse, and to connect.
RULES = {
    "rectified": ({"equations": TRACES + "dw/dt = x * max(u_post - 0.5, 0) / (30*ms) : 1", "on_pre": "x += 1"}, {}),
    "signed": ({"equations": TRACES + "dw/dt = x * (u_post - 0.5) / ms : 1", "on_pre": "x += 1"}, {"delay": 1 * ms}),
    "soft": ({"equations": TRACES + "dw/dt = x*y * (1 - w) * u_post / (5*ms) : 1", **PAIRS}, {"x": "0"}),
    "no trace": ({"equations": "dc/dt = -c * u_post / tau : 1", "on_pre": "c += 1; w += 0.01*c"}, {}),
    "reads a sum": ({"equations": TRACES + "dw/dt = x * all_post / (40*ms) : 1", "on_pre": "x += 0.1*all_post"}, {}),
    "one delay": ({"equations": TRACES, **PAIRS}, {"delay": {"pre": 0.5 * ms, "post": 2 * ms}}),
    "many delays": ({"equations": TRACES, **PAIRS}, {"delay": {"post": "(i + 2*j) % 5 * 0.5*ms"}}),
    "derived": (
        {
            "equations": TRACES,
            "on_pre": PAIRS["on_pre"],
            "on_post": {"a": "w += 0.02*x", "b": "y += 1"},
            "delays": {"a": "2*delay - dt", "b": "2*delay"},
        },
        {"delay": "(1 + (i + j) % 3) * 0.5*ms"},
    ),
    "outputs": (
        {"equations": TRACES, "on_pre": "x += 0.3*(1 - x); g += 7*w*x; h_post -= 3*nS*w*(1 - x); n_post += 1"},
        {"delay": "i % 3 * ms"},
    ),
    "all": (
        {
            "equations": TRACES + "dw/dt = x * (1 - w) * (u_post - 0.3) / (5*ms) : 1",
            "on_pre": "x += 1; w -= 0.02*y; h_post += w*x*all_post*nS",
            "on_post": {"a": "w += 0.02*x", "b": "y += 1"},
        },
        {"delay": {"pre": 0.5 * ms, "a": "(i + j) % 3 * ms", "b": 1 * ms}},
    ),
}
CELL = "du/dt = (1.1 - u) / tau : 1 \n g : 1 \n h : nS \n n : 1 \n all : 1"


def network(names, clock_driven=False, size=3, dt=0.25):
    net = sn.Network(dt=dt * ms)
    sources = net.poisson_source("sources", 5, 150 * Hz)
    model = sn.Neuron(CELL, {"tau": 2 * ms}, threshold="u > 1", reset="u = 0")
    for name in names:
        cells = net.population(f"onto {name}", size, model, tau="(2 + 3*i/N) * ms")
        given, values = RULES[name]
        if "all_post" in given["on_pre"]:
            net.sum(cells, "u", cells, "all", sn.AllToAll(), weight=3 / size)
        rule = sn.Synapse(parameters={"tau": 4 * ms}, w_max=1, method="rk4" if clock_driven else None, **given)
        made = net.connect(sources, cells, "g", sn.AllToAll(), weight=0.5, synapse=rule, name=name, **values)
        assert made.is_clock_driven == clock_driven
        net.record(made[:15], "w", every=1 * ms)
        for variable in ("g", "h", "n") if name == "outputs" else "g":
            net.record(cells, variable, every=1 * ms)
    return net


def eventful(sim, names):
    """Two runs, with changes in between that what has passed must not feel."""
    first = sim.run(14 * ms)
    for name in names:
        sim.set(name, "tau", 3 * ms)
        sim.set(name, "learning", sn.PerRealization([1, 0]))
    return sn.Result.concatenate([first, sim.run(8 * ms)])


def test_they_do_what_clock_driven_synapses_do(reference):
    found, expected = (eventful(reference(network(RULES, x), 2, seed=1), RULES) for x in (False, True))
    for owner, variable in [
        *((name, "w") for name in RULES if name != "outputs"),
        *((f"onto {name}", "g") for name in RULES),
        *(("onto outputs", name) for name in "hn"),
    ]:
        values = expected.trace(owner, variable).values
        assert np.ptp(values) > 0.01
        np.testing.assert_allclose(found.trace(owner, variable).values, values, rtol=3e-5, atol=3e-5, err_msg=owner)
    assert {0, 1} <= set(found.trace("signed").values.ravel())  # Its bounds were at work.


def digest_with_all_rules(**options):
    return sn.Simulation(network(["all"], size=70), 2, seed=1, **options).run(12 * ms).digest()


@pytest.fixture(scope="module")
def expected_digest():
    return digest_with_all_rules(device="reference")


def test_every_kernel_equals_the_reference(kernel, expected_digest):
    assert digest_with_all_rules(**kernel) == expected_digest


@pytest.mark.parametrize(("tau", "duration"), [(1e6, 1100), (0.05, 3)])
def test_a_slow_or_a_quick_trace_gives_the_exact_integral(reference, tau, duration):
    net = sn.Network(dt=1 * ms)
    cell = net.population("cell", 1, sn.Neuron("g : 1 \n level : 1", threshold="g > 1"), level=0.3)
    rule = sn.Synapse("dx/dt = -x / tau : 1 \n dw/dt = x * level_post / ms : 1", {"tau": tau * ms}, on_pre="x += 1")
    net.connect(cell, cell, "g", sn.OneToOne(), weight=0, synapse=rule, x=1, name="p")
    sim = reference(net)
    sim.run(duration * ms)
    assert sim.get("p", "w").item() == pytest.approx(-0.3 * tau * np.expm1(-duration / tau), rel=3e-5)


def test_a_tall_peak_of_the_drive_does_not_drown_what_follows(reference):
    net = sn.Network()
    source = net.spike_source("source", 1, 0, [1] * ms)
    cell = net.population("cell", 1, sn.Neuron("g : 1 \n level : 1", update="level = 1"), level=1e8)
    rule = sn.Synapse("dx/dt = -x / (10*ms) : 1 \n dw/dt = x * level_post / (10*ms) : 1", on_pre="x += 1")
    assert not net.connect(source, cell, "g", sn.OneToOne(), weight=0, synapse=rule, name="p").is_clock_driven
    sim = reference(net)
    sim.run(3 * ms)
    assert sim.get("p", "w").item() == pytest.approx(-np.expm1(-0.2), rel=1e-5)


@pytest.mark.parametrize(
    ("factor", "expected", "is_clock_driven"),
    [
        ("exp((v_post + 50*mV) / (2*mV))", np.exp(-1), True),
        ("1 / (1 + exp((-50*mV - v_post) / (2*mV)))", 1 / (1 + np.e), True),
        ("(ca_post / (100*nM))**4", 1, True),
        ("1e-9 * (v_post < -50*mV)", 1e-9, False),
        ("min(x, 0.5) / 4", 0.125, False),
    ],
)
def test_a_further_output_of_any_size_arrives(reference, factor, expected, is_clock_driven):
    net = sn.Network()
    source = net.spike_source("source", 1, 0, [0] * ms)
    cell = net.population("cell", 1, sn.Neuron("g : 1 \n h : 1 \n v : mV \n ca : nM"), v=-52 * mV, ca=100 * nM)
    rule = sn.Synapse("x : 1", on_pre=f"x += 1; h_post += w * {factor}")
    assert net.connect(source, cell, "g", sn.OneToOne(), weight=1, synapse=rule).is_clock_driven == is_clock_driven
    sim = reference(net)
    sim.run(0.3 * ms)
    assert sim.get(cell, "h").item() == pytest.approx(expected, rel=1e-5, abs=0)


def test_an_output_whose_limit_is_stated_can_have_any_form():
    net = sn.Network()
    cells = net.population("cells", 2, sn.Neuron(CELL, {"tau": 2 * ms}, threshold="u > 1"))
    rule = sn.Synapse("", {"largest_n_post": 3}, on_pre="n_post += exp(u_post)")
    assert not net.connect(cells, cells, "g", sn.OneToOne(), weight=1, synapse=rule).is_clock_driven


@pytest.mark.parametrize(
    ("rate", "values"),
    [
        ("x * v_post / mV", {"tau": sn.Uniform(1 * ms, 2 * ms)}),
        ("x * v_post / mV", {"learning": sn.Sampled([1, 0], every=1 * ms)}),
        ("x * v_post * v_pre / mV**2", {}),
        ("(x - 0.5) * v_post / mV", {}),
        ("x * (v_post/mV - w/nS)", {}),
        ("x * sqrt(w/nS) * v_post / mV", {}),
    ],
)
def test_other_rates_advance_on_every_step(rate, values):
    net = sn.Network()
    cells = net.population("cells", 2, sn.models.LIFConductance())
    rule = sn.Synapse(f"dx/dt = -x / tau : 1 \n dw/dt = {rate} * nS/ms : nS", {"tau": 1 * ms}, on_pre="x += 1")
    assert net.connect(cells, cells, "g_e", sn.OneToOne(), weight=1 * nS, synapse=rule, **values).is_clock_driven


def test_the_built_in_rules_are_event_driven():
    net, delay = sn.Network(), sn.Uniform(1 * ms, 2 * ms)
    cells = net.population("cells", 2, sn.models.AdExClopath())
    for rule in (
        sn.synapses.Clopath(a_ltp=1 * mV, a_ltd=1 * mV),
        sn.synapses.STDP(a_plus=1 * mV, a_minus=1 * mV, dendritic=True),
    ):
        assert not net.connect(
            cells, cells, "v", sn.AllToAll(), weight=1 * mV, delay=delay, synapse=rule
        ).is_clock_driven


def test_what_a_target_sums_for_all_cannot_be_set_apart(reference):
    with pytest.raises(sn.InputError, match="give tau to connect as an array"):
        reference(network(["soft"])).set("soft", "tau", sn.Uniform(1 * ms, 2 * ms))


def test_a_further_output_that_outgrows_its_limit_says_how_to_raise_it(reference):
    def delivered(**parameters):
        net = sn.Network()
        source, cell = (
            net.spike_source("source", 1, 0, [0] * ms),
            net.population("cell", 1, sn.Neuron("g : 1 \n h : nS")),
        )
        rule = sn.Synapse("k : 1", parameters, on_pre="k += 1e6; h_post += k*nS")
        net.connect(source, cell, "g", sn.OneToOne(), weight=1, synapse=rule)
        sim = reference(net)
        sim.run(0.3 * ms)
        return sim.get(cell, "h").item()

    with pytest.raises(sn.NumericalError, match=r"1024 nS to h.*largest_h_post"):
        delivered()
    assert delivered(largest_h_post=2e6 * nS) == 1e6


def test_the_target_s_spikes_keep_their_delays_when_these_are_set(reference, tmp_path):
    names, courses = ("one delay", "derived", "soft", "all"), []
    for clock_driven in (False, True):
        sim, parts = reference(network(names, clock_driven), seed=1), []
        for duration, delay in ((6, "((i + j) % 4 + 0.25) * ms"), (0, 4 * ms), (1, 0.25 * ms), (9, 3 * ms), (5, None)):
            parts.append(sim.run(duration * ms))
            for name, which in (
                zip(names, ("post.delay", "delay", "post.delay", "b.delay"), strict=True) if delay else ()
            ):
                sim.set(name, which, delay)
            if duration == 1 and not clock_driven:
                sim.save(tmp_path / "set.h5")
                sim = sn.Simulation.load(tmp_path / "set.h5", device="reference")
        assert (sim.get("derived", "a.delay") == 5.75).all()
        courses.append([sn.Result.concatenate(parts).trace(name).values for name in names])
    np.testing.assert_allclose(*courses, atol=3e-5)
