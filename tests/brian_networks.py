"""Brian scripts without noise, drawn from a seed, that mix all that the device has to put in order."""

import brian2 as b
import numpy as np
from brian2 import ms

SLOTS = (
    "start",
    "before_groups",
    "groups",
    "after_groups",
    "thresholds",
    "synapses",
    "after_synapses",
    "resets",
    "end",
)
CELL = """
dv/dt = (drive + gain*wave(t) + g + total - v) / tau : 1 {held}
dg/dt = -g / (3*ms) : 1
excess = v - 0.5*g : 1
drive : 1
total : 1
marks : 1
hits : integer
gain : 1 (shared)
"""
TRACES = "dx/dt = -x / (7*ms) : 1 (event-driven) \n dy/dt = -y / (9*ms) : 1 (event-driven)"
#: Equations, on_pre and on_post. The outcome of none depends on the order of the synapses.
SYNAPSES = [
    ("", "v_post += 0.11", None),
    ("", "g_post += w; marks_pre -= 2*w*gain_post", None),
    ("", "v_post += w*drive_pre*(1 + 0.1*g_post); hits_post += 1", None),
    ("", "g_post += w*v_pre", "marks_pre += w"),
    ("", "v_post += 0.05*(2 - v_post)", None),
    ("", "marks_post = clip(marks_post + w, 0, 3); w *= 1.01", None),
    (TRACES, "g_post += w; x += 0.02; w = clip(w - y, 0, 1)", "y += 0.01; w = clip(w + x, 0, 1)"),
    (TRACES, "v_post += w*(1 - x); x += 0.2*(1 - x)", "w += 0.01*excess_post"),
    ("", {"early": "g_post += w", "late": "w = 0.9*w + 0.02*g_pre"}, None),
    ("ds/dt = -s / (4*ms) : 1 (clock-driven) \n total_post = w*s : 1 (summed)", "s += 0.3", None),
    ("ds/dt = (v_post - s) / (2*ms) : 1 (clock-driven)", "g_post += w*s", "s = 0"),
    ("total_post = 0.2*w*(v_pre - v_post) : 1 (summed)", None, None),
    ("", "v_post -= w*(v_post - drive_post); g_post += w", None),
    ("ds/dt = -s*s / ms : 1 (clock-driven) \n total_post = w*s*v_post : 1 (summed)", "g_post += w; s += v_pre", None),
    ("ds/dt = -s / ms : 1 (clock-driven) \n total_post = s*v_pre : 1 (summed)", "s += w; hits_post += 1", None),
]


