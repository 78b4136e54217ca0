"""Small models and networks that many tests use."""

import numpy as np

import spikenet as sn
from spikenet.units import Hz, ms, mV, nA, nS, pA, um

COUNTER = sn.Neuron("n : 1")
ALWAYS_FIRING = sn.Neuron("x : 1", threshold="x > -1", reset="x = 0")


def alone(model, size=1, dt=0.1 * ms, **values):
    net = sn.Network(dt)
    return net, net.population("cells", size, model, **values)


def source_into(model, variable, *, times, weight, delay=None, **values):
    net, cells = alone(model, **values)
    source = net.spike_source("in", 1, ids=0, times=times)
    return net, cells, net.connect(source, cells, variable, sn.OneToOne(), weight=weight, delay=delay)


def mixed(record=True):
    """A little of everything, in sizes that fit no vector or group."""
    net = sn.Network()
    noisy = sn.Neuron(
        """
        dv/dt = (drive*(1 + sin(2*pi*40*Hz*t)) - v) / tau + sigma*sqrt(2/tau)*xi : mV (unless refractory)
        dtheta/dt = -theta / slow : mV
        last : ms
        """,
        {"drive": 12 * mV, "tau": 10 * ms, "sigma": 4 * mV, "slow": 5000 * ms},
        threshold="v > 15*mV + theta and t - last > 1*ms",
        reset="v = 2*mV*rand(); theta += 0.1*mV; last = t",
        refractory=1 * ms,
    )
    a = net.population("a", 75, noisy, v=sn.Uniform(0 * mV, 15 * mV), tau=sn.Uniform(5 * ms, 15 * ms))
    wave = sn.Sampled(np.linspace(300, 600, 7 * 33).reshape(7, 33) * pA, every=3 * ms)
    b = net.population("b", 33, sn.models.LIFAlpha(), v=sn.Uniform(-65 * mV, -50 * mV), i_ext=wave)
    c = net.population("c", 130, sn.models.AdEx(), v="v_t - 5*mV*rand()")
    given = net.spike_source("given", 5, ids=[0, 1, 1, 4, 2], times=[0, 1, 1.01, 7, 12] * ms)
    noise = net.poisson_source("noise", 19, np.linspace(0, 9000, 19) * Hz)
    delays = sn.Uniform(0 * ms, 1.2 * ms)
    net.connect(a[:60], a, "v", sn.FixedProbability(0.2), weight=sn.Normal(0.3 * mV, 0.4 * mV), delay=delays)
    net.connect(a, b, "x_e", sn.FixedInDegree(9), weight=40 * pA, delay=0.5 * ms)
    net.connect(b[::2], c, "g_i", sn.FixedOutDegree(40), weight=sn.LogNormal(3 * nS, 2 * nS))
    net.connect(noise, c[10:], "g_e", sn.FixedTotal(300), weight=1.3 * nS)
    net.connect(c, a[[5, 3, 70]], "v", sn.AllToAll(), weight=-0.2 * mV, delay=0.1 * ms)
    net.connect(given, b, "x_i", sn.AllToAll(), weight=-90 * pA, delay=0.3 * ms)
    net.poisson_input(b[3:], "x_e", rate=sn.Sampled([2000, 0, 20_000] * Hz, every=5 * ms), weight=5 * pA)
    net.pulses(c[:40], "i_ext", amplitude=2500 * pA, start=1 * ms, width=3 * ms, period=6.25 * ms, count=3)
    if record:
        for each in (a, b[1:], c, given, noise):
            net.record_spikes(each)
        net.record(a[[9, 2]], "v")
        net.record(c, "g_e*(e_e - v)", every=0.7 * ms, mean=True, start=1 * ms)
        net.record_counts(c[5:], 2.5 * ms)
        net.record_counts(noise, 4 * ms, pooled=True, start=3 * ms, stop=17 * ms)
    return net


