"""Clock-driven synapses against what NEST and Brian2 give. Their side is in peers/."""

import json
from pathlib import Path

import numpy as np
import pytest

import spikenet as sn
from spikenet.synapses import NMDA, STDP, Clopath, GraupnerBrunel
from spikenet.units import Hz, ms, mV, nS, pA, pF, second

NEST, BRIAN = (
    json.loads((Path(__file__).parent / "peers" / f"{name}.json").read_text())
    for name in ("nest_models", "brian_synapses")
)


def puppets(net, name, size, equations, ids, times):
    """Cells that spike at the given times."""
    steps = np.rint(np.array(times) / net.dt.magnitude).astype(int)
    cue = np.zeros((steps.max() + 1, size))
    cue[steps - 1, ids] = 1
    model = sn.Neuron(equations + "\n cue : 1", threshold="cue > 0", spikes="while_true")
    return net.population(name, size, model, cue=sn.Sampled(cue, every=net.dt))


def nest_s_stdp(case, **options):
    step, (mu_plus, mu_minus) = 0.1 * abs(case["w_max"]), case["mu"]
    options |= {"w_min" if case["w_max"] < 0 else "w_max": case["w_max"], "mu_plus": mu_plus, "mu_minus": mu_minus}
    return STDP(tau_plus=15 * ms, a_plus=step, a_minus=1.2 * step, multiplicative=True, by_magnitude=True, **options)


def test_dendritic_stdp_delivers_nest_s_weights_of_either_sign(reference):
    """In some of the cases, spikes of both sides reach the synapse at the same instant."""
    net, cases = sn.Network(dt=0.5 * ms), NEST["stdp"]
    source, cells = (
        net.spike_source("pre", 1, 0, NEST["pre"] * ms),
        puppets(net, "cells", len(cases), "n : 1", slice(None), NEST["post"]),
    )
    for k, case in enumerate(cases):
        given = {"weight": 0.3 * case["w_max"], "delay": case["delay"] * ms}
        net.connect(source, cells[k], "n", sn.OneToOne(), **given, synapse=nest_s_stdp(case, dendritic=True))
    net.record(cells, "n")
    delivered = np.diff(reference(net).run(99 * ms).trace(cells).values[0], axis=0, prepend=0)
    for k, case in enumerate(cases):
        arrivals = np.rint((np.array(NEST["pre"]) + case["delay"]) * 2).astype(int)
        np.testing.assert_allclose(delivered[arrivals, k], case["weights"], atol=2e-5)


def test_event_driven_stdp_by_magnitude_mirrors_a_positive_weight(reference):
    net = sn.Network(dt=0.1 * ms)
    source, cell = net.spike_source("pre", 1, 0, [1, 4] * ms), puppets(net, "cell", 1, "n : 1", 0, [2, 5])
    for name, top in (("up", 10), ("down", -10)):
        rule = nest_s_stdp({"w_max": top, "mu": [0.4, 1]})
        net.connect(source, cell, "n", sn.OneToOne(), weight=0.3 * top, synapse=rule, name=name)
    sim = reference(net)
    sim.run(6 * ms)
    assert sim.get("up", "w") == -sim.get("down", "w") > 4


def test_clopath_s_cell_and_rule_follow_nest_s(reference):
    net, expected = sn.Network(), NEST["clopath"]
    cell = net.population("cell", 1, sn.models.AdExClopath(), i_ext=300 * pA)
    source, kicks = (
        net.spike_source("pre", 1, 0, (np.array(NEST["pre"]) - 0.1) * ms),
        net.spike_source("kicks", 1, 0, [14, 34, 54] * ms),
    )
    net.connect(kicks, cell, "v", sn.OneToOne(), weight=120 * mV, delay=1 * ms)
    rule = Clopath(a_ltp=8e-5 * mV, a_ltd=14e-5 * mV, w_max=100 * mV)
    net.record(
        net.connect(source, cell, "v", sn.OneToOne(), weight=0.2 * mV, delay=0.1 * ms, synapse=rule, name="p"), "w"
    )
    net.record(cell, "u", every=2 * ms)
    net.record_spikes(cell)
    result = reference(net).run(60.1 * ms)
    np.testing.assert_allclose(result.spikes(cell).times, expected["spikes"], atol=1e-6)
    errors = abs(result.trace(cell).values[0, 1:, 0] - expected["v"][:30])
    assert np.median(errors) < 0.001 and errors.max() < 0.25  # NEST's input arrives two steps later.
    weights = result.trace("p").values[0, np.rint(np.array(NEST["pre"][:5]) * 10).astype(int), 0]
    # NEST's delayed voltages start at 0 mV, which depresses at the first spike.
    np.testing.assert_allclose(np.diff(weights), np.diff(expected["weights"][:5]), rtol=0.005)


