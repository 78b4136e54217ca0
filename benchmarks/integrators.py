"""What the default integrators cost, beside the cheapest method that each model can name."""

from collections.abc import Iterator

import numpy as np

import spikenet as sn
from spikenet.units import cm, ms, pA, uA

from .harness import Peers, Row, best_run, case

MODELS = [
    (sn.models.LIFConductance, "euler", "i_ext", 300 * pA),
    (sn.models.AdEx, "euler", "i_ext", 1200 * pA),
    (sn.models.TraubMiles, "exponential_euler", "j_ext", 2 * uA / cm**2),
    (sn.models.NobleLike, "rush_larsen", "j_ext", 12 * uA / cm**2),
]


def rows(device: str, size: int) -> Iterator[Row]:
    for model, cheapest, name, most in MODELS:
        times = []
        for method in (None, cheapest):
            net = sn.Network()
            net.record_spikes(
                net.population("cells", size, model(method=method), **{name: np.linspace(0, 1, size) * most})
            )
            times.append(best_run(sn.Simulation(net, device=device), 500 * ms)[0] * 200)
        yield Row(
            f"{model.__name__} x {size:,}, default methods", times[0], "us/step", note=f"{cheapest}: {times[1]:.3g}"
        )


@case
def cpu_integrators(peers: Peers) -> Iterator[Row]:
    return rows("cpu", 4000)


@case
def gpu_integrators(peers: Peers) -> Iterator[Row]:
    return rows("gpu", 100_000)