def coupled():
    """Spikes, graded sums and every kind of junction in one network."""
    net, rng = sn.Network(dt=0.025 * ms), np.random.default_rng(2)
    sheet = sn.Lattice((7, 6), hexagonal=True, periodic=(True, False), mask=np.arange(42).reshape(7, 6) % 11 > 0)
    muscle = sn.models.NobleLike().extended("dg/dt = -g/(2*ms) : nS \n i_ext = -g*v : pA")
    tissue = net.population("tissue", 42, muscle, v=sn.Uniform(-85 * mV, -70 * mV))
    graded = "ds/dt = (1 - s)/(1 + exp(-v/(2*mV)))/ms - s/(5*ms) : 1 \n g : nS \n i_ext = g*(-75*mV - v) + 9*pA : pA"
    axons = net.population(
        "axons", 19, sn.models.HodgkinHuxley(method="rk4").extended(graded), v="-65*mV + 9*mV*rand()"
    )
    pacers = net.population("pacers", 5, sn.models.LIFDelta(), i_ext=np.linspace(3, 6, 5) * nA)
    gated = net.couple(tissue, sheet, sn.junctions.FourState([90, 30, 50] * nS, sn.junctions.CX43_CX45))
    net.couple(axons, sn.FixedTotal(25), sn.junctions.Rectifying(sn.Uniform(0 * nS, 0.05 * nS), 75 * mV))
    across = net.couple(
        (axons[3:], tissue), sn.Edges([0, 2, 2], [40, 1, 5]), sn.junctions.Ohmic([0.01, 0.02, 0.03] * nS)
    )
    net.sum(axons[1:], "s", axons, "g", sn.AllToAll(), weight=0.01 * nS, self_connections=False)
    net.sum(axons, "s", axons[::2], "g", sn.FixedInDegree(3), weight=sn.Uniform(0 * nS, 0.1 * nS))
    net.connect(pacers, tissue[:6], "g", sn.AllToAll(), weight=rng.integers(100, 300, (5, 6)) * nS, delay=0.2 * ms)
    net.clamp(tissue[sheet[6]], "v", sn.Sampled([-85, -20] * mV, every=2 * ms), stop=5 * ms)
    net.s1_s2(
        axons[:4],
        "j_ext",
        amplitude=0.3 * pA / um**2,
        start=0 * ms,
        width=1 * ms,
        interval=sn.PerRealization([3, 4, 5] * ms),
    )
    for each in (tissue, axons, pacers):
        net.record_spikes(each)
    net.record(gated[::5], "p_OC", every=0.075 * ms)
    net.record(gated, "g", every=1 * ms, mean=True)
    net.record(across, "g * vj")
    net.record(tissue, "i_gap", every=0.5 * ms)
    return net


VOLTAGE_RULE = sn.Synapse(
    """
    dx/dt = -x / tau : 1 (event-driven)
    dc/dt = (x*x - c) / (7*ms) : 1
    last : ms
    count : 1
    """,
    {"tau": 5 * ms, "eta": 3 * pA, "p": 0.7},
    on_pre="output += w * (rand() < p); x += 1; w -= eta * (v_post > v_th_post - 12*mV); last = t",
    on_post="w = clip(w + eta * c * exp((last - t) / (9*ms)) + i_e_post / 1000, 0*pA, w_max); count += v_pre / mV",
    regularly="count *= 0.5 + x/9",
    every=0.7 * ms,
    w_max=300 * pA,
)


def plastic(record=True, shared=True):
    """Every kind of plastic synapse, with all sorts of delays and sources that spike several times in a step."""
    net, rules = sn.Network(), sn.synapses
    a = net.population("a", 70, sn.models.LIFDelta(), v=sn.Uniform(-65 * mV, -50 * mV), i_ext=900 * pA)
    b = net.population("b", 45, sn.models.LIFExp(), v=sn.Uniform(-65 * mV, -50 * mV), i_ext=700 * pA)
    noise = net.poisson_source("noise", 19, np.linspace(0, 4000, 19) * Hz)
    given = net.spike_source("given", 3, ids=[0, 1, 1, 2, 0], times=[0, 1, 1.01, 7, 12] * ms)
    delays, some = sn.Uniform(0 * ms, 1.2 * ms), sn.FixedProbability(0.3)
    amplitudes = {"a_plus": sn.PerRealization([0.05, 0.1, 0.01, 0.2] * mV), "a_minus": 0.04 * mV}
    pairs = rules.STDP(**amplitudes, w_max=sn.PerRealization([0.5, 1, 3, 0.4] * mV))
    start = sn.Uniform(0 * mV, 0.4 * mV)
    net.connect(a[:60], a, "v", some, weight=start, delay=delays, synapse=pairs, shared=shared, name="pairs")
    net.connect(a[60:], a, "v", some, weight=-0.3 * mV, delay=0.2 * ms, name="static")
    depleting = rules.TsodyksMarkram(U=0.2, tau_rec=9 * ms, tau_fac=4 * ms)
    net.connect(noise, b[3:], "i_e", sn.FixedInDegree(4), weight=400 * pA, synapse=depleting, name="short")
    balancing = rules.InhibitorySTDP(eta=2 * pA, w_min=-200 * pA)
    own = {"synapse": balancing, "tau": "9*ms + rand()*ms"}
    net.connect(a, b, "i_i", some, weight=-9 * pA, delay=0.5 * ms, name="inh", **own)
    rewarded = rules.RewardSTDP(a_plus=9 * pA, a_minus=7 * pA, tau_d=5 * ms, baseline=20 * Hz, w_max=90 * pA)
    net.connect(b, b, "i_e", some, weight=30 * pA, delay=0.3 * ms, synapse=rewarded, modulator=given[1:], name="reward")
    sizes = {"a2_plus": 0.1 * mV, "a3_plus": 0.2 * mV, "a2_minus": 0.1 * mV, "a3_minus": 0.05 * mV}
    edges, triplets = sn.Edges([2, 0, 1, 0, 0], [5, 69, 5, 3, 69]), rules.TripletSTDP(**sizes, w_max=9 * mV)
    listed = {"weight": [1, 2, 3, 4, 5] * mV, "delay": [0, 0.4, 2, 0, 0.1] * ms}
    net.connect(given, a, "v", edges, **listed, synapse=triplets, name="triplets")
    net.connect(a[::3], b, "i_e", some, weight=60 * pA, delay=0.1 * ms, synapse=VOLTAGE_RULE, name="voltage")
    if record:
        for each in (a, b):
            net.record_spikes(each)
        net.record(net["triplets"], "w")
        net.record(net["reward"][::7], "c * d * ms + weight", every=0.7 * ms)
        net.record("short", "u * x", every=2 * ms, mean=True)
    return net


