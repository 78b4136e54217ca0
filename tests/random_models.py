"""Random networks that combine the features of cells, synapses, wiring and sources.

Variables have no units, so that any synapse fits any cell, and all feedback is bounded. `random` is a `random.Random`.
"""

import numpy as np
from hypothesis import note

import spikenet as sn
from spikenet.units import Hz, ms

REALIZATIONS = 3
SIZES = [17, 33, 1, 2, 16, 70]
CELL = """
    dv/dt = (drive + tanh(g + h + total + back) + wave/4 + common + own + extra - v)/(0.7*ms) {noise} : 1 {held}
    dg/dt = -g/(2*ms) : 1
    dh/dt = -h*(1 + tone**2)/(3*ms) : 1
    tone = tanh(v) : 1
    extra = {extra}
    total : 1
    back : 1
    own : 1
    common : 1 (shared)
    wave : 1 (linked)
    count : integer
    armed : boolean
    """
INTEGRATORS = [
    (None, ""),
    ("rk2", ""),
    ("heun", "+ 0.2*v*xi/sqrt(ms)"),
    ("milstein", "+ 0.2*tone*xi/sqrt(ms)"),
    (None, "+ 0.2*xi/sqrt(ms)"),
]
EXTRAS = [
    "series(t - 0.1*ms*(count % 3), i % 2) : 1",
    "0.3*exp((lastspike - t)/ms) + 0.1*not_refractory : 1",
    "0.1*poisson(2) : 1 (constant over dt)",
    "0.2*rand() : 1 (shared)",
    "0.1*(timestep(t, dt) // 3 % 2) + 0.1*arctan(i/N) + (0.1 if armed else 0) : 1",
]
SERIES = sn.Sampled([[0, 0.5], [0.4, -0.2], [0.1, 0.3]], every=0.7 * ms)
STATEMENTS = ["own = 0.3*randn()", "common = 0.4*rand()", "v *= 0.9; count += 2", "old = g; g = h; h = old"]

NMDA = "ds/dt = -s/(5*ms) + x*(1 - s)/(4*ms) : 1 (clock-driven)\ndx/dt = -x/ms : 1 (clock-driven)\n"
BOUNDS = {"w_min": 0, "w_max": 2}
#: Each has the variable that `connect` names, and whether it needs sources that are cells.
SYNAPSES = {
    "static": ("v", False, None),
    "event-driven": ("g", False, sn.synapses.STDP(a_plus=0.05, a_minus=0.06, w_max=2)),
    "summed": ("total", False, sn.Synapse(NMDA + "total_post = w*s : 1 (summed)", on_pre="x += 0.5")),
    "constant output": (
        "g",
        False,
        sn.Synapse(NMDA + "total_post = w*s : 1 (summed)", on_pre="x += 0.5; g += w", **BOUNDS),
    ),
    "pathways": (
        "g",
        False,
        sn.Synapse("n : 1", on_pre={"fast": "hit = rand() < 0.6; n += hit; g += w*hit", "slow": "h_post += w*cos(n)"}),
    ),
    "constant pathways": (
        "g",
        False,
        sn.Synapse(
            "", {"k": 0.5}, on_pre={"fast": "g += w", "slow": "v_post -= k*w"}, delays={"slow": "delay + 0.2*ms"}
        ),
    ),
    "ordered": ("g", False, sn.Synapse(on_pre="g = min(0.9*g + w, 3); h_post *= 0.9; v_post += w/50")),
    "on_post writes": (
        "g",
        False,
        sn.Synapse(
            "last : ms",
            on_pre="g += w; last = t",
            on_post="w += 0.1*exp((last - t)/ms); h_post -= w/8; own_post = w/4",
            **BOUNDS,
        ),
    ),
    "noisy": (
        "g",
        False,
        sn.Synapse(
            "dy/dt = (tone_post - y)/ms + 0.3*y*xi/sqrt(ms) : 1\ndw/dt = y/(9*ms) : 1",
            on_pre="g += w; y += 0.1",
            on_modulator="w *= 0.99",
            method="heun",
            **BOUNDS,
        ),
    ),
    "regular": (
        "g",
        False,
        sn.Synapse(
            on_pre="g += w",
            on_post="w += 0.1*v_post",
            regularly="w *= 0.9 + 0.1*rand()",
            every=0.3 * ms,
            reads="before_reset",
            **BOUNDS,
        ),
    ),
    "regular output": (
        "g",
        False,
        sn.Synapse(regularly="w *= 0.9; g += w*rand()", every=0.3 * ms, first_at=0.2 * ms, **BOUNDS),
    ),
    "graded": ("total", True, sn.Synapse("total_post = w*sin(v_pre - tone_post + total_pre) : 1 (summed)", **BOUNDS)),
    "both sides": (
        "total",
        True,
        sn.Synapse(
            "dy/dt = (tone_pre*drive_pre - y)/ms : 1\ntotal_post = w*(y - tone_post) : 1 (summed)\n"
            "back_pre = -term_of_total_post + common_post + wave_post/9 : 1 (summed)",
            method="rk2",
        ),
    ),
    "writes back": (
        "g",
        True,
        sn.Synapse(on_pre="h_pre += w/4; g += w*tone_pre", on_post="g_pre = 0.9*g_pre + w/9", reads="after_reset"),
    ),
}
WEIGHTS = [
    0.25,
    sn.Uniform(0, 0.5),
    sn.Gamma(3, 0.03),
    sn.Exponential(0.04),
    "0.1 + 0.3*rand()/(1 + abs(i - j))",
    sn.PerRealization([0.1, 0, 0.4]),
]
DELAYS = [sn.Uniform(0 * ms, 0.9 * ms), 0 * ms, 0.1 * ms, 0.4 * ms, "((i + 2*j) % 4)*0.1*ms", sn.Exponential(0.2 * ms)]
PERIODS = [0.1 * ms, 0.3 * ms, 1.1 * ms]


