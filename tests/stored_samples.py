"""The networks in tests/stored/, which together use every feature of format 2, and what is compared of them.

Spikenet 0.1.0 wrote those files with `python stored_samples.py FOLDER`. For each sample there is a checkpoint, the
result of running on from it, and the values that it gave for both.
"""

import signal
import sys
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import numpy as np
import scipy.sparse

import spikenet as sn
from spikenet.units import Hz, cm, mm, mS, ms, mV, nA, nS, pA, pF, pS, second, uA, um, uS, volt

RUN_ON = 3 * ms
COUNTER = {"equations": "n : 1 \n s : mV \n total : pA", "threshold": "rand() < 0.2", "reset": "n += 0"}


def wiring():
    net, rng = sn.Network(), np.random.default_rng(1)
    a = net.population("a", 24, sn.Neuron(**COUNTER), s=sn.Uniform(0 * mV, 2 * mV))
    b = net.population('b é/"', 9, sn.Neuron(**COUNTER), s="i*mV/N + randn()*mV")
    line = net.population("line", 12, sn.Neuron(**COUNTER))
    sheet = sn.Lattice((6, 4), hexagonal=True, periodic=True, spacing=100 * um)
    net.place(a, sheet)
    net.place(b, box=[0.3, 0.2, 0.1] * mm, periodic=[True, False, False])
    net.place(line, np.arange(12) * 0.1 * 0.7 * mm)
    matrix = scipy.sparse.random(24, 9, 0.1, random_state=2, format="csr")
    edges = sn.Edges([3, 0, 3, 8], [1, 1, 1, 8])
    rules = {
        "all": (b, a[:3], sn.AllToAll(), rng.normal(size=(9, 3)), rng.uniform(0, 1, (9, 1)) * ms),
        "one": (a[[7, 2, 11]], b[8:2:-2], sn.OneToOne(), [1, 2, 3], 0.25 * ms),
        "probability": (a, a, sn.FixedProbability(0.2), sn.Normal(1, 0.3), sn.Uniform(0 * ms, 0.001 * second)),
        "in": (a, a[::2], sn.FixedInDegree(3), sn.LogNormal(-1, 0.5), sn.TruncatedNormal(1 * ms, 1 * ms, 0.2 * ms)),
        "out": (b, a, sn.FixedOutDegree(4), sn.TruncatedNormal(0, 1, 2, 2.1), "rand()*ms"),
        "total": (a, a, sn.FixedTotal(40), "1 + randn()", None),
        "edges": (b, b, edges, sn.TruncatedNormal(0, 1, high=-3), [0.3, 0, 0.1, 0.2] * ms),
        "pattern": (a, b, matrix != 0, 0.5, None),
        "matrix": (a, b, matrix, matrix.tocoo().data, None),
        "lattice": (a, a, sheet, "d/mm", None),
        "cut-off": (a, a, sn.ByDistance(1, within=100 * um), 1, None),
        "cut-off in text": (a, a, sn.ByDistance("d <= 100*um"), 1, None),
        "cut-off in a weight": (line, line, sn.AllToAll(), "where(d <= 70*um, 1, 2)", "(d // (70*um)) * 0.1*ms"),
        "gaussian": (b, b, sn.ByDistance("exp(-(d/r)**2)", 0.2 * mm, {"r": 0.15 * mm}), "exp(-d/mm)", "d/(0.2*mm/ms)"),
        "swept": (a, b, sn.FixedProbability(0.3), sn.PerRealization([1, 2, 0]), sn.PerRealization([0, 0.2, 1] * ms)),
        "swept list": (b, b, edges, sn.PerRealization(rng.uniform(size=(3, 4))), None),
    }
    for name, (pre, post, rule, weight, delay) in rules.items():
        net.connect(pre, post, "n", rule, weight=weight, delay=delay, self_connections=False, name=name)
    for _ in range(2):
        net.connect(a[:20], line, "n", sn.FixedProbability(0.1), weight=sn.Uniform(0, 1), shared=False)
    net.sum(a, "s", a, "total", sn.AllToAll(), weight=0.1 * nS, self_connections=False)
    net.sum(a, "s", b, "total", sn.FixedInDegree(2), weight=sn.Uniform(0 * nS, 1 * nS), name="drawn sum")
    net.sum(b, "s", b, "total", edges, weight=sn.PerRealization([1, 2, 3] * nS), name="swept sum")
    for each in (a, b, line):
        net.record(each, "n + total/pA", every=0.5 * ms)
    sim = sn.Simulation(net, 3, seed=2**100 + 1, device="reference", division_size=2)
    sim.run(1 * ms)
    sim.set("probability", "weight", sn.Uniform(0, 3))
    sim.set("total", "weight", "2*rand()")
    sim.set("one", "weight", [[1, 2, 3], [4, 5, 6], [7, 8, 9]])
    sim.run(0.5 * ms)
    sim.set("all", "weight", rng.normal(size=(9, 3)))
    sim.set("out", "weight", sn.PerRealization([0.1, 0.2, 0.3]))
    sim.set("pattern", "weight", 0.7)
    sim.set("lattice", "weight", "(d <= 100*um) + 1")
    sim.set("drawn sum", "weight", sn.Normal(0.001 * uS, 0.1 * nS))
    return sim


