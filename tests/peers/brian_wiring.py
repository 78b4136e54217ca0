"""Writes brian_wiring.json: the edges, weights and delays that Brian2 makes of some expressions."""

import json
from pathlib import Path

import brian2 as b

b.prefs.codegen.target = "numpy"
CONDITIONS = [
    "i != j",
    "j == (i + N_pre - 1) % N_pre",
    "abs(((j - i) % N_post) - N_post/2) <= 1",
    "label_pre == label_post and not i > 2*j",
    "j == int(i/3) or v_pre > v_post + 4*mV",
]
WEIGHT, DELAY = "(1 + i + j/N_post) * (label_post + 1) * v_pre", "(i + 2*j) * 0.1*ms"

a, c = (b.NeuronGroup(size, "label : 1 \n v : volt", threshold="False") for size in (9, 7))
for cells in (a, c):
    cells.label, cells.v = "i % 3", "(i + 0.5) * mV"
cases = {}
for condition in CONDITIONS:
    synapses = b.Synapses(a[2:], c[1:], "w : volt", on_pre="v += w")
    synapses.connect(condition)
    synapses.w, synapses.delay = WEIGHT, DELAY
    columns = synapses.i[:], synapses.j[:], synapses.w[:] / b.mV, synapses.delay[:] / b.ms
    cases[condition] = [each.round(9).tolist() for each in columns]
stored = {"brian2": b.__version__, "weight": WEIGHT, "delay": DELAY, "cases": cases}
Path(__file__).with_suffix(".json").write_text(json.dumps(stored) + "\n")
