"""Runs Brian2 on the synapses of test_peer_synapses.py, and writes what it gives to brian_synapses.json."""

import json
from pathlib import Path

import brian2 as b2
import numpy as np
from brian2 import ms

b2.prefs.codegen.target = "numpy"
DURATION = 30
#: Indices and times.
PRE = [0, 1, 2, 0, 1, 0, 2, 1], [1.0, 1.0, 2.5, 4.0, 9.0, 12.0, 12.0, 20.0]
POST = [0, 1, 0, 1], [3.0, 6.5, 15.0, 22.0]
WEIGHTS = [0.3, 0.5, 0.7, 0.2, 0.9, 0.4]
CELL = "dg/dt = -g / (5*ms) : 1 \n dh/dt = -h / (9*ms) : 1 \n total : 1"
#: The text is the same on both sides. Delays are in ms.
CASES = {
    "summed": {
        "model": """ds/dt = -s/(100*ms) + 0.5/ms*x*(1 - s) : 1 (clock-driven)
                    dx/dt = -x/(2*ms) : 1 (clock-driven)
                    total_post = w*s : 1 (summed)""",
        "on_pre": "x += 1; g_post += w",
        "method": "rk4",
        "delay": {"pre": 1.5},
    },
    "pathways": {"on_pre": {"fast": "g_post += w", "slow": "h_post += 2*w"}, "delay": {"fast": 0.5, "slow": 4.0}},
    "saturating": {"on_pre": "g_post = clip(0.8*g_post + w, 0, 1)"},
    "on_post": {"on_pre": "g_post += w", "on_post": "h_post += w; w *= 0.9"},
}
CALCIUM = {
    "model": """dc/dt = -c/(20*ms) : 1 (clock-driven)
                drho/dt = (321.808*(1 - rho)*int(c > 1.3) - 200*rho*int(c > 1)
                              - rho*(1 - rho)*(0.5 - rho)) / (5*second) : 1 (clock-driven)""",
    "on_pre": "c += 1",
    "on_post": "c += 2",
    "method": "rk4",
    "delay": {"pre": 1 + 13.7},
}


def run(model="", delay=None, **keywords):
    """Brian's spike at t acts on the step from t + dt, so all come a step early."""
    sources = b2.SpikeGeneratorGroup(3, PRE[0], (np.array(PRE[1]) - 0.1) * ms)
    cue = np.zeros((DURATION * 10, 2))
    cue[np.rint(np.array(POST[1]) * 10).astype(int) - 1, POST[0]] = 1
    names = {"cue": b2.TimedArray(cue, 0.1 * ms)}
    cells = b2.NeuronGroup(2, CELL, threshold="cue(t, i) > 0", method="exact", namespace=names)
    delays = {name: time * ms for name, time in (delay or {}).items()}
    synapses = b2.Synapses(sources, cells, model + "\n w : 1", delay=delays, **keywords)
    synapses.connect()
    synapses.w = WEIGHTS
    if "rho" in model:
        synapses.rho = WEIGHTS
    # The sums are made first, then the samples are taken, and then all advances.
    for updater in synapses.summed_updaters.values():
        updater.order = -2
    monitor = b2.StateMonitor(cells, ["g", "h", "total"], record=True, dt=2 * ms, when="groups", order=-1)
    b2.Network(sources, cells, synapses, monitor).run(DURATION * ms)
    if "rho" in model:
        return synapses.rho[:]
    return {name: getattr(monitor, name).T for name in ("g", "h", "total")}


if __name__ == "__main__":
    found = {"version": b2.__version__, "pre": PRE, "post": POST, "weights": WEIGHTS, "cell": CELL, "cases": CASES}
    found |= {name: run(**case) for name, case in CASES.items()} | {"rho": run(**CALCIUM)}
    lines = (f'"{k}": {json.dumps(x, default=lambda array: array.round(7).tolist())}' for k, x in found.items())
    Path(__file__).with_suffix(".json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