def learned_by(sim):
    """The bits of every variable of every plastic projection."""
    parts = sim.network.plastic.items()
    return {(name, x): sim.get(name, x).tobytes() for name, each in parts for x in each.state.model.equations.variables}


def state_of(sim):
    """The bits of every variable and parameter."""
    populations = sim.network.populations.values()
    return {(each.name, name): sim.get(each, name).tobytes() for each in populations for name in each.units}


SWEPT = {
    "uniform": [0.4, 0, -0.3, 1.7] * mV,
    "delay": [0, 0.3, 1.2, 0.1] * ms,
    "over_delays": [50, 0.37, 20, 90] * pA,
    "listed": np.arange(24).reshape(4, 6) ** 2 * 0.01 * mV,
    "graded": [0, 1, 2, 3.3] * pA,
    "drive": [390, 420, 500, 450] * pA,
}


def swept(number=None, shared=True):
    """Every kind of sweep or, with a number, the plain network that has that realization's values."""
    values = {name: sn.PerRealization(each) if number is None else each[number] for name, each in SWEPT.items()}
    net, model = sn.Network(), sn.models.LIFExp().extended("ds/dt = (1 - s)/(5*ms) : 1 \n extra : pA")
    cells = net.population("cells", 50, model, v=sn.Uniform(-60 * mV, -49 * mV), i_ext=values["drive"])
    given = net.spike_source("given", 3, ids=[0, 1, 2, 1], times=[0, 0, 4, 4] * ms)
    rule, delays = sn.FixedProbability(0.2), sn.Uniform(0 * ms, 1 * ms)
    net.connect(cells, cells, "v", rule, weight=values["uniform"], delay=values["delay"], name="uniform")
    net.connect(cells, cells, "i_e", rule, weight=values["over_delays"], delay=delays, name="scaled")
    net.connect(cells, cells, "i_i", rule, weight=sn.Normal(-30 * pA, 5 * pA), delay=values["delay"], name="shifted")
    net.connect(given, cells[:2], "v", sn.AllToAll(), weight=values["listed"], delay=values["delay"], name="listed")
    net.connect(given, cells, "v", rule, weight=values["uniform"], delay=0.2 * ms, name="opening")
    net.connect(cells, cells, "i_e", rule, weight=sn.Uniform(0 * pA, 60 * pA), shared=shared, name="fresh")
    net.sum(cells, "s", cells, "extra", rule, weight=values["graded"], name="graded")
    net.record_spikes(cells)
    net.record_spikes(given)
    net.record(cells[:4], "v + extra/nS", every=0.3 * ms)
    net.record_counts(given, 4 * ms)
    net.record_counts(cells, pooled=True)
    return net


def changed_on_the_way(sim):
    """Every kind of change to `mixed`, with spikes in flight and one that is yet to be sent."""
    rows = len(sim.realizations)
    sim.run(3.1 * ms)
    sim.set("a", "sigma", np.linspace(3, 5, rows)[:, None] * mV)
    sim.set(sim.network["b"][:5], "i_ext", sn.Sampled([700, 100, 900] * pA, every=2 * ms))
    sim.set("c", "v", "v + rand()*mV")
    sim.set("noise", "rate", 3000 * Hz)
    sim.set("a->b.x_e", "weight", sn.PerRealization(np.linspace(10, 500, 9) * pA))
    sim.set("a[0:60]->a.v", "weight", sn.Uniform(0 * mV, 0.01 * mV))
    sim.inject("given", [3, 0], [3.1, 9] * ms)
    return sim
