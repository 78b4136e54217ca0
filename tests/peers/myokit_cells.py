"""Writes myokit_cells.json: one beat of each file in ../shared/cellml, by Myokit's CVODES at a tolerance of 1e-10.

It needs Myokit, a C compiler and SUNDIALS, and uses nothing of spikenet. Each cell starts from the file's values.
It gets the file's own pulse at 10 ms, unless it beats by itself. Times are in ms and voltages in mV.
"""

import json
import re
from pathlib import Path

import myokit
import myokit.formats
import numpy as np

FOLDER = Path(__file__).parents[3] / "shared" / "cellml"
START, LENGTH, EVERY = 10, 1000, 0.005
PACEMAKERS = ("noble_model_1962", "zhang")


def named(model, pattern):
    return next(x for x in model.variables(deep=True) if re.fullmatch(pattern, x.name(), re.IGNORECASE))


def beat(path):
    model = myokit.formats.importer("cellml").model(str(path))
    v = next(x for x in model.states() if x.name() in ("V", "v", "Vm", "V_m"))
    in_ms, in_mv = (float(myokit.Unit.conversion_factor(x.unit(), to)) for x, to in ((model.time(), "ms"), (v, "mV")))
    protocol, pulse, is_paced = myokit.Protocol(), {}, not path.name.startswith(PACEMAKERS)
    if not path.name.startswith("zhang"):
        stimulus, pace = named(model, "i_?stim|i_pulse"), v.parent().add_variable("pace")
        pace.set_rhs(0)
        pace.set_binding("pace")
        stimulus.set_rhs(myokit.Name(pace))
    if is_paced:
        amplitude, duration = named(model, ".*stim_?amplitude").eval(), named(model, ".*stim.*duration").eval()
        protocol.schedule(amplitude, START / in_ms, duration)
        on, off = (
            model.evaluate_derivatives(inputs={"pace": x}, ignore_errors=True)[v.index()] for x in (amplitude, 0)
        )
        pulse = {"start": START, "duration": round(duration * in_ms, 9), "slope": round((on - off) * in_mv / in_ms, 9)}
    simulation = myokit.Simulation(model, protocol)
    simulation.set_tolerance(1e-10, 1e-10)
    trace = np.array(simulation.run(LENGTH / in_ms, log=[v], log_interval=EVERY / in_ms)[v]) * in_mv
    rest = max(trace[round(START / EVERY)], trace[trace.argmax() :].min()) if is_paced else trace.min()
    level = rest + 0.1 * (trace.max() - rest)
    ups, downs = (np.flatnonzero(np.diff((trace > level).astype(int)) == sign) for sign in (1, -1))
    up, down = (
        (k + (level - trace[k]) / (trace[k + 1] - trace[k])) * EVERY for k in (ups[0], downs[downs > ups[0]][0])
    )
    end = {x.qname(): value for x, value in zip(model.states(), simulation.state(), strict=True)}
    potassium = [value for name, value in end.items() if re.search(r"\.k_?i$", name, re.IGNORECASE)]
    return {"pulse": pulse, "level": level, "apd90": down - up, "peak": trace.max(), "potassium": potassium}


if __name__ == "__main__":
    beats = {path.stem: beat(path) for path in sorted(FOLDER.glob("*.cellml"))}
    Path(__file__).with_suffix(".json").write_text(json.dumps(beats, indent=1) + "\n")