def cells():
    net, models = sn.Network(0.025 * ms), sn.models
    given = net.spike_source("given", 3, ids=[0, 1, 1, 2, 0], times=[0, 1, 1.01, 3, 50] * ms)
    noise = net.poisson_source("noise", 4, sn.Sampled([[1, 2, 3, 4], [9, 0, 9, 0]] * Hz * 1000, every=2.5 * ms))
    net.spike_source("silent", 2)
    start, drive = sn.Uniform(-65 * mV, -0.05 * volt), sn.PerRealization([[1, 2], [3, 4], [5, 6]] * nA)
    waves = sn.Sampled(np.arange(18).reshape(3, 3, 2) * 0.3 * nA, every=1.5 * ms)
    built_in = {
        "LIFDelta": (models.LIFDelta(tau_m=sn.PerRealization([0.01, 0.007, 30] * second)), "v", 2 * mV, drive),
        "LIFExp": (models.LIFExp(tau_m=sn.Normal(10 * ms, 1 * ms), refractory=[1, 0.3] * ms), "i_e", 1 * nA, waves),
        "LIFAlpha": (models.LIFAlpha(), "x_e", 90 * pA, 4 * nA),
        "LIFConductance": (models.LIFConductance(), "g_i", 50 * nS, [3, 4] * nA),
        "AdEx": (models.AdEx(), "g_e", 20 * nS, "(3 + rand())*nA"),
        "TraubMiles": (models.TraubMiles(), "g_e", 20 * nS, 1 * nA),
        "HodgkinHuxley": (models.HodgkinHuxley(), "v", 1 * mV, 20 * pA),
        "Noble1962": (models.Noble1962(method="euler_gates_first"), "v", 1 * mV, 0 * nA),
        "NobleLike": (models.NobleLike(), "v", 1 * mV, 5 * nA),
        "observed": (models.NobleLike().extended("dq/dt = abs(j_na) : nC/cm**2"), "v", 1 * mV, 5 * nA),
    }
    for name, (model, variable, weight, current) in built_in.items():
        made = net.population(name, 2, model, v=start, i_ext=current)
        net.connect(noise, made, variable, sn.FixedInDegree(2), weight=weight, delay=0.2 * ms)
        net.record(made, "v", every=0.25 * ms)
        net.record_spikes(made)
    simple = net.population("Izhikevich", 2, models.Izhikevich(noise=2), i_ext=30)
    net.connect(given, simple, "i_syn", sn.AllToAll(), weight=3, delay=1.5 * ms)
    net.population("Poisson", 3, models.Poisson(2000 * Hz))
    net.poisson_input(net["LIFExp"][1], "i_i", rate=5000 * Hz, weight=sn.Normal(-5 * pA, 1 * pA), name="background")
    net.pulses("LIFAlpha", "tau_m", amplitude=5 * ms, start=1 * ms, width=0.5 * ms, period=1.5 * ms, count=2)
    density = {"amplitude": 9 * uA / cm**2, "start": 0 * ms, "width": 0.5 * ms, "period": 1 * ms, "count": 2}
    net.s1_s2("HodgkinHuxley", "j_ext", **density, interval=sn.PerRealization([1, 2, 3] * ms))
    steps = sn.Sampled([-85, -20] * mV, every=3 * ms)
    net.clamp(net["Noble1962"][:1], "v", steps, start=1 * ms, stop=4 * ms, name="clamp")
    net.record_spikes(given)
    net.record_spikes(net["Poisson"][[2, 0]], start=1 * ms, stop=4 * ms)
    net.record(simple, "v", mean=True, start=2.5 * ms, stop=4 * ms)
    net.record_counts(noise, 0.75 * ms)
    net.record_counts(noise[1:], pooled=True, start=0.5 * ms)
    sim = sn.Simulation(net, [2, 0], seed=3, device="reference")
    sim.run(2 * ms)
    sim.set("LIFAlpha", "v_th", [[-51], [-52]] * mV)
    sim.set(net["AdEx"][1], "i_ext", sn.Sampled([0, 9] * nA, every=1 * ms))
    sim.set("LIFConductance", "v", "v + rand()*mV")
    sim.set("TraubMiles", "g_l", sn.Uniform(0.04 * mS / cm**2, 0.06 * mS / cm**2))
    sim.set("Poisson", "rate", sn.PerRealization([500, 1000, 3000] * Hz))
    sim.set("background", "rate", 9000 * Hz)
    sim.set("clamp", "stop", 4.5 * ms)
    sim.inject("silent", [1, 0], [2, 3] * ms)
    sim.inject("given", 2, 2 * ms)
    return sim


