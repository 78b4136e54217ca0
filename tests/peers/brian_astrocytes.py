"""Runs Brian2 on the tripartite synapses of test_third_end.py, and writes what it gives to brian_astrocytes.json.

The model has the form of that of Stimberg et al. (2018), with a simpler and faster astrocyte.
"""

import json
from pathlib import Path

import brian2 as b2
import numpy as np
from brian2 import ms

b2.prefs.codegen.target = "numpy"
#: Indices and times.
PRE = [0, 1, 2, 0, 1, 0, 2, 1], [1.0, 1.0, 2.5, 4.0, 9.0, 12.0, 12.0, 20.0]
WEIGHTS = [0.3, 0.5, 0.7, 0.2, 0.9, 0.4]
THIRDS = [1, 0, -1, 1, 0, 1]
CELL = "dg/dt = -g / (5*ms) : 1"
ASTROCYTE = "dC/dt = (Y*(1 - C) - C/2) / (4*ms) : 1 \n dG/dt = (3*C**2 - G) / (3*ms) : 1 \n Y : 1"
SYNAPSE = """dy/dt = -y/(6*ms) : 1 (clock-driven)
             dbound/dt = (G_third*(1 - bound) - bound/4) / (5*ms) : 1 (clock-driven)
             du/dt = -u/(30*ms) : 1 (clock-driven)
             dx/dt = (1 - x)/(20*ms) : 1 (clock-driven)"""
ON_PRE = "u += 0.6*(1 - bound)*(1 - u); r = u*x; x -= r; y += r; g_post += w*r"


def run():
    """Brian's spike at t acts on the step from t + dt, so all come a step early."""
    sources = b2.SpikeGeneratorGroup(3, PRE[0], (np.array(PRE[1]) - 0.1) * ms)
    cells, astrocytes = b2.NeuronGroup(2, CELL, method="rk4"), b2.NeuronGroup(2, ASTROCYTE, method="rk4")
    synapses = b2.Synapses(sources, cells, SYNAPSE + "\n w : 1 \n G_third : 1", on_pre=ON_PRE, method="rk4")
    synapses.connect()
    synapses.w, synapses.x = WEIGHTS, 1
    sensing = b2.Synapses(synapses, astrocytes, "Y_post = y_pre : 1 (summed)")
    releasing = b2.Synapses(astrocytes, synapses, "G_third_post = G_pre : 1 (summed)")
    covered = np.flatnonzero(np.array(THIRDS) >= 0)
    sensing.connect(i=covered, j=np.array(THIRDS)[covered])
    releasing.connect(i=np.array(THIRDS)[covered], j=covered)
    # The sums are made first, then the samples are taken, and then all advances.
    for updater in (*sensing.summed_updaters.values(), *releasing.summed_updaters.values()):
        updater.order = -2
    owners = {"g": cells, "Y": astrocytes, "G": astrocytes, "bound": synapses}
    monitors = {
        name: b2.StateMonitor(owner, name, record=True, dt=3 * ms, when="groups", order=-1)
        for name, owner in owners.items()
    }
    b2.Network(sources, cells, astrocytes, synapses, sensing, releasing, *monitors.values()).run(30 * ms)
    return {name: getattr(monitor, name).T for name, monitor in monitors.items()}


if __name__ == "__main__":
    found = {"version": b2.__version__, "pre": PRE, "weights": WEIGHTS, "thirds": THIRDS, "cell": CELL}
    found |= {"astrocyte": ASTROCYTE, "synapse": SYNAPSE, "on_pre": ON_PRE} | run()
    lines = (f'"{k}": {json.dumps(x, default=lambda array: array.round(7).tolist())}' for k, x in found.items())
    Path(__file__).with_suffix(".json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