def test_homeostasis_scales_depression_by_the_mean_depolarization(reference):
    net = sn.Network()
    for name, u_ref_squared in (("plain", None), ("scaled", 50 * mV**2)):
        model = sn.models.AdExClopath(u_ref_squared=u_ref_squared, u_delay=0 * ms)
        net.population(name, 1, model, u_slow=-60.6 * mV, u_minus=-60.6 * mV, v=-60.6 * mV)
    sim = reference(net)
    sim.run(0.1 * ms)
    assert [sim.get(name, "ltd")[0, 0] for name in ("plain", "scaled")] == pytest.approx([10, 20], rel=1e-3)


def test_nmda_depolarizes_a_cell_as_nest_s_does(reference):
    net, expected = sn.Network(), NEST["nmda"]
    model = sn.models.LIFConductance(c_m=500 * pF, g_l=25 * nS, e_l=-70 * mV, v_th=0 * mV)
    model = model.extended("g_nmda : nS \n i_ext = -g_nmda * v / (1 + exp(-0.062*v/mV) / 3.57) : pA")
    source, cell = net.spike_source("pre", 1, 0, expected["source"] * ms), net.population("cell", 1, model)
    net.connect(source, cell, "g_nmda", sn.OneToOne(), weight=200 * nS, delay=1 * ms, synapse=NMDA())
    net.record(cell, "v", every=2 * ms)
    assert len(expected["source"]) > 1 and expected["v"][-1] > -50
    np.testing.assert_allclose(reference(net).run(40.1 * ms).trace(cell).values[0, 1:, 0], expected["v"], atol=0.06)


def like_brian_s(net, name, synapse, delay=None, **values):
    sources = net.spike_source(f"into {name}", 3, BRIAN["pre"][0], BRIAN["pre"][1] * ms)
    cells = puppets(net, name, 2, BRIAN["cell"], *BRIAN["post"])
    edges = sn.Edges([0, 0, 1, 1, 2, 2], [0, 1] * 3)
    return net.connect(sources, cells, "g", edges, weight=BRIAN["weights"], delay=delay, synapse=synapse, **values)


@pytest.mark.parametrize("name", BRIAN["cases"])
def test_brian_s_text_gives_brian_s_values(reference, name):
    net, case = sn.Network(), dict(BRIAN["cases"][name])
    delay = {pathway: time * ms for pathway, time in case.pop("delay", {}).items()}
    like_brian_s(net, name, sn.Synapse(case.pop("model", ""), **case), delay or None)
    for variable in BRIAN[name]:
        net.record(name, variable, every=2 * ms)
    result = reference(net).run(30 * ms)
    for variable, expected in BRIAN[name].items():
        np.testing.assert_allclose(result.trace(name, variable).values[0], expected, atol=1e-5)


def test_calcium_moves_the_efficacy_as_in_brian(reference):
    net, rho = sn.Network(), np.array(BRIAN["weights"])
    rule = GraupnerBrunel(sigma=0, tau=5 * second)
    plastic = like_brian_s(net, "cells", rule, 1 * ms, rho=rho)
    held = like_brian_s(net, "held", GraupnerBrunel(), rho=rho, learning=False)
    net.record("held", "g", every=1 * ms)
    sim = reference(net)
    first = sim.run(30 * ms).trace("held").values[0, 1]
    np.testing.assert_allclose(sim.get(plastic, "rho")[0], BRIAN["rho"], atol=2e-3)
    np.testing.assert_allclose(sim.get(held, "rho")[0], rho, rtol=1e-6)
    np.testing.assert_allclose(first, (rho * (0.2 + 0.8 * rho))[:4].reshape(2, 2).sum(axis=0), rtol=1e-6)