class Script:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.names = (f"part{k:02}" for k in self.random.permutation(100))
        self.network, self.groups, self.synapses, self.monitors, self.seen = b.Network(), [], [], [], []
        self.summed = set()
        wave = b.TimedArray(self.random.random(9), dt=1.3 * ms)
        self.constants = {"tau": 2 * ms, "wave": wave}

    def choice(self, options):
        return options[self.random.integers(len(options))]

    def chance(self, p):
        return self.random.random() < p

    def slot(self, p):
        return {"when": self.choice(SLOTS), "order": self.choice([-2, 0, 2])} if self.chance(p) else {}

    def move(self, runner, p):
        for name, value in self.slot(p).items():
            setattr(runner, name, value)

    def some_of(self, group):
        return group if self.chance(0.6) else group[self.choice([0, 1, 2]) : self.choice([5, 6])]

    def add_group(self):
        refractory = self.choice([False, 0.5 * ms, "(1 + marks/10)*0.4*ms", "v > 0.3"])
        equations = CELL.format(held="(unless refractory)" if refractory is not False and self.chance(0.5) else "")
        is_linked = bool(self.groups) and self.chance(0.2)
        group = b.NeuronGroup(
            6,
            equations + "other : 1 (linked)" * is_linked,
            threshold="v > 1" + " + 0.1*other" * is_linked,
            reset="v = 0.1*g; hits += 1",
            refractory=refractory,
            events={"high": "excess > 0.8"},
            method="euler",
            dt=self.choice([0.1, 0.1, 0.1, 0.2]) * ms,
            name=next(self.names),
        )
        if is_linked:
            group.other = b.linked_var(self.groups[0], "v")
        group.drive, group.v, group.gain = 1 + self.random.random(6), self.random.random(6), 0.3
        for runner in (group.state_updater, group.thresholder["spike"], group.resetter["spike"]):
            self.move(runner, 0.06)
        if self.chance(0.2):
            group.run_on_event("high", "marks += 0.125", **self.slot(0.5))
        if self.chance(0.3):
            code = self.choice(["drive += 0.01*(i - v)", "gain = 0.9*gain + t/(100*ms); g += 0.1*gain"])
            self.some_of(group).run_regularly(
                code, dt=self.choice([0.1, 0.3, 1]) * ms, name=next(self.names), **self.slot(0.5)
            )
        self.groups.append(group)
        self.network.add(group)

    def add_synapses(self):
        equations, on_pre, on_post = self.choice(SYNAPSES)
        source, whole = self.some_of(self.choice(self.groups)), self.choice(self.groups)
        if "summed" in equations:
            if whole.name in self.summed:
                return
            self.summed.add(whole.name)
        if "_pre" not in f"{equations}{on_pre}{on_post}" and self.chance(0.25):
            times = self.random.choice(40, 12, replace=False) * 0.1 * ms
            ids, period = self.random.integers(3, size=12), self.choice([0, 4]) * ms
            period *= self.network.t_ == 0  # Brian overruns its own buffer if a periodic generator joins later.
            source = b.SpikeGeneratorGroup(3, ids, times, period=period, name=next(self.names), **self.slot(0.2))
            self.network.add(source)
        event = "high" if "high" in source.events and isinstance(on_pre, str) and self.chance(0.1) else "spike"
        synapses = b.Synapses(
            source,
            self.some_of(whole),
            f"w : 1 \n {equations}",
            on_pre=on_pre,
            on_post=on_post,
            on_event=event,
            method="euler",
            name=next(self.names),
        )
        synapses.connect(i=self.random.integers(3, size=8), j=self.random.integers(2, size=8))
        synapses.w = self.choice([0.2, 0.3 * self.random.random(8)])
        for pathway in synapses._pathways:
            self.move(pathway, 0.1)
            if self.chance(0.6 if pathway.prepost == "pre" else 0.2):
                pathway.delay = self.choice([0.8, 1.6 * self.random.random(8)]) * ms
        if self.chance(0.3):
            code = self.choice(["w *= 0.9", "w = clip(w + 0.02*(v_post - 0.5), 0, 1)", "w += t/second + 0.001*j"])
            code = "x *= 0.5; w += 0.1*y" if equations == TRACES and self.chance(0.5) else code
            synapses.run_regularly(code, dt=self.choice([0.1, 0.4, 2]) * ms, name=next(self.names), **self.slot(0.5))
        self.synapses.append(synapses)
        self.network.add(synapses)

    def add_monitor(self):
        group, name = self.some_of(self.choice(self.groups)), next(self.names)
        timing = {"dt": self.choice([None, None, 0.3 * ms]), "name": name, **self.slot(0.5)}
        kind = self.random.integers(6)
        if kind == 0 and self.synapses:
            monitor = b.StateMonitor(self.choice(self.synapses), self.choice(["w", ["w", "v_post"]]), [5, 1], **timing)
        elif kind <= 1:
            monitor = b.StateMonitor(group, ["v", "excess", "hits"], self.choice([True, [1, 0, 1]]), **timing)
        elif kind == 2:
            monitor = b.PopulationRateMonitor(group, name=name)
        else:
            event, variables = self.choice(["spike", "spike", "high"]), self.choice([None, ["v", "g"]])
            monitor = b.EventMonitor(group, event, variables, name=name, **self.slot(0.3))
        self.monitors.append(monitor)
        self.network.add(monitor)

    def add_operation(self):
        group, synapses, monitors = self.choice(self.groups), self.synapses[:1], self.monitors

        def operation(t):
            self.seen.append([float(t / ms), *group.v[:], sum(len(each.t) for each in monitors)])
            group.g[1] += 0.05
            for each in synapses:
                each.w = 0.99 * each.w[:]

        timing = {"dt": self.choice([0.1, 0.7, 10, 10]) * ms, **self.slot(0.4)}
        self.network.add(b.NetworkOperation(operation, name=next(self.names), **timing))

    def change(self):
        kind, synapses = self.random.integers(8), self.choice(self.synapses) if self.synapses else None
        if kind == 0:
            self.choice(self.groups).v[:3] = "0.5*v + 0.1*i"
        elif kind == 1:
            self.constants["tau"] = self.constants["tau"] * 1.2
        elif kind == 2 and synapses is not None:
            synapses.w = 0.3 * self.random.random(len(synapses))
        elif kind == 3 and synapses is not None:
            for pathway in synapses._pathways:
                # Not shorter, since Brian's NumPy target drops one of two spikes that reach a synapse together.
                pathway.delay = pathway.delay[:] + self.random.random(len(synapses)) * ms
        elif kind == 4:
            self.choice([self.add_synapses, self.add_monitor])()
        elif kind == 5:
            self.network.store()
            self.run()
            self.network.restore()
        elif kind == 6:
            part = self.choice([*self.monitors, *self.synapses, *self.groups])
            part.active = not part.active

    def run(self):
        self.network.run(self.choice([0.1, 2.4, 6, 11]) * ms, namespace=self.constants)

    def outcome(self):
        for add, most in ((self.add_group, 2), (self.add_synapses, 3), (self.add_monitor, 3)):
            for _ in range(self.random.integers(most) + 1):
                add()
        if self.chance(0.3):
            self.add_operation()
        self.run()
        for _ in range(2):
            self.change()
            self.run()
        parts = [*self.groups, *self.synapses, *self.monitors]
        states = {
            f"{x.name}.{name}": np.array(value) for x in parts for name, value in x.get_states(units=False).items()
        }
        return states | {"seen": np.array(self.seen), "t": self.network.t_}
