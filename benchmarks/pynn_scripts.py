"""PyNN scripts on `spikenet.pynn`, beside the same networks written for spikenet itself."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from tempfile import TemporaryDirectory
from time import time
from typing import Any

import spikenet as sn
from spikenet.networks import brunel, microcircuit
from spikenet.units import ms, mV, nS

from . import pynn_networks
from .harness import FOLDER, ROUNDS, Peers, Row, case, timed
from .large_networks import mean_rate
from .small_networks import empty_caches

TO_FIRST_STEP = """
import sys, time
import spikenet.pynn as sim
from benchmarks.pynn_networks import microcircuit
sim.setup(device=sys.argv[1], precision=sys.argv[2])
microcircuit(sim, float(sys.argv[3]))
sim.run(0.1)
print(time.time())
"""


def native_coba(size: int) -> sn.Network:
    """Unlike networks/coba.py it has the default integrator and a delay, as the PyNN script must."""
    net, border = sn.Network(), size * 4 // 5
    start = {"v": sn.Normal(-65 * mV, 5 * mV), "g_e": sn.Normal(40 * nS, 15 * nS), "g_i": sn.Normal(200 * nS, 120 * nS)}
    cells, wiring = net.population("cells", size, sn.models.LIFConductance(), **start), sn.FixedProbability(80 / size)
    net.connect(cells[:border], cells, "g_e", wiring, weight=6 * nS, delay=0.1 * ms)
    net.connect(cells[border:], cells, "g_i", wiring, weight=67 * nS, delay=0.1 * ms)
    net.record_spikes(cells)
    return net


def loops(label: str, script: Callable[[Any], Any], native: sn.Network, device: str, length: float) -> Iterator[Row]:
    import spikenet.pynn as sim

    for precision in ("float64", "float32"):
        sim.setup(device=device, precision=precision, progress=False)
        populations, ours, theirs = script(sim), [], []
        with sn.Simulation(native, seed=1, device=device, precision=precision) as simulation:
            for _ in range(ROUNDS + 1):
                ours.append(timed(sim.run, length)[0])
                seconds, result = timed(simulation.run, length * ms, progress=False)
                theirs.append(seconds)
        spikes = sum(each.mean_spike_count() * each.size for each in populations)
        rate = 1000 * spikes / sum(each.size for each in populations) / sim.get_current_time()
        best, native_best = (min(each[1:]) * 1e5 / length for each in (ours, theirs))  # The first run warms up.
        note = f"{best:.3g} and {native_best:.3g} us/step; {rate:.1f} and {mean_rate(result):.1f} Hz"
        yield Row(f"PyNN {label}, {precision}, loop over native", best / native_best, "x", 1.25, note=note)
    sim.setup()


def readiness(device: str, scale: float, target: float | None) -> Iterator[Row]:
    for precision in ("float64", "float32"):
        with TemporaryDirectory() as cache:
            for state in ("cold", "warm"):
                began, command = time(), [sys.executable, "-c", TO_FIRST_STEP, device, precision, str(scale)]
                ready = subprocess.check_output(command, env=empty_caches(cache), cwd=FOLDER.parent)
                label = f"PyNN microcircuit x {scale:g} to first step, {precision}, {state}"
                yield Row(label, float(ready) - began, "s", target)


def all_loops(device: str, scale: float, length: float) -> Iterator[Row]:
    for size, own_length in ((4000, 10 * length), (100_000, length)):
        yield from loops(
            f"COBA {size:,}", partial(pynn_networks.coba, size=size), native_coba(size), device, own_length
        )
    yield from loops("Brunel C", pynn_networks.brunel, brunel.build(), device, length)
    script = partial(pynn_networks.microcircuit, scale=scale)
    yield from loops(f"microcircuit x {scale:g}", script, microcircuit.build(scale), device, length)


@case
def cpu_pynn_loops(peers: Peers) -> Iterator[Row]:
    return all_loops("cpu", 0.2, 200)


@case
def cpu_pynn_ready(peers: Peers) -> Iterator[Row]:
    return readiness("cpu", 0.2, None)


@case
def gpu_pynn_loops(peers: Peers) -> Iterator[Row]:
    return all_loops("gpu", 1, 1000)


@case
def gpu_pynn_ready(peers: Peers) -> Iterator[Row]:
    return readiness("gpu", 1, 15)