def own_models():
    net = sn.Network()
    gate = "dn/dt = (1/(1 + exp(-v/(9*mV))) - n) / ms : 1 \n dv/dt = (20*mV - v*(1 + 9*n)) / (5*ms) : mV"
    conductance = "dv/dt = (-v + g*(30*mV - v)) / tau : mV \n g : 1"
    models = {
        "exact": sn.Neuron("dv/dt = (u - v)/tau + mV*xi/sqrt(ms) : mV \n du/dt = -u/second : mV", {"tau": 2 * ms}),
        "exponential_euler": sn.Neuron(conductance, {"tau": 2 * ms}),
        "rush_larsen": sn.Neuron(gate),
        "euler": sn.Neuron("dv/dt = -v*g/ms : mV \n dg/dt = -g/(5*ms) : 1", start={"g": 3}),
        "noisy": sn.Neuron("dv/dt = v*xi/sqrt(100*ms) : mV"),
        "named rush_larsen": sn.Neuron(gate + "\n dq/dt = abs(v)/ms : mV", method="rush_larsen"),
        "named rk4": sn.Neuron(gate, method="rk4"),
        "named exponential_euler": sn.Neuron(gate, method="exponential_euler"),
        "crossing": sn.Neuron("dv/dt = 9*mV/ms*cos(t*5/ms) : mV", threshold="v > 5*mV"),
        "refractory": sn.Neuron("dv/dt = mV/ms : mV", threshold="v > 5*mV", refractory=0.3 * ms),
        "random": sn.Neuron("v : mV", threshold="rand() < 0.6"),
        "constant": sn.Neuron("v : mV", threshold="True", refractory="tau", parameters={"tau": 0.5 * ms}),
        "updated": sn.Neuron(
            "v : mV \n last : ms \n k : 1 (constant)",
            update="v += k*mV",
            threshold="v > 9*mV",
            reset="v = (t - last)*mV/ms; last = t",
            start={"k": "1 + i"},
        ),
        "pulsed": sn.Neuron("dv/dt = current/c : mV", {"current": 0 * pA, "c": 100 * pF}),
        "placed": sn.Neuron("v : mV \n near : 1", start={"near": "i*0.1*um <= 0.3*um"}),
    }
    for name, model in models.items():
        made = net.population(name, 4, model, v=[1, 2, 3, 4] * mV)
        net.record(made, "v")
        if model.threshold is not None:
            net.record_spikes(made)
    net.connect("random", "exponential_euler", "g", sn.OneToOne(), weight=0.5)
    for k in range(4):
        net.pulses("pulsed", "current", amplitude=100 * pA, start=(1.5 + 0.25 * k) * ms, width=0.25 * ms)
    net.pulses(net["pulsed"][2:], "current", amplitude=7 * pA, start=3.03 * ms, width=0.14 * ms, period=0.33 * ms)
    sim = sn.Simulation(net, 1, seed=4, device="reference", precision="float64")
    sim.run(1.3 * ms)
    return sim