def test_calcium_brings_the_noise_of_the_paper(reference):
    net = sn.Network(dt=1 * ms)
    cells = net.population("cells", 70, sn.Neuron("g : 1", threshold="g > 1"))
    rule = GraupnerBrunel(gamma_d=0, gamma_p=0, tau_ca=100 * second)
    plastic = net.connect(
        cells, cells, "g", sn.AllToAll(), weight=1, synapse=rule, c=sn.PerRealization([0.5, 1.1, 2]), rho=0.5
    )
    sim = reference(net)
    sim.run(15 * ms)
    np.testing.assert_allclose(sim.get(plastic, "rho").std(axis=1), 2.8284 * np.sqrt(np.arange(3) * 1e-4), rtol=0.03)


def all_rules():
    net = sn.Network()
    sources = net.poisson_source("sources", 4, 900 * Hz)
    model = sn.models.AdExClopath(v_t_max=-45 * mV).extended("g_nmda : nS \n i_ext = -g_nmda * v : pA")
    cells = net.population("cells", 3, model)
    rules = {
        "clopath": Clopath(a_ltp=sn.PerRealization([1e-4, 1e-3] * mV), a_ltd=1e-3 * mV, w_max=9 * mV),
        "calcium": GraupnerBrunel(calcium_delay=1 * ms),
        "dendritic": STDP(a_plus=0.1 * mV, a_minus=0.1 * mV, w_max=9 * mV, dendritic=True),
    }
    for name, rule in rules.items():
        delay = sn.Uniform(0.1 * ms, 1 * ms)
        net.connect(sources, cells, "v", sn.AllToAll(), weight=4 * mV, delay=delay, synapse=rule, name=name)
    net.connect(sources, cells, "g_nmda", sn.AllToAll(), weight=1 * nS, synapse=NMDA())
    net.record(cells, "v")
    return net


def test_the_rules_keep_the_promise_through_a_checkpoint(reference, fast, tmp_path):
    sim = reference(all_rules())
    sim.run(4 * ms)
    sim.save(tmp_path / "half.h5")
    resumed = sn.Simulation.load(tmp_path / "half.h5", **fast.keywords)
    assert resumed.run(6 * ms).digest() == sim.run(6 * ms).digest()
    for name, variable in (("clopath", "w"), ("calcium", "rho"), ("dendritic", "w")):
        np.testing.assert_array_equal(found := resumed.get(name, variable), sim.get(name, variable))
        assert len(np.unique(found)) > 12


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (lambda: STDP(a_plus=1, a_minus=1, dendritic=True), "give a longer delay"),
        (lambda: STDP(a_plus=1, a_minus=1, by_magnitude=True), "needs w_max"),
        (lambda: STDP(a_plus=1, a_minus=1, mu_plus=0.5), "multiplicative=True"),
        (lambda: sn.Synapse(on_pre="w += 1", delays={"pre": "2*delay"}), "first of on_pre"),
        (lambda: sn.Synapse(on_post="w += 1", delays={"post": "t"}), "only delay and dt"),
        (lambda: sn.Synapse(on_post="w += 1", delays={"post": 1 * ms}), "expressions"),
        (lambda: GraupnerBrunel(calcium_delay=-1 * ms), "negative"),
        (lambda: Clopath(a_ltp=1, a_ltd=1), "ltp_post"),
    ],
)
def test_bad_rules_are_refused(reference, rule, message):
    net = sn.Network()
    cells = net.population("cells", 1, sn.Neuron("g : 1", threshold="g > 1"))
    with pytest.raises(sn.InputError, match=message):
        net.connect(cells, cells, "g", sn.OneToOne(), weight=1, synapse=rule())
        reference(net)
