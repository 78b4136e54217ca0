"""Writes brian_language.json: what Brian2 makes of language_cases.py. It needs brian2, and not spikenet.

Brian is given the file's "normals", which are spikenet's draws, so that single noisy paths can be compared.
"""

import json
import sys
from pathlib import Path

import brian2 as b2
import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))
from language_cases import CASES, SERIES, STEPS, TABLE

b2.prefs.codegen.target = "numpy"
path = Path(__file__).with_suffix(".json")
normals = json.loads(path.read_text())["normals"]
names = {"series": b2.TimedArray(SERIES, dt=0.3 * b2.ms), "table": b2.TimedArray(TABLE, dt=0.3 * b2.ms)}
names |= {noise[-1]: b2.TimedArray(draws, dt=0.1 * b2.ms) for noise, draws in normals.items()}


def with_given_noise(method):
    def updater(equations, variables=None, method_options=None):
        code = b2.StateUpdateMethod.stateupdaters[method](equations, variables)
        for noise in normals:
            code = code.replace(f"{noise} = dt**.5 * randn()", f"{noise} = dt**.5 * {noise[-1]}(t, i)")
        return code

    return updater


def final_values(equations, method, **options):
    cells = b2.NeuronGroup(2, equations, method=with_given_noise(method), namespace=names, **options)
    cells.x = 1
    b2.Network(cells).run(STEPS * 0.1 * b2.ms)
    return {name: np.asarray(getattr(cells, name)[:], float).tolist() for name in "xyz" if name in cells.variables}


values = {name: final_values(**case) for name, case in CASES.items()}
path.write_text(json.dumps({"brian2": b2.__version__, "values": values, "normals": normals}) + "\n")