def pick(random, label, options):
    """Draws one of the options, and names it in the report of a failure."""
    choice = random.choice(list(options))
    note(f"{label}: {choice!r}")
    return choice


def add_cells(random, net, name):
    method, noise = pick(random, "integrator", INTEGRATORS)
    refractory = pick(
        random, "refractory", ["g > 0.5 and t - lastspike < 0.5*ms", 0.3 * ms, "(1 + count % 3)*dt", None]
    )
    held = "" if refractory is None else "(unless refractory)"
    extra = pick(random, "extra", EXTRAS)
    model = sn.Neuron(
        CELL.format(noise=noise, held=held, extra=extra),
        {"drive": 2.0} | ({"series": SERIES} if "series" in extra else {}),
        threshold="v > 1",
        reset="v = 0; count += 1; armed = False",
        refractory=refractory,
        events={"halfway": "v > 0.5 and not armed"},
        on_event={"halfway": "armed = True; h += 0.1"},
        method=method,
    )
    drive = pick(random, "drive", [sn.Uniform(2, 4), 3.0, sn.PerRealization([2.5, 3, 4])])
    return net.population(name, pick(random, "size", SIZES), model, v="rand()", drive=drive)


def spike_trains(random, size, first_step):
    """Each realization has its own. One is empty, and a source can spike twice in a step."""
    spikes = [(random.randrange(size), first_step + random.randrange(12)) for _ in range(12)]
    trains = [np.array(train, int).reshape(-1, 2) for train in (spikes[:4] * 2, [], spikes[4:])]
    return sn.PerRealization([x[:, 0] for x in trains]), sn.PerRealization([x[:, 1] * 0.1 * ms for x in trains])