def tissue():
    net, junctions, rng = sn.Network(0.02 * ms), sn.junctions, np.random.default_rng(3)
    passive = sn.Neuron("dv/dt = (i_gap - 2*nS*(v + 70*mV)) / (100*pF) : mV \n i_gap : pA")
    start = sn.Uniform(-80 * mV, 20 * mV)
    sheet, block, few = (net.population(name, size, passive, v=start) for name, size in (("s", 12), ("b", 8), ("f", 6)))
    other = net.population("o", 3, sn.Neuron("du/dt = inflow / (50*pF) : volt \n inflow : nA"))
    net.place(few, box=[50, 50] * um)
    hexagons = sn.Lattice((3, 4), hexagonal=True, periodic=(True, False), mask=np.arange(12).reshape(3, 4) != 5)
    fast = junctions.Gate(0.1 / ms, 0.1 / mV, 30 * mV, 1, 100 * pS, 10 * pS, 150 * mV)
    slow = junctions.Gate(0.02 / ms, 0.1 / mV, 40 * mV, -1, 100 * pS)
    chain = junctions.markov_chain({"O": "5*nS", "C": "0"}, {("O", "C"): "abs(vj)/mV/second", ("C", "O"): "0.1/ms"})
    gating = "dp/dt = (1/(1 + exp((abs(vj) - 30*mV)/(9*mV))) - p) / (2*ms) : 1 \n g = g_max*p : nS"
    own = sn.Junction(gating, {"g_max": 3 * nS}, largest="g_max", every=0.06 * ms)
    gated = net.couple(sheet, hexagons, junctions.FourState([9, 3, 5] * nS, junctions.CX43_CX45), name="four")
    net.couple(block, sn.Lattice((2, 2, 2)), junctions.Ohmic(rng.uniform(0, 0.005, (3, 2, 2, 2)) * uS), name="block")
    net.couple(block, sn.Lattice(8, periodic=True), own, p=0.5, name="ring")
    net.couple(few, sn.Edges([4, 0], [1, 5]), junctions.SixteenState([4, 6] * nS, fast, slow), name="sixteen")
    net.couple(few, sn.FixedTotal(5), junctions.Rectifying(sn.Uniform(0 * nS, 1 * nS), 75 * mV), name="rectifying")
    net.couple(few, sn.FixedProbability(0.5), chain, name="chain")
    net.couple(few, sn.ByDistance(1, 30 * um), own, g_max="(1 + rand())*nS", name="near")
    net.couple(few, scipy.sparse.eye(6, k=2), junctions.Ohmic(sn.PerRealization([1, 2] * nS)), name="matrix")
    net.couple((few[:3], other), sn.OneToOne(), junctions.Ohmic(1 * nS), ("v", "u"), ("i_gap", "inflow"), name="pair")
    for each in (sheet, block, few):
        net.record(each, "v", every=0.5 * ms)
    net.record(gated[::5], "p_OC", every=0.1 * ms)
    net.record(gated[[7, 1]], "g", every=1 * ms, mean=True)
    net.record("sixteen", "g * vj", every=1 * ms)
    sim = sn.Simulation(net, 2, seed=5, device="reference")
    sim.run(1.04 * ms)
    sim.set(gated[:3], "g_open", 7 * nS)
    sim.set("ring", "p", "p * rand()")
    return sim


