"""The microcircuit in NEST, on two threads, with the tables that the harness passes in."""

import os
from math import inf, log1p
from time import perf_counter

from protocol import SETTINGS, serve

os.environ["PYNEST_QUIET"] = "1"
import nest

nest.verbosity = nest.VerbosityLevel.ERROR
nest.set(resolution=0.1, local_num_threads=2)
WEIGHT, SCALE = 87.8085, SETTINGS["scale"]
CELL = {
    "C_m": 250,
    "tau_m": 10,
    "tau_syn_ex": 0.5,
    "tau_syn_in": 0.5,
    "E_L": -65,
    "V_reset": -65,
    "V_th": -50,
    "t_ref": 2,
}
recorder, populations = nest.Create("spike_recorder"), []
for size, inputs, mean, spread in zip(
    *(SETTINGS[name] for name in ("SIZES", "EXTERNAL_INPUTS", "START_MEANS", "START_SPREADS")), strict=True
):
    cells = nest.Create("iaf_psc_exp", round(size * SCALE), {name: float(value) for name, value in CELL.items()})
    cells.V_m = nest.random.normal(mean, spread)
    nest.Connect(nest.Create("poisson_generator", params={"rate": inputs * 8.0}), cells, syn_spec={"weight": WEIGHT})
    nest.Connect(cells, recorder)
    populations.append(cells)
for target, row in enumerate(SETTINGS["PROBABILITIES"]):
    for source, probability in enumerate(row[:8]):
        count = round(SCALE * log1p(-probability) / log1p(-1 / SETTINGS["SIZES"][source] / SETTINGS["SIZES"][target]))
        mean, delay = (-4 * WEIGHT, 0.75) if source % 2 else (WEIGHT * (2 if (source, target) == (2, 0) else 1), 1.5)
        synapse = {
            "synapse_model": "static_synapse_hpc",  # Its synapses are half the size.
            "weight": nest.math.redraw(
                nest.random.normal(mean, abs(mean) / 10), *((-inf, 0.0) if source % 2 else (0.0, inf))
            ),
            "delay": nest.math.redraw(nest.random.normal(delay, delay / 2), 0.05, inf),
        }
        if count:
            nest.Connect(populations[source], populations[target], {"rule": "fixed_total_number", "N": count}, synapse)
nest.Prepare()


def run() -> float:
    began = perf_counter()
    nest.Run(SETTINGS["seconds"] * 1000)
    return perf_counter() - began


serve(run, lambda: recorder.n_events / sum(map(len, populations)) / nest.biological_time * 1000)