def some_of(random, population):
    size = len(population)
    parts = [slice(None), slice(size // 3, None), slice(None, None, 2), slice(None, None, -1), slice(size - 1, None)]
    return population[pick(random, f"part of {population.name}", parts)]


def wiring(random, sources, targets):
    uneven = np.where(np.arange(targets) == targets // 2, 41, np.arange(targets) % 3)
    rules = [
        sn.FixedInDegree(uneven),
        sn.FixedProbability(0.3),
        sn.AllToAll(),
        sn.FixedProbability(0),
        sn.FixedTotal(1),
        sn.FixedInDegree(min(sources, 3), repeats=False),
        sn.FixedOutDegree(min(targets, 17), repeats=False),
        sn.FixedOutDegree(sn.Gamma(0.7, 4)),
        sn.Pairwise("abs(i - j) < 5 and j % 4 != 1", p="1/(1 + i % 2)"),
        sn.Edges([sources - 1, 0, 0, 0], [0, targets - 1, 0, targets - 1]),
    ]
    return pick(random, "wiring", rules)


def add_projection(random, net, kind, cells, sources):
    note(f"-- {kind}")
    variable, needs_cells, synapse = SYNAPSES[kind]
    earlier = [x for x in net.edges.values() if x.name in SYNAPSES and (not needs_cells or x.pre.population in cells)]
    if earlier and pick(random, "reuses wiring", [False, False, False, True]):
        rule = pick(random, "wiring", earlier)
        pre, post = rule.pre, rule.post
    else:
        pre, post = (some_of(random, random.choice(x)) for x in (cells if needs_cells else sources, cells))
        rule = wiring(random, len(pre), len(post))
        if empty := pick(random, "empty end", [None] * 14 + ["pre", "post"]):
            pre, post, rule = *((pre[:0], post) if empty == "pre" else (pre, post[:0])), sn.FixedProbability(1)
    options = {"weight": pick(random, "weight", WEIGHTS), "delay": pick(random, "delay", DELAYS), "synapse": synapse}
    if labels := {"pathways": ("fast", "slow"), "on_post writes": ("pre", "post")}.get(kind):
        options["delay"] = dict(zip(labels, (options["delay"], pick(random, "second delay", DELAYS)), strict=True))
    if kind == "noisy":
        options["modulator"] = some_of(random, random.choice(sources))
    made = net.connect(pre, post, variable, rule, name=kind, **options)
    if synapse and "w_max" in made.state.units and pick(random, "normalized", [False, True]):
        net.normalize(made, 0.7, every=0.9 * ms, start=0.2 * ms)
    if synapse and isinstance(rule, sn.AllToAll | sn.Edges) and pick(random, "recorded", [False, True]):
        net.record(made[:1], "w")


def random_network(random, kinds):
    """A network with a projection for each of these kinds of synapse, which has that kind's name."""
    net = sn.Network()
    cells = [add_cells(random, net, name) for name in "ab"[: random.randint(1, 2)]]
    sources = [
        *cells,
        net.spike_source("trains", 5, *spike_trains(random, 5, 0)),
        net.poisson_source("noise", 17, sn.Gamma(2, 1500 * Hz)),
        net.event_source("halfway", cells[0], "halfway"),
    ]
    for population in cells:
        other = random.choice(cells)
        net.link(population, "wave", other, "v", index=np.arange(len(population)) * 5 % len(other))
        statements = pick(random, "statements", STATEMENTS)
        target = population if "common" in statements else some_of(random, population)
        net.run_regularly(target, statements, every=pick(random, "every", PERIODS), start=random.randint(0, 3) * net.dt)
        net.record_spikes(some_of(random, population), variables=["v", "g + total"])
        net.record(
            population, "v + back", every=pick(random, "sampled every", PERIODS), mean=random.choice([False, True])
        )
    net.record_spikes("halfway", variables="h")
    for kind in kinds:
        add_projection(random, net, kind, cells, sources)
    return net


def random_changes(random, kinds, step):
    """Calls to make between two runs, each as the name of a method of `Simulation` and its arguments."""
    calls = [("inject", "trains", *spike_trains(random, 5, step)), ("set", "a", "common", 0.1)]
    for kind in kinds:
        calls += [("set", kind, "weight", random.choice(WEIGHTS))]
    # Only static synapses take new delays while spikes are in flight.
    if "static" in kinds:
        calls += [("set", "static", "delay", random.choice(DELAYS))]
    return [call for call in calls if random.choice([False, True])]