def plasticity():
    net, rules = sn.Network(), sn.synapses
    counting = sn.Neuron(
        "dv/dt = (drive - v)/(2*ms) : mV \n do2/dt = -o2/(9*ms) : 1",
        {"drive": sn.Uniform(20 * mV, 40 * mV)},
        threshold="v > 10*mV",
        reset="v = 0*mV; o2 += 1",
    )
    a, b = (net.population(name, size, counting, v="9*mV*rand()") for name, size in (("a", 7), ("b", 5)))
    given = net.spike_source("given", 2, ids=[0, 1, 1, 0], times=[0, 1.9, 1.91, 3] * ms)
    sizes, some = {"a_plus": 0.05 * mV, "a_minus": 0.04 * mV, "w_max": 1 * mV}, sn.FixedProbability(0.4)
    triplets = {"a2_plus": 0.01 * mV, "a3_plus": 0.02 * mV, "a2_minus": 0.01 * mV, "a3_minus": 0.005 * mV}
    own = sn.Synapse(
        "dx/dt = -x/tau : 1 (event-driven) \n last : ms",
        {"tau": 5 * ms, "p": 0.7},
        on_pre="output += w*(rand() < p)*(1 + x); x += 0.1; last = t",
        on_post="w += 0.01*mV*o2_post*x + v_pre/1000",
        w_max=1 * mV,
        largest_output=9 * mV,
        start={"x": 0.2},
        ranges={"p": (0, 1), "tau": (0 * ms, None)},
    )
    kinds = {
        "pairs": (rules.STDP(**sizes), {"w_max": sn.PerRealization([1, 2] * mV), "delay": sn.Uniform(0 * ms, 1 * ms)}),
        "soft": (rules.STDP(**sizes, multiplicative=True, nearest=True), {"shared": False}),
        "triplets": (rules.TripletSTDP(**triplets, w_max=1 * mV), {"delay": sn.PerRealization([0.1, 0.4] * ms)}),
        "inhibitory": (rules.InhibitorySTDP(eta=0.01 * mV, w_max=1 * mV), {"tau": "9*ms + rand()*ms"}),
        "reward": (rules.RewardSTDP(**sizes, tau_d=5 * ms), {"modulator": given[1:], "delay": 0.3 * ms}),
        "short": (rules.TsodyksMarkram(U=0.2, tau_rec=9 * ms, tau_fac=4 * ms), {}),
        "own": (own, {"p": sn.Sampled([0.7, 0.2], every=3 * ms)}),
    }
    for name, (synapse, keywords) in kinds.items():
        net.connect(a, b, "v", some, weight=sn.Uniform(0 * mV, 0.4 * mV), synapse=synapse, name=name, **keywords)
    listed = {"weight": [0.1, 0.2, 0.3] * mV, "delay": [0, 0.4, 0.2] * ms, "tau_plus": [5, 9, 7] * ms}
    net.connect(given, a, "v", sn.Edges([1, 0, 1], [5, 6, 2]), synapse=rules.STDP(**sizes), name="listed", **listed)
    net.record_spikes(b)
    net.record(net["listed"], "w")
    net.record(net["reward"][::3], "c * d * ms + weight", every=0.7 * ms)
    net.record("short", "u * x", every=1 * ms, mean=True)
    sim = sn.Simulation(net, 2, seed=6, device="reference")
    sim.run(2 * ms)
    sim.set("inhibitory", "learning", 0)
    sim.set("short", "weight", sn.Uniform(0 * mV, 2 * mV))
    sim.set("pairs", "tau_minus", 11 * ms)
    sim.normalize("triplets", 0.5 * mV)
    return sim


def bounds():
    """A single bound of zero, and weights that are far from the declared ones."""
    net = sn.Network()
    made = net.population("cells", 2, sn.models.LIFConductance(), i_ext=5 * nA)
    noise = net.poisson_source("noise", 3, 2000 * Hz)
    sizes = {"a_plus": 0.01 * nS, "a_minus": 0.3 * nS}
    kinds = {
        "floor": (sn.synapses.STDP(**sizes, w_min=0 * nS), 0 * nS),
        "ceiling": (sn.synapses.STDP(**sizes, w_max=sn.PerRealization([0, 1] * nS)), 0 * nS),
        "raised": (sn.Synapse(on_post="w *= 1.01", w_max=1 * nS), 1e-12 * nS),
        "grown": (sn.Synapse(on_pre="w *= 30", w_max=1 * nS), 1e-12 * nS),
    }
    for name, (synapse, weight) in kinds.items():
        net.record(net.connect(noise, made, "g_e", sn.AllToAll(), weight=weight, synapse=synapse, name=name), "w")
    net.record(made, "g_e")
    sim = sn.Simulation(net, 2, seed=8, device="reference")
    sim.run(5 * ms)
    sim.set("raised", "weight", 0.5 * nS)
    return sim


