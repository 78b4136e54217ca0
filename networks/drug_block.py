"""A drug that blocks the rapid potassium current, in a population of 10,000 models of a human ventricular cell.

Each model is ten Tusscher's with conductances of its own, as cells differ between people. Each realization is one dose,
given to the same models. The drug prolongs every action potential, and most where the rapid current is strong
and the slow one weak. Run this file for the table of doses.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

import spikenet as sn
from spikenet.units import cm, ms, second, uA

#: In multiples of the dose that blocks half of the channels.
DOSES = (0, 0.3, 1, 10)
BEATS = 5
VARIED = ("g_na", "g_cal", "g_to", "g_kr", "g_ks", "g_k1", "p_nak", "k_naca")


def build(models: int = 10_000, doses: Sequence[float] = DOSES, spread: float = 0.2) -> sn.Network:
    """The varied conductances are lognormal, with `spread` as the standard deviation of their logarithm."""
    net, cell = sn.Network(dt=0.02 * ms), sn.models.TenTusscher2006("endo")
    usual = cell.definition["parameters"]
    # A distribution would draw other models for each realization, so they are drawn here. This stream never changes.
    factors = np.random.RandomState(2006).lognormal(0, spread, (models, len(VARIED))).astype(np.float32)
    values = {name: usual[name] * factor.astype(float) for name, factor in zip(VARIED, factors.T, strict=True)}
    values["g_kr_unblocked"] = values.pop("g_kr")
    drugged = cell.extended("g_kr = g_kr_unblocked / (1 + dose) : nS/pF", {"g_kr_unblocked": usual["g_kr"], "dose": 0})
    cells = net.population("cells", models, drugged, dose=sn.PerRealization(doses), **values)
    net.pulses(cells, "j_ext", amplitude=52 * uA / cm**2, start=10 * ms, width=1 * ms, period=1 * second)
    net.record_beats(cells)
    return net


def prolongations(result: sn.Result) -> Any:
    """How much longer the last APD90 is than at the first dose, in ms, indexed [dose, model]."""
    apd = result.beats("cells").apd[:, -1]
    return apd - apd[0]


if __name__ == "__main__":
    longer = prolongations(sn.Simulation(build(), len(DOSES)).run(BEATS * second))
    for dose, (low, median, high) in zip(DOSES, np.nanpercentile(longer, [5, 50, 95], axis=1).T, strict=True):
        print(f"dose {dose:4}: APD90 {median:+.0f} ms (nine in ten models between {low:+.0f} and {high:+.0f})")