def _noisy():
    net = sn.Network()
    grid = sn.Grid(drive=[1, 2] * nA, weight=[0.5, 1] * mV)
    made = net.population("cells", 6, sn.models.LIFDelta(), v=sn.Uniform(-55 * mV, -50 * mV), i_ext=grid["drive"])
    given = net.spike_source("given", 1, ids=0, times=[0, 1, 1.5] * ms)
    net.connect(given, made, "v", sn.AllToAll(), weight=grid["weight"], delay=0.7 * ms)
    net.poisson_input(made, "v", rate=3000 * Hz, weight=0.5 * mV)
    for each in (made, given):
        net.record_spikes(each)
        net.record_counts(each, 0.4 * ms)
    net.record(made[:2], "v")
    return sn.Simulation(net, 4, seed=7, device="reference", division_size=1)


def unstarted():
    return _noisy()


def branches(path):
    sim = _noisy()
    sim.run(1.2 * ms)
    sim.save(path)
    return sn.Simulation.load(path, [9, 5, 6], branch_from=2, device="reference", division_size=2)


def unfinished():
    """Stopped by Ctrl-C with one division at the run's end, one within it, and two at its start."""
    from spikenet.running.run_segment import RunSegment

    sim, deliver = _noisy(), RunSegment.deliver

    def pressing(segment, recorded):
        deliver(segment, recorded)
        if recorded.rows.start == 1 and recorded.chunk.steps.stop == 15:
            signal.raise_signal(signal.SIGINT)

    sim.run(1 * ms)
    with (
        patch.object(RunSegment, "deliver", pressing),
        patch("spikenet.backends.reference.engine._CHUNK_SECONDS", 0),
        suppress(KeyboardInterrupt),
    ):
        sim.run(2 * ms)
    return sim


def held_by(sim):
    """Every variable, parameter, position and edge."""
    net, found = sim.network, {"t": sim.t.m, "realizations": sim.realizations}
    for part in (*net.populations.values(), *net.inputs.values()):
        found |= {f"{part.name}: {name}": sim.get(part, name) for name in part.units}
        if getattr(part, "placement", None):
            found[f"{part.name}: positions"] = sim.positions(part)
    for part in (*net.couplings.values(), *net.plastic.values()):
        if getattr(part, "shared", True):
            found |= {f"{part.name}: {name}": sim.get(part, name) for name in part.state.units}
    for name in (*net.projections, *net.sums, *net.couplings):
        for number in sim.realizations.tolist():
            edges = sim.connections(name, number)
            found[f"{name}: edges in {number}"] = np.stack([edges.pre_ids, edges.post_ids, edges.weight, edges.delay])
    return found


def assert_close(found, expected, share):
    assert found.keys() >= expected.keys()
    for key, values in expected.items():
        np.testing.assert_allclose(found[key], values, share, share * np.abs(values).max(initial=0), err_msg=key)


def recorded_in(result):
    found = {"window": np.array([result.start, result.stop]), "realizations": result.realizations}
    for name in result.spiking:
        for number in result.realizations.tolist():
            spikes = result.spikes(name, number)
            found[f"{name}: spikes in {number}"] = np.stack([spikes.ids, spikes.times])
    for kind, recordings, values in (
        ("trace", result.catalog.traces, result.all_traces()),
        ("counts", result.catalog.counts, result.all_counts()),
    ):
        for number, (recording, each) in enumerate(zip(recordings, values, strict=True)):
            found[f"{result.catalog.names[recording.population]}: {kind} {number}"] = each.values
    return found | {f"{part}: swept {name}": result.swept(part, name) for part, name in result.catalog.sweep}


def write(folder):
    assert not hasattr(sn.version, "NUMERICS_VERSION"), "these are files of 0.1.0"
    for sample in (wiring, cells, own_models, tissue, plasticity, bounds, unstarted, branches, unfinished):
        path = folder / f"{sample.__name__}-checkpoint-2.h5"
        (sample(path) if sample is branches else sample()).save(path)
        sim = sn.Simulation.load(path, device="reference")
        held = held_by(sim)
        result = sim.run(RUN_ON)
        result.save(folder / f"{sample.__name__}-result-2.h5")
        values = {f"held/{key}": each for key, each in held.items()}
        values |= {f"recorded/{key}": each for key, each in recorded_in(result).items()}
        np.savez_compressed(folder / f"{sample.__name__}-values-2.npz", digest=result.digest(), **values)


if __name__ == "__main__":
    write(Path(sys.argv[1]))
